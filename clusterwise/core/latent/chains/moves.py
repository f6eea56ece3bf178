"""What a Markov chain needs to know of sequences: how often each person made each kind of move.

A chain is an (A + 1, A) matrix Q. Its first A rows are the transitions P, and its last is the first state's
probabilities, as moves from a state "before the start". Empty steps are summed over, so a move from a to b in
g steps has the chance (Q P^(g−1))[a, b].
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.sparse import csr_array

from clusterwise.types import Array


@dataclass(frozen=True)
class Moves:
    counts: csr_array
    """(people, kinds)"""
    steps: Array
    """(kinds,) how many steps each kind takes: 1, or more across a gap."""
    cells: Array
    """(kinds,) its place in a flattened chain."""
    n_states: int

    @classmethod
    def of(cls, states: Array, n_states: int) -> "Moves":
        """`states` (people, times) holds codes from 0, or NaN."""
        person, time = np.nonzero(~np.isnan(states))
        target, is_first = states[person, time].astype(np.int64), np.diff(person, prepend=-1) > 0
        origin = np.where(is_first, n_states, np.roll(target, 1))
        steps, size = time - np.where(is_first, -1, np.roll(time, 1)), (n_states + 1) * n_states
        kinds, kind = np.unique(steps * size + origin * n_states + target, return_inverse=True)
        counts = csr_array((np.ones(len(kind)), (person, kind)), shape=(len(states), len(kinds)))
        return cls(counts, kinds // size, kinds % size, n_states)

    @cached_property
    def by_kind(self) -> csr_array:
        """(kinds, people)"""
        return self.counts.T.tocsr()

    @property
    def n_parameters(self) -> int:
        """Of one chain. A move that nobody makes, as out of an absorbing state, is not counted."""
        origins = self.cells[self.steps == 1] // self.n_states
        return len(origins) - len(np.unique(origins))

    def between_answers(self, made: Array) -> Array:
        """(rows, A + 1, A) from (rows, kinds) moves, as if there were no gaps."""
        totals = np.zeros((len(made), (self.n_states + 1) * self.n_states))
        np.add.at(totals.T, self.cells, made.T)
        return totals.reshape(len(made), -1, self.n_states)

    def _powers(self, chains: Array) -> Array:
        """(longest, ..., A + 1, A): Q P^(g−1) for each g."""
        powers = [chains]
        for _ in range(1, self.steps.max(initial=1)):
            powers.append(powers[-1] @ chains[..., :-1, :])
        return np.array(powers)

    def chances(self, chains: Array) -> Array:
        """(kinds, k), under (k, A + 1, A) chains."""
        powers = self._powers(chains)
        return powers.reshape(len(powers), len(chains), -1)[self.steps - 1, :, self.cells]

    def single_steps(self, chains: Array, made: Array) -> Array:
        """(rows, k, A + 1, A) the expected moves of one step, behind (rows, k, kinds) moves of any length.

        Each is Q times the log-likelihood's derivative by it, which is gathered from the longest moves down.
        """
        powers, ratios = self._powers(chains), made / self.chances(chains).T
        adjoint, across_gaps = np.zeros((2, len(made), *chains.shape))
        for steps in range(len(powers), 0, -1):
            kinds = self.steps == steps
            adjoint.reshape(*made.shape[:2], -1)[..., self.cells[kinds]] += ratios[..., kinds]
            if steps > 1:
                across_gaps[..., :-1, :] += powers[steps - 2].swapaxes(-1, -2) @ adjoint
                adjoint = adjoint @ chains[:, :-1].swapaxes(-1, -2)
        return chains * (adjoint + across_gaps)


def moves_of(states: Array, n_levels: tuple[int, ...]) -> list[Moves]:
    """For each channel of (people, times, channels) states."""
    return [Moves.of(states[..., channel], n_states) for channel, n_states in enumerate(n_levels)]


def log_densities(channels: list[Moves], chains: Iterable[Array]) -> Array:
    """(people, k). Within a class, the channels move independently."""
    pairs = zip(channels, chains, strict=True)
    return reduce(np.add, (moves.counts @ np.log(moves.chances(own)) for moves, own in pairs))

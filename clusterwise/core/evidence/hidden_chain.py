"""Sequences with no types: everyone follows one Markov chain, whose states may be misread."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from clusterwise.core.latent.hidden.forward_backward import smooth
from clusterwise.core.latent.paths import draw_paths, normalised
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.types import Array

MAX_HIDDEN_STATES = 12
MAX_MEMORY = 0.75
"""The highest correlation between a person's first and last true state. Beyond it, persistence counts as type."""
_EM_STEPS = 30
_PRIOR_COUNT = 0.01


@dataclass(frozen=True)
class HiddenChain:
    initial: Array
    transitions: Array
    """(T − 1, hidden, hidden)"""
    emissions: Array
    """(hidden, states)"""

    @classmethod
    def of(cls, codes: Array) -> "HiddenChain":
        """Baum–Welch on (n, T) codes, commonest state first, from a start at which states are mostly read right."""
        (n, length), n_states = codes.shape, codes.max() + 1
        k, seen = min(n_states, MAX_HIDDEN_STATES), codes.ravel()
        initial, emissions = np.full(k, 1 / k), normalised(np.eye(k, n_states) + 0.2 / n_states)
        transitions = np.tile(normalised(np.eye(k) + 0.3 / k), (length - 1, 1, 1))
        for _ in range(_EM_STEPS):
            logs = np.vstack([np.log(emissions.T), np.zeros(k)])[seen]
            found = smooth(logs, np.full(n, length), np.ones(n), initial, transitions)
            moves = normalised(found.counts.reshape(-1, k) + _PRIOR_COUNT)
            initial, transitions = moves[0], moves[1:].reshape(-1, k, k)
            counts = [np.bincount(seen + 1, own, n_states + 1)[1:] for own in found.posteriors.T]
            emissions = normalised(np.array(counts) + _PRIOR_COUNT)
        return cls(initial, _loosened(initial, transitions), emissions)

    def draw(self, like: Array, rng: np.random.Generator) -> Array:
        """New sequences, with the empty cells of `like`."""
        n, length = like.shape
        paths = draw_paths(
            np.tile(self.initial, (n, 1)),
            lambda t, before: self.transitions[t % (length - 1), before],
            length,
            rng,
        )
        below = (self.emissions.cumsum(axis=1) + np.arange(len(self.emissions))[:, None]).ravel()
        states = np.searchsorted(below, paths + rng.random(paths.shape)) - paths * self.emissions.shape[1]
        return np.where(like == EMPTY, EMPTY, states.clip(0, self.emissions.shape[1] - 1))


def _loosened(initial: Array, transitions: Array) -> Array:
    """With just enough moves at random to forget at the pace of MAX_MEMORY: overall, and towards the end.

    Routes that part and never meet again keep a perfect memory only from there on.
    """
    n_steps, kept = len(transitions), 1.0
    for length in (n_steps, min(max(n_steps // 3, 4), n_steps)):
        shares = reduce(np.matmul, transitions[:-length], initial)
        joint = reduce(np.matmul, transitions[-length:], np.diag(shares))
        memory = np.linalg.svdvals(joint / np.sqrt(np.outer(shares, joint.sum(axis=0))))[1]
        kept = min(kept, MAX_MEMORY ** (1 / n_steps) / max(memory, 1e-9) ** (1 / length))
    return kept * transitions + (1 - kept) * initial

"""People's sequences as first-order Markov chains, one for each channel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clusterwise.core.latent.chains.moves import Moves, log_densities, moves_of
from clusterwise.core.latent.chains.rule import ChainsRule
from clusterwise.core.latent.paths import draw_paths, normalised
from clusterwise.types import Array


@dataclass(frozen=True)
class Chains:
    """Its part of a theta is each channel's (k, A + 1, A) chains, flattened (see `moves`)."""

    states: Array
    """(people, times, channels) codes from 0, or NaN."""
    n_levels: tuple[int, ...]
    weights: Array

    @cached_property
    def channels(self) -> list[Moves]:
        return moves_of(self.states, self.n_levels)

    def matrices(self, k: int, part: Array) -> Iterator[Array]:
        start = 0
        for n in self.n_levels:
            yield normalised(part[start : (start := start + k * (n + 1) * n)].reshape(k, n + 1, n))

    def n_parameters(self, k: int) -> int:
        return k * sum(moves.n_parameters for moves in self.channels)

    def positive(self, k: int) -> Array:
        return np.ones(k * sum((n + 1) * n for n in self.n_levels), bool)

    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array:
        """Each class is one person's moves, with a few or many of everyone's."""
        seeds = rng.choice(len(self.weights), count * k, p=self.weights / self.weights.sum())
        borrowed, parts = np.array([2.0, 10.0])[np.arange(count) % 2, None, None, None], []
        for moves in self.channels:
            everyone = normalised(moves.between_answers((self.weights @ moves.counts)[None])[0] + 0.5)
            own = moves.between_answers(moves.counts[seeds].toarray()).reshape(count, k, *everyone.shape)
            parts.append(normalised(rng.gamma(1 + own + borrowed * everyone)).reshape(count, -1))
        return np.hstack(parts)

    def log_densities(self, k: int, part: Array) -> Array:
        return log_densities(self.channels, self.matrices(k, part))

    def statistics(self, k: int, part: Array, masses: Array, by_unit: bool) -> Array:
        parts = []
        for moves, chains in zip(self.channels, self.matrices(k, part), strict=True):
            made = (
                masses[..., None] * moves.counts.toarray()[:, None]
                if by_unit
                else (moves.by_kind @ masses).T[None]
            )
            parts.append(moves.single_steps(chains, made).reshape(len(made), -1))
        return np.hstack(parts)

    def m_step(self, k: int, statistics: Array, part: Array) -> Array:
        return np.concatenate([chains.ravel() for chains in self.matrices(k, statistics)])

    def with_boundary_held(self, k: int, part: Array) -> Self:
        return self

    def subset(self, chosen: Array, weights: Array) -> Self:
        return replace(self, states=self.states[chosen], weights=weights)

    def draw(self, k: int, part: Array, classes: Array, rng: np.random.Generator) -> Self:
        length = self.states.shape[1]
        paths = [
            draw_paths(chains[classes, -1], lambda _, before, of=chains: of[classes, before], length, rng)  # type: ignore[misc]
            for chains in self.matrices(k, part)
        ]
        return replace(self, states=np.where(np.isnan(self.states), np.nan, np.stack(paths, axis=-1)))

    def rule(self, part: Array, membership: Array) -> ChainsRule:
        chains = [chains.tolist() for chains in self.matrices(len(membership), part)]
        return ChainsRule(membership=membership.tolist(), chains=chains)

    def part_of(self, rule: ChainsRule) -> Array:
        return np.concatenate([chains.ravel() for chains in rule.arrays])

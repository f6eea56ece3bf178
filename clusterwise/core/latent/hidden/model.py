"""A hidden Markov model, fitted by Baum and Welch's EM."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clusterwise.core.latent.emissions import Emissions
from clusterwise.core.latent.fused.e_step import Packed
from clusterwise.core.latent.fused.packing import pack_steps
from clusterwise.core.latent.fused.run import advance
from clusterwise.core.latent.hidden.forward_backward import smooth, steps_within
from clusterwise.core.latent.hidden.rule import HiddenMarkovRule
from clusterwise.core.latent.model import Budget, LatentModel
from clusterwise.core.latent.paths import draw_paths, normalised
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.panel.panel import Panel
from clusterwise.core.rules import Rule
from clusterwise.types import Array


@dataclass(frozen=True)
class HiddenMarkov(LatentModel):
    """A theta is the first state's probabilities, the transition matrices, and the emissions' part."""

    emissions: Emissions
    """Of all steps, person after person."""
    answered: Array
    """(steps,) An empty step weighs nothing in the emissions, so that no start is seeded on one."""
    lengths: Array
    weights: Array
    n_matrices: int
    """1, or one for each move from a time to the next."""

    @classmethod
    def of(cls, panel: Panel, covariance_model: str, by_time: bool) -> Self:
        within = steps_within(panel.lengths, panel.values.shape[1])
        answered = panel.observed[within]
        emissions = Emissions.of(
            panel.values[within],
            panel.weights.repeat(panel.lengths) * answered,
            panel.n_levels,
            covariance_model,
        )
        return cls(
            emissions, answered, panel.lengths, panel.weights, max(within.shape[1] - 1, 1) if by_time else 1
        )

    @cached_property
    def owners(self) -> Array:
        return np.arange(len(self.lengths)).repeat(self.lengths)

    @property
    def screening_size(self) -> int:
        """Each step tells about the states, so fewer people are enough."""
        return max(200, int(4 * self.n_matrices**0.5 * super().screening_size / self.lengths.mean()))

    def split(self, k: int, theta: Array) -> tuple[Array, Array, Array]:
        """(k,) first states, (matrices, k, k) transitions, and the emissions' part."""
        end = k + self.n_matrices * k * k
        rows = normalised(theta[:end].reshape(-1, k))
        return rows[0], rows[1:].reshape(-1, k, k), theta[end:]

    def n_parameters(self, k: int) -> int:
        return (1 + self.n_matrices * k) * (k - 1) + self.emissions.n_parameters(k)

    def positive(self, k: int) -> Array:
        return np.concatenate([np.ones(k + self.n_matrices * k * k, bool), self.emissions.positive(k)])

    def tightness(self, k: int, theta: Array) -> float:
        return self.emissions.tightness(k, self.split(k, theta)[2])

    def departures(self, k: int, theta: Array) -> Array:
        """(matrices, k) how many moves are expected out of each state."""
        return self.e_step(k, theta)[1][0, k : k + self.n_matrices * k * k].reshape(-1, k, k).sum(axis=2)

    def _with_chains(self, k: int, parts: Array, rng: np.random.Generator) -> Array:
        """Starts from loose to sticky, as states that emit alike are told apart only by how they move."""
        count = len(parts)
        stay = rng.uniform(0, 0.9, (count, 1, 1))
        transitions = stay * np.eye(k) + (1 - stay) * rng.dirichlet(np.full(k, 3.0), (count, k))
        return np.hstack(
            [np.full((count, k), 1 / k), np.tile(transitions.reshape(count, -1), self.n_matrices), parts]
        )

    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array:
        return self._with_chains(k, self.emissions.random_starts(k, count, rng), rng)

    def moved_starts(self, k: int, theta: Array, count: int, rng: np.random.Generator) -> Array:
        return self._with_chains(k, self.emissions.moved_starts(k, self.split(k, theta)[2], count, rng), rng)

    def e_step(self, k: int, theta: Array, by_unit: bool = False) -> tuple[float, Array]:
        initial, transitions, own = self.split(k, theta)
        log_densities = self.emissions.log_densities(k, own)
        if log_densities is None:
            return -np.inf, np.empty((1, 0))
        found = smooth(log_densities, self.lengths, self.weights, initial, transitions, by_unit)
        emitted = self.emissions.statistics(k, own, found.posteriors, self.owners if by_unit else None)
        return found.log_likelihood, np.concatenate([found.counts, emitted], axis=1)

    def m_step(self, k: int, statistics: Array, theta: Array) -> Array:
        initial, transitions, emitted = self.split(k, statistics)
        own = self.emissions.m_step(k, emitted, theta[k + transitions.size :])
        return np.concatenate([initial, transitions.ravel(), own])

    @cached_property
    def _packed(self) -> Packed | None:
        return pack_steps(self.emissions.data, self.lengths, self.weights, self.emissions.full)

    def run_em(
        self, k: int, thetas: Array, *, plain: int, limit: int, tolerance: float
    ) -> tuple[Array, Array, Array]:
        if self._packed is None:
            return super().run_em(k, thetas, plain=plain, limit=limit, tolerance=tolerance)
        emissions, n_chain, count = self.emissions, k * (1 + self.n_matrices), len(thetas)
        end, n, n_answered = k + self.n_matrices * k * k, self.weights.sum(), emissions.data.weights.sum()
        rows, (statistics, axes) = (
            normalised(thetas[:, :end].reshape(count, -1, k)),
            emissions.split(k, thetas[:, end:]),
        )
        n_moves = statistics[..., :1] * max(self.weights @ self.lengths - n, n) / self.n_matrices
        moves = rows[:, 1:].reshape(count, -1, k, k).swapaxes(1, 2).reshape(count, k, -1) * n_moves
        linear, second = np.split(statistics * n_answered, [emissions.second], axis=2)
        statistics = np.concatenate([linear, rows[:, :1].repeat(k, axis=1) * (n / k), moves, second], axis=2)
        offsets = np.append(
            emissions.family.offsets, emissions.family.offsets[-1] + np.arange(k, n_chain + 1, k)
        )
        family, budget = (
            emissions.family._replace(offsets=offsets, n_chain=n_chain),
            Budget(plain, limit, float(tolerance)),
        )
        log_likelihoods, steps = advance(
            self._packed, family, statistics, axes, np.empty((count, k, 0)), budget
        )
        linear, first, moves, second = np.split(
            statistics, emissions.second + np.array([0, k, n_chain]), axis=2
        )
        rows = np.hstack([first[:, :1], moves.reshape(count, k, -1, k).swapaxes(1, 2).reshape(count, -1, k)])
        own = emissions.joined(emissions.pooled(np.concatenate([linear, second], axis=2)) / n_answered, axes)
        return np.hstack([normalised(rows).reshape(count, -1), own]), log_likelihoods, steps

    def subset(self, chosen: Array, weights: Array) -> Self:
        lengths = self.lengths[chosen]
        steps = np.arange(lengths.sum()) + (self.lengths.cumsum()[chosen] - lengths.cumsum()).repeat(lengths)
        emissions = self.emissions.subset(steps, weights.repeat(lengths) * self.answered[steps])
        return replace(
            self, emissions=emissions, answered=self.answered[steps], lengths=lengths, weights=weights
        )

    def draw(self, k: int, theta: Array, rng: np.random.Generator) -> Self:
        (initial, transitions, own), longest = self.split(k, theta), self.lengths.max()
        paths = draw_paths(
            np.tile(initial, (len(self.lengths), 1)),
            lambda step, before: transitions[min(step, self.n_matrices - 1), before],
            longest,
            rng,
        )
        return replace(
            self, emissions=self.emissions.draw(k, own, paths[steps_within(self.lengths, longest)], rng)
        )

    def posteriors(self, k: int, theta: Array) -> Array:
        """For the steps that have an answer."""
        initial, transitions, own = self.split(k, theta)
        log_densities = self.emissions.log_densities(k, own)
        assert log_densities is not None
        found = smooth(log_densities, self.lengths, np.ones(len(self.lengths)), initial, transitions)
        return found.posteriors[self.answered]

    def rule(self, k: int, theta: Array) -> HiddenMarkovRule:
        initial, transitions, own = self.split(k, theta)
        emissions = MixtureRule.of(self.emissions.parameters(k, own), self.emissions.data.n_levels)
        return HiddenMarkovRule(
            emissions=emissions, initial=initial.tolist(), transitions=transitions.tolist()
        )

    def theta_of(self, rule: Rule) -> Array:
        assert isinstance(rule, HiddenMarkovRule)
        transitions = np.array(rule.transitions)[
            np.arange(self.n_matrices).clip(max=len(rule.transitions) - 1)
        ]
        return np.concatenate(
            [rule.initial, transitions.ravel(), self.emissions.theta_of(rule.emissions.arrays)]
        )

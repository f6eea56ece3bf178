"""People's measurements as polynomial curves of time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clusterwise.core.latent.curves.likelihood import CurveParameters
from clusterwise.core.latent.curves.m_step import maximise
from clusterwise.core.latent.curves.rule import CurvesRule
from clusterwise.core.latent.curves.sums import add_sums, n_sums
from clusterwise.core.latent.curves.timed import Clock, TimedValues, on_clock
from clusterwise.core.latent.starts import seeds_of
from clusterwise.core.numerics.lanes import LANES
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.tiles import aligned
from clusterwise.core.panel.panel import Panel
from clusterwise.types import Array

_EACH_LANE = np.ones(LANES)
_SINGULAR = 1e-4
"""Of the residual variance."""
_COLLAPSED = 1e-11
"""Of a measure's own variance: below this the curves pass through every point."""


@dataclass(frozen=True)
class Curves:
    """Its part of a theta is the fields of CurveParameters, flattened."""

    data: TimedValues
    weights: Array
    clock: Clock
    centre: Array
    variances: Array
    """(measures,) of all answers, as is `centre`."""
    p: int
    """Coefficients in a curve: the degree, and one."""
    q: int
    """How many of them vary between the people of a class."""
    held_factor: Array | None = None

    @classmethod
    def of(cls, panel: Panel, p: int, q: int) -> Self:
        times, seen = panel.times[panel.observed], panel.observed
        clock = Clock((times.max() + times.min()) / 2, np.ptp(times) / 2 or 1.0)
        overall = moments(panel.values[seen], panel.weights.repeat(seen.sum(axis=1)))
        centre, variances = (
            np.nan_to_num(overall.mean[0]),
            np.nan_to_num(overall.squares[0] / overall.weight[0]),
        )
        return cls(
            TimedValues(panel.values - centre, clock.read(panel.times)),
            panel.weights,
            clock,
            centre,
            variances,
            p,
            q,
        )

    @property
    def measures(self) -> int:
        return len(self.variances)

    def parameters(self, k: int, part: Array) -> CurveParameters:
        """Views of `part`."""
        end, size = k * self.measures * self.p, self.measures * self.q
        return CurveParameters(
            part[:end].reshape(k, self.measures, self.p),
            part[end : -self.measures].reshape(size, size),
            part[-self.measures :],
        )

    def rule(self, part: Array, membership: Array) -> CurvesRule:
        curves = self.parameters(len(membership), part.copy())
        curves.coefficients[..., 0] += self.centre
        return CurvesRule.of(membership, self.clock, curves)

    def part_of(self, rule: CurvesRule) -> Array:
        """A rule of another degree, or with other random effects, gives a start."""
        parameters = on_clock(rule.arrays, rule.clock, self.clock)
        parameters.coefficients[..., 0] -= self.centre
        k, _, p = parameters.coefficients.shape
        part, q = np.zeros(len(self.positive(k))), len(parameters.factor) // self.measures
        own, kept, m = self.parameters(k, part), min(q, self.q), self.measures
        own.coefficients[..., :p], own.variances[:] = (
            parameters.coefficients[..., : self.p],
            parameters.variances,
        )
        np.fill_diagonal(own.factor, 0.3 * np.sqrt(parameters.variances).repeat(self.q))
        given = parameters.factor.reshape(m, q, m, q)
        own.factor.reshape(m, self.q, m, self.q)[:, :kept, :, :kept] = given[:, :kept, :, :kept]
        return part

    def n_parameters(self, k: int) -> int:
        size = self.measures * self.q
        return self.measures * (k * self.p + 1) + size * (size + 1) // 2

    def positive(self, k: int) -> Array:
        size = self.measures * (k * self.p + 1) + (self.measures * self.q) ** 2
        return np.arange(size) >= size - self.measures

    @cached_property
    def _own_curves(self) -> tuple[Array, Array]:
        """(measures, p) the pooled curves; and (people, measures, p) how each person's differ, shrunk a little."""
        (time_moments, products, _), powers = self.data.sums, np.arange(self.p)
        grams, products = time_moments[..., powers[:, None] + powers], products[..., : self.p, None]
        total = np.tensordot(self.weights, grams, 1) + 1e-6 * np.eye(self.p)
        pooled = np.linalg.solve(total, np.tensordot(self.weights, products, 1))
        return pooled[..., 0], np.linalg.solve(grams + total / total[:, :1, :1], products - grams @ pooled)[
            ..., 0
        ]

    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array:
        """Around the curves of k-means++ seeds. Sharp starts find classes far apart, and soft ones the rest."""
        (pooled, own), sd = self._own_curves, np.sqrt(self.variances)
        columns = np.ascontiguousarray((own / sd[:, None]).reshape(len(own), -1).T)
        seeds = seeds_of(columns, self.weights, k, count, rng).reshape(count, k, *pooled.shape) * sd[:, None]
        is_sharp = np.arange(count)[:, None] % 2 == 0
        curves = (pooled + seeds * np.where(is_sharp, 1.0, 0.5)[..., None, None]).reshape(count, -1)
        factors = np.diag(sd.repeat(self.q)).ravel() * np.where(is_sharp, 0.1, 0.5)
        return np.hstack([curves, factors, self.variances * np.where(is_sharp, 0.3, 0.6)])

    def log_densities(self, k: int, part: Array) -> Array | None:
        parameters = self.parameters(k, part)
        holds = (parameters.variances > _COLLAPSED * self.variances).all()
        return self.data.log_densities(parameters)[0] if holds else None

    def statistics(self, k: int, part: Array, masses: Array, by_unit: bool) -> Array:
        visits = self.data.visits
        sums = aligned(
            (len(visits.squares) if by_unit else 1, n_sums(k, self.measures, self.p, self.q), LANES),
            np.float64,
        )
        add_sums(visits, self.parameters(k, part), masses, sums)
        return sums.swapaxes(1, 2).reshape(-1, sums.shape[1])[: len(masses)] if by_unit else sums @ _EACH_LANE

    def m_step(self, k: int, statistics: Array, part: Array) -> Array:
        stepped = part.copy()
        maximise(statistics, parameters := self.parameters(k, stepped))
        if self.held_factor is not None:
            parameters.factor[:] = self.held_factor
        return stepped

    def is_singular(self, k: int, part: Array) -> bool:
        """Whether some random effect adds next to nothing to the others."""
        _, factor, variances = self.parameters(k, part)
        spreads = np.linalg.svd(factor / np.sqrt(variances).repeat(self.q)[:, None], compute_uv=False)
        return bool((spreads**2 < _SINGULAR).any())

    def with_boundary_held(self, k: int, part: Array) -> Self:
        """A singular covariance is taken as known, as mixed models do with any, for the errors of their curves."""
        return (
            replace(self, held_factor=self.parameters(k, part).factor) if self.is_singular(k, part) else self
        )

    def subset(self, chosen: Array, weights: Array) -> Self:
        return replace(
            self, data=TimedValues(self.data.values[chosen], self.data.times[chosen]), weights=weights
        )

    def draw(self, k: int, part: Array, classes: Array, rng: np.random.Generator) -> Self:
        (coefficients, factor, variances), (values, times) = (
            self.parameters(k, part),
            (self.data.values, self.data.times),
        )
        own, effects = coefficients[classes], rng.standard_normal((len(classes), len(factor))) @ factor.T
        own[..., : self.q] += effects.reshape(len(classes), self.measures, self.q)
        drawn = np.einsum("ita,ija->itj", times[..., None] ** np.arange(self.p), own)
        drawn += np.sqrt(variances) * rng.standard_normal(values.shape)
        return replace(self, data=TimedValues(np.where(np.isnan(values), np.nan, drawn), times))

"""A finite mixture over independent rows, as a latent model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from clusterwise.core.latent.emissions import Emissions
from clusterwise.core.latent.fused.e_step import Packed
from clusterwise.core.latent.fused.packing import pack
from clusterwise.core.latent.fused.run import advance, new_room
from clusterwise.core.latent.fused.sweep import Room
from clusterwise.core.latent.fused.tangent import tangent_of
from clusterwise.core.latent.m_step import n_varying
from clusterwise.core.latent.membership import Membership
from clusterwise.core.latent.model import MIN_SCREENING_UNITS, Budget, LatentModel, systematic_sample
from clusterwise.core.latent.parameters import Parameters
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.numerics.sorting import distinct_rows
from clusterwise.core.space import Space
from clusterwise.types import Array

SCREENING_ROWS_PER_VARIABLE = 50


@dataclass(frozen=True)
class FiniteMixture(LatentModel):
    """A theta is the emissions' part, which holds the shares too, and then the membership's if there are covariates."""

    emissions: Emissions
    membership: Membership | None

    unit_names: ClassVar[str] = "rows"

    @classmethod
    def of(cls, space: Space, covariance_model: str) -> "FiniteMixture":
        n_levels = space.n_levels or (0,) * space.items.shape[1]
        membership = None if space.covariates is None else Membership.of(space.covariates, space.weights)
        return cls(Emissions.of(space.items, space.weights, n_levels, covariance_model), membership)

    @property
    def weights(self) -> Array:  # type: ignore[override]
        return self.emissions.data.weights

    @cached_property
    def _packed(self) -> Packed:
        design = self.membership.design if self.membership else np.empty((len(self.weights), 0))
        return pack(self.emissions.data, design, self.emissions.full)

    def n_parameters(self, k: int) -> int:
        return self.emissions.n_parameters(k) + (
            self.membership.n_parameters(k) if self.membership else k - 1
        )

    def positive(self, k: int) -> Array:
        return np.append(
            self.emissions.positive(k), np.zeros(self.membership.size(k) if self.membership else 0, bool)
        )

    def parts(self, k: int, thetas: Array) -> tuple[Array, Array]:
        """The emissions' and the membership's."""
        end = self.emissions.size(k)
        return thetas[..., :end], thetas[..., end:]

    def parameters(self, k: int, theta: Array) -> tuple[Parameters, Array | None]:
        """With the covariates' coefficients, if there are any."""
        own, regression = self.parts(k, theta)
        return self.emissions.parameters(k, own), self.membership.coefficients(
            k, regression
        ) if self.membership else None

    def rule(self, k: int, theta: Array) -> MixtureRule:
        parameters, coefficients = self.parameters(k, theta)
        return MixtureRule.of(parameters, self.emissions.data.n_levels, coefficients)

    def theta_of(self, rule: MixtureRule) -> Array:
        own = self.emissions.theta_of(rule.arrays)
        if self.membership and rule.coefficients:
            return np.append(own, self.membership.part_of(np.array(rule.coefficients)))
        return self._without_effects(rule.k, own)

    def _without_effects(self, k: int, parts: Array) -> Array:
        """Thetas from the emissions' parts, in which no covariate changes their shares."""
        if not self.membership:
            return parts
        log_shares = np.log(self.emissions.split(k, parts)[0][..., :1])
        return np.concatenate([parts, self.membership.part_of(log_shares)], axis=-1)

    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array:
        return self._without_effects(k, self.emissions.random_starts(k, count, rng))

    def moved_starts(self, k: int, theta: Array, count: int, rng: np.random.Generator) -> Array:
        return self._without_effects(k, self.emissions.moved_starts(k, self.parts(k, theta)[0], count, rng))

    def tightness(self, k: int, theta: Array) -> float:
        return self.emissions.tightness(k, self.parts(k, theta)[0])

    def _log_priors(self, k: int, theta: Array) -> Array:
        own, regression = self.parts(k, theta)
        if self.membership:
            return self.membership.log_priors(k, regression)
        return np.log(self.emissions.parameters(k, own).shares[None])

    def priors(self, k: int, theta: Array) -> Array:
        """(1, k) or with covariates (rows, k)."""
        return np.exp(self._log_priors(k, theta))

    def _scored(self, k: int, theta: Array) -> tuple[float, Array]:
        scores = self.emissions.log_densities(k, self.parts(k, theta)[0])
        if scores is None:
            return -np.inf, np.zeros((len(self.weights), k))
        scores += self._log_priors(k, theta)
        top = scores.max(axis=1, keepdims=True)
        odds = np.exp(scores - top)
        totals = odds.sum(axis=1, keepdims=True)
        return float(self.weights @ (top + np.log(totals))[:, 0]), odds / totals

    def posteriors(self, k: int, theta: Array) -> Array:
        return self._scored(k, theta)[1]

    def e_step(self, k: int, theta: Array, by_unit: bool = False) -> tuple[float, Array]:
        (own, regression), (log_likelihood, posteriors) = self.parts(k, theta), self._scored(k, theta)
        owners = np.arange(len(posteriors)) if by_unit else None
        statistics = self.emissions.statistics(k, own, posteriors * self.weights[:, None], owners)
        if self.membership:
            statistics = np.hstack(
                [statistics, self.membership.statistics(k, regression, posteriors, by_unit)]
            )
        return log_likelihood, statistics

    def m_step(self, k: int, statistics: Array, theta: Array) -> Array:
        (own, regression), end = self.parts(k, theta), self.emissions.n_statistics(k)
        if self.membership:
            regression = self.membership.m_step(k, statistics[end:], regression)
        return np.concatenate([self.emissions.m_step(k, statistics[:end], own), regression])

    def run_em(
        self, k: int, thetas: Array, *, plain: int, limit: int, tolerance: float
    ) -> tuple[Array, Array, Array]:
        return self._run(self._packed, k, thetas, Budget(plain, limit, float(tolerance)))

    def _run(
        self, packed: Packed, k: int, thetas: Array, budget: Budget, room: Room | None = None
    ) -> tuple[Array, Array, Array]:
        emissions, n, family = self.emissions, self.weights.sum(), self.emissions.family
        own, regressions = self.parts(k, thetas)
        (statistics, axes), coefficients = emissions.split(k, own), np.empty((len(thetas), k, 0))
        statistics *= n
        if self.membership:
            family = family._replace(patterns=self.membership.patterns)
            coefficients = self.membership.matrices(k, regressions)
            totals = [self.membership.expected_totals(k, regression) for regression in regressions]
            first, second = np.split(statistics, [emissions.second], axis=2)
            statistics = np.ascontiguousarray(np.concatenate([first, totals, second], axis=2))

        log_likelihoods, steps = advance(packed, family, statistics, axes, coefficients, budget, room)
        if self.membership:
            statistics = np.delete(statistics, emissions.second + np.arange(coefficients.shape[2]), axis=2)
        own, regressions = (
            emissions.joined(emissions.pooled(statistics) / n, axes),
            coefficients[:, 1:].reshape(len(thetas), -1),
        )
        return np.hstack([own, regressions]), log_likelihoods, steps

    def em_steps(self, k: int, thetas: Array) -> tuple[Array, Array]:
        if self._has_run_off(k, thetas[0]):
            return super().em_steps(k, thetas)
        stepped, log_likelihoods, _ = self._one_step(self._packed, k, thetas)
        return log_likelihoods, stepped

    def em_steps_near(self, k: int, theta: Array) -> Callable[[Array], Array]:
        if self._has_run_off(k, theta):
            return super().em_steps_near(k, theta)
        blocks = self._packed.blocks
        self._one_step(self._packed, k, theta[None], room := new_room(self._packed, self.emissions.family, k))
        near = self._packed._replace(
            tangent=tangent_of(blocks, n_varying.py_func(self.emissions.family), room)
        )
        return lambda thetas: self._one_step(near, k, thetas)[0]

    def _has_run_off(self, k: int, theta: Array) -> bool:
        """Then only the plain steps hold the coefficients where they are."""
        return self.membership is not None and self.membership.has_run_off(k, self.parts(k, theta)[1])

    def _one_step(
        self, packed: Packed, k: int, thetas: Array, room: Room | None = None
    ) -> tuple[Array, Array, Array]:
        own, regressions = self.parts(k, thetas)
        thetas = np.hstack([self.emissions.straightened(k, own), regressions])
        return self._run(packed, k, thetas, Budget(0, 1, 0.0), room)

    @property
    def screening_size(self) -> int:
        each = SCREENING_ROWS_PER_VARIABLE * (4 if self.emissions.full else 1)
        return max(MIN_SCREENING_UNITS, each * self.emissions.d)

    def sample(self, size: int, rng: np.random.Generator) -> "FiniteMixture":
        """Outlying rows are likelier, so that a small far class is seen."""
        scaled = self.emissions.data.scaled
        remoteness = np.einsum("ij,ij->i", scaled, scaled) + self.emissions.d + 1
        return self.subset(*systematic_sample(self.weights, remoteness, size, rng))

    def subset(self, chosen: Array, weights: Array) -> "FiniteMixture":
        membership = self.membership and self.membership.subset(chosen, weights)
        return FiniteMixture(self.emissions.subset(chosen, weights), membership)

    def draw(self, k: int, theta: Array, rng: np.random.Generator) -> "FiniteMixture":
        own, regression = self.parts(k, theta)
        if self.membership:
            classes = self.membership.draw(k, regression, rng)
        else:
            classes = rng.choice(k, len(self.weights), p=self.emissions.parameters(k, own).shares)
        drawn = self.emissions.draw(k, own, classes, rng)
        if drawn.d or self.membership:  # equal rows are worth merging only where all are categories
            return FiniteMixture(drawn, self.membership)
        found = distinct_rows(drawn.data.categories, self.weights)
        return FiniteMixture(drawn.subset(found.rows, found.weights), None)

"""A mixture of people: each belongs to one class throughout, and the class says how their answers run."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.latent.membership import Membership, log_priors
from clusterwise.core.latent.model import LatentModel
from clusterwise.core.numerics.exp_log import exp_of_negative, log_from_one
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.panel.panel import Panel
from clusterwise.core.rules import PanelRule, Prediction, Rule
from clusterwise.types import Array


class PersonMixtureRule(PanelRule):
    """A person joins their likeliest class, on whatever they have answered so far."""

    membership: list[list[float]] = Field(min_length=1)
    """For each class, its log odds: an intercept, then a coefficient for each term of the covariates."""

    @model_validator(mode="after")
    def _check_membership(self) -> Self:
        if len({len(row) for row in self.membership}) > 1 or not self.membership[0]:
            raise ValueError("each class needs an intercept and the same number of coefficients")
        return self

    @property
    def k(self) -> int:
        return len(self.membership)

    def takes(self, n_covariates: int) -> bool:
        return n_covariates == len(self.membership[0]) - 1

    @abstractmethod
    def log_densities(self, panel: Panel) -> tuple[Array, Array]:
        """(people, k) ln f; and (people,) the part of −2 ln f that is no distance from a class."""

    def predict_panel(self, panel: Panel) -> Prediction:
        """A person's distance is the root of their misfit for each answer."""
        log_densities, constants = self.log_densities(panel)
        posteriors = log_densities + log_priors(np.array(self.membership), panel.covariates)
        to_posteriors(posteriors, np.ones(len(panel)))
        labels, n_answers = posteriors.argmax(axis=1), (~np.isnan(panel.values)).sum(axis=(1, 2))
        misfit = -2 * log_densities[np.arange(len(panel)), labels] - constants
        return Prediction(labels, np.sqrt(misfit.clip(0) / n_answers.clip(1)), posteriors)


class Courses(Protocol):
    """What a class says of a person, as `Emissions` says it of a row. It owns one part of a theta."""

    def n_parameters(self, k: int) -> int: ...

    def positive(self, k: int) -> Array: ...

    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array: ...

    def log_densities(self, k: int, part: Array) -> Array | None:
        """(people, k), or None if a class has collapsed."""

    def statistics(self, k: int, part: Array, masses: Array, by_unit: bool) -> Array:
        """(1 or people, S) from (people, k) weighted posteriors."""

    def m_step(self, k: int, statistics: Array, part: Array) -> Array: ...

    def subset(self, chosen: Array, weights: Array) -> Self: ...

    def draw(self, k: int, part: Array, classes: Array, rng: np.random.Generator) -> Self: ...

    def with_boundary_held(self, k: int, part: Array) -> Self: ...

    def rule(self, part: Array, membership: Array) -> PersonMixtureRule: ...

    def part_of(self, rule: Any) -> Array:
        """The inverse of `rule`."""


Kind = TypeVar("Kind", bound=Courses)


@kernel("f8(f8[:, ::1], f8[::1])", vector_math=True)
def to_posteriors(scores: Array, weights: Array) -> float:
    """Turns (people, k) ln π f into posteriors, and gives Σ w ln Σ π f."""
    (n, k), flat, log_likelihood = scores.shape, scores.reshape(-1), 0.0
    totals = np.zeros(n)
    for i in range(n):
        top = scores[i, 0]
        for c in range(1, k):
            top = max(top, scores[i, c])
        for c in range(k):
            scores[i, c] -= top
        log_likelihood += weights[i] * top
    for cell in range(n * k):
        flat[cell] = exp_of_negative(flat[cell])
    for i in range(n):
        for c in range(k):
            totals[i] += scores[i, c]
        for c in range(k):
            scores[i, c] /= totals[i]
    for i in range(n):
        log_likelihood += weights[i] * log_from_one(totals[i])
    return log_likelihood


@dataclass(frozen=True)
class PersonMixture(LatentModel, Generic[Kind]):
    """A theta is the membership's part, then that of the courses."""

    membership: Membership
    courses: Kind

    @property
    def weights(self) -> Array:  # type: ignore[override]
        return self.membership.weights

    def split(self, k: int, theta: Array) -> tuple[Array, Array]:
        return theta[: self.membership.size(k)], theta[self.membership.size(k) :]

    def n_parameters(self, k: int) -> int:
        return self.membership.n_parameters(k) + self.courses.n_parameters(k)

    def positive(self, k: int) -> Array:
        return np.concatenate([np.zeros(self.membership.size(k), bool), self.courses.positive(k)])

    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array:
        return np.hstack(
            [np.zeros((count, self.membership.size(k))), self.courses.random_starts(k, count, rng)]
        )

    def moved_starts(self, k: int, theta: Array, count: int, rng: np.random.Generator) -> Array:
        """Between the optimum and a random start, so that some classes stay and others move."""
        return (theta + self.random_starts(k, count, rng)) / 2

    def with_boundary_held(self, k: int, theta: Array) -> Self:
        return type(self)(self.membership, self.courses.with_boundary_held(k, self.split(k, theta)[1]))

    def _scored(self, k: int, theta: Array) -> tuple[float, Array]:
        priors, own = self.split(k, theta)
        scores = self.courses.log_densities(k, own)
        if scores is None:
            return -np.inf, np.empty((0, k))
        scores += self.membership.log_priors(k, priors)
        return to_posteriors(scores, self.weights), scores

    def posteriors(self, k: int, theta: Array) -> Array:
        return self._scored(k, theta)[1]

    def priors(self, k: int, theta: Array) -> Array:
        priors = np.exp(self.membership.log_priors(k, self.split(k, theta)[0]))
        return np.broadcast_to(priors, (len(self.weights), k))

    def rule(self, k: int, theta: Array) -> PersonMixtureRule:
        priors, own = self.split(k, theta)
        return self.courses.rule(own, self.membership.coefficients(k, priors))

    def theta_of(self, rule: Rule) -> Array:
        assert isinstance(rule, PersonMixtureRule)
        return np.concatenate(
            [self.membership.part_of(np.array(rule.membership)), self.courses.part_of(rule)]
        )

    def e_step(self, k: int, theta: Array, by_unit: bool = False) -> tuple[float, Array]:
        (priors, own), (log_likelihood, posteriors) = self.split(k, theta), self._scored(k, theta)
        if not np.isfinite(log_likelihood):
            return -np.inf, np.empty((1, 0))
        parts = (
            self.membership.statistics(k, priors, posteriors, by_unit),
            self.courses.statistics(k, own, posteriors * self.weights[:, None], by_unit),
        )
        return log_likelihood, np.concatenate(parts, axis=1)

    def m_step(self, k: int, statistics: Array, theta: Array) -> Array:
        (priors, own), (of_priors, of_own) = self.split(k, theta), self.split(k, statistics)
        return np.concatenate(
            [self.membership.m_step(k, of_priors, priors), self.courses.m_step(k, of_own, own)]
        )

    def subset(self, chosen: Array, weights: Array) -> Self:
        return type(self)(self.membership.subset(chosen, weights), self.courses.subset(chosen, weights))

    def draw(self, k: int, theta: Array, rng: np.random.Generator) -> Self:
        priors, own = self.split(k, theta)
        return type(self)(
            self.membership, self.courses.draw(k, own, self.membership.draw(k, priors, rng), rng)
        )

"""What a latent model gives, so that one search, one ratio test and one set of standard errors serve it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from clusterwise.core.latent.squarem import squarem
from clusterwise.core.rules import Rule
from clusterwise.types import Array

MIN_SCREENING_UNITS = 1000


class Budget(NamedTuple):
    """`plain` EM steps, then at most `limit` accelerated ones, until the gain is under `tolerance`."""

    plain: Annotated[int, "i8"]
    limit: Annotated[int, "i8"]
    tolerance: Annotated[float, "f8"]


class LatentModel(ABC):
    """A model with its data, for any number of classes k. Its parameters are one flat vector, theta.

    A unit is what the model takes to be independent: a row, or a person. A theta means the same in the model's
    subsets and draws.
    """

    weights: Array
    """(units,) summing to n."""
    unit_names: ClassVar[str] = "people"

    @abstractmethod
    def n_parameters(self, k: int) -> int: ...

    @abstractmethod
    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array:
        """(count, size) thetas."""

    @abstractmethod
    def e_step(self, k: int, theta: Array, by_unit: bool = False) -> tuple[float, Array]:
        """The log-likelihood, not finite if theta has collapsed; and (1 or units, S) weighted expected statistics."""

    @abstractmethod
    def m_step(self, k: int, statistics: Array, theta: Array) -> Array:
        """The next theta, from the (S,) statistics of the E-step at `theta`. It must be smooth in both."""

    @abstractmethod
    def subset(self, chosen: Array, weights: Array) -> Self:
        """The units at the ascending positions `chosen`, which may repeat, with new weights."""

    @abstractmethod
    def draw(self, k: int, theta: Array, rng: np.random.Generator) -> Self:
        """New answers for the same units, with their gaps and covariates."""

    def rule(self, k: int, theta: Array) -> Rule:
        """How a stored model scores with these parameters. Only a method needs this and its inverse."""
        raise NotImplementedError

    def theta_of(self, rule: Any) -> Array:
        raise NotImplementedError

    def positive(self, k: int) -> Array | None:
        """(size,) the entries that extrapolation must keep above 0. It keeps no sum, so `e_step` normalises."""
        return None

    def with_boundary_held(self, k: int, theta: Array) -> Self:
        """For standard errors: the model whose M-step leaves alone a part of `theta` at which it is not smooth."""
        return self

    def tightness(self, k: int, theta: Array) -> float:
        """For standard errors: the least share of a raw moment in `theta` that is left in a variance."""
        return 1.0

    def moved_starts(self, k: int, theta: Array, count: int, rng: np.random.Generator) -> Array:
        """Starts that may improve on the optimum `theta`."""
        return self.random_starts(k, count, rng)

    def em_steps(self, k: int, thetas: Array) -> tuple[Array, Array]:
        """Each theta's log-likelihood, and where one EM step takes it."""
        log_likelihoods, stepped = np.empty(len(thetas)), thetas.copy()
        for start, theta in enumerate(thetas):
            log_likelihoods[start], statistics = self.e_step(k, theta)
            if np.isfinite(log_likelihoods[start]):
                stepped[start] = self.m_step(k, statistics[0], theta)
        return log_likelihoods, stepped

    def em_steps_near(self, k: int, theta: Array) -> Callable[[Array], Array]:
        """Where one EM step takes thetas beside this one. It need only be right to first order."""
        return lambda thetas: self.em_steps(k, thetas)[1]

    def run_em(
        self, k: int, thetas: Array, *, plain: int, limit: int, tolerance: float
    ) -> tuple[Array, Array, Array]:
        """Where each start gets to (see `Budget`), its log-likelihood, and the accelerated steps spent."""
        return squarem(lambda some: self.em_steps(k, some), thetas, self.positive(k), plain, limit, tolerance)

    @property
    def screening_size(self) -> int:
        """How many units are enough to tell good starts from bad."""
        return MIN_SCREENING_UNITS

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        return self.subset(*systematic_sample(self.weights, np.ones(len(self.weights)), size, rng))


def systematic_sample(
    weights: Array, interest: Array, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Units drawn in proportion to weight × interest, and weights that undo the interest."""
    passed = np.cumsum(weights * interest)
    hits = np.searchsorted(passed, (np.arange(size) + rng.random()) * (passed[-1] / size))
    chosen, times = np.unique(hits.clip(max=len(weights) - 1), return_counts=True)
    undone = times / interest[chosen]
    return chosen, undone * (weights.sum() / undone.sum())

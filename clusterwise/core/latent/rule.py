"""A fitted mixture, as the rule that places rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.base import Distance
from clusterwise.core.latent.densities import NONE, Density, Findings, RowData, visit
from clusterwise.core.latent.membership import log_priors
from clusterwise.core.latent.observations import split_items
from clusterwise.core.latent.parameters import Parameters, density_of, draw_values
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.rules import Prediction, Rule
from clusterwise.core.space import Space
from clusterwise.types import Array

Probability = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True)
class Scores:
    prediction: Prediction
    log_likelihood: float
    entropy: float
    """−Σ w z ln z."""


class MixtureRule(Rule):
    """A row joins its likeliest class. Its distance is the Mahalanobis distance, scaled up for missing cells.

    A category adds 2 ln(the class's commonest category's probability / its own) to the squared distance.
    """

    rule: Literal["mixture"] = "mixture"
    n_levels: tuple[Annotated[int, Field(ge=0, le=1000)], ...]
    """For each variable, its number of categories, or 0 if it is numeric."""
    shares: list[Probability] = Field(min_length=1)
    means: list[list[float]]
    """For each class, over the numeric variables as they were standardized."""
    covariances: list[list[list[float]]]
    """For each class a matrix, or one column of variances for a diagonal model."""
    probabilities: list[list[Probability]]
    """For each class, over all categories, variable after variable."""
    coefficients: list[Annotated[list[float], Field(min_length=2)]] | None = None
    """For each class, its log odds against the first: an intercept, then a slope for each term of the covariates.

    `shares` are then the mean over the fitted rows, and serve for a row that lacks a covariate.
    """

    @classmethod
    def of(cls, parameters: Parameters, n_levels: tuple[int, ...], coefficients: Array | None = None) -> Self:
        parts = {name: part.tolist() for name, part in parameters._asdict().items()}
        if coefficients is not None:
            parts["coefficients"] = (coefficients - coefficients[0]).tolist()
        return cls(n_levels=n_levels, **parts)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        shares, means, covariances, probabilities = self.arrays
        k, d = len(shares), self.n_levels.count(0)
        if means.shape != (k, d) or probabilities.shape != (k, sum(self.n_levels)):
            raise ValueError(
                "each class needs a mean for each numeric variable and a probability for each category"
            )
        if covariances.shape not in ((k, d, 1), (k, d, d)):
            raise ValueError("each class needs a covariance matrix or a column of variances")
        if not np.isfinite(self._density.log_dets).all():
            raise ValueError("each covariance must be positive definite")
        if self.coefficients is not None and list(map(len, self.coefficients)) != [1 + self.n_covariates] * k:
            raise ValueError("each class needs as many coefficients as the others")
        return self

    @property
    def n_covariates(self) -> int:
        return len(self.coefficients[0]) - 1 if self.coefficients else 0

    @property
    def k(self) -> int:
        return len(self.shares)

    @cached_property
    def arrays(self) -> Parameters:
        covariances = np.array(self.covariances) if 0 in self.n_levels else np.empty((self.k, 0, 1))
        return Parameters(
            np.array(self.shares), np.array(self.means), covariances, np.array(self.probabilities)
        )

    @cached_property
    def _density(self) -> Density:
        return density_of(self.arrays, self.n_levels)

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return n_levels == self.n_levels

    def log_priors(self, covariates: Array) -> Array:
        """(n, k) before the answers are seen."""
        with np.errstate(invalid="ignore", over="ignore"):
            given = log_priors(np.array(self.coefficients), covariates)
        return np.where(np.isfinite(given).all(axis=1, keepdims=True), given, self._density.log_shares)

    def score(self, items: Array, weights: Array, covariates: Array | None = None) -> Scores:
        numbers, categories = split_items(items, self.n_levels)
        posteriors, figures = np.empty((len(items), self.k)), np.empty((len(items), 3))
        density, priors = self._density, np.empty((len(items), 0))
        if self.coefficients and covariates is not None:
            priors = np.ascontiguousarray(self.log_priors(covariates))
            density = density._replace(log_shares=np.zeros(self.k), coefficients=np.eye(self.k))

        def score(rows: slice) -> float:
            found = Findings.wanting(posteriors=posteriors[rows], figures=figures[rows])
            return visit(
                RowData(numbers[rows], categories[rows], priors[rows], weights[rows], NONE), density, found
            )

        parts = parallel_map(score, spans(len(items), 8192))
        prediction = Prediction(figures[:, 0].astype(np.int64), figures[:, 1].copy(), posteriors)
        return Scores(prediction, sum(parts), float((weights * figures[:, 2]).sum()))

    def predict(self, items: Array, distance: Distance) -> Prediction:
        return self.score(items, np.ones(len(items))).prediction

    def predict_space(self, space: Space) -> Prediction:
        return self.score(space.items, space.weights, space.covariates).prediction

    def renumbered(self, new_number: Array) -> Self:
        order = np.argsort(new_number)
        coefficients = np.array(self.coefficients)[order] if self.coefficients else None
        return self.of(self.arrays.reordered(order), self.n_levels, coefficients)

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        """(n, variables) values from the mixture, and (n,) their classes."""
        classes = rng.choice(self.k, n, p=self.arrays.shares / self.arrays.shares.sum())
        return draw_values(self.arrays, self.n_levels, classes, rng), classes

"""A fitted mixture, as the rule that places rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.base import Distance
from clusterwise.core.latent.densities import NONE, Density, Findings, RowData, visit
from clusterwise.core.latent.observations import split_items
from clusterwise.core.latent.parameters import Parameters, density_of, draw_values
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.rules import Prediction, Rule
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

    @classmethod
    def of(cls, parameters: Parameters, n_levels: tuple[int, ...]) -> Self:
        return cls(n_levels=n_levels, **{name: part.tolist() for name, part in parameters._asdict().items()})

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
        return self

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

    def score(self, items: Array, weights: Array) -> Scores:
        numbers, categories = split_items(items, self.n_levels)
        posteriors, figures = np.empty((len(items), self.k)), np.empty((len(items), 3))
        density = self._density

        def score(rows: slice) -> float:
            found = Findings.wanting(posteriors=posteriors[rows], figures=figures[rows])
            return visit(RowData(numbers[rows], categories[rows], NONE, weights[rows], NONE), density, found)

        parts = parallel_map(score, spans(len(items), 8192))
        prediction = Prediction(figures[:, 0].astype(np.int64), figures[:, 1].copy(), posteriors)
        return Scores(prediction, sum(parts), float((weights * figures[:, 2]).sum()))

    def predict(self, items: Array, distance: Distance) -> Prediction:
        return self.score(items, np.ones(len(items))).prediction

    def renumbered(self, new_number: Array) -> Self:
        return self.of(self.arrays.reordered(np.argsort(new_number)), self.n_levels)

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        """(n, variables) values from the mixture, and (n,) their classes."""
        classes = rng.choice(self.k, n, p=self.arrays.shares / self.arrays.shares.sum())
        return draw_values(self.arrays, self.n_levels, classes, rng), classes

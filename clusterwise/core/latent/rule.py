"""A fitted mixture, as the rule that places rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.base import Distance
from clusterwise.core.latent.layout import category_offsets, split_items
from clusterwise.core.latent.rows import score_rows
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
        if not np.isfinite(self._parameters[3]).all():
            raise ValueError("each covariance must be positive definite")
        return self

    @property
    def k(self) -> int:
        return len(self.shares)

    @cached_property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """Shares (k,), means (k, d), covariances (k, d, 1 or d) and probabilities (k, C)."""
        covariances = np.array(self.covariances) if 0 in self.n_levels else np.empty((self.k, 0, 1))
        return np.array(self.shares), np.array(self.means), covariances, np.array(self.probabilities)

    @cached_property
    def _parameters(self) -> tuple[Array, ...]:
        shares, means, covariances, probabilities = self.arrays
        with np.errstate(invalid="ignore", divide="ignore"):
            if covariances.shape[2] == 1:
                precision, log_dets = 1 / covariances, np.log(covariances[..., 0]).sum(axis=1)
            else:
                precision = np.ascontiguousarray(np.linalg.inv(covariances))
                log_dets = 2 * np.log(np.linalg.cholesky(covariances).diagonal(axis1=1, axis2=2)).sum(axis=1)
        logs = np.log(probabilities)
        modes = np.maximum.reduceat(logs, category_offsets(self.n_levels)[:-1], axis=1)
        return np.log(shares), means, precision, log_dets, logs, np.ascontiguousarray(modes)

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return n_levels == self.n_levels

    def score(self, items: Array, weights: Array) -> Scores:
        numbers, categories = split_items(items, self.n_levels)
        posteriors, figures = np.empty((len(items), self.k)), np.empty((len(items), 3))
        parameters = self._parameters
        parts = parallel_map(
            lambda rows: score_rows(
                numbers[rows], categories[rows], weights[rows], parameters, posteriors[rows], figures[rows]
            ),
            spans(len(items), 8192),
        )
        prediction = Prediction(figures[:, 0].astype(np.int64), figures[:, 1].copy(), posteriors)
        return Scores(prediction, sum(parts), float((weights * figures[:, 2]).sum()))

    def predict(self, items: Array, distance: Distance) -> Prediction:
        return self.score(items, np.ones(len(items))).prediction

    def renumbered(self, new_number: Array) -> Self:
        order = np.argsort(new_number)
        parts = {
            name: [getattr(self, name)[c] for c in order]
            for name in ("shares", "means", "covariances", "probabilities")
        }
        return type(self)(n_levels=self.n_levels, **parts)

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        """(n, variables) values from the mixture, and (n,) their classes."""
        shares, means, covariances, probabilities = self.arrays
        classes = rng.choice(self.k, n, p=shares / shares.sum())
        noise = rng.standard_normal((n, means.shape[1]))
        if covariances.shape[2] == 1:
            noise *= np.sqrt(covariances[classes, :, 0])
        else:
            for c, root in enumerate(np.linalg.cholesky(covariances)):
                noise[classes == c] = noise[classes == c] @ root.T
        values, levels = np.empty((n, len(self.n_levels))), np.array(self.n_levels)
        values[:, levels == 0] = means[classes] + noise
        for j, (first, last) in zip(
            np.flatnonzero(levels), pairwise(category_offsets(self.n_levels)), strict=True
        ):
            below = probabilities[:, first : last - 1].cumsum(axis=1)
            values[:, j] = (rng.random((n, 1)) > below[classes]).sum(axis=1)
        return values, classes

"""What `auto` leaves behind to place rows."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.base import Distance
from clusterwise.core.latent.rule import MixtureRule, Probability
from clusterwise.core.methods.auto.embedding import Embedding
from clusterwise.core.methods.auto.student import COMMON, Classes, class_densities
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.rules import Prediction, Rule
from clusterwise.types import Array

Shapes = Literal["common", "own", "cut"]
_CELLS_AT_ONCE = 40_000


class StudentRule(Rule):
    """A row joins its likeliest class, of t distributions over its embedding and probabilities of categories.

    A row with missing cells is placed by the others, under normal classes with the same centres and scales. The
    distance is the Mahalanobis distance, and counts what the embedding clipped or projected away.
    """

    rule: Literal["student"] = "student"
    embedding: Embedding
    shapes: Shapes
    """A `cut` has round classes of one size, so that a row joins the nearest centre."""
    shares: list[Probability] = Field(min_length=1)
    means: list[list[float]]
    scales: list[list[list[float]]]
    probabilities: list[list[Probability]]
    """For each class, over the categories of the embedding's discrete variables."""

    @classmethod
    def of(cls, embedding: Embedding, classes: Classes, shapes: Shapes | None = None) -> "StudentRule":
        return cls(
            embedding=embedding,
            shapes=shapes or ("common" if classes.form == COMMON else "own"),
            shares=(classes.shares / classes.shares.sum()).tolist(),
            means=classes.means.tolist(),
            scales=classes.scales.tolist(),
            probabilities=classes.probabilities.tolist(),
        )

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        _, means, scales = self._arrays
        k, d = self.k, len(self.embedding.floors)
        if means.shape != (k, d) or scales.shape != (k, d, d):
            raise ValueError("each class needs a mean and a scale matrix over the embedding's dimensions")
        if np.shape(self.probabilities) != (k, self.embedding.offsets[-1]):
            raise ValueError("each class needs a probability for each category")
        if not (np.linalg.eigvalsh(scales) > 0).all():
            raise ValueError("each scale matrix must be positive definite")
        return self

    @property
    def k(self) -> int:
        return len(self.shares)

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        scales = np.array(self.scales) if self.embedding.columns else np.empty((self.k, 0, 0))
        return np.array(self.shares), np.array(self.means), scales

    @cached_property
    def _normal(self) -> MixtureRule:
        """Over all of the embedding's columns."""
        (_, means, scales), basis = self._arrays, self.embedding.basis
        width = basis.shape[1]
        others = self.embedding.residual * (np.eye(width) - basis.T @ basis)
        return MixtureRule(
            n_levels=(0,) * width + self.embedding.discrete_levels,
            shares=self.shares,
            means=(means @ basis).tolist(),
            covariances=(basis.T @ scales @ basis + others).tolist(),
            probabilities=self.probabilities,
        )

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return n_levels == self.embedding.n_levels

    def predict(self, items: Array, distance: Distance) -> Prediction:
        labels, distances = np.empty(len(items), np.int64), np.empty(len(items))
        probabilities = np.empty((len(items), self.k))

        def place(rows: slice) -> None:
            scores = self.embedding.scores(items[rows])
            probabilities[rows], squares = self._whole(
                np.nan_to_num(scores), self.embedding.marks(items[rows])
            )
            if len(gaps := np.flatnonzero(np.isnan(items[rows].sum(axis=1)))):
                cells = np.hstack([scores[gaps], self.embedding.codes(items[rows][gaps])])
                found = self._normal.predict(cells, distance)
                probabilities[rows][gaps], squares[gaps] = found.probabilities, found.distances**2
            labels[rows] = probabilities[rows].argmax(axis=1)
            distances[rows] = np.sqrt(squares + self.embedding.overshoot(items[rows]))

        parallel_map(place, spans(len(items), 1 + _CELLS_AT_ONCE // items.shape[1]))
        return Prediction(labels, distances, probabilities)

    def _whole(self, scores: Array, marks: Array) -> tuple[Array, Array]:
        """(n, k) probabilities, and (n,) squared distances from the likeliest class."""
        points, shape = self.embedding.project(scores), (self.k, len(scores))
        squares, densities = np.empty(shape, np.float32), np.empty(shape)
        class_densities(points, self.embedding.floors, *self._arrays, squares, densities)
        if len(marks):  # as in MixtureRule, a category adds 2 ln(the commonest one's probability / its own)
            logs = np.log(self.probabilities)
            own, modes = logs @ marks, np.maximum.reduceat(logs, self.embedding.offsets[:-1], axis=1)
            densities *= np.exp(own - own.max(axis=0))
            squares += 2 * (modes.sum(axis=1, keepdims=True) - own)
        nearest = np.take_along_axis(squares, densities.argmax(axis=0)[None], axis=0)[0].astype(np.float64)
        if self.embedding.axes:
            lost = np.einsum("ij,ij->i", scores, scores) - np.einsum("ji,ji->i", points, points)
            nearest += lost / self.embedding.residual
        return (densities / densities.sum(axis=0)).T, nearest.clip(0)

    def renumbered(self, new_number: Array) -> Self:
        order = np.argsort(new_number)
        parts = {
            name: [getattr(self, name)[c] for c in order]
            for name in ("shares", "means", "scales", "probabilities")
        }
        return type(self)(embedding=self.embedding, shapes=self.shapes, **parts)

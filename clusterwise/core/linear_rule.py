"""The rule of a short form: points for each answer, as a spreadsheet can add them up."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import softmax

from clusterwise.core.distances.base import Distance
from clusterwise.core.numerics.indicators import with_indicators
from clusterwise.core.rules import Prediction, Rule
from clusterwise.types import Array


class LinearRule(Rule):
    """A multinomial logistic regression: P(c | x) ∝ exp(intercept_c + slopes_c · x)."""

    rule: Literal["linear"] = "linear"
    n_levels: tuple[int, ...]
    intercepts: list[float] = Field(min_length=1)
    slopes: list[list[float]]
    """For each cluster: one for each numeric variable, and one for each category of the others."""
    centres: list[list[float]]
    """For each cluster, its means and commonest categories. Distances are measured from these."""

    needs_every_answer = True

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        widths = (sum(max(levels, 1) for levels in self.n_levels), len(self.n_levels))
        for rows, width in zip((self.slopes, self.centres), widths, strict=True):
            if len(rows) != self.k or any(len(row) != width for row in rows):
                raise ValueError("each cluster needs an intercept, a full set of slopes and a centre")
        return self

    @property
    def k(self) -> int:
        return len(self.intercepts)

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return n_levels == self.n_levels

    @cached_property
    def _arrays(self) -> tuple[Array, Array]:
        return np.array(self.slopes), np.array(self.centres)

    def predict(self, items: Array, distance: Distance) -> Prediction:
        points = np.nan_to_num(with_indicators(items, self.n_levels)) @ self._arrays[0].T + self.intercepts
        labels = points.argmax(axis=1)
        return Prediction(labels, self.distances_to(items, labels, distance), softmax(points, axis=1))

    def distances_to(self, items: Array, labels: Array, distance: Distance) -> Array:
        return distance.block(items, self._arrays[1])[np.arange(len(items)), labels]

    def renumbered(self, new_number: Array) -> Self:
        order = np.argsort(new_number)
        parts = {
            name: [getattr(self, name)[c] for c in order] for name in ("intercepts", "slopes", "centres")
        }
        return type(self)(n_levels=self.n_levels, **parts)

"""Rows of any types as a few numeric dimensions: tamed, perhaps rid of their skew, perhaps projected."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.numerics.moments import moments, weighted_quantile
from clusterwise.types import Array, Options

MAX_PLAIN_DIMENSIONS = 14
MAX_COMPONENTS = 10
MAX_SCALE_POINTS = 10
_POWERS = np.arange(-1.5, 3.6, 0.25)
_MIN_VARIANCE = 1e-3
"""In z-scores. One variable that follows from others, as BMI does, must not decide the likelihood."""
_CATEGORY_FLOOR = 1 / 5
"""For a category's 0/1 mark. From about 1/6, a class for each category fits no better than one for all."""
_PROJECTED_FLOOR = 0.25
Positive = Annotated[float, Field(gt=0)]


def yeo_johnson(z: Array, powers: Array | float) -> Array:
    """sign(z) ((1 + |z|)^p − 1)/p, where p is the power above 0, and 2 less it below (Yeo and Johnson, 2000)."""
    exponents = np.where(z >= 0, powers, 2 - powers)
    exponents = np.where(exponents == 0, 1e-9, exponents)
    return np.sign(z) * np.expm1(exponents * np.log1p(np.abs(z))) / exponents


def marked(items: Array, n_levels: tuple[int, ...]) -> Array:
    """(n, columns): a number as it is, two categories as one 0/1 mark, and more as a mark each."""
    if max(n_levels) <= 2:
        return items
    variables, levels = columns_of(n_levels)
    values = items[:, variables]
    return np.where((levels < 0) | np.isnan(values), values, values == levels)


def columns_of(n_levels: tuple[int, ...]) -> tuple[Array, Array]:
    """For each column of `marked`, its variable, and the category that it marks or −1."""
    pairs = [(j, level) for j, n in enumerate(n_levels) for level in (range(n) if n > 2 else [-1])]
    return np.array(pairs)[:, 0], np.array(pairs)[:, 1]


class ColumnTransform(Options):
    """value → (yeo_johnson((value clipped to low..high − centre) / spread, power) − shift) / stretch."""

    low: float
    high: float
    centre: float
    spread: Positive
    power: float = Field(1.0, ge=-2, le=4)
    shift: float = 0.0
    stretch: Positive = 1.0
    floor: float = Field(ge=0)
    """The variance that rounding hides, in the end's units."""


class Embedding(Options):
    n_levels: tuple[Annotated[int, Field(ge=0, le=1000)], ...] = Field(min_length=1)
    """For each variable, its number of categories, or 0 if it is numeric."""
    columns: list[ColumnTransform]
    axes: list[list[float]] | None = Field(None, min_length=1, max_length=MAX_COMPONENTS)
    """The principal components that are kept, if not all dimensions are."""
    residual: Positive = 1.0
    """The variance along each of the others."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        width = len(columns_of(self.n_levels)[0])
        if len(self.columns) != width or any(len(axis) != width for axis in self.axes or []):
            raise ValueError("the embedding needs a column for each number, and for each category's mark")
        return self

    @cached_property
    def _table(self) -> dict[str, Array]:
        return {
            name: np.array([getattr(c, name) for c in self.columns]) for name in ColumnTransform.model_fields
        }

    @cached_property
    def basis(self) -> Array:
        """(dimensions, columns)."""
        return np.eye(len(self.columns)) if self.axes is None else np.array(self.axes)

    @property
    def n_unskewed(self) -> int:
        return int((self._table["power"] != 1).sum())

    @cached_property
    def floors(self) -> Array:
        """A projection mixes many lattices, which leaves less of any."""
        share = 1.0 if self.axes is None else _PROJECTED_FLOOR
        return share * self.basis**2 @ self._table["floor"] + _MIN_VARIANCE

    def _z_scores(self, items: Array) -> Array:
        table = self._table
        return (marked(items, self.n_levels).clip(table["low"], table["high"]) - table["centre"]) / table[
            "spread"
        ]

    def scores(self, items: Array) -> Array:
        """(n, columns), before any projection, with NaN where a cell is missing."""
        table, scores = self._table, self._z_scores(items)
        if len(bent := np.flatnonzero(table["power"] != 1)):
            straight = yeo_johnson(scores[:, bent], table["power"][bent])
            scores[:, bent] = (straight - table["shift"][bent]) / table["stretch"][bent]
        return scores

    def project(self, scores: Array) -> Array:
        """(dimensions, n) float32."""
        return np.ascontiguousarray(scores.T if self.axes is None else self.basis @ scores.T, np.float32)

    def overshoot(self, items: Array) -> Array:
        """(n,) the squared z-scores by which cells were clipped."""
        table, values = self._table, marked(items, self.n_levels)
        beyond = np.fmax(np.fmax(table["low"] - values, values - table["high"]), 0) / table["spread"]
        return np.einsum("ij,ij->i", beyond, beyond)

    def log_jacobian(self, items: Array, weights: Array) -> float:
        """What makes a likelihood of the scores comparable with one of the plain z-scores."""
        table, z = self._table, self._z_scores(items)
        slopes = (table["power"] - 1) * np.sign(z) * np.log1p(np.abs(z)) - np.log(table["stretch"])
        return float((weights @ slopes).sum())

    @classmethod
    def of(cls, items: Array, weights: Array, n_levels: tuple[int, ...]) -> "Embedding":
        """Plain z-scores. `items` may have missing cells."""
        variables, _ = columns_of(n_levels)
        values = marked(items, n_levels).T
        columns = [_column(column, weights, n_levels[j]) for j, column in zip(variables, values, strict=True)]
        return cls(n_levels=n_levels, columns=columns)

    def unskewed(self, items: Array, weights: Array) -> "Embedding":
        """With each measurement given the power under which it is likeliest to be normal, if BIC favours one."""
        columns = [
            _unskewed(column, z[z == z], weights[z == z])
            for column, z in zip(self.columns, self._z_scores(items).T, strict=True)
        ]
        return Embedding(n_levels=self.n_levels, columns=columns)

    @property
    def n_components(self) -> int | None:
        """How many dimensions to keep; None for all. Two-valued columns are mixed from eight on."""
        width = len(self.columns)
        if width >= 8 and (self._table["floor"] > 0.3).all():
            return min(MAX_COMPONENTS, max(5, width // 2))
        return MAX_COMPONENTS if width > MAX_PLAIN_DIMENSIONS else None

    def projected(self, items: Array, weights: Array, count: int) -> "Embedding":
        """On the leading principal components of complete `items`."""
        scaled = self.scores(items) * np.sqrt(weights / weights.sum())[:, None]
        variances, vectors = np.linalg.eigh(scaled.T @ scaled)
        axes = vectors.T[::-1][:count]
        axes = axes * np.where(axes @ np.sqrt(np.arange(len(vectors)) + 2) < 0, -1, 1)[:, None]
        residual = max(variances[:-count].mean(), _MIN_VARIANCE)
        return Embedding(n_levels=self.n_levels, columns=self.columns, axes=axes.tolist(), residual=residual)


def _column(values: Array, weights: Array, n_levels: int) -> ColumnTransform:
    values, weights = values[values == values], weights[values == values]
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) < 2:  # it says nothing, whatever a new row holds
        only = float(distinct.sum())
        return ColumnTransform(low=only, high=only, centre=only, spread=1, floor=1)
    low, high = distinct[0], distinct[-1]
    if len(distinct) == 2:  # not by its SD, which would make much of a rare answer
        spread = (high - low) / (np.sqrt(2) if n_levels > 2 else 2)
        floor = _CATEGORY_FLOOR * ((high - low) / spread) ** 2
        return ColumnTransform(
            low=low, high=high, centre=np.average(values, weights=weights), spread=spread, floor=floor
        )
    masses = np.bincount(place, weights) / weights.sum()
    first, last = (weighted_quantile(distinct, masses, share) for share in (0.02, 0.98))
    if first < last:
        low, high = first - (last - first) / 2, last + (last - first) / 2
    found = moments(distinct.clip(low, high)[:, None], masses)
    spread = float(np.sqrt(found.squares[0, 0]))
    step = np.median(np.diff(distinct)) / spread
    if (
        len(distinct) > MAX_SCALE_POINTS
    ):  # a heap, as on a floor, counts as wide as it would be under a normal
        step = max(step, 2.5 * masses.max())
    return ColumnTransform(low=low, high=high, centre=found.mean[0, 0], spread=spread, floor=step**2 / 12)


def _unskewed(column: ColumnTransform, z: Array, weights: Array) -> ColumnTransform:
    if len(np.unique(z)) <= MAX_SCALE_POINTS:
        return column
    n, logs = weights.sum(), np.sign(z) * np.log1p(np.abs(z))
    bent = yeo_johnson(z, _POWERS[:, None])
    means = bent @ weights / n
    variances = bent**2 @ weights / n - means**2
    heights = (_POWERS - 1) * (logs @ weights) - n / 2 * np.log(variances)
    best = heights.argmax()
    if heights[best] - heights[_POWERS == 1][0] <= np.log(n) / 2:
        return column
    squared_slope = np.exp(2 * (_POWERS[best] - 1) * logs) @ weights / n / variances[best]
    found = {"power": _POWERS[best], "shift": means[best], "stretch": np.sqrt(variances[best])}
    return ColumnTransform(**column.model_dump() | found | {"floor": column.floor * squared_slope})

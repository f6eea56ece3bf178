"""Rows of any types as a few numeric dimensions: tamed, perhaps rid of their skew, perhaps projected."""

from functools import cached_property, partial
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
_MARK_FLOOR = 0.02
"""For a 0/1 column that only measures how far apart classes are."""
_PROJECTED_FLOOR = 0.25
Positive = Annotated[float, Field(gt=0)]


def yeo_johnson(z: Array, powers: Array | float) -> Array:
    """sign(z) ((1 + |z|)^p − 1)/p, where p is the power above 0, and 2 less it below (Yeo and Johnson, 2000)."""
    exponents = np.where(z >= 0, powers, 2 - powers)
    exponents = np.where(exponents == 0, 1e-9, exponents)
    return np.sign(z) * np.expm1(exponents * np.log1p(np.abs(z))) / exponents


class ColumnTransform(Options):
    """value → (yeo_johnson((value clipped to low..high − centre) / spread, power) − shift) / stretch."""

    variable: int = Field(ge=0)
    category: int | None = None
    """If given, the value is 1 for this category and 0 for the others."""
    two_valued: bool = False
    low: float
    high: float
    centre: float
    spread: Positive
    power: float = Field(1.0, ge=-2, le=4)
    shift: float = 0.0
    stretch: Positive = 1.0
    floor: float = Field(ge=0)
    """The variance that rounding hides, in the end's units."""


class Discrete(Options):
    """A variable that is modelled by the probability of each of its categories."""

    variable: int = Field(ge=0)
    threshold: float | None = None
    """For a number with two values: what parts them."""


class Embedding(Options):
    n_levels: tuple[Annotated[int, Field(ge=0, le=1000)], ...] = Field(min_length=1)
    """For each variable, its number of categories, or 0 if it is numeric."""
    columns: list[ColumnTransform]
    discrete: list[Discrete] = []
    axes: list[list[float]] | None = Field(None, min_length=1, max_length=MAX_COMPONENTS)
    """The principal components that are kept, if not all dimensions are."""
    residual: Positive = 1.0
    """The variance along each of the others."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if any(len(axis) != len(self.columns) for axis in self.axes or []):
            raise ValueError("each axis needs a weight for each column")
        used = {column.variable for column in self.columns} | {each.variable for each in self.discrete}
        if used != set(range(len(self.n_levels))):
            raise ValueError("the embedding must use each variable, and no other")
        if any((each.threshold is None) != (self.n_levels[each.variable] > 0) for each in self.discrete):
            raise ValueError("a discrete number needs a threshold, and categories take none")
        return self

    @cached_property
    def _table(self) -> dict[str, Array]:
        return {
            name: np.array([getattr(c, name) for c in self.columns], float)
            for name in ColumnTransform.model_fields
        }

    @cached_property
    def variables(self) -> Array:
        """Each column's."""
        return self._table["variable"].astype(np.int64)

    @cached_property
    def basis(self) -> Array:
        """(dimensions, columns)."""
        return np.eye(len(self.columns)) if self.axes is None else np.array(self.axes)

    @cached_property
    def discrete_levels(self) -> tuple[int, ...]:
        return tuple(self.n_levels[each.variable] or 2 for each in self.discrete)

    @cached_property
    def offsets(self) -> Array:
        """Where each discrete variable's categories start among `marks`, and where the last ones end."""
        return np.cumsum([0, *self.discrete_levels])

    def codes(self, items: Array) -> Array:
        """(n, discrete variables) from 0, with NaN where a cell is missing."""
        values = items[:, [each.variable for each in self.discrete]]
        thresholds = np.array([each.threshold for each in self.discrete], float)
        return np.where(np.isnan(values + thresholds), values, values > thresholds)

    def marks(self, items: Array) -> Array:
        """(categories, n) float32."""
        owners = np.arange(len(self.discrete)).repeat(self.discrete_levels)
        levels = np.arange(len(owners)) - self.offsets[owners]
        return np.ascontiguousarray(self.codes(items).T[owners] == levels[:, None], np.float32)

    @property
    def n_unskewed(self) -> int:
        return int((self._table["power"] != 1).sum())

    @cached_property
    def floors(self) -> Array:
        """A projection mixes many lattices, which leaves less of any."""
        share = 1.0 if self.axes is None else _PROJECTED_FLOOR
        return share * self.basis**2 @ self._table["floor"] + _MIN_VARIANCE

    def _values(self, items: Array) -> Array:
        values, categories = items[:, self.variables], self._table["category"]
        if np.isnan(categories).all():
            return values
        return np.where(np.isnan(values + categories), values, values == categories)

    def _z_scores(self, items: Array) -> Array:
        table = self._table
        return (self._values(items).clip(table["low"], table["high"]) - table["centre"]) / table["spread"]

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
        table, values = self._table, self._values(items)
        beyond = np.fmax(np.fmax(table["low"] - values, values - table["high"]), 0) / table["spread"]
        return np.einsum("ij,ij->i", beyond, beyond)

    def log_jacobian(self, items: Array, weights: Array) -> float:
        """What makes a likelihood of the scores comparable with one of the plain z-scores."""
        table, z = self._table, self._z_scores(items)
        slopes = (table["power"] - 1) * np.sign(z) * np.log1p(np.abs(z)) - np.log(table["stretch"])
        return float((weights @ slopes).sum())

    @classmethod
    def of(cls, items: Array, weights: Array, n_levels: tuple[int, ...]) -> "Embedding":
        """Plain z-scores, and a 0/1 column for each of three or more categories. `items` may have missing cells."""
        columns = [
            _column(j, category, values, weights)
            for j, (values, levels) in enumerate(zip(items.T, n_levels, strict=True))
            for category in (range(levels) if levels > 2 else [None])
        ]
        return cls(n_levels=n_levels, columns=columns)

    def with_discrete(self) -> "Embedding":
        """With categories and two-valued numbers taken out of the columns. No normal or t class can fit them."""
        discrete = {
            c.variable: None if self.n_levels[c.variable] else (c.low + c.high) / 2
            for c in self.columns
            if self.n_levels[c.variable] or c.two_valued
        }
        return Embedding(
            n_levels=self.n_levels,
            columns=[column for column in self.columns if column.variable not in discrete],
            discrete=[Discrete(variable=j, threshold=threshold) for j, threshold in discrete.items()],
        )

    def unskewed(self, items: Array, weights: Array) -> "Embedding":
        """With each measurement given the power under which it is likeliest to be normal, if BIC favours one."""
        columns = [
            _unskewed(column, z[z == z], weights[z == z])
            for column, z in zip(self.columns, self._z_scores(items).T, strict=True)
        ]
        return Embedding(n_levels=self.n_levels, columns=columns)

    @property
    def is_wide(self) -> bool:
        return len(self.columns) > MAX_PLAIN_DIMENSIONS

    def narrowed(self, items: Array, weights: Array) -> "Embedding":
        """If it is wide, on the leading principal components of complete `items`."""
        if not self.is_wide:
            return self
        scaled = self.scores(items) * np.sqrt(weights / weights.sum())[:, None]
        variances, vectors = np.linalg.eigh(scaled.T @ scaled)
        axes = vectors.T[::-1][:MAX_COMPONENTS]
        axes = axes * np.where(axes @ np.sqrt(np.arange(len(vectors)) + 2) < 0, -1, 1)[:, None]
        residual = max(variances[:-MAX_COMPONENTS].mean(), _MIN_VARIANCE)
        return Embedding(
            n_levels=self.n_levels,
            columns=self.columns,
            discrete=self.discrete,
            axes=axes.tolist(),
            residual=residual,
        )


def _column(variable: int, category: int | None, values: Array, weights: Array) -> ColumnTransform:
    values, weights = values[values == values], weights[values == values]
    values = values if category is None else 1.0 * (values == category)
    distinct, place = np.unique(values, return_inverse=True)
    column = partial(ColumnTransform, variable=variable, category=category)
    if len(distinct) < 2:  # it says nothing, whatever a new row holds
        only = float(distinct.sum())
        return column(low=only, high=only, centre=only, spread=1, floor=1)
    low, high = distinct[0], distinct[-1]
    if len(distinct) == 2:  # any two answers are 2 apart: by its SD, a rare one would be far from all
        spread = (high - low) / (2 if category is None else np.sqrt(2))
        centre = np.average(values, weights=weights)
        return column(low=low, high=high, centre=centre, spread=spread, floor=_MARK_FLOOR, two_valued=True)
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
    return column(low=low, high=high, centre=found.mean[0, 0], spread=spread, floor=step**2 / 12)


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

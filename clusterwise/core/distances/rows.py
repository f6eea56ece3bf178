"""Distances between rows of variables."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from clusterwise.core.distances import formulas
from clusterwise.core.distances.base import Distance
from clusterwise.core.distances.formulas import fill_block
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import tiles_of, writable
from clusterwise.errors import InputError
from clusterwise.types import Array, Options

RowDistanceName = Literal[
    "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "pearson",
    "gower", "matching", "jaccard", "chisq",
]  # fmt: skip
UNSTANDARDIZED = frozenset({"gower", "matching", "jaccard", "chisq"})
TAKES_CATEGORIES = frozenset({"gower", "matching"})

_FORMULAS = {
    "euclidean": formulas.EUCLIDEAN,
    "sqeuclidean": formulas.SQUARED,
    "manhattan": formulas.MANHATTAN,
    "chebyshev": formulas.CHEBYSHEV,
    "minkowski": formulas.MINKOWSKI,
    "cosine": formulas.HALF_SQUARED,  # between unit vectors, 1 − cos = |x − y|²/2
    "pearson": formulas.HALF_SQUARED,
    "gower": formulas.GOWER,
    "matching": formulas.GOWER,
    "jaccard": formulas.JACCARD,
    "chisq": formulas.CHISQ,
}
_USES_WHOLE_ROW = frozenset({"cosine", "pearson", "chisq"})


class RowDistanceOptions(Options):
    distance: RowDistanceName | None = None
    """By default `euclidean`; `sqeuclidean` for the median and centroid linkages."""
    p: float | None = Field(None, ge=0.1, le=50)
    """The power of the `minkowski` distance; 2 by default."""

    @model_validator(mode="after")
    def _check_power(self) -> Self:
        if self.p is not None and self.distance != "minkowski":
            raise ValueError(
                "p is the power of the minkowski distance; set distance to minkowski or leave p out"
            )
        return self

    @property
    def distance_name(self) -> RowDistanceName:
        on_squares = getattr(self, "method", None) in ("median", "centroid")
        return self.distance or ("sqeuclidean" if on_squares else "euclidean")


class RowDistance(Distance):
    """A pair with missing cells is compared on the variables that both have, scaled up as R's `dist` does.

    With no such variable, `gower` and `matching` give 1, `jaccard` 0 and the others NaN.
    """

    name: RowDistanceName
    p: float | None = Field(None, gt=0)
    ranges: list[NonNegativeFloat | None] | None = None
    """For `gower`: each numeric variable's range, or null for a category. A range of 0 leaves it out."""

    @model_validator(mode="after")
    def _check_learnt(self) -> Self:
        if (self.name == "gower") != (self.ranges is not None):
            raise ValueError("the gower distance, and no other, needs ranges")
        return self

    @property
    def is_euclidean(self) -> bool:
        """Plain or squared."""
        return self.name in ("euclidean", "sqeuclidean")

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        """Whether it can compare rows whose variables have these numbers of categories."""
        if self.ranges is not None:
            return len(self.ranges) == len(n_levels)
        return self.name in TAKES_CATEGORIES or not any(n_levels)

    def encode(self, rows: Array) -> Array:
        """The points that the formula is applied to."""
        if self.name in ("cosine", "pearson"):
            return _directions(rows, centred=self.name == "pearson")
        if self.name == "chisq":
            rows = np.column_stack([rows, _row_sums(rows)])
        elif self.ranges is not None and 0 in self.ranges:
            rows = np.where([span == 0 for span in self.ranges], np.nan, rows)
        return writable(rows)

    def formula(self, points: Array) -> tuple[int, float, Array, bool]:
        """The leading arguments of `formulas.tile_distances`, for these encoded points."""
        p = self.p or 2.0
        formula = _FORMULAS[self.name]
        if self.name == "minkowski":
            formula = {1.0: formulas.MANHATTAN, 2.0: formulas.EUCLIDEAN}.get(p, formula)
        scales = np.full(points.shape[1], 0.0 if self.name == "matching" else 1.0)
        if self.ranges is not None:
            scales[:] = [1 / span if span else 0 for span in self.ranges]
        return formula, p, scales, bool(np.isnan(points).any())

    def block(self, a: Array, b: Array) -> Array:
        if self.name in _USES_WHOLE_ROW and (np.isnan(a).any() or np.isnan(b).any()):
            return self._block_on_shared_variables(a, b)
        if len(b) < min(len(a), 32):
            return self.block(b, a).T  # the vector lanes run along the second set
        a, b, out = self.encode(a), self.encode(b), np.empty((len(a), len(b)))
        formula, p, scales, gaps = self.formula(b)
        fill_block(formula, p, scales, gaps or np.isnan(a).any(), a, tiles_of(b), out)
        return out

    def matrix(self, items: Array) -> Array:
        if items.shape[1] > 32 or self.name in ("minkowski", "chisq"):
            return super().matrix(items)
        # For cheap distances, computing both triangles is quicker than mirroring one.
        points = self.encode(items)
        formula, others, full = self.formula(points), tiles_of(points), np.empty((len(items), len(items)))
        parallel_map(
            lambda rows: fill_block(*formula, points[rows], others, full[rows]), spans(len(items), 512)
        )
        np.fill_diagonal(full, 0)
        return full

    def _block_on_shared_variables(self, a: Array, b: Array) -> Array:
        out = np.full((len(a), len(b)), np.nan)
        b_groups = _group_by_observed(b)
        for a_observed, a_rows in _group_by_observed(a):
            for b_observed, b_rows in b_groups:
                shared = a_observed & b_observed
                if shared.sum() > 1:
                    out[np.ix_(a_rows, b_rows)] = self.block(a[a_rows][:, shared], b[b_rows][:, shared])
        return out


EUCLIDEAN = RowDistance(name="euclidean")


def _group_by_observed(rows: Array) -> list[tuple[Array, Array]]:
    patterns, pattern_of_row = np.unique(~np.isnan(rows), axis=0, return_inverse=True)
    return [(pattern, np.flatnonzero(pattern_of_row == i)) for i, pattern in enumerate(patterns)]


def _row_sums(rows: Array) -> Array:
    """Added variable by variable, so that a row's sum does not depend on the array that holds it."""
    return sum(rows.T, np.zeros(len(rows)))


def _directions(rows: Array, centred: bool) -> Array:
    """Unit vectors. Rows with no direction share an axis of their own, at right angles to all others."""
    if centred:
        rows = rows - rows[:, :1]  # leaves a flat row exactly 0, which subtracting its mean might not
        rows = rows - _row_sums(rows)[:, None] / rows.shape[1]
    lengths = np.sqrt(_row_sums(rows * rows))
    flat = lengths == 0
    return writable(np.column_stack([rows / np.where(flat, 1, lengths)[:, None], flat]))


def learn_distance(
    name: RowDistanceName, p: float | None, values: Array, n_levels: tuple[int, ...]
) -> RowDistance:
    """The named distance for these rows; InputError if it does not suit them."""
    is_category = [levels > 0 for levels in n_levels or [0] * values.shape[1]]
    fault = _unsuitable(name, p, values, any(is_category))
    if fault:
        raise InputError(f"The {name} distance {fault}.", "states.distance")
    if name != "gower":
        return RowDistance(name=name, p=(p or 2.0) if name == "minkowski" else None)
    widths = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values)).tolist()
    ranges = [
        None if category and width else width for category, width in zip(is_category, widths, strict=True)
    ]
    return RowDistance(name=name, ranges=ranges)


def _unsuitable(name: str, p: float | None, values: Array, has_categories: bool) -> str | None:
    if has_categories and name not in TAKES_CATEGORIES:
        return "needs numbers; use gower or matching for categories"
    if name in _USES_WHOLE_ROW and values.shape[1] < 2:
        return "compares the shapes of rows, so it needs at least two variables; use euclidean"
    if name == "jaccard":
        others = values[(values != 0) & (values != 1) & ~np.isnan(values)]
        if len(others):
            return (
                f"needs items coded 0 and 1, but the data hold {others.min():g}; recode them or use matching"
            )
    if name == "chisq":
        if (values < 0).any():
            return f"needs counts, but the data hold {np.nanmin(values):g}; use euclidean or gower"
        if empty := int((np.nansum(values, axis=1) == 0).sum()):
            return (
                f"is undefined for a row whose counts are all 0 ({empty:,} here); "
                "leave them out with data.where, or use euclidean"
            )
    largest = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None))
    if name not in TAKES_CATEGORIES and largest > 10 ** (120 / max(p or 2, 2)):
        return f"would overflow on values as large as {largest:g}; standardize the variables"
    return None

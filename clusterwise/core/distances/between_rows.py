"""Distances between rows of variables."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat

from clusterwise.core.distances import formulas
from clusterwise.core.distances.base import Distance
from clusterwise.core.distances.formulas import fill_block
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import tiles_of, writable
from clusterwise.errors import InputError
from clusterwise.types import Array


class RowDistance(Distance):
    """One of `formulas`, applied to encoded rows.

    A pair with missing cells is compared on the variables that both have, scaled up as R's `dist` does.
    With no such variable, `gower` and `matching` give 1, `jaccard` 0 and the others NaN.
    """

    name: str
    p: float | None = Field(None, gt=0)
    ranges: list[NonNegativeFloat | None] | None = None

    formula_number: ClassVar[int]
    standardizes: ClassVar[bool] = True
    takes_categories: ClassVar[bool] = False
    takes_missing: ClassVar[bool] = False
    takes_power: ClassVar[bool] = False
    is_euclidean: ClassVar[bool] = False
    """Plain or squared."""
    uses_whole_row: ClassVar[bool] = False
    """Whether the encoding of a cell depends on the others in its row."""

    @classmethod
    def learn(cls, values: Array, n_levels: tuple[int, ...] = (), p: float | None = None) -> Self:
        """The distance for these rows; InputError if it does not suit them."""
        distance = cls.model_validate({"p": p or 2.0} if cls.takes_power else {})
        if any(n_levels) and not cls.takes_categories:
            raise distance.refusal("needs numbers; use gower or matching for categories")
        if cls.uses_whole_row and values.shape[1] < 2:
            raise distance.refusal(
                "compares the shapes of rows, so it needs at least two variables; use euclidean"
            )
        distance.check(values)
        largest = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None))
        if not cls.takes_categories and largest > 10 ** (120 / max(p or 2, 2)):
            raise distance.refusal(
                f"would overflow on values as large as {largest:g}; standardize the variables"
            )
        return distance

    def check(self, values: Array) -> None:
        """Raise a `refusal` for values that it is not defined on."""

    def refusal(self, fault: str) -> InputError:
        return InputError(f"The {self.name} distance {fault}.", "states.distance")

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        """Whether it can compare rows whose variables have these numbers of categories."""
        return self.takes_categories or not any(n_levels)

    def is_costly(self, width: int) -> bool:
        return width > 32 or self.formula_number in (formulas.MINKOWSKI, formulas.CHISQ)

    def encode(self, rows: Array) -> Array:
        """The points that the formula is applied to."""
        return writable(rows)

    def scales(self, n_variables: int) -> Array:
        return np.ones(n_variables)

    def formula(self, points: Array) -> tuple[int, float, Array, bool]:
        """The leading arguments of `formulas.tile_distances`, for these encoded points."""
        p, number = self.p or 2.0, self.formula_number
        if self.takes_power:
            number = {1.0: formulas.MANHATTAN, 2.0: formulas.EUCLIDEAN}.get(p, number)
        return number, p, self.scales(points.shape[1]), bool(np.isnan(points).any())

    def block(self, a: Array, b: Array) -> Array:
        if self.uses_whole_row and (np.isnan(a).any() or np.isnan(b).any()):
            return self._block_on_shared_variables(a, b)
        if len(b) < min(len(a), 32):
            return self.block(b, a).T  # the vector lanes run along the second set
        a, b, out = self.encode(a), self.encode(b), np.empty((len(a), len(b)))
        formula, p, scales, gaps = self.formula(b)
        fill_block(formula, p, scales, gaps or np.isnan(a).any(), a, tiles_of(b), out)
        return out

    def matrix(self, items: Array) -> Array:
        if self.is_costly(items.shape[1]):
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


def _group_by_observed(rows: Array) -> list[tuple[Array, Array]]:
    patterns, pattern_of_row = np.unique(~np.isnan(rows), axis=0, return_inverse=True)
    return [(pattern, np.flatnonzero(pattern_of_row == i)) for i, pattern in enumerate(patterns)]


def _row_sums(rows: Array) -> Array:
    """Added variable by variable, so that a row's sum does not depend on the array that holds it."""
    return sum(rows.T, np.zeros(len(rows)))


def _directions(rows: Array) -> Array:
    """Unit vectors. Rows with no direction share an axis of their own, at right angles to all others."""
    lengths = np.sqrt(_row_sums(rows * rows))
    flat = lengths == 0
    return writable(np.column_stack([rows / np.where(flat, 1, lengths)[:, None], flat]))


class Euclidean(RowDistance):
    name: Literal["euclidean"] = "euclidean"
    title = "Euclidean"
    alike = "their values are close, large differences counting most"
    formula_number = formulas.EUCLIDEAN
    is_euclidean = True


class SquaredEuclidean(RowDistance):
    name: Literal["sqeuclidean"] = "sqeuclidean"
    title = "squared Euclidean"
    alike = Euclidean.alike
    formula_number = formulas.SQUARED
    is_euclidean = True


class Manhattan(RowDistance):
    name: Literal["manhattan"] = "manhattan"
    title = "Manhattan"
    alike = "their differences add up to little"
    formula_number = formulas.MANHATTAN


class Chebyshev(RowDistance):
    name: Literal["chebyshev"] = "chebyshev"
    title = "Chebyshev"
    alike = "no single variable differs much"
    formula_number = formulas.CHEBYSHEV


class Minkowski(RowDistance):
    name: Literal["minkowski"] = "minkowski"
    title = "Minkowski"
    alike = "their differences, raised to the power p, add up to little"
    formula_number = formulas.MINKOWSKI
    takes_power = True


class Cosine(RowDistance):
    name: Literal["cosine"] = "cosine"
    title = "cosine"
    alike = "their values are in the same proportions, however large"
    formula_number = formulas.HALF_SQUARED  # between unit vectors, 1 − cos = |x − y|²/2
    uses_whole_row = True

    def encode(self, rows: Array) -> Array:
        return _directions(rows)


class Pearson(RowDistance):
    name: Literal["pearson"] = "pearson"
    title = "Pearson correlation"
    alike = "their profiles have the same shape, however high or low"
    formula_number = formulas.HALF_SQUARED
    uses_whole_row = True

    def encode(self, rows: Array) -> Array:
        rows = rows - rows[:, :1]  # leaves a flat row exactly 0, which subtracting its mean might not
        return _directions(rows - _row_sums(rows)[:, None] / rows.shape[1])


class Gower(RowDistance):
    name: Literal["gower"] = "gower"
    ranges: list[NonNegativeFloat | None] = []
    """Each numeric variable's range, or null for a category. A range of 0 leaves it out."""
    title = "Gower"
    alike = "their answers are close, each variable counting equally"
    formula_number = formulas.GOWER
    standardizes = False
    takes_categories = takes_missing = True

    @classmethod
    def learn(cls, values: Array, n_levels: tuple[int, ...] = (), p: float | None = None) -> Self:
        widths = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values)).tolist()
        pairs = zip(n_levels or [0] * len(widths), widths, strict=True)
        return cls(ranges=[None if levels and width else width for levels, width in pairs])

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return len(self.ranges) == len(n_levels)

    def encode(self, rows: Array) -> Array:
        return writable(
            np.where([span == 0 for span in self.ranges], np.nan, rows) if 0 in self.ranges else rows
        )

    def scales(self, n_variables: int) -> Array:
        return np.array([1 / span if span else 0.0 for span in self.ranges])


class SimpleMatching(RowDistance):
    name: Literal["matching"] = "matching"
    title = "simple matching"
    alike = "many of their answers are the same, a near miss counting for nothing"
    formula_number = formulas.GOWER
    standardizes = False
    takes_categories = True

    def scales(self, n_variables: int) -> Array:
        return np.zeros(n_variables)


class Jaccard(RowDistance):
    name: Literal["jaccard"] = "jaccard"
    title = "Jaccard"
    alike = "they tick the same items, leaving aside those that neither ticks"
    formula_number = formulas.JACCARD
    standardizes = False

    def check(self, values: Array) -> None:
        if len(others := values[(values != 0) & (values != 1) & ~np.isnan(values)]):
            raise self.refusal(
                f"needs items coded 0 and 1, but the data hold {others.min():g}; recode them or use matching"
            )


class ChiSquare(RowDistance):
    name: Literal["chisq"] = "chisq"
    title = "chi-square"
    alike = "their counts are in the same proportions"
    formula_number = formulas.CHISQ
    standardizes = False
    uses_whole_row = True

    def check(self, values: Array) -> None:
        if (values < 0).any():
            raise self.refusal(
                f"needs counts, but the data hold {np.nanmin(values):g}; use euclidean or gower"
            )
        if empty := int((np.nansum(values, axis=1) == 0).sum()):
            raise self.refusal(
                f"is undefined for a row whose counts are all 0 ({empty:,} here); "
                "leave them out with data.where, or use euclidean"
            )

    def encode(self, rows: Array) -> Array:
        return writable(np.column_stack([rows, _row_sums(rows)]))


EUCLIDEAN = Euclidean()

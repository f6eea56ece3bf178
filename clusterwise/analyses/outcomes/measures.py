"""A column of the dataset, as numbers or categories to compare."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from clusterwise.core.prepare.variables import MAX_VALUE
from clusterwise.errors import InputError
from clusterwise.table.cells import numeral
from clusterwise.table.table import Column, Table
from clusterwise.types import Array

MAX_CATEGORIES = 20
OTHERS = "All others"
_SCALE_POINTS = range(4, 12)


@dataclass(frozen=True)
class Measure:
    """A column's value for each member: a number or a category's place, or NaN."""

    name: str
    values: Array
    categories: list[str] | None = None
    levels: dict[float, str] | None = None
    """For a rating scale, each point with its wording."""

    @property
    def answers(self) -> list[str | None]:
        """The categories, or None for a number."""
        return [*self.categories] if self.categories else [None]

    @property
    def width(self) -> int:
        return len(self.answers)

    @cached_property
    def ends(self) -> tuple[float, float]:
        return np.fmin.reduce(self.values, initial=np.nan), np.fmax.reduce(self.values, initial=np.nan)

    @property
    def varies(self) -> bool:
        return bool(self.ends[0] < self.ends[1])

    @cached_property
    def is_two_valued(self) -> bool:
        low, high = self.ends
        return not self.categories and self.varies and not ((self.values > low) & (self.values < high)).any()

    @property
    def is_share(self) -> bool:
        return bool(self.categories) or self.is_two_valued

    @property
    def unit(self) -> float:
        return self.ends[1] - self.ends[0] if self.is_two_valued else 1.0

    def matrix(self, rows: Array | slice = slice(None)) -> Array:
        """(n, width) numbers or indicators. A number with two values is an indicator of the higher."""
        values = self.values[rows, None]
        if self.categories:
            return (values == np.arange(self.width)).astype(np.float64)
        return (values - self.ends[0]) / self.unit if self.is_two_valued else values

    def in_units(self, means: Array) -> Array:
        """Means of `matrix`, in the column's own units."""
        return self.ends[0] + means * self.unit if self.is_two_valued else means

    def of_rows(self, rows: Array) -> "Measure":
        """Categories that none of these rows has are dropped."""
        values = self.values[rows]
        if self.categories is None:
            return replace(self, values=values)
        places = np.nan_to_num(values, nan=self.width).astype(np.int64)
        is_used = np.bincount(places, minlength=self.width)[: self.width] > 0
        names = [name for name, used in zip(self.categories, is_used, strict=True) if used]
        return replace(self, values=np.append(is_used.cumsum() - 1, np.nan)[places], categories=names)

    def top_two(self) -> "tuple[str, Measure] | None":
        """The wording of a scale's two highest points, and who gave one of them."""
        if self.levels is None:
            return None
        second, first = sorted(self.levels)[-2:]
        chosen = np.where(np.isnan(self.values), np.nan, self.values >= second)
        return f"{self.levels[second]} or {self.levels[first]}", Measure(self.name, chosen)


def read_measure(table: Table, name: str, field: str) -> Measure:
    """Numbers for a number or an ordinal, and else categories."""
    column = table.column(name, field)
    if column.type == "datetime":
        raise InputError(
            f"{name!r} holds dates. Use a number made from them, such as days since the start.", field
        )
    if column.type not in ("number", "ordinal"):
        return read_categories(table, name, field)
    table.require_settled([name], field)
    values = table.numbers(name)
    if (np.abs(values) > MAX_VALUE).any():
        raise InputError(f"{name!r} holds an infinite value. Correct or empty that cell.", field)
    return Measure(name, values, levels=_scale_levels(column, values))


def _scale_levels(column: Column, values: Array) -> dict[float, str] | None:
    if column.type == "ordinal" and column.levels and column.codes:
        levels = dict(zip(column.codes, column.levels, strict=True))
        return levels if len(levels) in _SCALE_POINTS else None
    low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    # A descriptor with few values, such as the number of children, is a count and has no top.
    if column.role != "answer" or high - low + 1 not in _SCALE_POINTS or high > 11 or (values % 1 > 0).any():
        return None
    return {point: numeral(point) for point in np.arange(low, high + 1).tolist()}


def read_categories(table: Table, name: str, field: str, merge_rare: bool = False) -> Measure:
    column = table.column(name, field)
    table.require_settled([name], field)
    texts = table.texts(name).alias("text")
    found, others = texts.drop_nulls().unique().to_list(), []
    if len(found) > MAX_CATEGORIES:
        if not merge_rare:
            raise InputError(
                f"{name!r} has {len(found):,} different values, and categories may number {MAX_CATEGORIES}. "
                "Merge some of them.",
                field,
            )
        counts = texts.drop_nulls().value_counts().sort("count", "text", descending=[True, False])
        found, others = [text for text in counts["text"][: MAX_CATEGORIES - 1] if text != OTHERS], [OTHERS]
    rank = {level: place for place, level in enumerate(column.levels or [])}
    names = sorted(
        found, key=float if column.type == "number" else lambda text: (rank.get(text, len(rank)), text)
    )
    values = texts.cast(pl.Enum(names), strict=False).to_physical().to_numpy().astype(np.float64)
    if others:
        values[np.isnan(values) & texts.is_not_null().to_numpy()] = len(names)
    return Measure(name, values, names + others)

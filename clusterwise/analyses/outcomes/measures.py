"""A column of the dataset, as numbers or categories to compare."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest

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
_GLANCE = 64
"""These first rows nearly always show a third value, where there is one."""


@dataclass(frozen=True)
class Measure:
    """A column's value for each member: a number or a category's place, or NaN."""

    name: str
    values: Array
    categories: list[str] | None = None
    levels: dict[float, str] | None = None
    """For a rating scale, each point with its wording."""
    is_indicator: bool = False
    """Its values are 0 and 1, even if only one of them occurs."""

    @property
    def answers(self) -> list[str | None]:
        """The categories, or None for a number."""
        return [*self.categories] if self.categories else [None]

    @property
    def width(self) -> int:
        return len(self.answers)

    @cached_property
    def ends(self) -> tuple[float, float]:
        return (0.0, 1.0) if self.is_indicator else _ends(self.values)

    @property
    def varies(self) -> bool:
        return bool(self.ends[0] < self.ends[1])

    @cached_property
    def is_two_valued(self) -> bool:
        if self.categories or not self.varies:
            return False
        low, high = self.ends
        parts = () if self.is_indicator else (self.values[:_GLANCE], self.values)
        return not any(np.count_nonzero((part > low) & (part < high)) for part in parts)

    @property
    def is_share(self) -> bool:
        return bool(self.categories) or self.is_two_valued

    @property
    def unit(self) -> float:
        return self.ends[1] - self.ends[0] if self.is_two_valued else 1.0

    @property
    def kind(self) -> tuple[int, bool, bool]:
        """Measures that agree in this have the same figures and tests."""
        return self.width, self.is_share, self.levels is not None

    @property
    def coded(self) -> Array:
        """The values, but for a number with two, which is an indicator of the higher."""
        is_recoded = self.is_two_valued and self.ends != (0, 1)
        return (self.values - self.ends[0]) / self.unit if is_recoded else self.values

    def matrix(self, rows: Array | slice = slice(None)) -> Array:
        """(n, width) `coded` numbers, or indicators of the categories."""
        values = self.coded[rows, None]
        return (values == np.arange(self.width)).astype(np.float64) if self.categories else values

    def of_rows(self, rows: Array, has_every_row: bool = False) -> "Measure":
        """Categories that none of these rows has are dropped."""
        values = self.values.take(rows)
        if self.categories is None or has_every_row:
            return Measure(self.name, values, self.categories, self.levels)
        places = np.fmin(values, self.width).astype(np.int64)
        is_used = np.bincount(places, minlength=self.width)[: self.width] > 0
        names = [name for name, used in zip(self.categories, is_used, strict=True) if used]
        return Measure(self.name, np.append(is_used.cumsum() - 1, np.nan)[places], names)

    def top_two(self) -> "Measure":
        """Who gave one of a scale's two highest points. It is named by their wording."""
        assert self.levels
        second, first = sorted(self.levels)[-2:]
        chosen = np.where(np.isnan(self.values), np.nan, self.values >= second)
        return Measure(f"{self.levels[second]} or {self.levels[first]}", chosen, is_indicator=True)


def _ends(values: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(values, initial=np.nan)), float(np.fmax.reduce(values, initial=np.nan))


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
    values = column.numbers(table.cells[name])
    low, high = _ends(values)
    if max(-low, high) > MAX_VALUE:
        raise InputError(f"{name!r} holds an infinite value. Correct or empty that cell.", field)
    return Measure(name, values, levels=_scale_levels(column, values, low, high))


def _scale_levels(column: Column, values: Array, low: float, high: float) -> dict[float, str] | None:
    if column.type == "ordinal" and column.levels and column.codes:
        levels = dict(zip(column.codes, column.levels, strict=True))
        return levels if len(levels) in _SCALE_POINTS else None
    # A descriptor with few values, such as the number of children, is a count and has no top.
    if (
        column.role != "answer"
        or high - low + 1 not in _SCALE_POINTS
        or high > 11
        or (values > np.floor(values)).any()
    ):
        return None
    return {point: numeral(point) for point in np.arange(low, high + 1).tolist()}


def read_categories(table: Table, name: str, field: str, merge_rare: bool = False) -> Measure:
    column = table.column(name, field)
    table.require_settled([name], field)
    places, texts = _distinct_texts(table, column)
    counts = Counter[str]()
    for text, count in zip(texts, np.bincount(places).tolist(), strict=False):
        if count and text is not None:
            counts[text] += count
    found, others = list(counts), []
    if len(found) > MAX_CATEGORIES:
        if not merge_rare:
            raise InputError(
                f"{name!r} has {len(found):,} different values, and categories may number {MAX_CATEGORIES}. "
                "Merge some of them.",
                field,
            )
        commonest = nsmallest(MAX_CATEGORIES - 1, found, key=lambda text: (-counts[text], text))
        found, others = [text for text in commonest if text != OTHERS], [OTHERS]
    names = in_column_order(column, found)
    codes = {text: code for code, text in enumerate(names)}
    by_place = [np.nan if text is None else codes.get(text, len(names)) for text in texts]
    return Measure(name, np.array([*by_place, np.nan]).take(places), names + others)


def _distinct_texts(table: Table, column: Column) -> tuple[Array, Sequence[str | None]]:
    """Each row's place among some texts, or the place after them for an empty cell."""
    cells, spellings = table.cells[column.name], list(dict.fromkeys(column.levels or []))
    known = cells.cast(pl.Enum(spellings), strict=False) if cells.dtype == pl.String else None
    if known is not None and known.null_count() == cells.null_count():  # each is spelt as its level is
        texts = list(map(column.text, spellings))
    else:
        cells = table.texts(column.name)
        known = cells.cast(pl.Enum(texts := cells.drop_nulls().unique().to_list()))
    places = known.to_physical()
    if places.has_nulls():
        places = places.cast(pl.Int64).fill_null(len(texts))
    return places.to_numpy().astype(np.int64), texts


def in_column_order(column: Column, texts: list[str]) -> list[str]:
    rank = {level: place for place, level in enumerate(column.levels or [])}
    return sorted(
        texts, key=float if column.type == "number" else lambda text: (rank.get(text, len(rank)), text)
    )

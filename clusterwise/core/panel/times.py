"""Put the values of a time column in order."""

import re

import polars as pl

from clusterwise.core.prepare.options import Cell
from clusterwise.errors import InputError
from clusterwise.table.cells import fold, parse_number
from clusterwise.table.table import Column

# 11.2023 reads as a number, and would come after 1.2024.
_MONTH_DOT_YEAR = re.compile(r"(1[0-2]|0?[1-9])\.(19|20)[0-9][0-9]?")
# A hyphen is a minus sign only after a space: day -7, but week-7.
_WHOLE_NUMBER = re.compile(r"((?:(?<= )-)?[0-9]+)")


def some_of(names: list[str] | pl.Series, limit: int = 8) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more


def ordered_times(column: Column, times: set[str], time_order: list[Cell] | None) -> list[str]:
    """First to last."""
    if time_order is not None:
        return _as_listed(column, times, time_order)
    labels = sorted(times)
    month_first = all(_MONTH_DOT_YEAR.fullmatch(label) for label in labels)
    if column.type in ("number", "ordinal", "datetime") and not month_first:
        values = column.values(pl.Series(labels, dtype=pl.String))
        if values.has_nulls():
            raise InputError(column.complaint(labels[values.is_null().arg_true()[0]]))
        return [labels[place] for place in values.to_numpy().argsort(kind="stable")]
    keys = None if month_first and labels else _numbers_in(labels)
    if keys is None or len(set(keys)) < len(keys):
        raise InputError(
            f"The times in {column.name!r} have no evident order: {some_of(labels)}. "
            "List them from first to last in data.time_order.",
            "data.time_order",
        )
    return [label for _, label in sorted(zip(keys, labels, strict=True))]


def _as_listed(column: Column, times: set[str], time_order: list[Cell]) -> list[str]:
    listed = [column.text(cell) or "" for cell in time_order]
    if len(set(listed)) < len(listed):
        raise InputError("time_order lists a time twice.", "data.time_order")
    if unlisted := sorted(times.difference(listed)):
        raise InputError(
            f"time_order lacks {some_of(unlisted)}, found in {column.name!r}. List every time, or leave "
            "rows out with where.",
            "data.time_order",
        )
    return [time for time in listed if time in times]


def _numbers_in(labels: list[str]) -> list[tuple[float, ...]] | None:
    """Sort keys for labels that differ only in a number (W2, W10), or in a year and a number (Q1 2024)."""
    values = [parse_number(label) for label in labels]
    if None not in values:
        return [(value or 0.0,) for value in values]
    pieces = [_WHOLE_NUMBER.split(fold(label)) for label in labels]
    if len({tuple(map(str.strip, piece[::2])) for piece in pieces}) > 1:
        return None
    # Is W1.10 before W1.5 or after it?
    if len({len(digits) for label in labels for digits in re.findall(r"[0-9][.,]([0-9]+)", label)}) > 1:
        return None
    places = [[float(number) for number in place] for place in zip(*(p[1::2] for p in pieces), strict=True)]
    varying = [place for place in places if len(set(place)) > 1]
    years = [place for place in varying if 1900 <= min(place) <= max(place) <= 2200]
    others = [place for place in varying if place not in years]
    if len(others) > 1:
        return None
    return [tuple(place[index] for place in years + others) for index in range(len(labels))]

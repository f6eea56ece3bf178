"""A column's figures, and what stands in the way of using it."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from clusterwise.intake import suspects
from clusterwise.intake.contents import Contents
from clusterwise.intake.scales import sounds_graded
from clusterwise.table.cells import key, numeral, parse_number
from clusterwise.table.reading import plain_numbers
from clusterwise.table.table import Column
from clusterwise.types import Array

_MAX_RATING_VALUES = 20
_RECENT_DATE_SERIALS = (40_000, 50_000)


@dataclass
class Summary:
    column: Column
    findings: list[str]
    is_rating: bool = False
    blanked: list[str] = field(default_factory=list)
    """Dataset-wide missing codes that look like ordinary answers here."""


def summarise(
    column: Column,
    cells: pl.Series,
    contents: Contents,
    findings: list[str],
    on_word_scale: bool,
    has_given_levels: bool,
) -> Summary:
    summary = Summary(column, findings)
    if column.type in ("category", "text"):
        column.n_valid = int(contents.counts.filter(column.texts(contents.cells).is_not_null()).sum())
    else:
        is_plain = column.type == "number" and column.decimal == "."
        values = column.values(contents.plain if is_plain and contents.plain is not None else contents.cells)
        if values.has_nulls() and column.problem is None:
            column.problem = _stray_cells(column, cells)
        is_valid = values.is_not_nan()
        _summarise_values(summary, values.filter(is_valid), contents.counts.filter(is_valid))
        if has_given_levels:
            column.suspect_codes = []
        if column.type == "number" and contents.plain is None and contents.cells.dtype == pl.String:
            _check_percentages(summary, contents.cells, values)
    column.n_missing = len(cells) - column.n_valid

    declared = set(map(key, column.missing_values)) - set(map(key, contents.non_answers))
    for word in sorted(contents.blanks | contents.non_answers):
        if word and key(word) not in declared and column.text(word) is None:
            findings.append(f"Read {word!r} as missing")
    if on_word_scale and not has_given_levels and column.type == "ordinal":
        mapping = ", ".join(
            f"{level} = {numeral(code)}"
            for level, code in zip(column.levels or [], column.codes or [], strict=True)
        )
        findings.append(f"Read as a scale ({mapping})")
    unordered = column.type == "category" and column.role == "answer" and not column.codes
    if unordered and 2 < len(column.levels or []) < 12 and sounds_graded(column.levels or []):
        findings.append("The words may be a scale, whose order you can give as `levels`,")
    return summary


def ordinary_codes(column: Column, contents: Contents, codes: list[str]) -> list[str]:
    """Those of the missing codes that the column holds, and that do not stand apart from its other values."""
    given = {code: value for code in codes if (value := parse_number(code, "either")) is not None}
    if not given or column.type in ("text", "datetime") or contents.cells.dtype.is_temporal():
        return []
    values = plain_numbers(contents.cells, column.decimal) if contents.plain is None else contents.plain
    held = {code: value for code, value in given.items() if (values == value).any()}
    if not held:
        return []
    is_number = values.is_finite()
    values, counts = values.filter(is_number), contents.counts.filter(is_number)
    apart = suspects.suspects_among_ratings(_few_whole_numbers(values.to_numpy(), counts.to_numpy()))
    rest = values.filter(~values.is_in([*given.values(), *apart])).to_numpy()
    if not len(rest):
        return []
    low, high = rest.min() - 1, rest.max() + 1
    low = max(low, 0) if rest.min() >= 0 else low
    return [code for code, value in held.items() if value not in apart and low <= value <= high]


def _stray_cells(column: Column, cells: pl.Series) -> str:
    rows = column.values(cells).is_null().arg_true()
    more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
    mend = "its `levels`" if column.type == "ordinal" else "another `type`"
    return (
        f"{column.complaint(cells[rows[0]])} See row {rows[0] + 1}{more}. Correct the cell, "
        f"list it in `missing_values`, or give the column {mend}."
    )


def _check_percentages(summary: Summary, cells: pl.Series, values: pl.Series) -> None:
    marked = cells.str.contains("%", literal=True)
    if not marked.any():
        return
    summary.findings.append("Read percentages as written, so that 45% is 45,")
    fractions = cells.filter(~marked & values.is_between(0, 1, closed="none"))
    if not fractions.is_empty():
        summary.column.problem = (
            f"Column {summary.column.name!r} holds both {cells.filter(marked)[0]} and {fractions[0]}, which may "
            "be a share or a percentage. Write all of its cells in one way."
        )


def _summarise_values(summary: Summary, values: pl.Series, counts: pl.Series) -> None:
    column = summary.column
    column.n_valid = int(counts.sum())
    if column.type == "datetime" or values.is_empty():
        return
    mean = float((values * counts).sum()) / column.n_valid
    column.mean = mean if math.isfinite(mean) and "`decimal`" not in (column.problem or "") else None
    if column.role != "answer":
        return
    numbers = values.to_numpy()
    lowest, highest = numbers.min(), numbers.max()
    if column.n_valid > 4 and _RECENT_DATE_SERIALS[0] <= lowest <= highest <= _RECENT_DATE_SERIALS[1]:
        summary.findings.append(
            "The numbers may be a spreadsheet's dates, which should have the `role` metadata,"
        )
    tallied = _few_whole_numbers(numbers, counts.to_numpy())
    found = suspects.suspects_among_ratings(tallied)
    if not found and lowest < 0 < highest and float(lowest).is_integer():
        found = suspects.suspects_among_measures(np.unique(numbers[numbers < 0]).tolist())
    column.suspect_codes = [code for code in found if numeral(code) not in map(key, column.valid_values)]
    points = sorted(value for value in tallied if value not in column.suspect_codes)
    summary.is_rating = len(column.levels or []) >= 4 or suspects.is_rating_scale(points)


def _few_whole_numbers(numbers: Array, counts: Array) -> dict[float, int]:
    """How often each value occurs, if the column could be a rating item."""
    if len(np.unique(numbers[:500])) > _MAX_RATING_VALUES:
        return {}
    distinct, places = np.unique(numbers, return_inverse=True)
    if len(distinct) > _MAX_RATING_VALUES or not all(value.is_integer() for value in distinct.tolist()):
        return {}
    return dict(zip(distinct.tolist(), np.bincount(places, counts).astype(int).tolist(), strict=True))

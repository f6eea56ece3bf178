"""A column's figures, and what stands in the way of using it."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from clusterwise.intake import suspects
from clusterwise.intake.contents import Contents
from clusterwise.intake.degrees import sounds_graded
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


@dataclass
class Clues:
    """What is known of a column's values from outside it."""

    on_word_scale: bool = False
    has_given_codes: bool = False
    is_strict: bool = False
    """Whether to doubt codes beside short scales and above measures too."""
    codes_of_question: list[float] | None = None
    """The values that stand apart when all of the question's items are counted."""


def summarise(
    column: Column, cells: pl.Series, contents: Contents, findings: list[str], clues: Clues
) -> Summary:
    summary = Summary(column, findings)
    if column.type in ("category", "text"):
        column.n_valid = int(contents.counts.filter(column.texts(contents.cells).is_not_null()).sum())
    else:
        is_plain = column.type == "number" and column.decimal == "."
        values = column.values(contents.plain if is_plain and contents.plain is not None else contents.cells)
        if values.has_nulls() and column.problem is None:
            _note_stray_cells(column, cells)
        is_valid = values.is_not_nan()
        _summarise_values(summary, values.filter(is_valid), contents.counts.filter(is_valid), clues)
        if column.type == "number" and contents.plain is None and contents.cells.dtype == pl.String:
            _check_percentages(summary, contents.cells, values)
    column.n_missing = len(cells) - column.n_valid

    declared = set(map(key, column.missing_values)) - set(map(key, contents.non_answers))
    for word in sorted(contents.blanks | contents.non_answers):
        if word and key(word) not in declared and column.text(word) is None:
            findings.append(f"Read {word!r} as missing")
    if clues.on_word_scale and column.type == "ordinal":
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
    apart = suspects.codes_apart(_few_whole_numbers(values.to_numpy(), counts.to_numpy()))
    rest = values.filter(~values.is_in([*given.values(), *apart])).to_numpy()
    if not len(rest):
        return []
    low, high = rest.min() - 1, rest.max() + 1
    low = max(low, 0) if rest.min() >= 0 else low
    return [code for code, value in held.items() if value not in apart and low <= value <= high]


def _note_stray_cells(column: Column, cells: pl.Series) -> None:
    rows = column.values(cells).is_null().arg_true()
    more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
    mend = "its `levels`" if column.type == "ordinal" else "another `type`"
    column.doubt = "stray_cells"
    column.problem = (
        f"{column.complaint(cells[rows[0]])} See row {rows[0] + 1}{more}. If it is no answer, list it in "
        f"`missing_values`. Otherwise correct the cell, or give the column {mend}."
    )
    strays = [parse_number(cell) for cell in cells.gather(rows).unique().head(10)]
    if column.type == "ordinal" and all(
        code is not None and (code in (8, 9) or suspects.is_usual_code(code)) for code in strays
    ):
        column.suspect_codes = sorted({code for code in strays if code is not None})


def _check_percentages(summary: Summary, cells: pl.Series, values: pl.Series) -> None:
    marked = cells.str.contains("%", literal=True)
    if not marked.any():
        return
    summary.findings.append("Read percentages as written, so that 45% is 45,")
    fractions = cells.filter(~marked & values.is_between(0, 1, closed="none"))
    if not fractions.is_empty():
        summary.column.doubt = "percentages"
        summary.column.problem = (
            f"Column {summary.column.name!r} holds both {cells.filter(marked)[0]} and {fractions[0]}, which may "
            "be a share or a percentage. Write all of its cells in one way."
        )


def _summarise_values(summary: Summary, values: pl.Series, counts: pl.Series, clues: Clues) -> None:
    column = summary.column
    column.n_valid = int(counts.sum())
    if column.type == "datetime" or values.is_empty():
        return
    mean = float((values * counts).sum()) / column.n_valid
    column.mean = mean if math.isfinite(mean) and column.doubt != "decimal" else None
    if column.role not in ("answer", "descriptor"):
        return
    numbers = values.to_numpy()
    lowest, highest = numbers.min(), numbers.max()
    if column.n_valid > 4 and _RECENT_DATE_SERIALS[0] <= lowest <= highest <= _RECENT_DATE_SERIALS[1]:
        summary.findings.append(
            "The numbers may be a spreadsheet's dates, which should have the `role` metadata,"
        )
    tallied = _few_whole_numbers(numbers, counts.to_numpy())
    is_strict = clues.is_strict and column.n_valid >= suspects.MIN_ANSWERS
    if clues.has_given_codes:
        found = []
    elif clues.codes_of_question is not None:
        found = sorted(code for code in clues.codes_of_question if code in tallied)
    else:
        found = suspects.codes_apart(tallied, is_strict) or suspects.suspects_among_measures(
            numbers, counts.to_numpy(), is_strict
        )
    column.suspect_codes += [code for code in found if numeral(code) not in map(key, column.valid_values)]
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

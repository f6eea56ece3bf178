"""What must be settled before a job, said so that one answer settles it all."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import polars as pl

from clusterwise.errors import Mend, MendAction
from clusterwise.table.cells import numeral, parse_number, spelled
from clusterwise.table.column import Column
from clusterwise.table.questions import TICKS, Question
from clusterwise.table.reading import plain_numbers


@dataclass(frozen=True)
class Suspicion:
    message: str
    mend: Mend


def find_suspicion(cells: pl.DataFrame, columns: list[Column], questions: list[Question]) -> Suspicion | None:
    suspect = {column.name: column.suspect_codes for column in columns if column.suspect_codes}
    if not suspect:
        return None
    by_name = {column.name: column for column in columns}
    codes = sorted({code for own in suspect.values() for code in own})
    answered = {column.name: _ordinary(column, cells[column.name], codes) for column in columns}
    everywhere = [code for code in codes if not any(code in own for own in answered.values())]

    # A question speaks for its items, unless they differ in what is missing or in what is an answer.
    members = {name: [name] for name in suspect}
    for question in questions:
        own = sorted({code for name in question.columns for code in suspect.get(name, [])})
        is_alike = len({tuple(_declared(by_name[name])) for name in question.columns}) == 1
        if own and is_alike and not any(answered[name] & {*own} for name in question.columns):
            suspect = {name: found for name, found in suspect.items() if name not in question.columns}
            suspect[question.name], members[question.name] = own, question.columns

    correction: dict[str, Any] = {}
    if everywhere:
        covered = [c for c in columns if c.purpose not in ("id", "time") and c.levels != TICKS]
        shared = [
            value for value in covered[0].missing_values if all(value in c.missing_values for c in covered)
        ]
        correction["missing_values"] = [*shared, *map(numeral, everywhere)]
    for name, own in suspect.items():
        if rest := [numeral(code) for code in own if code not in everywhere]:
            declared = _declared(by_name[members[name][0]])
            correction.setdefault("columns", {})[name] = {"missing_values": declared + rest}
    upload = (
        ""
        if "columns" in correction
        else f", or upload it with missing_values={','.join(correction['missing_values'])}"
    )
    listed = " and ".join(map(numeral, codes))
    kept = {
        name: {"valid_values": by_name[members[name][0]].valid_values + list(map(numeral, own))}
        for name, own in suspect.items()
    }
    return Suspicion(
        f"Some values look like non-answer codes: {_places(suspect)}. If they are, PATCH the dataset with "
        f"{json.dumps(correction, ensure_ascii=False)}{upload}. If they are real answers, give them as valid_values.",
        Mend(
            f"Some values look like codes for no answer: {_places(suspect)}.",
            [
                MendAction(f"Treat {listed} as no answer", "dataset", correction),
                MendAction(f"Keep {listed} as real answers", "dataset", {"columns": kept}),
            ],
        ),
    )


_CHOICES = {
    "decimal": {
        ".": "1,234 is a thousand and more, and 1.234 is near one",
        ",": "1.234 is a thousand and more, and 1,234 is near one",
    },
    "date_order": {"dmy": "The day comes first", "mdy": "The month comes first"},
}


def mend_of(columns: list[Column], cells: pl.DataFrame) -> Mend | None:
    """For the first of these columns' problems, and all that are like it."""
    first = columns[0]
    alike = [column for column in columns if column.doubt == first.doubt]
    names = ", ".join(repr(column.name) for column in alike[:10])
    if first.doubt == "stray_cells":
        strays = {c.name: _stray_cells(c, cells[c.name]) for c in alike}
        shown = ", ".join(sorted({repr(cell) for own in strays.values() for cell in own})[:10])
        patch = {c.name: {"missing_values": c.missing_values + strays[c.name]} for c in alike}
        action = MendAction("Treat those cells as no answer", "dataset", {"columns": patch})
        return Mend(f"Some cells of {names} are unlike the rest, such as {shown}.", [action])
    if first.doubt not in _CHOICES:
        return None
    actions = [
        MendAction(label, "dataset", {str(first.doubt): value})
        for value, label in _CHOICES[first.doubt].items()
    ]
    return Mend(
        f"The {'numbers' if first.doubt == 'decimal' else 'dates'} in {names} can be read in two ways.",
        actions,
    )


def _stray_cells(column: Column, cells: pl.Series) -> list[str]:
    return [spelled(cell) for cell in cells.filter(column.values(cells).is_null()).unique().sort().head(100)]


def _declared(column: Column) -> list[str]:
    """A correction replaces these, so it has to repeat them."""
    return [] if column.levels == TICKS else column.missing_values


def _places(suspect: dict[str, list[float]]) -> str:
    by_codes = defaultdict(list)
    for name, codes in suspect.items():
        by_codes[" and ".join(map(numeral, codes))].append(repr(name))
    return "; ".join(
        f"{', '.join(names)} {'hold' if len(names) > 1 else 'holds'} {codes}"
        for codes, names in by_codes.items()
    )


def _ordinary(column: Column, cells: pl.Series, codes: list[float]) -> set[float]:
    """The codes that are ordinary answers in this column, which declaring them for the whole dataset would blank."""
    if column.purpose in ("id", "time") or column.levels == TICKS or cells.dtype.is_temporal():
        return set()
    if column.role == "metadata" and column.purpose != "weight":
        return set()
    open_codes = [
        code for code in codes if code not in column.suspect_codes and column.text(code) is not None
    ]
    if column.type == "category":
        open_codes = [code for code in open_codes if code >= 0 or parse_number(column.level(code)) is None]
    values = plain_numbers(cells, column.decimal) if open_codes else None
    return set() if values is None else set(values.filter(values.is_in(open_codes)).unique())

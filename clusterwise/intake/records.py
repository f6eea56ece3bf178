"""JSON and JSON Lines, and the records that are posted one by one."""

import itertools
import re
from typing import Any

import polars as pl
from pydantic_core import from_json

from clusterwise.errors import InputError, LimitError
from clusterwise.intake.options import CellOptions, RawTable, ReadLimits
from clusterwise.intake.sheets import column_name, distinct_names
from clusterwise.table.cells import spelled

Cells = dict[str, Any]

_NESTED = frozenset([dict, list])
_WRAPPERS = ("rows", "records", "data", "responses", "results", "items")
_SHAPES = 'Send a list of objects, one for each row, such as [{"id": "a", "score": 3}].'


def parse_json(text: str | bytes, limits: ReadLimits) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep(limits) from None
        raise InputError(f"The JSON is not valid: {error}.") from None


def read_json(text: str, limits: ReadLimits) -> RawTable:
    text = text.lstrip("\ufeff")
    try:
        document = parse_json(text, limits)
    except InputError as error:
        if "trailing characters" not in error.message:
            raise
        document = _json_lines(text, limits)
    rows = _rows(document)
    limits.check_shape(len(rows), 0)
    known: set[str] = set()
    records = [
        row if _is_flat(row, known) else flatten(row, limits, n) for n, row in enumerate(rows, start=1)
    ]
    names = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    limits.check_shape(len(records), len(names))
    beside = (
        [name for name in document if name in CellOptions.model_fields] if isinstance(document, dict) else []
    )
    if misplaced := [name for name in beside if name not in names]:
        raise InputError(f"Give `{misplaced[0]}` in the query, not beside the rows.", misplaced[0])
    return RawTable(frame_of([record for record in records if record], names))


def _is_flat(row: Any, known: set[str]) -> bool:
    """Most records need no flattening. `known` gathers the names that need no tidying."""
    if not isinstance(row, dict) or not _NESTED.isdisjoint(map(type, row.values())):
        return False
    if not known.issuperset(row):
        known.update(name for name in row if name and column_name(name) == name)
    return known.issuperset(row)


def _json_lines(text: str, limits: ReadLimits) -> list[Any]:
    rows = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        try:
            rows += [parse_json(line, limits)] if line.strip() else []
        except InputError as error:
            raise type(error)(f"Line {number} is not one JSON record. {error.message}") from None
    return rows


def _rows(document: Any) -> list[Any]:
    """Records, from any of the shapes that programs write a table in."""
    if isinstance(document, list):
        if document and all(isinstance(row, list) for row in document):
            return _under(document[0], document[1:])
        return [row for row in document if row is not None]
    if not isinstance(document, dict):
        raise InputError(f"The JSON holds no rows. {_SHAPES}")
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _under(document["columns"], document["data"])
    lists = [
        name
        for name, value in document.items()
        if isinstance(value, list)
        and (any(isinstance(row, dict) for row in value) or (not value and name in _WRAPPERS))
    ]
    lists = [name for name in lists if name in _WRAPPERS] or lists
    if len(lists) > 1:
        raise InputError(
            f"The JSON holds several lists of records ({', '.join(lists[:10])}). Send one of them."
        )
    if lists:
        return _rows(document[lists[0]])
    values = list(document.values())
    if values and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise InputError(f"The JSON's columns differ in length. {_SHAPES}")
        return _under(list(document), [list(row) for row in zip(*values, strict=True)])
    if values and all(isinstance(value, dict) for value in values):
        return _keyed(document)
    return [document] if document else []


def _keyed(document: dict[str, dict[str, Any]]) -> list[Any]:
    """Columns keyed by row number, as pandas writes them; or records keyed by id."""
    first = next(iter(document.values()))
    if len(document) == 1 and any(isinstance(value, list) for value in first.values()):
        return _rows(first)
    if first and all(index.isdigit() for index in first):
        return [{name: column.get(index) for name, column in document.items()} for index in first]
    return [{"id": name, **record} for name, record in document.items()]


def _under(header: list[Any], rows: list[Any]) -> list[Any]:
    if not all(isinstance(name, str) for name in header):
        raise InputError(f"The JSON's first row holds no column names. {_SHAPES}")
    names = distinct_names(header)
    for number, row in enumerate(rows, start=1):
        if isinstance(row, list) and len(row) > len(names):
            raise InputError(f"Row {number} has {len(row)} cells, but there are {len(names)} column names.")
    return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]


def flatten(record: Any, limits: ReadLimits, number: int = 1) -> Cells:
    """One cell for each answer: `{"grid": {"a": 1}}` gives `grid.a`, and several choices are joined by `; `."""
    if not isinstance(record, dict):
        raise InputError(f"Row {number} is not an object. {_SHAPES}")
    cells: Cells = {}

    def add(given: str, value: Any, depth: int) -> None:
        name, kind = column_name(given) or "column_1", type(value)
        if kind is dict or kind is list:
            if depth >= limits.max_json_depth:
                raise _too_deep(limits)
            if kind is dict or any(isinstance(item, dict | list) for item in value):
                for part, item in value.items() if kind is dict else enumerate(value, start=1):
                    add(f"{name}.{part}", item, depth + 1)
                return
            value = "; ".join(map(spelled, value)) or None
        if name in cells:
            raise InputError(f"Row {number} has two values for the column {name!r}.")
        cells[name] = value

    for name, value in record.items():
        add(name, value, 1)
    return cells


def frame_of(records: list[Cells], names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([column_of(name, [record.get(name) for record in records]) for name in names])


def column_of(name: str, cells: list[Any]) -> pl.Series:
    """Numbers stay numbers if all cells are; otherwise each becomes text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(name, cells, pl.Boolean)
    if kinds and kinds <= {int, float} and all(abs(cell) < 2**53 for cell in cells if type(cell) is int):
        numbers = pl.Series(name, cells, pl.Int64 if kinds == {int} else pl.Float64, strict=False)
        return numbers if kinds == {int} else numbers.fill_nan(None)
    return pl.Series(name, cells if kinds == {str} else [as_text(cell) for cell in cells], pl.String)


def as_text(cell: Any) -> str | None:
    return cell if cell is None or isinstance(cell, str) else spelled(cell)


def _too_deep(limits: ReadLimits) -> LimitError:
    return LimitError(f"The JSON is nested past the depth limit of {limits.max_json_depth}.")

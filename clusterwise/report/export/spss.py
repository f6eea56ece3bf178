"""SPSS files, with clusters and word answers as labelled numbers."""

import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from clusterwise.table.cells import parse_number
from clusterwise.table.table import Column

_RESERVED = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
_MAX_NAME, _MAX_VALUE_LABEL, _MAX_LABEL, _MAX_TEXT = 64, 120, 255, 32_000


def spss_file(frame: pl.DataFrame, columns: Mapping[str, Column]) -> bytes:
    import pyreadstat

    labels: dict[str, str | None] = {}
    missing: dict[str, list[Any]] = {}
    data, value_labels, measures, formats = [], {}, {}, {}
    for name, cells in zip(_legal_names(frame.columns), frame, strict=True):
        column = columns.get(cells.name)
        if label := (column and column.label) or (cells.name if cells.name != name else None):
            labels[name] = _cut(label, _MAX_LABEL)
        cells, named = _coded(cells, column)
        if column and cells.dtype.is_numeric():
            declined = {parse_number(code): text for code, text in column.missing_labels.items()}
            named |= {code: text for code, text in declined.items() if code is not None}
        if named:
            value_labels[name] = {code: _cut(text, _MAX_VALUE_LABEL) for code, text in named.items()}
            measures[name] = {"ordinal": "ordinal", "number": "scale"}.get(
                column.type if column else "", "nominal"
            )
        if column and cells.dtype.is_numeric():
            cells, missing[name] = _user_missing(cells, column)
        if cells.dtype.is_numeric():
            cells = cells.cast(pl.Float64)
            formats[name] = "F8.0" if (cells == cells.floor()).all() else "F10.3"
        data.append(cells.alias(name))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.sav"
        pyreadstat.write_sav(
            pl.DataFrame(data),
            path,
            column_labels=labels,
            row_compress=True,
            variable_value_labels=value_labels,
            variable_measure=measures,
            variable_format=formats,
            missing_ranges={name: codes for name, codes in missing.items() if codes},
        )
        return path.read_bytes()


def _cut(text: str, n_bytes: int) -> str:
    return text.encode()[:n_bytes].decode(errors="ignore")


def _legal_names(names: list[str]) -> list[str]:
    legal: dict[str, str] = {}
    for given in names:
        stem = re.sub(r"[^\w.]+", "_", given).strip("_.")
        if not stem[:1].isalpha() or stem.lower() in _RESERVED:
            stem = f"v_{stem}"
        name, number = _cut(stem, _MAX_NAME).rstrip("_."), 1
        while name.casefold() in legal:
            number += 1
            name = f"{_cut(stem, _MAX_NAME - 6)}_{number}"
        legal[name.casefold()] = name
    return list(legal.values())


def _coded(cells: pl.Series, column: Column | None) -> tuple[pl.Series, dict[float, str]]:
    """The cells in a type that SPSS has, and their value labels."""
    if isinstance(cells.dtype, pl.Enum):
        return cells.to_physical().cast(pl.Float64) + 1, dict(enumerate(cells.dtype.categories, start=1))
    if column and column.levels and cells.dtype.is_numeric():
        codes = {parse_number(cell): level for cell, level in column.aliases.items()}
        named = {code: level for code, level in codes.items() if code is not None}
        return cells, dict(zip(column.codes or [], column.levels, strict=False)) | named
    if column and column.levels and column.codes and not column.values(cells).has_nulls():
        return column.values(cells).fill_nan(None), dict(zip(column.codes, column.levels, strict=True))
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64), {0: "false", 1: "true"}
    if cells.dtype.is_numeric() and not (
        cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 2**53).any()
    ):
        return cells, {}
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells, {}
    texts = cells.cast(pl.String).fill_null("")
    too_long = texts.str.len_bytes() > _MAX_TEXT
    return texts.str.slice(0, _MAX_TEXT // 4).zip_with(too_long, texts), {}


def _user_missing(cells: pl.Series, column: Column) -> tuple[pl.Series, list[float | dict[str, float]]]:
    """SPSS takes three codes, or a range and a code. Past that, the cells are emptied instead."""
    codes = [code for value in column.missing_values if (code := parse_number(value)) is not None]
    codes = [code for code in codes if column.text(code) is None]
    largest = sys.float_info.max
    spans = [
        {"lo": max(low, -largest / 2), "hi": min(high, largest / 2)} for low, high in column.missing_ranges
    ]
    if len(codes) + 2 * len(spans) <= 3:
        return cells, [*spans, *codes]
    return cells.set(column.texts(cells).is_null(), None), []

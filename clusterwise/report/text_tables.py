"""Builds the tables that people read."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from clusterwise.report.colours import Palette
from clusterwise.report.names import figure, percent
from clusterwise.report.outline import Cell, TextRow, TextTable

TextCells = Sequence[Cell | str]


def cells(given: TextCells) -> list[Cell]:
    return [Cell(cell) if isinstance(cell, str) else cell for cell in given]


def named(label: str, colours: Palette) -> Cell:
    return Cell(label, colour=colours[label])


def prose(text: str | None) -> Cell:
    return Cell(text or "", is_prose=True)


def amount(value: float | None, decimals: int, aside: str = "") -> Cell:
    return _figure(figure(value, decimals), value, f"#,##0.{'0' * decimals}".rstrip("."), aside)


def share(value: float | None, decimals: int = 0, aside: str = "") -> Cell:
    return _figure(percent(value, decimals), value, f"0.{'0' * decimals}".rstrip(".") + "%", aside)


def toned(cell: Cell, departure: float | None, least: float) -> Cell:
    if departure is None or not abs(departure) >= least:
        return cell
    return replace(cell, tone="high" if departure > 0 else "low")


def _figure(text: str, value: float | None, format: str, aside: str) -> Cell:
    if value is None or not math.isfinite(value):
        return Cell("–")
    return Cell(text, aside, value=value, format=format)


def text_table(
    title: str, columns: TextCells, rows: Iterable[TextCells | TextRow], note: str = "", **options: Any
) -> TextTable:
    """Without the columns that hold nothing."""
    every = [row if isinstance(row, TextRow) else TextRow(cells(row)) for row in rows]
    filled = [j for j in range(len(columns)) if any(row.cells[j].text not in ("–", "") for row in every)]
    kept = [replace(row, cells=[row.cells[j] for j in filled]) for row in every]
    return TextTable(title, cells([columns[j] for j in filled]), kept, note, **options)

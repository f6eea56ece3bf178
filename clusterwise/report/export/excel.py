"""Workbooks. Each cell is written by its type, so no text can become a formula or a link."""

import io
import math
from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import partial
from typing import Any

import polars as pl

from clusterwise.errors import LimitError

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
# XlsxWriter takes several microseconds a cell, and a request should end within a minute or so.
MAX_CELLS = 10_000_000


def fits(frame: pl.DataFrame) -> bool:
    return frame.height <= MAX_ROWS and frame.width <= MAX_COLUMNS and frame.height * frame.width <= MAX_CELLS


def new_workbook(out: io.BytesIO) -> Any:
    """Its sheets must be written row by row, from the top."""
    import xlsxwriter

    return xlsxwriter.Workbook(out, {"constant_memory": True, "remove_timezone": True})


def write_text(sheet: Any, row: int, place: int, cell: Any, style: Any = None) -> None:
    cell = str(cell)
    # XlsxWriter takes text in <r> tags for ready-made XML.
    sheet.write_string(row, place, cell + " " if cell.startswith("<r>") else cell, style)


def excel_file(sheets: Mapping[str, pl.DataFrame]) -> bytes:
    out = io.BytesIO()
    with new_workbook(out) as book:
        for name, frame in sheets.items():
            if not fits(frame):
                raise LimitError(
                    f"{frame.height:,} rows of {frame.width:,} columns are past the limit for an Excel sheet "
                    f"({MAX_ROWS:,} rows, {MAX_CELLS:,} cells). Ask for csv, parquet or sav.",
                    "format",
                )
            write_frame(book, name[:31], frame)
    return out.getvalue()


def write_frame(book: Any, name: str, frame: pl.DataFrame) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))

    text = partial(write_text, sheet)

    def number(row: int, place: int, cell: float) -> None:
        if math.isfinite(cell) and (isinstance(cell, float) or abs(cell) < 10**15):
            sheet.write_number(row, place, cell)
        elif not math.isnan(cell):
            text(row, place, cell)

    def dated(row: int, place: int, cell: date) -> None:
        if cell.year < 1900:
            text(row, place, cell.isoformat())
        else:
            sheet.write_datetime(row, place, cell, moment if isinstance(cell, datetime) else day)

    writers: dict[type, Callable[..., Any]] = {
        int: number,
        float: number,
        bool: sheet.write_boolean,
        date: dated,
        datetime: dated,
    }
    for place, cells in enumerate(frame):
        longest = max(len(cell) for cell in [cells.name, *(c for c in cells.head(50) if isinstance(c, str))])
        sheet.set_column(place, place, min(max(longest + 2, 19 if cells.dtype.is_temporal() else 10), 80))
        text(0, place, cells.name, bold)
    sheet.freeze_panes(1, 0)
    for row, cells_in_row in enumerate(frame.iter_rows(), start=1):
        for place, cell in enumerate(cells_in_row):
            if cell is not None:
                writers.get(type(cell), text)(row, place, cell)

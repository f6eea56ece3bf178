"""One table as CSV, Excel, Parquet or SPSS."""

import io
from typing import Literal

import polars as pl

from clusterwise.report.export.excel import excel_file
from clusterwise.report.export.own_columns import own_readings, with_numbers
from clusterwise.report.export.spss import spss_file
from clusterwise.table.table import Table

Format = Literal["csv", "xlsx", "parquet", "sav"]

MEDIA_TYPES: dict[str, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "sav": "application/x-spss-sav",
}

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^\s*([+-]?[0-9]*[.,]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?%?|[+-]+)\s*$"


def table_file(frame: pl.DataFrame, format: Format, table: Table | None = None) -> bytes:
    """`table` is the dataset whose own columns the frame holds, if it does: they keep their types and labels."""
    frame = _flat(frame)
    if format == "csv":
        return _csv_file(frame)
    columns = own_readings(frame, table)
    frame = with_numbers(frame, columns)
    if format == "xlsx":
        return excel_file({"data": frame})
    if format == "sav":
        return spss_file(frame, columns)
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([cells.fill_nan(None) if cells.dtype.is_float() else cells for cells in frame])


def _inert(texts: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running text. Signed numbers need none."""
    runs = (texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + texts).zip_with(runs, texts).alias(texts.name) if runs.any() else texts


def _csv_file(frame: pl.DataFrame) -> bytes:
    is_text = (pl.String, pl.Enum, pl.Categorical)
    safe = pl.DataFrame(
        [_inert(cells.cast(pl.String)) if cells.dtype in is_text else cells for cells in frame]
    )
    out = io.BytesIO()
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    header = _inert(pl.Series(frame.columns, dtype=pl.String))
    pl.DataFrame([[name] for name in header]).write_csv(out, include_header=False, include_bom=True)
    safe.write_csv(out, include_header=False, datetime_format="%Y-%m-%d %H:%M:%S%.f")
    return out.getvalue()

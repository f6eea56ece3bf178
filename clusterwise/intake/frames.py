"""pandas and Polars frames."""

from typing import Any

import polars as pl

from clusterwise.errors import InputError
from clusterwise.intake.describe import describe
from clusterwise.intake.options import Declared, FileFacts, RawTable, TableOptions
from clusterwise.intake.records import column_of
from clusterwise.intake.sheets import distinct_names
from clusterwise.table.cells import spelled
from clusterwise.table.table import Table


def table_from_frame(frame: Any, options: TableOptions | None = None) -> Table:
    source, options = frame_source(frame), options or TableOptions()
    description = describe(source.cells, source.declared.model_copy(update={"table": options}))
    table = Table(source.cells, description.columns, questions=description.questions)
    options.require_columns(table)
    return table


def frame_source(frame: Any) -> RawTable:
    """Ordered categoricals and Polars enums become ordinals; a named pandas index becomes columns."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
            raise InputError(f"Expected a pandas or Polars data frame, not a {type(frame).__name__}.")
        frame = _from_pandas(frame)
    return source_of(frame)


def source_of(frame: pl.DataFrame) -> RawTable:
    """The frame with distinct names, and with only numbers, booleans, dates and text in it."""
    columns = [flat for cells in frame for flat in _flat(cells)]
    names = distinct_names([cells.name for cells in columns])
    facts = {
        name: FileFacts(levels=cells.dtype.categories.to_list())
        for name, cells in zip(names, columns, strict=True)
        if isinstance(cells.dtype, pl.Enum)
    }
    plain = [_plain(cells).alias(name) for name, cells in zip(names, columns, strict=True)]
    return RawTable(pl.DataFrame(plain), Declared(facts=facts))


def _flat(cells: pl.Series) -> list[pl.Series]:
    if cells.dtype != pl.Struct:
        return [cells]
    return [flat for part in cells.struct.unnest() for flat in _flat(part.alias(f"{cells.name}.{part.name}"))]


def _plain(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if dtype == pl.Float32:
        cells = cells.cast(pl.String)  # so that 99.9 does not become 99.900002
    if dtype.is_float():
        return cells.cast(pl.Float64).fill_nan(None)
    if isinstance(dtype, pl.Datetime):
        cells = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if dtype.time_zone else cells
        cells = cells.dt.cast_time_unit("us")
    if dtype in (pl.Date, pl.Datetime):
        return cells.set(~cells.dt.year().is_between(1, 9999).fill_null(False), None)
    if dtype.is_integer() or dtype in (pl.String, pl.Boolean):
        return cells
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if dtype in (pl.List, pl.Array):
        joined = [None if items is None else "; ".join(map(spelled, items)) for items in cells.to_list()]
        return pl.Series(cells.name, joined, pl.String)
    if dtype in (pl.Object, pl.Binary):
        return column_of(cells.name, cells.to_list())
    return cells.cast(pl.String)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, as `polars.from_pandas` needs pyarrow and refuses mixed columns."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for place, name in enumerate(distinct_names([str(name) for name in frame.columns])):
        cells = frame.iloc[:, place]
        if cells.dtype.kind in "biufmM" and (values := cells.to_numpy()).dtype.kind != "O":
            unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(values.dtype.kind)
            columns.append(pl.Series(name, values.astype(unit) if unit else values))
            continue
        column = column_of(name, cells.astype(object).where(cells.notna(), None).tolist())
        if getattr(cells.dtype, "ordered", False) and column.dtype == pl.String:
            column = column.cast(pl.Enum([str(level) for level in cells.dtype.categories]))
        columns.append(column)
    return pl.DataFrame(columns)

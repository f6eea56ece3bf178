"""The user's own columns beside the results."""

from dataclasses import replace

import polars as pl

from clusterwise.errors import InputError
from clusterwise.table.table import Column, Reading, Table

_ADDED = "cluster_"


def once_for_each_time(table: Table, frame: pl.DataFrame) -> Table:
    """The `observations` of wide data go through the dataset's rows once for each time, and so must the dataset."""
    if "row" not in frame or frame.height <= table.n_rows:
        return table
    places = pl.int_range(frame.height, eager=True) % table.n_rows
    return replace(table, given=table.given[places], row_numbers=table.ids(None).cast(pl.Int64)[places])


def with_own_columns(frame: pl.DataFrame, table: Table, id_column: str | None = None) -> pl.DataFrame:
    """The dataset as it was given, with the columns of `observations` or `subjects` added to each row.

    `id_column` is the job's `data.id`. A result column whose name is taken gets the prefix `cluster_`.
    """
    ids = table.ids(id_column or table.usual("id"))
    if "row" in frame.columns and frame.height == table.n_rows:
        added = frame
    elif "id" in frame.columns and frame["id"].is_unique().all() and frame["id"].is_in(ids.implode()).all():
        added = ids.to_frame().join(frame, on="id", how="left", maintain_order="left")
    else:
        raise InputError("Only `observations` and `subjects` can be joined to the dataset's rows.", "include")
    taken, columns = {name.casefold() for name in table.cells.columns}, []
    for cells in added:
        name = cells.name
        if name in ("id", "time") and name in table.cells.columns and _same(cells, table, name):
            continue
        while name.casefold() in taken:
            name = _ADDED + name
        taken.add(name.casefold())
        columns.append(cells.alias(name))
    return table.cells.hstack(columns)


def _same(cells: pl.Series, table: Table, name: str) -> bool:
    return cells.is_null().all() or cells.cast(pl.String).equals(table.ids(name))


def own_readings(frame: pl.DataFrame, table: Table | None) -> dict[str, Column]:
    """How to read those of the frame's columns that `with_own_columns` put there."""
    if table is None or frame.columns[: table.cells.width] != table.cells.columns:
        return {}
    return {column.name: column for column in table.columns}


def with_numbers(frame: pl.DataFrame, columns: dict[str, Column]) -> pl.DataFrame:
    """A CSV file's numbers are text until here. Missing codes stay as they were; ids and codes like 007 stay text."""

    def typed(cells: pl.Series) -> pl.Series:
        column = columns.get(cells.name)
        if column is None or cells.dtype != pl.String or column.problem:
            return cells
        is_coded = (
            column.type == "ordinal"
            and cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()
        )
        if column.type != "number" and not is_coded:
            return cells
        if cells.str.contains(r"^\s*(0[0-9]|[0-9]{16})").any():
            return cells
        as_written = Reading(name=cells.name, type="number", decimal=column.decimal)
        values = as_written.values(cells)
        return (
            values.fill_null(column.values(cells) if values.has_nulls() else values)
            .fill_nan(None)
            .alias(cells.name)
        )

    return pl.DataFrame([typed(cells) for cells in frame]) if columns else frame

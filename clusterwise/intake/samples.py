"""Rows from all over a table, for judging several columns together."""

from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from clusterwise.types import Array

_MAX_ROWS = 3000


def spread(cells: pl.Series, max_rows: int = _MAX_ROWS) -> pl.Series:
    return cells.gather_every(len(cells) // max_rows + 1) if len(cells) >= max_rows else cells


def points_given(
    cells: pl.DataFrame, names: Iterable[str], points: Collection[float], max_rows: int = _MAX_ROWS
) -> Array:
    """(rows, items), with NaN for a cell that is none of the points."""
    # Column by column, as a `select` takes time for every column that the table has.
    items = np.column_stack(
        [spread(cells[n], max_rows).cast(pl.Float64, strict=False).to_numpy() for n in names]
    )
    return np.where(np.isin(items, list(points)), items, np.nan)

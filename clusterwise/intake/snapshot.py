"""One version of a dataset as plain bytes, which can be stored or passed to another process."""

import io
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from clusterwise.intake.describe import Description, describe
from clusterwise.intake.options import Declared, ReadLimits, ReadOptions, Source
from clusterwise.intake.preview import Preview, preview
from clusterwise.intake.read import read_source, typed
from clusterwise.intake.records import Cells, column_of
from clusterwise.table.table import Table, as_typed
from clusterwise.types import Array

Entry = tuple[int, Cells]


@dataclass(frozen=True)
class Snapshot:
    """A row keeps its position, from 0, for good: erased positions are never used again."""

    version: int
    parquet: bytes
    declared: str
    kept_preview: str | None = None
    posted: list[tuple[int, str]] = field(default_factory=list)
    """Positions and cells as JSON, oldest first."""
    erased: list[int] = field(default_factory=list)

    def uploaded(self) -> pl.DataFrame:
        return pl.read_parquet(self.parquet) if self.parquet else pl.DataFrame()

    def entries(self) -> list[Entry]:
        return [(position, from_json(cells)) for position, cells in self.posted]

    def cells(self) -> pl.DataFrame:
        entries = self.entries()
        places = places_of(np.array([position for position, _ in entries], dtype=np.int64), self.erased)
        cells = with_entries(
            self.uploaded(), list(zip(places.tolist(), (c for _, c in entries), strict=True))
        )
        # Columns may be declared before any row has them.
        awaited = [name for name in Declared.model_validate_json(self.declared).columns if name not in cells]
        return pl.DataFrame(
            [*cells, *(pl.Series(name, [None] * cells.height, pl.String) for name in awaited)]
        )

    def table(self) -> Table:
        if self.kept_preview is None:
            return self.described()[0]
        return self._table(self.cells(), Preview.model_validate_json(self.kept_preview))

    def described(self) -> tuple[Table, Preview]:
        cells = self.cells()
        description = describe(cells, Declared.model_validate_json(self.declared))
        table = self._table(cells, description)
        return table, preview(table, description)

    def _table(self, cells: pl.DataFrame, read: Preview | Description) -> Table:
        numbers = pl.Series(positions_of(cells.height, self.erased) + 1) if self.erased else None
        return Table(cells, read.columns, numbers, read.questions)


def places_of(positions: Array, erased: list[int]) -> Array:
    """Where rows stand in the table, now that the erased ones are gone."""
    return positions - np.searchsorted(erased, positions)


def positions_of(n_rows: int, erased: list[int]) -> Array:
    return np.setdiff1d(np.arange(n_rows + len(erased)), erased, assume_unique=True)[:n_rows]


def with_entries(cells: pl.DataFrame, entries: list[Entry]) -> pl.DataFrame:
    """Each entry writes its cells into the row at its place, which may be past the end."""
    if not entries:
        return cells
    height = max(cells.height, max(place for place, _ in entries) + 1)
    written: dict[str, dict[int, Any]] = defaultdict(dict, {name: {} for name in cells.columns})
    for place, record in entries:
        for name, cell in record.items():
            written[name][place] = cell
    columns = []
    for name, by_place in written.items():
        new = column_of(name, list(by_place.values()))
        old, new = _one_type(cells[name] if name in cells else new.clear(), new)
        column = old.extend_constant(None, height - len(old))
        columns.append(column.scatter(list(by_place), new) if by_place else column)
    return pl.DataFrame(columns)


def _one_type(old: pl.Series, new: pl.Series) -> tuple[pl.Series, pl.Series]:
    if old.dtype == new.dtype or new.is_null().all():
        return old, new.cast(old.dtype)
    if old.dtype.is_float() and new.dtype.is_numeric():
        return old, new.cast(old.dtype)
    return as_typed(old), as_typed(new)


def to_parquet(cells: pl.DataFrame) -> bytes:
    if not cells.width:
        return b""
    out = io.BytesIO()
    cells.write_parquet(out, compression="zstd", compression_level=1, statistics=False)
    return out.getvalue()


def first_version(
    file: Path | bytes, filename: str | None, options: ReadOptions, limits: ReadLimits
) -> tuple[Snapshot, int]:
    """An upload as it is stored, and its number of rows. With no file at all, the dataset starts empty."""
    content = file.read_bytes() if isinstance(file, Path) else file
    source = (
        read_source(content, filename or "", options, limits)
        if content or filename
        else Source(pl.DataFrame())
    )
    del content
    with ThreadPoolExecutor(1) as beside:
        parquet = beside.submit(to_parquet, source.cells.clone())
        upload = typed(source, options)
    declared, kept = upload.declared.model_dump_json(), upload.preview.model_dump_json()
    return Snapshot(1, parquet.result(), declared, kept), upload.table.n_rows


def preview_of(snapshot: Snapshot) -> str:
    return snapshot.described()[1].model_dump_json()

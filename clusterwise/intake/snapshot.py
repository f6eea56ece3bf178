"""One version of a dataset as plain bytes, which can be stored or passed to another process."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from pydantic_core import from_json

from clusterwise.core.numerics.threads import parallel_map
from clusterwise.intake import journal
from clusterwise.intake.options import Declared, RawTable, ReadLimits, ReadOptions
from clusterwise.intake.preview import Preview
from clusterwise.intake.read import described, read_source, typed
from clusterwise.table.table import Table
from clusterwise.types import Array


@dataclass(frozen=True)
class Snapshot:
    """A row keeps its position, from 0, for good: erased positions are never used again."""

    version: int
    parquet: bytes
    declared: str
    kept_preview: str | None = None
    posted: list[tuple[int, int, str]] = field(default_factory=list)
    """The latest entries, oldest first: the version, the position, and the cells as JSON."""
    erased: list[int] = field(default_factory=list)
    segments: list[bytes] = field(default_factory=list)
    """The entries before those, as Parquet, in order of position. They may be of later versions too."""

    def uploaded(self) -> pl.DataFrame:
        return pl.read_parquet(self.parquet) if self.parquet else pl.DataFrame()

    def recent(self) -> pl.DataFrame:
        return journal.journal_of([(version, at, from_json(cells)) for version, at, cells in self.posted])

    def _of_this_version(self, segment: bytes) -> pl.DataFrame:
        entries, is_due = journal.from_segment(segment), pl.col("version") <= self.version
        return entries if (entries["version"] <= self.version).all() else journal.only(entries, is_due)

    def cells(self) -> pl.DataFrame:
        cells = self.uploaded()
        if self.segments or self.posted:
            older = parallel_map(
                lambda segment: journal.latest(self._of_this_version(segment)), self.segments
            )
            entries = journal.latest(journal.joined([*older, self.recent()]))
            places = places_of(entries["position"].to_numpy(), self.erased)
            cells = journal.applied(cells, entries, pl.Series(places))
        # Columns may be declared before any row has them.
        declared, held = Declared.model_validate_json(self.declared).columns, set(cells.columns)
        awaited = [pl.Series(name, [None] * cells.height, pl.String) for name in declared if name not in held]
        return pl.DataFrame([*cells, *awaited]) if awaited else cells

    def compacted(self) -> dict[int, bytes]:
        """The segments that change when the latest entries move into them, by number."""
        number = pl.col("position") // journal.ROWS_PER_SEGMENT
        recent = self.recent()
        older = {journal.from_segment(each, []).select(number.first()).item(): each for each in self.segments}
        changed = {}
        for touched in recent.select(number.unique()).to_series():
            earlier = [journal.from_segment(older[touched])] if touched in older else []
            changed[touched] = journal.to_segment(
                journal.joined([*earlier, journal.only(recent, number == touched)])
            )
        return changed

    def table(self) -> Table:
        if self.kept_preview is None:
            return self.described()[0]
        cells, kept = self.cells(), Preview.model_validate_json(self.kept_preview)
        return Table(cells, kept.columns, self._row_numbers(cells), kept.questions)

    def described(self) -> tuple[Table, Preview]:
        cells = self.cells()
        return described(cells, Declared.model_validate_json(self.declared), self._row_numbers(cells))

    def _row_numbers(self, cells: pl.DataFrame) -> pl.Series | None:
        return pl.Series(positions_of(cells.height, self.erased) + 1) if self.erased else None


def places_of(positions: Array, erased: list[int]) -> Array:
    """Where rows stand in the table, now that the erased ones are gone."""
    return positions - np.searchsorted(erased, positions)


def positions_of(n_rows: int, erased: list[int]) -> Array:
    return np.setdiff1d(np.arange(n_rows + len(erased)), erased, assume_unique=True)[:n_rows]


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
        else RawTable(pl.DataFrame())
    )
    del content
    with ThreadPoolExecutor(1) as beside:
        parquet = beside.submit(to_parquet, source.cells.clone())
        upload = typed(source, options)
    declared, kept = upload.declared.model_dump_json(), upload.preview.model_dump_json()
    return Snapshot(1, parquet.result(), declared, kept), upload.table.n_rows


def preview_of(snapshot: Snapshot) -> str:
    return snapshot.described()[1].model_dump_json()

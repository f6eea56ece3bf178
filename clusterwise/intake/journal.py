"""Posted cells as a frame, with one row for each entry.

A column of the dataset has one frame column for each JSON type that it was sent in, named `type:name`. So the
frame compresses as an upload does, and still tells 1 from "1", and a cell that was emptied from one not sent.
"""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from clusterwise.intake.records import Cells, as_text
from clusterwise.table.table import as_typed

Entry = tuple[int, int, Cells]
"""The version that it made, the row's position, and the cells."""

ROWS_PER_SEGMENT = 2**14
_TYPES = {"bool": pl.Boolean, "int": pl.Int64, "float": pl.Float64, "str": pl.String, "null": pl.Boolean}


def _typed(cell: Any) -> tuple[str, Any]:
    if cell is None:
        return "null", True
    if type(cell) is int and abs(cell) >= 2**53:
        return "str", str(cell)
    return type(cell).__name__, cell


def journal_of(entries: Sequence[Entry]) -> pl.DataFrame:
    sent: dict[tuple[str, str], dict[int, Any]] = defaultdict(dict)
    for row, (_, _, cells) in enumerate(entries):
        for name, cell in cells.items():
            kind, value = _typed(cell)
            sent[kind, name][row] = value
    rows = range(len(entries))
    return pl.DataFrame(
        [
            pl.Series("version", [entry[0] for entry in entries], pl.Int32),
            pl.Series("position", [entry[1] for entry in entries], pl.Int32),
            *(
                pl.Series(f"{kind}:{name}", list(map(values.get, rows)), _TYPES[kind])
                for (kind, name), values in sent.items()
            ),
        ]
    )


def to_segment(journal: pl.DataFrame) -> bytes:
    """Parquet, with each position as the step from the one before, which takes no room."""
    out, position = io.BytesIO(), pl.col("position")
    stepped = journal.with_columns(position.diff().fill_null(position.first()))
    stepped.rechunk().write_parquet(out, compression="zstd", statistics=False)
    return out.getvalue()


def from_segment(segment: bytes, parts: list[str] | None = None) -> pl.DataFrame:
    """With just those of the cells' columns, if any are listed."""
    columns = None if parts is None else ["position", *parts]
    stepped = pl.read_parquet(segment, columns=columns)
    return stepped.with_columns(stepped["position"].cum_sum())


def parts_by_name(columns: Iterable[str]) -> dict[str, list[str]]:
    """The frame columns that hold each of the dataset's."""
    parts = defaultdict(list)
    for column in columns:
        if ":" in column:
            parts[column.partition(":")[2]].append(column)
    return parts


def only(journal: pl.DataFrame, condition: pl.Expr) -> pl.DataFrame:
    """The entries that meet the condition, without the columns that just the others had."""
    kept = journal.filter(condition)
    return kept.drop(part.name for part in kept if ":" in part.name and part.null_count() == kept.height)


def joined(journals: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """In order of position, and then of age."""
    journal = pl.concat(journals, how="diagonal")
    return journal if journal["position"].is_sorted() else journal.sort("position", maintain_order=True)


def latest(journal: pl.DataFrame) -> pl.DataFrame:
    """One entry for each position, with the last that was sent for each cell. The journal is in order."""
    positions = journal["position"]
    is_repeated = ((positions == positions.shift()) | (positions == positions.shift(-1))).fill_null(False)
    if not is_repeated.any():
        return journal
    last_sent = [
        pl.col(parts).filter(pl.any_horizontal(pl.col(parts).is_not_null())).last()
        for parts in parts_by_name(journal.columns).values()
    ]
    merged = journal.filter(is_repeated).group_by("position").agg(pl.col("version").last(), *last_sent)
    return joined([journal.filter(~is_repeated), merged])


def cells_of(entry: dict[str, Any]) -> Cells:
    """A row of the frame, as it was sent."""
    sent = ((*part.partition(":"), value) for part, value in entry.items() if value is not None)
    return {name: None if kind == "null" else value for kind, colon, name, value in sent if colon}


def column_from(name: str, parts: list[pl.Series]) -> pl.Series:
    """Numbers stay numbers if all cells are; otherwise each becomes text."""
    filled = [part for part in parts if not part.name.startswith("null:") and part.null_count() < len(part)]
    if len(filled) <= 1:
        return filled[0].alias(name) if filled else pl.Series(name, dtype=pl.String).clear(len(parts[0]))
    if not all(part.dtype.is_numeric() for part in filled):
        filled = [_as_text(part) for part in filled]
    return pl.select(pl.coalesce(filled)).to_series().alias(name)


def _as_text(part: pl.Series) -> pl.Series:
    if part.dtype.is_float():
        return pl.Series(part.name, list(map(as_text, part)), pl.String)
    return part.cast(pl.String)


def applied(uploaded: pl.DataFrame, journal: pl.DataFrame, places: pl.Series) -> pl.DataFrame:
    """The upload with a `latest` journal written into it. Entries whose places are past its end follow it."""
    if journal.is_empty():
        return uploaded
    n_updates = int((places < uploaded.height).sum())
    by_name, columns = parts_by_name(journal.columns), []
    for name in dict.fromkeys([*uploaded.columns, *by_name]):
        if name not in by_name:
            columns.append(uploaded[name].extend_constant(None, journal.height - n_updates))
            continue
        parts = [journal[part] for part in by_name[name]]
        new = column_from(name, parts)
        old, new = _one_type(uploaded.get_column(name, default=new.clear(uploaded.height)), new)
        if n_updates:
            was_sent = pl.select(
                pl.any_horizontal(p.head(n_updates).is_not_null() for p in parts)
            ).to_series()
            if was_sent.any():
                old = old.scatter(
                    places.head(n_updates).filter(was_sent), new.head(n_updates).filter(was_sent)
                )
        columns.append(pl.concat([old, new.slice(n_updates)]))
    return pl.DataFrame(columns)


def _one_type(old: pl.Series, new: pl.Series) -> tuple[pl.Series, pl.Series]:
    if old.dtype == new.dtype or new.is_null().all():
        return old, new.cast(old.dtype)
    if old.dtype.is_float() and new.dtype.is_numeric():
        return old, new.cast(old.dtype)
    return as_typed(old), as_typed(new)

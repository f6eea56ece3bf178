"""Finding a posted row by its key. Pages and segments hold all up to the ledger's version; entries, the rest."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import polars as pl
from pydantic_core import from_json
from sqlalchemy import Connection, Row, bindparam, func, select

from clusterwise.intake import journal
from clusterwise.intake.indexing import Index
from clusterwise.intake.key_pages import KeyedRow, KeyPage
from clusterwise.intake.posting import Ledger
from clusterwise.intake.records import Cells
from clusterwise.store import datasets
from clusterwise.store.schema import dataset_keys, dataset_rows, dataset_segments
from clusterwise.store.schema import datasets as dataset_table

# Compacting reads the whole dataset, so it waits for this many entries, and for this share of the rows.
MIN_ENTRIES, MIN_SHARE = 200, 0.002
_VALUES_PER_QUERY = 5000

_ENTRIES_BY = {
    name: select(dataset_rows).where(
        dataset_rows.c.dataset_id == bindparam("dataset"),
        dataset_rows.c[name].in_(bindparam("wanted", expanding=True)),
    )
    for name in ("key", "response", "position")
}
_OWN_PAGES = dataset_keys.c.dataset_id == bindparam("dataset")
_FIRST_KEY = dataset_keys.c.first_key
# The page that would hold a key, and where the next one starts.
_PAGE = select(
    select(dataset_keys.c.page)
    .where(_OWN_PAGES, bindparam("wanted") >= _FIRST_KEY)
    .order_by(_FIRST_KEY.desc())
    .limit(1)
    .scalar_subquery(),
    select(_FIRST_KEY)
    .where(_OWN_PAGES, bindparam("wanted") < _FIRST_KEY)
    .order_by(_FIRST_KEY)
    .limit(1)
    .scalar_subquery(),
)


def ledger_of(connection: Connection, dataset_id: str) -> Ledger | None:
    stored = connection.scalar(select(dataset_table.c.ledger).filter_by(id=dataset_id))
    return Ledger.model_validate_json(stored) if stored else None


def due(connection: Connection) -> list[str]:
    """The datasets whose entries are worth compacting."""
    counts = select(dataset_rows.c.dataset_id, func.count().label("n")).group_by(dataset_rows.c.dataset_id)
    many = counts.having(func.count() >= MIN_ENTRIES).subquery()
    found = select(dataset_table.c.id).join(many, many.c.dataset_id == dataset_table.c.id)
    return list(connection.scalars(found.where(many.c.n / MIN_SHARE >= dataset_table.c.n_rows)))


def install(connection: Connection, dataset_id: str, index: Index) -> bool:
    """False if it has been overtaken by a correction, an erasure or another index. Rows may have been posted."""
    version, ledger = datasets.lock(connection, dataset_id).version, ledger_of(connection, dataset_id)
    if index.declared is None:
        if ledger is None or ledger.version != index.ledger.version:
            return False
    elif ledger or version != index.version:
        return False
    else:
        datasets.declare(connection, dataset_id, version, index.declared, None)
    datasets.drop_index(connection, dataset_id)
    if index.pages:
        pages = [{"dataset_id": dataset_id, "first_key": first, "page": page} for first, page in index.pages]
        connection.execute(dataset_keys.insert(), pages)
    write_segments(connection, dataset_id, index.segments)
    compacted = dataset_rows.delete().filter_by(dataset_id=dataset_id)
    connection.execute(compacted.where(dataset_rows.c.version <= index.version))
    ledger = (ledger or index.ledger).model_copy(update={"version": index.version})
    datasets.set_ledger(connection, dataset_id, ledger.model_dump_json())
    if index.preview:
        datasets.keep_preview(connection, dataset_id, index.version, index.preview)
    return True


def write_segments(connection: Connection, dataset_id: str, segments: dict[int, bytes]) -> None:
    """An empty one is deleted."""
    for number, parquet in segments.items():
        connection.execute(dataset_segments.delete().filter_by(dataset_id=dataset_id, number=number))
        if parquet:
            connection.execute(
                dataset_segments.insert(), {"dataset_id": dataset_id, "number": number, "parquet": parquet}
            )


def entries_by(connection: Connection, dataset_id: str, by: str, values: Sequence[Any]) -> Iterator[Row[Any]]:
    """Those with any one value come oldest first."""
    for start in range(0, len(values), _VALUES_PER_QUERY):
        wanted = {"dataset": dataset_id, "wanted": values[start : start + _VALUES_PER_QUERY]}
        yield from sorted(connection.execute(_ENTRIES_BY[by], wanted), key=lambda entry: entry.version)


def find(connection: Connection, dataset_id: str, by: str, keys: Iterable[str | None]) -> dict[str, KeyedRow]:
    """The rows of those keys that are known. `by` is `key` or `response`."""
    wanted, found = sorted({key for key in keys if key}), {}
    page, following = None, b""
    for key in wanted:
        if following is not None and key.encode() >= following:
            stored, following = connection.execute(
                _PAGE, {"dataset": dataset_id, "wanted": key.encode()}
            ).one()
            page = KeyPage(stored) if stored else None
        if page and (row := page.find(key)):
            found[key] = row
    for entry in entries_by(connection, dataset_id, by, [key.encode() for key in wanted]):
        key = getattr(entry, by).decode()
        before = found.get(key) or KeyedRow(entry.position, False, False)
        is_shared = before.is_shared or before.position != entry.position
        found[key] = KeyedRow(entry.position, is_shared, before.has_response or entry.response is not None)
    return found


def posted_cells(
    connection: Connection, dataset_id: str, positions: Collection[int], names: Collection[str]
) -> dict[int, Cells]:
    """For each of those rows, what was last posted to at least the named cells."""
    cells: dict[int, Cells] = {position: {} for position in positions}
    for number, wanted in groupby(sorted(cells), lambda position: position // journal.ROWS_PER_SEGMENT):
        stored = select(dataset_segments.c.parquet).filter_by(dataset_id=dataset_id, number=number)
        if parquet := connection.scalar(stored):
            parts = journal.parts_by_name(pl.read_parquet_schema(parquet))
            entries = journal.from_segment(parquet, [part for name in names for part in parts[name]])
            for row in entries.filter(pl.col("position").is_in(list(wanted))).iter_rows(named=True):
                cells[row["position"]] |= journal.cells_of(row)
    for entry in entries_by(connection, dataset_id, "position", list(cells)):
        cells[entry.position] |= from_json(entry.cells)
    return cells

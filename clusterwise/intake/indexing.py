"""Reads a whole dataset once, so that posts need not: fixes its key, indexes its rows and compacts its entries."""

from dataclasses import dataclass

import polars as pl

from clusterwise.intake.key_pages import pages_of
from clusterwise.intake.options import Declared
from clusterwise.intake.platforms import RESPONSE_ID
from clusterwise.intake.posting import KEY_SEPARATOR, Ledger, Post
from clusterwise.intake.purposes import find_purposes
from clusterwise.intake.records import frame_of
from clusterwise.intake.snapshot import Snapshot, positions_of
from clusterwise.table.table import Column, Table, as_typed


@dataclass(frozen=True)
class Index:
    version: int
    ledger: Ledger
    declared: str | None
    """With the key and the readings pinned, so that later rows cannot change them. None if the ledger was kept."""
    pages: list[tuple[bytes, bytes]]
    segments: dict[int, bytes]
    preview: str | None = None


def build_index(snapshot: Snapshot, first_post: Post | None = None) -> Index:
    """Before the first post, and after a correction or an erasure. An empty dataset's `first_post` shows its key."""
    table, declared = snapshot.table(), Declared.model_validate_json(snapshot.declared)
    given = set(table.given.columns)
    checked = [c for c in table.columns if c.type in ("number", "ordinal", "datetime") or c.codes]
    awaited = [name for name in (declared.table.id, declared.table.time) if name and name not in given]
    ledger = Ledger(
        version=snapshot.version,
        n_erased=len(snapshot.erased),
        names=[*table.given.columns, *awaited],
        id=None,
        time=None,
        readings={c.name: c.reading() for c in checked if c.role != "id" and c.name in given},
        columns={c.name: _for_scoring(c, table.cells[c.name], declared) for c in table.columns},
        shared=declared.table,
        chosen=[
            *(pl.read_parquet_schema(snapshot.parquet) if snapshot.parquet else ()),
            *(name for name, options in declared.columns.items() if options.role),
        ],
    )
    key = _key_columns(table, declared, ledger, first_post)
    ledger.id, ledger.time = key["id"] or None, key["time"] or None
    ledger.has_times = any(c.name == ledger.time and c.n_valid for c in table.columns)
    declared.table = declared.table.model_copy(update=key)
    categories = {
        name: reading
        for name, reading in declared.settled.items()
        if not reading.codes and reading.type == "category"
    }
    declared.settled = categories | {c.name: c.reading() for c in checked if _worth_settling(c, declared)}
    pages = _pages(table, ledger, snapshot.erased)
    return Index(snapshot.version, ledger, declared.model_dump_json(), pages, snapshot.compacted())


def extend_index(snapshot: Snapshot, ledger: Ledger) -> Index:
    """Takes in the entries since the ledger's version. Later posts are checked as those were."""
    table, preview = snapshot.described()
    pages = _pages(table, ledger, snapshot.erased)
    return Index(snapshot.version, ledger, None, pages, snapshot.compacted(), preview.model_dump_json())


def _for_scoring(column: Column, cells: pl.Series, declared: Declared) -> Column:
    """Leaves open what the cells so far do not show: there a declaration counts, or else the model's reading."""
    kept = Column(**dict(column.reading()), suspect_codes=column.suspect_codes)
    if column.codes or column.aliases or column.decimal != "." or column.type == "datetime":
        return kept
    if column.type == "number" and as_typed(cells).str.contains(".", literal=True).any():
        return kept
    options = declared.columns.get(column.name)
    mark = (options.decimal if options else None) or declared.table.decimal
    if mark and (column.type == "number" or not column.n_valid):
        return kept.model_copy(update={"type": "number", "decimal": mark})
    return kept.model_copy(update={"type": "category", "levels": None})


def _worth_settling(column: Column, declared: Declared) -> bool:
    options = declared.columns.get(column.name)
    is_declared = options is not None and bool(options.type or options.levels)
    return not column.problem and not is_declared and (bool(column.codes) or column.decimal == ",")


def _key_columns(table: Table, declared: Declared, ledger: Ledger, first_post: Post | None) -> dict[str, str]:
    """The id and the time. Empty means that there is none, whatever columns come later."""
    found = {"id": table.usual("id"), "time": table.usual("time")}
    if first_post and first_post.is_hook:
        # A survey's question that happens to be called "id" or "date" must not merge or split its respondents.
        found = found if found["id"] else {"id": RESPONSE_ID, "time": None}
    elif first_post:
        records = [{ledger.spelling(name): cell for name, cell in row.items()} for row in first_post.records]
        names = dict.fromkeys([*table.given.columns, *(name for record in records for name in record)])
        usual = find_purposes(frame_of(records, list(names)), declared)
        found = {"id": usual.get("id"), "time": usual.get("time")}
    given = {"id": declared.table.id, "time": declared.table.time}
    return {part: (found[part] or "") if name is None else name for part, name in given.items()}


def _pages(table: Table, ledger: Ledger, erased: list[int]) -> list[tuple[bytes, bytes]]:
    def ids(name: str | None) -> pl.Series:
        return (
            table.ids(name)
            if name and name in table.given
            else pl.Series(dtype=pl.String).clear(table.n_rows)
        )

    if not table.n_rows:
        return []
    times: pl.Series | str = ""
    if ledger.time and ledger.time in table.given:
        cells = table.given[ledger.time].to_list()
        texts = {cell: ledger.time_text(cell) for cell in set(cells)}
        times = pl.Series([texts[cell] for cell in cells])
    responses = ids(ledger.spelling(RESPONSE_ID))
    rows = pl.DataFrame(
        {"position": positions_of(table.n_rows, erased), "has_response": responses.is_not_null()}
    )
    keys = [ids(ledger.id) + KEY_SEPARATOR + times]
    if not ledger.is_keyed_by_response:
        keys.append(KEY_SEPARATOR + responses)
    return pages_of(pl.concat(rows.with_columns(key=each) for each in keys))

"""Posted rows: each is one appended entry and one look-up, however large the dataset."""

from dataclasses import dataclass
from typing import Any, TypedDict

from pydantic_core import to_json
from sqlalchemy import Connection

from clusterwise.errors import ConflictError
from clusterwise.intake import platforms, signs
from clusterwise.intake.indexing import build_index
from clusterwise.intake.options import BYTES_PER_CELL, ReadLimits
from clusterwise.intake.posting import Ledger, Post, id_text
from clusterwise.intake.records import Cells
from clusterwise.store import dataset_index, datasets, erased_responses
from clusterwise.store.schema import dataset_rows
from clusterwise.table.cells import fold, spelled

OTHER_ANSWERS = "other_answers"
MAX_PUBLIC_COLUMNS = 500
MAX_PUBLIC_SHARE = 1 / 32
"""Of the cells that the memory limit allows."""

_CALENDAR = ("month", "day", "quarter", "year", "date", "datetime", "timestamp")
_MEND = "If a respondent has several rows, PATCH the dataset's `time` with the column that tells them apart."


class NeedsIndexError(Exception):
    """Build one outside the transaction, install it, and come back."""


class Receipt(TypedDict):
    version: int
    n_rows: int
    added: int
    updated: int
    unchanged: int


@dataclass(frozen=True)
class _Write:
    cells: Cells
    position: int | None = None
    """None for a new row."""


def add(connection: Connection, dataset_id: str, post: Post, limits: ReadLimits) -> Receipt:
    """All of the rows or none."""
    dataset = datasets.lock(connection, dataset_id)
    if post.is_hook and erased_responses.holds(connection, dataset, post.records[0][platforms.RESPONSE_ID]):
        if post.is_public:
            raise _taken(f"{platforms.RESPONSE_ID} {post.records[0][platforms.RESPONSE_ID][:80]!r}")
        return Receipt(version=dataset.version, n_rows=dataset.n_rows, added=0, updated=0, unchanged=1)
    if dataset.ledger:
        ledger = Ledger.model_validate_json(dataset.ledger)
    elif dataset.n_rows:
        raise NeedsIndexError
    else:  # in this transaction, so that a post that is refused fixes no key
        index = build_index(datasets.snapshot(connection, dataset_id), post)
        dataset_index.install(connection, dataset_id, index)
        ledger = index.ledger

    records = [ledger.checked(record, number, post) for number, record in enumerate(post.records, start=1)]
    if post.is_public or post.is_hook:
        records = _within_room(records, ledger, _room(dataset.n_rows + len(records), post, limits))
    writes = (_response_writes if post.is_hook else _row_writes)(
        connection, dataset_id, ledger, records, post
    )
    added = sum(write.position is None for write in writes)
    version, n_rows = dataset.version + bool(writes), dataset.n_rows + added
    if writes:
        names = list(dict.fromkeys([*ledger.names, *(name for write in writes for name in write.cells)]))
        limits.check_shape(n_rows, len(names))
        _append(connection, dataset_id, ledger, writes, version, dataset.n_rows + ledger.n_erased)
        grown = ledger.model_copy(update={"names": names})
        changes = {"ledger": grown.model_dump_json()} if len(names) > len(ledger.names) else {}
        datasets.update(connection, dataset_id, version=version, n_rows=n_rows, **changes)
    return Receipt(
        version=version,
        n_rows=n_rows,
        added=added,
        updated=len(writes) - added,
        unchanged=len(records) - len(writes),
    )


def _append(
    connection: Connection, dataset_id: str, ledger: Ledger, writes: list[_Write], version: int, end: int
) -> None:
    """`end` is the first position that was never used."""
    entries = []
    for write in writes:
        key, response = ledger.key(write.cells), ledger.response_key(write.cells)
        entries.append(
            {
                "dataset_id": dataset_id,
                "version": version,
                "position": end if write.position is None else write.position,
                "key": key and key.encode(),
                "response": response and response.encode(),
                "cells": to_json(write.cells).decode(),
            }
        )
        end += write.position is None
    connection.execute(dataset_rows.insert(), entries)


def _room(n_rows: int, post: Post, limits: ReadLimits) -> int:
    """How many columns such a post may bring the dataset to. Every row pays for each, answered or not."""
    affordable = limits.memory_bytes // BYTES_PER_CELL // n_rows
    if post.is_public:
        return min(int(affordable * MAX_PUBLIC_SHARE), MAX_PUBLIC_COLUMNS, limits.max_columns - 1)
    return min(affordable // 4, limits.max_columns - 1)


def _within_room(records: list[Cells], ledger: Ledger, room: int) -> list[Cells]:
    """The answers for which no column can be added go in one, as JSON. So none is refused, and none lost."""
    own = {ledger.id, ledger.time, platforms.RESPONSE_ID, platforms.FINISHED, platforms.UPDATED_AT}
    known = set(ledger.names)
    new = [name for name in dict.fromkeys(name for cells in records for name in cells) if name not in known]
    left_over = set(new[max(room - len(known), 0) :]) - own
    if not left_over:
        return records
    left_over.add(OTHER_ANSWERS)
    kept = [{name: cell for name, cell in cells.items() if name not in left_over} for cells in records]
    for within, cells in zip(kept, records, strict=True):
        if others := {name: cell for name, cell in cells.items() if name in left_over}:
            within[OTHER_ANSWERS] = to_json(others).decode()
    return kept


def _row_writes(
    connection: Connection, dataset_id: str, ledger: Ledger, records: list[Cells], post: Post
) -> list[_Write]:
    keys = [ledger.key(cells) for cells in records]
    found = dataset_index.find(connection, dataset_id, "key", keys)
    names = {name for cells in records for name in cells}
    positions = [] if post.is_public else [row.position for row in found.values()]
    before = dataset_index.posted_cells(connection, dataset_id, positions, names)
    occasion = _occasion(ledger, names) if found else None
    writes, seen = [], dict[str | None, Cells]()
    for number, (key, cells) in enumerate(zip(keys, records, strict=True), start=1):
        if key and key in seen:
            if seen[key] != cells:
                raise ConflictError(
                    f"Row {number} repeats {_key_words(ledger, cells)} of an earlier row. {_MEND}", "rows"
                )
            continue
        seen[key] = cells
        if not (row := found.get(key or "")):
            writes.append(_Write(cells))
        elif post.is_public:  # whatever the cells, or the answer would confirm a guess at them
            raise _taken(_key_words(ledger, cells))
        elif row.is_shared:
            raise ConflictError(f"Several rows have {_key_words(ledger, cells)}. {_MEND}", "rows")
        elif _changes(cells, before[row.position]):
            if occasion:
                _require_same_occasion(ledger, occasion, cells, before[row.position])
            writes.append(_Write(cells, row.position))
    return writes


def _occasion(ledger: Ledger, names: set[str]) -> str | None:
    """A posted column such as `wave`, which says that a respondent has several rows, where the key has no time."""
    unsettled = (name for name in sorted(names.difference(ledger.chosen)) if fold(name) not in _CALENDAR)
    return None if ledger.time else signs.purposes_by_name(unsettled, lambda *_: False).get("time")


def _require_same_occasion(ledger: Ledger, name: str, cells: Cells, before: Cells) -> None:
    old, new = ledger.time_text(before.get(name)), ledger.time_text(cells.get(name))
    if old and new and old != new:
        raise ConflictError(
            f"The row with {_key_words(ledger, cells)} is of {name} {old[:80]}, and {name} {new[:80]} would overwrite "
            f"it, as {name!r} is not part of the dataset's key. To keep both, PATCH the dataset's `time` with "
            f"{name!r}. To overwrite, PATCH that column's `role` with 'metadata'.",
            "rows",
        )


def _response_writes(
    connection: Connection, dataset_id: str, ledger: Ledger, records: list[Cells], post: Post
) -> list[_Write]:
    """A response has one row, and a row one response. A new one fills the row of its key if none has yet."""
    [cells] = records
    response = ledger.response_key(cells) or ""
    if ledger.id and not id_text(cells.get(ledger.id)):
        cells = {name: cell for name, cell in cells.items() if name != ledger.id}
    if row := dataset_index.find(connection, dataset_id, "response", [response]).get(response):
        if post.is_public:
            raise _taken(f"{platforms.RESPONSE_ID} {post.records[0][platforms.RESPONSE_ID][:80]!r}")
        stamps = {name: ledger.spelling(name) for name in (platforms.FINISHED, platforms.UPDATED_AT)}
        before = dataset_index.posted_cells(
            connection, dataset_id, [row.position], {*cells, *stamps.values()}
        )
        stored = before[row.position]
        if platforms.is_outdated(post.records[0], {name: stored.get(own) for name, own in stamps.items()}):
            return []
        return [_Write(cells, row.position)] if _changes(cells, stored) else []
    if (key := ledger.key(cells)) is None:
        return [_Write(cells | ({ledger.id: post.records[0][platforms.RESPONSE_ID]} if ledger.id else {}))]
    row = dataset_index.find(connection, dataset_id, "key", [key]).get(key)
    if row and post.is_public:
        raise _taken(_key_words(ledger, cells))
    return [_Write(cells, row.position if row and not (row.is_shared or row.has_response) else None)]


def _changes(cells: Cells, before: Cells) -> bool:
    def differ(new: Any, old: Any) -> bool:
        return new != old or isinstance(new, bool) != isinstance(old, bool)

    return any(name not in before or differ(cell, before[name]) for name, cell in cells.items())


def _taken(key_words: str) -> ConflictError:
    return ConflictError(f"There is already a row with {key_words}, and this key cannot change it.", "rows")


def _key_words(ledger: Ledger, cells: Cells) -> str:
    return " and ".join(
        f"{name} {spelled(cells.get(name))[:80]!r}" for name in (ledger.id, ledger.time) if name
    )

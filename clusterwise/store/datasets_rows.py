"""Posted rows: each is one appended entry and one look-up, however large the dataset."""

from typing import Any, TypedDict

from pydantic_core import to_json
from sqlalchemy import Connection, Row, bindparam, select

from clusterwise.errors import ConflictError
from clusterwise.intake.options import ReadLimits
from clusterwise.intake.posting import SEVERAL, Index, Ledger, Post, find_in_page
from clusterwise.intake.records import Cells
from clusterwise.store import datasets
from clusterwise.store.schema import dataset_keys, dataset_rows
from clusterwise.store.schema import datasets as dataset_table
from clusterwise.table.cells import spelled

_LAST_ENTRY = (
    select(dataset_rows.c.position, dataset_rows.c.cells)
    .where(dataset_rows.c.dataset_id == bindparam("dataset"), dataset_rows.c.key == bindparam("wanted"))
    .where(dataset_rows.c.version > bindparam("indexed"))
    .order_by(dataset_rows.c.version.desc())
    .limit(1)
)
_PAGE = (
    select(dataset_keys.c.page)
    .where(dataset_keys.c.dataset_id == bindparam("dataset"), dataset_keys.c.first_key <= bindparam("wanted"))
    .order_by(dataset_keys.c.first_key.desc())
    .limit(1)
)


class NeedsIndexError(Exception):
    """Build one from the present version, outside the transaction, and come back with it."""


class Receipt(TypedDict):
    version: int
    n_rows: int
    added: int
    updated: int
    unchanged: int


def add(
    connection: Connection, dataset_id: str, post: Post, limits: ReadLimits, index: Index | None
) -> Receipt:
    """All of the rows or none."""
    dataset = datasets.lock(connection, dataset_id)
    ledger = _ledger(connection, dataset, post, index)
    entries: list[dict[str, Any]] = []
    seen: dict[bytes | None, str] = {}
    n_rows = dataset.n_rows
    for number, record in enumerate(post.records, start=1):
        cells = ledger.checked(record, number, post)
        key, text = ledger.key(cells), to_json(cells).decode()
        if key and key in seen and seen[key] != text:
            raise ConflictError(
                f"Row {number} repeats {_key_words(ledger, cells)} of an earlier row. {_MEND}", "rows"
            )
        position, last_text = _find(connection, dataset_id, ledger, key) if key else (None, None)
        if key and text in (last_text, seen.get(key)):
            continue
        seen[key] = text
        if position is None:
            position, n_rows = n_rows + ledger.n_erased, n_rows + 1
        elif not post.may_overwrite:
            raise ConflictError(
                f"There is already a row with {_key_words(ledger, cells)}, and this key cannot change it.",
                "rows",
            )
        elif position == SEVERAL:
            raise ConflictError(f"Several rows have {_key_words(ledger, cells)}. {_MEND}", "rows")
        entries.append({"position": position, "key": key, "cells": text})

    version = dataset.version + bool(entries)
    if entries:
        new_names = ledger.new_names(post)
        limits.check_shape(n_rows, len(ledger.names) + len(new_names))
        connection.execute(
            dataset_rows.insert(), [{"dataset_id": dataset_id, "version": version, **e} for e in entries]
        )
        ledger.names += new_names
        changes = {"ledger": ledger.model_dump_json()} if new_names else {}
        datasets.update(connection, dataset_id, version=version, n_rows=n_rows, **changes)
    added = n_rows - dataset.n_rows
    return Receipt(
        version=version,
        n_rows=n_rows,
        added=added,
        updated=len(entries) - added,
        unchanged=len(post.records) - len(entries),
    )


_MEND = "If a respondent has several rows, PATCH the dataset's `time` with the column that tells them apart."


def _key_words(ledger: Ledger, cells: Cells) -> str:
    return " and ".join(
        f"{name} {spelled(cells.get(name))[:80]!r}" for name in (ledger.id, ledger.time) if name
    )


def kept_ledger(connection: Connection, dataset_id: str, post: Post) -> Ledger | None:
    return _suited(connection.scalar(select(dataset_table.c.ledger).filter_by(id=dataset_id)), post)


def _suited(stored: str | None, post: Post) -> Ledger | None:
    return ledger if stored and (ledger := Ledger.model_validate_json(stored)).suits(post) else None


def _ledger(connection: Connection, dataset: Row[Any], post: Post, index: Index | None) -> Ledger:
    if ledger := _suited(dataset.ledger, post):
        return ledger
    if index is None or index.ledger.version != dataset.version:
        raise NeedsIndexError
    datasets.drop_index(connection, dataset.id)
    if index.pages:
        pages = [{"dataset_id": dataset.id, "first_key": first, "page": page} for first, page in index.pages]
        connection.execute(dataset_keys.insert(), pages)
    datasets.declare(connection, dataset.id, dataset.version, index.declared, None)
    datasets.update(connection, dataset.id, ledger=index.ledger.model_dump_json())
    return index.ledger


def _find(
    connection: Connection, dataset_id: str, ledger: Ledger, key: bytes
) -> tuple[int | None, str | None]:
    """The row's position, and what was last posted to it."""
    wanted = {"dataset": dataset_id, "wanted": key}
    if entry := connection.execute(_LAST_ENTRY, {**wanted, "indexed": ledger.version}).first():
        return entry.position, entry.cells
    page = connection.scalar(_PAGE, wanted)
    return (find_in_page(page, key) if page else None), None

"""Datasets and their versions."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from clusterwise.errors import ConflictError, NotFoundError
from clusterwise.intake.snapshot import Snapshot
from clusterwise.store.database import upsert
from clusterwise.store.paging import matching, page
from clusterwise.store.schema import (
    dataset_cells,
    dataset_keys,
    dataset_rows,
    dataset_segments,
    dataset_versions,
    datasets,
    new_id,
)

_SHOWN = [datasets.c[name] for name in ("id", "name", "version", "n_rows", "created_at", "updated_at")]

# Built once, as every job reads them, and building a statement takes longer than running it.
_BY_ID = select(*_SHOWN).filter_by(id=bindparam("dataset"))
_DECLARED = (
    select(dataset_versions)
    .filter_by(dataset_id=bindparam("dataset"))
    .where(dataset_versions.c.version <= bindparam("version"))
    .order_by(dataset_versions.c.version.desc())
    .limit(1)
)
_CELLS = select(dataset_cells).filter_by(dataset_id=bindparam("dataset"))
_ENTRIES = (
    select(dataset_rows.c.version, dataset_rows.c.position, dataset_rows.c.cells)
    .filter_by(dataset_id=bindparam("dataset"))
    .where(dataset_rows.c.version <= bindparam("version"))
    .order_by("version", "position")
)
_SEGMENTS = (
    select(dataset_segments.c.parquet)
    .filter_by(dataset_id=bindparam("dataset"))
    .order_by(dataset_segments.c.number)
)


def create(
    connection: Connection,
    workspace_id: str,
    name: str | None,
    first: Snapshot,
    n_rows: int,
    decoded_bytes: int | None,
) -> str:
    dataset_id = new_id("dataset")
    row = {"id": dataset_id, "workspace_id": workspace_id, "name": name, "version": 1, "n_rows": n_rows}
    connection.execute(datasets.insert(), {**row, "decoded_bytes": decoded_bytes})
    connection.execute(
        dataset_cells.insert(), {"dataset_id": dataset_id, "erased": [], "parquet": first.parquet}
    )
    declare(connection, dataset_id, 1, first.declared, first.kept_preview)
    return dataset_id


def _found(row: Row[Any] | None, dataset_id: str) -> Row[Any]:
    if row is None:
        raise NotFoundError(f"There is no dataset {dataset_id!r}.")
    return row


def get(connection: Connection, dataset_id: str) -> Row[Any]:
    return _found(connection.execute(_BY_ID, {"dataset": dataset_id}).first(), dataset_id)


def lock(connection: Connection, dataset_id: str, against_jobs: bool = False) -> Row[Any]:
    """The whole row. Other writers of this dataset wait until the transaction ends."""
    query = select(datasets).filter_by(id=dataset_id).with_for_update(key_share=not against_jobs)
    return _found(connection.execute(query).first(), dataset_id)


def update(connection: Connection, dataset_id: str, **values: Any) -> None:
    connection.execute(datasets.update().filter_by(id=dataset_id).values(**values))


def listing(
    connection: Connection, workspace_id: str, limit: int, cursor: str | None, search: str | None
) -> tuple[list[Row[Any]], str | None]:
    query = select(*_SHOWN).filter_by(workspace_id=workspace_id).where(*matching(search, datasets.c.name))
    return page(connection, query, limit, cursor)


def delete(connection: Connection, dataset_id: str) -> None:
    """With its jobs, results, models and publishable keys."""
    connection.execute(datasets.delete().filter_by(id=dataset_id))


def hook_owner(connection: Connection, dataset_id: str) -> Row[Any, Any] | None:
    query = select(datasets.c.workspace_id, datasets.c.hook_token).filter_by(id=dataset_id)
    return connection.execute(query).first()


def declare(
    connection: Connection, dataset_id: str, version: int, declared: str, preview: str | None
) -> None:
    """Declarations that only pin what was detected may replace a version's own; its preview stays."""
    row = {"dataset_id": dataset_id, "version": version, "declared": declared, "preview": preview}
    insert = upsert(connection, dataset_versions).values(row)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["dataset_id", "version"], set_={"declared": declared})
    )


def declarations(connection: Connection, dataset_id: str, version: int) -> tuple[str, str | None]:
    """What is declared at a version, and its preview if that is kept."""
    row = _found(
        connection.execute(_DECLARED, {"dataset": dataset_id, "version": version}).first(), dataset_id
    )
    return row.declared, row.preview if row.version == version else None


def snapshot(connection: Connection, dataset_id: str, version: int | None = None) -> Snapshot:
    latest = get(connection, dataset_id).version
    if version is not None and not 1 <= version <= latest:
        raise NotFoundError(f"Dataset {dataset_id!r} has versions 1 to {latest}, not {version}.", "version")
    version = version or latest
    cells = _found(connection.execute(_CELLS, {"dataset": dataset_id}).first(), dataset_id)
    posted = [
        tuple(entry) for entry in connection.execute(_ENTRIES, {"dataset": dataset_id, "version": version})
    ]
    declared, kept = declarations(connection, dataset_id, version)
    return Snapshot(
        version, cells.parquet, declared, kept, posted, cells.erased, segments(connection, dataset_id)
    )


def segments(connection: Connection, dataset_id: str) -> list[bytes]:
    return list(connection.scalars(_SEGMENTS, {"dataset": dataset_id}))


def erased(connection: Connection, dataset_id: str) -> list[int]:
    return connection.execute(select(dataset_cells.c.erased).filter_by(dataset_id=dataset_id)).scalar_one()


def keep_preview(connection: Connection, dataset_id: str, version: int, preview: str) -> None:
    """In place of earlier ones, which can be worked out again. The caller has seen that nobody was erased since."""
    declared = declarations(connection, dataset_id, version)[0]
    own = dataset_versions.c.dataset_id == dataset_id
    earlier = select(dataset_versions).where(own, dataset_versions.c.version < version)
    last = connection.execute(earlier.order_by(dataset_versions.c.version.desc()).limit(2)).all()
    if len(last) == 2 and last[0].declared == last[1].declared:  # it is there only for its preview
        connection.execute(dataset_versions.delete().where(own).filter_by(version=last[0].version))
    declare(connection, dataset_id, version, declared, None)
    connection.execute(
        dataset_versions.update().where(own).filter_by(version=version).values(preview=preview)
    )


def correct(connection: Connection, dataset_id: str, basis: Snapshot, declared: str, preview: str) -> int:
    """Make a new version from a correction that was worked out on `basis`. Rows may have arrived since."""
    version = lock(connection, dataset_id).version
    if declarations(connection, dataset_id, version)[0] != basis.declared:
        raise ConflictError("The dataset was corrected by another request meanwhile. Send this one again.")
    declare(connection, dataset_id, version + 1, declared, preview if version == basis.version else None)
    update(connection, dataset_id, version=version + 1)
    drop_index(connection, dataset_id)
    return version + 1


def drop_index(connection: Connection, dataset_id: str) -> None:
    connection.execute(dataset_keys.delete().filter_by(dataset_id=dataset_id))
    set_ledger(connection, dataset_id, None)


def set_ledger(connection: Connection, dataset_id: str, ledger: str | None) -> None:
    """Indexing is no change to the dataset, so it does not put off its expiry."""
    update(connection, dataset_id, ledger=ledger, updated_at=datasets.c.updated_at)

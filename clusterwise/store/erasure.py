"""Removing one respondent from every version of a dataset and from every result table."""

import io
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection, Row, select

from clusterwise.errors import NotFoundError
from clusterwise.intake.records import as_text
from clusterwise.intake.snapshot import Snapshot, places_of, positions_of, to_parquet
from clusterwise.store import datasets, results
from clusterwise.store import jobs as job_store
from clusterwise.store.schema import dataset_cells, dataset_rows, dataset_versions, jobs, result_tables
from clusterwise.table.table import Table, as_typed
from clusterwise.types import Array


def erase(connection: Connection, dataset_id: str, respondent: str, column: str | None) -> tuple[int, int]:
    """The numbers of rows and of jobs changed. `column` holds the respondent's id; by default, the dataset's."""
    dataset = datasets.lock(connection, dataset_id, against_jobs=True)
    snapshot = datasets.snapshot(connection, dataset_id)
    table, uploaded = snapshot.table(), snapshot.uploaded()
    column = table.column(column, "column").name if column else table.usual("id")
    places = _places(snapshot, table, uploaded, respondent.strip(), column)
    if not len(places):
        where = f"{column} {respondent!r}" if column else f"the number {respondent!r}"
        raise NotFoundError(f"No row of this dataset has {where}.")

    job_store.restart_active(connection, dataset_id)
    all_jobs = connection.execute(select(jobs).filter_by(dataset_id=dataset_id).order_by(jobs.c.id)).all()
    specs = {job.id: job.spec for job in all_jobs}
    n_jobs = 0
    for job in all_jobs:
        id_column = (specs.get(job.source_id, job.spec).get("data") or {}).get("id")
        ids = table.ids(id_column if id_column and id_column in table.cells else table.usual("id"))
        n_jobs += _erase_from_job(connection, job, places, _only_at(ids, places))

    positions = positions_of(table.n_rows, snapshot.erased)[places].tolist()
    kept = {"erased": sorted(snapshot.erased + positions), "parquet": to_parquet(_without(uploaded, places))}
    connection.execute(dataset_cells.update().filter_by(dataset_id=dataset_id).values(kept))
    for position in {position for position, _ in snapshot.posted}.intersection(positions):
        connection.execute(dataset_rows.delete().filter_by(dataset_id=dataset_id, position=position))
    # Previews name straight-liners and quote cells.
    connection.execute(dataset_versions.update().filter_by(dataset_id=dataset_id).values(preview=None))
    datasets.update(connection, dataset_id, version=dataset.version + 1, n_rows=dataset.n_rows - len(places))
    datasets.drop_index(connection, dataset_id)
    return len(places), n_jobs


def _places(
    snapshot: Snapshot, table: Table, uploaded: pl.DataFrame, respondent: str, column: str | None
) -> Array:
    """The rows that are the respondent's, or were in an earlier version."""
    places = (table.ids(column) == respondent).arg_true().to_list()
    if column in uploaded.columns:
        places += (as_typed(uploaded[column]).str.strip_chars() == respondent).arg_true().to_list()
    posted = [
        at
        for at, cells in snapshot.entries()
        if (as_text(cells.get(column or "")) or "").strip() == respondent
    ]
    return np.union1d(
        np.array(places, np.int64),
        places_of(np.array(posted if respondent else [], np.int64), snapshot.erased),
    )


def _is_at(n_rows: int, places: Array) -> pl.Series:
    return pl.Series(np.isin(np.arange(n_rows), places))


def _without(frame: pl.DataFrame, places: Array) -> pl.DataFrame:
    return frame.filter(~_is_at(frame.height, places)) if frame.width else frame


def _only_at(ids: pl.Series, places: Array) -> set[str]:
    """The ids that no other row has."""
    here = _is_at(len(ids), places)
    own = ids.filter(here).drop_nulls()
    others = ids.filter(~here)
    return set(own) - set(others.filter(others.is_in(own.implode())))


def _erase_from_job(connection: Connection, job: Row[Any], places: Array, ids: set[str]) -> bool:
    if job.error and any(repr(respondent) in job.error["detail"] for respondent in ids):
        error = {**job.error, "detail": "The cause named a respondent who has been erased.", "errors": None}
        connection.execute(jobs.update().filter_by(id=job.id).values(error=error))
    if job.status != "succeeded":
        return False
    results.changed(connection, job.id)
    changed = False
    # Observations go first: they follow the dataset's rows, and say which ids the job gave to these.
    for name in sorted(results.table_names(connection, job.id), key=lambda name: name != "observations"):
        parquet = results.table(connection, job.id, name) or b""
        if "id" not in pl.read_parquet_schema(io.BytesIO(parquet)):
            continue
        frame = pl.read_parquet(parquet)
        if name == "observations":
            ids, rest = _only_at(frame["id"], places), _without(frame, places)
        else:
            rest = frame.filter(~pl.col("id").is_in(list(ids)).fill_null(False))
        if rest.height < frame.height:
            rewrite = result_tables.update().filter_by(job_id=job.id, name=name)
            connection.execute(rewrite.values(parquet=results.to_parquet(rest)))
            changed = True
    return changed


def clear_journal(connection: Connection) -> None:
    """SQLite's write-ahead log still holds the old pages. Call this outside a transaction."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

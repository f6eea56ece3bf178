"""Removing one respondent from every version of a dataset, and from every job on it.

`planned` and `rewritten` work out what to store from bytes alone, so a subprocess can run them. `commit` stores
it all in one short transaction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, Row, select

from clusterwise.analyses.erasure import Respondent, without
from clusterwise.analyses.erasure.follow_ups import (
    has_emptied_cluster,
    has_outcome_of_theirs,
    may_describe_only_erased,
)
from clusterwise.analyses.erasure.respondent import identifiers
from clusterwise.errors import NotFoundError
from clusterwise.intake import journal
from clusterwise.intake.platforms import RESPONSE_ID
from clusterwise.intake.snapshot import Snapshot, places_of, positions_of, to_parquet
from clusterwise.store import dataset_index, datasets, erased_responses, results
from clusterwise.store import jobs as job_store
from clusterwise.store.results import PackedAnalysis
from clusterwise.store.schema import dataset_cells, dataset_rows, dataset_versions, jobs
from clusterwise.table.cells import fold
from clusterwise.table.table import Table, as_typed
from clusterwise.types import Array


@dataclass(frozen=True)
class Plan:
    """The dataset without the respondent."""

    positions: list[int]
    known_as: dict[str, set[str]]
    response_ids: set[str]
    parquet: bytes | None
    """None if the upload stays as it is."""
    segments: dict[int, bytes]


@dataclass(frozen=True)
class StoredJob:
    row: dict[str, Any]
    """The columns that may name a respondent."""
    id_column: str | None
    packed: PackedAnalysis | None
    source: PackedAnalysis | None
    """For an outcomes job, that of its clusters."""


@dataclass(frozen=True)
class Rewrite:
    """What changes of one job."""

    columns: dict[str, Any]
    packed: PackedAnalysis | None
    held_rows: bool
    deletes_follow_ups: bool = False
    deletes_job: bool = False


def planned(snapshot: Snapshot, respondent: str, column: str | None) -> Plan:
    """`column` holds the respondent's id. By default that is the dataset's id, or else a platform's."""
    table, uploaded, respondent = snapshot.table(), snapshot.uploaded(), respondent.strip()
    column = table.column(column, "column").name if column else table.usual("id")
    journals = [*map(journal.from_segment, snapshot.segments), snapshot.recent()]

    def cells_ever_in(name: str | None) -> pl.DataFrame:
        """The positions and cells of a column, in any version."""
        if name is None:
            return pl.DataFrame(
                {"position": positions_of(table.n_rows, snapshot.erased), "cell": table.ids(None)}
            )
        found = [pl.DataFrame(schema={"position": pl.Int64, "cell": pl.String})]
        if name in uploaded:
            at = positions_of(uploaded.height, snapshot.erased)
            found.append(pl.DataFrame({"position": at, "cell": as_typed(uploaded[name])}))
        for entries in journals:
            if parts := journal.parts_by_name(entries.columns).get(name):
                cells = as_typed(journal.column_from("cell", [entries[part] for part in parts]))
                found.append(pl.DataFrame([entries["position"].cast(pl.Int64), cells]))
        return pl.concat(found).with_columns(pl.col("cell").str.strip_chars().replace("", None)).drop_nulls()

    def holders(cells: pl.DataFrame) -> list[int]:
        return sorted(set(cells.filter(pl.col("cell") == respondent)["position"]))

    responses = cells_ever_in(
        next((name for name in table.given.columns if fold(name) == RESPONSE_ID), RESPONSE_ID)
    )
    positions = holders(cells_ever_in(column)) or (holders(responses) if column == table.usual("id") else [])
    if not positions:
        where = f"{column} {respondent!r}" if column else f"the number {respondent!r}"
        raise NotFoundError(f"No row of this dataset has {where}.")

    is_theirs = np.isin(np.arange(table.n_rows), _places(positions, snapshot))
    known_as = identifiers(table, is_theirs, [column])
    if column:
        known_as[column].add(respondent)
    in_upload, has_them = is_theirs[: uploaded.height], pl.col("position").is_in(positions)
    segments = {}
    for entries in journals[:-1]:
        if (rest := journal.only(entries, ~has_them)).height < entries.height:
            segments[entries["position"][0] // journal.ROWS_PER_SEGMENT] = (
                journal.to_segment(rest) if rest.height else b""
            )
    parquet = to_parquet(uploaded.filter(~in_upload)) if in_upload.any() else None
    return Plan(positions, known_as, set(responses.filter(has_them)["cell"]), parquet, segments)


def _places(positions: list[int], snapshot: Snapshot) -> Array:
    return places_of(np.array(positions), snapshot.erased)


def jobs_on(connection: Connection, dataset_id: str, lock: bool = False) -> Sequence[Row[Any]]:
    query = select(jobs).filter_by(dataset_id=dataset_id, parent_id=None).order_by(jobs.c.id)
    return connection.execute(query.with_for_update(key_share=True) if lock else query).all()


def state_of(job: Row[Any]) -> tuple[Any, ...]:
    """A rewrite holds for as long as this stays the same."""
    return job.id, job.revision, job.finished_at


def stored_job(connection: Connection, job: Row[Any]) -> StoredJob:
    fitted = job_store.get(connection, job.source_id) if job.spec.get("job_id") else job
    row = {name: getattr(job, name) for name in ("spec", "given_spec", "error")}
    packed = results.load(connection, job.id) if job.status == "succeeded" else None
    source = results.load(connection, fitted.id) if packed and job.spec["kind"] == "outcomes" else None
    return StoredJob(row, (fitted.spec.get("data") or {}).get("id"), packed, source)


def rewritten(snapshot: Snapshot, plan: Plan, stored: list[StoredJob]) -> list[Rewrite]:
    """For jobs that read this version."""
    table, n_erased = snapshot.table(), len(snapshot.erased) + len(plan.positions)
    return [_rewrite(job, table, _places(plan.positions, snapshot), plan, n_erased) for job in stored]


def _rewrite(job: StoredJob, table: Table, places: Array, plan: Plan, n_erased: int) -> Rewrite:
    by_default = table.usual("id") if job.id_column is None and "data" not in job.row["spec"] else None
    respondent = Respondent.at(table, places, job.id_column or by_default, plan.known_as)
    columns = {name: respondent.unlisted(job.row[name]) for name in ("spec", "given_spec")}
    if (error := job.row["error"]) and respondent.unnamed(error) != error:  # it may quote their answers too
        detail = "The cause named a respondent who has been erased."
        columns["error"] = {"title": error["title"], "status": error["status"], "detail": detail}
    columns = {name: value for name, value in columns.items() if value != job.row[name]}
    if job.packed is None:
        return Rewrite(columns, None, False)
    before = job.packed.analysis()
    if respondent.is_theirs.any() and may_describe_only_erased(before, n_erased):
        return Rewrite({}, None, False, deletes_job=True)
    stage = job.row["spec"].get("stage")
    if job.source and has_outcome_of_theirs(before, job.source.analysis(), stage, respondent):
        return Rewrite({}, None, False, deletes_job=True)
    after = without(before, respondent)
    tables = {name: frame for name, frame in after.tables.items() if frame is not before.tables[name]}
    models = {part: model.model_dump_json() for part, model in after.models.items()}
    result = after.result.model_dump_json()
    changes = PackedAnalysis(
        job.packed.result if result == before.result.model_dump_json() else result,
        results.packed_tables(tables),
        {part: model for part, model in models.items() if model != before.models[part].model_dump_json()},
    )
    held_rows = any(frame.height < before.tables[name].height for name, frame in tables.items())
    return Rewrite(columns, changes, held_rows, deletes_follow_ups=has_emptied_cluster(before, after))


def is_current(connection: Connection, dataset_id: str, basis: Snapshot) -> bool:
    """Whether the plan from `basis` still holds. It does if rows have only been posted since."""
    datasets.lock(connection, dataset_id, against_jobs=True)
    erased, segments = datasets.erased(connection, dataset_id), datasets.segments(connection, dataset_id)
    return erased == basis.erased and segments == basis.segments


def commit(connection: Connection, dataset_id: str, plan: Plan, rewrites: Mapping[str, Rewrite]) -> list[str]:
    """Returns the ids of the jobs that had to be deleted."""
    dataset = datasets.lock(connection, dataset_id, against_jobs=True)
    deleted = _delete_jobs(connection, rewrites)
    for job in jobs_on(connection, dataset_id):
        rewrite = rewrites[job.id]
        if rewrite.columns:
            job_store.update(connection, job.id, **rewrite.columns)
        if rewrite.packed:
            results.replace(connection, job, rewrite.packed)
    job_store.restart_active(connection, dataset_id)

    response_ids = set(plan.response_ids)
    for entry in dataset_index.entries_by(connection, dataset_id, "position", plan.positions):
        # A response may have come to one of their rows since the plan was made.
        response_ids |= {
            str(cell) for name, cell in from_json(entry.cells).items() if cell and fold(name) == RESPONSE_ID
        }
        connection.execute(dataset_rows.delete().filter_by(dataset_id=dataset_id, position=entry.position))
    erased_responses.add(connection, dataset, response_ids)
    dataset_index.write_segments(connection, dataset_id, plan.segments)
    cells: dict[str, Any] = {"erased": sorted(datasets.erased(connection, dataset_id) + plan.positions)}
    if plan.parquet is not None:
        cells["parquet"] = plan.parquet
    connection.execute(dataset_cells.update().filter_by(dataset_id=dataset_id).values(cells))
    _forget_in_versions(connection, dataset_id, plan)
    n_rows = dataset.n_rows - len(plan.positions)
    datasets.update(connection, dataset_id, version=dataset.version + 1, n_rows=n_rows)
    datasets.drop_index(connection, dataset_id)
    return deleted


def _delete_jobs(connection: Connection, rewrites: Mapping[str, Rewrite]) -> list[str]:
    """A follow-up may be on another dataset, as a tracking job is, and have follow-ups of its own."""
    deleted = {job_id for job_id, rewrite in rewrites.items() if rewrite.deletes_job}
    sources = [job_id for job_id, rewrite in rewrites.items() if rewrite.deletes_follow_ups]
    while sources:
        following = select(jobs.c.id).where(jobs.c.source_id.in_(sources)).filter_by(parent_id=None)
        sources = list(connection.scalars(following))
        deleted.update(sources)
    for job_id in sorted(deleted):
        job_store.delete(connection, job_id)
    return sorted(deleted)


def _forget_in_versions(connection: Connection, dataset_id: str, plan: Plan) -> None:
    """Previews name straight-liners and quote cells. An SPSS file may label each id with a name."""
    for row in connection.execute(select(dataset_versions).filter_by(dataset_id=dataset_id)).all():
        declared = from_json(row.declared)
        for name, theirs in plan.known_as.items():
            labels = declared["facts"].get(name, {}).get("value_labels", {})
            for code in theirs & labels.keys():
                del labels[code]
        own = dataset_versions.update().filter_by(dataset_id=dataset_id, version=row.version)
        connection.execute(own.values(preview=None, declared=to_json(declared).decode()))

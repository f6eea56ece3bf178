"""A finished job's result, tables and labels."""

from typing import Any

from fastapi import Response
from sqlalchemy import Connection, Row

from clusterwise.analyses import JobResult, parse_spec
from clusterwise.core.fitting.results import Solution
from clusterwise.core.methods.base import Label
from clusterwise.errors import InputError, NotFoundError
from clusterwise.store import datasets, jobs, results
from clusterwise.store.database import database
from clusterwise.types import Options, Record, Stage
from service.http.routing import api_router
from service.isolated import exports
from service.isolated.isolation import isolated
from service.isolated.tables import TABLE_RESPONSES, Include, RequestedView

router = api_router("results")


class TableNames(Record):
    tables: list[str]


class Labels(Options):
    """New names, in the order of the present ones."""

    states: list[Label] | None = None
    trajectories: list[Label] | None = None


@router.get("/jobs/{job_id}/result")
def get_result(job_id: str) -> JobResult:
    with database().read() as connection:  # parsed, so that an earlier release's result gets today's fields
        return JobResult.model_validate_json(results.document(connection, job_id))


def _table_names(connection: Connection, job: Row[Any]) -> list[str]:
    results.require_succeeded(job)
    return sorted([*results.table_names(connection, job.id), *parse_spec(job.spec).computed_tables])


@router.get("/jobs/{job_id}/tables")
def list_tables(job_id: str) -> TableNames:
    with database().read() as connection:
        return TableNames(tables=_table_names(connection, jobs.get(connection, job_id)))


@router.get("/jobs/{job_id}/tables/{name}", responses=TABLE_RESPONSES)
def get_table(job_id: str, name: str, view: RequestedView, include: Include = None) -> Response:
    with database().read() as connection:
        job = jobs.get(connection, job_id)
        if name not in (names := _table_names(connection, job)):
            raise NotFoundError(f"This job has no table {name!r}. It has: {', '.join(names) or 'none'}.")
        if include and name not in ("observations", "subjects"):
            raise InputError("Only observations and subjects can include the dataset's columns.", "include")
        parquet = results.table(connection, job_id, name)
        needs_data = include or parquet is None
        dataset = datasets.snapshot(connection, job.dataset_id, job.dataset_version) if needs_data else None
        packed = results.load(connection, job_id) if parquet is None else None
    id_column = (job.spec.get("data") or {}).get("id")
    if parquet is None:
        content = isolated(
            exports.computed_table, view, parse_spec(job.spec).computed_tables[name], packed, dataset
        )
    elif include or view.format != "json":  # whole tables take much memory
        content = isolated(exports.stored_table, view, parquet, dataset, id_column)
    else:
        content = exports.stored_table(view, parquet, dataset, id_column)
    return view.response(content, name)


def _rename_follow_ups(connection: Connection, job_id: str, solutions: dict[Stage, Solution]) -> None:
    """And theirs in turn, as a short form may be tracked."""
    for follow_up in jobs.finished_follow_ups(connection, job_id):
        own = results.load(connection, follow_up.id).analysis()
        stage: Stage = follow_up.spec.get("stage") or "states"
        if own.result.labels and stage in solutions:
            renamed = own.following(stage, solutions[stage].labels)
            jobs.restart_follow_ups(connection, follow_up.id)
            results.replace(connection, follow_up, results.PackedAnalysis.of(follow_up.id, renamed))
            _rename_follow_ups(connection, follow_up.id, solutions)


@router.patch("/jobs/{job_id}/labels", response_model=JobResult)
def rename_clusters(job_id: str, labels: Labels) -> Response:
    """Rename clusters in the result, tables, charts, report, models and follow-ups, with no refit."""
    if labels.states is None and labels.trajectories is None:
        raise InputError("Give new labels for `states`, `trajectories` or both.")
    with database().read() as connection:
        job, stored = jobs.get(connection, job_id), results.load(connection, job_id)
    packed = isolated(exports.renamed, job_id, stored, labels.model_dump(exclude_none=True))
    solutions = JobResult.model_validate_json(packed.result).solutions
    with database().write() as connection:
        jobs.restart_follow_ups(connection, job_id)
        results.replace(connection, job, packed)
        _rename_follow_ups(connection, job_id, solutions)
    return Response(packed.result, media_type="application/json")

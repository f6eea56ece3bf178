"""Jobs as their owner sees them: submit, read, list, cancel, delete."""

import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select

from clusterwise.errors import ConflictError, NotFoundError
from clusterwise.store import tallies
from clusterwise.store.paging import matching, page
from clusterwise.store.records import ACTIVE, Problem, Status
from clusterwise.store.schema import datasets, deliveries, jobs, new_id

_TOP_LEVEL = jobs.c.parent_id.is_(None)
_BY_ID = select(jobs).where(jobs.c.id == bindparam("id"))
_LOCKED = _BY_ID.with_for_update(key_share=True)
_LOCKED_IF_FREE = _BY_ID.with_for_update(key_share=True, skip_locked=True)
_UPDATE = jobs.update().where(jobs.c.id == bindparam("job_id"))
_STATES = select(jobs.c.id, jobs.c.status, jobs.c.progress, jobs.c.stage).where(
    jobs.c.id.in_(bindparam("ids", expanding=True))
)
# A job that has fanned out holds no lease, and waits in the queue part by part.
_COUNT_QUEUED = select(func.count()).where(
    jobs.c.status.in_(ACTIVE),
    jobs.c.workspace_id == bindparam("workspace_id"),
    _TOP_LEVEL,
    jobs.c.lease_until.is_(None),
)


def add(connection: Connection, workspace_id: str, spec: dict[str, Any], **columns: Any) -> str:
    job = {"id": new_id("job"), "workspace_id": workspace_id, "kind": spec["kind"], "status": "queued"}
    connection.execute(jobs.insert(), {**job, "spec": spec, **columns})
    return job["id"]


def count_queued(connection: Connection, workspace_id: str) -> int:
    return connection.execute(_COUNT_QUEUED, {"workspace_id": workspace_id}).scalar_one()


def find(
    connection: Connection, job_id: str, lock: bool = False, skip_locked: bool = False
) -> Row[Any] | None:
    query = _LOCKED_IF_FREE if skip_locked else _LOCKED if lock else _BY_ID
    return connection.execute(query, {"id": job_id}).first()


def get(connection: Connection, job_id: str, lock: bool = False) -> Row[Any]:
    job = find(connection, job_id, lock)
    if job is None:
        raise NotFoundError(f"There is no job {job_id!r}.")
    return job


def update(connection: Connection, job_id: str, **values: Any) -> None:
    connection.execute(_UPDATE, {"job_id": job_id, **values})


def states(connection: Connection, job_ids: Collection[str]) -> dict[str, tuple[Any, ...]]:
    """The status, progress and stage of each job that still exists."""
    return {row.id: tuple(row[1:]) for row in connection.execute(_STATES, {"ids": list(job_ids)})}


def listing(
    connection: Connection,
    workspace_id: str,
    limit: int,
    cursor: str | None,
    search: str | None,
    **filters: str | None,
) -> tuple[list[Row[Any]], str | None]:
    given = {column: value for column, value in filters.items() if value}
    query = select(jobs).where(_TOP_LEVEL).filter_by(workspace_id=workspace_id, **given)
    dataset_name = select(datasets.c.name).where(datasets.c.id == jobs.c.dataset_id).scalar_subquery()
    texts = (jobs.c.name, jobs.c.kind, jobs.c.summary["method"].as_string(), dataset_name)
    return page(connection, query.where(*matching(search, *texts)), limit, cursor)


def _drop_parts(connection: Connection, job: Row[Any]) -> None:
    if job.n_parts:
        connection.execute(jobs.delete().where(jobs.c.parent_id == job.id))


def end(connection: Connection, job: Row[Any], status: Status, error: Problem | None = None) -> None:
    """The one way in which a job ends. The caller holds its lock and has seen that it is active."""
    now = time.time()
    _drop_parts(connection, job)
    update(
        connection,
        job.id,
        status=status,
        error=error and error.model_dump(exclude_none=True),
        progress=1.0 if status == "succeeded" else job.progress,
        stage=None,
        lease_until=None,
        finished_at=now,
    )
    if job.spec.get("webhook"):
        connection.execute(deliveries.insert(), {"job_id": job.id, "due_at": now})
    tallies.count_job(connection, status, job.created_at, job.started_at, now)


def cancel(connection: Connection, job_id: str) -> None:
    job = get(connection, job_id, lock=True)
    if job.status in ACTIVE:
        end(connection, job, "canceled")
    elif job.status != "canceled":
        raise ConflictError(f"Job {job_id} has already {job.status}.")


def delete(connection: Connection, job_id: str) -> None:
    connection.execute(jobs.delete().where(jobs.c.id == job_id))


def requeue(connection: Connection, job: Row[Any], **values: Any) -> None:
    """Whoever runs the job now finds at their next write that it is no longer theirs."""
    _drop_parts(connection, job)
    fresh = {"status": "queued", "lease_until": None, "progress": 0.0, "stage": None, "n_parts": 0}
    update(connection, job.id, **fresh, **values)


def _restart(connection: Connection, which: ColumnElement[bool]) -> None:
    """Running jobs read their inputs afresh. Queued ones are locked until the transaction ends."""
    active = select(jobs).where(which, jobs.c.status.in_(ACTIVE), _TOP_LEVEL)
    for job in connection.execute(active.order_by(jobs.c.id).with_for_update(key_share=True)).all():
        requeue(connection, job)


def restart_active(connection: Connection, dataset_id: str) -> None:
    _restart(connection, jobs.c.dataset_id == dataset_id)


def restart_follow_ups(connection: Connection, job_id: str) -> None:
    """The lock also holds back follow-ups that are being submitted, which would read the job as it was."""
    connection.execute(select(jobs.c.id).filter_by(id=job_id).with_for_update())
    _restart(connection, (jobs.c.source_id == job_id) & (jobs.c.kind != "simulation"))  # it names no cluster


def finished_follow_ups(connection: Connection, job_id: str) -> Sequence[Row[Any]]:
    """The jobs that build on this one."""
    found = select(jobs).filter_by(source_id=job_id, status="succeeded")
    return connection.execute(found.order_by(jobs.c.id)).all()

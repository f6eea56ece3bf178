"""Jobs as workers see them. A claim is a lease, and each later write is fenced by its attempt number.

A parent is always locked before its parts, so these transactions cannot deadlock.
"""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from clusterwise.settings import settings
from clusterwise.store import jobs as job_store
from clusterwise.store.schema import jobs, new_id, results, workspaces

_PARTS_SHARE = 0.95
_CLAIM_LOCK = 0x636C6169

# A lane is a workspace's own jobs, or the parts of one job.
_lanes = (
    select(jobs.c.workspace_id, jobs.c.parent_id, func.min(jobs.c.id).label("id"), func.count().label("n"))
    .where(jobs.c.status == "queued")
    .group_by(jobs.c.workspace_id, jobs.c.parent_id)
    .subquery()
)
_HEADS = (
    select(_lanes, workspaces.c.served_at, func.coalesce(jobs.c.served_at, jobs.c.created_at).label("since"))
    .join(workspaces, workspaces.c.id == _lanes.c.workspace_id)
    .join(jobs, jobs.c.id == func.coalesce(_lanes.c.parent_id, _lanes.c.id))
)
_LEASED = select(jobs.c.workspace_id, jobs.c.worker).where(
    jobs.c.status == "running", jobs.c.lease_until.is_not(None)
)
_ANY_QUEUED = select(jobs.c.id).where(jobs.c.status == "queued").limit(1)
_SERVE = workspaces.update().where(workspaces.c.id == bindparam("workspace_id"))


class SupersededError(Exception):
    """The job was canceled, deleted or given to another attempt."""


@dataclass(frozen=True)
class Claim:
    id: str
    attempt: int
    part: int | None
    job: Row[Any]
    """The job itself, or the one that this is a part of."""
    more_waiting: bool = False


def any_queued(connection: Connection) -> bool:
    return connection.scalar(_ANY_QUEUED) is not None


def _in_turn(connection: Connection, heads: list[Row[Any]], worker: str) -> list[Row[Any]]:
    """Workspaces take turns, and none fills a worker: one slot always stays for the others."""
    leased = connection.execute(_LEASED).all()
    running = Counter(row.workspace_id for row in leased)
    here = Counter(row.workspace_id for row in leased if row.worker == worker)
    allowed = [head for head in heads if here[head.workspace_id] < settings().concurrency]
    return sorted(allowed, key=lambda head: (running[head.workspace_id], head.served_at, head.since))


def claim(connection: Connection, worker: str) -> Claim | None:
    if connection.dialect.name == "postgresql":  # each claim must count the one before
        connection.execute(select(func.pg_advisory_xact_lock(_CLAIM_LOCK)))
    heads = list(connection.execute(_HEADS))
    for head in heads and _in_turn(connection, heads, worker):
        job = job_store.find(connection, head.parent_id or head.id, lock=True, skip_locked=True)
        row = job and (job_store.find(connection, head.id, lock=True) if head.parent_id else job)
        if not (job and row and row.status == "queued"):
            continue
        now = time.time()
        lease = {"worker": worker, "lease_until": now + settings().lease_seconds, "attempt": row.attempt + 1}
        job_store.update(connection, row.id, status="running", started_at=row.started_at or now, **lease)
        more_waiting = sum(each.n for each in heads) > 1
        if head.parent_id:  # the next part joins the queue only now, behind whatever has been submitted
            job_store.update(connection, job.id, served_at=now)
            if not row.attempt and row.part + 1 < job.n_parts:
                add_part(connection, job, row.part + 1)
                more_waiting = True
        connection.execute(_SERVE, {"workspace_id": job.workspace_id, "served_at": now})
        return Claim(row.id, row.attempt + 1, row.part, job, more_waiting)
    return None


def hold(connection: Connection, claim: Claim) -> tuple[Row[Any], Row[Any]]:
    """Lock the job and the claimed row, and return both as they are now."""
    job = job_store.find(connection, claim.job.id, lock=True)
    row = job if claim.part is None else job_store.find(connection, claim.id, lock=True)
    if not (job and row and row.status == "running" and row.lease_until and row.attempt == claim.attempt):
        raise SupersededError
    return job, row


def heartbeat(connection: Connection, claim: Claim, done: float, stage: str | None) -> None:
    job, row = hold(connection, claim)
    lease_until = time.time() + settings().lease_seconds
    job_store.update(connection, row.id, lease_until=lease_until, progress=done, stage=stage)
    if claim.part is not None:
        gather_progress(connection, job, stage)


def gather_progress(connection: Connection, job: Row[Any], stage: str | None) -> None:
    total = connection.scalar(select(func.sum(jobs.c.progress)).where(jobs.c.parent_id == job.id)) or 0.0
    done = _PARTS_SHARE * min(total / job.n_parts, 1.0)
    job_store.update(connection, job.id, progress=max(done, job.progress), stage=stage or job.stage)


def add_part(connection: Connection, job: Row[Any], index: int) -> None:
    shared = {"workspace_id": job.workspace_id, "parent_id": job.id, "kind": job.kind, "spec": {}}
    connection.execute(jobs.insert(), {**shared, "id": new_id("part"), "part": index, "status": "queued"})


def part_answers(connection: Connection, job_id: str) -> list[str]:
    query = select(results.c.document).join(jobs).where(jobs.c.parent_id == job_id)
    return list(connection.scalars(query.order_by(jobs.c.part)))


def expired(connection: Connection, before: float) -> list[Claim]:
    rows = connection.execute(
        select(jobs).where(jobs.c.status == "running", jobs.c.lease_until < before)
    ).all()
    return [
        Claim(row.id, row.attempt, row.part, job_store.get(connection, row.parent_id or row.id))
        for row in rows
    ]

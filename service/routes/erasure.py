"""Erasing a respondent."""

from collections import defaultdict
from typing import Annotated, Any

from fastapi import Query

from clusterwise.errors import ConflictError
from clusterwise.store import datasets, erasure, jobs
from clusterwise.store.database import database
from clusterwise.store.erasure import Plan, Rewrite
from clusterwise.types import Record
from service.background import indexing
from service.http.routing import api_router
from service.isolated.isolation import isolated

router = api_router("datasets")

MAX_ATTEMPTS = 20
_JOBS_AT_ONCE = 8

Rewrites = dict[tuple[Any, ...], Rewrite]


class Erased(Record):
    n_rows: int
    n_jobs: int
    """Finished jobs whose tables held the respondent."""
    deleted_jobs: list[str]
    """Follow-ups that described a cluster with nobody else in it. Their models and aliases went with them."""


@router.delete("/datasets/{dataset_id}/respondents/{respondent:path}")
def erase_respondent(
    dataset_id: str,
    respondent: str,
    column: Annotated[
        str | None, Query(description="The column that holds the id; by default, the dataset's.")
    ] = None,
) -> Erased:
    """Remove a respondent from every version, result, spec and model. Running jobs start again."""
    plan, rewrites = None, Rewrites()
    with indexing.turn(dataset_id):
        for _ in range(MAX_ATTEMPTS):
            if plan is None:
                with database().read() as connection:
                    basis = datasets.snapshot(connection, dataset_id)
                plan, rewrites = isolated(erasure.planned, basis, respondent, column), {}
            _rewrite_jobs(dataset_id, plan, rewrites)
            with database().erasing() as connection:
                if not erasure.is_current(connection, dataset_id, basis):
                    plan = None
                    continue
                states = {
                    job.id: erasure.state_of(job)
                    for job in erasure.jobs_on(connection, dataset_id, lock=True)
                }
                if all(state in rewrites for state in states.values()):
                    due = {job_id: rewrites[state] for job_id, state in states.items()}
                    deleted = erasure.commit(connection, dataset_id, plan, due)
                    n_jobs = sum(each.held_rows for each in due.values())
                    return Erased(n_rows=len(plan.positions), n_jobs=n_jobs, deleted_jobs=deleted)
    raise ConflictError(
        "The dataset's jobs keep changing under this request. Nobody was erased; send it again."
    )


def _rewrite_jobs(dataset_id: str, plan: Plan, rewrites: Rewrites) -> None:
    """Adds those that are new, or have changed, since the last attempt."""
    by_version = defaultdict(list)
    with database().read() as connection:
        for job in erasure.jobs_on(connection, dataset_id):
            if erasure.state_of(job) not in rewrites:
                by_version[job.dataset_version].append(job.id)
    for version, job_ids in by_version.items():
        for start in range(0, len(job_ids), _JOBS_AT_ONCE):
            with database().read() as connection:
                found = (jobs.find(connection, job_id) for job_id in job_ids[start : start + _JOBS_AT_ONCE])
                stored = {erasure.state_of(job): erasure.stored_job(connection, job) for job in found if job}
                snapshot = datasets.snapshot(connection, dataset_id, version)
            done = isolated(erasure.rewritten, snapshot, plan, list(stored.values()))
            rewrites.update(zip(stored, done, strict=True))

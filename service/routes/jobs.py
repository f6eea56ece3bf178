"""Submitting, following and ending jobs."""

import re
from collections.abc import AsyncIterable, Callable
from functools import partial
from typing import Annotated

from fastapi import Body, Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from clusterwise.analyses import JobResult, JobSpec, parse_spec
from clusterwise.store import jobs, results
from clusterwise.store.database import database
from clusterwise.store.records import Job, Status
from clusterwise.types import Stage
from service.background import upkeep
from service.background.watching import read_job, watcher
from service.http.access import Access, Credentials
from service.http.proxies import public_path
from service.http.routing import (
    Caller,
    Cursor,
    Idempotency,
    Limit,
    Once,
    Page,
    Renaming,
    SearchWords,
    api_router,
)
from service.submission import submit

router = api_router("jobs")

_MAX_WAIT_SECONDS = 60
_WAIT = re.compile(r'\bwait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)


async def _wait_seconds(
    prefer: Annotated[
        str | None, Header(description="`wait=N` answers when the job ends, or after N seconds (up to 60).")
    ] = None,
) -> int:
    found = _WAIT.search(prefer or "")
    return min(int(found[1]), _MAX_WAIT_SECONDS) if found else 0


Wait = Annotated[int, Depends(_wait_seconds)]


def _shown(job: Job, caller: Credentials) -> Job:
    return job if caller.scope == "full" else job.without_secrets()


async def _accept(create: Callable[[], Job], wait: int, request: Request, response: Response) -> Job:
    job = await run_in_threadpool(create)
    upkeep.announce()
    request.state.job_id = job.id
    response.headers["Location"] = public_path(request, f"/v1/jobs/{job.id}")
    return await watcher.wait(job, wait)


@router.post("/jobs", status_code=202)
async def submit_job(
    spec: Annotated[JobSpec, Body()],
    caller: Caller,
    once: Once,
    wait: Wait,
    request: Request,
    response: Response,
) -> Job:
    """Queue a job. What can be known before it runs is refused now."""
    create = partial(submit, caller.workspace_id, spec, await request.json(), once)
    return await _accept(create, wait, request, response)


def _submit_candidate(
    workspace_id: str, job_id: str, candidate_id: str, stage: Stage | None, once: Idempotency
) -> Job:
    with database().read() as connection:
        job, document = jobs.get(connection, job_id), results.document(connection, job_id)
    chosen = parse_spec(job.spec).candidate_spec(JobResult.model_validate_json(document), candidate_id, stage)
    options = chosen.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    changed = stage if stage in options else chosen.kind
    given = (job.given_spec or options) | {"kind": chosen.kind, changed: options[changed]}
    if chosen.kind == "trajectories" and isinstance(given.get("states"), list):
        given["states"] = given["states"][0]
    return submit(workspace_id, chosen, given, once, selection=job)


@router.post("/jobs/{job_id}/candidates/{candidate_id}/fit", status_code=202)
async def fit_candidate(
    job_id: str,
    candidate_id: str,
    caller: Caller,
    once: Once,
    wait: Wait,
    request: Request,
    response: Response,
    stage: Annotated[Stage | None, Query(description="Needed only where both stages have that id.")] = None,
) -> Job:
    """Queue the job that fits one of this job's candidates, on the same version of the dataset."""
    create = partial(_submit_candidate, caller.workspace_id, job_id, candidate_id, stage, once)
    return await _accept(create, wait, request, response)


@router.get("/jobs")
def list_jobs(
    caller: Caller,
    limit: Limit = 50,
    cursor: Cursor = None,
    status: Status | None = None,
    dataset_id: str | None = None,
    kind: str | None = None,
    source_id: Annotated[str | None, Query(description="The job that they follow up.")] = None,
    search: SearchWords = None,
) -> Page[Job]:
    """Newest first. A search also looks at the kind, the method and the dataset's name."""
    filters = {"status": status, "dataset_id": dataset_id, "kind": kind, "source_id": source_id}
    with database().read() as connection:
        rows, following = jobs.listing(connection, caller.workspace_id, limit, cursor, search, **filters)
    return Page(items=[_shown(Job.model_validate(row), caller) for row in rows], next_cursor=following)


@router.get("/jobs/{job_id}")
async def get_job(job_id: str, caller: Caller, wait: Wait) -> Job:
    return _shown(await watcher.wait(await run_in_threadpool(read_job, job_id), wait), caller)


@router.patch("/jobs/{job_id}")
def rename_job(job_id: str, renaming: Renaming) -> Job:
    with database().write() as connection:
        jobs.update(connection, job_id, name=renaming.name)
        return Job.model_validate(jobs.get(connection, job_id))


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
@Access(link=True)
async def follow_job(job_id: str, caller: Caller) -> AsyncIterable[ServerSentEvent]:
    """Server-sent events named `job`, each holding the job: now, and after each change until it ends."""
    async for job in watcher.follow(job_id):
        yield ServerSentEvent(event="job", raw_data=_shown(job, caller).model_dump_json())


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str) -> Job:
    with database().write() as connection:
        jobs.cancel(connection, job_id)
        return Job.model_validate(jobs.get(connection, job_id))


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(job_id: str) -> None:
    """Stop the job, and delete it with its result, its models and the jobs that build on it."""
    with database().erasing() as connection:
        jobs.delete(connection, job_id)

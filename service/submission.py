"""Turns a spec into a queued job, or refuses it."""

from typing import Any

from fastapi import HTTPException
from sqlalchemy import Row

from clusterwise.analyses.base import Limits, Spec
from clusterwise.settings import settings
from clusterwise.store import aliases, inputs, jobs, keys, models
from clusterwise.store.database import database
from clusterwise.store.records import Job
from service.background import destinations
from service.http.routing import Idempotency
from service.isolated.isolation import isolated


def _resolved(spec: Spec, stored: inputs.StoredInputs) -> dict[str, Any]:
    given = settings()
    limits = Limits(given.max_job_memory_bytes, given.max_candidates, given.max_replicates)
    return spec.resolve(stored.decode(), limits).model_dump(mode="json", exclude={"name"})


def submit(
    workspace_id: str, spec: Spec, given: dict[str, Any], once: Idempotency, selection: Row[Any] | None = None
) -> Job:
    """`given` is the spec as it was sent. A selection's candidate reads the version of the dataset that it did."""
    version = selection.dataset_version if selection else None
    request = spec.model_dump_json().encode()
    if spec.webhook:
        destinations.check(str(spec.webhook))
    dataset_id, source_id = getattr(spec, "dataset_id", None), getattr(spec, "job_id", None)
    with database().read() as connection:
        # A retry gets its job, even if the dataset has since changed so that the spec no longer suits it.
        if earlier := once.recall(connection, request):
            return Job.model_validate(jobs.get(connection, earlier))
        if jobs.count_queued(connection, workspace_id) >= (limit := settings().max_queued_jobs):
            detail = f"This workspace already has {limit} jobs queued (CLUSTERWISE_MAX_QUEUED_JOBS)."
            raise HTTPException(429, detail, {"Retry-After": "5"})
        if source_id is not None:
            keys.require_owned(connection, workspace_id, "job", source_id)
            source = jobs.get(connection, source_id)
            dataset_id, version = (
                source.dataset_id,
                None if spec.reads_latest_data else source.dataset_version,
            )
        elif dataset_id is not None:
            keys.require_owned(connection, workspace_id, "dataset", dataset_id)
        if (model_id := getattr(spec, "model_id", None)) is not None:
            model_id = aliases.resolve(connection, workspace_id, model_id)
            keys.require_owned(connection, workspace_id, "model", model_id)
            spec, source_id = (
                spec.model_copy(update={"model_id": model_id}),
                models.get(connection, model_id).job_id,
            )
        stored = inputs.fetch(connection, dataset_id, version, source_id, model_id)
        data = stored.newest
        is_light = inputs.is_light(connection, dataset_id, data) and not (stored.model and stored.later)
    resolved = _resolved(spec, stored) if is_light else isolated(_resolved, spec, stored)
    columns = {
        "name": spec.name,
        "given_spec": {option: value for option, value in given.items() if option != "name"},
        "dataset_id": dataset_id,
        "dataset_version": data.version if data else None,
        "source_id": source_id,
        "selection_id": selection.id if selection else None,
    }
    with database().write() as connection:
        job_id = once(connection, request, lambda: jobs.add(connection, workspace_id, resolved, **columns))
        return Job.model_validate(jobs.get(connection, job_id))

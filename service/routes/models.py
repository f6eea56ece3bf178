"""Stored models: export, import and scoring."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Body, Query, Request, Response
from pydantic import Discriminator, Tag

from clusterwise.core.stages.models import KnownCentres, Model
from clusterwise.core.stages.states.model import Assignment
from clusterwise.core.stages.trajectories.assignment import TrajectoryAssignment
from clusterwise.errors import InputError
from clusterwise.store import datasets, models
from clusterwise.store.database import database
from clusterwise.store.records import Stored
from clusterwise.store.schema import new_id
from clusterwise.types import Record
from service.http.access import Access, require_model
from service.http.proxies import public_path
from service.http.routing import Caller, Cursor, Limit, Once, Page, Renaming, SearchWords, api_router
from service.isolated import exports
from service.isolated.isolation import isolated
from service.isolated.scoring import with_assignments
from service.isolated.tables import TABLE_RESPONSES, Include, RequestedView
from service.routes.respondents import RespondentsBody, records_in

router = api_router("models")


def _form(document: Any) -> str:
    return "known centres" if isinstance(document, dict) and "kind" not in document else "exported model"


NewModel = Annotated[
    Annotated[KnownCentres, Tag("known centres")] | Annotated[Model, Tag("exported model")],
    Discriminator(_form),
]


class StoredModel(Stored):
    id: str
    name: str | None
    job_id: str | None
    """The job that fitted it; null if it was imported."""
    stage: str | None
    created_at: datetime


class Assignments(Record):
    assignments: list[TrajectoryAssignment] | list[Assignment]


@router.post("/models", status_code=201)
def import_model(
    given: Annotated[NewModel, Body()],
    caller: Caller,
    once: Once,
    request: Request,
    response: Response,
    name: Annotated[str | None, Query(max_length=200)] = None,
) -> StoredModel:
    """Store an exported model, or known cluster centres."""
    document = (given.model() if isinstance(given, KnownCentres) else given).model_dump_json()
    with database().write() as connection:
        model_id = once(
            connection,
            document.encode(),
            lambda: models.add(connection, new_id("model"), caller.workspace_id, document, name=name),
        )
        stored = StoredModel.model_validate(models.get(connection, model_id))
    response.headers["Location"] = public_path(request, f"/v1/models/{model_id}")
    return stored


@router.get("/models")
def list_models(
    caller: Caller, limit: Limit = 50, cursor: Cursor = None, search: SearchWords = None
) -> Page[StoredModel]:
    with database().read() as connection:
        rows, following = models.listing(connection, caller.workspace_id, limit, cursor, search)
    return Page(items=[StoredModel.model_validate(row) for row in rows], next_cursor=following)


@router.get("/models/{model_id}", response_model=Model)
def export_model(model_id: str) -> Response:
    """Versioned JSON that holds the preparation and the clusters. `POST /v1/models` takes it as it is."""
    with database().read() as connection:
        return Response(models.get(connection, model_id).document, media_type="application/json")


@router.patch("/models/{model_id}")
def rename_model(model_id: str, renaming: Renaming) -> StoredModel:
    with database().write() as connection:
        models.rename(connection, model_id, renaming.name)
        return StoredModel.model_validate(models.get(connection, model_id))


@router.delete("/models/{model_id}", status_code=204)
def delete_model(model_id: str) -> None:
    """Delete an imported model. A fitted one goes with its job."""
    with database().erasing() as connection:
        models.delete(connection, model_id)


@router.post("/models/{model_id}/assign", response_model=Assignments)
@Access(reads=True, publishable=True)
def assign_rows(
    model_id: str,
    body: RespondentsBody,
    caller: Caller,
    next_question: Annotated[
        bool, Query(description="Also name each row's most useful next question.")
    ] = False,
) -> Response:
    """An outcome for each row, in order. Nothing is stored."""
    records, named = records_in(body)
    if named:
        with database().read() as connection:
            if require_model(connection, caller, named) != model_id:
                raise InputError("The body names another model than the path does.", "model_id")
    return with_assignments(Assignments(assignments=[]), model_id, records, next_question=next_question)


@router.get("/models/{model_id}/scores/{dataset_id}", responses=TABLE_RESPONSES)
def score_dataset(
    model_id: str,
    dataset_id: str,
    view: RequestedView,
    include: Include = None,
) -> Response:
    """Score the latest version of a stored dataset."""
    with database().read() as connection:
        model, dataset = models.get(connection, model_id).document, datasets.snapshot(connection, dataset_id)
    return view.response(isolated(exports.scores, view, model, dataset, bool(include)), "scores")

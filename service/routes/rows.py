"""A dataset's respondents: posting and reading them."""

import logging
from functools import partial
from typing import Annotated

from fastapi import HTTPException, Query, Response
from pydantic_core import to_json

from clusterwise.core.stages.states.model import Assignment
from clusterwise.core.stages.trajectories.assignment import TrajectoryAssignment
from clusterwise.errors import ClusterwiseError, ConflictError, InputError
from clusterwise.intake.posting import Post
from clusterwise.intake.snapshot import Snapshot
from clusterwise.store import datasets, posted_rows
from clusterwise.store.database import database
from clusterwise.types import Record
from service.background import indexing
from service.http.access import Access, Credentials, require_model
from service.http.routing import Caller, Idempotency, Once, api_router
from service.isolated.isolation import isolated
from service.isolated.scoring import with_assignments
from service.isolated.tables import TABLE_RESPONSES, RequestedView, TableView
from service.routes.datasets import Version, read_limits
from service.routes.respondents import RespondentsBody, records_in

log = logging.getLogger(__name__)
router = api_router("datasets")

ModelName = Annotated[str | None, Query(max_length=200, description="Also score each row with this model.")]

MAX_ATTEMPTS = 10


class Posted(Record):
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    """Rows that repeat what was posted under their key, and a platform's events that are out of date."""
    version: int | None = None
    n_rows: int | None = None
    """In the dataset. A publishable key is told neither this nor the version."""
    assignments: list[TrajectoryAssignment] | list[Assignment] | None = None
    """If a model was named."""
    scoring_error: str | None = None
    """Why there are no assignments, although a model was named. The rows are stored all the same."""


def post_records(
    dataset_id: str, post: Post, model_id: str | None, caller: Credentials, once: Idempotency, body: bytes
) -> Posted | Response:
    """Stores first, and answers with success whatever becomes of the scoring: a platform would stop posting."""
    posted = Posted(**_stored(dataset_id, post, once, body))
    if post.is_public:
        posted.version = posted.n_rows = None
    try:
        if model_id:
            with database().read() as connection:
                model_id = require_model(connection, caller, model_id)
            return with_assignments(
                posted, model_id, post.records, indexing.ledger(dataset_id).columns_of(post)
            )
    except ClusterwiseError as error:
        posted.scoring_error = error.message
    except HTTPException as error:
        posted.scoring_error = error.detail
    except Exception:
        log.exception("Stored rows could not be scored")
        posted.scoring_error = "An internal error, worth reporting."
    return posted


def _stored(dataset_id: str, post: Post, once: Idempotency, body: bytes) -> posted_rows.Receipt:
    for _ in range(MAX_ATTEMPTS):
        try:
            with database().write() as connection:
                return once(
                    connection, body, partial(posted_rows.add, connection, dataset_id, post, read_limits())
                )
        except posted_rows.NeedsIndexError:
            indexing.ledger(dataset_id)
    raise ConflictError("The dataset keeps changing under this request. Nothing was stored; send it again.")


@router.post("/datasets/{dataset_id}/rows", response_model=Posted)
@Access(publishable=True)
def post_rows(
    dataset_id: str,
    body: RespondentsBody,
    caller: Caller,
    once: Once,
    model_id: ModelName = None,
) -> Posted | Response:
    """Add rows, or update them by key: the id, with the time where the dataset has one.

    An update changes only the cells that it names. The rows are durable when the call answers.
    """
    records, named = records_in(body)
    if not records or not all(records):
        raise InputError("Send at least one row, and at least one answer in each.", "rows")
    post = Post(records, is_public=caller.scope == "publishable")
    return post_records(dataset_id, post, named or model_id, caller, once, to_json(body))


def _rendered(view: TableView, snapshot: Snapshot) -> bytes:
    if view.format == "json" and view.ids is None:  # which needs no column to be typed
        return view.render(snapshot.cells().lazy())
    table = snapshot.table()
    return view.render(table.given.lazy(), table, table.ids(table.usual("id")))


@router.get("/datasets/{dataset_id}/rows", responses=TABLE_RESPONSES)
def get_rows(dataset_id: str, view: RequestedView, version: Version = None) -> Response:
    """The cells as they were given."""
    with database().read() as connection:
        snapshot = datasets.snapshot(connection, dataset_id, version)
    return view.response(isolated(_rendered, view, snapshot), "rows")

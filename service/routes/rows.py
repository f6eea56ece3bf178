"""A dataset's respondents: posting, reading and erasing them."""

from functools import partial
from typing import Annotated, Any

from fastapi import Body, Query, Response
from pydantic_core import to_json

from clusterwise.core.stages.states.model import Assignment
from clusterwise.core.stages.trajectories.model import TrajectoryAssignment
from clusterwise.errors import ConflictError, InputError, LimitError
from clusterwise.intake.posting import Index, Post, build_index
from clusterwise.intake.records import flatten
from clusterwise.intake.snapshot import Snapshot
from clusterwise.settings import settings
from clusterwise.store import datasets, datasets_rows, erasure, models
from clusterwise.store.database import database
from clusterwise.types import Record
from service.http.access import Access, Credentials, require_model
from service.http.routing import Caller, Idempotency, Once, api_router
from service.isolated.isolation import isolated
from service.isolated.tables import TABLE_RESPONSES, TableView, View
from service.routes.datasets import Version, read_limits

router = api_router("datasets")

ModelName = Annotated[str | None, Query(max_length=200, description="Also score each row with this model.")]

_INDEX_ATTEMPTS = 10


class Posted(Record):
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    """Rows that repeat what was last posted under their key."""
    version: int | None = None
    n_rows: int | None = None
    """In the dataset. A publishable key is told neither this nor the version."""
    assignments: list[TrajectoryAssignment] | list[Assignment] | None = None
    """If a model was named."""


class Erased(Record):
    n_rows: int
    n_jobs: int
    """Finished jobs whose tables held the respondent."""


def post_records(
    dataset_id: str, post: Post, model_id: str | None, caller: Credentials, once: Idempotency, body: bytes
) -> Posted:
    """Scores first, so that a request that is refused stores nothing."""
    assignments, index = None, None
    if model_id:
        with database().read() as connection:
            model_id = require_model(connection, caller, model_id)
            ledger = datasets_rows.kept_ledger(connection, dataset_id, post)
        if ledger is None:
            index = _index(dataset_id, post)
            ledger = index.ledger
        assignments = models.load(model_id).assign(post.records, ledger.columns_of(post))
    receipt = _stored(dataset_id, post, once, body, index)
    hidden = {"version": None, "n_rows": None} if caller.scope == "publishable" else {}
    return Posted(**{**receipt, **hidden}, assignments=assignments)


def _index(dataset_id: str, post: Post) -> Index:
    with database().read() as connection:
        snapshot = datasets.snapshot(connection, dataset_id)
    return (
        isolated(build_index, snapshot, post)
        if snapshot.parquet or snapshot.posted
        else build_index(snapshot, post)
    )


def _stored(
    dataset_id: str, post: Post, once: Idempotency, body: bytes, index: Index | None
) -> datasets_rows.Receipt:
    for _ in range(_INDEX_ATTEMPTS):
        try:
            with database().write() as connection:
                return once(
                    connection,
                    body,
                    partial(datasets_rows.add, connection, dataset_id, post, read_limits(), index),
                )
        except datasets_rows.NeedsIndexError:
            index = _index(dataset_id, post)
    raise ConflictError("The dataset keeps changing under this request. Nothing was stored; send it again.")


@router.post("/datasets/{dataset_id}/rows")
@Access(publishable=True)
def post_rows(
    dataset_id: str,
    body: Annotated[
        dict[str, Any] | list[dict[str, Any]],
        Body(
            description='One respondent, a list of them, or `{"rows": [...]}`, which may also hold `model_id`.'
        ),
    ],
    caller: Caller,
    once: Once,
    model_id: ModelName = None,
) -> Posted:
    """Add rows, or update them by key: the id, with the time where the dataset has one.

    An update changes only the cells that it names. The rows are durable when the call answers.
    """
    rows = body if isinstance(body, list) else [body]
    if isinstance(body, dict) and isinstance(body.get("rows"), list):
        rows, model_id = body["rows"], body.get("model_id") or model_id
        if extra := body.keys() - {"rows", "model_id"}:
            raise InputError(f"Beside `rows` there can only be `model_id`, not {min(extra)!r}.", min(extra))
        if not isinstance(model_id, str | None):
            raise InputError("`model_id` must be text.", "model_id")
    if len(rows) > (limit := settings().max_assign_rows):
        raise LimitError(f"One call takes up to {limit:,} rows (CLUSTERWISE_MAX_ASSIGN_ROWS).", "rows")
    limits = read_limits()
    records = [flatten(row, limits, number) for number, row in enumerate(rows, start=1)]
    if not records or not all(records):
        raise InputError("Send at least one row, and at least one answer in each.", "rows")
    post = Post(records, may_overwrite=caller.scope == "full")
    return post_records(dataset_id, post, model_id, caller, once, to_json(body))


def _rendered(view: View, snapshot: Snapshot) -> bytes:
    table = snapshot.table()
    return view.render(table.cells.lazy(), table)


@router.get("/datasets/{dataset_id}/rows", responses=TABLE_RESPONSES)
def get_rows(dataset_id: str, view: TableView, version: Version = None) -> Response:
    """The cells as they were given."""
    with database().read() as connection:
        snapshot = datasets.snapshot(connection, dataset_id, version)
    return view.response(isolated(_rendered, view, snapshot), "rows")


@router.delete("/datasets/{dataset_id}/respondents/{respondent:path}")
def erase_respondent(
    dataset_id: str,
    respondent: str,
    column: Annotated[
        str | None, Query(description="The column that holds the id; by default, the dataset's.")
    ] = None,
) -> Erased:
    """Remove a respondent's rows from every version and every result table. Running jobs start again."""
    with database().write() as connection:
        n_rows, n_jobs = erasure.erase(connection, dataset_id, respondent, column)
    with database().engine.connect() as connection:
        erasure.clear_journal(connection)
    return Erased(n_rows=n_rows, n_jobs=n_jobs)

"""Scores rows in the gateway where that is quick, and else in a subprocess."""

from collections.abc import Mapping

from fastapi import Response

from clusterwise.core.stages.models import Model
from clusterwise.intake.records import Cells
from clusterwise.store import models
from clusterwise.table.column import Column
from clusterwise.types import Record
from service.isolated.isolation import isolated

# The work grows with the rows times the model's size, however few cells were sent. This is about 20,000 answers.
_MAX_ROWS_TIMES_BYTES = 5_000_000


def _filled(
    model: Model | str,
    answer: Record,
    rows: list[Cells],
    columns: Mapping[str, Column] | None,
    next_question: bool,
) -> bytes:
    assignments = (models.parse(model) if isinstance(model, str) else model).assign(
        rows, columns, next_question
    )
    return answer.model_copy(update={"assignments": assignments}).model_dump_json().encode()


def with_assignments(
    answer: Record,
    model_id: str,
    rows: list[Cells],
    columns: Mapping[str, Column] | None = None,
    next_question: bool = False,
) -> Response:
    """The answer, with its `assignments`. `columns` is how the rows' dataset reads them."""
    model, document = models.load(model_id)
    if len(rows) > 1 and len(rows) * len(document) > _MAX_ROWS_TIMES_BYTES:
        return Response(
            isolated(_filled, document, answer, rows, columns, next_question), media_type="application/json"
        )
    return Response(_filled(model, answer, rows, columns, next_question), media_type="application/json")

"""The body that holds respondents, the same whether they are to be stored or only scored."""

from typing import Annotated, Any

from fastapi import Body

from clusterwise.errors import InputError, LimitError
from clusterwise.intake.records import Cells, flatten
from clusterwise.settings import settings
from service.routes.datasets import read_limits

RespondentsBody = Annotated[
    dict[str, Any] | list[dict[str, Any]],
    Body(
        description='One respondent, a list of them, or `{"rows": [...]}`, which may also hold `model_id`. Each is '
        "by column name, in the original units and words."
    ),
]


def records_in(body: RespondentsBody) -> tuple[list[Cells], str | None]:
    """The respondents, with one cell for each answer; and the model that the body names."""
    rows, model_id = body if isinstance(body, list) else [body], None
    if isinstance(body, dict) and isinstance(body.get("rows"), list):
        rows, model_id = body["rows"], body.get("model_id")
        if extra := body.keys() - {"rows", "model_id"}:
            raise InputError(f"Beside `rows` there can only be `model_id`, not {min(extra)!r}.", min(extra))
        if not isinstance(model_id, str | None):
            raise InputError("`model_id` must be text.", "model_id")
    if len(rows) > (limit := settings().max_assign_rows):
        raise LimitError(
            f"One call takes up to {limit:,} rows (CLUSTERWISE_MAX_ASSIGN_ROWS). For more, upload them, and score "
            "them with /v1/models/{model_id}/scores/{dataset_id}.",
            "rows",
        )
    limits = read_limits()
    return [flatten(row, limits, number) for number, row in enumerate(rows, start=1)], model_id

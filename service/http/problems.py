"""Every failure as an RFC 9457 problem."""

import html
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from itertools import takewhile
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from sqlalchemy.exc import IntegrityError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from clusterwise.errors import ClusterwiseError, ConflictError, Mend, MendAction, NotFoundError, set_option
from clusterwise.store.records import FieldError, Problem
from clusterwise.validation import complaint, field_path

MEDIA_TYPE = "application/problem+json"
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, description in (("4XX", "The request was refused."), ("5XX", "Try again later."))
}
_MAX_FIELD_ERRORS = 20
_LINK_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>This link no longer works</title>
<body style="max-width: 32rem; margin: 4rem auto; padding: 1rem; font: 1rem/1.5 system-ui, sans-serif">
<h1>This link no longer works</h1>
<p>{detail}</p>
"""

log = logging.getLogger(__name__)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **members)
    return Response(document.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _field_error(error: Mapping[str, Any], body: Any) -> FieldError:
    source, *location = error["loc"]
    field = field_path({**error, "loc": location}, body) if source == "body" else ".".join(map(str, location))
    return FieldError(field=field or source, detail=complaint(error))


def _left_out(fault: Mapping[str, Any], field: str, route: str) -> Mend | None:
    """An option that was given wrongly can be left to its default."""
    path = list(takewhile(lambda step: not step.isdigit(), field.split(".")))
    if (
        fault["type"] in ("missing", "value_error")
        or not path
        or field in ("body", "kind", "dataset_id", "job_id")
    ):
        return None
    words = path[-1].replace("_", " ")
    cause, label = (
        f"The setting for {words} cannot be used. {complaint(fault)}.",
        f"Leave out the setting for {words}",
    )
    if route == "submit_job" and fault["loc"][0] == "body":
        return Mend(cause, [set_option(label, ".".join(path), None)])
    return Mend(cause, [MendAction(label, "upload", {path[0]: None})]) if route == "upload_dataset" else None


def invalid(faults: Sequence[Mapping[str, Any]], body: Any, route: str) -> Response:
    errors = [_field_error(each, body) for each in faults[:_MAX_FIELD_ERRORS]]
    detail = " ".join(f"{each.field}: {each.detail.rstrip('.')}." for each in errors)
    return problem(
        422, detail, field=errors[0].field, errors=errors, mend=_left_out(faults[0], errors[0].field, route)
    )


def _page_for_link(request: Request, status: int, detail: str) -> Response | None:
    """A signed link is opened by a person, who is better served by a page than by JSON."""
    if "token" not in request.query_params or "text/html" not in request.headers.get("accept", ""):
        return None
    policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    return HTMLResponse(_LINK_PAGE.format(detail=html.escape(detail)), status, policy)


async def _invalid(request: Request, error: Any) -> Response:
    return invalid(error.errors(), error.body, request.scope["route"].name)


async def _refused(request: Request, error: Any) -> Response:
    status = 404 if isinstance(error, NotFoundError) else 409 if isinstance(error, ConflictError) else 422
    if status == 404 and (page := _page_for_link(request, status, "What this link led to has been deleted.")):
        return page
    return problem(status, error.message, field=error.field, mend=error.mend)


async def _http(request: Request, error: Any) -> Response:
    if page := _page_for_link(request, error.status_code, str(error.detail)):
        return page
    return problem(error.status_code, str(error.detail), error.headers)


async def _disconnected(request: Request, error: Exception) -> Response:
    return problem(400, "The connection closed before the whole body arrived.")


async def _overtaken(request: Request, error: Exception) -> Response:
    return problem(409, "Another request changed or deleted what this one names. Nothing was stored.")


async def _unavailable(request: Request, error: Exception) -> Response:
    log.error("The database is unavailable", exc_info=error)
    return problem(503, "The database cannot be reached, or its disk is full.", {"Retry-After": "2"})


def install(app: FastAPI) -> None:
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(ClusterwiseError, _refused)
    app.add_exception_handler(HTTPException, _http)
    app.add_exception_handler(ClientDisconnect, _disconnected)
    app.add_exception_handler(IntegrityError, _overtaken)
    for fault in (OperationalError, InterfaceError, PoolTimeoutError):
        app.add_exception_handler(fault, _unavailable)

"""Request bodies, held to their limits."""

import asyncio
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any, get_type_hints

import pydantic_core
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter, ValidationError
from starlette.types import Message

from clusterwise.settings import settings
from service.http.problems import invalid, problem
from service.isolated.isolation import isolated

_SILENCE_SECONDS = 60
# An empty object takes three bytes to send, and seventy to hold.
_MAX_CONTAINERS = 1_000_000
_MAX_UNSCREENED_VALUES = 20_000
_MAX_LISTED_FAULTS = 1000


def parse_body(content: bytes) -> Any:
    if content.count(b"{") + content.count(b"[") > _MAX_CONTAINERS:
        raise HTTPException(422, f"The JSON is past the limit of {_MAX_CONTAINERS:,} objects and lists.")
    limit = settings().max_json_depth
    too_deep = HTTPException(422, f"The JSON is nested more than {limit} deep (CLUSTERWISE_MAX_JSON_DEPTH).")
    try:
        document = pydantic_core.from_json(content, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise too_deep from None
        raise HTTPException(400, f"The body is not valid JSON: {error}.") from None
    level = [document]
    for _ in range(limit + 1):
        level = [each for each in level if isinstance(each, dict | list)]
        if not level:
            return document
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    raise too_deep


class BoundedRequest(Request):
    """Refuses a body past the setting `limit_name` as soon as that is known, and keeps none of the excess."""

    def __init__(self, request: Request, limit_name: str) -> None:
        super().__init__(request.scope, self._receive_within_limit)
        self._source, self._limit_name, self._received = request.receive, limit_name, 0
        self._check(int(self.headers.get("content-length", 0)))

    def may_be_large(self) -> bool:
        announced = int(self.headers.get("content-length", 0))
        return announced > settings().max_body_bytes or "transfer-encoding" in self.headers

    def _check(self, size: int) -> None:
        if size > (limit := getattr(settings(), self._limit_name)):
            name = f"CLUSTERWISE_{self._limit_name.upper()}"
            raise HTTPException(413, f"The body is larger than the limit of {limit:,} bytes ({name}).")

    async def _receive_within_limit(self) -> Message:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                message = await self._source()
        except TimeoutError:
            raise HTTPException(408, f"No more of the body came for {_SILENCE_SECONDS} seconds.") from None
        self._received += len(message.get("body", b""))
        self._check(self._received)
        return message

    async def json(self) -> Any:
        if not hasattr(self, "_document"):
            body = await self.body()
            self._document = (
                await run_in_threadpool(parse_body, body) if _is_large(body) else parse_body(body)
            )
        return self._document


def _is_large(body: bytes) -> bool:
    return body.count(b",") > _MAX_UNSCREENED_VALUES


async def screen(request: Request, endpoint: Callable[..., Any], parameter: str) -> Response | None:
    """The refusal of a large body that is invalid. Each fault takes a kilobyte, so a subprocess looks first."""
    body = await request.body()
    return await run_in_threadpool(isolated, _refusal, body, endpoint, parameter) if _is_large(body) else None


@cache
def _adapter(endpoint: Callable[..., Any], parameter: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(endpoint, include_extras=True)[parameter])


def _head(part: Any) -> Any:
    """The document with each list and object cut short."""
    if isinstance(part, dict):
        return {name: _head(inner) for name, inner in islice(part.items(), 20)}
    return [_head(inner) for inner in part[:3]] if isinstance(part, list) else part


def _refusal(body: bytes, endpoint: Callable[..., Any], parameter: str) -> Response | None:
    try:
        document = parse_body(body)
    except HTTPException as error:
        return problem(error.status_code, error.detail)
    n_faults = 0
    for part in (
        document,
        _head(document),
    ):  # where there are too many faults to list, the first few are enough
        try:
            _adapter(endpoint, parameter).validate_python(part)
            break
        except ValidationError as error:
            if (n_faults := error.error_count()) <= _MAX_LISTED_FAULTS:
                return invalid(
                    [{**each, "loc": ("body", *each["loc"])} for each in error.errors()],
                    part,
                    endpoint.__name__,
                )
    return (
        problem(422, f"The body departs from its schema in {n_faults:,} places. See /docs.")
        if n_faults
        else None
    )

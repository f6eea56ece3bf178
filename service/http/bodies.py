"""Request bodies, held to their limits."""

import asyncio
from typing import Any

import pydantic_core
from fastapi import HTTPException, Request
from starlette.types import Message

from clusterwise.settings import settings

_SILENCE_SECONDS = 60


def parse_json(content: bytes) -> Any:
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
            self._document = parse_json(await self.body())
        return self._document

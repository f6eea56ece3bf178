"""What every `/v1` route is built from: the guarded router, the caller, paging and idempotency."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import Field
from sqlalchemy import Connection

from clusterwise.store import idempotency
from clusterwise.types import Options, Record
from service.http import queries
from service.http.access import Access, Credentials, admit
from service.http.bodies import BoundedRequest, screen
from service.http.problems import PROBLEM_RESPONSES
from service.isolated import isolation

Item = TypeVar("Item")

# An upload takes disk space until it is read, so a workspace's further ones wait unread.
_large_uploads: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(4))


class GuardedRoute(APIRoute):
    """FastAPI reads the body before it runs dependencies, so the key is checked here."""

    @property
    def access(self) -> Access:
        return getattr(self.endpoint, "access", Access())

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        access = self.access
        options = {*queries.option_names(self.dependant), *(["token"] if access.link else [])}

        async def guarded(request: Request) -> Response:
            caller = request.state.caller = await run_in_threadpool(admit, request, access)
            if not access.takes_any_query:
                queries.require_known(request, options)
            isolation.workspace.set(caller.workspace_id)
            if self.body_field:  # whatever it is labelled: `curl -d` calls everything a form
                others = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
                request.scope["headers"] = [*others, (b"content-type", b"application/json")]
            limit = "max_upload_bytes" if access.upload else "max_body_bytes"
            public = caller.scope == "publishable"
            bounded = BoundedRequest(request, "max_publishable_body_bytes" if public else limit)
            if self.body_field and (refusal := await screen(bounded, self.endpoint, self.body_field.name)):
                return refusal
            is_large = access.upload and bounded.may_be_large()
            async with _large_uploads[caller.workspace_id] if is_large else nullcontext():
                return await handle(bounded)

        return guarded


def api_router(tag: str, prefix: str = "/v1") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        responses=PROBLEM_RESPONSES,
        dependencies=[Depends(HTTPBearer(auto_error=False, scheme_name="key"))],
    )


async def _caller(request: Request) -> Credentials:
    return request.state.caller


Caller = Annotated[Credentials, Depends(_caller)]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on one page.")]
Cursor = Annotated[str | None, Query(max_length=100, description="`next_cursor` of the page before.")]
SearchWords = Annotated[str | None, Query(max_length=200, description="Words to find in names, in any case.")]


class Renaming(Options):
    name: str | None = Field(max_length=200)


class Page(Record, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    """Null on the last page."""


@dataclass(frozen=True)
class Idempotency:
    """The request's `Idempotency-Key`, if it has one."""

    digest: str | None
    query: str

    def __call__(self, connection: Connection, content: bytes, create: Callable[[], Item]) -> Item:
        """`create()`, or what it returned the first time: JSON of ids and counts, no respondents' data."""
        if self.digest is None:
            return create()
        return idempotency.once(connection, self.digest, self._fingerprint(content), create)

    def recall(self, connection: Connection, content: bytes) -> Any:
        return self.digest and idempotency.recall(connection, self.digest, self._fingerprint(content))

    def _fingerprint(self, content: bytes) -> str:
        fingerprint = hashlib.sha256(f"{self.query}\n".encode())
        fingerprint.update(content)
        return fingerprint.hexdigest()


async def _idempotency(
    request: Request,
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="A retry with the same key creates nothing new.")
    ] = None,
) -> Idempotency:
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    name = f"{request.state.caller.workspace_id}\n{path}\n{idempotency_key}"
    digest = hashlib.sha256(name.encode()).hexdigest() if idempotency_key else None
    return Idempotency(digest, request.scope["query_string"].decode("latin-1"))


Once = Annotated[Idempotency, Depends(_idempotency)]

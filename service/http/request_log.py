"""Gives each request an id, one log line, a place in the metrics, and a problem if its handler fails."""

import logging
import re
import secrets
import time

from prometheus_client import Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clusterwise import logs
from service.http.problems import problem

_USABLE_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
_DURATION = Histogram(
    "clusterwise_request_seconds",
    "Time to answer a request.",
    ["route", "status"],
    buckets=(0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 60),
)
_PROBES = ("/healthz", "/readyz", "/metrics")

log = logging.getLogger(__name__)


def _record(scope: Scope, status: int, seconds: float) -> None:
    """Only the route's pattern is logged: a path may hold a respondent's id, and a query a token."""
    route = getattr(scope.get("route"), "path", "other")
    _DURATION.labels(route, status).observe(seconds)
    fields = {"method": scope["method"], "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    state = scope.get("state", {})
    if caller := state.get("caller"):
        named = {**scope["path_params"], **state}
        fields |= {name: named[name] for name in ("dataset_id", "job_id", "model_id") if name in named}
        fields |= {"workspace": caller.workspace_id, "key_id": caller.key_id}
    log.log(logging.DEBUG if route in _PROBES else logging.INFO, "Request", extra={"fields": fields})


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)
        status, started = 0, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", []), *added]
            await send(message)

        with logs.context(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception:
                log.exception("Unexpected error")
                if not status:
                    detail = f"An internal error. The log has it under request {request_id}."
                    await problem(500, detail)(scope, receive, send_with_id)
            _record(scope, status, time.perf_counter() - started)
        return None

"""Who is calling, and whether they may. Decided before any of the body is read."""

import hmac
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from sqlalchemy import Connection, Row

from clusterwise.settings import settings
from clusterwise.store import aliases, keys
from clusterwise.store.database import database
from clusterwise.store.keys import Scope

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Credentials:
    workspace_id: str
    scope: Scope
    key_id: str | None = None
    dataset_id: str | None = None
    """The one dataset that a publishable key may post to."""
    model_id: str | None = None
    """The one model, or alias, that a publishable key may score with."""


Authenticator = Callable[[Request, Connection], Credentials | None]


@dataclass(frozen=True)
class Access:
    """Decorates an endpoint that departs from the rule: GET needs a read key, the rest a full one."""

    reads: bool | None = None
    """Whether a read-only key is enough, whatever the method."""
    scopes: tuple[Scope, ...] | None = None
    """The only scopes that may call it. Unless it is listed here, an operator's key may not."""
    publishable: bool = False
    """Open to a publishable key for the dataset or model in the path."""
    link: bool = False
    """Open to a signed link for the job in the path."""
    upload: bool = False
    """The body may be as large as a data file."""
    takes_any_query: bool = False
    """Unknown query options are passed over, where a refusal would lose what was sent."""
    authenticate: Authenticator | None = None
    """Tried before the API key; None from it means that it does not know the caller."""

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        endpoint.access = self  # type: ignore[attr-defined]
        return endpoint


def unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _signature(connection: Connection, key: Row[Any], job_id: str, expires: str) -> str:
    secret = keys.workspace(connection, key.workspace_id).link_secret
    return hmac.digest(secret.encode(), f"{key.id}.{expires}.{job_id}".encode(), "sha256").hex()


def link_token(connection: Connection, key_id: str | None, job_id: str, expires: int) -> str:
    """Lets its bearer see one job until it expires, or until the key that asked for it is revoked."""
    key = keys.by_id(connection, key_id or "")
    if key is None:
        raise unauthorized("The API key has been revoked.")
    return f"{key.id}.{expires}.{_signature(connection, key, job_id, str(expires))}"


def _from_link(connection: Connection, token: str, job_id: str) -> Credentials:
    key_id, expires, signature = [*token.split(".", 2), "", ""][:3]
    key = keys.by_id(connection, key_id)
    expected = key and _signature(connection, key, job_id, expires)
    if not (key and expected and hmac.compare_digest(expected.encode(), signature.encode())):
        raise unauthorized("This link is not valid. Ask for a new one.")
    if int(expires) < time.time():
        raise unauthorized("This link has expired. Ask for a new one.")
    return Credentials(key.workspace_id, "read", key.id)


def _identify(request: Request, connection: Connection, access: Access) -> Credentials:
    if access.authenticate and (known := access.authenticate(request, connection)):
        return known
    if access.link and (token := request.query_params.get("token")):
        return _from_link(connection, token, request.path_params["job_id"])
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise unauthorized("Send an API key in the header 'Authorization: Bearer KEY'.")
    key = keys.find(connection, secret.strip())
    if key is None:
        raise unauthorized("The API key is not known, or has been revoked.")
    return Credentials(key.workspace_id, key.scope, key.id, key.dataset_id, key.model_id)


class _RateLimit:
    """A token bucket for each key, which holds one minute's allowance."""

    def __init__(self) -> None:
        self._full_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def take(self, key_id: str, per_minute: int) -> None:
        with self._lock:
            now = time.monotonic()
            debt = max(self._full_at.get(key_id, now) - now, 0) + 60 / per_minute
            if debt <= 60:
                self._full_at[key_id] = now + debt
                return
        raise HTTPException(
            429,
            f"A publishable key may make {per_minute} requests a minute "
            "(CLUSTERWISE_MAX_PUBLISHABLE_PER_MINUTE).",
            {"Retry-After": str(math.ceil(debt - 60))},
        )


_rate_limit = _RateLimit()


def _scores_with(connection: Connection, caller: Credentials, reference: str) -> bool:
    """Whether that is the model of a publishable key, under its id or an alias."""
    own, named = (
        aliases.resolve(connection, caller.workspace_id, m) for m in (caller.model_id or "", reference)
    )
    return own == named


def _require_scope(request: Request, connection: Connection, caller: Credentials, access: Access) -> None:
    if access.scopes and caller.scope not in access.scopes:
        raise HTTPException(
            403, f"This is a {caller.scope} key. Use one of the scope {' or '.join(access.scopes)}."
        )
    if access.scopes:
        return
    if caller.scope == "operator":
        raise HTTPException(403, "An operator's key only manages workspaces and keys. Use a full key.")
    reads = request.method in ("GET", "HEAD") if access.reads is None else access.reads
    if caller.scope == "read" and not reads:
        raise HTTPException(403, "This key is read-only. Use a full key.")
    if caller.scope != "publishable":
        return
    path = request.path_params
    is_its_own = (
        path["dataset_id"] == caller.dataset_id
        if "dataset_id" in path
        else "model_id" in path and _scores_with(connection, caller, path["model_id"])
    )
    if not (access.publishable and is_its_own):
        raise HTTPException(403, "A publishable key can only post to its dataset or score with its model.")
    if caller.key_id:
        _rate_limit.take(caller.key_id, settings().max_publishable_per_minute)


def admit(request: Request, access: Access) -> Credentials:
    """The caller, if their scope covers the route and their workspace owns all that its path names."""
    path = request.path_params
    with database().read() as connection:
        caller = _identify(request, connection, access)
        _require_scope(request, connection, caller, access)
        if "model_id" in path:
            path["model_id"] = aliases.resolve(connection, caller.workspace_id, path["model_id"])
        for noun in keys.OWNED:
            if identifier := path.get(f"{noun}_id"):
                keys.require_owned(connection, caller.workspace_id, noun, identifier)
    return caller


def require_model(connection: Connection, caller: Credentials, reference: str) -> str:
    """The id of a model that is named outside the path, by that id or by an alias."""
    if caller.scope == "publishable" and not _scores_with(connection, caller, reference):
        raise HTTPException(403, "This publishable key was not made for that model.")
    model_id = aliases.resolve(connection, caller.workspace_id, reference)
    keys.require_owned(connection, caller.workspace_id, "model", model_id)
    return model_id

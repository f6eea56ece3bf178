"""API keys and workspaces. A full key hands out only less than itself; an operator's key does the rest."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import HTTPException, Query
from pydantic import Field

from clusterwise.errors import ConflictError, NotFoundError
from clusterwise.store import keys
from clusterwise.store.database import database
from clusterwise.store.records import Stored
from clusterwise.types import Options
from service.http.access import Access, Credentials
from service.http.routing import Caller, Cursor, Limit, Page, api_router

router = api_router("keys and workspaces")

_MANAGES_KEYS = Access(scopes=("full", "operator"))
_OPERATOR_ONLY = Access(scopes=("operator",))
_MANAGED_BY = {"full": ("read", "publishable"), "operator": ("full", "read", "publishable")}


class KeyRequest(Options):
    scope: Literal["full", "read", "publishable"]
    name: str = Field("", max_length=200)
    """What the key is for."""
    dataset_id: str | None = None
    """The dataset that a publishable key posts to."""
    model_id: str | None = None
    """The model, or the alias, that a publishable key scores with."""
    workspace_id: str | None = None
    """For an operator's key, which must name one."""


class Key(Stored):
    id: str
    workspace_id: str
    scope: keys.Scope
    name: str
    dataset_id: str | None
    model_id: str | None
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    secret: str
    """The key itself. It cannot be shown again."""


class WorkspaceRequest(Options):
    id: str = Field(pattern=keys.NAME_PATTERN)
    """Up to 64 letters, digits and `_.@-`."""


class Workspace(Stored):
    id: str
    created_at: datetime


def _reach(caller: Credentials, workspace_id: str | None) -> str | None:
    """The workspace that the call is about; None for all of them."""
    if caller.scope == "operator":
        return workspace_id
    if workspace_id not in (None, caller.workspace_id):
        raise HTTPException(403, "Only an operator's key reaches another workspace.")
    return caller.workspace_id


def _require_manager(caller: Credentials, scope: str) -> None:
    if scope not in _MANAGED_BY[caller.scope]:
        means = "the command line" if scope == "operator" else "an operator's key or the command line"
        raise HTTPException(403, f"Making or revoking a key of the scope {scope!r} takes {means}.")


@router.get("/key")
@Access(scopes=("full", "read", "operator"))
def get_own_key(caller: Caller) -> Key:
    """The key that makes this call: its scope and its workspace."""
    with database().read() as connection:
        return Key.model_validate(keys.get(connection, caller.key_id))


@router.post("/keys", status_code=201)
@_MANAGES_KEYS
def create_key(wanted: KeyRequest, caller: Caller) -> NewKey:
    _require_manager(caller, wanted.scope)
    secret, workspace_id = keys.new_secret(), _reach(caller, wanted.workspace_id)
    if workspace_id is None:
        raise HTTPException(422, "Name the key's workspace in `workspace_id`.")
    with database().write() as connection:
        keys.workspace(connection, workspace_id)
        key_id = keys.add(connection, secret, workspace_id, **wanted.model_dump(exclude={"workspace_id"}))
        return NewKey(**keys.get(connection, key_id)._mapping, secret=secret)


@router.get("/keys")
@_MANAGES_KEYS
def list_keys(
    caller: Caller,
    limit: Limit = 50,
    cursor: Cursor = None,
    workspace_id: Annotated[str | None, Query(description="For an operator's key; by default, all.")] = None,
) -> Page[Key]:
    reach, is_operator = _reach(caller, workspace_id), caller.scope == "operator"
    with database().read() as connection:
        rows, following = keys.paged(connection, reach, limit, cursor, with_operators=is_operator)
    return Page(items=[Key.model_validate(row) for row in rows], next_cursor=following)


@router.delete("/keys/{key_id}", status_code=204)
@_MANAGES_KEYS
def revoke_key(key_id: str, caller: Caller) -> None:
    """Refuse the key, and the links that it signed, from the next request on."""
    with database().write() as connection:
        key = keys.get(connection, key_id)
        is_own = key.workspace_id == caller.workspace_id and key.scope != "operator"
        if caller.scope != "operator" and not is_own:
            raise NotFoundError(f"There is no key {key_id!r}.")
        _require_manager(caller, key.scope)
        keys.revoke(connection, key_id)


@router.post("/workspaces", status_code=201)
@_OPERATOR_ONLY
def create_workspace(wanted: WorkspaceRequest) -> Workspace:
    with database().write() as connection:
        if not keys.add_workspace(connection, wanted.id):
            raise ConflictError(f"There is a workspace {wanted.id!r} already.", "id")
        return Workspace.model_validate(keys.workspace(connection, wanted.id))


@router.get("/workspaces")
@_OPERATOR_ONLY
def list_workspaces(limit: Limit = 50, cursor: Cursor = None) -> Page[Workspace]:
    """By id, from the last."""
    with database().read() as connection:
        rows, following = keys.paged_workspaces(connection, limit, cursor)
    return Page(items=[Workspace.model_validate(row) for row in rows], next_cursor=following)


@router.delete("/workspaces/{workspace_id}", status_code=204)
@_OPERATOR_ONLY
def delete_workspace(workspace_id: str) -> None:
    """Delete the workspace with all its keys, datasets, jobs and models."""
    with database().erasing() as connection:
        keys.delete_workspace(connection, workspace_id)

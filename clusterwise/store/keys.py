"""Workspaces and their API keys. Only a key's digest is stored."""

import base64
import hashlib
import secrets
import time
from typing import Any, Literal

from sqlalchemy import Connection, Row, Select, Table, bindparam, select

from clusterwise.errors import ConflictError, InputError, NotFoundError
from clusterwise.store import aliases
from clusterwise.store.database import upsert
from clusterwise.store.paging import page
from clusterwise.store.schema import api_keys, datasets, jobs, models, new_id, workspaces

Scope = Literal["full", "read", "publishable", "operator"]
DEFAULT_WORKSPACE = "default"
NAME_PATTERN = r"^[\w.@-]{1,64}$"
_CONFIGURED = "(CLUSTERWISE_API_KEY)"

OWNED: dict[str, Table] = {"dataset": datasets, "job": jobs, "model": models}
_OWNER = {
    noun: select(table.c.workspace_id).where(table.c.id == bindparam("id")) for noun, table in OWNED.items()
}
_LIVE = select(api_keys).where(api_keys.c.revoked_at.is_(None))
_BY_DIGEST = _LIVE.where(api_keys.c.digest == bindparam("digest"))


def new_secret() -> str:
    return f"cw_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def require_owned(connection: Connection, workspace_id: str, noun: str, identifier: str) -> None:
    """What belongs to another workspace looks the same as what does not exist."""
    if connection.scalar(_OWNER[noun], {"id": identifier}) != workspace_id:
        raise NotFoundError(f"There is no {noun} {identifier!r}.")


def workspace(connection: Connection, workspace_id: str) -> Row[Any]:
    row = connection.execute(select(workspaces).filter_by(id=workspace_id)).first()
    if row is None:
        raise NotFoundError(f"There is no workspace {workspace_id!r}.")
    return row


def add_workspace(connection: Connection, workspace_id: str) -> bool:
    """Whether it is new."""
    insert = upsert(connection, workspaces).values(
        id=workspace_id,
        webhook_secret=f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}",
        link_secret=secrets.token_hex(32),
    )
    return bool(connection.scalar(insert.on_conflict_do_nothing().returning(workspaces.c.id)))


def paged_workspaces(
    connection: Connection, limit: int, cursor: str | None
) -> tuple[list[Row[Any]], str | None]:
    return page(connection, select(workspaces.c.id, workspaces.c.created_at), limit, cursor)


def delete_workspace(connection: Connection, workspace_id: str) -> None:
    if workspace(connection, workspace_id).id == DEFAULT_WORKSPACE:
        raise ConflictError(f"The workspace {DEFAULT_WORKSPACE!r} holds the operator's keys, so it stays.")
    connection.execute(workspaces.delete().filter_by(id=workspace_id))


def add(
    connection: Connection,
    secret: str,
    workspace_id: str = DEFAULT_WORKSPACE,
    scope: Scope = "full",
    name: str = "",
    dataset_id: str | None = None,
    model_id: str | None = None,
) -> str:
    """Store a key, and its workspace if that is new. A key that was revoked stays revoked."""
    if (scope == "publishable") != bool(dataset_id or model_id):
        raise InputError("A publishable key needs a dataset, a model or both; other keys take neither.")
    if scope == "operator" and workspace_id != DEFAULT_WORKSPACE:
        raise InputError("An operator's key is for all workspaces. Leave the workspace out.")
    if dataset_id:
        require_owned(connection, workspace_id, "dataset", dataset_id)
    if model_id:
        require_owned(connection, workspace_id, "model", aliases.resolve(connection, workspace_id, model_id))
    add_workspace(connection, workspace_id)
    key = {"id": new_id("key"), "workspace_id": workspace_id, "digest": digest(secret), "name": name}
    connection.execute(
        upsert(connection, api_keys).on_conflict_do_nothing(),
        {**key, "scope": scope, "dataset_id": dataset_id or None, "model_id": model_id or None},
    )
    return key["id"]


def set_configured(connection: Connection, secret: str) -> None:
    """The key of CLUSTERWISE_API_KEY replaces the one that the setting held before."""
    earlier = (api_keys.c.name == _CONFIGURED, api_keys.c.digest != digest(secret))
    connection.execute(api_keys.delete().where(*earlier, api_keys.c.revoked_at.is_(None)))
    add(connection, secret, name=_CONFIGURED)


def find(connection: Connection, secret: str) -> Row[Any] | None:
    return connection.execute(_BY_DIGEST, {"digest": digest(secret)}).first()


def by_id(connection: Connection, key_id: str) -> Row[Any] | None:
    return connection.execute(_LIVE.where(api_keys.c.id == key_id)).first()


def get(connection: Connection, key_id: str | None) -> Row[Any]:
    key = connection.execute(select(api_keys).filter_by(id=key_id)).first()
    if key is None:
        raise NotFoundError(f"There is no key {key_id!r}.")
    return key


def _of(workspace_id: str | None) -> Select[Any]:
    return select(api_keys).filter_by(workspace_id=workspace_id) if workspace_id else select(api_keys)


def listing(connection: Connection, workspace_id: str | None = None) -> list[Row[Any]]:
    return list(connection.execute(_of(workspace_id).order_by(api_keys.c.id)))


def paged(
    connection: Connection, workspace_id: str | None, limit: int, cursor: str | None, *, with_operators: bool
) -> tuple[list[Row[Any]], str | None]:
    """Operators' keys are stored in the default workspace, but are not its own."""
    query = _of(workspace_id) if with_operators else _of(workspace_id).where(api_keys.c.scope != "operator")
    return page(connection, query, limit, cursor)


def revoke(connection: Connection, key_id: str) -> None:
    if get(connection, key_id).revoked_at is None:
        connection.execute(api_keys.update().filter_by(id=key_id).values(revoked_at=time.time()))

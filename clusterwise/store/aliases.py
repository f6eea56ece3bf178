"""Names that point at a model, so that hooks and pages follow a refit."""

import time
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from clusterwise.errors import NotFoundError
from clusterwise.store.database import upsert
from clusterwise.store.schema import aliases

MODEL_PREFIX = "model_"
_TARGET = select(aliases.c.model_id).filter_by(workspace_id=bindparam("workspace"), name=bindparam("alias"))


def resolve(connection: Connection, workspace_id: str, reference: str) -> str:
    """The id that an alias points at. Anything else comes back as it is."""
    if reference.startswith(MODEL_PREFIX):
        return reference
    return connection.scalar(_TARGET, {"workspace": workspace_id, "alias": reference}) or reference


def point(connection: Connection, workspace_id: str, name: str, model_id: str) -> Row[Any]:
    target = {"model_id": model_id, "updated_at": time.time()}
    insert = upsert(connection, aliases).values(workspace_id=workspace_id, name=name, **target)
    moved = insert.on_conflict_do_update(index_elements=["workspace_id", "name"], set_=target)
    return connection.execute(moved.returning(aliases)).one()


def listing(connection: Connection, workspace_id: str) -> list[Row[Any]]:
    query = select(aliases).filter_by(workspace_id=workspace_id).order_by(aliases.c.name)
    return list(connection.execute(query))


def delete(connection: Connection, workspace_id: str, name: str) -> None:
    if not connection.execute(aliases.delete().filter_by(workspace_id=workspace_id, name=name)).rowcount:
        raise NotFoundError(f"There is no alias {name!r}.")

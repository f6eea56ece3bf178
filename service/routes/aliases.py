"""Names that stand for a model wherever a model's id is taken."""

from datetime import datetime
from typing import Annotated

from fastapi import Path

from clusterwise.errors import InputError
from clusterwise.store import aliases
from clusterwise.store.database import database
from clusterwise.store.keys import NAME_PATTERN
from clusterwise.store.records import Stored
from clusterwise.types import Options
from service.http.access import require_model
from service.http.routing import Caller, Page, api_router

router = api_router("models")

AliasName = Annotated[str, Path(pattern=NAME_PATTERN, description="Up to 64 letters, digits and `_.@-`.")]


class AliasTarget(Options):
    model_id: str


class Alias(Stored):
    name: str
    model_id: str
    updated_at: datetime


@router.put("/aliases/{name}")
def point_alias(name: AliasName, target: AliasTarget, caller: Caller) -> Alias:
    """Make the alias, or move it. Hooks, pages and keys that name it use the new model from now on."""
    if name.startswith(aliases.MODEL_PREFIX):
        raise InputError(f"An alias cannot start with {aliases.MODEL_PREFIX!r}, as ids do.", "name")
    with database().write() as connection:
        model_id = require_model(connection, caller, target.model_id)
        return Alias.model_validate(aliases.point(connection, caller.workspace_id, name, model_id))


@router.get("/aliases")
def list_aliases(caller: Caller) -> Page[Alias]:
    with database().read() as connection:
        found = aliases.listing(connection, caller.workspace_id)
    return Page(items=[Alias.model_validate(row) for row in found], next_cursor=None)


@router.delete("/aliases/{name}", status_code=204)
def delete_alias(name: AliasName, caller: Caller) -> None:
    """The model stays."""
    with database().write() as connection:
        aliases.delete(connection, caller.workspace_id, name)

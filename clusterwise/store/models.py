"""Stored models: JSON documents, parsed once for each revision."""

from functools import cache, lru_cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, bindparam, select

from clusterwise.core.stages.models import Model
from clusterwise.errors import ConflictError, NotFoundError
from clusterwise.store.database import database
from clusterwise.store.paging import matching, page
from clusterwise.store.schema import models

_REVISION = select(models.c.revision).where(models.c.id == bindparam("id"))


@cache
def _adapter() -> TypeAdapter[Model]:
    return TypeAdapter(Model)


def parse(document: str) -> Model:
    return _adapter().validate_json(document)


def add(
    connection: Connection,
    model_id: str,
    workspace_id: str,
    document: str,
    job_id: str | None = None,
    stage: str | None = None,
    name: str | None = None,
) -> str:
    row = {"id": model_id, "workspace_id": workspace_id, "job_id": job_id, "stage": stage, "name": name}
    connection.execute(models.insert(), {**row, "document": document})
    return model_id


def rewrite(connection: Connection, model_id: str, document: str) -> None:
    update = models.update().where(models.c.id == model_id)
    connection.execute(update.values(document=document, revision=models.c.revision + 1))


def rename(connection: Connection, model_id: str, name: str | None) -> None:
    connection.execute(models.update().filter_by(id=model_id).values(name=name))


def get(connection: Connection, model_id: str) -> Row[Any]:
    row = connection.execute(select(models).where(models.c.id == model_id)).first()
    if row is None:
        raise NotFoundError(f"There is no model {model_id!r}.")
    return row


@lru_cache(maxsize=128)
def _parsed(model_id: str, revision: int | None) -> tuple[Model, str]:
    with database().read() as connection:
        document = get(connection, model_id).document
    return parse(document), document


def load(model_id: str) -> tuple[Model, str]:
    """The model as it stands now, and its JSON. It opens its own connections, so call it outside a transaction."""
    with database().read() as connection:
        revision = connection.scalar(_REVISION, {"id": model_id})
    return _parsed(model_id, revision)


def listing(
    connection: Connection, workspace_id: str, limit: int, cursor: str | None, search: str | None
) -> tuple[list[Row[Any]], str | None]:
    query = select(models.c.id, models.c.name, models.c.job_id, models.c.stage, models.c.created_at)
    query = query.where(*matching(search, models.c.name))
    return page(connection, query.filter_by(workspace_id=workspace_id), limit, cursor)


def delete(connection: Connection, model_id: str) -> None:
    if job_id := get(connection, model_id).job_id:
        raise ConflictError(f"This model is part of the result of job {job_id}. Delete the job to remove it.")
    connection.execute(models.delete().where(models.c.id == model_id))

"""All that stays of an erased response: a keyed hash of the platform's id for it, which stops a redelivery."""

import hmac
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from clusterwise.store import keys
from clusterwise.store.database import upsert
from clusterwise.store.schema import erased_responses

_OF_DATASET = select(erased_responses.c.digest).where(erased_responses.c.dataset_id == bindparam("dataset"))
_ANY, _ONE = _OF_DATASET.limit(1), _OF_DATASET.where(erased_responses.c.digest == bindparam("digest"))


def _digest(connection: Connection, dataset: Row[Any], response_id: str) -> bytes:
    secret = keys.workspace(connection, dataset.workspace_id).link_secret
    return hmac.digest(secret.encode(), f"erased\n{dataset.id}\n{response_id}".encode(), "sha256")


def add(connection: Connection, dataset: Row[Any], response_ids: Iterable[str]) -> None:
    for response_id in response_ids:
        row = {"dataset_id": dataset.id, "digest": _digest(connection, dataset, response_id)}
        connection.execute(upsert(connection, erased_responses).on_conflict_do_nothing(), row)


def holds(connection: Connection, dataset: Row[Any], response_id: str) -> bool:
    if not connection.scalar(_ANY, {"dataset": dataset.id}):
        return False
    return bool(
        connection.scalar(_ONE, {"dataset": dataset.id, "digest": _digest(connection, dataset, response_id)})
    )

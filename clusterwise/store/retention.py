"""Deletes what has outlived its time, a little in each transaction."""

import time

from sqlalchemy import ColumnElement, Connection, exists, select

from clusterwise.store.schema import aliases, datasets, idempotency_keys, jobs, models

_DAY = 86_400
_BATCH = 100


def _delete(connection: Connection, key: ColumnElement[str], *conditions: ColumnElement[bool]) -> int:
    oldest = select(key).where(*conditions).limit(_BATCH).correlate(None)
    return connection.execute(key.table.delete().where(key.in_(oldest))).rowcount


def expire(connection: Connection, days: float | None) -> int:
    """Counts the rows deleted. A dataset or a job stays while another job builds on it, or an alias on its model."""
    now = time.time()
    deleted = _delete(connection, idempotency_keys.c.digest, idempotency_keys.c.created_at < now - _DAY)
    if days:
        cutoff, user = now - days * _DAY, jobs.alias()
        built_on, used = (exists().where(user.c.source_id == jobs.c.id), user.c.dataset_id == datasets.c.id)
        aliased = exists().where(models.c.job_id == jobs.c.id, aliases.c.model_id == models.c.id)
        deleted += _delete(connection, jobs.c.id, jobs.c.finished_at < cutoff, ~built_on, ~aliased)
        deleted += _delete(connection, datasets.c.id, datasets.c.updated_at < cutoff, ~exists().where(used))
    return deleted

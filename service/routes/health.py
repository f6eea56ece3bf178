"""Liveness and readiness."""

import asyncio
import shutil
from pathlib import Path

from fastapi import APIRouter, Response
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from clusterwise import broker
from clusterwise.settings import MIB, settings
from clusterwise.store.database import database
from clusterwise.store.schema import workspaces
from clusterwise.types import Record

router = APIRouter(tags=["operations"])

_MIN_FREE_BYTES = 16 * MIB
_TIMEOUT_SECONDS = 5


class Health(Record):
    ok: bool
    checks: dict[str, bool]


def _database_answers() -> bool:
    try:
        with database().read() as connection:
            connection.execute(select(workspaces.c.id).limit(1))
    except SQLAlchemyError:
        return False
    return True


def _check() -> dict[str, bool]:
    checks = {"database": _database_answers()}
    if database().is_sqlite:
        folder = Path(database().engine.url.database or "").parent
        checks["disk"] = shutil.disk_usage(folder).free > _MIN_FREE_BYTES
    if settings().embedded:
        return {**checks, "workers": broker.embedded_worker_alive()}
    answer = broker.workers_answer()
    return {**checks, "broker": answer is not None, "workers": bool(answer)}


class _SharedCheck:
    """The route is open to anyone, so callers share one check at a time."""

    task: asyncio.Task[dict[str, bool]] | None = None

    async def __call__(self) -> dict[str, bool]:
        if self.task is None or self.task.done():
            self.task = asyncio.create_task(asyncio.to_thread(_check))
        await asyncio.wait([self.task], timeout=_TIMEOUT_SECONDS)
        return self.task.result() if self.task.done() else {"answered_in_time": False}


_shared_check = _SharedCheck()


@router.get("/healthz")
async def check_liveness() -> Health:
    """The gateway is answering."""
    return Health(ok=True, checks={})


@router.get("/readyz", responses={503: {"model": Health, "description": "A check failed."}})
async def check_readiness(response: Response) -> Health:
    """A job that is submitted now can be stored and run."""
    checks = await _shared_check()
    response.status_code = 200 if all(checks.values()) else 503
    return Health(ok=all(checks.values()), checks=checks)

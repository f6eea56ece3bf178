"""What every gateway does in the background: wake workers, take back lost jobs, delete what has expired."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from anyio import to_thread
from fastapi import FastAPI

from clusterwise import broker
from clusterwise.settings import settings
from clusterwise.store import queue, retention, transitions
from clusterwise.store.database import database
from service.background import indexing, webhooks
from service.background.watching import watcher
from service.isolated import isolation

_REQUEST_THREADS = 192

log = logging.getLogger(__name__)
_submitted = asyncio.Event()


def announce() -> None:
    """Say that a job waits. The caller is not held up by a slow broker."""
    _submitted.set()


async def _wake_workers() -> None:
    await _submitted.wait()
    _submitted.clear()
    await asyncio.to_thread(broker.wake)


def _sweep() -> None:
    transitions.take_back_expired(time.time())
    with database().read() as connection:
        waiting = queue.any_queued(connection)
    if waiting:
        broker.wake(unless_pending=True)


def _expire() -> None:
    deleted = 1
    while deleted:
        with database().erasing() as connection:
            deleted = retention.expire(connection, settings().retention_days)


async def _repeat(action: Callable[[], Awaitable[object]], pause: float) -> None:
    while True:
        try:
            await action()
        except Exception:
            log.exception("Background work failed, and will be tried again")
            await asyncio.sleep(1)
        await asyncio.sleep(pause)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = _REQUEST_THREADS
    isolation.pool.prepare()
    loops = [
        watcher.run(),
        _repeat(_wake_workers, 0),
        _repeat(partial(asyncio.to_thread, _sweep), 1),
        _repeat(partial(asyncio.to_thread, _expire), 60),
        _repeat(partial(asyncio.to_thread, indexing.compact_due), 1),
        _repeat(partial(asyncio.to_thread, database().clear_log), 1),
        _repeat(webhooks.WebhookSender().send_due, 0.25),
    ]
    tasks = [asyncio.create_task(loop) for loop in loops]
    yield
    for task in tasks:
        task.cancel()

"""Starts the Celery worker, in the gateway or alone. Its slots are threads, as each only watches a subprocess."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import signals
from celery.worker import WorkController
from sqlalchemy import event

from clusterwise import broker, logs
from clusterwise.settings import settings
from clusterwise.store import transitions
from clusterwise.store.database import database
from worker import tasks
from worker.attempts import pool

log = logging.getLogger(__name__)


def _options() -> dict[str, Any]:
    return {
        "hostname": tasks.NAME,
        "pool_cls": "threads",
        # The extra slot is kept for workspaces that have not filled the others.
        "concurrency": settings().concurrency + 1,
        "without_mingle": True,
        "without_gossip": True,
        "without_heartbeat": True,
    }


@contextmanager
def embedded() -> Iterator[None]:
    pool.prepare()
    if database().is_sqlite:  # there is no other worker, so no earlier lease is worth waiting for
        transitions.take_back_expired(math.inf)
    worker = WorkController(app=broker.celery(), **_options())
    threading.Thread(target=worker.start, name=broker.EMBEDDED_THREAD, daemon=True).start()
    try:
        yield
    finally:
        tasks.stopping.set()
        worker.pool.stop()  # waits until the running jobs have been handed back


def _end_stalled_transactions(connection: Any, _: Any) -> None:
    """A worker that is paused inside a transaction must not keep its locks past its lease."""
    connection.execute(f"SET idle_in_transaction_session_timeout = {int(settings().lease_seconds * 1000)}")
    connection.commit()


def standalone() -> None:
    engine = database().engine
    engine.dispose()  # so that every connection gets the setting
    if not database().is_sqlite:
        event.listen(engine, "connect", _end_stalled_transactions)
    signals.setup_logging.connect(lambda **_: logs.configure(), weak=False)
    signals.worker_ready.connect(lambda **_: log.info("Worker ready"), weak=False)
    signals.worker_shutting_down.connect(lambda **_: tasks.stopping.set(), weak=False)
    worker = broker.celery().Worker(quiet=True, redirect_stdouts=False, **_options())
    # A slot that comes free does not wake Celery's loop, which would sleep for seconds before taking a message.
    worker.timer.call_repeatedly(0.05, lambda: None)
    pool.prepare(settings().concurrency)
    worker.start()
    raise SystemExit(worker.exitcode)

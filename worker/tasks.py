"""The one task, the same embedded and on Redis: take jobs in turn until none is waiting."""

import logging
import secrets
import socket
import threading
import time

from sqlalchemy.exc import SQLAlchemyError

from clusterwise import broker, logs
from clusterwise.store import queue
from clusterwise.store.database import database
from worker.attempts import Attempt

NAME = f"{secrets.token_hex(4)}@{socket.gethostname()}"

stopping = threading.Event()
"""Once it is set, running jobs go back to the queue."""
log = logging.getLogger(__name__)


def _take_jobs() -> None:
    passed_on = False
    while not stopping.is_set():
        with database().write() as connection:
            claim = queue.claim(connection, NAME)
            if claim is None and not queue.any_queued(connection):
                return
        if claim and claim.part == 0:  # new work, which idle workers have not heard of
            passed_on = False
        if not passed_on and (claim is None or claim.more_waiting):
            broker.wake(unless_pending=True)
            passed_on = True
        if claim is None:  # what waits has its share of this worker already
            time.sleep(0.2)
            continue
        with logs.context(job_id=claim.job.id, part=claim.part, attempt=claim.attempt):
            Attempt(claim, stopping.is_set).run()


@broker.celery().task(name=broker.TASK)
def work() -> None:
    try:
        _take_jobs()
    except SQLAlchemyError as error:  # a gateway's sweep sends another message
        log.warning("No job could be claimed (%s)", type(error).__name__)

"""One attempt at a claimed job: read its inputs, supervise the subprocess, store the outcome."""

import logging
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from clusterwise import broker
from clusterwise.compute.pool import CrashError, Named, Pool, UnexpectedError
from clusterwise.errors import ClusterwiseError
from clusterwise.settings import settings
from clusterwise.store import inputs, jobs, queue, results
from clusterwise.store.database import database
from clusterwise.store.queue import Claim
from clusterwise.store.records import Problem

_HEARTBEAT_SECONDS = 0.3

pool = Pool("worker.steps:chores")
log = logging.getLogger(__name__)


class _StoppingError(Exception):
    """The worker has been told to shut down."""


def _succeed(connection: Connection, claim: Claim, packed: results.Packed) -> None:
    job, _ = queue.hold(connection, claim)
    results.save(connection, job, packed)
    jobs.end(connection, job, "succeeded")


class Attempt:
    def __init__(self, claim: Claim, stopping: Callable[[], bool]) -> None:
        self._claim, self._stopping = claim, stopping
        self._done, self._stage = 0.0, ""
        self._beaten = time.monotonic()

    def report(self, done: float, stage: str) -> None:
        self._done, self._stage = min(max(self._done, float(done)), 1.0), stage

    def check(self) -> None:
        if self._stopping():
            raise _StoppingError
        if time.monotonic() - self._beaten < _HEARTBEAT_SECONDS:
            return
        try:
            with database().write() as connection:
                queue.heartbeat(connection, self._claim, self._done, self._stage or None)
        except SQLAlchemyError as error:  # the database may be back before the lease ends
            log.warning("Missed a heartbeat (%s)", type(error).__name__)
        self._beaten = time.monotonic()

    def _compute(self) -> Any:
        job, part = self._claim.job, self._claim.part
        with database().read() as connection:
            stored = inputs.fetch(connection, job.dataset_id, job.dataset_version, job.source_id)
            parts = queue.part_answers(connection, job.id) if part == job.n_parts else None
        if part is None or parts is not None:
            call = (Named("worker.steps:run"), job.id, job.spec, stored, parts)
        else:
            call = (Named("worker.steps:run_part"), job.spec, stored, part)  # type: ignore[assignment]
        return pool.call(*call, time_limit="max_job_seconds", supervisor=self)

    def _outcome(self) -> tuple[Any, ...]:
        """The function that records how the attempt went, and its arguments."""
        try:
            answer = self._compute()
        except _StoppingError:
            return (queue.release,)
        except CrashError:
            return (
                (queue.release,) if self._stopping() else (queue.retry, "its process crashed or was killed")
            )
        except SQLAlchemyError:
            return queue.retry, "its data could not be read from the database"
        except ClusterwiseError as error:
            problem = Problem(
                title="The job failed", status=422, detail=error.message, field=error.field, mend=error.mend
            )
            return queue.fail, problem
        except UnexpectedError as error:
            detail = f"An internal error, worth reporting: {error}"
            return queue.fail, Problem(title="The job failed", status=500, detail=detail)
        if isinstance(answer, results.Packed):
            return _succeed, answer
        return queue.split if isinstance(answer, int) else queue.finish_part, answer

    def _store(self, record: Callable[..., None], *arguments: Any) -> bool:
        """Tries for a third of a lease, as the database may be restarting."""
        deadline = time.monotonic() + settings().lease_seconds / 3
        while True:
            try:
                with database().write() as connection:
                    record(connection, self._claim, *arguments)
            except SQLAlchemyError:
                if time.monotonic() > deadline or self._stopping():
                    log.exception("The outcome could not be stored")
                    return False
                time.sleep(0.25)
            else:
                log.info("Attempt ended", extra={"fields": {"outcome": record.__name__.lstrip("_")}})
                if record in (_succeed, queue.fail):
                    for listener in broker.job_listeners:
                        listener(self._claim.job.id)
                return True

    def run(self) -> None:
        """If nothing can be stored, the lease runs out and the job is tried again."""
        try:
            if not self._store(*self._outcome()):
                self._store(queue.retry, "its result could not be stored; the database's disk may be full")
        except queue.SupersededError:
            log.info("Attempt ended", extra={"fields": {"outcome": "superseded"}})

"""One attempt at a claimed job: read its inputs, supervise the subprocess, store the outcome."""

import logging
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from clusterwise import broker
from clusterwise.compute.pool import CrashError, Named, Pool, UnexpectedError
from clusterwise.errors import ClusterwiseError
from clusterwise.settings import settings
from clusterwise.store import inputs, queue
from clusterwise.store.database import database
from clusterwise.store.queue import Claim
from clusterwise.store.transitions import Failed, Lost, Released, Succeeded, Transition

_HEARTBEAT_SECONDS = 0.3

pool = Pool("worker.steps:warm_up")
log = logging.getLogger(__name__)


class _StoppingError(Exception):
    """The worker has been told to shut down."""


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

    def _compute(self) -> Transition:
        job, part = self._claim.job, self._claim.part
        with database().read() as connection:
            model_id = job.spec.get("model_id")
            stored = inputs.fetch(connection, job.dataset_id, job.dataset_version, job.source_id, model_id)
            parts = queue.part_answers(connection, job.id) if part == job.n_parts else None
        if part is None or parts is not None:
            call: tuple[Any, ...] = (Named("worker.steps:run"), job.id, job.spec, stored, parts)
        else:
            call = (Named("worker.steps:run_part"), job.spec, stored, part)
        return pool.call(*call, time_limit="max_job_seconds", check=self.check, report=self.report)

    def _outcome(self) -> Transition:
        try:
            return self._compute()
        except _StoppingError:
            return Released()
        except CrashError:
            return Released() if self._stopping() else Lost("its process crashed or was killed")
        except SQLAlchemyError:
            return Lost("its data could not be read from the database")
        except ClusterwiseError as error:
            return Failed.because(422, error.message, field=error.field, mend=error.mend)
        except UnexpectedError as error:
            return Failed.because(500, f"An internal error, worth reporting: {error}")

    def _store(self, outcome: Transition) -> bool:
        """Tries for a third of a lease, as the database may be restarting."""
        deadline = time.monotonic() + settings().lease_seconds / 3
        while True:
            try:
                with database().write() as connection:
                    outcome.store(connection, self._claim)
            except SQLAlchemyError:
                if time.monotonic() > deadline or self._stopping():
                    log.exception("The outcome could not be stored")
                    return False
                time.sleep(0.25)
            else:
                log.info("Attempt ended", extra={"fields": {"outcome": type(outcome).__name__}})
                if isinstance(outcome, Succeeded | Failed):
                    for listener in broker.job_listeners:
                        listener(self._claim.job.id)
                return True

    def run(self) -> None:
        """If nothing can be stored, the lease runs out and the job is tried again."""
        try:
            if not self._store(self._outcome()):
                self._store(Lost("its result could not be stored; the database's disk may be full"))
        except queue.SupersededError:
            log.info("Attempt ended", extra={"fields": {"outcome": "Superseded"}})

"""The ways in which an attempt can end. Each stores itself, unless the claim has been superseded."""

import logging
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, select

from clusterwise.settings import settings
from clusterwise.store import jobs, queue, results, schema, tallies
from clusterwise.store.database import database
from clusterwise.store.records import Problem

log = logging.getLogger(__name__)


class Transition(ABC):
    def store(self, connection: Connection, claim: queue.Claim) -> None:
        self._apply(connection, *queue.hold(connection, claim))

    @abstractmethod
    def _apply(self, connection: Connection, job: Row[Any], claimed: Row[Any]) -> None:
        """`claimed` is the job itself, or one of its parts."""


@dataclass(frozen=True)
class Succeeded(Transition):
    packed: results.PackedAnalysis

    def _apply(self, connection: Connection, job: Row[Any], claimed: Row[Any]) -> None:
        results.save(connection, job, self.packed)
        jobs.end(connection, job, "succeeded")


@dataclass(frozen=True)
class FannedOut(Transition):
    n_parts: int

    def _apply(self, connection: Connection, job: Row[Any], claimed: Row[Any]) -> None:
        jobs.update(connection, job.id, n_parts=self.n_parts, lease_until=None, progress=0.0)
        queue.add_part(connection, job, 0)


@dataclass(frozen=True)
class PartFinished(Transition):
    answer: str

    def _apply(self, connection: Connection, job: Row[Any], claimed: Row[Any]) -> None:
        connection.execute(schema.results.insert(), {"job_id": claimed.id, "document": self.answer})
        jobs.update(connection, claimed.id, status="succeeded", progress=1.0, lease_until=None)
        queue.gather_progress(connection, job, None)
        finished = (
            select(func.count()).select_from(schema.jobs).filter_by(parent_id=job.id, status="succeeded")
        )
        if connection.scalar(finished) == job.n_parts:
            queue.add_part(connection, job, job.n_parts)


@dataclass(frozen=True)
class Failed(Transition):
    problem: Problem

    @classmethod
    def because(cls, status: int, detail: str, **members: Any) -> "Failed":
        return cls(Problem(title="The job failed", status=status, detail=detail, **members))

    def _apply(self, connection: Connection, job: Row[Any], claimed: Row[Any]) -> None:
        jobs.end(connection, job, "failed", self.problem)


class Released(Transition):
    """Handed back, through no fault of its own."""

    def _apply(self, connection: Connection, job: Row[Any], claimed: Row[Any]) -> None:
        jobs.requeue(connection, claimed)


@dataclass(frozen=True)
class Lost(Transition):
    """Cut short by a fault. The job is tried again while it has attempts left."""

    cause: str

    def _apply(self, connection: Connection, job: Row[Any], claimed: Row[Any]) -> None:
        failures = claimed.failures + 1
        if failures < settings().max_attempts:
            jobs.requeue(connection, claimed, failures=failures)
        else:
            detail = (
                f"Gave up after {failures} attempts (CLUSTERWISE_MAX_ATTEMPTS). In the last, {self.cause}."
            )
            Failed.because(500, detail)._apply(connection, job, claimed)
        tallies.count_lost_attempt(connection)


def take_back_expired(before: float) -> None:
    """End the attempts whose leases ran out, each in a transaction of its own."""
    with database().read() as connection:
        expired = queue.expired(connection, before)
    for claim in expired:
        with suppress(queue.SupersededError), database().write() as connection:
            if queue.hold(connection, claim)[1].lease_until < before:
                Lost("its worker died or stopped answering").store(connection, claim)
                log.warning("A lease ran out", extra={"fields": {"job_id": claim.job.id}})

"""Waiting for jobs to change. One query serves every waiting request, however many there are."""

import asyncio
import time
from collections.abc import AsyncGenerator, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from clusterwise import broker
from clusterwise.errors import NotFoundError
from clusterwise.settings import settings
from clusterwise.store import jobs
from clusterwise.store.database import database
from clusterwise.store.records import ACTIVE, Job

_MAX_POLL_SECONDS, _MIN_POLL_SECONDS = 0.1, 0.004


def read_job(job_id: str) -> Job:
    with database().read() as connection:
        return Job.model_validate(jobs.get(connection, job_id))


def _read_states(job_ids: Collection[str]) -> dict[str, tuple[Any, ...]]:
    with database().read() as connection:
        return jobs.states(connection, job_ids)


@dataclass(eq=False)
class _Watch:
    job: Job
    until_end: bool
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def has_changed(self, state: tuple[Any, ...] | None) -> bool:
        if state is None or state[0] not in ACTIVE:
            return True
        return not self.until_end and state != (self.job.status, self.job.progress, self.job.stage)


class Watcher:
    def __init__(self) -> None:
        self._watches: set[_Watch] = set()
        self._arrival = asyncio.Event()
        self._newest = 0.0
        self._closing = False

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        broker.job_listeners.append(
            lambda job_id: loop.is_closed() or loop.call_soon_threadsafe(self._ended, job_id)
        )
        while True:
            await self._rest()
            if watches := list(self._watches):
                with suppress(SQLAlchemyError):
                    states = await asyncio.to_thread(_read_states, {watch.job.id for watch in watches})
                    for watch in watches:
                        if watch.has_changed(states.get(watch.job.id)):
                            watch.changed.set()

    def _ended(self, job_id: str) -> None:
        for watch in self._watches:
            if watch.job.id == job_id:
                watch.changed.set()

    async def _rest(self) -> None:
        """Until the next look. A request that arrives meanwhile can only bring it forward."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as rest:
                while True:
                    if self._watches:
                        soonest = asyncio.get_running_loop().time() + self._pause()
                        rest.reschedule(min(soonest, rest.when() or soonest))
                    self._arrival.clear()
                    await self._arrival.wait()

    def _pause(self) -> float:
        """An embedded worker says when a job ends. Otherwise, look often while a job may be a short one."""
        if settings().embedded:
            return _MAX_POLL_SECONDS
        return min(max((time.time() - self._newest) / 10, _MIN_POLL_SECONDS), _MAX_POLL_SECONDS)

    def close(self) -> None:
        """Answer every waiting request now."""
        self._closing = True
        for watch in self._watches:
            watch.changed.set()

    async def wait(self, job: Job, seconds: float | None, until_end: bool = True) -> Job:
        """The job when it has ended (or changed at all), or when the time is up."""
        if job.status not in ACTIVE or seconds == 0 or self._closing:
            return job
        watch = _Watch(job, until_end)
        self._watches.add(watch)
        if until_end:
            self._newest = max(self._newest, job.created_at.timestamp())
        self._arrival.set()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await watch.changed.wait()
        finally:
            self._watches.discard(watch)
        try:
            return await run_in_threadpool(read_job, job.id)
        except SQLAlchemyError:  # the job was accepted, and its owner must learn its id
            return job

    async def follow(self, job_id: str) -> AsyncGenerator[Job]:
        """The job now, and after each change until it ends or is deleted."""
        with suppress(NotFoundError):
            job = await run_in_threadpool(read_job, job_id)
            yield job
            while job.status in ACTIVE and not self._closing:
                job = await self.wait(job, None, until_end=False)
                yield job


watcher = Watcher()

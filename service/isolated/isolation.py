"""Runs what might crash, hang or swell (native readers, large exports) outside the gateway's process."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, Any, TypeVar

from fastapi import HTTPException

from clusterwise.compute.pool import CrashError, Pool, UnexpectedError
from clusterwise.core.numerics.threads import thread_count
from clusterwise.errors import InputError

Answer = TypeVar("Answer")

workspace: ContextVar[str] = ContextVar("workspace")
"""Whose request this is."""
pool = Pool("service.isolated.warm_up:warm_up")


class _Slots:
    """`shared` slots go to whoever comes first. As many again are kept for workspaces that hold under `own`."""

    def __init__(self, shared: int, own: int) -> None:
        self._shared, self._own = shared, own
        self._held: Counter[str] = Counter()
        self._freed = threading.Condition()

    def _is_free(self, holder: str) -> bool:
        return self._held.total() < self._shared * (2 if self._held[holder] < self._own else 1)

    @contextmanager
    def take(self, timeout: float | None = None) -> Iterator[None]:
        holder = workspace.get()
        with self._freed:
            if not self._freed.wait_for(lambda: self._is_free(holder), timeout):
                raise HTTPException(
                    429, "Too many files are being read or written at once.", {"Retry-After": "2"}
                )
            self._held[holder] += 1
        try:
            yield
        finally:
            with self._freed:
                self._held -= Counter([holder])
                self._freed.notify_all()


_processes = _Slots(shared=max(4, min(thread_count(), 8)), own=1)
# Each waiting call holds one of the gateway's threads, and polls need some too.
_threads = _Slots(shared=64, own=8)
_deadline = math.inf


def stop_after(seconds: float) -> None:
    global _deadline
    _deadline = time.monotonic() + seconds


def _check_not_stopping() -> None:
    if time.monotonic() > _deadline:
        raise HTTPException(
            503, "The server is stopping. Nothing was stored; send it again.", {"Retry-After": "5"}
        )


def isolated(function: Callable[..., Answer], *arguments: Any, file: IO[bytes] | None = None) -> Answer:
    """Call a module-level function in a warm subprocess, under the limits on time and memory. Blocks."""
    try:
        with _threads.take(timeout=0), _processes.take():
            _check_not_stopping()
            return pool.call(
                function, *arguments, time_limit="max_request_seconds", check=_check_not_stopping, file=file
            )
    except CrashError:
        raise InputError("The data crashed the program that handles it. The file may be damaged.") from None
    except UnexpectedError as error:
        raise HTTPException(500, f"An internal error, worth reporting: {error}") from None

"""Runs what might crash, hang or swell (native readers, large exports) outside the gateway's process."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import HTTPException

from clusterwise.compute.pool import CrashError, Pool, UnexpectedError
from clusterwise.core.numerics.threads import thread_count
from clusterwise.errors import InputError

Answer = TypeVar("Answer")

_PROCESSES = max(4, min(thread_count(), 8))
_running = threading.Semaphore(_PROCESSES)
# Each waiting call holds one of the gateway's threads, and polls need some too.
_admitted = threading.Semaphore(64)
pool = Pool("service.isolated.warm_up:chores")


def isolated(function: Callable[..., Answer], *arguments: Any) -> Answer:
    """Call a module-level function in a warm subprocess, under the limits on time and memory. Blocks."""
    if not _admitted.acquire(blocking=False):
        raise HTTPException(429, "Too many files are being read or written at once.", {"Retry-After": "2"})
    try:
        with _running:
            return pool.call(function, *arguments, time_limit="max_request_seconds")
    except CrashError:
        raise InputError("The data crashed the program that handles it. The file may be damaged.") from None
    except UnexpectedError as error:
        raise HTTPException(500, f"An internal error, worth reporting: {error}") from None
    finally:
        _admitted.release()

"""The thread pool that drives the kernels. Work is cut up by size alone, so thread count changes no result."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_thread = threading.local()


def thread_count() -> int:
    """Polars counts the cores within a container's quota, which Python's own functions ignore."""
    return int(os.environ.get("CLUSTERWISE_THREADS") or pl.thread_pool_size())


@cache
def _pool(process_id: int, size: int) -> ThreadPoolExecutor:
    """Keyed by process, as threads do not survive a fork."""
    return ThreadPoolExecutor(size, "kernel", initializer=setattr, initargs=(_thread, "pooled", True))


def parallel_map(
    function: Callable[[Item], Answer], items: Iterable[Item], *, small: bool = False
) -> list[Answer]:
    """Answers in the order of the items. A call from inside the pool runs on its own thread.

    So does `small` work, where threads would spend longer passing the GIL than they save.
    """
    work, size = list(items), thread_count()
    if small or len(work) < 2 or size < 2 or getattr(_thread, "pooled", False):
        return [function(item) for item in work]
    return list(_pool(os.getpid(), size).map(function, work))


def spans(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]

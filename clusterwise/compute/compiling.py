"""Compiles the kernels ahead of the first job, in several processes, and notes that it was done."""

import hashlib
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numba
from filelock import FileLock
from numba.core.registry import cpu_target

from clusterwise.core.numerics.kernel_cache import cache_folder
from clusterwise.core.numerics.kernels import Kernel, all_kernels
from clusterwise.core.numerics.threads import thread_count
from clusterwise.settings import settings
from clusterwise.starting import quick_imports

_CORE = Path(__file__).parents[1] / "core"
_MAX_PROCESSES = 8
# The default job's kernels come first, from its last stage back: a job that is already waiting compiles
# its own from the other end, and finds the rest done.
_DEFAULT_JOB = (
    "evidence.valleys",
    "evidence.splits",
    "evidence.scaling",
    "evidence.twins",
    "evidence.margins",
    "distances.formulas",
    "indices.scatter",
    "indices.silhouette",
    "indices.distance_sums",
    "methods.auto",
    "methods.kernels.descents",
    "numerics.moments",
    "latent.densities",  # for rows with gaps
    "numerics.power_sums",  # for the report
)

log = logging.getLogger(__name__)


def _marker() -> Path:
    """Lies with numba's cache, and is named after all that makes that cache stale."""
    sources = [(str(path), path.stat().st_mtime) for path in sorted(_CORE.rglob("*.py"))]
    cpu = cpu_target.target_context.codegen().magic_tuple()
    name = hashlib.sha256(repr((sources, sys.version, numba.__version__, cpu)).encode()).hexdigest()[:16]
    return cache_folder() / f"clusterwise-{name}.compiled"


def _rank(kernel: Kernel) -> int:
    module = kernel.__module__.removeprefix("clusterwise.core.")
    return next(
        (rank for rank, start in enumerate(_DEFAULT_JOB) if module.startswith(start)), len(_DEFAULT_JOB)
    )


@cache
def _kernels() -> list[Kernel]:
    return sorted(all_kernels(), key=_rank)


def _compile(index: int) -> None:
    _kernels()[index].compiled  # noqa: B018


def compile_kernels(n_alone: int = 0) -> int:
    """The number of kernels compiled; 0 if they were there already. The first `n_alone` take only one core."""
    marker = _marker()
    with FileLock(marker.with_name("clusterwise.lock")):
        if marker.exists():
            return 0
        for index in range(n_alone):
            _compile(index)
        with ProcessPoolExecutor(min(thread_count(), _MAX_PROCESSES), get_context("spawn")) as pool:
            list(pool.map(_compile, range(n_alone, len(_kernels()))))
        marker.touch()
    return len(_kernels())


@contextmanager
def compiling_in_background() -> Iterator[None]:
    """A job that comes sooner compiles the kernels that it needs itself, and has priority.

    Refuses to start if they could not be kept, as every job would then fail.
    """
    if _marker().exists() or not settings().compile_ahead:
        yield
        return
    log.info("Compiling the numeric kernels, once. For a minute or two, jobs wait for those that they need.")
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, process_group=0):
        yield


def load_when_compiled() -> Iterator[float]:
    """Read every kernel from the cache as soon as they are all there, so that no job waits for one."""
    marker = _marker()
    while not marker.exists():
        yield 2
    for index in range(len(_kernels())):
        _compile(index)
        yield 0


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    os.nice(19)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with quick_imports():
        _kernels()
    # Of two cores, one is left to the first job.
    compile_kernels(
        sum(_rank(kernel) < len(_DEFAULT_JOB) for kernel in _kernels()) if thread_count() <= 2 else 0
    )

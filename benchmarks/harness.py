"""What every benchmark module uses. A module has `run(settings)`, which yields `Measurement`s."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil

from tests.servers import Server

Value = TypeVar("Value")


@dataclass(frozen=True)
class Settings:
    seed: int
    """Fresh for each run, so that nothing is tuned to one data set."""
    large: bool = False
    """Include the inputs of a million rows."""
    smoke: bool = False
    """Only the smallest input of each kind, to see that the benchmark runs."""

    def sizes(self, *usual: int, large: int | None = None) -> list[int]:
        return [usual[0]] if self.smoke else [*usual, *([large] if large and self.large else [])]

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])


@dataclass(frozen=True)
class Measurement:
    work: str
    input: str
    seconds: float
    interface: str = "Python"
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    """The least that peer_seconds / seconds should be; 1/3 for "within 3 times"."""
    quality: str = ""
    """How the answers compare."""
    as_good: bool = True
    """False if our answer is worse, which misses the target at any speed."""
    peak_mb: float | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def met(self) -> bool:
        return self.as_good and (self.target is None or (self.ratio or 0) >= self.target)


def timed(work: Callable[[], Value], repeats: int = 3, budget: float = 4) -> tuple[float, Value]:
    """The least time of some repeats, as the peers are timed. The first, which may load kernels, is a spare."""
    times: list[float] = []
    while len(times) < 2 or (len(times) <= repeats and sum(times[1:]) < budget):
        began = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - began)
    return min(times), value


@contextmanager
def peak_memory(process_id: int | None = None) -> Iterator[Callable[[], float]]:
    """Gives a function for the most that a process, or any one of its descendants, has held so far, in MB."""
    root, stop, peak = psutil.Process(process_id), threading.Event(), [0]

    def watch() -> None:
        for tick in count():
            if tick % 25 == 0:  # a subprocess is replaced after a large job
                family = [root, *root.children(recursive=True)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    peak[0] = max(peak[0], process.memory_info().rss)
            if stop.wait(0.02):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield lambda: peak[0] / 2**20
    finally:
        stop.set()
        watcher.join()


@contextmanager
def serving(**settings: Any) -> Iterator[tuple[Server, Any]]:
    """An embedded server on a free loopback port, and a client for it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), **settings) as server,
        server.api() as api,
    ):
        yield server, api

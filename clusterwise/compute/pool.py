"""Starts, watches, reuses and kills the subprocesses. Killing one is how a kernel is stopped."""

import atexit
import logging
import os
import pickle
import pkgutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import IO, Any, TypeVar

import psutil

from clusterwise.errors import ClusterwiseError, LimitError
from clusterwise.settings import MIB, settings

Answer = TypeVar("Answer")
Report = Callable[[float, str], None]

_CHECK_SECONDS = 0.1
_START_SECONDS = 300
# A process that has grown past this is replaced, which gives the memory back.
_MAX_IDLE_BYTES = 1024 * MIB
_SECRETS = ("CLUSTERWISE_API_KEY", "CLUSTERWISE_DATABASE_URL", "CLUSTERWISE_BROKER_URL", "PGPASSWORD")

log = logging.getLogger(__name__)


class CrashError(Exception):
    """The subprocess died."""


class UnexpectedError(Exception):
    """The function raised something other than a ClusterwiseError."""


@dataclass(frozen=True)
class Named:
    """Pickles as the module-level object of that name, which the sender then need not import."""

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)


def _limit_error(what: str, name: str) -> LimitError:
    return LimitError(
        f"Stopped at the limit of {what} (CLUSTERWISE_{name.upper()}). Ask for less, or raise the limit."
    )


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _SECRETS}


class _Process:
    def __init__(self, warm_up: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "clusterwise.compute.child", str(theirs.fileno()), warm_up],
                stdin=subprocess.DEVNULL,
                # A library's warnings and panics may quote data.
                stderr=None if settings().log_level == "DEBUG" else subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=_environment(),
                # Out of reach of Ctrl-C. A session of its own would also get its own share of the CPU, nice or not.
                process_group=0,
            )
        self._status = psutil.Process(self._process.pid)
        self._channel = Connection(ours.detach())

    def send(self, request: bytes, file: IO[bytes] | None) -> None:
        self._channel.send(file is not None)
        if file is not None:
            send_handle(self._channel, file.fileno(), self._process.pid)
        self._channel.send_bytes(request)

    def wait(self, time_limit: str, check: Callable[[], None], report: Report | None) -> tuple[str, Any]:
        seconds, memory = getattr(settings(), time_limit), settings().max_job_memory_bytes
        checked = time.monotonic()
        deadline = checked + _START_SECONDS
        while True:
            if self._channel.poll(_CHECK_SECONDS):
                kind, content = self._channel.recv()
                if kind == "started":  # importing is not the caller's time
                    deadline = time.monotonic() + seconds
                elif kind == "progress" and report:
                    report(*content)
                else:
                    return kind, content
            if (now := time.monotonic()) - checked >= _CHECK_SECONDS:
                checked = now
                if now > deadline:
                    raise _limit_error(f"{seconds:g} seconds", time_limit)
                if self.memory() > memory:
                    return "memory", None
                check()

    def memory(self) -> int:
        try:
            return self._status.memory_info().rss
        except psutil.Error:
            return 0

    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()


class Pool:
    """As many processes as there have been calls at one time.

    `warm_up` names a generator that a new process steps through while it is idle.
    """

    def __init__(self, warm_up: str) -> None:
        self._warm_up = warm_up
        self._idle: list[_Process] = []
        self._lock = threading.Lock()
        atexit.register(self._end_idle)

    def _end_idle(self) -> None:
        """They would end by themselves once their parent has, but not while they are paused."""
        for process in self._idle:
            process.kill()

    def prepare(self, count: int = 1) -> None:
        """Have processes ready for the next calls."""
        with self._lock:
            while len(self._idle) < count:
                self._idle.append(_Process(self._warm_up))

    def _take(self) -> _Process:
        with self._lock:
            while self._idle:
                if (process := self._idle.pop()).alive():
                    return process
                process.kill()
        return _Process(self._warm_up)

    def call(
        self,
        function: Callable[..., Answer] | Named,
        *arguments: Any,
        time_limit: str,
        check: Callable[[], None],
        report: Report | None = None,
        file: IO[bytes] | None = None,
    ) -> Answer:
        """`time_limit` names a setting. `check` is called ten times a second, and stops the work by raising.

        The function gets a path to the open `file` as its first argument, and `report` as its last.
        """
        request = pickle.dumps((function, arguments, report is not None))
        process, kind = self._take(), None
        try:
            process.send(request, file)
            kind, content = process.wait(time_limit, check, report)
        except (EOFError, ConnectionError):
            raise CrashError from None
        finally:
            if kind in ("answer", "refusal", "fault") and process.memory() < _MAX_IDLE_BYTES:
                with self._lock:
                    self._idle.append(process)
            else:
                process.kill()
                self.prepare()
        if kind == "memory":
            megabytes = settings().max_job_memory_bytes // MIB
            raise _limit_error(f"{megabytes:,} MB of memory", "max_job_memory_bytes")
        if kind == "fault":
            log.error("Unexpected error in a subprocess", extra={"fields": {"exception": content[1]}})
            raise UnexpectedError(content[0])
        if isinstance(content, ClusterwiseError):
            raise content
        return content

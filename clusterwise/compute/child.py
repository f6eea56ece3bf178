"""The subprocess: calls the functions that it is sent, and ends when its parent does."""

import os
import pickle
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from clusterwise import logs
from clusterwise.errors import ClusterwiseError
from clusterwise.starting import quick_imports

Call = tuple[int | None, bytes]
"""The descriptor of a file that comes with it, and the pickled function and arguments."""

_sending = threading.Lock()


def _send(parent: Connection, *message: Any) -> None:
    with _sending:
        parent.send(message)


def _listen(parent: Connection, calls: queue.SimpleQueue[Call]) -> None:
    try:
        while True:
            calls.put((recv_handle(parent) if parent.recv() else None, parent.recv_bytes()))
    finally:
        os._exit(0)


def _answer(parent: Connection, call: Call) -> None:
    descriptor = call[0]
    try:
        function, arguments, reports = pickle.loads(call[1])
        del call
        _send(parent, "started", None)
        if descriptor is not None:
            arguments = (Path(f"/dev/fd/{descriptor}"), *arguments)
        if reports:
            arguments = (*arguments, lambda done, stage: _send(parent, "progress", (done, stage)))
        _send(parent, "answer", function(*arguments))
    except ClusterwiseError as error:
        _send(parent, "refusal", error)
    except MemoryError:
        _send(parent, "memory", None)
    except BaseException as error:  # a panic in a Rust library is not an Exception
        _send(parent, "fault", (f"{type(error).__name__}: {error}"[:500], logs.describe(error)))
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _next_call(calls: queue.SimpleQueue[Call], warm_up: Iterator[float]) -> Call:
    """Warms up until a call comes. Each step yields how long to rest before the next."""
    while calls.empty() and (rest := next(warm_up, None)) is not None:
        with suppress(queue.Empty):
            return calls.get(timeout=rest)
    return calls.get()


def main(descriptor: int, warm_up_name: str) -> None:
    os.nice(5)  # the gateway answers first when every core is busy
    parent = Connection(descriptor)
    calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(parent, calls), daemon=True).start()
    with quick_imports():
        warm_up = resolve_name(warm_up_name)()
    while True:
        _answer(parent, _next_call(calls, warm_up))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])

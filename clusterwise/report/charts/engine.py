"""Vega's JavaScript engine. It takes longer to start than to draw a report, and holds the GIL meanwhile."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue

VERSION = "6.4"
_SOME_CHART = {
    "data": {"values": [{"a": a, "b": a % 3} for a in range(30)]},
    "encoding": {"x": {"field": "a", "type": "quantitative"}, "y": {"field": "b"}, "color": {"field": "b"}},
    "layer": [{"mark": mark} for mark in ("bar", "point", "line", "rule", "text")],
}
"""Most of Vega's code is compiled at its first use."""
_N_APART = 2

_apart: list["SimpleQueue[subprocess.Popen[bytes]]"] = []
"""While there are processes that draw: the queue of those that are free."""


def to_svg(spec: str) -> str:
    if _apart:
        process = _apart[-1].get()
        assert process.stdin and process.stdout
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError):  # it has died, so this process draws
                process.stdin.write(pickle.dumps(spec))
                process.stdin.flush()
                return pickle.load(process.stdout)
        finally:
            _apart[-1].put(process)
    import vl_convert

    return vl_convert.vegalite_to_svg(spec, VERSION, allowed_base_urls=[])


def start() -> None:
    to_svg(json.dumps(_SOME_CHART))


@contextmanager
def started_apart() -> Iterator[None]:
    """Charts are drawn by other processes, which get ready while this one analyses."""
    with ExitStack() as stack:
        _apart.append(SimpleQueue())
        stack.callback(_apart.pop)
        for _ in range(_N_APART):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                process_group=0,
            )
            stack.callback(process.communicate)
            stack.callback(process.kill)
            _apart[-1].put(process)
        yield


if __name__ == "__main__":
    os.nice(10)  # the analysis comes first
    start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            sys.stdout.buffer.write(pickle.dumps(to_svg(pickle.load(sys.stdin.buffer))))
            sys.stdout.buffer.flush()

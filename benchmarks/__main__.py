"""Run the benchmarks and print their tables in Markdown."""

import argparse
import importlib
import secrets
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

from benchmarks.harness import Measurement, Settings
from clusterwise.core.numerics.threads import thread_count

MODULES = [
    "mixtures",
    "estimates",
    "methods",
    "sequences",
    "courses",
    "evidence",
    "outcomes",
    "workflow",
    "segments",
    "intake",
    "load",
    "release",
]
PAGES = Path(__file__).parents[1] / "docs" / "benchmarks"
HEADER = ["work", "input", "through", "time", "peak", "peer", "peer's time", "ratio", "target", "answer"]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def line(found: Measurement) -> str:
    cells = [
        found.work,
        found.input,
        found.interface,
        duration(found.seconds),
        f"{found.peak_mb:,.0f} MB" if found.peak_mb else "",
        found.peer,
        duration(found.peer_seconds),
        times(found.ratio),
        (times(found.target) + ("" if found.met else " **missed**")).strip(),
        found.quality,
    ]
    return f"| {' | '.join(cells)} |"


def table_lines(module: ModuleType, settings: Settings) -> Iterator[str]:
    yield f"# {(module.__doc__ or '').splitlines()[0].rstrip('.')}\n"
    name, large = module.__name__.split(".")[-1], " --large" if settings.large else ""
    yield f"From `python -m benchmarks {name} --seed {settings.seed}{large}`, on {thread_count()} threads."
    yield "[Performance](../performance.md) gives the method.\n"
    if name == "load":  # its figures have no peer, and make a table of their own
        yield from module.table_lines(module.RUNS.values())
        return
    yield f"| {' | '.join(HEADER)} |\n|{'---|' * len(HEADER)}"
    yield from map(line, module.run(settings))


def measure(name: str, settings: Settings, write: bool) -> None:
    page = []
    for text in table_lines(importlib.import_module(f"benchmarks.{name}"), settings):
        print(text, flush=True)
        page.append(text)
    print(flush=True)
    if write:
        (PAGES / f"{name}.md").write_text("\n".join([*page, ""]), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("modules", nargs="*", help=f"by default: {' '.join(MODULES)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--large", action="store_true", help="include the inputs of a million rows")
    parser.add_argument("--smoke", action="store_true", help="only the smallest inputs")
    parser.add_argument("--write", action="store_true", help="replace each module's page in docs/benchmarks")
    arguments = parser.parse_args()
    settings = Settings(arguments.seed, arguments.large, arguments.smoke)
    for name in arguments.modules or MODULES:
        # A process each, so that no module's peak holds what an earlier one left in memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(resolve_name("benchmarks.__main__:measure"), name, settings, arguments.write).result()


if __name__ == "__main__":
    main()

"""Run the benchmarks and print their tables in Markdown."""

import argparse
import importlib
import secrets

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
]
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
        times(found.target) + ("" if found.met else " **missed**"),
        found.quality,
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("modules", nargs="*", help=f"by default: {' '.join(MODULES)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--large", action="store_true", help="include the inputs of a million rows")
    parser.add_argument("--smoke", action="store_true", help="only the smallest inputs")
    arguments = parser.parse_args()
    settings = Settings(arguments.seed, arguments.large, arguments.smoke)
    print(f"Seed {settings.seed}, {thread_count()} threads.")
    for name in arguments.modules or MODULES:
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n### {(module.__doc__ or name).splitlines()[0].rstrip('.')}\n")
        if name == "load":  # its figures have no peer, and make a table of their own
            module.print_table(module.RUNS.values())
            continue
        print(f"| {' | '.join(HEADER)} |\n|{'---|' * len(HEADER)}")
        for found in module.run(settings):
            print(line(found), flush=True)


if __name__ == "__main__":
    main()

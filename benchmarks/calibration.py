"""How often the evidence is right, on simulated data whose truth is known. Prints Markdown tables."""

import argparse
import zlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from benchmarks.scenarios import CLUSTER_FREE, CLUSTERED, EXTENSIONS, QUESTIONNAIRES, Rng, Scenario
from clusterwise.core.evidence.assess import EFFORT
from clusterwise.core.evidence.replicates import fresh_seed, replicate
from clusterwise.core.evidence.separation import find_separation
from clusterwise.core.evidence.tested_rows import NotTestable, rows_to_test
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import prepare
from clusterwise.intake import table_from_frame

Answer = TypeVar("Answer")
Table = Callable[[int, int], Iterator[list[str]]]


def repeat(name: str, task: Callable[[Rng], Answer], count: int, seed: int) -> list[Answer]:
    return replicate(task, range(count), seed, (zlib.crc32(name.encode()),), SILENT)


def verdicts(name: str, scenario: Scenario, n: int, count: int, seed: int) -> list[str]:
    def judge(rng: Rng) -> str:
        rows = scenario.draw(rng, n)
        variables = [column for column in rows.columns if column.startswith("x")]
        data = DataOptions(variables=variables, **scenario.data)
        prepared, own, effort = (
            prepare(table_from_frame(rows), data, Lpa().needs),
            fresh_seed(rng),
            EFFORT["standard"],
        )
        try:
            return find_separation(
                rows_to_test(prepared, effort.tested_rows, own), effort.twins, own, SILENT
            ).verdict
        except NotTestable:
            return "not_tested"

    return repeat(f"{name} {n}", judge, count, seed)


def percent(found: list[str], verdict: str = "separated") -> str:
    return f"{100 * found.count(verdict) / len(found):.1f}".removesuffix(".0")


def cluster_free(count: int, seed: int) -> Iterator[list[str]]:
    yield [
        "no clusters",
        "separated, n = 200",
        "separated, n = 1,000",
        "no_gap, n = 200",
        "no_gap, n = 1,000",
    ]
    for name, scenario in (CLUSTER_FREE | QUESTIONNAIRES).items():
        found = [verdicts(name, scenario, n, count, seed) for n in (200, 1000)]
        yield [name, *map(percent, found), *(percent(each, "no_gap") for each in found)]


def clustered(count: int, seed: int) -> Iterator[list[str]]:
    yield ["clusters, at separation 4 unless stated", "separated, n = 200", "separated, n = 1,000"]
    for name, scenario in CLUSTERED.items():
        yield [name, *(percent(verdicts(name, scenario, n, count // 4, seed)) for n in (200, 1000))]


def extensions(count: int, seed: int) -> Iterator[list[str]]:
    yield ["n = 600", "data sets without clusters", "separated", "no_gap", "separated, with 3 clusters"]
    for name, (nulls, alternative) in EXTENSIONS.items():
        share = 2 if name == "100 variables" else 1
        each = max(1, count // len(nulls) // share)
        found = [v for i, null in enumerate(nulls) for v in verdicts(f"{name} {i}", null, 600, each, seed)]
        power = verdicts(name, alternative, 600, max(1, count // 4 // share), seed)
        yield [name, str(len(found)), percent(found), percent(found, "no_gap"), percent(power)]


TABLES = {table.__name__: table for table in (cluster_free, clustered, extensions)}


def print_tables(
    module: str, description: str, tables: dict[str, Table], count: int, count_help: str
) -> None:
    """Run the tables that the command line names. Each yields its heading first, and an empty row before another."""
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("tables", nargs="*", help=f"by default: {' '.join(tables)}")
    parser.add_argument("--count", type=int, default=count, help=count_help)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.tables or tables:
        is_heading = True
        for row in tables[name](arguments.count, arguments.seed):
            line = f"| {' | '.join(row)} |"
            if row:
                print(f"\n{line}\n|{'---|' * len(row)}" if is_heading else line, flush=True)
            is_heading = not row


if __name__ == "__main__":
    counts = "data sets for a cell; a quarter for power"
    print_tables("benchmarks.calibration", __doc__, TABLES, 100, counts)

"""How often the evidence is right, on simulated data whose truth is known. Prints Markdown tables."""

import argparse
import zlib
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import polars as pl

from benchmarks.data import frame
from benchmarks.scenarios import CLUSTER_FREE, CLUSTERED, EXTENSIONS, Rng, Scenario
from clusterwise.analyses.simulation.design import Design
from clusterwise.analyses.simulation.runs import verdict_for
from clusterwise.core.distances.rows import EUCLIDEAN
from clusterwise.core.evidence.likelihood_ratio import ratio_test
from clusterwise.core.evidence.replicates import fresh_seed, replicate
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import prepare
from clusterwise.core.space import Space
from clusterwise.intake import table_from_frame
from clusterwise.local import analyze

Answer = TypeVar("Answer")
TRUE_MEANS = np.array([0.0, 1.0, 2.0])


def repeat(name: str, task: Callable[[Rng], Answer], count: int, seed: int) -> list[Answer]:
    return replicate(task, range(count), seed, (zlib.crc32(name.encode()),), SILENT)


def verdicts(name: str, scenario: Scenario, n: int, count: int, seed: int) -> list[str]:
    def judge(rng: Rng) -> str:
        rows = scenario.draw(rng, n)
        variables = [column for column in rows.columns if column.startswith("x")]
        data = DataOptions(variables=variables, **scenario.data)
        return verdict_for(prepare(table_from_frame(rows), data, Lpa().needs), fresh_seed(rng))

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
    for name, scenario in CLUSTER_FREE.items():
        found = [verdicts(name, scenario, n, count, seed) for n in (200, 1000)]
        yield [name, *map(percent, found), *(percent(each, "no_gap") for each in found)]


def clustered(count: int, seed: int) -> Iterator[list[str]]:
    yield ["clusters at separation 4", "separated, n = 200", "separated, n = 1,000"]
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


def outcome_data(rng: Rng, n: int, separation: float, rows_each: int = 1) -> pl.DataFrame:
    """Three overlapping levels; `y` has TRUE_MEANS, and `unrelated` has none. A person keeps class and bias."""
    design, person = Design(separation=separation, pattern="level"), np.arange(n) // rows_each
    classes = rng.integers(3, size=n)[person]
    noise = (rng.standard_normal((2, n))[:, person] + rng.standard_normal((2, n))) / np.sqrt(2)
    values = design.centres[classes] + rng.standard_normal((n, design.variables))
    return frame(values).with_columns(id=person, y=TRUE_MEANS[classes] + noise[0], unrelated=noise[1])


def outcome_figures(rng: Rng, n: int, separation: float, rows_each: int) -> list[float]:
    """The corrected and naive range of the means, the share of intervals that cover, and a false finding."""
    rows = outcome_data(rng, n, separation, rows_each)
    spec = {
        "evidence": "none",
        "states": {"method": "lpa", "k": 3},
        "data": {"variables": rows.columns[:6], "id": "id"},
    }
    run = analyze(rows, spec).follow({"outcomes": ["y", "unrelated"], "seed": fresh_seed(rng)})
    found = run.tables["outcomes"].filter(outcome="y")
    covers = (found["ci_low"].to_numpy() <= TRUE_MEANS) & (found["ci_high"].to_numpy() >= TRUE_MEANS)
    ranges = [found[column][2] - found[column][0] for column in ("estimate", "naive")]
    return [*ranges, covers.mean(), run.result.outcomes["unrelated"].p <= 0.05]


def outcomes(count: int, seed: int) -> Iterator[list[str]]:
    yield [
        "3 classes",
        "corrected difference (true: 2)",
        "naive",
        "95% intervals that cover",
        "false p ≤ 0.05",
    ]
    for case in [(1000, 2, 1), (500, 3, 1), (1000, 3, 5)]:
        name = "n = {:,}, separation {}, {} each".format(*case[:2], f"{case[2]} row{'s' * (case[2] > 1)}")
        found = np.mean(repeat(name, lambda rng, case=case: outcome_figures(rng, *case), count, seed), axis=0)
        yield [name, f"{found[0]:.2f}", f"{found[1]:.2f}", f"{100 * found[2]:.1f}", f"{100 * found[3]:.1f}"]


def likelihood_ratio(count: int, seed: int) -> Iterator[list[str]]:
    yield ["n = 200, EEI, 19 replicates", "false p ≤ 0.05"]
    for true_k in (1, 2):

        def p(rng: Rng, k: int = true_k) -> float | None:
            values = Design(k=2, separation=4 * (k - 1)).values(rng, 200)[0]
            space = Space.of(values, np.ones(200), EUCLIDEAN)[0]
            return ratio_test(Lpa().latent_model(space), k + 1, Lpa().starts, 19, fresh_seed(rng), SILENT).p

        found = np.array(repeat(f"ratio {true_k}", p, 4 * count, seed))
        yield [f"{true_k + 1} classes against a true {true_k}", f"{100 * np.mean(found <= 0.05):.1f}"]


TABLES = {
    table.__name__: table for table in (cluster_free, clustered, extensions, outcomes, likelihood_ratio)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"by default: {' '.join(TABLES)}")
    parser.add_argument(
        "--count",
        type=int,
        default=100,
        help="data sets for a cell; a quarter for power, 4 times for the ratio",
    )
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        rows = TABLES[name](arguments.count, arguments.seed)
        header = next(rows)
        print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()

"""The intervals and the ratio test of the models of change over time, on known truths. Prints Markdown tables."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks import panels
from benchmarks.calibration import repeat
from benchmarks.scenarios import Rng
from clusterwise.analyses.pipeline import pose
from clusterwise.core.evidence.likelihood_ratio import ratio_test
from clusterwise.core.methods.catalogue import parse_method
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.source import Source
from clusterwise.intake.frames import table_from_frame
from clusterwise.local import analyze
from clusterwise.types import Stage

PEOPLE, STARTS, REPLICATES = 300, 4, 19


class Case(NamedTuple):
    draw: Callable[[Rng], pl.DataFrame]
    stage: Stage
    data: dict[str, Any]
    options: dict[str, Any]
    truths: dict[str, Any]


_CLASSES = {"share": [0.5, 0.5], "coefficient": [0, 1]}
CASES = {
    "hmm": Case(
        partial(panels.hidden_states, n=PEOPLE, n_times=6, d=2),
        "states",
        {"variables": ["x1", "x2"]},
        {"k": 3},
        {
            "share": 1 / 3,
            "transition": panels.HIDDEN_MOVES.ravel(),
            "mean": panels.HIDDEN_MEANS.repeat(2),
            "variance": 1,
        },
    ),
    "markov": Case(
        partial(panels.two_chains, n=PEOPLE, n_times=10),
        "trajectories",
        {"state": "answer"},
        {"k": 2, "covariates": ["support"]},
        _CLASSES | {"probability": 1 / 3, "transition": panels.CHAINS.ravel()},
    ),
    "growth": Case(
        partial(panels.two_lines, n=PEOPLE, n_times=3, own_times=True),
        "trajectories",
        {"variables": ["score"]},
        {"k": 2, "covariates": ["support"], "degree": 1, "random": "intercept"},
        _CLASSES | {"curve": panels.LINES.ravel(), "variance": 1},
    ),
}


def covered(method: str, rng: Rng) -> pl.DataFrame:
    """A tenth of the rows are absent, and people have weights from 1 to 3."""
    case = CASES[method]
    rows = case.draw(rng)
    rows = rows.with_columns(w=1 + pl.col("id") % 3).filter(rng.random(rows.height) > 0.1)
    options = {"method": method, "starts": STARTS} | case.options
    spec = {"kind": case.stage, "evidence": "none", "data": case.data | {"weight": "w"}, case.stage: options}
    table = analyze(rows, spec).tables["estimates" if case.stage == "states" else "trajectory_estimates"]
    return pl.concat(
        own.select(
            "parameter",
            holds=pl.lit(pl.Series(np.resize(truth, own.height), dtype=float)).is_between(
                "ci_low", "ci_high"
            ),
        )
        for parameter, truth in case.truths.items()
        for own in [table.filter(parameter=parameter)]
    )


def false_alarm(method: str, rng: Rng) -> bool:
    """Whether two classes beat one, on data that is drawn from one."""
    case = CASES[method]
    table, options = table_from_frame(case.draw(rng)), case.options | {"method": method}
    latent: Any = parse_method(
        case.stage, {name: value for name, value in options.items() if name != "covariates"}
    )
    source = Source.of(table, DataOptions(id="id", time="time", **case.data), None)
    model = latent.latent_model(pose(source, latent, None).space)
    each = np.arange(len(model.weights)).repeat(model.weights.round().astype(int))
    theta = model.run_em(1, model.random_starts(1, 1, rng), plain=0, limit=50, tolerance=1e-6)[0][0]
    one_class = model.subset(each, np.ones(len(each))).draw(1, theta, rng)
    return (ratio_test(one_class, 2, STARTS, REPLICATES, int(rng.integers(2**31)), SILENT).p or 1) <= 0.05


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.course_coverage", description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(
        "| Method | 95% intervals that hold the truth | Ratio tests at p ≤ 0.05 with one class |\n|---|---|---|"
    )
    for method in CASES:
        found = pl.concat(repeat(method, partial(covered, method), arguments.sets, arguments.seed))
        rates = found.group_by("parameter", maintain_order=True).mean().iter_rows()
        alarms = repeat(f"{method} null", partial(false_alarm, method), arguments.sets // 2, arguments.seed)
        coverage = ", ".join(f"{parameter} {rate:.0%}" for parameter, rate in rates)
        print(f"| `{method}` | {coverage} | {sum(alarms)} of {len(alarms)} |", flush=True)


if __name__ == "__main__":
    main()

"""How often the 95% intervals of a latent model's estimates hold the truth. Prints a Markdown table."""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

from benchmarks import panels
from benchmarks.calibration import repeat
from benchmarks.data import frame
from benchmarks.scenarios import Rng
from clusterwise.local import analyze

KINDS = ("share", "mean", "variance", "covariance", "probability", "coefficient", "transition", "curve")
SHARE, SLOPE = 0.35, 0.8


@dataclass(frozen=True)
class Case:
    """Two classes: on four numbers `gap` SDs apart on each, or on six yes/no items with these `chances`."""

    n: int = 500
    model: str = "EEI"
    gap: float = 1.5
    correlation: float = 0.0
    chances: tuple[float, float] | None = None
    missing: float = 0.0
    is_weighted: bool = False
    """The sample over-represents high answers, and weights undo that."""
    rows_each: int = 1
    """A person keeps their class, and half of their variance within it."""
    slope: float | None = None

    def draw(self, rng: Rng) -> pl.DataFrame:
        n = 2 * self.n if self.is_weighted else self.n
        people = np.arange(n) // self.rows_each
        covariate = rng.normal(size=n)
        second = (rng.random(n) < expit(np.log(SHARE / (1 - SHARE)) + (self.slope or 0) * covariate))[people]
        d = 6 if self.chances else 4
        noise = rng.normal(size=(n, d))
        if self.rows_each > 1:
            noise = (noise + rng.normal(size=(n, d))[people]) / np.sqrt(2)
        noise = np.sqrt(1 - self.correlation) * noise + np.sqrt(self.correlation) * rng.normal(size=(n, 1))
        if self.chances:
            values = 1.0 * (ndtr(noise) < np.array(self.chances)[1 * second, None])
        else:
            values = noise + self.gap * second[:, None]
        is_high = values[:, 0] > 0.5
        values[:, 1:][rng.random((n, d - 1)) < self.missing * (0.5 + is_high[:, None])] = np.nan
        inclusion = np.where(is_high, 0.8, 0.25) if self.is_weighted else np.ones(n)
        rows = frame(values).with_columns(id=people, w=1 / inclusion, z=covariate[people])
        return rows.filter(rng.random(n) < inclusion)

    def truth(self, row: dict) -> float:
        second = row["state"] == "State 2"
        if row["parameter"] == "probability":
            assert self.chances
            return self.chances[second] if row["category"] == "1" else 1 - self.chances[second]
        if row["parameter"] == "coefficient":
            return (self.slope or 0) if row["variable"] == "z" else np.log(SHARE / (1 - SHARE))
        points, masses = np.polynomial.hermite_e.hermegauss(30)
        share = np.average(expit(np.log(SHARE / (1 - SHARE)) + (self.slope or 0) * points), weights=masses)
        known = {"mean": self.gap * second, "variance": 1, "covariance": self.correlation}
        return known.get(row["parameter"], share if second else 1 - share)

    def estimates(self, rng: Rng) -> pl.DataFrame:
        rows = self.draw(rng)
        states = {"method": "lca"} if self.chances else {"method": "lpa", "model": self.model}
        options = {"k": 2, "starts": 8, "covariates": [] if self.slope is None else ["z"]}
        data = {
            "variables": [name for name in rows.columns if name.startswith("x")],
            "id": "id",
            "weight": "w",
        }
        return analyze(rows, {"data": data, "states": states | options, "evidence": "none"}).tables[
            "estimates"
        ]


@dataclass(frozen=True)
class OverTime:
    """300 people at 8 times, from `benchmarks.panels`."""

    method: str

    def estimates(self, rng: Rng) -> pl.DataFrame:
        options, spec = (
            {"method": self.method, "k": 2, "starts": 4, "covariates": ["support"]},
            {"evidence": "none"},
        )
        if self.method == "hmm":
            states = {"method": "hmm", "k": 3, "starts": 4}
            return analyze(
                panels.hidden_states(rng, 300, 8, 2),
                spec | {"data": {"variables": ["x1", "x2"]}, "states": states},
            ).tables["estimates"]
        if self.method == "markov":
            rows, data = panels.two_chains(rng, 300, 8), {"state": "answer"}
        else:
            rows, data = panels.two_lines(rng, 300, 8), {"variables": ["score"]}
            options |= {"degree": 1, "random": "intercept"}
        return analyze(rows, spec | {"data": data, "trajectories": options}).tables["trajectory_estimates"]

    def truth(self, row: dict) -> float:
        own, kind = int((row["state"] or "1")[-1]) - 1, row["parameter"]
        if kind == "transition" and self.method == "hmm":
            return panels.HIDDEN_MOVES[own, int(row["with"][-1]) - 1]
        if kind == "transition":
            return panels.CHAINS[own, "ABC".index(row["category"]), "ABC".index(row["with"])]
        if kind == "curve":
            return panels.LINES[own, int(row["category"] == "linear")]
        return {
            "share": 1 / 3 if self.method == "hmm" else 1 / 2,
            "mean": panels.HIDDEN_MEANS[own],
            "variance": 1,
            "probability": 1 / 3,
            "coefficient": row["variable"] == "support",
        }[kind]


def covered(case: Case | OverTime, rng: Rng) -> list[tuple[str, bool | None]]:
    """None for an estimate with no interval."""
    return [
        (row["parameter"], None if row["se"] is None else row["ci_low"] <= case.truth(row) <= row["ci_high"])
        for row in case.estimates(rng).to_dicts()
    ]


ITEMS = (0.2, 0.8)
CASES: dict[str, Case | OverTime] = {
    "`lpa`, EEI": Case(),
    "`lpa`, n = 150": Case(n=150),
    "`lpa`, 1 SD apart": Case(gap=1),
    "`lpa`, VVV, r = 0.3, 2.5 SDs apart": Case(model="VVV", correlation=0.3, gap=2.5),
    "`lpa`, 20% missing at random": Case(missing=0.2),
    "`lpa`, weighted": Case(is_weighted=True),
    "`lpa`, 200 people, 5 rows each": Case(n=1000, rows_each=5),
    "`lpa`, a covariate": Case(slope=SLOPE),
    "`lca`": Case(chances=ITEMS),
    "`lca`, n = 150": Case(n=150, chances=ITEMS),
    "`lca`, chances of 0.03 and 0.7": Case(chances=(0.03, 0.7)),
    "`lca`, 20% missing at random": Case(chances=ITEMS, missing=0.2),
    "`lca`, weighted": Case(chances=ITEMS, is_weighted=True),
    "`lca`, 200 people, 5 rows each": Case(n=1000, chances=ITEMS, rows_each=5),
    "`lca`, a covariate": Case(chances=ITEMS, slope=SLOPE),
    "`lca`, a covariate with no effect": Case(chances=ITEMS, slope=0),
    "`hmm`": OverTime("hmm"),
    "`markov`, a covariate": OverTime("markov"),
    "`growth`, a covariate": OverTime("growth"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help="only the rows whose names hold this, such as hmm"
    )
    parser.add_argument("--count", type=int, default=300, help="data sets for a row")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"| data | {' | '.join(KINDS)} | no interval |\n|{'---|' * (len(KINDS) + 2)}")
    for name, case in CASES.items():
        if arguments.only not in name:
            continue
        found = defaultdict(list)
        for results in repeat(name, partial(covered, case), arguments.count, arguments.seed):
            for kind, is_covered in results:
                found["none"].append(is_covered is None)
                if is_covered is not None:
                    found[kind].append(is_covered)
        cells = [f"{100 * np.mean(found[kind]):.1f}" if found[kind] else "" for kind in (*KINDS, "none")]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

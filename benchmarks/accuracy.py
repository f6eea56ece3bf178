"""How well the default job finds known groups, beside Mclust, k-means by silhouette and HDBSCAN. Prints Markdown."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.stats import zscore
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clusterwise
from benchmarks.data import frame
from benchmarks.peers import run_r
from benchmarks.scenarios import CLUSTER_FREE
from clusterwise.analyses.simulation.design import Design
from clusterwise.types import Array

Labelled = tuple[str, Array, Array]
Found = tuple[Array, int]
"""The labels, and how many groups the tool claims."""
SIMULATED_ROWS = 500
FROM_R = """
suppressMessages({library(mclust); library(MASS)})
set <- function(x, truth) {
  whole <- complete.cases(x)
  list(x = unname(as.matrix(x[whole, ])), truth = as.integer(factor(truth[whole])))
}
answer(
  iris = set(iris[1:4], iris$Species), penguins = set(penguins[3:6], penguins$species),
  crabs = set(crabs[4:8], paste(crabs$sp, crabs$sex)), biopsy = set(biopsy[2:10], biopsy$class),
  glass = set(fgl[1:9], fgl$type), banknote = set(banknote[-1], banknote$Status),
  diabetes = set(diabetes[-1], diabetes$class), thyroid = set(thyroid[-1], thyroid$Diagnosis),
  wdbc = set(wdbc[c("Texture_mean", "Area_extreme", "Smoothness_extreme")], wdbc$Diagnosis))
"""
MCLUST = "suppressMessages(library(mclust)); answer(labels = Mclust(x, verbose = FALSE)$classification)"
DESIGNS: dict[str, dict[str, Any]] = {
    "2 round": {"k": 2, "separation": 4},
    "3 close": {"k": 3, "separation": 3},
    "8 round": {"k": 8, "separation": 5, "variables": 8},
    "3 correlated": {"k": 3, "separation": 4, "correlation": 0.5},
    "3 levels": {"k": 3, "separation": 4, "pattern": "level"},
    "3 skewed": {"k": 3, "separation": 5, "correlation": 0.3, "skew": 2},
    "90% and 10%": {"k": 2, "separation": 5, "correlation": 0.3, "shares": [90, 10]},
    "4 unequal": {"k": 4, "separation": 5, "variables": 8, "shares": [50, 30, 12, 8]},
    "3 on 6 ratings": {"k": 3, "separation": 5, "likert_points": 5},
    "4 on 20 ratings": {"k": 4, "separation": 5, "variables": 20, "correlation": 0.3, "likert_points": 5},
}


def real() -> Iterator[Labelled]:
    """From R's datasets, MASS and mclust, and from scikit-learn."""
    for name, found in run_r(FROM_R).items():
        yield name, np.array(found["x"], np.float64), np.array(found["truth"])
    yield "wine", *load_wine(return_X_y=True)


def simulated(seed: int) -> Iterator[Labelled]:
    for number, (name, design) in enumerate(DESIGNS.items()):
        yield name, *Design(**design).values(np.random.default_rng([seed, 0, number]), SIMULATED_ROWS)


def cluster_free(seed: int) -> Iterator[Labelled]:
    for number, (name, scenario) in enumerate(CLUSTER_FREE.items()):
        values = scenario.values(np.random.default_rng([seed, 1, number]), SIMULATED_ROWS)
        yield name, values, np.zeros(SIMULATED_ROWS, np.int64)


def default_job(values: Array) -> Found:
    """It always gives clusters, so where the verdict finds no groups it claims one."""
    table = frame(values)
    run = clusterwise.analyze(table, {"data": {"variables": table.columns}})
    return run.tables["observations"]["state"].to_physical().to_numpy(), run.result.states.evidence.groups


def mclust(values: Array) -> Found:
    labels = np.array(run_r(MCLUST, x=values)["labels"])
    return labels, len(set(labels))


def kmeans_by_silhouette(values: Array) -> Found:
    scores = zscore(values)
    fits = [KMeans(k, n_init=10, random_state=0).fit_predict(scores) for k in range(2, 10)]
    labels = max(fits, key=lambda labels: silhouette_score(scores, labels))
    return labels, len(set(labels))


def hdbscan(values: Array) -> Found:
    labels = HDBSCAN(copy=True).fit_predict(zscore(values))
    return labels, max(labels.max() + 1, 1)


TOOLS: dict[str, Callable[[Array], Found]] = {
    "clusterwise": default_job,
    "`Mclust(x)`": mclust,
    "k-means by silhouette": kmeans_by_silhouette,
    "HDBSCAN": hdbscan,
}


def line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n|{'---|' * len(cells)}")


def scored(sets: Iterator[Labelled]) -> Array:
    """(sets, tools, 3) the adjusted Rand index, whether k is right, and whether one group is claimed."""
    figures = []
    for name, values, truth in sets:
        found, true_k = [tool(values) for tool in TOOLS.values()], len(set(truth))
        ks = [len(set(labels) - {-1}) for labels, _ in found]
        indices = [adjusted_rand_score(truth, labels) for labels, _ in found]
        figures.append(
            [(ari, k == true_k, groups == 1) for ari, k, (_, groups) in zip(indices, ks, found, strict=True)]
        )
        cells = [f"{ari:.2f}, k = {k}" for ari, k in zip(indices, ks, strict=True)]
        shown = cells if true_k > 1 else [f"{groups} claimed" for _, groups in found]
        line(name, "{:,} × {}".format(*values.shape), str(true_k), *shown)
    return np.array(figures, np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="for the simulated data")
    seed = parser.parse_args().seed
    header("data", "size", "groups", *TOOLS)
    with_groups, without = [scored(real()), scored(simulated(seed))], scored(cluster_free(seed))
    header(
        "",
        *(
            f"{len(part)} {kind} data sets"
            for part, kind in zip(with_groups, ("real", "simulated"), strict=True)
        ),
        f"{len(without)} without groups",
    )
    for place, tool in enumerate(TOOLS):
        cells = [
            f"{part[:, place, 0].mean():.2f}, k right in {part[:, place, 1].sum():.0f}"
            for part in with_groups
        ]
        line(tool, *cells, f"says so in {without[:, place, 2].sum():.0f}")


if __name__ == "__main__":
    main()

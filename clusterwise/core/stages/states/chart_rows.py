"""The rows that charts draw. They are set aside with the result, so that no chart reads the whole dataset."""

import numpy as np
import polars as pl

from clusterwise.core.fitting.selection import cluster_totals
from clusterwise.core.stages.states.fit import States
from clusterwise.types import generator

MAX_ROWS = 2000
MAX_CELLS = 200_000
MIN_ROWS_OF_A_CLUSTER = 20


def chart_rows(states: States, observations: pl.DataFrame) -> pl.DataFrame:
    """All the rows, or a sample of each cluster, shuffled so that any first part is a sample too.

    `value_j` is the j-th variable in original units, and `scaled_j` as the method saw it. `weight` is how
    many rows this one stands for, and `certainty` the probability of its own state.
    """
    prepared, labels, k = states.prepared, states.labels, states.clustering.k
    n, d = prepared.raw.shape
    share = min(MAX_ROWS, max(MAX_CELLS // d, 200)) / n
    sizes = cluster_totals(labels, np.ones(n), k).astype(np.int64)
    sizes = np.insert(sizes, 0, n - sizes.sum())  # the noise comes first
    quotas = np.minimum(sizes, np.maximum(np.round(sizes * share), MIN_ROWS_OF_A_CLUSTER)).astype(np.int64)
    rng = generator(states.clustering.seed)
    members = (np.flatnonzero(labels == number) for number in range(-1, k))
    drawn = [rng.choice(rows, quota, replace=False) for rows, quota in zip(members, quotas, strict=True)]
    rows = rng.permutation(np.concatenate(drawn))

    observed = observations[prepared.used[rows]]
    stands_for = (sizes / np.maximum(quotas, 1))[labels[rows] + 1]
    figures = {"weight": prepared.weights[rows] * stands_for}
    if (probabilities := states.clustering.prediction.probabilities) is not None:
        figures["certainty"] = probabilities[states.item_of_row[rows]].max(axis=1)
    for prefix, values in (("value", prepared.raw[rows]), ("scaled", prepared.values[rows])):
        figures |= {f"{prefix}_{j + 1}": column for j, column in enumerate(values.T)}
    kept = [observed[name] for name in ("id", "state", "silhouette", "item") if name in observed]
    return pl.DataFrame([*kept, *(pl.Series(name, v, nan_to_null=True) for name, v in figures.items())])

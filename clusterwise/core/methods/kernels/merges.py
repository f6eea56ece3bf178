"""Trees in SciPy's linkage format: building one from joins, cutting it, and its schedule."""

from math import isclose

import numpy as np
import polars as pl

from clusterwise.core.methods.base import Fit, Fits
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.tiles import writable
from clusterwise.core.space import Space
from clusterwise.types import Array


@kernel("void(float64[:, ::1])")
def _number_clusters(merges: Array) -> None:
    """Replace the two items in each row by the clusters that hold them, and count the items."""
    m = len(merges) + 1
    parents, sizes = np.empty(2 * m - 1, np.int64), np.empty(2 * m - 1)
    for node in range(2 * m - 1):
        parents[node], sizes[node] = node, 1.0 if node < m else 0.0
    for step in range(m - 1):
        for side in range(2):
            node = int(merges[step, side])
            while parents[node] != node:
                parents[node] = parents[parents[node]]
                node = parents[node]
            merges[step, side], parents[node] = node, m + step
            sizes[m + step] += sizes[node]
        merges[step, 3] = sizes[m + step]
        if merges[step, 0] > merges[step, 1]:
            merges[step, 0], merges[step, 1] = merges[step, 1], merges[step, 0]


def tree_of(joins: Array, by_height: bool) -> Array:
    """The tree of (m − 1, 3) joins, each an item from either side and a height, in their order or by height."""
    merges = np.zeros((len(joins), 4))
    merges[:, :3] = joins[np.argsort(joins[:, 2], kind="stable")] if by_height else joins
    _number_clusters(merges)
    return merges


@kernel("int64[::1](float64[:, ::1], int64)")
def cut(merges: Array, k: int) -> Array:
    """The clusters before the last k − 1 merges, as R's `cutree` gives them even where heights fall."""
    m = len(merges) + 1
    labels, found = np.zeros(2 * m - 1, np.int64), 1
    for step in range(m - 2, -1, -1):
        labels[int(merges[step, 0])] = labels[m + step]
        labels[int(merges[step, 1])] = found if found < k else labels[m + step]
        found += 1
    return labels[:m]


def cut_each(merges: Array, ks: list[int]) -> Fits:
    def fit(k: int) -> Fit:
        last, following = merges[-k : len(merges) - k + 2, 2] if 1 < k <= len(merges) else (0, 1)
        tie = f"The cut at k = {k} falls between merges of equal height, so other partitions fit the tree as well."
        return Fit(cut(merges, k), merges=merges, decisions=(tie,) if isclose(last, following) else ())

    return {k: fit(k) for k in ks}


@kernel("void(float64[:, ::1], int64[::1])")
def _add_sizes(merges: Array, sizes: Array) -> None:
    for step in range(len(merges)):
        sizes[len(merges) + 1 + step] = sizes[int(merges[step, 0])] + sizes[int(merges[step, 1])]


def merge_table(space: Space, merges: Array) -> pl.DataFrame:
    """The schedule in R's terms: -i is the i-th distinct item, and i the cluster made at step i.

    `size` counts rows.
    """
    m = len(space)
    sizes = np.concatenate([space.counts, np.zeros(m - 1, np.int64)])
    _add_sizes(writable(merges), sizes)
    nodes = merges[:, :2].astype(np.int64)
    left, right = np.where(nodes < m, -nodes - 1, nodes - m + 1).T
    return pl.DataFrame(
        {"step": np.arange(1, m), "left": left, "right": right, "height": merges[:, 2], "size": sizes[m:]}
    )

"""k-means: the starts of the search, and the cut that is given where there are no groups."""

import numpy as np

from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.auto.merit import squared_distances
from clusterwise.core.methods.auto.student import COMMON, Classes, Points
from clusterwise.core.methods.kernels.descents import TiledRows
from clusterwise.types import Array

_STARTS = 8
_HALVINGS = 5


def kmeans_partitions(
    coordinates: Array, rows: TiledRows, k: int, starts: int, kept: int, rng: np.random.Generator
) -> list[Array]:
    """The labels of the best few starts. `rows` is all or some of the (d, n) coordinates."""
    optima = sorted(rows.search(k, starts, False, rng), key=lambda optimum: optimum.cost)
    return [squared_distances(coordinates, optimum.centres).argmin(axis=0) for optimum in optima[:kept]]


def kmeans_rows(coordinates: Array, weights: Array) -> TiledRows:
    return TiledRows(np.ascontiguousarray(coordinates.T, np.float64), weights.astype(np.float64))


def cut(points: Points, k: int, rng: np.random.Generator, start: Array | None = None) -> Classes:
    """k-means, as round classes of one size. It goes on from the (k, d) `start`, if there is one."""
    rows, d = kmeans_rows(points.coordinates, points.weights), len(points.floors)
    if start is None:
        start = min(rows.search(k, _STARTS, False, rng), key=lambda optimum: optimum.cost).centres
    best = rows.descend(start, polish=False)
    scales = np.tile(np.eye(d) * (best.cost / points.size / d + points.floors.mean()), (k, 1, 1))
    labels = squared_distances(points.coordinates, best.centres).argmin(axis=0)
    return Classes(
        COMMON,
        np.full(k, 1 / k),
        best.centres,
        scales,
        np.empty((k, 0)),
        np.eye(k, dtype=np.float32)[:, labels],
        np.nan,
    )


def cut_merit(points: Points, found: Classes, rng: np.random.Generator) -> float:
    """How well random halves of the rows agree with the cut, less a charge for a part under half its fair share."""
    k, labels, x = len(found.shares), found.labels, points.coordinates
    agreements = []
    for _ in range(_HALVINGS):
        for half in np.array_split(rng.permutation(len(labels)), 2):
            if len(half) >= k:
                rows = kmeans_rows(x[:, half], points.weights[half])
                again = kmeans_partitions(x, rows, k, 2, 1, rng)[0]
                agreements.append(adjusted_rand(labels, again, points.weights))
    smallest = k * np.bincount(labels, points.weights, k).min() / points.size
    return float(np.mean(agreements or [0]) - max(0.5 - smallest, 0))

"""How deep the density sags between the groups of a partition, in standard errors."""

import numpy as np

from clusterwise.core.evidence.scaling import fill_covariances, new_blocks, standardize, whiten
from clusterwise.core.evidence.splits import MAX_GROUPS, fill_centres
from clusterwise.core.numerics.blocks import fill_scores
from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import add_product, lane_table, like, load, most, store, total, where
from clusterwise.types import Array

_BANDWIDTH = 0.27
_SAG_FOR_DIP = 1.6
_FAR = 9.0


@subroutine(allocates=False)
def _density(along: Array, at: float) -> float:
    """Σ Epanechnikov weights. Its variance is 0.8 times itself."""
    sums = like(load(along, 0), 0.0)
    for row in range(len(along)):
        gap = load(along, row) - at
        sums = sums + most(add_product(like(gap, _BANDWIDTH**2), gap * -1.0, gap), 0.0)
    return total(sums) / _BANDWIDTH**2 + 0.5


@subroutine(allocates=False)
def _depth(along: Array) -> float:
    """How far the density of two groups, centred at 0 and 1 on a line, sags between them.

    The sag is that of the log density below its chord, which a large group beside a small one cannot hide. A long
    tail sags too, so it counts only up to _SAG_FOR_DIP times the dip below the lower of the two centres.
    """
    first, second = _density(along, np.float64(0)), _density(along, np.float64(1))
    peak, sag, dip = min(first, second), -np.inf, -np.inf
    for t in (0.3, 0.4, 0.5, 0.6, 0.7):
        valley = _density(along, t)
        variance = 0.8 * ((1 - t) ** 2 / first + t**2 / second + 1 / np.sqrt(valley * peak))
        sag = max(sag, ((1 - t) * np.log(first) + t * np.log(second) - np.log(valley)) / np.sqrt(variance))
        dip = max(dip, (peak - valley) / np.sqrt(0.8 * (peak + valley)))
    return min(sag, _SAG_FOR_DIP * dip)


@subroutine()
def _fill_discriminants(covariances: Array, centres: Array, n: int, solved: Array) -> None:
    """W⁻¹μ for each centre, with W the covariance within the groups."""
    q = len(covariances)
    within, pivots = np.empty((1, q, q)), np.empty((1, q))
    for j in range(q):
        for m in range(q):
            within[0, j, m] = 1.001 * covariances[j, m]
        for c in range(MAX_GROUPS):
            pull, means = centres[c, 0] / n * centres[c, 1 + j], centres[c, 1:]
            for m in range(q):
                within[0, j, m] -= pull * means[m]
        within[0, j, j] += 1e-6
    invert(within, np.int64(0), q, within, pivots)
    solved.fill(0.0)
    for c in range(MAX_GROUPS):
        own = solved[c, 1:]
        for j in range(q):
            mean = centres[c, 1 + j]
            for m in range(q):
                own[m] += mean * within[0, j, m]


@subroutine(allocates=False)
def _deepest(x: Array, labels: Array, centres: Array, solved: Array, theta: Array, along: Array) -> float:
    """Along the minimum spanning tree of the centres, by Prim's method with a bit for each group; 0 for one."""
    joined, deepest = 1 << np.int64(labels[0, 0]), -np.inf
    while True:
        a, b, nearest = -1, -1, np.inf
        for u in range(MAX_GROUPS):
            for v in range(MAX_GROUPS):
                if joined >> u & 1 and not joined >> v & 1 and centres[v, 0]:
                    squared = 0.0
                    for j in range(1, x.shape[1]):
                        squared += (solved[v, j] - solved[u, j]) * (centres[v, j] - centres[u, j])
                    if squared < nearest:
                        a, b, nearest = u, v, squared
        if a < 0:
            return deepest if deepest > -np.inf else 0.0
        joined, offset = joined | 1 << b, 0.0
        for j in range(1, x.shape[1]):
            theta[0, j] = (solved[b, j] - solved[a, j]) / max(nearest, 1e-12)
            offset -= theta[0, j] * centres[a, j]
        theta[0, 0] = offset
        for block in range(len(x)):
            fill_scores(x[block], 0, False, theta, np.int64(0), along[2 * block :])
        for row in range(len(along)):
            label = load(labels, row)
            store(along, row, where((label - a) * (label - b) == 0, load(along, row), like(label, _FAR)))
        deepest = max(deepest, _depth(along))


@kernel("f8[:, ::1](f4[:, :, :, ::1], f4[:, :, :, ::1], f4[:, :, ::1], i8, f4[:, :, :, ::1])")
def valley_depths(sets: Array, jitters: Array, whitenings: Array, n: int, partitions: Array) -> Array:
    """(sets, partitions) the deepest valley among the whitened variables, averaged over the jitters."""
    q, depths = whitenings.shape[1] - 1, np.zeros((len(sets), partitions.shape[1]))
    scores, white = new_blocks(sets[0], sets.shape[2] - 1), new_blocks(sets[0], q)
    covariances, centres, solved = (
        np.empty((q, q)),
        np.empty((MAX_GROUPS, 1 + q)),
        np.empty((MAX_GROUPS, 1 + q)),
    )
    theta, along = np.empty((1, 1 + q), np.float32), lane_table(2 * len(white), np.float32)
    for s in range(len(sets)):
        for jitter in range(len(jitters)):
            standardize(sets[s], jitters[jitter], n, scores)
            whiten(scores, whitenings[s], white)
            fill_covariances(white, n, covariances)
            for p in range(partitions.shape[1]):
                fill_centres(white, partitions[s, p], p + 2 if p + 2 <= MAX_GROUPS else 2, n, centres)
                _fill_discriminants(covariances, centres, n, solved)
                depths[s, p] += _deepest(white, partitions[s, p], centres, solved, theta, along) / len(
                    jitters
                )
    return depths

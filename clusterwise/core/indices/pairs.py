"""How well a partition agrees with the distances, over all pairs of members (Milligan and Cooper, 1985)."""

import numpy as np

from clusterwise.core.distances.matrices import matrix_kernel
from clusterwise.core.numerics.sampling import priority_sample
from clusterwise.core.numerics.tiles import writable
from clusterwise.core.space import Space
from clusterwise.types import Array, generator

MAX_PAIRED = 2000
PAIR_INDICES = ("point_biserial", "hubert_gamma", "hubert_c")


@matrix_kernel("f8[:, ::1]({matrix}, f8[::1], f8[::1], i8[:, ::1])")
def _tally(matrix: Array, levels: Array, weights: Array, labels: Array) -> Array:
    """(levels, 1 + partitions) the weight of the pairs at each distance: of all, then of those inside a cluster."""
    totals = np.zeros((len(levels), 1 + labels.shape[1]))
    for i in range(len(weights)):
        for j in range(i):
            low, size = 0, len(levels)
            while size > 1:
                half = size // 2
                low, size = low + half * (levels[low + half] <= matrix[i, j]), size - half
            weight = weights[i] * weights[j]
            totals[low, 0] += weight
            for partition in range(labels.shape[1]):
                totals[low, 1 + partition] += weight * (labels[i, partition] == labels[j, partition])
    return totals


def pair_indices(space: Space, partitions: list[Array], seed: int) -> list[dict[str, float]]:
    """Exact up to MAX_PAIRED distinct items, and from a sample of that many beyond. No partition has noise."""
    chosen, weights = priority_sample(space.weights, MAX_PAIRED, generator(seed))
    matrix = space.matrix if len(chosen) == len(space) else space.distance.matrix(space.items[chosen])
    levels = writable(np.unique(matrix))
    totals = _tally(
        matrix, levels, writable(weights), writable(np.column_stack(partitions)[chosen], np.int64)
    )
    totals[0] += (
        space.weights[chosen] ** 2 * (1 - 1 / space.counts[chosen])
    ).sum() / 2  # those who share an item
    with np.errstate(invalid="ignore", divide="ignore"):
        return [_indices(levels, totals[:, 0], within) for within in totals.T[1:]]


def _indices(levels: Array, pairs: Array, within: Array) -> dict[str, float]:
    between = (pairs - within).clip(0)
    n, n_within, n_between = pairs.sum(), within.sum(), between.sum()
    spread = np.sqrt(pairs @ (levels - pairs @ levels / n) ** 2 / n)
    difference = between @ levels / n_between - within @ levels / n_within
    # A pair inside a cluster and a pair across two are concordant if the first is the closer.
    concordant, discordant = between @ (within.cumsum() - within), within @ (between.cumsum() - between)
    least, most = (
        (n_within - pairs[::way].cumsum() + pairs[::way]).clip(0, pairs[::way]) @ levels[::way]
        for way in (1, -1)
    )
    figures = (
        difference * np.sqrt(n_within * n_between) / n / spread,
        (concordant - discordant) / (concordant + discordant),
        (within @ levels - least) / (most - least),
    )
    return dict(zip(PAIR_INDICES, figures, strict=True)) if n_between > 1e-9 * n else {}

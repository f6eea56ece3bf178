"""How well a partition agrees with the distances, over all pairs of members (Milligan and Cooper, 1985)."""

import numpy as np

from clusterwise.core.distances.matrices import matrix_kernel, submatrix
from clusterwise.core.numerics.sampling import priority_sample
from clusterwise.core.numerics.tiles import writable
from clusterwise.core.space import Space
from clusterwise.types import Array, generator

MAX_PAIRED = 1000
PAIR_INDICES = ("point_biserial", "hubert_gamma", "hubert_c")
_BINS = 4096
"""Distances closer than the largest over this may count as tied, which spares sorting them."""


@matrix_kernel("f8[:, ::1]({matrix}, i8[::1], f8[::1], i8[:, ::1], f8)")
def _tally(matrix: Array, items: Array, weights: Array, labels: Array, bins_per_unit: float) -> Array:
    """(bins, 2 + partitions) the pairs' weight, their weight × distance, and the weight of those inside a cluster."""
    totals = np.zeros((_BINS + 1, 2 + labels.shape[1]))
    for i in range(len(items)):
        line = matrix[items[i]]
        for j in range(i):
            distance, weight = line[np.uint64(items[j])], weights[i] * weights[j]
            place = np.uint64(min(distance * bins_per_unit, _BINS))
            totals[place, 0] += weight
            totals[place, 1] += weight * distance
            for partition in range(labels.shape[1]):
                totals[place, 2 + partition] += weight * (labels[i, partition] == labels[j, partition])
    return totals


def pair_indices(space: Space, partitions: list[Array], seed: int) -> list[dict[str, float]]:
    """Over all pairs up to MAX_PAIRED distinct items, and from a sample of that many beyond. No partition has noise."""
    chosen, weights = priority_sample(space.weights, MAX_PAIRED, generator(seed))
    if space.has_matrix or len(chosen) == len(space):
        matrix, items = space.matrix, chosen
    else:
        matrix, items = space.distance.matrix(space.items[chosen]), np.arange(len(chosen))
    labels, largest = writable(np.column_stack(partitions)[chosen], np.int64), submatrix(matrix, items).max()
    totals = _tally(matrix, writable(items, np.int64), writable(weights), labels, _BINS / float(largest or 1))
    # Pairs who share an item are at distance 0.
    sharing = (space.weights[chosen] ** 2 * (1 - 1 / space.counts[chosen])).sum() / 2
    totals[0, 0] += sharing
    totals[0, 2:] += sharing
    totals = totals[totals[:, 0] > 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        return [_indices(totals[:, 1] / totals[:, 0], totals[:, 0], within) for within in totals.T[2:]]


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

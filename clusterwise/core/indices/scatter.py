"""Indices built on the spread of rows around their cluster means."""

import numpy as np

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.tiles import writable
from clusterwise.core.space import Space
from clusterwise.types import Array


@kernel(
    "float64(float64[:, ::1], float64[::1], int64[::1], float64[:, ::1], float64[:, ::1])", vector_math=True
)
def _spread(items: Array, weights: Array, labels: Array, means: Array, totals: Array) -> float:
    """The within sum of squares. Adds each cluster's weight and weighted distances to its mean to `totals`."""
    within, d = 0.0, items.shape[1]
    for i in range(len(items)):
        cluster = labels[i]
        if cluster >= 0:
            squares, seen = 0.0, 0
            for j in range(d):
                gap = items[i, j] - means[cluster, j]
                squares += gap * gap if gap == gap else 0.0
                seen += gap == gap
            within += weights[i] * squares
            totals[0, cluster] += weights[i]
            totals[1, cluster] += weights[i] * np.sqrt(squares * d / max(seen, 1))
    return within


def scatter_indices(space: Space, labels: Array) -> dict[str, float]:
    """The within sum of squares, Calinski–Harabasz and Davies–Bouldin, without noise and missing cells.

    Empty where means make no sense, as for categories and sequences. An undefined index is left out.
    """
    if not space.has_means or labels.max() < 0:
        return {}
    clusters = moments(space.items, space.weights, labels, labels.max() + 1)
    means, masses = writable(clusters.mean), clusters.weight
    totals = np.zeros((2, len(means)))
    within = _spread(
        writable(space.items), writable(space.weights), writable(labels, np.int64), means, totals
    )
    used = totals[0] > 0
    means, masses, radii = means[used], masses[used], totals[1, used] / totals[0, used]
    k, n = len(means), int(space.counts @ (labels >= 0))
    if k < 2:
        return {"total_withinss": within}
    with np.errstate(divide="ignore", invalid="ignore"):
        grand_mean = np.nansum(masses * means, axis=0) / masses.sum(axis=0)
        between = np.nansum(masses * (means - grand_mean) ** 2)
        ratios = (radii[:, None] + radii) / EUCLIDEAN.block(means, means)
        np.fill_diagonal(ratios, 0)
        indices = {
            "total_withinss": within,
            "calinski_harabasz": between * (n - k) / (within * (k - 1)),
            "davies_bouldin": ratios.max(axis=1).mean(),
        }
    return {name: float(value) for name, value in indices.items() if np.isfinite(value)}

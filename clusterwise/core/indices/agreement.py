"""Agreement between two partitions."""

import numpy as np

from clusterwise.types import Array


def _codes(labels: Array) -> Array:
    if labels.dtype.kind in "iu" and int(labels.max()) - int(labels.min()) < 1000:
        return labels.astype(np.int64) - int(labels.min())
    return np.unique(labels, return_inverse=True)[1]


def _pairs(sizes: Array) -> float:
    return float((sizes * (sizes - 1.0)).sum() / 2)


def adjusted_rand(a: Array, b: Array, weights: Array | None = None) -> float:
    """Hubert and Arabie's index. A weight counts as that many rows, and noise as one more cluster."""
    if len(a) < 2:
        return 1.0
    a, b = _codes(np.asarray(a)), _codes(np.asarray(b))
    a_sizes = np.bincount(a, weights)
    in_a, in_b = _pairs(a_sizes), _pairs(np.bincount(b, weights))
    in_both = _pairs(np.bincount(_codes(a * (b.max() + 1) + b), weights))
    by_chance = in_a * in_b / _pairs(a_sizes.sum())
    room = (in_a + in_b) / 2 - by_chance
    return 1.0 if abs(room) <= 1e-12 * abs(in_a + in_b) else (in_both - by_chance) / room

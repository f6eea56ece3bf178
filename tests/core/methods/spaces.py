"""Small simulated spaces, and shorthands for fitting them."""

import numpy as np

from clusterwise.core.distances.catalogue import ROW_DISTANCES
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.space import Space


def blobs(n, d=3, groups=3, apart=1.5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + apart * rng.normal(size=(groups, d))[rng.integers(groups, size=n)]


def triangle(n, d=2, seed=0):
    """Three groups far apart, and each row's group."""
    rng = np.random.default_rng(seed)
    groups, rows = rng.integers(3, size=n), rng.normal(size=(n, d))
    rows[:, :2] += np.array([[0, 0], [12, 0], [6, 10]])[groups]
    return rows, groups


def with_repeats(rows, seed=0):
    return np.repeat(rows, np.random.default_rng(seed).integers(1, 4, len(rows)), axis=0)


def ratings(n, d=4, seed=0):
    return np.clip(blobs(n, d, seed=seed).round(), -2, 2) + 3


def space_of(rows, name="euclidean", weights=None, p=None):
    """The space, and each row's item."""
    return Space.of(
        rows, np.ones(len(rows)) if weights is None else weights, ROW_DISTANCES[name].learn(rows, p=p)
    )


def fit(method, space, k=2, seed=0):
    (found,) = method.fit(space, [k], seed, SILENT).values()
    return found


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))

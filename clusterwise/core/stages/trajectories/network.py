"""Centralities in a network of transition probabilities, where an edge's length is 1 / its probability."""

import numpy as np
import scipy

from clusterwise.types import Array

MAX_STATES_FOR_PATHS = 300


def centralities(
    source: Array, target: Array, probability: Array, n: int, self_loops: bool
) -> dict[str, Array]:
    """(n,) for each measure, from the edges. Those that need shortest paths are NaN in a huge network."""
    counted = probability * (self_loops | (source != target))
    strengths = {
        "in_strength": np.bincount(target, counted, n),
        "out_strength": np.bincount(source, counted, n),
    }
    if n > MAX_STATES_FOR_PATHS:
        return strengths | dict.fromkeys(["betweenness", "closeness"], np.full(n, np.nan))
    lengths = np.full((n, n), np.inf)
    lengths[source, target] = 1 / probability
    np.fill_diagonal(lengths, np.inf)
    return strengths | {"betweenness": _betweenness(lengths), "closeness": _closeness(lengths)}


def _closeness(lengths: Array) -> Array:
    """1 / the total distance to the states within reach, along edges in either direction."""
    totals = np.nan_to_num(scipy.sparse.csgraph.floyd_warshall(lengths, directed=False), posinf=0).sum(axis=1)
    return 1 / np.where(totals > 0, totals, np.nan)


def _betweenness(lengths: Array) -> Array:
    """Brandes's two sweeps, from every source at once."""
    shortest, sources = scipy.sparse.csgraph.floyd_warshall(lengths), np.arange(len(lengths))
    nearest_first = shortest.argsort(axis=1, kind="stable").T[1:]

    def leads_to(nodes: Array) -> Array:
        """(source, state) whether a shortest path from the source to its node has the state just before."""
        through = shortest + lengths[:, nodes].T
        return np.isfinite(through) & (through <= shortest[sources, nodes, None] * (1 + 1e-10))

    n_paths, dependency = np.eye(len(lengths)), np.zeros(lengths.shape)
    for nodes in nearest_first:
        n_paths[sources, nodes] = (leads_to(nodes) * n_paths).sum(axis=1)
    for nodes in nearest_first[::-1]:
        passed_back = (1 + dependency[sources, nodes]) / np.maximum(n_paths[sources, nodes], 1)
        dependency += leads_to(nodes) * n_paths * passed_back[:, None]
    np.fill_diagonal(dependency, 0)
    return dependency.sum(axis=0)

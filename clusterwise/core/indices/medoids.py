"""Each cluster's most central member."""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.indices.distance_sums import distance_sums, typical_distance
from clusterwise.core.indices.silhouette import EXACT_ITEMS
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.space import Space
from clusterwise.types import Array, generator

_CANDIDATES = 256
_JUDGES = 4096


@dataclass(frozen=True)
class Medoids:
    items: Array
    """(k,) each medoid's position among the items; 0 for a cluster with no member."""
    distances: Array
    """(m,) from each item to its own medoid; NaN for noise."""
    sampled: bool
    """Whether a large cluster's medoid is the best of its central members, judged on a sample."""


def medoids(space: Space, labels: Array, seed: int, k: int | None = None) -> Medoids:
    """The members with the least weighted distance to their cluster. Exact up to 5,000 distinct items."""
    weights, distances = relative_weights(space.weights), np.full(len(space), np.nan)

    def find(cluster: int) -> tuple[int, bool]:
        members = np.flatnonzero(labels == cluster)
        if not len(members):
            return 0, False
        candidates, judges, shares = _fullest(space, members), members, weights[members]
        sampled = len(space) > EXACT_ITEMS and len(members) > 1000
        if sampled:
            rng = generator(seed, int(members[0]))  # not the cluster's number, which is arbitrary
            candidates = _central(space, candidates, weights[candidates], rng)
            chosen, shares = priority_sample(shares, _JUDGES, rng)
            judges = members[chosen]
        medoid = _best(space, candidates, judges, shares)
        distances[members] = _distances_from(space, space.items[[medoid]], members)
        return medoid, sampled

    found = parallel_map(find, range(k or labels.max() + 1), small=len(space) < 2000)
    return Medoids(np.array([item for item, _ in found], np.int64), distances, any(flag for _, flag in found))


def _fullest(space: Space, members: Array) -> Array:
    """A row with few answers is close to many others only because it says little."""
    if not isinstance(space.distance, RowDistance) or space.distance.takes_missing:
        return members
    missing = np.isnan(space.items[members])
    if not missing.any():
        return members
    gaps = missing.sum(axis=1)
    return members[gaps <= np.quantile(gaps, 0.1)]


def _distances_from(space: Space, point: Array, members: Array) -> Array:
    parts = [space.distance.block(point, space.items[members[part]])[0] for part in spans(len(members), 8192)]
    return np.concatenate(parts)


def _central(space: Space, members: Array, weights: Array, rng: np.random.Generator) -> Array:
    """The members nearest to a rough centre: the mean where there is one, else a sample's medoid."""
    has_mean = isinstance(space.distance, RowDistance) and space.distance.is_euclidean
    chosen, shares = priority_sample(weights, 16 * _JUDGES if has_mean else 2 * _CANDIDATES, rng)
    sample = space.items[members[chosen]]
    if has_mean and not np.isnan(sample).any():
        centre = np.average(sample, axis=0, weights=shares)[None]
    else:
        chosen, shares = chosen[:: max(1, len(chosen) // 512)], shares[:: max(1, len(chosen) // 512)]
        centre = space.items[[_best(space, members[chosen], members[chosen], shares)]]
    gaps = np.nan_to_num(_distances_from(space, centre, members), nan=np.inf)
    return members[np.sort(np.argpartition(gaps, min(_CANDIDATES, len(gaps) - 1))[:_CANDIDATES])]


def _best(space: Space, candidates: Array, judges: Array, shares: Array) -> int:
    if isinstance(space.distance, RowDistance) and len(candidates) > 64:
        # Single precision is enough to rule out all but a few.
        rough = distance_sums(space, candidates, judges, shares, np.zeros((len(judges), 1), np.int64), 1)[0]
        candidates = candidates[rough <= rough.min() * (1 + 1e-4)]
    others, costs = space.items[judges], np.empty(len(candidates))
    has_gaps = others.dtype.kind == "f" and np.isnan(others).any()
    for part in spans(len(candidates), 128):
        if space.has_matrix:
            block = space.matrix[candidates[part]].take(judges, axis=1)
        else:
            block = space.distance.block(space.items[candidates[part]], others)
        if has_gaps and np.isnan(block).any():
            block = np.nan_to_num(block, nan=typical_distance(block))
        costs[part] = np.einsum("ij,j->i", block, shares)
    return int(candidates[np.argmax(costs <= costs.min() * (1 + 1e-12))])

"""Agglomeration on the upper triangle of a distance matrix, with weights."""

import numpy as np

from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import lane_routine, prefetch
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import position_of_least
from clusterwise.core.space import Space
from clusterwise.types import Array

WARD_SQUARED, WARD, COMPLETE, AVERAGE, SINGLE, MCQUITTY, MEDIAN, CENTROID = range(8)
_AHEAD = 24


@lane_routine
def _updated(rule: int, to_a: float, to_b: float, between: float, a: float, b: float, other: float) -> float:
    """The distance from a cluster of weight `other` to the union of two of weights `a` and `b`."""
    if rule <= WARD:
        return ((a + other) * to_a + (b + other) * to_b - other * between) / (a + b + other)
    if rule == COMPLETE:
        return max(to_a, to_b)
    if rule == AVERAGE:
        return (a * to_a + b * to_b) / (a + b)
    if rule == SINGLE:
        return min(to_a, to_b)
    if rule == MCQUITTY:
        return (to_a + to_b) / 2
    if rule == MEDIAN:
        return (to_a + to_b - between / 2) / 2
    return (a * to_a + b * to_b - a * b * between / (a + b)) / (a + b)


@kernel(
    "void(float64[:, ::1], int64, int64, float64[::1], int64[::1], float64[::1], int64[::1], float64[::1])"
)
def _store(
    band: Array,
    first: int,
    rule: int,
    weights: Array,
    offsets: Array,
    pairs: Array,
    partners: Array,
    bounds: Array,
) -> None:
    """Copy the distances from items `first` onwards into the triangle, and note each one's nearest later item."""
    m = len(weights)
    for i in range(first, min(first + len(band), m - 1)):
        source, target = band[i - first, i - first + 1 :], pairs[offsets[i] + i + 1 : offsets[i] + m]
        weight, others = weights[i], weights[i + 1 :]
        for j in range(len(target)):
            gap = source[j] * source[j] if rule == WARD_SQUARED else source[j]
            # Where Ward's update would stand after joining each item's repeated rows.
            target[j] = gap * (2 * weight * others[j] / (weight + others[j])) if rule <= WARD else gap
        partners[i] = i + 1 + position_of_least(target, len(target))
        bounds[i] = pairs[offsets[i] + partners[i]]


@kernel("float64[:, ::1](int64, float64[::1], int64[::1], float64[::1], int64[::1], float64[::1])")
def _agglomerate(
    rule: int, weights: Array, offsets: Array, pairs: Array, partners: Array, bounds: Array
) -> Array:
    """Join the closest pair, of equally close ones the first, until one cluster is left.

    Pair (i, j), i < j, is at pairs[offsets[i] + j]. bounds[i] is at most the distance from i to any later
    cluster; a row is searched again only when its bound is the least and has gone stale (Müllner, 2011).
    """
    m = len(weights)
    joins, active, penalties = np.empty((m - 1, 3)), np.empty(m, np.int64), np.zeros(m)
    stale, row = np.zeros(m, np.bool_), np.empty(m)
    for i in range(m):
        active[i] = i
    for step in range(m - 1):
        a = position_of_least(bounds, m)
        while stale[a] or penalties[partners[a]] > 0:
            later, gone = pairs[offsets[a] + a + 1 : offsets[a] + m], penalties[a + 1 :]
            for j in range(len(later)):
                row[j] = later[j] + gone[j]
            nearest = position_of_least(row, len(later))
            partners[a], bounds[a], stale[a] = a + 1 + nearest, row[nearest], False
            a = position_of_least(bounds, m)
        b, between = partners[a], bounds[a]
        joins[step, 0], joins[step, 1], joins[step, 2] = a, b, between
        weight_a, weight_b, kept, least = weights[a], weights[b], 0, np.inf
        for position in range(m - step):
            other, coming = active[position], active[min(position + _AHEAD, m - step - 1)]
            if coming < b:  # walking down a column misses the cache at every step
                prefetch(pairs, offsets[coming] + b)
                if coming < a:
                    prefetch(pairs, offsets[coming] + a)
            if other == b:
                continue
            active[kept], kept = other, kept + 1
            if other == a:
                continue
            with_a = offsets[other] + a if other < a else offsets[a] + other
            with_b = offsets[other] + b if other < b else offsets[b] + other
            gap = _updated(rule, pairs[with_a], pairs[with_b], between, weight_a, weight_b, weights[other])
            pairs[with_a] = gap = abs(gap)
            if other > a:
                if gap < least:
                    least, partners[a] = gap, other
            elif gap < bounds[other]:
                bounds[other], partners[other], stale[other] = gap, a, False
            elif (partners[other] == a) | (gap == bounds[other]):
                stale[other] = True
        weights[a], bounds[a], bounds[b], penalties[b] = weight_a + weight_b, least, np.inf, np.inf
    return joins


def lance_williams_joins(space: Space, weights: Array, rule: int) -> Array:
    """(m − 1, 3) joins in the order they were made. For WARD_SQUARED the heights are squared."""
    m = len(space)
    rows = np.arange(m)
    offsets = rows * (2 * m - rows - 3) // 2 - 1
    state = (weights.copy(), offsets, np.empty(m * (m - 1) // 2), np.zeros(m, np.int64), np.full(m, np.inf))

    def fill(part: slice) -> None:
        if space.has_matrix:
            band = space.matrix[part, part.start :]
        else:
            band = space.distance.block(space.items[part], space.items[part.start :])
        _store(np.ascontiguousarray(band, np.float64), part.start, rule, *state)

    parallel_map(fill, spans(m, max(64, 2**17 // m)))
    return _agglomerate(rule, *state)

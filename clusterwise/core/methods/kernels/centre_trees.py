"""Ward's, centroid and median linkage on vectors. They need each cluster's centre, and no distance matrix.

The search is that of `lance_williams`. `positions` holds a cluster's own position, or -1 once it is gone.
"""

from typing import Any

import numpy as np

from clusterwise.core.methods.kernels.lance_williams import MEDIAN, WARD
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import LANES, bits, first_lane, lane_routine, load, spread, store, where
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import (
    copy_point,
    first_least,
    padded,
    position_of_least,
    read_point,
    squared_gaps,
    tiles_of,
)
from clusterwise.types import Array


@lane_routine
def _costs(rule: int, point: Array, weight: float, tiles: Array, weights: Array, tile: int) -> Any:
    gaps, others = squared_gaps(point, 0, tiles, tile), load(weights, tile)
    return gaps * (others * (2 * weight) / (others + weight)) if rule <= WARD else gaps


@subroutine()
def _nearest_later(
    rule: int, a: int, size: int, point: Array, tiles: Array, weights: Array, positions: Array
) -> tuple[float, int]:
    """The least cost of joining cluster a to a later one, and that one. Leaves a's centre in `point`."""
    read_point(tiles, a, point)
    best, partners = spread(np.inf), spread(0.0)
    for tile in range(a // LANES, (size + LANES - 1) // LANES):
        costs, places = _costs(rule, point, weights[a], tiles, weights, tile), load(positions, tile)
        better = (places > a) & (costs < best)
        best, partners = where(better, costs, best), where(better, places, partners)
    return first_least(best, partners)


@kernel("void(i8, i8, i8, i8, f8[:, ::1], f8[::1], f8[::1], f8[::1], i8[::1])")
def _first_partners(
    start: int,
    stop: int,
    rule: int,
    d: int,
    tiles: Array,
    weights: Array,
    positions: Array,
    bounds: Array,
    partners: Array,
) -> None:
    point = np.empty((1, d))
    for a in range(start, stop):
        bounds[a], partners[a] = _nearest_later(rule, a, len(partners), point, tiles, weights, positions)


@kernel("f8[:, ::1](i8, i8, f8[:, ::1], f8[::1], f8[::1], f8[::1], i8[::1])")
def _agglomerate(
    rule: int, d: int, tiles: Array, weights: Array, positions: Array, bounds: Array, partners: Array
) -> Array:
    m = size = len(partners)
    joins, point, spare = np.empty((m - 1, 3)), np.empty((1, d)), np.empty(LANES)
    # A partner is stale if it changed at a later step than it was found.
    found_at, changed_at, items = np.zeros(m, np.int64), np.zeros(m, np.int64), np.empty(m, np.int64)
    for i in range(m):
        items[i] = i
    for step in range(1, m):
        a = position_of_least(bounds, size)
        while changed_at[partners[a]] > found_at[a]:
            bounds[a], partners[a] = _nearest_later(rule, a, size, point, tiles, weights, positions)
            found_at[a] = step - 1
            a = position_of_least(bounds, size)
        b = partners[a]
        joins[step - 1, 0], joins[step - 1, 1], joins[step - 1, 2] = items[a], items[b], bounds[a]
        share = 0.5 if rule == MEDIAN else weights[b] / (weights[a] + weights[b])
        read_point(tiles, b, point)
        for j in range(d):
            tiles[a // LANES * d + j, a % LANES] += share * (
                point[0, j] - tiles[a // LANES * d + j, a % LANES]
            )
        weights[a], positions[b], bounds[b] = weights[a] + weights[b], -1.0, np.inf
        changed_at[a] = changed_at[b] = found_at[a] = step
        bounds[a], partners[a] = _nearest_later(rule, a, size, point, tiles, weights, positions)
        # Under Ward's rule a union is never nearer to a third cluster than the nearer of its parts was.
        for tile in range(a // LANES + 1 if rule > WARD else 0):
            costs, places = _costs(rule, point, weights[a], tiles, weights, tile), load(positions, tile)
            nearer = bits((places > -1) & (places < a) & (costs <= load(bounds, tile)))
            store(spare, 0, costs)
            while nearer:
                i, cost = tile * LANES + first_lane(nearer), spare[first_lane(nearer)]
                found_at[i] = step if cost < bounds[i] else -1  # on a tie, search again for the first
                bounds[i], partners[i] = cost, a
                nearer &= nearer - np.uint64(1)
        if m - step < 0.85 * size - LANES:
            _pack(size, d, tiles, weights, positions, bounds, partners, found_at, changed_at, items)
            size = m - step
    return joins


@subroutine()
def _pack(
    size: int,
    d: int,
    tiles: Array,
    weights: Array,
    positions: Array,
    bounds: Array,
    partners: Array,
    found_at: Array,
    changed_at: Array,
    items: Array,
) -> None:
    """Close the holes that joined clusters left, keeping the order."""
    places, kept = np.empty(size, np.int64), 0
    for i in range(size):
        places[i] = kept
        kept += positions[i] >= 0
    for i in range(size):
        if positions[i] >= 0:
            place, stale = places[i], changed_at[partners[i]] > found_at[i]
            copy_point(tiles, d, i, place)
            weights[place], bounds[place], items[place] = weights[i], bounds[i], items[i]
            partners[place], found_at[place] = (0, -1) if stale else (places[partners[i]], 0)
    for i in range(size):
        positions[i], changed_at[i] = i if i < kept else -1, 0


def centre_joins(items: Array, weights: Array, rule: int) -> Array:
    """(m − 1, 3) joins in the order they were made, with heights on the squared Euclidean scale."""
    m, d = items.shape
    figures = padded(weights, 1), padded(np.arange(m), -1), padded(np.zeros(m), np.inf), np.zeros(m, np.int64)
    state = (rule, d, tiles_of(items), *figures)
    parallel_map(lambda part: _first_partners(part.start, part.stop, *state), spans(m, 2048))
    return _agglomerate(*state)

"""The parts of k-means, as subroutines for other kernels.

Points come as (m, d) `rows` and as `tiles`. `weights` and `labels` are floats, padded to whole tiles, the
weights with 0.
"""

from typing import Any

import numpy as np

from clusterwise.core.numerics.kernels import subroutine
from clusterwise.core.numerics.lanes import (
    LANES,
    add_product,
    bits,
    first_lane,
    lane_routine,
    lane_table,
    least,
    load,
    spread,
    store,
    total,
    where,
)
from clusterwise.core.numerics.tiles import squared_gaps
from clusterwise.types import Array

# Moves that gain less than this share are rounding error, and could go round in circles.
_REAL_GAIN = 1 - 1e-12
_ONE = np.uint64(1)


@subroutine(allocates=False)
def _draw(uniform: float, costs: Array, weights: Array, nearest: Array) -> int:
    """A point, in proportion to its weight times `nearest`. `costs` holds the sums of those for each tile."""
    left, tile = 0.0, 0
    for cost in costs:
        left += cost
    left *= uniform
    while tile < len(costs) - 1 and left >= costs[tile]:
        left -= costs[tile]
        tile += 1
    drawn = tile * LANES
    while drawn < len(weights) - 1 and left >= weights[drawn] * nearest[drawn]:
        left -= weights[drawn] * nearest[drawn]
        drawn += 1
    return drawn


@subroutine()
def plus_plus(rows: Array, tiles: Array, weights: Array, uniforms: Array, centres: Array) -> None:
    """Fill the (k, d) `centres` by weighted k-means++.

    `uniforms` is (k, trials), in [0, 1): each centre is the best of that many draws.
    """
    n_tiles, most_trials = len(weights) // LANES, uniforms.shape[1]
    # One slot holds the distances to the centres so far, and the others what each trial would make of them.
    nearest, costs = np.empty((most_trials + 1, len(weights))), np.empty((most_trials + 1, n_tiles))
    drawn, sums, current = np.empty(most_trials + 1, np.int64), np.empty(most_trials + 1), 0
    for tile in range(n_tiles):
        store(nearest, tile, 1.0)
        costs[0, tile] = total(load(weights, tile))
    for centre in range(len(centres)):
        trials = most_trials if centre else 1
        for trial in range(trials):
            slot = trial + (trial >= current)
            drawn[slot] = min(
                _draw(uniforms[centre, trial], costs[current], weights, nearest[current]), len(rows) - 1
            )
            sums[slot] = 0.0
        for tile in range(n_tiles if trials > 1 or centre < len(centres) - 1 else 0):
            for trial in range(trials):
                slot = trial + (trial >= current)
                gaps = squared_gaps(rows, drawn[slot], tiles, tile)
                if centre:
                    gaps = least(gaps, load(nearest, current * n_tiles + tile))
                store(nearest, slot * n_tiles + tile, gaps)
                costs[slot, tile] = total(gaps * load(weights, tile))
                sums[slot] += costs[slot, tile]
        best = int(current == 0)
        for trial in range(1, trials):
            slot = trial + (trial >= current)
            best = slot if sums[slot] < sums[best] else best
        current = best
        for j in range(rows.shape[1]):
            centres[centre, j] = rows[drawn[best], j]


@subroutine()
def seed_centres(columns: Array, weights: Array, uniforms: Array, centres: Array) -> None:
    """`plus_plus` for a few points, held as the columns of a (d, m) array."""
    d, m = columns.shape
    n_tiles = (m + LANES - 1) // LANES
    rows, tiles, shares = np.empty((m, d)), lane_table(n_tiles * d, np.float64), np.zeros(n_tiles * LANES)
    for i in range(m):
        shares[i] = weights[i]
        for j in range(d):
            rows[i, j] = tiles[i // LANES * d + j, i % LANES] = columns[j, i]
    plus_plus(rows, tiles, shares, uniforms, centres)


@subroutine()
def _recentre(rows: Array, weights: Array, labels: Array, centres: Array, masses: Array) -> None:
    """Set each cluster's weight and mean. An empty cluster keeps its centre."""
    sums = np.zeros(centres.shape)
    masses.fill(0.0)
    for i in range(len(rows)):
        own, weight = np.uint64(labels[i]), weights[i]
        masses[own] += weight
        for j in range(rows.shape[1]):
            sums[own, j] += weight * rows[i, j]
    for centre in range(len(centres)):
        for j in range(rows.shape[1] if masses[centre] > 0 else 0):
            centres[centre, j] = sums[centre, j] / masses[centre]


@lane_routine
def _move(
    rows: Array, i: int, weight: float, source: int, target: int, centres: Array, masses: Array
) -> None:
    masses[source] -= weight
    masses[target] += weight
    pull_out, pull_in = weight / masses[source], weight / masses[target]
    for j in range(rows.shape[1]):
        centres[source, j] -= pull_out * (rows[i, j] - centres[source, j])
        centres[target, j] += pull_in * (rows[i, j] - centres[target, j])


@subroutine(vector_math=True, allocates=False)
def _squared_gap(rows: Array, i: int, centres: Array, centre: int) -> float:
    gap = 0.0
    for j in range(rows.shape[1]):
        gap += (rows[i, j] - centres[centre, j]) ** 2
    return gap


@subroutine(allocates=False)
def _fill_empty(rows: Array, weights: Array, labels: Array, centres: Array, masses: Array) -> None:
    """Give each empty cluster the point that costs its own cluster most."""
    for empty in range(len(centres)):
        worst, worst_cost = -1, 0.0
        for i in range(len(rows) if masses[empty] == 0 else 0):
            cost = weights[i] * _squared_gap(rows, i, centres, int(labels[i]))
            if cost > worst_cost and weights[i] < masses[int(labels[i])]:
                worst, worst_cost = i, cost
        if worst >= 0:
            labels[worst] = empty
            _recentre(rows, weights, labels, centres, masses)


@lane_routine
def _gaps_from_two(centres: Array, first: int, tiles: Array, tile: int) -> tuple[Any, Any]:
    """`squared_gaps` from two centres in one reading of the tile, which may not fit in the fastest cache."""
    d, sums, next_sums = centres.shape[1], spread(0.0), spread(0.0)
    for j in range(d):
        values = load(tiles, tile * d + j)
        gap, next_gap = values - centres[first, j], values - centres[first + 1, j]
        sums, next_sums = add_product(sums, gap, gap), add_product(next_sums, next_gap, next_gap)
    return sums, next_sums


@subroutine()
def lloyd(
    rows: Array,
    tiles: Array,
    weights: Array,
    centres: Array,
    labels: Array,
    masses: Array,
    max_passes: int,
    tolerance: float,
) -> float:
    """Assign and average, in place, until a pass gains less than a share `tolerance` of the sum of squares.

    The answer is that sum at the last assignment. `labels` and the (k,) `masses` need hold nothing.
    """
    frozen, former, cost = np.empty(centres.shape), np.empty(LANES), np.inf
    for done in range(max_passes):
        for centre in range(len(centres)):
            for j in range(centres.shape[1]):
                frozen[centre, j] = centres[centre, j]
        # After the first pass, following the moves is cheaper than averaging afresh.
        afresh, moved, previous, cost = done == 0, done == 0, cost, 0.0
        for tile in range(len(weights) // LANES):
            owners, best = spread(0.0), spread(np.inf)
            for centre in range(0, len(centres) - 1, 2):
                gaps, next_gaps = _gaps_from_two(frozen, centre, tiles, tile)
                owners, best = where(gaps < best, centre, owners), least(gaps, best)
                owners, best = where(next_gaps < best, centre + 1, owners), least(next_gaps, best)
            if len(centres) % 2:
                gaps = squared_gaps(frozen, len(centres) - 1, tiles, tile)
                owners, best = where(gaps < best, len(centres) - 1, owners), least(gaps, best)
            cost += total(best * load(weights, tile))
            changed = ~bits(owners == load(labels, tile)) & bits(load(weights, tile) > 0)
            store(former, 0, load(labels, tile))
            store(labels, tile, owners)
            while changed and not afresh:
                lane, moved = first_lane(changed), True
                i, source = tile * LANES + lane, int(former[lane])
                afresh = weights[i] > 0.9 * masses[source]  # what is left would be mostly rounding error
                if not afresh:
                    _move(rows, i, weights[i], source, int(labels[i]), centres, masses)
                changed &= changed - _ONE
        if afresh:
            _recentre(rows, weights, labels, centres, masses)
            _fill_empty(rows, weights, labels, centres, masses)
        if not moved or previous - cost < tolerance * cost:
            break
    return cost


@subroutine()
def hartigan(
    rows: Array, tiles: Array, weights: Array, centres: Array, labels: Array, masses: Array, max_passes: int
) -> tuple[float, bool]:
    """After `lloyd`, move single points while that lowers the sum of squares, which gives a stricter optimum.

    Moving weight w from cluster a to b gains w·|x − a|²·A/(A − w) − w·|x − b|²·B/(B + w), for cluster weights
    A and B. Each pass over all points finds those near a border, which are then swept until they rest.
    The answer is the sum of squares, and whether no move is left.
    """
    border, cost = np.empty(len(rows), np.int64), 0.0
    for _ in range(max_passes):
        n_border, cost = 0, 0.0
        for tile in range(len(weights) // LANES):
            weight, owners = load(weights, tile), load(labels, tile)
            own, saving, price = spread(0.0), spread(0.0), spread(np.inf)
            for centre in range(len(centres)):
                gaps, inside = squared_gaps(centres, centre, tiles, tile), owners == centre
                scaled = gaps * masses[centre] / (where(inside, weight * -1, weight) + masses[centre])
                own, saving = where(inside, gaps, own), where(inside, scaled, saving)
                price = where(inside, price, least(scaled, price))
            cost += total(own * weight)
            close = bits((price < saving * 1.01) & (weight > 0))
            while close:
                border[n_border], n_border = tile * LANES + first_lane(close), n_border + 1
                close &= close - _ONE
        sweeps = 0
        while sweeps < 20 and _sweep(rows, weights, centres, labels, masses, border[:n_border]):
            sweeps += 1
        if sweeps == 0:
            return cost, True
    return cost, False


@subroutine(allocates=False)
def _sweep(rows: Array, weights: Array, centres: Array, labels: Array, masses: Array, points: Array) -> bool:
    moved = False
    for i in points:
        source, weight = int(labels[i]), weights[i]
        if masses[source] - weight <= 1e-9 * masses[source]:
            continue
        target, price = (
            source,
            _squared_gap(rows, i, centres, source) * masses[source] / (masses[source] - weight) * _REAL_GAIN,
        )
        for centre in range(len(centres)):
            if centre != source:
                cost = _squared_gap(rows, i, centres, centre) * masses[centre]
                if cost < price * (masses[centre] + weight):
                    target, price = centre, cost / (masses[centre] + weight)
        if target != source:
            labels[i], moved = target, True
            _move(rows, i, weight, source, target, centres, masses)
            if weight > 0.9 * masses[source]:
                _recentre(rows, weights, labels, centres, masses)
    return moved

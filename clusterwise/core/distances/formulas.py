"""The formulas of the row distances, from one point to a tile of points.

A pair's terms are added in the order of the variables. Unless `fused`, a distance has the same bits wherever
it is computed, so scoring breaks ties as the fit did, and as R does.
"""

from typing import Any

import numpy as np

from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import (
    LANES,
    add_product,
    lane_routine,
    load,
    magnitude,
    most,
    root,
    spread,
    store,
    where,
)
from clusterwise.types import Array

SQUARED, EUCLIDEAN, HALF_SQUARED, MANHATTAN, CHEBYSHEV, GOWER, MINKOWSKI, JACCARD, CHISQ = range(9)


@subroutine()
def _raise(values: Array, power: float) -> None:
    for i in range(len(values)):
        values[i] = values[i] ** power


@lane_routine
def tile_distances(
    formula: int,
    p: float,
    scales: Array,
    gaps: bool,
    points: Array,
    row: int,
    tiles: Array,
    tile: int,
    spare: Array,
    fused: bool,
) -> Any:
    """`gaps` says that cells may be missing. `spare` has room for LANES values."""
    d = points.shape[1]
    zero = spread(points.dtype.type(0))
    sums, seen = zero, zero
    if formula <= HALF_SQUARED and not gaps:
        for j in range(d):
            gap = load(tiles, tile * d + j) - points[row, j]
            sums = add_product(sums, gap, gap) if fused else sums + gap * gap
    elif formula == CHISQ:  # √(Σ (xY − yX)² / (x + y) / XY), where the totals X and Y are the last variable
        totals = load(tiles, tile * d + d - 1)
        for j in range(d - 1):
            values = load(tiles, tile * d + j)
            cross, both = totals * points[row, j] - values * points[row, d - 1], values + points[row, j]
            sums = where(both > 0, sums + cross * cross / both, sums)
        sums = root(sums / (totals * points[row, d - 1]))
    elif formula == GOWER and not gaps:
        for j in range(d):
            values = load(tiles, tile * d + j)
            if scales[j] > 0:
                sums = sums + magnitude(values - points[row, j]) * scales[j]
            else:
                sums = where(values == points[row, j], sums, sums + 1)
        sums = sums / d
    else:
        for j in range(d):
            values = load(tiles, tile * d + j)
            gap = magnitude(values - points[row, j])
            observed = gap == gap
            if formula <= HALF_SQUARED:
                gap = sums + gap * gap
            elif formula == GOWER:
                gap = sums + gap * scales[j] if scales[j] > 0 else where(gap > 0, sums + 1, sums)
            elif formula == CHEBYSHEV:
                gap = most(gap, sums)
            elif formula == MINKOWSKI and 2 * p == int(2 * p):  # products are vectorised, and powers are not
                term = zero + 1 if p == int(p) else root(gap)
                for _ in range(int(p)):
                    term = term * gap
                gap = sums + term
            elif formula == MINKOWSKI:
                store(spare, 0, gap)
                _raise(spare, p)
                gap = sums + load(spare, 0)
            else:
                observed = values + points[row, j] > 0 if formula == JACCARD else observed
                gap = sums + gap
            sums, seen = where(observed, gap, sums), where(observed, seen + 1, seen)
        if formula == GOWER or formula == JACCARD:  # noqa: SIM109
            sums = where(seen > 0, sums / seen, zero + (1 if formula == GOWER else 0))
        elif formula == CHEBYSHEV:
            sums = where(seen > 0, sums, zero + np.nan)
        elif gaps:
            sums = sums * ((zero + d) / seen)
    if formula == EUCLIDEAN:
        sums = root(sums)
    elif formula == HALF_SQUARED:
        sums = sums * 0.5
    elif formula == MINKOWSKI:
        store(spare, 0, sums)
        _raise(spare, 1 / p)
        sums = load(spare, 0)
    return sums


@kernel("void(i8, f8, f8[::1], b1, f8[:, ::1], f8[:, ::1], f8[:, ::1])")
def fill_block(
    formula: int, p: float, scales: Array, gaps: bool, points: Array, tiles: Array, out: Array
) -> None:
    n, spare = out.shape[1], np.empty(LANES)
    n_tiles, group = (n + LANES - 1) // LANES, 1 + 256 // points.shape[1]  # a group of tiles stays in cache
    for first in range(0, n_tiles, group):
        for row in range(len(points)):
            line = out[row]
            for tile in range(first, min(first + group, n_tiles)):
                found = tile_distances(formula, p, scales, gaps, points, row, tiles, tile, spare, False)
                if tile < n // LANES:
                    store(line, tile, found)
                else:
                    store(spare, 0, found)
                    for lane in range(n % LANES):
                        line[tile * LANES + lane] = spare[lane]

"""Points laid out for vector lanes.

A tile holds LANES points, variable by variable: with d variables, variable j of point i is at
tiles[i // LANES * d + j, i % LANES]. Figures for each point are flat arrays, padded to whole tiles.
"""

from math import prod
from typing import Any

import numpy as np

from clusterwise.core.numerics.kernels import subroutine
from clusterwise.core.numerics.lanes import LANES, add_product, lane_routine, load, smallest, spread, where
from clusterwise.types import Array


def writable(array: Array, dtype: type = np.float64) -> Array:
    """The array as a kernel takes it; a copy only if it must be."""
    return np.require(array, dtype, ["C", "W"])


def aligned(shape: tuple[int, ...], dtype: type) -> Array:
    """An empty array that begins on a cache line, so that no vector straddles two."""
    memory: Array = np.empty(prod(shape) + LANES, dtype)
    skipped = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return memory[skipped : skipped + prod(shape)].reshape(shape)


def tiles_of(rows: Array, dtype: type = np.float64) -> Array:
    """The lanes past the last point repeat it."""
    (n, d), whole = rows.shape, len(rows) // LANES
    tiles = aligned((-(-n // LANES), d, LANES), dtype)
    tiles[:whole] = rows[: whole * LANES].reshape(whole, LANES, d).transpose(0, 2, 1)
    if n % LANES:
        tiles[whole] = rows[-1, :, None]
        tiles[whole, :, : n % LANES] = rows[whole * LANES :].T
    return tiles.reshape(-1, LANES)


def padded(values: Array, filler: float) -> Array:
    result = aligned((-(-len(values) // LANES) * LANES,), np.float64)
    result[: len(values)], result[len(values) :] = values, filler
    return result


@lane_routine
def squared_gaps(points: Array, row: int, tiles: Array, tile: int) -> Any:
    """From points[row] to each point of a tile."""
    d, sums = points.shape[1], spread(0.0)
    for j in range(d):
        gap = load(tiles, tile * d + j) - points[row, j]
        sums = add_product(sums, gap, gap)
    return sums


@lane_routine
def read_point(tiles: Array, i: int, point: Array) -> None:
    """Copy point i into the (1, d) `point`."""
    for j in range(point.shape[1]):
        point[0, j] = tiles[i // LANES * point.shape[1] + j, i % LANES]


@lane_routine
def copy_point(tiles: Array, d: int, source: int, target: int) -> None:
    for j in range(d):
        tiles[target // LANES * d + j, target % LANES] = tiles[source // LANES * d + j, source % LANES]


@lane_routine
def first_least(values: Any, positions: Any) -> tuple[float, int]:
    """The least value in the lanes, and the lowest position that has it."""
    value = smallest(values)
    return value, int(smallest(where(values == value, positions, spread(np.inf))))


@subroutine()
def position_of_least(values: Array, stop: int) -> int:
    """The first position, before `stop`, of the least of some values, none negative or NaN."""
    patterns = values.view(np.int64)  # such floats sort as their bits do, and integer minima vectorise
    record, position = patterns[0], 0
    for start in range(0, stop, 256):
        lowest = record
        for i in range(np.uint64(start), np.uint64(min(start + 256, stop))):
            lowest = min(lowest, patterns[i])
        if lowest < record:
            record, position = lowest, start
    while patterns[position] != record:
        position += 1
    return position

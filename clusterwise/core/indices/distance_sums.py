"""The inner loop of the silhouette: weighted sums of distances, in single precision and with no matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clusterwise.core.distances import formulas
from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.formulas import tile_distances
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import (
    LANES,
    add_product,
    lane_routine,
    lane_table,
    load,
    spread,
    store,
    where,
)
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import tiles_of, writable
from clusterwise.core.space import Space
from clusterwise.types import Array

_MIN_QUERIES = 4 * LANES


@lane_routine
def _add(distances: Any, judge: int, weights: Array, slots: Array, running: Array) -> None:
    for partition in range(slots.shape[1]):
        slot = slots[judge, partition]
        if slot >= 0:
            store(running, slot, add_product(load(running, slot), distances, weights[judge]))


@subroutine()
def _carry(running: Array, sums: Array, tile: int) -> None:
    """Move the single-precision sums of a run into the double-precision ones."""
    for slot in range(len(sums)):
        target = sums[slot, tile * LANES : (tile + 1) * LANES]
        for lane in range(len(target)):
            target[lane] += running[slot, lane]
        store(running, slot, 0)


@kernel("void(f4[:, ::1], f4[::1], i8[:, ::1], i8, f8[:, ::1], i8)")
def _add_block(block: Array, weights: Array, slots: Array, run: int, sums: Array, first_tile: int) -> None:
    """`block` is (judges, queries), with whole tiles of queries."""
    running, n_tiles = lane_table(len(sums), np.float32), block.shape[1] // LANES
    for tile in range(n_tiles):
        for start in range(0, len(block), run):
            for judge in range(start, min(start + run, len(block))):
                _add(load(block, judge * n_tiles + tile), judge, weights, slots, running)
            _carry(running, sums, first_tile + tile)


@kernel("void(i8, f8, f8[::1], b1, f4, f4[:, ::1], f4[:, ::1], f4[::1], i8[:, ::1], i8, f8[:, ::1], i8, i8)")
def _add_rows(
    formula: int,
    p: float,
    scales: Array,
    gaps: bool,
    typical: float,
    judges: Array,
    tiles: Array,
    weights: Array,
    slots: Array,
    run: int,
    sums: Array,
    first_tile: int,
    end_tile: int,
) -> None:
    running, spare = lane_table(len(sums), np.float32), np.empty(LANES, np.float32)
    for tile in range(first_tile, end_tile):
        for start in range(0, len(judges), run):
            for judge in range(start, min(start + run, len(judges))):
                found = tile_distances(formula, p, scales, gaps, judges, judge, tiles, tile, spare, True)
                if gaps:
                    found = where(found == found, found, spread(typical))
                _add(found, judge, weights, slots, running)
            _carry(running, sums, tile)


def typical_distance(block: Array) -> float:
    """What two rows that share no answer count as: the mean distance, which favours no cluster."""
    return float(np.nansum(block) / max(np.count_nonzero(block > 0), 1))


def distance_sums(
    space: Space, queries: Array, judges: Array, weights: Array, slots: Array, n_slots: int, run: int = 128
) -> Array:
    """(n_slots, queries) sums of weight × distance. A judge adds to each slot in its row of `slots`, -1 apart.

    Up to `run` judges are added in single precision.
    """
    sums, weights = np.zeros((n_slots, len(queries))), weights.astype(np.float32)
    distance, unit = space.distance, 1.0
    # High powers leave the range of single precision.
    if isinstance(distance, RowDistance) and not distance.takes_power:
        arguments, unit = _in_single_precision(distance, space.items[queries], space.items[judges])

        def add(part: slice) -> None:
            _add_rows(*arguments, weights, slots, run, sums, part.start // LANES, -(-part.stop // LANES))
    else:
        block_of = _blocks(space, queries, judges)

        def add(part: slice) -> None:
            width = part.stop - part.start
            for some in spans(len(judges), 2048):
                block = np.zeros((some.stop - some.start, -(-width // LANES) * LANES), np.float32)
                block[:, :width] = block_of(some, part)
                _add_block(block, weights[some], slots[some], run, sums, part.start // LANES)

    at_a_time = max(_MIN_QUERIES, 2**21 // len(judges) // LANES * LANES)
    parallel_map(add, spans(len(queries), at_a_time))
    return sums if unit == 1 else sums * unit


def _blocks(space: Space, queries: Array, judges: Array) -> Callable[[slice, slice], Array]:
    if space.has_matrix and len(queries) == len(space) and queries is judges:
        return lambda some, part: space.matrix[some, part]
    if space.has_matrix:
        return lambda some, part: space.matrix[np.ix_(judges[some], queries[part])]
    points, judge_points = space.items[queries], space.items[judges]
    return lambda some, part: space.distance.block(judge_points[some], points[part])


def _in_single_precision(
    distance: RowDistance, queries: Array, judges: Array
) -> tuple[tuple[Any, ...], float]:
    """The leading arguments of `_add_rows`, and the unit of the distances that they give."""
    points = distance.encode(np.concatenate([queries, judges]))
    formula, p, scales, gaps = distance.formula(points)
    probes, unit = slice(None, len(queries), len(queries) // 64 + 1), 1.0
    if formula <= formulas.GOWER:  # only differences count, and they keep more digits near 0
        middles = np.sort(points[probes], axis=0)
        points -= np.nan_to_num(middles[(middles == middles).sum(axis=0) // 2 - 1, np.arange(len(scales))])
    if formula < formulas.GOWER:
        size = float(np.fmax.reduce(np.abs(points[: len(queries)]), axis=None))
        if size > 0 and not 1e-6 < size < 1e6:  # squares must stay in range
            points /= size
            unit = size**2 if formula in (formulas.SQUARED, formulas.HALF_SQUARED) else size
    typical = typical_distance(distance.block(queries[probes], queries[probes])) / unit if gaps else 0.0
    layout = writable(points[len(queries) :], np.float32), tiles_of(points[: len(queries)], np.float32)
    return (formula, p, scales, gaps, typical, *layout), unit

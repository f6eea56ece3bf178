"""The minimum spanning tree of some rows, by Prim's method and with no distance matrix."""

import numpy as np

from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.formulas import tile_distances
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import LANES, least, load, most, store, where
from clusterwise.core.numerics.tiles import copy_point, padded, position_of_least, read_point, tiles_of
from clusterwise.types import Array


@kernel("f8[:, ::1](i8, f8, f8[::1], b1, f8[:, ::1], f8[::1], i8)")
def _prim(formula: int, p: float, scales: Array, gaps: bool, tiles: Array, floors: Array, m: int) -> Array:
    """Grow the tree from item 0. Items still outside it stay packed at the front."""
    joins, point, spare = np.empty((m - 1, 3)), np.empty((1, len(scales))), np.empty(LANES)
    items, links, lengths = np.empty(m), np.zeros(len(floors)), np.empty(len(floors))
    lengths.fill(np.inf)
    for i in range(m):
        items[i] = i
    newest = 0
    for left in range(m - 1, 0, -1):
        item, floor = items[newest], floors[newest]
        read_point(tiles, newest, point)
        copy_point(tiles, len(scales), left, newest)
        items[newest], links[newest] = items[left], links[left]
        lengths[newest], floors[newest] = lengths[left], floors[left]
        for tile in range((left + LANES - 1) // LANES):
            found = tile_distances(formula, p, scales, gaps, point, 0, tiles, tile, spare, False)
            found, former = most(most(found, floor), load(floors, tile)), load(lengths, tile)
            store(links, tile, where(found < former, item, load(links, tile)))
            store(lengths, tile, least(found, former))
        newest = position_of_least(lengths, left)
        step = m - 1 - left
        joins[step, 0], joins[step, 1], joins[step, 2] = links[newest], items[newest], lengths[newest]
    return joins


def spanning_joins(items: Array, distance: RowDistance, floors: Array | None = None) -> Array:
    """The tree's (m − 1, 3) edges. No edge counts as shorter than the floor at either end."""
    points = distance.encode(items)
    floors = padded(np.zeros(len(items)) if floors is None else floors, 0)
    return _prim(*distance.formula(points), tiles_of(points), floors, len(items))

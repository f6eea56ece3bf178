"""DBSCAN's search (Ester and others, 1996), in one visit to each item and with no neighbourhood stored.

Near items share a tile, and near tiles a group. Each has a bounding box, and is passed over if that is out of reach.
"""

import math

import numpy as np

from clusterwise.core.distances import formulas
from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.formulas import tile_distances
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import LANES, bits, first_lane, lane_routine, load, spread, total, where
from clusterwise.core.numerics.tiles import padded, read_point, tiles_of
from clusterwise.core.rules import NOISE
from clusterwise.types import Array

_ONE = np.uint64(1)
_MIN_ARRANGED_ITEMS = 3000


@lane_routine
def _reaches(point: Array, boxes: Array, box: int) -> bool:
    for j in range(point.shape[1]):  # noqa: SIM110
        if point[0, j] < boxes[box, j, 0] or point[0, j] > boxes[box, j, 1]:
            return False
    return True


@kernel(
    "Tuple((i8[::1], b1[::1]))"
    "(i8, f8, f8[::1], b1, f8[:, ::1], f8[::1], f8[:, :, ::1], f8[:, :, ::1], i8, i8[::1], f8, i8)"
)
def _flood(
    formula: int,
    p: float,
    scales: Array,
    gaps: bool,
    tiles: Array,
    counts: Array,
    tile_boxes: Array,
    group_boxes: Array,
    group_size: int,
    seeds: Array,
    eps: float,
    min_samples: int,
) -> tuple[Array, Array]:
    """Grow a cluster from each of `seeds` that is dense and in none yet."""
    m, n_tiles, n_groups = len(seeds), len(tile_boxes), len(group_boxes)
    labels, is_core, visited = np.empty(m, np.int64), np.zeros(m, np.bool_), np.zeros(m, np.bool_)
    labels.fill(NOISE)
    # The items in no cluster: as a bit for each lane of a tile, and as a count for each group.
    free, n_free = np.zeros(n_tiles, np.uint64), np.zeros(n_groups, np.int64)
    for item in range(m):
        free[item // LANES] |= _ONE << np.uint64(item % LANES)
        n_free[item // LANES // group_size] += 1
    pending, near_tiles, near_lanes = (
        np.empty(m, np.int64),
        np.empty(n_tiles, np.int64),
        np.empty(n_tiles, np.uint64),
    )
    point, spare, cluster = np.empty((1, len(scales))), np.empty(LANES), 0
    for seed in seeds:
        if visited[seed]:
            continue
        pending[0], n_pending, visited[seed] = seed, 1, True
        while n_pending:
            n_pending -= 1
            item, lacking, n_near = pending[n_pending], float(min_samples), 0
            read_point(tiles, item, point)
            group = item // LANES // group_size  # its own comes first, as that soonest shows it to be dense
            for _ in range(n_groups):
                if (lacking > 0 or n_free[group]) and _reaches(point, group_boxes, group):
                    for tile in range(group * group_size, min((group + 1) * group_size, n_tiles)):
                        if (lacking > 0 or free[tile]) and _reaches(point, tile_boxes, tile):
                            found = tile_distances(
                                formula, p, scales, gaps, point, 0, tiles, tile, spare, False
                            )
                            within = found <= eps
                            lanes = bits(within)
                            if lanes:
                                lacking -= total(where(within, load(counts, tile), spread(0.0)))
                                near_tiles[n_near], near_lanes[n_near] = tile, lanes & free[tile]
                                n_near += 1
                group = group + 1 if group + 1 < n_groups else 0
            is_core[item] = lacking <= 0
            for near in range(n_near if is_core[item] else 0):
                tile, lanes = near_tiles[near], near_lanes[near]
                free[tile] ^= lanes
                while lanes:
                    joiner = tile * LANES + first_lane(lanes)
                    labels[joiner] = cluster
                    n_free[tile // group_size] -= 1
                    if not visited[joiner]:
                        pending[n_pending], visited[joiner] = joiner, True
                        n_pending += 1
                    lanes &= lanes - _ONE
        cluster += is_core[seed]
    return labels, is_core


def _reach(formula: int, gaps: bool, eps: float) -> float:
    """The most that one variable can differ between points within `eps`."""
    reaches = {formulas.SQUARED: math.sqrt(eps), formulas.HALF_SQUARED: math.sqrt(2 * eps)}
    if gaps or formula in (formulas.GOWER, formulas.JACCARD, formulas.CHISQ):
        return math.inf
    return reaches.get(formula, eps) * (1 + 1e-9)


def _boxes(points: Array, size: int, reach: float) -> Array:
    """(boxes, d, 2) the limits of each run of `size` points, widened by `reach`."""
    starts = np.arange(0, len(points), size)
    low, high = np.minimum.reduceat(points, starts) - reach, np.maximum.reduceat(points, starts) + reach
    return np.stack([low, high], axis=2)


def dense_regions(
    items: Array, counts: Array, distance: RowDistance, eps: float, min_samples: int
) -> tuple[Array, Array]:
    """Each item's cluster, and whether it is dense. An item within reach of several clusters joins the first."""
    points, order = distance.encode(items), np.arange(len(items))
    formula, p, scales, gaps = distance.formula(points)
    reach = _reach(formula, gaps, eps)
    if reach < math.inf and len(points) >= _MIN_ARRANGED_ITEMS:
        from scipy.spatial import KDTree

        order = KDTree(points, LANES // 2, compact_nodes=False).indices
    points, places, group_size = points[order], np.argsort(order), math.isqrt(len(points) // LANES) + 1
    boxes = _boxes(points, LANES, reach), _boxes(points, LANES * group_size, reach)
    laid_out = tiles_of(points), padded(counts[order], 0), *boxes, group_size
    labels, is_core = _flood(formula, p, scales, gaps, *laid_out, places, eps, min_samples)
    return labels[places], is_core[places]

"""What DBSCAN and HDBSCAN share. They count rows, so a distinct item stands for all of its own."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.formulas import tile_distances
from clusterwise.core.methods.base import MAX_K, Fit, Fits
from clusterwise.core.methods.families import OnRows
from clusterwise.core.methods.nearest import neighbour_rule
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import LANES, bits, first_lane, lane_routine, store
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import tiles_of, writable
from clusterwise.core.rules import NOISE, Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array


@dataclass(frozen=True, kw_only=True)
class DensityFit(Fit):
    anchors: Array
    """(m,) whether a new item may join a cluster through this one."""
    reach: float


class DensityMethod(OnRows):
    finds_k = True
    # Their thresholds are numbers of rows, which weights that can be multiplied freely do not give.
    takes_weights = False
    row_counts: ClassVar[tuple[str, ...]]
    """The options that count rows, and so shrink with a resample."""

    def on_share(self, share: float) -> Self:
        given = {name: getattr(self, name) for name in self.row_counts}
        return self.model_copy(update={name: max(2, round(n * share)) for name, n in given.items() if n})

    def scoring_rule(self, space: Space, fit: Fit) -> Rule | None:
        assert isinstance(fit, DensityFit)
        return neighbour_rule(space, np.where(fit.anchors, fit.labels, NOISE), fit.reach)


def found(fit: Fit, if_none: str, if_many: str) -> Fits:
    """The one entry of a method that finds k. The two texts say what to change if it finds no usable k."""
    k = int(fit.labels.max()) + 1
    if k == 0:
        return {1: FitError(f"Every row is noise. {if_none}")}
    if k > MAX_K:
        return {MAX_K: FitError(f"It found {k:,} clusters, and a solution holds at most {MAX_K}. {if_many}")}
    return {k: fit}


def default_min_samples(space: Space) -> int:
    """Twice the number of variables; more in large data, where chance alone makes small dense spots."""
    n = space.n_rows
    return max(2, min(max(2 * space.items.shape[1], 10, min(n // 100, 50)), n // 5))


@lane_routine
def _replace_largest(heap: Array, value: float) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += child + 1 < len(heap) and heap[child + 1] > heap[child]
        if heap[child] <= value:
            break
        heap[place], place = heap[child], child
    heap[place] = value


@kernel("f8[::1](i8, f8, f8[::1], b1, f8[:, ::1], i8[::1], f8[:, ::1], i8[::1], i8)")
def _ranked_distances(
    formula: int,
    p: float,
    scales: Array,
    gaps: bool,
    queries: Array,
    homes: Array,
    tiles: Array,
    counts: Array,
    rank: int,
) -> Array:
    """The search spreads out from each query's home in the canonical order, where near rows are likeliest."""
    found, heap, spare = np.empty(len(queries)), np.empty(rank), np.empty(LANES)
    n_tiles = len(tiles) // len(scales)
    for query in range(len(queries)):
        heap.fill(np.inf)
        for turn in range(n_tiles):
            tile = homes[query] // LANES + (turn // 2 if turn % 2 == 0 else -(turn + 1) // 2)
            tile += n_tiles * (int(tile < 0) - int(tile >= n_tiles))
            distances = tile_distances(formula, p, scales, gaps, queries, query, tiles, tile, spare, False)
            nearer = bits(distances < heap[0])
            if nearer:
                store(spare, 0, distances)
            while nearer:
                lane = first_lane(nearer)
                left = counts[tile * LANES + lane] if tile * LANES + lane < len(counts) else 0
                while left and spare[lane] < heap[0]:
                    _replace_largest(heap, spare[lane])
                    left -= 1
                nearer &= nearer - np.uint64(1)
            if heap[0] == 0:
                break
        found[query] = heap[0]
    return found


def neighbour_distances(space: Space, queries: Array, rank: int, counts: Array) -> Array:
    """From the items at positions `queries` to their `rank`-th nearest row, where an item is `counts` rows."""
    assert isinstance(space.distance, RowDistance)
    points, queries = space.distance.encode(space.items), writable(queries, np.int64)
    formula, rows = space.distance.formula(points), (tiles_of(points), writable(counts, np.int64), rank)
    parts = [queries[part] for part in spans(len(queries), 256)]
    return np.concatenate(
        parallel_map(lambda part: _ranked_distances(*formula, points[part], part, *rows), parts)
    )


def is_lattice(space: Space) -> bool:
    """Whether rows repeat among many answer patterns, as on rating scales. Density then piles up on points."""
    return space.n_rows > len(space) > 4 * space.items.shape[1] + 2

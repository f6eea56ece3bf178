"""Mean shift with a flat kernel. It follows scikit-learn's, which takes no weights."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.methods.base import Fit, Fits, Method
from clusterwise.core.methods.density import found
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import (
    LANES,
    add_product,
    bits,
    lane_table,
    load,
    spread,
    store,
    total,
    where,
)
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import padded, squared_gaps, tiles_of
from clusterwise.core.rules import NearestRule
from clusterwise.core.space import Space
from clusterwise.types import Array, generator

SEEDS, DENSITY_ITEMS = 1000, 50_000
_BANDWIDTH_SHARE = 0.3
_MAX_STEPS = 300


@kernel("f8[::1](f8[:, ::1], f8[::1], f8, f8[:, ::1])")
def _climb(tiles: Array, weights: Array, bandwidth: float, seeds: Array) -> Array:
    """Move each seed to the mean of the points within reach until it rests; gives the weight around each."""
    d = seeds.shape[1]
    masses, sums = np.empty(len(seeds)), lane_table(d, np.float64)
    for seed in range(len(seeds)):
        for _ in range(_MAX_STEPS):
            around = spread(0.0)
            sums.fill(0.0)
            for tile in range(len(weights) // LANES):
                near = squared_gaps(seeds, seed, tiles, tile) <= bandwidth * bandwidth
                inside = where(near, load(weights, tile), spread(0.0))
                around = around + inside
                for j in range(d if bits(near) else 0):
                    store(sums, j, add_product(load(sums, j), load(tiles, tile * d + j), inside))
            masses[seed], shift = total(around), 0.0
            for j in range(d if masses[seed] > 0 else 0):
                mean = total(load(sums, j)) / masses[seed]
                seeds[seed, j], shift = mean, shift + (mean - seeds[seed, j]) ** 2
            if shift <= (1e-3 * bandwidth) ** 2:
                break
    return masses


class MeanShift(Method):
    """Mean shift: climbs to the peaks of the density, and gives each row to its nearest peak."""

    method: Literal["mean_shift"] = "mean_shift"
    bandwidth: float | None = Field(None, gt=0)
    """The radius averaged over, on the scaled variables. By default the mean radius that holds 30% of the rows."""
    noise_share: float = Field(0.01, ge=0, le=0.5)
    """A peak that draws less than this share is no cluster. Rows beyond the reach of the others are noise."""

    title = "mean shift"
    assumes = "One peak of density in each cluster, with peaks farther apart than the bandwidth."
    finds_k = True

    def details(self) -> list[str]:
        return (
            [f"peaks of under {self.noise_share:.0%} of the rows taken as noise"] if self.noise_share else []
        )

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        chosen, weights = priority_sample(relative_weights(space.weights), DENSITY_ITEMS, generator(seed))
        items = space.items[chosen]
        bandwidth = self.bandwidth or _bandwidth(items, weights, seed)
        peaks, points = (
            items[priority_sample(weights, SEEDS, generator(seed, 1))[0]],
            (tiles_of(items), padded(weights, 0)),
        )
        masses = parallel_map(lambda part: _climb(*points, bandwidth, peaks[part]), spans(len(peaks), 50))
        peaks = _apart(peaks, np.concatenate(masses), bandwidth)
        rule = self._rule(items, weights, peaks)
        fit = Fit(rule.predict(space.items, EUCLIDEAN).labels, rule)
        decisions = (
            []
            if self.bandwidth
            else [
                f"Set bandwidth to {bandwidth:g}, the mean radius that holds {_BANDWIDTH_SHARE:.0%} of the rows."
            ]
        )
        if len(space) > SEEDS:
            density = "all rows" if len(items) == len(space) else f"a sample of {len(items):,}"
            decisions.append(
                f"Mean shift climbed from a sample of {SEEDS:,} rows, on the density of {density}."
            )
        indices = {"sample_size": len(items)} if len(items) < len(space) else {}
        return found(
            replace(fit, indices=indices, decisions=tuple(decisions), settings={"bandwidth": bandwidth}),
            "",
            f"Raise bandwidth ({bandwidth:g}).",
        )

    def _rule(self, items: Array, weights: Array, peaks: Array) -> NearestRule:
        nearest, gaps = EUCLIDEAN.nearest(items, peaks)
        shares = np.bincount(nearest, weights, len(peaks)) / weights.sum()
        # Where most peaks are slight, the bandwidth is too small, and noise would hide that.
        kept = (shares > 0) & (shares >= self.noise_share)
        kept = kept if shares[kept].sum() > 0.5 else shares > 0
        return NearestRule.of(
            peaks[kept], reach=None if kept[nearest].all() else float(gaps[kept[nearest]].max())
        )


def _bandwidth(items: Array, weights: Array, seed: int) -> float:
    chosen, shares = priority_sample(weights, 500, generator(seed, 2))
    block = EUCLIDEAN.block(items[chosen], items[chosen])
    order = np.argsort(block, axis=1, kind="stable")
    ranks = (np.cumsum(shares[order], axis=1) < _BANDWIDTH_SHARE * shares.sum()).sum(axis=1)
    each, ranks = np.arange(len(block)), np.maximum(ranks, min(2, len(block) // 3))
    return float(f"{max(np.average(block[each, order[each, ranks]], weights=shares), 1e-9):.4g}")


def _apart(peaks: Array, masses: Array, bandwidth: float) -> Array:
    """The heaviest peaks first, without those within the bandwidth of a heavier one."""
    left, kept = peaks[np.lexsort((*peaks.T[::-1], masses))[::-1]], []
    while len(left):
        kept.append(left[0])
        left = left[EUCLIDEAN.block(left[:1], left)[0] > bandwidth]
    return np.array(kept)

"""Silhouette widths, for several partitions in one pass over the distances and with no matrix.

A partition's answer has the same bits whichever partitions share the pass. Distances are added in single
precision, in short runs, so a width is good to about seven digits.
"""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.indices.distance_sums import distance_sums
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.sampling import draw
from clusterwise.core.numerics.tiles import writable
from clusterwise.core.space import Space
from clusterwise.types import Array, generator

EXACT_ITEMS = 5000
_QUERIES = 4096
_FOLDS, _FOLD_SIZE = 8, 256
_FEW_DRAWS = 6


@dataclass(frozen=True)
class Silhouette:
    mean: float
    """NaN for fewer than two clusters."""
    error: float | None
    """The standard error, if the mean comes from a sample."""
    values: Array | None
    """(m,) each item's width, NaN for noise; None if the mean comes from a sample."""


def silhouettes(space: Space, partitions: list[Array], seed: int, exact: bool) -> list[Silhouette]:
    """Exact if asked, or up to 5,000 distinct items; else from a seeded sample. Noise is left out."""
    exact = exact or len(space) <= EXACT_ITEMS
    answers = [Silhouette(np.nan, None, np.full(len(space), np.nan) if exact else None)] * len(partitions)
    clusters = {i: _Clusters.of(space, labels) for i, labels in enumerate(partitions)}
    defined = {i: partition for i, partition in clusters.items() if np.count_nonzero(partition.rows) > 1}
    if defined:
        chosen = list(defined.values())
        for i, answer in zip(
            defined, _exact(space, chosen) if exact else _sampled(space, chosen, seed), strict=True
        ):
            answers[i] = answer
    return answers


@dataclass(frozen=True)
class _Clusters:
    labels: Array
    masses: Array
    rows: Array

    @classmethod
    def of(cls, space: Space, labels: Array) -> "_Clusters":
        shifted = labels + 1
        return cls(labels, np.bincount(shifted, space.weights)[1:], np.bincount(shifted, space.counts)[1:])

    def widths(self, space: Space, queries: Array | slice, sums: Array) -> Array:
        """From the (k, queries) weighted sums of distances to each cluster."""
        own_weights = space.weights[queries] / space.counts[queries]
        return _widths(
            writable(sums), writable(self.labels[queries], np.int64), own_weights, self.masses, self.rows
        )


@kernel("float64[::1](float64[:, ::1], int64[::1], float64[::1], float64[::1], float64[::1])")
def _widths(sums: Array, labels: Array, own_weights: Array, masses: Array, rows: Array) -> Array:
    """(b − a) / max(a, b), where a leaves out one row of the item itself."""
    widths = np.empty(len(labels))
    for i in range(len(labels)):
        own = labels[i]
        if own < 0:
            widths[i] = np.nan
            continue
        others = masses[own] - own_weights[i]
        a, b = sums[own, i] / others, np.inf
        for cluster in range(len(masses)):
            if cluster != own and rows[cluster] > 0:
                b = min(b, sums[cluster, i] / masses[cluster])
        widths[i] = (b - a) / max(a, b) if rows[own] > 1 and others > 0 and a != b else 0.0
    return widths


def _slots(partitions: list[_Clusters], judges: Array) -> tuple[Array, Array]:
    """Each judge's cluster in each partition, numbered through; and where each partition's numbers start."""
    starts = np.cumsum([0] + [len(partition.masses) for partition in partitions])
    labels = np.column_stack([partition.labels[judges] for partition in partitions])
    return writable(np.where(labels < 0, -1, labels + starts[:-1]), np.int64), starts


def _exact(space: Space, partitions: list[_Clusters]) -> list[Silhouette]:
    everyone = np.arange(len(space))
    slots, starts = _slots(partitions, everyone)
    sums = distance_sums(space, everyone, everyone, space.weights, slots, starts[-1])
    answers = []
    for partition, own_sums in zip(partitions, np.split(sums, starts[1:-1]), strict=True):
        widths, kept = partition.widths(space, slice(None), own_sums), partition.labels >= 0
        answers.append(Silhouette(float(np.average(widths[kept], weights=space.weights[kept])), None, widths))
    return answers


def _sampled(space: Space, partitions: list[_Clusters], seed: int) -> list[Silhouette]:
    """Partitions with no noise share their sample; one with noise draws from its own members."""
    whole = [partition for partition in partitions if partition.labels.min() >= 0]
    shared = iter(_estimate(space, whole, space.weights, seed) if whole else [])
    return [
        next(shared)
        if partition.labels.min() >= 0
        else _estimate(space, [partition], space.weights * (partition.labels >= 0), seed)[0]
        for partition in partitions
    ]


def _estimate(space: Space, partitions: list[_Clusters], weights: Array, seed: int) -> list[Silhouette]:
    """The widths of drawn queries, from their mean distances to drawn judges.

    The error adds the queries' sampling variance to a jackknife over folds of the judges.
    """
    queries, judges = np.split(draw(weights, _QUERIES + _FOLDS * _FOLD_SIZE, generator(seed)), [_QUERIES])
    slots, starts = _slots(partitions, judges)
    sums, draws = _fold_sums(space, queries, judges, slots, starts[-1])
    answers = []
    for i, partition in enumerate(partitions):
        own_sums, own_draws = sums[:, starts[i] : starts[i + 1]], draws[:, starts[i] : starts[i + 1]]
        # A cluster too small to show up in the sample may still be a query's nearest.
        for cluster in np.flatnonzero((own_draws.mean(axis=0) < _FEW_DRAWS) & (partition.rows > 0)):
            members = np.flatnonzero(partition.labels == cluster)
            extra = members[draw(weights[members], 2 * _FEW_DRAWS * _FOLDS, generator(seed, int(members[0])))]
            found = _fold_sums(space, queries, extra, np.zeros((len(extra), 1), np.int64), 1)
            own_sums[:, [cluster]], own_draws[:, [cluster]] = found
        all_sums, all_draws = own_sums.sum(axis=0), own_draws.sum(axis=0)
        widths, *without_fold = [
            partition.widths(space, queries, part * (partition.masses / np.maximum(count, 1))[:, None])
            for part, count in [
                (all_sums, all_draws),
                *zip(all_sums - own_sums, all_draws - own_draws, strict=True),
            ]
        ]
        variance = widths.var(ddof=1) / _QUERIES + (_FOLDS - 1) * np.mean(without_fold, axis=1).var()
        answers.append(Silhouette(float(widths.mean()), float(np.sqrt(variance)), None))
    return answers


def _fold_sums(
    space: Space, queries: Array, judges: Array, slots: Array, n_slots: int
) -> tuple[Array, Array]:
    """(folds, slots, queries) sums of distances, and (folds, slots) the judges behind them."""
    slots = slots + (np.arange(len(judges)) * _FOLDS // len(judges) * n_slots)[:, None]
    sums = distance_sums(space, queries, judges, np.ones(len(judges)), slots, _FOLDS * n_slots, len(judges))
    draws = np.bincount(slots.ravel(), minlength=_FOLDS * n_slots)
    return sums.reshape(_FOLDS, n_slots, -1), draws.reshape(_FOLDS, n_slots)

"""Partitioning around medoids, on the whole distance matrix or on samples."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from clusterwise.core.distances.matrices import MAX_MATRIX_ITEMS, check_memory, submatrix
from clusterwise.core.methods.base import Fit, Fits, Method
from clusterwise.core.methods.families import OnRows, OnSequences
from clusterwise.core.methods.kernels.swaps import improve
from clusterwise.core.methods.nearest import fit_each, prototype_rule
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array, generator

SAMPLES, SAMPLE_ITEMS = 5, 2000
_SCOUTING_ITEMS = 400
_JUDGES, _CANDIDATES = 20_000, 400


class Pam(Method):
    """Partitioning around medoids: each cluster gathers around one of its own members, under any distance."""

    method: Literal["pam"] = "pam"
    starts: int = Field(10, ge=0, le=1000)
    """Random starts that compete with the classic greedy one."""

    title = "partitioning around medoids"
    assumes = "Compact clusters around a typical member. Outliers pull less than on k-means."

    def details(self) -> list[str]:
        return [*super().details(), f"the greedy start and {self.starts} random ones"]

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        cells = n_items**2 if n_items <= MAX_MATRIX_ITEMS else _JUDGES * _CANDIDATES
        check_memory("pam", n_items, 8 * cells, memory, "kmeans, which needs no matrix, or fewer rows")

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        weights = relative_weights(space.weights)
        if len(space) <= MAX_MATRIX_ITEMS:
            found = self._search(space.matrix, weights, ks, seed)
            return fit_each(ks, lambda k: _fit_at(space, found[k]), progress)
        proposals = []
        for number in range(SAMPLES):
            chosen, shares = priority_sample(weights, SAMPLE_ITEMS, generator(seed, 0, number))
            found = self._search(space.distance.matrix(space.items[chosen]), shares, ks, seed)
            proposals.append({k: chosen[medoids] for k, medoids in found.items()})
            progress(0.4 * (number + 1) / SAMPLES)
        judges, shares = priority_sample(weights, _JUDGES, generator(seed, 0, SAMPLES))

        def fit(k: int) -> Fit:
            medoids = _refine(space, np.array([proposal[k] for proposal in proposals]), judges, shares)
            return _fit_at(space, medoids, sampled=True)

        return fit_each(ks, fit, progress.part(0.4, 1))

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        fewer = self.model_copy(update={"starts": min(self.starts, 2)})
        return fewer.fit(space, [k], seed, Progress())[k]

    def _search(self, matrix: Array, weights: Array, ks: list[int], seed: int) -> dict[int, Array]:
        """For each k, the better of R's search and the best random start.

        Random starts run on a sample, and then on all items with only the medoids near theirs as candidates.
        """
        scouted, shares = priority_sample(weights, _SCOUTING_ITEMS, generator(seed))
        small = matrix if len(scouted) == len(matrix) else submatrix(matrix, scouted)

        @cache
        def greedy() -> Array:
            """Its first k medoids are the greedy start for k."""
            medoids = np.empty(max(ks), np.int64)
            improve(matrix, weights, medoids, False)
            return medoids

        def scout(k: int) -> tuple[float, Array]:
            rng = generator(seed, k)
            starts = [priority_sample(shares, k, rng)[0] for _ in range(self.starts)]
            ends = np.unique(
                [np.sort(scouted[_swapped(small, shares, start)[1]]) for start in starts], axis=0
            )
            candidates = np.arange(len(matrix)) if small is matrix else _around(ends, matrix[np.unique(ends)])
            return _best_swapped(matrix[candidates].T, weights, candidates, ends)

        def search(task: tuple[int, bool]) -> tuple[float, Array]:
            k, is_random = task
            return scout(k) if is_random else _swapped(matrix, weights, greedy()[:k])

        def better(k: int) -> Array:
            if self.starts and ends[k, True][0] < ends[k, False][0] * (1 - 1e-12):
                return _swapped(matrix, weights, ends[k, True][1])[1]
            return ends[k, False][1]

        few = len(matrix) <= _SCOUTING_ITEMS
        tasks = [(k, False) for k in ks]
        tasks[1:1] = [(k, True) for k in ks if self.starts]  # these need not wait for the greedy start
        ends = dict(zip(tasks, parallel_map(search, tasks, small=few), strict=True))
        return dict(zip(ks, parallel_map(better, ks, small=few), strict=True))


class RowPam(Pam, OnRows):
    __doc__ = Pam.__doc__


class TrajectoryPam(Pam, OnSequences):
    __doc__ = Pam.__doc__


def _swapped(matrix: Array, weights: Array, start: Array) -> tuple[float, Array]:
    medoids = start.astype(np.int64)
    return improve(matrix, weights, medoids, True), medoids


def _best_swapped(matrix: Array, weights: Array, candidates: Array, starts: Array) -> tuple[float, Array]:
    """The columns of the matrix are the items at the ascending positions `candidates`."""
    matrix = np.ascontiguousarray(matrix)
    ends = parallel_map(
        lambda start: _swapped(matrix, weights, np.searchsorted(candidates, start)),
        starts,
        small=len(matrix) <= _SCOUTING_ITEMS,
    )
    cost, medoids = min(ends, key=lambda end: end[0])
    return cost, candidates[medoids]


def _around(proposals: Array, gaps: Array, items: Array | None = None) -> Array:
    """The proposed medoids and the items nearest to them. `gaps` has a row for each and a column for each item."""
    each = min(_CANDIDATES, gaps.shape[1] // 8) // len(gaps)
    reach = np.partition(gaps, each, axis=1)[:, [each]]
    near = np.concatenate([np.flatnonzero(row)[: each + 1] for row in gaps <= reach])
    return np.union1d(proposals, near if items is None else items[near])


def _refine(space: Space, proposals: Array, judges: Array, shares: Array) -> Array:
    """Swap among the samples' medoids and the items nearest to them, judged on a larger sample."""
    points = space.items[judges]
    candidates = _around(
        proposals, space.distance.between(points, space.items[np.unique(proposals)]).T, judges
    )
    return _best_swapped(
        space.distance.between(points, space.items[candidates]), shares, candidates, proposals
    )[1]


def _fit_at(space: Space, medoids: Array, sampled: bool = False) -> Fit:
    medoids = np.sort(medoids)
    if sampled:
        labels, gaps = space.distance.nearest(space.items, space.items[medoids])
    else:
        labels, gaps = space.matrix[medoids].argmin(axis=0), space.matrix[medoids].min(axis=0)
    rule = prototype_rule(space.items[medoids], labels)
    indices = {"mean_medoid_distance": float(np.average(gaps, weights=space.weights))}
    if not sampled:
        return Fit(labels, rule, indices, medoids=medoids)
    decision = (
        f"With more than {MAX_MATRIX_ITEMS:,} distinct items, PAM ran on {SAMPLES} samples of {SAMPLE_ITEMS:,}, "
        f"refined their medoids on {min(len(space), _JUDGES):,} items, and assigned everyone to the nearest medoid."
    )
    return Fit(labels, rule, indices | {"sample_size": SAMPLE_ITEMS}, medoids=medoids, decisions=(decision,))

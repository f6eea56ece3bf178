"""k-means: many k-means++ starts, Lloyd's passes for the bulk of the work, Hartigan's moves to finish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.methods.base import MAX_K, ROUND, Expectation, Fit, Fits, Method
from clusterwise.core.methods.nearest import fit_each, nearest_fit
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lloyd import hartigan, lloyd, plus_plus
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import draw, priority_sample, relative_weights
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import padded, tiles_of, writable
from clusterwise.core.prepare.exclusions import counted
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.prepare.sample import Sample
from clusterwise.core.prepare.variables import RecordCells
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError, InputError
from clusterwise.types import Array, generator

_FINALISTS = 5
_CHEAP_CELLS = 30_000
_MAX_PASSES = 1000
_POLISHED_ITEMS = 3000
"""Up to this size every start is taken to its optimum. Past it, only the finalists are."""
_ROUGH, _FINE = 2e-5, 1e-6
"""The least gain for which Lloyd's passes go on: when comparing starts, and before Hartigan's moves."""


@kernel("Tuple((f8, b1))(f8[:, ::1], f8[:, ::1], f8[::1], f8[:, ::1], f8[:, ::1], b1)")
def _descend(
    rows: Array, tiles: Array, weights: Array, uniforms: Array, centres: Array, polish: bool
) -> tuple[float, bool]:
    """Improve `centres` in place, after seeding them if there are `uniforms`."""
    labels, masses = np.zeros(len(weights)), np.zeros(len(centres))
    if len(uniforms):
        plus_plus(rows, tiles, weights, uniforms, centres)
    cost = lloyd(rows, tiles, weights, centres, labels, masses, _MAX_PASSES, _FINE if polish else _ROUGH)
    return hartigan(rows, tiles, weights, centres, labels, masses, _MAX_PASSES) if polish else (cost, False)


@dataclass(frozen=True)
class Optimum:
    cost: float
    converged: bool
    centres: Array


class Points:
    """Weighted rows, laid out for the kernels."""

    def __init__(self, rows: Array, weights: Array) -> None:
        self._arrays = writable(rows), tiles_of(rows), padded(weights, 0)

    def __len__(self) -> int:
        return len(self._arrays[0])

    def descend(self, start: Array, polish: bool = True) -> Optimum:
        return self._descend(np.empty((0, 0)), np.array(start, dtype=np.float64, order="C"), polish)

    def search(self, k: int, starts: int, polish: bool, rng: np.random.Generator) -> list[Optimum]:
        """Greedy seeding finds many distinct clusters; plain seeding varies more. They take turns."""
        d, uniforms = self._arrays[0].shape[1], rng.random((starts, k, 2 + int(np.log(k))))

        draws = [writable(uniforms[start, :, : 1 if start % 2 else None]) for start in range(starts)]
        return self._each(lambda own: self._descend(own, np.empty((k, d)), polish), draws)

    def resume(self, optima: list[Optimum], polish: bool) -> list[Optimum]:
        return self._each(lambda optimum: self.descend(optimum.centres, polish), optima)

    def shake(self, best: Optimum, tries: int, polish: bool, rng: np.random.Generator) -> list[Optimum]:
        """Descend again with one centre moved to a drawn row. Most of a good solution is worth keeping."""
        rows, _, weights = self._arrays
        drawn, starts = draw(weights[: len(rows)], tries, rng), np.repeat(best.centres[None], tries, axis=0)
        starts[np.arange(tries), rng.integers(len(best.centres), size=tries)] = rows[drawn]
        return self._each(lambda start: self.descend(start, polish), list(starts))

    def _descend(self, uniforms: Array, centres: Array, polish: bool) -> Optimum:
        cost, converged = _descend(*self._arrays, uniforms, centres, polish)
        return Optimum(cost, converged, centres)

    def _each(self, run: Callable[[Any], Optimum], jobs: Sequence[Any]) -> list[Optimum]:
        batches = spans(len(jobs), 1 + 100_000 // self._arrays[0].size)
        found = parallel_map(lambda batch: [run(job) for job in jobs[batch]], batches)
        return [optimum for batch in found for optimum in batch]


def _distinct(optima: list[Optimum]) -> list[Optimum]:
    """The best first; of those with one cost, the earliest."""
    kept: list[Optimum] = []
    for optimum in sorted(optima, key=lambda optimum: float(f"{optimum.cost:.9e}")):
        if not kept or optimum.cost > kept[-1].cost * (1 + 1e-9):
            kept.append(optimum)
    return kept


def fit_at(space: Space, optimum: Optimum, decisions: tuple[str, ...] = (), **indices: float | None) -> Fit:
    fit, gaps = nearest_fit(space.items, optimum.centres, EUCLIDEAN)
    within = float((space.weights * gaps**2).sum())
    found = {"total_withinss": within, "converged": optimum.converged, **indices}
    return Fit(fit.labels, fit.rule, found, decisions=decisions)


class KMeans(Method):
    """k-means: the partition with the least sum of squares around its means, from many starts."""

    method: Literal["kmeans"] = "kmeans"
    starts: int = Field(25, ge=1, le=1000)
    """How many random starts to compare."""
    centres: list[dict[str, float]] | None = Field(None, min_length=1, max_length=MAX_K)
    """Start from these centres alone, each a value for every variable in its original units. They fix k."""

    title = "k-means"
    compares_pairs = False
    assumes = "Round clusters of similar spread, on numeric variables."
    _start: list[list[float]] | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _check_centres(self) -> Self:
        if self.centres and (self.labels or self.k != "auto") and super().ks != self.ks:
            raise ValueError(f"there are {len(self.centres)} centres, so k and labels must be for that many")
        return self

    @property
    def ks(self) -> list[int]:
        return [len(self.centres)] if self.centres else super().ks

    def details(self) -> list[str]:
        return ["from given centres" if self.centres else counted(self.starts, "start")]

    def expects(self) -> frozenset[Expectation]:
        return ROUND

    def check(self, sample: Sample) -> None:
        names = [variable.name for variable in sample.variables]
        if any(set(names) - centre.keys() for centre in self.centres or []):
            raise InputError(f"Each centre needs a value for {', '.join(names)}.", "states.centres")

    def ready(self, prepared: Prepared) -> Self:
        if not self.centres:
            return self
        cells = RecordCells(self.centres)
        _, centres = prepared.preparation.read(cells)
        if cells.faults or np.isnan(centres).any():
            fault = next(iter(cells.faults.values()), "A centre holds a missing-value code.")
            raise InputError(fault, "states.centres")
        return self.starting_from(centres)

    def starting_from(self, centres: Array) -> Self:
        """The method that fits from these (k, d) centres, given in the units of the space."""
        method = self.model_copy()
        method._start = centres.tolist()
        return method

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        weights = relative_weights(space.weights)
        points, sample = (
            Points(space.items, weights),
            None if self._start else _sample(space.items, weights, seed),
        )
        return fit_each(ks, lambda k: self._fit(space, points, sample, k, seed), progress)

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """Fresh starts, but fewer. Starting from `rule` would make any partition look stable."""
        fewer = self.model_copy(update={"starts": min(self.starts, 10)})
        return fewer.fit(space, [k], seed, Progress())[k]

    def _fit(self, space: Space, points: Points, sample: Points | None, k: int, seed: int) -> Fit:
        if self._start and len(self._start) == k:
            return fit_at(space, points.descend(np.array(self._start)), starts=1)
        rng, small = generator(seed, k), len(space) <= _POLISHED_ITEMS
        first = sample or points
        optima = starts = first.search(k, self.starts, small, rng)
        cheap = small and space.items.size <= _CHEAP_CELLS
        for shaken in range(self.starts // (4 if cheap else 8)):
            ranked = _distinct(optima)
            # Where the starts agree, little is left to find.
            if len(ranked) > (shaken if cheap else self.starts // 4):
                optima = optima + first.shake(ranked[0], 4, small, rng)
        if sample:
            optima = points.resume(_distinct(optima)[: self.starts], False)
            optima += points.search(k, min(self.starts, 2), False, rng)  # a sample can miss a few odd rows
        if small:
            best = _distinct(optima)[0]
            at_best = sum(optimum.cost <= best.cost * (1 + 1e-9) for optimum in starts)
            return fit_at(space, best, starts=self.starts, starts_at_best=at_best or None)
        best = _distinct(points.resume(_distinct(optima)[:_FINALISTS], True))[0]
        if not sample:
            return fit_at(space, best, starts=self.starts)
        decision = f"Each k-means start began on a sample of {len(sample):,} distinct rows and went on with all rows."
        return fit_at(space, best, (decision,), starts=self.starts, sample_size=len(sample))


def _sample(rows: Array, weights: Array, seed: int) -> Points | None:
    """Where large data's starts begin. Rows far from the mean matter more, so they are drawn more often."""
    size = max(4000, 250_000 // rows.shape[1])
    if len(rows) <= 3 * size:
        return None
    squares = EUCLIDEAN.nearest(rows, moments(rows, weights).mean)[1] ** 2
    importance = 1 + squares / np.average(squares, weights=weights)
    chosen, shares = priority_sample(weights * importance, size, generator(seed))
    return Points(rows[chosen], shares / importance[chosen])

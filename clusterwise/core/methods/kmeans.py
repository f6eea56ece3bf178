"""k-means: many k-means++ starts, Lloyd's passes for the bulk of the work, Hartigan's moves to finish."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.methods.base import MAX_K, ROUND, Expectation, Fit, Fits, Method
from clusterwise.core.methods.kernels.descents import Descent, TiledRows
from clusterwise.core.methods.nearest import fit_each, prototype_rule
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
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
_POLISHED_ITEMS = 3000
"""Up to this size every start is taken to its optimum. Past it, only the finalists are."""


def _distinct(optima: list[Descent]) -> list[Descent]:
    """The best first; of those with one cost, the earliest."""
    kept: list[Descent] = []
    for optimum in sorted(optima, key=lambda optimum: float(f"{optimum.cost:.9e}")):
        if not kept or optimum.cost > kept[-1].cost * (1 + 1e-9):
            kept.append(optimum)
    return kept


def fit_at(space: Space, optimum: Descent, decisions: tuple[str, ...] = (), **indices: float | None) -> Fit:
    labels, gaps = EUCLIDEAN.nearest(space.items, optimum.centres)
    within = float((space.weights * gaps**2).sum())
    found = {"total_withinss": within, "converged": optimum.converged, **indices}
    return Fit(labels, prototype_rule(optimum.centres, labels), found, decisions=decisions)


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
        points = TiledRows(space.items, weights)
        sample = None if self._start else _sample(space.items, weights, seed)
        return fit_each(ks, lambda k: self._fit(space, points, sample, k, seed), progress)

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """Fresh starts, but fewer. Starting from `rule` would make any partition look stable."""
        fewer = self.model_copy(update={"starts": min(self.starts, 10)})
        return fewer.fit(space, [k], seed, Progress())[k]

    def _fit(self, space: Space, points: TiledRows, sample: TiledRows | None, k: int, seed: int) -> Fit:
        if self._start and len(self._start) == k:
            return fit_at(space, points.descend(np.array(self._start)), starts=1)
        rng, small = generator(seed, k), len(space) <= _POLISHED_ITEMS
        first = sample or points
        optima = starts = first.search(k, self.starts, small, rng)
        cheap = small and space.items.size <= _CHEAP_CELLS
        for shaken in range(self.starts // (4 if cheap else 8)):
            ranked = _distinct(optima)
            if len(ranked) <= (shaken if cheap else self.starts // 4):
                break  # where the starts agree, little is left to find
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


def _sample(rows: Array, weights: Array, seed: int) -> TiledRows | None:
    """Where large data's starts begin. Rows far from the mean matter more, so they are drawn more often."""
    size = max(4000, 250_000 // rows.shape[1])
    if len(rows) <= 3 * size:
        return None
    squares = EUCLIDEAN.nearest(rows, moments(rows, weights).mean)[1] ** 2
    importance = 1 + squares / np.average(squares, weights=weights)
    chosen, shares = priority_sample(weights * importance, size, generator(seed))
    return TiledRows(rows[chosen], shares / importance[chosen])

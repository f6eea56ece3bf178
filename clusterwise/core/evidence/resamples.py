"""Draw people with replacement and cluster them again."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import fresh_seed
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.methods.base import Fit, Method
from clusterwise.core.methods.density import DensityMethod
from clusterwise.core.methods.kmeans import KMeans
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.types import Array

_ROWS_FOR_PAIRS = 2000
_ROWS_FOR_CENTRES = 5000
_CELLS_FOR_CENTRES = 200_000
_POSITIONS = 50_000
_FULL_VARIABLES = 40


@dataclass(frozen=True)
class Resample:
    rows: Array
    """The rows that were drawn, each listed once."""
    times: Array
    place: Array
    """For each of those rows, its item in `space`."""
    items: Array
    """For each item of `space`, its place in the whole space."""
    space: Space


@dataclass(frozen=True)
class Resampler:
    space: Space
    method: Method
    rule: Rule
    item_of_row: Array
    weights: Array
    people: People

    @cached_property
    def size(self) -> int:
        """How many rows a resample draws: all there are, up to what the method fits quickly."""
        width = self.space.items.shape[1]
        if self.method.has_likelihood or isinstance(self.method, KMeans):
            rows = max(_ROWS_FOR_PAIRS, min(_ROWS_FOR_CENTRES, _CELLS_FOR_CENTRES // width))
        elif self.space.items.dtype.kind == "i" and not self.space.has_matrix:
            rows = max(100, min(_ROWS_FOR_PAIRS, _POSITIONS // width))
        else:
            rows = _ROWS_FOR_PAIRS
        return min(rows, len(self.weights))

    def affordable(self, count: int) -> int:
        """Fewer refits, down to a fifth, where each estimates full covariances of many variables."""
        width = self.rule.arrays[2].shape[2] if isinstance(self.rule, MixtureRule) else 1
        return round(count * np.clip((_FULL_VARIABLES / width) ** 2, 0.2, 1))

    @cached_property
    def _scaled_method(self) -> Method:
        """Thresholds that count rows shrink with the sample."""
        if not isinstance(self.method, DensityMethod) or self.size == len(self.weights):
            return self.method
        given = {name: getattr(self.method, name, None) for name in ("min_samples", "min_cluster_size")}
        share = self.size / len(self.weights)
        return self.method.model_copy(
            update={name: max(2, round(n * share)) for name, n in given.items() if n}
        )

    @cached_property
    def _source(self) -> Space:
        """Distances between rows are quicker computed again than copied out of a matrix."""
        return replace(self.space) if self.space.items.dtype.kind == "f" else self.space

    def draw(self, rng: np.random.Generator) -> Resample:
        rows, times = self.people.bootstrap(rng, self.size)
        items, place = np.unique(self.item_of_row[rows], return_inverse=True)
        weights, counts = np.bincount(place, self.weights[rows] * times), np.bincount(place, times)
        return Resample(
            rows, times, place, items, self._source.subset(items, weights, counts.astype(np.int64))
        )

    def refit(self, resample: Resample, rng: np.random.Generator) -> Fit | None:
        """With the same k. None if the method finds no solution."""
        if len(resample.space) < max(self.rule.k, 2):
            return None
        fit = self._scaled_method.refit(resample.space, self.rule.k, self.rule, fresh_seed(rng))
        return fit if isinstance(fit, Fit) else None

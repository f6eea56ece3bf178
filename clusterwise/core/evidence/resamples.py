"""Draw people with replacement and cluster them again."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import fresh_seed
from clusterwise.core.methods.base import Fit, Method
from clusterwise.core.rules import Rule
from clusterwise.core.space import PanelSpace, Space
from clusterwise.types import Array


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
        return min(self.method.resample_size(self.space), len(self.weights))

    def affordable(self, count: int) -> int:
        return round(count * self.method.resample_effort(self.rule))

    @cached_property
    def _scaled_method(self) -> Method:
        share = self.size / len(self.weights)
        return self.method if share == 1 else self.method.on_share(share)

    @cached_property
    def _source(self) -> Space:
        """Without the matrix, if its distances are quicker computed again."""
        return self.space if self.space.distance.is_costly(self.space.items.shape[1]) else replace(self.space)

    def draw(self, rng: np.random.Generator) -> Resample:
        rows, times = self.people.bootstrap(rng, self.size, whole=isinstance(self.space, PanelSpace))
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

"""Rows as the latent models read them: centred numbers, and categories by their place among all categories."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.tiles import writable
from clusterwise.types import Array


def split_items(items: Array, n_levels: tuple[int, ...]) -> tuple[Array, Array]:
    """The numeric cells; and each category's place among all variables' categories, or -1."""
    levels = np.array(n_levels)
    if not levels.any():
        return writable(items), np.empty((len(items), 0), np.int64)
    places = items[:, levels > 0] + category_offsets(n_levels)[:-1]
    return np.ascontiguousarray(items[:, levels == 0]), np.ascontiguousarray(
        np.nan_to_num(places, nan=-1), np.int64
    )


def category_offsets(n_levels: tuple[int, ...]) -> Array:
    return np.cumsum([0, *filter(None, n_levels)])


@dataclass(frozen=True)
class Observations:
    numbers: Array
    categories: Array
    weights: Array
    n_levels: tuple[int, ...]
    centre: Array
    variances: Array
    """With `centre`, those of the whole data: subsets and draws keep them."""

    @classmethod
    def of(cls, values: Array, weights: Array, n_levels: tuple[int, ...]) -> "Observations":
        numbers, categories = split_items(values, n_levels)
        overall = moments(numbers, weights)
        centre, variances = np.nan_to_num([overall.mean[0], overall.squares[0] / overall.weight[0]])
        return cls(numbers - centre, categories, writable(weights), n_levels, centre, variances)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def offsets(self) -> Array:
        return category_offsets(self.n_levels)

    @cached_property
    def scaled(self) -> Array:
        """(m, d) z-scores, with 0 for a missing cell."""
        return np.where(np.isnan(self.numbers), 0.0, self.numbers) / np.sqrt(
            np.maximum(self.variances, 1e-300)
        )

    @cached_property
    def columns(self) -> Array:
        """(d + C, m) z-scores, then category indicators: where starts are seeded."""
        indicators = np.zeros((self.offsets[-1] + 1, len(self)))
        indicators[self.categories.T, np.arange(len(self))] = 1
        return np.ascontiguousarray(np.vstack([self.scaled.T, indicators[:-1]]))

    @cached_property
    def _gaps(self) -> Array:
        return np.flatnonzero(np.isnan(self.numbers))

    def subset(self, chosen: Array, weights: Array) -> "Observations":
        return replace(
            self, numbers=self.numbers[chosen], categories=self.categories[chosen], weights=weights
        )

    def answered(self, values: Array) -> "Observations":
        """The same rows and gaps, with other values."""
        numbers, categories = split_items(values, self.n_levels)
        numbers = numbers - self.centre
        numbers.flat[self._gaps] = np.nan
        return replace(self, numbers=numbers, categories=np.where(self.categories < 0, -1, categories))

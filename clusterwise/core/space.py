"""Distinct items in a canonical order. Duplicates then cost nothing, and row order cannot matter."""

from dataclasses import dataclass
from functools import cached_property

from clusterwise.core.distances.base import Distance
from clusterwise.core.numerics.sorting import distinct_rows
from clusterwise.types import Array


@dataclass(frozen=True)
class Space:
    items: Array
    """(m, d) distinct rows or sequences."""
    weights: Array
    """(m,) positive, summing to the number of rows."""
    counts: Array
    """(m,) how many rows each item stands for."""
    distance: Distance
    n_levels: tuple[int, ...] = ()
    """For each variable, its number of categories, coded from 0; or 0 if it is numeric."""

    @classmethod
    def of(
        cls, rows: Array, weights: Array, distance: Distance, n_levels: tuple[int, ...] = ()
    ) -> tuple["Space", Array]:
        """The space of some rows, and each row's item."""
        found = distinct_rows(rows, weights)
        return cls(rows[found.rows], found.weights, found.counts, distance, n_levels), found.item_of_row

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def matrix(self) -> Array:
        """All distances, computed once. Read it only: other methods share it."""
        return self.distance.matrix(self.items)

    @property
    def has_means(self) -> bool:
        """Whether items can be averaged, which sequences and categories cannot."""
        return self.items.dtype.kind == "f" and not any(self.n_levels)

    @property
    def has_matrix(self) -> bool:
        return "matrix" in self.__dict__

    def subset(self, chosen: Array, weights: Array | None = None, counts: Array | None = None) -> "Space":
        """The items at the ascending positions `chosen`, with their own or new weights and counts."""
        counts = self.counts[chosen] if counts is None else counts
        weights = self.weights[chosen] if weights is None else weights
        rescaled = weights * (counts.sum() / weights.sum())
        part = Space(self.items[chosen], rescaled, counts, self.distance, self.n_levels)
        if self.has_matrix:
            part.__dict__["matrix"] = self.matrix.take(chosen, axis=0).take(chosen, axis=1)
        return part

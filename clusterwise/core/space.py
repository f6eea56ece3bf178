"""Distinct items in a canonical order. Duplicates then cost nothing, and row order cannot matter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterwise.core.distances.base import Distance
from clusterwise.core.distances.matrices import submatrix
from clusterwise.core.numerics.sorting import distinct_rows
from clusterwise.core.panel.panel import Panel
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
    covariates: Array | None = None
    """(m, terms) what predicts membership. Items that differ only in these are distinct."""

    @classmethod
    def of(
        cls,
        rows: Array,
        weights: Array,
        distance: Distance,
        n_levels: tuple[int, ...] = (),
        covariates: Array | None = None,
    ) -> tuple["Space", Array]:
        """The space of some rows, and each row's item."""
        found = distinct_rows(rows if covariates is None else np.hstack([rows, covariates]), weights)
        design = None if covariates is None else covariates[found.rows]
        return cls(
            rows[found.rows], found.weights, found.counts, distance, n_levels, design
        ), found.item_of_row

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
        design = None if self.covariates is None else self.covariates[chosen]
        part = Space(self.items[chosen], rescaled, counts, self.distance, self.n_levels, design)
        if self.has_matrix:
            part.__dict__["matrix"] = submatrix(self.matrix, chosen)
        return part

    def some(self, size: int, rng: np.random.Generator) -> Array:
        """The ascending positions of about this many items, drawn at random, that make a `subset`."""
        return np.sort(rng.choice(len(self), size, replace=False))


@dataclass(frozen=True, kw_only=True)
class PanelSpace(Space):
    """For a method that asks for a panel. The items are its people, or else its observed steps, in order.

    They are what gets clustered, and their distance serves only silhouettes and medoids.
    """

    panel: Panel
    owners: Array
    """(m,) each item's person."""

    @classmethod
    def of_people(cls, panel: Panel, items: Array, distance: Distance) -> "PanelSpace":
        return cls(items, panel.weights, panel.counts, distance, panel=panel, owners=np.arange(len(panel)))

    @classmethod
    def of_steps(cls, panel: Panel, distance: Distance) -> "PanelSpace":
        owners = np.nonzero(panel.observed)[0]
        weights, counts, rows = panel.weights[owners], panel.counts[owners], panel.values[panel.observed]
        weights = weights * (counts.sum() / weights.sum())
        return cls(rows, weights, counts, distance, panel.n_levels, panel=panel, owners=owners)

    def subset(
        self, chosen: Array, weights: Array | None = None, counts: Array | None = None
    ) -> "PanelSpace":
        """`chosen` must hold all of a person's items or none."""
        part = super().subset(chosen, weights, counts)
        people, first, owners = np.unique(self.owners[chosen], return_index=True, return_inverse=True)
        panel = self.panel.subset(people, part.weights[first], part.counts[first])
        return PanelSpace(
            part.items, part.weights, part.counts, self.distance, self.n_levels, panel=panel, owners=owners
        )

    def some(self, size: int, rng: np.random.Generator) -> Array:
        people = rng.choice(len(self.panel), max(size * len(self.panel) // len(self), 1), replace=False)
        return np.flatnonzero(np.isin(self.owners, people))


def panel_of(space: Space) -> Panel:
    assert isinstance(space, PanelSpace)
    return space.panel

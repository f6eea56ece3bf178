"""Outcomes of one kind, summed in each cell. Their means and tests then take no further pass over the rows."""

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.core.numerics import power_sums
from clusterwise.types import Array


@dataclass(frozen=True)
class CellSums:
    """Arrays begin (outcomes, cells). A row of `Measure.matrix` is its bin's point, plus d for a number."""

    sums: Array
    """(outcomes, cells, bins, N_SUMS)"""
    points: Array
    """(outcomes, cells, bins, answers)"""

    @classmethod
    def of(cls, outcomes: list[Measure], cells: Array, n_cells: int, weights: Array) -> "CellSums":
        first = outcomes[0]
        n_bins = 2 if first.is_two_valued else first.width
        sums = np.zeros((len(outcomes), n_cells, n_bins, power_sums.N_SUMS))
        for outcome, own in zip(outcomes, sums, strict=True):
            power_sums.add_power_sums(outcome.coded, cells, weights, own)
        if n_bins == 1:
            return cls(sums, sums[..., power_sums.ORIGIN, None])
        points = np.eye(n_bins)[:, -first.width :]
        return cls(sums, np.broadcast_to(points, (*sums.shape[:3], first.width)))

    def only(self, kept: Array) -> "CellSums":
        """With the other cells emptied."""
        return CellSums(self.sums * kept[..., None, None], self.points)

    @property
    def counts(self) -> Array:
        return self.sums[..., power_sums.COUNT].sum(axis=2)

    def weights(self, power: int = 1) -> Array:
        """Σw, Σw² or Σw⁴."""
        own = self.sums[..., power_sums.FOURTH_POWERS] if power == 4 else self._of_degree(0, power)
        return own.sum(axis=2)

    def _of_degree(self, degree: int, power: int) -> Array:
        return self.sums[..., degree + (power_sums.WEIGHTED if power == 1 else power_sums.SQUARE_WEIGHTED)]

    @cached_property
    def means(self) -> Array:
        """(outcomes, cells, answers), and 0 in an empty cell."""
        weights = np.maximum(self.weights(), 1e-300)[..., None]
        shares, beyond = (self._of_degree(degree, 1) / weights for degree in (0, 1))
        return (shares[..., None] * self.points + beyond[..., None]).sum(axis=2)

    @cached_property
    def overall_mean(self) -> Array:
        """(outcomes, 1, answers) of all the cells together."""
        weights = self.weights()[:, None]
        return weights @ self.means / np.maximum(weights.sum(axis=2, keepdims=True), 1e-300)

    def products(self, centres: Array, power: int) -> Array:
        """(outcomes, cells, answers, answers) Σ w^power (y − centre)(y − centre)ᵀ."""
        offsets = self.points - centres[:, :, None]
        weights, first, second = (self._of_degree(degree, power)[..., None] for degree in range(3))
        return (weights * offsets + 2 * first).mT @ offsets + second.sum(axis=2, keepdims=True)

    def powers(self, centres: Array, scaling: Array, degree: int, power: int) -> Array:
        """Σ w^power z^degree, where z is (y − centre) @ scaling, or the length of that if it has several parts."""
        scaled = (self.points - centres[:, :, None]) @ scaling[:, None]
        offsets = scaled[..., 0] if scaled.shape[-1] == 1 else np.linalg.norm(scaled, axis=-1)
        terms = [
            comb(degree, j) * offsets ** (degree - j) * scaling[:, :1, :1] ** j * self._of_degree(j, power)
            for j in range(degree + 1 if self.sums.shape[2] == 1 else 1)
        ]
        return np.sum(terms, axis=(0, 3))

"""Weighted means and variances for each group and variable, over the observed cells."""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.tiles import writable
from clusterwise.types import Array


@kernel("f8[:, :, ::1](f8[:, ::1], i8[::1], f8[::1], i8)")
def _sums(values: Array, groups: Array, weights: Array, n_groups: int) -> Array:
    """Count, Σw, Σw², and Σwx and Σwx² about each group's first value, which is the last entry."""
    n, d = values.shape
    sums = np.zeros((n_groups, d, 6))
    for i in range(n):
        group, weight = groups[i], weights[i]
        if group < 0:
            continue
        for j in range(d):
            value = values[i, j]
            if value == value:
                if sums[group, j, 0] == 0:
                    sums[group, j, 5] = value
                value -= sums[group, j, 5]
                sums[group, j, 0] += 1
                sums[group, j, 1] += weight
                sums[group, j, 2] += weight * weight
                sums[group, j, 3] += weight * value
                sums[group, j, 4] += weight * value * value
    return sums


@dataclass(frozen=True)
class Moments:
    """Each array is (groups, variables). An undefined figure is NaN."""

    count: Array
    weight: Array
    effective_count: Array
    """Kish's (Σw)² / Σw²."""
    mean: Array
    squares: Array
    """Σw(x − mean)²."""

    @property
    def sd(self) -> Array:
        """The sample SD, with the weights scaled to sum to the count."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.sqrt(self.squares / self.weight * self.count / (self.count - 1))


def moments(values: Array, weights: Array, groups: Array | None = None, n_groups: int = 1) -> Moments:
    """Rows with a negative group are left out."""
    groups = np.zeros(len(values), np.int64) if groups is None else np.array(groups, np.int64)
    sums = _sums(writable(values), groups, writable(weights), n_groups)
    count, weight, squared_weight, first, second, origin = np.moveaxis(sums, 2, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = np.maximum(second - first * first / weight, 0)
        return Moments(count, weight, weight**2 / squared_weight, origin + first / weight, squares)


def z_scores(values: Array, weights: Array) -> Array:
    overall = moments(values, weights)
    return (values - overall.mean) / np.where(overall.sd > 0, overall.sd, 1.0)


def weighted_quantile(values: Array, weights: Array, share: float) -> float:
    """The quantile of the observed values as if repeated by their weights; the midpoint at an exact cut."""
    observed = np.flatnonzero(~np.isnan(values))
    if not len(observed):
        return np.nan
    order = observed[np.argsort(values[observed])]
    below = np.cumsum(weights[order])
    cuts = np.searchsorted(below, share * below[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[np.minimum(cuts, len(order) - 1)]].mean())

"""Each column's distribution, made single-peaked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

MAX_SCALE_POINTS = 10


@dataclass(frozen=True)
class Margin:
    ordered: Array
    """The observed values, ascending."""
    distinct: Array

    @classmethod
    def of(cls, column: Array) -> "Margin":
        ordered = np.sort(column[~np.isnan(column)])
        return cls(ordered, np.unique(ordered))

    @cached_property
    def step(self) -> float:
        """The usual gap between values, if they lie on a lattice such as a rating scale; else 0."""
        is_lattice = 1 < len(self.distinct) <= max(MAX_SCALE_POINTS, len(self.ordered) / 4)
        return float(np.median(np.diff(self.distinct))) if is_lattice else 0.0

    @property
    def end_masses(self) -> tuple[int, int]:
        """How many values are heaped on a floor, and on a ceiling."""
        ends = (np.count_nonzero(self.ordered == self.ordered[end]) for end in (0, -1))
        floor, ceiling = (int(size) if size >= max(2, 0.02 * len(self.ordered)) else 0 for size in ends)
        return floor, ceiling

    def snap(self, values: Array) -> Array:
        """The nearest observed values."""
        return self.distinct[np.searchsorted((self.distinct[1:] + self.distinct[:-1]) / 2, values)]

    def unimodal_quantiles(self, shares: Array) -> Array:
        n, step = len(self.ordered), self.step
        if len(self.distinct) <= MAX_SCALE_POINTS:  # any such margin is a normal one cut at thresholds
            return self.ordered[np.minimum((shares * n).astype(np.int64), n - 1)]
        floor, ceiling = self.end_masses
        inner = self.ordered[floor : n - ceiling]
        if step:
            _, first, ties = np.unique(inner, return_index=True, return_counts=True)
            place_among_ties = np.arange(len(inner)) - first.repeat(ties)
            inner = np.sort(inner + step * ((place_among_ties + 0.5) / ties.repeat(ties) - 0.5))
        ranks = _knot_ranks(len(inner))
        knots = ranks / (len(inner) - 1)
        within = (shares * n - floor) / len(inner)
        quantiles = np.interp(within, knots, _single_peaked(knots, inner[ranks]))
        quantiles = self.snap(quantiles) if step else quantiles
        return np.where(within < 0, self.ordered[0], np.where(within > 1, self.ordered[-1], quantiles))


def _knot_ranks(n: int) -> Array:
    """Evenly spaced, and doubling inwards from each end so that the tails keep their shape."""
    pieces = int(np.clip(round(np.sqrt(n)), 4, 40))
    tail = 2 ** np.arange(n.bit_length())
    tail = tail[tail < n / pieces]
    even = np.linspace(0, n - 1, pieces + 1).round().astype(np.int64)
    return np.unique(np.concatenate([even, tail, n - 1 - tail]))


@subroutine()
def _monotone(values: Array, weights: Array, start: int, stop: int, sign: float, fitted: Array) -> None:
    """Isotonic regression of values[start:stop], rising if sign is 1, by pooling adjacent violators."""
    means, totals, ends = np.empty(len(values)), np.empty(len(values)), np.empty(len(values), np.int64)
    blocks = 0
    for i in range(start, stop):
        mean, total = values[i], weights[i]
        while blocks and sign * means[blocks - 1] > sign * mean:
            blocks -= 1
            mean = (mean * total + means[blocks] * totals[blocks]) / (total + totals[blocks])
            total += totals[blocks]
        means[blocks], totals[blocks], ends[blocks] = mean, total, i + 1
        blocks += 1
    block = 0
    for i in range(start, stop):
        block += i == ends[block]
        fitted[i] = means[block]


@kernel("f8[::1](f8[::1], f8[::1])")
def _single_peaked(shares: Array, quantiles: Array) -> Array:
    """The quantiles whose slopes fall and then rise, and whose distribution is nearest the given one."""
    m = len(shares) - 1
    widths, slopes, fitted = np.empty(m), np.empty(m), np.empty(m)
    for i in range(m):
        widths[i] = shares[i + 1] - shares[i]
        slopes[i] = (quantiles[i + 1] - quantiles[i]) / widths[i]
    best, least = quantiles, np.inf
    for peak in range(m + 1):
        _monotone(slopes, widths, np.int64(0), peak, -1.0, fitted)
        _monotone(slopes, widths, peak, m, 1.0, fitted)
        trial = np.empty(m + 1)
        trial[0] = quantiles[0]
        for i in range(m):
            trial[i + 1] = trial[i] + fitted[i] * widths[i]
        error, piece = 0.0, 0
        for i in range(1, m):
            while piece < m - 1 and trial[piece + 1] < quantiles[i]:
                piece += 1
            along = (quantiles[i] - trial[piece]) / fitted[piece] if fitted[piece] > 0 else 0.0
            error = max(error, abs(shares[piece] + along - shares[i]))
        if error < least:
            best, least = trial, error
    return best

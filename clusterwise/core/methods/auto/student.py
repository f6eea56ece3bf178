"""EM for a mixture of t distributions whose scale matrices are shrunk towards a common one.

The t is Peel and McLachlan's (2000), and the shrinkage is that of Friedman's (1989) regularized discriminant
analysis. Heavy tails keep skew and wild rows from claiming classes of their own. Its steps raise no likelihood
exactly, so it cannot use the accelerated search of `latent`; from a partition it settles in a few dozen steps.

Points are float32 and (d, n), so that every inner loop runs along the rows in vector lanes.
"""

from dataclasses import dataclass
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

from clusterwise.core.latent.covariance import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

_MIN_DEGREES = 6
_SCREENING_STEPS = 4
_SETTLED = 1e-3
"""The mean change in a row's posteriors at which EM stops."""
_VOLUME_PRIOR = 3.0
_POINTS, _CLASSES = "f4[:, ::1]", "f8[::1], f8[:, ::1], f8[:, :, ::1]"


class Form(NamedTuple):
    """Each class has a volume of its own, and a shape between the common one and its own."""

    correlated: bool
    pooling: float
    """How many rows' weight the common shape has in each class, for each dimension."""


DIAGONAL, COMMON, OWN = Form(False, 1.0), Form(True, np.inf), Form(True, 2.0)


@dataclass(frozen=True)
class Points:
    coordinates: Array
    """(d, n) float32."""
    weights: Array
    """(n,) float32, summing to the sample size that they are worth."""
    floors: Array
    """(d,) the variance that rounding hides, which every class gets: none can then sit on a scale point."""

    @property
    def size(self) -> float:
        return float(self.weights.sum(dtype=np.float64))


@dataclass(frozen=True)
class Classes:
    form: Form
    shares: Array
    means: Array
    scales: Array
    posteriors: Array
    """(k, n)."""
    log_likelihood: float

    @property
    def labels(self) -> Array:
        return self.posteriors.argmax(axis=0)

    def n_parameters(self, size: float) -> float:
        """A shrunk shape counts for the part of it that is the class's own."""
        k, d = self.means.shape
        shape = (d * (d + 1) / 2 if self.form.correlated else d) - 1
        own = self.shares * size / (self.shares * size + self.form.pooling * d)
        return float(k * (d + 2) - 1 + shape * (1 + own.mean() * (k - 1)))


def fit_classes(points: Points, starts: Array, k: int, form: Form, steps: int) -> Classes | None:
    """The best of some (starts, n) partitions, after EM. None if a class empties."""
    d, n = points.coordinates.shape
    shares, means, scales = np.empty(k), np.empty((k, d)), np.empty((k, d, d))
    posteriors, pooling = np.empty((k, n), np.float32), form.pooling * d
    data = points.coordinates, points.weights, points.floors, np.ascontiguousarray(starts, np.int64)
    height = _run_em(*data, form.correlated, pooling, steps, shares, means, scales, posteriors)
    if not np.isfinite(height):
        return None
    degrees = degrees_of_freedom(d)
    constant = lgamma((degrees + d) / 2) - lgamma(degrees / 2) - d / 2 * log(degrees * pi)
    return Classes(form, shares, means, scales, posteriors, height + points.size * constant)


def degrees_of_freedom(d: int) -> int:
    """6 or 7, so that the density's power (ν + d)/2 is whole, and needs no logarithm or exponential."""
    return _MIN_DEGREES + d % 2


@subroutine(vector_math=True)
def _scatter(x: Array, weights: Array, correlated: bool, mean: Array, scatter: Array, centred: Array) -> None:
    d, n = x.shape
    total = np.float32(0)
    for i in range(n):
        total += weights[i]
    for j in range(d):
        centre = np.float32(0)
        for i in range(n):
            centre += weights[i] * x[j, i]
        centre /= total
        mean[j] = centre
        for i in range(n):
            centred[j, i] = x[j, i] - centre
        for m in range(j + 1):
            product = np.float32(0)
            if correlated or m == j:
                for i in range(n):
                    product += weights[i] * centred[j, i] * centred[m, i]
            scatter[j, m] = scatter[m, j] = product / total


@subroutine()
def _shrink(scales: Array, sizes: Array, volumes: Array, pooling: float) -> None:
    """Σ_c = (n_c S_c + pooling · v_c S) / (n_c + pooling), with S = Σ n_c S_c / v_c / n and v_c = tr(S⁻¹S_c)/d."""
    k, d, _ = scales.shape
    common, precision, pivots, n = np.zeros((1, d, d)), np.empty((1, d, d)), np.empty((1, d)), 0.0
    for c in range(k):
        n += sizes[c]
    for c in range(k):
        for j in range(d):
            for m in range(d):
                common[0, j, m] += scales[c, j, m] * sizes[c] / n / volumes[c]
    invert(common, np.int64(0), d, precision, pivots)
    for c in range(k):
        trace = 0.0
        for j in range(d):
            for m in range(d):
                trace += precision[0, j, m] * scales[c, j, m]
        volumes[c] = (trace / d * sizes[c] + _VOLUME_PRIOR) / (sizes[c] + _VOLUME_PRIOR)
        own = sizes[c] / (sizes[c] + pooling)
        for j in range(d):
            for m in range(d):
                scales[c, j, m] = own * scales[c, j, m] + (1 - own) * volumes[c] * common[0, j, m]


@subroutine(vector_math=True)
def _densities(
    x: Array, floors: Array, shares: Array, means: Array, scales: Array, squares: Array, densities: Array
) -> None:
    """Fill in (k, n) δ = (x − μ)'Σ⁻¹(x − μ) + tr(Σ⁻¹ floors), and π |Σ|^−½ (1 + δ/ν)^−(ν + d)/2."""
    (d, n), k = x.shape, len(shares)
    degrees = _MIN_DEGREES + d % 2
    precision, pivots, ratios = np.empty((k, d, d)), np.empty((k, d)), np.empty(n)
    centred, pull = np.empty((d, n), np.float32), np.empty(n, np.float32)
    for c in range(k):
        invert(scales, c, d, precision, pivots)
        height, blur = shares[c], 0.0
        for j in range(d):
            height /= np.sqrt(pivots[c, j])
            blur += floors[j] * precision[c, j, j]
        for i in range(n):
            squares[c, i] = blur
        for j in range(d):
            centre, factor = np.float32(means[c, j]), np.float32(precision[c, j, j])
            for i in range(n):
                centred[j, i] = x[j, i] - centre
                pull[i] = factor * centred[j, i]
            for m in range(j):
                factor = np.float32(2 * precision[c, j, m])
                if factor != 0:
                    for i in range(n):
                        pull[i] += factor * centred[m, i]
            for i in range(n):
                squares[c, i] += pull[i] * centred[j, i]
        for i in range(n):
            ratios[i] = np.float32(degrees) / (np.float32(degrees) + squares[c, i])
            densities[c, i] = height
        power = (degrees + d) // 2
        while power:
            if power & 1:
                for i in range(n):
                    densities[c, i] *= ratios[i]
            for i in range(n):
                ratios[i] *= ratios[i]
            power >>= 1


@kernel(f"void({_POINTS}, f8[::1], {_CLASSES}, f4[:, ::1], f8[:, ::1])")
def class_densities(
    x: Array, floors: Array, shares: Array, means: Array, scales: Array, squares: Array, densities: Array
) -> None:
    _densities(x, floors, shares, means, scales, squares, densities)


@kernel(f"f8({_POINTS}, f4[::1], f8[::1], i8[:, ::1], b1, f8, i8, {_CLASSES}, f4[:, ::1])", vector_math=True)
def _run_em(
    x: Array,
    weights: Array,
    floors: Array,
    starts: Array,
    correlated: bool,
    pooling: float,
    steps: int,
    shares: Array,
    means: Array,
    scales: Array,
    posteriors: Array,
) -> float:
    """A few steps from each start, then up to `steps` from the best. Gives its log-likelihood less a constant."""
    (d, n), k = x.shape, len(shares)
    degrees, size = np.float32(_MIN_DEGREES + d % 2), 0.0
    squares, densities, totals = np.empty((k, n), np.float32), np.empty((k, n)), np.empty(n)
    centred, pulls = np.empty((d, n), np.float32), np.empty(n, np.float32)
    sizes, volumes = np.empty(k), np.empty(k)
    for i in range(n):
        size += weights[i]
    best, highest, height = 0, -np.inf, -np.inf
    for run in range(0 if len(starts) > 1 else 1, len(starts) + 1):
        is_last = run == len(starts)
        labels, height = starts[best if is_last else run], 0.0
        for c in range(k):
            volumes[c] = 1.0
            for i in range(n):
                posteriors[c, i], squares[c, i] = labels[i] == c, 0
        for step in range(steps if is_last else _SCREENING_STEPS):
            for c in range(k):
                members = np.float32(0)
                for i in range(n):
                    members += weights[i] * posteriors[c, i]
                    pulls[i] = weights[i] * posteriors[c, i] / (degrees + squares[c, i])
                if not members > 0.5:
                    height = -np.inf
                sizes[c], shares[c] = members, members / size
                _scatter(x, pulls, correlated, means[c], scales[c], centred)
                for j in range(d):
                    scales[c, j, j] += floors[j]
            if height < 0:
                break
            _shrink(scales, sizes, volumes, pooling)
            _densities(x, floors, shares, means, scales, squares, densities)
            for i in range(n):
                totals[i] = 1e-300
            for c in range(k):
                for i in range(n):
                    totals[i] += densities[c, i]
            change = np.float32(0)
            for c in range(k):
                for i in range(n):
                    posterior = np.float32(densities[c, i] / totals[i])
                    change += weights[i] * abs(posterior - posteriors[c, i])
                    posteriors[c, i] = posterior
            if step > 2 and change < _SETTLED * size:
                break
        for i in range(n if height == 0 else 0):
            height += weights[i] * np.log(totals[i])
        if height > highest:
            best, highest = run, height
    return height

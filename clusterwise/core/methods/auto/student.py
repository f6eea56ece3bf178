"""EM for a mixture of t distributions whose scale matrices are shrunk towards a common one, beside categories.

The t is Peel and McLachlan's (2000), and the shrinkage is that of Friedman's (1989) regularized discriminant
analysis. Heavy tails keep skew and wild rows from claiming classes of their own. Categories are independent
inside a class, as in latent class analysis. With the shrinkage a step need not raise any one objective, so this cannot
use the accelerated search of `latent`; from a partition it settles in a few dozen steps.

Points are float32 and (d, n), so that every inner loop runs along the rows in vector lanes.
"""

from dataclasses import dataclass
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

from clusterwise.core.numerics.exp_log import exp_of_negative
from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

_MIN_DEGREES = 6
_SCREENING_STEPS = 4
_SETTLED = 1e-3
"""The mean change in a row's posteriors at which EM stops."""
_VOLUME_PRIOR, _CATEGORY_PRIOR = 3.0, 1.0
"""In rows: how much of the whole sample each class's volume, and its categories' probabilities, take in."""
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
    marks: Array
    """(C, n) float32: 1 for each category that a row holds."""
    offsets: Array
    """(variables + 1,) where each variable's categories start among those."""

    @property
    def size(self) -> float:
        return float(self.weights.sum(dtype=np.float64))


@dataclass(frozen=True)
class Classes:
    form: Form
    shares: Array
    means: Array
    scales: Array
    probabilities: Array
    """(k, C)."""
    posteriors: Array
    """(k, n)."""
    log_likelihood: float

    @property
    def labels(self) -> Array:
        return self.posteriors.argmax(axis=0)

    def n_parameters(self, points: Points) -> float:
        """A shrunk shape counts for the part of it that is the class's own."""
        k, d = self.means.shape
        count = k - 1 + k * (len(points.marks) - len(points.offsets) + 1)
        if not d:
            return count
        shape, sizes = (d * (d + 1) / 2 if self.form.correlated else d) - 1, self.shares * points.size
        own = (sizes / (sizes + self.form.pooling * d)).mean()
        return float(count + k * (d + 1) + shape * (1 + own * (k - 1)))


def fit_classes(points: Points, starts: Array, k: int, form: Form, steps: int) -> Classes | None:
    """The best of some (starts, n) partitions, after EM. None if a class empties."""
    d, n = points.coordinates.shape
    shares, means, scales = np.empty(k), np.empty((k, d)), np.empty((k, d, d))
    probabilities, posteriors = np.empty((k, len(points.marks))), np.empty((k, n), np.float32)
    data = points.coordinates, points.weights, points.floors, points.marks, points.offsets
    search = np.ascontiguousarray(starts, np.int64), form.correlated, form.pooling * max(d, 1), steps
    height = _run_em(*data, *search, shares, means, scales, probabilities, posteriors)
    if not np.isfinite(height):
        return None
    degrees = degrees_of_freedom(d)
    constant = lgamma((degrees + d) / 2) - lgamma(degrees / 2) - d / 2 * log(degrees * pi)
    return Classes(form, shares, means, scales, probabilities, posteriors, height + points.size * constant)


def degrees_of_freedom(d: int) -> int:
    """6 or 7, so that the density's power (ν + d)/2 is whole, and needs no logarithm or exponential."""
    return _MIN_DEGREES + d % 2


@subroutine(vector_math=True, allocates=False)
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


@subroutine(vector_math=True, allocates=False)
def _category_shares(marks: Array, offsets: Array, weights: Array, prior: Array, shares: Array) -> None:
    """Each category's weighted count plus its `prior` one, as a share of its variable's."""
    for variable in range(len(offsets) - 1):
        answered = 0.0
        for m in range(offsets[variable], offsets[variable + 1]):
            count = np.float32(0)
            for i in range(len(weights)):
                count += weights[i] * marks[m, i]
            shares[m] = count + _CATEGORY_PRIOR * prior[m]
            answered += shares[m]
        for m in range(offsets[variable], offsets[variable + 1]):
            shares[m] /= answered


@subroutine(vector_math=True)
def _times_categories(marks: Array, probabilities: Array, weights: Array, densities: Array) -> float:
    """Multiply in each row's probability, over its highest in any class. Gives Σ w ln of those highest."""
    k, n = densities.shape
    logs, highest = np.zeros((k, n), np.float32), np.full(n, -np.inf, np.float32)
    for c in range(k):
        for m in range(len(marks)):
            factor = np.float32(np.log(probabilities[c, m]))
            for i in range(n):
                logs[c, i] += factor * marks[m, i]
        for i in range(n):
            highest[i] = logs[c, i] if logs[c, i] > highest[i] else highest[i]
    for c in range(k):
        for i in range(n):
            densities[c, i] *= exp_of_negative(np.float64(logs[c, i] - highest[i]))
    total = 0.0
    for i in range(n):
        total += np.float64(weights[i]) * highest[i]
    return total


@kernel(
    f"f8({_POINTS}, f4[::1], f8[::1], {_POINTS}, i8[::1], i8[:, ::1], b1, f8, i8, {_CLASSES}, f8[:, ::1], f4[:, ::1])",
    vector_math=True,
)
def _run_em(
    x: Array,
    weights: Array,
    floors: Array,
    marks: Array,
    offsets: Array,
    starts: Array,
    correlated: bool,
    pooling: float,
    steps: int,
    shares: Array,
    means: Array,
    scales: Array,
    probabilities: Array,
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
    overall = np.empty(len(marks))
    _category_shares(marks, offsets, weights, np.ones(len(marks)), overall)
    best, highest, height, emptied = 0, -np.inf, -np.inf, False
    for run in range(0 if len(starts) > 1 else 1, len(starts) + 1):
        is_last = run == len(starts)
        labels, height, emptied = starts[best if is_last else run], 0.0, False
        for c in range(k):
            volumes[c] = 1.0
            for i in range(n):
                posteriors[c, i], squares[c, i] = labels[i] == c, 0
        for step in range(steps if is_last else _SCREENING_STEPS):
            for c in range(k):
                members = np.float32(0)
                for i in range(n):
                    pulls[i] = weights[i] * posteriors[c, i]
                    members += pulls[i]
                _category_shares(marks, offsets, pulls, overall, probabilities[c])
                for i in range(n):
                    pulls[i] /= degrees + squares[c, i]
                emptied |= not members > 0.5
                sizes[c], shares[c] = members, members / size
                _scatter(x, pulls, correlated, means[c], scales[c], centred)
                for j in range(d):
                    scales[c, j, j] += floors[j]
            if emptied:
                break
            _shrink(scales, sizes, volumes, pooling)
            _densities(x, floors, shares, means, scales, squares, densities)
            if len(marks):
                height = _times_categories(marks, probabilities, weights, densities)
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
        for i in range(n):
            height += weights[i] * np.log(totals[i])
        if height > highest and not emptied:
            best, highest = run, height
    return -np.inf if emptied else height

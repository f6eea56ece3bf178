"""One EM step for the curves, with parameter expansion (Liu, Rubin and Wu, 1998).

The M-step fits the larger model y = X β_c + Z Γ b + e with b ~ N(μ_c, B), then folds it back: β_c gains Γ μ_c,
and L L' = Γ B Γ'. Plain EM crawls when people differ much more than the noise, or hardly at all; this does not.

A measure's own block of Γ is fitted exactly. Its other blocks, which turn a singular covariance, take Z'Z as the
same for everyone. That moves no optimum.
"""

from typing import NamedTuple

import numpy as np

from clusterwise.core.latent.curves.likelihood import CurveParameters, Visits, condition, unshifted_effects
from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

_INERTIA = 1e-10
"""Keeps a coefficient that the data say nothing of where it was, and moves no optimum."""


class Sums(NamedTuple):
    """Weighted expectations. The first axis has one row, or one for each person."""

    sizes: Array
    effects: Array
    """b, in each class."""
    effect_squares: Array
    """b b'"""
    moments: Array
    """Σ t^h times 1 and times b_j, in each class."""
    effect_moments: Array
    """Σ t^h b_j b_j'"""
    products: Array
    """X'y, in each class."""
    effect_products: Array
    """Z'y b_j'"""
    squares: Array
    misfits: Array
    """Z'(y − X β − Z b) b', across all measures."""


def n_sums(k: int, measures: int, p: int, q: int) -> int:
    size = measures * q
    return k * (1 + size + measures * (2 * p * (1 + q) + p)) + 2 * size**2 + measures * (2 * q**3 + q**2 + 1)


@subroutine()
def as_sums(flat: Array, rows: int, k: int, measures: int, p: int, q: int) -> Sums:
    size = measures * q
    a = rows * k
    b = a + rows * k * size
    c = b + rows * size * size
    d = c + rows * k * measures * 2 * p * (1 + q)
    e = d + rows * measures * 2 * q * q * q
    f = e + rows * k * measures * p
    g = f + rows * measures * q * q
    h = g + rows * measures
    return Sums(
        flat[:a].reshape(rows, k),
        flat[a:b].reshape(rows, k, size),
        flat[b:c].reshape(rows, size, size),
        flat[c:d].reshape(rows, k, measures, 2 * p, 1 + q),
        flat[d:e].reshape(rows, measures, 2 * q, q, q),
        flat[e:f].reshape(rows, k, measures, p),
        flat[f:g].reshape(rows, measures, q, q),
        flat[g:h].reshape(rows, measures),
        flat[h:].reshape(rows, size, size),
    )


@kernel("void(Visits, CurveParameters, f8[:, ::1], i8, f8[::1])", vector_math=True)
def add_sums(visits: Visits, model: CurveParameters, masses: Array, rows: int, flat: Array) -> None:
    """`masses` are (people, k) weighted posteriors. With more rows than one, each group has its own."""
    moments, products, squares, order, bounds = visits
    (k, measures, p), size = model.coefficients.shape, len(model.factor)
    q = size // measures
    sums = as_sums(flat, rows, k, measures, p, q)
    work, pivots, effects = np.empty((3, size, size)), np.empty((3, size)), np.empty(size)
    fitted, shifts = np.empty((k, measures, p)), np.empty((k, size))
    sizes, first_order, second_order = np.empty(k), np.empty((k, size)), np.empty((size, size))
    for group in range(len(bounds) - 1):
        first, row = np.uint64(order[bounds[group]]), np.uint64(group if rows > 1 else 0)
        if size:
            condition(moments, first, model, work, pivots, fitted, shifts)
        sizes.fill(0.0)
        first_order.fill(0.0)
        second_order.fill(0.0)
        for place in range(bounds[group], bounds[group + 1]):
            person, weight = np.uint64(order[place]), 0.0
            unshifted_effects(products, person, model.variances, work, effects)
            for c in range(k):
                mass = masses[person, c]
                weight += mass
                sizes[c] += mass
                for j in range(measures):
                    for a in range(p):
                        sums.products[row, c, j, a] += mass * products[person, j, a]
                    for a in range(q):
                        effect = mass * (effects[j * q + a] - shifts[c, j * q + a])
                        first_order[c, j * q + a] += effect
                        for b in range(q):
                            sums.effect_products[row, j, b, a] += products[person, j, b] * effect
            for j in range(measures):
                sums.squares[row, j] += weight * squares[person, j]
            for a in range(size):
                for b in range(size):
                    second_order[a, b] += weight * (effects[a] * effects[b] + work[0, a, b])
            for a in range(size if measures > 1 else 0):
                expected = weight * effects[a]
                for c in range(k):
                    expected -= masses[person, c] * shifts[c, a]
                for j in range(measures):
                    for b in range(q):
                        sums.misfits[row, j * q + b, a] += products[person, j, b] * expected

        for c in range(k):
            sums.sizes[row, c] += sizes[c]
            for a in range(size):
                sums.effects[row, c, a] += first_order[c, a]
                for b in range(size):  # (e − s)(e − s)' is e e' − (e − s) s' − s (e − s)' − s s'
                    second_order[a, b] -= first_order[c, a] * shifts[c, b] + shifts[c, a] * (
                        first_order[c, b] + sizes[c] * shifts[c, b]
                    )
            for j in range(measures):
                for h in range(2 * p - 1):
                    sums.moments[row, c, j, h, 0] += moments[first, j, h] * sizes[c]
                    for a in range(q):
                        sums.moments[row, c, j, h, 1 + a] += moments[first, j, h] * first_order[c, j * q + a]
        for j in range(measures):
            for a in range(q):
                for b in range(size):
                    sums.effect_squares[row, j * q + a, b] += second_order[j * q + a, b]
                for b in range(size if measures > 1 else 0):
                    for c in range(k):
                        sums.misfits[row, j * q + a, b] -= (
                            fitted[c, j, a] * model.variances[j] * first_order[c, b]
                        )
                    for h in range(q):
                        sums.misfits[row, j * q + a, b] -= (
                            moments[first, j, a + h] * second_order[j * q + h, b]
                        )
                for b in range(q):
                    for h in range(2 * q - 1):
                        sums.effect_moments[row, j, h, a, b] += (
                            moments[first, j, h] * second_order[j * q + a, j * q + b]
                        )


@subroutine()
def _regress(sums: Sums, j: int, model: CurveParameters, expansion: Array) -> None:
    """Measure j's β, σ² and block of Γ, by least squares on the regressors X (in each class) and Z ⊗ b."""
    (k, _, p), q = model.coefficients.shape, sums.effect_products.shape[2]
    width, n_answers = k * p + q * q, 0.0
    gram, pivots = np.zeros((2, width, width)), np.empty((2, width))
    right, before = np.empty(width), np.zeros(width)
    for c in range(k):
        n_answers += sums.moments[0, c, j, 0, 0]
        for a in range(p):
            at = c * p + a
            right[at], before[at] = sums.products[0, c, j, a], model.coefficients[c, j, a]
            for b in range(p):
                gram[0, at, c * p + b] = sums.moments[0, c, j, a + b, 0]
            for cell in range(q * q):
                cross = sums.moments[0, c, j, a + cell // q, 1 + cell % q]
                gram[0, at, k * p + cell] = gram[0, k * p + cell, at] = cross
    for cell in range(q * q):
        a, b = cell // q, cell % q
        right[k * p + cell], before[k * p + cell] = sums.effect_products[0, j, a, b], a == b
        for other in range(q * q):
            gram[0, k * p + cell, k * p + other] = sums.effect_moments[0, j, a + other // q, b, other % q]

    residual, gradient = sums.squares[0, j], np.empty(width)
    for a in range(width):
        gradient[a] = right[a]
        for b in range(width):
            gradient[a] -= gram[0, a, b] * before[b]
        residual -= before[a] * (right[a] + gradient[a])
    for a in range(width):
        gram[0, a, a] += _INERTIA * gram[0, a, a] + 1e-200
    invert(gram, np.int64(0), width, gram, pivots)
    for a in range(width):
        change = 0.0
        for b in range(width):
            change += gram[0, a, b] * gradient[b]
        residual -= change * gradient[a]
        if a < k * p:
            model.coefficients[a // p, j, a % p] += change
        else:
            expansion[j * q + (a - k * p) // q, j * q + (a - k * p) % q] = before[a] + change
    model.variances[j] = residual / n_answers


@subroutine()
def _turn(sums: Sums, j: int, model: CurveParameters, spread: Array, expansion: Array) -> None:
    """Adds measure j's regression on what the other measures' random effects hold beyond its own."""
    (k, _, p), size, q = model.coefficients.shape, len(spread), sums.effect_products.shape[2]
    inverses, pivots, misfits = np.zeros((3, size, size)), np.empty((3, size)), np.empty((q, size))
    for a in range(size):
        for b in range(size):
            inverses[0, a, b] = spread[a, b] + (a == b) * _INERTIA * model.variances[a // q]
    for a in range(q):
        for b in range(q):
            inverses[1, a, b] = inverses[0, j * q + a, j * q + b]
            inverses[2, a, b] = sums.moments[0, :, j, a + b, 0].sum()
        for b in range(size):
            misfits[a, b] = sums.misfits[0, j * q + a, b]
        for c in range(k):  # about each class's mean, as `spread` is
            left = sums.products[0, c, j, a]
            for h in range(p):
                left -= sums.moments[0, c, j, a + h, 0] * model.coefficients[c, j, h]
            for h in range(q):
                left -= sums.moments[0, c, j, a + h, 1 + h]
            for b in range(size):
                misfits[a, b] -= left * sums.effects[0, c, b] / sums.sizes[0, c]
    for matrix in range(3):
        invert(inverses, matrix, q if matrix else size, inverses, pivots)
    for a in range(q):
        for b in range(q):
            inverses[0, j * q + a, j * q + b] -= inverses[1, a, b]
    for a in range(q):
        for h in range(q):
            for b in range(size):
                for inner in range(size):
                    expansion[j * q + a, b] += inverses[2, a, h] * misfits[h, inner] * inverses[0, inner, b]


@kernel("void(f8[::1], CurveParameters)")
def maximise(flat: Array, model: CurveParameters) -> None:
    """The M-step, in place."""
    (k, measures, p), factor = model.coefficients.shape, model.factor
    size, q = len(factor), len(factor) // measures
    sums = as_sums(flat, np.int64(1), k, measures, p, q)
    expansion, spread, half = np.zeros((size, size)), np.empty((size, size)), np.zeros((size, size))
    turning, n = np.zeros((size, size)), sums.sizes.sum()
    for a in range(size):
        for b in range(size):
            spread[a, b] = sums.effect_squares[0, a, b] / n
            for c in range(k):
                spread[a, b] -= sums.effects[0, c, a] * sums.effects[0, c, b] / sums.sizes[0, c] / n
    for j in range(measures):
        if size > q:
            _turn(sums, j, model, spread, turning)
        _regress(sums, j, model, expansion)
    for a in range(size):
        for b in range(size):
            for c in range(k):
                model.coefficients[c, a // q, a % q] += (
                    expansion[a, b] * sums.effects[0, c, b] / sums.sizes[0, c]
                )
            expansion[a, b] += turning[a, b]
    for a in range(size):
        for b in range(size):
            for inner in range(size):
                half[a, b] += expansion[a, inner] * spread[inner, b]
    factor.fill(0.0)
    for a in range(size):  # Cholesky's factor of Γ B Γ', which may be singular
        for b in range(a + 1):
            total = 0.0
            for inner in range(size):
                total += half[a, inner] * expansion[b, inner]
            for inner in range(b):
                total -= factor[a, inner] * factor[b, inner]
            floor = _INERTIA * model.variances[a // q]
            factor[a, b] = np.sqrt(max(total, floor)) if a == b else total / factor[b, b]

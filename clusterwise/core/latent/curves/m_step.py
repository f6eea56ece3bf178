"""The curves' M-step, with parameter expansion (Liu, Rubin and Wu, 1998).

It fits the larger model y = X β_c + Z Γ b + e with b ~ N(μ_c, B), then folds it back: β_c gains Γ μ_c,
and L L' = Γ B Γ'. Plain EM crawls when people differ much more than the noise, or hardly at all; this does not.

A measure's own block of Γ is fitted exactly. Its other blocks, which turn a singular covariance, take Z'Z as the
same for everyone. That moves no optimum.
"""

import numpy as np

from clusterwise.core.latent.curves.likelihood import CurveParameters
from clusterwise.core.latent.curves.sums import Sums, as_sums
from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

_INERTIA = 1e-10
"""Keeps a coefficient that the data say nothing of where it was, and moves no optimum."""


@subroutine()
def _regress(sums: Sums, j: int, model: CurveParameters, expansion: Array) -> None:
    """Measure j's β, σ² and block of Γ, by least squares on the regressors X (in each class) and Z ⊗ b."""
    (k, _, p), q = model.coefficients.shape, sums.effect_products.shape[1]
    width, n_answers = k * p + q * q, 0.0
    gram, pivots = np.zeros((2, width, width)), np.empty((2, width))
    right, before = np.empty(width), np.zeros(width)
    for c in range(k):
        n_answers += sums.moments[c, j, 0, 0]
        for a in range(p):
            at = c * p + a
            right[at], before[at] = sums.products[c, j, a], model.coefficients[c, j, a]
            for b in range(p):
                gram[0, at, c * p + b] = sums.moments[c, j, a + b, 0]
            for cell in range(q * q):
                cross = sums.moments[c, j, a + cell // q, 1 + cell % q]
                gram[0, at, k * p + cell] = gram[0, k * p + cell, at] = cross
    for cell in range(q * q):
        a, b = cell // q, cell % q
        right[k * p + cell], before[k * p + cell] = sums.effect_products[j, a, b], a == b
        for other in range(q * q):
            gram[0, k * p + cell, k * p + other] = sums.effect_moments[j, a + other // q, b, other % q]

    residual, gradient = sums.squares[j], np.empty(width)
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
    (k, _, p), size, q = model.coefficients.shape, len(spread), sums.effect_products.shape[1]
    inverses, pivots, misfits = np.zeros((3, size, size)), np.empty((3, size)), np.empty((q, size))
    for a in range(size):
        for b in range(size):
            inverses[0, a, b] = spread[a, b] + (a == b) * _INERTIA * model.variances[a // q]
    for a in range(q):
        for b in range(q):
            inverses[1, a, b] = inverses[0, j * q + a, j * q + b]
            inverses[2, a, b] = sums.moments[:, j, a + b, 0].sum()
        for b in range(size):
            misfits[a, b] = sums.misfits[j * q + a, b]
        for c in range(k):  # about each class's mean, as `spread` is
            left = sums.products[c, j, a]
            for h in range(p):
                left -= sums.moments[c, j, a + h, 0] * model.coefficients[c, j, h]
            for h in range(q):
                left -= sums.moments[c, j, a + h, 1 + h]
            for b in range(size):
                misfits[a, b] -= left * sums.effects[c, b] / sums.sizes[c]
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
    sums = as_sums(flat, k, measures, p, q)
    expansion, spread, half = np.zeros((size, size)), np.empty((size, size)), np.zeros((size, size))
    turning, n = np.zeros((size, size)), sums.sizes.sum()
    for a in range(size):
        for b in range(size):
            spread[a, b] = sums.effect_squares[a, b] / n
            for c in range(k):
                spread[a, b] -= sums.effects[c, a] * sums.effects[c, b] / sums.sizes[c] / n
    for j in range(measures):
        if size > q:
            _turn(sums, j, model, spread, turning)
        _regress(sums, j, model, expansion)
    for a in range(size):
        for b in range(size):
            for c in range(k):
                model.coefficients[c, a // q, a % q] += expansion[a, b] * sums.effects[c, b] / sums.sizes[c]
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

"""The multinomial logit of class on covariates, π_c(x) ∝ exp(β_c · x) with β_0 = 0 (Dayton and Macready, 1988).

Its M-step needs only each class's expected total T_c = Σ w z_c x. Newton's method maximises

    Q(β) = Σ_c β_c · T_c − Σ w ln Σ_c exp(β_c · x)

whose gradient is T_c − Σ w π_c x, and whose information is Σ w π_c (1[c = e] − π_e) xx'.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.numerics.exp_log import exp_of_negative, log_from_one
from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

MAX_NEWTON_STEPS = 12
MAX_STRIDE = 3.0
"""Of a coefficient in one step, which keeps it finite where a covariate parts the classes perfectly."""
# For each unit of weight: the gain under which Q is as good as quadratic, and what keeps the information regular.
SETTLED, RIDGE = 1e-8, 1e-10


class Patterns(NamedTuple):
    design: Annotated[Array, "f8[:, ::1]"]
    """(1 + covariates, distinct patterns), ones first."""
    weights: Annotated[Array, "f8[::1]"]


@subroutine(vector_math=True)
def _fill_priors(patterns: Patterns, coefficients: Array, priors: Array) -> float:
    """Gives Σ w ln Σ exp."""
    design, weights = patterns
    k, m = priors.shape
    top, total = np.zeros(m), np.zeros(m)
    priors.fill(0.0)
    for c in range(1, k):
        for j in range(len(design)):
            slope = coefficients[c, j]
            for i in range(m):
                priors[c, i] += slope * design[j, i]
        for i in range(m):
            top[i] = priors[c, i] if priors[c, i] > top[i] else top[i]
    for c in range(k):
        for i in range(m):
            priors[c, i] = exp_of_negative(priors[c, i] - top[i])
            total[i] += priors[c, i]
    log_normaliser = 0.0
    for i in range(m):
        log_normaliser += weights[i] * (top[i] + log_from_one(total[i]))
    for c in range(k):
        for i in range(m):
            priors[c, i] /= total[i]
    return log_normaliser


@subroutine(vector_math=True)
def _fill_moments(patterns: Patterns, priors: Array, expected: Array, information: Array) -> None:
    """Σ w π x and the information, over every class but the first."""
    design, weights = patterns
    (k, m), q = priors.shape, len(design)
    weighted = np.empty(m)
    for c in range(1, k):
        for j in range(q):
            row, total = (c - 1) * q + j, 0.0
            for i in range(m):
                weighted[i] = weights[i] * priors[c, i] * design[j, i]
                total += weighted[i]
            expected[row] = total
            for e in range(1, c + 1):
                same = 1.0 if e == c else 0.0
                for h in range(j + 1):
                    total = 0.0
                    for i in range(m):
                        total += weighted[i] * (same - priors[e, i]) * design[h, i]
                    for a, b in ((row, (e - 1) * q + h), ((c - 1) * q + h, (e - 1) * q + j)):
                        information[0, a, b] = information[0, b, a] = total


@subroutine()
def fit_logit(patterns: Patterns, stats: Array, first: int, coefficients: Array) -> float:
    """Improve `coefficients` (k, q) for the totals `stats[:, first : first + q]`. Gives their Σ w ln Σ exp."""
    k, q = coefficients.shape
    size, n = (k - 1) * q, patterns.weights.sum()
    priors, expected, stride = np.empty((k, len(patterns.weights))), np.empty(size), np.empty(size)
    information, pivots = np.empty((1, size, size)), np.empty((1, size))
    log_normaliser = _fill_priors(patterns, coefficients, priors)
    for _ in range(MAX_NEWTON_STEPS):
        _fill_moments(patterns, priors, expected, information)
        for a in range(size):
            information[0, a, a] += RIDGE * n
        invert(information, np.int64(0), size, information, pivots)
        promise, along_totals, longest = 0.0, 0.0, 0.0
        for a in range(size):
            stride[a] = 0.0
            for b in range(size):
                stride[a] += information[0, a, b] * (stats[1 + b // q, first + b % q] - expected[b])
            along_totals += stride[a] * stats[1 + a // q, first + a % q]
            promise += stride[a] * (stats[1 + a // q, first + a % q] - expected[a])
            longest = max(longest, abs(stride[a]))
        length, taken, before = min(1.0, MAX_STRIDE / longest), 0.0, log_normaliser
        while True:  # halve the step until Q gains
            for a in range(size):
                coefficients[1 + a // q, a % q] += (length - taken) * stride[a]
            if promise < SETTLED * n and longest < 1e-3:
                return log_normaliser + along_totals - promise / 2
            log_normaliser = _fill_priors(patterns, coefficients, priors)
            if length * along_totals >= log_normaliser - before or not length > 1e-3:
                break
            length, taken = length / 2, length
        if not promise >= SETTLED * n:
            break
    return log_normaliser


@kernel("void(Patterns, f8[:, ::1], f8[:, ::1])")
def improve_logit(patterns: Patterns, totals: Array, coefficients: Array) -> None:
    fit_logit(patterns, totals, np.int64(0), coefficients)

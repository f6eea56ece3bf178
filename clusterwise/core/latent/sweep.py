"""The fused E and M pass over blocks of rows.

Every class's log density is linear in a row's features (values, category indicators, observed-cell marks and
products of values), so one pass serves all models: scores = θ · features, then sums += posteriors · features'.
Blocks are (features, 256 rows), so that each inner loop runs over rows and vectorises.
"""

import numpy as np

from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array

BLOCK = 256
LANES = 4
"""Features are taken this many at a time, and padded to a multiple of it."""
LN2 = float(np.log(2))
_INTEGER_IN_MANTISSA = 2.0**52


@subroutine(vector_math=True, inline=True)
def exp_of_negative(x: float) -> float:
    """exp(x) for x ≤ 0, to 1e-13. The C library's exp would stop the loop from vectorising."""
    x = x if x > -700.0 else -700.0
    power = np.floor(x / LN2 + 0.5)
    r = x - power * LN2
    r2 = r * r
    high = (1 / 720 + r * (1 / 5040)) + r2 * ((1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800))
    series = (1 + r) + r2 * ((1 / 2 + r * (1 / 6)) + r2 * ((1 / 24 + r * (1 / 120)) + r2 * high))
    return series * np.int64(np.float64(power + (_INTEGER_IN_MANTISSA + 1023)).view(np.int64) << 52).view(
        np.float64
    )


@subroutine(vector_math=True, inline=True)
def _log(x: float) -> float:
    """ln(x) for x ≥ 1, to 1e-12, as 2 atanh of the mantissa brought near 1."""
    exponent = np.float64(x * 1.4142135623730951).view(np.int64) >> 52
    mantissa = x * np.int64((2046 - exponent) << 52).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    series = 1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11 + t * (1 / 13))))))
    return 2 * s * series + (np.int32(exponent) - np.int32(1023)) * LN2


@subroutine(vector_math=True)
def multiply_pairs(features: Array, pairs: Array, products: Array) -> None:
    for f in range(len(pairs)):
        left, right = np.uint64(pairs[f, 0]), np.uint64(pairs[f, 1])
        for i in range(BLOCK):
            products[f, i] = features[left, i] * features[right, i]


@subroutine(vector_math=True)
def _add_scores(features: Array, theta: Array, offset: int, scores: Array) -> None:
    for f in range(0, len(features), LANES):
        x0, x1, x2, x3 = features[f], features[f + 1], features[f + 2], features[f + 3]
        at = offset + f
        for c in range(1, len(scores)):
            t0, t1, t2, t3 = theta[c, at], theta[c, at + 1], theta[c, at + 2], theta[c, at + 3]
            for i in range(BLOCK):
                scores[c, i] += t0 * x0[i] + t1 * x1[i] + t2 * x2[i] + t3 * x3[i]


@subroutine(vector_math=True)
def add_sums(features: Array, posteriors: Array, offset: int, sums: Array) -> None:
    """For every class but the first."""
    for f in range(0, len(features), LANES):
        x0, x1, x2, x3 = features[f], features[f + 1], features[f + 2], features[f + 3]
        at = offset + f
        for c in range(1, len(posteriors)):
            s0 = s1 = s2 = s3 = 0.0
            for i in range(BLOCK):
                z = posteriors[c, i]
                s0 += z * x0[i]
                s1 += z * x1[i]
                s2 += z * x2[i]
                s3 += z * x3[i]
            sums[c, at] += s0
            sums[c, at + 1] += s1
            sums[c, at + 2] += s2
            sums[c, at + 3] += s3


@subroutine(vector_math=True)
def _to_posteriors(scores: Array, weights: Array, top: Array, total: Array, sums: Array) -> float:
    """Scores relative to class 0 become weighted posteriors. Gives Σ w ln Σ exp(score)."""
    k = len(scores)
    for i in range(BLOCK):
        top[i] = 0.0
    for c in range(1, k):
        for i in range(BLOCK):
            top[i] = scores[c, i] if scores[c, i] > top[i] else top[i]
    for i in range(BLOCK):
        total[i] = exp_of_negative(-top[i])
    for c in range(1, k):
        for i in range(BLOCK):
            scores[c, i] = exp_of_negative(scores[c, i] - top[i])
            total[i] += scores[c, i]
    log_likelihood = 0.0
    for i in range(BLOCK):
        log_likelihood += weights[i] * (top[i] + _log(total[i]))
        total[i] = weights[i] / total[i]
    for c in range(1, k):
        size = 0.0
        for i in range(BLOCK):
            scores[c, i] *= total[i]
            size += scores[c, i]
        sums[c, 0] += size
    return log_likelihood


@subroutine()
def sweep(
    blocks: Array, weights: Array, pairs: Array, totals: Array, theta: Array, products: Array, sums: Array
) -> float:
    """Fill `sums` (k, 1 + features + pairs) and give the log-likelihood. `theta`, of that shape too, is overwritten.

    Class 0 costs nothing: the others are scored against it, and its sums are the `totals` less theirs. With an
    empty `products`, as when covariances are equal, all products are thereby credited to it.
    """
    k, width = theta.shape
    log_likelihood = 0.0
    for f in range(width):
        log_likelihood += theta[0, f] * totals[f]
        for c in range(1, k):
            theta[c, f] -= theta[0, f]
            sums[c, f] = 0.0
    scores, top, total = np.empty((k, BLOCK)), np.empty(BLOCK), np.empty(BLOCK)
    after_stored = 1 + blocks.shape[1]
    for b in range(len(blocks) if k > 1 else 0):
        features = blocks[b]
        for c in range(1, k):
            constant = theta[c, 0]
            for i in range(BLOCK):
                scores[c, i] = constant
        _add_scores(features, theta, np.int64(1), scores)
        if len(products):
            multiply_pairs(features, pairs, products)
            _add_scores(products, theta, after_stored, scores)
        log_likelihood += _to_posteriors(scores, weights[b], top, total, sums)
        add_sums(features, scores, np.int64(1), sums)
        add_sums(products, scores, after_stored, sums)
    for f in range(width):
        sums[0, f] = totals[f]
        for c in range(1, k):
            sums[0, f] -= sums[c, f]
    return log_likelihood

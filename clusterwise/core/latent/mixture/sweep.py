"""The fused E and M pass over blocks of rows.

Every class's log density is linear in a row's features (values, category indicators, observed-cell marks and
products of values), so one pass serves all models: scores = θ · features, then sums += posteriors · features'.
Blocks are (features, 256 rows), so that each inner loop runs over rows and vectorises.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.numerics.exp_log import exp_of_negative, log_from_one
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array

BLOCK = 256
LANES = 4
"""Features are taken this many at a time, and padded to a multiple of it."""


class Blocks(NamedTuple):
    features: Annotated[Array, "f8[:, :, ::1]"]
    """(blocks, features, BLOCK) values, category indicators, covariates and then any marks of observed cells."""
    weights: Annotated[Array, "f8[:, ::1]"]
    pairs: Annotated[Array, "i8[:, ::1]"]
    """The values whose products are features too."""
    totals: Annotated[Array, "f8[::1]"]
    """Weighted sums of 1, the features and the products."""
    has_marks: Annotated[bool, "b1"]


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
        log_likelihood += weights[i] * (top[i] + log_from_one(total[i]))
        total[i] = weights[i] / total[i]
    for c in range(1, k):
        size = 0.0
        for i in range(BLOCK):
            scores[c, i] *= total[i]
            size += scores[c, i]
        sums[c, 0] += size
    return log_likelihood


@subroutine()
def sweep(blocks: Blocks, theta: Array, products: Array, sums: Array) -> float:
    """Fill `sums` (k, 1 + features + pairs) and give the log-likelihood. `theta`, of that shape too, is overwritten.

    Class 0 costs nothing: the others are scored against it, and its sums are the `totals` less theirs. With an
    empty `products`, as when covariances are equal, all products are thereby credited to it.
    """
    (k, width), totals = theta.shape, blocks.totals
    log_likelihood = 0.0
    for f in range(width):
        log_likelihood += theta[0, f] * totals[f]
        for c in range(1, k):
            theta[c, f] -= theta[0, f]
            sums[c, f] = 0.0
    scores, top, total = np.empty((k, BLOCK)), np.empty(BLOCK), np.empty(BLOCK)
    after_stored = 1 + blocks.features.shape[1]
    for b in range(len(blocks.features) if k > 1 else 0):
        features = blocks.features[b]
        for c in range(1, k):
            constant = theta[c, 0]
            for i in range(BLOCK):
                scores[c, i] = constant
        _add_scores(features, theta, np.int64(1), scores)
        if len(products):
            multiply_pairs(features, blocks.pairs, products)
            _add_scores(products, theta, after_stored, scores)
        log_likelihood += _to_posteriors(scores, blocks.weights[b], top, total, sums)
        add_sums(features, scores, np.int64(1), sums)
        add_sums(products, scores, after_stored, sums)
    for f in range(width):
        sums[0, f] = totals[f]
        for c in range(1, k):
            sums[0, f] -= sums[c, f]
    return log_likelihood

"""Class densities one row at a time, on whichever cells the row holds.

This scores all rows once a fit is done, and fits the incomplete rows of a full-covariance model. With
precision Λ and missing cells m, those cells have covariance Λ_mm⁻¹ given the others, and the observed cells'
Mahalanobis distance is that of the row completed with its conditional means.
"""

import numpy as np

from clusterwise.core.latent.covariance import invert
from clusterwise.core.latent.sweep import exp_of_negative
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

LN_2PI = float(np.log(2 * np.pi))


@subroutine()
def _condition(
    precision: Array, log_dets: Array, missing: Array, count: int, conditional: Array, constants: Array
) -> None:
    """For a new pattern: the missing cells' covariances, and the observed cells' ln|2πΣ|."""
    k, d, width = precision.shape
    pivots = np.empty((k, d))
    for c in range(k):
        for a in range(count):
            for b in range(count if width > 1 else 1):
                conditional[c, a, b] = precision[c, missing[a], missing[b] if width > 1 else 0]
        invert(conditional, c, count, conditional, pivots)
        constants[c] = log_dets[c] + (d - count) * LN_2PI
        for a in range(count):
            constants[c] += np.log(pivots[c, a])


@subroutine(vector_math=True)
def visit_rows(
    numbers: Array,
    categories: Array,
    weights: Array,
    parameters: tuple,
    stats: Array,
    posteriors: Array,
    figures: Array,
) -> float:
    """Give Σ w ln density. Adds to `stats` if it has rows, and else fills `posteriors` (n, k) and `figures`.

    `categories` (n, c) holds places in the probabilities, or -1. `figures` (n, 3) gets each row's likeliest
    class, its distance from that class, and its posteriors' entropy.
    """
    log_shares, means, precision, log_dets, log_probabilities, log_modes = parameters
    k, d, width = precision.shape
    missing, count = np.zeros(d, np.int64), -1
    conditional, constants = np.empty((k, d, width)), np.empty(k)
    residuals, pull = np.empty((k, d)), np.empty(d)
    scores, distances, odds = np.empty(k), np.empty(k), np.empty(k)
    log_likelihood = 0.0
    for i in range(len(numbers)):
        found, changed = 0, False
        for j in range(d):
            if numbers[i, j] != numbers[i, j]:
                changed |= missing[found] != j
                missing[found] = j
                found += 1
        if changed or found != count:
            count = found
            _condition(precision, log_dets, missing, count, conditional, constants)
        n_observed, best = d - count, 0
        for j in range(categories.shape[1]):
            n_observed += categories[i, j] >= 0
        for c in range(k):
            squared = 0.0
            for j in range(d):
                residual = numbers[i, j] - means[c, j]
                residuals[c, j] = residual if residual == residual else 0.0
            if width == 1:
                for j in range(d):
                    squared += residuals[c, j] ** 2 * precision[c, j, 0]
            else:
                for j in range(d):
                    total = 0.0
                    for other in range(d):
                        total += precision[c, j, other] * residuals[c, other]
                    pull[j] = total
                    squared += total * residuals[c, j]
                for a in range(count):
                    shift = 0.0
                    for b in range(count):
                        shift -= conditional[c, a, b] * pull[missing[b]]
                    residuals[c, missing[a]] = shift
                    squared += shift * pull[missing[a]]
            scores[c] = log_shares[c] - (squared + constants[c]) / 2
            for j in range(categories.shape[1]):
                if categories[i, j] >= 0:
                    scores[c] += log_probabilities[c, categories[i, j]]
                    squared += 2 * (log_modes[c, j] - log_probabilities[c, categories[i, j]])
            distances[c] = squared
            best = c if scores[c] > scores[best] else best
        total, mean_score = 0.0, 0.0
        for c in range(k):
            odds[c] = exp_of_negative(scores[c] - scores[best])
            total += odds[c]
            mean_score += odds[c] * max(scores[c] - scores[best], -700.0)
        log_total = np.log(total)
        log_likelihood += weights[i] * (scores[best] + log_total)
        if not len(stats):
            for c in range(k):
                posteriors[i, c] = odds[c] / total
            figures[i, 0] = best
            figures[i, 1] = np.sqrt(max(distances[best], 0.0) * (d + categories.shape[1]) / n_observed)
            figures[i, 2] = log_total - mean_score / total
            continue
        second = stats.shape[1] - d * d
        for c in range(k):
            z = weights[i] * odds[c] / total
            stats[c, 0] += z
            for j in range(d):
                pull[j] = means[c, j] + residuals[c, j]
                stats[c, 1 + j] += z * pull[j]
                at, scaled = np.uint64(second + j * d), z * pull[j]
                for other in range(np.uint64(j + 1)):
                    stats[c, at + other] += scaled * pull[other]
            for a in range(count):
                for b in range(a + 1):
                    stats[c, second + missing[a] * d + missing[b]] += z * conditional[c, a, b]
    return log_likelihood


@kernel(
    "f8(f8[:, ::1], i8[:, ::1], f8[::1], "
    "Tuple((f8[::1], f8[:, ::1], f8[:, :, ::1], f8[::1], f8[:, ::1], f8[:, ::1])), f8[:, ::1], f8[:, ::1])"
)
def score_rows(
    numbers: Array, categories: Array, weights: Array, parameters: tuple, posteriors: Array, figures: Array
) -> float:
    return visit_rows(numbers, categories, weights, parameters, np.empty((0, 0)), posteriors, figures)

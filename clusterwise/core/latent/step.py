"""One EM step, from sufficient statistics to the next ones."""

import numpy as np

from clusterwise.core.latent.covariance import VARYING, Structure, estimate_covariances, invert
from clusterwise.core.latent.rows import LN_2PI, visit_rows
from clusterwise.core.latent.sweep import BLOCK, sweep
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array

# A variance has collapsed below this share of the variable's own, or of the widest class's.
COLLAPSED_OVERALL, COLLAPSED_AMONG_CLASSES = 1e-11, 1e-7
SMALLEST_PROBABILITY = 1e-12


@subroutine()
def workspace(data: tuple, structure: Structure, k: int) -> tuple:
    """The parameters (shares, means, covariances, probabilities), then room for what a step derives from them."""
    _, _, pairs, totals, _, _, offsets, variances, _ = data
    d = len(variances)
    width = d if structure[2] else 1
    varies = structure[0] == VARYING or structure[1] == VARYING or structure[2] == VARYING
    return (
        np.empty(k),
        np.empty((k, d)),
        np.empty((k, d, width)),
        np.empty((k, offsets[-1])),
        np.empty((k, d, width)),
        np.empty((k, d)),
        np.empty((k, len(totals))),
        np.empty((k, len(totals))),
        np.empty((len(pairs) if varies else 0, BLOCK)),
    )


@subroutine()
def maximise(data: tuple, structure: Structure, stats: Array, axes: Array, work: tuple) -> bool:
    """The M-step. False if a class is empty or has collapsed."""
    offsets, variances = data[6], data[7]
    shares, means, covariances, probabilities, precision, pivots, _, _, _ = work
    k, d, width = covariances.shape
    second, n = stats.shape[1] - d * width, 0.0
    scatter = precision  # borrowed until the inversion
    for c in range(k):
        n += stats[c, 0]
    for c in range(k):
        shares[c] = size = stats[c, 0]
        if not size > 1e-10 * n:
            return False
        for i in range(d):
            means[c, i] = stats[c, 1 + i] / size
            for j in range(i + 1 if width > 1 else 1):
                other = j if width > 1 else i
                scatter[c, i, j] = stats[c, second + i * width + j] - size * means[c, i] * means[c, other]
                if not np.isfinite(scatter[c, i, j]):
                    return False
                if width > 1:
                    scatter[c, j, i] = scatter[c, i, j]
        for variable in range(len(offsets) - 1):
            answered = 0.0
            for level in range(offsets[variable], offsets[variable + 1]):
                probabilities[c, level] = max(stats[c, 1 + d + level], size * SMALLEST_PROBABILITY)
                answered += probabilities[c, level]
            for level in range(offsets[variable], offsets[variable + 1]):
                probabilities[c, level] /= answered
    if d:
        estimate_covariances(scatter, shares, structure, axes, covariances)
    for c in range(k):
        shares[c] /= n
        invert(covariances, c, d, precision, pivots)
    for j in range(d):
        widest = 0.0
        for c in range(k):
            widest = max(widest, pivots[c, j])
        for c in range(k):
            if not pivots[c, j] > max(COLLAPSED_OVERALL * variances[j], COLLAPSED_AMONG_CLASSES * widest):
                return False
    return True


@subroutine()
def natural_parameters(work: tuple, natural: Array) -> None:
    """Laid out as the statistics are, so that their product is the complete-data log-likelihood."""
    shares, means, _, probabilities, precision, pivots, _, _, _ = work
    k, d, width = precision.shape
    second = 1 + d + probabilities.shape[1]
    for c in range(k):
        natural[c, 0] = np.log(shares[c])
        for i in range(d):
            natural[c, 1 + i] = 0.0
            for j in range(width):
                other = j if width > 1 else i
                natural[c, 1 + i] += precision[c, i, j] * means[c, other]
                natural[c, second + i * width + j] = -precision[c, i, j] * ((other < i) + (other == i) / 2)
            natural[c, 0] -= (natural[c, 1 + i] * means[c, i] + np.log(pivots[c, i]) + LN_2PI) / 2
        for level in range(probabilities.shape[1]):
            natural[c, 1 + d + level] = np.log(probabilities[c, level])


@subroutine()
def expect(data: tuple, work: tuple, natural: Array, stats: Array) -> float:
    """The E-step: fills `stats` and gives the log-likelihood of the parameters in `work` and `natural`."""
    blocks, weights, pairs, totals, loose, loose_weights, _, _, marked = data
    shares, means, covariances, probabilities, precision, pivots, theta, sums, products = work
    k, d, width = covariances.shape
    second = (
        1 + d + probabilities.shape[1]
    )  # where marks start among the features, and Σxx' among the statistics
    theta.fill(0.0)
    for c in range(k):
        for f in range(second):
            theta[c, f] = natural[c, f]
        product = 1 + blocks.shape[1]
        for i in range(d):
            for j in range(min(i + 1, width)):
                theta[c, product] = natural[c, second + i * width + j]
                product += 1
            if marked:  # a variable's part of the constant counts only where it is observed
                theta[c, second + i] = -(natural[c, 1 + i] * means[c, i] + np.log(pivots[c, i]) + LN_2PI) / 2
                theta[c, 0] -= theta[c, second + i]

    log_likelihood = sweep(blocks, weights, pairs, totals, theta, products, sums)

    stats.fill(0.0)
    for c in range(k):
        for f in range(second):
            stats[c, f] = sums[c, f]
        product = 1 + blocks.shape[1]
        for i in range(d):
            for j in range(min(i + 1, width)):
                stats[c, second + i * width + j] = sums[c, product]
                product += 1
            if marked:  # a missing cell adds its class's mean and variance
                unseen = sums[c, 0] - sums[c, second + i]
                stats[c, 1 + i] += unseen * means[c, i]
                stats[c, second + i] += unseen * (means[c, i] ** 2 + covariances[c, i, 0])
    if len(loose):
        log_shares, log_dets = np.empty(k), np.zeros(k)
        for c in range(k):
            log_shares[c] = np.log(shares[c])
            for i in range(d):
                log_dets[c] += np.log(pivots[c, i])
        none, no_categories = np.empty((0, 0)), np.empty((len(loose), 0), np.int64)
        parameters = (log_shares, means, precision, log_dets, none, none)
        log_likelihood += visit_rows(loose, no_categories, loose_weights, parameters, stats, none, none)
    return log_likelihood

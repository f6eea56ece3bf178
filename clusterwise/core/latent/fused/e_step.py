"""The mixture's E-step. A class's log density is its natural parameters η times a row's statistics:

    η = [ ln share − ½ (μ'Λμ + ln|2πΣ|) | Λμ | ln probabilities | coefficients | −½ Λ ]

With covariates, their coefficients stand in for ln share. So do a chain's probabilities, which end the others.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.latent.densities import LN_2PI, Density, Findings, RowData, visit_rows
from clusterwise.core.latent.fused.sweep import Blocks, Room, Tangent, sweep
from clusterwise.core.latent.m_step import Estimated
from clusterwise.core.numerics.exp_log import log_from_one
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array


class Packed(NamedTuple):
    blocks: Annotated[Blocks, "Blocks"]
    loose: Annotated[RowData, "RowData"]
    """The incomplete rows of a full-covariance model, whose densities are not linear in any features."""
    tangent: Annotated[Tangent, "Tangent"]


@subroutine(inline=True)
def _log_share(model: Estimated, c: int) -> float:
    return np.log(model.shares[c]) if model.has_shares else 0.0


@subroutine(vector_math=True, allocates=False)
def _fill_logs(values: Array, logs: Array) -> None:
    for i in range(len(values)):
        logs[i] = log_from_one(values[i])


@subroutine(allocates=False)
def natural_parameters(model: Estimated, natural: Array) -> None:
    means, precision = model.means, model.precision
    (k, d, width), n_categories = precision.shape, model.probabilities.shape[1]
    second = natural.shape[1] - d * width
    for c in range(k):
        linear, quadratic = natural[c, 1:], natural[c, second:]
        _fill_logs(model.pivots[c], linear)
        _fill_logs(model.probabilities[c], linear[d:])
        constant = 0.0
        for i in range(d):
            pull = 0.0
            if width == 1:
                pull = precision[c, i, 0] * means[c, i]
            else:
                for j in range(d):
                    pull += precision[c, i, j] * means[c, j]
                for j in range(d):
                    quadratic[np.uint64(i * d + j)] = -precision[c, i, j] if j < i else 0.0
            quadratic[np.uint64(i * width + min(i, width - 1))] = -precision[c, i, min(i, width - 1)] / 2
            constant += pull * means[c, i] + linear[i] + LN_2PI
            linear[i] = pull
        natural[c, 0] = _log_share(model, c) - constant / 2
        for j in range(model.coefficients.shape[1]):
            natural[c, 1 + d + n_categories + j] = model.coefficients[c, j]


@subroutine()
def e_step(
    data: Packed,
    n_varying: int,
    model: Estimated,
    natural: Array,
    room: Room,
    allowed_error: float,
    stats: Array,
) -> float:
    """Fills `stats`, and gives the log-likelihood of `model`, whose natural parameters are `natural`.

    `n_varying` is the number of numeric variables, or 0 if all classes have one covariance.
    """
    blocks, theta, sums, means, pivots = data.blocks, room.theta, room.sums, model.means, model.pivots
    k, d, width = model.covariances.shape
    second, n_chain = (
        stats.shape[1] - d * width,
        room.chances.shape[1],
    )  # where Σxx' starts among the statistics
    n_linear, marks = second - n_chain, blocks.features.shape[1] - d
    for c in range(k):
        for f in range(n_linear):
            theta[c, f] = natural[c, f]
        for f in range(n_chain):
            room.chances[c, f] = model.probabilities[c, n_linear - 1 - d + f]
        product = blocks.features.shape[1]
        for i in range(d):
            for j in range(min(i + 1, width)):
                theta[c, np.uint64(product + j)] = natural[c, np.uint64(second + i * width + j)]
            product += min(i + 1, width)
            if blocks.has_marks:  # a variable's part of the constant counts only where it is observed
                theta[c, marks + i] = -(natural[c, 1 + i] * means[c, i] + np.log(pivots[c, i]) + LN_2PI) / 2
                theta[c, 0] -= theta[c, marks + i]

    log_likelihood = sweep(blocks, data.tangent, n_varying, room, allowed_error) - model.log_normaliser[0]

    stats.fill(0.0)
    for c in range(k):
        for f in range(n_linear):
            stats[c, f] = sums[c, f]
        for f in range(n_chain):
            stats[c, n_linear + f] = room.counts[c, f]
        product = blocks.features.shape[1]
        for i in range(d):
            for j in range(min(i + 1, width)):
                stats[c, np.uint64(second + i * width + j)] = sums[c, np.uint64(product + j)]
            product += min(i + 1, width)
            if blocks.has_marks:  # a missing cell adds its class's mean and variance
                unseen = sums[c, 0] - sums[c, marks + i]
                stats[c, 1 + i] += unseen * means[c, i]
                stats[c, second + i] += unseen * (means[c, i] ** 2 + model.covariances[c, i, 0])
    if len(data.loose.weights):
        log_shares, log_dets, none = np.empty(k), np.zeros(k), np.empty((0, 0))
        for c in range(k):
            log_shares[c] = _log_share(model, c)
            for i in range(d):
                log_dets[c] += np.log(pivots[c, i])
        logs = np.empty_like(model.probabilities)
        for c in range(k):
            for level in range(logs.shape[1]):
                logs[c, level] = natural[c, 1 + d + level]
        density = Density(log_shares, model.coefficients, means, model.precision, log_dets, logs, none)
        found = Findings(none, none, none, stats.reshape((1, k, stats.shape[1])), np.empty(0, np.int64))
        log_likelihood += visit_rows(data.loose, density, found)
    return log_likelihood

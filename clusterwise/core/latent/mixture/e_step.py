"""The mixture's E-step. A class's log density is its natural parameters η times a row's statistics:

    η = [ ln share − ½ (μ'Λμ + ln|2πΣ|) | Λμ | ln probabilities | coefficients | −½ Λ ]

With covariates, their coefficients stand in for ln share.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.latent.covariance import VARYING, Structure
from clusterwise.core.latent.densities import LN_2PI, Density, Findings, RowData, visit_rows
from clusterwise.core.latent.m_step import Estimated
from clusterwise.core.latent.mixture.sweep import BLOCK, Blocks, sweep
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array


class Packed(NamedTuple):
    blocks: Annotated[Blocks, "Blocks"]
    loose: Annotated[RowData, "RowData"]
    """The incomplete rows of a full-covariance model, whose densities are not linear in any features."""


class Room(NamedTuple):
    """For the arguments of `sweep`."""

    theta: Array
    products: Array
    sums: Array


@subroutine()
def new_room(blocks: Blocks, structure: Structure, k: int) -> Room:
    varies = max(structure.volume, structure.shape, structure.orientation) == VARYING
    products = np.empty((len(blocks.pairs) if varies else 0, BLOCK))
    return Room(np.empty((k, len(blocks.totals))), products, np.empty((k, len(blocks.totals))))


@subroutine(inline=True)
def _log_share(model: Estimated, c: int) -> float:
    return 0.0 if model.coefficients.size else np.log(model.shares[c])


@subroutine()
def natural_parameters(model: Estimated, natural: Array) -> None:
    means, precision, pivots = model.means, model.precision, model.pivots
    (k, d, width), n_categories = precision.shape, model.probabilities.shape[1]
    second = natural.shape[1] - d * width
    for c in range(k):
        natural[c, 0] = _log_share(model, c)
        for i in range(d):
            natural[c, 1 + i] = 0.0
            for j in range(width):
                other = j if width > 1 else i
                natural[c, 1 + i] += precision[c, i, j] * means[c, other]
                natural[c, second + i * width + j] = -precision[c, i, j] * ((other < i) + (other == i) / 2)
            natural[c, 0] -= (natural[c, 1 + i] * means[c, i] + np.log(pivots[c, i]) + LN_2PI) / 2
        for level in range(n_categories):
            natural[c, 1 + d + level] = np.log(model.probabilities[c, level])
        for j in range(model.coefficients.shape[1]):
            natural[c, 1 + d + n_categories + j] = model.coefficients[c, j]


@subroutine()
def e_step(data: Packed, model: Estimated, natural: Array, room: Room, stats: Array) -> float:
    """Fills `stats`, and gives the log-likelihood of `model`, whose natural parameters are `natural`."""
    blocks, (theta, products, sums), means, pivots = data.blocks, room, model.means, model.pivots
    k, d, width = model.covariances.shape
    second = (
        stats.shape[1] - d * width
    )  # where Σxx' starts among the statistics, and marks among the features
    theta.fill(0.0)
    for c in range(k):
        for f in range(second):
            theta[c, f] = natural[c, f]
        product = 1 + blocks.features.shape[1]
        for i in range(d):
            for j in range(min(i + 1, width)):
                theta[c, product] = natural[c, second + i * width + j]
                product += 1
            if blocks.has_marks:  # a variable's part of the constant counts only where it is observed
                theta[c, second + i] = -(natural[c, 1 + i] * means[c, i] + np.log(pivots[c, i]) + LN_2PI) / 2
                theta[c, 0] -= theta[c, second + i]

    log_likelihood = sweep(blocks, theta, products, sums) - model.log_normaliser[0]

    stats.fill(0.0)
    for c in range(k):
        for f in range(second):
            stats[c, f] = sums[c, f]
        product = 1 + blocks.features.shape[1]
        for i in range(d):
            for j in range(min(i + 1, width)):
                stats[c, second + i * width + j] = sums[c, product]
                product += 1
            if blocks.has_marks:  # a missing cell adds its class's mean and variance
                unseen = sums[c, 0] - sums[c, second + i]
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

"""The fused E and M pass over blocks of rows.

Every class's log density is linear in a row's features (values, category indicators, observed-cell marks and
products of values), so one pass serves all models: scores = θ · features, then sums += posteriors · features'.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clusterwise.core.latent.fused.chain import Chain, over_chains
from clusterwise.core.numerics.blocks import add_sums, fill_scores
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.core.numerics.lane_exp_log import exp_of_negatives, logs_from_one
from clusterwise.core.numerics.lanes import (
    lane_routine,
    like,
    load,
    most,
    store,
    total,
    widened,
)
from clusterwise.types import Array

_ROUGH_ERROR = 4 * 2.0**-24
"""Of a float32 score, as a share of its terms' size, with room to spare."""


class Blocks(NamedTuple):
    features: Annotated[Array, "f8[:, :, ::1]"]
    """(blocks, features, BLOCK) weights, values, category indicators, covariates and any marks of observed cells."""
    rough: Annotated[Array, "f4[:, :, ::1]"]
    """The same in float32, which is twice as quick; or empty."""
    totals: Annotated[Array, "f8[::1]"]
    """Weighted sums of 1, the other features and the products."""
    sizes: Annotated[Array, "f8[::1]"]
    """How large each of those typically is in a row."""
    full: Annotated[bool, "b1"]
    """Whether the products are of all pairs of values, or only their squares."""
    has_marks: Annotated[bool, "b1"]
    chain: Annotated[Chain, "Chain"]


class Tangent(NamedTuple):
    """If it is not empty, it stands in for the rows: the sums to first order about one θ."""

    theta: Annotated[Array, "f8[:, ::1]"]
    sums: Annotated[Array, "f8[:, ::1]"]
    slopes: Annotated[Array, "f8[:, :, :, ::1]"]
    """(k − 1, varying features) twice."""


class Room(NamedTuple):
    theta: Annotated[Array, "f8[:, ::1]"]
    sums: Annotated[Array, "f8[:, ::1]"]
    scores: Annotated[Array, "f8[:, ::1]"]
    """(k or, for a chain, more, BLOCK)"""
    rough_theta: Annotated[Array, "f4[:, ::1]"]
    rough_scores: Annotated[Array, "f4[:, ::1]"]
    chances: Annotated[Array, "f8[:, ::1]"]
    """With `counts`: a chain's."""
    counts: Annotated[Array, "f8[:, ::1]"]


@lane_routine
def _to_posteriors(scores: Array, half: int, weights: Any) -> float:
    """Scores relative to class 0 become weighted posteriors. Gives Σ w ln Σ exp(score)."""
    top = like(weights, 0.0)
    for c in range(1, len(scores)):
        top = most(top, load(scores, 2 * c + half))
    all_odds = exp_of_negatives(top * -1.0)
    for c in range(1, len(scores)):
        odds = exp_of_negatives(load(scores, 2 * c + half) - top)
        store(scores, 2 * c + half, odds)
        all_odds = all_odds + odds
    scale = weights / all_odds
    for c in range(1, len(scores)):
        store(scores, 2 * c + half, load(scores, 2 * c + half) * scale)
    return total(widened(weights * (top + logs_from_one(all_odds))))


@subroutine(allocates=False)
def _over_rows(features: Array, d: int, full: bool, theta: Array, scores: Array, sums: Array) -> float:
    log_likelihood = 0.0
    for b in range(len(features) if len(theta) > 1 else 0):
        x = features[b]
        for c in range(1, len(theta)):
            fill_scores(x, d, full, theta, c, scores)
        for half in range(2):
            log_likelihood += _to_posteriors(scores, half, load(x, half))
        for c in range(1, len(theta)):
            add_sums(x, d, full, load(scores, 2 * c), load(scores, 2 * c + 1), sums, c)
    return log_likelihood


@subroutine(inline=True)
def _over(features: Array, blocks: Blocks, d: int, theta: Array, scores: Array, room: Room) -> float:
    if len(blocks.chain.bounds):
        return over_chains(
            features, blocks.chain, d, blocks.full, theta, room.chances, scores, room.sums, room.counts
        )
    return _over_rows(features, d, blocks.full, theta, scores, room.sums)


@subroutine(inline=True)
def _along_tangent(tangent: Tangent, theta: Array, sums: Array) -> None:
    slopes = tangent.slopes
    for c in range(len(slopes)):
        for f in range(slopes.shape[1]):
            sums[c + 1, f] = tangent.sums[c + 1, f]
    for c in range(len(slopes)):
        for f in range(slopes.shape[1]):
            change = theta[c + 1, f] - tangent.theta[c + 1, f]
            for e in range(len(slopes) if change else 0):
                for g in range(slopes.shape[1]):
                    sums[e + 1, g] += change * slopes[c, f, e, g]


@subroutine(inline=True)
def sweep(blocks: Blocks, tangent: Tangent, d: int, room: Room, allowed_error: float) -> float:
    """Fill `room.sums` (k, features + products) and give the log-likelihood. `room.theta` is overwritten.

    Class 0 costs nothing: the others are scored against it, and its sums are the `totals` less theirs. With d = 0,
    as when covariances are equal, all products are thereby credited to it. The rough features serve wherever
    their rounding moves the log-likelihood by less than `allowed_error`.
    """
    theta, sums, scores, rough_theta, rough_scores, chances, counts = room
    counts.fill(0.0)
    (k, width), totals, sizes = theta.shape, blocks.totals, blocks.sizes
    log_likelihood, squared_terms = 0.0, 1.0
    for f in range(width):
        log_likelihood += theta[0, f] * totals[f]
    for c in range(1, k):
        squares = 0.0
        for f in range(width):
            theta[c, f] -= theta[0, f]
            rough_theta[c, f], sums[c, f] = theta[c, f], 0.0
            squares += (theta[c, f] * sizes[f]) ** 2
        squared_terms = max(squared_terms, squares)
    if len(tangent.slopes):
        _along_tangent(tangent, theta, sums)
    elif len(blocks.rough) and _ROUGH_ERROR * np.sqrt(squared_terms * totals[0]) < allowed_error:
        log_likelihood += _over(blocks.rough, blocks, d, rough_theta, rough_scores, room)
        for c in range(k):  # parameters are rounded alike in every row, so that error would add up
            for f in range(width if c else 0):
                log_likelihood += (theta[c, f] - rough_theta[c, f]) * sums[c, f]
            for f in range(chances.shape[1]):
                log_likelihood += (1 - np.float32(chances[c, f]) / chances[c, f]) * counts[c, f]
    else:
        log_likelihood += _over(blocks.features, blocks, d, theta, scores, room)
    for f in range(width):
        sums[0, f] = totals[f]
    for c in range(1, k):
        for f in range(width):
            sums[0, f] -= sums[c, f]
    return log_likelihood

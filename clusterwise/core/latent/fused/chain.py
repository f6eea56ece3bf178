"""The fused pass for a hidden Markov model: the recursions of `hidden.forward_backward`, a person to each lane.

The chain's probabilities and counts are (k, k · (1 + matrices)). Every row begins with those of the first state, of
which it counts a k-th; then come the moves out of the row's own state. So the M-step takes them as it takes categories.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.numerics.blocks import add_sums, fill_scores
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.core.numerics.lane_exp_log import exp_of_negatives, logs_from_one
from clusterwise.core.numerics.lanes import (
    add_product,
    lane_routine,
    like,
    load,
    most,
    store,
    total,
    where,
    widened,
)
from clusterwise.types import Array


class Chain(NamedTuple):
    """People go in tiles, with one block for each step. A step with no answer weighs 0 in its block."""

    bounds: Annotated[Array, "i8[::1]"]
    """Each tile's first block, and the end of the last; empty for independent rows."""
    own_weights: Annotated[int, "i8"]
    """The feature that holds each person's weight, up to their last answer."""


def n_score_rows(chain: Chain, k: int) -> int:
    """Each step's densities and α, then β."""
    return k * (1 + 2 * np.diff(chain.bounds).max(initial=0))


@lane_routine
def _forward(steps: Array, own_weights: int, chances: Array, table: Array, half: int) -> float:
    """Turns the scores into b / c, and fills in α. Gives Σ w ln L, relative to being in class 0 throughout."""
    k, log_likelihood = len(chances), 0.0
    for t in range(len(steps)):
        densities, alphas, matrix = (
            4 * k * t + half,
            4 * k * t + 2 * k + half,
            min(k * t, chances.shape[1] - k),
        )
        answered = load(steps[t], half)
        scale = top = zero = like(answered, 0.0)
        store(table, densities, zero)
        for j in range(1, k):
            score = where(answered == 0, 0.0, load(table, densities + 2 * j))
            store(table, densities + 2 * j, score)
            top = most(top, score)
        for j in range(k):
            density, reached = exp_of_negatives(load(table, densities + 2 * j) - top), zero
            for i in range(k if t else 0):
                reached = add_product(reached, load(table, alphas - 4 * k + 2 * i), chances[i, matrix + j])
            alpha = density * (reached if t else zero + chances[0, j])
            store(table, densities + 2 * j, density)
            store(table, alphas + 2 * j, alpha)
            scale = scale + alpha
        inverse = like(scale, 1.0) / scale
        for row in range(densities, densities + 4 * k, 2):
            store(table, row, load(table, row) * inverse)
        log_likelihood += total(
            widened(load(steps[t], 2 * own_weights + half) * (top + logs_from_one(scale)))
        )
    return log_likelihood


@lane_routine
def _backward(steps: Array, own_weights: int, chances: Array, table: Array, half: int, counts: Array) -> None:
    """Turns α into γ times the answers' weights, and adds to the counts."""
    k = len(chances)
    betas = 4 * k * len(steps)
    for j in range(k):
        store(table, betas + 2 * j, 1.0)
    for t in range(len(steps) - 1, -1, -1):
        aheads, alphas, matrix = 4 * k * t + half, 4 * k * t + 2 * k + half, min(k * t, chances.shape[1] - k)
        weights = load(steps[t], 2 * own_weights + half)
        for j in range(k):
            beta = load(table, betas + 2 * j)
            gamma = load(table, alphas + 2 * j) * beta
            store(table, aheads + 2 * j, load(table, aheads + 2 * j) * beta)
            store(table, alphas + 2 * j, gamma * load(steps[t], half))
            if not t:
                first = total(gamma * weights) / k
                for i in range(k):
                    counts[i, j] += first
        for i in range(k if t else 0):
            here, beta = load(table, alphas - 4 * k + 2 * i) * weights, like(weights, 0.0)
            for j in range(k):
                onward = load(table, aheads + 2 * j) * chances[i, matrix + j]
                counts[i, matrix + j] += total(here * onward)
                beta = beta + onward
            store(table, betas + 2 * i, beta)


@subroutine(allocates=False)
def over_chains(
    features: Array,
    chain: Chain,
    d: int,
    full: bool,
    theta: Array,
    chances: Array,
    table: Array,
    sums: Array,
    counts: Array,
) -> float:
    k, log_likelihood = len(theta), 0.0
    for tile in range(len(chain.bounds) - 1):
        steps = features[chain.bounds[tile] : chain.bounds[tile + 1]]
        for t in range(len(steps)):
            for c in range(1, k):
                fill_scores(steps[t], d, full, theta, c, table[2 * k * t :])
        for half in range(2):
            log_likelihood += _forward(steps, chain.own_weights, chances, table, half)
            _backward(steps, chain.own_weights, chances, table, half, counts)
        for t in range(len(steps)):
            for c in range(1, k):
                low = 4 * k * t + 2 * k + 2 * c
                add_sums(steps[t], d, full, load(table, low), load(table, low + 1), sums, c)
    return log_likelihood

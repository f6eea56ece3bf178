"""Linear scores of a block of rows, and weighted sums over it.

A block is (features, BLOCK), with the rows' weights as its first feature and zeros past the last row. Its two sets of
vector lanes are enough to keep a CPU's multipliers busy: feature f is the sets 2f and 2f + 1. Scores and sums have
a constant in the place of the weights, and after the features the products of the first d others: their squares or,
if `full`, the lower triangle of their pairs.
"""

from typing import Any

import numpy as np

from clusterwise.core.numerics.lanes import LANES, add_product, lane_routine, like, load, store, total
from clusterwise.types import Array

BLOCK = 2 * LANES


@lane_routine
def fill_scores(x: Array, d: int, full: bool, theta: Array, c: int, scores: Array) -> None:
    """Row c of `scores`, from row c of `theta`."""
    zero = like(load(x, 0), 0.0)
    low = high = zero + theta[c, 0]
    for f in range(1, len(x)):
        low = add_product(low, load(x, 2 * f), theta[c, np.uint64(f)])
        high = add_product(high, load(x, 2 * f + 1), theta[c, np.uint64(f)])
    at = np.uint64(len(x))
    for i in range(1, d + 1):
        low_factor = high_factor = zero
        for j in range(1 if full else i, i + 1):
            low_factor = add_product(low_factor, load(x, 2 * j), theta[c, at])
            high_factor = add_product(high_factor, load(x, 2 * j + 1), theta[c, at])
            at += np.uint64(1)
        low = add_product(low, low_factor, load(x, 2 * i))
        high = add_product(high, high_factor, load(x, 2 * i + 1))
    store(scores, 2 * c, low)
    store(scores, 2 * c + 1, high)


@lane_routine
def add_sums(x: Array, d: int, full: bool, low: Any, high: Any, sums: Array, c: int) -> None:
    """To row c of `sums`, with the rows weighted by the lanes `low` and `high`."""
    sums[c, 0] += total(low + high)
    for f in range(1, len(x)):
        sums[c, np.uint64(f)] += total(add_product(low * load(x, 2 * f), high, load(x, 2 * f + 1)))
    at = np.uint64(len(x))
    for i in range(1, d + 1):
        low_factor, high_factor = low * load(x, 2 * i), high * load(x, 2 * i + 1)
        for j in range(1 if full else i, i + 1):
            sums[c, at] += total(add_product(low_factor * load(x, 2 * j), high_factor, load(x, 2 * j + 1)))
            at += np.uint64(1)

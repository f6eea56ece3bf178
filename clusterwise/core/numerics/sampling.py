"""Weights as the methods use them: for ties, and for drawing samples."""

import numpy as np

from clusterwise.types import Array


def relative_weights(weights: Array) -> Array:
    """Weights over the least one, rounded to 36 bits.

    Multiplying the weights, or repeating rows in their place, changes their last bits, and with those the
    winner of a tie. Rounding takes that away, and gives whole numbers back exactly.
    """
    if (weights == weights[0]).all():
        return np.ones(len(weights))
    floored = np.maximum(weights, weights.max() * 1e-30)
    fractions, exponents = np.frexp(floored / floored.min())
    return np.ldexp(np.rint(fractions * 2.0**36), exponents - 36)


def priority_sample(weights: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The ascending positions of `size` distinct items, with weights that make sums over them unbiased."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priorities = weights / (1 - rng.random(len(weights)))
    ranked = np.argpartition(-priorities, size)
    chosen = np.sort(ranked[:size])
    return chosen, np.maximum(weights[chosen], priorities[ranked[size]])


def draw(weights: Array, size: int, rng: np.random.Generator) -> Array:
    """Positions drawn with replacement, in proportion to weight."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative[:-1], rng.random(size) * cumulative[-1], side="right")

"""Data sets as float32 blocks (see `numerics.blocks`) in which each row weighs 1: standardized, and whitened."""

import numpy as np

from clusterwise.core.numerics.blocks import BLOCK, add_sums, fill_scores
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import add_product, lane_table, like, load, store, total
from clusterwise.core.numerics.tiles import aligned
from clusterwise.types import Array


def blocks_of(sets: Array) -> Array:
    """(count, blocks, 1 + d, BLOCK) from (count, d, n)."""
    (count, d, n), whole = sets.shape, sets.shape[2] // BLOCK
    blocks = aligned((count, -(-n // BLOCK), 1 + d, BLOCK), np.float32)
    blocks[:, :whole, 0], blocks[:, whole:] = 1, 0
    blocks[:, :whole, 1:] = sets[..., : whole * BLOCK].reshape(count, d, whole, BLOCK).swapaxes(1, 2)
    if rest := n % BLOCK:
        blocks[:, whole, 0, :rest], blocks[:, whole, 1:, :rest] = 1, sets[..., -rest:]
    return blocks


@subroutine()
def new_blocks(like_these: Array, d: int) -> Array:
    """With the same rows, and room for d variables."""
    blocks = lane_table(2 * len(like_these) * (1 + d), np.float32).reshape(len(like_these), 1 + d, BLOCK)
    for b in range(len(blocks)):
        for half in range(2):
            store(blocks[b], half, load(like_these[b], half))
    return blocks


@subroutine(allocates=False)
def standardize(x: Array, noise: Array, n: int, out: Array) -> None:
    """The z-scores of x + noise. A constant becomes 0."""
    stride = 2 * x.shape[1]
    for first in range(2, stride, 2):
        sums = squares = like(load(x, 0), 0.0)
        for start in range(0, len(x) * stride, stride):
            for half in range(2):
                values = load(x, start + first + half) + load(noise, start + first + half)
                store(out, start + first + half, values)
                sums, squares = sums + values, add_product(squares, values, values)
        mean = total(sums) / n
        variance = total(squares) / n - mean * mean  # the data's own SDs are the units, so little cancels
        scale = 1 / np.sqrt(variance) if variance > 1e-5 * (1 + mean * mean) else 0.0
        for start in range(0, len(x) * stride, stride):
            for half in range(2):
                weights = load(x, start + half)
                store(out, start + half, weights)
                store(out, start + first + half, (load(out, start + first + half) - mean) * (weights * scale))


@subroutine(allocates=False)
def whiten(x: Array, whitening: Array, out: Array) -> None:
    """`whitening` is (1 + q, 1 + d), with zeros in its first row and column."""
    for b in range(len(x)):
        for component in range(1, len(whitening)):
            fill_scores(x[b], 0, False, whitening, component, out[b])


@subroutine()
def fill_covariances(x: Array, n: int, out: Array) -> None:
    """Of centred blocks."""
    d = len(out)
    sums, at = np.zeros((1, 1 + d + d * (d + 1) // 2)), 1 + d
    for b in range(len(x)):
        add_sums(x[b], d, True, load(x[b], 0), load(x[b], 1), sums, 0)
    for i in range(d):
        for j in range(i + 1):
            out[i, j] = out[j, i] = sums[0, at] / n
            at += 1


@kernel("void(f4[:, :, :, ::1], f4[:, :, ::1], i8, f4[:, :, :, ::1], f8[:, :, ::1])")
def _standardize_all(sets: Array, noise: Array, n: int, scores: Array, correlations: Array) -> None:
    for s in range(len(sets)):
        standardize(sets[s], noise, n, scores[s])
        if len(correlations):
            fill_covariances(scores[s], n, correlations[s])


def standardized(sets: Array, noise: Array, n: int, *, correlated: bool) -> tuple[Array, Array]:
    """The z-scores of each set plus the noise, and if they are asked for the (count, d, d) correlations."""
    d = sets.shape[2] - 1
    scores, correlations = aligned(sets.shape, np.float32), np.empty((len(sets) * correlated, d, d))
    _standardize_all(sets, noise, n, scores, correlations)
    return scores, correlations

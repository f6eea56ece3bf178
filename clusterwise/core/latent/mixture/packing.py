"""Lay rows out in blocks for the fused pass."""

import numpy as np

from clusterwise.core.latent.densities import NONE, RowData
from clusterwise.core.latent.mixture.e_step import Packed
from clusterwise.core.latent.mixture.sweep import BLOCK, LANES, Blocks, add_sums, multiply_pairs
from clusterwise.core.latent.observations import Observations
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.sorting import canonical_order
from clusterwise.types import Array


@kernel("void(RowData, i8, Blocks)")
def _fill_blocks(rows: RowData, n_categories: int, blocks: Blocks) -> None:
    numbers, categories, design, weights, _ = rows
    features, d, q = blocks.features, numbers.shape[1], design.shape[1]
    products, as_class = np.empty((len(blocks.pairs), BLOCK)), np.zeros((2, BLOCK))
    sums = np.zeros((2, len(blocks.totals)))
    for b in range(len(features)):
        for lane in range(BLOCK):
            i = b * BLOCK + lane
            as_class[1, lane] = blocks.weights[b, lane] = weights[i] if i < len(weights) else 0.0
            if i >= len(weights):
                continue
            sums[1, 0] += weights[i]
            for j in range(d):
                if numbers[i, j] == numbers[i, j]:
                    features[b, j, lane] = numbers[i, j]
                    if blocks.has_marks:
                        features[b, d + n_categories + q + j, lane] = 1.0
            for j in range(categories.shape[1]):
                if categories[i, j] >= 0:
                    features[b, d + categories[i, j], lane] = 1.0
            for j in range(q):
                features[b, d + n_categories + j, lane] = design[i, j]
        multiply_pairs(features[b], blocks.pairs, products)
        add_sums(features[b], as_class, np.int64(1), sums)
        add_sums(products, as_class, 1 + features.shape[1], sums)
    for f in range(len(blocks.totals)):
        blocks.totals[f] = sums[1, f]


def pack(data: Observations, design: Array, full: bool) -> Packed:
    """`design` is (rows, q), with q = 0 without covariates."""

    def rows(chosen: Array | slice) -> RowData:
        return RowData(
            data.numbers[chosen], data.categories[chosen], design[chosen], data.weights[chosen], NONE
        )

    gaps, d, n_categories = np.isnan(data.numbers), len(data.variances), data.offsets[-1]
    has_gaps, blocked, loose = bool(gaps.any()), rows(slice(None)), np.empty(0, np.int64)
    if full and has_gaps:  # grouped by pattern, as each new pattern costs an inversion
        incomplete = gaps.sum(axis=1) > 0
        blocked, loose = rows(~incomplete), np.flatnonzero(incomplete)
        loose = loose[canonical_order(np.packbits(gaps[loose], axis=1), loose)]
    has_marks = has_gaps and not full
    pairs = np.column_stack(np.tril_indices(d)) if full else np.arange(d).repeat(2).reshape(d, 2)
    pairs = np.vstack([pairs, np.zeros((-len(pairs) % LANES, 2), np.int64)])
    width = d + n_categories + design.shape[1] + (d if has_marks else 0)
    features = np.zeros((-(-len(blocked.weights) // BLOCK), width + -width % LANES, BLOCK))
    totals = np.empty(1 + features.shape[1] + len(pairs))
    blocks = Blocks(features, np.empty((len(features), BLOCK)), pairs, totals, has_marks)
    _fill_blocks(blocked, n_categories, blocks)
    return Packed(blocks, rows(loose))

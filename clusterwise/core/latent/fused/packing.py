"""Lay rows out in blocks for the fused pass."""

import numpy as np

from clusterwise.core.latent.densities import NONE, RowData
from clusterwise.core.latent.fused.chain import Chain
from clusterwise.core.latent.fused.e_step import Packed
from clusterwise.core.latent.fused.sweep import Blocks, Tangent
from clusterwise.core.latent.observations import Observations
from clusterwise.core.numerics.blocks import BLOCK, add_sums
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import load
from clusterwise.core.numerics.sorting import canonical_order
from clusterwise.core.numerics.tiles import aligned
from clusterwise.types import Array

MAX_PADDING = 12
MAX_ROUGH_CELLS = 8_000_000
MAX_ROUGH_VARIANCE = 1e20
"""With its inverse, what keeps products well inside float32's range."""
_NO_CHAIN = Chain(np.empty(0, np.int64), 0)
_NO_TANGENT = Tangent(NONE, NONE, np.empty((0, 0, 0, 0)))


@kernel("void(RowData, i8, Blocks)")
def _fill_blocks(rows: RowData, n_categories: int, blocks: Blocks) -> None:
    numbers, categories, design, weights, _ = rows
    d, q, sums = numbers.shape[1], design.shape[1], np.zeros((1, len(blocks.totals)))
    for b in range(len(blocks.features)):
        x = blocks.features[b]
        x.fill(0.0)
        for lane in range(min(BLOCK, len(weights) - b * BLOCK)):
            i = b * BLOCK + lane
            x[0, lane] = weights[i]
            for j in range(d):
                if numbers[i, j] == numbers[i, j]:
                    x[1 + j, lane] = numbers[i, j]
                    if blocks.has_marks:
                        x[1 + d + n_categories + q + j, lane] = 1.0
            for j in range(categories.shape[1]):
                if categories[i, j] >= 0:
                    x[1 + d + categories[i, j], lane] = 1.0
            for j in range(q):
                x[1 + d + n_categories + j, lane] = design[i, j]
        add_sums(x, d, blocks.full, load(x, 0), load(x, 1), sums, 0)
    at = blocks.features.shape[1]
    for f in range(len(blocks.totals)):
        blocks.totals[f] = sums[0, f]
    for i in range(1, d + 1):
        for j in range(1 if blocks.full else i, i + 1):
            blocks.sizes[at] = blocks.sizes[i] * blocks.sizes[j]
            at += 1


def pack(data: Observations, design: Array, full: bool, chain: Chain = _NO_CHAIN) -> Packed:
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
    width = 1 + d + n_categories + design.shape[1] + (d if has_marks else 0)
    features = aligned((-(-len(blocked.weights) // BLOCK), width, BLOCK), np.float64)
    in_range = all(1 / MAX_ROUGH_VARIANCE < variance < MAX_ROUGH_VARIANCE for variance in data.variances)
    rough = aligned(
        (len(features) * (in_range and features.size <= MAX_ROUGH_CELLS), width, BLOCK), np.float32
    )
    sizes = np.ones(width + (d * (d + 1) // 2 if full else d))
    sizes[1 : 1 + d] = np.sqrt(data.variances)
    blocks = Blocks(features, rough, np.empty(len(sizes)), sizes, full, has_marks, chain)
    _fill_blocks(blocked, n_categories, blocks)
    rough[:] = features[: len(rough)]
    return Packed(blocks, rows(loose), _NO_TANGENT)


def pack_steps(data: Observations, lengths: Array, weights: Array, full: bool) -> Packed | None:
    """`data` is people's steps, in which an empty one weighs 0. None if the pass cannot take them quickly."""
    order = np.argsort(-lengths, kind="stable")
    longest = lengths[order[::BLOCK]]
    has_loose_rows = full and np.isnan(data.numbers[data.weights > 0]).any()
    if has_loose_rows or BLOCK * longest.sum() > MAX_PADDING * len(data):
        return None
    bounds, place = np.append(0, longest.cumsum()), np.argsort(order).repeat(lengths)
    times = np.arange(len(data)) - (lengths.cumsum() - lengths).repeat(lengths)
    cells, steps = (
        (bounds[place // BLOCK] + times) * BLOCK + place % BLOCK,
        np.zeros(bounds[-1] * BLOCK, np.int64),
    )
    answered, own = np.zeros((2, len(steps)))
    steps[cells], answered[cells], own[cells] = np.arange(len(data)), data.weights, weights.repeat(lengths)
    steps[answered == 0] = data.weights.argmax()  # any values will do there that add no gap
    chain = Chain(bounds, 1 + len(data.variances) + int(data.offsets[-1]))
    return pack(data.subset(steps, answered), own[:, None], full, chain)

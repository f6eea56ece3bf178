"""Lay a space out for the EM kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterwise.core.latent.sweep import BLOCK, LANES, add_sums, multiply_pairs
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.sorting import canonical_order
from clusterwise.core.numerics.tiles import writable
from clusterwise.core.space import Space
from clusterwise.types import Array

# blocks, their weights, pairs, totals, incomplete rows, their weights, category offsets, variances, has marks
PACKED = "Tuple((f8[:, :, ::1], f8[:, ::1], i8[:, ::1], f8[::1], f8[:, ::1], f8[::1], i8[::1], f8[::1], b1))"


def split_items(items: Array, n_levels: tuple[int, ...]) -> tuple[Array, Array]:
    """The numeric cells; and each category's place among all variables' categories, or -1."""
    levels = np.array(n_levels)
    if not levels.any():
        return writable(items), np.empty((len(items), 0), np.int64)
    places = items[:, levels > 0] + category_offsets(n_levels)[:-1]
    return np.ascontiguousarray(items[:, levels == 0]), np.ascontiguousarray(
        np.nan_to_num(places, nan=-1), np.int64
    )


def category_offsets(n_levels: tuple[int, ...]) -> Array:
    return np.cumsum([0, *filter(None, n_levels)])


@kernel("void(f8[:, ::1], i8[:, ::1], f8[::1], i8, i8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1])")
def _fill_blocks(
    numbers: Array,
    categories: Array,
    weights: Array,
    marks: int,
    pairs: Array,
    blocks: Array,
    spread: Array,
    sums: Array,
) -> None:
    """Fills the blocks, their weights (`spread`) and the features' totals (`sums[1]`). `marks` is 0 for none."""
    d = numbers.shape[1]
    products, as_class = np.empty((len(pairs), BLOCK)), np.zeros((2, BLOCK))
    for b in range(len(blocks)):
        for lane in range(BLOCK):
            i = b * BLOCK + lane
            as_class[1, lane] = spread[b, lane] = weights[i] if i < len(weights) else 0.0
            if i >= len(weights):
                continue
            sums[1, 0] += weights[i]
            for j in range(d):
                if numbers[i, j] == numbers[i, j]:
                    blocks[b, j, lane] = numbers[i, j]
                    if marks:
                        blocks[b, marks + j, lane] = 1.0
            for j in range(categories.shape[1]):
                if categories[i, j] >= 0:
                    blocks[b, d + categories[i, j], lane] = 1.0
        multiply_pairs(blocks[b], pairs, products)
        add_sums(blocks[b], as_class, np.int64(1), sums)
        add_sums(products, as_class, 1 + blocks.shape[1], sums)


@dataclass(frozen=True)
class Layout:
    """Items with their numbers centred, and weights that sum to the rows of the whole data."""

    numbers: Array
    categories: Array
    weights: Array
    offsets: Array
    centre: Array
    variances: Array
    full: bool

    @classmethod
    def of(cls, space: Space, full: bool) -> "Layout":
        numbers, categories = split_items(space.items, space.n_levels)
        overall = moments(numbers, space.weights)
        centre, variances = (
            np.nan_to_num(overall.mean[0]),
            np.nan_to_num(overall.squares[0] / overall.weight[0]),
        )
        offsets = category_offsets(space.n_levels)
        return cls(numbers - centre, categories, space.weights, offsets, centre, variances, full)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def packed(self) -> tuple:
        numbers, categories, weights = self.numbers, self.categories, self.weights
        d, has_gaps = numbers.shape[1], bool(np.isnan(numbers).any())
        loose = np.empty(0, np.int64)
        if self.full and has_gaps:  # grouped by pattern, as each new pattern costs an inversion
            gaps = np.isnan(numbers)
            complete = ~gaps.any(axis=1)
            loose = np.flatnonzero(~complete)
            loose = loose[canonical_order(np.packbits(gaps[loose], axis=1), loose)]
            numbers, categories, weights = numbers[complete], categories[complete], weights[complete]
        marked = has_gaps and not self.full
        pairs = np.column_stack(np.tril_indices(d)) if self.full else np.arange(d).repeat(2).reshape(d, 2)
        pairs = np.vstack([pairs, np.zeros((-len(pairs) % LANES, 2), np.int64)])
        n_features, n_blocks = d + self.offsets[-1] + d * marked, -(-len(weights) // BLOCK)
        blocks = np.zeros((n_blocks, n_features + -n_features % LANES, BLOCK))
        spread, sums = np.empty((n_blocks, BLOCK)), np.zeros((2, 1 + blocks.shape[1] + len(pairs)))
        _fill_blocks(
            numbers, categories, weights, (d + self.offsets[-1]) * marked, pairs, blocks, spread, sums
        )
        return (
            blocks,
            spread,
            pairs,
            sums[1],
            self.numbers[loose],
            self.weights[loose],
            self.offsets,
            self.variances,
            marked,
        )

    @cached_property
    def scaled(self) -> Array:
        """(m, d) z-scores, with 0 for a missing cell."""
        return np.where(np.isnan(self.numbers), 0.0, self.numbers) / np.sqrt(
            np.maximum(self.variances, 1e-300)
        )

    @cached_property
    def columns(self) -> Array:
        """(d + C, m) z-scores, then category indicators: where starts are seeded."""
        indicators = np.zeros((self.offsets[-1] + 1, len(self)))
        indicators[self.categories.T, np.arange(len(self))] = 1
        return np.ascontiguousarray(np.vstack([self.scaled.T, indicators[:-1]]))

    def sample(self, size: int, rng: np.random.Generator) -> "Layout":
        """A systematic sample, reweighted. Outlying rows are likelier, so that a small far class is seen."""
        remoteness = np.einsum("ij,ij->i", self.scaled, self.scaled) + self.numbers.shape[1] + 1
        chance = self.weights * remoteness
        passed = np.cumsum(chance)
        hits = np.searchsorted(passed, (np.arange(size) + rng.random()) * (passed[-1] / size))
        chosen, times = np.unique(hits.clip(max=len(self) - 1), return_counts=True)
        weights = times / remoteness[chosen]
        weights *= self.weights.sum() / weights.sum()
        return Layout(
            self.numbers[chosen],
            self.categories[chosen],
            weights,
            self.offsets,
            self.centre,
            self.variances,
            self.full,
        )

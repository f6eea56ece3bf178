"""Dissimilarities between the counts of runs of q states."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from clusterwise.core.distances.sequences.base import SequenceDistance, SequenceSettings
from clusterwise.core.distances.sequences.columns import length_of
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import LANES, lane_table, least, load, spread, store
from clusterwise.core.panel.sequences import ENDED, Sequences
from clusterwise.errors import InputError
from clusterwise.types import Array

_QGRAM, _COSINE, _JACCARD = range(3)
_DENSE_GRAMS = 2**14


def _gram_numbers(codes: Array, q: int) -> Array:
    """(n, L − q + 1) a small number for the gram at each position; ENDED where there is none."""
    width = codes.shape[1] - q + 1
    if width < 1:
        return np.full((len(codes), 1), ENDED, np.int32)
    base = int(codes.max()) + 2
    numbers = codes[:, :width].astype(np.int64) + 1
    for offset in range(1, q):
        numbers = numbers * base + (codes[:, offset : offset + width] + 1)
        if numbers.max() > _DENSE_GRAMS:
            numbers = np.unique(numbers, return_inverse=True)[1]
    return np.where(codes[:, q - 1 :] == ENDED, ENDED, numbers).astype(np.int32)


@kernel("f4[:, ::1](i4[:, ::1], i8, i8, i8)")
def _compare_counts(grams: Array, n_a: int, n_grams: int, measure: int) -> Array:
    """The first `n_a` rows against the rest. Those are kept as lists of grams, and these as dense counts."""
    n_b = len(grams) - n_a
    out = np.empty((n_a, n_b), np.float32)
    kinds, counts = np.empty(grams.shape, np.int32), np.empty(grams.shape, np.float64)
    n_kinds, sizes = np.zeros(len(grams), np.int64), np.zeros(len(grams), np.float64)
    tally = np.zeros(n_grams, np.int64)
    for row in range(len(grams)):
        for position in range(length_of(grams, row)):
            gram = grams[row, position]
            if tally[gram] == 0:
                kinds[row, n_kinds[row]] = gram
                n_kinds[row] += 1
            tally[gram] += 1
        for kind in range(n_kinds[row]):
            count = 1 if measure == _JACCARD else tally[kinds[row, kind]]
            counts[row, kind], tally[kinds[row, kind]] = count, 0
            sizes[row] += count * count if measure == _COSINE else count

    dense, overlaps = lane_table(n_grams, np.float64), lane_table(1, np.float64)
    for start in range(n_a, len(grams), LANES):
        others = sizes[start : start + LANES]
        for lane in range(len(others)):
            for kind in range(n_kinds[start + lane]):
                dense[kinds[start + lane, kind], lane] = counts[start + lane, kind]
        for row in range(n_a):
            overlap = spread(np.float64(0))
            for kind in range(n_kinds[row]):
                theirs, ours = load(dense, kinds[row, kind]), counts[row, kind]
                overlap = overlap + (theirs * ours if measure == _COSINE else least(theirs, ours))
            store(overlaps, 0, overlap)
            size, found = sizes[row], out[row, start - n_a : start - n_a + LANES]
            for lane in range(len(others)):
                shared, both = overlaps[0, lane], size + others[lane]
                if measure == _QGRAM or both == 0:
                    found[lane] = both - 2 * shared
                elif measure == _JACCARD:
                    found[lane] = 1 - shared / (both - shared)
                else:
                    found[lane] = 1 - shared / np.sqrt(max(size * others[lane], 1.0))
        for lane in range(len(others)):
            for kind in range(n_kinds[start + lane]):
                dense[kinds[start + lane, kind], lane] = 0
    return out


class Grams(SequenceDistance):
    """Sequences shorter than q have no grams: they are at 0 from each other, and share nothing with the rest."""

    q: int = Field(2, ge=1)
    alike = "they hold the same short runs of states, wherever those fall"
    settings = ("q",)
    measure: ClassVar[int]

    @classmethod
    def check(cls, given: SequenceSettings, alphabet: list[str], n_states: int, length: int) -> None:
        if given.q > length:
            raise InputError(
                f"q is {given.q}, but no sequence is longer than {length}. Lower q.", "trajectories.q"
            )

    def warnings(self, sequences: Sequences) -> list[str]:
        if n := np.count_nonzero(sequences.lengths < self.q):
            return [
                f"{self.dissimilarity} cannot tell apart the sequences shorter than q = {self.q}: there are {n:,}."
            ]
        return []

    def _pairs(self, a: Array, b: Array) -> Array:
        grams = _gram_numbers(np.concatenate([a, b]), self.q)
        return _compare_counts(grams, len(a), int(grams.max()) + 1, self.measure)


class GramCounts(Grams):
    """The sum of the differences in counts."""

    dissimilarity: Literal["qgram"] = "qgram"
    title = "q-gram"
    measure = _QGRAM


class GramCosine(Grams):
    dissimilarity: Literal["cosine"] = "cosine"
    title = "q-gram cosine"
    measure = _COSINE
    is_bounded = True


class GramJaccard(Grams):
    dissimilarity: Literal["jaccard"] = "jaccard"
    title = "q-gram Jaccard"
    measure = _JACCARD
    is_bounded = True

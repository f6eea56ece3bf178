"""Edit distances with unit costs."""

from typing import ClassVar, Literal

import numpy as np

from clusterwise.core.distances.sequences.base import FEW_EDITS, SequenceDistance
from clusterwise.core.distances.sequences.columns import fill_lanes, length_of
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import LANES, lane_table, least, load, spread, store, where
from clusterwise.types import Array

_FAR = 2**29


def _as_text(codes: Array) -> list[str]:
    """One character for each state. The padding becomes NUL, which NumPy strips from the end."""
    return (codes + 1).view(f"U{codes.shape[1]}").ravel().tolist()


class BitParallelEdits(SequenceDistance):
    scorer: ClassVar[str]
    """Its name in `rapidfuzz.distance`."""

    def _pairs(self, a: Array, b: Array) -> Array:
        from rapidfuzz import distance, process

        scorer = getattr(distance, self.scorer).distance
        return process.cdist(_as_text(a), _as_text(b), scorer=scorer, dtype=np.float32)


class CommonSubsequence(BitParallelEdits):
    """Insertions and deletions."""

    dissimilarity: Literal["lcs"] = "lcs"
    title = "longest common subsequence"
    alike = "they pass through the same states in the same order, whenever that is"
    scorer = "Indel"


class Levenshtein(BitParallelEdits):
    """Insertions, deletions and substitutions."""

    dissimilarity: Literal["lv"] = "lv"
    title = "Levenshtein"
    alike = FEW_EDITS
    scorer = "Levenshtein"


class StringAlignment(BitParallelEdits):
    """As `lv`, with swaps of neighbours."""

    dissimilarity: Literal["osa"] = "osa"
    title = "optimal string alignment"
    alike = FEW_EDITS
    scorer = "OSA"


@kernel("f4[:, ::1](i4[:, ::1], i4[:, ::1])")
def _damerau(a: Array, b: Array) -> Array:
    """Lowrance and Wagner's recurrence in linear space.

    With unit costs a swap pays only if its two states are neighbours in a or in b. So it is enough to carry,
    for each column and along the row, the cost before the last match less the position of that match.
    """
    out = np.empty((len(a), len(b)), np.float32)
    width = b.shape[1]
    columns, lengths = lane_table(width, np.int32), lane_table(1, np.int32)
    last, before_last = lane_table(width + 1, np.int32), lane_table(width + 1, np.int32)
    column_match = lane_table(width + 1, np.int32)
    far = spread(np.int32(_FAR))
    for start in range(0, len(b), LANES):
        longest = fill_lanes(b, start, columns, lengths)
        for row in range(len(a)):
            for j in range(longest + 1):
                store(last, j, j)
                store(before_last, j, far)
                store(column_match, j, far)
            for i in range(1, length_of(a, row) + 1):
                state, earlier_state = a[row, i - 1], a[row, i - 2] if i > 1 else -2
                left, diagonal, past_diagonal = spread(np.int32(i)), load(last, 0), far
                row_match, two_up_left, matched_left = far, load(before_last, 0), far == 0
                store(last, 0, left)
                store(before_last, 0, diagonal)
                for j in range(1, longest + 1):
                    other, up, above_match = load(columns, j - 1), load(last, j), load(column_match, j)
                    matched = other == state
                    best = least(up + 1, where(matched, diagonal, diagonal + 1))
                    best = where(matched_left, least(best, above_match + i), best)
                    best = where(other == earlier_state, least(best, row_match + j), best)
                    left = least(best, left + 1)
                    store(column_match, j, where(matched, past_diagonal - i, above_match))
                    row_match = where(matched, two_up_left - j, row_match)
                    two_up_left, matched_left = load(before_last, j), matched
                    past_diagonal, diagonal = diagonal, up
                    store(before_last, j, up)
                    store(last, j, left)
            for lane in range(min(LANES, len(b) - start)):
                out[row, start + lane] = last[lengths[0, lane], lane]
    return out


class DamerauLevenshtein(SequenceDistance):
    """As `osa`, but swapped states may be edited again."""

    dissimilarity: Literal["dl"] = "dl"
    title = "Damerau–Levenshtein"
    alike = FEW_EDITS

    def _pairs(self, a: Array, b: Array) -> Array:
        return _damerau(a, b)

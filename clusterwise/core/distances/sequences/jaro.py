"""The Jaro–Winkler distance as stringdist defines it. RapidFuzz rounds half transpositions down."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from clusterwise.core.distances.sequences.base import SequenceDistance
from clusterwise.core.distances.sequences.columns import fill_lanes, length_of
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import LANES, lane_table, least, load, most, spread, store, where
from clusterwise.types import Array

_BITS = 32
_PREFIX = 4


@subroutine(inline=True)
def _bits_from(first: Any) -> Any:
    """In each lane, a word with the bits from `first` upward."""
    return where(first > _BITS - 1, 0, spread(np.int32(-1)) << least(most(first, 0), _BITS - 1))


@subroutine(inline=True)
def _lowest_bit(word: Any) -> Any:
    return word & (spread(np.int32(0)) - word)


@subroutine()
def _flip_places(places: Array, columns: Array, n_words: int) -> None:
    """Set, or clear again, the bit of each position in the words of the state that is there."""
    for position in range(len(columns)):
        for lane in range(LANES):
            if columns[position, lane] >= 0:
                places[columns[position, lane] * n_words + position // _BITS, lane] ^= 1 << position % _BITS


@kernel("f4[:, ::1](i4[:, ::1], i4[:, ::1], i8, f8)")
def _jaro_winkler(a: Array, b: Array, n_states: int, p: float) -> Array:
    """d = (1 − (m/|a| + m/|b| + (m − t)/m)/3)(1 − p × prefix), for m matches of which 2t are out of order.

    Positions in b are bits, so a state's first free match within reach is the lowest bit of a word.
    """
    out = np.empty((len(a), len(b)), np.float32)
    width = b.shape[1]
    n_words = (width + _BITS - 1) // _BITS
    columns, lengths = lane_table(width, np.int32), lane_table(1, np.int32)
    places, taken = lane_table(n_states * n_words, np.int32), lane_table(n_words, np.int32)
    found_at, reaches = lane_table(width, np.int32), lane_table(1, np.int32)
    tallies = lane_table(3, np.int32)
    zero = spread(np.int32(0))
    for start in range(0, len(b), LANES):
        longest = fill_lanes(b, start, columns, lengths)
        _flip_places(places, columns, n_words)
        for lane in range(LANES):
            reaches[0, lane] = max(lengths[0, lane] // 2 - 1, 0)
        for row in range(len(a)):
            length = length_of(a, row)
            reach, widest = most(load(reaches, 0), length // 2 - 1), max(length, longest) // 2
            for word in range(n_words):
                store(taken, word, zero)
            matches = zero
            for i in range(length):
                found = zero
                for word in range(max(i - widest, 0) // _BITS, min((i + widest) // _BITS + 1, n_words)):
                    here = zero + (i - word * _BITS)
                    window = _bits_from(here - reach) ^ _bits_from(here + reach + 1)
                    free = load(places, a[row, i] * n_words + word) & (load(taken, word) ^ -1) & window
                    bit = where(found == 0, _lowest_bit(free), zero)
                    store(taken, word, load(taken, word) ^ bit)
                    found = found ^ bit
                store(found_at, i, found)
                matches = where(found == 0, matches, matches + 1)
            in_order = zero
            for i in range(length):
                wanted = load(found_at, i)
                for word in range(n_words):
                    bit = where(wanted == 0, zero, _lowest_bit(load(taken, word)))
                    store(taken, word, load(taken, word) ^ bit)
                    agreed = bit & load(places, a[row, i] * n_words + word)
                    in_order = where(agreed == 0, in_order, in_order + 1)
                    wanted = where(bit == 0, wanted, zero)
            prefix = zero
            for i in range(min(length, _PREFIX)):
                prefix = where(load(columns, i) == a[row, i], where(prefix == i, prefix + 1, prefix), prefix)
            store(tallies, 0, matches)
            store(tallies, 1, in_order)
            store(tallies, 2, prefix)
            distances = out[row, start : start + LANES]
            for lane in range(len(distances)):
                m = np.float64(tallies[0, lane])
                similarity = (m / length + m / lengths[0, lane] + (m + tallies[1, lane]) / (2 * m)) / 3
                distances[lane] = (1 - similarity) * (1 - p * tallies[2, lane]) if m > 0 else 1.0
        _flip_places(places, columns, n_words)
    return out


class JaroWinkler(SequenceDistance):
    dissimilarity: Literal["jw"] = "jw"
    p: float = Field(0.1, ge=0, le=0.25)
    title = "Jaro–Winkler"
    alike = "they hold the same states at nearby times, above all at the start"
    settings = ("p",)
    is_bounded = True

    def _pairs(self, a: Array, b: Array) -> Array:
        return _jaro_winkler(a, b, int(max(a.max(), b.max())) + 1, self.p)

"""Lay sequences out in vector lanes, so that a kernel compares one with LANES others at a time.

A dynamic programme has no parallelism along a row, but the same cell of many pairs is independent.
"""

from clusterwise.core.numerics.kernels import subroutine
from clusterwise.core.numerics.lanes import LANES
from clusterwise.types import Array


@subroutine()
def length_of(sequences: Array, row: int) -> int:
    length = sequences.shape[1]
    while length > 0 and sequences[row, length - 1] < 0:
        length -= 1
    return length


@subroutine()
def fill_lanes(sequences: Array, start: int, columns: Array, lengths: Array) -> int:
    """Put LANES sequences from `start` on into the columns, and give the longest length.

    Lanes past the last sequence repeat it.
    """
    longest = 0
    for lane in range(LANES):
        row = min(start + lane, len(sequences) - 1)
        lengths[0, lane] = length_of(sequences, row)
        longest = max(longest, lengths[0, lane])
        for position in range(sequences.shape[1]):
            columns[position, lane] = sequences[row, position]
    return longest

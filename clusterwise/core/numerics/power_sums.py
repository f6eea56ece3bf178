"""All that a comparison of cells needs of one column, in one pass over its rows."""

import numpy as np

from clusterwise.core.numerics.kernels import kernel
from clusterwise.types import Array

COUNT, ORIGIN, FOURTH_POWERS, WEIGHTED, SQUARE_WEIGHTED, N_SUMS = 0, 1, 2, 3, 7, 12
"""Places among a bin's sums: the rows; its first value; Σw⁴; Σw dʲ for j to 3; Σw² dʲ for j to 4."""


@kernel("void(f8[::1], i8[::1], f8[::1], f8[:, :, ::1])")
def add_power_sums(values: Array, cells: Array, weights: Array, sums: Array) -> None:
    """`sums` is (cells, bins, N_SUMS). A row with a NaN, or a negative cell, is left out.

    With one bin, d is a value less the cell's first, so equal values have no spread at all. With several, a
    value is the number of its bin, and d is 0.
    """
    is_binned = sums.shape[1] > 1
    for i in range(len(values)):
        value, cell, weight = values[i], cells[i], weights[i]
        if cell < 0 or value != value:
            continue
        place, square = np.int64(value) if is_binned else 0, weight * weight
        if sums[cell, place, COUNT] == 0:
            sums[cell, place, ORIGIN] = value
        sums[cell, place, COUNT] += 1
        sums[cell, place, FOURTH_POWERS] += square * square
        sums[cell, place, WEIGHTED] += weight
        sums[cell, place, SQUARE_WEIGHTED] += square
        if not is_binned:
            power = d = value - sums[cell, place, ORIGIN]
            for j in range(1, 4):
                sums[cell, place, WEIGHTED + j] += weight * power
                sums[cell, place, SQUARE_WEIGHTED + j] += square * power
                power *= d
            sums[cell, place, SQUARE_WEIGHTED + 4] += square * power

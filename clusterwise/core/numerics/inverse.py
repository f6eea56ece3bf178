"""Inverses of small positive definite matrices, inside kernels, by the sweep operator (Goodnight, 1979)."""

import numpy as np

from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array


@subroutine(allocates=False)
def invert(matrices: Array, m: int, size: int, out: Array, pivots: Array) -> None:
    """Invert the leading size × size part of matrix m. A matrix of one column stands for a diagonal one.

    `pivots[m]` gets each variable's variance given those before it; their product is the determinant.
    """
    if matrices.shape[2] == 1:
        for i in range(size):
            pivots[m, i], out[m, i, 0] = matrices[m, i, 0], 1 / matrices[m, i, 0]
        return
    n, own = np.uint64(size), np.uint64(m)
    for i in range(n):
        for j in range(n):
            out[own, i, j] = matrices[own, i, j]
    for p in range(n):
        pivots[own, p] = out[own, p, p]
        inverse, out[own, p, p] = 1 / out[own, p, p], 1.0
        for j in range(n):
            out[own, p, j] *= inverse
        for i in range(n):
            if i != p:
                factor = out[own, i, p]
                for j in range(n):
                    out[own, i, j] -= factor * out[own, p, j]
                out[own, i, p] = -factor * inverse

"""How the fused pass's sums change with θ, so that a derivative of the EM step needs no pass of its own.

With posteriors z and features φ, the derivative of class c's sums by θ_e is Σ w z_c (1[c = e] − z_e) φφ'.
"""

from itertools import combinations

import numpy as np
from scipy.special import softmax

from clusterwise.core.latent.fused.sweep import Blocks, Room, Tangent
from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.blocks import BLOCK
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.types import Array

MAX_CELLS_AT_ONCE = 500_000
MAX_PIECES = 8
NEGLIGIBLE = 1e-13
"""For z_c z_e."""


def tangent_of(blocks: Blocks, d: int, room: Room) -> Tangent:
    """About the θ of the last pass in `room`. `d` is as that pass had it."""
    a, b = np.tril_indices(d) if blocks.full else np.diag_indices(d)
    k, width = len(room.theta), blocks.features.shape[1] + len(a)
    theta = np.vstack([np.zeros(width), room.theta[1:, :width]])

    def slopes_in(features: Array) -> Array:
        slopes = np.zeros((k, k, width, width))
        for some in spans(len(features), 1 + MAX_CELLS_AT_ONCE // (width * BLOCK)):
            columns = np.hstack(list(features[some]))
            weights, columns[0] = columns[0].copy(), 1
            columns = np.vstack([columns, columns[1 + a] * columns[1 + b]])
            z, rows = softmax(theta @ columns, axis=0), np.ascontiguousarray(columns.T)
            for c, e in combinations(range(k), 2):
                shared = np.flatnonzero(z[c] * z[e] > NEGLIGIBLE)
                rooted = rows[shared]
                rooted *= np.sqrt(weights[shared] * z[c, shared] * z[e, shared])[:, None]
                slopes[c, e] -= rooted.T @ rooted
        return slopes

    size = max(len(blocks.features) // MAX_PIECES, MAX_CELLS_AT_ONCE // (width * BLOCK)) + 1
    pieces = [blocks.features[piece] for piece in spans(len(blocks.features), size)]
    with single_threaded_blas():
        slopes = sum(parallel_map(slopes_in, pieces), np.zeros((k, k, width, width)))
    slopes += slopes.swapaxes(0, 1)
    slopes[range(k), range(k)] = -slopes.sum(axis=1)
    return Tangent(room.theta, room.sums, np.ascontiguousarray(slopes[1:, 1:].swapaxes(1, 2)))

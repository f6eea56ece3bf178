"""Quick k-means into two to four groups. Labels are float32 (blocks, BLOCK), and −1 past the last row."""

import numpy as np

from clusterwise.core.evidence.scaling import new_blocks, whiten
from clusterwise.core.numerics.blocks import BLOCK, add_sums, fill_scores
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import lane_routine, lane_table, like, load, most, store, where
from clusterwise.types import Array

MAX_GROUPS = 4
MAX_SIGNS = 15


@lane_routine
def _add_members(x: Array, labels: Array, b: int, k: int, sums: Array) -> None:
    """For every group but the first."""
    zero = like(load(x, 0), 0.0)
    for c in range(1, k):
        low, high = where(load(labels, 2 * b) == c, 1.0, zero), where(load(labels, 2 * b + 1) == c, 1.0, zero)
        add_sums(x, 0, False, low, high, sums, c)


@subroutine(allocates=False)
def _to_centres(sums: Array, k: int, n: int) -> float:
    """Each group's sums of centred data become its size, then its means. Gives the sum of squares between."""
    sums[0, 0], between = n, 0.0
    for c in range(1, k):
        for j in range(sums.shape[1]):
            sums[0, j] -= sums[c, j]
    for c in range(k):
        size, squares = sums[c, 0], 0.0
        scale = 1 / max(size, 1)
        for j in range(1, sums.shape[1]):
            sums[c, j] *= scale
            squares += sums[c, j] * sums[c, j]
        between += size * squares
    return between


@subroutine(allocates=False)
def fill_centres(x: Array, labels: Array, k: int, n: int, centres: Array) -> None:
    """(MAX_GROUPS, 1 + d) each group's size, then its means."""
    centres.fill(0.0)
    for b in range(len(x)):
        _add_members(x[b], labels, b, k, centres)
    _to_centres(centres, k, n)


@subroutine(allocates=False)
def _lloyd(
    x: Array, k: int, n: int, centres: Array, labels: Array, iterations: int, leads: Array, theta: Array
) -> float:
    """Improve `centres` and `labels` in place; gives the sum of squares between the groups."""
    between = -1.0
    for _ in range(iterations):
        for c in range(1, k):  # how much nearer a row is to centre c than to centre 0
            offset = 0.0
            for j in range(1, x.shape[1]):
                theta[c, j] = centres[c, j] - centres[0, j]
                offset -= (centres[c, j] - centres[0, j]) * (centres[c, j] + centres[0, j]) / 2
            theta[c, 0] = offset
        centres.fill(0.0)
        for b in range(len(x)):
            block = x[b]
            for c in range(1, k):
                fill_scores(block, 0, False, theta, c, leads)
            for half in range(2):
                label = best = like(load(block, half), 0.0)
                for c in range(1, k):
                    lead = load(leads, 2 * c + half)
                    label, best = where(lead > best, c, label), most(lead, best)
                store(labels, 2 * b + half, where(load(block, half) == 0, -1.0, label))
            _add_members(block, labels, b, k, centres)
        before, between = between, _to_centres(centres, k, n)
        if between == before:
            break
    return between


@subroutine()
def _best_of(x: Array, k: int, n: int, starts: Array, screening: int, finishing: int, labels: Array) -> float:
    leads, theta = lane_table(2 * MAX_GROUPS, np.float32), np.empty((MAX_GROUPS, x.shape[1]), np.float32)
    best, highest = 0, -1.0
    for start in range(len(starts)):
        between = _lloyd(x, k, n, starts[start], labels, screening, leads, theta)
        if between > highest:
            best, highest = start, between
    return _lloyd(x, k, n, starts[best], labels, finishing, leads, theta)


@kernel(
    "void(f4[:, :, :, ::1], f4[:, :, :, ::1], f4[:, :, ::1], i8, i8[:, :, ::1], f8[:, ::1], f4[:, :, :, ::1])"
)
def split(
    scores: Array, jittered: Array, whitenings: Array, n: int, rows: Array, fits: Array, partitions: Array
) -> None:
    """k-means on the z-scores, then 2-means on whitened data, which finds groups under a general factor.

    The first sets out from the given `rows`; the second from the signs of some variables, and of each component.
    """
    d, q, two = (
        scores.shape[2] - 1,
        whitenings.shape[1] - 1,
        np.int64(2),
    )  # a literal would compile its callees again
    white, n_variables = new_blocks(scores[0], q), min(d, MAX_SIGNS)
    starts, white_starts = (
        np.empty((rows.shape[1], MAX_GROUPS, 1 + d)),
        np.empty((n_variables + q, MAX_GROUPS, 1 + q)),
    )
    for s in range(len(scores)):
        for place in range(len(rows)):
            for start in range(len(starts)):
                for c in range(MAX_GROUPS):
                    b, lane = divmod(rows[place, start, c], BLOCK)
                    for j in range(1 + d):
                        starts[start, c, j] = scores[s, b, j, lane]
            between = _best_of(
                scores[s], place + 2, n, starts, np.int64(5), np.int64(20), partitions[s, place]
            )
            fits[s, place] = between / (n * d)
        whiten(jittered[s], whitenings[s], white)
        labels = partitions[s, len(rows)]
        for start in range(len(white_starts)):
            x, j = white, 1 + start - n_variables
            if start < n_variables:
                x, j = jittered[s], 1 + start * (d - 1) // max(n_variables - 1, 1)
            for b in range(len(x)):
                for lane in range(BLOCK):
                    labels[b, lane] = x[b, j, lane] > 0
            fill_centres(white, labels, two, n, white_starts[start])
        _best_of(white, two, n, white_starts, np.int64(3), np.int64(15), labels)

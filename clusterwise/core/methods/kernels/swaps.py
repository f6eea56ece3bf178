"""Kaufman and Rousseeuw's BUILD and SWAP, with weights.

The rows of the matrix are the points to serve and its columns the candidate medoids. A table holds the cost
of every possible swap (Schubert and Rousseeuw's FastPAM1), and after a swap only the rows whose two nearest
medoids changed are read again.
"""

import numpy as np

from clusterwise.core.distances.matrices import matrix_kernel
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.core.numerics.lanes import lane_routine
from clusterwise.types import Array

_OWNER, _NEAREST, _SECOND = range(3)


@subroutine()
def _rank(to_medoids: Array, weights: Array, swapping: bool, ranks: Array) -> float:
    """Fill in each point's medoid and its two least distances, and give the total cost."""
    owner, nearest, second = ranks[_OWNER], ranks[_NEAREST], ranks[_SECOND]
    for i in range(len(weights)):
        owner[i], nearest[i], second[i] = 0.0, np.inf, np.inf
    for medoid in range(len(to_medoids)):
        for i in range(len(weights)):
            gap, least, next_least, former = to_medoids[medoid, i], nearest[i], second[i], owner[i]
            larger = least if gap < least else gap
            second[i] = larger if larger < next_least else next_least
            owner[i] = medoid if gap < least else former
            nearest[i] = gap if gap < least else least
    cost = 0.0
    for i in range(len(weights)):
        cost += weights[i] * nearest[i]
        if not swapping:  # BUILD removes no medoid, so a change of runner-up is no change
            second[i] = nearest[i]
    return cost


@lane_routine
def _term(gap: float, weight: float, nearest: float, second: float) -> tuple[float, float]:
    kept = gap if gap < nearest else nearest
    return weight * kept, weight * ((gap if gap < second else second) - kept)


@subroutine()
def _tally(
    matrix: Array,
    weights: Array,
    sign: float,
    ranks: Array,
    chosen: Array,
    with_added: Array,
    on_removal: Array,
) -> None:
    """Add the chosen points' cost if each candidate joined, and the further cost if their medoid then left.

    Four points of one medoid go at a time, so the table is written a quarter as often.
    """
    members = np.empty(len(weights) + 1, np.int64)
    for owner in range(len(on_removal)):
        count, further = 0, on_removal[owner]
        for i in range(len(weights)):
            members[count] = i
            count += chosen[i] & (ranks[_OWNER, i] == owner)
        for at in range(0, count, 4):
            a, b, c, d = (
                members[at],
                members[min(at + 1, count - 1)],
                members[min(at + 2, count - 1)],
                members[min(at + 3, count - 1)],
            )
            of_a = sign * weights[a], ranks[_NEAREST, a], ranks[_SECOND, a]
            of_b = sign * weights[b] * (b != a), ranks[_NEAREST, b], ranks[_SECOND, b]
            of_c = sign * weights[c] * (c != b), ranks[_NEAREST, c], ranks[_SECOND, c]
            of_d = sign * weights[d] * (d != c), ranks[_NEAREST, d], ranks[_SECOND, d]
            for j in range(len(with_added)):
                w, x = (
                    _term(matrix[a, j], of_a[0], of_a[1], of_a[2]),
                    _term(matrix[b, j], of_b[0], of_b[1], of_b[2]),
                )
                y, z = (
                    _term(matrix[c, j], of_c[0], of_c[1], of_c[2]),
                    _term(matrix[d, j], of_d[0], of_d[1], of_d[2]),
                )
                with_added[j] += (w[0] + x[0]) + (y[0] + z[0])
                further[j] += (w[1] + x[1]) + (y[1] + z[1])


@subroutine()
def _cheapest(with_added: Array, on_removal: Array, medoids: Array, swapping: bool) -> tuple[float, int, int]:
    """The cost after the best step, the place that it fills, and the candidate that fills it."""
    least, best_place, best = np.inf, 0, 0
    for place in range(len(medoids) if swapping else 1):
        for candidate in range(len(with_added)):
            cost = with_added[candidate] + (on_removal[place, candidate] if swapping else 0.0)
            if cost < least:
                taken = False
                for medoid in medoids:
                    taken |= medoid == candidate
                if not taken:
                    least, best_place, best = cost, place, candidate
    return least, best_place if swapping else len(medoids), best


@matrix_kernel("float64({matrix}, float64[::1], int64[::1], boolean)")
def improve(matrix: Array, weights: Array, medoids: Array, swapping: bool) -> float:
    """Fill `medoids` greedily; or, if `swapping`, make the best swap until none gains. Gives the cost."""
    (n, n_candidates), k = matrix.shape, len(medoids)
    to_medoids, ranks, tallied = np.empty((k, n)), np.empty((3, n)), np.zeros((3, n))
    with_added, on_removal = np.empty(n_candidates), np.empty((k, n_candidates))
    filled = k if swapping else 0
    for place in range(filled):
        for i in range(n):
            to_medoids[place, i] = matrix[i, medoids[place]]
    stale, previous, steps = np.empty(n, np.bool_), np.inf, 0
    while True:
        cost = _rank(to_medoids[:filled], weights, swapping, ranks)
        if (not swapping and filled == k) or (swapping and not cost < previous):
            return cost
        n_stale = 0
        for i in range(n):
            stale[i] = (
                (ranks[0, i] != tallied[0, i])
                | (ranks[1, i] != tallied[1, i])
                | (ranks[2, i] != tallied[2, i])
            )
            n_stale += stale[i]
        if steps == 0 or 2 * n_stale > n:
            with_added.fill(0.0)
            on_removal.fill(0.0)
            stale.fill(True)
        else:
            _tally(matrix, weights, -1.0, tallied, stale, with_added, on_removal)
        _tally(matrix, weights, 1.0, ranks, stale, with_added, on_removal)
        ranks, tallied, previous, steps = tallied, ranks, cost, steps + 1
        least, place, candidate = _cheapest(with_added, on_removal, medoids[:filled], swapping)
        if swapping and not least < cost * (1 - 1e-12):
            return cost
        medoids[place], filled = candidate, max(filled, place + 1)
        for i in range(n):
            to_medoids[place, i] = matrix[i, candidate]

"""Divisive clustering, as `diana` in R's cluster package."""

from typing import Literal

import numpy as np

from clusterwise.core.distances.matrices import check_memory, matrix_kernel, out_of_memory
from clusterwise.core.methods.base import Fits, Method
from clusterwise.core.methods.families import OnRows, OnSequences
from clusterwise.core.methods.kernels.merges import cut_each, tree_of
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.tiles import writable
from clusterwise.core.space import Space
from clusterwise.types import Array


@subroutine(vector_math=True)
def _measure(matrix: Array, members: Array, rows: Array, totals: Array) -> float:
    """Fill in each member's summed distance to the cluster's rows, and give its diameter."""
    diameter = 0.0
    for i in range(len(members)):
        line, total = matrix[members[i]], 0.0
        for j in range(len(members)):
            gap = line[np.uint64(members[j])]
            total += rows[j] * gap
            if gap > diameter:
                diameter = gap
        totals[i] = total
    return diameter


@subroutine()
def _splinter(matrix: Array, members: Array, staying: Array, totals: Array) -> int:
    """Move the most remote row out, then one by one each that is on average nearer to those that left.

    `staying` counts each member's rows that have not moved. The answer is the member that left first.
    """
    size, n_staying, n_gone, founder = len(members), 0.0, 0.0, 0
    to_gone = np.zeros(size)
    for i in range(size):
        n_staying += staying[i]
        if totals[i] > totals[founder] * (1 + 1e-12):
            founder = i
    mover = founder
    while mover >= 0:
        staying[mover] -= 1
        n_staying, n_gone = n_staying - 1, n_gone + 1
        if n_staying == 1:
            break
        line, mover, largest = matrix[members[mover]], -1, 0.0
        per_staying, per_gone = 1 / (n_staying - 1), 1 / n_gone
        for i in range(size):
            to_gone[i] += line[np.uint64(members[i])]
            pull = (totals[i] - to_gone[i]) * per_staying - to_gone[i] * per_gone
            if pull > largest + 1e-12 * totals[i] * per_staying and staying[i] > 0:
                mover, largest = i, pull
    return founder


@matrix_kernel("float64[:, ::1]({matrix}, float64[::1])")
def _divide(matrix: Array, counts: Array) -> Array:
    """(m − 1, 3) joins that undo the splits, each cluster after its parts. A height is a diameter."""
    m = len(counts)
    joins, order, pending = np.empty((m - 1, 3)), np.empty(m, np.int64), np.empty((m, 2), np.int64)
    staying, totals, leaving = np.empty(m), np.empty(m), np.empty(m, np.int64)
    for i in range(m):
        order[i] = i
    pending[0, 0], pending[0, 1], n_pending = 0, m, 1
    for step in range(m - 2, -1, -1):
        n_pending -= 1
        start, stop = pending[n_pending, 0], pending[n_pending, 1]
        members = order[start:stop]
        for i in range(len(members)):
            staying[i] = counts[members[i]]
        diameter = _measure(matrix, members, staying, totals)
        founder = _splinter(matrix, members, staying, totals)
        n_kept, n_leaving = 0, 0
        for i in range(len(members)):
            # Equal rows stay together, on the side that most of them took.
            leaves = i == founder or 2 * staying[i] < counts[members[i]]
            if leaves and n_leaving < len(members) - 1:
                leaving[n_leaving], n_leaving = members[i], n_leaving + 1
            else:
                members[n_kept], n_kept = members[i], n_kept + 1
        for i in range(n_leaving):
            members[n_kept + i] = leaving[i]
        joins[step, 0], joins[step, 1], joins[step, 2] = members[0], members[n_kept], diameter
        for low, high in ((start, start + n_kept), (start + n_kept, stop)):
            if high - low > 1:
                pending[n_pending, 0], pending[n_pending, 1] = low, high
                n_pending += 1
    return joins


class Divisive(Method):
    """Hierarchical clustering from the top: splits the widest cluster in two, again and again (DIANA)."""

    method: Literal["divisive"] = "divisive"

    title = "divisive hierarchical clustering"
    assumes = "Nested, compact clusters, with the broadest division the clearest."
    # A split moves one row at a time and averages over the other rows, so it needs to count them.
    takes_weights = False

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        check_memory("divisive", n_items, 8 * n_items**2, memory, "pam")

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        try:
            joins = _divide(space.matrix, writable(space.counts))
        except MemoryError:
            return dict.fromkeys(ks, out_of_memory(len(space)))
        return cut_each(tree_of(joins, by_height=True), ks)


class RowDivisive(Divisive, OnRows):
    __doc__ = Divisive.__doc__


class TrajectoryDivisive(Divisive, OnSequences):
    __doc__ = Divisive.__doc__

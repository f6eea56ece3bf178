"""What becomes of the empty cells before the end of a sequence. Fitting and scoring share this."""

import numpy as np

from clusterwise.core.prepare.options import GapRule
from clusterwise.types import Array

EMPTY = -1
GAP_STATE = "(missing)"


def find_gaps(cells: Array) -> Array:
    """(n, L) the empty cells that have a state after them. A late start is a gap too."""
    filled = cells != EMPTY
    return ~filled & np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1]


def mend_gaps(cells: Array, gaps: Array, rule: GapRule, gap_code: int) -> None:
    """Apply the rule in place. Before a first state there is nothing to carry, so those cells stay gaps."""
    rows = np.flatnonzero(gaps.any(axis=1))
    part, holes = cells[rows], gaps[rows]
    if rule == "close":
        cells[rows] = np.take_along_axis(part, np.argsort(part == EMPTY, axis=1, kind="stable"), axis=1)
        return
    part[holes] = gap_code
    for position in range(1, cells.shape[1] if rule == "carry" else 0):
        np.copyto(part[:, position], part[:, position - 1], where=holes[:, position])
    cells[rows] = part


def by_visit(person: Array, time: Array) -> Array:
    """Each row's place among its person's rows, from 0: gaps closed without a column for every time."""
    order = np.lexsort((time, person))
    visits = np.empty(len(order), np.int64)
    visits[order] = np.arange(len(order)) - np.searchsorted(person[order], person[order])
    return visits

"""Read new people's rows as the fitted ones were read. A fault stops only its own rows."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.core.panel.alphabet import factorize
from clusterwise.core.panel.gaps import EMPTY, by_visit, find_gaps, mend_gaps
from clusterwise.core.panel.grid import empty_grid
from clusterwise.core.panel.layout import Layout
from clusterwise.core.prepare.variables import Cells
from clusterwise.table.table import Reading
from clusterwise.types import Array


@dataclass(frozen=True)
class Newcomers:
    person_of_row: Array
    """(n_rows,) EMPTY for a row whose person has no usable sequence; `cells.faults` says why."""
    codes: Array
    """(people, L)"""


def from_wide(
    layout: Layout, cells: Cells, n_rows: int, states: list[str], given: Container[str]
) -> Newcomers:
    """Columns that are not `given` are times still to come."""
    grid = empty_grid(n_rows, len(layout.columns))
    for position, column in enumerate(layout.columns):
        if column.name in given:
            grid[:, position] = cells.positions(column, states)
    grid[list(cells.faults)] = EMPTY
    wanted = f"There is no state in any of the columns from {layout.columns[0].name!r} on."
    return _settled(layout, cells, np.arange(n_rows), grid, len(states), wanted)


def from_long(
    layout: Layout, time: Reading, cells: Cells, ids: pl.Series, codes: Array, n_states: int
) -> Newcomers:
    """`codes` holds each row's state. Rows that all lack an id are one person's."""
    names, person = factorize(ids.fill_null("") if ids.is_null().all() else ids)
    if layout.times:
        position = cells.positions(time, layout.times)
    else:
        instants = cells.numbers(time)
        position = np.where(np.isnan(instants), EMPTY, np.unique(instants, return_inverse=True)[1])
    _blame(cells, person == EMPTY, f"{layout.id!r} is needed, to know whose row this is.")
    _blame(cells, position == EMPTY, f"{time.name!r} is needed, to place this row in a sequence.")
    placed = np.flatnonzero((person != EMPTY) & (position != EMPTY))
    repeated = (
        pl.DataFrame({"person": person[placed], "position": position[placed]}).is_duplicated().to_numpy()
    )
    is_doubled = np.isin(person, person[placed[repeated]])
    _blame(cells, is_doubled, f"This person has two rows with the same {time.name!r}.")
    rows = placed[(codes[placed] != EMPTY) & ~is_doubled[placed]]
    columns = by_visit(person[rows], position[rows]) if layout.gaps == "close" else position[rows]
    grid = empty_grid(len(names), int(columns.max(initial=0)) + 1)
    grid[person[rows], columns] = codes[rows]
    return _settled(layout, cells, person, grid, n_states, "This person has no state at any time.")


def _settled(
    layout: Layout, cells: Cells, person: Array, grid: Array, n_states: int, if_empty: str
) -> Newcomers:
    gaps = find_gaps(grid)
    unusable = {if_empty: (grid == EMPTY).all(axis=1)}
    if layout.gaps in ("drop", "error"):
        unusable[f"The sequence has a gap, and the model was fitted with gaps set to {layout.gaps}."] = (
            gaps.any(axis=1)
        )
    mend_gaps(grid, gaps, layout.gaps, n_states)
    for reason, people in unusable.items():
        grid[people] = EMPTY
        rows = np.append(people, False)[person]
        _blame(cells, rows, reason)
        person = np.where(rows, EMPTY, person)
    return Newcomers(person, grid)


def _blame(cells: Cells, rows: Array, fault: str) -> None:
    for row in np.flatnonzero(rows).tolist():
        cells.faults.setdefault(row, fault)

"""Read new people's rows as the fitted ones were read. A fault stops only its own rows."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.core.panel.alphabet import factorize
from clusterwise.core.panel.gaps import EMPTY, by_visit, find_gaps, mend_gaps
from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.panel import Panel, at_steps
from clusterwise.core.panel.person_covariates import earliest_rows
from clusterwise.core.panel.person_times import empty_cells
from clusterwise.core.prepare.variables import Cells, blame
from clusterwise.table.table import Reading
from clusterwise.types import Array


@dataclass(frozen=True)
class Newcomers:
    person_of_row: Array
    """(n_rows,) EMPTY for a row whose person has no usable sequence; `cells.faults` says why."""
    codes: Array
    """(people, L)"""
    design: Array
    """(people, q) of the covariates."""


def from_wide(
    layout: PanelLayout, cells: Cells, n_rows: int, states: list[str], given: Container[str]
) -> Newcomers:
    """Columns that are not `given` are times still to come."""
    laid_out = empty_cells(n_rows, len(layout.columns))
    for position, column in enumerate(layout.columns):
        if column.name in given:
            laid_out[:, position] = cells.positions(column, states)
    laid_out[list(cells.faults)] = EMPTY
    wanted = f"There is no state in any of the columns from {layout.columns[0].name!r} on."
    return _settled(
        layout, cells, np.arange(n_rows), np.zeros(n_rows, np.int64), laid_out, len(states), wanted
    )


def from_long(
    layout: PanelLayout, time: Reading, cells: Cells, ids: pl.Series, codes: Array, gap_code: int
) -> Newcomers:
    """`codes` holds each row's state. Rows that all lack an id are one person's."""
    names, person = factorize(ids.fill_null("") if ids.is_null().all() else ids)
    if layout.times:
        position = cells.positions(time, layout.times)
    else:
        instants = cells.numbers(time)
        position = np.where(np.isnan(instants), EMPTY, np.unique(instants, return_inverse=True)[1])
    blame(cells, person == EMPTY, f"{layout.id!r} is needed, to know whose row this is.")
    blame(cells, position == EMPTY, f"{time.name!r} is needed, to place this row in a sequence.")
    placed = np.flatnonzero((person != EMPTY) & (position != EMPTY))
    repeated = (
        pl.DataFrame({"person": person[placed], "position": position[placed]}).is_duplicated().to_numpy()
    )
    is_doubled = np.isin(person, person[placed[repeated]])
    blame(cells, is_doubled, f"This person has two rows with the same {time.name!r}.")
    rows = placed[(codes[placed] != EMPTY) & ~is_doubled[placed]]
    columns = by_visit(person[rows], position[rows]) if layout.gaps == "close" else position[rows]
    laid_out = empty_cells(len(names), int(columns.max(initial=0)) + 1)
    laid_out[person[rows], columns] = codes[rows]
    return _settled(
        layout, cells, person, position, laid_out, gap_code, "This person has no state at any time."
    )


def measured_newcomers(
    layout: PanelLayout,
    cells: Cells,
    ids: pl.Series,
    values: Array,
    n_levels: tuple[int, ...],
    own_times: bool,
) -> tuple[Panel, Newcomers]:
    """The people with a usable row, whose `codes` are the numbers of their rows."""
    assert layout.time
    numbers = np.arange(len(values), dtype=np.int32)
    numbers[list(cells.faults)] = EMPTY
    found = from_long(layout, layout.time, cells, ids, numbers, EMPTY)
    usable = (found.codes != EMPTY).any(axis=1)
    steps, places = found.codes[usable], np.append(usable.cumsum() - 1, EMPTY)
    times = at_steps(steps, layout.time_values(cells)) if own_times else None
    panel = Panel.of(at_steps(steps, values), n_levels, times, found.design[usable])
    return panel, Newcomers(places[found.person_of_row], steps, panel.covariates)


def _settled(
    layout: PanelLayout,
    cells: Cells,
    person: Array,
    position: Array,
    laid_out: Array,
    gap_code: int,
    if_empty: str,
) -> Newcomers:
    gaps = find_gaps(laid_out)
    unusable = {if_empty: (laid_out == EMPTY).all(axis=1)}
    if layout.gaps in ("drop", "error"):
        unusable[f"The sequence has a gap, and the model was fitted with gaps set to {layout.gaps}."] = (
            gaps.any(axis=1)
        )
    design = np.empty((len(laid_out), 0))
    if layout.covariates:
        design = layout.covariates.design(cells)
        earliest = earliest_rows(person, position, np.isfinite(design.sum(axis=1)), len(laid_out))
        design = design[earliest]
        unusable[f"One of this person's rows must give {', '.join(layout.covariates.names)}."] = (
            earliest == EMPTY
        )
    mend_gaps(laid_out, gaps, layout.gaps, gap_code)
    for reason, people in unusable.items():
        laid_out[people] = EMPTY
        rows = np.append(people, False)[person]
        blame(cells, rows, reason)
        person = np.where(rows, EMPTY, person)
    return Newcomers(person, laid_out, design)

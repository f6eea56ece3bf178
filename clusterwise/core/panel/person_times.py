"""Lay long or wide data out as one row for each person and one column for each time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.core.panel.alphabet import Coded, factorize
from clusterwise.core.panel.gaps import EMPTY, by_visit
from clusterwise.core.panel.times import ordered_times, some_of
from clusterwise.core.prepare.exclusions import Rows, counted, row_numbers
from clusterwise.core.prepare.options import DataOptions
from clusterwise.errors import InputError, LimitError, Mend, set_option
from clusterwise.table.table import Table
from clusterwise.types import Array

MAX_CELLS = 2**28
MAX_LENGTH = 20_000
_OWN_VISITS = "Set gaps to close, to line people up by their own first, second... row; or round the times."


@dataclass(frozen=True)
class PersonTimes:
    ids: pl.Series
    """Everyone in the input, in the order in which they first appear."""
    people: Rows
    """Their weights, and why some take no part."""
    cells: Array
    """(people, L) state codes, or EMPTY."""
    times: list[str]
    """The input's times, in order."""
    rows_of_person: Array
    """How many input rows gave each person a state."""
    person_of_row: Array
    position_of_row: Array
    """For each input row, its place among `times`, or EMPTY if it takes no part."""
    skipped: Array | None = None
    """How many times each person skipped, where `cells` already has those gaps closed."""
    warnings: tuple[str, ...] = ()


def _number_people(table: Table, name: str) -> tuple[pl.Series, Array]:
    """The ids in order of appearance, and each row's place among them. Only distinct cells become text."""
    cells, cell_of_row = factorize(table.cells[table.column(name, "data.id").name])
    ids, person_of_cell = factorize(Table(cells.to_frame(), table.columns).ids(name))
    return ids, np.append(person_of_cell, np.int32(EMPTY))[cell_of_row]


def empty_cells(n_people: int, n_times: int) -> Array:
    if n_people * n_times > MAX_CELLS or n_times > MAX_LENGTH:
        raise LimitError(
            f"{n_people:,} people at {n_times:,} times are past the limits of {MAX_LENGTH:,} times and "
            f"{MAX_CELLS:,} cells. {_OWN_VISITS}",
            "data.time",
        )
    return np.full((n_people, n_times), EMPTY, np.int32)


def wide_times(table: Table, data: DataOptions, rows: Rows, codes: Array) -> PersonTimes:
    ids = table.ids(data.id)
    named = ids.filter(rows.kept).drop_nulls()
    if named.n_unique() < len(named):
        twice = named.filter(named.is_duplicated())[0]
        where = row_numbers((ids == twice).fill_null(False).to_numpy() & rows.kept)
        raise InputError(
            f"{twice!r} is in {where}, but wide data has one row for each person. Remove the extra rows, or "
            "name the column that tells them apart in data.id.",
            "data.id",
        )
    codes[~rows.kept] = EMPTY
    ones, times = np.ones(len(ids), np.int64), list(data.sequence_columns or [])
    return PersonTimes(ids, rows, codes, times, ones, np.arange(len(ids)), np.where(rows.kept, 0, EMPTY))


def long_times(table: Table, data: DataOptions, rows: Rows, codes: Array) -> PersonTimes:
    if data.id is None or data.time is None:
        role = "id" if data.id is None else "time"
        raise InputError(
            f"Sequences need to know whose each row is, and when. Name the {role} column in data.{role}; or, "
            "for one row for each person, list the columns of states in data.sequence_columns.",
            f"data.{role}",
        )
    ids, person = _number_people(table, data.id)
    chosen = rows.kept & (person != EMPTY)
    times, position = _positions(table, data, data.time, chosen)
    unplaced = {"id": rows.kept & ~chosen, "time": chosen & (position == EMPTY)}
    warnings = tuple(
        f"{counted(int(lost.sum()), 'row')} with no {role} cannot be in a sequence: {row_numbers(lost)}."
        for role, lost in unplaced.items()
        if lost.any()
    )
    placed = chosen & (position != EMPTY)
    _refuse_repeats(ids, times, person, position, placed)
    stated = placed & (codes != EMPTY)
    people = _people(ids, rows, person, chosen, placed, data.weight)
    of_rows = person, np.where(placed, position, EMPTY)
    person, position, codes = person[stated], position[stated], codes[stated]
    n_rows, skipped = np.bincount(person, minlength=len(ids)), None
    if data.gaps == "close":
        skipped = np.zeros(len(ids), np.int32)
        np.maximum.at(skipped, person, position + 1)
        skipped -= n_rows
        position = by_visit(person, position)
    elif 0 < len(person) < 2 * len(times) and len(ids) > 4 and len(times) > 2 * n_rows.max():
        raise InputError(
            f"People share few of the {len(times):,} times in {data.time!r}, so their sequences would be "
            f"mostly gaps. {_OWN_VISITS}",
            "data.gaps",
            Mend(
                f"People share few of the times in {data.time!r}.",
                [
                    set_option(
                        "Line people up by their own first, second and later rows", "data.gaps", "close"
                    )
                ],
            ),
        )
    cells = empty_cells(len(ids), int(position.max(initial=0)) + 1)
    cells[person, position] = codes
    return PersonTimes(ids, people, cells, times, n_rows, *of_rows, skipped, warnings)


def _positions(table: Table, data: DataOptions, time: str, chosen: Array) -> tuple[list[str], Array]:
    column = table.column(time, "data.time")
    if column.problem:
        raise InputError(column.problem, "data.time")
    coded = Coded(table, column)
    # The texts are already in their one spelling, whatever decimal mark the file had.
    plain = column.model_copy(update={"decimal": "."})
    times = ordered_times(plain, coded.found(chosen), data.time_order)
    return times, coded.places(times)


def _refuse_repeats(ids: pl.Series, times: list[str], person: Array, position: Array, placed: Array) -> None:
    cells: Array = person[placed].astype(np.int32 if len(ids) * len(times) < 2**31 else np.int64)
    cells *= len(times)
    cells += position[placed]
    cells.sort()
    repeats = np.unique(cells[1:][cells[1:] == cells[:-1]])
    if not len(repeats):
        return
    who, when = divmod(int(repeats[0]), len(times))
    others = ids.gather(np.unique(repeats // len(times))[1:])
    raise InputError(
        f"{ids[who]!r} has more than one row at time {times[when]!r}: "
        f"{row_numbers(placed & (person == who) & (position == when))}. "
        + (f"The same goes for {some_of(others, 5)}. " if len(others) else "")
        + "Keep one row for each person and time, or choose with where.",
        "data.time",
    )


def _people(
    ids: pl.Series, rows: Rows, person: Array, chosen: Array, placed: Array, weight: str | None
) -> Rows:
    people = Rows(np.ones(len(ids)), np.zeros(len(ids), np.uint8))

    def having(some_rows: Array) -> Array:
        found = np.zeros(len(ids), bool)
        found[person[some_rows]] = True
        return found

    absent = ~having(chosen)
    for number, reason in reversed(list(enumerate(rows.reasons, 1))):
        people.exclude(absent & having((rows.reason_of_row == number) & (person != EMPTY)), reason)
    people.exclude(~having(placed), "no time")
    if weight:
        owners, weights = person[placed], rows.weights[placed]
        people.weights[:] = 0
        np.maximum.at(people.weights, owners, weights)
        if (varies := weights < people.weights[owners] * (1 - 1e-6)).any():
            names = ids.gather(np.unique(owners[varies]))
            raise InputError(
                f"The weight {weight!r} changes between the rows of {some_of(names, 5)}. "
                "A sequence takes one weight: give each person theirs in all of their rows.",
                "data.weight",
            )
    return people

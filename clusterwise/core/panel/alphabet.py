"""Read states that are already known."""

from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.prepare.variables import places_of
from clusterwise.errors import InputError
from clusterwise.table.cells import NON_ANSWERS, key, natural_order, numeral
from clusterwise.table.table import Reading, Table
from clusterwise.types import Array

MAX_FRACTIONAL_STATES = 50


def factorize(cells: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct cells in order of appearance, and each cell's place among them, or EMPTY."""
    distinct = cells.unique(maintain_order=True).drop_nulls()
    if cells.dtype == pl.String:
        return distinct, places_of(cells, distinct)
    numbers = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return distinct, cells.replace_strict(distinct, numbers, default=EMPTY, return_dtype=pl.Int32).to_numpy()


class Coded:
    """A column as places among its distinct cells, so that each of those is read once."""

    def __init__(self, table: Table, reading: Reading) -> None:
        distinct, self._places = factorize(table.cells[reading.name])
        self._texts: list[str | None]
        if reading.type == "number" and not (values := reading.values(distinct)).has_nulls():
            self._texts = [numeral(value) if value == value else None for value in values.to_list()]
        else:
            self._texts = [reading.text(cell) for cell in distinct.to_list()]

    def found(self, rows: Array) -> set[str]:
        """The distinct texts in a mask of rows."""
        occurs = np.zeros(len(self._texts) + 1, bool)
        occurs[self._places if rows.all() else self._places[rows]] = True
        return {text for text in compress(self._texts, occurs) if text is not None}

    def places(self, names: list[str]) -> Array:
        """Each row's place among the names, or EMPTY."""
        place_of: dict[str | None, int] = {name: place for place, name in enumerate(names)}
        return np.array([place_of.get(text, EMPTY) for text in [*self._texts, None]], np.int32)[self._places]


def state_readings(table: Table, names: list[str], option: str) -> list[Reading]:
    """How to read some columns of states. Each was typed on its own, but a cell must mean the same in all."""
    table.require_settled(names, option)
    columns = [table.column(name).reading() for name in names]
    words = {level for column in columns if column.type == "category" for level in column.levels or []}
    # "None" is no point on a scale, but it is a state wherever another column has it as one.
    real = sorted(word for word in words if key(word) in NON_ANSWERS)
    readings = []
    for column in columns:
        changes: dict[str, Any] = {"valid_values": [*column.valid_values, *real]}
        if words and column.type == "number" and not column.levels:
            changes["type"] = "category"  # so that 01 stays 01
        readings.append(Reading(**dict(column) | changes))
    return readings


def given_states(table: Table, columns: list[Reading], kept: Array, option: str) -> tuple[list[str], Array]:
    """The states that occur in the `kept` rows, in order, and the (n_rows, columns) codes."""
    coded = parallel_map(lambda column: Coded(table, column), columns)
    found = {state for column in coded for state in column.found(kept)}
    are_numbers = all(column.type == "number" for column in columns)
    if are_numbers and len(found) > MAX_FRACTIONAL_STATES and any("." in state for state in found):
        raise InputError(
            f"{columns[0].name!r} holds measurements, not states: there are {len(found):,} different "
            "numbers. To estimate states from measurements, name them in data.variables, in long data.",
            option,
        )
    alphabet = _in_order(found, columns)
    return alphabet, np.array([column.places(alphabet) for column in coded]).T.copy()


def _in_order(states: set[str], columns: list[Reading]) -> list[str]:
    """Ordinal levels go by their codes, numbers by value, and other words by the alphabet."""
    code_of: dict[str, float] = {}
    for column in sorted(columns, key=lambda column: len(column.levels or [])):
        if column.type == "ordinal":
            code_of.update(zip(column.levels or [], column.codes or [], strict=False))
    return sorted(states, key=lambda state: (code_of.get(state, np.inf), natural_order(state)))

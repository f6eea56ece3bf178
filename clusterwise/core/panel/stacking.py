"""Wide data as long: a row with one column for each time becomes one row for each time."""

import re
from collections.abc import Container, Mapping, Sequence
from typing import Any, Self

import polars as pl
from pydantic import Field, model_validator

from clusterwise.core.panel.alphabet import state_readings
from clusterwise.core.prepare.variables import is_numeric
from clusterwise.errors import InputError
from clusterwise.table.cells import key, spelled
from clusterwise.table.restating import restated, restated_column
from clusterwise.table.table import Column, Reading, Table, as_typed
from clusterwise.types import Options


class Repeated(Options):
    stacked: Reading
    columns: list[Reading]
    """One for each time."""


class Stacking(Options):
    """The long rows go time by time: with n wide rows, long row i comes from wide row i mod n."""

    id: str
    time: str
    """The name of the new column of times."""
    times: list[int] = Field(min_length=2)
    variables: list[Repeated] = Field(min_length=1)

    @classmethod
    def of(
        cls, table: Table, repeated: Mapping[str, list[str]], id_column: str | None, as_states: bool
    ) -> Self:
        option = "data.sequence_columns" if as_states else "data.repeated"
        if len({len(names) for names in repeated.values()}) > 1 or min(map(len, repeated.values())) < 2:
            raise InputError("Give every variable one column for each time, and at least two times.", option)
        taken = {*table.cells.columns, *repeated}
        return cls(
            id=id_column or _unused("id", taken),
            time=_unused("time", taken),
            times=_times(next(iter(repeated.values()))),
            variables=[
                _repeated(table, name, columns, as_states, option) for name, columns in repeated.items()
            ],
        )

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if any(len(variable.columns) != len(self.times) for variable in self.variables):
            raise ValueError("each variable needs one column for each time")
        return self

    @property
    def _wide_names(self) -> set[str]:
        return {column.name for variable in self.variables for column in variable.columns}

    def applies_to(self, given: Container[str]) -> bool:
        return any(name in given for name in self._wide_names)

    def table(self, wide: Table) -> Table:
        """Columns that the table lacks are times still to come."""
        made = [Column(**dict(variable.stacked), n_valid=wide.n_rows) for variable in self.variables]
        made.append(Column(name=self.time, type="number", role="metadata"))
        gone = self._wide_names | {column.name for column in made}
        kept = [column for column in wide.columns if column.name not in gone]
        others = wide.cells.select(column.name for column in kept)
        if self.id not in others:
            others = pl.DataFrame([wide.ids(wide.usual("id")).alias(self.id), *others])
            kept.append(Column(name=self.id, type="text", role="id"))

        def cells(variable: Repeated, step: int) -> pl.Series:
            if (name := variable.columns[step].name) not in wide.cells:
                return pl.Series(variable.stacked.name, dtype=pl.String).clear(wide.n_rows)
            wide.require_settled([name])
            own = wide.column(name).model_copy(update={"valid_values": variable.columns[step].valid_values})
            return restated_column(wide.cells[name], own, variable.stacked).alias(variable.stacked.name)

        long = pl.concat([others] * len(self.times), rechunk=False)
        for variable in self.variables:
            parts = [cells(variable, step) for step in range(len(self.times))]
            long = long.with_columns(
                pl.concat(parts if len({p.dtype for p in parts}) == 1 else map(as_typed, parts))
            )
        times = pl.Series(self.time, self.times).gather(
            pl.int_range(long.height, eager=True) // max(wide.n_rows, 1)
        )
        return Table(long.with_columns(times), kept + made)

    def records(
        self, rows: Sequence[Mapping[str, Any]], columns: Mapping[str, Column]
    ) -> list[dict[str, Any]]:
        """Each wide row is a person of its own, numbered from 1."""
        long = []
        for step, time in enumerate(self.times):
            for number, row in enumerate(rows, 1):
                long.append({**row, self.id: number, self.time: time})
                for variable in self.variables:
                    source = variable.columns[step]
                    cell = restated(row.get(source.name), columns.get(source.name, source), variable.stacked)
                    long[-1][variable.stacked.name] = cell
        return long

    def id_of(self, row: Mapping[str, Any]) -> str | None:
        return spelled(row.get(self.id)) or None


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _times(names: list[str]) -> list[int]:
    """The one number that rises along the names, as in joy_2018, joy_2021; or else 1, 2, 3..."""
    places = zip(*(map(int, re.findall(r"[0-9]{1,9}", name)) for name in names), strict=False)
    varying = [list(place) for place in places if len(set(place)) > 1]
    return (
        varying[0]
        if len(varying) == 1 and varying[0] == sorted(set(varying[0]))
        else [*range(1, len(names) + 1)]
    )


def _repeated(table: Table, name: str, names: list[str], as_states: bool, option: str) -> Repeated:
    columns = state_readings(table, names, option)
    valid = sorted({value for column in columns for value in column.valid_values})
    if as_states or not all(map(is_numeric, columns)):
        levels = list({key(level): level for column in columns for level in column.levels or []}.values())
        stacked = Reading(name=name, type="category", levels=levels or None, valid_values=valid)
    else:
        fullest = max(columns, key=lambda column: len(column.levels or []))
        is_one_scale = all(set(column.levels or [""]) <= set(fullest.levels or []) for column in columns)
        scale = (
            fullest.model_dump(include={"type", "levels", "codes"}) if is_one_scale else {"type": "number"}
        )
        stacked = Reading(name=name, valid_values=valid, **scale)
    return Repeated(stacked=stacked, columns=columns)

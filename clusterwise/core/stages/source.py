"""The table as the stages see it: long, and with given states as variables where a method estimates others."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from clusterwise.core.methods.base import Method
from clusterwise.core.panel.stacking import Stacking
from clusterwise.core.prepare.exclusions import select_rows
from clusterwise.core.prepare.options import DataOptions
from clusterwise.table.table import Table
from clusterwise.types import Array


@dataclass(frozen=True)
class Source:
    table: Table
    data: DataOptions
    stacking: Stacking | None = None

    @classmethod
    def of(cls, table: Table, data: DataOptions, states: Method | None) -> "Source":
        """`states` is the method that will estimate them, if any."""
        repeated, stacking, hides_states = data.repeated, None, states is not None and data.has_states
        if hides_states and data.sequence_columns:
            name = "state" if "state" not in table.cells else "given state"
            repeated, data = {name: data.sequence_columns}, data.model_copy(update={"state": name})
        if repeated:
            stacking = Stacking.of(table, repeated, data.id, as_states=hides_states)
            long: dict[str, Any] = {
                "id": stacking.id,
                "time": stacking.time,
                "repeated": {},
                "sequence_columns": None,
            }
            variables = data.variables or (None if data.state else list(repeated))
            table, data = stacking.table(table), data.model_copy(update=long | {"variables": variables})
        if hides_states and data.state:
            names = [table.column(name, "data.state").name for name in data.state_columns]
            columns = [
                c.model_copy(update={"type": "category"}) if c.name in names else c for c in table.columns
            ]
            table = Table(table.given, columns, table.row_numbers, table.questions)
            data = data.model_copy(update={"variables": names, "state": None})
        return cls(table, data, stacking)

    def counted(self, of_rows: Array) -> Array:
        """Each row's entry, as many times as `data.frequency` counts the row."""
        counts = select_rows(self.table, self.data).frequencies if self.data.frequency else None
        return of_rows if counts is None else of_rows.repeat(counts)

    def with_given_rows(self, members: pl.DataFrame) -> pl.DataFrame:
        """`row` counts the rows of the dataset, not those that stacking made of them."""
        if not self.stacking or "row" not in members:
            return members
        return members.with_columns((pl.col("row") - 1) % (self.table.n_rows // len(self.stacking.times)) + 1)

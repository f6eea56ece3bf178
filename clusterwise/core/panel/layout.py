"""Where a dataset held its sequences, so that a model can read new people the same way."""

from typing import Self

from pydantic import model_validator

from clusterwise.core.panel.gaps import GapRule
from clusterwise.core.prepare.options import DataOptions
from clusterwise.table.table import Reading, Table
from clusterwise.types import Options


class Layout(Options):
    id: str | None = None
    time: Reading | None = None
    """Null for wide data."""
    times: list[str] = []
    """The times of long data in order; none where gaps are closed and the times order themselves."""
    columns: list[Reading] = []
    """Where given states are: one column in long data, and one for each time in wide data."""
    gaps: GapRule = "state"

    @classmethod
    def of(
        cls, table: Table, data: DataOptions, readings: list[Reading], times: list[str], length: int
    ) -> Self:
        if data.sequence_columns or data.time is None:
            return cls(
                id=data.id, columns=readings if data.gaps == "close" else readings[:length], gaps=data.gaps
            )
        time = table.column(data.time).reading()
        if data.gaps != "close":
            times = times[:length]
        elif time.type in ("number", "datetime") and not data.time_order:
            times = []
        return cls(id=data.id, time=time, times=times, columns=readings, gaps=data.gaps)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.times)) < len(self.times):
            raise ValueError("times must differ from each other")
        if self.time is None and not self.columns:
            raise ValueError("wide data needs columns, and long data a time")
        if self.time and (len(self.columns) > 1 or not (self.times or self.gaps == "close")):
            raise ValueError("long data needs times, and at most one column of states")
        return self

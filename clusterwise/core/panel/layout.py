"""Where a dataset held its sequences, so that a model can read new people the same way."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.panel.channels import Channel
from clusterwise.core.prepare.covariates import Covariates
from clusterwise.core.prepare.options import DataOptions, GapRule
from clusterwise.core.prepare.variables import Cells
from clusterwise.table.table import Reading, Table
from clusterwise.types import Array, Options

_SECONDS_A_DAY = 86_400


class PanelLayout(Options):
    id: str | None = None
    time: Reading | None = None
    """Null for wide data."""
    times: list[str] = []
    """The times of long data in order; none where gaps are closed and the times order themselves."""
    columns: list[Reading] = []
    """Where given states are: one column in long data, and one for each time in wide data."""
    gaps: GapRule = "state"
    channels: list[Channel] = Field([], exclude_if=lambda channels: not channels)
    """Where long data has several columns of states, the states of each."""
    covariates: Covariates | None = Field(None, exclude_if=lambda covariates: covariates is None)

    @classmethod
    def of(
        cls,
        table: Table,
        data: DataOptions,
        readings: list[Reading],
        times: list[str],
        length: int,
        channels: Sequence[Channel] = (),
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
        return cls(
            id=data.id, time=time, times=times, columns=readings, gaps=data.gaps, channels=list(channels)
        )

    @property
    def n_covariates(self) -> int:
        return len(self.covariates.terms) if self.covariates else 0

    def time_values(self, cells: Cells) -> Array:
        """Each row's time as a number: itself, days since 1970, or its place among `times`. NaN if it has none."""
        assert self.time
        if not self.times:
            return cells.numbers(self.time) / (_SECONDS_A_DAY if self.time.type == "datetime" else 1)
        places = cells.positions(self.time, self.times, required=False)
        return np.where(places < 0, np.nan, places)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.times)) < len(self.times):
            raise ValueError("times must differ from each other")
        if self.time is None and not self.columns:
            raise ValueError("wide data needs columns, and long data a time")
        if self.time and (
            len(self.columns) > (len(self.channels) or 1) or not (self.times or self.gaps == "close")
        ):
            raise ValueError("long data needs times, and at most one column of states for each channel")
        if self.channels and (not self.time or len(self.channels) != len(self.columns)):
            raise ValueError("channels need long data, and a column each")
        return self

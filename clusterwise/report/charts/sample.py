"""The rows that a job set aside for its charts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.report.subject import Subject
from clusterwise.types import Array


@dataclass(frozen=True)
class ChartSample:
    frame: pl.DataFrame
    n_used: int

    @classmethod
    def of(cls, subject: Subject, most: int | None = None) -> "ChartSample":
        frame = subject.table("chart_rows")
        return cls(frame.head(most or frame.height), subject.result.n_used or 0)

    @property
    def note(self) -> str:
        shown = self.frame.height
        return f"A random sample of {shown:,} of the {self.n_used:,} rows." if shown < self.n_used else ""

    @property
    def weights(self) -> Array:
        return self.frame["weight"].to_numpy()

    def matrix(self, prefix: str) -> Array:
        """(n, d) `value` or `scaled`, with NaN for a missing cell."""
        return np.array(self.frame.select(f"^{prefix}_[0-9]+$").to_numpy(), np.float64, order="C")


def telling_variables(subject: Subject, most: int) -> list[int]:
    """The places of the variables that differ most between states, from the one that differs most."""
    assert subject.result.states
    places = {name: place for place, name in enumerate(subject.result.variables)}
    return [places[entry.variable] for entry in subject.result.states.separation[:most]]


def telling_note(shown: int, total: int) -> str:
    return f"The {shown} of {total:,} variables that differ most between states." if shown < total else ""


def dot(n_points: int) -> dict[str, object]:
    size, opacity = (30, 0.75) if n_points <= 400 else (18, 0.65)
    return {"type": "circle", "size": size, "opacity": opacity}

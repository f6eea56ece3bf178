"""What a chart or a report is about."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from clusterwise.analyses.analysis import Analysis, Result
from clusterwise.core.fitting.results import Solution
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.report.colours import Palette, palette, palettes
from clusterwise.types import Stage

Document = dict[str, Any]

UNREAD_TABLES = ("observations",)
"""No chart reads these, as they grow with the data."""


@dataclass(frozen=True)
class Subject:
    analysis: Analysis
    spec: Document
    source_spec: Document | None = None
    """That of the job which this one builds on."""

    @property
    def result(self) -> Result:
        return self.analysis.result

    @property
    def states_model(self) -> StatesModel:
        model = self.analysis.models["states"]
        assert isinstance(model, StatesModel)
        return model

    def table(self, name: str) -> pl.DataFrame:
        return self.analysis.tables[name]

    def solution(self, stage: Stage) -> Solution:
        return getattr(self.result, stage)

    def colours(self, stage: Stage) -> Palette:
        return palettes(self.result)[stage]

    @property
    def outcome_colours(self) -> Palette:
        """Of the clusters that an outcomes job compares."""
        return palette(self.result.labels or [], self.spec["stage"])

    @property
    def portable_spec(self) -> Document:
        return portable(self.spec)


def portable(spec: Document) -> Document:
    """The spec without what ties it to one server. A webhook's URL may hold a secret, and reports get around."""
    return _set_parts({name: part for name, part in spec.items() if name not in ("dataset_id", "webhook")})


def _set_parts(options: Document) -> Document:
    def tidied(name: str, value: Any) -> Any:
        if name in ("data", "states", "trajectories") and isinstance(value, list):
            return [tidied(name, entry) for entry in value]
        return _set_parts(value) if name in ("data", "states", "trajectories") else value

    return {name: tidied(name, value) for name, value in options.items() if value not in (None, [], {})}

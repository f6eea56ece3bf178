"""What a section or a chart is about."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import polars as pl

from clusterwise.core.fitting.results import Solution
from clusterwise.core.methods.catalogue import methods_of
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.report.colours import Palette, palette, palettes
from clusterwise.result import Analysis, Result
from clusterwise.types import Stage

Document = dict[str, Any]
OwnResult = TypeVar("OwnResult", bound=Result, covariant=True)

UNREAD_TABLES = ("observations",)
"""No section reads these, as they grow with the data."""

_NOUNS = {"states": "State", "trajectories": "Trajectory"}


@dataclass(frozen=True)
class Subject(Generic[OwnResult]):
    """A finished job."""

    analysis: Analysis
    spec: Document
    source_spec: Document | None = None
    """That of the job which this one builds on."""

    @property
    def result(self) -> OwnResult:
        return cast(OwnResult, self.analysis.result)

    @property
    def states_model(self) -> StatesModel:
        model = self.analysis.models["states"]
        assert isinstance(model, StatesModel)
        return model

    def worded(self, name: str) -> str:
        """A column as its question was put."""
        return (self.result.wording or {}).get(name, name)

    def table(self, name: str) -> pl.DataFrame:
        return self.analysis.tables[name]

    def solution(self, stage: Stage) -> Solution:
        return self.result.solutions[stage]

    def colours(self, stage: Stage) -> Palette:
        return self.palettes[stage]

    @cached_property
    def palettes(self) -> dict[Stage, Palette]:
        """Of the clusters that the job made, or else of those that it follows up."""
        stage: Stage = self.spec.get("stage") or "states"
        return {stage: palette(self.result.labels, stage)} if self.result.labels else palettes(self.result)


def staged(stage: Stage, name: str) -> str:
    """The name of a table or chart that either stage may have."""
    return name if stage == "states" else f"trajectory_{name}"


def with_names(spec: Document, result: Result) -> Document:
    """The spec that also gives the names which the job's clusters have got since it ran."""
    named = dict(spec)
    for stage, solution in result.solutions.items():
        is_unnamed = solution.labels == [f"{_NOUNS[stage]} {n + 1}" for n in range(solution.k)]
        if spec.get(stage) and not is_unnamed and not methods_of(stage)[spec[stage]["method"]].finds_k:
            named[stage] = spec[stage] | {"k": solution.k, "labels": solution.labels}
    if result.trajectories and result.trajectories.given_states:
        named["data"] = spec["data"] | {"state_labels": result.trajectories.state_labels}
    return named


def portable(spec: Document) -> Document:
    """The spec without what ties it to one server. A webhook's URL may hold a secret, and reports get around."""
    return _set_parts(
        {name: part for name, part in spec.items() if name not in ("dataset_id", "model_id", "webhook")}
    )


def _set_parts(options: Document) -> Document:
    def tidied(name: str, value: Any) -> Any:
        if name in ("data", "states", "trajectories") and isinstance(value, list):
            return [tidied(name, entry) for entry in value]
        return _set_parts(value) if name in ("data", "states", "trajectories") else value

    return {name: tidied(name, value) for name, value in options.items() if value not in (None, [], {})}


def spec_text(value: Any, indent: str = "") -> str:
    """JSON with a line for each option, as one for each of a hundred variables would fill pages."""
    if not isinstance(value, dict) or len(indent) > 2:
        return json.dumps(value, ensure_ascii=False)
    lines = [
        f"{indent}  {json.dumps(name)}: {spec_text(part, indent + '  ')}" for name, part in value.items()
    ]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"

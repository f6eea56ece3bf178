"""The `outcomes` job."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clusterwise.analyses.base import Inputs, Limits, Part
from clusterwise.analyses.outcomes import sections
from clusterwise.analyses.outcomes.columns import (
    Omissions,
    merging_sentences,
    named_measure,
    profile_measures,
)
from clusterwise.analyses.outcomes.origin import Origin
from clusterwise.analyses.outcomes.outcomes import answer
from clusterwise.analyses.outcomes.request import Request
from clusterwise.analyses.outcomes.result import OutcomesResult
from clusterwise.analyses.outcomes.tables import CROSSTAB_HEADS
from clusterwise.analyses.source import FollowUp, source_spec
from clusterwise.core.fitting.results import Solution
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.errors import InputError
from clusterwise.report.outline import Finding, Section
from clusterwise.report.subject import Subject
from clusterwise.result import Analysis
from clusterwise.table.table import Table
from clusterwise.types import Stage

_MAX_CHECKED_COLUMNS = 50
"""A profile leaves out what it cannot use, so a wide one is not worth reading twice to find a refusal."""


class OutcomesSpec(FollowUp):
    """Relates a finished job's clusters to other columns of its dataset. With none named, it profiles them on all."""

    title = "Outcomes of the clusters"
    result_type = OutcomesResult
    reads_latest_data = True  # outcomes often arrive, or are corrected, after the fit

    kind: Literal["outcomes"]
    outcomes: list[str] = Field([], max_length=2000)
    """Columns or questions to compare between the clusters: means of numbers and ordinals, shares of categories."""
    covariates: list[str] = Field([], max_length=50)
    """Columns that may predict membership."""
    reference: Annotated[int, Field(ge=1)] | str = 1
    """The cluster that the covariates' odds are against: its label, or its number from 1."""
    by: str | None = None
    """A column of groups, such as a treatment, to cross with the clusters."""
    stage: Stage | None = None
    """Which clusters; by default the trajectories, if the job made any."""
    corrected: bool | None = None
    """Whether to undo classification error, after a method with probabilities. By default yes, but not in a profile."""

    @property
    def is_profile(self) -> bool:
        return not self.outcomes and not self.covariates

    @property
    def chapter(self) -> str | None:
        return f"profile of the {self.stage}" if self.is_profile and not self.by else None

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if self.by and self.covariates and not self.outcomes:
            raise ValueError("name a column in outcomes")
        if self.by in self.outcomes:
            raise ValueError(f"{self.by!r} cannot be both an outcome and by")
        return self

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        spec = self.model_copy(update={"stage": self.stage or source_spec(inputs).kind})
        table = self._answers(inputs)
        changes = {
            "outcomes": list(dict.fromkeys(table.expand(self.outcomes))),
            "covariates": list(dict.fromkeys(table.expand(self.covariates))),
            "reference": self._reference(spec._solution(inputs).labels),  # a number outlasts a renaming
            "corrected": not self.is_profile if self.corrected is None else self.corrected,
        }
        spec = spec.model_copy(update=changes)
        if self.by:
            table.column(self.by, "by")
        if not self.is_profile or len(table.columns) <= _MAX_CHECKED_COLUMNS:
            spec._request(inputs)
        return spec

    def _solution(self, inputs: Inputs) -> Solution:
        assert inputs.source and self.stage
        solution: Solution | None = getattr(inputs.source.result, self.stage)
        if solution is None:
            raise InputError(f"That job fitted no {self.stage}. Leave stage out.", "stage")
        if solution.k < 2:
            raise InputError("That job made one cluster, so there is nothing to compare.", "job_id")
        if taken := set(solution.labels).intersection(CROSSTAB_HEADS):
            raise InputError(
                f"The profile table has a column {taken.pop()!r} of its own. Rename that cluster.", "job_id"
            )
        return solution

    def _reference(self, labels: list[str]) -> int:
        if self.reference in labels:
            return labels.index(str(self.reference)) + 1
        if isinstance(self.reference, str) or self.reference > len(labels):
            raise InputError(
                f"There is no cluster {self.reference!r}. Give one of {', '.join(labels)}, or a number from 1 "
                f"to {len(labels)}.",
                "reference",
            )
        return self.reference

    @staticmethod
    def _answers(inputs: Inputs) -> Table:
        """The rows that were clustered, as the dataset has them now."""
        table, later = source_spec(inputs).table(inputs), inputs.later_table
        return replace(later, given=later.given.head(table.n_rows), row_numbers=None) if later else table

    def _request(self, inputs: Inputs) -> Request:
        assert self.stage
        origin, answers, data = Origin(inputs, self.stage), self._answers(inputs), source_spec(inputs).data
        clustered = origin.clustered()
        asked = {"outcomes": self.outcomes, "covariates": self.covariates, "by": [self.by] if self.by else []}
        measures = {
            field: [named_measure(answers, name, field, clustered) for name in names]
            for field, names in asked.items()
        }
        omissions, decisions = Omissions() if self.is_profile else None, []
        if omissions:
            in_use = filter(None, [data.id, data.time, data.weight, data.frequency, self.by])
            measures["outcomes"] = profile_measures(answers, {*clustered, *in_use}, omissions)
            decisions = merging_sentences(answers, measures["outcomes"])
        return Request.of(origin, origin.members(measures, omissions), omissions, decisions)

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        labels = self._solution(inputs).labels
        reference, corrected = self._reference(labels) - 1, self.corrected is not False
        return answer(self._request(inputs), labels, corrected, reference, self.seed, progress)

    def findings(self, subject: Subject[OutcomesResult]) -> list[Finding]:
        return sections.findings(subject)

    def sections(self, subject: Subject[OutcomesResult]) -> list[Section]:
        return sections.sections(subject)

    def methods(self, subject: Subject[OutcomesResult]) -> list[str]:
        return sections.methods(subject)

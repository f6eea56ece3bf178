"""The `outcomes` job."""

from typing import Literal, Self

from pydantic import Field, model_validator

from clusterwise.analyses.base import Inputs, Limits, Part
from clusterwise.analyses.outcomes import sections
from clusterwise.analyses.outcomes.members import (
    members_of_states,
    members_of_trajectories,
    read_measure,
)
from clusterwise.analyses.outcomes.outcomes import Questions, answer
from clusterwise.analyses.outcomes.result import OutcomesResult
from clusterwise.analyses.source import FollowUp, source_spec, source_states
from clusterwise.core.fitting.results import Solution
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.errors import InputError
from clusterwise.report.outline import Finding, Section
from clusterwise.report.subject import Subject
from clusterwise.result import Analysis
from clusterwise.table.table import Table
from clusterwise.types import Stage


class OutcomesSpec(FollowUp):
    """Relates a finished job's clusters to other columns of its dataset."""

    title = "Outcomes of the clusters"
    result_type = OutcomesResult
    reads_latest_data = True  # outcomes often arrive, or are corrected, after the fit

    kind: Literal["outcomes"]
    outcomes: list[str] = Field([], max_length=50)
    """Columns to compare between the clusters: means of numbers and ordinals, shares of categories."""
    covariates: list[str] = Field([], max_length=50)
    """Columns that may predict membership."""
    by: str | None = None
    """A column of groups, such as a treatment, to cross with the clusters."""
    stage: Stage | None = None
    """Which clusters; by default the trajectories, if the job made any."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if not self.outcomes and (self.by or not self.covariates):
            raise ValueError(
                "name a column in outcomes" if self.by else "name a column in outcomes or covariates"
            )
        if self.by in self.outcomes:
            raise ValueError(f"{self.by!r} cannot be both an outcome and by")
        return self

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        distinct = {name: list(dict.fromkeys(getattr(self, name))) for name in ("outcomes", "covariates")}
        spec = self.model_copy(update={"stage": self.stage or source_spec(inputs).kind, **distinct})
        spec._questions(inputs)
        return spec

    def _solution(self, inputs: Inputs) -> Solution:
        assert inputs.source and self.stage
        solution: Solution | None = getattr(inputs.source.result, self.stage)
        if solution is None:
            raise InputError(f"That job fitted no {self.stage}. Leave stage out.", "stage")
        if solution.k < 2:
            raise InputError("That job made one cluster, so there is nothing to compare.", "job_id")
        return solution

    def _questions(self, inputs: Inputs) -> Questions:
        source, k = source_spec(inputs), self._solution(inputs).k
        table, data = source.table(inputs), source.data
        states = source_states(inputs) if source.states else None
        variables = states.prepared.sample.variables if states else []
        clustered = {item.column.name for variable in variables for item in variable.items}
        clustered.update(data.state_columns or data.sequence_columns or [])
        asked = [(name, "outcomes") for name in self.outcomes] + [
            (name, "covariates") for name in self.covariates
        ]
        asked += [(self.by, "by")] if self.by else []
        for name, field in asked:
            if name in clustered or f"{name}_z" in clustered:
                raise InputError(
                    f"The clusters were made from {name!r}, so they differ on it by construction and no test "
                    "applies. The job's own tables describe it.",
                    field,
                )
        later = inputs.later_table
        answers = Table(later.cells.head(table.n_rows), later.columns) if later else table
        measures = [read_measure(answers, name, field, as_categories=field == "by") for name, field in asked]
        if states and self.stage == "states":
            members = members_of_states(states, measures)
        else:
            assert inputs.source
            members = members_of_trajectories(table, data, inputs.source.tables, k, states, measures)
        return Questions.of(members, len(self.outcomes), bool(self.by))

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        solution = self._solution(inputs)
        has_likelihood = solution.fit.log_likelihood is not None
        return answer(self._questions(inputs), solution.labels, has_likelihood, self.seed, progress)

    def findings(self, subject: Subject[OutcomesResult]) -> list[Finding]:
        return sections.findings(subject)

    def sections(self, subject: Subject[OutcomesResult]) -> list[Section]:
        return sections.sections(subject)

    def methods(self, subject: Subject[OutcomesResult]) -> list[str]:
        return sections.methods(subject)

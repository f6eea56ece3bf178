"""The `states` and `trajectories` jobs."""

from typing import Literal, Self

import polars as pl
from pydantic import model_validator

from clusterwise.analyses.base import Inputs, Limits, Part, Spec
from clusterwise.analyses.pipeline import analyze_stages, check_sources, resolve_data
from clusterwise.analyses.proximity import distance_table
from clusterwise.core.evidence_results import EvidenceLevel
from clusterwise.core.fitting.results import Candidate
from clusterwise.core.methods.auto.method import Auto
from clusterwise.core.methods.catalogue import LpaByDefault, StatesOptions, TrajectoryOptions
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.waves import with_state_columns
from clusterwise.errors import InputError, NotFoundError
from clusterwise.report.client_sections import client_findings, client_sections
from clusterwise.report.methods_text import stage_sentences
from clusterwise.report.outline import Finding, Section
from clusterwise.report.stage_sections import stage_findings, stage_sections
from clusterwise.report.subject import Subject, with_names
from clusterwise.result import Analysis, Result
from clusterwise.table.table import Table
from clusterwise.types import Stage


class DatasetSpec(Spec):
    dataset_id: str
    evidence: EvidenceLevel = "standard"
    data: DataOptions = DataOptions()

    @staticmethod
    def table(inputs: Inputs) -> Table:
        table = inputs.table or Table(pl.DataFrame(), [])
        if not table.n_rows:
            raise InputError(table.lack_of_rows, "dataset_id")
        return table


class ClusteringSpec(DatasetSpec):
    """Fits states, trajectories or both."""

    computed_tables = {"distances": distance_table}

    def compared(self, result: Result) -> tuple[Stage, list[Candidate]]:
        stage = list(result.solutions)[-1]
        return stage, result.solutions[stage].candidates

    def candidate_spec(self, result: Result, candidate_id: str, stage: Stage | None = None) -> Spec:
        for own, solution in result.solutions.items():
            for candidate in solution.candidates:
                if candidate.id == candidate_id and stage in (None, own):
                    # Other trajectories are made of the same states, so those keep their names.
                    kept = (
                        with_names(self.model_dump(), result) if own == "trajectories" else self.model_dump()
                    )
                    return self.model_validate(kept | {own: candidate.options})
        raise NotFoundError(
            f"There is no candidate {candidate_id!r}. They are in the job's candidates table."
        )

    def findings(self, subject: Subject) -> list[Finding]:
        return stage_findings(subject)

    def sections(self, subject: Subject) -> list[Section]:
        return stage_sections(subject)

    def for_client(self, subject: Subject) -> tuple[list[Finding], list[Section]]:
        return client_findings(subject), client_sections(subject)

    def methods(self, subject: Subject) -> list[str]:
        return stage_sentences(subject)


class StatesSpec(ClusteringSpec):
    """Clusters rows."""

    title = "Cluster analysis"

    kind: Literal["states"]
    states: StatesOptions = Auto()

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        check_sources(self.data, self.states, None)
        return self

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        data = resolve_data(self.table(inputs), self.data, self.states, None, limits.memory_bytes)
        return self.model_copy(update={"data": data})

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        return analyze_stages(
            self.table(inputs), self.data, self.states, None, self.evidence, self.seed, progress
        )


class TrajectoriesSpec(ClusteringSpec):
    """Variables, then states, then sequences, then trajectories. It starts at sequences if the data holds states."""

    title = "Trajectory analysis"

    kind: Literal["trajectories"]
    states: LpaByDefault | None = None
    """By default `lpa`; left out where the data holds the states."""
    trajectories: TrajectoryOptions = {"method": "pam"}  # type: ignore[assignment]

    model_config = Spec.model_config | {"validate_default": True}

    @model_validator(mode="after")
    def _check_source_of_states(self) -> Self:
        check_sources(self.data, self.states, self.trajectories)
        return self

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        table, reads_states = self.table(inputs), self.trajectories.reads == "states"
        data = with_state_columns(table, self.data) if reads_states and not self.states else self.data
        needs_states = reads_states and not data.has_states
        states = self.states or (Lpa() if needs_states else None)
        data = resolve_data(table, data, states, self.trajectories, limits.memory_bytes)
        return self.model_copy(update={"data": data, "states": states})

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        table = self.table(inputs)
        analysis = analyze_stages(
            table, self.data, self.states, self.trajectories, self.evidence, self.seed, progress
        )
        paths, names = analysis.result.trajectories, self.data.state_labels
        if not names or self.states or not paths:
            return analysis
        return analysis.renamed("states", [names.get(state, state) for state in paths.real_states])

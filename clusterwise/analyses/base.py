"""A kind of job is one class: its options, its run, its result and what it shows."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, ClassVar, Self

import polars as pl
from pydantic import Field, HttpUrl

from clusterwise.core.fitting.results import Candidate
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.prepare.exclusions import counted
from clusterwise.core.stages.models import Model
from clusterwise.errors import ConflictError, InputError
from clusterwise.report.names import by_question, listed
from clusterwise.report.outline import Blocks, Bullets, Code, Finding, Heading, Outline, Section, section
from clusterwise.report.subject import Subject, portable, spec_text, with_names
from clusterwise.result import Analysis, Result
from clusterwise.table.table import Table
from clusterwise.types import Options, Stage

Part = dict[str, Any]

_MAX_NAMED = 60


@dataclass(frozen=True)
class Limits:
    memory_bytes: int = 4 * 2**30
    max_candidates: int = 2000
    max_replicates: int = 10_000


@dataclass(frozen=True)
class Inputs:
    """The dataset that a job reads; and, where it names another job, that job's spec and analysis."""

    table: Table | None = None
    source_spec: "Spec | None" = None
    source: Analysis | None = None
    later_table: Table | None = None
    """This job's data, where the other job read something else. With `job_id` it is a later version of the same
    dataset, whose first rows are the same respondents."""
    model: Model | None = None
    """The one that `model_id` names. The other job is then the one that fitted it, if any did."""


class Spec(Options):
    """A kind of job. One with `dataset_id` reads that dataset; one with `job_id`, that job and its dataset."""

    kind: str
    name: str | None = Field(None, max_length=200)
    """What the job is called in lists, and its models too."""
    seed: int = Field(0, ge=0, lt=2**32)
    webhook: HttpUrl | None = None
    """Receives the job, signed, when it ends."""

    title: ClassVar[str]
    """Of its report."""
    result_type: ClassVar[type[Result]] = Result
    reads_latest_data: ClassVar[bool] = False
    """With `job_id`: whether it also needs the dataset as it is now, and not only as that job read it."""
    computed_tables: ClassVar[Mapping[str, Callable[[Analysis, Table], pl.DataFrame]]] = {}
    """Tables too large to store, which are made on request."""

    @abstractmethod
    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        """Refuse what can be known before running, and fill in the defaults that depend on the data."""

    def n_parts(self, inputs: Inputs) -> int:
        """How many pieces other workers could take on; 0 if the job is too short to gain by it."""
        return 0

    def run_part(self, inputs: Inputs, index: int, progress: Progress = SILENT) -> Part:
        """One piece, as JSON."""
        raise IndexError(f"A {self.kind} job has no part {index}.")

    @abstractmethod
    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        """The whole job. Given the answers of `run_part`, in order, it uses them and comes out the same."""

    def compared(self, result: Any) -> tuple[Stage, list[Candidate]]:
        """The last stage that this job fitted, and its candidates."""
        raise InputError("job_id must name a states, trajectories or selection job.", "job_id")

    def candidate_spec(self, result: Any, candidate_id: str, stage: Stage | None = None) -> "Spec":
        """The job that fits one of the candidates that this one compared."""
        raise ConflictError(f"A job of the kind {self.kind!r} has no candidates to fit.")

    @abstractmethod
    def findings(self, subject: Subject[Any]) -> list[Finding]:
        """What was found, in the few sentences that every interface opens with."""

    @abstractmethod
    def sections(self, subject: Subject[Any]) -> list[Section]:
        """The text, tables and charts behind the findings."""

    @abstractmethod
    def methods(self, subject: Subject[Any]) -> list[str]:
        """What was done, as the sentences of a paper."""

    @property
    def chapter(self) -> str | None:
        """Set if this job belongs in the report and workbook of the one that it follows. The latest of a name does."""
        return None

    def for_client(self, subject: Subject[Any]) -> tuple[list[Finding], list[Section]]:
        """The findings and sections of a client's copy."""
        return self.findings(subject), self.sections(subject)

    def subject(self, analysis: Analysis, source: "Spec | None" = None) -> Subject[Any]:
        """`source` is the spec of the job that this one builds on."""
        return Subject(
            analysis, self.model_dump(mode="json"), source.model_dump(mode="json") if source else None
        )

    def outline(self, analysis: Analysis, source: "Spec | None" = None) -> Outline:
        subject, result = self.subject(analysis, source), analysis.result
        decisions = [Bullets(result.decisions)] if result.decisions else []
        sections = [
            *self.sections(subject),
            section("decisions", "What was decided for you", decisions),
            section("methods", "Methods", self._methods_blocks(subject)),
        ]
        return Outline(
            self.title,
            variables_used(result.variables),
            self.findings(subject),
            result.warnings,
            [part for part in sections if part.blocks],
            subject.palettes,
        )

    def _methods_blocks(self, subject: Subject[Any]) -> Blocks:
        program = f"The analysis was run with clusterwise {version('clusterwise')} (seed {self.seed})."
        yield " ".join(filter(None, [*self.methods(subject), program]))
        yield Heading("To reproduce it")
        source = subject.source_spec if subject.spec.get("job_id") else None
        if source:
            yield "Run the first spec on the same data, then the second with that job's id as its job_id."
        elif "model_id" in subject.spec:
            yield "Post this to /v1/jobs with the model_id and the dataset_id."
        elif "dataset_id" in subject.spec:
            yield (
                "Save this as spec.json and run “clusterwise run FILE --spec spec.json --out DIR”, or post it to "
                "/v1/jobs with the dataset_id. Missing codes and corrections of columns belong to the dataset, so "
                "give those again too."
            )
        else:
            yield "Save this as spec.json and run “clusterwise run --spec spec.json --out DIR”, or post it to /v1/jobs."
        own = with_names(subject.spec, subject.result)
        yield from (Code(spec_text(portable(spec))) for spec in (source, own) if spec)


def variables_used(names: list[str]) -> str | None:
    named = listed(by_question(names), _MAX_NAMED)
    return f"Based on {counted(len(names), 'variable')}: {named}." if names else None

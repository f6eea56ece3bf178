"""One report and one workbook for a segmentation: the fit, with its profile and its short form."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePath
from typing import Literal

from clusterwise.analyses import parse_spec, run_job
from clusterwise.analyses.base import Inputs, Limits, Spec, variables_used
from clusterwise.core.numerics.progress import SILENT
from clusterwise.errors import ClusterwiseError
from clusterwise.report.export.whole_result import workbook_file
from clusterwise.report.outline import Finding, Outline, Section, section
from clusterwise.report.page import report_file
from clusterwise.report.traits import suggested_labels
from clusterwise.result import Analysis
from clusterwise.table.table import Table

Audience = Literal["analyst", "client"]

MAX_UNASKED_ROWS = 50_000
MAX_UNASKED_CELLS = 2_000_000
"""Up to these sizes, a fit that has no profile gets one."""
_FILE_TYPES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".sav", ".dta", ".parquet", ".json", ".zip")


@dataclass(frozen=True)
class FinishedJob:
    spec: Spec
    analysis: Analysis
    source: Spec | None = None


@dataclass(frozen=True)
class Deliverable:
    job: FinishedJob
    chapters: list[FinishedJob]
    """Follow-ups of that job."""
    name: str | None
    """The job's, if it has one."""
    dataset: str | None
    day: date

    @classmethod
    def of(
        cls,
        job: FinishedJob,
        follow_ups: Sequence[FinishedJob],
        table: Table | None,
        name: str | None,
        dataset: str | None,
        day: date,
    ) -> "Deliverable":
        """The follow-ups run from the oldest. `table` is the data that the job read, if it is at hand."""
        chapters = {each.spec.chapter: each for each in follow_ups if each.spec.chapter}
        if table and (profile := _unasked_profile(job, table, list(chapters))):
            chapters[str(profile.spec.chapter)] = profile
        return cls(job, [chapters[chapter] for chapter in sorted(chapters)], name, dataset, day)

    def report(self, audience: Audience) -> bytes:
        return report_file(self._named()._client_outline() if audience == "client" else self._full_outline())

    def workbook(self, audience: Audience) -> bytes:
        own = self._named() if audience == "client" else self
        analyses = [job.analysis for job in (own.job, *own.chapters)]
        return workbook_file(own._client_outline(), analyses, with_tables=audience == "analyst")

    def _full_outline(self) -> Outline:
        first, *others = (job.spec.outline(job.analysis, job.source) for job in (self.job, *self.chapters))
        n_stages = len(self.job.analysis.result.solutions)
        # A chapter's first section is its substance; its own outline has the rest.
        sections = [
            *first.sections[:n_stages],
            *(other.sections[0] for other in others),
            *first.sections[n_stages:],
        ]
        return replace(
            first,
            title=self.name or first.title,
            subtitle=self._subtitle(self.dataset),
            findings=[finding for outline in (first, *others) for finding in outline.findings],
            warnings=list(dict.fromkeys(text for outline in (first, *others) for text in outline.warnings)),
            sections=[
                self._with_chapters_methods(part) if part.name == "methods" else part for part in sections
            ],
        )

    def _with_chapters_methods(self, part: Section) -> Section:
        return section(
            part.name, part.title, [part.blocks[0], *map(_methods, self.chapters), *part.blocks[1:]]
        )

    def _client_outline(self) -> Outline:
        findings: list[Finding] = []
        sections: list[Section] = []
        for job in (self.job, *self.chapters):
            found, parts = job.spec.for_client(job.spec.subject(job.analysis, job.source))
            findings += found
            sections += parts if job is self.job else parts[:1]
        spec, analysis = self.job.spec, self.job.analysis
        sections.append(section("methods", "How this was done", map(_methods, (self.job, *self.chapters))))
        path = PurePath(self.dataset or "")
        dataset = (
            path.stem[:1].upper() + path.stem[1:].replace("_", " ")
            if path.suffix.lower() in _FILE_TYPES
            else self.dataset
        )
        return Outline(
            self.name or dataset or spec.title,
            variables_used(analysis.result.variables),
            findings,
            [],
            [part for part in sections if part.blocks],
            spec.subject(analysis).palettes,
            self._subtitle(dataset if self.name else spec.title if dataset else None),
        )

    def _subtitle(self, what: str | None) -> str:
        return " · ".join(filter(None, [what, f"{self.day.day} {self.day:%B %Y}"]))

    def _named(self) -> "Deliverable":
        """States that nobody has named take the suggested names, after their numbers."""
        analysis, states = self.job.analysis, self.job.analysis.result.states
        if not states or analysis.result.trajectories or not states.is_unnamed:
            return self
        names = suggested_labels(analysis)
        labels = [f"{number}. {name}" for number, name in enumerate(names, 1)]
        return replace(
            self,
            job=replace(self.job, analysis=analysis.renamed("states", labels)),
            chapters=[
                replace(job, analysis=job.analysis.following("states", labels)) for job in self.chapters
            ],
        )


def _methods(job: FinishedJob) -> str:
    return " ".join(filter(None, job.spec.methods(job.spec.subject(job.analysis, job.source))))


def _unasked_profile(job: FinishedJob, table: Table, present: list[str]) -> FinishedJob | None:
    stages = list(job.analysis.result.solutions)
    if not stages or table.n_rows > MAX_UNASKED_ROWS or table.n_rows * len(table.columns) > MAX_UNASKED_CELLS:
        return None
    spec = parse_spec({"kind": "outcomes", "job_id": "", "stage": stages[-1], "seed": job.spec.seed})
    inputs = Inputs(table, job.spec, job.analysis)
    with suppress(ClusterwiseError):  # one cluster, or no other column
        if spec.chapter not in present:
            spec = spec.resolve(inputs, Limits())
            return FinishedJob(spec, run_job(spec, inputs, SILENT), job.spec)
    return None

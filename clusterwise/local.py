"""A job in this process: the service's own steps, with no server, queue or database."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import polars as pl
import psutil
from pydantic import TypeAdapter, ValidationError

from clusterwise.analyses import KINDS, parse_spec, run_job
from clusterwise.analyses.base import Inputs, Limits, Spec
from clusterwise.analyses.deliverable import Audience, Deliverable, FinishedJob
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.stages.models import Model
from clusterwise.errors import InputError
from clusterwise.intake import ReadLimits, ReadOptions, Upload, read_table, table_from_frame
from clusterwise.intake.corrections import Correction, corrected_upload
from clusterwise.intake.frames import frame_source
from clusterwise.intake.read import typed
from clusterwise.report.charts.pictures import ChartFormat, chart_file
from clusterwise.report.charts.vega import Units
from clusterwise.report.export import Format, table_file
from clusterwise.report.outline import Outline
from clusterwise.report.plain import plain_summary
from clusterwise.report.subject import portable
from clusterwise.result import Analysis, Result
from clusterwise.table.table import Table
from clusterwise.validation import complaint, field_path

Listener = Callable[[float, str], None]

LOCAL = "local"
"""Stands in for the id of a dataset or a job."""


@dataclass(frozen=True, repr=False)
class Run:
    """A finished analysis."""

    spec: Spec
    """With its defaults filled in."""
    analysis: Analysis
    inputs: Inputs
    file: Path | None = None
    """Where the data came from."""

    @property
    def result(self) -> Result:
        return self.analysis.result

    @property
    def tables(self) -> Mapping[str, pl.DataFrame]:
        return self.analysis.tables

    @property
    def models(self) -> Mapping[str, Model]:
        return self.analysis.models

    def __repr__(self) -> str:
        return plain_summary(self.outline())

    def renamed(self, states: list[str] | None = None, trajectories: list[str] | None = None) -> "Run":
        analysis = self.analysis.renamed("states", states) if states else self.analysis
        analysis = analysis.renamed("trajectories", trajectories) if trajectories else analysis
        return replace(self, analysis=analysis)

    def fit(self, candidate: str, progress: Listener | None = None) -> "Run":
        """Run the job for one of the candidates that this one compared."""
        return run_spec(self.spec.candidate_spec(self.result, candidate), self.inputs, progress, self.file)

    def follow(self, spec: Mapping[str, Any], progress: Listener | None = None) -> "Run":
        """Run a spec with this analysis as its `job_id`. Its `kind` is `outcomes` by default."""
        with refusing(document := {"kind": "outcomes", **spec, "job_id": LOCAL}):
            parsed = parse_spec(document)
        return run_spec(parsed, Inputs(self.inputs.table, self.spec, self.analysis), progress, self.file)

    def outline(self) -> Outline:
        """The findings, and the sections of text, tables and charts that the report holds."""
        return self.spec.outline(self.analysis, self.inputs.source_spec)

    def charts(self) -> list[str]:
        """The names of the charts that suit this analysis."""
        return [chart.name for _, chart in self.outline().charts()]

    def chart(self, name: str, format: ChartFormat = "json", units: Units = "standardized") -> bytes:
        """A Vega-Lite spec, an SVG or a PNG."""
        return chart_file(self.outline().chart(name), format, units)

    def report(self, *follow_ups: "Run", audience: Audience = "analyst") -> str:
        """The report, as HTML. A profile or a short form of this run can be added to it."""
        return self._deliverable(follow_ups).report(audience).decode()

    def workbook(self, *follow_ups: "Run", audience: Audience = "analyst") -> bytes:
        """The same as an Excel file."""
        return self._deliverable(follow_ups).workbook(audience)

    def _deliverable(self, follow_ups: Sequence["Run"]) -> Deliverable:
        own, inputs = FinishedJob(self.spec, self.analysis, self.inputs.source_spec), self.inputs
        job, chapters = (
            own,
            [FinishedJob(run.spec, run.analysis, run.inputs.source_spec) for run in follow_ups],
        )
        if self.spec.chapter and inputs.source and inputs.source_spec:
            job, chapters = FinishedJob(inputs.source_spec, inputs.source), [*chapters, own]
        labels = [solution.labels for solution in job.analysis.result.solutions.values()]
        if any(
            not c.spec.chapter or c.source != job.spec or c.analysis.result.labels not in labels
            for c in chapters
        ):
            raise InputError(
                "Only a profile or a short form of this run, under its present labels, can be added."
            )
        dataset, today = self.file.name if self.file else None, datetime.now(UTC).date()
        return Deliverable.of(job, chapters, inputs.table, job.spec.name, dataset, today)

    def save(
        self,
        folder: str | os.PathLike[str],
        format: Format = "csv",
        report: bool = True,
        client: bool = False,
        follow_ups: Sequence["Run"] = (),
    ) -> list[Path]:
        """Write the result, the spec, the models, the tables and the report. Returns the files.

        `client` adds a client's copy of the report and the workbook. `follow_ups` are as for `report`.
        """
        deliverable = cache(partial(self._deliverable, follow_ups))
        for_client = {
            "client_report.html": lambda: deliverable().report("client"),
            "client_workbook.xlsx": lambda: deliverable().workbook("client"),
        }
        files: dict[str, Callable[[], bytes]] = {
            "result.json": partial(_json, self.result.model_dump(mode="json")),
            "resolved_spec.json": partial(_json, portable(self.spec.model_dump(mode="json"))),
            **{
                f"{stage}_model.json": partial(_json, m.model_dump(mode="json"))
                for stage, m in self.models.items()
            },
            **{f"{name}.{format}": partial(table_file, table, format) for name, table in self.tables.items()},
            **(for_client if client else {}),
            **({"report.html": lambda: deliverable().report("analyst")} if report else {}),
        }
        paths = [Path(folder, name) for name in files]
        if self.file and any(path.exists() and path.samefile(self.file) for path in paths):
            raise InputError(
                f"Writing to {folder} would replace {self.file}, the data itself. Choose another folder."
            )
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, content in zip(paths, files.values(), strict=True):
            path.write_bytes(content())
        return paths


def analyze(
    frame: Any,
    spec: Mapping[str, Any] | None = None,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    corrections: Mapping[str, Any] | None = None,
    progress: Listener | None = None,
    **reading: Any,
) -> Run:
    """Run a job on a pandas or Polars frame, or on the file at a path. A simulation takes None.

    `spec` is what `POST /v1/jobs` takes, less `dataset_id`; `kind` can be left out too. `progress` is called
    with the share done and the stage. Other keywords are those of an upload, such as `missing_values`.
    With `model`, a run's model or the file that it was saved to, the job tracks it. `corrections` is what a
    dataset's PATCH takes.
    """
    parsed = parse_local_spec(spec or {}, has_model=model is not None)
    if isinstance(model, str | os.PathLike):
        model = read_model(Path(model))
    with refusing(reading):
        options = ReadOptions(**reading)
    if isinstance(frame, str | os.PathLike):
        return run_spec(
            parsed,
            Inputs(read_file(Path(frame), options, corrections)[0], model=model),
            progress,
            Path(frame),
        )
    if frame is not None and corrections:
        upload = _corrected(typed(frame_source(frame), options), corrections)
        return run_spec(parsed, Inputs(upload.table, model=model), progress)
    table = None if frame is None else table_from_frame(frame, options)
    return run_spec(parsed, Inputs(table, model=model), progress)


def parse_local_spec(given: Mapping[str, Any], has_model: bool = False) -> Spec:
    data = given.get("data")
    has_states = isinstance(data, Mapping) and (data.get("state") or data.get("sequence_columns"))
    usual = "tracking" if has_model else "trajectories" if has_states or "trajectories" in given else "states"
    document = {"kind": usual, **given}
    kinds = {get_args(kind.model_fields["kind"].annotation)[0]: kind.model_fields for kind in KINDS}
    fields = kinds.get(str(document["kind"]), {})
    if document.get("job_id") or ("job_id" in fields and fields["job_id"].is_required()):
        raise InputError(
            "This spec builds on another job. Run that one, then pass this spec to its `follow`; "
            "on the command line, give --outcomes, --profile or --short-form.",
            "job_id",
        )
    if fields and has_model != ("model_id" in fields):
        wanted = (
            "takes no model" if has_model else "needs a model: give `model`, or --track on the command line"
        )
        raise InputError(f"A job of the kind {document['kind']!r} {wanted}.", "model_id")
    document |= {name: LOCAL for name in ("dataset_id", "model_id") if name in fields}
    with refusing(document):
        return parse_spec(document)


def read_model(path: Path) -> Model:
    try:
        return TypeAdapter(Model).validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError:
        raise InputError(
            f"{path} is not a model. Give one that a run saved, such as states_model.json."
        ) from None


def read_file(
    path: Path, options: ReadOptions, corrections: Mapping[str, Any] | None = None
) -> tuple[Table, list[str]]:
    """The table, and notes on how it was read."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    upload = read_table(content, path.name, options, ReadLimits(_memory(), memory_bytes=_memory()))
    upload = _corrected(upload, corrections) if corrections else upload
    return upload.table, upload.notes


def _corrected(upload: Upload, corrections: Mapping[str, Any]) -> Upload:
    with refusing(corrections):
        correction = Correction.model_validate(corrections)
    return corrected_upload(upload, correction)


def run_spec(spec: Spec, inputs: Inputs, progress: Listener | None, file: Path | None = None) -> Run:
    # A worker gets the resolved spec as JSON. Taking the same path keeps the two results identical.
    resolved = parse_spec(spec.resolve(inputs, Limits(memory_bytes=_memory())).model_dump(mode="json"))
    return Run(resolved, run_job(resolved, inputs, Progress(progress)), inputs, file)


def _json(document: Any) -> bytes:
    return json.dumps(document, indent=2, ensure_ascii=False).encode()


def _memory() -> int:
    return psutil.virtual_memory().total


@contextmanager
def refusing(document: Any) -> Iterator[None]:
    """Turns pydantic's errors about `document` into one InputError that names the fields."""
    try:
        yield
    except ValidationError as error:
        faults = [(field_path(each, document), complaint(each).rstrip(".")) for each in error.errors()]
        message = " ".join(f"{field}: {fault}." if field else f"{fault}." for field, fault in faults[:20])
        raise InputError(message, faults[0][0] or None) from None

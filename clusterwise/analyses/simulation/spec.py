"""The `simulation` job."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from clusterwise.analyses.base import Inputs, Limits, Part, Spec
from clusterwise.analyses.simulation import sections
from clusterwise.analyses.simulation.design import Design
from clusterwise.analyses.simulation.like_fit import LikeFit
from clusterwise.analyses.simulation.result import SimulationResult
from clusterwise.analyses.simulation.runs import Population, SimulatedRun, simulate
from clusterwise.analyses.simulation.summary import simulation_tables, summarize
from clusterwise.analyses.source import source_states
from clusterwise.core.methods.auto.method import Auto
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.catalogue import StatesOptions
from clusterwise.core.methods.families import PanelMethod
from clusterwise.core.methods.mixture import Mixture
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.numerics.threads import spans
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.states.fit import check_states
from clusterwise.errors import InputError, LimitError
from clusterwise.report.outline import Finding, Section
from clusterwise.report.subject import Subject
from clusterwise.result import Analysis
from clusterwise.types import generator

MAX_N = 100_000
_DEFAULT_N = 500
_REPLICATES_IN_A_PART = 10
Size = Annotated[StrictInt, Field(ge=10, le=MAX_N)]


def _without_covariates(method: Method) -> Method:
    return method.model_copy(update={"covariates": []}) if isinstance(method, Mixture) else method


class SimulationSpec(Spec):
    """Runs a states pipeline on simulated data with known clusters, and on matching data with none."""

    title = "Simulation"
    result_type = SimulationResult

    kind: Literal["simulation"]
    design: Design | None = None
    job_id: str | None = None
    """In place of `design`: simulate data like this job's states."""
    n: Size | Annotated[list[Size], Field(min_length=1, max_length=50)] | None = None
    """One sample size or several. By default 500, or as many rows as the job used."""
    replicates: StrictInt = Field(100, ge=2)
    """Data sets with clusters at each size. As many are made without."""
    states: StatesOptions | None = None
    """By default `auto`, or what the job used."""
    data: DataOptions | None = None
    """How the simulated variables are prepared. By default as in any job, or as in that one."""

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if self.design and self.job_id:
            raise ValueError("give design or job_id, not both")
        if self.data and self.data.has_states:
            raise ValueError(
                "a simulation makes variables, so leave out data.state and data.sequence_columns"
            )
        return self

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        if self.job_id:
            source = source_states(inputs)
            given = source.prepared.data
            standardize = given.standardize if given.standardize in ("range", "person", "none") else None
            defaults = {
                "n": min(max(len(source.labels), 10), MAX_N),
                "states": _without_covariates(source.method),
                "data": DataOptions(
                    standardize=standardize, missing=given.missing if not self.states else None
                ),
            }
        else:
            defaults = {"design": Design(), "n": _DEFAULT_N, "states": Auto(), "data": DataOptions()}
        spec = self.model_copy(
            update={name: getattr(self, name) or value for name, value in defaults.items()}
        )
        if (total := len(spec.sizes) * spec.replicates) > limits.max_replicates:
            raise LimitError(
                f"That is {total:,} replicates over all sizes, and a job may have {limits.max_replicates:,}. "
                "Lower replicates, or list fewer sizes.",
                "replicates",
            )
        assert spec.states and spec.data
        if isinstance(spec.states, PanelMethod):
            raise InputError(
                f"A simulation makes one row for each person, and {spec.states.method} follows people over "
                "time. Give a method for single rows in states, such as lpa or lca.",
                "states",
            )
        table, _ = spec._population(inputs).draw(generator(self.seed), spec.sizes[-1], True)
        check_states(table, spec.data, spec.states, limits.memory_bytes)
        if spec.states.ks[0] > spec.sizes[0]:
            raise InputError(f"k is {spec.states.ks[0]}, so n must be at least that.", "n")
        return spec

    @property
    def sizes(self) -> list[int]:
        return sorted(set(self.n)) if isinstance(self.n, list) else [self.n or _DEFAULT_N]

    def _population(self, inputs: Inputs) -> Population:
        if self.design:
            return self.design
        source = source_states(inputs)
        return LikeFit.of(source.prepared, source.rule, source.labels, self.seed)

    def _pieces(self) -> list[tuple[int, slice]]:
        return [(n, span) for n in self.sizes for span in spans(self.replicates, _REPLICATES_IN_A_PART)]

    def _runs(self, population: Population, n: int, span: slice, progress: Progress) -> list[SimulatedRun]:
        assert self.states and self.data
        return simulate(
            population, self.data, self.states, n, range(span.start, span.stop), self.seed, progress
        )

    def n_parts(self, inputs: Inputs) -> int:
        count = len(self._pieces())
        return count if count > 1 else 0

    def run_part(self, inputs: Inputs, index: int, progress: Progress = SILENT) -> Part:
        runs = self._runs(self._population(inputs), *self._pieces()[index], progress.part(0, 1, "Simulating"))
        return {"runs": [run.model_dump(mode="json") for run in runs]}

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        assert self.states
        population, sizes = self._population(inputs), self.sizes
        runs = [SimulatedRun.model_validate(run) for part in parts or [] for run in part["runs"]]
        for place, n in enumerate([] if parts else sizes):
            step = progress.part(place / len(sizes), (place + 1) / len(sizes), "Simulating")
            runs += self._runs(population, n, slice(0, self.replicates), step)
        simulation = summarize(runs, population.k, self.states.finds_k or len(self.states.ks) > 1)
        failures = [run.error for run in runs if run.error]
        result = SimulationResult(
            kind="simulation",
            decisions=[*self._decisions(), "Each verdict took only as many twins as left no doubt of it."],
            warnings=[f"{len(failures):,} runs had no solution. The first: {failures[0]}"]
            if failures
            else [],
            simulation=simulation,
        )
        return Analysis(result, simulation_tables(simulation, runs))

    def _decisions(self) -> list[str]:
        if self.design:
            return [
                "Data without clusters has the same overall correlations, skew, rating scale and missing rate."
            ]
        return [
            "Took the job's states as true, each a normal cloud, with the job's rating scales and missing cells.",
            "Data without clusters has the job's correlations and margins, the margins made single-peaked.",
            "Each simulated row is another person, with no covariates, and all weigh the same.",
        ]

    def findings(self, subject: Subject[SimulationResult]) -> list[Finding]:
        return sections.findings(subject)

    def sections(self, subject: Subject[SimulationResult]) -> list[Section]:
        return sections.sections(subject)

    def methods(self, subject: Subject[SimulationResult]) -> list[str]:
        return sections.methods(subject)

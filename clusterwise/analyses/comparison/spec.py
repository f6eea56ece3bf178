"""The `comparison` job."""

from itertools import pairwise
from typing import Literal, Self

import polars as pl
from pydantic import Field, model_validator

from clusterwise.analyses.base import Inputs, Limits, Part, Spec
from clusterwise.analyses.clustering import ClusteringSpec
from clusterwise.analyses.comparison import sections
from clusterwise.analyses.comparison.result import ComparedSolution, Comparison, ComparisonResult
from clusterwise.analyses.source import FollowUp
from clusterwise.core.fitting.results import Candidate
from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.base import ClusterCount
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.stages.source import Source
from clusterwise.errors import FitError, InputError, NotFoundError
from clusterwise.report.outline import Finding, Section
from clusterwise.report.stage_tables import sketches
from clusterwise.report.subject import Subject
from clusterwise.report.traits import with_totals
from clusterwise.result import MEMBERS, Analysis, cluster_numbers
from clusterwise.types import Array, Stage

MAX_SOLUTIONS = 6


class ComparisonSpec(FollowUp):
    """Sets solutions side by side: their profiles, and how people move from each to the next."""

    title = "Comparison of solutions"
    result_type = ComparisonResult

    kind: Literal["comparison"]
    k: list[ClusterCount] = Field([], max_length=MAX_SOLUTIONS)
    """After a fit: the numbers of clusters to try its method with. By default its own, one fewer and one more."""
    candidates: list[str] = Field([], max_length=MAX_SOLUTIONS)
    """In place of `k`: the job's candidates, by id. After a selection, by default those that it recommends."""

    @model_validator(mode="after")
    def _check_one_list(self) -> Self:
        if self.k and self.candidates:
            raise ValueError("give k or candidates, not both")
        return self

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        assert inputs.source and inputs.source_spec
        stage, compared = inputs.source_spec.compared(inputs.source.result)
        solution, ks, ids = inputs.source.result.solutions.get(stage), self.k, self.candidates
        if not ks and not ids:
            if solution:
                near = (max(solution.k - 1, 2) + step for step in range(3))
                ks = [k for k in near if self._can_fit(k, inputs, stage, limits)] or [solution.k]
            else:
                ids = [candidate.id for candidate in compared if candidate.recommended][:MAX_SOLUTIONS]
        if ks and not solution:
            raise InputError("A selection has several methods, so name its candidates and not k.", "k")
        spec = self.model_copy(update={"k": sorted(set(ks)), "candidates": list(dict.fromkeys(ids))})
        if len(spec.k or spec.candidates) < 2:
            raise InputError("It takes two solutions to compare. Name more.", "k" if ks else "candidates")
        for job in spec._jobs(inputs, stage, compared).values():
            job.resolve(Inputs(inputs.table), limits)
        return spec

    def _can_fit(self, k: int, inputs: Inputs, stage: Stage, limits: Limits) -> bool:
        (job,) = self.model_copy(update={"k": [k]})._jobs(inputs, stage, []).values()
        try:
            job.resolve(Inputs(inputs.table), limits)
        except InputError:
            return False
        return True

    def _jobs(self, inputs: Inputs, stage: Stage, compared: list[Candidate]) -> dict[str, Spec]:
        """The job that fits each solution, by a name for it. The same seed gives the same fit as the first time."""
        assert inputs.source and inputs.source_spec
        source, result = inputs.source_spec, inputs.source.result
        jobs: dict[str, Spec] = {}
        if self.k:
            assert isinstance(source, ClusteringSpec)
            if (method := getattr(source, stage)).finds_k:
                raise InputError(f"{method.method} finds k itself. Compare its options in a selection.", "k")
            for k in self.k:
                options = method.model_dump() | {"k": k, "labels": None, "criterion": None}
                try:
                    jobs[f"k = {k}"] = source.model_validate(source.model_dump() | {stage: options})
                except ValueError:
                    raise InputError(f"That job's options do not allow k = {k}.", "k") from None
        counts = {candidate.id: candidate.k or 0 for candidate in compared}
        for name in sorted(self.candidates, key=lambda name: counts.get(name, 0)):
            try:
                jobs[name] = source.candidate_spec(result, name, stage)
            except NotFoundError as error:
                raise InputError(error.message, "candidates") from None
        return {name: job.model_copy(update={"evidence": "none"}) for name, job in jobs.items()}

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        assert inputs.source and inputs.source_spec
        stage, compared = inputs.source_spec.compared(inputs.source.result)
        jobs, fits, warnings = self._jobs(inputs, stage, compared), {}, []
        for place, (name, job) in enumerate(jobs.items()):
            step, data = (
                progress.part(place / len(jobs), (place + 1) / len(jobs), f"Fitting {name}"),
                Inputs(inputs.table),
            )
            job = job.resolve(data, Limits(memory_bytes=2**62))  # the limits were applied at submission
            try:
                analysis = job.run(data, step)
            except FitError as error:
                warnings.append(f"{name} could not be fitted. {error.message}")
                continue
            analysis.result.wording = inputs.source.result.wording
            fits[name] = job.subject(analysis)
        if len(fits) < 2:
            raise FitError(" ".join(["Fewer than two solutions are left to compare.", *warnings]))
        members = {name: _members(fit, stage) for name, fit in fits.items()}
        if isinstance(job, ClusteringSpec) and job.data.frequency:  # which all the jobs share
            source = Source.of(job.table(inputs), job.data, None)
            members = {name: source.counted(own) for name, own in members.items()}
        agreements = [None, *(_agreement(a, b) for a, b in pairwise(members.values()))]
        solutions = [
            ComparedSolution(
                **fit.solution(stage).model_dump(include={"k", "sizes", "shares"}),
                candidate=name,
                sketches=sketches(fit, stage),
                adjusted_rand=agreement,
            )
            for (name, fit), agreement in zip(fits.items(), agreements, strict=True)
        ]
        results = [fit.result for fit in fits.values()]
        result = ComparisonResult(
            kind=self.kind,
            n_rows=results[0].n_rows,
            n_used=max(own.n_used or 0 for own in results),
            variables=list(dict.fromkeys(name for own in results for name in own.variables)),
            warnings=warnings,
            comparison=Comparison(stage=stage, solutions=solutions),
        )
        tables = {"moves": pl.concat(_moves(a, b, members[a], members[b]) for a, b in pairwise(fits))}
        if profiles := [_profiles(name, fit, stage) for name, fit in fits.items() if _describes(fit, stage)]:
            tables["profiles"] = pl.concat(profiles)
        return Analysis(result, tables)

    def findings(self, subject: Subject[ComparisonResult]) -> list[Finding]:
        return sections.findings(subject)

    def sections(self, subject: Subject[ComparisonResult]) -> list[Section]:
        return sections.sections(subject)

    def methods(self, subject: Subject[ComparisonResult]) -> list[str]:
        names = "; ".join(solution.candidate for solution in subject.result.comparison.solutions)
        return [
            f"We fitted these solutions to the same data, and cross-tabulated their memberships: {names}."
        ]


def _members(fit: Subject, stage: Stage) -> Array:
    """Each row's or person's cluster from 1, or 0 for none."""
    name, column = MEMBERS[stage]
    return cluster_numbers(fit.table(name)[column], fit.solution(stage).k) + 1


def _agreement(a: Array, b: Array) -> float | None:
    both = (a > 0) & (b > 0)
    return adjusted_rand(a[both], b[both]) if both.any() else None


def _moves(first: str, second: str, before: Array, after: Array) -> pl.DataFrame:
    pairs = pl.DataFrame({"from": before, "to": after}).filter(pl.col("from") > 0, pl.col("to") > 0)
    counts = pairs.group_by("from", "to").len("n").sort("from", "to").with_columns(pl.col("n").cast(pl.Int64))
    return counts.select(
        pl.lit(first).alias("from_solution"),
        pl.lit(second).alias("to_solution"),
        pl.all(),
        share=pl.col("n") / pl.col("n").sum().over("from"),
    )


def _describes(fit: Subject, stage: Stage) -> bool:
    return stage == "states" or "mean_time" in fit.analysis.tables


def _profiles(name: str, fit: Subject, stage: Stage) -> pl.DataFrame:
    """`value` is a mean or a share, and `lift` how far it is from everyone's: in SDs, or twice a share's excess."""
    if stage == "states":
        table = with_totals(fit.table("profiles"), fit.solution(stage)).rename({"state": "cluster"})
        table = table.with_columns(value=pl.coalesce("mean", "share"))
    else:
        everyone = pl.col("share").filter(pl.col("trajectory").is_null()).first().over("state")
        table = (
            fit.table("mean_time")
            .with_columns(lift=2 * (pl.col("share") - everyone))
            .drop_nulls("trajectory")
        )
        table = table.with_columns(
            cluster="trajectory",
            variable=pl.lit("Time in"),
            category=pl.col("state").cast(pl.String),
            value="share",
        )
    cluster = pl.col("cluster").to_physical().cast(pl.Int64) + 1
    return table.select(pl.lit(name).alias("solution"), cluster, "variable", "category", "value", "lift")

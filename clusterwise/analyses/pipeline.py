"""From a table and options to an analysis. Each stage is posed, fitted, tested and described."""

from typing import Any

import polars as pl

from clusterwise.core.evidence.assess import assess_states, assess_trajectories
from clusterwise.core.evidence.likelihood_ratio import likelihood_ratios, wants_ratio_tests
from clusterwise.core.evidence_results import EvidenceLevel, LikelihoodRatio
from clusterwise.core.fitting.clustering import cluster
from clusterwise.core.fitting.problem import Problem
from clusterwise.core.fitting.results import Candidate
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.families import PanelMethod, person_covariates
from clusterwise.core.methods.kernels.merges import merge_table
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.panel.build import build_sequences
from clusterwise.core.prepare.choices import with_roles
from clusterwise.core.prepare.notes import role_decisions, role_warnings
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.reliability import scale_reliabilities
from clusterwise.core.stages.source import Source
from clusterwise.core.stages.stage import FittedStage
from clusterwise.core.stages.states.describe import describe_states
from clusterwise.core.stages.states.fit import RowProblem, States, check_states, pose_states
from clusterwise.core.stages.trajectories.curves import CurveProblem, describe_curves, pose_curves
from clusterwise.core.stages.trajectories.describe import describe_trajectories
from clusterwise.core.stages.trajectories.problem import SequenceProblem, check_sequences, pose_sequences
from clusterwise.result import MEMBERS, Analysis, Result, candidate_table
from clusterwise.table.table import Table
from clusterwise.types import Stage


def check_sources(data: DataOptions, states: Method | None, trajectories: Method | None) -> None:
    """Raises ValueError, for a spec's validator."""
    if trajectories and trajectories.reads == "measurements" and (states or data.has_states):
        raise ValueError(
            f"{trajectories.method} fits data.variables themselves, so leave out anything about states"
        )
    if data.frequency and (trajectories or isinstance(states, PanelMethod)):
        raise ValueError("data.frequency counts single rows; for people over time, use data.weight")
    if data.state_labels and (states or not data.has_states):
        raise ValueError("data.state_labels names the states of data.state or data.sequence_columns")
    if data.has_states and not (trajectories or isinstance(states, PanelMethod)):
        raise ValueError("data.state and data.sequence_columns are for a trajectories job")
    if data.has_states and (data.variables or (states and not isinstance(states, PanelMethod))):
        raise ValueError("the data holds the states, so leave out states and data.variables")


def resolve_data(
    table: Table, data: DataOptions, states: Method | None, trajectories: Method | None, memory: int
) -> DataOptions:
    """Refuse what can be known without fitting, and fill in the defaults that depend on the data."""
    data = with_roles(table, data, needs_time=bool(trajectories) or isinstance(states, PanelMethod))
    source = Source.of(table, data, states)
    if trajectories and trajectories.reads == "states":
        check_sequences(source.table, source.data, trajectories, memory, states)
    if not (
        method := states or (trajectories if trajectories and trajectories.reads == "measurements" else None)
    ):
        return data
    filled = check_states(source.table, source.data, method, memory).data
    if isinstance(method, PanelMethod):
        pose(source, method, None)
    own = {"id", "time", "repeated", "state", "sequence_columns", *(["variables"] if data.has_states else [])}
    return filled.model_copy(update={name: getattr(data, name) for name in own})


def pose(source: Source, method: Method, states: States | None, like: Problem | None = None) -> Problem:
    """`like` is a problem with the same sequences and dissimilarity, whose work is then shared."""
    if method.stage == "states":
        return pose_states(source.table, source.data, method)
    if isinstance(method, PanelMethod) and method.reads == "measurements":
        return pose_curves(source.table, source.data, method)
    if isinstance(like, SequenceProblem):
        return pose_sequences(like.cohort, method, like)
    estimated = states.column() if states else None
    return pose_sequences(
        build_sequences(source.table, source.data, estimated, person_covariates(method)), method
    )


def _add_ratio_p(candidates: list[Candidate], ratios: LikelihoodRatio | None) -> None:
    p_of = {test.k: test.p for test in ratios.tests} if ratios else {}
    for candidate in candidates:
        if candidate.fit and candidate.k:
            candidate.fit.ratio_p = p_of.get(candidate.k)


def analyze_stages(
    table: Table,
    data: DataOptions,
    states_method: Method | None,
    trajectories_method: Method | None,
    evidence: EvidenceLevel,
    seed: int,
    progress: Progress,
) -> Analysis:
    source = Source.of(table, data, states_method)
    methods = [method for method in (states_method, trajectories_method) if method]
    result = Result(
        kind=methods[-1].stage,
        n_rows=source.table.n_rows,
        decisions=role_decisions(data),
        warnings=role_warnings(table, data),
    )
    tables: dict[str, pl.DataFrame] = {}
    models: dict[str, Any] = {}
    states, fitting = None, 0.9 if evidence == "none" else 0.45
    for number, method in enumerate(methods):
        stage: Stage = method.stage
        whole = progress.part(number / len(methods), (number + 1) / len(methods))
        has_ratios = wants_ratio_tests(method, evidence)
        step = whole.part(0, 0.5 if has_ratios else 1)
        problem = pose(source, method, states)
        clustering = cluster(problem, seed, step.part(0, fitting, f"Fitting {stage}"))
        step.part(fitting, fitting + 0.05, f"Describing the {stage}")
        if isinstance(problem, RowProblem):
            fitted: FittedStage[Any] = (states := States(problem, clustering))
            output, result.scales = describe_states(states), scale_reliabilities(problem.prepared)
            assessment = assess_states(
                states, evidence, seed, step.part(fitting + 0.05, 1, "Testing the states")
            )
        else:
            fitted = FittedStage(problem, clustering)
            if isinstance(problem, CurveProblem):
                output = describe_curves(fitted)
            else:
                output = describe_trajectories(fitted, models.get("states"))
            testing = step.part(fitting + 0.05, 1, "Testing the trajectories")
            assessment = assess_trajectories(fitted, evidence, seed, testing)
        if has_ratios:
            ratios = likelihood_ratios(fitted, seed, whole.part(0.5, 1, "Testing the number of classes"))
            assessment.evidence.likelihood_ratio = ratios
            _add_ratio_p(clustering.candidates, ratios)

        setattr(
            result,
            stage,
            output.solution.model_copy(update={"evidence": assessment.evidence, "weight": data.weight}),
        )
        result.n_used, result.variables = (
            result.n_used or problem.n_rows_used,
            result.variables or problem.variables,
        )
        result.decisions += problem.decisions() + clustering.decisions + output.decisions
        result.warnings += problem.warnings() + clustering.warnings + output.warnings
        tables[MEMBERS[stage][0]] = source.with_given_rows(output.members.with_columns(assessment.columns))
        tables |= output.tables | assessment.tables
        if clustering.fit.merges is not None:
            tree = "merges" if method is methods[-1] else "state_merges"
            tables[tree] = merge_table(clustering.space, clustering.fit.merges)
        models[stage] = output.model
    tables["candidates"] = candidate_table(
        {stage: found.candidates for stage, found in result.solutions.items()}
    )
    stacked = {
        stage: model.model_copy(update={"stacking": source.stacking}) for stage, model in models.items()
    }
    return Analysis(result, tables, stacked)

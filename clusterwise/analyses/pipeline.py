"""From a table and options to an analysis. Every interface runs these two functions."""

import polars as pl

from clusterwise.core.evidence.assess import assess_states, assess_trajectories
from clusterwise.core.evidence.results import EvidenceLevel
from clusterwise.core.fitting.results import StatesSolution
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.kernels.merges import merge_table
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.panel.build import build_sequences
from clusterwise.core.prepare.notes import data_warnings, preparation_decisions, role_decisions
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.states.chart_rows import chart_rows
from clusterwise.core.stages.states.fit import fit_states
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.states.profiles import observations, profiles
from clusterwise.core.stages.trajectories.fit import fit_trajectories
from clusterwise.result import Analysis, Result, candidate_table
from clusterwise.table.table import Table


def analyze_states(
    table: Table, data: DataOptions, method: Method, evidence: EvidenceLevel, seed: int, progress: Progress
) -> Analysis:
    fitted = 0.9 if evidence == "none" else 0.4
    states = fit_states(table, data, method, seed, progress.part(0, fitted, "Fitting states"))
    prepared, clustering = states.prepared, states.clustering
    assessment = assess_states(states, evidence, seed, progress.part(fitted, 0.95, "Testing the states"))
    progress.part(0.95, 1, "Describing the states")
    profile_table, separation = profiles(states)
    tables = {
        "observations": observations(states).with_columns(assessment.columns),
        "profiles": profile_table,
        "candidates": candidate_table({"states": clustering.candidates}),
        **assessment.tables,
    }
    tables["chart_rows"] = chart_rows(states, tables["observations"])
    if clustering.fit.merges is not None:
        tables["merges"] = merge_table(clustering.space, clustering.fit.merges)
    decisions = role_decisions(data) + preparation_decisions(prepared, method.needs) + clustering.decisions
    if clustering.medoids.sampled:
        decisions.append("Found each medoid from a sample of its cluster.")
    result = Result(
        kind="states",
        n_rows=table.n_rows,
        n_used=len(prepared.used),
        variables=prepared.preparation.names,
        decisions=[*decisions, "States run from the lowest mean standardized profile to the highest."],
        warnings=data_warnings(prepared) + clustering.warnings,
        states=StatesSolution(**clustering.summary(), separation=separation, evidence=assessment.evidence),
    )
    return Analysis(result, tables, {"states": StatesModel.of(states)})


def analyze_trajectories(
    table: Table,
    data: DataOptions,
    states_method: Method | None,
    method: Method,
    evidence: EvidenceLevel,
    seed: int,
    progress: Progress,
) -> Analysis:
    """`states_method` is None where the table holds the states."""
    before = Analysis(Result(kind="trajectories", n_rows=table.n_rows, decisions=role_decisions(data)))
    if states_method:
        before = analyze_states(table, data, states_method, evidence, seed, progress.part(0, 0.5))
        progress = progress.part(0.5, 1)
    states_model = before.models.get("states")
    assert states_model is None or isinstance(states_model, StatesModel)
    sequences = build_sequences(table, data, before.tables["observations"]["state"] if states_model else None)
    fitted = 0.95 if evidence == "none" else 0.5
    found = fit_trajectories(
        sequences, method, seed, progress.part(0, fitted, "Fitting trajectories"), states_model
    )
    assessment = assess_trajectories(
        found, evidence, seed, progress.part(fitted, 1, "Testing the trajectories")
    )
    result = before.result.model_copy(
        update={
            "kind": "trajectories",
            "n_used": before.result.n_used or sequences.n_rows_used,
            "decisions": before.result.decisions + found.decisions,
            "warnings": before.result.warnings + found.warnings,
            "trajectories": found.solution.model_copy(update={"evidence": assessment.evidence}),
        }
    )
    tables: dict[str, pl.DataFrame] = {**before.tables, **found.tables, **assessment.tables}
    tables["subjects"] = tables["subjects"].with_columns(assessment.columns)
    if "merges" in before.tables:
        tables["state_merges"] = before.tables["merges"]
        if "merges" not in found.tables:
            del tables["merges"]
    stages = {"states": result.states.candidates} if result.states else {}
    tables["candidates"] = candidate_table(stages | {"trajectories": found.solution.candidates})  # type: ignore[arg-type]
    return Analysis(result, tables, {**before.models, "trajectories": found.model})

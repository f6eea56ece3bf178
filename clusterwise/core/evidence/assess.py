"""The evidence that comes with a clustering job."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from clusterwise.core.evidence.counting import confirmed_groups
from clusterwise.core.evidence.courses import judge_courses
from clusterwise.core.evidence.definition import define_states, define_trajectories
from clusterwise.core.evidence.markov import compare_with_markov
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream
from clusterwise.core.evidence.resamples import Resampler
from clusterwise.core.evidence.separation import SeparationFinding, find_separation
from clusterwise.core.evidence.stability import measure_stability
from clusterwise.core.evidence.tested_rows import NotTestable, TestedRows, rows_to_test
from clusterwise.core.evidence.wording import tested, untested
from clusterwise.core.evidence_results import Evidence, EvidenceLevel, Stability
from clusterwise.core.fitting.clustering import Clustering, label_series
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.stages.stage import FittedStage
from clusterwise.core.stages.states.fit import States
from clusterwise.core.stages.trajectories.problem import PeopleProblem
from clusterwise.types import Array, generator

_NOT_ASKED = "The job asked for no evidence."
_PLOTTED_ROWS = 1000


@dataclass(frozen=True)
class Effort:
    tested_rows: int
    twins: int
    resamples: int
    choices_of_k: int
    chains: int


EFFORT = {
    "standard": Effort(tested_rows=2000, twins=199, resamples=50, choices_of_k=0, chains=39),
    "thorough": Effort(tested_rows=5000, twins=999, resamples=200, choices_of_k=50, chains=199),
}


@dataclass(frozen=True)
class Assessment:
    evidence: Evidence
    columns: list[pl.Series] = field(default_factory=list)
    """To add to `observations` or `subjects`."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)


def assess_states(states: States, level: EvidenceLevel, seed: int, progress: Progress) -> Assessment:
    if level == "none":
        return Assessment(untested(level, _NOT_ASKED))
    prepared, clustering, effort = states.prepared, states.clustering, EFFORT[level]
    step = progress.part(0, 0.5, "Resampling the states")
    stability, rates = _stability(
        clustering, states.item_of_row, prepared.weights, prepared.persons, effort, step
    )
    columns = [pl.Series("stay_rate", prepared.on_all_rows(rates[states.item_of_row]), nan_to_null=True)]
    parts: dict[str, Any] = {"definition": define_states(states, seed), "stability": stability}
    try:
        rows = rows_to_test(prepared, effort.tested_rows, seed)
    except NotTestable as reason:
        evidence, tables = untested(level, str(reason), **parts), {}
    else:
        finding = find_separation(rows, effort.twins, seed, progress.part(0.5, 0.8, "Looking for gaps"))
        groups = None
        if finding.verdict == "separated":
            step = progress.part(0.8, 1, "Counting the groups")
            groups = confirmed_groups(rows, states.labels[rows.rows], seed, step)
        evidence = tested(level, finding.verdict, finding.test, clustering.names, groups, **parts)
        tables = {
            "null_distribution": finding.table(),
            "twin_sample": _beside_twin(states, rows, finding, seed),
        }
    return Assessment(evidence, columns, tables)


def assess_trajectories(
    fitted: FittedStage[PeopleProblem], level: EvidenceLevel, seed: int, progress: Progress
) -> Assessment:
    if level == "none":
        return Assessment(untested(level, _NOT_ASKED))
    problem, clustering, effort = fitted.problem, fitted.clustering, EFFORT[level]
    order = np.lexsort((problem.cohort.weights, problem.item_of_member))
    items, weights = problem.item_of_member[order], problem.cohort.weights[order]
    step = progress.part(0, 0.5, "Resampling the trajectories")
    stability, rates = _stability(clustering, items, weights, None, effort, step)
    step = progress.part(0.5, 0.7, "Comparing with a Markov chain")
    markov = None
    if isinstance(problem.cohort, Sequences):
        markov = compare_with_markov(problem.cohort.codes[order], weights, effort.chains, seed, step)
    stay_rates = problem.on_all_members(rates)
    tables = {"markov_distribution": markov[1]} if markov else {}
    parts = {
        "definition": define_trajectories(clustering),
        "stability": stability,
        "markov": markov and markov[0],
    }
    try:
        step = progress.part(0.7, 0.9, "Looking for gaps")
        finding = judge_courses(problem.cohort, effort.tested_rows, effort.twins, effort.chains, seed, step)
    except NotTestable as reason:
        evidence = untested(level, str(reason), **parts)
    else:
        groups = None
        if finding.verdict == "separated":
            step = progress.part(0.9, 1, "Counting the groups")
            groups = confirmed_groups(finding.tested, fitted.labels[finding.tested.rows], seed, step)
        evidence = finding.evidence(level, clustering.names, groups, **parts)
        tables["trajectory_null_distribution"] = finding.separation.table()
    return Assessment(evidence, [pl.Series("stay_rate", stay_rates, nan_to_null=True)], tables)


def _stability(
    clustering: Clustering,
    items: Array,
    weights: Array,
    persons: Array | None,
    effort: Effort,
    progress: Progress,
) -> tuple[Stability, Array]:
    people = People.of(len(items), persons)
    resampler = Resampler(clustering.space, clustering.method, clustering.rule, items, weights, people)
    resamples, choices = (resampler.affordable(count) for count in (effort.resamples, effort.choices_of_k))
    return measure_stability(resampler, clustering.labels, resamples, choices, clustering.seed, progress)


def _beside_twin(states: States, rows: TestedRows, finding: SeparationFinding, seed: int) -> pl.DataFrame:
    """The data and one twin, cut by the same rule and seen along the data's first two components."""
    prepared, clustering, twins = states.prepared, states.clustering, finding.twins
    rng, n = generator(seed, Stream.SAMPLE, 1), len(rows.rows)
    shown = np.sort(rng.choice(n, min(n, _PLOTTED_ROWS), replace=False))
    twin = replace(twins, persons=None).draw(rng, n)[shown]  # a person's copies would hide each other
    whole = prepared.values[rows.rows[shown]]  # keeps the variables that were not tested
    whole[:, rows.columns] = twin
    for j in rows.recoded:  # back to answers, in their order
        whole[np.argsort(whole[:, j]), j] = np.sort(prepared.values[rows.rows[shown], j])
    whole = prepared.preparation.transform(whole) if prepared.preparation.within_row else whole
    labels = np.append(
        states.labels[rows.rows[shown]], clustering.rule.predict(whole, clustering.space.distance).labels
    )

    scores = twins.scores_of(rows.values.T).astype(np.float64)
    axes = np.linalg.eigh(scores @ scores.T)[1].T[::-1][:2]
    axes = axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
    points = axes @ np.hstack([scores[:, shown], twins.scores_of(twin.T)])
    ids = prepared.table.ids(prepared.data.id).gather(prepared.used[rows.rows[shown]])
    return pl.DataFrame(
        [
            pl.Series("source", ["data"] * len(shown) + ["twin"] * len(shown)),
            ids.extend_constant(None, len(shown)),
            pl.Series("x", points[0]),
            pl.Series("y", points[1] if len(points) > 1 else rng.uniform(-1, 1, 2 * len(shown))),
            label_series("state", labels, clustering.names, clustering.method.finds_k),
        ]
    )

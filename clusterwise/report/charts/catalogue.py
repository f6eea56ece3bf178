"""Every chart: its name, how to read it, which results it suits, and what draws it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Literal

from clusterwise.analyses.analysis import Result
from clusterwise.report.charts import (
    curves,
    estimates,
    evidence,
    membership,
    moves,
    points,
    profiles,
    sequences,
)
from clusterwise.report.charts.dendrogram import dendrogram, merges_name
from clusterwise.report.charts.histograms import histograms
from clusterwise.report.charts.vega import Drawing, Units
from clusterwise.report.subject import Subject
from clusterwise.types import Stage

Group = Literal["states", "trajectories", "selection", "evidence", "outcomes", "simulation"]
Test = Callable[[Result, Collection[str]], object]


@dataclass(frozen=True)
class Chart:
    name: str
    group: Group
    title: str
    caption: str
    """How to read it."""
    suits: Test
    """Takes the result and the names of its tables."""
    draw: Callable[..., Drawing]
    """Takes the subject; and the units, if it `has_units`."""
    has_units: bool = False

    def drawing(self, subject: Subject, units: Units = "standardized") -> Drawing:
        return self.draw(subject, units) if self.has_units else self.draw(subject)


def _has(table: str) -> Test:
    return lambda result, tables: table in tables


def _has_variables(fewest: int, numeric: bool = False) -> Test:
    def test(result: Result, tables: Collection[str]) -> bool:
        variables = result.states.separation if result.states and "chart_rows" in tables else []
        return sum(not numeric or entry.measure == "eta_squared" for entry in variables) >= fewest

    return test


def _has_curve(stage: Stage, index: str) -> Test:
    return lambda result, tables: len(curves.scored(result, stage, index)) > 1


def _for_stage(stage: Stage) -> list[Chart]:
    """The charts that states and trajectories share."""
    prefix, noun, member = (
        ("", "state", "row") if stage == "states" else ("trajectory_", "trajectory", "person")
    )

    def solution(test: Callable[..., object]) -> Test:
        return lambda result, tables: (found := getattr(result, stage)) and test(found)

    return [
        Chart(
            f"{prefix}sizes",
            stage,
            f"Size of each {noun}",
            "A very small cluster is often a few unusual cases, and may not come back in another sample.",
            solution(lambda found: True),
            partial(membership.sizes, stage=stage),
        ),
        Chart(
            f"{prefix}silhouettes",
            stage,
            f"Silhouettes of the {stage}",
            f"Near 1, a {member} is much closer to the rest of the {noun} than to the next one. Near 0 is between "
            "two, and below 0 is closer to another.",
            solution(lambda found: found.fit.silhouette is not None),
            partial(membership.silhouettes, stage=stage),
        ),
        Chart(
            f"{prefix}dendrogram",
            stage,
            f"The tree behind the {stage}",
            "Branches that join high up are far apart. A long stretch with no joins is a natural place to cut.",
            lambda result, tables: getattr(result, stage) and merges_name(stage, result.kind) in tables,
            partial(dendrogram, stage=stage),
        ),
        Chart(
            f"{prefix}silhouette_curve",
            "selection",
            f"Silhouette by number of {stage}",
            "The peak is the most clear-cut partition. Under about 0.25, even the best one is weak.",
            _has_curve(stage, "silhouette"),
            partial(curves.curve, stage=stage, index="silhouette"),
        ),
        Chart(
            f"{prefix}stability",
            "evidence",
            f"Stability of each {noun}",
            "A stable cluster comes back when the people are resampled. A cut through a continuum can be stable too.",
            solution(lambda found: found.evidence and found.evidence.stability),
            partial(membership.stability, stage=stage),
        ),
    ]


CHARTS = [
    Chart(
        "profiles",
        "states",
        "Profile of each state",
        "Lines that cross show states that differ in kind; parallel ones differ only in level. Pale bars are 95% "
        "intervals that take the memberships as known.",
        _has("profiles"),
        profiles.profile_lines,
        has_units=True,
    ),
    Chart(
        "heatmap",
        "states",
        "The states, variable by variable",
        "Read down a column to describe a state, and along a row to see what tells the states apart.",
        _has("profiles"),
        profiles.heatmap,
        has_units=True,
    ),
    Chart(
        "map",
        "states",
        "Map of the rows",
        "Similar rows lie close together. A flat map can hide a gap that lies in other directions.",
        _has_variables(2),
        points.cluster_map,
    ),
    Chart(
        "scatter",
        "states",
        "Variables in pairs",
        "Look for empty space between the colours. Colours that merely meet are a cut through one cloud.",
        _has_variables(2, numeric=True),
        points.scatter_matrix,
    ),
    Chart(
        "histograms",
        "states",
        "Answers by state",
        "The share of all rows at each value, split by state.",
        _has_variables(1),
        histograms,
    ),
    Chart(
        "uncertainty",
        "states",
        "How certain the memberships are",
        "Rows in the pale bands could well belong to another state.",
        lambda result, tables: result.states and result.states.fit.entropy is not None,
        membership.uncertainty,
    ),
    Chart(
        "sequence_index",
        "trajectories",
        "The sequences in each trajectory",
        "Follow a line from left to right to see one person's states over time.",
        _has("sequences"),
        sequences.sequence_index,
    ),
    Chart(
        "state_distribution",
        "trajectories",
        "States over time in each trajectory",
        "The share in each state, among the people still observed at that time.",
        _has("distribution"),
        sequences.state_distribution,
    ),
    Chart(
        "flows",
        "trajectories",
        "Flows between states",
        "Everyone together. The thicker a ribbon, the more people took that way.",
        lambda result, tables: result.trajectories and len(result.trajectories.times) > 1,
        moves.flows,
    ),
    Chart(
        "transition_network",
        "trajectories",
        "Transitions between states",
        "Everyone together. Larger circles are states in which more time is spent.",
        _has("transitions"),
        moves.transition_network,
    ),
    Chart(
        "bic",
        "selection",
        "BIC by number of states",
        "A curve that keeps falling often means that extra classes are standing in for correlation or skew.",
        _has_curve("states", "bic"),
        partial(curves.curve, stage="states", index="bic"),
    ),
    Chart(
        "twin",
        "evidence",
        "Your data beside a twin with no clusters",
        "The twin has the same correlations, but is one cloud. If the two look alike, the clusters are a cut "
        "through a continuum.",
        _has("twin_sample"),
        evidence.twin,
    ),
    Chart(
        "null_distribution",
        "evidence",
        "The test against twins",
        "The further your data lies to the right of the twins, the harder it is to explain without clusters.",
        _has("null_distribution"),
        evidence.null_distribution,
    ),
    *_for_stage("states"),
    *_for_stage("trajectories"),
    Chart(
        "elbow",
        "selection",
        "Spread left within the states",
        "More clusters always leave less. Look for the bend after which each one adds little.",
        _has_curve("states", "total_withinss"),
        partial(curves.curve, stage="states", index="total_withinss"),
    ),
    Chart(
        "markov_distribution",
        "evidence",
        "The sequences beside Markov chains",
        "To the right of the chains, people differ in more lasting ways than their last state explains.",
        _has("markov_distribution"),
        evidence.markov_distribution,
    ),
    Chart(
        "outcomes",
        "outcomes",
        "Outcomes by cluster",
        "A difference between clusters does not show that the clusters are real, or that they cause it.",
        lambda result, tables: result.outcomes,
        estimates.outcomes,
    ),
    Chart(
        "covariates",
        "outcomes",
        "What predicts membership",
        "To the right of 1, the covariate makes that cluster likelier, given the other covariates.",
        lambda result, tables: result.covariates and result.covariates.terms,
        estimates.covariates,
    ),
    Chart(
        "recovery",
        "simulation",
        "Recovery against sample size",
        "A sample is large enough where the left lines are high and false verdicts stay near or under 5%.",
        _has("simulation"),
        estimates.recovery,
    ),
]

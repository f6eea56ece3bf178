"""What there is to say and show of fitted states and trajectories."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from clusterwise.core.prepare.exclusions import counted
from clusterwise.report import estimates, stage_tables
from clusterwise.report.charts import (
    courses,
    evidence,
    membership,
    moves,
    points,
    profiles,
    sequences,
)
from clusterwise.report.charts.candidates import candidate_charts
from clusterwise.report.charts.dendrogram import dendrogram, merges_name
from clusterwise.report.charts.histograms import histograms
from clusterwise.report.charts.vega import Drawing
from clusterwise.report.names import listed
from clusterwise.report.outline import Blocks, Chart, Finding, Heading, Section, section
from clusterwise.report.subject import Subject, staged
from clusterwise.types import Stage

VIEWS: dict[str, Callable[[Subject, Stage, pl.DataFrame], Blocks]] = {
    "curves": courses.curve_charts,
    "estimates": courses.transition_charts,
    "classification": estimates.classification,
    "residuals": estimates.residuals,
}
"""How to show a table that only some methods make, by its name. The trajectories' has `trajectory_` before it."""

_SENTENCE_END = re.compile(r"(?<=\.) ")
_NOUNS: dict[Stage, tuple[str, str]] = {"states": ("state", "row"), "trajectories": ("trajectory", "person")}


def stage_findings(subject: Subject) -> list[Finding]:
    findings: list[Finding] = []
    for stage, solution in subject.result.solutions.items():
        if stage == "states":
            title = f"{counted(solution.k, 'state')} in {subject.result.n_used or 0:,} rows"
        else:
            noun = "trajectory" if solution.k == 1 else "trajectories"
            title = f"{solution.k} {noun} among {sum(solution.sizes):,} people"
        if found := solution.evidence:
            paragraphs = [
                found.summary,
                _parts_of_groups(found.confirmed),
                found.good_for,
                solution.rationale,
            ]
            if findings and (first := subject.solution("states").evidence):
                said = set(_SENTENCE_END.split(first.summary)[1:])
                paragraphs[0] = " ".join(own for own in _SENTENCE_END.split(found.summary) if own not in said)
                if found.good_for == first.good_for:
                    paragraphs[2] = "The same advice holds as for the states."
            findings.append(Finding(title, list(filter(None, paragraphs)), found.headline, found.verdict))
        else:
            findings.append(Finding(title, []))
    return findings


def _parts_of_groups(confirmed: list[list[str]] | None) -> str:
    groups = confirmed if confirmed and len(confirmed) > 1 else []
    return " ".join(f"{listed(group)} are parts of one group." for group in groups if len(group) > 1)


def stage_sections(subject: Subject) -> list[Section]:
    stages = subject.result.solutions.items()
    has_choice = any(solution.criterion for _, solution in stages)
    return [
        *(section(stage, f"The {stage}", _clusters(subject, stage)) for stage, _ in stages),
        section(
            "selection",
            "The comparison" if has_choice else "The fit",
            (block for stage, _ in stages for block in _comparison(subject, stage)),
            "Candidates" if has_choice else "Fit",
        ),
        section(
            "evidence", "The evidence", (block for stage, _ in stages for block in _evidence(subject, stage))
        ),
    ]


def _clusters(subject: Subject, stage: Stage) -> Blocks:
    solution, tables, (noun, member) = subject.solution(stage), subject.analysis.tables, _NOUNS[stage]
    yield stage_tables.clusters(subject, stage)
    if stage == "states":
        yield from _states(subject)
    else:
        yield from (*_sequences(subject), *estimates.estimate_tables(subject, stage))
    for name, view in VIEWS.items():
        if staged(stage, name) in tables:
            yield from view(subject, stage, tables[staged(stage, name)])
    yield Chart(
        staged(stage, "sizes"),
        f"Size of each {noun}",
        "A very small cluster is often a few unusual cases, and may not come back in another sample.",
        partial(membership.sizes, subject, stage),
        in_report=False,
    )
    # A large job keeps no widths, which are then measured again on its sampled rows or its sequences.
    has_widths = (
        "chart_rows" in tables
        if stage == "states"
        else "sequences" in tables or not solution.fit.silhouette_error
    )
    if solution.fit.silhouette is not None and has_widths:
        yield Chart(
            staged(stage, "silhouettes"),
            f"Silhouettes of the {stage}",
            f"Near 1, a {member} is much closer to the rest of the {noun} than to the next one. Near 0 is between "
            "two, and below 0 is closer to another.",
            partial(membership.silhouettes, subject, stage),
            in_report=stage == "states" and solution.fit.entropy is None,
        )
    if merges_name(subject, stage) in tables:
        yield Chart(
            staged(stage, "dendrogram"),
            f"The tree behind the {stage}",
            "Branches that join high up are far apart. A long stretch with no joins is a natural place to cut.",
            partial(dendrogram, subject, stage),
        )


def _states(subject: Subject) -> Blocks:
    states = subject.result.states
    assert states
    intervals = (
        "These are the model's estimates, and pale bars are their 95% intervals."
        if estimates.has_estimated_profiles(subject)
        else "Pale bars are 95% intervals that take the memberships as known."
    )
    yield Chart(
        "profiles",
        "Profile of each state",
        f"Lines that cross show states that differ in kind; parallel ones differ only in level. {intervals}",
        partial(profiles.profile_lines, subject),
        has_units=True,
    )
    yield from estimates.estimate_tables(subject, "states")
    yield from stage_tables.profiles(subject)
    yield Chart(
        "heatmap",
        "The states, variable by variable",
        "Read down a column to describe a state, and along a row to see what tells the states apart.",
        partial(profiles.heatmap, subject),
        has_units=True,
        in_report=False,
    )
    if "chart_rows" not in subject.analysis.tables:
        return
    if len(states.separation) > 1:
        yield Chart(
            "map",
            "Map of the rows",
            "Similar rows lie close together. A flat map can hide a gap that lies in other directions.",
            partial(points.cluster_map, subject),
        )
    if sum(entry.measure == "eta_squared" for entry in states.separation) > 1:
        yield Chart(
            "scatter",
            "Variables in pairs",
            "Look for empty space between the colours. Colours that merely meet are a cut through one cloud.",
            partial(points.scatter_matrix, subject),
            in_report=False,
        )
    yield Chart(
        "histograms",
        "Answers by state",
        "The share of all rows at each value, split by state.",
        partial(histograms, subject),
        in_report=False,
    )
    if states.fit.entropy is not None:
        yield Chart(
            "uncertainty",
            "How certain the memberships are",
            "Rows in the pale bands could well belong to another state.",
            partial(membership.uncertainty, subject),
        )


def _sequences(subject: Subject) -> Blocks:
    if "sequences" not in subject.analysis.tables:
        return
    found = sequences.trajectories_of(subject)
    # The first channel's charts keep the plain names.
    for number, channel in enumerate([channel.name for channel in found.channels] or [""]):
        suffix, of = f"_{number + 1}" if number else "", f": {channel}" if channel else ""
        draw = partial(_of_channel, subject, number if channel else None)
        yield Chart(
            f"state_distribution{suffix}",
            f"States over time in each trajectory{of}",
            "The share in each state, among the people still observed at that time.",
            partial(draw, sequences.state_distribution),
        )
        yield Chart(
            f"sequence_index{suffix}",
            f"The sequences in each trajectory{of}",
            "Follow a line from left to right to see one person's states over time.",
            partial(draw, sequences.sequence_index),
        )
        yield Chart(
            f"flows{suffix}",
            f"Flows between states{of}",
            "Everyone together. The thicker a ribbon, the more people took that way.",
            partial(draw, moves.flows),
        )
    yield stage_tables.sequence_indices(subject)
    yield Chart(
        "transition_network",
        "Transitions between states",
        "Everyone together. Larger circles are states in which more time is spent.",
        partial(moves.transition_network, subject),
    )


def _of_channel(subject: Subject, number: int | None, draw: Callable[[Subject], Drawing]) -> Drawing:
    return draw(subject if number is None else sequences.channel_subject(subject, number))


def _comparison(subject: Subject, stage: Stage) -> Blocks:
    solution = subject.solution(stage)
    criterion = solution.criterion
    yield from candidate_charts(stage, solution.candidates, "chosen", criterion or "bic")
    if solution.fit.log_likelihood is not None:
        table = estimates.class_choice(stage, solution)
    else:
        criteria, remark = ({criterion}, "Chosen") if criterion else (set(), "")
        table = stage_tables.candidates(
            f"Fit of the {stage}", stage, solution.candidates, criteria, remark, True
        )
    # Whoever listed the ks is there to compare them.
    yield replace(table, is_key=bool(criterion) and isinstance(subject.spec[stage].get("k"), list))


def _evidence(subject: Subject, stage: Stage) -> Blocks:
    found, tables = subject.solution(stage).evidence, subject.analysis.tables
    if found is None or (found.level == "none" and not found.likelihood_ratio):
        return
    if definition := found.definition:
        yield from (
            Heading(f"What counts as one of these {stage}?"),
            definition.summary,
            definition.level_summary,
        )
        yield from (assumption.summary for assumption in definition.assumptions)
    if found.test:
        yield from (Heading("Are there groups at all?"), " ".join([f"{found.headline}.", *found.test.notes]))
    if stage == "states" and "twin_sample" in tables:
        yield Chart(
            "twin",
            "Your data beside a twin with no clusters",
            "The twin has the same correlations, but is one cloud. If the two look alike, the clusters are a cut "
            "through a continuum.",
            partial(evidence.twin, subject),
        )
    if staged(stage, "null_distribution") in tables:
        yield Chart(
            staged(stage, "null_distribution"),
            "The test against twins",
            "The further your data lies to the right of the twins, the harder it is to explain without clusters.",
            partial(evidence.null_distribution, subject, stage),
        )
    if found.markov:
        yield from (Heading("Does more than the last state matter?"), found.markov.summary)
        yield Chart(
            "markov_distribution",
            "The sequences beside Markov chains",
            "To the right of the chains, people differ in more lasting ways than their last state explains.",
            partial(evidence.markov_distribution, subject),
        )
    if found.stability:
        yield from (Heading(f"Would another sample give the same {stage}?"), found.stability.summary)
        yield Chart(
            staged(stage, "stability"),
            f"Stability of each {_NOUNS[stage][0]}",
            "A stable cluster comes back when the people are resampled. A cut through a continuum can be stable too.",
            partial(membership.stability, subject, stage),
        )
    if ratios := found.likelihood_ratio:
        yield from (Heading("Does each further class improve the fit?"), ratios.summary)
        yield stage_tables.likelihood_ratios(ratios)

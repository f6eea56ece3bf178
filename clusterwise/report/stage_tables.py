"""The tables that describe states and trajectories."""

from itertools import groupby

from clusterwise.core.evidence_results import LikelihoodRatio
from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.core.fitting.results import Candidate
from clusterwise.report.estimates import best_profiles, has_estimated_profiles, model_shares
from clusterwise.report.labels import isolated
from clusterwise.report.names import candidate_name, decimals_for, figure, index_name, listed, percent
from clusterwise.report.outline import MAX_ROWS, Cell, TextRow, TextTable
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, cells, named, prose, text_table
from clusterwise.report.traits import sketch, topics, traits
from clusterwise.report.variables import scale_key
from clusterwise.types import Stage

_MAX_COLUMNS = 7
_MAX_SPELLS = 8


def clusters(subject: Subject, stage: Stage) -> TextTable:
    solution, colours = subject.solution(stage), subject.colours(stage)
    stability = solution.evidence.stability if solution.evidence else None
    described = sketches(subject, stage)
    modelled = model_shares(subject, stage)
    rows: list[TextCells] = [
        [
            named(label, colours),
            percent(modelled[place], 1) if modelled else "",
            f"{solution.sizes[place]:,}",
            percent(solution.shares[place], 1),
            Cell(stability.ratings[place] or "", figure(stability.jaccard[place], 2)) if stability else "",
            _dropped_out(subject, place) if stage == "trajectories" else "",
            prose(described[place] if described else None),
        ]
        for place, label in enumerate(solution.labels)
    ]
    if solution.n_noise:
        share = percent(1 - sum(solution.shares), 1)
        rows.append([named(NOISE_LABEL, colours), "", f"{solution.n_noise:,}", share, "", "", ""])
    noun, members, description = (
        ("State", "Rows", "What stands out")
        if stage == "states"
        else ("Trajectory", "People", "Typical course")
    )
    assigned = " assigned" if modelled else ""
    members, share = members + assigned, f"Share{assigned}"
    if subject.spec["data"]["weight"]:
        members, share = f"{members}, unweighted", f"Weighted share{assigned}"
    return text_table(
        "",
        [noun, "Share by the model", members, share, "Stability", "Left early", prose(description)],
        rows,
        _suggestion(subject) if stage == "states" else "",
        is_key=True,
        stage=stage,
    )


def _suggestion(subject: Subject) -> str:
    states = subject.result.states
    if not states or not states.suggested_labels or not states.is_unnamed:
        return ""
    return f"Suggested names: {listed([f'“{name}”' for name in states.suggested_labels])}."


def _dropped_out(subject: Subject, place: int) -> str:
    found = subject.result.trajectories
    return percent(found.descriptions[place].dropout_share) if found and found.n_dropped_out else ""


def sketches(subject: Subject, stage: Stage) -> list[str]:
    """Each cluster in a few words; none for trajectories that have no states."""
    return _state_sketches(subject) if stage == "states" else _trajectory_sketches(subject)


def _state_sketches(subject: Subject) -> list[str]:
    """The three variables on which each state is farthest from the rest."""
    words = topics(subject.result.variables, subject.result.wording or {})
    return [sketch(own, words) for own in traits(subject.analysis, best_profiles(subject))]


def _trajectory_sketches(subject: Subject) -> list[str]:
    assert subject.result.trajectories
    sketches = []
    for description in subject.result.trajectories.descriptions:
        spells = [f"{isolated(state)}\u00a0×{len(list(run))}" for state, run in groupby(description.medoid)]
        sketches.append(" → ".join(spells[:_MAX_SPELLS] + ["…"] * (len(spells) > _MAX_SPELLS)))
    return sketches


def profiles(subject: Subject) -> list[TextTable]:
    """As many tables as it takes to fit the states across a page."""
    states = subject.result.states
    assert states
    effects, colours = (
        {entry.variable: entry.effect for entry in states.separation},
        subject.colours("states"),
    )
    table = subject.table("profiles").select("variable", "category", "mean", "sd", "share")
    lines = table.partition_by("variable", "category", as_dict=True)
    note = (
        f"Means with SDs, or shares. Separation is η² or Cramér's V², from 0 to 1. {states.separation_note}"
    )
    note = f"{note} {scale_key(subject)}".strip()
    title, tables = "The states in original units", []
    if has_estimated_profiles(subject):
        title = "The rows assigned to each state"
        note = f"These describe the assigned rows, and are not the model's estimates. {note}"
    for first in range(0, states.k, _MAX_COLUMNS):
        rows = []
        for (variable, answer), line in lines.items():
            places = decimals_for([*line["mean"], *line["sd"]])
            own = line.slice(first, _MAX_COLUMNS).select("mean", "sd", "share").iter_rows()
            figures = [
                percent(share) if answer else Cell(figure(mean, places), f"({figure(sd, places)})")
                for mean, sd, share in own
            ]
            name = ": ".join(filter(None, [subject.worded(str(variable)), answer]))
            rows.append(cells([name, *figures, figure(effects[str(variable)], 2)]))
        heads = [named(label, colours) for label in states.labels[first : first + _MAX_COLUMNS]]
        tables.append(text_table(title, ["Variable", *heads, "Separation"], rows, note))
    return tables


def sequence_indices(subject: Subject) -> TextTable:
    found = subject.result.trajectories
    assert found
    names = [
        "unique_states",
        "transitions",
        "entropy",
        "complexity",
        "integrative_potential",
        "negative_exposure",
    ]
    rows = [
        cells(
            [named(label, subject.colours("trajectories")), *(figure(own.indices.get(n), 2) for n in names)]
        )
        for label, own in zip(found.labels, found.descriptions, strict=True)
    ]
    heads = [name.replace("_", " ").capitalize() for name in names]
    return text_table(
        "How varied the sequences are", ["Trajectory", *heads], rows, "Means over each trajectory's people."
    )


def candidates(
    title: str, stage: Stage, compared: list[Candidate], criteria: set[str], best: str, is_fitted: bool
) -> TextTable:
    """`best` is the remark on a recommended one, which this job may have fitted already."""
    decimals = {"log_likelihood": 1, "bic": 1, "entropy": 2, "silhouette": 3, "min_size": 0}
    more = {"total_withinss" if criterion == "elbow" else criterion for criterion in criteria}
    decimals |= dict.fromkeys(sorted(more - decimals.keys()), 2)
    is_mixed = len(set(map(candidate_name, compared))) > 1
    if len(compared) > MAX_ROWS:
        compared = sorted(compared, key=lambda candidate: not candidate.recommended)

    def row(c: Candidate) -> TextRow:
        indices = [figure(getattr(c.fit, index, None), places) for index, places in decimals.items()]
        remark = prose(best if c.recommended else c.reason)
        return TextRow(
            cells([candidate_name(c) if is_mixed else "", str(c.k or "–"), *indices, remark]),
            "chosen" if c.recommended and best else None if c.eligible else "passed",
            c.id if c.fit and not (c.recommended and is_fitted) else None,
        )

    heads = [name[0].upper() + name[1:] for name in map(index_name, decimals)]
    return text_table(title, ["Method", "k", *heads, prose("Remark")], map(row, compared), stage=stage)


def likelihood_ratios(found: LikelihoodRatio) -> TextTable:
    rows = [
        [
            f"{test.k} against {test.k - 1}",
            figure(test.statistic, 1),
            f"≤ {figure(test.p, 3)}" if test.at_floor else figure(test.p, 3),
            str(test.replicates),
        ]
        for test in found.tests
    ]
    return text_table("Bootstrap likelihood-ratio tests", ["Classes", "Statistic", "p", "Replicates"], rows)

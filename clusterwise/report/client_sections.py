"""States and trajectories as a client reads them: who they are and how they answered, with no statistics."""

from dataclasses import replace
from functools import partial

import polars as pl

from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.core.prepare.exclusions import counted
from clusterwise.core.prepare.variables import Variable
from clusterwise.report.charts import membership, profiles
from clusterwise.report.names import decimals_for
from clusterwise.report.outline import Blocks, Cell, Chart, Finding, Section, TextTable, section
from clusterwise.report.stage_sections import stage_findings, stage_sections
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, amount, named, prose, share, text_table, toned
from clusterwise.report.traits import MIN_LIFT, sketch, topics, traits, with_totals, without_negatives
from clusterwise.report.variables import labelled_points
from clusterwise.table.cells import numeral

_DIVISION = (
    "They are a practical way to divide people, as age bands are. A test found no gap between them, so they should "
    "not be taken for separate types: people on either side of a boundary are much alike."
)
_CAVEATS = {
    "no_gap": _DIVISION,
    "no_evidence": _DIVISION,
    "not_tested": "Whether they are separate types, or divisions of one population, was not tested.",
}


def client_findings(subject: Subject) -> list[Finding]:
    result, found = subject.result, []
    for finding in stage_findings(subject):
        headline = finding.headline if finding.verdict == "separated" else None
        caveat = _CAVEATS.get(finding.verdict or "not_tested")
        found.append(Finding(finding.title, [caveat] if caveat else [], headline))
    if result.states and not result.trajectories:
        title = f"{counted(result.states.k, 'segment')} in {counted(result.n_used or 0, 'response')}"
        return [replace(found[0], title=title)]
    return found


def client_sections(subject: Subject) -> list[Section]:
    parts = []
    if subject.result.states:
        name, title = (
            ("states", "The states") if subject.result.trajectories else ("segments", "The segments")
        )
        parts.append(section(name, title, _segments(subject)))
    for part in stage_sections(subject) if subject.result.trajectories else []:
        if part.name == "trajectories":
            kept = [b for b in part.blocks if isinstance(b, Chart) or (isinstance(b, TextTable) and b.is_key)]
            parts.append(
                replace(
                    part, blocks=[b for b in kept if not isinstance(b, Chart) or "dendrogram" not in b.name]
                )
            )
    return parts


def _segments(subject: Subject) -> Blocks:
    solution, colours = subject.solution("states"), subject.colours("states")
    words = topics(subject.result.variables, subject.result.wording or {})
    every = traits(subject.analysis)
    rows: list[TextCells] = [
        [named(label, colours), amount(size, 0), share(part), prose(sketch(own, words, 5))]
        for label, size, part, own in zip(
            solution.labels, solution.sizes, solution.shares, every, strict=True
        )
    ]
    if solution.n_noise:
        rows.append(
            [named(NOISE_LABEL, colours), amount(solution.n_noise, 0), share(1 - sum(solution.shares)), ""]
        )
    note = "Shares are weighted, and the counts are not." if subject.spec["data"]["weight"] else ""
    yield text_table(
        "Who they are", ["Segment", "Responses", "Share", prose("What stands out")], rows, note, is_key=True
    )
    yield Chart("sizes", "Size of each segment", "", partial(membership.sizes, subject, "states"))
    yield _answers(subject)
    yield Chart(
        "profiles", "Profile of each segment", "", partial(profiles.profile_lines, subject), has_units=True
    )


def _answers(subject: Subject) -> TextTable:
    solution, colours = subject.solution("states"), subject.colours("states")
    table = with_totals(subject.table("profiles"), solution).with_columns(value=pl.coalesce("mean", "share"))
    table = without_negatives(table)
    rows: list[TextCells] = []
    previous, means = None, {own.name: _mean_of(own) for own in subject.states_model.preparation.variables}
    for (variable, category), line in table.partition_by("variable", "category", as_dict=True).items():
        places = decimals_for(line["value"])

        def cell(value: float | None, places: int = places, is_share: bool = category is not None) -> Cell:
            return share(value) if is_share else amount(value, places)

        figures = (toned(cell(value), lift, MIN_LIFT) for value, lift in line.select("value", "lift").rows())
        question = prose(None if variable == previous else subject.worded(str(variable)))
        rows.append(
            [question, prose(str(category or means[str(variable)])), cell(line["total"][0]), *figures]
        )
        previous = variable
    heads: TextCells = [
        prose("Question"),
        prose("Answer"),
        "Total",
        *(named(label, colours) for label in solution.labels),
    ]
    note = (
        "Blue is well above the total, and orange well below. The segments were made from these answers, so no test "
        "of significance applies."
    )
    return text_table("How they answered", heads, rows, note)


def _mean_of(variable: Variable) -> str:
    """With the ends of its scale, if those are words."""
    if not (points := labelled_points(variable)):
        return "Mean"
    return f"Mean ({', '.join(f'{numeral(code)} = {points[code]}' for code in (min(points), max(points)))})"

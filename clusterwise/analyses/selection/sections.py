"""What a `selection` job shows."""

from clusterwise.analyses.selection.result import SelectionResult
from clusterwise.core.methods.catalogue import title_of
from clusterwise.core.prepare.exclusions import counted
from clusterwise.report import stage_tables
from clusterwise.report.charts.candidates import candidate_charts
from clusterwise.report.methods_text import data_sentences, weight_sentence
from clusterwise.report.names import candidate_name, figure, index_name, listed
from clusterwise.report.outline import Blocks, Finding, Section, section
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import cells, prose, text_table


def findings(subject: Subject[SelectionResult]) -> list[Finding]:
    selection = subject.result.selection
    best = [
        f"{candidate_name(c)}: k = {c.k}, by {index_name(selection.criteria[c.id])} ({c.id})."
        for c in selection.candidates
        if c.recommended
    ]
    advice = (
        "Each is the best of its own method and distance. Fit one to learn whether its clusters are real."
    )
    title = f"{counted(len(selection.candidates), 'candidate')} compared, {len(best)} recommended"
    return [Finding(title, [*best, advice] if best else [])]


def sections(subject: Subject[SelectionResult]) -> list[Section]:
    selection = subject.result.selection
    stage, compared, criteria = selection.stage, selection.candidates, set(selection.criteria.values())
    blocks: Blocks = (
        stage_tables.candidates("The candidates", stage, compared, criteria, "Recommended", False),
        *candidate_charts(stage, compared, "recommended"),
        text_table(
            "Do the recommended candidates agree?",
            ["Candidate", prose("With"), "Adjusted Rand"],
            [cells([pair.a, prose(pair.b), figure(pair.adjusted_rand, 2)]) for pair in selection.agreement],
            "1 is the same partition, and 0 is no more alike than by chance.",
        ),
    )
    return [section("selection", "The comparison", blocks, "Candidates")]


def methods(subject: Subject[SelectionResult]) -> list[str]:
    selection = subject.result.selection
    used = list(
        dict.fromkeys(title_of(selection.stage, candidate.method) for candidate in selection.candidates)
    )
    criteria = " or ".join(sorted({index_name(criterion) for criterion in selection.criteria.values()}))
    return [
        *(data_sentences(subject) if subject.result.variables else [weight_sentence(subject.spec["data"])]),
        f"We compared {counted(len(selection.candidates), 'solution')} for the {selection.stage}, from "
        f"{listed(used)}.",
        f"Within each method and distance, the best eligible one was found by {criteria}."
        if criteria
        else "",
    ]

"""What a `comparison` job shows."""

from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from clusterwise.analyses.comparison.result import ComparedSolution, ComparisonResult
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, at, layer, plot
from clusterwise.report.colours import GREY, MUTED, ink_on, palette
from clusterwise.report.names import decimals_for, listed, percent
from clusterwise.report.outline import Blocks, Cell, Chart, Finding, Section, TextTable, section
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, amount, prose, share, text_table, toned
from clusterwise.report.traits import MIN_LIFT, without_negatives

_INTACT = 0.8
_NOTABLE = 0.15
_MAX_COLUMNS = 10
_MAX_DRAWN = 16


def findings(subject: Subject[ComparisonResult]) -> list[Finding]:
    found = []
    for before, after in pairwise(subject.result.comparison.solutions):
        moves, kept, sentences = _moves(subject, before), [], []
        for (number,), own in moves.sort("from", "share", descending=[False, True]).group_by(
            "from", maintain_order=True
        ):
            if own["share"][0] >= _INTACT:
                kept.append(f"{number} (as {own['to'][0]})")
                continue
            parts = (
                own.filter((pl.col("share") >= _NOTABLE) | (pl.int_range(pl.len()) < 2))
                .select("to", "share")
                .rows()
            )
            sentences.append(
                f"Cluster {number}{_sketch(before, int(str(number)))} divides: "
                f"{listed([f'{percent(part)} to {to}{_sketch(after, to)}' for to, part in parts])}."
            )
        if kept:
            sentences.append(f"At least {_INTACT:.0%} of the members stay together in {listed(kept)}.")
        found.append(Finding(f"From {before.candidate} to {after.candidate}", sentences))
    return found


def _sketch(solution: ComparedSolution, number: int) -> str:
    return f" ({solution.sketches[number - 1]})" if solution.sketches else ""


def _moves(subject: Subject[ComparisonResult], before: ComparedSolution) -> pl.DataFrame:
    return subject.table("moves").filter(from_solution=before.candidate)


def sections(subject: Subject[ComparisonResult]) -> list[Section]:
    return [section("comparison", "The solutions side by side", _blocks(subject))]


def _blocks(subject: Subject[ComparisonResult]) -> Blocks:
    solutions = subject.result.comparison.solutions
    rows: list[TextCells] = [
        [
            "" if place else own.candidate,
            _head(subject, own, place, ""),
            amount(own.sizes[place], 0),
            share(own.shares[place]),
            prose(own.sketches[place] if own.sketches else None),
        ]
        for own in solutions
        for place in range(own.k)
    ]
    yield text_table(
        "The clusters",
        ["Solution", "Cluster", "Members", "Share", prose("What stands out")],
        rows,
        is_key=True,
    )
    if max(own.k for own in solutions) <= _MAX_DRAWN:
        yield Chart(
            "moves",
            "How people move between the solutions",
            "A cluster that passes down in one thick line is found again. Lines that cross show clusters made anew.",
            partial(_move_chart, subject),
        )
    if "profiles" in subject.analysis.tables:
        group: list[ComparedSolution] = []
        for own in solutions:  # as many as fit across a page
            if group and sum(other.k for other in group) + own.k > _MAX_COLUMNS:
                yield _profiles(subject, group)
                group = []
            group.append(own)
        yield _profiles(subject, group)
    yield from (_move_table(subject, before, after) for before, after in pairwise(solutions))


def _colours(subject: Subject[ComparisonResult]) -> dict[str, str]:
    """One for each solution, as a cluster's number means nothing in another."""
    return palette([own.candidate for own in subject.result.comparison.solutions], "trajectories")


def _head(
    subject: Subject[ComparisonResult], solution: ComparedSolution, place: int, aside: str = ""
) -> Cell:
    return Cell(str(place + 1), aside, _colours(subject)[solution.candidate])


def _profiles(subject: Subject[ComparisonResult], solutions: list[ComparedSolution]) -> TextTable:
    columns = [(own, place) for own in solutions for place in range(own.k)]
    rows: list[TextCells] = [["Share of people", *(share(own.shares[place]) for own, place in columns)]]
    for (variable, category), line in (
        without_negatives(subject.table("profiles"))
        .partition_by("variable", "category", as_dict=True)
        .items()
    ):
        found = {
            (name, number): rest
            for name, number, *rest in line.select("solution", "cluster", "value", "lift").rows()
        }
        places, figures = decimals_for(line["value"]), []
        for own, place in columns:
            value, lift = found.get((own.candidate, place + 1), (None, None))
            figures.append(toned(amount(value, places) if category is None else share(value), lift, MIN_LIFT))
        question = subject.worded(str(variable))
        rows.append([question if category is None else f"{question}: {category}", *figures])
    heads: TextCells = ["Variable", *(_head(subject, own, place, f"of {own.k}") for own, place in columns)]
    title = f"Profiles: {listed([own.candidate for own in solutions])}"
    return text_table(
        title, heads, rows, "Means or shares. Blue is well above everyone's, and orange well below."
    )


def _move_table(
    subject: Subject[ComparisonResult], before: ComparedSolution, after: ComparedSolution
) -> TextTable:
    counts = {(a, b): n for a, b, n in _moves(subject, before).select("from", "to", "n").rows()}
    rows: list[TextCells] = [
        [_head(subject, before, a), *(amount(counts.get((a + 1, b + 1), 0), 0) for b in range(after.k))]
        for a in range(before.k)
    ]
    heads: TextCells = [before.candidate, *(_head(subject, after, b) for b in range(after.k))]
    note = f"Unweighted counts. The adjusted Rand index is {amount(after.adjusted_rand, 2).text}."
    return text_table(f"From {before.candidate} to {after.candidate}", heads, rows, note)


def _move_chart(subject: Subject[ComparisonResult]) -> Drawing:
    solutions, colours = subject.result.comparison.solutions, _colours(subject)
    lines, places = [], [(np.arange(solutions[0].k) + 0.5) / solutions[0].k]
    for level, (before, after) in enumerate(pairwise(solutions)):
        moves = _moves(subject, before)
        source, target, n = (moves[name].to_numpy() for name in ("from", "to", "n"))
        # Each cluster stands under those that it came from.
        pull = np.bincount(target - 1, n * places[-1][source - 1], after.k) / np.bincount(
            target - 1, n, after.k
        ).clip(1)
        places.append((pull.argsort().argsort() + 0.5) / after.k)
        lines += [
            {
                "x": places[-2][a - 1],
                "x2": places[-1][b - 1],
                "y": -level,
                "y2": -level - 1,
                "width": 1 + 60 * count / n.sum(),
            }
            for a, b, count in zip(source, target, n.tolist(), strict=True)
            if count >= 0.01 * n.sum()
        ]
    nodes = [
        {
            "x": float(places[level][place]),
            "y": -level,
            "solution": own.candidate,
            "text": str(place + 1),
            "area": 350 + 4000 * own.shares[place],
            "ink": ink_on(colours[own.candidate]),
        }
        for level, own in enumerate(solutions)
        for place in range(own.k)
    ]
    x, y = vega.unmarked("x", 0, 1), vega.unmarked("y", 0.65 - len(solutions), 0.35)
    width = {"field": "width", "type": "quantitative", "scale": None, "legend": None}
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    view = plot(
        layer({"type": "rule", "color": GREY, "opacity": 0.7}, lines, x=x, y=y, strokeWidth=width, **ends),
        layer(
            {"type": "circle", "opacity": 1, "stroke": MUTED, "strokeWidth": 0.5},
            nodes,
            x=at("x"),
            y=at("y"),
            size=width | {"field": "area"},
            fill=vega.colour("solution", colours),
        ),
        layer(
            {"type": "text", "fontSize": 13},
            nodes,
            x=at("x"),
            y=at("y"),
            text=vega.words(),
            color=vega.literal("ink"),
        ),
        height=120 * len(solutions) - 40,
    )
    return Drawing(
        view, "Circles and lines grow with their people. Moves of under 1% of everyone are not drawn."
    )

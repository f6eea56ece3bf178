"""The profile table as people read it, and what sets each cluster apart."""

import math
from collections import defaultdict
from dataclasses import dataclass
from string import ascii_uppercase

import polars as pl

from clusterwise.analyses.outcomes.result import OutcomesResult
from clusterwise.report.names import decimals_for
from clusterwise.report.outline import Cell, TextTable
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, amount, prose, share, text_table, toned

_LETTERS = [first + last for first in ("", *ascii_uppercase) for last in ascii_uppercase]
_FULL_BASE = 0.9
_MIN_DEPARTURE = 0.1
_SHADED = 0.2


@dataclass(frozen=True)
class ProfileLine:
    variable: str
    question: str
    category: str | None
    statistic: str
    total: float
    figures: list[float | None]
    sd: float
    above: list[list[int]]
    """For each cluster, those that it is clearly higher than."""

    @property
    def answer(self) -> str:
        if self.statistic == "top_two":
            return f"Top two: {self.category}"
        return "Mean" if self.statistic == "mean" else self.category or ""

    @property
    def name(self) -> str:
        return f"{self.question}: {self.category}" if self.category else self.question

    def cell(self, value: float | None, marks: str = "") -> Cell:
        if self.statistic != "mean":
            return share(value, aside=marks)
        return amount(value, decimals_for([self.total, *self.figures]), marks)

    def text(self, value: float | None) -> str:
        return self.cell(value).text

    def departure(self, cluster: int) -> float:
        """From the total, in standard deviations; 0 unless a mark bears it out."""
        own = self.figures[cluster]
        if own is None or not self.sd:
            return 0.0
        is_marked = self.above[cluster] if own > self.total else any(cluster in lower for lower in self.above)
        return (own - self.total) / self.sd if is_marked else 0.0


def table_lines(subject: Subject[OutcomesResult]) -> list[ProfileLine]:
    """Every mean, share and top-two share, in the order of the table."""
    result, k = subject.result, len(subject.result.labels or [])
    above: dict[tuple[str, str | None], list[list[int]]] = defaultdict(lambda: [[] for _ in range(k)])
    marks = subject.table("contrasts").filter("marked").with_columns(pl.col("a", "b").to_physical())
    for outcome, category, a, b, difference in marks.select(
        "outcome", "category", "a", "b", "difference"
    ).rows():
        higher, lower = (a, b) if difference > 0 else (b, a)
        above[outcome, category][higher].append(lower)
    rows = subject.table("crosstab").filter(pl.col("statistic").is_in(["mean", "share", "top_two"])).rows()
    return [
        ProfileLine(
            variable,
            subject.worded(variable),
            category,
            statistic,
            total,
            figures,
            (result.outcomes[variable].sd or 0)
            if statistic == "mean"
            else math.sqrt(max(total * (1 - total), 0)),
            above[variable, category],
        )
        for variable, category, statistic, total, *figures in rows
    ]


def telling_lines(lines: list[ProfileLine], cluster: int) -> list[ProfileLine]:
    """For each column the line that most sets the cluster apart, the most telling first."""

    def rank(line: ProfileLine) -> tuple[bool, float]:
        # What a cluster's people are says more than what they are not.
        departure = line.departure(cluster)
        return departure > 0 or line.statistic != "share", abs(departure)

    notable = (line for line in lines if abs(line.departure(cluster)) >= _MIN_DEPARTURE)
    best = {line.variable: line for line in sorted(notable, key=rank)}
    return sorted(best.values(), key=lambda line: -abs(line.departure(cluster)))


def profile_table(subject: Subject[OutcomesResult], lines: list[ProfileLine]) -> TextTable:
    labels, colours = subject.result.labels or [], subject.colours(subject.spec["stage"])
    bases = {row[0]: row[3:] for row in subject.table("crosstab").filter(statistic="base").rows()}
    fullest, previous = max(bases.values()), None

    def counts(base: tuple[float, ...]) -> list[Cell]:
        return [amount(count, 0) for count in base]

    rows: list[TextCells] = [[prose("Base"), prose(None), *counts(fullest)]]
    for line in lines:
        question = prose(None if line.variable == previous else line.question)
        if line.variable != previous and bases[line.variable][0] < _FULL_BASE * fullest[0]:
            rows.append([question, prose("Base"), *counts(bases[line.variable])])
            question = prose(None)
        marks = (" ".join(_LETTERS[other] for other in sorted(lower)) for lower in line.above)
        figures = (
            toned(line.cell(line.figures[c], mark), line.departure(c), _SHADED)
            for c, mark in enumerate(marks)
        )
        rows.append([question, prose(line.answer), line.cell(line.total), *figures])
        previous = line.variable
    heads = [Cell(label, letter, colours[label]) for label, letter in zip(labels, _LETTERS, strict=False)]
    note = (
        "A letter marks a figure that is clearly higher than that of the cluster with that letter, allowing for "
        "the number of columns and of comparisons. Blue is well above the total, and orange well below. "
        "Bases are unweighted counts."
    )
    return text_table("Profile", [prose("Question"), prose("Answer"), "Total", *heads], rows, note)

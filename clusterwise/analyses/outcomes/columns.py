"""Which columns an outcomes job reads: those named, or all that can describe the clusters."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from clusterwise.analyses.outcomes.measures import (
    MAX_CATEGORIES,
    OTHERS,
    Measure,
    read_categories,
    read_measure,
)
from clusterwise.errors import InputError
from clusterwise.report.names import listed
from clusterwise.table.table import Column, Table

EMPTY = "as empty or constant"
_MAX_NAMED = 8


@dataclass
class Omissions:
    """The columns that a profile leaves out, by the reason."""

    names: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, name: str, reason: str) -> None:
        self.names[reason].append(name)

    def sentences(self) -> list[str]:
        return [
            f"Left out of the profile, {reason}: {some_names(names)}." for reason, names in self.names.items()
        ]


def some_names(names: list[str]) -> str:
    return listed(names, _MAX_NAMED)


def was_clustered(name: str, clustered: Collection[str]) -> bool:
    return any(alike in clustered for alike in (name, f"{name}_z", name.removesuffix("_z")))


def named_measure(table: Table, name: str, field: str, clustered: Collection[str]) -> Measure:
    if was_clustered(name, clustered):
        raise InputError(
            f"The clusters were made from {name!r}, so they differ on it by construction and no test "
            "applies. The job's own tables describe it.",
            field,
        )
    return (read_categories if field == "by" else read_measure)(table, name, field)


def profile_measures(table: Table, spoken_for: Collection[str], omissions: Omissions) -> list[Measure]:
    """Every descriptor and answer, but for those that were clustered or have another use in the job."""
    questions = {question.name for question in table.questions}
    ticks = {name for question in table.questions if question.kind == "multiple" for name in question.columns}
    measures = []
    for column in table.columns:
        name = column.name
        if column.role not in ("answer", "descriptor") or was_clustered(name, spoken_for):
            continue
        if column.type in ("text", "datetime"):
            if name not in questions:  # several choices in a cell, which have columns of their own
                omissions.add(name, "as free text or dates" if column.n_valid else EMPTY)
            continue
        try:
            measures.append(_profiled(table, column, ticks))
        except InputError:
            omissions.add(name, "as the dataset has doubts about their values (name one to see the mend)")
    return measures


def merging_sentences(table: Table, measures: list[Measure]) -> list[str]:
    merged = [
        measure.name
        for measure in measures
        if OTHERS in (measure.categories or []) and OTHERS not in (table.column(measure.name).levels or [])
    ]
    kept = f"Kept the {MAX_CATEGORIES - 1} commonest categories of {some_names(merged)}"
    return [f"{kept}, and put the rest under {OTHERS!r}."] if merged else []


def _profiled(table: Table, column: Column, ticks: set[str]) -> Measure:
    # The mean of the codes of age bands or of degrees tells nobody anything.
    has_bands = (
        column.type == "ordinal"
        and column.role == "descriptor"
        and 2 < len(column.levels or []) <= MAX_CATEGORIES
    )
    if column.type == "category" or has_bands:
        return read_categories(table, column.name, "outcomes", merge_rare=True)
    measure = read_measure(table, column.name, "outcomes")
    # Only a tick's share needs no word for what it is the share of.
    is_tick = measure.ends == (0, 1) and (column.type == "number" or column.name in ticks)
    return (
        read_categories(table, column.name, "outcomes") if measure.is_two_valued and not is_tick else measure
    )

"""When a follow-up's figure for a cluster is the respondent's own answer, so that the job must go."""

import numpy as np
import polars as pl

from clusterwise.analyses.comparison.result import Comparison
from clusterwise.analyses.erasure.respondent import Respondent
from clusterwise.analyses.outcomes.result import Outcome
from clusterwise.core.rules import NOISE
from clusterwise.result import MEMBERS, Analysis, cluster_numbers
from clusterwise.table.table import Table
from clusterwise.types import Array, Stage


def has_emptied_cluster(before: Analysis, after: Analysis) -> bool:
    """Of members, or of answers to a variable. What the job's follow-ups say of it is then the respondent's."""
    if (
        before.result.states
        and after.tables["profiles"]["mean"].count() < before.tables["profiles"]["mean"].count()
    ):
        return True
    for stage, solution in before.result.solutions.items():
        name, column = MEMBERS[stage]
        had, has = (
            set(cluster_numbers(own.tables[name][column].unique(), solution.k)) for own in (before, after)
        )
        if had - has - {NOISE}:
            return True
    return False


def may_describe_only_erased(analysis: Analysis, n_erased_rows: int) -> bool:
    """A comparison fits clusters of its own and keeps no members, so only their sizes can tell."""
    comparison: Comparison | None = getattr(analysis.result, "comparison", None)
    solutions = comparison.solutions if comparison else []
    return any(0 < size <= n_erased_rows for solution in solutions for size in solution.sizes)


def has_outcome_of_theirs(
    analysis: Analysis, source: Analysis, stage: Stage | None, respondent: Respondent
) -> bool:
    """Whether nobody else answered an outcome in their cluster, or in their cluster and group."""
    outcomes: dict[str, Outcome] = getattr(analysis.result, "outcomes", None) or {}
    if not outcomes:
        return False
    table, stage = respondent.table, stage or list(source.result.solutions)[-1]
    rows, cells = _members(source, stage, respondent)
    # Every outcome has the same groups. Whoever is alone in a cluster is alone in their group of it too.
    groupings = [cells]
    if (by := next(iter(outcomes.values())).by) and by.column in table.cells:
        groups = table.texts(by.column).rank("dense").fill_null(0).to_numpy()[rows].astype(np.int64)
        groupings.append(np.where(groups > 0, cells + groups * (cells.max(initial=0) + 1), NOISE))
    is_theirs = respondent.is_theirs[rows]
    for name in outcomes.keys() & table.cells.columns if is_theirs.any() else ():
        answered = _answered(table, name)[rows]
        for own in groupings:
            theirs = np.setdiff1d(own[answered & is_theirs], NOISE)
            if not np.isin(theirs, own[answered & ~is_theirs]).all():
                return True
    return False


def _members(source: Analysis, stage: Stage, respondent: Respondent) -> tuple[Array, Array]:
    """The dataset's rows that are in a cluster, each with its number. A wide row comes once for each time."""
    name, column = MEMBERS[stage]
    members, stacking = source.tables[name], source.models[stage].stacking
    labels = cluster_numbers(members[column], source.result.solutions[stage].k)
    if stage == "states":
        rows = np.arange(len(labels)) % (len(labels) // (len(stacking.times) if stacking else 1) or 1)
    else:
        ids = respondent.table.ids(respondent.id_column or respondent.table.usual("id"))
        people = members.select("id", label=pl.Series(labels))
        found = ids.to_frame().with_row_index("row").join(people, on="id")
        rows, labels = found["row"].to_numpy(), found["label"].to_numpy()
    return rows[labels != NOISE], labels[labels != NOISE]


def _answered(table: Table, name: str) -> Array:
    column, cells = table.column(name), table.cells[name]
    is_number = column.type in ("number", "ordinal")
    return (
        (column.values(cells).fill_nan(None) if is_number else column.texts(cells)).is_not_null().to_numpy()
    )

"""What a user should know about a table before analysing it."""

import re

import numpy as np

from clusterwise.intake.describe import Description
from clusterwise.table.questions import Question
from clusterwise.table.table import Column, Table
from clusterwise.types import Record

_MIN_ITEMS = 5
_MAX_IDS = 100
_MAX_NOTES = 40
_QUALTRICS_TRIALS = r"(?i)^(1|2|17|survey preview|survey test|offline survey preview)$"


class StraightLining(Record):
    """Respondents who gave the same answer to every rating item that they answered, and to at least five."""

    n_items: int
    n_rows: int
    ids: list[str]
    """The first hundred."""


class Preview(Record):
    columns: list[Column]
    questions: list[Question] = []
    notes: list[str]
    straight_lining: StraightLining | None = None


def preview(table: Table, description: Description) -> Preview:
    notes = table.problems(table.columns) + ([table.suspicion.message] if table.suspicion else [])
    notes += [
        f"missing_values={code} for the whole dataset also removed values that look like ordinary answers in "
        f"{', '.join(map(repr, names))}. To keep them, give {code} in those columns' `valid_values`."
        for code, names in description.blanked.items()
    ]
    if not table.n_rows:
        notes.append(table.lack_of_rows)
    notes += _purpose_notes(table) + _trial_notes(table)
    lined = _straight_lining(table, description.ratings)
    if lined and lined.n_rows:
        notes.append(f"{lined.n_rows} rows give one and the same answer to all rating items; they are kept.")
    notes += [f"{finding} in {_some(names)}." for finding, names in description.findings.items()]
    return Preview(
        columns=table.columns,
        questions=list(table.questions),
        notes=notes[:_MAX_NOTES],
        straight_lining=lined,
    )


def _some(names: list[str]) -> str:
    shown = ", ".join(repr(re.sub(r"^(.{25}).{5,}(.{30})$", r"\1…\2", name)) for name in names[:3])
    return shown + (f" and {len(names) - 3} more columns" if len(names) > 3 else "")


def _purpose_notes(table: Table) -> list[str]:
    return [
        f"{column.name!r} looks like the {column.purpose} by its name, so it is no default variable. "
        + (
            "A job is unweighted unless it names this column in data.weight. "
            if column.purpose == "weight"
            else ""
        )
        + "If it is an answer, change its `role`."
        for column in table.columns
        if column.purpose in ("time", "weight") and column.type == "number"
    ]


def _trial_notes(table: Table) -> list[str]:
    status = next((c for c in table.columns if c.name == "Status" and c.role == "metadata"), None)
    n_trials = table.texts("Status").str.contains(_QUALTRICS_TRIALS).sum() if status else 0
    if not n_trials:
        return []
    return [
        f"{n_trials} rows are previews or tests, going by 'Status'. They are kept; `data.where` leaves them out."
    ]


def _straight_lining(table: Table, ratings: list[str]) -> StraightLining | None:
    """Each item only looks at the rows that have not varied yet, which are soon few."""
    if len(ratings) < _MIN_ITEMS:
        return None
    rows, answer, n_answered = (
        np.arange(table.n_rows),
        np.full(table.n_rows, np.nan),
        np.zeros(table.n_rows, int),
    )
    for name in sorted(ratings, key=lambda name: table.column(name).type):  # numbers are quicker than words
        cells = table.cells[name]
        values = (
            table.column(name).values(cells if len(rows) == len(cells) else cells.gather(rows)).to_numpy()
        )
        answer = np.where(np.isnan(answer), values, answer)
        same = (values == answer) | np.isnan(values)
        rows, answer, n_answered = rows[same], answer[same], (n_answered + ~np.isnan(values))[same]
    rows = rows[n_answered >= _MIN_ITEMS]
    ids = table.ids(table.usual("id")).gather(rows[:_MAX_IDS]).drop_nulls().to_list() if len(rows) else []
    return StraightLining(n_items=len(ratings), n_rows=len(rows), ids=ids)

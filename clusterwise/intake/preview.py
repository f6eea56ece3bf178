"""What a user should know about a table before analysing it."""

import re

import numpy as np

from clusterwise.errors import Mend, MendAction
from clusterwise.intake.describe import TableDescription
from clusterwise.table.doubts import mend_of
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
    remarks: list[Mend] = []
    """The notes for someone who writes no requests, each with what can be done about it."""
    straight_lining: StraightLining | None = None


Note = tuple[str, Mend]
"""For a program's author, and for its user."""


def preview(table: Table, description: TableDescription) -> Preview:
    found = [(table.suspicion.message, table.suspicion.mend)] if table.suspicion else []
    found += [_blanked_note(table, code, names) for code, names in description.blanked.items()]
    found += _purpose_notes(table) + _trial_notes(table)
    plain = [] if table.n_rows else [table.lack_of_rows]
    lined = _straight_lining(table, description.ratings)
    if lined and lined.n_rows:
        plain.append(f"{lined.n_rows} rows give one and the same answer to all rating items; they are kept.")
    plain += [f"{finding} in {_some(names)}." for finding, names in description.findings.items()]
    notes = [*table.problems(table.columns), *(note for note, _ in found), *plain]
    remarks = [*_doubts(table), *(remark for _, remark in found), *(Mend(note, []) for note in plain)]
    return Preview(
        columns=table.columns,
        questions=list(table.questions),
        notes=notes[:_MAX_NOTES],
        remarks=remarks[:_MAX_NOTES],
        straight_lining=lined,
    )


def _doubts(table: Table) -> list[Mend]:
    """One for each kind of doubt. Codes among words are left to the table's suspicion."""
    unsettled = [c for c in table.columns if c.has_own_problem]
    kinds = dict.fromkeys(column.doubt for column in unsettled)
    alike = ([column for column in unsettled if column.doubt == kind] for kind in kinds)
    return [mend_of(columns, table.cells) or Mend(str(columns[0].problem), []) for columns in alike]


def _blanked_note(table: Table, code: str, names: list[str]) -> Note:
    removed = f"also removed values that look like ordinary answers in {', '.join(map(repr, names))}."
    kept = {name: {"valid_values": [*table.column(name).valid_values, code]} for name in names}
    return (
        f"missing_values={code} for the whole dataset {removed} To keep them, give {code} in those columns' "
        "`valid_values`.",
        Mend(
            f"Treating {code} as no answer {removed}",
            [MendAction(f"Keep {code} in those columns", "dataset", {"columns": kept})],
        ),
    )


def _some(names: list[str]) -> str:
    shown = ", ".join(repr(re.sub(r"^(.{25}).{5,}(.{30})$", r"\1…\2", name)) for name in names[:3])
    return shown + (f" and {len(names) - 3} more columns" if len(names) > 3 else "")


def _purpose_notes(table: Table) -> list[Note]:
    def note(column: Column) -> Note:
        seen = (
            f"{column.name!r} looks like the {column.purpose} by its name, so it is not clustered by default."
        )
        is_weight = column.purpose == "weight"
        option = " A job is unweighted unless it names this column in data.weight." if is_weight else ""
        choice = " An analysis is unweighted unless you choose it as the weight." if is_weight else ""
        action = MendAction("It is an answer", "dataset", {"columns": {column.name: {"role": "answer"}}})
        return f"{seen}{option} If it is an answer, change its `role`.", Mend(seen + choice, [action])

    return [note(c) for c in table.columns if c.purpose in ("time", "weight") and c.type == "number"]


def _trial_notes(table: Table) -> list[Note]:
    status = next((c for c in table.columns if c.name == "Status" and c.role == "metadata"), None)
    n_trials = table.texts("Status").str.contains(_QUALTRICS_TRIALS).sum() if status else 0
    if not n_trials:
        return []
    seen = f"{n_trials} rows are previews or tests, going by 'Status'. They are kept;"
    return [(f"{seen} `data.where` leaves them out.", Mend(f"{seen} a filter leaves them out.", []))]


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

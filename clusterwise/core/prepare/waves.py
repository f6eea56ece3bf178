"""Where the times are, when a spec that needs them does not say: in the columns' names, or in one column."""

import re
from collections import defaultdict
from typing import NoReturn

import polars as pl

from clusterwise.core.prepare.options import DataOptions
from clusterwise.errors import InputError, Mend, set_option
from clusterwise.table.table import Column, Table

MAX_STATES = 30

_UNIT = r"(?:t|tp|time|w|wave|wk|week|m|month|y|yr|year|d|day|visit|sem|semester|term|round|period|age)[_. ]?"
_OCCASIONS = {
    "baseline": 0,
    "pre": 0,
    "pretest": 0,
    "before": 0,
    "mid": 1,
    "post": 2,
    "posttest": 2,
    "after": 2,
    "followup": 3,
    "fu": 3,
}
_TIME = rf"(?:{_UNIT}(?P<number>\d{{1,4}})|(?P<year>(?:19|20)\d\d)|(?P<word>{'|'.join(_OCCASIONS)}))"
_TIMED_NAMES = [
    re.compile(
        rf"(?:(?P<variable>.*?)(?:[_. -]+|(?-i:(?<=[a-z0-9])(?=[A-Z])|(?<=[a-z])(?=(?:19|20)\d\d$))))?{_TIME}",
        re.IGNORECASE,
    ),
    re.compile(rf"{_TIME}[_. -]+(?P<variable>.+)", re.IGNORECASE),
]
_NUMBERED_NAME = re.compile(r"(?P<variable>.*[^\W\d_])[_. -]?(?P<number>\d{1,4})")
_NAMES_A_TIME = re.compile(r"\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)


def may_be_wide(table: Table, data: DataOptions) -> bool:
    """Whether nothing says where the times are, and nobody has two rows."""
    if data.time or data.repeated or data.has_states:
        return False
    name = data.id or table.usual("id")
    return (
        name is None or not table.ids(table.column(name, "data.id").name).drop_nulls().is_duplicated().any()
    )


def with_repeated(table: Table, data: DataOptions) -> DataOptions:
    """`joy_t1` to `joy_t4` become the variable `joy`. `variables` may name either."""
    if not may_be_wide(table, data):
        return data
    found = _repeated(table, _answers(table, data))
    if data.variables:
        found = {name: own for name, own in found.items() if {name, *own} & {*data.variables}}
        if not {*data.variables} <= {each for name, own in found.items() for each in [name, *own]}:
            return data
    return data.model_copy(update={"repeated": found, "variables": None}) if found else data


def with_state_columns(table: Table, data: DataOptions) -> DataOptions:
    """The longest run of columns that are named like times and hold the same few states.

    In long data with nothing to measure, the one column of words that changes within people.
    """
    if data.variables or data.scales or data.has_states or data.repeated:
        return data
    answers = _answers(table, data)
    if not may_be_wide(table, data):
        ids, time = table.ids(data.id or table.usual("id")), data.time or table.usual("time")
        pairs = {
            c.name: pl.DataFrame([ids, table.texts(c.name).alias("state")]).drop_nulls() for c in answers
        }
        changing = [
            c for c in answers if c.name != time and pairs[c.name].n_unique() > pairs[c.name]["id"].n_unique()
        ]
        is_evident = len(changing) == 1 and changing[0].type == "category"
        return data.model_copy(update={"state": changing[0].name}) if is_evident else data
    runs: list[tuple[list[str], set[str]]] = [([], set())]
    for column in answers:
        states, (names, alphabet) = _states(table, column), runs[-1]
        is_alike = bool(names) and _pattern(column.name) == _pattern(names[-1])
        if states and is_alike and states & alphabet and len(states | alphabet) <= MAX_STATES:
            runs[-1] = ([*names, column.name], alphabet | states)
        else:
            runs.append(([column.name] if states else [], states))
    longest = max((names for names, _ in runs), key=len)
    measures = [
        own
        for own in _repeated(table, answers).values()
        if table.column(own[0]).type != "category" and own != longest
    ]
    is_longest = len(longest) >= 3 and len(longest) > sum(map(len, measures))
    return data.model_copy(update={"sequence_columns": longest}) if is_longest else data


def _answers(table: Table, data: DataOptions) -> list[Column]:
    kept = (
        column for column in table.columns if column.name not in (data.id, data.weight) and column.n_valid
    )
    return [
        c for c in kept if c.role in ("answer", "descriptor") and c.type in ("number", "ordinal", "category")
    ]


def _pattern(name: str) -> str:
    return re.sub(r"(#[^\W\d_]*)+", "#", _NAMES_A_TIME.sub("#", name.casefold()))


def _states(table: Table, column: Column) -> set[str]:
    """Words are states under any name with a time in it. Numbers and scales need a name that is only a time."""
    if column.type == "category":
        return set(column.levels or []) if _NAMES_A_TIME.search(column.name) else set()
    timed = _timed(column.name)
    if timed is None or timed[0].casefold() not in ("", "state", "status"):
        return set()
    texts = column.texts(table.cells[column.name].drop_nulls().unique().head(MAX_STATES + 1)).drop_nulls()
    return set() if len(texts) > 10 or texts.str.contains(".", literal=True).any() else set(texts)


def _timed(name: str) -> tuple[str, int] | None:
    """The variable and the time that a name holds."""
    for pattern in _TIMED_NAMES:
        if match := pattern.fullmatch(name):
            time = (
                _OCCASIONS[match["word"].casefold()]
                if match["word"]
                else int(match["number"] or match["year"])
            )
            return match["variable"] or "", time
    return None


def _repeated(table: Table, columns: list[Column]) -> dict[str, list[str]]:
    """The most variables that share their times. Plain numbers count only outside batteries, where they are items."""
    items = {name for question in table.questions for name in question.columns}
    timed = {column.name: parts for column in columns if (parts := _timed(column.name))}
    numbered = {
        c.name: (m["variable"], int(m["number"]))
        for c in columns
        if c.name not in items and (m := _NUMBERED_NAME.fullmatch(c.name))
    }
    for parsed in (timed, numbered):
        by_variable: dict[str, dict[int, str]] = defaultdict(dict)
        for name, (variable, time) in parsed.items():
            by_variable[variable or "value"][time] = name
        by_times: dict[tuple[bool, tuple[int, ...]], dict[str, list[str]]] = defaultdict(dict)
        for variable, names in by_variable.items():
            own = [names[time] for time in sorted(names)]
            if len(own) > 1 and len(variable) > (parsed is numbered) and variable not in table.cells:
                by_times[table.column(own[0]).type != "category", tuple(sorted(names))][variable] = own
        if by_times:
            found = by_times[max(by_times, key=lambda key: (key[0], len(key[1]) * len(by_times[key])))]
            answers = {name: own for name, own in found.items() if not name.casefold().startswith("age")}
            return answers or found
    return {}


def refuse_for_lack_of_time(table: Table, data: DataOptions) -> NoReturn:
    """Names the columns that tell one person's rows apart, and that people have in common."""
    ids, likely = table.ids(data.id), dict[str, int]()
    for column in table.columns if ids.is_duplicated().any() else []:
        cells = table.cells[column.name].alias("time")
        if column.name != data.id and 2 * (n_times := cells.n_unique()) <= table.n_rows:
            n_repeats = table.n_rows - pl.DataFrame([ids, cells]).n_unique()
            likely |= {column.name: n_times} if n_repeats <= 0.02 * table.n_rows else {}
    names = sorted(likely, key=likely.__getitem__)[:3]
    hint = f" It is likely {' or '.join(map(repr, names))}." if names else ""
    raise InputError(
        f"Change over time needs to know when each row is. Name the time column in data.time.{hint} With one row "
        "for each person, give each variable's columns in data.repeated, or those of states in data.sequence_columns.",
        "data.time",
        Mend(
            "No column is known to hold the time.",
            [set_option(f"The time is {name!r}", "data.time", name) for name in names],
        ),
    )

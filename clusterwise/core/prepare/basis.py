"""What is clustered when the spec names no variables: the questions, and not everything numeric."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.variables import as_two_valued, is_numeric
from clusterwise.table.cells import is_non_answer
from clusterwise.table.table import Column, Table
from clusterwise.types import Array

MAX_CATEGORIES = 100

_MAX_ROWS = 5000
_MIN_UNASKED = 0.2
_MIN_OVERLAP = 0.7


@dataclass(frozen=True)
class Basis:
    variables: list[str]
    kind: str
    """What they are, in words."""


def default_basis(
    table: Table, data: DataOptions, takes_categories: bool, covariates: tuple[str, ...] = ()
) -> Basis:
    """The first of these that the table has. A scale stands in for its items, and `x_z` for `x`."""
    taken = {
        data.id,
        data.time,
        data.weight,
        data.frequency,
        *table.expand(covariates),
        getattr(data.standardize, "by", None),
    }
    free = {c.name: c for c in table.columns if c.name not in taken and c.n_valid}
    free = {name: c for name, c in free.items() if f"{name}_z" not in free}
    answers = {name: column for name, column in free.items() if column.role == "answer"}

    def asked(kind: str) -> list[list[Column]]:
        questions = [q for q in table.questions if q.kind == kind]
        questions = [q for q in questions if not q.is_single_choice] or questions
        found = [[answers[name] for name in question.columns if name in answers] for question in questions]
        return [columns for columns in found if columns]

    batteries = asked("battery")
    usable = [
        items
        for items in batteries
        if takes_categories or is_numeric(items[0]) or all(map(as_two_valued, items))
    ]
    categories = [
        c for c in answers.values() if c.type == "category" and 1 < len(c.levels or []) <= MAX_CATEGORIES
    ]
    tiers = {
        "the items of the largest set of batteries that share a scale and respondents": lambda: _together(
            table, usable or batteries
        ),
        "the tick boxes": lambda: _together(table, asked("multiple")),
        "every number or ordinal answer": lambda: list(filter(is_numeric, answers.values())),
        "every answer in categories": lambda: [c for c in categories if takes_categories or as_two_valued(c)],
        "the numeric descriptors": lambda: [
            c for c in free.values() if c.role == "descriptor" and is_numeric(c)
        ],
    }
    kind, found = next(((kind, found) for kind, find in tiers.items() if (found := find())), ("", []))
    replaced = {*data.scales, *(item for items in data.scales.values() for item in items)}
    return Basis([*data.scales, *(column.name for column in found if column.name not in replaced)], kind)


def _together(table: Table, questions: list[list[Column]]) -> list[Column]:
    """Of the sets of items that are on one scale and were put to the same people, the one with the most answers."""
    if not questions:
        return []
    step = table.n_rows // _MAX_ROWS + 1
    some = replace(table, given=table.cells.gather_every(step), questions=())
    by_scale: dict[Hashable, list[Column]] = defaultdict(list)
    answered: dict[str, Array] = {}
    for items in questions:
        values = [_values(some, item) for item in items]
        by_scale[_scale(items, np.concatenate(values))] += items
        answered |= {item.name: ~np.isnan(own) for item, own in zip(items, values, strict=True)}
    sets = []
    for items in by_scale.values():
        asked = _who_was_asked(np.array([answered[item.name] for item in items])).astype(np.float32)
        both, n_asked = asked @ asked.T, asked.sum(axis=1)
        overlaps = both >= _MIN_OVERLAP * (n_asked[:, None] + n_asked - both)
        best = overlaps[np.argmax(overlaps @ np.array([item.n_valid for item in items], np.float64))]
        sets.append([item for item, belongs in zip(items, best, strict=True) if belongs])
    largest = {item.name for item in max(sets, key=lambda items: sum(item.n_valid for item in items))}
    items = [column for column in table.columns if column.name in largest]
    return [item for item in items if not any(_is_recoding(some, other, item) for other in items)]


def _is_recoding(table: Table, other: Column, item: Column) -> bool:
    """Whether `other` is the item again under a longer name, as `q3_r` is `q3` reversed."""
    if other is item or not other.name.startswith(item.name) or other.name[len(item.name)].isdigit():
        return False
    pairs = np.column_stack([_values(table, item), _values(table, other)])
    distinct = np.unique(pairs[~np.isnan(pairs).any(axis=1)], axis=0)
    return len(distinct) == len(set(distinct[:, 0])) == len(set(distinct[:, 1])) > 2


def _values(table: Table, column: Column) -> Array:
    """NaN where there is no answer. A category's answers are all 0."""
    cells = table.cells[column.name]
    if not is_numeric(column):
        return np.where(column.texts(cells).is_null().to_numpy(), np.nan, 0.0)
    values = column.values(cells).to_numpy()
    return np.where(np.isin(values, column.suspect_codes), np.nan, values)


def _scale(items: list[Column], values: Array) -> Hashable:
    item = items[0]
    if item.type == "category":
        n_levels = max(sum(not is_non_answer(level) for level in each.levels or []) for each in items)
        return (0.0, 1.0) if n_levels <= 2 else ("categories", n_levels)
    points = np.array(item.codes) if item.type == "ordinal" else values[~np.isnan(values)]
    low, high = points.min(initial=1), points.max(initial=1)
    # An end that nobody chose does not make another scale.
    return (0.0, 1.0) if high - low == 1 else (min(low, 0), high)


def _who_was_asked(answered: Array) -> Array:
    """(items, rows). Blanks that neighbours share are a block that was not shown; others are stray skips."""
    blank = ~answered[:, answered.any(axis=0)]
    shared = (blank[1:] & blank[:-1]).sum(axis=1) >= 0.85 * (blank[1:] | blank[:-1]).sum(axis=1)
    in_block = (np.append(shared, False) | np.insert(shared, 0, False)) & (
        blank.sum(axis=1) >= _MIN_UNASKED * blank.shape[1]
    )
    return ~(blank & in_block[:, None])

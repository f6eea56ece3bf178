"""Choose the variables, and the defaults that depend on the data and the method."""

from dataclasses import dataclass, replace

import numpy as np

from clusterwise.core.prepare import mends
from clusterwise.core.prepare.basis import MAX_CATEGORIES, default_basis
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.variables import (
    Item,
    TableCells,
    Variable,
    as_two_valued,
    distinct_texts,
    is_numeric,
    without_non_answers,
)
from clusterwise.core.prepare.waves import refuse_for_lack_of_time, with_repeated
from clusterwise.errors import InputError, Mend
from clusterwise.table.table import Column, Purpose, Table
from clusterwise.types import Array

MAX_VALUES_TAKEN_AS_CATEGORIES = 10


@dataclass(frozen=True)
class Needs:
    """What a method and its distance ask of the data."""

    name: str
    takes_categories: bool = False
    takes_missing: bool = False
    standardizes: bool = True
    numbers_as_categories: tuple[str, ...] | None = ()
    """Numeric variables to treat as categories; None for those that look like it."""
    id_and_time: bool = False
    """Whether a row is of no use without them."""
    covariates: tuple[str, ...] = ()
    """Columns that predict membership inside the model."""


def with_roles(table: Table, data: DataOptions, needs_time: bool) -> DataOptions:
    """Fill in the id and, where one is needed, the time, by their names; and spell out questions."""
    data = _with_questions_expanded(table, data)
    data = with_repeated(table, data) if needs_time else data
    clustered = data.variables or []

    def usual(purpose: Purpose) -> str | None:
        name = table.usual(purpose)
        return None if name in clustered else name

    within_time = data.standardize == "time" and not data.repeated  # stacking makes a time column
    needs_time = within_time or (needs_time and not data.sequence_columns and not data.repeated)
    roles = {"id": data.id or usual("id"), "time": data.time or (usual("time") if needs_time else None)}
    for role, name in roles.items():
        if name is not None:
            table.column(name, f"data.{role}")
    if within_time and roles["time"] is None:
        raise InputError("To standardize within time, name the time column in data.time.", "data.time")
    data = data.model_copy(update=roles)
    if needs_time and data.time is None:
        refuse_for_lack_of_time(table, data)
    return data


def _with_questions_expanded(table: Table, data: DataOptions) -> DataOptions:
    """A scale may take the name of its battery, and then it is the scale that `variables` means."""
    variables = [
        column
        for name in data.variables or []
        for column in ([name] if name in data.scales else table.expand([name]))
    ]
    reverse = (
        {column: ends for name, ends in data.reverse.items() for column in table.expand([name])}
        if isinstance(data.reverse, dict)
        else table.expand(data.reverse)
    )
    return data.model_copy(
        update={
            "variables": variables or None,
            "sequence_columns": table.expand(data.sequence_columns or []) or None,
            "scales": {name: table.expand(items) for name, items in data.scales.items()},
            "repeated": {name: table.expand(columns) for name, columns in data.repeated.items()},
            "reverse": reverse,
        }
    )


def with_defaults(table: Table, data: DataOptions, needs: Needs) -> DataOptions:
    if data.missing == "available" and not needs.takes_missing:
        raise InputError(
            f"{needs.name} cannot use rows with missing cells. Set missing to drop or median, or use lpa, lca "
            "or the gower distance.",
            "data.missing",
            mends.missing_cells("This method cannot use rows with empty cells."),
        )
    defaults = {
        "variables": list(
            dict.fromkeys(
                data.variables
                or default_basis(table, data, needs.takes_categories, needs.covariates).variables
            )
        ),
        "missing": data.missing or ("available" if needs.takes_missing else "drop"),
        "standardize": (data.standardize or "global") if needs.standardizes else "none",
    }
    if not defaults["variables"]:
        raise InputError(
            "No column holds answers that this method can use. Name the columns in data.variables, correct "
            "their types with PATCH, or use lca or the gower distance for categories.",
            "data.variables",
            Mend(
                "No column holds answers that this method can use.",
                mends.other_method(data, needs.takes_categories),
            ),
        )
    return data.model_copy(update=defaults)


def define_variables(table: Table, data: DataOptions, needs: Needs, kept: Array) -> list[Variable]:
    """Categories and scale ends are learnt from the `kept` rows."""
    table.require_settled(
        [item for name in data.variables or [] for item in data.scales.get(name, [name])], "data.variables"
    )
    for name in data.reverse:
        _numeric_column(table, name, "data.reverse")
    if needs.numbers_as_categories:
        needs = replace(needs, numbers_as_categories=tuple(table.expand(needs.numbers_as_categories)))
    for name in needs.numbers_as_categories or ():
        if name not in (data.variables or []):
            raise InputError(f"{name!r} is not among the variables.", "states.categorical")
    return [_define(table, data, needs, name, kept) for name in data.variables or []]


def _define(table: Table, data: DataOptions, needs: Needs, name: str, kept: Array) -> Variable:
    if name in data.scales:
        columns = [_numeric_column(table, item, "data.scales") for item in data.scales[name]]
        return Variable(name=name, items=[_item(table, data, column, columns) for column in columns])
    column = table.column(name, "data.variables")
    if name in data.reverse:
        column = _numeric_column(table, name, "data.reverse")
    if not is_numeric(column) and column.n_valid:
        return _nominal(table, data, needs, column, kept)
    variable = Variable(name=name, items=[_item(table, data, column, [column])])
    if needs.numbers_as_categories is not None and name not in needs.numbers_as_categories:
        return variable
    numbers = variable.read(TableCells(table))[kept]
    codes = np.unique(numbers[np.isfinite(numbers)])
    looks_categorical = len(codes) <= MAX_VALUES_TAKEN_AS_CATEGORIES and (codes == codes.round()).all()
    if not len(codes) or not (needs.numbers_as_categories or column.type == "ordinal" or looks_categorical):
        return variable
    _check_category_count(data, name, len(codes))
    pivot = variable.items[0].reversed_from
    word_of = dict(zip(column.codes or [], column.levels or [], strict=False))
    words = [word_of.get(given, f"{given:.15g}") for given in (codes if pivot is None else pivot - codes)]
    return variable.model_copy(update={"categories": words, "codes": codes.tolist()})


def _nominal(table: Table, data: DataOptions, needs: Needs, column: Column, kept: Array) -> Variable:
    if not needs.takes_categories and (two_valued := as_two_valued(column)):
        return Variable(name=column.name, items=[Item(column=two_valued)])
    battery = next((q for q in table.questions if column.name in q.columns), None)
    if not needs.takes_categories or column.type == "datetime":
        raise InputError(
            f"{column.name!r} is a {column.type} column, and {needs.name} needs numbers. Leave it out; or, for "
            "categories, use lca, or pam or a linkage with the gower distance. If its words have an order, "
            f"PATCH {f'the question {battery.name!r}' if battery else 'it'} to an ordinal with its levels.",
            "data.variables",
            mends.not_numbers(data, needs.takes_categories, column),
        )
    # Those who decline a whole battery would otherwise be its clearest segment.
    reading = without_non_answers(column) if battery else column.reading()
    categories = distinct_texts(reading.texts(table.cells[column.name]).filter(kept))
    _check_category_count(data, column.name, len(categories))
    return Variable(name=column.name, items=[Item(column=reading)], categories=categories or None)


def _check_category_count(data: DataOptions, name: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise InputError(
            f"{name!r} has {count:,} categories, and a variable can have {MAX_CATEGORIES}. Leave it out.",
            "data.variables",
            Mend(f"{name!r} has too many different answers to cluster on.", mends.without(data, name)),
        )


def _numeric_column(table: Table, name: str, option: str) -> Column:
    column = table.column(name, option)
    if two_valued := as_two_valued(column):
        return column.model_copy(update=dict(two_valued))
    if not is_numeric(column):
        raise InputError(
            f"{name!r} is a {column.type} column. PATCH it to an ordinal with its levels.", option
        )
    return column


def _item(table: Table, data: DataOptions, column: Column, scale: list[Column]) -> Item:
    """Nobody may have used an end of this item's scale, so the ends come from all items of the scale."""
    if column.name not in data.reverse:
        return Item(column=column.reading())
    if isinstance(data.reverse, dict):
        points = np.array(data.reverse[column.name])
    elif column.type == "ordinal" and column.codes:
        points = np.array(column.codes)
    else:
        points = np.concatenate([table.numbers(item.name) for item in scale])
    points = points[np.isfinite(points)]
    return Item(column=column.reading(), reversed_from=points.min() + points.max() if len(points) else None)

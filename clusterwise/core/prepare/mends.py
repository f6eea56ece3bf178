"""The ways out of the commonest refusals of a job's data."""

from clusterwise.core.prepare.options import DataOptions
from clusterwise.errors import Mend, MendAction, set_option
from clusterwise.table.column import Column

UNWEIGHTED = set_option("Run it without weights", "data.weight", None)


def missing_cells(cause: str) -> Mend:
    choices = {"Leave out rows with empty cells": "drop", "Fill empty cells with the median": "median"}
    return Mend(cause, [set_option(label, "data.missing", rule) for label, rule in choices.items()])


def without(data: DataOptions, name: str) -> list[MendAction]:
    rest = [other for other in data.variables or [] if other != name]
    return [set_option(f"Leave out {name!r}", "data.variables", rest)] if rest else []


def other_method(data: DataOptions, takes_categories: bool) -> list[MendAction]:
    """The default method takes categories, but for the states of trajectories."""
    is_of_use = not takes_categories and data.time is None
    return (
        [set_option("Use the automatic method, which takes categories", "states", None)] if is_of_use else []
    )


def not_numbers(data: DataOptions, takes_categories: bool, column: Column) -> Mend:
    if column.type == "datetime":
        return Mend(f"{column.name!r} holds dates, which cannot be clustered.", without(data, column.name))
    actions = without(data, column.name) + other_method(data, takes_categories)
    return Mend(f"{column.name!r} holds words, and this method needs numbers.", actions)

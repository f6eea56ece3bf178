"""Columns that predict membership inside a model, as a design matrix."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from clusterwise.core.prepare.exclusions import row_numbers
from clusterwise.core.prepare.variables import (
    MAX_VALUE,
    Cells,
    Item,
    TableCells,
    Variable,
    distinct_texts,
    is_numeric,
)
from clusterwise.errors import InputError
from clusterwise.table.questions import Question, deriving
from clusterwise.table.table import Table
from clusterwise.types import Array, Options

MAX_TERMS = 50
COLLINEAR = 1e-9
"""The share of a term's variance that the terms before it must leave unexplained."""


class Covariates(Options):
    """A number or an ordinal is one term. A category has a 0/1 term for each of its values but the first."""

    variables: list[Variable] = Field(min_length=1)
    questions: list[Question] = Field([], exclude_if=lambda questions: not questions)
    """Those that derive cells for the variables."""

    @classmethod
    def of(cls, table: Table, names: Sequence[str], kept: Array, field: str) -> "Covariates":
        """Learnt from the `kept` rows, none of which lacks a covariate."""
        variables = [_variable(table, name, kept, field) for name in dict.fromkeys(names)]
        found = cls(variables=variables, questions=deriving(table.questions, names))
        if len(found.terms) > MAX_TERMS:
            widest = max(found.variables, key=lambda variable: len(variable.categories or []))
            raise InputError(
                f"The covariates need {len(found.terms):,} coefficients for each class, and the limit is {MAX_TERMS}. "
                f"Leave some out, or merge categories of {widest.name!r}.",
                field,
            )
        design = found.design(TableCells(table))
        if (bad := kept & ~(np.abs(design) < MAX_VALUE).all(axis=1)).any():
            raise InputError(f"A covariate is infinite or unreadable in {row_numbers(bad)}.", field)
        found._check_rank(design[kept], field)
        return found

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def terms(self) -> list[tuple[str, str | None]]:
        """The variable and the category of each column of the design."""
        return [
            (variable.name, category)
            for variable in self.variables
            for category in (variable.categories[1:] if variable.categories else (None,))
        ]

    def derive(self, cells: Cells) -> None:
        cells.derive(self.questions, [variable.items[0].column for variable in self.variables])

    def design(self, cells: Cells) -> Array:
        """(n, terms) with no intercept, and NaN where a covariate is missing."""
        self.derive(cells)
        columns = []
        for variable in self.variables:
            values = variable.read(cells)[:, None]
            if variable.categories:
                values = np.where(np.isnan(values), np.nan, values == np.arange(1, len(variable.categories)))
            columns.append(values)
        return np.hstack(columns) + 0.0

    def _check_rank(self, design: Array, field: str) -> None:
        centred = design - design.mean(axis=0)
        left = np.zeros(design.shape[1])
        left[: len(design)] = np.diagonal(np.linalg.qr(centred, mode="r")) ** 2
        for (name, _), own, total in zip(self.terms, left, (centred**2).sum(axis=0), strict=True):
            if own <= COLLINEAR * total:
                raise InputError(f"{name!r} follows from the other covariates. Leave it out.", field)


def lacking(table: Table, names: Sequence[str], field: str) -> Array:
    """(n_rows,) the rows that have no value for one of the covariates."""
    table.require_settled([table.column(name, field).name for name in names], field)
    return np.logical_or.reduce(
        [
            np.isnan(table.numbers(name))
            if is_numeric(table.column(name))
            else table.texts(name).is_null().to_numpy()
            for name in names
        ]
    )


def _variable(table: Table, name: str, kept: Array, field: str) -> Variable:
    column = table.column(name, field)
    if column.type == "datetime":
        raise InputError(f"{name!r} holds dates, and a covariate is a number or a category.", field)
    values = distinct_texts(table.texts(name).filter(kept))
    if len(values) < 2:
        raise InputError(f"The covariate {name!r} does not vary among the rows in use. Leave it out.", field)
    categories = None if is_numeric(column) else values
    return Variable(name=name, items=[Item(column=column.reading())], categories=categories)

"""The rows and variables that a job will cluster, in original units. All of it is checked at submission."""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.prepare import mends
from clusterwise.core.prepare.choices import Needs, define_variables, with_defaults
from clusterwise.core.prepare.covariates import Covariates, lacking
from clusterwise.core.prepare.exclusions import Rows, row_numbers, select_rows
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.variables import MAX_VALUE, TableCells, Variable
from clusterwise.errors import InputError
from clusterwise.table.table import Table
from clusterwise.types import Array


@dataclass(frozen=True)
class Sample:
    data: DataOptions
    """With every default filled in."""
    rows: Rows
    variables: list[Variable]
    constant: list[str]
    """Variables that were left out."""
    raw: Array
    """(n_used, d) in input order."""
    covariates: Covariates | None = None


def grouping_column(data: DataOptions) -> str | None:
    return data.time if data.standardize == "time" else getattr(data.standardize, "by", None)


def take_sample(table: Table, data: DataOptions, needs: Needs) -> Sample:
    data = with_defaults(table, data, needs)
    rows = select_rows(table, data)
    if needs.id_and_time and data.id and data.time:
        rows.exclude(
            (table.ids(data.id).is_null() | table.texts(data.time).is_null()).to_numpy(), "no id or no time"
        )
    if by := grouping_column(data):
        table.column(by, "data.standardize")
        rows.exclude(table.texts(by).is_null().to_numpy(), f"no {by} to standardize within")
        if table.texts(by).filter(rows.kept).is_unique().all():
            raise InputError(f"No two rows share a {by!r}, so nothing varies within it.", "data.standardize")
    if predictors := table.expand(needs.covariates):
        if both := [name for name in predictors if name in (data.variables or [])]:
            raise InputError(f"{both[0]!r} cannot be both a variable and a covariate.", "states.covariates")
        rows.exclude(lacking(table, predictors, "states.covariates"), "a covariate is missing")
        rows.require_some()
    variables = define_variables(table, data, needs, rows.kept)
    cells = TableCells(table)
    columns = {variable.name: variable.read(cells) for variable in variables}
    for row, fault in cells.faults.items():
        if rows.reason_of_row[row] == 0:
            raise InputError(f"Row {row + 1}: {fault}", "data.variables")

    # Constants go first, so that an empty column drops no rows, and again as dropping rows can leave new ones.
    columns = _varying(columns, rows)
    _exclude_missing(columns, rows, data)
    columns = _varying(columns, rows)
    if data.missing == "available":
        rows.exclude(np.logical_and.reduce([np.isnan(values) for values in columns.values()]), "no answers")
    if data.standardize == "person" and sum(v.name in columns and not v.categories for v in variables) < 2:
        raise InputError("Standardizing each person needs two numeric variables or more.", "data.standardize")
    raw = np.column_stack(list(columns.values()))
    raw += 0.0  # −0.0 becomes 0.0, so that equal rows sort together
    constant = [variable.name for variable in variables if variable.name not in columns]
    used = [variable for variable in variables if variable.name in columns]
    covariates = Covariates.of(table, predictors, rows.kept, "states.covariates") if predictors else None
    return Sample(data, rows, used, constant, raw[rows.kept] if rows.reasons else raw, covariates)


def _varying(columns: dict[str, Array], rows: Rows) -> dict[str, Array]:
    rows.require_some()
    kept, varying = rows.kept, {}
    for name, values in columns.items():
        used = values[kept] if rows.reasons else values
        low, high = np.fmin.reduce(used), np.fmax.reduce(used)
        if max(-low, high) > MAX_VALUE:
            raise InputError(
                f"{name!r} is infinite, or past {MAX_VALUE:g}, in "
                f"{row_numbers(kept & (np.abs(values) > MAX_VALUE))}. Correct or empty those cells.",
                "data.variables",
            )
        if low < high:
            varying[name] = values
    if not varying:
        raise InputError(
            f"There are no two distinct rows to cluster: {', '.join(list(columns)[:20])} do not vary.",
            "data.variables",
        )
    return varying


def _exclude_missing(columns: dict[str, Array], rows: Rows, data: DataOptions) -> None:
    gaps = {name: np.isnan(values) for name, values in columns.items()}
    if data.missing == "error":
        for name, missing in gaps.items():
            if (missing := missing & rows.kept).any():
                raise InputError(
                    f"{name!r} is missing in {row_numbers(missing)}. Fill those cells, or set missing to drop, "
                    "median or available.",
                    "data.missing",
                    mends.missing_cells(f"{name!r} is empty in {row_numbers(missing)}."),
                )
    if data.missing == "drop":
        rows.exclude(np.logical_or.reduce(list(gaps.values())), "missing values")

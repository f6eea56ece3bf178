"""The learnt preparation, which a model replays on new rows: read, fill, scale."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.numerics.moments import moments, weighted_quantile
from clusterwise.core.prepare.covariates import Covariates
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.variables import Cells, Variable, blame, read_variables
from clusterwise.table.questions import Question
from clusterwise.table.table import Reading
from clusterwise.types import Array, Options


class Groups(Options):
    """The values of a column, within each of which something was learnt."""

    column: Reading
    names: list[str] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len(set(self.names)) < len(self.names):
            raise ValueError("the groups' names must differ from each other")
        return self


class Scaling(Options):
    """(x − centre) / spread, with one row of figures for each group."""

    centre: list[list[float]]
    spread: list[list[float]]
    groups: Groups | None = None

    @cached_property
    def _figures(self) -> tuple[Array, Array]:
        return np.array(self.centre), np.array(self.spread)

    def apply(self, values: Array, group_of_row: Array | int) -> Array:
        centre, spread = self._figures
        return (values - centre[group_of_row]) / spread[group_of_row]


class Medians(Options):
    """One row of figures for each group, then one for all rows together. A category takes its mode."""

    values: list[list[float]]
    groups: Groups | None = None

    def apply(self, values: Array, group_of_row: Array | int) -> Array:
        return np.where(np.isnan(values), np.array(self.values)[group_of_row], values)


class Preparation(Options):
    variables: list[Variable] = Field(min_length=1)
    medians: Medians | None = None
    scaling: Scaling | None = None
    within_row: bool = False
    """Standardize each row on its own answers."""
    questions: list[Question] = []
    """Those that derive cells for the variables, as from several choices in one cell."""
    covariates: Covariates | None = Field(None, exclude_if=lambda covariates: covariates is None)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        def check(figures: list[list[float]], n_rows: int) -> None:
            if len(figures) != n_rows or any(len(row) != len(self.variables) for row in figures):
                raise ValueError("the preparation needs one figure for each group and variable")

        if self.scaling:
            for figures in (self.scaling.centre, self.scaling.spread):
                check(figures, len(self.scaling.groups.names) if self.scaling.groups else 1)
            if np.min(self.scaling.spread) <= 0:
                raise ValueError("each spread must be positive")
        if self.medians:
            check(self.medians.values, 1 + (len(self.medians.groups.names) if self.medians.groups else 0))
        return self

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @cached_property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(len(variable.categories or []) for variable in self.variables)

    @cached_property
    def column_names(self) -> list[str]:
        """Every column that a row needs."""
        items = [item.column.name for variable in self.variables for item in variable.items]
        groups = [self.scaling.groups.column.name] if self.scaling and self.scaling.groups else []
        return list(dict.fromkeys(items + groups + (self.covariates.names if self.covariates else [])))

    def answers(self, raw: Array, values: Array) -> Array:
        """The values that depend on no other cell of their row: scaled, but neither filled nor centred on the row."""
        if self.within_row:
            return raw
        return np.where(np.isnan(raw), np.nan, values) if self.medians else values

    def from_answers(self, answers: Array) -> Array:
        """Complete rows of `answers`, as the method sees them."""
        return self.transform(answers) if self.within_row else answers

    def derive(self, cells: Cells) -> None:
        if self.questions:
            cells.derive(self.questions, [item.column for v in self.variables for item in v.items])
        if self.covariates:
            self.covariates.derive(cells)

    def read(self, cells: Cells) -> tuple[Array, Array]:
        """New rows in original units, and as the method sees them. Unusable rows go in `cells.faults`."""
        self.derive(cells)
        raw = read_variables(self.variables, cells)
        blame(cells, np.logical_or.reduce(np.isinf(raw), axis=1), "A value is infinite.")
        for row in np.flatnonzero(np.isnan(raw).all(axis=1)).tolist():
            if self.medians and cells.has(self.variables[0].items[0].column.name, row):
                continue  # filled, as the fitted rows were; but a row that lacks the column is a mistake
            cells.faults.setdefault(row, f"None of the variables is answered: {', '.join(self.names[:20])}.")
        times: Array | int = -1
        groups: Array | int = 0
        if self.medians and (by := self.medians.groups):
            times = cells.positions(by.column, by.names, required=False)
        if self.scaling and (by := self.scaling.groups):
            groups = cells.positions(by.column, by.names)
            blame(cells, groups < 0, f"{by.column.name!r} is needed, to standardize within it.")
        return raw, self.transform(raw, times, groups)

    def transform(self, raw: Array, times: Array | int = -1, groups: Array | int = 0) -> Array:
        values = self.medians.apply(raw, times) if self.medians else raw
        values = self.scaling.apply(values, groups) if self.scaling else values
        return _within_row(values, np.equal(self.n_levels, 0)) if self.within_row else values


def _within_row(values: Array, numeric: Array) -> Array:
    own = moments(values[:, numeric].T, np.ones(numeric.sum()))
    scaled = values.copy()
    scaled[:, numeric] = (values[:, numeric] - own.mean.T) / np.where(own.sd > 0, own.sd, 1.0).T
    # Rounding makes rows with one pattern equal, as they would be in exact arithmetic.
    return scaled.round(12) + 0.0


def learn_medians(
    raw: Array, weights: Array, variables: list[Variable], groups: Groups | None, group_of_row: Array | int
) -> Medians:
    def middle(rows: Array | slice) -> Array:
        pairs = zip(raw[rows].T, variables, strict=True)
        return np.array([_middle(column, weights[rows], variable) for column, variable in pairs])

    overall = middle(slice(None))
    within = [middle(np.equal(group_of_row, group)) for group in range(len(groups.names) if groups else 0)]
    figures = [np.where(np.isnan(row), overall, row).tolist() for row in [*within, overall]]
    return Medians(values=figures, groups=groups)


def _middle(values: Array, weights: Array, variable: Variable) -> float:
    observed = ~np.isnan(values)
    if variable.categories and observed.any():
        return float(np.bincount(values[observed].astype(np.int64), weights[observed]).argmax())
    return weighted_quantile(values, weights, 0.5)


def learn_scaling(
    values: Array,
    weights: Array,
    numeric: Array,
    data: DataOptions,
    groups: Groups | None,
    group_of_row: Array | int,
) -> Scaling | None:
    if data.standardize in ("none", "person"):
        return None
    if data.standardize == "range":
        centre = np.nanmin(values, axis=0, keepdims=True)
        spread = np.nanmax(values, axis=0, keepdims=True) - centre
    else:
        found = moments(
            values, weights, np.broadcast_to(group_of_row, len(values)), len(groups.names) if groups else 1
        )
        centre, spread = found.mean, found.sd
    centre = np.where(numeric & ~np.isnan(centre), centre, 0.0)
    spread = np.where(numeric & (spread > 0), spread, 1.0)
    return Scaling(centre=centre.tolist(), spread=spread.tolist(), groups=groups)

"""Cluster the rows of a table into states."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.core.fitting.clustering import cluster, label_series
from clusterwise.core.fitting.problem import Problem
from clusterwise.core.fitting.selection import check_options
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.families import PanelMethod
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.measurements import build_measurements
from clusterwise.core.prepare.exclusions import row_numbers
from clusterwise.core.prepare.notes import data_warnings, preparation_decisions
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import Prepared, prepare
from clusterwise.core.prepare.sample import Sample, take_sample
from clusterwise.core.rules import NOISE
from clusterwise.core.space import PanelSpace, Space
from clusterwise.core.stages.stage import FittedStage
from clusterwise.errors import InputError, LimitError, Mend, set_option
from clusterwise.table.table import Table
from clusterwise.types import Array

LEFT_OUT = NOISE - 1


def check_states(table: Table, data: DataOptions, method: Method, memory: int) -> Sample:
    """Refuse what can be known without fitting."""
    sample = take_sample(table, data, method.needs)
    n_levels = tuple(len(variable.categories or []) for variable in sample.variables)
    check_options(method, not any(n_levels), bool(data.weight))
    method.check(sample)
    fewest = method.ks[0] + (method.has_likelihood and 0 in n_levels)  # a variance needs a row to spare
    if method.finds_k or isinstance(method, PanelMethod):
        fewest = 1
    seen = {row.tobytes() for row in np.nan_to_num(sample.raw[: 20 * fewest])}  # nearly always enough
    if len(seen) < fewest and (distinct := _n_distinct(sample.raw)) < fewest:
        two = [set_option("Look for 2 clusters", "states", {"k": 2, "labels": None})] if distinct > 2 else []
        raise InputError(
            f"There are only {distinct} distinct rows, too few for k = {method.ks[0]}. Lower k.",
            "states.k",
            Mend(f"There are only {distinct} different rows, too few for {method.ks[0]} clusters.", two),
        )
    n_rows, n_variables = sample.raw.shape
    try:
        method.check_size(n_rows, n_variables, memory)
    except LimitError:  # duplicates take no room, but are only worth counting now
        method.check_size(_n_distinct(sample.raw), n_variables, memory)
    return sample


def _n_distinct(rows: Array) -> int:
    return pl.DataFrame(rows, orient="row").n_unique()


@dataclass(frozen=True, kw_only=True)
class RowProblem(Problem):
    prepared: Prepared
    layout: PanelLayout | None
    """For a method that asks for a panel."""

    def levels(self) -> Array:
        levels = np.empty(len(self.space))
        levels[self.item_of_member] = mean_scores(self.prepared)
        return levels

    def named(self, items: Array) -> str:
        return row_numbers(self.on_all_members(items, False))

    def decisions(self) -> list[str]:
        return preparation_decisions(self.prepared, self.method.needs)

    def warnings(self) -> list[str]:
        return data_warnings(self.prepared)


def mean_scores(prepared: Prepared) -> Array:
    """Each row's mean z-score. Unordered categories count only where there is nothing else."""
    ordered = np.array([not variable.is_nominal for variable in prepared.sample.variables])
    scores = (
        prepared.standardized if ordered.all() or not ordered.any() else prepared.standardized[:, ordered]
    )
    return np.einsum("ij->i", np.where(scores == scores, scores, 0.0)) / scores.shape[1]


def pose_states(table: Table, data: DataOptions, method: Method) -> RowProblem:
    """`data` has its id and time filled in (see `with_roles`)."""
    prepared, layout = prepare(table, data, method.needs), None
    n_levels = prepared.preparation.n_levels
    distance = method.row_distance(prepared.values, n_levels)
    if isinstance(method, PanelMethod):
        people = build_measurements(prepared, False, [])
        layout = people.layout
        space: Space = PanelSpace.of_steps(people.panel, distance)
        item_at_step = people.panel.observed.cumsum().reshape(len(people.panel), -1) - 1
        has_row, item_of_row = people.steps != EMPTY, np.empty(len(prepared.used), np.int64)
        item_of_row[people.steps[has_row]] = item_at_step[people.item_of_person][has_row]
    else:
        space, item_of_row = Space.of(
            prepared.values, prepared.weights, distance, n_levels, prepared.covariates
        )
    return RowProblem(
        method=method.ready(prepared),
        space=space,
        distance=method.distance_name,
        item_of_member=item_of_row,
        used=prepared.used,
        n_members=table.n_rows,
        n_rows_used=len(prepared.used),
        variables=prepared.preparation.names,
        prepared=prepared,
        layout=layout,
    )


class States(FittedStage[RowProblem]):
    @property
    def prepared(self) -> Prepared:
        return self.problem.prepared

    @property
    def item_of_row(self) -> Array:
        return self.problem.item_of_member

    def column(self) -> pl.Series:
        """The state of every row of the table; null for a row that was left out."""
        numbers = self.problem.on_all_members(self.clustering.labels, LEFT_OUT)
        return label_series("state", numbers, self.clustering.names, self.clustering.method.finds_k)


def fit_states(table: Table, data: DataOptions, method: Method, seed: int, progress: Progress) -> States:
    problem = pose_states(table, data, method)
    return States(problem, cluster(problem, seed, progress))

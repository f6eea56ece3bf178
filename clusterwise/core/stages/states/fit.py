"""Cluster the rows of a table into states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clusterwise.core.fitting.clustering import Clustering, cluster, label_series
from clusterwise.core.fitting.selection import check_options
from clusterwise.core.methods.base import Method
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import Prepared, prepare
from clusterwise.core.prepare.rows import row_numbers
from clusterwise.core.prepare.sample import Sample, take_sample
from clusterwise.core.rules import NOISE
from clusterwise.core.space import Space
from clusterwise.errors import InputError, LimitError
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
    seen = {row.tobytes() for row in np.nan_to_num(sample.raw[: 20 * fewest])}  # nearly always enough
    if len(seen) < fewest and (distinct := _n_distinct(sample.raw)) < fewest:
        raise InputError(
            f"There are only {distinct} distinct rows, too few for k = {method.ks[0]}. Lower k.", "states.k"
        )
    n_rows, n_variables = sample.raw.shape
    try:
        method.check_size(n_rows, n_variables, memory)
    except LimitError:  # duplicates take no room, but are only worth counting now
        method.check_size(_n_distinct(sample.raw), n_variables, memory)
    return sample


def _n_distinct(rows: Array) -> int:
    return pl.DataFrame(rows, orient="row").n_unique()


def row_space(prepared: Prepared, method: Method) -> tuple[Space, Array]:
    values, n_levels = prepared.values, prepared.preparation.n_levels
    return Space.of(values, prepared.weights, method.row_distance(values, n_levels), n_levels)


@dataclass(frozen=True)
class States:
    prepared: Prepared
    clustering: Clustering
    item_of_row: Array
    """(n,) for each of the prepared rows, its item in `clustering.space`."""

    @cached_property
    def labels(self) -> Array:
        """(n,) for the prepared rows."""
        return self.clustering.labels[self.item_of_row]

    def column(self) -> pl.Series:
        """The state of every row of the table; null for a row that was left out."""
        numbers = self.prepared.on_all_rows(self.labels, LEFT_OUT)
        return label_series("state", numbers, self.clustering.names, self.clustering.method.finds_k)


def fit_states(table: Table, data: DataOptions, method: Method, seed: int, progress: Progress) -> States:
    """`data` has its id and time filled in (see `with_roles`)."""
    prepared = prepare(table, data, method.needs)
    space, item_of_row = row_space(prepared, method)
    clustering = cluster(
        space,
        method.ready(prepared),
        seed,
        progress,
        level=_levels(prepared, item_of_row, len(space)),
        distance=method.distance_name,
        noun="State",
        name_items=lambda items: row_numbers(prepared.on_all_rows(items[item_of_row], False)),
    )
    return States(prepared, clustering, item_of_row)


def _levels(prepared: Prepared, item_of_row: Array, n_items: int) -> Array:
    """Each item's mean z-score. Unordered categories count only where there is nothing else."""
    ordered = np.array([not variable.is_nominal for variable in prepared.sample.variables])
    scores = (
        prepared.standardized if ordered.all() or not ordered.any() else prepared.standardized[:, ordered]
    )
    levels = np.empty(n_items)
    levels[item_of_row] = np.einsum("ij->i", np.where(scores == scores, scores, 0.0)) / scores.shape[1]
    return levels

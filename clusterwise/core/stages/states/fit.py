"""Cluster the rows of a table into states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clusterwise.core.distances.rows import (
    TAKES_CATEGORIES,
    UNSTANDARDIZED,
    RowDistanceName,
    RowDistanceOptions,
    learn_distance,
)
from clusterwise.core.fitting.clustering import Clustering, cluster, label_series
from clusterwise.core.fitting.selection import check_criterion
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.kmeans import KMeans
from clusterwise.core.methods.lca import Lca
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import Prepared, prepare
from clusterwise.core.prepare.rows import row_numbers
from clusterwise.core.prepare.sample import Sample, take_sample
from clusterwise.core.prepare.variables import RecordCells
from clusterwise.core.rules import NOISE
from clusterwise.core.space import Space
from clusterwise.errors import InputError, LimitError
from clusterwise.table.table import Table
from clusterwise.types import Array

LEFT_OUT = NOISE - 1


def distance_name(method: Method) -> RowDistanceName | None:
    """None for likelihood methods, which fit without one."""
    if isinstance(method, RowDistanceOptions):
        return method.distance_name
    return None if method.has_likelihood else "euclidean"


def needs_of(method: Method) -> Needs:
    if isinstance(method, Lca):
        given = None if method.categorical is None else tuple(method.categorical)
        return Needs("lca", takes_categories=True, takes_missing=True, numbers_as_categories=given)
    distance = distance_name(method)
    return Needs(
        f"{method.method} with the {distance} distance"
        if hasattr(method, "distance") and distance
        else method.method,
        takes_categories=distance in TAKES_CATEGORIES,
        takes_missing=distance in (None, "gower"),
        standardizes=distance not in UNSTANDARDIZED,
    )


def check_states(table: Table, data: DataOptions, method: Method, memory: int) -> Sample:
    """Refuse what can be known without fitting."""
    if data.weight and not method.takes_weights:
        raise InputError(
            f"{method.method} cannot honour weights. Leave data.weight out, or use lpa, kmeans, pam or a linkage.",
            "data.weight",
        )
    sample = take_sample(table, data, needs_of(method))
    n_levels = tuple(len(variable.categories or []) for variable in sample.variables)
    check_criterion(method, not any(n_levels), "states")
    if (distance := distance_name(method)) in UNSTANDARDIZED:
        learn_distance(distance, getattr(method, "p", None), sample.raw, n_levels)
    names = [variable.name for variable in sample.variables]
    if isinstance(method, KMeans) and any(set(names) - centre.keys() for centre in method.centres or []):
        raise InputError(f"Each centre needs a value for {', '.join(names)}.", "states.centres")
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
    """Likelihood methods get a distance too, for their silhouettes and medoids."""
    n_levels = prepared.preparation.n_levels
    name = distance_name(method) or ("gower" if any(n_levels) else "euclidean")
    distance = learn_distance(name, getattr(method, "p", None), prepared.values, n_levels)
    return Space.of(prepared.values, prepared.weights, distance, n_levels)


def ready_method(prepared: Prepared, method: Method) -> Method:
    """Put options that are given in original units on the method's scale."""
    if not isinstance(method, KMeans) or not method.centres:
        return method
    cells = RecordCells(method.centres)
    _, centres = prepared.preparation.read(cells)
    if cells.faults or np.isnan(centres).any():
        raise InputError(
            next(iter(cells.faults.values()), "A centre holds a missing-value code."), "states.centres"
        )
    return method.starting_from(centres)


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
    prepared = prepare(table, data, needs_of(method))
    space, item_of_row = row_space(prepared, method)
    clustering = cluster(
        space,
        ready_method(prepared, method),
        seed,
        progress,
        level=_levels(prepared, item_of_row, len(space)),
        distance=distance_name(method),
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

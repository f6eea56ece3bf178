"""Learn the preparation from a sample and apply it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clusterwise.core.numerics.moments import z_scores
from clusterwise.core.numerics.sorting import canonical_order
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.preparation import Groups, Preparation, learn_medians, learn_scaling
from clusterwise.core.prepare.sample import Sample, grouping_column, take_sample
from clusterwise.core.prepare.variables import TableCells, distinct_texts
from clusterwise.table.questions import deriving
from clusterwise.table.table import Table
from clusterwise.types import Array


@dataclass(frozen=True)
class Prepared:
    """The rows in use, in a canonical order, so that no sum over them depends on the file's order."""

    table: Table
    sample: Sample
    preparation: Preparation
    used: Array
    """(n,) each row's position in the table. A row with a frequency is here that many times."""
    raw: Array
    """(n, d) in original units, with NaN for a missing cell and categories coded from 0."""
    values: Array
    """(n, d) as the method sees them."""
    weights: Array
    """(n,) summing to n."""
    covariates: Array | None = None
    """(n, terms) their design."""

    @property
    def data(self) -> DataOptions:
        return self.sample.data

    @cached_property
    def standardized(self) -> Array:
        """(n, d) z-scores: the values themselves, where those are z-scores."""
        if self.data.standardize in ("none", "range") or any(self.preparation.n_levels):
            return z_scores(self.values, self.weights)
        return self.values

    @cached_property
    def persons(self) -> Array | None:
        """(n,) each row's person, numbered in the order of the ids; None if nobody has two rows."""
        if self.data.id is None:
            return None
        return persons_of(self.table.ids(self.data.id), self.used, has_copies=bool(self.data.frequency))

    def on_all_rows(self, values: Array, fill: float = np.nan) -> Array:
        """Spread values of the rows in use over the table's rows."""
        spread = np.full((self.table.n_rows, *values.shape[1:]), fill, values.dtype)
        spread[self.used] = values
        return spread


def persons_of(ids: pl.Series, rows: Array, has_copies: bool) -> Array | None:
    """The person of each of `rows`. A row with no id is a person of its own, as is each copy of a row."""
    ids = ids.gather(rows)
    if has_copies:
        copy = pl.int_range(pl.len()).over("row")
        ids = pl.DataFrame({"id": ids, "row": rows}).select(pl.format("{} {}", "id", copy)).to_series()
    if ids.drop_nulls().n_unique() == ids.count():
        return None
    persons = ids.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    return np.where(persons < 0, persons.max() + np.cumsum(persons < 0), persons)


def prepare(table: Table, data: DataOptions, needs: Needs) -> Prepared:
    sample = take_sample(table, data, needs)
    data, kept = sample.data, np.flatnonzero(sample.rows.kept)
    times, time_of_row = _groups(table, data.time if data.missing == "median" else None, kept)
    groups, group_of_row = _groups(table, grouping_column(data), kept)
    weights = sample.rows.weights[kept]
    design = sample.covariates.design(TableCells(table))[kept] if sample.covariates else None
    order = canonical_order(
        sample.raw, time_of_row, group_of_row, weights, *(() if design is None else design.T)
    )
    if sample.rows.frequencies is not None:
        order = order.repeat(sample.rows.frequencies[kept[order]])
    raw, weights = sample.raw[order], weights[order]
    weights = weights / weights.max()
    weights *= len(weights) / weights.sum()
    in_time, in_group = time_of_row[order] if times else -1, group_of_row[order] if groups else 0

    medians = (
        learn_medians(raw, weights, sample.variables, times, in_time) if data.missing == "median" else None
    )
    numeric = np.array([not variable.categories for variable in sample.variables])
    scaling = learn_scaling(
        medians.apply(raw, in_time) if medians else raw, weights, numeric, data, groups, in_group
    )
    preparation = Preparation(
        variables=sample.variables,
        medians=medians,
        scaling=scaling,
        within_row=data.standardize == "person",
        questions=deriving(table.questions, (item.column.name for v in sample.variables for item in v.items)),
        covariates=sample.covariates,
    )
    values = preparation.transform(raw, in_time, in_group)
    return Prepared(
        table,
        sample,
        preparation,
        kept[order],
        raw,
        values,
        weights,
        None if design is None else design[order],
    )


def _groups(table: Table, name: str | None, kept: Array) -> tuple[Groups | None, Array]:
    names = distinct_texts(table.texts(name).gather(kept)) if name else []
    if name is None or not names:
        return None, np.zeros(len(kept), np.int8)
    groups = Groups(column=table.column(name).reading(), names=names)
    return groups, TableCells(table).positions(groups.column, names, required=False)[kept]

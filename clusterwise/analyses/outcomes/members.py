"""The rows or people that a finished job clustered, with the other columns beside them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from clusterwise.analyses.finished import FinishedStates, cluster_numbers
from clusterwise.analyses.outcomes.membership import Membership, classification_errors
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.resamples import Resampler
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.sorting import canonical_order
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.rows import select_rows
from clusterwise.core.stages.states.fit import row_space
from clusterwise.errors import InputError
from clusterwise.table.table import Table
from clusterwise.types import Array

MOST_CATEGORIES = 20
_PERIODS = 12
_SEQUENCE_FEATURES = 300


@dataclass(frozen=True)
class Measure:
    """A column's value for each member: a number or a category's place, or NaN."""

    name: str
    values: Array
    categories: list[str] | None = None

    def matrix(self, rows: Array) -> Array:
        """(n, 1) numbers, or (n, categories) indicators."""
        values = self.values[rows, None]
        return (values == np.arange(len(self.categories))).astype(np.float64) if self.categories else values

    def of_rows(self, rows: Array) -> "Measure":
        """Categories that none of these rows has are dropped."""
        values = self.values[rows]
        if self.categories is None:
            return replace(self, values=values)
        used = np.unique(values[~np.isnan(values)])
        places = np.where(np.isnan(values), np.nan, np.searchsorted(used, values))
        return Measure(self.name, places, [self.categories[int(place)] for place in used])


def read_measure(table: Table, name: str, field: str, as_categories: bool = False) -> Measure:
    column = table.column(name, field)
    table.require_settled([name], field)
    if column.type == "datetime" and not as_categories:
        raise InputError(
            f"{name!r} holds dates. Use a number made from them, such as days since the start.", field
        )
    if column.type in ("number", "ordinal") and not as_categories:
        values = table.numbers(name)
        if (np.abs(values) > 1e100).any():
            raise InputError(f"{name!r} holds an infinite value. Correct or empty that cell.", field)
        return Measure(name, values)
    texts = table.texts(name)
    found = texts.drop_nulls().unique()
    if len(found) > MOST_CATEGORIES:
        raise InputError(
            f"{name!r} has {len(found):,} different values, and categories may number {MOST_CATEGORIES}. "
            "Merge some of them.",
            field,
        )
    rank = {level: place for place, level in enumerate(column.levels or [])}
    names = sorted(
        found, key=float if column.type == "number" else lambda text: (rank.get(text, len(rank)), text)
    )
    return Measure(name, texts.cast(pl.Enum(names)).to_physical().cast(pl.Float64).to_numpy(), names)


@dataclass(frozen=True)
class Members:
    """In an order that does not depend on the file's."""

    membership: Membership
    measures: list[Measure]
    features: Callable[[Array], Array]
    """For some members, the variables that were clustered, as numbers with NaN for a missing one."""
    resampler: Callable[[], Resampler] | None = None
    """For a likelihood method."""
    decisions: tuple[str, ...] = ()


def members_of_states(states: FinishedStates, measures: list[Measure]) -> Members:
    prepared, k = states.prepared, states.rule.k
    measures = [measure.of_rows(prepared.used) for measure in measures]
    space, items = row_space(prepared, states.method)
    keys = [items, prepared.weights, *(measure.values for measure in measures)]
    order = canonical_order(np.column_stack(keys if prepared.persons is None else [prepared.persons, *keys]))
    order = order[states.labels[order] >= 0]
    labels, weights = states.labels[order], prepared.weights[order]
    persons = np.arange(len(order)) if prepared.persons is None else prepared.persons[order]
    errors = (
        None
        if states.posteriors is None
        else classification_errors(states.posteriors[order], labels, weights)
    )

    def features(rows: Array) -> Array:
        pairs = zip(prepared.values[order[rows]].T, prepared.sample.variables, strict=True)
        columns = [
            Measure(variable.name, values, variable.categories if variable.is_nominal else None)
            for values, variable in pairs
        ]
        return np.hstack([column.matrix(np.arange(len(rows))) for column in columns])

    def resampler() -> Resampler:
        return Resampler(
            space, states.method, states.rule, items[order], weights, People.of(len(order), persons)
        )

    decisions = []
    if n_noise := len(items) - len(order):
        decisions.append(f"Left out {n_noise:,} rows that are in no cluster.")
    if prepared.persons is not None:
        decisions.append("People have several rows, so standard errors and folds go by person.")
    return Members(
        Membership(labels, weights, persons, np.eye(k) if errors is None else errors),
        [measure.of_rows(order) for measure in measures],
        features,
        None if errors is None else resampler,
        tuple(decisions),
    )


def members_of_trajectories(
    table: Table,
    data: DataOptions,
    tables: Mapping[str, pl.DataFrame],
    k: int,
    states: FinishedStates | None,
    measures: list[Measure],
) -> Members:
    sequences = tables["sequences"].join(tables["subjects"].select("id", "weight"), "id").sort("id")
    person_of_row = table.ids(data.id).replace_strict(
        sequences["id"], pl.int_range(sequences.height, eager=True), default=-1, return_dtype=pl.Int64
    )
    owners = np.where(select_rows(table, data).kept, person_of_row.fill_null(-1).to_numpy(), -1)
    paths = sequences.select(pl.col(r"^state_\d+$").to_physical().cast(pl.Int32).fill_null(-1)).to_numpy()
    labels, weights = cluster_numbers(sequences["trajectory"], k), sequences["weight"].to_numpy()
    found = [_for_each_person(measure, owners, sequences["id"]) for measure in measures]
    # Row numbers, which serve as ids where there are none, change with the order of the file.
    order = canonical_order(np.column_stack([paths, weights, *(measure.values for measure, _ in found)]))

    def features(rows: Array) -> Array:
        n_states = paths.max() + 1
        periods = min(paths.shape[1], _PERIODS, max(1, _SEQUENCE_FEATURES // n_states))
        columns = [
            (period == state).mean(axis=1)
            for period in np.array_split(paths[order[rows]], periods, axis=1)
            for state in range(min(n_states, _SEQUENCE_FEATURES))
        ]
        if states:
            prepared = states.prepared
            means = _person_means(prepared.values, owners[prepared.used], len(order))
            columns += list(means[order[rows]][:, [not v.is_nominal for v in prepared.sample.variables]].T)
        return np.column_stack(columns)

    averaged = [measure.name for measure, varies in found if varies]
    return Members(
        Membership(labels[order], weights[order] / weights.mean(), np.arange(len(order)), np.eye(k)),
        [measure.of_rows(order) for measure, _ in found],
        features,
        decisions=(f"Took each person's mean of {', '.join(averaged)}.",) if averaged else (),
    )


def _person_means(values: Array, owners: Array, n_people: int) -> Array:
    return moments(values, np.ones(len(values)), owners, n_people).mean


def _for_each_person(measure: Measure, owners: Array, ids: pl.Series) -> tuple[Measure, bool]:
    """Also says whether some person's rows differ."""
    order = np.argsort(measure.values)
    found = moments(measure.values[order, None], np.ones(len(order)), owners[order], len(ids))
    varies = found.squares[:, 0] > 0
    if measure.categories and varies.any():
        raise InputError(
            f"{measure.name!r} changes within a person (id {ids[int(varies.argmax())]}), who has only one "
            "trajectory. Use a column with one value for each person, or set stage to states."
        )
    return replace(measure, values=found.mean[:, 0]), bool(varies.any())

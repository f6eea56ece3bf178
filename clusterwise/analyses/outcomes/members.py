"""The rows or people that a finished job clustered, with the other columns beside them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from clusterwise.analyses.finished import FinishedStates, FinishedTrajectories
from clusterwise.analyses.outcomes.classification import Classification
from clusterwise.analyses.outcomes.columns import Omissions, some_names
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.sorting import canonical_order
from clusterwise.core.prepare.exclusions import select_rows
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.stages.source import Source
from clusterwise.errors import InputError
from clusterwise.types import Array

_PERIODS = 12
_SEQUENCE_FEATURES = 300

Measures = dict[str, list[Measure]]
"""By the field of the spec that asked for them."""


@dataclass(frozen=True)
class MeasuredMembers:
    """In an order that does not depend on the file's."""

    classification: Classification
    measures: Measures
    places: Array
    """Each one's place among the finished stage's rows or people."""
    features: Callable[[Array], Array]
    """For some members, the variables that were clustered, as numbers with NaN for a missing one."""
    paths: Array | None = None
    """Each one's sequence."""
    decisions: tuple[str, ...] = ()


def _order(keys: list[Array | None], measures: Measures, rows: Array) -> Array:
    """By the keys, and where those are equal by the measures, in which each member is at its place in `rows`."""
    matrix = np.column_stack([key for key in keys if key is not None])
    order = canonical_order(matrix)
    before, after = matrix[order[:-1]], matrix[order[1:]]
    is_new = np.concatenate(
        [[True], ((before != after) & ~(np.isnan(before) & np.isnan(after))).any(axis=1), [True]]
    )
    if len(tied := np.flatnonzero(~(is_new[:-1] & is_new[1:]))):
        own = rows[order[tied]]
        tie_breakers = [measure.values.take(own) for each in measures.values() for measure in each]
        order[tied] = order[tied][canonical_order(is_new.cumsum()[tied, None], *tie_breakers)]
    return order


def of_rows(measures: Measures, rows: Array, n_rows: int | None = None) -> Measures:
    """Give `n_rows` if each category is known to occur among that many."""
    has_every_row = n_rows == np.count_nonzero(np.bincount(rows))
    return {
        field: [measure.of_rows(rows, has_every_row) for measure in each] for field, each in measures.items()
    }


def _classification(
    k: int, stage: FinishedStates | FinishedTrajectories, order: Array, weights: Array, persons: Array | None
) -> Classification:
    return Classification(
        k,
        stage.labels[order],
        weights[order] / weights[order].mean(),
        np.arange(len(order)) if persons is None else persons[order],
        None if stage.posteriors is None else stage.posteriors[order],
    )


def members_of_states(states: FinishedStates, measures: Measures) -> MeasuredMembers:
    prepared = states.prepared
    order = _order(
        [prepared.persons, prepared.values, states.labels, prepared.weights], measures, prepared.used
    )
    order = order[states.labels[order] >= 0]

    def features(rows: Array) -> Array:
        pairs = zip(prepared.values[order[rows]].T, prepared.preparation.variables, strict=True)
        return np.hstack(
            [
                Measure(variable.name, values, variable.categories if variable.is_nominal else None).matrix()
                for values, variable in pairs
            ]
        )

    decisions = []
    if n_noise := len(states.labels) - len(order):
        decisions.append(f"Left out {n_noise:,} rows that are in no cluster.")
    if prepared.persons is not None:
        decisions.append(
            "People have several rows, so standard errors and folds go by person. Bases count rows."
        )
    classification = _classification(states.rule.k, states, order, prepared.weights, prepared.persons)
    return MeasuredMembers(
        classification,
        of_rows(measures, prepared.used[order], prepared.table.n_rows),
        order,
        features,
        decisions=tuple(decisions),
    )


def members_of_trajectories(
    source: Source,
    people: FinishedTrajectories,
    k: int,
    prepared: Prepared | None,
    period_means: Array | None,
    measures: Measures,
    omissions: Omissions | None,
) -> MeasuredMembers:
    """`prepared` holds any variables behind the states, and `period_means` those behind curves.

    With `omissions`, an outcome that has no one value for each person is left out, and not refused.
    """
    ids, paths = people.ids, people.paths
    person_of_row = source.table.ids(source.data.id).replace_strict(
        ids, pl.int_range(len(ids), eager=True), default=-1, return_dtype=pl.Int64
    )
    owners = np.where(select_rows(source.table, source.data).kept, person_of_row.fill_null(-1).to_numpy(), -1)
    found: Measures = {field: [] for field in measures}
    averaged = {}
    for field, measure in ((field, measure) for field, each in measures.items() for measure in each):
        own, varies = _for_each_person(measure, owners, len(ids))
        if not (measure.categories and varies.any()):
            found[field].append(own)
            averaged[measure.name] = varies.any()
        elif omissions and field == "outcomes":
            omissions.add(measure.name, "as they change within a person")
        else:
            raise InputError(
                f"{measure.name!r} changes within a person (id {ids[int(varies.argmax())]}), who has only one "
                "trajectory. Use a column with one value for each person, or set stage to states."
            )
    # Row numbers, which serve as ids where there are none, change with the order of the file.
    order = _order([paths, people.posteriors, people.weights], found, np.arange(len(ids)))
    order = order[people.labels[order] >= 0]

    def features(rows: Array) -> Array:
        columns = [] if paths is None else _state_shares(paths[order[rows]], paths.max() + 1)
        if period_means is not None:
            columns += list(period_means[order[rows]].T)
        if prepared:
            values = prepared.values[
                :, [not variable.is_nominal for variable in prepared.preparation.variables]
            ]
            means = moments(values, np.ones(len(values)), owners[prepared.used], len(ids)).mean
            columns += list(means[order[rows]].T)
        return np.column_stack(columns)

    names = [name for name, varies in averaged.items() if varies]
    return MeasuredMembers(
        _classification(k, people, order, people.weights, None),
        of_rows(found, order),
        order,
        features,
        paths=None if paths is None else paths[order],
        decisions=(f"Took each person's mean of {some_names(names)}.",) if names else (),
    )


def _state_shares(paths: Array, n_states: int) -> list[Array]:
    periods = min(paths.shape[1], _PERIODS, max(1, _SEQUENCE_FEATURES // n_states))
    return [
        (period == state).mean(axis=1)
        for period in np.array_split(paths, periods, axis=1)
        for state in range(min(n_states, _SEQUENCE_FEATURES))
    ]


def _for_each_person(measure: Measure, owners: Array, n_people: int) -> tuple[Measure, Array]:
    """Also says whose rows differ."""
    order = np.argsort(measure.values)
    found = moments(measure.values[order, None], np.ones(len(order)), owners[order], n_people)
    varies = found.squares[:, 0] > 0
    return replace(measure, values=found.mean[:, 0], levels=None if varies.any() else measure.levels), varies

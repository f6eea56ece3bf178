"""Describe states: who is in each, and what its members answered."""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from clusterwise.core.fitting.clustering import label_series
from clusterwise.core.fitting.results import Separation
from clusterwise.core.numerics.moments import Moments, moments
from clusterwise.core.stages.scoring import row_column
from clusterwise.core.stages.states.fit import States
from clusterwise.types import Array


def observations(states: States) -> pl.DataFrame:
    prepared, clustering = states.prepared, states.clustering
    table, data, n_items = prepared.table, prepared.data, len(clustering.space)
    by_item = clustering.item_figures()
    by_item.setdefault("silhouette", np.full(n_items, np.nan))
    by_item["is_medoid"] = np.bincount(_medoid_items(states)[0], minlength=n_items) > 0
    item = pl.Series(prepared.on_all_rows(states.item_of_row.astype(np.float64)), nan_to_null=True).cast(
        pl.UInt32
    )
    times = table.ids(data.time) if data.time else pl.Series(dtype=pl.String).clear(table.n_rows)
    rows = [
        row_column(table.n_rows),
        table.ids(data.id),
        times.alias("time"),
        states.column(),
        prepared.sample.rows.excluded(),
    ]
    return pl.DataFrame(
        [*rows, *pl.DataFrame(by_item, nan_to_null=True).cast({pl.Float32: pl.Float64})[item]]
    )


def _medoid_items(states: States) -> tuple[Array, Array]:
    """The medoids of the clusters that have members, and those clusters' numbers."""
    clustering = states.clustering
    filled = np.flatnonzero(np.bincount(clustering.labels + 1, minlength=clustering.k + 1)[1:])
    return clustering.medoids.items[filled], filled


def profiles(states: States) -> tuple[pl.DataFrame, list[Separation]]:
    """One row for each state and numeric variable, or state and category; and the variables that differ most."""
    prepared, k = states.prepared, states.clustering.k
    medoid_rows = np.full((k, prepared.raw.shape[1]), np.nan)
    for item, number in zip(*_medoid_items(states), strict=True):
        medoid_rows[number] = prepared.raw[np.argmax(states.item_of_row == item)]
    raw = moments(prepared.raw, prepared.weights, states.labels, k)
    scores = prepared.standardized
    if prepared.preparation.medians:  # a filled cell is no answer
        scores = np.where(np.isnan(prepared.raw), np.nan, scores)
    scaled = moments(scores, prepared.weights, states.labels, k)
    figures = {
        "n": raw.count,
        **_summary(states, prepared.raw, raw, ""),
        **_summary(states, scores, scaled, "z_"),
        "medoid": medoid_rows,
    }
    blocks, names, separation = [], [], []
    categories: list[str | None] = []
    for j, variable in enumerate(prepared.sample.variables):
        own = {name: values[:, j : j + 1] for name, values in figures.items()}
        if variable.categories:
            totals = _category_totals(states, j, len(variable.categories))
            with np.errstate(invalid="ignore"):
                shares = totals / totals.sum(axis=1, keepdims=True)
            is_medoid = own["medoid"] == np.arange(totals.shape[1])
            own = {"n": own["n"].repeat(totals.shape[1], axis=1), "medoid": is_medoid, "share": shares}
            separation.append(
                Separation(variable=variable.name, measure="cramers_v_squared", effect=_association(totals))
            )
        else:
            separation.append(
                Separation(variable=variable.name, measure="eta_squared", effect=_explained(scaled, j))
            )
        blocks.append(own)
        names += [variable.name] * own["n"].shape[1]
        categories.extend(variable.categories or [None])

    def column(name: str) -> pl.Series:
        values = np.hstack([block.get(name, np.full(block["n"].shape, np.nan)) for block in blocks]).ravel()
        return pl.Series(name, values.astype(np.int64 if name == "n" else np.float64), nan_to_null=True)

    frame = pl.DataFrame(
        [
            label_series("state", np.arange(k).repeat(len(names)), states.clustering.names),
            pl.Series("variable", names * k),
            pl.Series("category", categories * k, pl.String),
            *map(column, [*figures, "share"]),
        ]
    )
    return frame, sorted(separation, key=lambda entry: -(entry.effect or 0))


def _summary(states: States, values: Array, found: Moments, prefix: str) -> dict[str, Array]:
    """The 95% intervals take the memberships as known."""
    sd = found.sd
    if states.prepared.persons is None:
        margin = stdtrit(found.effective_count - 1, 0.975) * sd / np.sqrt(found.effective_count)
    else:
        margin = _margins_by_person(states, values, found)
    figures = {"mean": found.mean, "sd": sd, "ci_low": found.mean - margin, "ci_high": found.mean + margin}
    return {prefix + name: values for name, values in figures.items()}


def _margins_by_person(states: States, values: Array, found: Moments) -> Array:
    """A person's rows are alike, so the sandwich estimate sums them before it squares."""
    prepared, k, rows = states.prepared, len(found.mean), np.flatnonzero(states.labels >= 0)
    assert prepared.persons is not None
    labels, weights = states.labels[rows], prepared.weights[rows]
    stays, stay_of_row = np.unique(prepared.persons[rows] * k + labels, return_inverse=True)

    def squares(of_rows: Array) -> Array:
        return np.bincount(stays % k, np.bincount(stay_of_row, of_rows) ** 2, k)

    margins = np.empty(found.mean.shape)
    with np.errstate(invalid="ignore", divide="ignore"):
        for j, (means, totals) in enumerate(zip(found.mean.T, found.weight.T, strict=True)):
            residuals = values[rows, j] - means[labels]
            people = totals**2 / squares(weights * ~np.isnan(residuals))
            variances = squares(weights * np.nan_to_num(residuals)) * people / (people - 1) / totals**2
            margins[:, j] = np.where(people > 1.5, stdtrit(people - 1, 0.975) * np.sqrt(variances), np.nan)
    return margins


def _category_totals(states: States, variable: int, n_categories: int) -> Array:
    codes, k = states.prepared.raw[:, variable], states.clustering.k
    counted = ~np.isnan(codes) & (states.labels >= 0)
    cell = states.labels[counted] * n_categories + codes[counted].astype(np.int64)
    return np.bincount(cell, states.prepared.weights[counted], k * n_categories).reshape(k, n_categories)


def _explained(found: Moments, variable: int) -> float | None:
    seen = found.count[:, variable] > 0
    if not seen.any():
        return None
    weight, mean = found.weight[seen, variable], found.mean[seen, variable]
    between = weight @ (mean - np.average(mean, weights=weight)) ** 2
    total = between + found.squares[seen, variable].sum()
    return float(between / total) if total else None


def _association(totals: Array) -> float | None:
    totals = totals[totals.any(axis=1)][:, totals.any(axis=0)]
    if min(totals.shape) < 2:
        return None
    return float(
        ((totals**2 / np.outer(totals.sum(axis=1), totals.sum(axis=0))).sum() - 1) / (min(totals.shape) - 1)
    )

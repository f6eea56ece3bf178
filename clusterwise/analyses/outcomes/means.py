"""An outcome's means or shares in each cluster and group, corrected for classification error by BCH."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from clusterwise.analyses.outcomes.members import Measure
from clusterwise.analyses.outcomes.membership import Membership, Refit, widening
from clusterwise.analyses.outcomes.wald import Wald, wald
from clusterwise.core.fitting.clustering import label_series
from clusterwise.types import Array


@dataclass(frozen=True)
class Cells:
    """Arrays are (groups, clusters, categories), with one category for a number. An empty cell is NaN."""

    outcome: Measure
    estimates: Array
    errors: Array
    naive: Array
    people: Array
    """(groups, clusters) how many people were assigned there, allowing for unequal weights."""
    rows: Array
    """(groups,)"""
    test: Wald
    """Of equal clusters if there is one group, else of no interaction."""

    def figures(self, group: int) -> dict[str, Any]:
        """The fields of ClusterFigures."""
        arrays = [array[group] for array in (self.estimates, self.errors, self.naive)]
        if self.outcome.categories:
            names = ("shares", "share_errors", "naive_shares")
        else:
            names, arrays = ("means", "standard_errors", "naive_means"), [array[:, 0] for array in arrays]
        return {
            "n": self.rows[group],
            **{name: array.tolist() for name, array in zip(names, arrays, strict=True)},
        }

    def table(self, groups: list[str] | None, labels: list[str]) -> pl.DataFrame:
        group, cluster, category = np.indices(self.estimates.shape).reshape(3, -1)
        margins = stdtrit(self.people[..., None] - 1, 0.975) * self.errors
        ends = (0, 1) if self.outcome.categories else (-np.inf, np.inf)
        figures = {
            "estimate": self.estimates,
            "standard_error": self.errors,
            "ci_low": (self.estimates - margins).clip(*ends),
            "ci_high": (self.estimates + margins).clip(*ends),
            "naive": self.naive,
        }
        return pl.DataFrame(
            [
                pl.Series("outcome", [self.outcome.name] * len(group)),
                pl.Series("group", groups or [None], pl.String).gather(group),
                label_series("cluster", cluster, labels),
                pl.Series("category", self.outcome.categories or [None], pl.String).gather(category),
                *(pl.Series(name, array.ravel(), nan_to_null=True) for name, array in figures.items()),
            ]
        )


def cell_means(outcome: Measure, by: Measure | None, everyone: Membership, found: list[Refit]) -> Cells:
    n_groups = len(by.categories or []) if by else 1
    group_of = by.values if by else np.zeros(len(outcome.values))
    group_of = np.where(np.isnan(outcome.values + group_of), -1, group_of).astype(np.int64)

    def estimate(rows: Array, membership: Membership) -> Array:
        return _means(outcome.matrix(rows), group_of[rows], n_groups, membership.bch_weights)[0]

    rows = np.flatnonzero(group_of >= 0)
    membership, values, groups = everyone.of_rows(rows), outcome.matrix(rows), group_of[rows]
    mass = membership.bch_weights
    means, totals = _means(values, groups, n_groups, mass)
    people = _effective_people(membership, groups, n_groups)
    means[people == 0] = np.nan
    usable = (people > 1.5) & (totals > 0)
    scale = np.where(usable, np.sqrt(people / np.maximum(people - 1, 0.5)) / np.where(usable, totals, 1), 0)

    def covariance(centres: Array) -> Array:
        def influence(part: slice) -> Array:
            own = groups[part]
            each = np.zeros((len(own), *means.shape))
            each[np.arange(len(own)), own] = (mass[part] * scale[own])[..., None] * (
                values[part, None] - centres[own]
            )
            return each.reshape(len(own), -1)

        return membership.covariance(influence)

    spread = covariance(np.nan_to_num(means))
    factors = widening(found, estimate)
    errors = np.sqrt(spread.diagonal()).reshape(means.shape) * factors
    errors[~usable] = np.nan
    if outcome.categories:  # a share of 0 has no variance of its own, so the test uses the overall shares
        spread = covariance(
            np.broadcast_to(np.average(values, axis=0, weights=membership.weights), means.shape)
        )
    if by is None:  # an error in the model shifts all groups alike, so it drops out of an interaction
        spread *= np.outer(factors, factors)
    test = _test(means, spread, usable, people, is_interaction=by is not None)
    if outcome.categories:  # negative weights can carry a rare share below 0
        means = means.clip(0) / means.clip(0).sum(axis=2, keepdims=True)
    naive = estimate(rows, membership.naive)
    return Cells(outcome, means, errors, naive, people, np.bincount(groups, minlength=n_groups), test)


def _effective_people(membership: Membership, groups: Array, n_groups: int) -> Array:
    """(groups, clusters) Kish's (Σw)² / Σw², with w each person's weight in the cell."""
    n_cells = n_groups * membership.k
    keys, key_of_row = np.unique(
        groups * membership.k + membership.labels + n_cells * membership.persons, return_inverse=True
    )
    weights = np.bincount(key_of_row, membership.weights)
    total, squares = (np.bincount(keys % n_cells, weights**power, n_cells) for power in (1, 2))
    return (total**2 / np.maximum(squares, 1e-300)).reshape(n_groups, -1)


def _means(values: Array, groups: Array, n_groups: int, mass: Array) -> tuple[Array, Array]:
    """(groups, clusters, categories) means, and (groups, clusters) the mass behind them."""
    parts = [(mass[groups == group], values[groups == group]) for group in range(n_groups)]
    totals = np.array([own.sum(axis=0) for own, _ in parts])
    sums = np.array([own.T @ found for own, found in parts])
    return sums / np.where(totals > 0, totals, np.nan)[..., None], totals


def _test(means: Array, covariance: Array, usable: Array, people: Array, is_interaction: bool) -> Wald:
    """Clusters, and then groups, with too few people for an estimate take no part."""
    clusters = usable.sum(axis=0) > is_interaction
    groups = usable[:, clusters].all(axis=1)
    if clusters.sum() < 2 or groups.sum() <= is_interaction:
        return Wald()
    between_groups = np.diff(np.eye(len(usable))[groups], axis=0) if is_interaction else np.ones((1, 1))
    between_clusters = np.diff(np.eye(len(clusters))[clusters], axis=0)
    contrasts = np.kron(np.kron(between_groups, between_clusters), np.eye(means.shape[2]))
    fewest = people[np.ix_(groups, clusters)].min()
    return wald(contrasts @ np.nan_to_num(means).ravel(), contrasts @ covariance @ contrasts.T, fewest - 1)

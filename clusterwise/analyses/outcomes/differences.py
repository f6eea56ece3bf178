"""Whether clusters differ: all together, in pairs, and in how they differ between groups.

A small cluster that happens to miss the rare or extreme answers has a mean that is off and a spread that is
too small, so a test on each cluster's own spread finds differences in noise. A test on the pooled spread
does so where the small cluster is truly the more varied. A finding must therefore pass both.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from clusterwise.analyses.outcomes.classification import Classification
from clusterwise.analyses.outcomes.means import CellMeans
from clusterwise.analyses.outcomes.significance import (
    Association,
    Significance,
    rank,
    wald,
    weaker,
    whitening,
)
from clusterwise.types import Array

_POOLED_SHARE = 1e-6  # gives a cell in which all answers are equal a variance to divide by


def overall_tests(cells: CellMeans, members: Classification) -> Significance:
    """If the true classes are alike then so are the assigned ones, so the pooled test needs no correction."""
    usable = cells.usable[:, 0]
    pooled = _association(cells, members).test().where(usable.sum(axis=1) > 1)
    if cells.is_share:
        return pooled
    own = cells.sampling + _POOLED_SHARE * cells.design * cells.within
    variances, m = np.where(usable, own.diagonal(0, 1, 2), np.inf), usable.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        parts = 1 / variances / (1 / variances).sum(axis=1, keepdims=True)
        unevenness = ((1 - parts) ** 2 / (cells.people[:, 0] - 1)).sum(axis=1, where=usable)
        shrinkage = 1 + 2 * (m - 2) * unevenness / (m * m - 1)  # this and the df are Welch's (1951)
        residual_df = (m * m - 1) / (3 * unevenness)
    contrasts = _steps(usable)
    welch = wald(
        np.matvec(contrasts, np.nan_to_num(cells.unbounded[:, 0, :, 0])),
        np.nan_to_num(shrinkage)[:, None, None] * contrasts @ own @ contrasts.mT,
        residual_df,
    )
    # Where a variance is 0, the clusters account for every difference.
    return weaker(pooled, welch).where(variances.min(axis=1) > 0, pooled)


def _steps(usable: Array) -> Array:
    """(..., k − 1, k) contrasts of each usable entry with the one before it; 0 for any other."""
    each = np.eye(usable.shape[-1])
    before = np.maximum.accumulate(np.where(usable, np.arange(len(each)), -1), axis=-1)[..., :-1]
    return (each[1:] - each[before]) * (usable[..., 1:] & (before >= 0))[..., None]


def _association(cells: CellMeans, members: Classification) -> Association:
    """Of the usable clusters' indicators with the answers."""
    usable = cells.usable[:, 0]
    sums = cells.sums.only(usable)
    weights, squares, centre = sums.weights(), sums.weights(2), sums.overall_mean
    total, all_squares = (np.maximum(own.sum(axis=1), 1e-300) for own in (weights, squares))
    # A member's l is their weight times their cluster's row of `left`.
    indicators = (np.eye(members.k) - (weights / total[:, None])[:, None]) * usable[:, None]
    to_left = whitening((indicators.mT * squares[:, None]) @ indicators)
    to_right = whitening(sums.products(centre, 2).sum(axis=1) / all_squares[:, None, None])
    left = indicators @ to_left
    lengths, n = (left**2).sum(axis=2), sums.counts.sum(axis=1)
    alone = np.vecdot(lengths, sums.powers(centre, to_right, 2, 2))
    n_people, by_person = n.copy(), alone.copy()
    for i, outcome in enumerate(cells.outcomes if members.has_repeats else []):
        rows = np.flatnonzero(~np.isnan(outcome.values) & usable[i, members.labels])
        some = members.of_rows(rows)
        right = (outcome.matrix(rows) - centre[i]) @ to_right[i]
        n_people[i] = len(some.starts)
        by_person[i] = some.scores_by_person(left[i, some.labels] * some.weights[:, None], right)
    return Association(
        n=n,
        n_people=n_people,
        left_rank=rank(to_left),
        right_rank=rank(to_right),
        score=((left.mT @ (weights[..., None] * (sums.means - centre)) @ to_right) ** 2).sum(axis=(1, 2)),
        alone=alone,
        by_person=by_person,
        left_fourth=np.vecdot(lengths**2, sums.weights(4)),
        right_fourth=sums.powers(centre, to_right, 4, 2).sum(axis=1) / all_squares,
    )


def interaction_p(cells: CellMeans, i: int) -> float:
    """Of outcome i. Clusters, and then groups, with too few people for an estimate take no part."""
    usable = cells.usable[i]
    clusters = usable.sum(axis=0) > 1
    groups = usable[:, clusters].all(axis=1)
    if clusters.sum() < 2 or groups.sum() < 2:
        return np.nan
    between_groups, between_clusters = (np.diff(np.eye(len(own))[own], axis=0) for own in (groups, clusters))
    contrasts = np.kron(np.kron(between_groups, between_clusters), np.eye(cells.outcomes[i].width))
    estimates = contrasts @ np.nan_to_num(cells.unbounded[i]).ravel()
    people, pooled = cells.people[i, groups][:, clusters], np.kron(cells.design[i], cells.within[i])
    own = cells.covariance[i] + _POOLED_SHARE * pooled
    # Satterthwaite's degrees of freedom, for a sum of the cells' variances.
    own_df = (1 / people).sum() ** 2 / (1 / (people**2 * (people - 1))).sum()
    both = wald(estimates, contrasts @ [own, pooled] @ contrasts.T, np.array([own_df, (people - 1).sum()]))
    return float(both.p.max())


class Pairs(NamedTuple):
    """Arrays are (outcomes, answers, pairs), with the pairs as `np.triu_indices` gives them."""

    differences: Array
    """The first cluster less the second."""
    errors: Array
    p: Array


def pairwise_tests(cells: CellMeans) -> Pairs:
    m, _, k, width = cells.naive.shape
    a, b = np.triu_indices(k, 1)
    estimates, people = cells.estimates[:, 0].mT, np.where(cells.usable, cells.people, np.nan)

    def of_difference(covariance: Array) -> Array:
        return (covariance[..., a, a] + covariance[..., b, b] - 2 * covariance[..., a, b]).clip(0)

    def both(figures: Array) -> Array:
        return figures[..., a] + figures[..., b]

    covariance = np.einsum("majbj->mjab", cells.covariance.reshape(m, k, width, k, width))
    own, design, df = of_difference(covariance), of_difference(cells.design[:, None]), both(people) - 2
    differences, each = estimates[..., a] - estimates[..., b], cells.design.diagonal(0, 1, 2)[:, None]

    def p_value(variance: Array, df: Array) -> Array:
        return 2 * stdtr(df, -np.abs(differences) / np.sqrt(variance))

    with np.errstate(invalid="ignore", divide="ignore"):
        if cells.is_share:
            shares, binomial = both(estimates / each) / both(1 / each), estimates * (1 - estimates) * each
            equal = design * shares * (1 - shares) + (own - both(binomial) * design / both(each)).clip(0)
            # A count's variance rises with it. Half way between the two is what the arcsine scale gives.
            p = p_value(np.maximum(equal, (np.sqrt(equal) + np.sqrt(own)) ** 2 / 4), df)
        else:
            parts = covariance.diagonal(0, 2, 3)
            own_df = both(parts) ** 2 / both(parts**2 / (people - 1))
            equal = design * both(cells.variances[:, 0].mT * (people - 1)) / df
            p = np.fmax(p_value(own, own_df), p_value(equal, df))
    errors = np.where(np.isnan(df), np.nan, np.sqrt(own))
    return Pairs(
        cells.in_units(differences, is_difference=True), cells.in_units(errors, is_difference=True), p
    )

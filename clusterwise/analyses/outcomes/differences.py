"""Whether clusters differ: all together, in pairs, and in how they differ between groups.

A small cluster that happens to miss the rare or extreme answers has a mean that is off and a spread that is
too small, so a test on each cluster's own spread finds differences in noise. A test on the pooled spread
does so where the small cluster is truly the more varied. A finding must therefore pass both.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from clusterwise.analyses.outcomes.means import Cells
from clusterwise.analyses.outcomes.membership import Membership
from clusterwise.analyses.outcomes.significance import Significance, association, wald, weaker
from clusterwise.types import Array

_POOLED_SHARE = 1e-6  # gives a cell in which all answers are equal a variance to divide by


def overall_test(cells: Cells, everyone: Membership) -> Significance:
    """If the true classes are alike then so are the assigned ones, so the pooled test needs no correction."""
    outcome, usable = cells.outcome, cells.usable[0]
    if usable.sum() < 2:
        return Significance()
    rows = np.flatnonzero(~np.isnan(outcome.values) & usable[everyone.labels])
    members = everyone.naive if len(rows) == len(everyone.labels) else everyone.of_rows(rows)
    weights = members.weights

    def centred(columns: Array) -> Array:
        return columns - weights @ columns / weights.sum()

    residuals = centred(members.assigned[:, usable]) * weights[:, None]
    pooled = association(residuals, centred(outcome.matrix(rows)), weights, members)
    if outcome.is_share:
        return pooled
    contrasts = np.diff(np.eye(everyone.k)[usable], axis=0)
    own = cells.sampling + _POOLED_SHARE * cells.design * cells.within
    if not own.diagonal()[usable].all():  # the clusters account for every difference
        return pooled
    precisions, m = 1 / own.diagonal()[usable], usable.sum()
    unevenness = ((1 - precisions / precisions.sum()) ** 2 / (cells.people[0, usable] - 1)).sum()
    shrinkage = 1 + 2 * (m - 2) * unevenness / (m * m - 1)  # this and the df are Welch's (1951)
    welch = wald(
        contrasts @ np.nan_to_num(cells.unbounded).ravel(),
        shrinkage * contrasts @ own @ contrasts.T,
        (m * m - 1) / (3 * unevenness),
    )
    return weaker(pooled, welch)


def interaction_test(cells: Cells) -> Significance:
    """Clusters, and then groups, with too few people for an estimate take no part."""
    usable = cells.usable
    clusters = usable.sum(axis=0) > 1
    groups = usable[:, clusters].all(axis=1)
    if clusters.sum() < 2 or groups.sum() < 2:
        return Significance()
    between_groups = np.diff(np.eye(usable.shape[0])[groups], axis=0)
    between_clusters = np.diff(np.eye(usable.shape[1])[clusters], axis=0)
    contrasts = np.kron(np.kron(between_groups, between_clusters), np.eye(cells.outcome.width))
    estimates, people = contrasts @ np.nan_to_num(cells.unbounded).ravel(), cells.people[groups][:, clusters]
    pooled = np.kron(cells.design, cells.within)
    own = cells.sampling + cells.first_step + _POOLED_SHARE * pooled
    # Satterthwaite's degrees of freedom, for a sum of the cells' variances.
    own_df = (1 / people).sum() ** 2 / (1 / (people**2 * (people - 1))).sum()
    return weaker(
        wald(estimates, contrasts @ own @ contrasts.T, own_df),
        wald(estimates, contrasts @ pooled @ contrasts.T, (people - 1).sum()),
    )


@dataclass(frozen=True)
class Pairs:
    """Arrays are (answers, pairs), with the pairs as `np.triu_indices` gives them."""

    differences: Array
    """The first cluster less the second."""
    errors: Array
    p: Array


def pairwise_tests(cells: Cells) -> Pairs:
    _, k, width = cells.naive.shape
    a, b = np.triu_indices(k, 1)
    estimates, people = cells.estimates[0].T, np.where(cells.usable[0], cells.people[0], np.nan)

    def of_difference(covariance: Array) -> Array:
        return (covariance[..., a, a] + covariance[..., b, b] - 2 * covariance[..., a, b]).clip(0)

    def pooled(figures: Array, sizes: Array) -> Array:
        return (figures[:, a] * sizes[a] + figures[:, b] * sizes[b]) / (sizes[a] + sizes[b])

    covariance = np.einsum("ajbj->jab", (cells.sampling + cells.first_step).reshape(k, width, k, width))
    own, design, df = of_difference(covariance), of_difference(cells.design), people[a] + people[b] - 2
    differences, each = estimates[:, a] - estimates[:, b], cells.design.diagonal()

    def p_value(variance: Array, df: Array) -> Array:
        return 2 * stdtr(df, -np.abs(differences) / np.sqrt(variance))

    with np.errstate(invalid="ignore", divide="ignore"):
        if cells.outcome.is_share:
            shares, binomial = pooled(estimates, 1 / each), estimates * (1 - estimates) * each
            beyond = own - (binomial[:, a] + binomial[:, b]) * design / (each[a] + each[b])
            equal = design * shares * (1 - shares) + beyond.clip(0)
            # A count's variance rises with it. Half way between the two is what the arcsine scale gives.
            p = p_value(np.maximum(equal, (np.sqrt(equal) + np.sqrt(own)) ** 2 / 4), df)
        else:
            parts = np.einsum("jaa->ja", covariance)
            spreads = parts**2 / (people - 1)
            own_df = (parts[:, a] + parts[:, b]) ** 2 / (spreads[:, a] + spreads[:, b])
            equal = design * pooled(cells.variances[0].T, people - 1)
            p = np.fmax(p_value(own, own_df), p_value(equal, df))
    unit = cells.outcome.unit
    return Pairs(differences * unit, np.where(np.isnan(df), np.nan, np.sqrt(own)) * unit, p)

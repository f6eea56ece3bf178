"""Tests, and adjustments for their number."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from clusterwise.analyses.outcomes.membership import Membership
from clusterwise.types import Array


@dataclass(frozen=True)
class Significance:
    statistic: float | None = None
    """On the scale of a chi-square with `df`."""
    df: int = 0
    p: float | None = None


def weaker(*tests: Significance) -> Significance:
    return max(tests, key=lambda test: np.inf if test.p is None else test.p)


def whitening(covariance: Array) -> Array:
    """(m, rank) takes variables with this covariance to uncorrelated ones of variance 1."""
    spread = np.sqrt(covariance.diagonal().clip(0))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    eigenvalues, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    kept = eigenvalues > 1e-9
    return scale[:, None] * vectors[:, kept] / np.sqrt(eigenvalues[kept])


def wald(estimates: Array, covariance: Array, residual_df: float) -> Significance:
    """That the estimates are all 0. Referred to F, which matters where few people stand behind them."""
    scores = estimates @ whitening(covariance)
    if not len(scores) or not residual_df > 0:
        return Significance()
    statistic, df = float(scores @ scores), len(scores)
    return Significance(statistic, df, float(fdtrc(df, residual_df, statistic / df)))


def association(residuals: Array, values: Array, sizes: Array, members: Membership) -> Significance:
    """The score test that weighted `residuals` of membership are unrelated to centred `values`.

    `sizes` is how large each row's residuals are expected to be, as a weight is. For two sets of indicators
    on independent rows of equal weight, this is Pearson's chi-square. Three things keep its level elsewhere:
    Rao and Scott's design effect for several rows a person; taking out what single people add beyond their
    due, so that one rare answer in a small cluster is no finding; and the variance that the statistic has
    under permutation, which grows with the kurtosis of both sides.
    """
    n = len(sizes)
    scaled = values * sizes[:, None]
    left = residuals @ whitening(residuals.T @ residuals)
    right = values @ whitening(scaled.T @ scaled / (sizes @ sizes))
    p, q = left.shape[1], right.shape[1]
    if not p * q or len(members.starts) <= max(p, q) + 1:
        return Significance()
    own_left, own_right = np.einsum("ij,ij->i", left, left), np.einsum("ij,ij->i", right, right)
    alone, effect = own_left @ own_right, 1.0
    if members.has_repeats:
        together = sum((members.by_person(column[:, None] * right) ** 2).sum() for column in left.T)
        effect = max(together / alone, 1e-3) if alone > 0 else 1.0
    statistic = max(((left.T @ right) ** 2).sum() / effect - max(alone - p * q, 0), 0) * (n - 1) / n
    left_kurtosis = n * own_left @ own_left - p * (p + 2)
    right_kurtosis = np.average(own_right**2, weights=sizes**2) - q * (q + 2)
    variance = 2 * p * q + max(left_kurtosis, 0) * max(right_kurtosis, 0) * max(effect, 1) / n
    scale = variance / (2 * p * q)
    return Significance(float(statistic), p * q, float(chdtrc(p * q / scale, statistic / scale)))


def holm(p: Array) -> Array:
    """Bounds the chance of any false finding. A NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def benjamini_hochberg(p: Array) -> Array:
    """Bounds the expected share of the findings that are false. A NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))][::-1]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate(p[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted

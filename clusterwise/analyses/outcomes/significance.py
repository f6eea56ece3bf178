"""Tests, and adjustments for their number. Each takes arrays whose first axes hold many tests."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from clusterwise.types import Array


class Significance(NamedTuple):
    """Where there is no test, `df` is 0 and the others are NaN."""

    statistic: Array
    """On the scale of a chi-square with `df`."""
    df: Array
    p: Array

    def where(self, holds: Array, other: "Significance | None" = None) -> "Significance":
        """Elsewhere it is the other test, or none."""
        pairs = zip(self, other or map(np.array, (np.nan, 0, np.nan)), strict=True)
        return Significance(*(np.where(holds, own, theirs) for own, theirs in pairs))


def weaker(first: Significance, second: Significance) -> Significance:
    return first.where(np.isnan(first.p) | (first.p >= second.p), second)


def whitening(covariance: Array) -> Array:
    """Takes variables with this covariance to uncorrelated ones of variance 1, and past their rank to 0."""
    spread = np.sqrt(covariance.diagonal(0, -2, -1).clip(0))[..., None]
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    eigenvalues, vectors = np.linalg.eigh(covariance * scale * scale.mT)
    return scale * vectors / np.sqrt(np.where(eigenvalues > 1e-9, eigenvalues, np.inf))[..., None, :]


def rank(whitener: Array) -> Array:
    return whitener.any(axis=-2).sum(axis=-1)


def wald(estimates: Array, covariance: Array, residual_df: Array) -> Significance:
    """That the estimates are all 0. Referred to F, which matters where few people stand behind them."""
    whitener = whitening(covariance)
    statistic, df = (np.vecmat(estimates, whitener) ** 2).sum(axis=-1), rank(whitener)
    p = fdtrc(df, residual_df, statistic / np.maximum(df, 1))
    return Significance(statistic, df, p).where((df > 0) & (residual_df > 0))


class Association(NamedTuple):
    """Sums over the rows of l, their weighted residuals of membership, and r, their centred values.

    Σ l lᵀ is the identity. So is the mean of r rᵀ, weighted by s², where s is how large a row's residuals are
    expected to be, as a weight is.
    """

    n: Array
    n_people: Array
    left_rank: Array
    right_rank: Array
    score: Array
    """|Σ l rᵀ|²"""
    alone: Array
    """Σ |l|² |r|²"""
    by_person: Array
    """The sum of each person's own score."""
    left_fourth: Array
    """Σ |l|⁴"""
    right_fourth: Array
    """The mean of |r|⁴, weighted by s²."""

    def test(self) -> Significance:
        """The score test that the two are unrelated.

        For two sets of indicators on independent rows of equal weight, this is Pearson's chi-square. Three things
        keep its level elsewhere: Rao and Scott's design effect for several rows a person; taking out what single
        people add beyond their due, so that one rare answer in a small cluster is no finding; and the variance
        that the statistic has under permutation, which grows with the kurtosis of both sides.
        """
        n, p, q, alone = self.n, self.left_rank, self.right_rank, self.alone
        with np.errstate(invalid="ignore", divide="ignore"):
            effect = np.where(alone > 0, np.maximum(self.by_person / alone, 1e-3), 1)
            statistic = (self.score / effect - (alone - p * q).clip(0)).clip(0) * (n - 1) / n
            kurtosis = (n * self.left_fourth - p * (p + 2)).clip(0) * (self.right_fourth - q * (q + 2)).clip(
                0
            )
            scale = 1 + kurtosis * effect.clip(1) / n / (2 * p * q)
            found = Significance(statistic, p * q, chdtrc(p * q / scale, statistic / scale))
        return found.where((p * q > 0) & (self.n_people > np.maximum(p, q) + 1))


def benjamini_hochberg(p: Array) -> Array:
    """Bounds the expected share of the findings that are false. A NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))][::-1]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate(p[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted


def holm(p: Array) -> Array:
    """Bounds the chance of any false finding along the last axis. A NaN is no test."""
    order, adjusted = np.argsort(p), np.empty_like(p)
    left = (~np.isnan(p)).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    np.put_along_axis(adjusted, order, np.maximum.accumulate(np.take_along_axis(p, order, -1) * left, -1), -1)
    return adjusted.clip(max=1)

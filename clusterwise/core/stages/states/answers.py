"""How each state's members answered, in a few figures that a model can carry. It holds no one's row.

Scoring uses it to judge partial answers, and tracking to compare a later wave.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from clusterwise.core.numerics.indicators import variable_of_column, with_indicators
from clusterwise.core.numerics.moments import moments
from clusterwise.types import Array, Options

MAX_FACTORS = 24
MAX_SCALE_POINTS = 11
_MAX_ROWS, _MAX_CELLS = 4000, 400_000
"""Of the sample that gives the covariance."""


@dataclass(frozen=True)
class Sizes:
    """How a sample divides into clusters, allowing for weights and for people with several rows."""

    shares: Array
    """(k,) they sum to less than 1 if some rows are noise."""
    covariance: Array
    """(k, k) of the shares, by linearisation."""
    effective: Array
    """(k,) Kish's effective number of people in each."""

    @classmethod
    def of(cls, labels: Array, weights: Array, persons: Array | None, k: int) -> "Sizes":
        if persons is None:  # the same sums, with no row for each person
            first, second = (np.bincount(labels + 1, w, k + 1) for w in (weights, weights**2))
            totals, products = first[1:], np.diag(second[1:])
            with_size, size_squares = second[1:], second.sum()
        else:
            cells = np.bincount(persons * (k + 1) + labels + 1, weights, (persons.max() + 1) * (k + 1))
            own, size = cells.reshape(-1, k + 1)[:, 1:], np.bincount(persons, weights)
            totals, products, with_size, size_squares = own.sum(axis=0), own.T @ own, size @ own, size @ size
        shares = totals / weights.sum()
        crossed = np.outer(with_size, shares)
        covariance = (
            products - crossed - crossed.T + size_squares * np.outer(shares, shares)
        ) / weights.sum() ** 2
        return cls(shares, covariance, totals**2 / np.maximum(products.diagonal(), 1e-300))


class AnswerSummary(Options):
    """Each state as a normal cloud with a shared covariance, over columns with an indicator for each category.

    In units of `sds` that covariance is loadings · loadingsᵀ + diag(uniquenesses): probabilistic principal
    components (Tipping and Bishop, 1999), so that its size grows with the variables and not with their square.
    """

    shares: list[Annotated[float, Field(ge=0, le=1.001)]] = Field(min_length=1)
    share_covariance: list[list[float]]
    effective_sizes: list[NonNegativeFloat]
    means: list[list[float]]
    sds: list[PositiveFloat]
    """Over all rows."""
    loadings: list[Annotated[list[float], Field(max_length=MAX_FACTORS)]]
    uniquenesses: list[Annotated[float, Field(ge=1e-6)]]
    spreads: list[NonNegativeFloat]
    """Each state's mean squared difference from its means, in units of `sds`."""
    scale_points: list[Annotated[list[float], Field(min_length=1, max_length=MAX_SCALE_POINTS)] | None]
    """For each numeric variable with few values, those values in order."""
    has_gaps: bool
    """Whether the fit took in rows with missing answers."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        k, p = len(self.shares), len(self.sds)
        shapes = [
            np.shape(part) for part in (self.share_covariance, self.effective_sizes, self.spreads, self.means)
        ]
        if shapes != [(k, k), (k,), (k,), (k, p)] or not np.shape(self.loadings)[:1] == (
            len(self.uniquenesses),
        ) == (p,):
            raise ValueError("the summary of the answers needs figures for each state and each column")
        return self

    def suits(self, k: int, n_levels: tuple[int, ...]) -> bool:
        own = len(self.shares), len(self.sds), len(self.scale_points)
        return own == (k, len(variable_of_column(n_levels)), len(n_levels))

    @cached_property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """The sds (p,); and in their units the means (k, p), the loadings (p, r) and the uniquenesses (p,)."""
        sds = np.array(self.sds)
        return sds, np.array(self.means) / sds, np.array(self.loadings), np.array(self.uniquenesses)

    @classmethod
    def of(
        cls,
        answers: Array,
        n_levels: tuple[int, ...],
        labels: Array,
        weights: Array,
        persons: Array | None,
        k: int,
    ) -> "AnswerSummary":
        """The rows are in a canonical order, which is sorted, so evenly spaced ones are a fair sample."""
        sizes, p = Sizes.of(labels, weights, persons, k), len(variable_of_column(n_levels))
        step = -(-len(answers) // max(200, min(_MAX_ROWS, _MAX_CELLS // p)))
        every = (
            1 if not any(n_levels) else -(-len(answers) * p // (50 * _MAX_CELLS))
        )  # indicators take memory
        found = moments(with_indicators(answers[::every], n_levels), weights[::every], labels[::every], k)
        total = np.maximum(found.weight.sum(axis=0), 1e-300)
        overall = np.nansum(found.weight * found.mean, axis=0) / total
        means, squares = np.where(np.isnan(found.mean), overall, found.mean), np.nan_to_num(found.squares)
        sds = np.sqrt((squares + found.weight * (means - overall) ** 2).sum(axis=0) / total)
        sds = np.where(sds > 0, sds, 1.0)
        sample = np.flatnonzero(labels[::step] >= 0) * step
        residuals = (with_indicators(answers[sample], n_levels) - means[labels[sample]]) / sds
        loadings, uniquenesses = _factors(residuals, weights[sample], squares.sum(axis=0) / total / sds**2)
        means[sizes.effective < 1.5] = overall  # or they would be one person's answers
        columns = answers[sample[:: 1 + len(sample) // 500]].T
        return cls(
            shares=sizes.shares.tolist(),
            share_covariance=sizes.covariance.tolist(),
            effective_sizes=(sizes.effective / every).tolist(),
            means=means.tolist(),
            sds=sds.tolist(),
            loadings=loadings.round(5).tolist(),
            uniquenesses=uniquenesses.round(6).tolist(),
            spreads=((squares / sds**2).sum(axis=1) / np.maximum(found.weight.sum(axis=1), 1e-300)).tolist(),
            scale_points=[
                None if levels else _scale_points(own) for own, levels in zip(columns, n_levels, strict=True)
            ],
            has_gaps=bool(np.isnan(answers).any()),
        )


def _scale_points(answers: Array) -> list[float] | None:
    """The values that several gave, if they are few and hold nearly all the answers."""
    values, counts = np.unique(answers[~np.isnan(answers)], return_counts=True)
    shared = counts > 1
    is_scale = 1 < shared.sum() <= MAX_SCALE_POINTS and counts[shared].sum() >= 0.95 * counts.sum()
    return values[shared].tolist() if is_scale else None


def _factors(residuals: Array, weights: Array, variances: Array) -> tuple[Array, Array]:
    """Loadings and uniquenesses for these variances. Correlations are shrunk by n/(n + p), as they are estimates."""
    n, p = residuals.shape
    scaled = np.nan_to_num(residuals) * np.sqrt(weights)[:, None]
    scaled /= np.maximum(np.linalg.norm(scaled, axis=0), 1e-150)
    eigenvalues, vectors = np.linalg.eigh(scaled.T @ scaled if p <= n else scaled @ scaled.T)
    rank = min(MAX_FACTORS, max(len(eigenvalues) - 1, 0))
    top, vectors = eigenvalues[::-1][:rank].clip(1e-12), vectors[:, ::-1][:, :rank]
    vectors = vectors if p <= n else scaled.T @ vectors / np.sqrt(top)
    rest = max(eigenvalues.sum() - top.sum(), 0) / max(p - rank, 1)
    signs = np.where(vectors.T @ np.cos(np.arange(p)) < 0, -1, 1)  # an eigenvector's sign is arbitrary
    loadings = vectors * signs * np.sqrt((top - rest).clip(0) * n / (n + p) * 0.99)
    uniquenesses = (1 - (loadings**2).sum(axis=1)) * variances
    return loadings * np.sqrt(variances)[:, None], np.maximum(uniquenesses, 1e-3)

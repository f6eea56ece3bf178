"""Simulated data, as a user describes it."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, PositiveFloat, StrictInt, model_validator

from clusterwise.table.table import Column, Table
from clusterwise.types import Array, Options


class Design(Options):
    """Normal clusters with one covariance, which are then skewed, cut to a rating scale and given gaps."""

    variables: StrictInt = Field(6, ge=1, le=100)
    """They are named v1, v2 and so on."""
    k: StrictInt = Field(3, ge=2, le=20)
    separation: float = Field(3.0, ge=0, le=100)
    """The Mahalanobis distance between the nearest two centres, before any skew or cut."""
    pattern: Literal["shape", "level"] = "shape"
    """Each cluster is high on its own variables; or the clusters run from low to high on all of them."""
    shares: list[PositiveFloat] | None = None
    """The clusters' relative sizes; equal by default."""
    correlation: float = Field(0.0, ge=0, le=0.95)
    """Between any two variables inside a cluster."""
    skew: float = Field(0.0, ge=-6, le=6)
    """The skewness that a normal variable gets."""
    likert_points: StrictInt | None = Field(None, ge=2, le=101)
    missing_rate: float = Field(0.0, ge=0, le=0.9)
    """The share of cells that are emptied at random."""

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.shares is not None and len(self.shares) != self.k:
            raise ValueError(f"k is {self.k}, so shares needs {self.k} numbers")
        return self

    @property
    def within(self) -> Array:
        return self.correlation + (1 - self.correlation) * np.eye(self.variables)

    @property
    def centres(self) -> Array:
        clusters, variables = np.arange(self.k)[:, None], np.arange(self.variables)
        if self.pattern == "level" or self.variables == 1:
            centres = clusters * np.ones(self.variables)
        elif self.k <= self.variables:
            own = variables * self.k // self.variables == clusters
            centres = own / np.sqrt(own.sum(axis=1, keepdims=True))
        else:  # too few variables to share out, so the centres form a ring
            centres = np.cos(np.pi * (2 * clusters / self.k - variables / self.variables))
        white = centres @ np.linalg.inv(np.linalg.cholesky(self.within)).T
        distances = np.linalg.norm(white[:, None] - white, axis=2)
        return centres * self.separation / distances[np.triu_indices(self.k, 1)].min()

    def values(self, rng: np.random.Generator, n: int, clustered: bool = True) -> tuple[Array, Array]:
        """(n, variables) values and (n,) classes. Without clusters, the overall covariance is the same."""
        shares = np.array(self.shares or np.ones(self.k))
        shares /= shares.sum()
        centres = self.centres - shares @ self.centres
        total = self.within + (centres.T * shares) @ centres
        classes = rng.choice(self.k, n, p=shares)
        values = (
            rng.standard_normal((n, self.variables))
            @ np.linalg.cholesky(self.within if clustered else total).T
        )
        values = _skewed((values + clustered * centres[classes]) / np.sqrt(total.diagonal()), self.skew)
        if points := self.likert_points:  # the scale spans five SDs
            values = np.floor((values / 5 + 0.5) * points).clip(0, points - 1) + 1
        return np.where(rng.random(values.shape) < self.missing_rate, np.nan, values), classes

    def draw(self, rng: np.random.Generator, n: int, clustered: bool) -> tuple[Table, Array]:
        values, classes = self.values(rng, n, clustered)
        return table_of(
            [pl.Series(f"v{j + 1}", column, nan_to_null=True) for j, column in enumerate(values.T)]
        ), classes


def _skewed(scores: Array, skew: float) -> Array:
    """A standardized lognormal, whose skewness is s³ + 3s with s its coefficient of variation."""
    if abs(skew) < 1e-6:
        return scores
    variation = 2 * np.sinh(np.arcsinh(skew / 2) / 3)
    sigma = np.sign(skew) * np.sqrt(np.log1p(variation**2))
    return np.expm1(sigma * scores - sigma**2 / 2) / variation


def table_of(columns: list[pl.Series]) -> Table:
    def describe(cells: pl.Series) -> Column:
        return Column(
            name=cells.name, type="category" if cells.dtype == pl.String else "number", n_valid=cells.count()
        )

    return Table(pl.DataFrame(columns), [describe(cells) for cells in columns])

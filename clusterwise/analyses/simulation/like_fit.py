"""Simulated data like a finished job's: its clusters taken as true, and twins of its rows for none."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.analyses.simulation.design import table_of
from clusterwise.core.evidence.filling import filled
from clusterwise.core.evidence.margins import Margin
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream
from clusterwise.core.evidence.twins import Twins
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.numerics.moments import moments
from clusterwise.core.prepare.preparation import Preparation
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.rules import Rule
from clusterwise.errors import InputError
from clusterwise.table.table import Table
from clusterwise.types import Array, generator

_MAX_ROWS = 5000


@dataclass(frozen=True)
class LikeFit:
    preparation: Preparation
    rule: MixtureRule
    rows: Array
    """(n, d) a sample on the method's scale, with NaN where an answer is missing."""
    varying: Array
    twins: Twins
    lattices: dict[int, Margin]
    """The rating scales among the variables, in original units."""

    @classmethod
    def of(cls, prepared: Prepared, rule: Rule, labels: Array, seed: int) -> "LikeFit":
        """`labels` are those of the prepared rows."""
        rng, preparation = generator(seed, Stream.SAMPLE), prepared.preparation
        chosen, _ = People.of(len(labels), None).representative(rng, prepared.weights, _MAX_ROWS, 1)
        raw = prepared.raw[chosen]
        rows = np.where(np.isnan(raw), np.nan, prepared.values[chosen])
        varying = np.flatnonzero(np.fmin.reduce(rows) < np.fmax.reduce(rows))
        if not len(varying):
            raise InputError(
                "That job's weights rest on too few rows to simulate from. Give a design.", "job_id"
            )
        keeps_units = not preparation.within_row and not (preparation.scaling and preparation.scaling.groups)
        margins = {j: Margin.of(raw[:, j]) for j in varying.tolist() if keeps_units}
        return cls(
            preparation,
            rule if isinstance(rule, MixtureRule) else _as_mixture(prepared, labels, rule.k),
            rows,
            varying,
            Twins.of(filled(rows[:, varying], rng)),
            {j: margin for j, margin in margins.items() if margin.step},
        )

    @property
    def k(self) -> int:
        return self.rule.k

    def draw(self, rng: np.random.Generator, n: int, clustered: bool) -> tuple[Table, Array]:
        like = self.rows[rng.integers(len(self.rows), size=n)]
        values, classes = self.rule.draw(rng, n)
        if not clustered:
            values = like.copy()
            values[:, self.varying] = self.twins.draw(rng, n)
        if scaling := self.preparation.scaling:
            values = values * scaling.spread[0] + scaling.centre[0]
        columns = []
        for j, variable in enumerate(self.preparation.variables):
            answers = self.lattices[j].snap(values[:, j]) if j in self.lattices else values[:, j]
            column = pl.Series(
                variable.name, np.where(np.isnan(like[:, j]), np.nan, answers), nan_to_null=True
            )
            if variable.categories:
                column = pl.Series(variable.name, variable.codes or variable.categories).gather(
                    column.cast(pl.Int64)
                )
            columns.append(column)
        return table_of(columns), classes


def _as_mixture(prepared: Prepared, labels: Array, k: int) -> MixtureRule:
    """A normal cloud for each cluster, with its members' means, covariances and shares of categories."""
    n_levels = prepared.preparation.n_levels
    numbers = prepared.values[:, np.equal(n_levels, 0)]
    overall = moments(numbers, prepared.weights)
    means = moments(numbers, prepared.weights, labels, k).mean
    means = np.where(np.isnan(means), overall.mean, means)
    least_variance = np.diag(1e-6 * np.nan_to_num(overall.sd[0]) ** 2 + 1e-300)
    shares, covariances, probabilities = [], [], []
    for cluster in range(k):
        members = labels == cluster
        weights, residuals = prepared.weights[members], numbers[members] - means[cluster]
        scaled = np.nan_to_num(residuals) / np.sqrt(np.maximum(weights @ ~np.isnan(residuals), 1e-300))
        shares.append(max(weights.sum() / prepared.weights[labels >= 0].sum(), 1e-12))
        covariances.append(((scaled.T * weights) @ scaled + least_variance).tolist())
        totals = [
            np.bincount(np.nan_to_num(codes + 1).astype(np.int64), weights, levels + 1)[1:] + 1e-9
            for codes, levels in zip(prepared.values[members].T, n_levels, strict=True)
            if levels
        ]
        probabilities.append([share for total in totals for share in total / total.sum()])
    return MixtureRule(
        n_levels=n_levels,
        shares=np.minimum(shares, 1).tolist(),
        means=means.tolist(),
        covariances=covariances,
        probabilities=probabilities,
    )

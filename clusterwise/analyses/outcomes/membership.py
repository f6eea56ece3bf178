"""Who is in which cluster, and how often that is wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clusterwise.core.evidence.replicates import Stream, replicate
from clusterwise.core.evidence.resamples import Resampler
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import spans
from clusterwise.types import Array

_REFITS = 100
_WORST_CONDITION = 1000
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Membership:
    """The rows of one person are next to each other."""

    labels: Array
    weights: Array
    persons: Array
    errors: Array
    """(k, k) the chance that a true member of one cluster (row) is assigned to another (column)."""

    @property
    def k(self) -> int:
        return len(self.errors)

    @property
    def is_corrected(self) -> bool:
        return not np.array_equal(self.errors, np.eye(self.k))

    @property
    def naive(self) -> "Membership":
        return replace(self, errors=np.eye(self.k))

    @property
    def bch_weights(self) -> Array:
        """(n, k) Bolck, Croon and Hagenaars's weights, which undo the errors on average. Some are negative."""
        return np.linalg.inv(self.errors)[self.labels] * self.weights[:, None]

    def of_rows(self, rows: Array) -> "Membership":
        return Membership(self.labels[rows], self.weights[rows], self.persons[rows], self.errors)

    def covariance(self, influence: Callable[[slice], Array]) -> Array:
        """The sandwich estimate, by person, from each row's influence on some estimates."""
        products: Any = 0.0
        unfinished = influence(slice(0, 1)) * 0  # the total so far of a person whose rows may go on
        for rows in spans(len(self.persons), _ROWS_AT_ONCE):
            is_new = np.diff(self.persons[rows], prepend=self.persons[rows.start - 1]) != 0
            starts = np.flatnonzero(np.append(True, is_new))
            totals = np.add.reduceat(np.vstack([unfinished, influence(rows)]), starts)
            products, unfinished = products + totals[:-1].T @ totals[:-1], totals[-1:]
        return products + unfinished.T @ unfinished


def classification_errors(posteriors: Array, labels: Array, weights: Array) -> Array | None:
    """None if some class is so seldom anyone's likeliest that its errors cannot be undone."""
    k = posteriors.shape[1]
    joint = np.array([np.bincount(labels, weights * column, k) for column in posteriors.T])
    errors = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
    return errors if np.linalg.cond(errors) < _WORST_CONDITION else None


@dataclass(frozen=True)
class Refit:
    """A resample of people, classified by the job's model and by one fitted to the resample."""

    rows: Array
    fixed: Membership
    refitted: Membership


def refits(resampler: Resampler, membership: Membership, seed: int, progress: Progress) -> list[Refit]:
    from scipy.optimize import linear_sum_assignment

    def refit(rng: np.random.Generator) -> Refit | None:
        resample = resampler.draw(rng)
        fit = resampler.refit(resample, rng)
        if fit is None or fit.rule is None:
            return None
        fixed = membership.of_rows(resample.rows)
        fixed = replace(fixed, weights=fixed.weights * resample.times)
        posteriors = fit.rule.predict(resample.space.items, resample.space.distance).probabilities
        assert posteriors is not None
        posteriors = posteriors[resample.place]
        shared = fixed.naive.bch_weights.T @ posteriors
        posteriors = posteriors[:, linear_sum_assignment(shared, maximize=True)[1]]
        labels = posteriors.argmax(axis=1)
        errors = classification_errors(posteriors, labels, fixed.weights)
        return (
            None
            if errors is None
            else Refit(resample.rows, fixed, replace(fixed, labels=labels, errors=errors))
        )

    return [
        found
        for found in replicate(
            refit, range(resampler.affordable(_REFITS)), seed, (Stream.OUTCOMES,), progress
        )
        if found
    ]


def widening(found: list[Refit], estimate: Callable[[Array, Membership], Array]) -> Array | float:
    """By what factor each standard error grows once the model is no longer taken as known.

    Both spreads come from the same resamples, so their ratio is steadier than either, and does not depend
    on how many people were drawn.
    """
    if len(found) < 10:
        return 1.0
    fixed = np.ma.masked_invalid([estimate(refit.rows, refit.fixed) for refit in found])
    refitted = np.ma.masked_invalid([estimate(refit.rows, refit.refitted) for refit in found])
    return np.maximum((refitted.std(axis=0) / fixed.std(axis=0)).filled(1.0), 1.0)

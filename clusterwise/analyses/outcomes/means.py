"""An outcome's means or shares in each cluster and group, corrected for classification error by BCH."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.membership import Membership
from clusterwise.types import Array


@dataclass(frozen=True)
class Cells:
    """Arrays are (groups, clusters, answers) unless they say otherwise, and an empty cell is NaN.

    A number has one answer. One with two values is held as the share of the higher, which `in_units` undoes.
    """

    outcome: Measure
    unbounded: Array
    """The estimates, in which negative weights can carry a rare share below 0."""
    naive: Array
    total: Array
    """(answers,) for everyone."""
    total_variance: Array
    sampling: Array
    """The flattened estimates' covariance from each cell's own spread, with the model taken as known."""
    first_step: Array
    """What the model's own sampling error adds to that."""
    design: Array
    """(cells, cells) the estimates' covariance for an outcome whose variance is 1 in every cell."""
    within: Array
    """(answers, answers) the covariance inside the cells, pooled."""
    skewness: float
    """Likewise, for a number."""
    variances: Array
    """Inside each cell, as assigned."""
    people: Array
    """(groups, clusters) how many people were assigned there, allowing for unequal weights."""
    all_people: float
    """Likewise for all cells together."""
    counts: Array
    """(groups, clusters) how many rows were assigned there."""
    sizes: Array
    """(groups, clusters) their weight."""

    @cached_property
    def usable(self) -> Array:
        """(groups, clusters) where enough people stand behind an estimate to give it a standard error."""
        return (self.people > 1.5) & ~np.isnan(self.unbounded[..., 0])

    @cached_property
    def estimates(self) -> Array:
        if not self.outcome.is_share:
            return self.unbounded
        shares = self.unbounded.clip(0, 1)
        return shares / shares.sum(axis=2, keepdims=True) if self.outcome.categories else shares

    @cached_property
    def errors(self) -> Array:
        variances = (self.sampling + self.first_step).diagonal().reshape(self.naive.shape)
        return np.where(self.usable[..., None], np.sqrt(variances), np.nan)

    @cached_property
    def intervals(self) -> tuple[Array, Array]:
        """95%. For a mean it is Student's, lengthened towards a long tail by the Cornish-Fisher term.

        For a share it is Wilson's, with any variance beyond the binomial added.
        """
        estimates, variances, people = self.estimates, self.errors**2, self.people[..., None]
        t = stdtrit(people - 1, 0.975)
        critical = t**2
        if not self.outcome.is_share:
            tail = self.skewness / np.sqrt(people.clip(1)) * (2 * ndtri(0.975) ** 2 + 1) / 6
            return estimates + (tail.clip(max=0) - t) * self.errors, estimates + (
                tail.clip(0) + t
            ) * self.errors
        each = self.design.diagonal().reshape(*self.people.shape, 1)
        variances = np.maximum(variances, each * estimates * (1 - estimates))
        pull = critical * each
        centres = (estimates + pull / 2) / (1 + pull)
        beyond = variances - each * estimates * (1 - estimates)
        margins = np.sqrt(critical * (variances + pull * beyond) + pull**2 / 4) / (1 + pull)
        return (centres - margins).clip(0, 1), (centres + margins).clip(0, 1)

    def columns(self) -> dict[str, Array]:
        """The figures of the `outcomes` table, in the outcome's own units."""
        in_units, (low, high) = self.outcome.in_units, self.intervals
        return {
            "estimate": in_units(self.estimates),
            "standard_error": self.errors * self.outcome.unit,
            "ci_low": in_units(low),
            "ci_high": in_units(high),
            "naive": in_units(self.naive),
        }

    def figures(self, group: int) -> dict[str, Any]:
        """The fields of ClusterFigures."""
        in_units = self.outcome.in_units
        arrays = [in_units(self.estimates), self.errors * self.outcome.unit, in_units(self.naive)]
        if self.outcome.categories:
            names = ("shares", "share_errors", "naive_shares")
        else:
            names, arrays = ("means", "standard_errors", "naive_means"), [array[..., 0] for array in arrays]
        return {
            "n": self.counts[group].sum(),
            **{name: array[group].tolist() for name, array in zip(names, arrays, strict=True)},
        }


def cell_means(outcome: Measure, by: Measure | None, members: Membership) -> Cells:
    n_groups, k = by.width if by else 1, members.k
    group_of = by.values if by else np.zeros(len(outcome.values))
    inside = (np.where(np.isnan(outcome.values), np.nan, group_of)[:, None] == np.arange(n_groups)) * 1.0
    values, known = np.nan_to_num(outcome.matrix()), inside.sum(axis=1)
    cell = np.nan_to_num(group_of).astype(np.int64) * k + members.labels
    weights = members.weights * known
    total = weights @ values / weights.sum()

    naive, assigned = _means(values, inside, members.naive.bch_weights)
    means, totals = _means(values, inside, members.bch_weights) if members.is_corrected else (naive, assigned)
    people = _effective_people(members, cell, weights, n_groups * k).reshape(n_groups, k)
    means = np.where(people[..., None] > 0, means, np.nan)
    scale = np.divide(1, totals, out=np.zeros_like(totals), where=(people > 1.5) & (totals > 0))

    residuals = (values - np.nan_to_num(naive).reshape(n_groups * k, -1)[cell]) * known[:, None]
    variances = np.nan_to_num(_means(residuals**2, inside, members.naive.bch_weights)[0])
    # Heavy rows count for more in a variance than in a mean, and their answers may vary more too.
    weighted, n_people = residuals * weights[:, None], people.sum()
    within = weighted.T @ weighted / (weights @ weights) * n_people / max(n_people - (people > 0).sum(), 1)
    unbiased = scale * np.sqrt(people / np.maximum(people - 1, 0.5))
    return Cells(
        outcome=outcome,
        unbounded=means,
        naive=naive,
        total=total,
        total_variance=weights @ (values - total) ** 2 / weights.sum(),
        sampling=_sampling_covariance(values, inside, np.nan_to_num(means), totals, unbiased, members),
        first_step=_first_step_covariance(np.nan_to_num(means), totals, scale, members),
        design=_design(inside, scale, _intraclass(residuals, known, members), members),
        within=within,
        skewness=_skewness(residuals[:, 0], weights),
        variances=variances * (people / np.maximum(people - 1, 0.5))[..., None],
        people=people,
        all_people=weights.sum() ** 2 / (members.by_person(weights) ** 2).sum(),
        sizes=assigned,
        counts=np.bincount(cell, known, n_groups * k).astype(np.int64).reshape(n_groups, k),
    )


def _means(values: Array, inside: Array, mass: Array) -> tuple[Array, Array]:
    """(groups, clusters, answers) means, and (groups, clusters) the mass behind them."""
    totals = inside.T @ mass
    sums = np.array([(mass.T * group) @ values for group in inside.T])
    return sums / np.where(totals > 0, totals, np.nan)[..., None], totals


def _skewness(residuals: Array, weights: Array) -> float:
    spread = np.sqrt(weights @ residuals**2 / weights.sum())
    scores = residuals / (spread or 1)
    return float(weights @ (scores * scores * scores) / weights.sum())


def _effective_people(members: Membership, cell: Array, weights: Array, n_cells: int) -> Array:
    """Kish's (Σw)² / Σw², with w each person's weight in the cell."""
    if members.has_repeats:
        keys, key_of_row = np.unique(cell + n_cells * members.persons, return_inverse=True)
        cell, weights = keys % n_cells, np.bincount(key_of_row, weights)
    total, squares = (np.bincount(cell, weights**power, n_cells) for power in (1, 2))
    return total**2 / np.maximum(squares, 1e-300)


def _sampling_covariance(
    values: Array, inside: Array, means: Array, totals: Array, scale: Array, members: Membership
) -> Array:
    """Row i moves the mean m of group g and cluster c by its BCH weight times

        [i in g] (y_i − m_gc) − Σ_t posterior_it (N_gt / N_t) (m_gt − m_gc).

    The sum is its part in the classification errors, which come from the same rows. It lowers the variance,
    so it is only taken where the error of the model is then added.
    """
    posteriors = members.posteriors if members.first_step else None
    fractions = totals if posteriors is None else totals / (members.weights @ posteriors)

    def influence(rows: slice) -> Array:
        each = inside[rows, :, None, None] * (values[rows, None, None] - means)
        if posteriors is not None:
            each -= np.tensordot(posteriors[rows], fractions[..., None] * means, (1, 1))[:, :, None]
            each += (posteriors[rows] @ fractions.T)[..., None, None] * means
        each *= (members.bch_weights[rows, None] * scale)[..., None]
        return each.reshape(len(each), -1)

    return members.covariance(influence)


def _first_step_covariance(means: Array, totals: Array, scale: Array, members: Membership) -> Array:
    """A change E in the errors D moves m_c by −Σ_t N_t (m_t − m_c) (E D⁻¹)_tc / N_c."""
    if members.first_step is None:
        return np.zeros((means.size, means.size))
    changes = members.error_deviations @ np.linalg.inv(members.errors)
    gaps = (means[:, :, None] - means[:, None]) * (totals[:, :, None] * scale[:, None])[..., None]
    moves = np.einsum("ltc,gtcj->lgcj", changes, gaps).reshape(len(changes), means.size)
    return moves.T @ moves


def _intraclass(residuals: Array, known: Array, members: Membership) -> float:
    """The correlation between two answers of one person."""
    if not members.has_repeats:
        return 0.0
    rows_each, squares = members.by_person(known), (residuals**2).sum()
    pairs = rows_each @ (rows_each - 1)
    if not pairs or not squares:
        return 1.0
    products = (members.by_person(residuals) ** 2).sum() - squares
    return float(np.clip(products / pairs / (squares / known.sum()), 0, 1))


def _design(inside: Array, scale: Array, intraclass: float, members: Membership) -> Array:
    mass = members.bch_weights
    blocks = np.array([(mass.T * group) @ mass for group in inside.T])
    design = np.einsum("gab,gh->gahb", blocks, np.eye(len(blocks))).reshape(scale.size, scale.size)
    if intraclass:
        by_person = members.covariance(
            lambda rows: (inside[rows, :, None] * mass[rows, None]).reshape(-1, scale.size)
        )
        design += intraclass * (by_person - design)
    return design * np.outer(scale, scale)

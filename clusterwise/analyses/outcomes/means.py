"""Outcomes' means or shares in each cluster and group, corrected for classification error by BCH."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from clusterwise.analyses.outcomes.cell_sums import CellSums
from clusterwise.analyses.outcomes.classification import Classification
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.types import Array

FIGURES = ("estimate", "standard_error", "ci_low", "ci_high", "naive")


@dataclass(frozen=True)
class CellMeans:
    """Of outcomes of one `kind`. Each array has a first axis for them, and then (groups, clusters, answers)
    unless it says otherwise. An empty cell is NaN.

    A number has one answer. One with two values is held as the share of the higher, which `in_units` undoes.
    """

    outcomes: list[Measure]
    sums: CellSums
    unbounded: Array
    """The estimates, in which negative weights can carry a rare share below 0."""
    naive: Array
    total: Array
    """(answers,) for everyone."""
    total_variance: Array
    sampling: Array
    """The flattened estimates' covariance from each cell's own spread, with the model taken as known."""
    covariance: Array
    """The same, with what the model's own sampling error adds."""
    design: Array
    """(cells, cells) the estimates' covariance for an outcome whose variance is 1 in every cell."""
    within: Array
    """(answers, answers) the covariance inside the cells, pooled."""
    skewness: Array
    """() likewise, for a number."""
    variances: Array
    """Inside each cell, as assigned."""
    people: Array
    """(groups, clusters) how many people were assigned there, allowing for unequal weights."""
    all_people: Array
    """() likewise for all cells together."""

    @property
    def is_share(self) -> bool:
        return self.outcomes[0].is_share

    @cached_property
    def counts(self) -> Array:
        """(groups, clusters) how many rows were assigned there."""
        return self.sums.counts.astype(np.int64).reshape(self.people.shape)

    @cached_property
    def usable(self) -> Array:
        """(groups, clusters) where enough people stand behind an estimate to give it a standard error."""
        return (self.people > 1.5) & ~np.isnan(self.unbounded[..., 0])

    @cached_property
    def estimates(self) -> Array:
        if not self.is_share:
            return self.unbounded
        shares = self.unbounded.clip(0, 1)
        return shares / shares.sum(axis=-1, keepdims=True) if self.outcomes[0].categories else shares

    @cached_property
    def errors(self) -> Array:
        variances = self.covariance.diagonal(0, 1, 2).reshape(self.naive.shape)
        return np.where(self.usable[..., None], np.sqrt(variances.clip(0)), np.nan)

    def _intervals(self) -> tuple[Array, Array]:
        """95%. For a mean it is Student's, lengthened towards a long tail by the Cornish-Fisher term.

        For a share it is Wilson's, with any variance beyond the binomial added.
        """
        estimates, errors, people = self.estimates, self.errors, self.people[..., None]
        t = stdtrit(people - 1, 0.975)
        if not self.is_share:
            tail = self.skewness.reshape(-1, 1, 1, 1) / np.sqrt(people.clip(1))
            tail *= (2 * ndtri(0.975) ** 2 + 1) / 6
            return estimates + (tail.clip(max=0) - t) * errors, estimates + (tail.clip(0) + t) * errors
        each = self.design.diagonal(0, 1, 2).reshape(people.shape)
        binomial, pull = each * estimates * (1 - estimates), t**2 * each
        variances = np.maximum(errors**2, binomial)
        centres = (estimates + pull / 2) / (1 + pull)
        margins = np.sqrt(t**2 * (variances + pull * (variances - binomial)) + pull**2 / 4) / (1 + pull)
        return (centres - margins).clip(0, 1), (centres + margins).clip(0, 1)

    @cached_property
    def _origins_and_units(self) -> Array:
        return np.array([(each.ends[0] if each.is_two_valued else 0, each.unit) for each in self.outcomes]).T

    def in_units(self, figures: Array, is_difference: bool = False) -> Array:
        """In each outcome's own units."""
        origins, units = self._origins_and_units
        return (figures.T * units + (0 if is_difference else origins)).T

    @cached_property
    def figures(self) -> Array:
        """(FIGURES, groups, clusters, answers) in the outcomes' own units."""
        estimates, *others = map(self.in_units, (self.estimates, *self._intervals(), self.naive))
        return np.stack([estimates, self.in_units(self.errors, is_difference=True), *others], axis=1)


def cell_means(outcomes: list[Measure], by: Measure | None, members: Classification) -> CellMeans:
    shape, width = (len(outcomes), by.width if by else 1, members.k), outcomes[0].width
    group_of = np.nan_to_num(by.values, nan=-1).astype(np.int64) if by else np.zeros_like(members.labels)
    sums = CellSums.of(outcomes, group_of * members.k + members.labels, shape[1] * shape[2], members.weights)
    assigned, squares = (sums.weights(power).reshape(shape) for power in (1, 2))
    # Heavy rows count for more in a variance than in a mean, and their answers may vary more too.
    scatter, heavy_scatter = (sums.products(sums.means, power) for power in (1, 2))

    def by_rows() -> Iterator[_Rows]:
        return (_Rows(outcome, group_of, shape[1], members) for outcome in outcomes)

    if members.has_repeats:
        person_squares, all_squares = map(
            np.array, zip(*(r.person_squares() for r in by_rows()), strict=True)
        )
    else:
        person_squares, all_squares = squares, squares.sum(axis=(1, 2))
    people = assigned**2 / np.maximum(person_squares, 1e-300)
    naive = np.where(assigned[..., None] > 0, sums.means.reshape(*shape, width), np.nan)
    means, totals = naive, assigned
    if members.is_corrected:
        totals = assigned @ members.undoing
        undone = members.undoing.T @ (np.nan_to_num(naive) * assigned[..., None])
        means = undone / np.where((totals > 0) & (people > 0), totals, np.nan)[..., None]
    filled = np.nan_to_num(means)

    scale = np.divide(1, totals, out=np.zeros_like(totals), where=(people > 1.5) & (totals > 0))
    bessel = people / np.maximum(people - 1, 0.5)
    unbiased = scale * np.sqrt(bessel)
    design = _block_diagonal((members.undoing.T * squares[:, :, None]) @ members.undoing)
    if members.has_repeats or members.is_corrected:
        sampling = np.empty((len(outcomes), *[means[0].size] * 2))
        for i, rows in enumerate(by_rows()):
            sampling[i] = rows.sampling_covariance(filled[i], totals[i], unbiased[i])
            if members.has_repeats and (intraclass := rows.intraclass(sums.means[i])):
                design[i] += intraclass * (rows.design_by_person() - design[i])
    else:  # the sandwich of rows that each move one cell
        sampling = _block_diagonal(heavy_scatter * unbiased.reshape(len(outcomes), -1, 1, 1) ** 2)

    weight, n_people = assigned.sum(axis=(1, 2)), people.sum(axis=(1, 2))
    pooling = n_people / np.maximum(n_people - (people > 0).sum(axis=(1, 2)), 1) / squares.sum(axis=(1, 2))
    spread = np.sqrt(scatter[..., :1, :1].sum(axis=1).clip(0) / weight[:, None, None])
    to_scores = np.eye(width, 1) / np.where(spread > 0, spread, 1)
    cell_scale = scale.reshape(len(outcomes), -1, 1)
    return CellMeans(
        outcomes=outcomes,
        sums=sums,
        unbounded=means,
        naive=naive,
        total=sums.overall_mean[:, 0],
        total_variance=sums.products(sums.overall_mean, 1).sum(axis=1).diagonal(0, 1, 2) / weight[:, None],
        sampling=sampling,
        covariance=sampling + _first_step_covariance(filled, totals, scale, members),
        design=design * cell_scale * cell_scale.mT,
        within=heavy_scatter.sum(axis=1) * pooling[:, None, None],
        skewness=sums.powers(sums.means, to_scores, 3, 1).sum(axis=1) / weight,
        variances=scatter.diagonal(0, 2, 3).reshape(naive.shape)
        * (bessel / np.maximum(assigned, 1e-300))[..., None],
        people=people,
        all_people=weight**2 / all_squares,
    )


def _block_diagonal(blocks: Array) -> Array:
    """(outcomes, blocks × size, blocks × size) from (outcomes, blocks, size, size)."""
    m, n_blocks, size, _ = blocks.shape
    matrices, each = np.zeros((m, n_blocks, size, n_blocks, size)), np.arange(n_blocks)
    matrices[:, each, :, each] = blocks.swapaxes(0, 1)
    return matrices.reshape(m, n_blocks * size, -1)


def _first_step_covariance(
    means: Array, totals: Array, scale: Array, members: Classification
) -> Array | float:
    """A change E in the errors D moves m_c by −Σ_t N_t (m_t − m_c) (E D⁻¹)_tc / N_c."""
    if members.first_step is None:
        return 0.0
    changes = members.error_deviations @ members.undoing
    gaps = (means[:, :, :, None] - means[:, :, None]) * (totals[..., None] * scale[:, :, None])[..., None]
    moves = np.einsum("ltc,mgtcj->mlgcj", changes, gaps).reshape(len(means), len(changes), means[0].size)
    return moves.mT @ moves


class _Rows:
    """What sums by cell cannot give of an outcome, where people have several rows or posteriors."""

    def __init__(self, outcome: Measure, group_of: Array, n_groups: int, members: Classification) -> None:
        self.outcome, self.members, self.n_groups = outcome, members, n_groups
        self.known = ~np.isnan(outcome.values) & (group_of >= 0)
        self.group_of = np.where(self.known, group_of, -1)
        self.cells = group_of.clip(0) * members.k + members.labels

    @cached_property
    def _values(self) -> Array:
        return np.nan_to_num(self.outcome.matrix())

    @cached_property
    def _inside(self) -> Array:
        return (self.group_of[:, None] == np.arange(self.n_groups)) * 1.0

    def person_squares(self) -> tuple[Array, float]:
        """Σw², with w each person's weight: (groups, clusters) in each cell, and in all together."""
        members, n_cells = self.members, self.n_groups * self.members.k
        weights = members.weights * self.known
        keys, key_of_row = np.unique(self.cells + n_cells * members.persons, return_inverse=True)
        squares = np.bincount(keys % n_cells, np.bincount(key_of_row, weights) ** 2, n_cells)
        return squares.reshape(self.n_groups, -1), (members.by_person(weights) ** 2).sum()

    def sampling_covariance(self, means: Array, totals: Array, scale: Array) -> Array:
        """Row i moves the mean m of group g and cluster c by its BCH weight times

            [i in g] (y_i − m_gc) − Σ_t posterior_it (N_gt / N_t) (m_gt − m_gc).

        The sum is its part in the classification errors, which come from the same rows. It lowers the variance,
        so it is only taken where the error of the model is then added.
        """
        members = self.members
        posteriors = members.posteriors if members.first_step else None
        fractions = totals if posteriors is None else totals / (members.weights @ posteriors)

        def influence(rows: slice) -> Array:
            each = self._inside[rows, :, None, None] * (self._values[rows, None, None] - means)
            if posteriors is not None:
                each -= np.tensordot(posteriors[rows], fractions[..., None] * means, (1, 1))[:, :, None]
                each += (posteriors[rows] @ fractions.T)[..., None, None] * means
            each *= (members.bch_weights[rows, None] * scale)[..., None]
            return each.reshape(len(each), -1)

        return members.covariance(influence)

    def intraclass(self, cell_means: Array) -> float:
        """The correlation between two answers of one person."""
        residuals = (self._values - cell_means[self.cells]) * self.known[:, None]
        rows_each, squares = self.members.by_person(self.known * 1.0), (residuals**2).sum()
        pairs = rows_each @ (rows_each - 1)
        if not pairs or not squares:
            return 1.0
        products = (self.members.by_person(residuals) ** 2).sum() - squares
        return float(np.clip(products / pairs / (squares / self.known.sum()), 0, 1))

    def design_by_person(self) -> Array:
        mass, n_cells = self.members.bch_weights, self.n_groups * self.members.k
        return self.members.covariance(
            lambda rows: (self._inside[rows, :, None] * mass[rows, None]).reshape(-1, n_cells)
        )

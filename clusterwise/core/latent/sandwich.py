"""Standard errors for any latent model, from its EM step alone.

The estimate is a fixed point θ = M(Σ w s(θ), θ), where s is a unit's expected statistics. With J the Jacobian of
that whole step (Meng and Rubin, 1991), a unit moves θ by its influence

    w (I − J)⁻¹ M′ (s − mean s)

and the covariance is the sum of the squared influences of whatever is independent. This is the sandwich estimate
(White, 1982), so it holds with weights and with several rows a person, and needs no list of free parameters.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from clusterwise.core.latent.model import LatentModel
from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.types import Array

MAX_SIZE = 2000
"""Of the entries of theta that vary. The time grows with its cube."""
MAX_CELLS_AT_ONCE, MIN_UNITS_AT_ONCE = 500_000, 1000
N_SHARES = 4
"""Into which the units are dealt, for the threads."""
NUDGE = 1e-6
TIGHT, NUDGE_FOR_TIGHTNESS = 0.02, 5e-5
"""A variance under this share of its raw moment needs central differences, and a nudge that is small beside it."""
DISAGREEMENT = 0.05
MIN_POSITIVE = 1e-4
"""A probability that n cannot lift above this is held at its boundary. Its nudge is no smaller than this one's."""
FLAT = 1e5
"""An influence that (I − J)⁻¹ magnifies this much lies along a ridge of the likelihood."""
LOOSE = 1e-3
"""The part of a quantity's slope that may lie along ridges."""


@dataclass(frozen=True)
class Members:
    """The rows or people behind a model's units, which merge equal ones."""

    units: Array
    """(members,) each one's unit."""
    weights: Array
    """(members,) on any scale."""
    persons: Array | None = None
    """(members,) whose each is, where a person has several."""

    @property
    def effective_number(self) -> float:
        """Kish's, of members with equal weights that would be as precise."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    def loadings(self, model: LatentModel) -> tuple[sparse.csr_array, int]:
        """(groups, units) how much of each unit an independent group holds; and how many people there are."""
        weights = self.weights * (model.weights.sum() / self.weights.sum())
        if self.persons is not None:
            people, groups = np.unique(self.persons, return_inverse=True)
            shape = len(people), len(model.weights)
            return sparse.csr_array((weights, (groups, self.units)), shape), len(people)
        # Equal members add up in squares, so they can share a row.
        roots = np.sqrt(np.bincount(self.units, weights**2, len(model.weights)))
        return sparse.diags_array(roots, format="csr"), len(weights)


def jacobian(
    function: Callable[[Array], Array], at: Array, scales: Array, nudge: float, central: bool
) -> Array:
    """(outputs, inputs with a scale) by differences. `function` takes and gives a row for each point."""
    live = np.flatnonzero(scales)
    steps = np.zeros((len(live), len(at)))
    steps[np.arange(len(live)), live] = nudge * scales[live]
    with np.errstate(all="ignore"):
        values = function(np.vstack([at + steps, at - steps if central else at]))
        return (values[: len(live)] - values[len(live) :]).T / ((1 + central) * nudge * scales[live])


@dataclass(frozen=True)
class Sandwich:
    theta: Array
    scales: Array
    """(size,) how much each entry of theta varies between units; 0 for one that is fixed."""
    bread: Array
    """(varying entries, statistics that are not always 0) (I − J)⁻¹ M′."""
    meat: Array
    """The covariance of the sums of those statistics."""
    ridges: Array
    """(varying entries, any) the directions, in units of `scales`, along which the likelihood is flat."""
    n_people: int
    nudge: float
    rougher: "Sandwich | None" = None
    """For a tight fit: the same from a larger nudge. Where the two disagree, neither can be trusted."""

    @classmethod
    def of(
        cls, model: LatentModel, k: int, theta: Array, members: Members | None = None
    ) -> "Sandwich | None":
        """None if the model is too large. Without `members`, a unit's weight counts equal units."""
        model = model.with_boundary_held(k, theta)
        # From a theta that stands for the optimum, to the fixed point.
        theta = model.em_steps(k, theta[None])[1][0]
        if np.count_nonzero(theta) > MAX_SIZE:
            return None
        n, totals = model.weights.sum(), model.e_step(k, theta)[1][0]
        loadings, n_people = (
            members.loadings(model)
            if members
            else (sparse.diags_array(np.sqrt(model.weights), format="csr"), round(n))
        )
        used, meat = _meat(model, k, theta, loadings, totals / n)
        meat *= n_people / max(n_people - 1, 1)

        spreads = np.zeros(len(totals))
        spreads[used] = np.maximum(np.sqrt(n * meat.diagonal()), np.abs(totals[used])).clip(1e-150)
        em_steps, tightness = model.em_steps_near(k, theta), model.tightness(k, theta)
        is_tight = tightness < TIGHT

        def by(nudge: float) -> "Sandwich | None":
            m_slopes = jacobian(
                lambda points: np.array([model.m_step(k, point, theta) for point in points]),
                totals,
                spreads,
                nudge,
                is_tight,
            )
            scales = np.maximum(np.sqrt(n * _diagonal(m_slopes, meat)), np.abs(theta))
            if (positive := model.positive(k)) is not None:
                bounded = np.where(theta * n < MIN_POSITIVE, 0, np.maximum(scales, MIN_POSITIVE))
                scales = np.where(positive & (scales < MIN_POSITIVE), bounded, scales)
            live = scales > 0
            em_slopes = jacobian(em_steps, theta, scales, nudge, is_tight)[live]
            own = scales[live, None]
            settling = np.eye(len(own)) - em_slopes * own.T / own
            if not np.isfinite(settling).all():
                return None
            magnifier, ridges = _inverse_beside_ridges(settling)
            return cls(
                theta, scales, own * (magnifier @ (m_slopes[live] / own)), meat, ridges, n_people, nudge
            )

        if not is_tight:
            return by(NUDGE)
        finer, rougher = (by(factor * min(NUDGE, NUDGE_FOR_TIGHTNESS * tightness)) for factor in (1, 3))
        return replace(finer, rougher=rougher) if finer and rougher else None

    def errors(self, quantities: Callable[[Array], Array]) -> Array:
        """Of the values that `quantities` gives for a theta, by the delta method. NaN for one that a ridge moves."""
        slopes = jacobian(
            lambda points: np.array(list(map(quantities, points))),
            self.theta,
            self.scales,
            self.nudge,
            bool(self.rougher),
        )
        scaled, of_statistics = slopes * self.scales[self.scales > 0], slopes @ self.bread
        is_loose = np.linalg.norm(scaled @ self.ridges, axis=1) > LOOSE * np.linalg.norm(scaled, axis=1)
        errors = np.where(is_loose, np.nan, np.sqrt(_diagonal(of_statistics, self.meat)))
        if self.rougher:
            errors[~(np.abs(self.rougher.errors(quantities) - errors) <= DISAGREEMENT * errors)] = np.nan
        return errors


def _diagonal(slopes: Array, covariance: Array) -> Array:
    """Of slopes · covariance · slopes'."""
    return np.einsum("qs,qs->q", slopes @ covariance, slopes).clip(0)


def _inverse_beside_ridges(settling: Array) -> tuple[Array, Array]:
    """Where a coefficient runs off or some parameters trade off exactly, the others still have their errors."""
    with contextlib.suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(settling)
        if np.abs(inverse).max(initial=0) < FLAT:
            return inverse, np.empty((len(settling), 0))
    _, values, directions = np.linalg.svd(settling)
    ridges = directions[values < 1 / FLAT].T
    return np.linalg.inv(settling + ridges @ ridges.T), ridges


def _meat(
    model: LatentModel, k: int, theta: Array, loadings: sparse.csr_array, mean: Array
) -> tuple[Array, Array]:
    """Which statistics are not always 0, and for those the sum over the groups of (Σ w (s − mean s))²."""
    n_groups = loadings.shape[0]
    at_once = 1 + max(MAX_CELLS_AT_ONCE // len(mean), MIN_UNITS_AT_ONCE) * n_groups // loadings.nnz

    def squares_of(pieces: list[slice]) -> dict[bytes, Array]:
        by_use: dict[bytes, Array] = {}
        for groups in pieces:
            held = loadings[groups]
            units, places = np.unique(held.indices, return_inverse=True)
            statistics = model.subset(units, np.ones(len(units))).e_step(k, theta, by_unit=True)[1]
            used = statistics.any(axis=0) | (mean != 0)
            pulls = statistics.compress(used, axis=1)
            pulls -= mean[used]
            pulls = sparse.csr_array((held.data, places, held.indptr), (held.shape[0], len(units))) @ pulls
            squares = pulls.T @ pulls
            squares += by_use.get(used.tobytes(), 0)
            by_use[used.tobytes()] = squares
        return by_use

    pieces = spans(n_groups, at_once)
    with single_threaded_blas():
        shares = parallel_map(
            squares_of, [pieces[first::N_SHARES] for first in range(N_SHARES)][: len(pieces)]
        )
    parts = [(np.frombuffer(key, bool), squares) for share in shares for key, squares in share.items()]
    ever = np.any([used for used, _ in parts], axis=0)
    meat = np.zeros((ever.sum(), ever.sum()))
    for used, squares in parts:
        meat[np.ix_(used[ever], used[ever]) if (used != ever).any() else ...] += squares
    return ever, meat

"""Two questions, kept apart: have the states' sizes changed, and do people still look like their states?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from clusterwise.analyses.outcomes.significance import holm
from clusterwise.analyses.tracking.result import Movement, Share, Wave
from clusterwise.core.evidence.wording import ALPHA
from clusterwise.core.numerics.indicators import variable_of_column, with_indicators
from clusterwise.core.numerics.moments import moments
from clusterwise.core.stages.states.answers import AnswerSummary, Sizes
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.types import Array

MAX_SHIFT = 0.15
"""In SDs. When shares change, so does who lies near each border, and that alone moves the means a little."""
MAX_SPREAD = 1.15
MIN_PEOPLE = 30


@dataclass(frozen=True)
class Scored:
    """The rows of a wave that could be scored."""

    answers: Array
    """(n, d) on the scale of the model's summary."""
    labels: Array
    weights: Array
    persons: Array | None
    is_far: Array | None

    def rows(self, chosen: Array) -> "Scored":
        persons, is_far = (None if part is None else part[chosen] for part in (self.persons, self.is_far))
        return Scored(self.answers[chosen], self.labels[chosen], self.weights[chosen], persons, is_far)

    def mean_and_variance(self, values: Array) -> tuple[float, float]:
        """A weighted mean, and its sampling variance over people."""
        weights = self.weights / self.weights.sum()
        errors = weights * (values - weights @ values)
        errors = errors if self.persons is None else np.bincount(self.persons, errors)
        return float(weights @ values), float(errors @ errors)


def compare(wave: Scored, model: StatesModel) -> Wave:
    fitted, sizes = model.answers, Sizes.of(wave.labels, wave.weights, wave.persons, model.rule.k)
    people = wave.weights if wave.persons is None else np.bincount(wave.persons, wave.weights)
    n_effective = people.sum() ** 2 / (people @ people)
    p_shares, p_each = _test_shares(sizes, fitted, n_effective) if fitted else (None, [None] * model.rule.k)
    counts = np.bincount(wave.labels + 1, minlength=model.rule.k + 1)[1:]
    shares = [
        Share(
            size=counts[c],
            share=share,
            **_wilson(share, sizes.covariance[c, c], n_effective),
            fitted=fitted and fitted.shares[c],
            p=p_each[c],
        )
        for c, share in enumerate(sizes.shares)
    ]
    found = Wave(
        n=len(wave.labels),
        shares=shares,
        p_shares=p_shares,
        still_fits=None,
        shift=None,
        spread=None,
        far_share=None if wave.is_far is None else np.average(wave.is_far, weights=wave.weights),
        moved=[],
        variables=[],
    )
    if fitted is None or n_effective < MIN_PEOPLE:
        return found
    # A density method has a third way to fail: the people in no state.
    noise, noise_variance = wave.mean_and_variance(wave.labels < 0)
    found.still_fits = bool(
        noise - ndtri(1 - ALPHA) * np.sqrt(noise_variance) < 1 - sum(fitted.shares) + 0.15
    )
    if sizes.shares.any():
        members = wave.rows(wave.labels >= 0)
        found.shift, has_shifted, found.variables = _shifts(members, sizes, fitted, model)
        found.spread, has_spread = _spread(members, fitted, model.preparation.n_levels)
        found.moved = [movement.variable for movement in found.variables if movement.moved]
        found.still_fits &= not has_shifted and not has_spread
    return found


def _wilson(share: float, variance: float, n_effective: float) -> dict[str, float]:
    n, z = (
        share * (1 - share) / variance if variance > 1e-15 and 0 < share < 1 else n_effective,
        ndtri(1 - ALPHA / 2),
    )
    middle, margin = share + z**2 / (2 * n), z * np.sqrt(max(share * (1 - share), 0) / n + z**2 / (4 * n**2))
    return {
        "ci_low": max((middle - margin) / (1 + z**2 / n), 0),
        "ci_high": min((middle + margin) / (1 + z**2 / n), 1),
    }


def _test_shares(
    sizes: Sizes, fitted: AnswerSummary, n_effective: float
) -> tuple[float | None, list[float | None]]:
    """Pearson's test of two samples, on the sizes that their design effects leave (Rao and Scott, 1981)."""
    samples = [(sizes.shares, sizes.covariance), (np.array(fitted.shares), np.array(fitted.share_covariance))]
    shares, ns = [], []
    for (own, covariance), fallback in zip(samples, (n_effective, sum(fitted.effective_sizes)), strict=True):
        seen = own > 0
        n_cells = seen.sum() + (own.sum() < 1 - 1e-9)
        scaled = (covariance.diagonal()[seen] / own[seen]).sum()
        scaled += covariance.sum() / (1 - own.sum()) if n_cells > seen.sum() else 0
        ns.append((n_cells - 1) / scaled if n_cells > 1 and scaled > 0 else max(fallback, 1))
        shares.append(np.append(own, max(1 - own.sum(), 0)))
    pooled, scale = np.average(shares, axis=0, weights=ns), 1 / ns[0] + 1 / ns[1]
    seen, squares = pooled > 1e-9, (shares[0] - shares[1]) ** 2 / scale
    if seen.sum() < 2:
        return None, [None] * len(sizes.shares)
    each = 2 * ndtr(-np.sqrt(squares / np.maximum(pooled * (1 - pooled), 1e-12)))[:-1]
    return float(chdtrc(seen.sum() - 1, (squares[seen] / pooled[seen]).sum())), holm(each).tolist()


def _shifts(
    members: Scored, sizes: Sizes, fitted: AnswerSummary, model: StatesModel
) -> tuple[float, bool, list[Movement]]:
    """The overall shift, whether it is clearly past the limit, and each variable's.

    With changes Δ of the states' means, whose covariance is v_c Σ, the mean square Σ_c w_c |Δ_c|² has the bias
    Σ_c w_c v_c tr Σ and about the variance 4 Σ_c w_c² v_c Δ_cᵀ Σ Δ_c. It is tested against the limit, not against 0.
    """
    sds, means, loadings, uniquenesses = fitted.arrays
    n_levels, names = model.preparation.n_levels, model.preparation.names
    found = moments(
        with_indicators(members.answers, n_levels) / sds, members.weights, members.labels, len(means)
    )
    changes, w = np.nan_to_num(found.mean - means), sizes.shares / sizes.shares.sum()
    answered = (found.count / np.maximum(found.count.max(axis=1, keepdims=True), 1)).clip(1e-3)
    v = (
        1 / np.maximum(sizes.effective[:, None] * answered, 1)
        + 1 / np.maximum(fitted.effective_sizes, 1)[:, None]
    )
    variances, owners = (loadings**2).sum(axis=1) + uniquenesses, variable_of_column(n_levels)

    def test(columns: Array, alpha: float) -> tuple[float, bool]:
        own, noise = changes[:, columns], v[:, columns]
        square = w @ (own**2 - noise * variances[columns]).mean(axis=1)
        scaled = own * np.sqrt(noise)
        forms = ((scaled @ loadings[columns]) ** 2).sum(axis=1) + scaled**2 @ uniquenesses[columns]
        error = 2 * np.sqrt(w**2 @ forms) / len(columns)
        return float(np.sqrt(max(square, 0))), bool(square - ndtri(1 - alpha) * error > MAX_SHIFT**2)

    movements = []
    for j, name in enumerate(names):
        columns = np.flatnonzero(owners == j)
        shift, moved = test(columns, ALPHA / len(names))
        mean_change = None if n_levels[j] else w @ changes[:, columns[0]]
        movements.append(Movement(variable=name, shift=shift, mean_change=mean_change, moved=moved))
    shift, has_shifted = test(np.arange(len(owners)), ALPHA)
    return shift, has_shifted, sorted(movements, key=lambda movement: -movement.shift)


def _spread(members: Scored, fitted: AnswerSummary, n_levels: tuple[int, ...]) -> tuple[float, bool]:
    """The ratio of mean squared distances from the fitted means, and whether it is clearly past the limit."""
    sds, means, _, _ = fitted.arrays
    squares = np.nanmean(
        (with_indicators(members.answers, n_levels) / sds - means[members.labels]) ** 2, axis=1
    )
    # The fitted rows lie closer to their own means than new ones would, by (n − 1)/(n + 1).
    n = np.maximum(fitted.effective_sizes, 2)
    expected = np.average((fitted.spreads * (n + 1) / (n - 1))[members.labels], weights=members.weights)
    # Clipped, so that a few wild answers neither raise the alarm nor, through the variance, silence it.
    ratio, variance = members.mean_and_variance(np.minimum(squares / max(expected, 0.01), 25))
    people = members.weights if members.persons is None else np.bincount(members.persons, members.weights)
    variance *= 1 + people.sum() ** 2 / (people @ people) / n.sum()  # the fit's own error
    return ratio, bool(ratio - ndtri(1 - ALPHA) * np.sqrt(variance) > MAX_SPREAD)

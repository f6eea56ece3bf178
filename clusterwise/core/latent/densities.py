"""Class densities and expected statistics one row at a time, on whichever cells the row holds.

    ln f(x) = −½ (r'Λr + ln|2πΣ_oo|) + Σ ln P(category)

With precision Λ, the missing cells m have covariance Λ_mm⁻¹ given the observed ones o, and r is the row's
residual once they are filled with their conditional means (Little and Rubin, 2002).
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.numerics.exp_log import exp_of_negative
from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

LN_2PI = float(np.log(2 * np.pi))
NONE = np.empty((0, 0))


class RowData(NamedTuple):
    numbers: Annotated[Array, "f8[:, ::1]"]
    categories: Annotated[Array, "i8[:, ::1]"]
    """Places in the probabilities, or -1."""
    design: Annotated[Array, "f8[:, ::1]"]
    """Empty, unless covariates predict the class."""
    weights: Annotated[Array, "f8[::1]"]
    responsibilities: Annotated[Array, "f8[:, ::1]"]
    """Empty, or weighted posteriors to use in place of the mixture's own."""

    @classmethod
    def of(cls, numbers: Array, categories: Array) -> "RowData":
        return cls(numbers, categories, NONE, np.ones(len(numbers)), NONE)


class Density(NamedTuple):
    log_shares: Annotated[Array, "f8[::1]"]
    coefficients: Annotated[Array, "f8[:, ::1]"]
    """Times the design, they add to `log_shares`. The caller normalises."""
    means: Annotated[Array, "f8[:, ::1]"]
    precision: Annotated[Array, "f8[:, :, ::1]"]
    log_dets: Annotated[Array, "f8[::1]"]
    log_probabilities: Annotated[Array, "f8[:, ::1]"]
    log_modes: Annotated[Array, "f8[:, ::1]"]
    """Of each variable's commonest category. Only `figures` need them."""


class Findings(NamedTuple):
    """What to fill in. A part with no rows is not wanted."""

    log_densities: Annotated[Array, "f8[:, ::1]"]
    """(n, k). With these, nothing else is found."""
    posteriors: Annotated[Array, "f8[:, ::1]"]
    figures: Annotated[Array, "f8[:, ::1]"]
    """(n, 3) with `posteriors`: the likeliest class, the distance from it, and the posteriors' entropy."""
    statistics: Annotated[Array, "f8[:, :, ::1]"]
    """(owners, k, statistics), which are added to."""
    owners: Annotated[Array, "i8[::1]"]
    """Each row's place in `statistics`, if there are several."""

    @classmethod
    def wanting(cls, **parts: Array) -> "Findings":
        return cls(NONE, NONE, NONE, np.empty((0, 0, 0)), np.empty(0, np.int64))._replace(**parts)


@subroutine()
def _condition(
    precision: Array, log_dets: Array, missing: Array, count: int, conditional: Array, constants: Array
) -> None:
    """For a new pattern: the missing cells' covariances, and the observed cells' ln|2πΣ|."""
    k, d, width = precision.shape
    pivots = np.empty((k, d))
    for c in range(k):
        for a in range(count):
            for b in range(count if width > 1 else 1):
                conditional[c, a, b] = precision[c, missing[a], missing[b] if width > 1 else 0]
        invert(conditional, c, count, conditional, pivots)
        constants[c] = log_dets[c] + (d - count) * LN_2PI
        for a in range(count):
            constants[c] += np.log(pivots[c, a])


@subroutine(vector_math=True)
def visit_rows(rows: RowData, density: Density, found: Findings) -> float:
    """Gives Σ w ln Σ_c share_c f_c(x)."""
    numbers, categories, design, weights, given = rows
    log_shares, coefficients, means, precision, log_dets, log_probabilities, log_modes = density
    log_densities, posteriors, figures, stats, owners = found
    k, d, width = precision.shape
    missing, count = np.zeros(d, np.int64), -1
    conditional, constants = np.empty((k, d, width)), np.empty(k)
    residuals, pull = np.empty((k, d)), np.empty(d)
    scores, distances, odds = np.empty(k), np.empty(k), np.empty(k)
    second = stats.shape[2] - d * width
    log_likelihood = 0.0
    for i in range(len(numbers)):
        n_missing, changed = 0, False
        for j in range(d):
            if numbers[i, j] != numbers[i, j]:
                changed |= missing[n_missing] != j
                missing[n_missing] = j
                n_missing += 1
        if changed or n_missing != count:
            count = n_missing
            _condition(precision, log_dets, missing, count, conditional, constants)

        best = 0
        for c in range(k):
            squared = 0.0
            for j in range(d):
                residual = numbers[i, j] - means[c, j]
                residuals[c, j] = residual if residual == residual else 0.0
            if width == 1:
                for j in range(d):
                    squared += residuals[c, j] ** 2 * precision[c, j, 0]
            else:
                for j in range(d):
                    total = 0.0
                    for other in range(d):
                        total += precision[c, j, other] * residuals[c, other]
                    pull[j] = total
                    squared += total * residuals[c, j]
                for a in range(count):
                    shift = 0.0
                    for b in range(count):
                        shift -= conditional[c, a, b] * pull[missing[b]]
                    residuals[c, missing[a]] = shift
                    squared += shift * pull[missing[a]]
            score = -(squared + constants[c]) / 2
            for j in range(categories.shape[1]):
                if categories[i, j] >= 0:
                    score += log_probabilities[c, categories[i, j]]
            if len(log_densities):
                log_densities[i, c] = score
            for j in range(design.shape[1]):
                score += coefficients[c, j] * design[i, j]
            scores[c], distances[c] = log_shares[c] + score, squared
            best = c if scores[c] > scores[best] else best
        if len(log_densities):
            continue

        total, mean_score, log_total = 0.0, 0.0, 0.0
        if not len(given):
            for c in range(k):
                odds[c] = exp_of_negative(scores[c] - scores[best])
                total += odds[c]
                mean_score += odds[c] * max(scores[c] - scores[best], -700.0)
            log_total = np.log(total)
            log_likelihood += weights[i] * (scores[best] + log_total)
        if len(posteriors):
            n_observed, squared = d - count, distances[best]
            for j in range(categories.shape[1]):
                if categories[i, j] >= 0:
                    n_observed += 1
                    squared += 2 * (log_modes[best, j] - log_probabilities[best, categories[i, j]])
            for c in range(k):
                posteriors[i, c] = odds[c] / total
            figures[i, 0] = best
            figures[i, 1] = np.sqrt(max(squared, 0.0) * (d + categories.shape[1]) / n_observed)
            figures[i, 2] = log_total - mean_score / total

        owner = np.uint64(owners[i] if len(stats) > 1 else 0)
        for c in range(k if len(stats) else 0):
            z = given[i, c] if len(given) else weights[i] * odds[c] / total
            stats[owner, c, 0] += z
            for j in range(d):
                pull[j] = means[c, j] + residuals[c, j]
                at, scaled = np.uint64(second + j * width), z * pull[j]
                stats[owner, c, 1 + j] += scaled
                if width == 1:
                    stats[owner, c, at] += scaled * pull[j]
                    continue
                for other in range(np.uint64(j + 1)):
                    stats[owner, c, at + other] += scaled * pull[other]
            for a in range(count):
                for b in range(min(a + 1, width)):
                    cell = second + missing[a] * width + (missing[b] if width > 1 else 0)
                    stats[owner, c, cell] += z * conditional[c, a, b]
            for j in range(categories.shape[1]):
                if categories[i, j] >= 0:
                    stats[owner, c, 1 + d + categories[i, j]] += z
            for j in range(design.shape[1]):
                stats[owner, c, second - design.shape[1] + j] += z * design[i, j]
    return log_likelihood


@kernel("f8(RowData, Density, Findings)")
def visit(rows: RowData, density: Density, found: Findings) -> float:
    return visit_rows(rows, density, found)

"""The M-step (Dempster, Laird and Rubin, 1977), from each class's row of expected sufficient statistics:

    [ n | Σx (d) | category counts (C) | Σ covariates | Σxx' (d × q) ]

with q = 1 for a diagonal model, and q = d, lower triangle only, for a full one. Then

    share = n / Σn      μ = Σx / n      scatter = Σxx' − n μμ'      probability = count / answered

Extrapolating the statistics and then taking this step always gives parameters of the model's own family, so
they are what the EM loops carry.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.latent.covariance import VARYING, Structure, estimate_covariances
from clusterwise.core.latent.logit import Patterns, fit_logit
from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

# A variance has collapsed below this share of the variable's own, or of the widest class's.
COLLAPSED_OVERALL, COLLAPSED_AMONG_CLASSES = 1e-11, 1e-7
MIN_PROBABILITY = 1e-12


class Family(NamedTuple):
    structure: Annotated[Structure, "Structure"]
    offsets: Annotated[Array, "i8[::1]"]
    """Where each variable's categories begin, and the last one's end."""
    variances: Annotated[Array, "f8[::1]"]
    """Of the numeric variables, over all rows."""
    patterns: Annotated[Patterns, "Patterns"]
    """Of the covariates; empty without any."""
    n_chain: Annotated[int, "i8"] = 0
    """How many of the last categories are a hidden chain's first states and moves."""


class Estimated(NamedTuple):
    shares: Annotated[Array, "f8[::1]"]
    means: Annotated[Array, "f8[:, ::1]"]
    covariances: Annotated[Array, "f8[:, :, ::1]"]
    probabilities: Annotated[Array, "f8[:, ::1]"]
    precision: Annotated[Array, "f8[:, :, ::1]"]
    pivots: Annotated[Array, "f8[:, ::1]"]
    """Their product is the covariance's determinant."""
    axes: Annotated[Array, "f8[:, :, ::1]"]
    coefficients: Annotated[Array, "f8[:, ::1]"]
    """With `axes`, found by iteration: each M-step goes on from the last one's."""
    log_normaliser: Annotated[Array, "f8[::1]"]
    """(1,) Σ w ln Σ_c exp(coefficients_c · covariates)."""
    has_shares: Annotated[bool, "b1"]
    """Whether the shares are the classes' priors."""


@subroutine(inline=True)
def n_varying(family: Family) -> int:
    """How many variables have products that differ between the classes: all or none."""
    volume, shape, orientation = family.structure
    return len(family.variances) if max(volume, shape, orientation) == VARYING else 0


def new_estimated(family: Family, k: int, axes: Array, coefficients: Array) -> Estimated:
    d = len(family.variances)
    width = d if family.structure.orientation else 1
    return Estimated(
        np.empty(k),
        np.empty((k, d)),
        np.empty((k, d, width)),
        np.empty((k, family.offsets[-1])),
        np.empty((k, d, width)),
        np.empty((k, d)),
        axes,
        coefficients,
        np.zeros(1),
        not (coefficients.size or family.n_chain),
    )


@subroutine(allocates=False)
def m_step(family: Family, stats: Array, model: Estimated) -> bool:
    """Fills `model`. False if a class is empty or has collapsed."""
    structure, offsets, variances, patterns, _ = family
    shares, means, covariances, probabilities, precision, pivots, axes, coefficients, log_normaliser, _ = (
        model
    )
    k, d, width = covariances.shape
    second, n = stats.shape[1] - d * width, 0.0
    scatter = precision  # borrowed until the inversion
    for c in range(k):
        n += stats[c, 0]
    for c in range(k):
        shares[c] = size = stats[c, 0]
        if not size > 1e-10 * n:
            return False
        for i in range(d):
            means[c, i] = stats[c, 1 + i] / size
            for j in range(i + 1 if width > 1 else 1):
                other = j if width > 1 else i
                scatter[c, i, j] = stats[c, second + i * width + j] - size * means[c, i] * means[c, other]
                if not np.isfinite(scatter[c, i, j]):
                    return False
                if width > 1:
                    scatter[c, j, i] = scatter[c, i, j]
        for variable in range(len(offsets) - 1):
            answered = 0.0
            for level in range(offsets[variable], offsets[variable + 1]):
                probabilities[c, level] = max(stats[c, 1 + d + level], size * MIN_PROBABILITY)
                answered += probabilities[c, level]
            for level in range(offsets[variable], offsets[variable + 1]):
                probabilities[c, level] /= answered
    if d:
        estimate_covariances(scatter, shares, structure, axes, covariances)
    for c in range(k):
        shares[c] /= n
        invert(covariances, c, d, precision, pivots)
    for j in range(d):
        widest = 0.0
        for c in range(k):
            widest = max(widest, pivots[c, j])
        for c in range(k):
            if not pivots[c, j] > max(COLLAPSED_OVERALL * variances[j], COLLAPSED_AMONG_CLASSES * widest):
                return False
    if coefficients.size:
        log_normaliser[0] = fit_logit(patterns, stats, second - coefficients.shape[1], coefficients)
    return True


@kernel("b1(Family, f8[:, ::1], Estimated)", allocates=False)
def estimate(family: Family, stats: Array, model: Estimated) -> bool:
    return m_step(family, stats, model)

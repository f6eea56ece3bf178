"""The fit indices of a likelihood. Lower criteria are better."""

import numpy as np

from clusterwise.core.numerics.moments import moments
from clusterwise.types import Array


def information_criteria(log_likelihood: float, p: int, n: int, entropy: float) -> dict[str, float]:
    """`entropy` is −Σ z ln z over the posteriors."""
    deviance, log_n = -2 * log_likelihood, float(np.log(n))
    return {
        "log_likelihood": log_likelihood,
        "n_parameters": p,
        "aic": deviance + 2 * p,
        "bic": deviance + p * log_n,
        "sabic": deviance + p * float(np.log((n + 2) / 24)),
        "caic": deviance + p * (log_n + 1),
        "awe": deviance + 2 * p * (log_n + 1.5),
        "clc": deviance + 2 * entropy,
        "kic": deviance + 3 * (p + 1),
        "icl": deviance + p * log_n + 2 * entropy,
    }


def certainty(posteriors: Array, labels: Array, weights: Array, entropy: float) -> dict[str, float]:
    """The relative entropy, and the range of each class's mean posterior among its members."""
    k = posteriors.shape[1]
    own = moments(np.take_along_axis(posteriors, labels[:, None], axis=1), weights, labels, k).mean
    relative = 1 - entropy / (weights.sum() * np.log(k)) if k > 1 else np.nan
    return {"entropy": relative, "prob_min": np.nanmin(own), "prob_max": np.nanmax(own)}

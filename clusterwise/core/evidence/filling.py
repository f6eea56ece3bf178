"""Fill missing cells as data without clusters would have them, so that filling can make no gap."""

import numpy as np
from scipy.special import ndtr, ndtri

from clusterwise.types import Array

_SWEEPS = 10


def filled(values: Array, rng: np.random.Generator) -> Array:
    """One draw from a Gaussian copula, by Gibbs sampling. Each filled cell is a value that somebody gave.

    Regression on the raw answers would bend rating scales and floors in ways that the twins do not have.
    """
    missing = np.isnan(values.T)
    if not missing.any():
        return values
    complete, (d, n) = values.T.copy(), missing.shape
    for column, gaps in zip(complete, missing, strict=True):
        column[gaps] = rng.choice(column[~gaps], gaps.sum())
    latent = np.vstack([*(ndtri(rng.uniform(*_shares(column))) for column in complete), np.ones(n)])
    products = latent @ latent.T
    for j in np.tile(np.arange(d), _SWEEPS):
        precision = np.linalg.solve(products + np.eye(d + 1), np.eye(d + 1)[j])
        mean = latent[j] - precision / precision[j] @ latent
        spread = np.sqrt(1 / precision[j] / max(n - d, 1))
        # An answer says only in which stretch of the latent normal its row lies.
        low, high = ndtr((ndtri(_shares(complete[j])) - mean) / spread)
        shares = rng.uniform(np.where(missing[j], 0, low), np.where(missing[j], 1, high))
        latent[j] = mean + spread * ndtri(shares.clip(1e-12, 1 - 1e-12))
        ranks = np.minimum(ndtr(latent[j, missing[j]]) * n, n - 1).astype(np.int64)
        complete[j, missing[j]] = np.sort(complete[j])[ranks]
        products[j] = products[:, j] = latent @ latent[j]
    return complete.T


def _shares(column: Array) -> Array:
    """(2, n) the share of the values below each one, and up to it."""
    _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
    ends = counts.cumsum()
    return (np.array([ends - counts, ends]) / len(column)).clip(1e-9, 1 - 1e-9)[:, place]

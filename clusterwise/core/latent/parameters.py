"""Each class's normal and categorical distributions: their densities, and draws from them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clusterwise.core.latent.densities import Density, Findings, RowData, visit
from clusterwise.core.latent.observations import category_offsets, split_items
from clusterwise.types import Array


class Parameters(NamedTuple):
    shares: Array
    """(k,)"""
    means: Array
    """(k, d) over the numeric variables."""
    covariances: Array
    """(k, d, d), or (k, d, 1) variances for a diagonal model."""
    probabilities: Array
    """(k, C) over all categories, variable after variable."""

    def reordered(self, order: Array) -> "Parameters":
        return Parameters(*(part[order] for part in self))


def density_of(parameters: Parameters, n_levels: tuple[int, ...]) -> Density:
    """Its log determinants are not finite if a variance is not positive."""
    shares, means, covariances, probabilities = parameters
    with np.errstate(invalid="ignore", divide="ignore"):
        if covariances.shape[2] == 1:
            precision, log_dets = 1 / covariances, np.log(covariances[..., 0]).sum(axis=1)
        else:
            precision = np.ascontiguousarray(np.linalg.inv(covariances))
            log_dets = 2 * np.log(np.linalg.cholesky(covariances).diagonal(axis1=1, axis2=2)).sum(axis=1)
    logs = np.log(probabilities)
    modes = np.ascontiguousarray(np.maximum.reduceat(logs, category_offsets(n_levels)[:-1], axis=1))
    return Density(np.log(shares), np.empty((len(shares), 0)), means, precision, log_dets, logs, modes)


def log_densities(parameters: Parameters, values: Array, n_levels: tuple[int, ...]) -> Array:
    """(rows, k) of each row's observed cells, in each class."""
    found = Findings.wanting(log_densities=np.empty((len(values), len(parameters.shares))))
    visit(RowData.of(*split_items(values, n_levels)), density_of(parameters, n_levels), found)
    return found.log_densities


def draw_values(
    parameters: Parameters, n_levels: tuple[int, ...], classes: Array, rng: np.random.Generator
) -> Array:
    """(rows, variables) for rows of these classes."""
    _, means, covariances, probabilities = parameters
    n = len(classes)
    noise = rng.standard_normal((n, means.shape[1]))
    if covariances.shape[2] == 1:
        noise *= np.sqrt(covariances[..., 0]).take(classes, axis=0)
    else:
        for c, root in enumerate(np.linalg.cholesky(covariances)):
            noise[classes == c] = noise[classes == c] @ root.T
    noise += means.take(classes, axis=0)
    if not any(n_levels):
        return noise
    values, levels = np.empty((n, len(n_levels))), np.array(n_levels)
    values[:, levels == 0] = noise
    for j, (first, last) in zip(np.flatnonzero(levels), pairwise(category_offsets(n_levels)), strict=True):
        below = probabilities[:, first : last - 1].cumsum(axis=1)
        values[:, j] = (rng.random((n, 1)) > below[classes]).sum(axis=1)
    return values

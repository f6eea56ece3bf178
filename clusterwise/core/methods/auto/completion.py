"""Draw the missing cells, so that the search sees whole rows. Rows are then assigned by their own cells alone."""

import numpy as np

from clusterwise.core.methods.auto.embedding import Embedding
from clusterwise.types import Array

_RIDGE = 0.02


def completed_scores(
    scores: Array, weights: Array, classes: Array, sweeps: int, rng: np.random.Generator
) -> Array:
    """Stochastic EM for normal classes with one covariance."""
    if not np.isnan(scores).any():
        return scores
    missing, members = np.isnan(scores), np.eye(classes.max() + 1)[classes]
    seen = (members * weights[:, None]).T
    means = seen @ np.nan_to_num(scores) / (seen @ ~missing + 1e-9)
    residuals = np.where(missing, 0, scores - means[classes])
    gaps = [(j, np.flatnonzero(missing[:, j])) for j in np.flatnonzero(missing.any(axis=0))]
    prior = len(scores.T) / weights.sum()  # with few rows for each column, a regression would fit noise
    for _ in range(sweeps):
        covariance = (residuals.T * weights) @ residuals / weights.sum()
        precision = np.linalg.inv(covariance + np.diag(1e-6 + (_RIDGE + prior) * covariance.diagonal()))
        for j, rows in gaps:
            noise = rng.standard_normal(len(rows)) * np.sqrt(precision[j, j])
            residuals[rows, j] += (noise - residuals[rows] @ precision[j]) / precision[j, j]
    return residuals + means[classes]


def as_answers(items: Array, scores: Array, embedding: Embedding) -> Array:
    """The items, each missing cell holding the answer that somebody gave whose score is nearest its drawn one."""
    whole, variables = items.copy(), embedding.variables
    for j in np.intersect1d(variables, np.flatnonzero(np.isnan(items).any(axis=0))):
        gaps, own = np.isnan(items[:, j]), np.flatnonzero(variables == j)
        answers, first = np.unique(items[~gaps, j], return_index=True)
        given = scores[np.flatnonzero(~gaps)[first][:, None], own]
        drawn = scores[np.flatnonzero(gaps)[:, None], own]
        if not len(answers):
            whole[:, j] = 0
        elif len(own) > 1:
            whole[gaps, j] = answers[(drawn @ given.T - (given**2).sum(axis=1) / 2).argmax(axis=1)]
        else:
            whole[gaps, j] = answers[np.searchsorted((given[1:, 0] + given[:-1, 0]) / 2, drawn[:, 0])]
    return whole

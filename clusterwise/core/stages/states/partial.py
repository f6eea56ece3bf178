"""Partial answers: where would this person go after answering everything, and what should be asked next?

Both come from drawing the answers that are missing, given those that are there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, softmax

from clusterwise.core.numerics.indicators import variable_of_column, with_indicators
from clusterwise.core.numerics.threads import spans
from clusterwise.core.stages.states.answers import AnswerSummary
from clusterwise.types import Array, generator

DRAWS = 256
_TEMPERING = 0.75
"""The power on the likelihood. Ratings and ticks are not normal, and taken as such they give odds too long."""
_MAX_CELLS = 1_000_000


@dataclass(frozen=True)
class Completer:
    summary: AnswerSummary
    n_levels: tuple[int, ...]
    classify: Callable[[Array], Array] | None
    """From (n, d) full answers to (n, k) probabilities. With none, a draw counts for the cloud that it came from."""

    @cached_property
    def _noise(self) -> tuple[Array, Array]:
        """Latin hypercube normals for the factors and the columns. All rows share them, so none affects another."""
        _, _, loadings, uniquenesses = self.summary.arrays
        p, r = loadings.shape
        scores = np.tile(ndtri((np.arange(DRAWS) + 0.5) / DRAWS), (r + p, 1))
        normals = generator(0).permuted(scores, axis=1).T
        return normals[:, :r], normals[:, r:] * np.sqrt(uniquenesses)

    def judge(
        self, answers: Array, known: Array | None = None, wants_gains: bool = False
    ) -> tuple[Array, Array]:
        """(n, k) probabilities; and if wanted, (n, d) how far each variable's answer would lower their Gini impurity.

        `known` gives the probabilities, where the model has its own.
        """
        probabilities, gains = np.empty((len(answers), len(self.summary.shares))), np.zeros(answers.shape)
        width = max(len(self.summary.sds), len(self.summary.shares))
        for rows in spans(len(answers), max(1, _MAX_CELLS // (DRAWS * width))):
            posteriors, factors, roots = self._posteriors(answers[rows])
            probabilities[rows] = posteriors = posteriors if known is None else known[rows]
            if not self.classify and not wants_gains:
                continue
            classes, columns = self._draws(posteriors, factors, roots)
            votes = np.eye(posteriors.shape[1])[classes]
            if self.classify:
                given = answers[rows, None]
                full = np.where(np.isnan(given), self._as_answers(columns), given)
                votes = self.classify(full.reshape(-1, answers.shape[1])).reshape(votes.shape)
                probabilities[rows] = (votes.sum(axis=1) + posteriors) / (DRAWS + 1)
            if wants_gains:
                gains[rows] = self._gains(columns, votes, posteriors)
        return probabilities, gains

    def _posteriors(self, answers: Array) -> tuple[Array, Array, Array]:
        """Of the clouds (n, k); of the factors in each cloud (n, k, r); and a root of the factors' covariance."""
        sds, means, loadings, uniquenesses = self.summary.arrays
        columns = (with_indicators(answers, self.n_levels) / sds).clip(-1e12, 1e12)
        precisions = ~np.isnan(columns) / uniquenesses
        residuals = np.nan_to_num(columns[:, None] - means)
        spread = np.linalg.inv(np.eye(loadings.shape[1]) + (loadings.T * precisions[:, None]) @ loadings)
        pulls = (residuals * precisions[:, None]) @ loadings
        factors = pulls @ spread
        # Woodbury: the squared Mahalanobis distance on the answered columns.
        squares = (residuals**2 * precisions[:, None]).sum(axis=2) - (pulls * factors).sum(axis=2)
        posteriors = softmax(
            np.log(np.maximum(self.summary.shares, 1e-300)) - _TEMPERING * squares / 2, axis=1
        )
        return posteriors, factors, np.linalg.cholesky(spread)

    def _draws(self, posteriors: Array, factors: Array, roots: Array) -> tuple[Array, Array]:
        """(n, draws) clouds, in proportion to their probabilities, and (n, draws, p) columns in units of the sds."""
        _, means, loadings, _ = self.summary.arrays
        shared, own = self._noise
        ranks = (np.arange(DRAWS) + 0.5) / DRAWS
        classes = (ranks[:, None] > posteriors.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
        centres = means + factors @ loadings.T
        columns = shared @ (loadings @ roots).transpose(0, 2, 1) + own
        return classes, columns + centres[np.arange(len(classes))[:, None], classes]

    def _as_answers(self, columns: Array) -> Array:
        """Each draw as the nearest answer that could be given."""
        columns, owners = columns * self.summary.arrays[0], variable_of_column(self.n_levels)
        answers = columns[..., np.searchsorted(owners, np.arange(len(self.n_levels)))]
        for j, (levels, points) in enumerate(zip(self.n_levels, self.summary.scale_points, strict=True)):
            if levels:
                answers[..., j] = columns[..., owners == j].argmax(axis=-1)
            elif points:
                scale = np.array(points)
                answers[..., j] = scale[np.searchsorted((scale[1:] + scale[:-1]) / 2, answers[..., j])]
        return answers

    def _gains(self, columns: Array, votes: Array, posteriors: Array) -> Array:
        """Σ_c cov(x, vote_c)² / var(x) over the draws: what a regression of the votes on the answer explains."""
        columns = columns - columns.mean(axis=1, keepdims=True)
        covariances = columns.transpose(0, 2, 1) @ (votes - votes.mean(axis=1, keepdims=True)) / DRAWS
        gains = (covariances**2).sum(axis=2) / columns.var(axis=1)
        # Where all the draws agree, prefer what tells the clouds apart.
        means = self.summary.arrays[1]
        gains += 1e-9 * (posteriors @ means**2 - (posteriors @ means) ** 2).clip(0, 1e3)
        owners = variable_of_column(self.n_levels)
        return np.add.reduceat(gains, np.searchsorted(owners, np.arange(len(self.n_levels))), axis=1)

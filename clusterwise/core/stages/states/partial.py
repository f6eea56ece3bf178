"""Partial answers: where would this person go after answering everything, and what should be asked next?

Both come from drawing the answers that are missing, given those that are there.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, softmax

from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.indicators import variable_of_column, with_indicators
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.stages.states.answers import AnswerSummary
from clusterwise.types import Array, generator

DRAWS = 256
_RANKS = (np.arange(DRAWS) + 0.5) / DRAWS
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
    def _owners(self) -> Array:
        return variable_of_column(self.n_levels)

    @cached_property
    def _noise(self) -> tuple[Array, Array]:
        """Latin hypercube normals for the factors and the columns. All rows share them, so none affects another."""
        _, _, loadings, uniquenesses = self.summary.arrays
        p, r = loadings.shape
        scores = np.tile(ndtri(_RANKS), (r + p, 1))
        normals = generator(0).permuted(scores, axis=1)
        return normals[:r], normals[r:] * np.sqrt(uniquenesses)[:, None]

    def judge(
        self, answers: Array, known: Array | None = None, wants_gains: bool = False
    ) -> tuple[Array, Array]:
        """(n, k) probabilities; and if wanted, (n, d) how far each variable's answer would lower their Gini impurity.

        `known` gives the probabilities, where the model has its own.
        """
        probabilities, gains = np.empty((len(answers), len(self.summary.shares))), np.zeros(answers.shape)
        p, k = len(self.summary.sds), len(self.summary.shares)

        def fill(rows: slice) -> None:
            posteriors, factors, roots = self._posteriors(answers[rows])
            probabilities[rows] = posteriors = posteriors if known is None else known[rows]
            if not self.classify and not wants_gains:
                return
            missing = np.isnan(answers[rows])[:, self._owners]
            classes = _in_proportion(posteriors)
            draws = self._draws(missing | wants_gains, classes, factors, roots)
            if self.classify:
                full = self._completed(
                    answers[rows], missing, draws[missing.ravel()] if wants_gains else draws
                )
                votes = self.classify(full).reshape(-1, DRAWS, k)
                probabilities[rows] = (np.einsum("ijk->ik", votes) + posteriors) / (DRAWS + 1)
            else:
                votes = np.eye(k)[classes]
            if wants_gains:
                gains[rows] = self._gains(draws.reshape(-1, p, DRAWS), votes, posteriors)

        parts = spans(len(answers), max(1, _MAX_CELLS // (DRAWS * max(p, k))))
        with single_threaded_blas() if len(parts) > 1 else nullcontext():
            parallel_map(fill, parts)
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

    def _draws(self, wanted: Array, classes: Array, factors: Array, roots: Array) -> Array:
        """(cells, draws) in units of the sds, for the cells of the (n, p) mask `wanted`, row by row."""
        _, means, loadings, _ = self.summary.arrays
        (shared, own), (rows, columns) = self._noise, np.nonzero(wanted)
        centres = (means + factors @ loadings.T)[rows, :, columns]
        draws = (loadings @ roots)[rows, columns] @ shared + own[columns]
        return draws + np.take_along_axis(centres, classes[rows], axis=1)

    def _completed(self, answers: Array, missing: Array, draws: Array) -> Array:
        """(n × draws, d) with the nearest answer that could be given to each draw of the `missing` cells."""
        rows, columns = np.nonzero(missing)
        full, variables = answers[:, None].repeat(DRAWS, axis=1), self._owners[columns]
        for j in np.unique(variables).tolist():
            cells, levels = np.flatnonzero(variables == j), self.n_levels[j]
            values = draws[cells] * self.summary.arrays[0][columns[cells], None]
            if levels:
                values = values.reshape(-1, levels, DRAWS).argmax(axis=1)
            elif points := self.summary.scale_points[j]:
                scale = np.array(points)
                values = scale[np.searchsorted((scale[1:] + scale[:-1]) / 2, values)]
            full[rows[cells[:: levels or 1]], :, j] = values
        return full.reshape(-1, answers.shape[1])

    def _gains(self, columns: Array, votes: Array, posteriors: Array) -> Array:
        """Σ_c cov(x, vote_c)² / var(x) over the draws: what a regression of the votes on the answer explains."""
        columns = columns - columns.mean(axis=2, keepdims=True)
        covariances = columns @ (votes - votes.mean(axis=1, keepdims=True)) / DRAWS
        gains = (covariances**2).sum(axis=2) / columns.var(axis=2)
        # Where all the draws agree, prefer what tells the clouds apart.
        means = self.summary.arrays[1]
        gains += 1e-9 * (posteriors @ means**2 - (posteriors @ means) ** 2).clip(0, 1e3)
        return np.add.reduceat(gains, np.searchsorted(self._owners, np.arange(len(self.n_levels))), axis=1)


def _in_proportion(posteriors: Array) -> Array:
    """(n, draws) clouds, each as often as it is probable."""
    classes = np.zeros((len(posteriors), DRAWS), np.int64)
    for below in posteriors.cumsum(axis=1).T[:-1]:
        classes += below[:, None] < _RANKS
    return classes

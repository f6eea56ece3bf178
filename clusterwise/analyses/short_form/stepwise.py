"""Choose questions one by one, and fit a multinomial regression of the states on them."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from clusterwise.types import Array

_SHORTLIST = 20
_RIDGE = 1e-3
"""Added to a column's variance within the states, so that one that splits them perfectly has a finite score."""


@dataclass(frozen=True)
class Training:
    columns: Array
    """(n, p) z-scores, with an indicator for each category, and 0 for a missing answer."""
    owners: Array
    """(p,) the question of each column."""
    labels: Array
    weights: Array
    k: int

    def rows(self, chosen: Array) -> "Training":
        return Training(self.columns[chosen], self.owners, self.labels[chosen], self.weights[chosen], self.k)

    def columns_of(self, questions: list[int]) -> Array:
        return np.concatenate([np.flatnonzero(self.owners == question) for question in questions])

    def order(self, length: int, first: list[int]) -> list[int]:
        """Forward selection: each question is the one that most lowers a linear discriminant's deviance.

        Columns are kept orthogonal to the chosen ones within the states, so each adds its own term to the scores.
        """
        weights = self.weights / self.weights.sum()
        members = np.eye(self.k)[self.labels] * weights[:, None]
        shares = np.maximum(members.sum(axis=0), 1e-12)
        means = members.T @ self.columns / shares[:, None]
        within, scores = self.columns - means[self.labels], np.tile(np.log(shares), (len(weights), 1))
        chosen: list[int] = []

        def added(question: int) -> tuple[Array, Array]:
            """The scores with this question, and the inverse covariance of its columns."""
            own = self.owners == question
            x, m = within[:, own], means[:, own]
            precision = np.linalg.inv((x.T * weights) @ x + _RIDGE * np.eye(x.shape[1]))
            return scores + (x + m[self.labels]) @ precision @ m.T - ((m @ precision) * m).sum(
                axis=1
            ) / 2, precision

        def deviance(question: int) -> float:
            trial = added(question)[0]
            return float(weights @ (logsumexp(trial, axis=1) - trial[np.arange(len(trial)), self.labels]))

        for step in range(length):
            ratios = (shares @ means**2 - (shares @ means) ** 2) / (weights @ within**2 + _RIDGE)
            promising = np.argsort(-np.bincount(self.owners, ratios), kind="stable").tolist()
            shortlist = [question for question in promising if question not in chosen][:_SHORTLIST]
            chosen.append(first[step] if step < len(first) else min(shortlist, key=deviance))
            scores, precision = added(chosen[-1])
            own = self.owners == chosen[-1]
            slopes = precision @ (within[:, own].T * weights) @ within
            within, means = within - within[:, own] @ slopes, means - means[:, own] @ slopes
        return chosen

    def regression(self, questions: list[int]) -> tuple[Array, Array]:
        """Intercepts (k,) and slopes (k, columns) on the z-scores, with a ridge penalty: a standard normal prior."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        x, seen = self.columns[:, self.columns_of(questions)], np.unique(self.labels)
        intercepts, slopes = np.full(self.k, -1e3), np.zeros((self.k, x.shape[1]))
        intercepts[seen] = 0
        if len(seen) > 1:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fit = LogisticRegression(max_iter=300).fit(x, self.labels, self.weights / self.weights.mean())
            fitted = seen[-len(fit.intercept_) :]  # of two states, only the second has coefficients
            intercepts[fitted], slopes[fitted] = fit.intercept_, fit.coef_
        return intercepts, slopes

    def held_out_guesses(self, held: Array, length: int, first: list[int]) -> Array:
        """(length, held) the states that forms of each length give these rows, when made from the others."""
        others, guesses = self.rows(~held), []
        order = others.order(length, first)
        for items in range(1, length + 1):
            intercepts, slopes = others.regression(order[:items])
            x = self.columns[held][:, self.columns_of(order[:items])]
            guesses.append((x @ slopes.T + intercepts).argmax(axis=1))
        return np.array(guesses)

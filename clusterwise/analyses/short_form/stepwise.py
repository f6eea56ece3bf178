"""Choose questions one by one, and fit a multinomial regression of the states on them."""

from dataclasses import dataclass

import numpy as np

from clusterwise.analyses.ridge_logit import RidgeLogit
from clusterwise.types import Array

_SHORTLIST = 20
_RIDGE = 1e-3
"""Added to a column's variance within the states, so that one that splits them perfectly has a finite score."""
_NEVER = -1e3
"""The intercept of a state that nobody is in."""


@dataclass(frozen=True)
class Training:
    columns: Array
    """(p, n) z-scores, with an indicator for each category, and 0 for a missing answer."""
    owners: Array
    """(p,) the question of each column."""
    labels: Array
    weights: Array
    k: int

    def rows(self, chosen: Array) -> "Training":
        columns = self.columns.compress(chosen, axis=1)
        return Training(columns, self.owners, self.labels[chosen], self.weights[chosen], self.k)

    def columns_of(self, questions: list[int]) -> Array:
        return np.concatenate([np.flatnonzero(self.owners == question) for question in questions])

    def order(self, length: int, first: list[int]) -> list[int]:
        """Forward selection: each question is the one that most lowers a linear discriminant's deviance.

        Columns are kept orthogonal to the chosen ones within the states, so each adds its own term to the scores.
        """
        weights = self.weights / self.weights.sum()
        members = (self.labels == np.arange(self.k)[:, None]) * weights
        shares = np.maximum(members.sum(axis=1), 1e-12)
        means = self.columns @ members.T / shares
        within = self.columns - means.take(self.labels, axis=1)
        scores = np.log(shares)[:, None].repeat(len(weights), axis=1)
        chosen: list[int] = []

        def added(question: int) -> tuple[Array, Array]:
            """The (k, n) scores with this question, and the inverse covariance of its columns."""
            own = self.owners == question
            x, m = within[own], means[own]
            precision = np.linalg.inv((x * weights) @ x.T + _RIDGE * np.eye(len(x)))
            slopes = m.T @ precision
            trial = np.dot(slopes, x + m.take(self.labels, axis=1))
            trial += scores
            trial -= np.vecdot(slopes, m.T)[:, None] / 2
            return trial, precision

        def deviance(question: int) -> float:
            trial = added(question)[0]
            trial -= trial.max(axis=0)
            own = np.vdot(members, trial)
            return float(weights @ np.log(np.exp(trial, out=trial).sum(axis=0)) - own)

        for step in range(length):
            ratios = (means**2 @ shares - (means @ shares) ** 2) / (within**2 @ weights + _RIDGE)
            promising = np.argsort(-np.bincount(self.owners, ratios), kind="stable").tolist()
            shortlist = [question for question in promising if question not in chosen][:_SHORTLIST]
            chosen.append(first[step] if step < len(first) else min(shortlist, key=deviance))
            scores, precision = added(chosen[-1])
            own = self.owners == chosen[-1]
            slopes = within @ (within[own] * weights).T @ precision
            within -= np.dot(slopes, within[own])
            means -= slopes @ means[own]
        return chosen

    def regression(self, questions: list[int], shorter: Array | None = None) -> Array:
        """(k, 1 + columns) intercepts, then slopes on the z-scores, with a ridge penalty: a standard normal prior.

        It starts from `shorter`, the answer for the first few of these questions.
        """
        design = np.vstack([np.ones(len(self.labels)), self.columns[self.columns_of(questions)]])
        seen, found = np.unique(self.labels), np.zeros((self.k, len(design)))
        if shorter is not None:
            found[:, : shorter.shape[1]] = shorter
        found[np.setdiff1d(np.arange(self.k), seen), 0] = _NEVER
        if len(seen) > 1:
            n_fixed = int(len(seen) == 2)  # of two states, only the second has coefficients
            ridge, weights = np.arange(len(design)).clip(max=1), self.weights / self.weights.mean()
            logit = RidgeLogit(design, (self.labels == seen[:, None]) * 1.0, weights, ridge, n_fixed)
            free = seen[n_fixed:]
            found[free] = logit.fit_to_predict(found[free].ravel()).reshape(len(free), -1)
        return found

    def guesses(self, questions: list[int], coefficients: Array) -> Array:
        """Each member's likeliest state, by a `regression` on these questions."""
        return (coefficients[:, 1:] @ self.columns[self.columns_of(questions)] + coefficients[:, :1]).argmax(
            0
        )

    def held_out_guesses(self, held: Array, length: int, first: list[int]) -> Array:
        """(length, held) the states that forms of each length give these rows, when made from the others."""
        others, own, coefficients, guesses = self.rows(~held), self.rows(held), None, []
        order = others.order(length, first)
        for items in range(1, length + 1):
            coefficients = others.regression(order[:items], coefficients)
            guesses.append(own.guesses(order[:items], coefficients))
        return np.array(guesses)

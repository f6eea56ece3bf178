"""A multinomial logit with a ridge penalty, for classes that are held as they were fitted.

A latent model's own logit (`core/latent/logit.py`) is an M-step, with no penalty and no observed information.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from clusterwise.types import Array


@dataclass(frozen=True)
class RidgeLogit:
    """Coefficients are classes × terms, flattened. Members are the last axis, for quick sums over classes."""

    design: Array
    """(terms, n)"""
    likelihoods: Array
    """(k, n) of each member's answers in each class; for a known class, its indicator."""
    weights: Array
    ridge: Array | float
    """For all terms, or for each."""
    n_fixed: int = 1
    """1 if the first class is the reference, and has no coefficients; else 0."""

    def chances(self, coefficients: Array) -> tuple[Array, Array, Array]:
        """Each class's chance before and after seeing the member's answers; and the answers' chance."""
        before = np.zeros(self.likelihoods.shape)
        np.matmul(coefficients.reshape(-1, len(self.design)), self.design, out=before[self.n_fixed :])
        before -= before.max(axis=0)
        np.exp(before, out=before)
        before /= before.sum(axis=0)
        after = before * self.likelihoods
        chance = np.maximum(after.sum(axis=0), 1e-300)
        after /= chance
        return before, after, chance

    def loss(self, coefficients: Array) -> tuple[float, Array]:
        """Minus the penalised log-likelihood, and its gradient."""
        before, after, chance = self.chances(coefficients)
        pull = (self.ridge * coefficients.reshape(-1, len(self.design))).ravel()
        gradient = ((before - after)[self.n_fixed :] * self.weights) @ self.design.T
        return pull @ coefficients / 2 - self.weights @ np.log(chance), gradient.ravel() + pull

    def curvature(self, coefficients: Array) -> Array:
        before, after = (chances[self.n_fixed :] for chances in self.chances(coefficients)[:2])
        blocks = np.empty((len(before), len(self.design)) * 2)
        for a, b in combinations_with_replacement(range(len(before)), 2):
            weights = before[a] * ((a == b) - before[b]) - after[a] * ((a == b) - after[b])
            block = (self.design * (weights * self.weights)) @ self.design.T
            blocks[a, :, b] = blocks[b, :, a] = block + (a == b) * self.ridge * np.eye(len(block))
        return blocks.reshape(len(coefficients), -1)

    def fit(self, start: Array) -> Array:
        """By Newton's method, as closely as standard errors need."""
        from scipy.optimize import minimize

        options = {"gtol": 1e-8 * len(self.weights)}
        return minimize(self.loss, start, (), "trust-exact", True, self.curvature, options=options).x

    def fit_to_predict(self, start: Array) -> Array:
        """By L-BFGS, which costs less where there are many coefficients."""
        from scipy.optimize import minimize

        options = {"gtol": 1e-4 * len(self.weights), "ftol": 1e-14, "maxiter": 300}
        return minimize(self.loss, start, (), "L-BFGS-B", True, options=options).x

"""How likely each class is before the answers are seen: fixed shares, or a regression on covariates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clusterwise.core.latent.logit import Patterns, improve_logit
from clusterwise.core.numerics.sorting import distinct_rows
from clusterwise.types import Array

_ZERO = np.zeros(1)
AT_OPTIMUM, MIN_INFORMATION = 1e-5, 1e-6  # for each unit of weight
MIN_SHARE = 1e-12


def _normalised(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def log_priors(coefficients: Array, covariates: Array) -> Array:
    """(units, k) from (k, 1 + p) coefficients, intercept first."""
    return _normalised(coefficients[:, 0] + covariates @ coefficients[:, 1:].T)


@dataclass(frozen=True)
class Membership:
    """Its part of a theta is the coefficients of every class but the first, on standardized covariates."""

    design: Array
    """(units, 1 + p) ones, then the standardized covariates."""
    weights: Array
    centre: Array
    spread: Array

    @classmethod
    def of(cls, covariates: Array, weights: Array) -> "Membership":
        centre = weights @ covariates / weights.sum()
        spread = np.sqrt(weights @ (covariates - centre) ** 2 / weights.sum())
        spread[spread <= 1e-12 * np.abs(centre)] = 1
        design = np.column_stack([np.ones(len(weights)), (covariates - centre) / spread])
        return cls(np.ascontiguousarray(design), weights, centre, spread)

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        found = distinct_rows(self.design, self.weights)
        return self.design[found.rows], found.item_of_row

    @cached_property
    def patterns(self) -> Patterns:
        distinct, pattern_of_unit = self._distinct
        return Patterns(np.ascontiguousarray(distinct.T), np.bincount(pattern_of_unit, self.weights))

    @cached_property
    def _weighted_design(self) -> Array:
        return self.design * self.weights[:, None]

    def size(self, k: int) -> int:
        return (k - 1) * self.design.shape[1]

    n_parameters = size

    def matrices(self, k: int, parts: Array) -> Array:
        """(..., k, 1 + p) with the first class's zeros."""
        matrices = np.zeros((*parts.shape[:-1], k, self.design.shape[1]))
        matrices[..., 1:, :] = parts.reshape(matrices[..., 1:, :].shape)
        return matrices

    def _pattern_log_priors(self, k: int, part: Array) -> Array:
        if not len(self.centre):
            odds = np.concatenate([_ZERO, part])
            return odds[None] - np.logaddexp.reduce(odds)
        return _normalised(self._distinct[0] @ self.matrices(k, part).T)

    def log_priors(self, k: int, part: Array) -> Array:
        """(units, k), or without covariates (1, k)."""
        if not len(self.centre):
            return self._pattern_log_priors(k, part)
        return self._pattern_log_priors(k, part).take(self._distinct[1], axis=0)

    def expected_totals(self, k: int, part: Array) -> Array:
        """(k, 1 + p) Σ w π x: the totals for which `part` is best."""
        return (self.patterns.design * self.patterns.weights @ np.exp(self._pattern_log_priors(k, part))).T

    def shares(self, k: int, part: Array) -> Array:
        return self.expected_totals(k, part)[:, 0] / self.weights.sum()

    def statistics(self, k: int, part: Array, posteriors: Array, by_unit: bool = False) -> Array:
        """(1 or units, size) the gradient Σ w (z − π) x, from unweighted posteriors z."""
        if not by_unit:
            return (posteriors.T @ self._weighted_design - self.expected_totals(k, part))[1:].reshape(1, -1)
        surplus = (posteriors - np.exp(self.log_priors(k, part)))[:, 1:]
        return (surplus[:, :, None] * self._weighted_design[:, None]).reshape(len(surplus), -1)

    def _information(self, k: int, part: Array) -> tuple[Array, Array]:
        """Its eigenvalues, for each unit of weight, and its eigenvectors."""
        design, weights = self.patterns
        priors, q = np.exp(self._pattern_log_priors(k, part)).T[1:], len(design)
        spread = (priors[:, None] * design).reshape(-1, len(weights))
        information = -(spread * weights) @ spread.T
        for c in range(k - 1):
            own = slice(c * q, (c + 1) * q)
            information[own, own] += (spread[own] * weights) @ design.T
        return np.linalg.eigh(information / weights.sum())

    def has_run_off(self, k: int, part: Array) -> bool:
        """Whether some covariate all but rules a class out, so that its coefficient has no finite best."""
        return bool((self._information(k, part)[0] < 10 * MIN_INFORMATION).any())

    def m_step(self, k: int, statistics: Array, part: Array) -> Array:
        """At the optimum it is one Newton step that holds what has run off, so that the rest has derivatives."""
        gradient = statistics / self.weights.sum()
        if not len(self.centre):
            shares = np.exp(self._pattern_log_priors(k, part)[0]) + np.concatenate(
                [[-gradient.sum()], gradient]
            )
            logs = np.log(np.maximum(shares, MIN_SHARE))
            return logs[1:] - logs[0]
        if np.abs(gradient).max(initial=0) < AT_OPTIMUM:
            values, vectors = self._information(k, part)
            free = values > MIN_INFORMATION
            step = vectors[:, free] @ (gradient @ vectors[:, free] / values[free])
            if np.abs(step).max(initial=0) < 1:
                return part + step
        coefficients = self.matrices(k, part)
        totals = np.ascontiguousarray(self.expected_totals(k, part) + self.matrices(k, statistics))
        improve_logit(self.patterns, totals, coefficients)
        return coefficients[1:].ravel()

    def coefficients(self, k: int, part: Array) -> Array:
        """(k, 1 + p) in the covariates' own units."""
        matrix = self.matrices(k, part)
        slopes = matrix[:, 1:] / self.spread
        return np.column_stack([matrix[:, 0] - slopes @ self.centre, slopes])

    def part_of(self, coefficients: Array) -> Array:
        """The inverse of `coefficients`, for (..., k, 1 + p) against any class; or for (..., k, 1) log shares."""
        matrices = np.zeros((*coefficients.shape[:-1], self.design.shape[1]))
        matrices[..., : coefficients.shape[-1]] = coefficients - coefficients[..., :1, :]
        matrices[..., 0] += matrices[..., 1:] @ self.centre
        matrices[..., 1:] *= self.spread
        return matrices[..., 1:, :].reshape(*coefficients.shape[:-2], -1)

    def subset(self, chosen: Array, weights: Array) -> "Membership":
        return replace(self, design=self.design[chosen], weights=weights)

    def draw(self, k: int, part: Array, rng: np.random.Generator) -> Array:
        """(units,) classes."""
        below = np.exp(self.log_priors(k, part))[:, :-1].cumsum(axis=1)
        return (rng.random((len(self.weights), 1)) > below).sum(axis=1)

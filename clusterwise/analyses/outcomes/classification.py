"""Who is in which cluster, and how often that is wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from clusterwise.analyses.outcomes.first_step import FirstStep
from clusterwise.types import Array

_MAX_CONDITION = 1000
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Classification:
    """The rows of one person are next to each other."""

    k: int
    labels: Array
    weights: Array
    """With a mean of 1."""
    persons: Array
    posteriors: Array | None = None
    """(n, k). Without them the labels count as known."""
    first_step: FirstStep | None = None
    """Without it the model behind the posteriors counts as known."""
    own_priors: Array | None = None
    """(n, k) where the model has covariates."""

    @property
    def is_corrected(self) -> bool:
        return self.posteriors is not None

    @cached_property
    def naive(self) -> "Classification":
        return Classification(self.k, self.labels, self.weights, self.persons) if self.is_corrected else self

    def of_rows(self, rows: Array) -> "Classification":
        """Some of the members, as they were assigned."""
        return Classification(self.k, self.labels[rows], self.weights[rows], self.persons[rows])

    @cached_property
    def assigned(self) -> Array:
        """(n, k) indicators."""
        return np.eye(self.k)[self.labels]

    @cached_property
    def shares(self) -> Array:
        """(k,) the classes' shares."""
        sizes = self.weights @ (self.assigned if self.posteriors is None else self.posteriors)
        return sizes / sizes.sum()

    @property
    def likelihoods(self) -> Array:
        """(n, k) of each member's answers in each class, up to a factor for each member."""
        if self.posteriors is None:
            return self.assigned
        return self.posteriors / (self.shares if self.own_priors is None else self.own_priors)

    @cached_property
    def errors(self) -> Array:
        """(k, k) the chance that a true member of one cluster (row) is assigned to another (column)."""
        return np.eye(self.k) if self.posteriors is None else self._errors(self.posteriors, slice(None))

    def _errors(self, posteriors: Array, rows: Array | slice) -> Array:
        joint = (posteriors.T * self.weights[rows]) @ self.assigned[rows]
        return joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)

    @property
    def can_undo_errors(self) -> bool:
        """Not if some class is hardly anyone's likeliest."""
        return bool(np.linalg.cond(self.errors) < _MAX_CONDITION)

    @cached_property
    def error_deviations(self) -> Array:
        """(directions, k, k) how `errors` moves with the sampling error of the model."""
        if (step := self.first_step) is None:
            return np.zeros((0, self.k, self.k))
        moves = step.deviations(lambda posteriors, _: self._errors(posteriors, step.rows).ravel())
        return np.linalg.qr(moves).R.reshape(-1, self.k, self.k)  # the same spread, in fewer

    @cached_property
    def undoing(self) -> Array:
        """(k, k) the inverse of `errors`."""
        return np.linalg.inv(self.errors)

    @cached_property
    def bch_weights(self) -> Array:
        """(n, k) Bolck, Croon and Hagenaars's weights, which undo the errors on average. Some are negative."""
        return self.undoing[self.labels] * self.weights[:, None]

    @cached_property
    def starts(self) -> Array:
        """Where each person's rows begin."""
        return np.flatnonzero(np.diff(self.persons, prepend=-1))

    @property
    def has_repeats(self) -> bool:
        return len(self.starts) < len(self.persons)

    def by_person(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts) if self.has_repeats else values

    def scores_by_person(self, left: Array, right: Array) -> Array:
        """|Σ l rᵀ|² over each person's rows, summed over the people."""
        if not self.has_repeats:
            return np.vecdot(left, left) @ np.vecdot(right, right)
        return np.sum([(self.by_person(column[:, None] * right) ** 2).sum() for column in left.T])

    def covariance(self, influence: Callable[[slice], Array]) -> Array:
        """The sandwich estimate, by person, from each row's influence on some estimates."""
        starts = np.append(self.starts, len(self.persons))
        cuts = np.searchsorted(starts, np.arange(0, len(self.persons), _ROWS_AT_ONCE))

        def products(first: int, last: int) -> Array:
            each = influence(slice(starts[first], starts[last]))
            if self.has_repeats:
                each = np.add.reduceat(each, starts[first:last] - starts[first])
            return each.T @ each

        return np.asarray(sum(products(*ends) for ends in pairwise(sorted({*cuts, len(self.starts)}))))

"""The sample that is searched, and the ways of looking at it."""

from dataclasses import dataclass, replace

import numpy as np

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.methods.auto.completion import as_answers, completed_scores
from clusterwise.core.methods.auto.embedding import Embedding
from clusterwise.core.methods.auto.rule import StudentRule
from clusterwise.core.methods.auto.student import Classes, Points
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
from clusterwise.core.space import Space
from clusterwise.types import Array

PENALTY = 0.75
"""The share of BIC's charge for each parameter. Shrunk estimates overfit less than free ones."""
_SWEEPS = 6


@dataclass(frozen=True)
class WeightedRows:
    items: Array
    weights: Array
    """Summing to the number of independent rows that the items are worth."""
    n_levels: tuple[int, ...]

    @classmethod
    def of(cls, space: Space, size: int, rng: np.random.Generator) -> "WeightedRows":
        """Equal rows are separate evidence where few patterns are possible. Elsewhere they count as a weight does."""
        chosen, weights = priority_sample(relative_weights(space.weights), size, rng)
        items, capped = space.items[chosen], np.minimum(weights, 5 * np.median(weights))
        log_patterns = sum(np.log(len(np.unique(column))) for column in items.T)
        has_few_patterns = log_patterns < np.log(10 * len(items) ** 2)
        worth = min(space.n_rows, size) if has_few_patterns else capped.sum() ** 2 / (capped**2).sum()
        return cls(items, weights * (worth / weights.sum()), space.n_levels or (0,) * items.shape[1])

    def completed(
        self, embedding: Embedding, groups: StudentRule | None, rng: np.random.Generator
    ) -> "WeightedRows":
        """With each missing cell drawn from the row's own group, or from one population."""
        if not np.isnan(self.items).any():
            return self
        classes = np.zeros(len(self.items), np.int64)
        if groups:
            probabilities = groups.predict(self.items, EUCLIDEAN).probabilities
            assert probabilities is not None
            classes = (probabilities.cumsum(axis=1)[:, :-1] < rng.random((len(classes), 1))).sum(axis=1)
        scores = completed_scores(embedding.scores(self.items), self.weights, classes, _SWEEPS, rng)
        return replace(self, items=as_answers(self.items, scores, embedding))


def points_of(embedding: Embedding, scores: Array, items: Array, weights: Array) -> Points:
    """`scores` are the items', with none missing."""
    marks = embedding.marks(items)
    return Points(
        embedding.project(scores), weights.astype(np.float32), embedding.floors, marks, embedding.offsets
    )


@dataclass(frozen=True)
class View:
    """A sample in one embedding."""

    embedding: Embedding
    points: Points
    offset: float = 0.0
    """Makes its log-likelihoods comparable with the other view's."""

    @classmethod
    def of(cls, embedding: Embedding, items: Array, weights: Array, offset: float = 0.0) -> "View":
        return cls(embedding, points_of(embedding, embedding.scores(items), items, weights), offset)

    def penalized(self, classes: Classes, charge: float | None = None) -> float:
        """The log-likelihood for each row, less a `charge` for each parameter."""
        n = self.points.size
        charge = PENALTY * np.log(n) / 2 if charge is None else charge
        return (classes.log_likelihood + self.offset - charge * classes.n_parameters(self.points)) / n


@dataclass(frozen=True)
class Views:
    fitted: list[View]
    """Taking out skew also distorts groups that lie along a variable, so the likelihood chooses, where it can."""
    numeric: View
    """With categories as numbers too: for cuts, and for distances where a fitted view has categories."""

    @classmethod
    def of(cls, plain: Embedding, unskewed: Embedding, whole: WeightedRows, given: WeightedRows) -> "Views":
        """`whole` is the `given` sample with its missing cells drawn. Categories are fitted as they were given."""
        weights, apart = whole.weights, unskewed.with_discrete()
        numeric = View.of(unskewed.narrowed(whole.items, weights), whole.items, weights)
        items = given.items.copy()
        items[:, apart.variables] = whole.items[:, apart.variables]
        if apart.is_wide or not apart.n_unskewed:
            return cls(
                [View.of(apart.narrowed(items, weights), items, weights) if apart.discrete else numeric],
                numeric,
            )
        offset = apart.log_jacobian(items, weights) - apart.n_unskewed * np.log(weights.sum()) / 2
        return cls(
            [View.of(plain.with_discrete(), items, weights), View.of(apart, items, weights, offset)], numeric
        )

    def geometry(self, view: View) -> Points:
        """Where the distances between a view's classes are measured."""
        return self.numeric.points if view.embedding.discrete else view.points

"""The default method."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import entr

from clusterwise.core.distances.rows import EUCLIDEAN
from clusterwise.core.indices.information import certainty
from clusterwise.core.methods.auto.completion import completed
from clusterwise.core.methods.auto.cut import cut, cut_merit, kmeans_partitions, kmeans_rows
from clusterwise.core.methods.auto.embedding import Embedding
from clusterwise.core.methods.auto.rule import StudentRule
from clusterwise.core.methods.auto.search import (
    MAX_REACH,
    MIN_REACH,
    MIN_SHARE,
    Proposal,
    View,
    search,
    search_at,
    views_of,
)
from clusterwise.core.methods.auto.student import COMMON, OWN, fit_classes
from clusterwise.core.methods.base import Fit, Fits, Method
from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError, LimitError
from clusterwise.types import Array, generator

MAX_SEARCHED_ROWS, MAX_FITTED_ROWS = 1500, 20_000
MIN_SEPARATION = 2.75
"""The halves of one normal cloud are 2.65 apart."""
CLEAR_GAIN = 0.25
"""Log-likelihood for each row, over one class. Such a gain shows groups, though two of them overlap."""
_FINAL_STEPS = 20
_SWEEPS = 6


class Auto(Method):
    """Finds the groups and their number, in variables of any types. Where there are none, it gives a stable cut."""

    method: Literal["auto"] = "auto"
    min_share: float = Field(MIN_SHARE, ge=0, le=0.5)
    """A choice among several k takes none whose smallest cluster is below this share."""

    title = "automatic mixture modelling"
    assumes = (
        "A cluster is one cloud with a single centre. It may be correlated, skewed or heavy-tailed, and differ "
        "from the others in size and spread."
    )
    rule_type = StudentRule
    default_criterion = "merit"
    auto_ks = range(2, MAX_REACH + 1)
    compares_pairs = False

    @property
    def _is_open(self) -> bool:
        return self.k == "auto" and not self.labels

    @property
    def distance_name(self) -> None:
        return None

    @property
    def needs(self) -> Needs:
        return Needs(self.method, takes_categories=True, takes_missing=True)

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        """Left to choose, it gives only the ks up to two past its choice."""
        with single_threaded_blas():
            rng = generator(seed)
            sample = Sample.of(space, MAX_SEARCHED_ROWS, rng)
            views, proposals = _search(sample, seed, rng)
            progress(0.6)
            best = _groups(proposals)
            if self._is_open:
                ks = [k for k in ks if k <= max(MIN_REACH, best.k + 2 if best else 0)]
            if best:
                for k in set(ks) - proposals.keys():
                    proposals |= {} if self._is_open else search_at(views, k, seed)
                ks = [k for k in ks if k in proposals or not self._is_open]
            larger = None
            if len(space) > MAX_SEARCHED_ROWS:
                larger = Sample.of(space, MAX_FITTED_ROWS, rng).completed(views[-1].embedding, best, rng)

            def fit(k: int) -> Fit:
                if best and k in proposals:
                    return _mixture_fit(space, proposals[k], larger, best)
                return _cut_fit(space, views[-1], larger, generator(seed, k), k, best)

            return dict(zip(ks, parallel_map(fit, ks), strict=True))

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """In the same embedding. The known partition is one start, which fresh ones can beat; a cut starts afresh."""
        assert isinstance(rule, StudentRule)
        rng, known = generator(seed), rule.predict_space(space).labels
        items = completed(space.items, space.weights, rule.embedding, known, 2, rng)
        points = View.of(rule.embedding, items, space.weights).points
        if rule.shapes == "cut":
            again = StudentRule.of(rule.embedding, cut(points, k, rng), "cut")
        else:
            fresh = kmeans_partitions(
                points.coordinates, kmeans_rows(points.coordinates, points.weights), k, 2, 1, rng
            )
            form = COMMON if rule.shapes == "common" else OWN
            if not (classes := fit_classes(points, np.array([known, *fresh]), k, form, _FINAL_STEPS)):
                return FitError("A class emptied.")
            again = StudentRule.of(rule.embedding, classes)
        return Fit(again.predict_space(space).labels, again)

    def resample_size(self, space: Space) -> int:
        return min(super().resample_size(space), 2 * MAX_SEARCHED_ROWS)

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        if 8 * (n_items * (4 * n_variables + 4 * MIN_REACH) + 8 * n_variables**2) > memory:
            raise LimitError(
                f"auto would need more than {memory / 2**30:.1f} GB here. Use fewer variables, or kmeans.",
                "states.method",
            )


@dataclass(frozen=True)
class Sample:
    items: Array
    weights: Array
    """Summing to the number of independent rows that the items are worth."""
    n_levels: tuple[int, ...]

    @classmethod
    def of(cls, space: Space, size: int, rng: np.random.Generator) -> "Sample":
        """Equal rows are separate evidence where few patterns are possible. Elsewhere they count as a weight does."""
        chosen, weights = priority_sample(relative_weights(space.weights), size, rng)
        items, capped = space.items[chosen], np.minimum(weights, 5 * np.median(weights))
        log_patterns = sum(np.log(len(np.unique(column))) for column in items.T)
        has_few_patterns = log_patterns < np.log(10 * len(items) ** 2)
        worth = min(space.n_rows, size) if has_few_patterns else capped.sum() ** 2 / (capped**2).sum()
        return cls(items, weights * (worth / weights.sum()), space.n_levels or (0,) * items.shape[1])

    def completed(self, embedding: Embedding, groups: Proposal | None, rng: np.random.Generator) -> "Sample":
        """With each missing cell drawn from the row's own group, or from one population."""
        classes = np.zeros(len(self.items), np.int64)
        if groups and np.isnan(self.items).any():
            rule = StudentRule.of(groups.view.embedding, groups.classes)
            probabilities = rule.predict(self.items, EUCLIDEAN).probabilities
            assert probabilities is not None
            classes = (probabilities.cumsum(axis=1)[:, :-1] < rng.random((len(classes), 1))).sum(axis=1)
        return replace(self, items=completed(self.items, self.weights, embedding, classes, _SWEEPS, rng))


def _search(sample: Sample, seed: int, rng: np.random.Generator) -> tuple[list[View], dict[int, Proposal]]:
    """Cells drawn from one population blur the groups, so the search is repeated with draws from those it found."""
    plain = Embedding.of(sample.items, sample.weights, sample.n_levels)
    unskewed, groups = plain.unskewed(sample.items, sample.weights), None
    for _ in range(2 if np.isnan(sample.items).mean() > 0.01 else 1):
        views = views_of(plain, unskewed, sample.completed(unskewed, groups, rng).items, sample.weights)
        proposals = search(views, seed)
        if not (groups := _best(proposals)):
            break
    return views, proposals


def _best(proposals: dict[int, Proposal]) -> Proposal | None:
    """None unless it fits better than one class does."""
    sizeable = [found for found in proposals.values() if found.k > 1 and found.is_sizeable]
    best = max(sizeable, key=lambda found: found.merit, default=None)
    return best if best and 1 in proposals and best.fit > proposals[1].fit else None


def _groups(proposals: dict[int, Proposal]) -> Proposal | None:
    best = _best(proposals)
    if best and (best.separation >= MIN_SEPARATION or best.fit - proposals[1].fit >= CLEAR_GAIN):
        return best
    return None


def _mixture_fit(space: Space, found: Proposal, larger: Sample | None, best: Proposal) -> Fit:
    embedding, classes = found.view.embedding, found.classes
    if larger:
        labels = StudentRule.of(embedding, classes).predict(larger.items, EUCLIDEAN).labels
        points = View.of(embedding, larger.items, larger.weights).points
        classes = fit_classes(points, labels[None], found.k, classes.form, _FINAL_STEPS) or classes
    rule = StudentRule.of(embedding, classes)
    prediction = rule.predict_space(space)
    assert prediction.probabilities is not None
    entropy = float(space.weights @ entr(prediction.probabilities).sum(axis=1))
    indices = certainty(prediction.probabilities, prediction.labels, space.weights, entropy)
    # A class that is too small to be chosen here must not win once it is counted on all rows.
    rank = found.merit if found.is_sizeable else min(found.merit, best.merit - 1)
    indices |= {"merit": rank, "min_separation": found.separation}
    if found.k == 1:
        rationale = "All rows are in one cluster, as asked."
    else:
        shapes = "one shape" if rule.shapes == "common" else "shapes of their own"
        why = (
            "Of the partitions compared, it best combines fit, separation and balance"
            if found is best
            else f"It is the best with that many; left to choose, the method takes {best.k}"
        )
        rationale = (
            f"This is a mixture of {found.k} heavy-tailed (t) classes with {shapes}{_on(embedding)}. {why}. "
            f"Its closest two classes are {found.separation:.1f} SDs apart."
        )
    return _fit(space, prediction.labels, rule, indices, rationale, larger)


def _cut_fit(
    space: Space, view: View, larger: Sample | None, rng: np.random.Generator, k: int, best: Proposal | None
) -> Fit:
    classes = cut(view.points, k, rng)
    # Beside mixtures, a cut only stands in for a k that has none.
    indices = {} if best else {"merit": cut_merit(view.points, classes, rng)}
    if larger:
        classes = cut(View.of(view.embedding, larger.items, larger.weights).points, k, rng, classes.means)
    rule = StudentRule.of(view.embedding, classes, "cut")
    why = (
        f"No mixture of {k} classes could be fitted"
        if best
        else "No mixture of separate classes fits better than one"
    )
    rationale = (
        f"{why}, so this is a cut, not a set of groups: {k} compact parts by k-means{_on(view.embedding)}."
    )
    return _fit(space, rule.predict_space(space).labels, rule, indices, rationale, larger)


def _on(embedding: Embedding) -> str:
    where = f", on the first {len(embedding.axes)} principal components" if embedding.axes else ""
    count = embedding.n_unskewed
    return where + (
        f", with the skew of {count} variable{'s' if count > 1 else ''} taken out" if count else ""
    )


def _fit(
    space: Space,
    labels: Array,
    rule: StudentRule,
    indices: dict[str, float],
    rationale: str,
    larger: Sample | None,
) -> Fit:
    decisions = []
    if larger:
        fitted = "all" if len(larger.items) == len(space) else f"{len(larger.items):,}"
        decisions.append(
            f"Searched a sample of {MAX_SEARCHED_ROWS:,} distinct rows, fitted the choice on {fitted}, and "
            "assigned every row."
        )
        indices |= {"sample_size": MAX_SEARCHED_ROWS}
    return Fit(labels, rule, indices, decisions=tuple(decisions), rationale=rationale)

"""The default method."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import entr

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.indices.information import certainty
from clusterwise.core.methods.auto import wording
from clusterwise.core.methods.auto.completion import completed_scores
from clusterwise.core.methods.auto.cut import cut, cut_merit, kmeans_partitions, kmeans_rows
from clusterwise.core.methods.auto.dependence import with_correlations
from clusterwise.core.methods.auto.embedding import Embedding
from clusterwise.core.methods.auto.rule import StudentRule
from clusterwise.core.methods.auto.search import MAX_REACH, MIN_REACH, PartitionSearch, Proposal, top_of
from clusterwise.core.methods.auto.student import COMMON, OWN, Classes, fit_classes
from clusterwise.core.methods.auto.views import View, Views, WeightedRows, points_of
from clusterwise.core.methods.base import Fit, Fits, Method
from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError, LimitError
from clusterwise.types import generator

MAX_SEARCHED_ROWS, MAX_FITTED_ROWS = 1500, 20_000
_FINAL_STEPS = 20
_NEGLIGIBLY_MISSING = 0.01


class Auto(Method):
    """Finds the groups and their number, in variables of any types. Where there are none, it gives a stable cut."""

    method: Literal["auto"] = "auto"
    min_share: float = Field(0.02, ge=0, le=0.5)
    """No class is smaller than this share."""

    title = "automatic mixture modelling"
    assumes = (
        "A cluster is one cloud with a single centre. It may be correlated, skewed or heavy-tailed, and differ "
        "from the others in size and spread. Categories and two-valued items are unrelated inside it."
    )
    procedure = wording.PROCEDURE
    rule_type = StudentRule
    default_criterion = "merit"
    auto_ks = range(2, MAX_REACH + 1)
    compares_pairs = False

    @property
    def distance_name(self) -> None:
        return None

    @property
    def needs(self) -> Needs:
        return Needs(self.method, takes_categories=True, takes_missing=True)

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        """Left to choose, it gives only the ks up to two past its choice."""
        with single_threaded_blas():
            found = Found.of(space, self.min_share, seed)
            progress(0.6)
            if self.k == "auto" and not self.labels:
                last = max(MIN_REACH, found.best.k + 2 if found.best else 0)
                ks = [k for k in ks if k <= last and (k in found.proposals or not found.best)]
            return dict(zip(ks, parallel_map(found.fit, ks), strict=True))

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """In the same embedding. The known partition is one start, which a fresh one can beat; a cut starts afresh."""
        assert isinstance(rule, StudentRule)
        rng, known = generator(seed), rule.predict_space(space).labels
        scores = completed_scores(rule.embedding.scores(space.items), space.weights, known, 2, rng)
        points = points_of(rule.embedding, scores, space.items, space.weights)
        classes: Classes | None
        if rule.shapes == "cut":
            classes = cut(points, k, rng)
        else:
            x = np.vstack([points.coordinates, points.marks])
            starts = np.array([known, *kmeans_partitions(x, kmeans_rows(x, points.weights), k, 2, 1, rng)])
            classes = fit_classes(points, starts, k, COMMON if rule.shapes == "common" else OWN, _FINAL_STEPS)
        if classes is None:
            return FitError("A class emptied.")
        again = StudentRule.of(rule.embedding, classes, rule.shapes)
        return Fit(
            again.predict_space(space).labels if np.isnan(space.items).any() else classes.labels, again
        )

    def resample_size(self, space: Space) -> int:
        return min(super().resample_size(space), 2 * MAX_SEARCHED_ROWS)

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        if 8 * (n_items * (4 * n_variables + 4 * MIN_REACH) + 8 * n_variables**2) > memory:
            raise LimitError(
                f"auto would need more than {memory / 2**30:.1f} GB here. Use fewer variables, or kmeans.",
                "states.method",
            )


@dataclass(frozen=True)
class Found:
    """What the search of a space found, whichever ks are asked for."""

    space: Space
    search: PartitionSearch
    proposals: dict[int, Proposal]
    best: Proposal | None
    """None if no proposal shows groups."""
    larger: WeightedRows | None
    """Where the search saw a sample: the rows on which the proposals are fitted again."""

    @classmethod
    def of(cls, space: Space, min_share: float, seed: int) -> "Found":
        """Cells drawn from one population blur any groups, so the search is repeated with draws from its classes."""
        rng = generator(seed)
        sample = WeightedRows.of(space, MAX_SEARCHED_ROWS, rng)
        plain = Embedding.of(sample.items, sample.weights, sample.n_levels)
        unskewed, rule = plain.unskewed(sample.items, sample.weights), None
        gaps = np.isnan(sample.items[:, plain.with_discrete().variables])
        for _ in range(2 if gaps.sum() > _NEGLIGIBLY_MISSING * gaps.size else 1):
            whole = sample.completed(unskewed, rule, rng)
            search = PartitionSearch(Views.of(plain, unskewed, whole, sample), min_share, seed)
            proposals = search.run()
            top = top_of(proposals)
            if top is None or top.fit <= proposals[1].fit:
                break
            rule = top.rule
        if top and (correlated := with_correlations(search, top, whole)):
            search, proposals = correlated
            top = top_of(proposals)
        best, larger = top if top and top.shows_groups else None, None
        if len(space) > MAX_SEARCHED_ROWS:
            larger = WeightedRows.of(space, MAX_FITTED_ROWS, rng).completed(
                unskewed, best.rule if best else None, rng
            )
        return cls(space, search, proposals, best, larger)

    def fit(self, k: int) -> Fit:
        proposal = (self.proposals.get(k) or self.search.at(k)) if self.best or k == 1 else None
        return self._mixture(proposal) if proposal else self._cut(k)

    def _mixture(self, found: Proposal) -> Fit:
        rule, weights = found.rule, self.space.weights
        if larger := self.larger:
            labels = rule.predict(larger.items, EUCLIDEAN).labels
            points = View.of(rule.embedding, larger.items, larger.weights).points
            if classes := fit_classes(points, labels[None], found.k, found.classes.form, _FINAL_STEPS):
                rule = StudentRule.of(rule.embedding, classes)
        prediction = rule.predict_space(self.space)
        assert prediction.probabilities is not None
        entropy = float(weights @ entr(prediction.probabilities).sum(axis=1))
        indices = certainty(prediction.probabilities, prediction.labels, weights, entropy)
        indices |= {"merit": found.merit, "min_separation": found.separation}
        rationale = wording.for_mixture(rule, found.separation, self.best.k if self.best else 1)
        return Fit(
            prediction.labels, rule, indices | self._sampling, decisions=self._decisions, rationale=rationale
        )

    def _cut(self, k: int) -> Fit:
        view, rng = self.search.views.numeric, generator(self.search.seed, k)
        classes = cut(view.points, k, rng)
        # Beside mixtures, a cut only stands in for a k that has none.
        indices = {} if self.best else {"merit": cut_merit(view.points, classes, rng)}
        if larger := self.larger:
            classes = cut(View.of(view.embedding, larger.items, larger.weights).points, k, rng, classes.means)
        rule = StudentRule.of(view.embedding, classes, "cut")
        labels, rationale = (
            rule.predict_space(self.space).labels,
            wording.for_cut(rule, self.best is not None),
        )
        return Fit(labels, rule, indices | self._sampling, decisions=self._decisions, rationale=rationale)

    @property
    def _sampling(self) -> dict[str, float]:
        return {"sample_size": MAX_SEARCHED_ROWS} if self.larger else {}

    @property
    def _decisions(self) -> tuple[str, ...]:
        if self.larger is None:
            return ()
        fitted = "all" if len(self.larger.items) == len(self.space) else f"{len(self.larger.items):,}"
        searched = f"Searched a sample of {MAX_SEARCHED_ROWS:,} distinct rows"
        return (f"{searched}, fitted the choice on {fitted}, and assigned every row.",)

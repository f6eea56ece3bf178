"""Choose one partition of a space, and put its clusters in order. States and trajectories both come from here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np
import polars as pl

from clusterwise.core.fitting.problem import Problem
from clusterwise.core.fitting.results import Candidate
from clusterwise.core.fitting.selection import Trial, cluster_totals, criterion_of, recommend, try_ks
from clusterwise.core.indices.medoids import Medoids, medoids
from clusterwise.core.methods.base import Fit, InformationCriterion, Method
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.rules import NOISE, NearestRule, Prediction, Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError, InputError, Mend, set_option
from clusterwise.types import Array

NOISE_LABEL = "Noise"
MUCH_BETTER = 10
"""A difference in BIC that is very strong evidence (Kass and Raftery, 1995)."""
NOUNS = {"states": "State", "trajectories": "Trajectory"}
ONE_IS_BEST = "One cluster (k = 1) has the best BIC: the model sees no groups in this data."


def label_series(name: str, numbers: Array, labels: list[str], has_noise: bool = False) -> pl.Series:
    """Cluster numbers as an Enum of their labels. A number below NOISE, or NOISE without noise, is null."""
    names = [*labels, NOISE_LABEL] if has_noise else labels
    lookup = pl.Series(name, [None, NOISE_LABEL if has_noise else None, *labels], pl.Enum(names))
    return lookup[(np.maximum(numbers, NOISE - 1) + 2).astype(np.uint32)]


@dataclass(frozen=True)
class Clustering:
    space: Space
    method: Method
    seed: int
    names: list[str]
    labels: Array
    """(m,) each item's cluster, lowest first, or NOISE."""
    fit: Fit
    """As the method gave it, before its clusters were put in order."""
    new_number: Array
    chosen: Candidate
    candidates: list[Candidate]
    silhouettes: Array | None
    """(m,) unless they come from a sample."""

    @property
    def k(self) -> int:
        return len(self.names)

    @cached_property
    def medoids(self) -> Medoids:
        return medoids(self.space, self.labels, self.seed, self.k)

    @cached_property
    def rule(self) -> Rule:
        rule = self.method.scoring_rule(self.space, self.fit)
        return (
            rule.renumbered(self.new_number) if rule else NearestRule.of(self.space.items[self.medoids.items])
        )

    @cached_property
    def prediction(self) -> Prediction:
        """What the rule makes of the fitted items."""
        return self.rule.predict_space(self.space)

    def item_figures(self) -> dict[str, Array]:
        """(m,) for each column that `observations` and `subjects` share."""
        probabilities = self.prediction.probabilities if self.fit.rule else None
        columns: Array = np.empty(0) if probabilities is None else probabilities.T
        figures = {f"probability_{number + 1}": column for number, column in enumerate(columns)}
        figures["distance"] = (self.prediction if self.fit.rule else self.medoids).distances
        if self.silhouettes is not None:
            figures["silhouette"] = self.silhouettes
        if self.fit.merges is not None:
            figures["item"] = np.arange(1, len(self.space) + 1)
        return figures

    def summary(self) -> dict[str, Any]:
        """The fields of a Solution."""
        weights, counts = self.space.weights, self.space.counts
        agrees = (
            self.prediction.labels == self.labels if self.fit.rule is None or self.method.finds_k else True
        )
        return {
            "method": self.chosen.method,
            "model": self.chosen.model,
            "distance": self.chosen.distance,
            "k": self.k,
            "criterion": criterion_of(self.method) if len(self.candidates) > 1 else None,
            "rationale": self.fit.rationale,
            "settings": self.fit.settings,
            "labels": self.names,
            "sizes": cluster_totals(self.labels, counts, self.k).astype(int).tolist(),
            "shares": (cluster_totals(self.labels, weights, self.k) / weights.sum()).tolist(),
            "n_noise": int(counts[self.labels == NOISE].sum()),
            "fit": self.chosen.fit,
            "candidates": self.candidates,
            "scoring_agreement": (counts * agrees).sum() / counts.sum(),
        }

    @property
    def decisions(self) -> list[str]:
        chosen, indices = self.chosen, self.chosen.fit
        how = (
            f"the {chosen.model} model"
            if chosen.model
            else chosen.distance and f"the {chosen.distance} distance"
        )
        decisions = [f"Clustered by {chosen.method}{f' with {how}' if how else ''}.", *self.fit.decisions]
        decisions += filter(None, [self.fit.rationale])
        if len(self.candidates) > 1:
            tried = ", ".join(str(c.k) for c in self.candidates if c.k in self.method.ks)
            decisions.append(f"Chose k = {self.k} by {criterion_of(self.method)} among {tried}.")
            passed = [c for c in self.candidates if not (c.eligible or c is chosen) and c.k in self.method.ks]
            decisions += [f"Passed over k = {candidate.k}. {candidate.reason}" for candidate in passed]
        elif self.method.finds_k and self.method.k != "auto":
            decisions.append(f"{chosen.method} finds the number of clusters itself, and takes no k.")
        elif self.method.labels and not self.method.finds_k:
            decisions.append(f"k = {self.k} follows from the labels.")
        if indices and indices.silhouette_error is not None:
            decisions.append("Estimated the silhouette from a sample; set silhouette to exact for all of it.")
        return decisions

    @property
    def warnings(self) -> list[str]:
        return choice_warnings(self.method, self.chosen, self.candidates)


def choice_warnings(method: Method, chosen: Candidate, candidates: list[Candidate]) -> list[str]:
    indices, warnings = chosen.fit, []
    if one_is_best(candidates):
        warnings.append(ONE_IS_BEST)
    if len(method.ks) > 2 and chosen.k == method.ks[-1] and not method.finds_k:
        warnings.append(f"k = {chosen.k} is the largest that was tried; a larger one may score better still.")
    if method.finds_k and method.k != "auto" and chosen.k not in method.ks:
        warnings.append(
            f"{method.method} finds the number of clusters itself, so k was not used: it found {chosen.k}."
        )
    if method.finds_k and chosen.k == 1:
        warnings.append(f"{method.method} found only one cluster.")
    warnings += _passed_over(method, chosen, candidates)
    if indices and indices.identified is False:
        warnings.append(
            f"The model with k = {chosen.k} is not identified: quite different classes fit these variables equally "
            "well, so its estimates mean nothing. Use a smaller k, or more variables."
        )
    elif indices and indices.min_size == 0:
        warnings.append("One class is nobody's likeliest. Try a smaller k.")
    elif indices and not chosen.eligible:
        warnings.append(
            f"Every k leaves a cluster under min_share ({method.min_share:.1%}), so this is only the best of those "
            f"fits; its smallest cluster holds {indices.min_share:.1%}. Look at those rows, as they may be outliers. "
            "For parts of similar size, use kmeans."
        )
    elif indices and (share := indices.min_share or 0) < method.min_share * (1 - 1e-9):
        warnings.append(f"The smallest cluster holds only {share:.1%}.")
    if indices and indices.converged is False:
        warnings.append("The fit had not converged when it reached the limit on iterations.")
    if indices and indices.starts_at_best == 1 and (indices.starts or 1) > 1 and method.has_likelihood:
        warnings.append(
            "Only one start reached the best likelihood, so a better one may exist. Raise starts."
        )
    return warnings


def _passed_over(method: Method, chosen: Candidate, candidates: list[Candidate]) -> list[str]:
    """A warning of the best fit that only `min_share` ruled out, if it is much the better."""
    criterion = criterion_of(method)
    if criterion not in get_args(InformationCriterion) or not chosen.eligible:
        return []
    gains = [
        (getattr(chosen.fit, criterion) - getattr(c.fit, criterion), c.k, c.fit.min_share or 0)
        for c in candidates
        if c.fit and not c.eligible and c.fit.identified is not False and c.k != 1
    ]
    gain, k, share = max(gains, default=(0, None, 0))
    if gain <= MUCH_BETTER:
        return []
    return [
        f"k = {k} fits much better than k = {chosen.k} ({criterion.upper()} lower by {gain:,.0f}), but its smallest "
        f"cluster holds {share:.1%}, under min_share ({method.min_share:.1%}). That may be a real small group, or "
        f"outliers. To see it, give k = {k} or lower min_share."
    ]


def cluster(problem: Problem, seed: int, progress: Progress, *, only_choice: bool = False) -> Clustering:
    space, method = problem.space, problem.method
    trials = try_ks(space, method, problem.distance, seed, progress, only_choice=only_choice)
    best = recommend([trial.candidate for trial in trials], criterion_of(method))
    if best is None and (method.has_likelihood or method.default_criterion == "merit"):
        best = _best_usable(method, [trial.candidate for trial in trials])
    if best is None:
        raise _no_candidate(problem, trials)
    trial = next(trial for trial in trials if trial.candidate is best)
    assert trial.fit and best.k
    best.recommended = True
    if method.labels and len(method.labels) != best.k:
        raise InputError(
            f"{method.method} found {best.k} clusters, but there are {len(method.labels)} labels."
        )
    new_number = _ranks(space, trial.fit.labels, problem.levels(), best.k)
    return Clustering(
        space=space,
        method=method,
        seed=seed,
        names=method.labels or [f"{NOUNS[method.stage]} {number + 1}" for number in range(best.k)],
        labels=np.append(new_number, NOISE)[trial.fit.labels],
        fit=trial.fit,
        new_number=new_number,
        chosen=best,
        candidates=[trial.candidate for trial in trials],
        silhouettes=trial.silhouette.values if trial.silhouette else None,
    )


def _best_usable(method: Method, candidates: list[Candidate]) -> Candidate | None:
    """Where a mixture has a small class at every k, as it often has without groups, the user still needs a verdict."""
    fitted = [c for c in candidates if c.fit and c.k in method.ks]
    fitted = [c for c in fitted if c.fit and c.fit.identified is not False] or fitted[:1]
    usable = [c for c in fitted if c.fit and c.fit.min_size] or fitted
    best = recommend([c.model_copy(update={"eligible": True}) for c in usable], criterion_of(method))
    return best and next(c for c in usable if c.id == best.id)


def one_is_best(candidates: list[Candidate]) -> bool:
    bics = [(c.fit.bic, c.k) for c in candidates if c.fit and c.fit.bic is not None]
    return len({k for _, k in bics}) > 1 and min(bics)[1] == 1


def _ranks(space: Space, labels: Array, level: Array, k: int) -> Array:
    """Equal levels go by each cluster's first item in the canonical order; empty clusters go last."""
    means = moments(level[:, None], space.weights, labels, k).mean[:, 0]
    first_item = [np.argmax(labels == number) for number in range(k)]
    return np.argsort(np.lexsort((first_item, means.round(10))))


def _no_candidate(problem: Problem, trials: list[Trial]) -> FitError:
    space, method = problem.space, problem.method
    too_small = next((trial for trial in trials if trial.fit and trial.candidate.k in method.ks), None)
    if too_small is None or too_small.fit is None:
        reasons = dict.fromkeys(str(trial.candidate.reason) for trial in trials if trial.fit is None)
        return FitError(f"{method.method} found no solution. {' '.join(reasons)}")
    labels = too_small.fit.labels
    smallest = cluster_totals(labels, space.weights, too_small.candidate.k or 1).argmin()
    odd = f"is {problem.named(labels == smallest)}" if (labels == smallest).any() else "is empty"
    allow = set_option("Allow small clusters", f"{method.stage}.min_share", 0)
    return FitError(
        f"Every k leaves a cluster under min_share ({method.min_share:.1%}). At k = {too_small.candidate.k} the "
        f"smallest {odd}. Check those and leave them out with where, or lower min_share, or give k.",
        "min_share",
        Mend(f"Every solution has a cluster under {method.min_share:.0%}. One such {odd}.", [allow]),
    )

"""What every method that fits a latent model shares: the search, the fit indices and the estimates."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field
from scipy.special import entr

from clusterwise.core.indices.information import certainty, information_criteria
from clusterwise.core.latent.estimates import Block, classification_table, estimate_table
from clusterwise.core.latent.model import LatentModel
from clusterwise.core.latent.rule import Scores
from clusterwise.core.latent.sandwich import Members
from clusterwise.core.latent.search import MAX_STEPS, Optimum, Search
from clusterwise.core.methods.base import Chosen, Fit, Fits, Method
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.prepare.exclusions import counted
from clusterwise.core.rules import Prediction, Rule
from clusterwise.core.space import PanelSpace, Space
from clusterwise.errors import FitError
from clusterwise.types import Array

REFIT_STARTS = 3
_PANEL_STEP_BUDGET, _MIN_STEPS_TO_COMPARE = 10_000_000, 20


class LatentMethod(Method):
    starts: int = Field(32, ge=1, le=2000)
    """Starts for each k: half at random, and half by moving one class of the best. Moves repeat while they gain."""
    ratio_test: bool = False
    """Test each k against k − 1 by the bootstrap, whatever the `evidence`. `thorough` does so anyway."""

    default_criterion = "bic"
    has_likelihood = True
    compares_pairs = False

    @abstractmethod
    def latent_model(self, space: Space, rule: Rule | None = None) -> LatentModel:
        """Where a fit chooses between forms of the model, `rule` says which one."""

    @abstractmethod
    def blocks(self, model: Any, chosen: Chosen, theta: Array) -> list[Block]:
        """The rows of `estimates`, for `latent_model`'s model and a theta whose classes are in the labels' order."""

    def details(self) -> list[str]:
        return [counted(self.starts, "start")]

    def why_collapsed(self) -> str:
        return "Every start collapsed: a class emptied or a variance fell to 0. Try a smaller k."

    def is_identified(self, model: Any, k: int) -> bool:
        """False where no data of this shape could fix the parameters."""
        return True

    def own_indices(self, space: Space, rule: Any, n_parameters: int) -> dict[str, Any]:
        """Further fields of FitIndices, which refits do without."""
        return {}

    def own_tables(self, model: Any, chosen: Chosen, prediction: Prediction) -> dict[str, pl.DataFrame]:
        return {}

    def scores(self, space: Space, rule: Any, optimum: Optimum) -> Scores:
        prediction = rule.predict_space(space)
        return Scores(
            prediction, optimum.log_likelihood, space.weights @ entr(prediction.probabilities).sum(axis=1)
        )

    def fitter(self, space: Space, search: Search[Any]) -> Callable[[int], Fit | FitError]:
        """How to fit one k. What the ks share is made here, once."""
        return partial(self.fit_by, space, search)

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        """A class too many leaves a ridge, along which EM crawls. Where steps are dear, only the best k goes on.

        If that has a class under `min_share` it cannot be chosen, so the next best goes on too.
        """
        search = Search.of(self.latent_model(space), seed)
        brief = replace(search, max_steps=_steps_to_compare(space)) if len(ks) > 1 else search
        fitter = self.fitter(space, brief)
        fits: Fits = {}

        def fit(k: int) -> None:
            fits[k] = fitter(k)
            progress(len(fits) / len(ks))

        parallel_map(fit, sorted(ks, reverse=True))  # the longest first, so that the threads end together
        found = {k: fit for k, fit in sorted(fits.items()) if isinstance(fit, Fit) and k in self.ks}
        for k in sorted(
            found, key=lambda k: found[k].indices.get(self.criterion or "bic", found[k].indices["bic"])
        ):
            if brief.max_steps < search.max_steps and not found[k].indices["converged"]:
                fits[k] = self.fitter(space, search)(k)
            if isinstance(last := fits[k], Fit) and _least_share(space, last, k) >= self.min_share:
                break
        return fits

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """The known optimum is one start, which fresh ones can beat."""
        search = Search.of(self.latent_model(space, rule), seed)
        known = search.model.theta_of(rule) if isinstance(rule, self.rule_type) and rule.k == k else None
        return self._fit_at(space, search, search.best(k, min(self.starts, REFIT_STARTS), known))

    def fit_by(self, space: Space, search: Search[Any], k: int) -> Fit | FitError:
        fit = self._fit_at(space, search, search.best(k, self.starts))
        if isinstance(fit, Fit):
            fit.indices["identified"] = self.is_identified(search.model, k)
            fit.indices.update(self.own_indices(space, fit.rule, fit.indices["n_parameters"]))
        return fit

    def _fit_at(self, space: Space, search: Search[Any], optimum: Optimum | None) -> Fit | FitError:
        if optimum is None:
            return FitError(self.why_collapsed())
        model, k = optimum.model, optimum.k
        rule = model.rule(k, optimum.theta)
        scores = self.scores(space, rule, optimum)
        labels, posteriors, n = (
            scores.prediction.labels,
            scores.prediction.probabilities,
            round(model.weights.sum()),
        )
        assert posteriors is not None
        indices = information_criteria(scores.log_likelihood, model.n_parameters(k), n, scores.entropy)
        indices |= certainty(posteriors, labels, space.weights, scores.entropy) | search.indices(optimum)
        return Fit(labels, rule, indices, decisions=search.decisions)

    def tables(self, chosen: Chosen) -> dict[str, pl.DataFrame]:
        space, rule, labels = chosen.space, chosen.rule, chosen.labels
        model, prediction = self.latent_model(space, rule), rule.predict_space(space)
        describe, identified = partial(self.blocks, model, chosen), self.is_identified(model, rule.k)
        assert prediction.probabilities is not None
        return {
            "estimates": estimate_table(
                model, rule.k, model.theta_of(rule), describe, labels, _members(chosen), identified
            ),
            "classification": classification_table(
                prediction.probabilities, prediction.labels, space.weights, labels
            ),
            **self.own_tables(model, chosen, prediction),
        }


def _least_share(space: Space, fit: Fit, k: int) -> float:
    return float(np.bincount(fit.labels, space.weights, k).min() / space.weights.sum())


def _steps_to_compare(space: Space) -> int:
    """A mixture of rows takes cheap steps, and few."""
    if not isinstance(space, PanelSpace):
        return MAX_STEPS
    return int(np.clip(_PANEL_STEP_BUDGET // space.panel.lengths.sum(), _MIN_STEPS_TO_COMPARE, MAX_STEPS))


def _members(chosen: Chosen) -> Members:
    space, items, prepared = chosen.space, chosen.item_of_member, chosen.prepared
    if not isinstance(space, PanelSpace):
        assert prepared
        return Members(items, chosen.weights, prepared.persons)
    is_first = np.diff(space.owners, prepend=-1)[items] > 0  # a person's first step stands for them
    return Members(space.owners[items[is_first]], chosen.weights[is_first])

"""What latent profiles and latent classes share."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from clusterwise.core.indices.information import certainty, information_criteria
from clusterwise.core.latent.covariance import structure_of
from clusterwise.core.latent.mixture.model import FiniteMixture
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.latent.search import Search
from clusterwise.core.methods.base import Expectation, Fit, Fits, Method
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.prepare.rows import counted
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError, LimitError
from clusterwise.types import Array

REFIT_STARTS = 3
_QUICK_COVARIANCE_WIDTH = 40


class Mixture(Method):
    starts: int = Field(32, ge=1, le=2000)
    """Starts for each k: half at random, and half by moving one class of the best. Moves repeat while they gain."""

    default_criterion = "bic"
    has_likelihood = True
    compares_pairs = False
    rule_type = MixtureRule

    @property
    @abstractmethod
    def covariance_model(self) -> str: ...

    def details(self) -> list[str]:
        return [counted(self.starts, "start")]

    def expects(self) -> frozenset[Expectation]:
        holds: dict[Expectation, bool] = {
            "uncorrelated": self.covariance_model.endswith("I"),
            "equal_spread": getattr(self, "model", None) in ("EII", "EEI", "EEE"),
        }
        return frozenset(name for name in holds if holds[name])

    def resample_effort(self, rule: Rule) -> float:
        """Down to a fifth, where each refit estimates full covariances of many variables."""
        assert isinstance(rule, MixtureRule)
        return float(np.clip((_QUICK_COVARIANCE_WIDTH / rule.arrays[2].shape[2]) ** 2, 0.2, 1))

    def latent_model(self, space: Space) -> FiniteMixture:
        return FiniteMixture.of(space, self.covariance_model)

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        search = Search.of(self.latent_model(space), seed)
        fits: Fits = {}

        def fit(k: int) -> None:
            fits[k] = self._fit(space, search, k, self.starts)
            progress(len(fits) / len(ks))

        parallel_map(fit, sorted(ks, reverse=True))  # the longest first, so that the threads end together
        return fits

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """The known optimum is one start, which fresh ones can beat."""
        search = Search.of(self.latent_model(space), seed)
        known = search.model.theta_of(rule) if isinstance(rule, MixtureRule) and rule.k == k else None
        return self._fit(space, search, k, min(self.starts, REFIT_STARTS), known)

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        width = n_variables if structure_of(self.covariance_model, n_variables).orientation else 1
        k = self.ks[-1]
        if (
            8 * (n_items * (6 * n_variables + 3 * k) + (4 * self.starts + 60) * k * n_variables * width)
            > memory
        ):
            raise LimitError(
                f"{self.method} with the {self.covariance_model} model would need more than {memory / 2**30:.1f} GB "
                "here. Use the EEI model, fewer starts or variables, or kmeans.",
                "states.method",
            )

    def _fit(
        self, space: Space, search: Search[FiniteMixture], k: int, starts: int, known: Array | None = None
    ) -> Fit | FitError:
        optimum = search.best(k, starts, known)
        if optimum is None:
            simpler = "" if self.covariance_model in ("EII", "EEI") else "the EEI model, "
            return FitError(
                f"Every start of the {self.covariance_model} model collapsed: a class emptied or its variance fell to "
                "0, as happens with identical answers, or with variables that follow from the others. Try "
                f"{simpler}a smaller k, or lca with items of few values as categories."
            )
        rule = search.model.rule(k, optimum.theta)
        scores = rule.score(space.items, space.weights)
        labels, posteriors = scores.prediction.labels, scores.prediction.probabilities
        assert posteriors is not None
        p = search.model.n_parameters(k)
        indices = information_criteria(scores.log_likelihood, p, space.n_rows, scores.entropy)
        indices |= certainty(posteriors, labels, space.weights, scores.entropy)
        indices |= search.indices(optimum)
        decisions = list(search.decisions)
        if 0 not in rule.n_levels and p >= np.prod(rule.n_levels, dtype=np.float64):
            decisions.append(
                f"The model is not identified: it has {p} parameters, more than the answer patterns can fix."
            )
        return Fit(labels, rule, indices, decisions=tuple(decisions))

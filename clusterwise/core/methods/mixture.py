"""What latent profiles and latent classes share."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
from pydantic import Field

from clusterwise.core.indices.information import certainty, information_criteria
from clusterwise.core.latent.covariance import n_covariance_parameters, structure_of
from clusterwise.core.latent.layout import Layout
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.latent.search import Search
from clusterwise.core.latent.starts import Parameters
from clusterwise.core.methods.base import Expectation, Fit, Fits, Method
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.prepare.rows import counted
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError, LimitError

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

    def n_parameters(self, n_levels: tuple[int, ...], k: int) -> int:
        for_each_class = sum(levels - 1 if levels else 1 for levels in n_levels)
        return (
            k - 1 + k * for_each_class + n_covariance_parameters(self.covariance_model, n_levels.count(0), k)
        )

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        search = self._search(space, seed)
        fits: Fits = {}

        def fit(k: int) -> None:
            fits[k] = self._fit(space, search, k, self.starts)
            progress(len(fits) / len(ks))

        parallel_map(fit, sorted(ks, reverse=True))  # the longest first, so that the threads end together
        return fits

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """The known optimum is one start, which fresh ones can beat."""
        search, known = self._search(space, seed), None
        if isinstance(rule, MixtureRule) and rule.k == k:
            shares, means, covariances, probabilities = rule.arrays
            known = (shares, means - search.layout.centre, covariances, probabilities)
        return self._fit(space, search, k, min(self.starts, REFIT_STARTS), known)

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        width = n_variables if structure_of(self.covariance_model, n_variables)[2] else 1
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

    def _search(self, space: Space, seed: int) -> Search:
        structure = structure_of(self.covariance_model, _n_levels(space).count(0))
        return Search.of(
            Layout.of(replace(space, n_levels=_n_levels(space)), bool(structure[2])), structure, seed
        )

    def _fit(
        self, space: Space, search: Search, k: int, starts: int, known: Parameters | None = None
    ) -> Fit | FitError:
        optimum = search.best(k, starts, known)
        if optimum is None:
            simpler = "" if self.covariance_model in ("EII", "EEI") else "the EEI model, "
            return FitError(
                f"Every start of the {self.covariance_model} model collapsed: a class emptied or its variance fell to "
                "0, as happens with identical answers, or with variables that follow from the others. Try "
                f"{simpler}a smaller k, or lca with items of few values as categories."
            )
        shares, means, covariances, probabilities = optimum.parameters
        rule = MixtureRule(
            n_levels=_n_levels(space),
            shares=shares.tolist(),
            means=(means + search.layout.centre).tolist(),
            covariances=covariances.tolist(),
            probabilities=probabilities.tolist(),
        )
        scores = rule.score(space.items, space.weights)
        labels, posteriors = scores.prediction.labels, scores.prediction.probabilities
        assert posteriors is not None
        p = self.n_parameters(rule.n_levels, k)
        indices = information_criteria(scores.log_likelihood, p, space.n_rows, scores.entropy)
        indices |= certainty(posteriors, labels, space.weights, scores.entropy)
        indices |= {
            "converged": optimum.converged,
            "starts": optimum.starts,
            "starts_at_best": optimum.starts_at_best,
        }
        decisions = []
        if len(search.ladder) > 1:
            indices["sample_size"] = len(search.ladder[0])
            decisions.append(
                f"Screened the starts on a sample of {len(search.ladder[0]):,} distinct rows, then took the best to "
                "convergence on all rows."
            )
        if 0 not in rule.n_levels and p >= np.prod(rule.n_levels, dtype=np.float64):
            decisions.append(
                f"The model is not identified: it has {p} parameters, more than the answer patterns can fix."
            )
        return Fit(labels, rule, indices, decisions=tuple(decisions))


def _n_levels(space: Space) -> tuple[int, ...]:
    return space.n_levels or (0,) * space.items.shape[1]

"""What latent profiles and latent classes share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from clusterwise.core.latent.covariance import structure_of
from clusterwise.core.latent.estimates import Block, coefficient_block, emission_blocks
from clusterwise.core.latent.mixture.identification import identified_parameters
from clusterwise.core.latent.mixture.misfit import goodness_of_fit, residual_table
from clusterwise.core.latent.mixture.model import FiniteMixture
from clusterwise.core.latent.rule import MixtureRule, Scores
from clusterwise.core.latent.search import Optimum
from clusterwise.core.methods.base import Chosen, Expectation
from clusterwise.core.methods.latent import LatentMethod
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.prepare.covariates import MAX_TERMS
from clusterwise.core.rules import Prediction, Rule
from clusterwise.core.space import Space
from clusterwise.errors import LimitError
from clusterwise.types import Array

MAX_RESIDUAL_COLUMNS = 1000
"""Numbers and categories together. The work grows with their square."""
_QUICK_COVARIANCE_WIDTH = 40


class Mixture(LatentMethod):
    covariates: list[str] = Field([], max_length=MAX_TERMS)
    """Columns that predict membership inside the model. Rows that lack one are left out."""

    rule_type = MixtureRule

    @property
    @abstractmethod
    def covariance_model(self) -> str: ...

    @property
    def needs(self) -> Needs:
        return replace(super().needs, covariates=tuple(self.covariates))

    def details(self) -> list[str]:
        predicted = [f"membership regressed on {', '.join(self.covariates)}"] if self.covariates else []
        return [*super().details(), *predicted]

    def latent_model(self, space: Space, rule: Rule | None = None) -> FiniteMixture:
        return FiniteMixture.of(space, self.covariance_model)

    def scores(self, space: Space, rule: MixtureRule, optimum: Optimum) -> Scores:
        return rule.score(space.items, space.weights, space.covariates)

    def why_collapsed(self) -> str:
        simpler = "" if self.covariance_model in ("EII", "EEI") else "the EEI model, "
        return (
            f"Every start of the {self.covariance_model} model collapsed: a class emptied or its variance fell to "
            "0, as happens with identical answers, or with variables that follow from the others. Try "
            f"{simpler}a smaller k, or lca with items of few values as categories."
        )

    def is_identified(self, model: FiniteMixture, k: int) -> bool:
        return identified_parameters(model, k) == model.n_parameters(k)

    def own_indices(self, space: Space, rule: MixtureRule, n_parameters: int) -> dict[str, Any]:
        return {} if 0 in rule.n_levels else goodness_of_fit(space, rule, n_parameters)

    def blocks(self, model: FiniteMixture, chosen: Chosen, theta: Array) -> list[Block]:
        assert chosen.prepared
        (parameters, coefficients), labels = model.parameters(chosen.rule.k, theta), chosen.labels
        preparation = chosen.prepared.preparation
        blocks = [
            Block("share", parameters.shares, labels),
            *emission_blocks(parameters, preparation, labels),
        ]
        if coefficients is not None and preparation.covariates and model.membership:
            blocks.append(
                coefficient_block(coefficients, preparation.covariates.terms, model.membership.spread, labels)
            )
        return blocks

    def own_tables(
        self, model: FiniteMixture, chosen: Chosen, prediction: Prediction
    ) -> dict[str, pl.DataFrame]:
        rule, posteriors = chosen.rule, prediction.probabilities
        assert isinstance(rule, MixtureRule)
        assert chosen.prepared
        assert posteriors is not None
        if model.emissions.full or len(rule.n_levels) < 2 or model.emissions.second > MAX_RESIDUAL_COLUMNS:
            return {}
        efficiency = 1 / np.mean(chosen.weights**2)
        return {
            "residuals": residual_table(
                model, rule, posteriors, chosen.prepared.preparation.names, efficiency
            )
        }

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

"""A fitted mixture of chains, as the rule that places people."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.latent.chains.moves import log_densities, moves_of
from clusterwise.core.latent.person_mixture import PersonMixtureRule
from clusterwise.core.latent.rule import Probability
from clusterwise.core.panel.panel import Panel
from clusterwise.types import Array


class ChainsRule(PersonMixtureRule):
    rule: Literal["chains"] = "chains"
    chains: list[list[list[list[Probability]]]] = Field(min_length=1)
    """For each channel and class: a row of transitions from each state, then the first state's probabilities."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        for chains in self.arrays:
            n_states = chains.shape[-1]
            if chains.shape != (self.k, n_states + 1, n_states) or not np.allclose(chains.sum(axis=-1), 1):
                raise ValueError(
                    "each class needs probabilities that sum to 1 from each state, and for the first"
                )
        return self

    @cached_property
    def arrays(self) -> list[Array]:
        return [np.array(chains) for chains in self.chains]

    @property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(chains.shape[-1] for chains in self.arrays)

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return n_levels == self.n_levels

    def log_densities(self, panel: Panel) -> tuple[Array, Array]:
        return log_densities(moves_of(panel.values, self.n_levels), self.arrays), np.zeros(len(panel))

    def renumbered(self, new_number: Array) -> Self:
        order = np.argsort(new_number)
        return type(self)(
            membership=np.array(self.membership)[order].tolist(),
            chains=[chains[order].tolist() for chains in self.arrays],
        )

"""Mixtures of Markov chains."""

from typing import Literal

import polars as pl

from clusterwise.core.latent.chains.model import Chains
from clusterwise.core.latent.chains.rule import ChainsRule
from clusterwise.core.latent.estimates import Block, each_class
from clusterwise.core.latent.paths import may_be_identified
from clusterwise.core.latent.person_mixture import PersonMixture
from clusterwise.core.methods.base import Chosen
from clusterwise.core.methods.families import IndexOptions
from clusterwise.core.methods.person_classes import PersonClasses
from clusterwise.core.panel.panel import Panel
from clusterwise.core.rules import Rule
from clusterwise.errors import LimitError
from clusterwise.types import Array

MAX_STATES = 50


class Markov(PersonClasses, IndexOptions):
    """A mixture of first-order Markov chains: types of people who differ in how they move between states."""

    method: Literal["markov"] = "markov"

    title = "a mixture of Markov chains"
    assumes = (
        "Each type of person has its own chances of starting in each state and of moving to each next one. Only the "
        "present state matters for the next, and the chances are the same at all times."
    )
    reads = "states"
    rule_type = ChainsRule

    def details(self) -> list[str]:
        return ["first order", "gaps taken as steps whose state was not seen", *super().details()]

    def courses(self, panel: Panel, rule: Rule | None) -> Chains:
        if (n_states := max(panel.n_levels)) > MAX_STATES:
            raise LimitError(
                f"markov estimates a chance for each pair of states, and takes at most {MAX_STATES}; there are "
                f"{n_states:,}. Merge some, or use pam.",
                "trajectories.method",
            )
        return Chains(panel.values, panel.n_levels, panel.weights)

    def is_identified(self, model: PersonMixture[Chains], k: int) -> bool:
        """Covariates' coefficients are not counted, as each value of theirs brings its own patterns."""
        chains = model.courses
        n_parameters = k - 1 + chains.n_parameters(k)
        return k == 1 or may_be_identified(n_parameters, chains.states.shape[1], chains.n_levels)

    def course_blocks(self, courses: Chains, chosen: Chosen, part: Array) -> list[Block]:
        labels, blocks = chosen.labels, []
        for channel, chains in zip(chosen.channels, courses.matrices(len(labels), part), strict=True):
            states, name = channel.states, [channel.name]
            origins = [state for state in states for _ in states]
            moves = chains[:, :-1].reshape(len(labels), -1)
            blocks += [
                each_class("probability", chains[:, -1], labels, name * len(states), states),
                each_class("transition", moves, labels, name * len(origins), origins, states * len(states)),
            ]
        return blocks

    def tables(self, chosen: Chosen) -> dict[str, pl.DataFrame]:
        """The states lead their columns' categories, so that they are renamed with the rest."""
        tables = super().tables(chosen)
        states = [state for channel in chosen.channels for state in channel.states]
        columns = [tables["estimates"][name].cast(pl.String) for name in ("category", "with")]
        named = [
            column.cast(pl.Enum(list(dict.fromkeys([*states, *column.drop_nulls()])))) for column in columns
        ]
        return tables | {"estimates": tables["estimates"].with_columns(named)}

"""Hidden Markov and latent transition models."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from clusterwise.core.latent.estimates import Block, each_class, emission_blocks
from clusterwise.core.latent.hidden.model import HiddenMarkov
from clusterwise.core.latent.hidden.rule import HiddenMarkovRule
from clusterwise.core.latent.paths import may_be_identified
from clusterwise.core.methods.base import Chosen
from clusterwise.core.methods.families import PanelMethod
from clusterwise.core.methods.latent import LatentMethod
from clusterwise.core.methods.lpa import ModelCode
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space, panel_of
from clusterwise.errors import LimitError
from clusterwise.types import Array

MIN_DEPARTURES = 0.5
MAX_TIMES_APART = 50
"""With a transition matrix for each."""


class Hmm(LatentMethod, PanelMethod):
    """A hidden Markov (latent transition) model: states that are fitted over each person's rows in their order."""

    method: Literal["hmm"] = "hmm"
    model: ModelCode | None = None
    """The covariances of the numeric variables, as in `lpa`; by default EEI."""
    categorical: list[str] | None = None
    """Variables to treat as categories. By default those that `lca` would; with a `model`, no numbers."""
    transitions: Literal["constant", "by_time"] = "constant"
    """One matrix of transitions, or one for each move from a time to the next."""

    title = "a hidden Markov model"
    assumes = (
        "At each time a person is in one state, which alone decides their answers. The next state depends only on "
        "the present one."
    )
    rule_type = HiddenMarkovRule

    @property
    def needs(self) -> Needs:
        named = self.categorical is not None or self.model
        as_categories = tuple(self.categorical or ()) if named else None
        return replace(super().needs, takes_categories=True, numbers_as_categories=as_categories)

    def details(self) -> list[str]:
        moves = "transitions that differ by time" if self.transitions == "by_time" else "constant transitions"
        covariances = f"covariance model {self.model or 'EEI'} for any numeric variables"
        return [
            moves,
            covariances,
            "each row in its likeliest state given all its person's rows",
            *super().details(),
        ]

    def latent_model(self, space: Space, rule: Rule | None = None) -> HiddenMarkov:
        panel, by_time = panel_of(space), self.transitions == "by_time"
        if by_time and (n_times := panel.values.shape[1]) > MAX_TIMES_APART:
            raise LimitError(
                f"Transitions by time take at most {MAX_TIMES_APART} times, and there are {n_times:,}. Use constant.",
                "states.transitions",
            )
        return HiddenMarkov.of(panel, self.model or "EEI", by_time)

    def is_identified(self, model: HiddenMarkov, k: int) -> bool:
        n_levels, n_times = model.emissions.data.n_levels, int(model.lengths.max())
        return k == 1 or 0 in n_levels or may_be_identified(model.n_parameters(k), n_times, n_levels)

    def blocks(self, model: HiddenMarkov, chosen: Chosen, theta: Array) -> list[Block]:
        assert chosen.prepared
        k, labels = chosen.rule.k, chosen.labels
        initial, transitions, own = model.split(k, theta)
        times = (
            [time for time in chosen.times[:-1] for _ in labels] if self.transitions == "by_time" else None
        )
        from_each = transitions.swapaxes(0, 1).reshape(k, -1)
        return [
            Block("share", initial, labels),
            each_class("transition", from_each, labels, None, times, labels * len(transitions)),
            *emission_blocks(model.emissions.parameters(k, own), chosen.prepared.preparation, labels),
        ]

    def tables(self, chosen: Chosen) -> dict[str, pl.DataFrame]:
        """The moves out of a state that nobody is in are wherever EM left them, so they get no interval."""
        tables, model, k = super().tables(chosen), self.latent_model(chosen.space), chosen.rule.k
        estimates, departures = tables["estimates"], model.departures(k, model.theta_of(chosen.rule))
        unseen = np.zeros(len(estimates), bool)
        unseen[(estimates["parameter"] == "transition").to_numpy()] = (departures.T < MIN_DEPARTURES).repeat(
            k
        )
        blanked = pl.when(~pl.Series(unseen)).then(pl.col("se", "ci_low", "ci_high"))
        return tables | {
            "estimates": estimates.with_columns(blanked, boundary=pl.col("boundary") | pl.Series(unseen))
        }

"""A fitted hidden Markov model, as the rule that gives each of a person's rows its state."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.latent.hidden.forward_backward import smooth, steps_within
from clusterwise.core.latent.parameters import log_densities
from clusterwise.core.latent.rule import MixtureRule, Probability
from clusterwise.core.panel.panel import Panel
from clusterwise.core.rules import PanelRule, Prediction
from clusterwise.types import Array


class HiddenMarkovRule(PanelRule):
    """A row gets its likeliest state, given all of its person's rows."""

    rule: Literal["hidden_markov"] = "hidden_markov"
    emissions: MixtureRule
    """Its shares are those of all steps."""
    initial: list[Probability]
    transitions: list[list[list[Probability]]] = Field(min_length=1)
    """One matrix, or one for each move. Later moves use the last."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        transitions = np.array(self.transitions)
        if len(self.initial) != self.k or transitions.shape[1:] != (self.k, self.k):
            raise ValueError("each state needs a first probability, and a transition to each state")
        if not np.allclose(np.append(transitions.sum(axis=2), sum(self.initial)), 1):
            raise ValueError("the first probabilities, and the transitions from a state, must sum to 1")
        return self

    @property
    def k(self) -> int:
        return self.emissions.k

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return self.emissions.suits(n_levels)

    def predict_panel(self, panel: Panel) -> Prediction:
        """A row's distance is that of a mixture's row, from the state that it fits best on its own."""
        within, parameters = steps_within(panel.lengths, panel.values.shape[1]), self.emissions.arrays
        logs = log_densities(parameters, panel.values[within], self.emissions.n_levels)
        found = smooth(
            logs, panel.lengths, np.ones(len(panel)), np.array(self.initial), np.array(self.transitions)
        )
        posteriors, rows = found.posteriors[panel.observed[within]], panel.values[panel.observed]
        alone = self.emissions.score(rows, np.ones(len(rows))).prediction
        return Prediction(posteriors.argmax(axis=1), alone.distances, posteriors)

    def renumbered(self, new_number: Array) -> Self:
        order = np.argsort(new_number)
        return type(self)(
            emissions=self.emissions.renumbered(new_number),
            initial=np.array(self.initial)[order].tolist(),
            transitions=np.array(self.transitions)[:, order][:, :, order].tolist(),
        )

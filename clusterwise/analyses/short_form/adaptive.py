"""How many questions it takes, when each is chosen for the respondent."""

import numpy as np

from clusterwise.analyses.short_form.result import Adaptive
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.types import Array

STOP_AT = 0.9
MAX_VARIABLES = 100


def interviews(
    model: StatesModel, raw: Array, values: Array, labels: Array, stop_at: float = STOP_AT
) -> Adaptive:
    """Replays these respondents, whose answers are given as `Preparation.read` gives them."""
    costs = np.array([len(variable.items) for variable in model.preparation.variables])
    asked, guesses = np.zeros(raw.shape, np.bool_), np.zeros(len(raw), np.int64)
    going = np.arange(len(raw))
    while len(going):
        own_raw, own_values = (np.where(asked[going], cells[going], np.nan) for cells in (raw, values))
        if model.preparation.within_row:
            own_values = model.preparation.transform(own_raw)
        probabilities, gains = model.weigh(own_raw, own_values, wants_gains=True)
        guesses[going] = probabilities.argmax(axis=1)
        goes_on = (probabilities.max(axis=1) < stop_at) & ~asked[going].all(axis=1)
        choices = np.where(asked[going], -1, gains / costs).argmax(axis=1)
        going = going[goes_on]
        asked[going, choices[goes_on]] = True
    return Adaptive(
        stop_at=stop_at,
        mean_questions=(asked @ costs).mean(),
        accuracy=(guesses == labels).mean(),
        n=len(raw),
    )

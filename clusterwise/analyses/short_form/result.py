"""The result of a `short_form` job. Lists by state follow the order of the labels."""

from clusterwise.result import Result
from clusterwise.types import Figure, Record


class Step(Record):
    """The form of one length, judged on people who were left out of choosing and fitting it."""

    items: int
    variable: str
    """The question that this length adds."""
    accuracy: float
    standard_error: float
    by_state: list[Figure]
    """The share of each state's members that the form gives back to it."""


class Adaptive(Record):
    """Asking the full model's `next_question` until one state is likely enough, tried on the fitted rows."""

    stop_at: float
    mean_questions: float
    accuracy: float
    n: int


class ShortForm(Record):
    variables: list[str]
    accuracy: float
    """Agreement with the full model, cross-validated with the choice of questions inside each fold."""
    standard_error: float
    by_state: list[Figure]
    baseline: float
    """The accuracy of always guessing the largest state."""
    n_questions: int
    """How many the full model asks."""
    folds: int
    steps: list[Step]
    adaptive: Adaptive | None
    model_id: str | None = None


class ShortFormResult(Result):
    short_form: ShortForm

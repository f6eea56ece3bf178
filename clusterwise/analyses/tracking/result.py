"""The result of a `tracking` job. Lists by state follow the order of the labels."""

from clusterwise.result import Result
from clusterwise.types import Figure, Record


class Share(Record):
    size: int
    share: float
    ci_low: float
    ci_high: float
    """Wilson's 95% interval, on the effective sample size."""
    fitted: Figure
    """The share that the model gave this state in the data that it was fitted on."""
    p: Figure
    """For no change in this share, with Holm's adjustment over the states."""


class Movement(Record):
    """How a variable's answers changed inside the states."""

    variable: str
    shift: float
    """The root mean square change of the states' means, in SDs, less what sampling alone would give."""
    mean_change: Figure
    """The same changes averaged with their signs; null for categories."""
    moved: bool


class Wave(Record):
    """What cannot be tested is null: a model of known centres has no fitted data to compare with."""

    n: int
    shares: list[Share]
    p_shares: Figure
    """For no change from the fitted shares, counting the sampling error of both."""
    still_fits: bool | None
    """False if people no longer look like their states, whatever the shares."""
    shift: Figure
    """Over all variables. `still_fits` is false once this is clearly above 0.15."""
    spread: Figure
    """The scatter of people round their states' fitted means, over what it was. False once clearly above 1.15."""
    far_share: Figure
    """The share who are `far`; it was about 1% in the fit."""
    moved: list[str]
    variables: list[Movement]
    """From the largest shift."""


class Tracking(Wave):
    groups: dict[str, Wave] = {}
    """For each value of `by`."""


class TrackingResult(Result):
    tracking: Tracking

"""What scoring says of a person, by either kind of model of trajectories."""

from typing import Any

import numpy as np
import polars as pl

from clusterwise.core.fitting.clustering import label_series
from clusterwise.core.rules import Prediction
from clusterwise.core.stages.scoring import Assignment
from clusterwise.types import Array, Figure

_PROBABILITY = "trajectory_probability_"


class TrajectoryAssignment(Assignment):
    """The outcome for one row: its own state, and the trajectory of the person whose row it is."""

    id: str | None = None
    trajectory: str | None = None
    trajectory_probabilities: dict[str, float] = {}
    """For likelihood methods."""
    trajectory_distance: Figure = None
    """To the nearest sequence of the model, over the stretch that was compared."""
    length: int | None = None
    """How many positions the person's sequence has."""
    finished: bool | None = None
    """False if the trajectory is an early guess, from the same stretch of each medoid."""
    accuracy: Figure = None
    """How often an early guess at this length was right on the fitted data."""


def trajectory_columns(found: Prediction, labels: list[str]) -> list[pl.Series]:
    probabilities: Array = np.empty(0) if found.probabilities is None else found.probabilities.T
    return [
        label_series("trajectory", found.labels, labels),
        *(pl.Series(f"{_PROBABILITY}{c + 1}", p, nan_to_null=True) for c, p in enumerate(probabilities)),
        pl.Series("trajectory_distance", found.distances, nan_to_null=True),
    ]


def trajectory_assignment(outcome: dict[str, Any], labels: list[str]) -> TrajectoryAssignment:
    """From one row of scores."""
    shares = {label: outcome.get(f"{_PROBABILITY}{c + 1}") for c, label in enumerate(labels)}
    known = {label: share for label, share in shares.items() if share is not None}
    return TrajectoryAssignment(**outcome, trajectory_probabilities=known)

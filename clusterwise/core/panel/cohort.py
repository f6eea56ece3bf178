"""The people of a job: who takes part, and why the others do not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.person_times import PersonTimes
from clusterwise.errors import InputError
from clusterwise.types import Array


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """Those who take part, in the order in which they first appear."""

    ids: pl.Series
    weights: Array
    """(n,) in proportion to the given ones, with 1 for the largest."""
    everyone: pl.DataFrame
    """`id`, `excluded` and the given `weight` of each person in the input."""
    n_rows_used: int
    times: list[str]
    """A label for each position."""
    layout: PanelLayout
    design: Array
    """(n, q) of the layout's covariates."""
    decisions: list[str]
    warnings: list[str]

    @cached_property
    def used(self) -> Array:
        """(n,) their positions among everyone."""
        return np.flatnonzero(self.everyone["excluded"].is_null().to_numpy())


def people(count: int) -> str:
    return f"{count:,} {'person' if count == 1 else 'people'}"


def left_out(found: PersonTimes) -> list[str]:
    return [f"Left out {people(count)}: {reason}." for reason, count in found.people.counts().items()]


def taking_part(found: PersonTimes, design: Array) -> dict[str, Any]:
    """The fields of a Cohort that say who is in it."""
    used = found.people.kept
    if used.sum() < 2:
        raise InputError(
            " ".join(["Trajectories need at least two people.", *left_out(found), *found.warnings]), "data"
        )
    weights = found.people.weights
    return {
        "design": design,
        "ids": found.ids.filter(used),
        "weights": weights[used] / weights[used].max(),
        "everyone": pl.DataFrame([found.ids, found.people.excluded(), pl.Series("weight", weights)]),
        "n_rows_used": int(found.rows_of_person[used].sum()),
    }

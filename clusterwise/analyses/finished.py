"""The states of a finished job, rebuilt from what it stored."""

from dataclasses import dataclass

import polars as pl

from clusterwise.core.methods.base import Method
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import Prepared, prepare
from clusterwise.core.rules import NOISE, Rule
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.table.table import Table
from clusterwise.types import Array


@dataclass(frozen=True)
class FinishedStates:
    prepared: Prepared
    method: Method
    rule: Rule
    labels: Array
    """(n,) for the prepared rows."""
    posteriors: Array | None

    @classmethod
    def of(
        cls, table: Table, data: DataOptions, method: Method, model: StatesModel, observations: pl.DataFrame
    ) -> "FinishedStates":
        prepared, k = prepare(table, data, method.needs), model.rule.k
        labels = cluster_numbers(observations["state"], k)[prepared.used]
        posteriors = None
        if method.has_likelihood:
            posteriors = observations.select(f"probability_{c + 1}" for c in range(k)).to_numpy()[
                prepared.used
            ]
        return cls(prepared, method, model.rule, labels, posteriors)


def cluster_numbers(names: pl.Series, k: int) -> Array:
    """An Enum of labels as numbers from 0, with NOISE for noise and for those left out."""
    numbers = names.to_physical().cast(pl.Int64).fill_null(k)
    return numbers.set(numbers >= k, NOISE).to_numpy()

"""A finished job's clusters, rebuilt from what it stored. Follow-ups read its tables only through these."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from clusterwise.core.methods.base import Method
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.preparation import Preparation
from clusterwise.core.prepare.prepared import Prepared, prepare
from clusterwise.core.prepare.variables import TableCells
from clusterwise.core.rules import Rule
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.result import cluster_numbers, sequence_codes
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
    has_every_category: bool
    """False once erasure has taken the last row with one, so that the table no longer poses the fitted problem."""

    @classmethod
    def of(
        cls, table: Table, data: DataOptions, method: Method, model: StatesModel, observations: pl.DataFrame
    ) -> "FinishedStates":
        prepared, k = prepare(table, data, method.needs), model.rule.k
        labels = cluster_numbers(observations["state"], k)[prepared.used]
        posteriors = _posteriors(observations, k)
        has_every_category = _shape(prepared.preparation) == _shape(model.preparation)
        if not has_every_category:
            raw, values = (cells[prepared.used] for cells in model.preparation.read(TableCells(table)))
            prepared = replace(prepared, preparation=model.preparation, raw=raw, values=values)
        posteriors = None if posteriors is None else posteriors[prepared.used]
        return cls(prepared, method, model.rule, labels, posteriors, has_every_category)

    @property
    def persons(self) -> Array:
        """(n,) each prepared row's."""
        return np.arange(len(self.labels)) if self.prepared.persons is None else self.prepared.persons


@dataclass(frozen=True)
class FinishedTrajectories:
    """The people who were clustered, in the order of their ids."""

    ids: pl.Series
    labels: Array
    weights: Array
    paths: Array | None
    """(n, positions) the states, with -1 after a sequence's end. None for a method that needs no states."""
    posteriors: Array | None

    @classmethod
    def of(cls, tables: Mapping[str, pl.DataFrame], k: int) -> "FinishedTrajectories":
        people, paths = tables["subjects"].drop_nulls("trajectory").sort("id"), None
        if "sequences" in tables:
            paths = sequence_codes(tables["sequences"].sort("id"))
        labels = cluster_numbers(people["trajectory"], k)
        return cls(people["id"], labels, people["weight"].to_numpy(), paths, _posteriors(people, k))


def _shape(preparation: Preparation) -> tuple[tuple[int, ...], int]:
    return preparation.n_levels, len(preparation.covariates.terms) if preparation.covariates else 0


def _posteriors(members: pl.DataFrame, k: int) -> Array | None:
    names = [f"probability_{number + 1}" for number in range(k)]
    return members.select(names).to_numpy() if names[0] in members else None

"""A fitted trajectory model as versioned JSON: raw rows to states, and states to a trajectory."""

import math
from collections.abc import Container, Mapping
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from clusterwise.core.distances.catalogue import AnySequenceDistance
from clusterwise.core.fitting.clustering import label_series
from clusterwise.core.methods.base import MAX_K, Label
from clusterwise.core.methods.catalogue import TrajectoryRule
from clusterwise.core.panel.channels import Channel, combined, sizes_of
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.newcomers import Newcomers, from_long, from_wide
from clusterwise.core.panel.panel import panel_of_states
from clusterwise.core.panel.person_times import MAX_LENGTH
from clusterwise.core.panel.sequences import ENDED, lengths_of, widened
from clusterwise.core.prepare.variables import Cells, RecordCells, TableCells, places_of
from clusterwise.core.rules import NearestRule, PanelRule, Prediction
from clusterwise.core.stages.scoring import (
    Assignment,
    Records,
    ScoringModel,
    error_column,
    record_ids,
    row_column,
)
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.trajectories.assignment import (
    TrajectoryAssignment,
    trajectory_assignment,
    trajectory_columns,
)
from clusterwise.core.stages.trajectories.early import guess_early
from clusterwise.table.table import Column, Reading, Table
from clusterwise.types import Array, Stage

FINISHED = Reading(name="sequence_finished", type="number")
Share = Annotated[float, Field(ge=0, le=1 + 1e-9)]


class TrajectoryModel(ScoringModel):
    kind: Literal["trajectories"] = "trajectories"
    labels: list[Label] = Field(min_length=1, max_length=MAX_K)
    shares: list[Share]
    layout: PanelLayout
    states: list[str] = Field(min_length=1)
    """A sequence holds places in this list, its length for a gap, and -1 after the end."""
    given_states: list[str] | None = Field(None, exclude_if=lambda states: states is None)
    """What the cells say for each of `states`, where those were given and have been named since."""
    states_model: StatesModel | None = None
    """Where the states were estimated."""
    distance: AnySequenceDistance
    rule: TrajectoryRule
    medoids: list[
        Annotated[list[Annotated[int, Field(ge=-1, lt=2**31)]], Field(min_length=1, max_length=MAX_LENGTH)]
    ]
    unequal_lengths: bool = False
    early_accuracy: dict[Annotated[int, Field(ge=1, le=MAX_LENGTH)], Share] = {}
    """By position."""

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        if self.given_states and len(self.given_states) != len(self.states):
            raise ValueError("given_states must hold one for each of states")
        if {len(self.labels), len(set(self.labels)), len(self.shares), len(self.medoids)} != {self.rule.k}:
            raise ValueError(
                f"the model needs {self.rule.k} different labels, with a share and a medoid for each"
            )
        if len(set(self.states)) < len(self.states):
            raise ValueError("states must differ from each other")
        if self.states_model and self.states[: len(self.states_model.labels)] != self.states_model.labels:
            raise ValueError("states must begin with the labels of states_model")
        if self.layout.channels and math.prod(sizes_of(self.layout.channels)) != len(self.states):
            raise ValueError("states must be the combinations of the channels' states")
        if bool(self.states_model) == bool(self.layout.columns):
            raise ValueError("the states must come either from states_model or from layout.columns")
        nearest = (
            self.rule if isinstance(self.rule, NearestRule) else NearestRule.of(np.array(self.medoids[:1]))
        )
        if nearest.reach is not None or {len(medoid) for medoid in self.medoids} != {
            len(nearest.prototypes[0])
        }:
            raise ValueError(
                "the medoids and the rule's prototypes must have one length, and the rule no reach"
            )
        if isinstance(self.rule, PanelRule) and not self.rule.suits(
            tuple(len(c.states) for c in self._channels)
        ):
            raise ValueError("the rule must be for as many states as there are")
        if isinstance(self.rule, PanelRule) and not self.rule.takes(self.layout.n_covariates):
            raise ValueError("the rule needs a coefficient for each term of the covariates")
        codes = np.concatenate([nearest.points, self.medoids])
        resumes = (codes[:, :-1] == ENDED) & (codes[:, 1:] != ENDED)
        if (
            not np.isin(codes, np.arange(ENDED, len(self.states) + 1)).all()
            or resumes.any()
            or ENDED in codes[:, 0]
        ):
            raise ValueError("a sequence must hold one or more places in states, and then only -1")
        return self

    @property
    def _channels(self) -> list[Channel]:
        return self.layout.channels or [Channel(name="state", states=self.given_states or self.states)]

    def renamed(self, stage: Stage, labels: list[str]) -> Self:
        if stage == "trajectories":
            return self.model_copy(update={"labels": labels})
        states = [*labels, *self.states[len(labels) :]]
        if self.states_model is None:
            return self.model_copy(
                update={"states": states, "given_states": self.given_states or self.states}
            )
        return self.model_copy(
            update={"states": states, "states_model": self.states_model.renamed(stage, labels)}
        )

    def _assign(self, rows: Records, columns: Mapping[str, Column]) -> list[TrajectoryAssignment]:
        own = self.states_model.assign(rows, columns) if self.states_model else [Assignment()] * len(rows)
        cells = RecordCells(
            rows, {row: outcome.error for row, outcome in enumerate(own) if outcome.error}, columns
        )
        ids = record_ids(rows, self.layout.id)
        estimated = pl.Series([outcome.state for outcome in own], dtype=pl.String)
        found = self._outcomes(cells, ids, estimated, {name for row in rows for name in row})
        pairs = zip(own, found.with_columns(ids).iter_rows(named=True), strict=True)
        return [trajectory_assignment(dict(outcome) | more, self.labels) for outcome, more in pairs]

    def _score(self, table: Table) -> pl.DataFrame:
        # Long data cannot do without its ids.
        ids = table.ids(
            self.layout.id if self.layout.time or self.layout.id in table.cells.columns else table.usual("id")
        )
        own = pl.DataFrame([row_column(table.n_rows), ids])
        if not table.n_rows:
            return own
        cells, estimated = TableCells(table), pl.Series(dtype=pl.String)
        if self.states_model:
            own = self.states_model.score(table).with_columns(ids)
            cells.faults.update(own.select(pl.col("row") - 1, "error").drop_nulls().iter_rows())
            own, estimated = own.drop("error"), own["state"].cast(pl.String)
        return own.hstack(self._outcomes(cells, ids, estimated, table.cells.columns))

    def _outcomes(
        self, cells: Cells, ids: pl.Series, estimated: pl.Series, given: Container[str]
    ) -> pl.DataFrame:
        """For each row, the fields that a TrajectoryAssignment adds, and a given state."""
        layout, own = self.layout, []
        said_finished = cells.numbers(FINISHED) if FINISHED.name in given else np.full(len(ids), np.nan)
        if layout.time is None:
            people = from_wide(layout, cells, len(ids), self.given_states or self.states, given)
        else:
            if self.states_model:
                codes = places_of(estimated, self.states)
            else:
                given_codes = [
                    cells.positions(*pair)
                    for pair in zip(layout.columns, [c.states for c in self._channels], strict=True)
                ]
                codes = combined(np.column_stack(given_codes), self._channels)
                own.append(label_series("state", codes, self.states))
            people = from_long(layout, layout.time, cells, ids, codes, len(self.states))
        person = pl.Series(people.person_of_row).replace(EMPTY, None)
        found = self._predict(people, self._finished(people, said_finished))
        return pl.DataFrame(
            [*own, *(column.gather(person) for column in found), error_column(cells, len(ids))]
        )

    def _finished(self, people: Newcomers, said: Array) -> Array:
        """Whether a short sequence is over cannot be seen from it. Unless the caller says, it is over only if
        fitted ones ended early too and somebody else in this batch has reached the end."""
        is_full = lengths_of(people.codes) >= len(self.medoids[0])
        told = np.full(len(is_full), np.nan)
        has_person = people.person_of_row != EMPTY
        np.fmax.at(told, people.person_of_row[has_person], said[has_person])
        return is_full | np.where(np.isnan(told), self.unequal_lengths and is_full.any(), told > 0)

    def _predict(self, people: Newcomers, finished: Array) -> list[pl.Series]:
        codes = people.codes
        medoids, lengths = np.array(self.medoids, np.int32), lengths_of(codes)
        found = Prediction.blank(len(codes), self.rule.k if isinstance(self.rule, PanelRule) else None)
        some = lengths > 0
        whole, begun = finished & some, ~finished & some
        if isinstance(self.rule, PanelRule):
            if some.any():
                panel = panel_of_states(codes[some], self._channels, people.design[some])
                found.put(some, self.rule.predict_panel(panel))
        elif whole.any():
            found.put(whole, self.rule.predict(widened(codes[whole], medoids.shape[1]), self.distance))
        accuracy = np.full(len(codes), np.nan)
        for length in np.unique(lengths[begun]).tolist():
            group = begun & (lengths == length)
            if found.probabilities is None:
                labels, to_each = guess_early(
                    codes[group, :length], medoids, np.array(self.shares), self.distance
                )
                found.put(group, Prediction(labels, to_each.min(axis=1)))
            measured = max((position for position in self.early_accuracy if position <= length), default=0)
            accuracy[group] = self.early_accuracy.get(measured, np.nan)
        return [
            *trajectory_columns(found, self.labels),
            pl.Series("length", lengths),
            pl.Series("finished", finished),
            pl.Series("accuracy", accuracy, nan_to_null=True),
        ]


def sequence_distances(tables: Mapping[str, pl.DataFrame], model: TrajectoryModel) -> tuple[pl.Series, Array]:
    """The ids of a job's people, in input order, and the distances between them."""
    sequences = tables["sequences"]
    codes = sequences.select(pl.col("^state_[0-9]+$").to_physical().cast(pl.Int32).fill_null(ENDED))
    matrix = model.distance.matrix(codes.to_numpy(order="c"))
    # As float64, the digits that float32 lacks would show as noise.
    rounded = pl.Series(matrix.ravel()).cast(pl.Float64).round_sig_figs(7)
    return sequences["id"], rounded.to_numpy().reshape(matrix.shape)

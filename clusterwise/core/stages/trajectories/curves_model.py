"""A fitted model of curves as versioned JSON."""

from collections.abc import Mapping
from typing import Literal, Self

import polars as pl
from pydantic import model_validator

from clusterwise.core.methods.catalogue import TrajectoryRule
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.newcomers import measured_newcomers
from clusterwise.core.prepare.preparation import Preparation
from clusterwise.core.prepare.variables import Cells, RecordCells, TableCells
from clusterwise.core.rules import PanelRule
from clusterwise.core.stages.scoring import Records, ScoringModel, error_column, record_ids, row_column
from clusterwise.core.stages.trajectories.assignment import (
    TrajectoryAssignment,
    trajectory_assignment,
    trajectory_columns,
)
from clusterwise.table.table import Column, Table
from clusterwise.types import Stage


class CurvesModel(ScoringModel):
    """A person's rows, finished or not, to a trajectory."""

    kind: Literal["curves"] = "curves"
    layout: PanelLayout
    own_times: bool
    preparation: Preparation
    rule: TrajectoryRule

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        if not isinstance(self.rule, PanelRule) or not self.rule.suits(self.preparation.n_levels):
            raise ValueError("the rule must be one for a panel of the preparation's variables")
        if not self.rule.takes(self.layout.n_covariates):
            raise ValueError("the rule needs a coefficient for each term of the covariates")
        if not len(set(self.labels)) == len(self.labels) == self.rule.k or self.layout.time is None:
            raise ValueError(f"the model needs {self.rule.k} different labels, and a layout with a time")
        return self

    def renamed(self, stage: Stage, labels: list[str]) -> Self:
        return self.model_copy(update={"labels": labels}) if stage == "trajectories" else self

    def _assign(self, rows: Records, columns: Mapping[str, Column]) -> list[TrajectoryAssignment]:
        found = self._outcomes(RecordCells(rows, columns=columns), record_ids(rows, self.layout.id))
        return [trajectory_assignment(outcome, self.labels) for outcome in found.iter_rows(named=True)]

    def _score(self, table: Table) -> pl.DataFrame:
        return self._outcomes(TableCells(table), table.ids(self.layout.id)).insert_column(
            0, row_column(table.n_rows)
        )

    def _outcomes(self, cells: Cells, ids: pl.Series) -> pl.DataFrame:
        assert isinstance(self.rule, PanelRule)
        values, n_levels = self.preparation.read(cells)[1], self.preparation.n_levels
        panel, people = measured_newcomers(self.layout, cells, ids, values, n_levels, self.own_times)
        found = []
        if len(panel):
            found = trajectory_columns(self.rule.predict_panel(panel), self.labels)
            found.append(pl.Series("length", panel.observed.sum(axis=1)))
        person = pl.Series(people.person_of_row).replace(EMPTY, None)
        return pl.DataFrame(
            [ids, *(column.gather(person) for column in found), error_column(cells, len(ids))]
        )

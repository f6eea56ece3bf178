"""A fitted states model as versioned JSON. It is the only way that rows are scored."""

from collections.abc import Callable, Mapping
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from clusterwise.core.distances.catalogue import AnyRowDistance
from clusterwise.core.fitting.clustering import NOISE_LABEL, label_series
from clusterwise.core.methods.catalogue import StatesRule
from clusterwise.core.numerics.moments import weighted_quantile
from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.newcomers import measured_newcomers
from clusterwise.core.prepare.preparation import Preparation
from clusterwise.core.prepare.variables import Cells, RecordCells, TableCells
from clusterwise.core.rules import NOISE, NearestRule, PanelRule, Prediction
from clusterwise.core.stages.scoring import Assignment, Records, ScoringModel, error_column, record_ids
from clusterwise.core.stages.states.fit import LEFT_OUT, States
from clusterwise.table.table import Column, Table
from clusterwise.types import Array, Figure, Stage

FAR_QUANTILE = 0.99


class StatesModel(ScoringModel):
    kind: Literal["states"] = "states"
    id_column: str | None = None
    preparation: Preparation
    distance: AnyRowDistance
    rule: StatesRule
    far_distance: Figure = None
    layout: PanelLayout | None = Field(None, exclude_if=lambda layout: layout is None)
    """For a rule that takes each person's rows together."""

    @classmethod
    def of(cls, states: States) -> "StatesModel":
        clustering = states.clustering
        spread = weighted_quantile(clustering.prediction.distances, clustering.space.weights, FAR_QUANTILE)
        return cls(
            method=clustering.method.method,
            labels=clustering.names,
            id_column=states.prepared.data.id,
            preparation=states.prepared.preparation,
            distance=clustering.space.distance,
            rule=clustering.rule,
            layout=states.problem.layout,
            # Where every fitted row is a prototype, each is at distance 0 from one.
            far_distance=spread
            or weighted_quantile(clustering.medoids.distances, clustering.space.weights, FAR_QUANTILE),
        )

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        if len(set(self.labels)) != len(self.labels) or len(self.labels) != self.rule.k:
            raise ValueError(f"the model needs {self.rule.k} different labels")
        if not self.rule.suits(self.preparation.n_levels) or not self.distance.suits(
            self.preparation.n_levels
        ):
            raise ValueError("the clusters, the distance and the preparation must have the same variables")
        if isinstance(self.rule, PanelRule) and not (self.layout and self.layout.time):
            raise ValueError("this rule needs a layout with a time")
        return self

    def renamed(self, stage: Stage, labels: list[str]) -> Self:
        return self.model_copy(update={"labels": labels}) if stage == "states" else self

    def predict(self, cells: Cells, ids: Callable[[], pl.Series]) -> tuple[Prediction, Array]:
        """Rows in `cells.faults` get LEFT_OUT. Also gives the (n, d) mask of missing cells."""
        raw, values = self.preparation.read(cells)
        faulty = list(cells.faults)
        values[faulty] = 0
        if isinstance(self.rule, PanelRule):
            prediction = self._predict_people(self.rule, cells, ids(), values)
        else:
            prediction = self.rule.predict(values, self.distance)
        for row in np.flatnonzero(~np.isfinite(prediction.distances)).tolist():
            cells.faults.setdefault(row, "These answers cannot be compared with any cluster.")
        faulty = list(cells.faults)
        prediction.labels[faulty], prediction.distances[faulty] = LEFT_OUT, np.nan
        if prediction.probabilities is not None:
            prediction.probabilities[faulty] = np.nan
        return prediction, np.isnan(raw)

    def _predict_people(self, rule: PanelRule, cells: Cells, ids: pl.Series, values: Array) -> Prediction:
        assert self.layout
        panel, people = measured_newcomers(self.layout, cells, ids, values, self.preparation.n_levels, False)
        n, rows = len(values), people.codes[panel.observed]
        labels, distances, probabilities = (
            np.zeros(n, np.int64),
            np.full(n, np.nan),
            np.full((n, rule.k), np.nan),
        )
        if len(rows):
            found = rule.predict_panel(panel)
            labels[rows], distances[rows], probabilities[rows] = (
                found.labels,
                found.distances,
                found.probabilities,
            )
        return Prediction(labels, distances, probabilities)

    def _assign(self, rows: Records, columns: Mapping[str, Column]) -> list[Assignment]:
        cells = RecordCells(rows, columns=columns)
        prediction, missing = self.predict(cells, lambda: record_ids(rows, self.id_column))
        names, assignments = self.preparation.names, []
        for row, (number, distance) in enumerate(
            zip(prediction.labels.tolist(), prediction.distances.tolist(), strict=True)
        ):
            if number == LEFT_OUT:
                assignments.append(Assignment(error=cells.faults[row]))
                continue
            certain = [float(other == number) for other in range(len(self.labels))]
            shares = certain if prediction.probabilities is None else prediction.probabilities[row].tolist()
            assignments.append(
                Assignment(
                    state=NOISE_LABEL if number == NOISE else self.labels[number],
                    probabilities=dict(zip(self.labels, shares, strict=True)),
                    distance=distance,
                    far=None
                    if self.far_distance is None
                    else number == NOISE or distance > self.far_distance,
                    missing=[name for name, absent in zip(names, missing[row], strict=True) if absent],
                )
            )
        return assignments

    def _score(self, table: Table) -> pl.DataFrame:
        cells = TableCells(table)
        ids = table.ids(
            self.id_column if self.layout or self.id_column in table.cells.columns else table.usual("id")
        )
        prediction, _ = self.predict(cells, lambda: ids)
        has_noise = isinstance(self.rule, NearestRule) and self.rule.reach is not None
        distances = pl.Series("distance", prediction.distances, nan_to_null=True)
        probabilities = np.empty((0, 0)) if prediction.probabilities is None else prediction.probabilities.T
        return pl.DataFrame(
            [
                pl.int_range(1, table.n_rows + 1, eager=True).alias("row"),
                ids,
                label_series("state", prediction.labels, self.labels, has_noise),
                *(
                    pl.Series(f"probability_{i + 1}", p, nan_to_null=True)
                    for i, p in enumerate(probabilities)
                ),
                distances,
                (distances > pl.Series([self.far_distance], dtype=pl.Float64)).alias("far"),
                error_column(cells, table.n_rows),
            ]
        )

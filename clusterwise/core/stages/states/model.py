"""A fitted states model as versioned JSON. It is the only way that rows are scored."""

from collections.abc import Callable, Mapping
from functools import cached_property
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
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.prepare.variables import (
    MAX_VALUE,
    Cells,
    RecordCells,
    TableCells,
    blame,
    read_variables,
)
from clusterwise.core.rules import NOISE, NearestRule, PanelRule, Prediction
from clusterwise.core.space import Space
from clusterwise.core.stages.mistyped import mistyped_names
from clusterwise.core.stages.scoring import (
    Assignment,
    Records,
    ScoringModel,
    error_column,
    record_ids,
    row_column,
)
from clusterwise.core.stages.states.answers import AnswerSummary
from clusterwise.core.stages.states.fit import LEFT_OUT, States
from clusterwise.core.stages.states.partial import Completer
from clusterwise.table.table import Column, Table
from clusterwise.types import Array, Figure, Stage

FAR_QUANTILE = 0.99


class StatesModel(ScoringModel):
    kind: Literal["states"] = "states"
    id_column: str | None = None
    frequency_column: str | None = Field(None, exclude_if=lambda name: name is None)
    """That which counted identical rows, and will in a later wave."""
    preparation: Preparation
    distance: AnyRowDistance
    rule: StatesRule
    far_distance: Figure = None
    layout: PanelLayout | None = Field(None, exclude_if=lambda layout: layout is None)
    """For a rule that takes each person's rows together."""
    answers: AnswerSummary | None = None

    @classmethod
    def of(cls, states: States) -> "StatesModel":
        clustering = states.clustering
        spread = weighted_quantile(clustering.prediction.distances, clustering.space.weights, FAR_QUANTILE)
        model = cls(
            method=clustering.method.method,
            labels=clustering.names,
            id_column=states.prepared.data.id,
            frequency_column=states.prepared.data.frequency,
            preparation=states.prepared.preparation,
            distance=clustering.space.distance,
            rule=clustering.rule,
            layout=states.problem.layout,
            # Where every fitted row is a prototype, each is at distance 0 from one.
            far_distance=spread
            or weighted_quantile(clustering.medoids.distances, clustering.space.weights, FAR_QUANTILE),
        )
        return model.summarized(states.prepared, clustering.prediction.labels[states.item_of_row])

    def summarized(self, prepared: Prepared, labels: Array) -> Self:
        """With a summary of the fitted rows, whose states by this model's rule are `labels`."""
        if isinstance(self.rule, PanelRule):  # a row's answers alone do not decide its state
            return self
        answers, n_levels = self.preparation.answers(prepared.raw, prepared.values), self.preparation.n_levels
        summary = AnswerSummary.of(answers, n_levels, labels, prepared.weights, prepared.persons, self.rule.k)
        return self.model_copy(update={"answers": summary})

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        if len(set(self.labels)) != len(self.labels) or len(self.labels) != self.rule.k:
            raise ValueError(f"the model needs {self.rule.k} different labels")
        if not self.rule.suits(self.preparation.n_levels) or not self.distance.suits(
            self.preparation.n_levels
        ):
            raise ValueError("the clusters, the distance and the preparation must have the same variables")
        if self.rule.n_covariates != len(
            self.preparation.covariates.terms if self.preparation.covariates else []
        ):
            raise ValueError("the clusters and the preparation must have the same covariates")
        if isinstance(self.rule, PanelRule) and not (self.layout and self.layout.time):
            raise ValueError("this rule needs a layout with a time")
        if self.answers and not self.answers.suits(self.rule.k, self.preparation.n_levels):
            raise ValueError("the summary of the answers must have the model's states and variables")
        return self

    def renamed(self, stage: Stage, labels: list[str]) -> Self:
        return self.model_copy(update={"labels": labels}) if stage == "states" else self

    def predict(
        self, cells: Cells, ids: Callable[[], pl.Series] | None = None, wants_probabilities: bool = False
    ) -> tuple[Prediction, Array]:
        """Rows in `cells.faults` get LEFT_OUT. Also gives the (n, d) mask of missing cells. A panel needs `ids`."""
        raw, values = self.preparation.read(cells)
        faulty = list(cells.faults)
        values[faulty] = 0
        if isinstance(self.rule, PanelRule):
            assert ids
            prediction = self._predict_people(self.rule, cells, ids(), values)
        else:
            ones, covariates = np.ones(len(values)), self.preparation.covariates
            design = covariates.design(cells) if covariates else None
            prediction = self.rule.predict_space(Space(values, ones, ones, self.distance, covariates=design))
        blame(cells, ~np.isfinite(prediction.distances), "These answers cannot be compared with any cluster.")
        faulty = list(cells.faults)
        prediction.labels[faulty], prediction.distances[faulty] = LEFT_OUT, np.nan
        if prediction.probabilities is not None:
            prediction.probabilities[faulty] = np.nan
        missing = np.isnan(raw)
        partial = np.flatnonzero(missing.any(axis=1) & (prediction.labels >= 0))
        if self.answers is None or not self.rule.needs_every_answer or not len(partial):
            return prediction, missing
        probabilities = prediction.probabilities
        # Where the fit itself placed partial rows by the nearest prototype, they must get the same states here.
        keeps_states = probabilities is None and self.answers.has_gaps
        if keeps_states and not wants_probabilities:
            return prediction, missing
        if probabilities is None:
            probabilities = 1.0 * (prediction.labels[:, None] == np.arange(self.rule.k))
        probabilities[partial], _ = self.weigh(raw[partial], values[partial])
        if not keeps_states:
            prediction.labels[partial] = likeliest = probabilities[partial].argmax(axis=1)
            prediction.distances[partial] = self.rule.distances_to(values[partial], likeliest, self.distance)
        return Prediction(prediction.labels, prediction.distances, probabilities), missing

    @cached_property
    def _completer(self) -> Completer:
        def classify(answers: Array) -> Array:
            found = self.rule.predict(self.preparation.from_answers(answers), self.distance)
            if found.probabilities is None:
                return np.eye(self.rule.k).take(found.labels, axis=0)
            return found.probabilities

        assert self.answers
        can_rerun = self.rule.needs_every_answer and self.rule.is_quick
        return Completer(self.answers, self.preparation.n_levels, classify if can_rerun else None)

    def weigh(self, raw: Array, values: Array, wants_gains: bool = False) -> tuple[Array, Array]:
        """For partial rows, as `Preparation.read` gives them: each state's chance, and each answer's worth."""
        known = None
        if not self.rule.needs_every_answer:
            known = self.rule.predict(values, self.distance).probabilities
        return self._completer.judge(self.preparation.answers(raw, values), known, wants_gains)

    def _next_questions(self, rows: Records) -> list[str | None]:
        """A column that a row names, even with no answer, has been asked and is not asked again."""
        if self.answers is None:
            return super()._next_questions(rows)
        cells = RecordCells(rows)
        raw, values = self.preparation.read(cells)
        is_usable = np.abs(raw) < MAX_VALUE
        raw, values = np.where(is_usable, raw, np.nan), np.where(is_usable, values, np.nan)
        _, gains = self.weigh(raw, values, wants_gains=True)
        asked = [[item.column.name for item in variable.items] for variable in self.preparation.variables]
        orders = np.argsort(-gains / [len(names) for names in asked], axis=1, kind="stable")
        # Several choices in one cell are asked, and sent, under the question's name.
        sent_as = {name: q.name for q in self.preparation.questions if q.choices for name in q.columns}
        return [
            next((sent_as.get(name, name) for j in order for name in asked[j] if name not in row), None)
            for row, order in zip(cells.records, orders.tolist(), strict=True)
        ]

    def _predict_people(self, rule: PanelRule, cells: Cells, ids: pl.Series, values: Array) -> Prediction:
        assert self.layout
        panel, people = measured_newcomers(self.layout, cells, ids, values, self.preparation.n_levels, False)
        prediction, rows = Prediction.blank(len(values), rule.k), people.codes[panel.observed]
        if len(rows):
            prediction.put(rows, rule.predict_panel(panel))
        return prediction

    def _assign(self, rows: Records, columns: Mapping[str, Column]) -> list[Assignment]:
        cells = RecordCells(rows, columns=columns)
        prediction, missing = self.predict(cells, lambda: record_ids(rows, self.id_column), True)
        mistyped = mistyped_names(cells.records, self.preparation.column_names)
        names, assignments = self.preparation.names, []
        if covariates := self.preparation.covariates:
            names = names + covariates.names
            missing = np.hstack([missing, np.isnan(read_variables(covariates.variables, cells))])
        for row, (number, distance) in enumerate(
            zip(prediction.labels.tolist(), prediction.distances.tolist(), strict=True)
        ):
            if number == LEFT_OUT:
                assignments.append(Assignment(error=cells.faults[row], mistyped=mistyped[row]))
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
                    mistyped=mistyped[row],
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
        own = None if isinstance(self.rule, NearestRule) else prediction.probabilities
        probabilities = np.empty((0, 0)) if own is None else own.T
        return pl.DataFrame(
            [
                row_column(table.n_rows),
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

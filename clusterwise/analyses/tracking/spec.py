"""The `tracking` job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
import polars as pl

from clusterwise.analyses.base import Inputs, Limits, Part, Spec
from clusterwise.analyses.outcomes.measures import in_column_order
from clusterwise.analyses.source import source_states
from clusterwise.analyses.tracking import sections
from clusterwise.analyses.tracking.compare import MIN_PEOPLE, Scored, compare
from clusterwise.analyses.tracking.result import Tracking, TrackingResult, Wave
from clusterwise.core.fitting.clustering import label_series
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.prepare.exclusions import counted, select_rows
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import persons_of
from clusterwise.core.prepare.variables import TableCells
from clusterwise.core.rules import NOISE
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.errors import InputError
from clusterwise.report.outline import Finding, Section
from clusterwise.report.subject import Subject
from clusterwise.result import Analysis
from clusterwise.table.table import Table
from clusterwise.types import Array

MAX_GROUPS = 60


class TrackingSpec(Spec):
    """Scores a later wave with a stored model. Have the states' sizes changed, and do they still describe people?"""

    title = "Tracking"
    result_type = TrackingResult

    kind: Literal["tracking"]
    model_id: str
    dataset_id: str
    columns: dict[str, str] = {}
    """For each of the model's columns that has another name in this dataset, that name."""
    weight: str | None = None
    """The column of survey weights."""
    frequency: str | None = None
    """A column that counts identical rows. By default the one that the fit had, if this dataset has it too."""
    by: str | None = None
    """A column of waves, markets or other groups, each of which is also compared with the fit."""

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        model, table = _model(inputs), _table(inputs)
        usual = model.frequency_column if model.frequency_column in table.cells.columns else None
        spec = self.model_copy(update={"frequency": self.frequency or usual})
        spec._scored(model, table)
        spec._groups(table)
        return spec

    def _unmade_choices(self, model: StatesModel, table: Table) -> list[str]:
        """The model's columns for choices in one cell that this dataset lacks, as nobody made them."""
        listed = {
            name
            for question in model.preparation.questions
            if question.choices and question.name in table.given
            for name in question.columns
        }
        lacking = listed - {*self.columns, *table.cells.columns}
        return [name for name in model.preparation.column_names if name in lacking]

    def _as_the_model_names_it(self, model: StatesModel, table: Table) -> Table:
        needed, cells = model.preparation.column_names, TableCells(table)
        if unmade := self._unmade_choices(model, table):
            model.preparation.derive(cells)
            table = Table(
                table.cells.with_columns(cells.table.cells.select(unmade)),
                [*table.columns, *map(cells.table.column, unmade)],
            )
        for name, own in self.columns.items():
            if name not in needed and name != model.id_column:
                raise InputError(
                    f"The model reads no column {name!r}. Give its names first, and this dataset's second. "
                    f"It reads: {', '.join(needed[:30])}.",
                    "columns",
                )
            table.column(own, "columns")
        if lacking := [name for name in needed if name not in self.columns and name not in table.cells]:
            raise InputError(
                f"This dataset lacks {len(lacking):,} of the model's columns: {', '.join(lacking[:30])}. "
                "If they have other names here, give those in columns.",
                "columns",
            )
        names = {name: self.columns.get(name, name) for name in needed}
        if len(set(names.values())) < len(names):
            raise InputError("Two of the model's columns would be read from the same one.", "columns")
        table.require_settled([own for own in names.values() if table.column(own).is_ambiguous], "dataset_id")
        return Table(
            pl.DataFrame([table.cells[own].alias(name) for name, own in names.items()]),
            [table.column(own).model_copy(update={"name": name}) for name, own in names.items()],
        )

    def _scored(self, model: StatesModel, table: Table) -> tuple[Scored, Array, pl.DataFrame]:
        """The rows that count, their places in the table, and `observations`, which says why others do not."""
        cells = TableCells(self._as_the_model_names_it(model, table))
        prediction, missing = model.predict(cells)
        answers = model.preparation.answers(*model.preparation.read(cells))
        id_column = self.columns.get(model.id_column or "", model.id_column)
        ids = table.ids(id_column if id_column in table.cells.columns else table.usual("id"))
        try:
            rows = select_rows(table, DataOptions(weight=self.weight, frequency=self.frequency))
        except InputError as error:
            field = "frequency" if error.field == "data.frequency" else "weight"
            raise InputError(error.message, field) from None
        rows.exclude(missing.mean(axis=1) > 0.5, "fewer than half of the variables are answered")
        reasons = rows.excluded()
        if cells.faults:
            reasons.scatter(list(cells.faults), list(cells.faults.values()))
        if not reasons.has_nulls():
            raise InputError(f"No row of this dataset can be scored. The first: {reasons[0]}", "dataset_id")
        used = np.flatnonzero(reasons.is_null().to_numpy())
        if rows.frequencies is not None:
            used = used.repeat(rows.frequencies[used])
        is_far = None
        if model.far_distance is not None:
            is_far = (prediction.distances > model.far_distance) | (prediction.labels == NOISE)
        observations = pl.DataFrame(
            [
                pl.int_range(1, table.n_rows + 1, eager=True).alias("row"),
                ids,
                label_series(
                    "state", prediction.labels, model.labels, bool((prediction.labels == NOISE).any())
                ),
                reasons.alias("excluded"),
                pl.Series("distance", prediction.distances, nan_to_null=True),
            ]
        )
        scored = Scored(answers, prediction.labels, rows.weights, None, is_far).rows(used)
        persons = persons_of(ids, used, has_copies=bool(self.frequency))
        return replace(scored, persons=persons), used, observations

    def _groups(self, table: Table) -> dict[str, Array]:
        """The rows of each, in the column's own order."""
        if self.by is None:
            return {}
        column = table.column(self.by, "by")
        table.require_settled([self.by], "by")
        texts = table.texts(self.by)
        names = texts.drop_nulls().unique().to_list()
        if not 0 < len(names) <= MAX_GROUPS:
            raise InputError(
                f"{self.by!r} has {len(names):,} values, and by takes from 1 to {MAX_GROUPS}.", "by"
            )
        return {name: texts.eq_missing(name).to_numpy() for name in in_column_order(column, names)}

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        progress.part(0, 1, "Comparing the wave with the fit")
        model, table = _with_summary(_model(inputs), inputs), _table(inputs)
        scored, used, observations = self._scored(model, table)
        members = {name: rows[used] for name, rows in self._groups(table).items()}
        groups = {name: compare(scored.rows(own), model) for name, own in members.items() if own.any()}
        tracking = Tracking(**dict(compare(scored, model)), groups=groups)
        result = TrackingResult(
            kind=self.kind,
            n_rows=table.n_rows,
            n_used=tracking.n,
            variables=model.preparation.names,
            warnings=self._warnings(model, table, tracking, observations["excluded"].count()),
            labels=model.labels,
            tracking=tracking,
        )
        waves = [(None, tracking), *groups.items()]
        return Analysis(result, {"observations": observations, **_tables(waves, model.labels)})

    def _warnings(self, model: StatesModel, table: Table, tracking: Tracking, n_left: int) -> list[str]:
        warnings = []
        if n_left:
            warnings.append(
                f"Left out {counted(n_left, 'row')}. The observations table gives the reason for each."
            )
        if unmade := self._unmade_choices(model, table):
            warnings.append(
                f"Nobody chose {', '.join(map(repr, unmade[:5]))}. If a choice was reworded, give its new "
                "name in columns."
            )
        if not self.weight and (usual := table.usual("weight")) not in (None, self.frequency):
            warnings.append(f"{usual!r} looks like a survey weight, and was not used. Give it as weight.")
        if model.answers is None:
            warnings.append(
                "This model holds nothing about the data that it came from, so no change can be tested."
            )
        elif tracking.still_fits is None:
            warnings.append(f"It takes {MIN_PEOPLE} people to judge whether the states still fit.")
        return warnings

    def findings(self, subject: Subject[TrackingResult]) -> list[Finding]:
        return sections.findings(subject)

    def sections(self, subject: Subject[TrackingResult]) -> list[Section]:
        return sections.sections(subject)

    def methods(self, subject: Subject[TrackingResult]) -> list[str]:
        return sections.methods(subject)


def _model(inputs: Inputs) -> StatesModel:
    if not isinstance(inputs.model, StatesModel) or inputs.model.layout:
        raise InputError(
            "Tracking takes a model of states that judges each row alone, or a short form.", "model_id"
        )
    return inputs.model


def _table(inputs: Inputs) -> Table:
    table = inputs.later_table or inputs.table
    if table is None or not table.n_rows:
        raise InputError("The dataset has no rows yet.", "dataset_id")
    return table


def _with_summary(model: StatesModel, inputs: Inputs) -> StatesModel:
    """A model of an earlier release holds no summary of its answers, but its job can give one."""
    if model.answers or not inputs.source:
        return model
    prepared = source_states(inputs).prepared
    return model.summarized(prepared, model.rule.predict(prepared.values, model.distance).labels)


def _tables(waves: Sequence[tuple[str | None, Wave]], labels: list[str]) -> dict[str, pl.DataFrame]:
    """A null `group` stands for all the rows."""
    shares = [{"group": name, **dict(share)} for name, wave in waves for share in wave.shares]
    movements = [{"group": name, **dict(one)} for name, wave in waves for one in wave.variables]
    states = label_series("state", np.tile(np.arange(len(labels)), len(waves)), labels)
    figures = {"group": pl.String, "fitted": pl.Float64, "p": pl.Float64}
    tables = {"shares": pl.DataFrame(shares, schema_overrides=figures).insert_column(1, states)}
    if movements:
        tables["movements"] = pl.DataFrame(
            movements, schema_overrides={"group": pl.String, "mean_change": pl.Float64}
        )
    return tables

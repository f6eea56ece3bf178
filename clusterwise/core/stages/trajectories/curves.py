"""Trajectories straight from measurements, with no states between."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.fitting.clustering import label_series
from clusterwise.core.methods.base import Chosen
from clusterwise.core.methods.families import PanelMethod, person_covariates
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.panel.measurements import Measurements, build_measurements
from clusterwise.core.panel.panel import at_steps
from clusterwise.core.panel.periods import period_means, periods_of
from clusterwise.core.prepare.notes import data_warnings, preparation_decisions
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import Prepared, prepare
from clusterwise.core.space import PanelSpace
from clusterwise.core.stages.stage import FittedStage, StageOutput
from clusterwise.core.stages.states.fit import mean_scores
from clusterwise.core.stages.trajectories.curves_model import CurvesModel
from clusterwise.core.stages.trajectories.problem import PeopleProblem
from clusterwise.core.stages.trajectories.results import TrajectorySolution
from clusterwise.core.stages.trajectories.tables import subject_table
from clusterwise.table.table import Table
from clusterwise.types import Array, generator

MAX_LINES = 60
"""For each trajectory, in the table that charts draw people's own lines from."""


@dataclass(frozen=True, kw_only=True)
class CurveProblem(PeopleProblem):
    cohort: Measurements
    prepared: Prepared

    def levels(self) -> Array:
        levels = np.empty(len(self.space))
        levels[self.item_of_member] = np.nanmean(
            at_steps(self.cohort.steps, mean_scores(self.prepared)), axis=1
        )
        return levels

    def decisions(self) -> list[str]:
        silhouettes = "Silhouettes go by the Euclidean distance between people's means in up to four periods."
        return [*preparation_decisions(self.prepared, self.method.needs), *self.cohort.decisions, silhouettes]

    def warnings(self) -> list[str]:
        return data_warnings(self.prepared) + self.cohort.warnings


def pose_curves(table: Table, data: DataOptions, method: PanelMethod) -> CurveProblem:
    prepared = prepare(table, data, method.needs)
    people = build_measurements(prepared, method.own_times, person_covariates(method))
    means = period_means(people.panel.values, periods_of(people.panel.times, people.panel.observed))
    return CurveProblem(
        **PeopleProblem.fields_of(people),
        method=method.ready(prepared),
        space=PanelSpace.of_people(people.panel, means, EUCLIDEAN),
        distance=None,
        item_of_member=people.item_of_person,
        variables=prepared.preparation.names,
        prepared=prepared,
    )


def describe_curves(fitted: FittedStage[CurveProblem]) -> StageOutput:
    clustering, people, prepared = fitted.clustering, fitted.problem.cohort, fitted.problem.prepared
    method = clustering.method
    assert isinstance(method, PanelMethod)
    solution = TrajectorySolution(
        **clustering.summary(), n_people=len(people.ids), n_distinct=len(people.panel), times=people.times
    )
    chosen = Chosen(
        clustering.space,
        people.item_of_person,
        clustering.rule,
        clustering.names,
        prepared,
        [],
        (),
        people.layout.covariates,
        weights=people.weights,
    )
    tables = {"lines": _lines(fitted), **method.tables(chosen)}
    model = CurvesModel(
        method=method.method,
        labels=clustering.names,
        layout=people.layout,
        own_times=method.own_times,
        preparation=prepared.preparation,
        rule=clustering.rule,
    )
    return StageOutput(
        solution=solution,
        members=subject_table(fitted, {"n_observed": (people.steps != EMPTY).sum(axis=1, dtype=np.int32)}),
        tables={f"trajectory_{name}": table for name, table in tables.items()},
        model=model,
        decisions=["Trajectories run from the lowest mean standardized value to the highest."],
    )


def _lines(fitted: FittedStage[CurveProblem]) -> pl.DataFrame:
    """A sample of each trajectory's people, with their values in original units."""
    people, prepared, clustering = fitted.problem.cohort, fitted.problem.prepared, fitted.clustering
    order = generator(clustering.seed).permutation(np.argsort(people.item_of_person, kind="stable"))
    shown = np.concatenate(
        [order[fitted.labels[order] == number][:MAX_LINES] for number in range(clustering.k)]
    )
    place, step = np.nonzero(people.steps[shown] != EMPTY)
    person, names = shown[place], prepared.preparation.names
    visits = pl.DataFrame(
        [
            people.ids.gather(person),
            label_series("trajectory", fitted.labels[person], clustering.names),
            pl.Series("time", people.panel.times[people.item_of_person[person], step]),
        ]
    )
    values = prepared.raw[people.steps[person, step]].T
    lines = (
        visits.with_columns(variable=pl.lit(name), value=pl.Series(column, nan_to_null=True))
        for name, column in zip(names, values, strict=True)
    )
    return pl.concat(lines).drop_nulls("value")

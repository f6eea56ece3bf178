"""What a job leaves: its result, its tables and its models."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from clusterwise.core.evidence.results import Covariates, Outcome, Simulation
from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.core.fitting.results import Candidate, FitIndices, Selection, StatesSolution
from clusterwise.core.stages.models import Model
from clusterwise.core.stages.trajectories.results import TrajectorySolution
from clusterwise.errors import InputError
from clusterwise.types import Record, Stage


class Result(Record):
    """The parts that a kind of job does not make are null."""

    kind: str
    n_rows: int | None = None
    n_used: int | None = None
    variables: list[str] = []
    decisions: list[str] = []
    """Every choice that was made for the caller."""
    warnings: list[str] = []
    states: StatesSolution | None = None
    trajectories: TrajectorySolution | None = None
    selection: Selection | None = None
    simulation: Simulation | None = None
    labels: list[str] | None = None
    """For an outcomes job: the clusters that its figures are listed by."""
    outcomes: dict[str, Outcome] | None = None
    covariates: Covariates | None = None


@dataclass(frozen=True)
class Analysis:
    result: Result
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """A column of cluster names is an Enum whose first categories are the labels, in order."""
    models: Mapping[Stage, Model] = field(default_factory=dict)

    def renamed(self, stage: Stage, labels: list[str]) -> "Analysis":
        solution = getattr(self.result, stage)
        if solution is None:
            raise InputError(f"This job made no {stage} to rename.", stage)
        old, new = solution.labels, [label.strip() for label in labels]
        if len(new) != len(old) or len(set(new)) < len(new) or not all(new):
            raise InputError(
                f"Give {len(old)} different labels, none empty, in the order of the present ones.", stage
            )
        if solution.n_noise and NOISE_LABEL in new:
            raise InputError(f"{NOISE_LABEL!r} is the name for rows in no cluster. Choose another.", stage)
        changes: dict[str, Record] = {stage: solution.model_copy(update={"labels": new})}
        if stage == "states" and self.result.trajectories:
            changes["trajectories"] = self.result.trajectories.renamed_states(new)
        return Analysis(
            self.result.model_copy(update=changes),
            {name: _relabelled(table, stage, old, new) for name, table in self.tables.items()},
            {kind: model.renamed(stage, new) for kind, model in self.models.items()},
        )

    def following(self, labels: list[str]) -> "Analysis":
        """An outcomes analysis, after the clusters that it follows up have been renamed."""
        old = self.result.labels or []
        tables = {name: _relabelled(table, "states", old, labels) for name, table in self.tables.items()}
        return Analysis(self.result.model_copy(update={"labels": labels}), tables)


def _relabelled(table: pl.DataFrame, stage: Stage, old: list[str], new: list[str]) -> pl.DataFrame:
    """States and trajectories may share labels, so a column's name tells which it holds."""
    changed = []
    for name, dtype in table.schema.items():
        names = dtype.categories.to_list() if isinstance(dtype, pl.Enum) else []
        if names[: len(old)] == old and ("trajectory" in name) == (stage == "trajectories"):
            others = names[len(old) :]
            if taken := set(others) & set(new):
                raise InputError(
                    f"{taken.pop()!r} already has a meaning in this result. Choose another.", stage
                )
            changed.append(
                pl.Series(name, new + others, pl.Enum(new + others)).gather(table[name].to_physical())
            )
    return table.with_columns(changed)


def candidate_table(stages: Mapping[Stage, list[Candidate]]) -> pl.DataFrame:
    """One row for each candidate, with the fit indices that any of them has."""
    rows = [
        {"stage": stage, **c.model_dump(exclude={"fit", "options"}), **(c.fit or FitIndices()).model_dump()}
        for stage, candidates in stages.items()
        for c in candidates
    ]
    names = [
        name
        for name in rows[0]
        if name not in FitIndices.model_fields or any(row[name] is not None for row in rows)
    ]
    table = pl.DataFrame({name: [row[name] for row in rows] for name in names})
    # `id` names a respondent in every other table.
    return table.rename({"id": "candidate"}).cast({pl.Null: pl.String})

"""What a job leaves: its result, its tables and its models."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.core.fitting.results import Candidate, FitIndices, Solution, StatesSolution
from clusterwise.core.panel.sequences import ENDED
from clusterwise.core.prepare.reliability import ScaleReliability
from clusterwise.core.rules import NOISE
from clusterwise.core.stages.models import Model
from clusterwise.core.stages.trajectories.results import TrajectorySolution
from clusterwise.errors import InputError
from clusterwise.types import Array, Record, Stage

MEMBERS: dict[Stage, tuple[str, str]] = {
    "states": ("observations", "state"),
    "trajectories": ("subjects", "trajectory"),
}
"""The table and the column that say who is in which cluster."""

# Where states and trajectories share their labels, these columns hold the trajectories and all others the states.
_TRAJECTORY_COLUMN = "trajectory"
_TRAJECTORY_COLUMNS_OF = {"trajectory_estimates": ["state"]}


class Result(Record):
    """What any kind of job can report. A kind with parts of its own has a subclass."""

    kind: str
    n_rows: int | None = None
    n_used: int | None = None
    variables: list[str] = []
    wording: dict[str, str] | None = None
    """The questions behind the columns that the job speaks of, where the dataset has them."""
    scales: dict[str, ScaleReliability] = {}
    """How well the items of each of `data.scales` agree."""
    decisions: list[str] = []
    """Every choice that was made for the caller."""
    warnings: list[str] = []
    states: StatesSolution | None = None
    trajectories: TrajectorySolution | None = None
    labels: list[str] | None = None
    """For a job that follows up another: the clusters that its figures are listed by."""

    @property
    def solutions(self) -> dict[Stage, Solution]:
        stages: dict[Stage, Solution | None] = {"states": self.states, "trajectories": self.trajectories}
        return {stage: solution for stage, solution in stages.items() if solution}


@dataclass(frozen=True)
class Analysis:
    result: Result
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """A column of cluster names is an Enum whose first categories are the labels, in order. A table with a
    column for each cluster has them last, under their labels."""
    models: Mapping[str, Model] = field(default_factory=dict)
    """Each under the name of the part of the result that gives its `model_id`."""

    def renamed(self, stage: Stage, labels: list[str]) -> "Analysis":
        solution, paths = self.result.solutions.get(stage), self.result.trajectories
        old = solution.labels if solution else paths.real_states if paths else []
        if not old:
            raise InputError(f"This job made no {stage} to rename.", stage)
        new = [label.strip() for label in labels]
        if len(new) != len(old) or len(set(new)) < len(new) or not all(new):
            raise InputError(
                f"Give {len(old)} different labels, none empty, in the order of the present ones.", stage
            )
        if solution and solution.n_noise and NOISE_LABEL in new:
            raise InputError(f"{NOISE_LABEL!r} is the name for rows in no cluster. Choose another.", stage)
        changes: dict[str, Record] = {}
        if solution:
            evidence = solution.evidence and solution.evidence.renamed(dict(zip(old, new, strict=True)))
            changes[stage] = solution.model_copy(update={"labels": new, "evidence": evidence})
        if stage == "states" and paths:
            if paths.gap_state in new:
                raise InputError(f"{paths.gap_state!r} is the name for gaps. Choose another.", stage)
            given = None if solution else paths.given_states or paths.states
            changes["trajectories"] = paths.renamed_states(new).model_copy(update={"given_states": given})
        tables = {}
        for name, table in self.tables.items():
            own = [column for column in table if self._stage_of(name, column) == stage]
            tables[name] = _relabelled(table, own, stage, old, new)
        models = {part: model.renamed(stage, new) for part, model in self.models.items()}
        return Analysis(self.result.model_copy(update=changes), tables, models)

    def _stage_of(self, table: str, column: pl.Series) -> Stage | None:
        """Whose labels the column holds."""
        paths = self.result.trajectories
        states = self.result.states.labels if self.result.states else paths.states if paths else []
        is_states, is_paths = _holds(column, states), _holds(column, paths.labels if paths else [])
        if is_states and is_paths:
            is_states = column.name not in (_TRAJECTORY_COLUMN, *_TRAJECTORY_COLUMNS_OF.get(table, []))
        return "states" if is_states else "trajectories" if is_paths else None

    def following(self, stage: Stage, labels: list[str]) -> "Analysis":
        """A follow-up, after the clusters that it is about have been renamed."""
        old = self.result.labels or []
        tables = {
            name: _relabelled(table, [column for column in table if _holds(column, old)], stage, old, labels)
            for name, table in self.tables.items()
        }
        models = {part: model.renamed(stage, labels) for part, model in self.models.items()}
        return Analysis(self.result.model_copy(update={"labels": labels}), tables, models)


def _categories(column: pl.Series) -> list[str]:
    return column.dtype.categories.to_list() if isinstance(column.dtype, pl.Enum) else []


def _holds(column: pl.Series, labels: list[str]) -> bool:
    return bool(labels) and _categories(column)[: len(labels)] == labels


def _relabelled(
    table: pl.DataFrame, columns: list[pl.Series], stage: Stage, old: list[str], new: list[str]
) -> pl.DataFrame:
    def beside(others: list[str]) -> list[str]:
        if taken := set(others) & set(new):
            raise InputError(f"{taken.pop()!r} already has a meaning in this result. Choose another.", stage)
        return others

    for column in columns:
        names = new + beside(_categories(column)[len(old) :])
        table = table.with_columns(pl.Series(column.name, names, pl.Enum(names)).gather(column.to_physical()))
    if table.columns[-len(old) :] == old and table.width > len(old):
        beside(table.columns[: -len(old)])
        table = table.rename(dict(zip(old, new, strict=True)))
    return table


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


def cluster_numbers(names: pl.Series, k: int) -> Array:
    """An Enum of labels as numbers from 0, with NOISE for noise and for those left out."""
    numbers = names.to_physical().cast(pl.Int64).fill_null(k)
    return numbers.set(numbers >= k, NOISE).to_numpy()


def sequence_codes(sequences: pl.DataFrame, positions: list[int] | None = None) -> Array:
    """(people, positions) the states in rows of the `sequences` table, with ENDED after a sequence's end."""
    names = [r"^state_\d+$"] if positions is None else [f"state_{position + 1}" for position in positions]
    return sequences.select(pl.col(names).to_physical().cast(pl.Int32).fill_null(ENDED)).to_numpy(order="c")

"""The `selection` job: a grid of candidates."""

from collections.abc import Iterator
from itertools import chain, islice, product
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from clusterwise.analyses.base import Inputs, Limits, Part, Spec
from clusterwise.analyses.clustering import DatasetSpec, StatesSpec, TrajectoriesSpec
from clusterwise.analyses.pipeline import check_sources
from clusterwise.analyses.selection import sections
from clusterwise.analyses.selection.grid import Grid, GridRow
from clusterwise.analyses.selection.result import SelectionResult
from clusterwise.core.distances.catalogue import SETTING_USERS
from clusterwise.core.fitting.results import Candidate
from clusterwise.core.methods.catalogue import DEFAULT_GRIDS, LpaByDefault, TrajectoryOptions, methods_of
from clusterwise.core.methods.families import PanelMethod
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.prepare.choices import with_roles
from clusterwise.core.prepare.waves import with_state_columns
from clusterwise.errors import InputError, LimitError, NotFoundError
from clusterwise.report.outline import Finding, Section
from clusterwise.report.subject import Subject
from clusterwise.result import Analysis
from clusterwise.types import Stage

CROSSED = ("method", "model", "distance", "dissimilarity", "degree", "random")
MAX_OPTIONS = 1000
ROWS_WORTH_SHARING = 50_000
"""A grid fans out once its rows times its options reach this."""


def _listed(given: Any) -> Any:
    """One option is a list of one. Where one of `CROSSED` is a list, it stands for each combination."""
    entries = [given] if isinstance(given, dict) else given
    if not isinstance(entries, list):
        return given
    options = list(islice(chain.from_iterable(map(_combinations, entries)), MAX_OPTIONS + 1))
    if len(options) > MAX_OPTIONS:
        raise ValueError(f"a grid is limited to {MAX_OPTIONS:,} options")
    return options


def _combinations(entry: Any) -> Iterator[Any]:
    lists = {
        name: entry[name] for name in CROSSED if isinstance(entry, dict) and isinstance(entry.get(name), list)
    }
    for values in product(*lists.values()):
        option = entry | dict(zip(lists, values, strict=True)) if lists else entry
        for crossed, used_by in SETTING_USERS.items():
            for setting, users in used_by.items():  # a setting goes only to those that take it
                if crossed in lists and option[crossed] not in users:
                    option.pop(setting, None)
        yield option


class SelectionSpec(DatasetSpec):
    """Fits a grid and recommends within each method and distance. `evidence` is for the candidates fitted later."""

    title = "Comparison of candidates"
    result_type = SelectionResult

    kind: Literal["selection"]
    states: Annotated[list[LpaByDefault], Field(min_length=1), BeforeValidator(_listed)] | None = None
    """The options to compare. With `trajectories`, the one way to make the states."""
    trajectories: Annotated[list[TrajectoryOptions], Field(min_length=1), BeforeValidator(_listed)] | None = (
        None
    )

    @model_validator(mode="after")
    def _check_one_grid(self) -> Self:
        if self.trajectories and len(self.states or []) > 1:
            raise ValueError(
                "compare either states or trajectories: with trajectories, give one states option"
            )
        for trajectories in self.trajectories or []:
            check_sources(self.data, self._states_for(trajectories), trajectories)
        for states in [] if self.trajectories else self.states or []:
            check_sources(self.data, states, None)
        if self.data.has_states and (self.data.variables or self.data.frequency):
            raise ValueError("the data holds the states, so leave out data.variables and data.frequency")
        return self

    def _states_for(self, trajectories: Any) -> Any:
        reads_states = methods_of("trajectories")[dict(trajectories)["method"]].reads == "states"
        return self.states[0] if self.states and reads_states else None

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        table, spec = self.table(inputs), self
        if not self.trajectories and not self.states:
            stage: Stage = "trajectories" if self.data.has_states else "states"
            spec = self.model_validate(self.model_dump() | {stage: DEFAULT_GRIDS[stage]})
        elif self.trajectories and not self.states and all(m.reads == "states" for m in self.trajectories):
            spec = self.model_copy(update={"data": with_state_columns(table, self.data)})
        size = sum(len(method.ks) for method in spec.trajectories or spec.states or [])
        if size > limits.max_candidates:
            raise LimitError(f"The grid has {size:,} candidates, and the limit is {limits.max_candidates:,}.")
        over_time = bool(spec.trajectories) or any(
            isinstance(method, PanelMethod) for method in spec.states or []
        )
        data = with_roles(table, spec.data, needs_time=over_time)
        if not (spec.states or data.has_states) and any(m.reads == "states" for m in spec.trajectories or []):
            spec = spec.model_copy(update={"states": [Lpa()]})
        options, refusals = spec.trajectories or spec.states or [], []
        for method in options:
            try:
                spec._alone(method).resolve(inputs, limits)
            except LimitError:
                raise
            except InputError as refusal:  # it becomes a row of the grid, unless no option can run
                refusals.append(refusal)
        if len(refusals) == len(options):
            raise refusals[0]
        return spec.model_copy(update={"data": data})

    def _alone(self, options: Any) -> StatesSpec | TrajectoriesSpec:
        shared = {name: value for name, value in self if name not in ("kind", "states", "trajectories")}
        if not self.trajectories:
            return StatesSpec(kind="states", states=options, **shared)
        states = self._states_for(options)
        return TrajectoriesSpec(kind="trajectories", states=states, trajectories=options, **shared)

    def _grid(self, inputs: Inputs) -> Grid:
        return Grid(self.table(inputs), self.data, self.states or [], self.trajectories or [], self.seed)

    def n_parts(self, inputs: Inputs) -> int:
        n_groups = len(self._grid(inputs).groups)
        return n_groups if n_groups > 1 and n_groups * self.table(inputs).n_rows >= ROWS_WORTH_SHARING else 0

    def run_part(self, inputs: Inputs, index: int, progress: Progress = SILENT) -> Part:
        return {"rows": [row.model_dump_json() for row in self._grid(inputs).fit_group(index, progress)]}

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        grid = self._grid(inputs)
        if parts is None:
            return grid.analysis(grid.fit_all(progress))
        return grid.analysis([GridRow.model_validate_json(row) for part in parts for row in part["rows"]])

    def compared(self, result: SelectionResult) -> tuple[Stage, list[Candidate]]:
        return result.selection.stage, result.selection.candidates

    def candidate_spec(self, result: SelectionResult, candidate_id: str, stage: Stage | None = None) -> Spec:
        for candidate in result.selection.candidates:
            if candidate.id == candidate_id:
                return self._alone(candidate.options)
        raise NotFoundError(
            f"There is no candidate {candidate_id!r}. They are in the job's candidates table."
        )

    def findings(self, subject: Subject[SelectionResult]) -> list[Finding]:
        return sections.findings(subject)

    def sections(self, subject: Subject[SelectionResult]) -> list[Section]:
        return sections.sections(subject)

    def methods(self, subject: Subject[SelectionResult]) -> list[str]:
        return sections.methods(subject)

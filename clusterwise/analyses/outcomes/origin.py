"""The stage that an outcomes job follows up, rebuilt no further than is needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterwise.analyses.base import Inputs
from clusterwise.analyses.finished import FinishedStates
from clusterwise.analyses.outcomes.columns import Omissions
from clusterwise.analyses.outcomes.first_step import Fitted
from clusterwise.analyses.outcomes.members import (
    MeasuredMembers,
    Measures,
    members_of_states,
    members_of_trajectories,
    of_rows,
)
from clusterwise.analyses.pipeline import pose
from clusterwise.analyses.source import source_spec, source_states, source_trajectories
from clusterwise.core.distances.base import Distance
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.families import OnSequences, person_covariates
from clusterwise.core.panel.build import build_sequences
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.rules import Rule
from clusterwise.core.stages.source import Source
from clusterwise.core.stages.trajectories.curves import CurveProblem, CurvesModel
from clusterwise.core.stages.trajectories.model import TrajectoryModel
from clusterwise.core.stages.trajectories.problem import PeopleProblem, pose_sequences
from clusterwise.result import Analysis
from clusterwise.types import Array, Stage


@dataclass(frozen=True)
class Origin:
    inputs: Inputs
    stage: Stage

    @property
    def _analysis(self) -> Analysis:
        assert self.inputs.source
        return self.inputs.source

    @property
    def _method(self) -> Method:
        return getattr(source_spec(self.inputs), self.stage)

    @property
    def rule(self) -> Rule:
        return self._analysis.models[self.stage].rule

    @cached_property
    def _source(self) -> Source:
        spec = source_spec(self.inputs)
        return Source.of(spec.table(self.inputs), spec.data, spec.states)

    @cached_property
    def _states(self) -> FinishedStates | None:
        return source_states(self.inputs) if source_spec(self.inputs).states else None

    @cached_property
    def _people(self) -> PeopleProblem:
        table, data = self._source.table, self._source.data
        if self._method.reads == "measurements":
            problem = pose(self._source, self._method, None)
            assert isinstance(problem, PeopleProblem)
            return problem
        states = self._analysis.tables["observations"]["state"] if self._states else None
        sequences = build_sequences(table, data, states, person_covariates(self._method))
        return pose_sequences(sequences, self._method)

    @property
    def _curves(self) -> CurveProblem | None:
        is_curves = self.stage == "trajectories" and self._method.reads == "measurements"
        return self._people if is_curves and isinstance(self._people, CurveProblem) else None

    @property
    def _prepared(self) -> Prepared | None:
        stage = self._states or self._curves
        return stage.prepared if stage else None

    @property
    def has_classes(self) -> bool:
        """Whether probabilities are those of true classes. A cut through one cloud has some, but no entropy."""
        fit = self._analysis.result.solutions[self.stage].fit
        return fit.entropy is not None or fit.log_likelihood is not None

    @property
    def distance(self) -> Distance | None:
        """That by which sequences were clustered, if they were."""
        model = self._analysis.models.get(self.stage)
        by_distance = isinstance(model, TrajectoryModel) and isinstance(self._method, OnSequences)
        return getattr(model, "distance", None) if by_distance else None

    def clustered(self) -> set[str]:
        """The columns that had a part in who went where."""
        spec, variables = source_spec(self.inputs), self._prepared.sample.variables if self._prepared else []
        return {
            *(item.column.name for variable in variables for item in variable.items),
            *(spec.data.state_columns or spec.data.sequence_columns or []),
            *(name for names in spec.data.repeated.values() for name in names),
            *spec.table(self.inputs).expand(
                name for method in (spec.states, self._method) for name in getattr(method, "covariates", [])
            ),
        }

    def members(self, measures: Measures, omissions: Omissions | None) -> MeasuredMembers:
        """`measures` go by the rows of the dataset."""
        if self._source.stacking:
            n_wide = source_spec(self.inputs).table(self.inputs).n_rows
            measures = of_rows(measures, np.arange(self._source.table.n_rows) % n_wide)
        if self._states and self.stage == "states":
            return members_of_states(self._states, measures)
        people, curves = source_trajectories(self.inputs), self._curves
        prepared = self._states.prepared if self._states else None
        means = curves.space.items[self._items(curves)] if curves else None
        return members_of_trajectories(
            self._source, people, self.rule.k, prepared, means, measures, omissions
        )

    @staticmethod
    def _items(people: PeopleProblem) -> Array:
        """In the order of the ids, as a finished job lists people."""
        return people.item_of_member[people.cohort.ids.arg_sort().to_numpy()]

    @property
    def _has_every_category(self) -> bool:
        if self._states and self.stage == "states":
            return self._states.has_every_category
        cohort, model = self._people.cohort, self._analysis.models["trajectories"]
        assert isinstance(model, TrajectoryModel | CurvesModel)
        if (
            isinstance(cohort, Sequences)
            and isinstance(model, TrajectoryModel)
            and cohort.n_states != len(model.states)
        ):
            return False
        return cohort.design.shape[1] == model.layout.n_covariates

    def fitted(self, members: MeasuredMembers) -> Fitted | None:
        """None once erasure has taken the last row with one of the model's categories."""
        if not self._has_every_category:
            return None
        problem = pose(self._source, self._method, None) if self.stage == "states" else self._people
        items = self._items(problem) if isinstance(problem, PeopleProblem) else problem.item_of_member
        classification = members.classification
        return Fitted(
            problem, self.rule, items[members.places], classification.weights, classification.persons
        )

"""What a job that follows up another can rebuild of it."""

from clusterwise.analyses.base import Inputs
from clusterwise.analyses.clustering import StatesSpec, TrajectoriesSpec
from clusterwise.analyses.finished import FinishedStates
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.errors import InputError


def source_spec(inputs: Inputs) -> StatesSpec | TrajectoriesSpec:
    if not isinstance(inputs.source_spec, StatesSpec | TrajectoriesSpec):
        raise InputError(
            "job_id must name a states or trajectories job, as others make no clusters.", "job_id"
        )
    return inputs.source_spec


def source_states(inputs: Inputs) -> FinishedStates:
    spec = source_spec(inputs)
    assert inputs.source
    model = inputs.source.models.get("states")
    if spec.states is None or not isinstance(model, StatesModel):
        raise InputError("That job was given its states, and fitted none from variables.", "job_id")
    return FinishedStates.of(
        spec.table(inputs), spec.data, spec.states, model, inputs.source.tables["observations"]
    )

"""What a job that follows up another can rebuild of it."""

from clusterwise.analyses.base import Inputs, Spec
from clusterwise.analyses.clustering import StatesSpec, TrajectoriesSpec
from clusterwise.analyses.finished import FinishedStates, FinishedTrajectories
from clusterwise.core.stages.source import Source
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.errors import InputError


class FollowUp(Spec):
    """A job about another's clusters. If its result has `labels`, it follows when they are renamed."""

    job_id: str


def source_spec(inputs: Inputs) -> StatesSpec | TrajectoriesSpec:
    if not isinstance(inputs.source_spec, StatesSpec | TrajectoriesSpec):
        raise InputError(
            "job_id must name a states or trajectories job, as others make no clusters.", "job_id"
        )
    return inputs.source_spec


def source_model(inputs: Inputs) -> StatesModel:
    source_spec(inputs)
    assert inputs.source
    model = inputs.source.models.get("states")
    if not isinstance(model, StatesModel):
        raise InputError("That job fitted no states from variables.", "job_id")
    return model


def source_states(inputs: Inputs) -> FinishedStates:
    spec, model = source_spec(inputs), source_model(inputs)
    assert spec.states and inputs.source
    source = Source.of(spec.table(inputs), spec.data, spec.states)
    return FinishedStates.of(
        source.table, source.data, spec.states, model, inputs.source.tables["observations"]
    )


def source_trajectories(inputs: Inputs) -> FinishedTrajectories:
    source_spec(inputs)
    assert inputs.source
    if not (solution := inputs.source.result.trajectories):
        raise InputError("That job fitted no trajectories.", "job_id")
    return FinishedTrajectories.of(inputs.source.tables, solution.k)

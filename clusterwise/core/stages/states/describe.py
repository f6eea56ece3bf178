"""What fitted states add to a result."""

from clusterwise.core.fitting.results import StatesSolution
from clusterwise.core.methods.base import Chosen
from clusterwise.core.stages.stage import StageOutput
from clusterwise.core.stages.states.chart_rows import chart_rows
from clusterwise.core.stages.states.fit import States
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.states.profiles import observations, profiles


def describe_states(states: States) -> StageOutput:
    clustering, members = states.clustering, observations(states)
    profile_table, separation = profiles(states)
    times = tuple(states.problem.layout.times) if states.problem.layout else ()
    chosen = Chosen(
        clustering.space,
        states.item_of_row,
        clustering.rule,
        clustering.names,
        states.prepared,
        [],
        times=times,
        weights=states.prepared.weights,
    )
    decisions = ["Found each medoid from a sample of its cluster."] if clustering.medoids.sampled else []
    return StageOutput(
        solution=StatesSolution(**clustering.summary(), separation=separation),
        members=members,
        tables={
            "profiles": profile_table,
            "chart_rows": chart_rows(states, members),
            **clustering.method.tables(chosen),
        },
        model=StatesModel.of(states),
        decisions=[*decisions, "States run from the lowest mean standardized profile to the highest."],
    )

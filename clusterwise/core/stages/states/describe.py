"""What fitted states add to a result."""

from clusterwise.core.fitting.results import Separation, StatesSolution
from clusterwise.core.methods.base import Chosen
from clusterwise.core.stages.stage import StageOutput
from clusterwise.core.stages.states.chart_rows import chart_rows
from clusterwise.core.stages.states.fit import States
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.states.profiles import observations, profiles

DECISIVE_EFFECT = 0.85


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
        warnings=_one_variable_decides(separation),
    )


def _one_variable_decides(ranked: list[Separation]) -> list[str]:
    effects = [found.effect or 0 for found in ranked]
    if len(effects) < 2 or effects[0] < DECISIVE_EFFECT or effects[1] > effects[0] / 2:
        return []
    return [
        f"{ranked[0].variable!r} alone decides the clusters: they account for {effects[0]:.0%} of it, and at most "
        f"{effects[1]:.0%} of any other variable. If its values are heaped, as rounded answers and codes are, the "
        "clusters are just those heaps. Compare a run without it."
    ]

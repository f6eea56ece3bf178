"""The result tables of a trajectory analysis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clusterwise.core.fitting.clustering import Clustering, label_series
from clusterwise.core.panel.moves import Tally, between_states, count_moves, joined
from clusterwise.core.panel.sequences import ENDED, Sequences
from clusterwise.core.stages.stage import FittedStage
from clusterwise.core.stages.trajectories.network import centralities
from clusterwise.core.stages.trajectories.problem import PeopleProblem
from clusterwise.types import Array

EVERYONE = -1


def state_column(position: int) -> str:
    return f"state_{position + 1}"


def subject_table(fitted: FittedStage[PeopleProblem], of_person: dict[str, Array]) -> pl.DataFrame:
    """Everyone in the input. `of_person` has further columns, for those who took part."""
    clustering, everyone = fitted.clustering, fitted.problem.cohort.everyone
    of_item = {
        name: figure[fitted.problem.item_of_member] for name, figure in clustering.item_figures().items()
    }
    took_part = everyone["excluded"].is_null()
    place = (took_part.cum_sum().cast(pl.Int64) - 1).set(~took_part, None)
    figures = pl.DataFrame(of_item | of_person, nan_to_null=True).select(pl.all().gather(place))
    subjects = everyone.with_columns(pl.when(took_part).then("weight")).hstack(figures)
    return subjects.insert_column(
        1, label_series("trajectory", fitted.labels, clustering.names).gather(place)
    )


def sequence_table(sequences: Sequences, labels: Array, names: list[str]) -> pl.DataFrame:
    states = label_series("state", np.arange(ENDED, len(sequences.alphabet)), sequences.alphabet)
    columns = [states.gather(codes + 1).alias(state_column(p)) for p, codes in enumerate(sequences.codes.T)]
    return pl.DataFrame([sequences.ids, label_series("trajectory", labels, names), *columns])


@dataclass(frozen=True)
class Summaries:
    """Tables for each trajectory and, with a null `trajectory`, for everyone together."""

    sequences: Sequences
    clustering: Clustering

    @cached_property
    def _moves(self) -> Tally:
        space = self.clustering.space
        own = count_moves(space.items, space.weights, space.counts, self.clustering.labels)
        pooled = Tally(own.keys | {"trajectory": np.full(len(own.count), EVERYONE)}, own.weight, own.count)
        return joined([pooled, own])

    @cached_property
    def _visits(self) -> Tally:
        return self._moves.where(self._moves["from"] != ENDED).by("trajectory", "position", "from")

    @property
    def _n_filled(self) -> int:
        """A class that is nobody's likeliest comes last, and has no rows here."""
        return int(self.clustering.labels.max()) + 1

    def tables(self, self_loops: bool) -> dict[str, pl.DataFrame]:
        visits, flows = self._visits, between_states(self._moves).by("trajectory", "position", "from", "to")
        edges, stays = flows.by("trajectory", "from", "to"), visits.by("trajectory", "from")
        probability = edges.shares("trajectory", "from")
        return {
            "distribution": self._frame(
                visits, count=visits.count, share=visits.shares("trajectory", "position")
            ),
            "flows": self._frame(flows, count=flows.count, share=flows.shares("trajectory", "position")),
            "transitions": self._frame(
                edges, count=edges.count, probability=probability, share=self._with_leavers()
            ),
            "dropouts": self._dropouts(),
            "mean_time": self._mean_time(stays),
            "centrality": self._frame(stays, **self._centralities(stays, edges, probability, self_loops)),
        }

    @cached_property
    def _steps(self) -> Tally:
        """The moves of all who had a state and a time still to come, whether or not they were there for it."""
        moves = self._moves
        return moves.where((moves["from"] != ENDED) & (moves["position"] < len(self.sequences.times) - 1))

    def _with_leavers(self) -> Array:
        """Each transition's share of all steps from its state, so that what is left over is dropping out."""
        edges = self._steps.by("trajectory", "from", "to")
        return edges.shares("trajectory", "from")[edges["to"] != ENDED]

    def _dropouts(self) -> pl.DataFrame:
        steps = self._steps.by("trajectory", "position", "from", "to")
        left = steps["to"] == ENDED
        shares = {
            "share": steps.shares("trajectory", "position")[left],
            "probability": steps.shares("trajectory", "position", "from")[left],
        }
        leavers = steps.where(left).by("trajectory", "position", "from")
        return self._frame(leavers, count=leavers.count, **shares)

    def modal(self, trajectory: int) -> Array:
        """The commonest state at each position that half of the members reach; of equals, the lowest."""
        visits = self._visits.where(self._visits["trajectory"] == trajectory)
        order = np.lexsort((-visits.shares("position").round(12), visits["position"]))
        firsts = order[np.unique(visits["position"][order], return_index=True)[1]]
        reached = visits.by("position").weight
        return visits["from"][firsts][reached >= reached[:1] * (0.5 - 1e-12)]

    def _mean_time(self, stays: Tally) -> pl.DataFrame:
        """With a row for each state, as a state that is never visited has a mean time too."""
        trajectory, state = np.indices((self._n_filled + 1, len(self.sequences.alphabet))).reshape(2, -1)
        unvisited = Tally(
            {"trajectory": trajectory - 1, "from": state}, np.zeros(len(state)), np.zeros(len(state))
        )
        stays = joined([stays, unvisited]).by("trajectory", "from")
        members = self._visits.where(self._visits["position"] == 0).by("trajectory").weight
        return self._frame(
            stays, mean_time=stays.weight / members[trajectory], share=stays.shares("trajectory")
        )

    def _centralities(
        self, stays: Tally, edges: Tally, probability: Array, self_loops: bool
    ) -> dict[str, Array]:
        networks = []
        for trajectory in range(EVERYONE, self._n_filled):
            nodes, own = stays["from"][stays["trajectory"] == trajectory], edges["trajectory"] == trajectory
            source, target = (np.searchsorted(nodes, edges[end][own]) for end in ("from", "to"))
            networks.append(centralities(source, target, probability[own], len(nodes), self_loops))
        return {
            measure: np.concatenate([network[measure] for network in networks]) for measure in networks[0]
        }

    def _frame(self, tally: Tally, **figures: Array) -> pl.DataFrame:
        is_move, times = "to" in tally.keys, pl.Series("time", self.sequences.times)
        columns = [label_series("trajectory", tally["trajectory"], self.clustering.names)]
        if "position" in tally.keys:
            columns += [pl.Series("position", tally["position"] + 1), times.gather(tally["position"])]
            if is_move:
                columns.append(times.gather(tally["position"] + 1).alias("next_time"))
        ends = {"from": "from", "to": "to"} if is_move else {"state": "from"}
        columns += [label_series(name, tally[key], self.sequences.alphabet) for name, key in ends.items()]
        return pl.DataFrame(
            [*columns, *(pl.Series(name, values, nan_to_null=True) for name, values in figures.items())]
        )

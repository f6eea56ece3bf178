"""People to cluster: their distinct sequences, with the dissimilarity that the options ask for."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from clusterwise.core.distances.catalogue import SEQUENCE_DISTANCES, DissimilarityOptions
from clusterwise.core.distances.sequences.base import SequenceDistance
from clusterwise.core.distances.sequences.costs import state_code
from clusterwise.core.distances.sequences.edits import CommonSubsequence
from clusterwise.core.distances.sequences.matching import OptimalMatching
from clusterwise.core.distances.sequences.positions import Hamming
from clusterwise.core.fitting.problem import Problem
from clusterwise.core.fitting.selection import check_options
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.families import OnSequences, person_covariates
from clusterwise.core.panel.build import build_sequences
from clusterwise.core.panel.channels import with_gap_state
from clusterwise.core.panel.cohort import Cohort
from clusterwise.core.panel.panel import panel_of_states
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.panel.times import some_of
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.space import PanelSpace, Space
from clusterwise.errors import InputError
from clusterwise.table.table import Table
from clusterwise.types import Array


@dataclass(frozen=True, kw_only=True)
class PeopleProblem(Problem):
    cohort: Cohort

    @staticmethod
    def fields_of(cohort: Cohort) -> dict[str, Any]:
        return {
            "cohort": cohort,
            "used": cohort.used,
            "n_members": cohort.everyone.height,
            "n_rows_used": cohort.n_rows_used,
        }

    def named(self, items: Array) -> str:
        return some_of(self.cohort.ids.filter(items[self.item_of_member]), 5)


@dataclass(frozen=True, kw_only=True)
class SequenceProblem(PeopleProblem):
    cohort: Sequences

    def levels(self) -> Array:
        """Each item's mean place in the order of the states, gaps apart."""
        observed = (self.space.items >= 0) & (self.space.items < self.cohort.n_states)
        return self.space.items.sum(axis=1, where=observed) / observed.sum(axis=1)

    def decisions(self) -> list[str]:
        method, distance, decisions = self.method, self.space.distance, list(self.cohort.decisions)
        assert isinstance(distance, SequenceDistance)
        if not isinstance(method, OnSequences):
            return [*decisions, f"Silhouettes and medoids go by the {distance.dissimilarity} distance."]
        if method.dissimilarity is None:
            how = "differ" if self.cohort.is_ragged else "are equal"
            decisions.append(f"Compared sequences by {self.distance}, as their lengths {how}.")
        if self.cohort.layout.channels:
            decisions.append(
                "Added up the channels' costs."
                if distance.adds_channels
                else f"{self.distance} takes each combination of the channels' states as a state of its own. With "
                "hamming or om, combinations that share a state are closer."
            )
        if distance.normalize:
            decisions.append("Divided each distance by the length of the longer sequence.")
        elif method.normalize:
            decisions.append(f"Did not normalise {self.distance}, which is between 0 and 1 already.")
        return decisions + distance.decisions(method, self.cohort)

    def warnings(self) -> list[str]:
        assert isinstance(self.space.distance, SequenceDistance)
        return self.cohort.warnings + self.space.distance.warnings(self.cohort)


def check_sequences(
    table: Table, data: DataOptions, method: Method, memory: int, states: Method | None = None
) -> None:
    """Refuse what can be known without fitting. `states` is the method that will estimate them, if any."""
    check_options(method, False, bool(data.weight))
    alike = pl.repeat("any", table.n_rows, dtype=pl.Enum(["any"]), eager=True)
    sequences = build_sequences(table, data, alike if states else None, person_covariates(method))
    n_items, length = sequences.codes.shape
    if sequences.layout.channels and isinstance(getattr(method, "costs", None), list | dict):
        raise InputError(
            "Several channels take costs that are constant, a number or transition_rate.",
            "trajectories.costs",
        )
    if states is None:
        check_settings(method, sequences.alphabet, sequences.n_states, length)
        n_items = sequences.n_different
    elif not states.finds_k:
        names = states.labels or [f"State {number + 1}" for number in range(states.ks[-1])]
        if len(states.ks) == 1 or not isinstance(getattr(method, "costs", None), list | dict):
            check_settings(method, with_gap_state(names), len(names), length)
        has_empty_cells = sequences.is_ragged or sequences.gap_state is not None
        n_items = min(n_items, (len(names) + has_empty_cells) ** length)
    if n_items < method.ks[0]:
        raise InputError(
            f"k is at least {method.ks[0]}, but there can be no more trajectories than different sequences: "
            f"{n_items}. Lower k.",
            "trajectories.k",
        )
    method.check_size(n_items, length, memory)


def check_settings(method: Method, alphabet: list[str], n_states: int, length: int) -> None:
    """Refuse options that do not suit sequences of these states, the longest being of this length."""
    for option in ("positive_states", "negative_states"):
        for name in getattr(method, option, []):
            state_code(name, alphabet[:n_states], f"trajectories.{option}")
    if isinstance(method, OnSequences) and method.dissimilarity:
        SEQUENCE_DISTANCES[method.dissimilarity].check(method, alphabet, n_states, length)


def sequence_space(sequences: Sequences, options: DissimilarityOptions) -> Space:
    ragged = OptimalMatching() if sequences.layout.channels else CommonSubsequence()
    usual = ragged if sequences.is_ragged else Hamming()
    kind = SEQUENCE_DISTANCES[options.dissimilarity or usual.dissimilarity]
    by_default = options.dissimilarity is None and sequences.is_ragged
    normalize = (by_default if options.normalize is None else options.normalize) and not kind.is_bounded
    distance = kind.model_validate({"normalize": normalize, **kind.learn(options, sequences)})
    return Space(sequences.items, sequences.distinct.weights, sequences.distinct.counts, distance)


def pose_sequences(sequences: Sequences, method: Method, like: Problem | None = None) -> SequenceProblem:
    """`like` is a problem with the same dissimilarity options, whose matrix of distances is then shared."""
    check_settings(method, sequences.alphabet, sequences.n_states, len(sequences.times))
    rows, weights, counts, item_of_person = sequences.distinct
    if isinstance(method, OnSequences):
        space = like.space if like else sequence_space(sequences, method)
    else:
        panel = panel_of_states(sequences.items, sequences.channels, sequences.design[rows])
        distance = sequence_space(sequences, DissimilarityOptions()).distance
        space = PanelSpace.of_people(
            replace(panel, weights=weights, counts=counts), sequences.items, distance
        )
    assert isinstance(space.distance, SequenceDistance)
    return SequenceProblem(
        **PeopleProblem.fields_of(sequences),
        method=method,
        space=space,
        distance=space.distance.dissimilarity if isinstance(method, OnSequences) else None,
        item_of_member=item_of_person,
        variables=[],
    )

"""The distinct sequences, with the dissimilarity that the options ask for."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from clusterwise.core.distances.catalogue import SEQUENCE_DISTANCES, DissimilarityOptions
from clusterwise.core.distances.sequences.costs import state_code
from clusterwise.core.distances.sequences.edits import CommonSubsequence
from clusterwise.core.distances.sequences.positions import Hamming
from clusterwise.core.fitting.selection import check_options
from clusterwise.core.methods.base import Method, OnSequences
from clusterwise.core.panel.build import build_sequences, with_gap_state
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.space import Space
from clusterwise.errors import InputError
from clusterwise.table.table import Table
from clusterwise.types import Array


@dataclass(frozen=True)
class SequenceSpace:
    space: Space
    item_of_person: Array
    name: str
    n_states: int
    decisions: list[str]
    warnings: list[str]

    @cached_property
    def level(self) -> Array:
        """(m,) each item's mean place in the order of the states, gaps apart."""
        observed = (self.space.items >= 0) & (self.space.items < self.n_states)
        return self.space.items.sum(axis=1, where=observed) / observed.sum(axis=1)


def check_sequences(
    table: Table, data: DataOptions, method: Method, memory: int, states: Method | None = None
) -> None:
    """Refuse what can be known without fitting. `states` is the method that will estimate them, if any."""
    assert isinstance(method, OnSequences)
    check_options(method, False, bool(data.weight))
    alike = pl.repeat("any", table.n_rows, dtype=pl.Enum(["any"]), eager=True)
    sequences = build_sequences(table, data, None if data.has_states else alike)
    n_items, length = sequences.codes.shape
    if data.has_states:
        check_settings(method, sequences.alphabet, sequences.n_states, length)
        n_items = pl.DataFrame(sequences.keys, orient="row").n_unique()
    elif states and not states.finds_k:
        names = states.labels or [f"State {number + 1}" for number in range(states.ks[-1])]
        if len(states.ks) == 1 or not isinstance(method.costs, list | dict):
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


def check_settings(method: OnSequences, alphabet: list[str], n_states: int, length: int) -> None:
    """Refuse options that do not suit sequences of these states, the longest being of this length."""
    for option in ("positive_states", "negative_states"):
        for name in getattr(method, option):
            state_code(name, alphabet[:n_states], f"trajectories.{option}")
    if method.dissimilarity:
        SEQUENCE_DISTANCES[method.dissimilarity].check(method, alphabet, n_states, length)


def sequence_space(sequences: Sequences, options: DissimilarityOptions) -> SequenceSpace:
    usual = CommonSubsequence() if sequences.is_ragged else Hamming()
    name, decisions = options.dissimilarity or usual.dissimilarity, []
    kind = SEQUENCE_DISTANCES[name]
    kind.check(options, sequences.alphabet, sequences.n_states, len(sequences.times))
    by_default = options.dissimilarity is None and sequences.is_ragged
    normalize = (by_default if options.normalize is None else options.normalize) and not kind.is_bounded
    distance = kind.model_validate({"normalize": normalize, **kind.learn(options, sequences)})
    if options.dissimilarity is None:
        decisions.append(
            f"Compared sequences by {name}, as their lengths {'differ' if by_default else 'are equal'}."
        )
    if normalize:
        decisions.append("Divided each distance by the length of the longer sequence.")
    elif options.normalize:
        decisions.append(f"Did not normalise {name}, which is between 0 and 1 already.")
    _, weights, counts, item_of_person = sequences.distinct
    return SequenceSpace(
        space=Space(sequences.items, weights, counts, distance),
        item_of_person=item_of_person,
        name=name,
        n_states=sequences.n_states,
        decisions=decisions + distance.decisions(options, sequences),
        warnings=distance.warnings(sequences),
    )

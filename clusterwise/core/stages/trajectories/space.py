"""The distinct sequences, with the dissimilarity that the options ask for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from clusterwise.core.distances.sequences import Dissimilarity
from clusterwise.core.distances.sequences.base import SequenceDistance
from clusterwise.core.distances.sequences.positions import Hamming
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.space import Space
from clusterwise.core.stages.trajectories.costs import (
    check_cost_count,
    given_costs,
    state_code,
    timed_costs,
    transition_rate_costs,
)
from clusterwise.core.stages.trajectories.options import SequenceOptions
from clusterwise.errors import InputError
from clusterwise.types import Array

_BY_GRAMS = ("qgram", "cosine", "jaccard")
_BOUNDED = ("cosine", "jaccard", "jw")
_dissimilarities: TypeAdapter[SequenceDistance] = TypeAdapter(Dissimilarity)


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


def check_options(options: SequenceOptions, alphabet: list[str], n_states: int, length: int) -> None:
    """Refuse options that do not suit sequences of these states, the longest being of this length."""
    for option in ("positive_states", "negative_states"):
        for name in getattr(options, option):
            state_code(name, alphabet[:n_states], f"trajectories.{option}")
    if isinstance(options.costs, list | dict):
        given_costs(options.costs, alphabet, n_states)
    if options.dissimilarity == "dhd" or options.costs == "transition_rate":
        check_cost_count(len(alphabet), length if options.dissimilarity == "dhd" else 1)
    if options.dissimilarity in _BY_GRAMS and options.q > length:
        raise InputError(
            f"q is {options.q}, but no sequence is longer than {length}. Lower q.", "trajectories.q"
        )


def sequence_space(sequences: Sequences, options: SequenceOptions) -> SequenceSpace:
    check_options(options, sequences.alphabet, sequences.n_states, len(sequences.times))
    # Costs are learnt from the distinct sequences, whose order does not depend on the file's.
    space, item_of_person = Space.of(sequences.keys, sequences.weights, Hamming())
    person_of_item = np.empty(len(space), np.int64)
    person_of_item[item_of_person] = np.arange(len(item_of_person))
    space = replace(space, items=sequences.codes[person_of_item])
    name = options.dissimilarity or ("lcs" if sequences.is_ragged else "hamming")
    by_default = options.dissimilarity is None and sequences.is_ragged
    normalize = (by_default if options.normalize is None else options.normalize) and name not in _BOUNDED
    settings = _settings(name, options, sequences, space)
    distance = _dissimilarities.validate_python({"dissimilarity": name, "normalize": normalize, **settings})
    return SequenceSpace(
        space=replace(space, distance=distance),
        item_of_person=item_of_person,
        name=name,
        n_states=sequences.n_states,
        decisions=_decisions(name, normalize, options, sequences),
        warnings=_warnings(name, options, sequences),
    )


def _settings(name: str, options: SequenceOptions, sequences: Sequences, space: Space) -> dict[str, Any]:
    if name in _BY_GRAMS:
        return {"q": options.q}
    if name == "jw":
        return {"p": options.p}
    if name == "dhd":
        return {"costs": timed_costs(space, len(sequences.alphabet)).tolist()}
    if name not in ("om", "om_spell"):
        return {}
    settings: dict[str, Any] = {"indel": options.indel, "expansion": options.expansion}
    if options.costs == "transition_rate":
        settings["costs"] = transition_rate_costs(space, len(sequences.alphabet)).tolist()
    elif isinstance(options.costs, list | dict):
        costs = given_costs(options.costs, sequences.alphabet, sequences.n_states)
        settings |= {"costs": costs.tolist(), "other_cost": costs.max()}
    elif options.costs != "constant":
        settings["other_cost"] = options.costs
    return settings


def _decisions(name: str, normalize: bool, options: SequenceOptions, sequences: Sequences) -> list[str]:
    decisions = []
    if options.dissimilarity is None:
        decisions.append(
            f"Compared sequences by {name}, as their lengths {'differ' if name == 'lcs' else 'are equal'}."
        )
    if normalize:
        decisions.append("Divided each distance by the length of the longer sequence.")
    elif options.normalize:
        decisions.append(f"Did not normalise {name}, which is between 0 and 1 already.")
    if name in ("hamming", "dhd") and sequences.is_ragged:
        decisions.append(f"The lengths differ, so {name} counts having ended as a state.")
    if name in ("om", "om_spell"):
        words = {"constant": "of 2", "transition_rate": "from the transition rates"}
        costs = words[options.costs] if isinstance(options.costs, str) else "as given"
        decisions.append(f"Matched with substitution costs {costs} and an indel cost of {options.indel:g}.")
    if isinstance(options.costs, list):
        decisions.append("Read the rows and columns of costs in the order of trajectories.states.")
    return decisions


def _warnings(name: str, options: SequenceOptions, sequences: Sequences) -> list[str]:
    if name in _BY_GRAMS and (n_short := np.count_nonzero(sequences.lengths < options.q)):
        return [
            f"{name} cannot tell apart the sequences shorter than q = {options.q}: there are {n_short:,}."
        ]
    return []

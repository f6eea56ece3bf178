"""Substitution costs: given by the caller, or learnt from how often people move between two states."""

import numpy as np

from clusterwise.core.panel.moves import Tally, between_states, count_moves
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.panel.times import some_of
from clusterwise.errors import InputError, LimitError
from clusterwise.table.cells import key
from clusterwise.types import Array

MAX_LEARNT_COSTS = 4_000_000
DHD_CEILING = 4.0
_FIELD = "trajectories.costs"


def state_code(name: str | float, alphabet: list[str], field: str) -> int:
    """The code of a state that an option names, in any spelling that a file could have."""
    if name in alphabet:
        return alphabet.index(str(name))
    for code, state in enumerate(alphabet):
        if key(state) == key(name):
            return code
    raise InputError(f"There is no state {name!r}. The states are {some_of(alphabet, 20)}.", field)


def check_cost_count(n_states: int, n_times: int) -> None:
    if n_times * n_states**2 > MAX_LEARNT_COSTS:
        raise LimitError(
            f"{n_states:,} states need {n_times * n_states**2:,} learnt costs, and the limit is "
            f"{MAX_LEARNT_COSTS:,}. Use hamming, or om with constant costs.",
            "trajectories.dissimilarity",
        )


def _moves(sequences: Sequences) -> Tally:
    return count_moves(sequences.items, sequences.distinct.weights, sequences.distinct.counts)


def transition_rate_costs(sequences: Sequences) -> Array:
    """2 − P(a→b) − P(b→a)"""
    moves, n_states = _moves(sequences), len(sequences.alphabet)
    moves = between_states(moves).by("from", "to")
    rates = np.zeros((n_states, n_states))
    rates[moves["from"], moves["to"]] = moves.shares("from")
    return np.maximum(2 - (rates + rates.T), 0) * (1 - np.eye(n_states))


def timed_costs(sequences: Sequences) -> Array:
    """(L, 1 + states, 1 + states) 4 − both directions' rates over the step before and the step after."""
    moves, n_states = _moves(sequences), len(sequences.alphabet)
    rates = np.zeros((len(sequences.times), n_states + 1, n_states + 1))
    rates[moves["position"], moves["from"] + 1, moves["to"] + 1] = moves.shares("position", "from")
    steps = (rates + rates.transpose(0, 2, 1))[:-1]
    around = np.concatenate([steps[:1], steps]) + np.concatenate([steps, steps[-1:]])
    return np.maximum(DHD_CEILING - around, 0) * (1 - np.eye(n_states + 1))


def given_costs(
    costs: list[list[float]] | dict[str, dict[str, float]], alphabet: list[str], n_states: int
) -> Array:
    """A checked matrix over the alphabet. A gap costs as much as the dearest change, unless it is listed."""
    matrix = np.full((len(alphabet), len(alphabet)), np.nan)
    if isinstance(costs, dict):
        for source, row in costs.items():
            for target, cost in row.items():
                matrix[state_code(source, alphabet, _FIELD), state_code(target, alphabet, _FIELD)] = cost
    elif len(costs) in (n_states, len(alphabet)) and all(len(row) == len(costs) for row in costs):
        matrix[: len(costs), : len(costs)] = costs
    else:
        raise InputError(
            f"costs needs {n_states} rows of {n_states} numbers, in the order "
            f"{some_of(alphabet[:n_states], 20)}.",
            _FIELD,
        )
    if (np.diag(matrix) > 0).any():
        raise InputError("Replacing a state with itself must cost 0.", _FIELD)
    np.fill_diagonal(matrix, 0)
    faults = {
        "has no cost between {} and {}": np.isnan(np.fmin(matrix, matrix.T)[:n_states, :n_states]),
        "must be the same from {} to {} as the other way": np.abs(matrix - matrix.T) > 1e-9,
    }
    for fault, pairs in faults.items():
        if pairs.any():
            names = [repr(alphabet[code]) for code in np.argwhere(pairs)[0]]
            raise InputError(f"costs {fault.format(*names)}.", _FIELD)
    return np.nan_to_num(np.fmin(matrix, matrix.T), nan=np.nanmax(matrix))

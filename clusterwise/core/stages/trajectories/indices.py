"""Figures that describe one sequence."""

import numpy as np

from clusterwise.core.distances.sequences.costs import state_code
from clusterwise.core.methods.families import IndexOptions
from clusterwise.core.numerics.kernels import kernel
from clusterwise.types import Array


@kernel("f8[:, ::1](i4[:, ::1], f8[:, ::1], f8[::1])")
def _sums(items: Array, valence: Array, emphasis: Array) -> Array:
    """(6, m) observed positions, distinct states, changes, Shannon entropy, positive and negative shares."""
    sums = np.zeros((6, len(items)))
    visits = np.zeros(len(valence), np.int64)
    for row in range(len(items)):
        observed, previous, total = 0, -1, 0.0
        for state in items[row]:
            if 0 <= state < len(valence):
                sums[2, row] += observed > 0 and state != previous
                sums[4, row] += emphasis[observed] * valence[state, 0]
                sums[5, row] += emphasis[observed] * valence[state, 1]
                visits[state] += 1
                observed, previous, total = observed + 1, state, total + emphasis[observed]
        for state in items[row]:
            if 0 <= state < len(valence) and visits[state] > 0:
                sums[1, row] += 1
                sums[3, row] += visits[state] / observed * np.log(observed / visits[state])
                visits[state] = 0
        sums[0, row], sums[4, row], sums[5, row] = observed, sums[4, row] / total, sums[5, row] / total
    return sums


def sequence_indices(items: Array, states: list[str], options: IndexOptions) -> dict[str, Array]:
    """(m,) for each index, over the observed positions: gaps are passed over. NaN where undefined."""
    valence = np.zeros((len(states), 2))
    for column, names in enumerate((options.positive_states, options.negative_states)):
        valence[[state_code(name, states, "trajectories") for name in names], column] = 1
    emphasis = np.arange(1.0, items.shape[1] + 1) ** options.omega
    observed, unique, changes, shannon, positive, negative = _sums(items, valence, emphasis)
    entropy = shannon / np.log(max(len(states), 2))
    rate = changes / np.maximum(observed - 1, 1)
    return {
        "n_observed": observed.astype(np.int32),
        "unique_states": unique.astype(np.int32),
        "transitions": changes.astype(np.int32),
        "entropy": entropy,
        "complexity": np.sqrt(entropy * rate),
        "volatility": (unique / len(states) + rate) / 2,
        "integrative_potential": positive if options.positive_states else positive * np.nan,
        "negative_exposure": negative if options.negative_states else negative * np.nan,
    }

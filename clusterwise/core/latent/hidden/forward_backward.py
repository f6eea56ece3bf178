"""The scaled forward–backward recursions (Rabiner, 1989).

α_1 ∝ π ∘ b_1          α_t ∝ (α_{t−1} P) ∘ b_t, with c_t the sum that it is divided by
β_T = 1                β_{t−1} = P (b_t ∘ β_t) / c_t
γ_t = α_t ∘ β_t        ξ_t[i, j] = α_{t−1}[i] P[i, j] b_t[j] β_t[j] / c_t        ln L = Σ ln c_t
"""

from typing import NamedTuple

import numpy as np

from clusterwise.core.numerics.exp_log import exp_of_negative
from clusterwise.core.numerics.kernels import kernel
from clusterwise.types import Array


@kernel(
    "f8(f8[:, ::1], i8[::1], f8[::1], f8[::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8[:, :, :, ::1])",
    vector_math=True,
)
def _forward_backward(
    log_densities: Array,
    lengths: Array,
    weights: Array,
    initial: Array,
    transitions: Array,
    posteriors: Array,
    first_states: Array,
    moves: Array,
) -> float:
    """Gives Σ w ln L. The rows of `log_densities` are the steps, person after person.

    Fills `posteriors` with w γ, and adds w γ_1 to `first_states` and w ξ to `moves`, which have one row or one
    for each person. Steps past the last of the `transitions` use that one.
    """
    k, last = len(initial), len(transitions) - 1
    longest, end = lengths.max(), 0
    densities, inverse_scales = np.empty(longest * k), np.empty(longest)
    beta, ahead, log_likelihood = np.empty(k), np.empty(k), 0.0
    for person in range(len(weights)):
        length, own, end = lengths[person], 0.0, end + lengths[person]
        alpha, logs = posteriors[end - length : end], log_densities[end - length : end]
        for t in range(length):
            top = logs[t, 0]
            for j in range(1, k):
                top = max(top, logs[t, j])
            for j in range(k):
                densities[np.uint64(t * k + j)] = logs[t, j] - top
            own += top
        for cell in range(length * k):
            densities[cell] = exp_of_negative(densities[cell])

        product = 1.0  # of scales, as a logarithm at each step would cost more than the step
        for t in range(length):
            scale, before, matrix = 0.0, np.uint64(max(t - 1, 0)), np.uint64(min(max(t - 1, 0), last))
            for j in range(k):
                reached = 0.0 if t else initial[j]
                for i in range(k if t else 0):
                    reached += alpha[before, i] * transitions[matrix, i, j]
                ahead[j] = reached * densities[np.uint64(t * k + j)]
                scale += ahead[j]
            inverse_scales[t] = 1 / scale
            for j in range(k):
                alpha[t, j] = ahead[j] * inverse_scales[t]
            product *= scale
            if product < 1e-200 or t == length - 1:
                own, product = own + np.log(product), 1.0
        log_likelihood += weights[person] * own

        row = np.uint64(person if len(moves) > 1 else 0)
        beta[:] = weights[person]
        for step in range(length - 1, 0, -1):
            now, before, matrix = np.uint64(step), np.uint64(step - 1), np.uint64(min(step - 1, last))
            for j in range(k):
                alpha[now, j] *= beta[j]
                ahead[j] = densities[np.uint64(step * k + j)] * beta[j] * inverse_scales[now]
            for i in range(k):
                total, here = 0.0, alpha[before, i]
                for j in range(k):
                    onward = transitions[matrix, i, j] * ahead[j]
                    moves[row, matrix, i, j] += here * onward
                    total += onward
                beta[i] = total
        for j in range(k if length else 0):
            alpha[0, j] *= beta[j]
            first_states[row, j] += alpha[0, j]
    return log_likelihood


class Smoothed(NamedTuple):
    log_likelihood: float
    posteriors: Array
    """(steps, k) times the person's weight."""
    counts: Array
    """(1 or people, k + matrices · k²) expected first states, then moves."""


def smooth(
    log_densities: Array,
    lengths: Array,
    weights: Array,
    initial: Array,
    transitions: Array,
    by_unit: bool = False,
) -> Smoothed:
    rows, posteriors = len(weights) if by_unit else 1, np.empty_like(log_densities)
    first_states, moves = np.zeros((rows, len(initial))), np.zeros((rows, *transitions.shape))
    total = _forward_backward(
        log_densities, lengths, weights, initial, transitions, posteriors, first_states, moves
    )
    return Smoothed(total, posteriors, np.concatenate([first_states, moves.reshape(rows, -1)], axis=1))


def steps_within(lengths: Array, n_times: int) -> Array:
    """(people, times) each person's steps, empty or not, up to their last answer."""
    return np.arange(n_times) < lengths[:, None]

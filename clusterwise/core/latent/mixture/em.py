"""The EM loop, accelerated by limited-memory BFGS.

An EM step is the likelihood's gradient in the metric of the complete-data information (Jamshidian and Jennrich,
1997). That metric turns a change in the statistics into the change in the natural parameters, so BFGS needs
nothing beyond what the steps compute. Where the likelihood is flat, as with too many classes, this takes half
the steps of SQUAREM or fewer.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.latent.m_step import Estimated, Family, m_step, new_estimated
from clusterwise.core.latent.mixture.e_step import Packed, Room, e_step, natural_parameters, new_room
from clusterwise.core.latent.model import Budget
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

MEMORY = 10
# A point on the way up is (4, k, statistics): where it is, and the EM step from it, in both kinds of units.
STATS, STEP, NATURAL, NATURAL_STEP = range(4)


class Starts(NamedTuple):
    statistics: Annotated[Array, "f8[:, :, ::1]"]
    axes: Annotated[Array, "f8[:, :, :, ::1]"]
    coefficients: Annotated[Array, "f8[:, :, ::1]"]


@subroutine(vector_math=True)
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for c in range(a.shape[0]):
        for f in range(a.shape[1]):
            total += a[c, f] * b[c, f]
    return total


@subroutine(vector_math=True)
def _combine(out: Array, a: Array, factor: float, b: Array) -> None:
    for c in range(a.shape[0]):
        for f in range(a.shape[1]):
            out[c, f] = a[c, f] + factor * b[c, f]


@subroutine(inline=True)
def _evaluate(data: Packed, family: Family, model: Estimated, room: Room, point: Array) -> float:
    """Fill in a point from its statistics. Gives its log-likelihood; −inf if it, or its EM step, has collapsed."""
    if not m_step(family, point[STATS], model):
        return -np.inf
    natural_parameters(model, point[NATURAL])
    log_likelihood = e_step(data, model, point[NATURAL], room, point[STEP])
    if not (np.isfinite(log_likelihood) and m_step(family, point[STEP], model)):
        return -np.inf
    natural_parameters(model, point[NATURAL_STEP])
    _combine(point[STEP], point[STEP], -1.0, point[STATS])
    _combine(point[NATURAL_STEP], point[NATURAL_STEP], -1.0, point[NATURAL])
    return log_likelihood


@subroutine()
def _direction(here: Array, history: Array, n_known: int, direction: Array) -> None:
    """Nocedal's (1980) two-loop recursion. `history` holds differences between points, with steps negated."""
    _combine(direction, here[STEP], 0.0, here[STEP])
    factors, curvatures = np.empty(MEMORY), np.empty(MEMORY)
    oldest = max(n_known - MEMORY, 0)
    for known in range(n_known - 1, oldest - 1, -1):
        slot = known % MEMORY
        curvatures[slot] = _dot(history[slot, NATURAL], history[slot, STEP])
        factors[slot] = _dot(history[slot, NATURAL], direction) / curvatures[slot]
        _combine(direction, direction, -factors[slot], history[slot, STEP])
    for known in range(oldest, n_known):
        slot = known % MEMORY
        factor = factors[slot] - _dot(history[slot, NATURAL_STEP], direction) / curvatures[slot]
        _combine(direction, direction, factor, history[slot, STATS])


@subroutine()
def _aim(here: Array, length: float, direction: Array, counts: range, there: Array) -> None:
    """A category's count keeps a part of what EM gives it: from 0 it could never come back."""
    _combine(there[STATS], here[STATS], length, direction)
    for c in range(here.shape[1]):
        for f in counts:
            there[STATS, c, f] = max(there[STATS, c, f], 0.1 * (here[STATS, c, f] + here[STEP, c, f]))


@subroutine()
def _carry(axes: Array, coefficients: Array, to_axes: Array, to_coefficients: Array) -> None:
    """Copy what an M-step goes on from."""
    for own in range(len(axes)):
        _combine(to_axes[own], axes[own], 0.0, axes[own])
    _combine(to_coefficients, coefficients, 0.0, coefficients)


@subroutine()
def _remember(here: Array, there: Array, slot: Array) -> None:
    for part in range(4):
        if part in (STATS, NATURAL):
            _combine(slot[part], there[part], -1.0, here[part])
        else:
            _combine(slot[part], here[part], -1.0, there[part])


@subroutine(inline=True)  # each level of calls has LLVM optimise all that lies below it again
def _run_one(
    data: Packed, family: Family, model: Estimated, room: Room, starts: Starts, start: int, budget: Budget
) -> tuple[float, int]:
    stats, axes, coefficients = starts.statistics[start], starts.axes[start], starts.coefficients[start]
    k, width = stats.shape
    here, there, history = np.empty((4, k, width)), np.empty((4, k, width)), np.empty((MEMORY, 4, k, width))
    direction, first_count = np.empty((k, width)), 1 + len(family.variances)
    counts = range(first_count, first_count + family.offsets[-1])
    _carry(axes, coefficients, model.axes, model.coefficients)
    log_likelihood = -np.inf
    for _ in range(budget.plain):
        if not m_step(family, stats, model):
            return -np.inf, 0
        natural_parameters(model, here[NATURAL])
        log_likelihood = e_step(data, model, here[NATURAL], room, stats)
    if not budget.limit:
        return log_likelihood, 0
    _combine(here[STATS], stats, 0.0, stats)
    log_likelihood = _evaluate(data, family, model, room, here)
    _carry(model.axes, model.coefficients, axes, coefficients)
    steps, n_known, stride, gain = 1, 0, 1.0, np.inf
    while steps < budget.limit and log_likelihood > -np.inf:
        _direction(here, history, n_known, direction)
        promise = _dot(here[NATURAL_STEP], direction)
        if n_known and not promise > 0:
            n_known = 0
            continue
        if max(promise, gain) < budget.tolerance:
            break
        length = stride
        while True:
            is_plain = n_known == 0 and length == 1.0
            _aim(here, length, direction, counts, there)
            _carry(axes, coefficients, model.axes, model.coefficients)
            reached = _evaluate(data, family, model, room, there)
            steps += 1
            if reached >= log_likelihood or is_plain:
                break
            if length < 0.1:
                n_known, length = 0, 1.0
                _direction(here, history, n_known, direction)
            else:
                length = 1.0 if length > 1 else 0.3 * length
        _combine(direction, there[NATURAL], -1.0, here[NATURAL])
        slope_before, slope_after = _dot(direction, here[STEP]), _dot(direction, there[STEP])
        # Where the slope does not ease there is no curvature to learn, so the strides lengthen instead.
        stride = 3 * length if length >= 1 and slope_after > 0.9 * slope_before else 1.0
        if slope_after < slope_before:
            _remember(here, there, history[n_known % MEMORY])
            n_known += 1
        here, there, gain, log_likelihood = there, here, reached - log_likelihood, reached
        _carry(model.axes, model.coefficients, axes, coefficients)
    _combine(stats, here[STATS], 1.0, here[STEP])
    return log_likelihood, steps


@kernel("f8[:, ::1](Packed, Family, Starts, Budget)")
def run_fused_em(data: Packed, family: Family, starts: Starts, budget: Budget) -> Array:
    """Advance each start in place. Gives (2, starts): log-likelihoods, and accelerated steps spent."""
    count, k, _ = starts.statistics.shape
    model = new_estimated(family, k, starts.axes[0].copy(), starts.coefficients[0].copy())
    room, outcome = new_room(data.blocks, family.structure, k), np.empty((2, count))
    for start in range(count):
        log_likelihood, steps = _run_one(data, family, model, room, starts, start, budget)
        outcome[0, start], outcome[1, start] = log_likelihood, steps
    return outcome

"""The EM loop, accelerated by limited-memory BFGS.

An EM step is the likelihood's gradient in the metric of the complete-data information (Jamshidian and Jennrich,
1997). That metric turns a change in the statistics into the change in the natural parameters, so BFGS needs
nothing beyond what the steps compute. Where the likelihood is flat, as with too many classes, this takes half
the steps of SQUAREM or fewer.
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.latent.fused.e_step import Packed, e_step, natural_parameters
from clusterwise.core.latent.fused.sweep import Room
from clusterwise.core.latent.m_step import Estimated, Family, m_step, n_varying
from clusterwise.core.latent.model import Budget
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

MEMORY = 10
TIGHT = 1e-3
N_POINTS = MEMORY + 3
# A point on the way up is (4, k, statistics): where it is, and the EM step from it, in both kinds of units.
STATS, STEP, NATURAL, NATURAL_STEP = range(4)


class Starts(NamedTuple):
    statistics: Annotated[Array, "f8[:, :, ::1]"]
    axes: Annotated[Array, "f8[:, :, :, ::1]"]
    coefficients: Annotated[Array, "f8[:, :, ::1]"]
    outcomes: Annotated[Array, "f8[:, ::1]"]
    """(starts, 2) each one's log-likelihood, and the accelerated steps spent."""


class Work(NamedTuple):
    """The arrays that a run works in."""

    model: Annotated[Estimated, "Estimated"]
    room: Annotated[Room, "Room"]
    points: Annotated[Array, "f8[:, :, :, ::1]"]
    """(N_POINTS, 4, k, statistics)"""


@subroutine(vector_math=True, allocates=False)
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for c in range(a.shape[0]):
        for f in range(a.shape[1]):
            total += a[c, f] * b[c, f]
    return total


@subroutine(vector_math=True, allocates=False)
def _combine(out: Array, a: Array, factor: float, b: Array) -> None:
    for c in range(a.shape[0]):
        for f in range(a.shape[1]):
            out[c, f] = a[c, f] + factor * b[c, f]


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


@subroutine(allocates=False)
def _aim(here: Array, length: float, direction: Array, counts: range, there: Array) -> None:
    """A category's count keeps a part of what EM gives it: from 0 it could never come back."""
    _combine(there[STATS], here[STATS], length, direction)
    for c in range(here.shape[1]):
        for f in counts:
            there[STATS, c, f] = max(there[STATS, c, f], 0.1 * (here[STATS, c, f] + here[STEP, c, f]))


@subroutine(allocates=False)
def _carry(axes: Array, coefficients: Array, to_axes: Array, to_coefficients: Array) -> None:
    """Copy what an M-step goes on from."""
    for own in range(len(axes)):
        _combine(to_axes[own], axes[own], 0.0, axes[own])
    _combine(to_coefficients, coefficients, 0.0, coefficients)


@subroutine(inline=True)
def _is_tight(family: Family, model: Estimated) -> bool:
    """Whether some variance is too small for rough sums, which could fake a collapse or hide one."""
    tight = False
    for c in range(len(model.pivots)):
        for j in range(len(family.variances)):
            tight |= model.pivots[c, j] < TIGHT * family.variances[j]
    return tight


@subroutine(inline=True)
def _evaluate(
    data: Packed,
    family: Family,
    work: Work,
    axes: Array,
    coefficients: Array,
    allowed_error: float,
    point: Array,
) -> float:
    """Fill in a point from its statistics. Gives its log-likelihood; −inf if it, or its EM step, has collapsed."""
    model, room, _ = work
    while True:
        _carry(axes, coefficients, model.axes, model.coefficients)
        if not m_step(family, point[STATS], model):
            return -np.inf
        natural_parameters(model, point[NATURAL])
        if _is_tight(family, model):
            allowed_error = 0.0
        log_likelihood = e_step(
            data, n_varying(family), model, point[NATURAL], room, allowed_error, point[STEP]
        )
        holds = np.isfinite(log_likelihood) and m_step(family, point[STEP], model)
        if not allowed_error or (holds and not _is_tight(family, model)):
            break
        allowed_error = 0.0
    if not holds:
        return -np.inf
    natural_parameters(model, point[NATURAL_STEP])
    _combine(point[STEP], point[STEP], -1.0, point[STATS])
    _combine(point[NATURAL_STEP], point[NATURAL_STEP], -1.0, point[NATURAL])
    return log_likelihood


@subroutine(allocates=False)
def _remember(here: Array, there: Array, slot: Array) -> None:
    for part in range(4):
        if part in (STATS, NATURAL):
            _combine(slot[part], there[part], -1.0, here[part])
        else:
            _combine(slot[part], here[part], -1.0, there[part])


@subroutine(inline=True)  # each level of calls has LLVM optimise all that lies below it again
def _run_one(
    data: Packed, family: Family, work: Work, starts: Starts, start: int, budget: Budget
) -> tuple[float, int]:
    model, _, points = work
    stats, axes, coefficients = starts.statistics[start], starts.axes[start], starts.coefficients[start]
    here, there, direction, history = points[0], points[1], points[2, 0], points[3:]
    first_count = 1 + len(family.variances)
    counts = range(first_count, first_count + family.offsets[-1])
    _combine(here[STATS], stats, 0.0, stats)
    for taken in range(budget.plain + 1):
        if taken:
            _combine(here[STATS], here[STATS], 1.0, here[STEP])
        log_likelihood = _evaluate(data, family, work, axes, coefficients, budget.tolerance, here)
        if log_likelihood == -np.inf:
            return log_likelihood, 0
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
            reached = _evaluate(
                data, family, work, axes, coefficients, max(budget.tolerance, promise / 4), there
            )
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


@kernel("void(Packed, Family, Work, Starts, Budget)", allocates=False)
def run_fused_em(data: Packed, family: Family, work: Work, starts: Starts, budget: Budget) -> None:
    """Advance each start in place."""
    for start in range(len(starts.outcomes)):
        starts.outcomes[start, 0], starts.outcomes[start, 1] = _run_one(
            data, family, work, starts, start, budget
        )

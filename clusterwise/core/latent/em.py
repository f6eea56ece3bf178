"""The EM loop, accelerated by limited-memory BFGS.

An EM step is the likelihood's gradient in the metric of the complete-data information (Jamshidian and Jennrich,
1997). That metric turns a change in the statistics into the change in the natural parameters, so BFGS needs
nothing beyond what the steps compute. Where the likelihood is flat, as with too many classes, this takes half
the steps of SQUAREM or fewer.
"""

import numpy as np

from clusterwise.core.latent.covariance import Structure
from clusterwise.core.latent.layout import PACKED
from clusterwise.core.latent.step import expect, maximise, natural_parameters, workspace
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

MEMORY = 10
# A point on the way up is (4, k, statistics): where it is, and the EM step from it, in both kinds of units.
STATS, STEP, NATURAL, NATURAL_STEP = range(4)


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
def _evaluate(data: tuple, structure: Structure, work: tuple, point: Array, axes: Array) -> float:
    """Fill in a point from its statistics. Gives its log-likelihood; −inf if it, or its EM step, has collapsed."""
    if not maximise(data, structure, point[STATS], axes, work):
        return -np.inf
    natural_parameters(work, point[NATURAL])
    log_likelihood = expect(data, work, point[NATURAL], point[STEP])
    if not (np.isfinite(log_likelihood) and maximise(data, structure, point[STEP], axes, work)):
        return -np.inf
    natural_parameters(work, point[NATURAL_STEP])
    _combine(point[STEP], point[STEP], -1.0, point[STATS])
    _combine(point[NATURAL_STEP], point[NATURAL_STEP], -1.0, point[NATURAL])
    return log_likelihood


@subroutine()
def _direction(here: Array, history: Array, n_known: int, direction: Array) -> None:
    """The two-loop recursion. Each entry of `history` is the difference between two points, with steps negated."""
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
def _copy(out: Array, source: Array) -> None:
    for part in range(len(out)):
        _combine(out[part], source[part], 0.0, source[part])


@subroutine(inline=True)  # each level of calls has LLVM optimise all that lies below it again
def _climb(
    data: tuple,
    structure: Structure,
    work: tuple,
    stats: Array,
    axes: Array,
    plain: int,
    limit: int,
    tolerance: float,
) -> tuple[float, int]:
    """`plain` EM steps, then accelerated ones until the gain is under `tolerance` or `limit` steps are spent."""
    k, width = stats.shape
    here, there, history = np.empty((4, k, width)), np.empty((4, k, width)), np.empty((MEMORY, 4, k, width))
    direction, trial_axes = np.empty((k, width)), np.empty_like(axes)
    counts = range(1 + len(data[7]), 1 + len(data[7]) + data[6][-1])
    for _ in range(plain):
        if not maximise(data, structure, stats, axes, work):
            return -np.inf, 0
        natural_parameters(work, here[NATURAL])
        expect(data, work, here[NATURAL], stats)
    _combine(here[STATS], stats, 0.0, stats)
    height, steps, n_known, stride, gain = _evaluate(data, structure, work, here, axes), 1, 0, 1.0, np.inf
    while steps < limit and height > -np.inf:
        _direction(here, history, n_known, direction)
        promise = _dot(here[NATURAL_STEP], direction)
        if n_known and not promise > 0:
            n_known = 0
            continue
        if max(promise, gain) < tolerance:
            break
        length = stride
        while True:
            is_plain = n_known == 0 and length == 1.0
            _aim(here, length, direction, counts, there)
            _copy(trial_axes, axes)
            reached = _evaluate(data, structure, work, there, trial_axes)
            steps += 1
            if reached >= height or is_plain:
                break
            if length < 0.1:
                n_known, length = 0, 1.0
                _direction(here, history, n_known, direction)
            else:
                length = 1.0 if length > 1 else 0.3 * length
        slot = history[n_known % MEMORY]
        _combine(direction, there[NATURAL], -1.0, here[NATURAL])
        slope_before, slope_after = _dot(direction, here[STEP]), _dot(direction, there[STEP])
        # Where the slope does not ease there is no curvature to learn, so the strides lengthen instead.
        stride = 3 * length if length >= 1 and slope_after > 0.9 * slope_before else 1.0
        if slope_after < slope_before:
            for part in range(4):
                if part in (STATS, NATURAL):
                    _combine(slot[part], there[part], -1.0, here[part])
                else:
                    _combine(slot[part], here[part], -1.0, there[part])
            n_known += 1
        here, there, gain, height = there, here, reached - height, reached
        _copy(axes, trial_axes)
    _combine(stats, here[STATS], 1.0, here[STEP])
    return height, steps


@kernel(f"f8[:, ::1]({PACKED}, UniTuple(i8, 3), f8[:, :, ::1], f8[:, :, :, ::1], i8, i8, f8)")
def climb_all(
    data: tuple, structure: Structure, stats: Array, axes: Array, plain: int, limit: int, tolerance: float
) -> Array:
    """Advance each start's `stats` and `axes` in place. Gives (2, starts): log-likelihoods and steps spent."""
    work, outcome = workspace(data, structure, stats.shape[1]), np.empty((2, len(stats)))
    for start in range(len(stats)):
        height, steps = _climb(data, structure, work, stats[start], axes[start], plain, limit, tolerance)
        outcome[0, start], outcome[1, start] = height, steps
    return outcome


@kernel(
    "Tuple((f8[::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1]))"
    f"({PACKED}, UniTuple(i8, 3), f8[:, ::1], f8[:, :, ::1])"
)
def parameters_of(data: tuple, structure: Structure, stats: Array, axes: Array) -> tuple:
    """Shares, means, covariances and category probabilities."""
    work = workspace(data, structure, len(stats))
    maximise(data, structure, stats, axes, work)
    return work[0], work[1], work[2], work[3]

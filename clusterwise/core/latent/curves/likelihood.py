"""The likelihood of a growth mixture (Verbeke and Lesaffre, 1996), from each person's sums of powers of time.

In class c, a person's measure j is y = X β_cj + Z b_j + e. X holds p powers of time, and Z is its first q
columns. The random effects b of all measures are N(0, L L'), and e is N(0, σ_j² I). With H the blocks Z'Z / σ_j²
and r the stacked Z'(y − X β) / σ_j², b given the answers is N(M r, M), where M = L (I + L' H L)⁻¹ L', and

    −2 ln f = Σ n_j ln 2πσ_j² + ln |I + L' H L| + Σ |y − X β|² / σ_j² − r' M r
"""

from typing import Annotated, NamedTuple

import numpy as np

from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array


class Visits(NamedTuple):
    """People who were measured at the same times form a group, which shares M."""

    moments: Annotated[Array, "f8[:, :, ::1]"]
    """(people, measures, 2p − 1) Σ t^h, so that X'X[a, b] is the moment a + b."""
    products: Annotated[Array, "f8[:, :, ::1]"]
    """(people, measures, p) X'y"""
    squares: Annotated[Array, "f8[:, ::1]"]
    """(people, measures) y'y"""
    order: Annotated[Array, "i8[::1]"]
    """The people, group after group."""
    bounds: Annotated[Array, "i8[::1]"]
    """Where each group begins in `order`, and where the last ends."""


class CurveParameters(NamedTuple):
    coefficients: Annotated[Array, "f8[:, :, ::1]"]
    """(k, measures, p) β"""
    factor: Annotated[Array, "f8[:, ::1]"]
    """(measures · q, measures · q) L"""
    variances: Annotated[Array, "f8[::1]"]
    """(measures,) σ²"""


@subroutine(inline=True)
def condition(
    moments: Array,
    person: int,
    model: CurveParameters,
    work: Array,
    pivots: Array,
    fitted: Array,
    shifts: Array,
) -> float:
    """For a group: fills work[0] with M, `fitted` with X'X β / σ², and `shifts` with M times its Z part.

    Gives ln |I + L' H L|. `work` is (3, measures · q, measures · q).
    """
    coefficients, factor, variances = model
    (k, measures, p), size = coefficients.shape, len(factor)
    q, determinant = size // measures, 1.0
    for j in range(measures):
        precision = 1 / variances[j]
        for c in range(k):
            for a in range(p):
                total = 0.0
                for b in range(p):
                    total += moments[person, j, a + b] * coefficients[c, j, b]
                fitted[c, j, a] = total * precision
        for a in range(q):
            for column in range(size):
                total = 0.0
                for b in range(q):
                    total += moments[person, j, a + b] * factor[j * q + b, column]
                work[1, j * q + a, column] = total * precision
    if not size:
        return 0.0
    for a in range(size):
        for b in range(size):
            total = 1.0 if a == b else 0.0
            for row in range(size):
                total += factor[row, a] * work[1, row, b]
            work[2, a, b] = total
    invert(work, np.int64(2), size, work, pivots)
    for a in range(size):
        determinant *= pivots[2, a]
        for b in range(size):
            total = 0.0
            for row in range(size):
                total += factor[a, row] * work[2, row, b]
            work[1, a, b] = total
        for b in range(size):
            total = 0.0
            for row in range(size):
                total += work[1, a, row] * factor[b, row]
            work[0, a, b] = total
        for c in range(k):
            total = 0.0
            for j in range(measures):
                for b in range(q):
                    total += work[0, a, j * q + b] * fitted[c, j, b]
            shifts[c, a] = total
    return np.log(determinant)


@subroutine(inline=True)
def unshifted_effects(products: Array, person: int, variances: Array, work: Array, effects: Array) -> None:
    """M Z'y / σ²: less a class's shift, the person's expected random effects in that class."""
    q = len(effects) // len(variances)
    for a in range(len(effects)):
        effects[a] = 0.0
        for j in range(len(variances)):
            for b in range(q):
                effects[a] += work[0, a, j * q + b] * products[person, j, b] / variances[j]


@kernel("void(Visits, CurveParameters, f8[:, ::1], f8[::1])", vector_math=True)
def fill_log_densities(visits: Visits, model: CurveParameters, out: Array, constants: Array) -> None:
    """`out` gets (people, k) ln f, and `constants` the part of −2 ln f that is not a squared distance."""
    moments, products, squares, order, bounds = visits
    coefficients, factor, variances = model
    (k, measures, p), size = coefficients.shape, len(factor)
    work, pivots, effects = np.empty((3, size, size)), np.empty((3, size)), np.empty(size)
    fitted, shifts, offsets = np.empty((k, measures, p)), np.empty((k, size)), np.empty(k)
    q, log_variances = size // measures, np.log(2 * np.pi * variances)
    slopes = np.empty((k, measures, p))
    for group in range(len(bounds) - 1):
        first = np.uint64(order[bounds[group]])
        constant = condition(moments, first, model, work, pivots, fitted, shifts)
        for j in range(measures):
            constant += moments[first, j, 0] * log_variances[j]
        for c in range(k):  # within a group, a class's own part of ln f is linear in X'y
            offsets[c] = 0.0
            for j in range(measures):
                for a in range(p):
                    net = coefficients[c, j, a] - (shifts[c, j * q + a] if a < q else 0.0)
                    offsets[c] -= net * fitted[c, j, a] / 2
                    slopes[c, j, a] = net / variances[j]
        for place in range(bounds[group], bounds[group + 1]):
            person, shared = np.uint64(order[place]), constant
            unshifted_effects(products, person, variances, work, effects)
            for j in range(measures):
                left = squares[person, j]
                for a in range(q):
                    left -= effects[j * q + a] * products[person, j, a]
                shared += left / variances[j]
            constants[person] = constant
            for c in range(k):
                total = offsets[c] - shared / 2
                for j in range(measures):
                    for a in range(p):
                        total += slopes[c, j, a] * products[person, j, a]
                out[person, c] = total

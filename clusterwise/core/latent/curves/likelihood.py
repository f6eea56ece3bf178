"""The likelihood of a growth mixture (Verbeke and Lesaffre, 1996), from each person's sums of powers of time.

In class c, a person's measure j is y = X β_cj + Z b_j + e. X holds p powers of time, and Z is its first q
columns. The random effects b of all measures are N(0, L L'), and e is N(0, σ_j² I). With H the blocks Z'Z / σ_j²
and r the stacked Z'(y − X β) / σ_j², b given the answers is N(M r, M), where M = L (I + L' H L)⁻¹ L', and

    −2 ln f = Σ n_j ln 2πσ_j² + ln |I + L' H L| + Σ |y − X β|² / σ_j² − r' M r
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lane_exp_log import logs_from_one
from clusterwise.core.numerics.lanes import LANES, add_product, lane_routine, lane_table, load, spread, store
from clusterwise.types import Array


class Visits(NamedTuple):
    """People go in tiles, and the last axis is their lanes."""

    moments: Annotated[Array, "f8[:, :, :, ::1]"]
    """(tiles, measures, 2p − 1) Σ t^h, so that X'X[a, b] is the moment a + b."""
    products: Annotated[Array, "f8[:, :, :, ::1]"]
    """(tiles, measures, p) X'y"""
    squares: Annotated[Array, "f8[:, :, ::1]"]
    """(tiles, measures) y'y"""
    has_new_times: Annotated[Array, "b1[::1]"]
    """(tiles,) False where the moments are those of the tile before, so that M is too."""


class CurveParameters(NamedTuple):
    coefficients: Annotated[Array, "f8[:, :, ::1]"]
    """(k, measures, p) β"""
    factor: Annotated[Array, "f8[:, ::1]"]
    """(measures · q, measures · q) L"""
    variances: Annotated[Array, "f8[::1]"]
    """(measures,) σ²"""


class Conditional(NamedTuple):
    """For a tile of people. The last axis of each is the lanes."""

    work: Array
    """(3, size, size) M, then room to find it."""
    fitted: Array
    """(k, measures, p) X'X β / σ²"""
    shifts: Array
    """(k, size) M times the Z part of `fitted`."""
    effects: Array
    """(size,) M Z'y / σ²: less a class's shift, a person's expected random effects in that class."""
    log_determinant: Array
    """(1,) ln |I + L' H L|"""


@subroutine()
def new_conditional(model: CurveParameters) -> Conditional:
    (k, measures, p), size = model.coefficients.shape, len(model.factor)
    return Conditional(
        lane_table(3 * size * size, np.float64).reshape(3, size, size, LANES),
        lane_table(k * measures * p, np.float64).reshape(k, measures, p, LANES),
        lane_table(k * size, np.float64).reshape(k, size, LANES),
        lane_table(size, np.float64),
        lane_table(np.int64(1), np.float64),
    )


@lane_routine
def _invert(matrix: Array) -> Any:
    """In place, as `numerics.inverse` does for one. Gives the determinant."""
    determinant = spread(1.0)
    for pivot in range(len(matrix)):
        determinant, inverse = (
            determinant * load(matrix, (pivot, pivot)),
            spread(1.0) / load(matrix, (pivot, pivot)),
        )
        store(matrix, (pivot, pivot), 1.0)
        for b in range(len(matrix)):
            store(matrix, (pivot, b), load(matrix, (pivot, b)) * inverse)
        for a in range(len(matrix)):
            if a != pivot:
                factor = load(matrix, (a, pivot)) * -1.0
                store(matrix, (a, pivot), 0.0)
                for b in range(len(matrix)):
                    store(matrix, (a, b), add_product(load(matrix, (a, b)), factor, load(matrix, (pivot, b))))
    return determinant


@lane_routine
def _condition_on_times(moments: Array, model: CurveParameters, given: Conditional) -> None:
    (coefficients, factor, variances), (work, fitted, shifts, _, log_determinant) = model, given
    (k, measures, p), size = coefficients.shape, len(factor)
    q, zero = size // measures, spread(0.0)
    for j in range(measures):
        for c in range(k):
            for a in range(p):
                found = zero
                for b in range(p):
                    found = add_product(found, load(moments, (j, a + b)), coefficients[c, j, b])
                store(fitted, (c, j, a), found * (1 / variances[j]))
        for a in range(q):
            for column in range(size):
                found = zero
                for b in range(q):
                    found = add_product(found, load(moments, (j, a + b)), factor[j * q + b, column])
                store(work, (1, j * q + a, column), found * (1 / variances[j]))
    for a in range(size):
        for b in range(size):
            found = zero + np.float64(a == b)
            for row in range(size):
                found = add_product(found, load(work, (1, row, b)), factor[row, a])
            store(work, (2, a, b), found)
    store(log_determinant, 0, logs_from_one(_invert(work[2])))
    for a in range(size):
        for b in range(size):
            found = zero
            for row in range(size):
                found = add_product(found, load(work, (2, row, b)), factor[a, row])
            store(work, (1, a, b), found)
        for b in range(size):
            found = zero
            for row in range(size):
                found = add_product(found, load(work, (1, a, row)), factor[b, row])
            store(work, (0, a, b), found)
        for c in range(k):
            found = zero
            for b in range(size):
                found = add_product(found, load(work, (0, a, b)), load(fitted, (c, b // q, b % q)))
            store(shifts, (c, a), found)


@subroutine(allocates=False)
def condition(visits: Visits, tile: int, model: CurveParameters, given: Conditional) -> None:
    """`given` must be as the tile before left it."""
    if visits.has_new_times[tile]:
        _condition_on_times(visits.moments[tile], model, given)
    size, measures = len(model.factor), len(model.variances)
    q = size // measures
    for a in range(size):
        effect = spread(0.0)
        for j in range(measures):
            for b in range(q):
                pull = load(visits.products, (tile, j, b)) * (1 / model.variances[j])
                effect = add_product(effect, load(given.work, (0, a, j * q + b)), pull)
        store(given.effects, a, effect)


@kernel("void(Visits, CurveParameters, f8[:, ::1], f8[::1])")
def fill_log_densities(visits: Visits, model: CurveParameters, out: Array, constants: Array) -> None:
    """For whole tiles, `out` gets (k, people) ln f, and `constants` the part of −2 ln f that is no distance."""
    (coefficients, factor, variances), given = model, new_conditional(model)
    (k, measures, p), n_tiles = coefficients.shape, len(visits.squares)
    q = len(factor) // measures
    for tile in range(n_tiles):
        condition(visits, tile, model, given)
        constant, shared = load(given.log_determinant, 0), spread(0.0)
        for j in range(measures):
            constant = add_product(
                constant, load(visits.moments, (tile, j, 0)), np.log(2 * np.pi * variances[j])
            )
            left = load(visits.squares, (tile, j))
            for a in range(q):
                left = left - load(given.effects, j * q + a) * load(visits.products, (tile, j, a))
            shared = add_product(shared, left, 1 / variances[j])
        store(constants, tile, constant)
        for c in range(k):
            found = (constant + shared) * -0.5
            for j in range(measures):
                for a in range(p):
                    net = spread(coefficients[c, j, a])
                    if a < q:
                        net = net - load(given.shifts, (c, j * q + a))
                    pull = load(visits.products, (tile, j, a)) * (1 / variances[j])
                    found = add_product(found, net, add_product(pull, load(given.fitted, (c, j, a)), -0.5))
            store(out, c * n_tiles + tile, found)

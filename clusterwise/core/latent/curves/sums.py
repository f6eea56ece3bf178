"""The curves' E-step: the sums that their M-step needs."""

from typing import Any, NamedTuple

import numpy as np

from clusterwise.core.latent.curves.likelihood import (
    Conditional,
    CurveParameters,
    Visits,
    condition,
    new_conditional,
)
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import LANES, add_product, lane_routine, lane_table, load, spread, store
from clusterwise.types import Array


class Sums(NamedTuple):
    """Weighted expectations. Flattened, they are the statistics."""

    sizes: Array
    effects: Array
    """b, in each class."""
    effect_squares: Array
    """b b'"""
    moments: Array
    """Σ t^h times 1 and times b_j, in each class."""
    effect_moments: Array
    """Σ t^h b_j b_j'"""
    products: Array
    """X'y, in each class."""
    effect_products: Array
    """Z'y b_j'"""
    squares: Array
    misfits: Array
    """Z'(y − X β − Z b) b', across all measures."""


def n_sums(k: int, measures: int, p: int, q: int) -> int:
    size, of_effects = measures * q, max(2 * q - 1, 0) * q * q + q * q
    return k * (1 + size + measures * ((2 * p - 1) * (1 + q) + p)) + 2 * size**2 + measures * (of_effects + 1)


@subroutine()
def as_sums(flat: Array, k: int, measures: int, p: int, q: int) -> Sums:
    size, n_powers = measures * q, max(2 * q - 1, 0)
    a = k + k * size
    b = a + size * size
    c = b + k * measures * (2 * p - 1) * (1 + q)
    d = c + measures * n_powers * q * q
    e = d + k * measures * p
    f = e + measures * q * q
    return Sums(
        flat[:k],
        flat[k:a].reshape(k, size),
        flat[a:b].reshape(size, size),
        flat[b:c].reshape(k, measures, 2 * p - 1, 1 + q),
        flat[c:d].reshape(measures, n_powers, q, q),
        flat[d:e].reshape(k, measures, p),
        flat[e:f].reshape(measures, q, q),
        flat[f : f + measures],
        flat[f + measures :].reshape(size, size),
    )


@lane_routine
def _fill_expected(given: Conditional, first: Array, second: Array) -> None:
    """Each class's row of `first` begins with its mass, and gets that times b. Its last row gets their sum.

    `second` gets the sum of the masses times b b'.
    """
    k, size = len(first) - 1, len(second)
    for a in range(1 + size):
        overall = spread(0.0)
        for c in range(k):
            if a:
                store(
                    first,
                    (c, a),
                    load(first, (c, 0)) * (load(given.effects, a - 1) - load(given.shifts, (c, a - 1))),
                )
            overall = overall + load(first, (c, a))
        store(first, (k, a), overall)
    for a in range(size):
        for b in range(size):
            found = load(first, (k, 0)) * load(given.work, (0, a, b))
            for c in range(k):
                found = add_product(
                    found, load(first, (c, 1 + a)), load(given.effects, b) - load(given.shifts, (c, b))
                )
            store(second, (a, b), found)


@lane_routine
def _added(sums: Array, at: int, x: Any, y: Any) -> int:
    store(sums, at, add_product(load(sums, at), x, y))
    return at + 1


@subroutine(allocates=False)
def _add_tile(
    visits: Visits,
    tile: int,
    model: CurveParameters,
    given: Conditional,
    first: Array,
    second: Array,
    sums: Array,
) -> None:
    """In the order of Sums."""
    (k, measures, p), size = model.coefficients.shape, len(second)
    q, moments, products, at = size // measures, visits.moments[tile], visits.products[tile], 0
    _fill_expected(given, first, second)
    for c in range(k):
        at = _added(sums, at, load(first, (c, 0)), 1.0)
    for c in range(k):
        for a in range(size):
            at = _added(sums, at, load(first, (c, 1 + a)), 1.0)
    for cell in range(size * size):
        at = _added(sums, at, load(second, cell), 1.0)
    for c in range(k):
        for j in range(measures):
            for h in range(2 * p - 1):
                for a in range(1 + q):
                    at = _added(sums, at, load(moments, (j, h)), load(first, (c, j * q + a if a else 0)))
    for j in range(measures):
        for h in range(2 * q - 1):
            for a in range(q):
                for b in range(q):
                    at = _added(sums, at, load(moments, (j, h)), load(second, (j * q + a, j * q + b)))
    for c in range(k):
        for j in range(measures):
            for a in range(p):
                at = _added(sums, at, load(products, (j, a)), load(first, (c, 0)))
    for j in range(measures):
        for a in range(q):
            for b in range(q):
                at = _added(sums, at, load(products, (j, a)), load(first, (k, 1 + j * q + b)))
    for j in range(measures):
        at = _added(sums, at, load(visits.squares, (tile, j)), load(first, (k, 0)))
    for j in range(measures if measures > 1 else 0):
        for a in range(q):
            for b in range(size):
                explained = spread(0.0)
                for c in range(k):
                    explained = add_product(explained, load(given.fitted, (c, j, a)), load(first, (c, 1 + b)))
                explained = explained * model.variances[j]
                for h in range(q):
                    explained = add_product(
                        explained, load(moments, (j, a + h)), load(second, (j * q + h, b))
                    )
                at = _added(sums, at, load(products, (j, a)) * load(first, (k, 1 + b)) - explained, 1.0)


@kernel("void(Visits, CurveParameters, f8[:, ::1], f8[:, :, ::1])")
def add_sums(visits: Visits, model: CurveParameters, masses: Array, sums: Array) -> None:
    """Fills `sums`, (1 or tiles, statistics, LANES), from the (people, k) weighted posteriors `masses`."""
    (n, k), size, given = masses.shape, len(model.factor), new_conditional(model)
    first = lane_table((k + 1) * (1 + size), np.float64).reshape(k + 1, 1 + size, LANES)
    second = lane_table(size * size, np.float64).reshape(size, size, LANES)
    sums.fill(0.0)
    for tile in range(len(visits.squares)):
        for c in range(k):
            for lane in range(LANES):
                person = np.uint64(tile * LANES + lane)
                first[c, 0, lane] = masses[person, c] if person < n else 0.0
        condition(visits, tile, model, given)
        _add_tile(visits, tile, model, given, first, second, sums[tile % len(sums)])

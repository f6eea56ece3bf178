"""mclust's 14 covariance models, Σ = volume · axes · shape · axes', and their M-steps (Celeux and Govaert, 1995).

Each M-step chooses the axes, then solves a diagonal model for the scatter along them.
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from clusterwise.core.numerics.inverse import invert
from clusterwise.core.numerics.kernels import subroutine
from clusterwise.types import Array

DiagonalModel = Literal["EII", "VII", "EEI", "VEI", "EVI", "VVI"]
CovarianceModel = Literal[DiagonalModel, "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"]
IDENTITY, EQUAL, VARYING = 0, 1, 2
# The next M-step goes on from the same axes, so they need not settle in one.
MAX_SWEEPS, SETTLED_SINE = 3, 0.02


class Structure(NamedTuple):
    """Each part is IDENTITY, EQUAL in all classes, or VARYING."""

    volume: Annotated[int, "i8"]
    shape: Annotated[int, "i8"]
    orientation: Annotated[int, "i8"]


def structure_of(model: str, d: int) -> Structure:
    structure = Structure(*map("IEV".index, model))
    return structure if d > 1 else Structure(structure.volume, IDENTITY, IDENTITY)


def n_axis_sets(structure: Structure, k: int) -> int:
    """How many sets of axes the M-step carries from one call to the next; none where it has a closed form."""
    volume, shape, orientation = structure
    closed = shape == orientation == VARYING or volume == shape == orientation
    return 0 if closed else (0, 1, k)[orientation]


def new_axes(covariances: Array, structure: Structure) -> Array:
    """(..., 0, 1 or k, d, d) principal axes, as rows, of (..., k, d, q) covariances: where the M-step starts from."""
    if not n_axis_sets(structure, 1):
        return np.empty((*covariances.shape[:-3], 0, 0, 0))
    matrices = covariances if structure.orientation == VARYING else covariances.mean(axis=-3, keepdims=True)
    return np.ascontiguousarray(np.linalg.eigh(matrices)[1].swapaxes(-1, -2))


def n_covariance_parameters(model: str, d: int, k: int) -> int:
    volumes, shapes, axes = ((0, 1, k)[part] for part in structure_of(model, d))
    return volumes + shapes * (d - 1) + axes * d * (d - 1) // 2 if d else 0


@subroutine()
def _geometric_mean(values: Array, row: int) -> float:
    total = 0.0
    for j in range(values.shape[1]):
        total += np.log(values[row, j])
    return np.exp(total / values.shape[1])


@subroutine()
def _solve_diagonal(spread: Array, sizes: Array, volume: int, shape: int, variances: Array) -> None:
    """Variances (k, d) from each class's scatter along each axis (k, d)."""
    k, d = spread.shape
    n = sizes.sum()
    volumes, shapes = np.ones(k), np.ones((k, d))
    if shape == VARYING:
        for c in range(k):
            size = _geometric_mean(spread, c)
            for j in range(d):
                shapes[c, j] = spread[c, j] / size
    for _ in range(200):  # only varying volumes with one shape need more than one round
        if shape == EQUAL:
            for j in range(d):
                shapes[0, j] = 0.0
                for c in range(k):
                    shapes[0, j] += spread[c, j] / volumes[c]
            size = _geometric_mean(shapes, 0)
            for j in range(d):
                shared = shapes[0, j] / size
                for c in range(k):
                    shapes[c, j] = shared
        change, pooled = 0.0, 0.0
        for c in range(k):
            total = 0.0
            for j in range(d):
                total += spread[c, j] / shapes[c, j] / d
            change = max(change, abs(total / sizes[c] / volumes[c] - 1))
            volumes[c] = total / sizes[c]
            pooled += total / n
        if volume == EQUAL:
            for c in range(k):
                volumes[c] = pooled
        if volume == EQUAL or shape != EQUAL or not change > 1e-7:
            break
    for c in range(k):
        for j in range(d):
            variances[c, j] = volumes[c] * shapes[c, j]


@subroutine(vector_math=True)
def _onto_axes(scatter: Array, axes: Array, turned: Array) -> None:
    """axes · scatter · axes', for each class. Axes are rows; there is one set of them, or one for each class."""
    k, d, _ = scatter.shape
    half = np.empty(d)
    for c in range(k):
        own = np.uint64(c % len(axes))
        for p in range(d):
            for i in range(d):
                total = 0.0
                for j in range(d):
                    total += scatter[c, i, j] * axes[own, p, j]
                half[i] = total
            for q in range(p + 1):
                total = 0.0
                for j in range(d):
                    total += half[j] * axes[own, q, j]
                turned[c, p, q] = turned[c, q, p] = total


@subroutine()
def _improve_axes(turned: Array, variances: Array, axes: Array, least_turn: float) -> float:
    """One sweep of plane rotations, each the best for Σ tr(scatter · Σ⁻¹). Gives the largest sine.

    For a class with axes of its own this is Jacobi's eigenvalue method. From the last M-step's axes it needs a
    sweep or two, which is several times quicker than a fresh decomposition.
    """
    k, d, _ = turned.shape
    largest, sharing = 0.0, k // len(axes)
    for p in range(np.uint64(d)):
        for q in range(p):
            for own in range(np.uint64(len(axes))):
                classes = range(own * np.uint64(sharing), (own + np.uint64(1)) * np.uint64(sharing))
                along, across = 0.0, 0.0
                for c in classes:
                    contrast = 1 / variances[c, q] - 1 / variances[c, p]
                    along += contrast * (turned[c, p, p] - turned[c, q, q]) / 2
                    across += contrast * turned[c, p, q]
                if along >= 0 and abs(across) <= least_turn * along:
                    continue
                length = np.sqrt(along * along + across * across)  # the angle is half that of (along, across)
                cos, sin = (length + along, across) if along > 0 else (across, length - along)
                norm = 1 / np.sqrt(cos * cos + sin * sin)
                cos, sin = cos * norm, sin * norm
                largest = max(largest, abs(sin))
                for j in range(d):
                    first, second = axes[own, p, j], axes[own, q, j]
                    axes[own, p, j], axes[own, q, j] = cos * first + sin * second, cos * second - sin * first
                for c in classes:
                    pp, qq, pq = turned[c, p, p], turned[c, q, q], turned[c, p, q]
                    for j in range(d):
                        first, second = turned[c, p, j], turned[c, q, j]
                        turned[c, p, j] = turned[c, j, p] = cos * first + sin * second
                        turned[c, q, j] = turned[c, j, q] = cos * second - sin * first
                    turned[c, p, p] = cos * cos * pp + 2 * cos * sin * pq + sin * sin * qq
                    turned[c, q, q] = sin * sin * pp - 2 * cos * sin * pq + cos * cos * qq
                    turned[c, p, q] = turned[c, q, p] = cos * sin * (qq - pp) + (cos * cos - sin * sin) * pq
    return largest


@subroutine()
def _rescaled_scatter(scatter: Array, sizes: Array, out: Array) -> None:
    """EVV: each class's scatter over the d-th root of its determinant, times one volume."""
    k, d, _ = scatter.shape
    pivots, roots = np.empty((k, d)), np.empty(k)
    for c in range(k):
        invert(scatter, c, d, out, pivots)
        roots[c] = _geometric_mean(pivots, c)
    volume = roots.sum() / sizes.sum()
    for c in range(k):
        for i in range(d):
            for j in range(d):
                out[c, i, j] = scatter[c, i, j] * (volume / roots[c])


@subroutine(vector_math=True)
def estimate_covariances(scatter: Array, sizes: Array, structure: Structure, axes: Array, out: Array) -> None:
    """Covariances from scatter, both (k, d, q). `axes` (see `new_axes`) are improved, and last between calls."""
    k, d, width = scatter.shape
    volume, shape, orientation = structure
    if volume == shape and orientation in (shape, IDENTITY):  # EEI, VVI, EEE, VVV
        n = sizes.sum()
        for i in range(d):
            for j in range(width):
                pooled = 0.0
                for c in range(k):
                    pooled += scatter[c, i, j] / n
                for c in range(k):
                    out[c, i, j] = pooled if volume == EQUAL else scatter[c, i, j] / sizes[c]
        return
    if shape == orientation == VARYING:
        _rescaled_scatter(scatter, sizes, out)
        return
    spread, variances, turned = np.empty((k, d)), np.empty((k, d)), scatter
    if orientation != IDENTITY:
        turned = out
        _onto_axes(scatter, axes, turned)
    moving = orientation != IDENTITY
    for sweep in range(MAX_SWEEPS + 1):
        for c in range(k):
            for j in range(d):
                spread[c, j] = turned[c, j, j if width > 1 else 0]
        _solve_diagonal(spread, sizes, volume, shape, variances)
        if not moving or sweep == MAX_SWEEPS:
            break
        moving = _improve_axes(turned, variances, axes, SETTLED_SINE if sweep else 1e-9) > SETTLED_SINE
    for c in range(k):
        for i in range(d):
            if orientation == IDENTITY:
                out[c, i, 0] = variances[c, i]
                continue
            own = np.uint64(c % len(axes))
            for j in range(i + 1):
                total = 0.0
                for p in range(d):
                    total += axes[own, p, i] * variances[c, p] * axes[own, p, j]
                out[c, i, j] = out[c, j, i] = total

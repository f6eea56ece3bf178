"""Cluster-free twins of a data set: its correlations, and its margins made single-peaked."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import prod

import numpy as np
from numpy.polynomial import hermite_e, polynomial
from scipy.special import factorial, ndtr, ndtri

from clusterwise.core.evidence.margins import Margin
from clusterwise.core.numerics.kernels import kernel
from clusterwise.types import Array

_GRID = np.linspace(-5, 5, 2001)
_HERMITE_TERMS = 20
_MIN_EIGENVALUE = 1e-4


@dataclass(frozen=True)
class Twins:
    """A Gaussian copula. Arrays of data are (d, n): each variable is contiguous."""

    margins: list[Margin]
    quantiles: Array
    """(d, grid) each variable's value at each point of a latent normal."""
    root: Array
    """(d, d) the symmetric root of the latent correlations."""
    centre: Array
    spread: Array
    persons: Array | None = None
    """(n,) each row's person, numbered without gaps."""
    likeness: float = 0.0
    """The correlation between two rows of one person."""

    @classmethod
    def of(cls, values: Array, persons: Array | None = None) -> "Twins":
        """`values` is (n, d), complete, with no constant column."""
        margins = [Margin.of(column) for column in values.T]
        shares = ndtr(_GRID)
        quantiles = np.array([margin.unimodal_quantiles(shares) for margin in margins])
        centre, spread = values.mean(axis=0)[:, None], values.std(axis=0)[:, None]
        scores = (values.T - centre) / spread
        correlations = scores @ scores.T / len(values)
        root = matrix_power(_latent_correlations((quantiles - centre) / spread, correlations), 0.5)
        if persons is None:
            return cls(margins, quantiles, root, centre, spread)
        white = matrix_power(correlations, -0.5) @ scores
        return cls(margins, quantiles, root, centre, spread, persons, _likeness(white, persons))

    @cached_property
    def steps(self) -> Array:
        """(d, 1) each lattice's step, in SDs."""
        return np.array([[margin.step] for margin in self.margins]) / self.spread

    @cached_property
    def _scores(self) -> Array:
        return self.scores_of(self.quantiles)

    def scores_of(self, values: Array) -> Array:
        """Values (d, n) in the data's SDs, which float32 holds whatever their units."""
        return np.ascontiguousarray((values - self.centre) / self.spread, np.float32)

    def draw(self, rng: np.random.Generator, n: int) -> Array:
        """One twin, (n, d), in the data's units."""
        return np.take_along_axis(self.quantiles, self._places(rng, 1, n)[0].astype(np.int64), axis=1).T

    def draw_scores(self, rng: np.random.Generator, count: int, n: int) -> Array:
        """(count, d, n), on the scale of `scores_of`."""
        places = self._places(rng, count, n)
        _look_up(self._scores, places)
        return places

    def _places(self, rng: np.random.Generator, count: int, n: int) -> Array:
        """(count, d, n) on the grid, and not yet rounded down."""
        d = len(self.root)
        normal = _quick_normals(rng, count, d, n)
        if self.persons is not None:
            # Of all ways to make a person's rows alike, exact copies leave the lumpiest data.
            own = _quick_normals(rng, count, d, self.persons.max() + 1).take(self.persons, axis=2)
            normal = np.where(rng.random((count, 1, n)) < np.sqrt(self.likeness), own, normal)
        mixing = self.root
        if n > d:  # the data's correlations are matched exactly, not only on average
            normal -= normal.mean(axis=2, keepdims=True)
            covariance = (normal @ normal.mT).astype(np.float64) / n + 1e-6 * np.eye(d)
            mixing = mixing @ np.linalg.inv(np.linalg.cholesky(covariance))
        places = (mixing / (_GRID[1] - _GRID[0])).astype(np.float32) @ normal
        places += len(_GRID) / 2
        return places.clip(0, len(_GRID) - 1, out=places)


@kernel("void(f4[:, ::1], f4[:, :, ::1])", allocates=False)
def _look_up(table: Array, places: Array) -> None:
    """Each place becomes its variable's value there."""
    for s in range(len(places)):
        for j in range(len(table)):
            for i in range(places.shape[2]):
                places[s, j, i] = table[j, np.uint32(places[s, j, i])]


@kernel("void(f4[::1], u2[::1], f4[::1])", allocates=False)
def _gather(table: Array, places: Array, out: Array) -> None:
    """Four times as quick as `take`, which widens the places first."""
    for i in range(len(out)):
        out[i] = table[places[i]]


@cache
def _normal_quantiles() -> Array:
    return ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


def _quick_normals(rng: np.random.Generator, *shape: int) -> Array:
    """From 16 bits each, which is far finer than the grid, and eight times as quick as numpy's own."""
    normals = np.empty(prod(shape), np.float32)
    _gather(_normal_quantiles(), rng.bit_generator.random_raw(len(normals) // 4 + 1).view(np.uint16), normals)
    return normals.reshape(shape)


def matrix_power(symmetric: Array, power: float) -> Array:
    eigenvalues, vectors = np.linalg.eigh(symmetric)
    return (vectors * np.maximum(eigenvalues, _MIN_EIGENVALUE) ** power) @ vectors.T


@cache
def _hermite_basis() -> tuple[Array, Array]:
    """The normal weights of the grid, and the orthonormal polynomials of degree 1 and up on it."""
    weights = np.exp(-(_GRID**2) / 2)
    basis = hermite_e.hermevander(_GRID, _HERMITE_TERMS) / np.sqrt(factorial(np.arange(_HERMITE_TERMS + 1)))
    return weights / weights.sum(), basis[:, 1:]


def _latent_correlations(quantiles: Array, observed: Array) -> Array:
    """Solve r_jl = Σ_k a_jk a_lk ρ^k for each pair, with a the Hermite coefficients of the margins."""
    weights, basis = _hermite_basis()
    centred = quantiles - (quantiles @ weights)[:, None]
    terms = ((centred * weights) @ basis).T / np.sqrt(centred**2 @ weights)
    products = terms[:, :, None] * terms[:, None, :]
    latent, reach = np.zeros_like(observed), 0.999
    for _ in range(16):
        reach /= 2
        latent += np.where(
            latent * polynomial.polyval(latent, products, tensor=False) < observed, reach, -reach
        )
    np.fill_diagonal(latent, 1)
    latent = matrix_power(latent, 1)
    return latent / np.sqrt(np.outer(latent.diagonal(), latent.diagonal()))


def _likeness(white: Array, persons: Array) -> float:
    """The intraclass correlation, in the direction where it is highest."""
    sizes = np.bincount(persons)
    means = np.array([np.bincount(persons, variable) for variable in white]) / sizes
    residuals = white - means[:, persons]
    within = residuals @ residuals.T / (len(persons) - len(sizes))
    between = white @ white.T / len(persons) - within
    return float(np.linalg.eigvalsh(between)[-1].clip(0, 1))

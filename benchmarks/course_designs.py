"""Simulated courses, with and without types. Each design takes (rng, people, times); −1 or NaN is unobserved."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from clusterwise.core.latent.paths import draw_paths
from clusterwise.types import Array

Rng = np.random.Generator
Design = Callable[[Rng, int, int], Array]


def chain(moves: Array, rng: Rng, n: int, length: int, first: list[float] | None = None) -> Array:
    start = np.tile(first or np.full(len(moves), 1 / len(moves)), (n, 1))
    return draw_paths(start, lambda _, before: moves[before], length, rng)


def staying(n_states: int, stay: float) -> Array:
    leave = (1 - stay) / (n_states - 1)
    return leave + (stay - leave) * np.eye(n_states)


def redrawn(design: Design, share: float, rng: Rng, n: int, length: int) -> Array:
    states = design(rng, n, length)
    return np.where(
        rng.random(states.shape) < share, rng.integers(states.max() + 1, size=states.shape), states
    )


def blurred(design: Design, rng: Rng, n: int, length: int) -> Array:
    """States estimated from a noisy measure, so that neighbours are confused."""
    states = design(rng, n, length)
    return (states + 0.45 * rng.normal(size=states.shape)).round().clip(0, states.max()).astype(int)


def cut(design: Design, rng: Rng, n: int, length: int, n_states: int = 3) -> Array:
    values = design(rng, n, length)
    return np.digitize(values, np.quantile(values, np.arange(1, n_states) / n_states))


def thinned(design: Design, rng: Rng, n: int, length: int) -> Array:
    """Half of the people leave early, and a twentieth of the other cells are empty."""
    full = design(rng, n, length)
    lengths = np.where(rng.random(n) < 0.5, length, rng.integers(2, length, size=n))
    seen = (np.arange(length) < lengths[:, None]) & (rng.random(full.shape) > 0.05)
    return np.where(seen, full, -1 if full.dtype.kind == "i" else np.nan)


def levels(
    rng: Rng, n: int, length: int, spread: float = 2.0, slopes: float = 0.0, skewed: bool = False
) -> Array:
    level = (rng.gamma(2, size=(n, 1)) if skewed else rng.normal(size=(n, 1))) * spread
    return (
        level
        + slopes * rng.normal(size=(n, 1)) * np.linspace(-1, 1, length)
        + 0.8 * rng.normal(size=(n, length))
    )


def wandering(rng: Rng, n: int, length: int) -> Array:
    return rng.normal(size=(n, length)).cumsum(axis=1)


def tastes(rng: Rng, n: int, length: int, n_states: int = 4) -> Array:
    """Each person has their own liking for each state."""
    return (1.3 * rng.normal(size=(n, 1, n_states)) + rng.gumbel(size=(n, length, n_states))).argmax(axis=2)


def lasting(rng: Rng, n: int, length: int, n_types: int = 3) -> Array:
    return rng.integers(n_types, size=(n, 1)).repeat(length, axis=1)


def curves(rng: Rng, n: int, length: int, n_types: int = 3) -> Array:
    """Rising, falling, and high throughout."""
    ramp = np.linspace(-1, 1, length)
    kinds = np.array([ramp, -ramp, np.full(length, 1.2)])[rng.integers(n_types, size=n)]
    return kinds + rng.normal(0, 0.25, (n, 1)) + rng.normal(0, 0.6, (n, length))


def circles(rng: Rng, n: int, length: int) -> Array:
    """Two kinds of people, each moving freely among three states of their own, and seldom to another."""
    own = 3 * rng.integers(2, size=(n, 1)) + rng.integers(3, size=(n, length))
    return np.where(rng.random((n, length)) < 0.1, rng.integers(6, size=(n, length)), own)


def careers(rng: Rng, n: int, length: int) -> Array:
    """Four routes through five states. People differ in when they move on, and 3% of the states are redrawn."""
    routes = np.array([[0, 1], [0, 2], [3, 2], [3, 4]])[rng.integers(4, size=n)]
    moved = np.arange(length) >= rng.uniform(0.3, 0.6, (n, 1)) * length
    states = np.where(moved, routes[:, 1:], routes[:, :1])
    return np.where(rng.random(states.shape) < 0.03, rng.integers(5, size=states.shape), states)


_STICKY = partial(chain, staying(3, 0.85))
_TRENDS = partial(levels, spread=1, slopes=0.7)
_EXIT = np.array([[0.82, 0.12, 0.06], [0.1, 0.8, 0.1], [0, 0, 1]])
WITHOUT_TYPES: dict[str, Design] = {
    "a loose chain": partial(chain, staying(3, 0.6)),
    "a sticky chain": _STICKY,
    "a very sticky chain of five states": partial(chain, staying(5, 0.95)),
    "a sticky chain of two states": partial(chain, staying(2, 0.92)),
    "a chain with an absorbing state": partial(chain, _EXIT, first=[0.7, 0.3, 0]),
    "a sticky chain, 20% redrawn": partial(redrawn, _STICKY, 0.2),
    "a stickier chain, neighbours confused": partial(blurred, partial(chain, staying(3, 0.93))),
    "a sticky chain, 20% redrawn, with drop-out": partial(thinned, partial(redrawn, _STICKY, 0.2)),
    "a trait cut into three states": partial(cut, levels),
    "a trait cut into two states": partial(cut, levels, n_states=2),
    "a strong trait (r = 0.94) cut into two states": partial(cut, partial(levels, spread=3.2), n_states=2),
    "a skewed trait, cut": partial(cut, partial(levels, skewed=True)),
    "a random walk cut into five states": partial(cut, wandering, n_states=5),
    "a trait and a slope, cut": partial(cut, _TRENDS),
    "a skewed trait and a slope, cut": partial(cut, partial(_TRENDS, skewed=True)),
    "a trait, cut, with drop-out": partial(thinned, partial(cut, levels)),
    "tastes for four unordered states": tastes,
    "measurements: a trait and a slope": _TRENDS,
    "measurements: skewed, with drop-out": partial(thinned, partial(_TRENDS, skewed=True)),
    "measurements: a random walk": wandering,
}
WITH_TYPES: dict[str, tuple[Design, int]] = {
    "three lasting types, 30% redrawn": (partial(redrawn, lasting, 0.3), 3),
    "two lasting types, 30% redrawn": (partial(redrawn, partial(lasting, n_types=2), 0.3), 2),
    "rising, falling and high, cut": (partial(cut, curves), 3),
    "rising and falling, cut": (partial(cut, partial(curves, n_types=2)), 2),
    "rising, falling and high, cut, with drop-out": (partial(thinned, partial(cut, curves)), 3),
    "four routes through five states": (careers, 4),
    "two circles among six unordered states": (circles, 2),
    "measurements: rising, falling and high": (curves, 3),
    "measurements: the same, with drop-out": (partial(thinned, curves), 3),
}


def job_for(courses: Array) -> tuple[pl.DataFrame, dict[str, object]]:
    """A wide frame, and the `data` of its spec."""
    names = [f"t{time + 1}" for time in range(courses.shape[1])]
    if courses.dtype.kind == "f":
        return pl.DataFrame(courses, names, orient="row", nan_to_null=True), {"repeated": {"y": names}}
    words = np.array([*"abcdefghij", ""])[courses]
    return pl.DataFrame(words, names, orient="row"), {"sequence_columns": names}

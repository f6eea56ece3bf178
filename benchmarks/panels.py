"""Simulated people over time, as long tables with their true classes."""

import numpy as np
import polars as pl

from clusterwise.types import Array

STATE_NAMES = np.array(list("ABCDEFGH"))


def long_table(times: Array, **columns: Array) -> pl.DataFrame:
    """Each array is (people, times), or (people, 1) for what does not change."""
    shape = np.broadcast_shapes(times.shape, *(column.shape for column in columns.values()))
    given = {"id": np.arange(shape[0])[:, None], "time": times, **columns}
    return pl.DataFrame({name: np.broadcast_to(column, shape).ravel() for name, column in given.items()})


def walk(rng: np.random.Generator, transitions: Array, n_times: int) -> Array:
    """(people, times) states under each person's (people, A, A) transitions, from an even start."""
    (n, n_states, _), below = transitions.shape, transitions.cumsum(axis=2)[..., :-1]
    states = [rng.integers(n_states, size=n)]
    for _ in range(1, n_times):
        states.append((rng.random((n, 1)) > below[np.arange(n), states[-1]]).sum(axis=1))
    return np.column_stack(states)


HIDDEN_MOVES = np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.1, 0.2, 0.7]])
HIDDEN_MEANS = np.array([0.0, 1.5, 3.0])


def hidden_states(rng: np.random.Generator, n: int, n_times: int, d: int = 4) -> pl.DataFrame:
    """Three sticky states, seen through `x1`... with an SD of 1, and through `answer`, wrong 20% of the time."""
    states = walk(rng, np.broadcast_to(HIDDEN_MOVES, (n, 3, 3)), n_times)
    measures = {f"x{j + 1}": HIDDEN_MEANS[states] + rng.normal(size=states.shape) for j in range(d)}
    answers = (states + rng.choice(3, states.shape, p=[0.8, 0.1, 0.1])) % 3
    return long_table(np.arange(n_times), **measures, answer=STATE_NAMES[answers], truth=states)


CHAINS = np.array(
    [
        [[0.85, 0.1, 0.05], [0.6, 0.3, 0.1], [0.5, 0.2, 0.3]],
        [[0.2, 0.3, 0.5], [0.1, 0.4, 0.5], [0.05, 0.15, 0.8]],
    ]
)


def _classes(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Two classes, and a covariate that adds 1 to the second's log odds for each unit."""
    covariate = rng.normal(size=(n, 1))
    return (covariate + rng.logistic(size=(n, 1)) > 0).astype(int), covariate


def two_chains(rng: np.random.Generator, n: int, n_times: int) -> pl.DataFrame:
    classes, covariate = _classes(rng, n)
    states = walk(rng, CHAINS[classes[:, 0]], n_times)
    return long_table(np.arange(n_times), answer=STATE_NAMES[states], support=covariate, truth=classes)


LINES = np.array([[10.0, -0.5], [12.0, 1.0]])
LEVEL_SD = 1.0


def two_lines(rng: np.random.Generator, n: int, n_times: int, own_times: bool = False) -> pl.DataFrame:
    """`score` follows one of two lines, from a level of each person's own, with a residual SD of 1."""
    classes, covariate = _classes(rng, n)
    times = np.arange(n_times) + rng.random((n, n_times)).round(3) * 0.9 if own_times else np.arange(n_times)
    scores = LINES[classes, 0] + LINES[classes, 1] * times + LEVEL_SD * rng.normal(size=(n, 1))
    return long_table(times, score=scores + rng.normal(size=(n, n_times)), support=covariate, truth=classes)

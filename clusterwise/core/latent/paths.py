"""What visible and hidden Markov chains share."""

from collections.abc import Callable

import numpy as np

from clusterwise.types import Array

MIN_PROBABILITY = 1e-12


def normalised(counts: Array) -> Array:
    """Probabilities along the last axis. None is 0, so that a move that nobody made can still be scored."""
    floored = np.maximum(counts, MIN_PROBABILITY * counts.sum(axis=-1, keepdims=True) + 1e-300)
    return floored / floored.sum(axis=-1, keepdims=True)


def may_be_identified(n_parameters: int, n_times: int, n_levels: tuple[int, ...]) -> bool:
    """Necessary, not sufficient: three answers (Allman, Matias and Rhodes, 2009), and more patterns than parameters."""
    has_patterns = np.log(n_parameters + 1) <= n_times * np.log(n_levels).sum() + 1e-9
    return bool(has_patterns and n_times * len(n_levels) > 2)


def draw_paths(
    first: Array, onward: Callable[[int, Array], Array], length: int, rng: np.random.Generator
) -> Array:
    """(people, length) states. `first` and `onward(step, states before)` are (people, A) probabilities."""
    paths, chances = np.empty((len(first), length), np.int64), first
    for step in range(length):
        paths[:, step] = (rng.random((len(first), 1)) > chances[:, :-1].cumsum(axis=1)).sum(axis=1)
        chances = onward(step, paths[:, step])
    return paths

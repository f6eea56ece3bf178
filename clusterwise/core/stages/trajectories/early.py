"""Guess the trajectory of an unfinished sequence, and measure how often that guess is right."""

import numpy as np

from clusterwise.core.distances.base import Distance
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.rules import PanelRule, Rule
from clusterwise.core.space import Space, panel_of
from clusterwise.core.stages.trajectories.results import EarlyGuess
from clusterwise.types import Array

MAX_POSITIONS = 100


def guess_early(beginnings: Array, medoids: Array, shares: Array, distance: Distance) -> tuple[Array, Array]:
    """Each beginning's trajectory, and its (n, k) distances to the same stretch of the medoids.

    Medoids often begin alike. The larger trajectory is then the better bet.
    """
    distances = distance.between(beginnings, medoids[:, : beginnings.shape[1]])
    largest_first = np.argsort(-shares.round(12), kind="stable")
    return largest_first[distances[:, largest_first].argmin(axis=1)], distances


def early_accuracy(
    space: Space, labels: Array, rule: Rule, medoids: Array, shares: Array, sequences: Sequences
) -> list[EarlyGuess]:
    """At each position before the last, or at evenly spaced ones in very long sequences."""
    guesses, times = [], sequences.times
    for position in np.unique(np.linspace(1, len(times) - 1, MAX_POSITIONS).round().astype(int)).tolist():
        latest = space.items[:, position - 1]
        observed = np.flatnonzero((latest >= 0) & (latest < sequences.n_states))
        if not len(observed):
            continue
        if isinstance(rule, PanelRule):
            guessed = rule.predict_panel(panel_of(space).subset(observed).until(position)).labels
        else:
            # The items are sorted, so those that begin alike are neighbours and need one guess.
            beginnings = space.items[observed, :position]
            is_new = np.append(True, (beginnings[1:] != beginnings[:-1]).any(axis=1))
            guessed = guess_early(beginnings[is_new], medoids, shares, space.distance)[0][
                np.cumsum(is_new) - 1
            ]
        final, weights = labels[observed], space.weights[observed]
        guesses.append(
            EarlyGuess(
                position=position,
                time=times[position - 1],
                accuracy=weights[guessed == final].sum() / weights.sum(),
                baseline=np.bincount(final, weights).max() / weights.sum(),
            )
        )
    return guesses

"""Turn people's courses into what the twin test needs: each person's means in a few periods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterwise.core.evidence.filling import filled
from clusterwise.core.evidence.margins import MAX_SCALE_POINTS
from clusterwise.core.evidence.tested_rows import (
    MAX_MISSING,
    MAX_VARIABLES,
    MIN_PEOPLE,
    NotTestable,
    TestedRows,
)
from clusterwise.core.numerics.sorting import canonical_order
from clusterwise.core.panel.channels import channel_codes
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.panel.panel import Panel
from clusterwise.core.panel.periods import N_PERIODS, period_means, periods_of
from clusterwise.core.panel.sequences import Sequences
from clusterwise.types import Array

MAX_TIMES = 48
MAX_SCORED_STATES = 100
MIN_TIMES = 3
_MAX_EMPTY_PERIODS = 0.25
_MIN_WHOLE = 60


@dataclass(frozen=True)
class Paths:
    """Sequences with nothing left of their states' names: the codes go by how common a state is."""

    codes: Array
    """(n, T) with EMPTY for a gap, and after the end."""
    channels: Array
    """(states, C) each state's parts, coded in the same way."""

    @classmethod
    def of(cls, sequences: Sequences) -> "Paths":
        """At the times that half of the people reach, or at MAX_TIMES of them."""
        length = int(np.quantile(sequences.lengths, 0.5, method="higher"))
        times = np.unique(np.linspace(0, length - 1, MAX_TIMES).round().astype(np.int64))
        if len(times) < MIN_TIMES:
            raise NotTestable(f"The test needs most people to have states at {MIN_TIMES} times or more.")
        given = sequences.codes[:, times]
        codes = _by_frequency(np.where(given < sequences.n_states, given, EMPTY))
        state = np.zeros(codes.max() + 1, np.int64)
        state[codes[codes != EMPTY]] = given[codes != EMPTY]
        parts = channel_codes(sequences.channels)[state]
        parts[parts == [len(channel.states) for channel in sequences.channels]] = EMPTY
        return cls(codes, np.column_stack([_by_first_place(part) for part in parts.T]))

    @cached_property
    def periods(self) -> Array:
        length = self.codes.shape[1]
        return np.arange(length) * min(N_PERIODS, length) // length

    def ranks(self, people: Array) -> Array:
        """(states + 1, C) each state's rank in each channel, learnt from these people. The last row is for EMPTY."""
        channels = [np.append(own, EMPTY) for own in self.channels.T]
        return np.column_stack(
            [_ranks(own[self.codes[people]], self.periods, own.max() + 1)[own] for own in channels]
        )

    def parts(self, ranked: Array) -> Array:
        """(n, T, C) as (n, C × periods, times), padded with NaN."""
        places = np.arange(len(self.periods)) - np.searchsorted(self.periods, self.periods)
        parts = np.full((len(ranked), ranked.shape[2], self.periods.max() + 1, places.max() + 1), np.nan)
        parts[:, :, self.periods, places] = ranked.mT
        return parts.reshape(len(ranked), -1, parts.shape[3])


def means_of(parts: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.nansum(parts, axis=2) / (~np.isnan(parts)).sum(axis=2)


def _by_frequency(codes: Array) -> Array:
    """Equally common states go by when they occur."""
    counts = np.array([np.bincount(column + 1, minlength=codes.max() + 2)[1:] for column in codes.T])
    order = np.lexsort([*-counts[::-1], -counts.sum(axis=0)])
    return np.append(np.argsort(order), EMPTY)[codes]


def _by_first_place(part: Array) -> Array:
    found, first, place = np.unique(part, return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(np.where(found == EMPTY, len(part), first)))
    return np.where(part == EMPTY, EMPTY, numbers[place])


def _ranks(codes: Array, periods: Array, n_given: int) -> Array:
    """Each state's rank on the first axis of a correspondence analysis, then NaN. The rarest may share one.

    States that one person holds in one period come out as neighbours, which recovers an order if there is one.
    """
    n_states, n_periods = min(n_given, MAX_SCORED_STATES), periods.max() + 1
    codes, stretch = codes.clip(max=n_states - 1), np.arange(len(codes))[:, None] * n_periods + periods
    cells = (stretch * n_states + codes)[codes != EMPTY]
    counts = np.bincount(cells, minlength=len(codes) * n_periods * n_states).reshape(
        len(codes), n_periods, -1
    )
    # Whole persons count too, as a period may hold one time alone.
    counts = np.vstack([counts.reshape(-1, n_states), counts.sum(axis=1)]).astype(np.float64)
    masses = np.sqrt(counts.sum(axis=0).clip(1))
    together = (counts.T / counts.sum(axis=1).clip(1)) @ counts / np.outer(masses, masses)
    axis = np.linalg.eigh(together - np.outer(masses, masses) / (masses @ masses))[1][:, -1] / masses
    ranks = np.argsort(np.argsort((axis * np.sign(axis[0] or 1)).round(9), kind="stable"))
    ranks = ranks * min(n_states, MAX_SCALE_POINTS) // n_states
    return np.append(ranks[np.arange(n_given).clip(max=n_states - 1)], np.nan)


def measured_means(panel: Panel) -> tuple[Array, str]:
    """(m, periods × C), and a note on how they were made."""
    means = period_means(panel.values, periods_of(panel.times, panel.observed))
    if np.isnan(means).mean() <= _MAX_EMPTY_PERIODS:
        return means, "Tested each person's means in up to four periods."
    # Those who were seen at different ages would differ by the common curve alone, so it is taken out.
    times = panel.times[panel.observed]
    powers = np.vander((times - times.mean()) / (times.std() or 1), 4)
    residuals = panel.values.copy()
    for channel, values in enumerate(panel.values[panel.observed].T):
        seen = ~np.isnan(values)
        residuals[panel.observed, channel] -= powers @ np.linalg.lstsq(powers[seen], values[seen])[0]
    visits = panel.observed.sum(axis=1, keepdims=True)
    n_periods = min(N_PERIODS, int(np.median(visits)))
    note = (
        "People were seen at different times, so the test took their distance from the common curve, in up to four "
        "stretches of their own visits."
    )
    return period_means(residuals, (panel.observed.cumsum(axis=1) - 1).clip(0) * n_periods // visits), note


def in_canonical_order(codes: Array, weights: Array) -> Array:
    """The people who have a state at one of the times."""
    order = canonical_order(codes, weights)
    return order[(codes[order] != EMPTY).any(axis=1)]


def courses_to_test(
    people: Array, means: Array, parts: Array | None, notes: list[str], rng: np.random.Generator
) -> TestedRows:
    whole = ~np.isnan(means).any(axis=1)
    if (
        len(people) > whole.sum() >= max(len(people) / 3, _MIN_WHOLE)
    ):  # filling would blur a gap more than this
        notes = [*notes, f"Left out those who were not seen in every period ({1 - whole.mean():.0%})."]
        people, means = people[whole], means[whole]
        parts = None if parts is None else parts[whole]
    varies = np.fmin.reduce(means, initial=np.inf) < np.fmax.reduce(means, initial=-np.inf)
    columns = np.flatnonzero(varies & ((~np.isnan(means)).sum(axis=0) >= MIN_PEOPLE / 2))
    if len(people) < (needed := max(MIN_PEOPLE, 2 * len(columns))):
        raise NotTestable(f"The test needs at least {needed} people, and has {len(people)}.")
    if not 0 < len(columns) <= MAX_VARIABLES:
        raise NotTestable(
            f"The test takes from 1 to {MAX_VARIABLES // N_PERIODS} measures that vary between people."
        )
    if (missing := np.isnan(means[:, columns]).mean()) > MAX_MISSING:
        raise NotTestable(f"People were not seen in {missing:.0%} of the periods; the test takes up to half.")
    if missing:
        notes = [
            *notes,
            f"Filled the periods in which a person was not seen ({missing:.1%}), which blurs any gap.",
        ]
    parts = None if missing or parts is None else parts[:, columns]
    return TestedRows(people, columns, filled(means[:, columns], rng), None, notes, parts=parts)

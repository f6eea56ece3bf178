"""People × times × channels: what a model of change over time is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clusterwise.core.numerics.sorting import distinct_rows
from clusterwise.core.panel.channels import Channel, channel_codes
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.types import Array


@dataclass(frozen=True)
class Panel:
    """A method is given the distinct people, in a canonical order."""

    values: Array
    """(m, T, C) with categories coded from 0. NaN is a missing cell, an empty step or a step past the end."""
    times: Array
    """(m, T) the time of each step: 0, 1, 2... unless people have their own."""
    n_levels: tuple[int, ...]
    """For each channel, its number of categories, or 0 if it is numeric."""
    covariates: Array
    """(m, q) with no intercept."""
    weights: Array
    """(m,) summing to the number of people."""
    counts: Array
    """(m,) how many people each stands for."""

    @classmethod
    def of(
        cls,
        values: Array,
        n_levels: tuple[int, ...],
        times: Array | None = None,
        covariates: Array | None = None,
    ) -> Self:
        n, n_steps, _ = values.shape
        times = np.tile(np.arange(n_steps, dtype=np.float64), (n, 1)) if times is None else times
        covariates = np.empty((n, 0)) if covariates is None else covariates
        return cls(
            np.ascontiguousarray(values), times, n_levels, covariates, np.ones(n), np.ones(n, np.int64)
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_people(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def observed(self) -> Array:
        """(m, T) the steps that have a value."""
        return np.logical_or.reduce(~np.isnan(self.values), axis=2)

    @cached_property
    def lengths(self) -> Array:
        """(m,) up to each person's last observed step."""
        return self.observed.shape[1] - self.observed[:, ::-1].argmax(axis=1)

    def distinct(self, weights: Array) -> tuple[Self, Array]:
        """The distinct people, and each person's place among them."""
        varying = self.times[:, (self.times != self.times[0]).any(axis=0)]
        found = distinct_rows(
            np.hstack([self.values.reshape(len(self), -1), varying, self.covariates]), weights
        )
        return self.subset(found.rows, found.weights, found.counts), found.item_of_row

    def subset(self, chosen: Array, weights: Array | None = None, counts: Array | None = None) -> Self:
        """The people at the positions `chosen`, with their own or new weights and counts."""
        counts = self.counts[chosen] if counts is None else counts
        weights = self.weights[chosen] if weights is None else weights
        return replace(
            self,
            values=self.values[chosen],
            times=self.times[chosen],
            covariates=self.covariates[chosen],
            weights=weights * (counts.sum() / weights.sum()),
            counts=counts,
        )

    def until(self, n_steps: int) -> Self:
        return replace(self, values=self.values[:, :n_steps].copy(), times=self.times[:, :n_steps].copy())


def at_steps(steps: Array, of_row: Array) -> Array:
    """Spread the rows' values over (people, T) steps, each of which holds a row's number or EMPTY."""
    spread = of_row[steps].astype(np.float64, copy=False)
    spread[steps == EMPTY] = np.nan
    return spread


def panel_of_states(codes: Array, channels: Sequence[Channel], covariates: Array) -> Panel:
    """A gap is a missing cell."""
    own, n_levels = channel_codes(channels), tuple(len(channel.states) for channel in channels)
    return Panel.of(
        np.where((own >= 0) & (own < n_levels), own, np.nan)[codes], n_levels, covariates=covariates
    )

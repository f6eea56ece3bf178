"""Dissimilarities that compare two sequences position by position."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.sequences.base import Cost, SequenceDistance, SequenceSettings
from clusterwise.core.distances.sequences.columns import fill_lanes, length_of
from clusterwise.core.distances.sequences.costs import DHD_CEILING, check_cost_count, timed_costs
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lanes import LANES, lane_table, load, spread, store, where
from clusterwise.core.panel.channels import Channel, channel_codes
from clusterwise.core.panel.sequences import Sequences
from clusterwise.types import Array


@kernel("f4[:, ::1](i4[:, ::1], i4[:, ::1])")
def _mismatches(a: Array, b: Array) -> Array:
    out = np.empty((len(a), len(b)), np.float32)
    width = b.shape[1]
    columns, lengths = lane_table(width, np.int32), lane_table(1, np.int32)
    totals = lane_table(1, np.int32)
    for start in range(0, len(b), LANES):
        fill_lanes(b, start, columns, lengths)
        for i in range(len(a)):
            differing = spread(np.int32(width))
            for position in range(width):
                differing = where(load(columns, position) == a[i, position], differing - 1, differing)
            store(totals, 0, differing)
            row = out[i, start : start + LANES]
            for lane in range(len(row)):
                row[lane] = totals[0, lane]
    return out


@kernel("f4[:, ::1](i4[:, ::1], i4[:, ::1], f8[:, :, ::1])")
def _timed_costs(a: Array, b: Array, costs: Array) -> Array:
    out = np.empty((len(a), len(b)), np.float32)
    n_times, n_states = costs.shape[:2]
    for i in range(len(a)):
        for j in range(len(b)):
            total = 0.0
            for position in range(a.shape[1]):
                x, y = np.uint32(a[i, position] + 1), np.uint32(b[j, position] + 1)
                if position < n_times and max(x, y) < n_states:
                    total += costs[position, x, y]
                elif x != y:
                    total += DHD_CEILING
            out[i, j] = total
    return out


@kernel("f4[:, ::1](i4[:, ::1], i4[:, ::1])")
def _beyond_prefix(a: Array, b: Array) -> Array:
    out = np.empty((len(a), len(b)), np.float32)
    lengths = np.empty(len(b), np.int64)
    for j in range(len(b)):
        lengths[j] = length_of(b, j)
    for i in range(len(a)):
        length = length_of(a, i)
        for j in range(len(b)):
            shared = 0
            while shared < length and a[i, shared] == b[j, shared]:
                shared += 1
            out[i, j] = length + lengths[j] - 2 * shared
    return out


class ByPosition(SequenceDistance):
    alike = "they are in the same state at the same time"
    adds_channels = True

    def decisions(self, given: SequenceSettings, sequences: Sequences) -> list[str]:
        ended = f"The lengths differ, so {self.dissimilarity} counts having ended as a state."
        return [ended] if sequences.is_ragged else []


class Hamming(ByPosition):
    """The number of positions that differ."""

    dissimilarity: Literal["hamming"] = "hamming"
    channels: list[Channel] = Field([], exclude_if=lambda channels: not channels)
    title = "Hamming"

    @classmethod
    def learn(cls, given: SequenceSettings, sequences: Sequences) -> dict[str, Any]:
        return {"channels": sequences.layout.channels}

    def _pairs(self, a: Array, b: Array) -> Array:
        if not self.channels:
            return _mismatches(a, b)
        return np.add.reduce([_mismatches(own[a], own[b]) for own in channel_codes(self.channels).T])


class DynamicHamming(ByPosition):
    """Hamming, with a cost for each pair of states at each time."""

    dissimilarity: Literal["dhd"] = "dhd"
    costs: list[list[list[Cost]]]
    """(times, 1 + states, 1 + states), with having ended first. What is not listed costs 4."""
    title = "dynamic Hamming"
    implied_settings = {"costs": "transition_rate"}

    @classmethod
    def check(cls, given: SequenceSettings, alphabet: list[str], n_states: int, length: int) -> None:
        check_cost_count(len(alphabet), length)

    @classmethod
    def learn(cls, given: SequenceSettings, sequences: Sequences) -> dict[str, Any]:
        if not sequences.layout.channels:
            return {"costs": timed_costs(sequences).tolist()}
        places = [(alone, np.append(0, codes + 1)) for alone, codes in sequences.each_channel()]
        return {
            "costs": np.add.reduce([timed_costs(alone)[:, at][:, :, at] for alone, at in places]).tolist()
        }

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        sizes = {len(rows) for rows in self.costs} | {len(row) for rows in self.costs for row in rows}
        if len(sizes) != 1 or 0 in sizes:
            raise ValueError("costs needs one square matrix for each time, all of one size")
        return self

    @cached_property
    def _costs(self) -> Array:
        return np.array(self.costs, dtype=np.float64)

    def _pairs(self, a: Array, b: Array) -> Array:
        return _timed_costs(a, b, self._costs)


class CommonPrefix(SequenceDistance):
    """|a| + |b| − 2 × the length of the common prefix."""

    dissimilarity: Literal["lcp"] = "lcp"
    title = "longest common prefix"
    alike = "they begin in the same way, whatever follows"

    def _pairs(self, a: Array, b: Array) -> Array:
        return _beyond_prefix(a, b)

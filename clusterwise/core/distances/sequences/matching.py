"""Optimal matching, of states or of spells."""

import math
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.sequences.base import FEW_EDITS, Cost, SequenceDistance, SequenceSettings
from clusterwise.core.distances.sequences.columns import fill_lanes, length_of
from clusterwise.core.distances.sequences.costs import check_cost_count, given_costs, transition_rate_costs
from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.core.numerics.lanes import LANES, lane_table, least, load, most, spread, store, where
from clusterwise.core.panel.sequences import ENDED, Sequences
from clusterwise.types import Array

# How many states keep their costs against the lanes at hand, which bounds memory under any alphabet.
_SLOTS = 32


@subroutine()
def _lay_out(
    profile: Array, first: int, state: int, columns: Array, listed: Array, same: float, other: float
) -> None:
    """From row `first` on, the figure for replacing `state` with what each lane holds at each position."""
    for position in range(len(columns)):
        for lane in range(LANES):
            held = columns[position, lane]
            if state < len(listed) and 0 <= held < len(listed):
                profile[first + position, lane] = listed[state, held]
            else:
                profile[first + position, lane] = same if held == state else other


@kernel("f4[:, ::1](i4[:, ::1], i4[:, ::1], i4[:, ::1], i4, i4, f8, f8)")
def _match_states(
    a: Array, b: Array, gains: Array, other: int, indel: int, unit: float, surplus: float
) -> Array:
    """g[i, j] = max(g[i − 1, j], g[i, j − 1], g[i − 1, j − 1] + gain(a[i], b[j])), in whole `unit`s.

    A gain is what a substitution saves on a deletion and an insertion, so d = (|a| + |b|) × indel − g. Each
    position by which the lengths differ costs `surplus` more.
    """
    out = np.empty((len(a), len(b)), np.float32)
    width = b.shape[1]
    columns, lengths = lane_table(width, np.int32), lane_table(1, np.int32)
    profile, in_slot = lane_table(_SLOTS * width, np.int32), np.empty(_SLOTS, np.int32)
    last = lane_table(width + 1, np.int32)
    for start in range(0, len(b), LANES):
        longest = fill_lanes(b, start, columns, lengths)
        for slot in range(_SLOTS):
            in_slot[slot] = ENDED
        for row in range(len(a)):
            length = length_of(a, row)
            for j in range(longest):
                store(last, j + 1, 0)
            for i in range(length):
                state = a[row, i]
                first = state % _SLOTS * width
                if in_slot[state % _SLOTS] != state:
                    in_slot[state % _SLOTS] = state
                    _lay_out(profile, first, state, columns[:longest], gains, 2 * indel, other)
                left = diagonal = spread(np.int32(0))
                for j in range(longest):
                    up = load(last, j + 1)
                    left = most(most(up, diagonal + load(profile, first + j)), left)
                    store(last, j + 1, left)
                    diagonal = up
            for lane in range(min(LANES, len(b) - start)):
                theirs = lengths[0, lane]
                cost = (length + theirs) * indel - last[theirs, lane]
                out[row, start + lane] = cost * unit + abs(length - theirs) * surplus
    return out


@subroutine()
def _spells(sequences: Array, expansion: float) -> tuple[Array, Array]:
    """Each spell's state, and expansion × (its duration − 1)."""
    states, extras = np.empty(sequences.shape, np.int32), np.empty(sequences.shape, np.float32)
    for row in range(len(sequences)):
        spell, began = -1, 0
        for position in range(sequences.shape[1]):
            states[row, position], extras[row, position] = ENDED, 0.0
        for position in range(length_of(sequences, row)):
            if position == 0 or sequences[row, position] != sequences[row, position - 1]:
                spell, began = spell + 1, position
            states[row, spell], extras[row, spell] = sequences[row, position], expansion * (position - began)
    return states, extras


@kernel("f4[:, ::1](i4[:, ::1], i4[:, ::1], f8[:, ::1], f8, f4, f8)")
def _match_spells(a: Array, b: Array, costs: Array, other: float, indel: float, expansion: float) -> Array:
    """With x and y the spells' extras: indel + x to drop one, |x − y| within a state, else cost + x + y."""
    out = np.empty((len(a), len(b)), np.float32)
    (a_states, a_extras), (b_states, b_extras) = _spells(a, expansion), _spells(b, expansion)
    width = b.shape[1]
    columns, lengths = lane_table(width, np.int32), lane_table(1, np.int32)
    profile, in_slot = lane_table(_SLOTS * width, np.float32), np.empty(_SLOTS, np.int32)
    last, extras = lane_table(width + 1, np.float32), lane_table(width, np.float32)
    for start in range(0, len(b), LANES):
        longest = fill_lanes(b_states, start, columns, lengths)
        for lane in range(LANES):
            for j in range(longest):
                extras[j, lane] = b_extras[min(start + lane, len(b) - 1), j]
        for slot in range(_SLOTS):
            in_slot[slot] = ENDED
        for row in range(len(a)):
            store(last, 0, 0.0)
            for j in range(longest):
                store(last, j + 1, load(last, j) + (load(extras, j) + indel))
            for i in range(length_of(a_states, row)):
                state, x = a_states[row, i], spread(a_extras[row, i])
                first = state % _SLOTS * width
                if in_slot[state % _SLOTS] != state:
                    in_slot[state % _SLOTS] = state
                    _lay_out(profile, first, state, columns[:longest], costs, 0.0, other)
                diagonal = load(last, 0)
                left = diagonal + (x + indel)
                store(last, 0, left)
                for j in range(longest):
                    up, y = load(last, j + 1), load(extras, j)
                    change = where(
                        load(columns, j) == state, most(x - y, y - x), x + y + load(profile, first + j)
                    )
                    left = least(least(up + (x + indel), diagonal + change), left + (y + indel))
                    store(last, j + 1, left)
                    diagonal = up
            for lane in range(min(LANES, len(b) - start)):
                out[row, start + lane] = last[lengths[0, lane], lane]
    return out


class Matching(SequenceDistance):
    """The cheapest insertions, deletions and substitutions that turn one sequence into the other."""

    costs: list[list[Cost]] = []
    """(states, states) substitution costs."""
    other_cost: Cost = 2.0
    """The cost of a substitution that `costs` does not list."""
    indel: Cost = Field(1.0, ge=1e-9)
    expansion: Cost = 0.5
    adds_channels = True

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if any(len(row) != len(self.costs) for row in self.costs):
            raise ValueError("costs must be a square matrix")
        return self

    @cached_property
    def _costs(self) -> Array:
        return np.array(self.costs, dtype=np.float64).reshape(len(self.costs), len(self.costs))

    @classmethod
    def check(cls, given: SequenceSettings, alphabet: list[str], n_states: int, length: int) -> None:
        if isinstance(given.costs, list | dict):
            given_costs(given.costs, alphabet, n_states)
        if given.costs == "transition_rate":
            check_cost_count(len(alphabet), 1)

    @classmethod
    def learn(cls, given: SequenceSettings, sequences: Sequences) -> dict[str, Any]:
        if sequences.layout.channels:
            return cls._added_up(given, sequences)
        fields: dict[str, Any] = {"indel": given.indel, "expansion": given.expansion}
        if given.costs == "transition_rate":
            fields["costs"] = transition_rate_costs(sequences).tolist()
        elif isinstance(given.costs, list | dict):
            costs = given_costs(given.costs, sequences.alphabet, sequences.n_states)
            fields |= {"costs": costs.tolist(), "other_cost": costs.max()}
        elif given.costs != "constant":
            fields["other_cost"] = given.costs
        return fields

    @classmethod
    def _added_up(cls, given: SequenceSettings, sequences: Sequences) -> dict[str, Any]:
        """As TraMineR's `seqMD`: each channel has its own costs, and a combination costs their sum."""
        channels, costs = sequences.each_channel(), np.zeros((len(sequences.alphabet),) * 2)
        for alone, codes in channels:
            if given.costs == "transition_rate":
                costs += transition_rate_costs(alone)[np.ix_(codes, codes)]
            else:
                costs += (codes[:, None] != codes) * (given.costs if isinstance(given.costs, float) else 2)
        indel, expansion = len(channels) * given.indel, len(channels) * given.expansion
        return {"costs": costs.tolist(), "other_cost": costs.max(), "indel": indel, "expansion": expansion}

    @classmethod
    def details(cls, given: SequenceSettings) -> list[str]:
        details = [f"substitution costs {_in_words(given)}", f"indel cost {given.indel:g}"]
        return [*details, f"expansion cost {given.expansion:g}"] if "expansion" in cls.settings else details

    def decisions(self, given: SequenceSettings, sequences: Sequences) -> list[str]:
        decisions = [
            f"Matched with substitution costs {_in_words(given)} and an indel cost of {given.indel:g}."
        ]
        if isinstance(given.costs, list):
            decisions.append("Read the rows and columns of costs in the order of trajectories.states.")
        return decisions


def _in_words(given: SequenceSettings) -> str:
    if isinstance(given.costs, str):
        return "of 2" if given.costs == "constant" else "from the transition rates"
    return "as given" if isinstance(given.costs, list | dict) else f"of {given.costs:g}"


class SpellMatching(Matching):
    dissimilarity: Literal["om_spell"] = "om_spell"
    title = "spell-based optimal matching"
    alike = "they have spells of the same states and of similar lengths"
    settings = ("costs", "indel", "expansion")

    def _pairs(self, a: Array, b: Array) -> Array:
        return _match_spells(a, b, self._costs, self.other_cost, self.indel, self.expansion)


class OptimalMatching(Matching):
    dissimilarity: Literal["om"] = "om"
    title = "optimal matching"
    alike = FEW_EDITS
    settings = ("costs", "indel")

    def _pairs(self, a: Array, b: Array) -> Array:
        # Whole numbers are twice as quick, and equal distances come out equal. An indel dearer than every
        # possible run of substitutions changes no alignment, so it is capped to keep the unit fine.
        width = a.shape[1]
        capped = min(self.indel, width * self._costs.max(initial=self.other_cost))
        unit = 2.0 ** (math.frexp(2 * capped * width)[1] - 30)
        indel = round(capped / unit)

        def gains(costs: Array | float) -> Array:
            return np.maximum(2 * indel - np.rint(costs / unit), 0).astype(np.int32)

        return _match_states(
            a, b, gains(self._costs), gains(self.other_cost), indel, unit, self.indel - capped
        )

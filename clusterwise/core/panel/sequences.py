"""One sequence of states for each person."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from clusterwise.core.numerics.sorting import Distinct, distinct_rows
from clusterwise.core.numerics.threads import spans
from clusterwise.core.panel.channels import Channel, channel_codes, with_gap_state
from clusterwise.core.panel.cohort import Cohort
from clusterwise.types import Array

ENDED = -1
"""The code after the last state of a sequence."""


def lengths_of(codes: Array) -> Array:
    return np.count_nonzero(codes != ENDED, axis=1)


def widened(codes: Array, width: int) -> Array:
    """The same sequences as a contiguous int32 array of `width` columns."""
    if codes.shape[1] < width:
        codes = np.pad(codes, ((0, 0), (0, width - codes.shape[1])), constant_values=ENDED)
    return np.ascontiguousarray(codes, dtype=np.int32)


def sort_keys(codes: Array, n_codes: int) -> Array:
    """(n, few) whole numbers that sort as the sequences do, but faster, as each holds many positions."""
    bits = n_codes.bit_length()
    parts = [codes[:, span] for span in spans(codes.shape[1], 62 // bits)]
    return np.column_stack([np.einsum("ij,j->i", p, 1 << bits * np.arange(p.shape[1])[::-1]) for p in parts])


@dataclass(frozen=True, kw_only=True)
class Sequences(Cohort):
    codes: Array
    """(n, L) int32 places in `alphabet`, padded with -1."""
    alphabet: list[str]
    """The states in order; then the gap state, if any sequence holds it."""
    n_states: int
    """Not counting the gap state, whose code this is."""
    n_gaps: Array
    """(n,) empty cells before the end, whatever became of them."""

    @cached_property
    def lengths(self) -> Array:
        return lengths_of(self.codes)

    @cached_property
    def keys(self) -> Array:
        return sort_keys(self.codes, len(self.alphabet))

    @cached_property
    def distinct(self) -> Distinct:
        """Whatever is learnt comes from these, as their order does not depend on the file's."""
        if not self.design.shape[1]:
            return distinct_rows(self.keys, self.weights)
        kind_of_design = distinct_rows(self.design, self.weights).item_of_row
        return distinct_rows(np.column_stack([self.keys, kind_of_design]), self.weights)

    @property
    def n_different(self) -> int:
        """How many different sequences there are, whatever the covariates."""
        return pl.DataFrame(self.keys, orient="row").n_unique()

    @cached_property
    def items(self) -> Array:
        """(m, L) the distinct sequences."""
        return self.codes[self.distinct.rows]

    @property
    def channels(self) -> list[Channel]:
        return self.layout.channels or [Channel(name="state", states=self.alphabet[: self.n_states])]

    def each_channel(self) -> list[tuple[Self, Array]]:
        """Each channel's own sequences, and its code for each of `alphabet`."""
        parts = []
        for channel, own in zip(self.channels, channel_codes(self.channels).T, strict=True):
            alphabet, n_states = with_gap_state(channel.states), len(channel.states)
            alone = replace(self, codes=own[self.codes], alphabet=alphabet, n_states=n_states)
            parts.append((alone, own[: len(self.alphabet)]))
        return parts

    @property
    def is_ragged(self) -> bool:
        return bool((self.codes[:, -1] == ENDED).any())

    @property
    def gap_state(self) -> str | None:
        return self.alphabet[-1] if len(self.alphabet) > self.n_states else None

"""Several states at a time. A sequence holds one code for each combination of them."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from pydantic import Field

from clusterwise.core.panel.gaps import EMPTY, GAP_STATE
from clusterwise.errors import InputError, LimitError
from clusterwise.types import Array, Options

MAX_COMBINATIONS = 1000


class Channel(Options):
    name: str
    states: list[str] = Field(min_length=1)
    has_gaps: bool = False
    """Whether it can be empty at a time when another is not. That is then a last state of its own."""

    @property
    def alphabet(self) -> list[str]:
        return with_gap_state(self.states) if self.has_gaps else self.states


def with_gap_state(states: list[str]) -> list[str]:
    name = GAP_STATE
    while name in states:
        name = f"({name})"
    return [*states, name]


def sizes_of(channels: Sequence[Channel]) -> list[int]:
    return [len(channel.alphabet) for channel in channels]


def combinations(channels: Sequence[Channel]) -> list[str]:
    """Every one, so that a model can score those that nobody had. The last channel runs fastest."""
    if (count := math.prod(sizes_of(channels))) > MAX_COMBINATIONS:
        raise LimitError(
            f"The channels' states make {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. "
            "Use fewer channels, or merge states.",
            "data.state",
        )
    names = [" + ".join(states) for states in product(*(channel.alphabet for channel in channels))]
    if len(set(names)) < len(names):
        raise InputError(
            "Two combinations of states would share a name. Rename those that hold ' + '.", "data.state"
        )
    return names


def combined(codes: Array, channels: Sequence[Channel]) -> Array:
    """(n,) from each channel's (n, C) codes. EMPTY where all are, or where one is that cannot have gaps."""
    empty, sizes = codes == EMPTY, sizes_of(channels)
    code = np.ravel_multi_index(tuple(np.where(empty, np.subtract(sizes, 1), codes).T), sizes)
    lost = empty.all(axis=1) | (empty & [not channel.has_gaps for channel in channels]).any(axis=1)
    return np.where(lost, EMPTY, code).astype(np.int32)


def channel_codes(channels: Sequence[Channel]) -> Array:
    """(combinations + 2, C) each channel's own code, to be indexed by a sequence's codes.

    A gap is a channel's number of states, and what has ended stays so.
    """
    sizes = sizes_of(channels)
    own = np.indices(sizes).reshape(len(sizes), -1).T
    return np.vstack([own, [len(channel.states) for channel in channels], [EMPTY] * len(sizes)]).astype(
        np.int32
    )

"""What the dissimilarities between sequences share."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from clusterwise.core.distances.base import Distance
from clusterwise.core.panel.sequences import Sequences, lengths_of, widened
from clusterwise.types import Array, Options

Cost = Annotated[float, Field(ge=0, le=1e9)]
Costs = Literal["constant", "transition_rate"] | Cost | list[list[Cost]] | dict[str, dict[str, Cost]]
FEW_EDITS = "few edits turn one into the other, so order counts for more than timing"


class SequenceSettings(Options):
    """Each is for the dissimilarities that list it in their `settings`."""

    q: int = Field(2, ge=1, le=100)
    """The length of the runs that `qgram`, `cosine` and `jaccard` count."""
    p: float = Field(0.1, ge=0, le=0.25)
    """The bonus of `jw` for each of up to four shared first states."""
    costs: Costs = "constant"
    """Substitution costs: `constant` (2), another number, `transition_rate`, a matrix in the order of the
    states, or costs by name such as `{"Low": {"High": 2}}`."""
    indel: float = Field(1.0, ge=1e-9, le=1e9)
    """The cost of an insertion or a deletion."""
    expansion: Cost = 0.5
    """What `om_spell` charges for each step by which a spell is stretched."""


class SequenceDistance(Distance):
    """Gives float32, which halves the matrix and doubles the vector lanes."""

    dissimilarity: str
    normalize: bool = False
    """Divide by the length of the longer sequence."""

    settings: ClassVar[tuple[str, ...]] = ()
    implied_settings: ClassVar[dict[str, Any]] = {}
    """Those that it has no use for, but that may be spelt out with this value."""
    adds_channels: ClassVar[bool] = False
    """Whether the costs of several channels add up. If not, each combination of states is just another state."""
    is_bounded: ClassVar[bool] = False
    """Whether it runs from 0 to 1 at any length."""

    @classmethod
    def check(cls, given: SequenceSettings, alphabet: list[str], n_states: int, length: int) -> None:
        """Refuse settings that do not suit sequences of these states, the longest being of this length."""

    @classmethod
    def learn(cls, given: SequenceSettings, sequences: Sequences) -> dict[str, Any]:
        """Its own fields, for these sequences."""
        return {setting: getattr(given, setting) for setting in cls.settings}

    @classmethod
    def details(cls, given: SequenceSettings) -> list[str]:
        """The settings that a methods section must state."""
        return [f"{setting} = {getattr(given, setting):g}" for setting in cls.settings]

    def decisions(self, given: SequenceSettings, sequences: Sequences) -> list[str]:
        return []

    def warnings(self, sequences: Sequences) -> list[str]:
        return []

    @abstractmethod
    def _pairs(self, a: Array, b: Array) -> Array:
        """The unnormalised distances. Both have one width, and `b`, which fills the lanes, has more rows."""

    def block(self, a: Array, b: Array) -> Array:
        if len(a) > len(b):
            return np.ascontiguousarray(self.block(b, a).T)
        if not len(a):
            return np.empty((0, len(b)), np.float32)
        width = max(a.shape[1], b.shape[1])
        distances = self._pairs(widened(a, width), widened(b, width))
        if self.normalize:
            rows, columns = (np.maximum(lengths_of(codes), 1).astype(np.float32) for codes in (a, b))
            distances /= np.maximum.outer(rows, columns)
        return distances

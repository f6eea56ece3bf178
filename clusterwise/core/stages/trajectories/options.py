"""The `trajectories` part of a spec."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clusterwise.core.distances.sequences.base import Cost
from clusterwise.core.methods.divisive import Divisive
from clusterwise.core.methods.linkage import Linkage
from clusterwise.core.methods.pam import Pam
from clusterwise.core.prepare.options import Cell
from clusterwise.types import Options

DissimilarityName = Literal[
    "hamming", "osa", "lv", "dl", "lcs", "qgram", "cosine", "jaccard", "jw", "om", "om_spell", "dhd", "lcp"
]
Costs = Literal["constant", "transition_rate"] | Cost | list[list[Cost]] | dict[str, dict[str, Cost]]
StateNames = Annotated[list[Cell], Field(max_length=10_000)]

USED_BY = {
    "q": ("qgram", "cosine", "jaccard"),
    "p": ("jw",),
    "costs": ("om", "om_spell"),
    "indel": ("om", "om_spell"),
    "expansion": ("om_spell",),
}


class SequenceOptions(Options):
    dissimilarity: DissimilarityName | None = None
    """By default `hamming`; with unequal lengths, `lcs` normalised by length."""
    normalize: bool | None = None
    """Divide each distance by the length of the longer sequence. `cosine`, `jaccard` and `jw` need none."""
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
    positive_states: StateNames = []
    """The states that count towards `integrative_potential`."""
    negative_states: StateNames = []
    """The states that count towards `negative_exposure`."""
    omega: float = Field(1.0, ge=0, le=20)
    """In those two indices, position i weighs i to this power."""
    self_loops: bool = False
    """Count staying in a state towards its in- and out-strength."""

    @model_validator(mode="after")
    def _refuse_idle_options(self) -> Self:
        for option, users in USED_BY.items():
            value = getattr(self, option)
            implied = (self.dissimilarity, value) == ("dhd", "transition_rate")
            if (
                self.dissimilarity not in users
                and value != SequenceOptions.model_fields[option].default
                and not implied
            ):
                raise ValueError(f"{option} applies only where dissimilarity is {' or '.join(users)}")
        return self

    def distance_key(self) -> str:
        """Equal for options that give the same distances."""
        return self.model_dump_json(include={"dissimilarity", "normalize", *USED_BY})


class TrajectoryPam(SequenceOptions, Pam):
    __doc__ = Pam.__doc__


class TrajectoryLinkage(SequenceOptions, Linkage):
    __doc__ = Linkage.__doc__


class TrajectoryDivisive(SequenceOptions, Divisive):
    __doc__ = Divisive.__doc__


TrajectoryMethod = TrajectoryPam | TrajectoryLinkage | TrajectoryDivisive

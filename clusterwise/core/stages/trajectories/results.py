"""The `trajectories` part of a result."""

from typing import Self

from clusterwise.core.fitting.results import Solution
from clusterwise.core.panel.channels import Channel
from clusterwise.types import Figure, Record


class Description(Record):
    """One trajectory. Its means are weighted."""

    size: int
    share: float
    dropout_share: Figure = None
    """Of its people, those whose sequence ends before the last position."""
    mean_within_distance: Figure
    """Over pairs of its people; null if it has only one."""
    medoid: list[str]
    """The members' most central sequence."""
    modal: list[str]
    """The commonest state at each position, which need not be anyone's sequence."""
    indices: dict[str, Figure]
    """The mean of each sequence index."""


class EarlyGuess(Record):
    """How well the states up to one position foretell the trajectory, among those observed there."""

    position: int
    time: str
    accuracy: float
    """The share whose nearest medoid, over this stretch, was that of their final trajectory."""
    baseline: float
    """The accuracy of always guessing the largest trajectory."""


class TrajectorySolution(Solution):
    n_people: int
    n_distinct: int
    """The number of different sequences."""
    states: list[str] = []
    """In order, with the gap state last. Empty for a method that needs no states."""
    given_states: list[str] | None = None
    """What the cells say for each of `states`, where those were given and have been named since."""
    channels: list[Channel] = []
    """Where there are several. `states` are then their combinations, with the last channel running fastest."""
    n_dropped_out: int | None = None
    """How many sequences end before the last position."""
    gap_state: str | None = None
    times: list[str]
    descriptions: list[Description] = []
    """In the order of the labels."""
    early_guess: list[EarlyGuess] = []

    @property
    def real_states(self) -> list[str]:
        return [state for state in self.states if state != self.gap_state]

    @property
    def state_labels(self) -> dict[str, str]:
        """The names that given states have got, as `data.state_labels` takes them."""
        pairs = zip(self.given_states or self.states, self.states, strict=True)
        return {cell: name for cell, name in pairs if cell != name}

    def renamed_states(self, labels: list[str]) -> Self:
        states = [*labels, *self.states[len(labels) :]]
        new_name = dict(zip(self.states, states, strict=True))
        descriptions = [
            old.model_copy(
                update={part: [new_name[s] for s in getattr(old, part)] for part in ("medoid", "modal")}
            )
            for old in self.descriptions
        ]
        return self.model_copy(update={"states": states, "descriptions": descriptions})

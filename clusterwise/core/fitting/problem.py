"""What a stage puts to its method. A job chooses one fit of it, and a selection compares many."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from clusterwise.core.methods.base import Method
from clusterwise.core.space import Space
from clusterwise.types import Array


@dataclass(frozen=True, kw_only=True)
class Problem(ABC):
    """Its members are rows, for states, or people, for trajectories."""

    method: Method
    space: Space
    distance: str | None
    """The name of the space's distance, if the method fits by it."""
    item_of_member: Array
    """(n,) for each member in use, its item in `space`."""
    used: Array
    """(n,) each one's position among the `n_members` in the input."""
    n_members: int
    n_rows_used: int
    variables: list[str]

    @abstractmethod
    def levels(self) -> Array:
        """(m,) clusters go in the order of their items' mean level."""

    @abstractmethod
    def named(self, items: Array) -> str:
        """Words a mask over the items for a message, as in "rows 4, 61"."""

    @abstractmethod
    def decisions(self) -> list[str]: ...

    @abstractmethod
    def warnings(self) -> list[str]: ...

    def on_all_members(self, of_item: Array, fill: float = np.nan) -> Array:
        spread = np.full((self.n_members, *of_item.shape[1:]), fill, of_item.dtype)
        spread[self.used] = of_item[self.item_of_member]
        return spread

"""Count the moves from each position to the next. Costs and descriptions are all sums of these."""

import math
from dataclasses import dataclass

import numpy as np

from clusterwise.core.numerics.threads import spans
from clusterwise.core.panel.sequences import ENDED
from clusterwise.types import Array

_CELLS_AT_A_TIME = 2**21


@dataclass(frozen=True)
class Tally:
    """Totals for the combinations that occur of some keys, which are whole numbers from −1."""

    keys: dict[str, Array]
    weight: Array
    count: Array

    def __getitem__(self, name: str) -> Array:
        return self.keys[name]

    def where(self, rows: Array) -> "Tally":
        return Tally(
            {name: key[rows] for name, key in self.keys.items()}, self.weight[rows], self.count[rows]
        )

    def by(self, *names: str) -> "Tally":
        """Summed over the other keys, and sorted."""
        keys, group = self._groups(names)
        return Tally(keys, np.bincount(group, self.weight), np.bincount(group, self.count).astype(np.int64))

    def shares(self, *within: str) -> Array:
        """Each row's share of the weight of the rows that agree with it on some keys."""
        group = self._groups(within)[1]
        return self.weight / np.bincount(group, self.weight)[group]

    def _groups(self, names: tuple[str, ...]) -> tuple[dict[str, Array], Array]:
        shape = [int(self[name].max(initial=0)) + 2 for name in names]
        cells = np.ravel_multi_index([self[name] + 1 for name in names], shape)
        if math.prod(shape) <= 4 * len(cells):
            occurs = np.bincount(cells) > 0
            found, group = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[cells]
        else:
            found, group = np.unique(cells, return_inverse=True)
        return {name: key - 1 for name, key in zip(names, np.unravel_index(found, shape), strict=True)}, group


def joined(parts: list[Tally]) -> Tally:
    keys = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].keys}
    return Tally(keys, np.concatenate([p.weight for p in parts]), np.concatenate([p.count for p in parts]))


def count_moves(items: Array, weights: Array, counts: Array, labels: Array | int = 0) -> Tally:
    """By `trajectory`, `position`, `from` and `to`. Either state can be ENDED."""
    n_items, width = items.shape
    parts = []
    for span in spans(width, max(_CELLS_AT_A_TIME // n_items, 1)):
        here, following = items[:, span], items[:, span.start + 1 : span.stop + 1]
        after = np.full(here.shape, ENDED, np.int32)
        after[:, : following.shape[1]] = following
        keys = {
            "trajectory": np.repeat(np.broadcast_to(labels, n_items), here.shape[1]),
            "position": np.tile(np.arange(span.start, span.stop), n_items),
            "from": here.ravel(),
            "to": after.ravel(),
        }
        parts.append(
            Tally(keys, np.repeat(weights, here.shape[1]), np.repeat(counts, here.shape[1])).by(*keys)
        )
    return joined(parts)


def between_states(moves: Tally) -> Tally:
    return moves.where((moves["from"] != ENDED) & (moves["to"] != ENDED))

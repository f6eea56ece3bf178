"""Draw people, with all their rows. The draws do not depend on the order of the file."""

from dataclasses import dataclass

import numpy as np

from clusterwise.types import Array

_TRIMMED_WEIGHT = 0.02
_ROWS_EACH = 10
MIN_WHOLE_PEOPLE = 30


@dataclass(frozen=True)
class People:
    rows: Array
    """(n,) the rows, person by person."""
    starts: Array
    """(people + 1,) where each person's rows begin."""

    @classmethod
    def of(cls, n_rows: int, persons: Array | None) -> "People":
        """Rows are in a canonical order. Without `persons`, each is a person."""
        if persons is None:
            return cls(np.arange(n_rows), np.arange(n_rows + 1))
        sizes = np.bincount(persons)
        return cls(np.argsort(persons, kind="stable"), np.append(0, sizes[sizes > 0].cumsum()))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def bootstrap(self, rng: np.random.Generator, n_rows: int, whole: bool = False) -> tuple[Array, Array]:
        """Draw people with replacement, for about `n_rows` rows: the rows drawn, and how many times each was.

        Where that would be a handful of people with very many rows, it takes some rows from more of them,
        unless they must be `whole`.
        """
        share = n_rows / len(self.rows)
        fewest = MIN_WHOLE_PEOPLE if whole else n_rows // _ROWS_EACH
        n_people = min(len(self), max(round(share * len(self)), fewest, 1))
        chosen, times = np.unique(rng.integers(len(self), size=n_people), return_counts=True)
        if len(self) == len(self.rows):
            return self.rows[chosen], times
        starts, sizes = self.starts[chosen], self.starts[chosen + 1] - self.starts[chosen]
        taken = sizes
        if not whole and n_people > share * len(self) + 1:
            taken = np.ceil(sizes * share * len(self) / n_people).astype(np.int64)
        owner = np.arange(len(chosen)).repeat(taken)
        place = np.arange(len(owner)) - (taken.cumsum() - taken)[owner]
        if taken is not sizes:  # evenly spaced, from a random first
            place = ((place + rng.random(len(chosen))[owner]) * (sizes / taken)[owner]).astype(np.int64)
        return self.rows[starts[owner] + place], times[owner]

    def representative(
        self, rng: np.random.Generator, weights: Array, most_rows: int, most_each: int
    ) -> tuple[Array, Array]:
        """Rows that need no weights, as they were kept in proportion to theirs; and each one's person.

        No row is repeated, since copies would look like dense spots.
        """
        rows, owner = self.rows, np.arange(len(self)).repeat(np.diff(self.starts))
        priority = rng.random(len(self))[owner] / np.minimum(weights[rows] / _full_weight(weights), 1)
        kept = np.flatnonzero(priority < 1)
        if len(self) < len(rows):
            each = min(most_each, -(-most_rows // max(1, len(np.unique(owner[kept])))))
            kept = kept[np.argsort(owner[kept] + rng.random(len(kept)))]
            kept = kept[np.arange(len(kept)) - np.searchsorted(owner[kept], owner[kept]) < each]
        if len(kept) > most_rows:
            last = np.partition(priority[kept], most_rows - 1)[most_rows - 1]
            kept = kept[priority[kept] <= last][:most_rows]
        return rows[kept], np.unique(owner[kept], return_inverse=True)[1]


def _full_weight(weights: Array) -> float:
    """The weight from which a row is always kept. Trimming a little off the heaviest saves many others."""
    if weights.min() == weights.max():
        return float(weights[0])
    heaviest = np.sort(weights)[::-1]
    trimmed = heaviest.cumsum() - heaviest * np.arange(1, len(weights) + 1)
    return float(heaviest[trimmed <= _TRIMMED_WEIGHT * weights.sum()][-1])

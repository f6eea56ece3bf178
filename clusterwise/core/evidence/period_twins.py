"""Twins of means over periods, drawn time by time.

Twins of the means themselves would copy their heaps, and two lasting types would then pass for one strong trait.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterwise.core.evidence.filling import filled
from clusterwise.core.evidence.twins import Twins
from clusterwise.core.evidence_results import SeparationTest, Verdict
from clusterwise.types import Array

MIN_LEAD = 0.07
"""Times √n: by how much a gap must be deeper than these twins'. A skewed trait cut into states leads them by less."""
EMPTY_VALLEY, CHANCE_DEPTH = 0.65, 3.0
"""From the first times √n, plus the second, a valley holds next to nobody."""


def for_states(verdict: Verdict, test: SeparationTest) -> Verdict:
    """An empty valley is a gap whatever the twins show: a trait that leaves nobody in between is a type."""
    root = np.sqrt(test.n_tested)
    if test.gap >= EMPTY_VALLEY * root + CHANCE_DEPTH:
        return "separated"
    return "no_gap" if verdict == "separated" and test.gap < test.twin_gap + MIN_LEAD * root else verdict


@dataclass(frozen=True, kw_only=True)
class PeriodTwins(Twins):
    """A continuous course for each person, cut into states, with the data's shares and correlations over time."""

    cells: Twins
    """Of the times at which people differ."""
    period_of_cell: Array
    """(d, cells) 1 where a cell is in a period."""
    shares: Array
    """(cells, n) each cell's weight in its person's mean; 0 where they were not seen."""
    rest: Array
    """(d, n) what the other times add to each mean."""
    sizes: Array
    """(d, 1) the usual number of times in each period."""

    @classmethod
    def of_parts(cls, values: Array, parts: Array, rng: np.random.Generator) -> "PeriodTwins":
        """`values` (n, d) are the means of `parts` (n, d, times), which have NaN for an unobserved time."""
        seen, varies = ~np.isnan(parts), np.fmin.reduce(parts) < np.fmax.reduce(parts)
        shares = seen / seen.sum(axis=2, keepdims=True)
        return cls(
            **vars(Twins.of(values)),
            cells=Twins.of(filled(parts[:, varies], rng)),
            period_of_cell=np.eye(len(varies), dtype=np.float32)[:, np.nonzero(varies)[0]],
            shares=np.ascontiguousarray(shares[:, varies].T, np.float32),
            rest=np.nansum(parts * shares * ~varies, axis=2).T,
            sizes=np.median(seen.sum(axis=2), axis=0)[:, None],
        )

    @cached_property
    def steps(self) -> Array:
        return 1 / self.sizes / self.spread

    def draw_scores(self, rng: np.random.Generator, count: int, n: int) -> Array:
        states = self.cells.draw_scores(rng, count, n)
        states *= self.cells.spread.astype(np.float32)
        states += self.cells.centre.astype(np.float32)
        return self.scores_of(self.period_of_cell @ (states * self.shares) + self.rest)

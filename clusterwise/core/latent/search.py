"""Search for the best likelihood: random starts, then moves from the best of them, then convergence."""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.latent.covariance import Structure, new_axes
from clusterwise.core.latent.em import climb_all, parameters_of
from clusterwise.core.latent.layout import Layout
from clusterwise.core.latent.starts import Parameters, moved_starts, random_starts, statistics_of
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.types import Array, generator

SCREENING_ITEMS = 1000
SCREENING_ITEMS_PER_VARIABLE = 50
MAX_STEPS = 2000
# Log-likelihood for each row: the gains at which a run stops, and the gap within which two runs are one optimum.
ROUGH, CONVERGED, SAME_OPTIMUM = 1e-6, 1e-9, 2e-5
FINALISTS = 3
MAX_ROUNDS = 4
"""Of moving one class of the best optimum so far. They stop at the first that finds nothing better."""


@dataclass(frozen=True)
class Runs:
    """Starts under way, best first once they have climbed."""

    stats: Array
    axes: Array
    heights: Array
    """Log-likelihoods, for each row."""
    converged: Array
    numbers: Array
    """Which start each run is."""

    @classmethod
    def starting_at(
        cls, starts: Parameters, layout: Layout, structure: Structure, first_number: int
    ) -> "Runs":
        stats, count = statistics_of(starts, layout.weights.sum()), len(starts[0])
        numbers = first_number + np.arange(count)
        return cls(stats, new_axes(starts[2], structure), np.zeros(count), np.zeros(count, bool), numbers)

    def __len__(self) -> int:
        return len(self.heights)

    def __getitem__(self, chosen: slice | Array) -> "Runs":
        return Runs(*(values[chosen] for values in vars(self).values()))

    def climbed(
        self, layout: Layout, structure: Structure, *, plain: int = 0, limit: int, gain: float
    ) -> "Runs":
        stats, axes, data, n = self.stats.copy(), self.axes.copy(), layout.packed, layout.weights.sum()
        if not len(stats):
            return self

        def climb(part: slice) -> Array:
            return climb_all(data, structure, stats[part], axes[part], plain, limit, gain * n)

        batch = 1 + 20_000_000 // (len(layout) * stats[0].size * min(plain + limit, 50))
        heights, steps = np.hstack(parallel_map(climb, spans(len(stats), batch)))
        return Runs(stats, axes, heights / n, steps < limit, self.numbers).ranked()

    def ranked(self) -> "Runs":
        """Without those that collapsed. Near-ties keep their order, so that rounding decides nothing."""
        ranking = np.argsort(-self.heights.round(8), kind="stable")
        return self[ranking[np.isfinite(self.heights[ranking])]]

    def joined(self, other: "Runs") -> "Runs":
        return Runs(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        ).ranked()

    def distinct(self) -> "Runs":
        return self[-np.diff(self.heights, prepend=np.inf) > SAME_OPTIMUM]


@dataclass(frozen=True)
class Optimum:
    parameters: Parameters
    converged: bool
    starts: int
    starts_at_best: int


@dataclass(frozen=True)
class Search:
    ladder: list[Layout]
    """Samples, each 16 times the one before, then all the data. Starts are screened on the first."""
    structure: Structure
    seed: int

    @classmethod
    def of(cls, layout: Layout, structure: Structure, seed: int) -> "Search":
        rng, rungs = generator(seed), []
        size = max(
            SCREENING_ITEMS, SCREENING_ITEMS_PER_VARIABLE * len(layout.variances) * (4 if layout.full else 1)
        )
        while 2 * size < len(layout):
            rungs.append(layout.sample(size, rng))
            size *= 16
        ladder = [*rungs, layout]
        _ = ladder[0].columns, [rung.packed for rung in ladder]  # once, before the threads share them
        return cls(ladder, structure, seed)

    @property
    def layout(self) -> Layout:
        return self.ladder[-1]

    def best(self, k: int, n_starts: int, known: Parameters | None = None) -> Optimum | None:
        """None if every start collapses. `known` is one more start."""
        screen, rng = self.ladder[0], generator(self.seed, k)
        n_moves = n_starts // 2 if k > 2 and known is None else 0
        starts = random_starts(screen, k, n_starts - n_moves if k > 1 else 1, rng)
        if known is not None:
            starts = tuple(np.concatenate([one[None], more]) for one, more in zip(known, starts, strict=True))  # type: ignore[assignment]
        settled, n_tried = self._screened(starts, 0), len(starts[0])
        for _ in range(MAX_ROUNDS if n_moves and len(settled) else 0):
            height = settled.heights[0]
            starts = moved_starts(screen, self._parameters(screen, settled), n_moves, rng)
            settled, n_tried = settled.joined(self._screened(starts, n_tried)), n_tried + n_moves
            if settled.heights[0] <= height + SAME_OPTIMUM:
                break
        optima = settled.distinct()
        if (
            len(self.ladder) > 1
        ):  # a class that fits a quirk of the sample ranks high there, and low on new rows
            optima = optima.climbed(self.ladder[1], self.structure, plain=2, limit=1, gain=ROUGH)
        for group in spans(len(optima), FINALISTS):  # later groups only if these all collapse
            if len(winner := self._finish(optima[group])):
                own = settled.heights[settled.numbers == winner.numbers[0]]
                at_best = int((np.abs(settled.heights - own) <= SAME_OPTIMUM).sum())
                return Optimum(
                    self._parameters(self.layout, winner), bool(winner.converged[0]), n_tried, at_best
                )
        return None

    def _parameters(self, layout: Layout, runs: Runs) -> Parameters:
        return parameters_of(layout.packed, self.structure, runs.stats[0], runs.axes[0])

    def _screened(self, starts: Parameters, first_number: int) -> Runs:
        """A few steps from each start, then the better half on to their optima; the rest if those collapse."""
        screen = self.ladder[0]
        runs = Runs.starting_at(starts, screen, self.structure, first_number)
        half = max(2, len(runs) // 2)
        runs = runs.climbed(screen, self.structure, plain=3, limit=7, gain=ROUGH)
        settled = runs[:half].climbed(screen, self.structure, limit=50, gain=ROUGH)
        return settled if len(settled) else runs[half:].climbed(screen, self.structure, limit=50, gain=ROUGH)

    def _finish(self, finalists: Runs) -> Runs:
        """The last runs, best first; none if they all collapse."""
        if len(self.ladder) <= 2:
            return finalists.climbed(self.layout, self.structure, limit=MAX_STEPS, gain=CONVERGED)
        finalists = finalists.climbed(self.ladder[1], self.structure, limit=50, gain=ROUGH)
        for place in spans(len(finalists), 1):
            run = finalists[place]
            for layout in self.ladder[2:-1]:
                run = run.climbed(layout, self.structure, limit=30, gain=ROUGH)
            if len(run := run.climbed(self.layout, self.structure, limit=MAX_STEPS, gain=CONVERGED)):
                return run
        return finalists[:0]

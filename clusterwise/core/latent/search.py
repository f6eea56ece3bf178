"""Search for a latent model's best likelihood: random starts, then moves from the best of them, then convergence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from clusterwise.core.latent.model import LatentModel
from clusterwise.core.numerics.threads import spans
from clusterwise.types import Array, generator

MAX_STEPS = 2000
# Log-likelihood for each unit: the gains at which a run stops, and the gap within which two runs are one optimum.
ROUGH, CONVERGED, SAME_OPTIMUM = 1e-6, 1e-9, 2e-5
FINALISTS = 3
MAX_ROUNDS = 4
"""Of moving one class of the best optimum so far. They stop at the first that finds nothing better."""
Model = TypeVar("Model", bound=LatentModel)


@dataclass(frozen=True)
class Runs:
    """Starts under way, best first once they have run."""

    thetas: Array
    log_likelihoods: Array
    """For each unit of weight."""
    converged: Array
    numbers: Array
    """Which start each run is."""

    @classmethod
    def starting_at(cls, thetas: Array, first_number: int = 0) -> "Runs":
        count = len(thetas)
        return cls(thetas, np.zeros(count), np.zeros(count, bool), first_number + np.arange(count))

    def __len__(self) -> int:
        return len(self.thetas)

    def __getitem__(self, chosen: slice | Array) -> "Runs":
        return Runs(*(values[chosen] for values in vars(self).values()))

    def advanced(
        self, model: LatentModel, k: int, *, plain: int = 0, limit: int, tolerance: float = ROUGH
    ) -> "Runs":
        if not len(self):
            return self
        n = model.weights.sum()
        thetas, totals, steps = model.run_em(
            k, self.thetas, plain=plain, limit=limit, tolerance=tolerance * n
        )
        return Runs(thetas, totals / n, steps < limit, self.numbers).ranked()

    def ranked(self) -> "Runs":
        """Without those that collapsed. Near-ties keep their order, so that rounding decides nothing."""
        ranking = np.argsort(-self.log_likelihoods.round(8), kind="stable")
        return self[ranking[np.isfinite(self.log_likelihoods[ranking])]]

    def joined(self, other: "Runs") -> "Runs":
        return Runs(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        ).ranked()

    def distinct(self) -> "Runs":
        return self[-np.diff(self.log_likelihoods, prepend=np.inf) > SAME_OPTIMUM]


@dataclass(frozen=True)
class Optimum:
    model: LatentModel
    k: int
    theta: Array
    log_likelihood: float
    converged: bool
    starts: int
    starts_at_best: int


@dataclass(frozen=True)
class Search(Generic[Model]):
    ladder: list[Model]
    """Samples, each 16 times the one before, then all the data. Starts are screened on the first."""
    seed: int
    tolerance: float = CONVERGED
    max_steps: int = MAX_STEPS

    @classmethod
    def of(
        cls, model: Model, seed: int, tolerance: float = CONVERGED, max_steps: int = MAX_STEPS
    ) -> "Search[Model]":
        rng, rungs, size = generator(seed), [], model.screening_size
        while 2 * size < len(model.weights):
            rungs.append(model.sample(size, rng))
            size *= 16
        return cls([*rungs, model], seed, tolerance, max_steps)

    @property
    def model(self) -> Model:
        return self.ladder[-1]

    def varied(self, change: Callable[[Model], Model]) -> "Search[Model]":
        """The search for a related model, on the same samples."""
        return replace(self, ladder=[change(rung) for rung in self.ladder])

    def indices(self, optimum: Optimum) -> dict[str, Any]:
        """The fields of FitIndices that describe the search."""
        found = {name: getattr(optimum, name) for name in ("converged", "starts", "starts_at_best")}
        return found | ({"sample_size": len(self.ladder[0].weights)} if len(self.ladder) > 1 else {})

    @property
    def decisions(self) -> tuple[str, ...]:
        if len(self.ladder) == 1:
            return ()
        size, units = len(self.ladder[0].weights), self.model.unit_names
        return (
            f"Screened the starts on a sample of {size:,} distinct {units}, then took the best to "
            f"convergence on all {units}.",
        )

    def best(self, k: int, n_starts: int, known: Array | None = None) -> Optimum | None:
        """None if every start collapses. `known` is one more start."""
        screen, rng = self.ladder[0], generator(self.seed, k)
        n_moves = n_starts // 2 if k > 2 and known is None else 0
        starts = screen.random_starts(k, n_starts - n_moves if k > 1 else 1, rng)
        if known is not None:
            starts = np.vstack([known, starts])
        settled, n_tried = self._screened(k, starts, 0), len(starts)
        for _ in range(MAX_ROUNDS if n_moves and len(settled) else 0):
            to_beat = settled.log_likelihoods[0] + SAME_OPTIMUM
            starts = screen.moved_starts(k, settled.thetas[0], n_moves, rng)
            settled, n_tried = settled.joined(self._screened(k, starts, n_tried)), n_tried + n_moves
            if settled.log_likelihoods[0] <= to_beat:
                break
        optima = settled.distinct()
        # A class that fits a quirk of the sample ranks high there, and low on new units.
        if len(self.ladder) > 1:
            optima = optima.advanced(self.ladder[1], k, plain=2, limit=1)
        for group in spans(len(optima), FINALISTS):  # later groups only if these all collapse
            if len(winner := self._finish(k, optima[group])):
                own = settled.log_likelihoods[settled.numbers == winner.numbers[0]]
                at_best = int((np.abs(settled.log_likelihoods - own) <= SAME_OPTIMUM).sum())
                total = float(winner.log_likelihoods[0] * self.model.weights.sum())
                return Optimum(
                    self.model, k, winner.thetas[0], total, bool(winner.converged[0]), n_tried, at_best
                )
        return None

    def _screened(self, k: int, starts: Array, first_number: int) -> Runs:
        """A few steps from each start, then the better half on to their optima; the rest if those collapse."""
        screen, half = self.ladder[0], max(2, len(starts) // 2)
        runs = Runs.starting_at(starts, first_number).advanced(screen, k, plain=3, limit=7)
        settled = runs[:half].advanced(screen, k, limit=50)
        return settled if len(settled) else runs[half:].advanced(screen, k, limit=50)

    def _finish(self, k: int, finalists: Runs) -> Runs:
        """The last runs, best first; none if they all collapse."""
        if len(self.ladder) <= 2:
            return self._converged(k, finalists)
        finalists = finalists.advanced(self.ladder[1], k, limit=50)
        for place in spans(len(finalists), 1):
            run = finalists[place]
            for rung in self.ladder[2:-1]:
                run = run.advanced(rung, k, limit=30)
            if len(run := self._converged(k, run)):
                return run
        return finalists[:0]

    def _converged(self, k: int, runs: Runs) -> Runs:
        return runs.advanced(self.model, k, limit=self.max_steps, tolerance=self.tolerance)

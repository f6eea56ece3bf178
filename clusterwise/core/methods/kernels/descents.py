"""k-means from many starts, a batch of them to each call."""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lloyd import hartigan, lloyd, plus_plus
from clusterwise.core.numerics.sampling import draw
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import padded, tiles_of, writable
from clusterwise.types import Array

_MAX_PASSES = 1000
_ROUGH, _FINE = 2e-5, 1e-6
"""The least gain for which Lloyd's passes go on: when comparing starts, and before Hartigan's moves."""
_CELLS_OF_A_BATCH = 100_000


@kernel("void(f8[:, ::1], f8[:, ::1], f8[::1], f8[:, :, ::1], b1, i8, i8, f8[:, :, ::1], f8[::1], b1[::1])")
def _descend(
    rows: Array,
    tiles: Array,
    weights: Array,
    uniforms: Array,
    polish: bool,
    first: int,
    end: int,
    starts: Array,
    costs: Array,
    converged: Array,
) -> None:
    """Improve some of the (starts, k, d) centres in place, after seeding them if there are `uniforms`."""
    for start in range(first, end):
        centres, labels, masses = starts[start], np.zeros(len(weights)), np.zeros(starts.shape[1])
        if len(uniforms):
            # Greedy seeding finds many distinct clusters; plain seeding varies more. They take turns.
            own = np.empty((len(centres), 1 if start % 2 else uniforms.shape[2]))
            for centre in range(len(own)):
                for trial in range(own.shape[1]):
                    own[centre, trial] = uniforms[start, centre, trial]
            plus_plus(rows, tiles, weights, own, centres)
        costs[start] = lloyd(
            rows, tiles, weights, centres, labels, masses, _MAX_PASSES, _FINE if polish else _ROUGH
        )
        if polish:
            costs[start], converged[start] = hartigan(
                rows, tiles, weights, centres, labels, masses, _MAX_PASSES
            )


@dataclass(frozen=True)
class Descent:
    """Where one start ended."""

    cost: float
    converged: bool
    centres: Array


class TiledRows:
    """Weighted rows, laid out for the kernel. With `polish`, a descent ends in Hartigan's moves."""

    def __init__(self, rows: Array, weights: Array) -> None:
        self._rows, self._tiles, self._weights = writable(rows), tiles_of(rows), padded(weights, 0)

    def __len__(self) -> int:
        return len(self._rows)

    def descend(self, start: Array, polish: bool = True) -> Descent:
        return self._from(np.array([start], np.float64), polish)[0]

    def search(self, k: int, starts: int, polish: bool, rng: np.random.Generator) -> list[Descent]:
        uniforms = rng.random((starts, k, 2 + int(np.log(k))))
        return self._from(np.empty((starts, k, self._rows.shape[1])), polish, uniforms)

    def resume(self, descents: list[Descent], polish: bool) -> list[Descent]:
        return self._from(np.array([descent.centres for descent in descents]), polish)

    def shake(self, best: Descent, tries: int, polish: bool, rng: np.random.Generator) -> list[Descent]:
        """Descend again with one centre moved to a drawn row. Most of a good solution is worth keeping."""
        drawn, starts = draw(self._weights[: len(self)], tries, rng), best.centres[None].repeat(tries, axis=0)
        starts[np.arange(tries), rng.integers(len(best.centres), size=tries)] = self._rows[drawn]
        return self._from(starts, polish)

    def _from(self, starts: Array, polish: bool, uniforms: Array | None = None) -> list[Descent]:
        given = (
            self._rows,
            self._tiles,
            self._weights,
            np.empty((0, 0, 0)) if uniforms is None else uniforms,
            polish,
        )
        costs, converged = np.empty(len(starts)), np.zeros(len(starts), bool)
        batches = spans(len(starts), 1 + _CELLS_OF_A_BATCH // self._rows.size)
        parallel_map(
            lambda batch: _descend(*given, batch.start, batch.stop, starts, costs, converged), batches
        )
        return list(map(Descent, costs.tolist(), converged.tolist(), starts))

"""What is measured alike on the data and on each twin: the fit of k-means, and the deepest valley."""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.evidence.scaling import blocks_of, standardized
from clusterwise.core.evidence.splits import MAX_GROUPS, split
from clusterwise.core.evidence.valleys import valley_depths
from clusterwise.core.numerics.tiles import aligned
from clusterwise.types import Array

KS = tuple(range(2, MAX_GROUPS + 1))
_STARTS = 5
_JITTERS = 8
_MAX_COMPONENTS = 15


@dataclass(frozen=True)
class Gauge:
    """The random choices of a measurement. All data sets share them, so only the data differs."""

    starts: Array
    """(len(KS), starts, max(KS)) the rows from which k-means sets out."""
    jitters: Array
    """Blocks of noise that fills the gaps of lattices, which are no gaps between groups."""
    n_components: int
    """How many principal components are searched for a valley."""

    @classmethod
    def of(cls, scores: Array, steps: Array, rng: np.random.Generator) -> "Gauge":
        d, n = scores.shape
        starts = np.array([[rng.choice(n, max(KS), replace=False) for _ in range(_STARTS)] for _ in KS])
        jitters = (rng.random((_JITTERS if steps.any() else 1, d, n)) - 0.5) * steps
        eigenvalues = np.linalg.eigvalsh(np.atleast_2d(np.cov(scores + jitters[0])))
        # With few rows for each dimension, any split shows a valley and a real one is lost among them.
        return cls(
            starts, blocks_of(jitters), min(int((eigenvalues > 1e-4).sum()), _MAX_COMPONENTS, max(6, n // 10))
        )

    def measure(self, sets: Array) -> Array:
        """For data sets (count, d, n): R² of k-means at each of KS, then the depth of the deepest valley."""
        (count, d, n), q, blocks = sets.shape, self.n_components, blocks_of(sets)
        jittered, correlations = standardized(blocks, self.jitters[0], n, correlated=True)
        scores = jittered
        if len(self.jitters) > 1:
            scores, _ = standardized(blocks, np.zeros_like(self.jitters[0]), n, correlated=False)
        eigenvalues, vectors = np.linalg.eigh(correlations)
        whitenings = np.zeros((count, 1 + q, 1 + d), np.float32)
        whitenings[:, 1:, 1:] = (vectors[:, :, -q:] / np.sqrt(eigenvalues[:, None, -q:].clip(1e-6))).mT
        figures = np.empty((count, len(KS) + 1))
        partitions = aligned((count, len(KS) + 1, *blocks.shape[1::2]), np.float32)
        split(scores, jittered, whitenings, n, self.starts, figures, partitions)
        figures[:, -1] = valley_depths(blocks, self.jitters, whitenings, n, partitions).max(axis=1)
        return figures


def boundary_depth(values: Array, in_second: Array) -> float:
    """The depth of the valley between two given groups of the (n, d) rows."""
    n, d = values.shape
    if not d:
        return 0.0
    blocks = blocks_of(((values - values.mean(axis=0)) / values.std(axis=0)).T[None])
    labels = blocks_of(in_second[None, None] + 1.0)[:, None, :, 1] - 1
    unchanged = np.diag(np.arange(1 + d) > 0).astype(np.float32)[None]
    return float(valley_depths(blocks, np.zeros_like(blocks), unchanged, n, labels)[0, 0])

"""HDBSCAN. A kernel finds the spanning tree, which is the slow part; scikit-learn picks the clusters from it."""

from typing import Literal

import numpy as np
from pydantic import Field

from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.matrices import check_pairs
from clusterwise.core.methods.base import Fits
from clusterwise.core.methods.density import (
    DensityFit,
    DensityMethod,
    default_min_samples,
    found,
    is_lattice,
    neighbour_distances,
)
from clusterwise.core.methods.kernels.spanning_tree import spanning_joins
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.rules import NOISE
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array


class Hdbscan(DensityMethod):
    """HDBSCAN: keeps the dense regions that last longest as the radius shrinks. Other rows are noise."""

    method: Literal["hdbscan"] = "hdbscan"
    min_cluster_size: int | None = Field(None, ge=2)
    """The fewest rows in a cluster. By default `min_share` of the rows, and at least 5."""
    min_samples: int | None = Field(None, ge=1)
    """How many nearest rows, itself included, measure a row's density. `min_cluster_size`, if that is given."""

    title = "HDBSCAN"
    row_counts = ("min_samples", "min_cluster_size")
    assumes = "Clusters of any shape and of differing density, with sparse regions between them."

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        check_pairs("hdbscan", n_items, "kmeans, pam or mean_shift")

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        n = space.n_rows
        size = self.min_cluster_size or max(5, int(np.ceil(self.min_share * n - 1e-9)))
        min_samples = self.min_samples or self.min_cluster_size or _default_min_samples(space, size)
        if len(space) < 2 or n < max(2 * size, min_samples):
            return {
                1: FitError(
                    f"{n} rows, {len(space)} of them distinct, are too few for two clusters at min_cluster_size {size} "
                    f"and min_samples {min_samples}."
                )
            }
        cores = neighbour_distances(space, np.arange(len(space)), min_samples, space.counts)
        progress(0.4)
        assert isinstance(space.distance, RowDistance)
        labels = _select(spanning_joins(space.items, space.distance, cores), cores, space.counts, size)
        decisions = [] if self.min_cluster_size else [f"Set min_cluster_size to {size}."]
        decisions += [] if self.min_samples else [f"Set min_samples to {min_samples}."]
        members = np.flatnonzero(labels != NOISE)
        spacing = (
            neighbour_distances(space, members[:: len(members) // 500 + 1], 2, space.counts)
            if len(members)
            else 0
        )
        fit = DensityFit(
            labels,
            decisions=tuple(decisions),
            settings={"min_cluster_size": size, "min_samples": min_samples},
            anchors=labels != NOISE,
            reach=float(np.quantile(spacing, 0.99)),
        )
        return found(
            fit,
            f"The data show no two dense regions of {size} rows. Lower min_cluster_size to look for smaller ones.",
            f"Raise min_cluster_size ({size}).",
        )


def _default_min_samples(space: Space, min_cluster_size: int) -> int:
    usual = min(min_cluster_size, default_min_samples(space))
    # An answer pattern with that many rows would be infinitely dense, and so a cluster by itself.
    commonest = int(space.counts.max()) if is_lattice(space) else 0
    return max(usual, min(commonest + 1, space.n_rows // 5)) if commonest >= min_cluster_size else usual


def _select(joins: Array, cores: Array, counts: Array, min_cluster_size: int) -> Array:
    from scipy.sparse import csr_array
    from sklearn.cluster import HDBSCAN

    # An item's other rows hang on it at its core distance.
    m, twins = len(counts), np.repeat(np.arange(len(counts)), counts - 1)
    a = np.concatenate([twins, joins[:, 0]]).astype(np.int32)
    b = np.concatenate([m + np.arange(len(twins)), joins[:, 1]]).astype(np.int32)
    lengths = np.concatenate([cores[twins], joins[:, 2]])
    # A sparse graph has no edge of length 0; and scikit-learn's sort would order ties differently on each CPU.
    lengths = np.maximum(lengths, (lengths.max() or 1) * 1e-12)
    lengths[np.argsort(lengths, kind="stable")] *= 1 + np.arange(len(lengths)) * 1e-15
    graph = csr_array((np.tile(lengths, 2), (np.concatenate([a, b]), np.concatenate([b, a]))))
    # The edges are mutual reachabilities already, and min_samples = 1 leaves them as they are.
    labels = HDBSCAN(min_cluster_size, min_samples=1, metric="precomputed", copy=False).fit(graph).labels_[:m]
    return np.where(labels < 0, NOISE, np.searchsorted(np.unique(labels[labels >= 0]), labels))

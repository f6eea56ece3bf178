"""DBSCAN, with a radius from the data where none is given."""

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
from clusterwise.core.methods.kernels.dense_regions import dense_regions
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array, generator

_FEW_VARIABLES = 3
"""With no more, the search passes over nearly all pairs."""
_PROBES = 1000


class Dbscan(DensityMethod):
    """DBSCAN: a cluster is a connected region of dense rows, and rows outside all of them are noise."""

    method: Literal["dbscan"] = "dbscan"
    eps: float | None = Field(None, gt=0)
    """The radius of a neighbourhood, on the scaled variables. By default from the knee of the k-distance curve."""
    min_samples: int | None = Field(None, ge=1)
    """A row with this many rows within `eps`, itself included, is dense."""

    title = "DBSCAN"
    row_counts = ("min_samples",)
    assumes = "Clusters of any shape but of one density, with sparse regions between them."

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        if n_variables > _FEW_VARIABLES or self.distance_name != "euclidean":
            check_pairs("dbscan", n_items, "kmeans, pam or mean_shift")

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        min_samples = self.min_samples or default_min_samples(space)
        if min_samples > space.n_rows:
            return {1: FitError(f"min_samples is {min_samples}, but there are only {space.n_rows} rows.")}
        eps = self.eps or _knee(space, _probes(space, seed), min_samples)
        decisions = [] if self.min_samples else [f"Set min_samples to {min_samples}."]
        if not self.eps:
            decisions.append(
                f"Set eps to {eps:g}, just past the knee of the distances to the {min_samples} nearest rows."
            )
        assert isinstance(space.distance, RowDistance)
        labels, is_core = dense_regions(space.items, space.counts, space.distance, eps, min_samples)
        fit = DensityFit(
            labels,
            decisions=tuple(decisions),
            settings={"eps": eps, "min_samples": min_samples},
            anchors=is_core,
            reach=eps,
        )
        return found(
            fit, f"Raise eps ({eps:g}) or lower min_samples ({min_samples}).", f"Raise eps ({eps:g})."
        )


def _probes(space: Space, seed: int) -> Array:
    """The items of the rows, or of a sample of them."""
    owners = np.repeat(np.arange(len(space)), space.counts)
    return owners if len(owners) <= _PROBES else generator(seed).choice(owners, _PROBES)


def _knee(space: Space, probes: Array, min_samples: int) -> float:
    curve = np.sort(neighbour_distances(space, probes, max(min_samples, 2), space.counts))
    curve = curve[: len(curve) - len(curve) // 100]  # one far outlier would flatten the rest
    eps = (
        curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)] if np.isfinite(curve[0]) else 0
    )
    eps *= 1.5 ** (1 / space.items.shape[1])  # half as much volume again, or thin spots would cut clusters up
    if is_lattice(space):  # the radius must reach the next answer patterns
        adjacent = neighbour_distances(space, probes, space.items.shape[1] + 1, np.ones(len(space), np.int64))
        eps = max(eps, 1.2 * np.median(adjacent))  # scaling makes some steps longer than others
    # Rounded up, so that it can be typed back in and falls on no tie.
    return float(f"{max(eps, 1e-9) * 1.001:.4g}")

"""DBSCAN: scikit-learn's where a k-d tree is quick, and else the same clusters from a spanning tree."""

from typing import Literal

import numpy as np
from pydantic import Field

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.distances.matrices import MAX_PAIRED_ITEMS, check_pairs
from clusterwise.core.methods.base import Fits
from clusterwise.core.methods.density import (
    DensityFit,
    DensityMethod,
    default_min_samples,
    found,
    is_lattice,
    neighbour_distances,
    reachability_joins,
)
from clusterwise.core.methods.kernels.merges import cut, tree_of
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map, spans, thread_count
from clusterwise.core.rules import NOISE
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array, generator

_TREE_VARIABLES = 3
_MAX_NEIGHBOURS = 10**8
"""scikit-learn keeps every neighbourhood, at 8 bytes a neighbour."""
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
        if n_variables > _TREE_VARIABLES or self.distance_name != "euclidean":
            check_pairs("dbscan", n_items, "kmeans, pam or mean_shift")

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        min_samples = self.min_samples or default_min_samples(space)
        if min_samples > space.n_rows:
            return {1: FitError(f"min_samples is {min_samples}, but there are only {space.n_rows} rows.")}
        probes = _probes(space, seed)
        eps = self.eps or _knee(space, probes, min_samples)
        decisions = [] if self.min_samples else [f"Set min_samples to {min_samples}."]
        if not self.eps:
            decisions.append(
                f"Set eps to {eps:g}, just past the knee of the distances to the {min_samples} nearest rows."
            )
        if _suits_kd_tree(space, probes, eps):
            labels, is_core = _by_kd_tree(space, eps, min_samples)
        elif len(space) <= MAX_PAIRED_ITEMS:
            labels, is_core = _by_spanning_tree(space, eps, min_samples)
        else:
            return {
                1: FitError(
                    f"At eps = {eps:g} the neighbourhoods do not fit in memory. Lower eps, or use kmeans."
                )
            }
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


def _suits_kd_tree(space: Space, probes: Array, eps: float) -> bool:
    if space.distance != EUCLIDEAN or space.items.shape[1] > _TREE_VARIABLES or len(space) < 10_000:
        return False
    share = np.mean(EUCLIDEAN.block(space.items[probes[::10]], space.items[:: len(space) // 5000]) <= eps)
    return bool(share < 0.01 and share * len(space) ** 2 <= _MAX_NEIGHBOURS)


def _by_kd_tree(space: Space, eps: float, min_samples: int) -> tuple[Array, Array]:
    from sklearn.cluster import DBSCAN

    weights = space.counts if len(space) < space.n_rows else None
    model = DBSCAN(eps, min_samples=min_samples, n_jobs=thread_count()).fit(
        space.items, sample_weight=weights
    )
    is_core = np.zeros(len(space), bool)
    is_core[model.core_sample_indices_] = True
    return model.labels_, is_core


def _by_spanning_tree(space: Space, eps: float, min_samples: int) -> tuple[Array, Array]:
    cores = neighbour_distances(space, np.arange(len(space)), min_samples, space.counts, near=eps)
    is_core, labels = cores <= eps, np.full(len(space), NOISE)
    if not is_core.any():
        return labels, is_core
    merges = tree_of(reachability_joins(space, cores), by_height=True)
    parts = cut(merges, 1 + np.count_nonzero(merges[:, 2] > eps))[is_core]
    _, first, part_of_core = np.unique(parts, return_index=True, return_inverse=True)
    labels[is_core] = np.argsort(np.argsort(first))[part_of_core]
    # A row within reach of several clusters joins the first, as in scikit-learn.
    order, border = np.argsort(labels[is_core], kind="stable"), np.flatnonzero(~is_core)
    core_items, core_labels = space.items[is_core][order], labels[is_core][order]

    def attach(part: slice) -> None:
        within = space.distance.block(space.items[border[part]], core_items) <= eps
        labels[border[part]] = np.where(within.any(axis=1), core_labels[within.argmax(axis=1)], NOISE)

    parallel_map(attach, spans(len(border), 64))
    return labels, is_core

"""Agglomerative clustering with the eight linkages of R's `hclust`."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.matrices import MAX_MATRIX_ITEMS, check_memory, check_pairs, out_of_memory
from clusterwise.core.indices.silhouette import EXACT_ITEMS
from clusterwise.core.methods.base import ROUND, Expectation, Fit, Fits, Method
from clusterwise.core.methods.families import OnRows, OnSequences
from clusterwise.core.methods.kernels import lance_williams
from clusterwise.core.methods.kernels.centre_trees import centre_joins
from clusterwise.core.methods.kernels.merges import cut_each, tree_of
from clusterwise.core.methods.kernels.spanning_tree import spanning_joins
from clusterwise.core.methods.nearest import neighbour_rule
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import relative_weights
from clusterwise.core.rules import NearestRule, Rule
from clusterwise.core.space import Space
from clusterwise.types import Array


class _Kind(NamedTuple):
    title: str
    update: int
    centre_distance: str | None = None
    """On this distance, the update equals a distance between the clusters' centres."""


_KINDS = {
    "ward.D2": _Kind("Ward's hierarchical clustering (ward.D2)", lance_williams.WARD_SQUARED, "euclidean"),
    "ward.D": _Kind("Ward's hierarchical clustering, unsquared (ward.D)", lance_williams.WARD, "sqeuclidean"),
    "complete": _Kind("complete-linkage clustering", lance_williams.COMPLETE),
    "average": _Kind("average-linkage clustering", lance_williams.AVERAGE),
    "single": _Kind("single-linkage clustering", lance_williams.SINGLE),
    "mcquitty": _Kind("McQuitty's linkage clustering", lance_williams.MCQUITTY),
    "median": _Kind("median-linkage clustering", lance_williams.MEDIAN, "sqeuclidean"),
    "centroid": _Kind("centroid-linkage clustering", lance_williams.CENTROID, "sqeuclidean"),
}


class Linkage(Method):
    """Hierarchical clustering: joins the two closest clusters until one is left, then cuts the tree at k."""

    method: Literal["ward.D2", "ward.D", "complete", "average", "single", "mcquitty", "median", "centroid"]

    assumes = (
        "Nested clusters. Ward's and complete linkage favour compact ones of like size; single linkage follows "
        "chains of neighbours; the others lie between, and readily split off outliers."
    )
    max_matrix_items: ClassVar[int] = EXACT_ITEMS
    """Up to this size, costly distances are kept beside the triangle that the tree uses up."""

    @property
    def title(self) -> str:  # type: ignore[override]
        return _KINDS[self.method].title

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        bytes_each = 8 if n_items <= self.max_matrix_items else 4
        check_memory(self.method, n_items, bytes_each * n_items**2, memory, "pam")

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        try:
            return cut_each(self.tree(space), ks)
        except MemoryError:
            return dict.fromkeys(ks, out_of_memory(len(space)))

    def scoring_rule(self, space: Space, fit: Fit) -> Rule | None:
        if self.method == "single":
            return neighbour_rule(space, fit.labels)
        if self.method.startswith("ward") and self._uses_centres(space):
            return NearestRule.of(moments(space.items, space.weights, fit.labels, fit.labels.max() + 1).mean)
        return None

    def tree(self, space: Space) -> Array:
        """The merges in SciPy's format, with R's heights."""
        if self.method == "single" and isinstance(space.distance, RowDistance):
            return tree_of(spanning_joins(space.items, space.distance), by_height=True)
        weights, rule = relative_weights(space.weights), _KINDS[self.method].update
        if self._uses_centres(space):
            joins = centre_joins(space.items, weights, rule)
        else:
            if space.distance.is_costly(space.items.shape[1]) and len(space) <= self.max_matrix_items:
                _ = space.matrix  # the silhouette, the medoids and the resamples will want them again
            joins = lance_williams.lance_williams_joins(space, weights, rule)
        merges = tree_of(joins, by_height=False)
        if self.method.startswith("ward"):
            merges[:, 2] *= space.weights.sum() / weights.sum()
        if self.method == "ward.D2":
            merges[:, 2] = np.sqrt(merges[:, 2])
        return merges

    def _uses_centres(self, space: Space) -> bool:
        return (
            isinstance(space.distance, RowDistance)
            and _KINDS[self.method].centre_distance == space.distance.name
        )


class RowLinkage(Linkage, OnRows):
    __doc__ = Linkage.__doc__

    @property
    def distance_name(self) -> str:
        return self.distance or ("sqeuclidean" if self.method in ("median", "centroid") else "euclidean")

    def expects(self) -> frozenset[Expectation]:
        is_round = self.method.startswith("ward") and self.distance_name in ("euclidean", "sqeuclidean")
        return ROUND if is_round else frozenset()

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        if self.method == "single" or _KINDS[self.method].centre_distance == self.distance_name:
            return check_pairs(self.method, n_items, "hierarchical_kmeans, kmeans or pam")
        instead = "pam, kmeans, or ward.D2 on the euclidean distance"
        return check_memory(self.method, n_items, 4 * n_items**2, memory, instead)


class TrajectoryLinkage(Linkage, OnSequences):
    __doc__ = Linkage.__doc__
    max_matrix_items = MAX_MATRIX_ITEMS

"""The two steps of audience segmentation: a Ward tree, then k-means from its clusters."""

from dataclasses import replace
from typing import Literal

import numpy as np

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.methods.base import ROUND, Expectation, Fit, Fits, Method
from clusterwise.core.methods.kernels.descents import TiledRows
from clusterwise.core.methods.kernels.merges import cut
from clusterwise.core.methods.kmeans import fit_at
from clusterwise.core.methods.linkage import Linkage
from clusterwise.core.methods.nearest import fit_each
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
from clusterwise.core.space import Space
from clusterwise.types import generator

TREE_ITEMS = 20_000


class HierarchicalKMeans(Method):
    """Ward's tree suggests k and the starting centres, and k-means then assigns everyone."""

    method: Literal["hierarchical_kmeans"] = "hierarchical_kmeans"

    title = "k-means started from Ward's tree"
    assumes = "Round clusters of similar spread, on numeric variables."
    default_criterion = "merge_jump"

    def expects(self) -> frozenset[Expectation]:
        return ROUND

    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        weights, sampled = relative_weights(space.weights), len(space) > TREE_ITEMS
        points = TiledRows(space.items, weights)
        chosen, weights = priority_sample(weights, TREE_ITEMS, generator(seed))
        sample = replace(space.subset(chosen, weights) if sampled else space, distance=EUCLIDEAN)
        merges = Linkage(method="ward.D2").tree(sample)
        heights = np.append(merges[::-1, 2], 0.0)
        source = f"a sample of {TREE_ITEMS:,} distinct rows" if sampled else "all rows"
        decision = f"k-means started from the means of the clusters in Ward's tree of {source}."

        def fit(k: int) -> Fit:
            start = moments(sample.items, sample.weights, cut(merges, k), k).mean
            # The merge that would end these k clusters, against the one that made them.
            jump = heights[k - 2] / heights[k - 1] if k > 1 and heights[k - 1] > 0 else None
            found = fit_at(
                space,
                points.descend(start),
                (decision,),
                merge_jump=jump,
                sample_size=TREE_ITEMS if sampled else None,
            )
            return found if sampled else replace(found, merges=merges)

        return fit_each(ks, fit, progress.part(0.8, 1))

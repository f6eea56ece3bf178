"""What the methods that end in prototypes share."""

from collections.abc import Callable

import numpy as np

from clusterwise.core.methods.base import Fit, Fits
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.rules import NearestRule
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array

MAX_PROTOTYPES = 2000


def prototype_rule(prototypes: Array, labels: Array) -> NearestRule:
    """`labels` holds each item's nearest prototype. FitError if one of those is nobody's."""
    if np.count_nonzero(np.bincount(labels)) < len(prototypes):
        raise FitError(f"Fewer than {len(prototypes)} items are distinct under this distance; lower k.")
    return NearestRule.of(prototypes)


def neighbour_rule(space: Space, labels: Array, reach: float | None = None) -> NearestRule:
    """A new item joins its nearest labelled one. Large clusters are thinned evenly, to keep the model small."""
    step = -(-np.count_nonzero(labels >= 0) // MAX_PROTOTYPES)
    kept = np.concatenate([np.flatnonzero(labels == cluster)[::step] for cluster in range(labels.max() + 1)])
    if reach is not None and step > 1:  # the members that were thinned away must stay within reach
        probes = space.items[labels >= 0][1 :: step + 1]
        reach = max(reach, float(np.quantile(space.distance.nearest(probes, space.items[kept])[1], 0.99)))
    return NearestRule.of(space.items[kept], labels[kept], reach)


def fit_each(ks: list[int], fit: Callable[[int], Fit], progress: Progress) -> Fits:
    """A k that fails keeps its reason and stops no other."""
    fits: Fits = {}
    for k in ks:
        try:
            fits[k] = fit(k)
        except FitError as error:
            fits[k] = error
        progress(len(fits) / len(ks))
    return fits

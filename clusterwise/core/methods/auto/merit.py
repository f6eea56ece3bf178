"""How much a partition looks like groups.

Likelihood alone takes too many classes from real data, where no group is quite normal, and gaps alone take too
few. The weights below come from a conditional logit on about 280 simulated and public data sets with known groups,
and were then rounded and tried by hand. Weights a third away from these did about as well there.
"""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.methods.auto.student import COMMON, OWN, Classes, Points
from clusterwise.types import Array

CLEAR_SEPARATION = 4.0
"""Groups this far apart have a plain gap, and further apart they are no more real."""
FULL_LOSS = 0.1
"""Log-likelihood for each row. A fit that is this far behind the best is simply worse."""
MIN_SEPARATION, MIN_DISCRETE_SEPARATION = 2.75, 2.4
"""The halves of one normal cloud are 2.65 apart."""
CLEAR_GAIN = 0.25
"""Log-likelihood for each row, over one class. Such a gain shows groups, though two of them overlap."""
NO_GROUPS = 20.0
"""Enough to rank a mixture that shows no groups below all that do."""
ALIKE, MAX_ALIKE_VOLUMES, MIN_ALIKE_SEPARATION = 5.0, 1.3, 2.2
SEPARATION, SILHOUETTE, BALANCE, LOSS, SHARE_LOST, EACH_GROUP = 4.5, 7.0, 1.5, 2.5, 2.0, 0.25


@dataclass(frozen=True)
class GroupMoments:
    """The first two moments of each group."""

    sizes: Array
    means: Array
    covariances: Array

    @classmethod
    def of(cls, points: Points, posteriors: Array) -> "GroupMoments":
        x, members = points.coordinates, posteriors * points.weights
        sizes = members.sum(axis=1, dtype=np.float64) + 1e-9
        means = members @ x.T / sizes[:, None]
        centred = x - means[:, :, None].astype(np.float32)
        scatter = (centred * members[:, None]) @ centred.mT
        return cls(sizes, means, scatter / sizes[:, None, None] + np.diag(points.floors))

    def separations(self) -> Array:
        """(k, k) the distance between two centres over the mean of their SDs, along the line that best parts them.

        Each covariance is shrunk as the fitted ones are. The diagonal is infinite.
        """
        (k, d), sizes = self.means.shape, self.sizes[:, None, None]
        pooled, pooling = (sizes * self.covariances).sum(axis=0) / sizes.sum(), OWN.pooling * d
        shrunk = (sizes * self.covariances + pooling * pooled) / (sizes + pooling)
        a, b = np.nonzero(np.arange(k)[:, None] > np.arange(k))
        steps = (self.means[a] - self.means[b])[:, :, None]
        lines = np.linalg.solve(shrunk[a] + shrunk[b], steps)
        spreads = np.sqrt(lines.mT @ shrunk[a] @ lines) + np.sqrt(lines.mT @ shrunk[b] @ lines)
        found = np.full((k, k), np.inf)
        found[a, b] = found[b, a] = (2 * lines.mT @ steps / (spreads + 1e-300)).ravel()
        return found

    def joined(self, a: int, b: int) -> "GroupMoments":
        """Group b becomes part of a, and those after it move down."""
        sizes, means, covariances = self.sizes.copy(), self.means.copy(), self.covariances.copy()
        share, step = sizes[b] / (sizes[a] + sizes[b]), means[b] - means[a]
        covariances[a] += share * (covariances[b] - covariances[a] + (1 - share) * np.outer(step, step))
        means[a] += share * step
        sizes[a] += sizes[b]
        kept = np.arange(len(sizes)) != b
        return GroupMoments(sizes[kept], means[kept], covariances[kept])


def squared_distances(coordinates: Array, centres: Array) -> Array:
    """(k, n), from (d, n) and (k, d)."""
    centres = centres.astype(np.float32)
    lengths = np.einsum("ji,ji->i", coordinates, coordinates) + (centres**2).sum(axis=1, keepdims=True)
    return np.maximum(lengths - 2 * centres @ coordinates, 0)


def centre_silhouette(points: Points, centres: Array, labels: Array) -> float:
    """The simplified silhouette, which measures to centres in place of members."""
    distances, rows = np.sqrt(squared_distances(points.coordinates, centres)), np.arange(len(labels))
    own = distances[labels, rows]
    distances[labels, rows] = np.inf
    other = distances.min(axis=0)
    return float(points.weights @ ((other - own) / (np.maximum(own, other) + 1e-9))) / points.size


def shows_groups(separation: float, gain: float, has_numbers: bool) -> bool:
    """`gain` is over one class. Without numbers, one class has no correlations, so any trait gives a large gain."""
    if not has_numbers:
        return gain > 0 and separation >= MIN_DISCRETE_SEPARATION
    return gain > 0 and (separation >= MIN_SEPARATION or gain >= CLEAR_GAIN)


def are_alike(classes: Classes, separation: float) -> bool:
    """Whether the classes have one shape and about one volume. Then the likelihood can be trusted to count them.

    A class that only takes up another's skew or tail is wider or narrower than it, or lies nearly on top of it.
    """
    if classes.form != COMMON or not classes.means.size or separation < MIN_ALIKE_SEPARATION:
        return False
    volumes = np.trace(classes.scales, axis1=1, axis2=2)
    return bool(volumes.max() < MAX_ALIKE_VOLUMES * volumes.min())


def merit(
    k: int, separation: float, silhouette: float, min_share: float, gain: float, best_gain: float
) -> float:
    """`separation` is the closest pair's. The gains are in penalized log-likelihood a row, over one class.

    The loss to the best fit counts twice: in itself, to tell close fits apart, and as a share of that fit's gain.
    """
    loss = best_gain - gain
    return float(
        SEPARATION * np.log(np.clip(separation, 1, CLEAR_SEPARATION) / CLEAR_SEPARATION)
        + SILHOUETTE * silhouette
        + BALANCE * np.log(k * min_share)
        - LOSS * min(loss / FULL_LOSS, 1)
        - SHARE_LOST * loss / max(best_gain, FULL_LOSS)
        - EACH_GROUP * k
    )

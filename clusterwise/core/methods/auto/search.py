"""Propose many partitions of a sample, polish each as a mixture, and keep the best for each k."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.auto.cut import kmeans_partitions, kmeans_rows
from clusterwise.core.methods.auto.merit import (
    ALIKE,
    NO_GROUPS,
    GroupMoments,
    are_alike,
    centre_silhouette,
    merit,
    shows_groups,
)
from clusterwise.core.methods.auto.rule import StudentRule
from clusterwise.core.methods.auto.student import COMMON, DIAGONAL, OWN, Classes, Form, Points, fit_classes
from clusterwise.core.methods.auto.views import View, Views
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.types import Array, generator

MIN_REACH, MAX_REACH = 6, 20
"""The search goes at least so far, and then on while one of the last three ks fits best."""
MIN_MEMBERS = 4
_SAME_PARTITION = 0.9
_SEARCH_STEPS, _POLISH_STEPS = 30, 15
_SPLIT_CLASSES = 4
_PREDICTIVE_CHARGE = 0.8
"""For each parameter: near AIC's, which favours the fit that would place new rows best."""


@dataclass(frozen=True)
class Proposal:
    view: View
    classes: Classes
    fit: float
    """The penalized log-likelihood for each row."""
    min_share: float = 1.0
    separation: float = np.nan
    """Of the closest two classes."""
    silhouette: float = np.nan
    merit: float = np.nan
    shows_groups: bool = False

    @property
    def k(self) -> int:
        return len(self.classes.shares)

    @property
    def rule(self) -> StudentRule:
        return StudentRule.of(self.view.embedding, self.classes)


@dataclass(frozen=True)
class PartitionSearch:
    views: Views
    min_share: float
    seed: int

    def run(self) -> dict[int, Proposal]:
        """The best proposal for each k from 1 that has one."""
        fitted = self.views.fitted
        grown = parallel_map(
            lambda place: list(self._partitions(fitted[place], generator(self.seed, 0, place))),
            range(len(fitted)),
        )
        return self._best_of([labels for partitions in grown for labels in partitions])

    def at(self, k: int) -> Proposal | None:
        """For a k that `run` did not reach. Its merit does not compare with theirs."""
        rng, starts = (
            generator(self.seed, k),
            [KMeansStarts(self.views.geometry(view)) for view in self.views.fitted],
        )
        found = self._best_of([labels for own in starts for labels in own.fresh(k, rng)]).get(k)
        return found and replace(found, merit=np.nan, shows_groups=False)

    def _partitions(self, view: View, rng: np.random.Generator) -> Iterator[Array]:
        """Each form's fit for each k; then each form's best fit, with its classes joined pair by pair."""
        points, geometry = view.points, self.views.geometry(view)
        starts, n = KMeansStarts(geometry), len(points.weights)
        fits: list[Classes] = []
        last = dict.fromkeys(_forms(view, DIAGONAL, COMMON, OWN), np.zeros(n, np.int64))
        yield last[COMMON]
        for k in range(2, min(MAX_REACH, n) + 1):
            shared = starts.fresh(k, rng)
            for form, labels in last.items():
                own = list(starts.splits(labels, k, rng))
                if classes := fit_classes(points, np.array(shared + own), k, form, _SEARCH_STEPS):
                    fits.append(classes)
                    last[form] = classes.labels
                    shared.append(last[form])
                    yield last[form]
            if k >= MIN_REACH and (not fits or len(max(fits, key=view.penalized).shares) < k - 2):
                break
        for form in last:
            if own_fits := [classes for classes in fits if classes.form == form]:
                yield from self._joined(geometry, max(own_fits, key=view.penalized))

    def _joined(self, geometry: Points, classes: Classes) -> Iterator[Array]:
        groups, labels = GroupMoments.of(geometry, classes.posteriors), classes.labels
        while (k := len(groups.sizes)) > 2:
            separations, smallest = groups.separations(), int(groups.sizes.argmin())
            if groups.sizes[smallest] < self.min_share * geometry.size:
                a, b = sorted([smallest, int(separations[smallest].argmin())])
            else:
                a, b = sorted(divmod(int(separations.argmin()), k))
            groups, labels = groups.joined(a, b), np.where(labels == b, a, labels - (labels > b))
            yield labels

    def _best_of(self, partitions: list[Array]) -> dict[int, Proposal]:
        distinct: dict[int, list[Array]] = {}
        weights = self.views.numeric.points.weights
        for labels in partitions:
            known = distinct.setdefault(labels.max() + 1, [])
            if all(adjusted_rand(labels, other, weights) < _SAME_PARTITION for other in known):
                known.append(labels)
        polished = parallel_map(self._polished, [labels for known in distinct.values() for labels in known])
        single = {found.k: found for found in polished if found and found.k == 1}
        several = [found for found in polished if found and found.k > 1]
        one_fit = min((found.fit for found in single.values() or several), default=0)
        best_gain, rated = max((found.fit - one_fit for found in several), default=0), []
        for found in several:
            gain = found.fit - one_fit
            is_grouped = shows_groups(found.separation, gain, bool(found.view.embedding.columns))
            score = merit(found.k, found.separation, found.silhouette, found.min_share, gain, best_gain)
            if gain == best_gain and are_alike(found.classes, found.separation):
                score += ALIKE
            rated.append(
                replace(found, merit=score if is_grouped else score - NO_GROUPS, shows_groups=is_grouped)
            )
        return single | {found.k: found for found in sorted(rated, key=lambda found: round(found.merit, 4))}

    def _polished(self, labels: Array) -> Proposal | None:
        """None if a class ends up too small. Its rank rests on the best of its fits by BIC, whichever places rows."""
        k = labels.max() + 1
        fits = [
            (view, classes)
            for view in self.views.fitted
            for form in _forms(view, COMMON, OWN)
            if (classes := fit_classes(view.points, labels[None], k, form, _POLISH_STEPS))
        ]
        if not fits:
            return None
        view, classes = max(fits, key=lambda fit: fit[0].penalized(fit[1], _PREDICTIVE_CHARGE))
        found = Proposal(view, classes, max(view.penalized(classes) for view, classes in fits))
        if k == 1:
            return found
        geometry, labels = self.views.geometry(view), classes.labels
        min_share = np.bincount(labels, geometry.weights, k).min() / geometry.size
        if min_share < max(self.min_share, MIN_MEMBERS / geometry.size):
            return None
        groups = GroupMoments.of(geometry, classes.posteriors)
        silhouette = centre_silhouette(geometry, groups.means, labels)
        return replace(
            found, min_share=min_share, separation=groups.separations().min(), silhouette=silhouette
        )


def top_of(proposals: dict[int, Proposal]) -> Proposal | None:
    return max(
        (found for found in proposals.values() if found.k > 1), key=lambda found: found.merit, default=None
    )


def _forms(view: View, *forms: Form) -> tuple[Form, ...]:
    """They are all alike where every variable is discrete."""
    return forms if view.embedding.columns else (COMMON,)


class KMeansStarts:
    """k-means on the points, and on them whitened, which finds groups under a general factor."""

    def __init__(self, points: Points) -> None:
        whole = GroupMoments.of(points, np.ones((1, len(points.weights)), np.float32))
        whitening = np.linalg.inv(np.linalg.cholesky(whole.covariances[0])).astype(np.float32)
        self._weights = points.weights
        self._spaces = [
            (x, kmeans_rows(x, points.weights)) for x in (points.coordinates, whitening @ points.coordinates)
        ]

    def fresh(self, k: int, rng: np.random.Generator) -> list[Array]:
        return [labels for x, rows in self._spaces for labels in kmeans_partitions(x, rows, k, 5, 2, rng)]

    def splits(self, labels: Array, k: int, rng: np.random.Generator) -> Iterator[Array]:
        """Partitions into k, each with one of the larger of the k − 1 classes halved."""
        for number in np.argsort(-np.bincount(labels, self._weights), kind="stable")[:_SPLIT_CLASSES]:
            members = np.flatnonzero(labels == number)
            if len(members) > 1:
                x = self._spaces[rng.integers(2)][0][:, members]
                halves = kmeans_partitions(x, kmeans_rows(x, self._weights[members]), 2, 1, 1, rng)[0]
                split = labels.copy()
                split[members[halves == 1]] = k - 1
                yield split

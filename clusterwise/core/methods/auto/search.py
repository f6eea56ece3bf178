"""Propose many partitions of a sample, polish each as a mixture, and keep the best for each k."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.auto.cut import kmeans_partitions, kmeans_rows
from clusterwise.core.methods.auto.embedding import Embedding
from clusterwise.core.methods.auto.merit import Groups, centre_silhouette, merit
from clusterwise.core.methods.auto.student import COMMON, DIAGONAL, OWN, Classes, Points, fit_classes
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.types import Array, generator

MIN_REACH, MAX_REACH = 6, 20
"""The search goes at least so far, and then on while one of the last three ks fits best."""
PENALTY = 0.75
"""The share of BIC's charge for each parameter. Shrunk estimates overfit less than free ones."""
MIN_SHARE, MIN_MEMBERS = 0.02, 4
_SAME_PARTITION = 0.9
_SEARCH_STEPS, _POLISH_STEPS = 30, 15
_SPLIT_CLASSES = 4


@dataclass(frozen=True)
class View:
    """The sample in one embedding."""

    embedding: Embedding
    points: Points
    offset: float = 0.0
    """Makes its log-likelihoods comparable with the other view's."""

    @classmethod
    def of(cls, embedding: Embedding, items: Array, weights: Array) -> "View":
        coordinates = embedding.project(embedding.scores(items))
        return cls(embedding, Points(coordinates, weights.astype(np.float32), embedding.floors))

    def penalized(self, classes: Classes, charge: float | None = None) -> float:
        """The log-likelihood for each row, less a `charge` for each parameter."""
        n = self.points.size
        charge = PENALTY * np.log(n) / 2 if charge is None else charge
        return (classes.log_likelihood + self.offset - charge * classes.n_parameters(n)) / n


def views_of(plain: Embedding, unskewed: Embedding, items: Array, weights: Array) -> list[View]:
    """Taking out skew also distorts groups that lie along a variable, so the likelihood chooses, where it can."""
    if count := plain.n_components:
        return [View.of(unskewed.projected(items, weights, count), items, weights)]
    views = [View.of(plain, items, weights)]
    if unskewed.n_unskewed:
        offset = unskewed.log_jacobian(items, weights) - unskewed.n_unskewed * np.log(weights.sum()) / 2
        views.append(replace(View.of(unskewed, items, weights), offset=offset))
    return views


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

    @property
    def k(self) -> int:
        return len(self.classes.shares)

    @property
    def is_sizeable(self) -> bool:
        return self.min_share >= max(MIN_SHARE, MIN_MEMBERS / self.view.points.size)


def search(views: list[View], seed: int) -> dict[int, Proposal]:
    """The best proposal for each k from 1 that has one."""
    grown = parallel_map(
        lambda place: list(_partitions(views[place], generator(seed, 0, place))), range(len(views))
    )
    return best_of(views, [labels for partitions in grown for labels in partitions])


def search_at(views: list[View], k: int, seed: int) -> dict[int, Proposal]:
    """For a k that the search did not reach."""
    rng = generator(seed, k)
    return best_of(views, [labels for view in views for labels in Starts(view.points).fresh(k, rng)])


def best_of(views: list[View], partitions: list[Array]) -> dict[int, Proposal]:
    distinct: dict[int, list[Array]] = {}
    weights = views[0].points.weights
    for labels in partitions:
        known = distinct.setdefault(labels.max() + 1, [])
        if all(adjusted_rand(labels, other, weights) < _SAME_PARTITION for other in known):
            known.append(labels)
    work = [labels for known in distinct.values() for labels in known]
    proposals = [found for found in parallel_map(lambda labels: _polished(views, labels), work) if found]
    several = [found for found in proposals if found.k > 1]
    best_fit = max((found.fit for found in [p for p in several if p.is_sizeable] or several), default=0)
    rated = [
        replace(p, merit=merit(p.k, p.separation, p.silhouette, p.min_share, max(best_fit - p.fit, 0)))
        for p in several
    ]
    ranked = sorted(rated, key=lambda found: (found.is_sizeable, round(found.merit, 4)))
    return {found.k: found for found in proposals if found.k == 1} | {found.k: found for found in ranked}


class Starts:
    """k-means on the points, and on them whitened, which finds groups under a general factor."""

    def __init__(self, points: Points) -> None:
        whole = Groups.of(points, np.ones((1, len(points.weights)), np.float32))
        white = (
            np.linalg.inv(np.linalg.cholesky(whole.covariances[0])).astype(np.float32) @ points.coordinates
        )
        self._weights = points.weights
        self._spaces = [(x, kmeans_rows(x, points.weights)) for x in (points.coordinates, white)]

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


def _partitions(view: View, rng: np.random.Generator) -> Iterator[Array]:
    """Each form's fit for each k; then each form's best fit, with its classes joined pair by pair."""
    points, starts = view.points, Starts(view.points)
    fits: list[Classes] = []
    last = dict.fromkeys((DIAGONAL, COMMON, OWN), np.zeros(len(points.weights), np.int64))
    yield last[COMMON]
    for k in range(2, min(MAX_REACH, len(points.weights)) + 1):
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
            yield from _joined(points, max(own_fits, key=view.penalized))


def _joined(points: Points, classes: Classes) -> Iterator[Array]:
    groups, labels = Groups.of(points, classes.posteriors), classes.labels
    while len(groups.sizes) > 2:
        smallest = int(groups.sizes.argmin())
        if groups.sizes[smallest] < MIN_SHARE * points.size:
            a, b = sorted([smallest, int(groups.separations()[smallest].argmin())])
        else:
            a, b = groups.closest_pair()
        groups, labels = groups.joined(a, b), np.where(labels == b, a, labels - (labels > b))
        yield labels


def _polished(views: list[View], labels: Array) -> Proposal | None:
    """Its members come from the fit that would predict best, by a charge like AIC's; its rank, from the best BIC."""
    k = labels.max() + 1
    fits = [
        (view, classes)
        for view in views
        for form in (COMMON, OWN)
        if (classes := fit_classes(view.points, labels[None], k, form, _POLISH_STEPS))
    ]
    if not fits:
        return None
    view, classes = max(fits, key=lambda fit: fit[0].penalized(fit[1], 0.8))
    found = Proposal(view, classes, max(view.penalized(classes) for view, classes in fits))
    points, labels = view.points, classes.labels
    min_share = np.bincount(labels, points.weights, k).min() / points.size
    if k == 1 or not min_share:
        return found if k == 1 else None
    separation = Groups.of(points, classes.posteriors).separations().min()
    silhouette = centre_silhouette(points, classes.means, labels)
    return replace(found, min_share=min_share, separation=separation, silhouette=silhouette)

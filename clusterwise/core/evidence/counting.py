"""How many groups the twin test confirms, and which clusters make up each."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from clusterwise.core.evidence.separation import foreseen_verdict
from clusterwise.core.evidence.shape import boundary_depth
from clusterwise.core.evidence.tested_rows import MIN_PEOPLE, TestedRows
from clusterwise.core.evidence.twins import matrix_power
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.progress import Progress
from clusterwise.types import Array

PAIR_TWINS = 99
"""At every level of evidence: the fewest that allow p = 0.01."""
_MIN_BOUNDARY_DEPTH = 1.0
"""Along the line between two clusters. With less, any gap in their rows lies elsewhere than between them."""
_ROWS_FOR_DIMENSION = 4
Group = tuple[int, ...]


def confirmed_groups(tested: TestedRows, labels: Array, seed: int, progress: Progress) -> list[Group] | None:
    """The clusters of each separated group, for rows that are `separated` as a whole.

    Neighbours are tested on their own rows, nearest first, and joined unless those are separated too. `labels` has
    each tested row's cluster, negative for noise. None if no boundary between the clusters follows the gap.
    """
    group_of: dict[int, Group] = {c: (c,) for c in np.unique(labels[labels >= 0]).tolist()}
    if len(group_of) < 2:
        return None

    @cache
    def pair(first: Group, second: Group) -> tuple[TestedRows, bool]:
        """Their rows, and whether the density dips at their boundary."""
        chosen = np.flatnonzero(np.isin(labels, first + second))
        rows = _subset(tested, chosen)
        return rows, boundary_depth(rows.values, np.isin(labels[chosen], second)) >= _MIN_BOUNDARY_DEPTH

    @cache
    def is_separated(first: Group, second: Group) -> bool:
        rows, _ = pair(first, second)
        n_people = len(rows.rows) if rows.persons is None else rows.persons.max() + 1
        return (
            n_people >= MIN_PEOPLE and foreseen_verdict(rows, PAIR_TWINS, seed, only_gap=True) == "separated"
        )

    tree = _neighbours(tested.values, labels)
    while edges := [(group_of[a], group_of[b]) for a, b in tree if group_of[a] != group_of[b]]:
        progress(1 - len(edges) / len(tree))
        weak = next((edge for edge in edges if not pair(*edge)[1]), None)
        if weak is None and len(edges) > 1:  # the last two groups were tested with all the rows
            weak = next((edge for edge in edges if not is_separated(*edge)), None)
        if weak is None:
            return sorted(set(group_of.values()))
        joined = tuple(sorted(weak[0] + weak[1]))
        group_of |= dict.fromkeys(joined, joined)
    return None


def _neighbours(values: Array, labels: Array) -> list[tuple[int, int]]:
    """The minimum spanning tree of the clusters' centres by Mahalanobis distance, shortest edge first."""
    members = labels >= 0
    clusters, place = np.unique(labels[members], return_inverse=True)
    scores = values[members] / values.std(axis=0)
    centres = moments(scores, np.ones(len(scores)), place, len(clusters)).mean
    residuals = scores - centres[place]
    white = centres @ matrix_power(residuals.T @ residuals / len(scores) + 0.01 * np.eye(len(scores.T)), -0.5)
    lengths = np.linalg.norm(white[:, None] - white, axis=2).round(9)
    tree, part = [], np.arange(len(clusters))
    for a, b in sorted(combinations(range(len(clusters)), 2), key=lengths.__getitem__):  # Kruskal's
        if part[a] != part[b]:
            part[part == part[b]] = part[a]
            tree.append((int(clusters[a]), int(clusters[b])))
    return tree


def _subset(tested: TestedRows, chosen: Array) -> TestedRows:
    """Few rows of many variables are tested on their leading principal components."""
    values = tested.values[chosen]
    varies = np.ptp(values, axis=0) > 0
    values, parts = values[:, varies], None if tested.parts is None else tested.parts[chosen][:, varies]
    if values.shape[1] > (most := max(len(chosen) // _ROWS_FOR_DIMENSION, 1)):
        scores = (values - values.mean(axis=0)) / values.std(axis=0)
        variances, axes = np.linalg.eigh(scores.T @ scores)
        values, parts = scores @ axes[:, variances > 1e-6][:, -most:], None
    persons = None if tested.persons is None else np.unique(tested.persons[chosen], return_inverse=True)[1]
    repeats = persons is not None and persons.max() + 1 < len(persons)
    return replace(
        tested, rows=tested.rows[chosen], values=values, parts=parts, persons=persons if repeats else None
    )

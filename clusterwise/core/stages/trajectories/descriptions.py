"""What the result says about each trajectory."""

import numpy as np

from clusterwise.core.fitting.clustering import Clustering
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.moments import moments
from clusterwise.core.numerics.sampling import priority_sample
from clusterwise.core.panel.sequences import ENDED
from clusterwise.core.stages.trajectories.results import Description
from clusterwise.core.stages.trajectories.tables import Summaries
from clusterwise.types import Array, generator

MAX_EXACT_MEMBERS = 2000
_WITHIN_STREAM = 71


@kernel("f8(f4[:, ::1], i8[::1], f8[::1])", vector_math=True)
def _weighted_total(matrix: Array, members: Array, weights: Array) -> float:
    """Over ordered pairs of the members, whose weights are the only ones that are not 0."""
    total = 0.0
    for i in members:
        for j in range(len(weights)):
            total += weights[i] * weights[j] * matrix[i, j]
    return total


def within_is_sampled(clustering: Clustering) -> bool:
    return not clustering.space.has_matrix and np.bincount(clustering.labels).max() > MAX_EXACT_MEMBERS


def _unlike_pairs(weights: Array) -> float:
    """The chance that two draws by weight differ. Sorted, so that the file's order cannot matter."""
    ordered = np.sort(weights)
    return 1 - np.square(ordered / ordered.sum()).sum()


def _mean_within(clustering: Clustering, trajectory: int, person_weights: Array) -> float:
    """Over pairs of different people. Those who share a sequence are a pair at distance 0."""
    space, is_member = clustering.space, clustering.labels == trajectory
    members, weights = np.flatnonzero(is_member), space.weights[is_member]
    if len(members) < 2 or not _unlike_pairs(weights):
        return 0.0 if len(person_weights) > 1 else np.nan
    if space.has_matrix:
        shares = weights
        total = _weighted_total(space.matrix, members, space.weights * is_member / weights.sum())
    else:
        rng = generator(clustering.seed, _WITHIN_STREAM, trajectory)
        chosen, shares = priority_sample(weights, MAX_EXACT_MEMBERS, rng)
        matrix = space.distance.matrix(space.items[members[chosen]])
        total = _weighted_total(matrix, np.arange(len(chosen)), shares / shares.sum())
    return total / _unlike_pairs(shares) * _unlike_pairs(weights) / _unlike_pairs(person_weights)


def descriptions(summaries: Summaries, item_of_person: Array, indices: dict[str, Array]) -> list[Description]:
    sequences, clustering = summaries.sequences, summaries.clustering
    space, of_person = clustering.space, clustering.labels[item_of_person]
    means = moments(
        np.column_stack([*indices.values(), space.items[:, -1] == ENDED]),
        space.weights,
        clustering.labels,
        clustering.k,
    ).mean

    def in_words(codes: Array) -> list[str]:
        return [sequences.alphabet[code] for code in codes.tolist() if code != ENDED]

    return [
        Description(
            size=int(np.count_nonzero(of_person == trajectory)),
            share=space.weights[clustering.labels == trajectory].sum() / space.weights.sum(),
            dropout_share=means[trajectory, -1],
            mean_within_distance=_mean_within(
                clustering, trajectory, sequences.weights[of_person == trajectory]
            ),
            medoid=in_words(space.items[clustering.medoids.items[trajectory]])
            if trajectory in of_person
            else [],
            modal=in_words(summaries.modal(trajectory)),
            indices=dict(zip(indices, means[trajectory, :-1].tolist(), strict=True)),
        )
        for trajectory in range(clustering.k)
    ]

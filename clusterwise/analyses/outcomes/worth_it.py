"""Was it worth it? Predict an outcome from the clusters, from the variables themselves, and from both."""

import numpy as np

from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.members import MeasuredMembers
from clusterwise.analyses.outcomes.result import WorthIt
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream
from clusterwise.core.numerics.moments import moments, z_scores
from clusterwise.types import Array, generator

FOLDS = 10
MAX_ROWS = 20_000
_PENALTIES = np.logspace(-6, 2, 17)


def compare_predictors(outcome: Measure, members: MeasuredMembers, seed: int) -> WorthIt | None:
    """None if there are too few people, or their outcomes are all the same."""
    known = np.flatnonzero(~np.isnan(outcome.values))
    people = People.of(len(known), members.classification.persons[known])
    rng = generator(seed, Stream.FOLDS)
    places, persons = people.representative(rng, np.ones(len(known)), MAX_ROWS, MAX_ROWS)
    rows, n_people = known[places], persons.max() + 1
    persons = rng.permutation(n_people)[persons]
    if n_people < 2 * FOLDS or np.ptp(outcome.values[rows]) == 0:
        return None
    labels, weights = members.classification.labels[rows], members.classification.weights[rows]
    y, x = outcome.matrix(rows), np.nan_to_num(z_scores(members.features(rows), weights))
    y = y - np.average(y, axis=0, weights=weights)
    models = [(labels, x[:, :0]), (np.zeros_like(labels), x), (labels, x)]
    losses = np.zeros((len(models), len(rows)))
    for fold in range(FOLDS):
        held = persons % FOLDS == fold
        for loss, (groups, predictors) in zip(losses, models, strict=True):
            loss[held] = (
                _residuals(y, predictors, groups, weights, held, n_people * (1 - 1 / FOLDS)) ** 2
            ).sum(axis=1)
    losses *= weights / (weights @ (y**2).sum(axis=1))
    by_person = np.array([np.bincount(persons, loss) for loss in losses])
    clusters, variables, both = 1 - by_person.sum(axis=1)
    difference_error, gain_error = np.diff(by_person, axis=0).std(axis=1, ddof=1) * np.sqrt(n_people)
    summary = (
        f"For people who were left out of the regression, the clusters predict {max(clusters, 0):.0%} of the "
        f"variation in {outcome.name}, the variables themselves {max(variables, 0):.0%}, and both together "
        f"{max(both, 0):.0%}. {_conclusion(clusters, variables, both, difference_error, gain_error)}"
    )
    if len(rows) < len(known):
        summary += f" This used a sample of {len(rows):,} rows."
    return WorthIt(
        summary=summary,
        clusters_r2=clusters,
        variables_r2=variables,
        both_r2=both,
        difference_error=difference_error,
        gain_error=gain_error,
        folds=FOLDS,
        n=len(rows),
    )


def _residuals(y: Array, x: Array, groups: Array, weights: Array, held: Array, n_people: float) -> Array:
    """Of the held rows, from the others' mean for each group and a ridge regression inside the groups.

    Generalised cross-validation picks the penalty, so that many variables are not at a disadvantage.
    """
    both, trained = np.hstack([y, x]), np.where(held, -1, groups)
    both -= np.nan_to_num(moments(both, weights, trained, groups.max() + 1).mean)[groups]
    y, x, shares = both[:, : y.shape[1]], both[:, y.shape[1] :], np.where(held, 0, weights)
    if not x.shape[1]:
        return y[held]
    shares /= shares.sum()
    eigenvalues, vectors = np.linalg.eigh((x.T * shares) @ x)
    along = vectors.T @ ((x.T * shares) @ y)
    shrunk = 1 / (eigenvalues.clip(0) + _PENALTIES[:, None])
    left = shares @ (y**2).sum(axis=1) - (2 * shrunk - eigenvalues * shrunk**2) @ (along**2).sum(axis=1)
    freedom = np.maximum(1 - (shrunk @ eigenvalues + groups.max() + 1) / n_people, 1e-9)
    best = shrunk[np.argmin(np.maximum(left, 1e-12 * left.max()) / freedom**2)]
    return y[held] - x[held] @ (vectors @ (best[:, None] * along))


def _conclusion(
    clusters: float, variables: float, both: float, difference_error: float, gain_error: float
) -> str:
    if max(clusters, variables, both) < 0.01:
        return "Neither is of any use for predicting it."
    if both - variables > max(2 * gain_error, 0.005):
        return "The clusters add something that a straight-line use of the variables misses."
    if variables - clusters > 2 * difference_error:
        return "Clustering lost information: for this outcome, use the variables."
    return "The clusters predict about as well as the variables, and add nothing clear to them."

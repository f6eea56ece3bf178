"""How much of the dissimilarity between sequences a covariate explains (Studer and others, 2011).

With weights w that sum to W, the total sum of squares is Σ w_i w_j d_ij / 2W. For a basis of the covariate that
is centred and orthonormal under w, and a = w × a column of it, the explained sum is Σ −aᵀDa / 2.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from clusterwise.analyses.outcomes.measures import MAX_CATEGORIES, Measure
from clusterwise.analyses.outcomes.result import Discrepancy
from clusterwise.analyses.outcomes.significance import whitening
from clusterwise.core.distances.base import Distance
from clusterwise.core.evidence.replicates import Stream, monte_carlo_p
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.space import Space
from clusterwise.types import Array, generator

MAX_DISTINCT = 3000
MAX_PEOPLE = 20_000
REPLICATES = 999
_COLUMNS_AT_ONCE = 256


def discrepancies(
    covariates: list[Measure], paths: Array, distance: Distance, weights: Array, seed: int, progress: Progress
) -> dict[str, Discrepancy]:
    """`paths` holds each person's sequence, as `distance` takes them."""
    shuffled = generator(seed, Stream.SAMPLE).permutation(len(paths))[:MAX_PEOPLE]
    item = Space.of(paths[shuffled], weights[shuffled], distance)[1]
    first_seen = np.sort(np.unique(item, return_index=True)[1])
    people = np.sort(shuffled[: first_seen[MAX_DISTINCT] if len(first_seen) > MAX_DISTINCT else None])
    space, item = Space.of(paths[people], weights[people], distance)
    matrix, found = space.matrix.astype(np.float32, copy=False), {}
    for place, covariate in enumerate(covariates):
        known = np.flatnonzero(~np.isnan(covariate.values[people]))
        found[covariate.name] = _discrepancy(
            covariate.of_rows(people[known]),
            matrix,
            item[known],
            weights[people[known]],
            generator(seed, Stream.OUTCOMES),
            is_sample=len(people) < len(paths),
        )
        progress((place + 1) / len(covariates))
    return found


def _discrepancy(
    covariate: Measure, matrix: Array, item: Array, weights: Array, rng: np.random.Generator, is_sample: bool
) -> Discrepancy:
    n, name = len(item), covariate.name
    levels = np.unique(covariate.values)
    as_groups = len(levels) <= MAX_CATEGORIES
    basis = covariate.values[:, None] == levels if as_groups else covariate.values[:, None]
    if len(levels) < 2 or n <= basis.shape[1] + 1:
        return Discrepancy(summary=f"Too few people have {name} to compare their sequences.", n=n)
    weights = weights / weights.mean()
    basis = basis - weights @ basis / n
    whitener = whitening((basis.T * weights) @ basis)
    scores = basis @ whitener[:, whitener.any(axis=0)] * weights[:, None]
    df, to_items = scores.shape[1], csr_array((np.ones(n), (item, np.arange(n))), (len(matrix), n))

    def halved_forms(columns: Array) -> Array:
        totals = (to_items @ columns).astype(np.float32)
        return np.einsum("ij,ij->j", totals, matrix @ totals, dtype=np.float64) / 2

    total, explained = halved_forms(weights[:, None])[0] / n, -halved_forms(scores).sum()
    if total <= 0:
        return Discrepancy(summary=f"Everyone who has {name} has the same sequence.", n=n)
    simulated = [
        -halved_forms(batch).reshape(-1, df).sum(axis=1) for batch in _unrelated(scores, weights, rng)
    ]
    p = monte_carlo_p(explained - 1e-5 * total / n, np.concatenate(simulated))  # a tie counts against
    left = total - explained
    summary = (
        f"{name} accounts for {max(explained / total, 0):.1%} of the differences between the sequences, which is "
        f"{'more' if p <= ALPHA else 'no more'} than chance would ({p_text(p)})."
    )
    if not as_groups:
        summary += " It has many values, so it was taken as a straight line."
    if is_sample:
        summary += f" This used a sample of {n:,} people."
    return Discrepancy(
        summary=summary,
        pseudo_f=explained / df / (left / (n - df - 1)) if left > 1e-6 * total else None,
        r2=explained / total,
        p=p,
        df=df,
        n=n,
        sampled=is_sample,
    )


def _unrelated(scores: Array, weights: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Batches of (n, replicates × df) scores that have nothing to do with the sequences.

    People of unequal weight cannot be exchanged, as a weight may depend on the covariate or on the sequence.
    Their scores get random signs instead, which is the wild bootstrap.
    """
    n, df = scores.shape
    size = max(1, _COLUMNS_AT_ONCE // df)
    for done in range(0, REPLICATES, size):
        count = min(size, REPLICATES - done)
        if np.ptp(weights) == 0:
            yield scores[rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1).T].reshape(n, -1)
        else:
            flipped = (scores[:, None] * rng.choice([-1.0, 1.0], (n, count, 1))).reshape(n, -1)
            yield flipped - np.outer(weights, flipped.mean(axis=0))

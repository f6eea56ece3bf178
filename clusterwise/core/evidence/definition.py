"""What counts as a cluster here, and whether the data contradicts it."""

import numpy as np
from scipy.special import ndtri

from clusterwise.core.evidence.replicates import Stream
from clusterwise.core.evidence_results import Assumption, Definition
from clusterwise.core.fitting.clustering import Clustering
from clusterwise.core.numerics.moments import moments, z_scores
from clusterwise.core.stages.states.fit import States
from clusterwise.types import Array, generator

MAX_ROWS = 5000
MAX_COLUMNS = 300
_NOTABLE_CORRELATION = 0.2
_NOTABLE_SD_RATIO = 2.0
MIN_ROWS_FOR_SD = 20
_ONE_LINE = 0.9
_NOTABLE_LOADING = 0.3


def define_trajectories(clustering: Clustering) -> Definition:
    return Definition(summary=_assumed(clustering, "sequences"))


def define_states(states: States, seed: int) -> Definition:
    clustering, names = states.clustering, states.prepared.preparation.names
    space, summary = clustering.space, _assumed(clustering, "rows")
    chosen = np.flatnonzero(clustering.labels >= 0)
    if len(chosen) > MAX_ROWS:
        chosen = np.sort(generator(seed, Stream.SAMPLE).choice(chosen, MAX_ROWS, replace=False))
        summary += f" The checks used a sample of {MAX_ROWS:,} distinct rows."
    items, weights, labels = space.items[chosen], space.weights[chosen], clustering.labels[chosen]
    posteriors = clustering.prediction.probabilities if clustering.method.has_likelihood else None
    membership = np.eye(clustering.k)[labels] if posteriors is None else posteriors[chosen]
    nominal = np.array([variable.is_nominal for variable in states.prepared.sample.variables])

    expected, assumptions = clustering.method.expects(), []
    if "uncorrelated" in expected:
        mass, n = membership * weights[:, None], space.counts[chosen].sum()
        assumptions.append(_uncorrelated(items, mass, n, nominal, names))
    if "equal_spread" in expected:
        assumptions.append(_equal_spread(items, weights, labels, clustering.k, names))
    definition = Definition(summary=summary, assumptions=[found for found in assumptions if found])
    if clustering.k > 1 and len(names) > 1 and not nominal.any():
        _add_common_factor(definition, items, weights, labels, clustering.k)
    return definition


def _assumed(clustering: Clustering, items: str) -> str:
    method, distance = clustering.method, clustering.chosen.distance
    alike = (
        distance
        and f"By the {distance} distance, two {items} are alike if {clustering.space.distance.alike}."
    )
    return " ".join(
        filter(None, [f"What {method.method} looks for: {method.assumes}", method.shape(), alike])
    )


def _uncorrelated(items: Array, mass: Array, n: int, nominal: Array, names: list[str]) -> Assumption | None:
    """`mass` (m, k) shares each item's weight among the clusters. A category counts as a yes/no variable."""
    columns, owners = [], []
    for j, column in enumerate(items.T):
        parts = [column]
        if nominal[j]:
            sizes = np.bincount(column[~np.isnan(column)].astype(np.int64))
            commonest = np.argsort(-sizes, kind="stable")[: max(2, MAX_COLUMNS // len(names))]
            parts = [np.where(np.isnan(column), np.nan, column == code) for code in commonest]
        columns += parts
        owners += [j] * len(parts)
    values, owner = np.column_stack(columns[:MAX_COLUMNS]), np.array(owners[:MAX_COLUMNS])
    seen = (~np.isnan(values)).astype(np.float64)
    values = np.nan_to_num(z_scores(values, mass.sum(axis=1)))
    products, total = np.zeros((len(owner), len(owner))), mass.sum(axis=1)
    for share in mass.T:
        residuals = (values - share @ values / np.maximum(share @ seen, 1e-300)) * seen
        products += (residuals.T * share) @ residuals
    pairs = (seen.T * total) @ seen
    covariances = products / np.maximum(pairs, 1e-300)
    spread = np.sqrt(np.maximum(covariances.diagonal(), 1e-12))
    correlations = (covariances / np.outer(spread, spread)).clip(-1, 1) * (owner[:, None] < owner)
    if not (n_pairs := np.count_nonzero(owner[:, None] < owner)):
        return None
    beyond_chance = np.abs(correlations) * np.sqrt(pairs * n / total.sum()) > -ndtri(0.005 / n_pairs)
    notable = beyond_chance & (np.abs(correlations) >= _NOTABLE_CORRELATION)
    ranking = np.where(owner[:, None] < owner, np.abs(correlations) + notable, -1)
    a, b = np.unravel_index(ranking.argmax(), ranking.shape)
    variables = [names[owner[a]], names[owner[b]]]
    strongest = f"strongest: {' with '.join(variables)}, r = {correlations[a, b]:.2f}"
    summary = f"No notable correlation is left inside the clusters ({strongest})."
    if notable.any():
        summary = (
            f"The method expects variables to be unrelated inside a cluster, but they are not ({strongest}). "
            "It may be adding clusters only to soak up these correlations."
        )
    return Assumption(
        name="uncorrelated",
        holds=not notable.any(),
        figure=correlations[a, b],
        variables=variables,
        summary=summary,
    )


def _equal_spread(items: Array, weights: Array, labels: Array, k: int, names: list[str]) -> Assumption | None:
    found = moments(items, weights, labels, k)
    measured = found.count >= MIN_ROWS_FOR_SD
    if measured.sum(axis=0).max() < 2:
        return None
    widest, narrowest = (
        found.sd.max(axis=0, where=measured, initial=0),
        found.sd.min(axis=0, where=measured, initial=np.inf),
    )
    ratios = np.minimum(widest / np.maximum(narrowest, 1e-300), 100)
    name, ratio = names[ratios.argmax()], ratios.max()
    figure = (
        f"{name} varies {'over 100' if ratio == 100 else f'{ratio:.1f}'} times as much in one as in another"
    )
    summary = f"The clusters are about equally spread out (at most, {figure})."
    if ratio >= _NOTABLE_SD_RATIO:
        summary = (
            f"The method expects equally spread clusters, but {figure}. A wide one may have been cut up."
        )
    return Assumption(
        name="equal_spread", holds=ratio < _NOTABLE_SD_RATIO, figure=ratio, variables=[name], summary=summary
    )


def _add_common_factor(definition: Definition, items: Array, weights: Array, labels: Array, k: int) -> None:
    scores, shares = z_scores(items, weights), weights / weights.sum()
    found = moments(scores, shares, labels, k)
    means, sizes = np.nan_to_num(found.mean), np.bincount(labels, shares, k)
    scores = np.nan_to_num(scores)
    eigenvalues, vectors = np.linalg.eigh((scores.T * shares) @ scores)
    between = sizes @ (means**2).sum(axis=1)
    if between < 1e-12:
        return
    share = float(sizes @ (means @ vectors[:, -1]) ** 2 / between)
    loadings = vectors[:, -1] * np.sqrt(eigenvalues[-1]) * np.sign(vectors[:, -1].sum() or 1)
    is_common = loadings.min() > -_NOTABLE_LOADING and (loadings > _NOTABLE_LOADING).mean() > 0.5
    definition.common_factor_share, definition.level_only = share, bool(share >= _ONE_LINE and is_common)
    if definition.level_only:
        steps = "low and high" if k == 2 else "low, middle and high" if k == 3 else "steps from low to high"
        definition.level_summary = (
            f"The clusters are only {steps} on one common factor, which holds {share:.0%} of the differences "
            "between them. One overall score would say the same, in finer steps."
        )
    elif share >= _ONE_LINE:
        definition.level_summary = (
            f"The clusters lie along one line ({share:.0%} of the differences between them), but the variables "
            "do not all rise along it."
        )
    else:
        definition.level_summary = (
            f"The clusters differ in pattern, not only in level: the main factor holds {share:.0%} of the "
            "differences between them."
        )

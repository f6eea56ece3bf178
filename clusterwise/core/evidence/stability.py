"""Would the clusters come out again? Hennig's cluster-wise Jaccard recovery, and who stays with whom."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from clusterwise.core.evidence.replicates import Stream, fresh_seed, mean_estimate, replicate, shares_of
from clusterwise.core.evidence.resamples import Resampler
from clusterwise.core.evidence_results import Stability
from clusterwise.core.fitting.selection import criterion_of, recommend, try_ks
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.rules import NOISE
from clusterwise.types import Array, generator

STABLE, DOUBTFUL, DISSOLVED = 0.75, 0.6, 0.5
_PLACED_CELLS = 1_000_000
_MIN_JUDGEMENTS = 5


@dataclass(frozen=True)
class _Recovery:
    jaccard: Array
    """(k,) NaN for a cluster of which nobody was drawn."""
    judged: Array
    stayed: Array
    """For each judged item, whether it is in the best match of its own cluster."""
    k: int


def best_matches(old: Array, new: Array, weights: Array, k: int) -> tuple[Array, Array]:
    """For each old cluster, the largest Jaccard index with a new one, and that one. Noise is no cluster."""
    width = max(new.max(), 0) + 2
    shared = np.bincount((old + 1) * width + new + 1, weights, (k + 1) * width).reshape(k + 1, width)
    old_sizes = shared.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        overlap = np.nan_to_num(shared / (old_sizes + shared.sum(axis=0) - shared))[1:, 1:]
    return np.where(old_sizes[1:, 0] > 0, overlap.max(axis=1), np.nan), overlap.argmax(axis=1)


def measure_stability(
    resampler: Resampler, labels: Array, resamples: int, choices: int, seed: int, progress: Progress
) -> tuple[Stability, Array]:
    """Also gives each item's stay rate, or NaN. `choices` is how often the choice of k is repeated."""
    space, method, k = resampler.space, resampler.method, resampler.rule.k
    placed, judged_space = np.arange(len(space)), space
    if space.items.size > _PLACED_CELLS:
        placed = space.some(_PLACED_CELLS // space.items.shape[1], generator(seed, Stream.SAMPLE))
        judged_space = replace(space).subset(placed)  # without the matrix

    def recover(rng: np.random.Generator) -> _Recovery | None:
        resample = resampler.draw(rng)
        fit = resampler.refit(resample, rng)
        if fit is None:
            return None
        weights = np.bincount(resample.place, resampler.weights[resample.rows])
        jaccard, match = best_matches(labels[resample.items], fit.labels, weights, k)
        judged, new = resample.items, fit.labels
        if fit.medoids is not None and space.has_matrix:  # as the rule would, from distances that are known
            judged, new = placed, space.matrix[resample.items[fit.medoids]].argmin(axis=0)[placed]
        elif fit.rule:  # then it can place those who were not drawn, too
            judged, new = placed, fit.rule.predict_space(judged_space).labels
        home = np.append(np.where(jaccard > 0, match, NOISE - 1), NOISE)
        return _Recovery(jaccard, judged, new == home[labels[judged]], fit.labels.max() + 1)

    repeats_choice = choices > 0 and len(method.ks) > 1 and not method.finds_k
    split = 0.4 if repeats_choice else 1.0
    runs = replicate(recover, range(resamples), seed, (Stream.STABILITY,), progress.part(0, split))
    found = [run for run in runs if run]
    k_shares = shares_of([run.k for run in found], resamples) if method.finds_k else None
    if repeats_choice:
        k_shares = _chosen_ks(resampler, choices, seed, progress.part(split, 1))

    stays, judgements = np.zeros(len(space)), np.zeros(len(space))
    for run in found:
        stays[run.judged] += run.stayed
        judgements[run.judged] += 1
    known = judgements >= _MIN_JUDGEMENTS
    rates = np.where(known, stays / np.maximum(judgements, 1), np.nan)
    overlaps = np.array([run.jaccard for run in found]).reshape(-1, k).T
    means = [mean_estimate(overlap) for overlap in overlaps]
    stability = Stability(
        summary="",
        jaccard=[mean.value for mean in means],
        jaccard_errors=[mean.error for mean in means],
        dissolved=[mean_estimate(overlap[~np.isnan(overlap)] <= DISSOLVED).value for overlap in overlaps],
        ratings=[_rating(mean.value) for mean in means],
        stay_rate=np.average(rates[known], weights=space.counts[known]) if known.any() else None,
        resamples=resamples,
        failed=resamples - len(found),
        sample_size=resampler.size if resampler.size < len(resampler.weights) else None,
        k_shares=k_shares,
    )
    stability.summary = _summary(stability, space.counts[known].sum() / space.n_rows)
    return stability, rates


def _chosen_ks(resampler: Resampler, choices: int, seed: int, progress: Progress) -> dict[int, float]:
    method = resampler.method

    def choose(rng: np.random.Generator) -> int | None:
        trials = try_ks(resampler.draw(rng).space, method, None, fresh_seed(rng), SILENT, only_choice=True)
        best = recommend([trial.candidate for trial in trials], criterion_of(method))
        return best.k if best else None

    chosen = replicate(choose, range(choices), seed, (Stream.CHOICE,), progress)
    return shares_of([k for k in chosen if k], choices)


def _rating(jaccard: float | None) -> Literal["stable", "doubtful", "unstable"] | None:
    if jaccard is None:
        return None
    return "stable" if jaccard >= STABLE else "doubtful" if jaccard >= DOUBTFUL else "unstable"


def _summary(found: Stability, share_rated: float) -> str:
    overlaps, k = [value for value in found.jaccard if value is not None], len(found.jaccard)
    if not overlaps:
        return (
            f"The method found no solution in any of {found.resamples} resamples, so do not rely on this one."
        )
    stable = found.ratings.count("stable")
    which = "every cluster" if stable == k else f"{stable} of the {k} clusters" if stable else "no cluster"
    sentences = [
        f"When people were drawn again at random and clustered afresh, {found.resamples} times, {which} came "
        f"back reliably (overlap {min(overlaps):.2f} to {max(overlaps):.2f}, where {STABLE} counts as stable)."
    ]
    if found.stay_rate is not None:
        sentences.append(f"On average a member stayed with their cluster {found.stay_rate:.0%} of the time.")
    if found.k_shares is not None:
        sentences.append(f"The same k was chosen in {found.k_shares.get(k, 0):.0%} of the resamples.")
    if found.failed:
        sentences.append(f"{found.failed} resamples had no solution and are not counted in the overlap.")
    if found.sample_size:
        sentences.append(
            f"Each resample was cut to about {found.sample_size:,} members; all the data is likely to be steadier."
        )
    if share_rated < 1:
        sentences.append(f"A stay rate is given for {share_rated:.1%} of the members.")
    if stable:
        sentences.append("Stable does not mean real: a continuum can be cut in the same place every time.")
    return " ".join(sentences)

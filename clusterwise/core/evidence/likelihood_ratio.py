"""The parametric bootstrap test of k classes against k − 1 (McLachlan, 1987)."""

from functools import partial
from typing import Any, cast

import numpy as np

from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream, fresh_seed, monte_carlo_p, replicate
from clusterwise.core.evidence.results import LikelihoodRatio, RatioTest
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.latent.covariance import structure_of
from clusterwise.core.latent.layout import Layout
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.latent.search import Runs
from clusterwise.core.latent.starts import random_starts
from clusterwise.core.methods.base import Fit
from clusterwise.core.methods.mixture import Mixture
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.numerics.threads import spans
from clusterwise.core.space import Space
from clusterwise.core.stages.states.fit import States
from clusterwise.types import Array, generator

MOST_ROWS = 2000
_CLEARLY_NOT_NEEDED = 0.15
_OUT_OF_REACH = 7  # SDs above the quick replicates' mean, which a full search raises by about one


def likelihood_ratios(
    states: States, replicates: int, seed: int, progress: Progress
) -> LikelihoodRatio | None:
    """Tests each k that the job compared, up to the first past the chosen one that is not needed."""
    prepared, clustering, method = states.prepared, states.clustering, states.clustering.method
    assert isinstance(method, Mixture)
    # The test's theory needs independent rows of equal weight.
    people = People.of(len(prepared.values), prepared.persons)
    rows, _ = people.representative(generator(seed, Stream.SAMPLE), prepared.weights, MOST_ROWS, 1)
    values = prepared.values[rows]
    space = _space_like(clustering.space, values)
    ks = [k for k in method.ks if 1 < k <= len(space)]
    tests: list[RatioTest] = []
    for place, k in enumerate(ks):
        step = progress.part(place / len(ks), (place + 1) / len(ks))
        tests.append(ratio_test(method, space, np.isnan(values), k, replicates, seed, step))
        if k >= clustering.k and (tests[-1].p or 1) > ALPHA:
            break
    if not tests:
        return None
    return LikelihoodRatio(
        summary=_summary(tests, len(rows), len(prepared.values)), tests=tests, n_tested=len(rows)
    )


def ratio_test(
    method: Mixture, space: Space, missing: Array, k: int, replicates: int, seed: int, progress: Progress
) -> RatioTest:
    """`missing` (n, d) marks the empty cells, which each replicate gets too."""
    observed, rules = _searched(method, space, k, seed)
    if not rules:
        return RatioTest(k=k)

    gaps = np.nonzero(missing)

    def simulate(rng: np.random.Generator, starts: int | None) -> float:
        """`starts` is how many random ones join the data's optima; None is the method's whole search."""
        values = rules[0].draw(rng, len(missing))[0]
        values[gaps] = np.nan
        if starts is None:
            return _searched(method, _space_like(space, values), k, fresh_seed(rng))[0]
        ones = np.ones(len(values))  # equal rows are worth merging only where all answers are categories
        drawn = Space(values, ones, ones, space.distance, rules[0].n_levels)
        return _climbed(
            method, drawn if 0 in drawn.n_levels else _space_like(drawn, values), rules, starts, rng
        )

    simulated = np.full(replicates, np.nan)

    def improve(numbers: Array, starts: int | None, step: Progress = SILENT) -> None:
        found = replicate(partial(simulate, starts=starts), numbers, seed, (Stream.RATIO, k), step)
        simulated[numbers] = np.fmax(simulated[numbers], found)

    improve(np.arange(replicates), 0, progress.part(0, 0.4))
    improve(np.flatnonzero(np.isnan(simulated)), None, progress.part(0.4, 0.5))
    # The data had the whole search, which flatters it beside a quick climb. Wherever that could decide the
    # test, the replicates get more starts and then the whole search too, the nearest first.
    for starts, step in ((2, (0.5, 0.6)), (None, (0.6, 1))):
        known, report = simulated[~np.isnan(simulated)], progress.part(*step)
        if not len(known) or observed > known.mean() + _OUT_OF_REACH * known.std():
            break
        short = np.argsort(-simulated, kind="stable")[np.count_nonzero(known >= observed) : len(known)]
        for span in spans(len(short), 8):
            if np.mean(simulated >= observed) < _CLEARLY_NOT_NEEDED:
                improve(short[span], starts)
                report(span.stop / len(short))
    simulated = simulated[~np.isnan(simulated)]
    return RatioTest(
        k=k,
        statistic=observed,
        p=monte_carlo_p(observed, simulated) if len(simulated) else None,
        at_floor=len(simulated) > 0 and simulated.max() < observed,
        replicates=replicates,
        failed=replicates - len(simulated),
    )


def _space_like(space: Space, values: Array) -> Space:
    return Space.of(values, np.ones(len(values)), space.distance, space.n_levels)[0]


def _searched(method: Mixture, space: Space, k: int, seed: int) -> tuple[float, list[MixtureRule]]:
    """The statistic from all the method's starts, and the rules for k − 1 and k; or NaN and none."""
    found = method.fit(space, [k - 1, k], seed, SILENT) if len(space) >= k else {}
    fits = [fit for _, fit in sorted(found.items()) if isinstance(fit, Fit)]
    if len(fits) < 2:
        return np.nan, []
    fewer, more = (fit.indices["log_likelihood"] for fit in fits)
    return max(0.0, 2 * (more - fewer)), [cast(MixtureRule, fit.rule) for fit in fits]


def _climbed(
    method: Mixture, space: Space, rules: list[MixtureRule], extra: int, rng: np.random.Generator
) -> float:
    """The statistic from the data's two optima as starts, and `extra` random ones for the larger model."""
    structure = structure_of(method.covariance_model, space.n_levels.count(0))
    layout, heights = Layout.of(space, bool(structure[2])), []
    for rule in rules:
        shares, means, covariances, probabilities = rule.arrays
        starts: Any = [part[None] for part in (shares, means - layout.centre, covariances, probabilities)]
        if extra and rule is rules[-1]:
            starts = map(np.concatenate, zip(starts, random_starts(layout, rule.k, extra, rng), strict=True))
        runs = Runs.starting_at(tuple(starts), layout, structure, 0).climbed(
            layout, structure, limit=60, gain=1e-5
        )
        if not len(runs):
            return np.nan
        heights.append(runs.heights[0])
    return max(0.0, 2 * layout.weights.sum() * (heights[1] - heights[0]))


def _summary(tests: list[RatioTest], n_tested: int, n_rows: int) -> str:
    def finding(test: RatioTest) -> str:
        if test.p is None:
            return f"{test.k} classes could not be compared with {test.k - 1}"
        floor = ", the lowest that these replicates can give" if test.at_floor else ""
        how = "better" if test.p <= ALPHA else "no better"
        return f"{test.k} classes fit {how} than {test.k - 1} ({p_text(test.p)}{floor})"

    sentences = [f"By the bootstrap likelihood-ratio test, {'; '.join(map(finding, tests))}."]
    if failed := sum(test.failed for test in tests):
        sentences.append(f"{failed} replicates failed and are left out.")
    if n_tested < n_rows:
        sentences.append(f"It used a sample of {n_tested:,} rows, one at most for each person.")
    sentences.append(
        "The test takes the model's assumptions for granted: correlated or skewed variables make extra "
        "classes fit better even where there are no groups."
    )
    return " ".join(sentences)

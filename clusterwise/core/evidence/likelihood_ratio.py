"""The parametric bootstrap test of k classes against k − 1 (McLachlan, 1987)."""

from functools import partial
from typing import Any

import numpy as np

from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream, fresh_seed, monte_carlo_p, replicate
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.evidence_results import EvidenceLevel, LikelihoodRatio, RatioTest
from clusterwise.core.latent.model import LatentModel
from clusterwise.core.latent.search import Optimum, Runs, Search
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.latent import LatentMethod
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.space import PanelSpace, Space
from clusterwise.core.stages.stage import FittedStage
from clusterwise.core.stages.states.fit import States
from clusterwise.types import Array, generator

MAX_UNITS = 2000
REPLICATES = 199
_CLEARLY_NOT_NEEDED = 0.15
_OUT_OF_REACH = 7  # SDs above the quick replicates' mean, which a full search raises by about one


def wants_ratio_tests(method: Method, level: EvidenceLevel) -> bool:
    return isinstance(method, LatentMethod) and (method.ratio_test or level == "thorough")


def likelihood_ratios(
    fitted: FittedStage[Any], seed: int, progress: Progress, replicates: int = REPLICATES
) -> LikelihoodRatio | None:
    """Tests each k that the job compared, up to the first past the chosen one that is not needed."""
    clustering, method = fitted.clustering, fitted.clustering.method
    assert isinstance(method, LatentMethod)
    sample, n_units = _equal_units(fitted, generator(seed, Stream.SAMPLE))
    model = method.latent_model(sample, clustering.rule)
    ks = [k for k in method.ks if 1 < k <= len(model.weights)]
    tests: list[RatioTest] = []
    for place, k in enumerate(ks):
        step = progress.part(place / len(ks), (place + 1) / len(ks))
        tests.append(ratio_test(model, k, method.starts, replicates, seed, step))
        if k >= clustering.k and (tests[-1].p or 1) > ALPHA:
            break
    if not tests:
        return None
    n_tested = round(model.weights.sum())
    return LikelihoodRatio(summary=_summary(tests, model, n_tested, n_units), tests=tests, n_tested=n_tested)


def _equal_units(fitted: FittedStage[Any], rng: np.random.Generator) -> tuple[Space, int]:
    """Independent units of equal weight, as the test's theory needs; and how many there were to take."""
    space = fitted.clustering.space
    if isinstance(space, PanelSpace):
        panel, persons = space.panel, None
        unit_of_member = np.arange(len(panel)).repeat(panel.counts)
        weights, unit_of_item = (panel.weights / panel.counts)[unit_of_member], space.owners
    else:
        assert isinstance(fitted, States)
        unit_of_member, unit_of_item = fitted.item_of_row, np.arange(len(space))
        weights, persons = fitted.prepared.weights, fitted.prepared.persons
    taken, _ = People.of(len(weights), persons).representative(rng, weights, MAX_UNITS, 1)
    counts = np.bincount(unit_of_member[taken], minlength=len(space))[unit_of_item]
    chosen = np.flatnonzero(counts)
    return space.subset(chosen, counts[chosen].astype(np.float64), counts[chosen]), len(weights)


def ratio_test(
    model: LatentModel, k: int, n_starts: int, replicates: int, seed: int, progress: Progress
) -> RatioTest:
    """The model's weights must count equal units."""
    observed, optima = _searched(model, k, n_starts, seed)
    if not optima:
        return RatioTest(k=k)
    units = np.arange(len(model.weights)).repeat(model.weights.round().astype(np.int64))
    one_by_one = model.subset(units, np.ones(len(units)))

    def simulate(rng: np.random.Generator, starts: int | None) -> float:
        """`starts` is how many random ones join the data's optima; None is the whole search."""
        drawn = one_by_one.draw(k - 1, optima[0].theta, rng)
        if starts is None:
            return _searched(drawn, k, n_starts, fresh_seed(rng))[0]
        return _from_optima(drawn, optima, starts, rng)

    simulated = np.full(replicates, np.nan)

    def improve(numbers: Array, starts: int | None, step: Progress = SILENT) -> None:
        found = replicate(partial(simulate, starts=starts), numbers, seed, (Stream.RATIO, k), step)
        simulated[numbers] = np.fmax(simulated[numbers], found)

    improve(np.arange(replicates), 0, progress.part(0, 0.4))
    improve(np.flatnonzero(np.isnan(simulated)), None, progress.part(0.4, 0.5))
    # The data had the whole search, which flatters it beside a quick run. Wherever that could decide the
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


def _searched(model: LatentModel, k: int, n_starts: int, seed: int) -> tuple[float, list[Optimum]]:
    """The statistic from the whole search, and the optima for k − 1 and k; or NaN and none."""
    if len(model.weights) < k:
        return np.nan, []
    fewer, more = parallel_map(partial(Search.of(model, seed).best, n_starts=n_starts), [k - 1, k])
    if not fewer or not more:
        return np.nan, []
    return max(0.0, 2 * (more.log_likelihood - fewer.log_likelihood)), [fewer, more]


def _from_optima(model: LatentModel, optima: list[Optimum], extra: int, rng: np.random.Generator) -> float:
    """The statistic from the data's two optima as starts, and `extra` random ones for the larger model."""
    reached = []
    for optimum in optima:
        starts = optimum.theta[None]
        if extra and optimum is optima[-1]:
            starts = np.vstack([starts, model.random_starts(optimum.k, extra, rng)])
        runs = Runs.starting_at(starts).advanced(model, optimum.k, limit=60, tolerance=1e-5)
        if not len(runs):
            return np.nan
        reached.append(runs.log_likelihoods[0])
    return max(0.0, 2 * model.weights.sum() * (reached[1] - reached[0]))


def _summary(tests: list[RatioTest], model: LatentModel, n_tested: int, n_units: int) -> str:
    def finding(test: RatioTest) -> str:
        if test.p is None:
            return f"{test.k} classes could not be compared with {test.k - 1}"
        floor = ", the lowest that these replicates can give" if test.at_floor else ""
        how = "better" if test.p <= ALPHA else "no better"
        return f"{test.k} classes fit {how} than {test.k - 1} ({p_text(test.p)}{floor})"

    sentences = [f"By the bootstrap likelihood-ratio test, {'; '.join(map(finding, tests))}."]
    if failed := sum(test.failed for test in tests):
        sentences.append(f"{failed} replicates failed and are left out.")
    if n_tested < n_units:
        one_each = ", one at most for each person" if model.unit_names == "rows" else ""
        sentences.append(f"It used a sample of {n_tested:,} {model.unit_names}{one_each}.")
    sentences.append(
        "The test takes the model's assumptions for granted: correlated or skewed variables make extra "
        "classes fit better even where there are no groups."
    )
    return " ".join(sentences)

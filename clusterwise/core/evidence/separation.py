"""The verdict: does the data divide better than its cluster-free twins, and is there a gap?"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.core.evidence.period_twins import PeriodTwins, for_states
from clusterwise.core.evidence.replicates import Stream, monte_carlo_p, replicate
from clusterwise.core.evidence.shape import KS, Gauge
from clusterwise.core.evidence.tested_rows import TestedRows
from clusterwise.core.evidence.twins import Twins
from clusterwise.core.evidence.wording import ALPHA
from clusterwise.core.evidence_results import SeparationTest, Verdict
from clusterwise.core.numerics.progress import Progress
from clusterwise.types import Array, generator

MIN_DEPTH = 2.75
"""A flat continuum, which no twin copies, reaches this about one time in twenty."""
MIN_EXCESS = 0.01  # with thousands of rows, a heaped slider differs from its twins, but by less than this
_MANY_VARIABLES = 20
_TWINS_AT_ONCE = 10


@dataclass(frozen=True)
class SeparationFinding:
    verdict: Verdict
    test: SeparationTest
    twins: Twins
    figures: Array
    """(1 + twins, 4) as `Gauge.measure` gives them, the data first."""
    scores: Array

    def table(self) -> pl.DataFrame:
        fits = {f"r2_{k}": self.figures[:, place] for place, k in enumerate(KS)}
        sources = ["data"] + ["twin"] * self.test.twins
        return pl.DataFrame({"source": sources, **fits, "gap": self.figures[:, -1], "score": self.scores})


def find_separation(tested: TestedRows, n_twins: int, seed: int, progress: Progress) -> SeparationFinding:
    n = len(tested.values)
    if tested.parts is None:
        twins = Twins.of(tested.values, tested.persons)
    else:
        twins = PeriodTwins.of_parts(tested.values, tested.parts, generator(seed, Stream.SAMPLE, 2))
    data = twins.scores_of(tested.values.T)
    gauge = Gauge.of(data, twins.steps, generator(seed, Stream.TWINS))
    batches = replicate(
        lambda rng: gauge.measure(twins.draw_scores(rng, _TWINS_AT_ONCE, n)),
        range(1, -(-n_twins // _TWINS_AT_ONCE) + 1),
        seed,
        (Stream.TWINS,),
        progress,
    )
    figures = np.concatenate([gauge.measure(data[None]), *batches])[: n_twins + 1]
    depths, standardized = figures[:, -1], standardized_figures(figures)
    standardized[depths < MIN_DEPTH, -1] = -np.inf
    scores = standardized.max(axis=1)
    test = SeparationTest(
        p=monte_carlo_p(scores[0], scores[1:]),
        p_gap=monte_carlo_p(depths[0], depths[1:]),
        gap=depths[0],
        twin_gap=np.quantile(depths[1:], 1 - ALPHA),
        excess=(figures[0] - figures[1:].mean(axis=0))[:-1].max(),
        twins=n_twins,
        n_tested=n,
        notes=tested.notes,
    )
    verdict = verdict_of(test, len(data))
    return SeparationFinding(
        verdict if tested.parts is None else for_states(verdict, test), test, twins, figures, scores
    )


def standardized_figures(figures: Array) -> Array:
    """Each column over all the data sets, the real one among them, so that none is treated apart."""
    return (figures - figures.mean(axis=0)) / np.maximum(figures.std(axis=0), 1e-6)


def verdict_of(test: SeparationTest, n_variables: int) -> Verdict:
    if test.p > ALPHA:
        return "no_evidence"
    # Among many variables chance alone passes MIN_DEPTH, so the p-value must be the safeguard.
    alpha = ALPHA if n_variables <= _MANY_VARIABLES else ALPHA / 5
    if test.p_gap <= alpha and test.gap >= MIN_DEPTH:
        return "separated"
    return "no_gap" if test.excess >= MIN_EXCESS else "no_evidence"

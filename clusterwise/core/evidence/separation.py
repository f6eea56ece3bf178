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
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.types import Array, generator

MIN_DEPTH = 2.75
"""A flat continuum, which no twin copies, reaches this about one time in twenty."""
MIN_EXCESS = 0.01  # with thousands of rows, a heaped slider differs from its twins, but by less than this
_MANY_VARIABLES = 20
_TWINS_AT_ONCE = 10
_DOUBT = 4.0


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


@dataclass(frozen=True)
class _Comparison:
    tested: TestedRows
    twins: Twins
    gauge: Gauge
    own: Array
    """(1, 4) the data's figures."""
    seed: int

    @classmethod
    def of(cls, tested: TestedRows, seed: int) -> "_Comparison":
        if tested.parts is None:
            twins = Twins.of(tested.values, tested.persons)
        else:
            twins = PeriodTwins.of_parts(tested.values, tested.parts, generator(seed, Stream.SAMPLE, 2))
        data = twins.scores_of(tested.values.T)
        gauge = Gauge.of(data, twins.steps, generator(seed, Stream.TWINS))
        return cls(tested, twins, gauge, gauge.measure(data[None]), seed)

    def figures(self, first: int, end: int, progress: Progress = SILENT) -> Array:
        """Of these twins. `first` is a multiple of _TWINS_AT_ONCE."""
        batches = replicate(
            lambda rng: self.gauge.measure(
                self.twins.draw_scores(rng, _TWINS_AT_ONCE, len(self.tested.values))
            ),
            range(1 + first // _TWINS_AT_ONCE, 1 - (-end // _TWINS_AT_ONCE)),
            self.seed,
            (Stream.TWINS,),
            progress,
        )
        return np.concatenate(batches)[: end - first]

    def finding(self, of_twins: Array, repeats: int = 1) -> SeparationFinding:
        """With `repeats`, the p-values are as if each twin had come so many times."""
        figures = np.vstack([self.own, of_twins])
        depths, standardized = figures[:, -1], standardized_figures(figures)
        standardized[depths < MIN_DEPTH, -1] = -np.inf
        scores = standardized.max(axis=1)
        test = SeparationTest(
            p=monte_carlo_p(scores[0], scores[1:].repeat(repeats)),
            p_gap=monte_carlo_p(depths[0], depths[1:].repeat(repeats)),
            gap=depths[0],
            twin_gap=np.quantile(depths[1:], 1 - ALPHA),
            excess=(figures[0] - of_twins.mean(axis=0))[:-1].max(),
            twins=len(of_twins),
            n_tested=len(self.tested.values),
            notes=self.tested.notes,
        )
        verdict = verdict_of(test, self.tested.values.shape[1])
        verdict = verdict if self.tested.parts is None else for_states(verdict, test)
        return SeparationFinding(verdict, test, self.twins, figures, scores)


def find_separation(tested: TestedRows, n_twins: int, seed: int, progress: Progress) -> SeparationFinding:
    comparison = _Comparison.of(tested, seed)
    return comparison.finding(comparison.figures(0, n_twins, progress))


def foreseen_verdict(tested: TestedRows, n_twins: int, seed: int, *, only_gap: bool = False) -> Verdict:
    """The verdict of `find_separation`, from only as many of its twins as leave no doubt of it.

    There is none once it stays the same with all the twins' figures raised, or lowered, by _DOUBT / √twins SDs.
    With `only_gap`, doubt between the verdicts other than `separated` is left.
    """
    comparison = _Comparison.of(tested, seed)
    figures = comparison.figures(0, min(2 * _TWINS_AT_ONCE, n_twins))
    doubt = np.full(len(KS) + 1, _DOUBT)
    if tested.values.shape[1] > _MANY_VARIABLES:  # their gap's p must lie further out in the tail
        doubt[-1] *= 2.5
    while (known := len(figures)) < n_twins:
        shift = doubt / np.sqrt(known) * figures.std(axis=0)
        low, high = (
            comparison.finding(figures + sign * shift, -(-n_twins // known)).verdict for sign in (1, -1)
        )
        if low == high or (only_gap and "separated" not in (low, high)):
            return low
        more = _TWINS_AT_ONCE * (1 + known // (3 * _TWINS_AT_ONCE))
        figures = np.vstack([figures, comparison.figures(known, min(known + more, n_twins))])
    return comparison.finding(figures).verdict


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

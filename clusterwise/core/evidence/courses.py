"""The verdict on trajectories: is there a gap between people's courses that persistence does not explain?

Either null alone is fooled. A sticky chain passes the twin test, and a continuous trait beats any chain.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clusterwise.core.evidence import wording
from clusterwise.core.evidence.counting import Group
from clusterwise.core.evidence.filling import filled
from clusterwise.core.evidence.hidden_chain import HiddenChain
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream, monte_carlo_p, replicate
from clusterwise.core.evidence.separation import SeparationFinding, find_separation, standardized_figures
from clusterwise.core.evidence.shape import Gauge
from clusterwise.core.evidence.tested_courses import (
    Paths,
    courses_to_test,
    in_canonical_order,
    means_of,
    measured_means,
)
from clusterwise.core.evidence.tested_rows import TestedRows
from clusterwise.core.evidence_results import ChainTest, Evidence, EvidenceLevel, Verdict
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.panel.cohort import Cohort
from clusterwise.core.panel.measurements import Measurements
from clusterwise.core.panel.sequences import Sequences
from clusterwise.types import Array, generator


@dataclass(frozen=True)
class CourseFinding:
    tested: TestedRows
    """Its rows are people."""
    separation: SeparationFinding
    chain: ChainTest | None
    """For sequences that the twins alone would call separated."""

    @property
    def is_persistence(self) -> bool:
        return self.chain is not None and self.chain.p > wording.ALPHA

    @property
    def verdict(self) -> Verdict:
        return "no_gap" if self.is_persistence else self.separation.verdict

    def evidence(
        self, level: EvidenceLevel, labels: list[str], groups: list[Group] | None, **parts: Any
    ) -> Evidence:
        found = wording.tested(
            level, self.verdict, self.separation.test, labels, groups, chain=self.chain, **parts
        )
        if self.chain is None:
            return found
        chains = (
            f"{self.chain.chains} simulated sets in which everyone follows one Markov chain, whose states may be "
            f"misread ({wording.p_text(self.chain.p)})"
        )
        if self.is_persistence:
            found.headline = "No more than persistence"
            found.summary = (
                f"The sequences fall into heaps, but no more clearly than {chains}. States that last a while are "
                "enough to give trajectories like these, without types of people."
            )
            found.good_for = (
                "The trajectories are still a fair summary of where people have been. Do not present them as lasting "
                "types: that would take more times, or more people."
            )
        else:
            found.summary += f" The sequences also divide more clearly than {chains}."
        return found


def judge_courses(
    cohort: Cohort, max_people: int, n_twins: int, n_chains: int, seed: int, progress: Progress
) -> CourseFinding:
    """Raises NotTestable."""
    rng, paths, parts = generator(seed, Stream.SAMPLE), None, None
    if isinstance(cohort, Sequences):
        paths = Paths.of(cohort)
        people = _sample(in_canonical_order(paths.codes, cohort.weights), cohort, max_people, rng)
        ranks = paths.ranks(people)
        means = means_of(parts := paths.parts(ranks[paths.codes[people]]))
        note = "Ranked the states by which of them go together, and tested each person's mean in up to four periods."
        if paths.codes.shape[1] < len(cohort.times):
            note += f" Used {paths.codes.shape[1]} of the {len(cohort.times):,} times, all reached by most people."
    else:
        assert isinstance(cohort, Measurements)
        people = _sample(np.lexsort((cohort.weights, cohort.item_of_person)), cohort, max_people, rng)
        means, note = measured_means(cohort.panel.subset(cohort.item_of_person[people]))
    notes = [note]
    if len(people) < len(cohort.ids):
        how = ", drawn in proportion to their weights" if np.ptp(cohort.weights) else ""
        notes.append(f"Tested {len(people):,} of the {len(cohort.ids):,} people{how}.")
    tested = courses_to_test(people, means, parts, notes, rng)
    separation = find_separation(tested, n_twins, seed, progress.part(0, 0.6))
    if paths is None or separation.verdict != "separated":
        return CourseFinding(tested, separation, None)
    chain = _against_chain(paths, ranks, tested, separation, n_chains, seed, progress.part(0.6, 1))
    return CourseFinding(tested, separation, chain)


def _sample(order: Array, cohort: Cohort, size: int, rng: np.random.Generator) -> Array:
    return order[People.of(len(order), None).representative(rng, cohort.weights[order], size, 1)[0]]


def _against_chain(
    paths: Paths,
    ranks: Array,
    tested: TestedRows,
    found: SeparationFinding,
    n_chains: int,
    seed: int,
    progress: Progress,
) -> ChainTest:
    codes, twins = paths.codes[tested.rows], found.twins
    chain = HiddenChain.of(codes)
    gauge = Gauge.of(twins.scores_of(tested.values.T), twins.steps, generator(seed, Stream.TWINS))

    def measure(rng: np.random.Generator) -> Array:
        means = filled(means_of(paths.parts(ranks[chain.draw(codes, rng)]))[:, tested.columns], rng)
        return gauge.measure(twins.scores_of(means.T)[None])[0]

    figures = np.array(
        [found.figures[0], *replicate(measure, range(n_chains), seed, (Stream.MARKOV, 1), progress)]
    )
    scores = standardized_figures(figures).max(axis=1)
    return ChainTest(
        p=monte_carlo_p(scores[0], scores[1:]),
        chain_gap=np.quantile(figures[1:, -1], 1 - wording.ALPHA),
        chains=n_chains,
    )

"""Do the sequences group more tightly than those of a first-order Markov chain?

That is no test of types: a stable trait that varies by degrees, or misclassified states, beats the chain too.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.core.distances.sequences.positions import Hamming
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream, monte_carlo_p, replicate
from clusterwise.core.evidence.separation import standardized_figures
from clusterwise.core.evidence.shape import KS
from clusterwise.core.evidence.tested_rows import MIN_PEOPLE
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.evidence_results import MarkovComparison
from clusterwise.core.indices.silhouette import silhouettes
from clusterwise.core.methods.kernels.merges import cut
from clusterwise.core.methods.linkage import Linkage
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sorting import distinct_rows
from clusterwise.core.panel.sequences import sort_keys
from clusterwise.core.space import Space
from clusterwise.types import Array, generator

MAX_PEOPLE = 500
_WARD = Linkage(method="ward.D2")


@dataclass(frozen=True)
class ShuffledChain:
    """A chain with its own transitions for each step. Having ended is a state like the others."""

    following: Array
    """(L, n) at each step, the next states, sorted by the present one."""

    @classmethod
    def of(cls, codes: Array) -> "ShuffledChain":
        before = np.vstack([np.zeros_like(codes.T[:1]), codes.T[:-1]])
        return cls(np.take_along_axis(codes.T, np.argsort(before, axis=1, kind="stable"), axis=1))

    def draw(self, rng: np.random.Generator) -> Array:
        """At each step, those who are in the same state swap their next states.

        That keeps the count of every transition, and given those counts a chain makes all sets of sequences
        equally likely, so the test is exact. Drawing with replacement would hardly ever reject.
        """
        drawn, state = np.empty(self.following.shape[::-1], np.int32), np.zeros(self.following.shape[1], int)
        for step, following in enumerate(self.following):
            drawn[np.argsort(state + rng.random(len(state))), step] = following
            state = drawn[:, step]
        return drawn


def _grouping(codes: Array) -> Array:
    """The silhouettes of Ward's tree on Hamming distances, cut at each of KS."""
    found = distinct_rows(sort_keys(codes, int(codes.max()) + 1), np.ones(len(codes)))
    space = Space(codes[found.rows], found.weights, found.counts, Hamming())
    if len(space) < 2:
        return np.zeros(len(KS))
    tree = _WARD.tree(space)
    partitions = [cut(tree, min(k, len(space))) for k in KS]
    return np.array([found.mean for found in silhouettes(space, partitions, 0, exact=True)])


def compare_with_markov(
    codes: Array, weights: Array, chains: int, seed: int, progress: Progress
) -> tuple[MarkovComparison, pl.DataFrame] | None:
    """`codes` is (n, L) in a canonical order. None if there are too few people, or times, to compare."""
    rows, _ = People.of(len(codes), None).representative(
        generator(seed, Stream.SAMPLE), weights, MAX_PEOPLE, 1
    )
    if len(rows) < MIN_PEOPLE or codes.shape[1] < 3:
        return None
    chain = ShuffledChain.of(codes[rows])
    simulated = replicate(
        lambda rng: _grouping(chain.draw(rng)), range(chains), seed, (Stream.MARKOV,), progress
    )
    figures = np.array([_grouping(codes[rows]), *simulated])
    standardized = standardized_figures(figures)
    scores, best = standardized.max(axis=1), standardized[0].argmax()
    p, own, typical = monte_carlo_p(scores[0], scores[1:]), figures[0, best], figures[1:, best].mean()
    summary = (
        f"The sequences group {'more' if p <= ALPHA else 'no more'} tightly than {chains} simulated sets in "
        f"which each state depends only on the one before, a first-order Markov chain (silhouette {own:.2f} "
        f"against {typical:.2f}, {p_text(p)}). "
    )
    if p <= ALPHA:
        summary += (
            "That is no proof of types: people who differ only by degree, or states that are sometimes "
            "misclassified, give the same result."
        )
    else:
        summary += "Chance moves from one state to the next are enough to give trajectories like these."
    if len(rows) < len(codes):
        summary += f" This used a sample of {len(rows):,} people."
    comparison = MarkovComparison(
        summary=summary,
        p=p,
        beyond_markov=p <= ALPHA,
        k=KS[best],
        silhouette=own,
        chain_silhouette=typical,
        chains=chains,
        n_tested=len(rows),
    )
    widths = {f"silhouette_{k}": figures[:, place] for place, k in enumerate(KS)}
    return comparison, pl.DataFrame({"source": ["data"] + ["chain"] * chains, **widths, "score": scores})

"""Outcomes, compared between the clusters. Those of one kind are worked out together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clusterwise.analyses.outcomes.classification import Classification
from clusterwise.analyses.outcomes.differences import interaction_p, overall_tests, pairwise_tests
from clusterwise.analyses.outcomes.means import CellMeans, cell_means
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.significance import holm
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import spans
from clusterwise.types import Array

CONTRASTS = ("difference", "se", "p", "p_adjusted")
_COVARIANCES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Breakdown:
    figures: Array
    """(FIGURES, groups, clusters, answers)"""
    counts: Array
    """(groups, clusters)"""


@dataclass(frozen=True)
class ComparedOutcome:
    measure: Measure
    overall: Breakdown
    grouped: Breakdown | None
    statistic: float
    df: int
    p: float
    interaction_p: float
    effect: float
    """Between the clusters as assigned: η² for a number, and Cramér's V² for categories."""
    sd: float
    lines: list[tuple[str, str | None]]
    """The statistic and the category of each mean or share in the profile table."""
    line_figures: Array
    """(lines, 1 + clusters) everyone's, and then each cluster's."""
    bases: Array
    """(2, 1 + clusters) the rows, and the people that they are worth."""
    contrasts: Array
    """(CONTRASTS, lines, pairs)"""


def compare_outcomes(
    outcomes: list[Measure], by: Measure | None, members: Classification, progress: Progress
) -> list[ComparedOutcome]:
    kinds, found = defaultdict(list), dict[str, ComparedOutcome]()
    for outcome in outcomes:
        kinds[outcome.kind].append(outcome)
    for alike in kinds.values():
        n_estimates = members.k * alike[0].width * (by.width if by else 1)
        for part in spans(len(alike), max(_COVARIANCES_AT_ONCE // n_estimates**2, 1)):
            found |= {each.measure.name: each for each in _compare_alike(alike[part], by, members)}
            progress(len(found) / len(outcomes))
    return [found[outcome.name] for outcome in outcomes]


def _compare_alike(
    outcomes: list[Measure], by: Measure | None, members: Classification
) -> Iterator[ComparedOutcome]:
    cells = cell_means(outcomes, None, members)
    tops = [outcome.top_two() for outcome in outcomes if outcome.levels]
    parts = [cells, cell_means(tops, None, members)] if tops else [cells]
    figures = np.hstack(
        [own.in_units(np.dstack([own.total[..., None], own.estimates[:, 0].mT])) for own in parts]
    )
    contrasts = np.concatenate([np.stack(pairwise_tests(own), axis=1) for own in parts], axis=2)
    p = (
        contrasts[:, 2, :1] if outcomes[0].width == 2 else contrasts[:, 2]
    )  # a second category repeats the first
    adjusted = np.broadcast_to(holm(p.reshape(len(p), -1)).reshape(p.shape), contrasts[:, 2].shape)
    contrasts = np.hstack([contrasts, adjusted[:, None]])
    totals = np.column_stack([cells.counts.sum(axis=(1, 2)), cells.all_people])
    bases = np.dstack([totals, np.hstack([cells.counts, cells.people])])
    sds = cells.in_units(np.sqrt(cells.total_variance[:, 0]), is_difference=True)
    grouped = cell_means(outcomes, by, members) if by else None
    scalars = (part.tolist() for part in (*overall_tests(cells, members), _effects(cells), sds))
    for i, (outcome, statistic, df, overall_p, effect, sd) in enumerate(zip(outcomes, *scalars, strict=True)):
        is_tick = outcome.is_two_valued and outcome.ends == (0, 1)
        lines = [("share" if outcome.categories or is_tick else "mean", each) for each in outcome.answers]
        yield ComparedOutcome(
            measure=outcome,
            overall=Breakdown(cells.figures[i], cells.counts[i]),
            grouped=Breakdown(grouped.figures[i], grouped.counts[i]) if grouped else None,
            statistic=statistic,
            df=df,
            p=overall_p,
            interaction_p=interaction_p(grouped, i) if grouped else np.nan,
            effect=effect,
            sd=sd,
            lines=[*lines, ("top_two", tops[i].name)] if tops else lines,
            line_figures=figures[i],
            bases=bases[i],
            contrasts=contrasts[i],
        )


def _effects(cells: CellMeans) -> Array:
    sizes = cells.sums.weights()
    gaps = cells.sums.means - cells.total[:, None]
    between = np.vecmat(sizes / sizes.sum(axis=1, keepdims=True), gaps**2)
    if not cells.outcomes[0].categories:
        return between[:, 0] / cells.total_variance[:, 0]
    seen = cells.total > 0
    room = np.minimum((sizes > 0).sum(axis=1), seen.sum(axis=1)) - 1
    return (between / np.where(seen, cells.total, 1)).sum(axis=1) / room.clip(1)

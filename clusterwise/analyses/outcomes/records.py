"""Compared outcomes as the result gives them, each with its sentence."""

import math
from typing import Any

import numpy as np

from clusterwise.analyses.outcomes.comparison import Breakdown, ComparedOutcome
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.result import ClusterFigures, Interaction, Outcome
from clusterwise.analyses.outcomes.significance import benjamini_hochberg
from clusterwise.core.evidence.wording import ALPHA, p_text


def outcome_records(
    compared: list[ComparedOutcome],
    by: Measure | None,
    is_profile: bool,
    is_corrected: bool,
    uncertainty: str,
) -> dict[str, Outcome]:
    raw = np.array([(each.p, each.interaction_p) for each in compared]).reshape(-1, 2).T
    adjusted = np.array([benjamini_hochberg(p) for p in raw]).T.tolist()
    outcomes = {}
    for each, (p_adjusted, interaction_adjusted) in zip(compared, adjusted, strict=True):
        measure, interaction = each.measure, None
        # A profile is a search through many columns, so its sentences go by the adjusted p.
        told, interaction_told = (
            (p_adjusted, interaction_adjusted) if is_profile else (each.p, each.interaction_p)
        )
        if by and each.grouped:
            groups = enumerate(by.categories or [])
            interaction = Interaction(
                summary=_interaction_summary(measure.name, by.name, interaction_told),
                column=by.name,
                groups={
                    name: ClusterFigures(**_fields(measure, each.grouped, group)) for group, name in groups
                },
                p=each.interaction_p,
                p_adjusted=interaction_adjusted,
            )
        outcomes[measure.name] = Outcome(
            **_fields(measure, each.overall, 0),
            summary=_summary(each, told, is_corrected),
            correction="bch" if is_corrected else "none",
            uncertainty=uncertainty,
            categories=measure.categories,
            p=each.p,
            p_adjusted=p_adjusted,
            statistic=each.statistic,
            df=each.df,
            effect=each.effect,
            sd=None if measure.categories else each.sd,
            by=interaction,
        )
    return outcomes


def _fields(measure: Measure, breakdown: Breakdown, group: int) -> dict[str, Any]:
    """Those of ClusterFigures."""
    n, figures = sum(breakdown.counts[group].tolist()), breakdown.figures[:, group]
    estimates, errors, _, _, naive = (figures if measure.categories else figures[..., 0]).tolist()
    if measure.categories:
        return {"n": n, "shares": estimates, "share_errors": errors, "naive_shares": naive}
    return {"n": n, "means": estimates, "standard_errors": errors, "naive_means": naive}


def _summary(compared: ComparedOutcome, p: float, is_corrected: bool) -> str:
    name, categories = compared.measure.name, compared.measure.categories
    estimates, *_, naive = compared.overall.figures[:, 0].mT.tolist()
    ranges = [high - low for low, high in map(_ends, estimates)]
    widest = 0 if len(ranges) == 2 else ranges.index(max(ranges))  # two shares have one range
    form = ".0%" if categories else f",.{_decimals(ranges[0])}f"

    def span(figures: list[list[float]]) -> str:
        return " to ".join(format(end, form) for end in _ends(figures[widest]))

    if math.isnan(p):
        finding = f"The clusters could not be tested on {name}: too few people, or no variation inside them"
    else:
        finding = (
            f"The clusters {'differ' if p <= ALPHA else 'do not clearly differ'} on {name} ({p_text(p)})"
        )
    what = f"The share of {categories[widest]!r}" if categories else "The mean"
    shown, remark = span(estimates), ""
    if is_corrected and (before := span(naive)) != shown:
        remark = f" ({before} before correcting for classification error)"
    return f"{finding}. {what} runs from {shown}{remark}."


def _ends(figures: list[float]) -> tuple[float, float]:
    known = [figure for figure in figures if figure == figure] or [math.nan]
    return min(known), max(known)


def _decimals(difference: float) -> int:
    """Enough to show the first two digits of a difference."""
    return min(max(1 - math.floor(math.log10(difference)), 0), 8) if difference > 0 else 2


def _interaction_summary(outcome: str, by: str, p: float) -> str:
    if math.isnan(p):
        return f"Too few people share a cluster and a value of {by} to test an interaction."
    finding = "depends" if p <= ALPHA else "does not clearly depend"
    return f"The difference that {by} makes to {outcome} {finding} on the cluster ({p_text(p)})."

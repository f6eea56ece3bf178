"""Everything that an outcomes job reports."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from clusterwise.analyses.outcomes.covariates import Predictors, covariate_table, regress
from clusterwise.analyses.outcomes.means import Cells, cell_means
from clusterwise.analyses.outcomes.members import Measure, Members
from clusterwise.analyses.outcomes.membership import Refit, refits
from clusterwise.analyses.outcomes.result import OutcomesResult
from clusterwise.analyses.outcomes.worth_it import compare_predictors
from clusterwise.core.evidence.results import ClusterFigures, Interaction, Outcome
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.numerics.progress import Progress
from clusterwise.errors import InputError, LimitError
from clusterwise.result import Analysis

MOST_ESTIMATES = 600


@dataclass(frozen=True)
class Questions:
    members: Members
    outcomes: list[Measure]
    predictors: Predictors | None
    by: Measure | None

    @classmethod
    def of(cls, members: Members, n_outcomes: int, has_by: bool) -> "Questions":
        """The members' measures are the outcomes, then the covariates, then `by`. Refuses what has no answer."""
        measures, k = members.measures, members.membership.k
        outcomes, covariates = measures[:n_outcomes], measures[n_outcomes : len(measures) - has_by]
        by = measures[-1] if has_by else None
        if by and len(by.categories or []) < 2:
            raise InputError(f"{by.name!r} needs two values or more among those who were clustered.", "by")
        for outcome in outcomes:
            if not np.fmin.reduce(outcome.values) < np.fmax.reduce(outcome.values):
                raise InputError(
                    f"{outcome.name!r} is empty or constant among those who were clustered.", "outcomes"
                )
            if by and np.isnan(outcome.values + by.values).all():
                raise InputError(f"Nobody has both {outcome.name!r} and {by.name!r}.", "by")
            _check_count(k * _width(outcome) * (_width(by) if by else 1), "outcomes")
        _check_count((k - 1) * sum(map(_width, covariates)), "covariates")
        return cls(members, outcomes, Predictors.of(covariates, k) if covariates else None, by)


def _width(measure: Measure) -> int:
    return len(measure.categories or [None])


def _check_count(count: int, field: str) -> None:
    if count > MOST_ESTIMATES:
        raise LimitError(
            f"Clusters and categories make {count:,} estimates for one test, and it may have {MOST_ESTIMATES}. "
            "Merge some categories.",
            field,
        )


def answer(
    questions: Questions, labels: list[str], has_likelihood: bool, seed: int, progress: Progress
) -> Analysis:
    members, by = questions.members, questions.by
    membership = members.membership
    step = progress.part(0, 0.5, "Refitting on resamples")
    found = refits(members.resampler(), membership, seed, step) if members.resampler else []
    uncertainty = _uncertainty(members, has_likelihood, found)
    step = progress.part(0.5, 1, "Comparing the clusters")
    outcomes, parts = {}, []
    for place, measure in enumerate(questions.outcomes):
        cells, interaction = cell_means(measure, None, membership, found), None
        parts.append(cells.table(None, labels))
        if by:
            grouped = cell_means(measure, by, membership, found)
            interaction = _interaction(grouped, by)
            parts.append(grouped.table(by.categories, labels))
        outcomes[measure.name] = Outcome(
            **cells.figures(0),
            summary=_summary(cells, members.resampler is not None),
            correction="bch" if members.resampler else "none",
            uncertainty=uncertainty,
            categories=measure.categories,
            p=cells.test.p,
            statistic=cells.test.statistic,
            df=cells.test.df,
            by=interaction,
            worth_it=compare_predictors(measure, members, seed),
        )
        step((place + 1) / (len(questions.outcomes) + 1))
    tables = {"outcomes": pl.concat(parts)} if parts else {}
    covariates = regress(questions.predictors, membership, found) if questions.predictors else None
    if covariates:
        tables["covariates"] = covariate_table(covariates, labels)
    result = OutcomesResult(
        kind="outcomes",
        n_used=len(membership.labels),
        decisions=[*members.decisions, uncertainty],
        labels=labels,
        outcomes=outcomes,
        covariates=covariates,
    )
    return Analysis(result, tables)


def _uncertainty(members: Members, has_likelihood: bool, found: list[Refit]) -> str:
    if members.resampler is None:
        why = (
            "One class is hardly anyone's likeliest"
            if has_likelihood
            else "The method gives no probabilities"
        )
        return (
            f"{why}, so nothing was corrected for classification error, which tends to hide differences. "
            "Standard errors come from the sampling of people alone, with each one's cluster taken as known."
        )
    membership = members.membership
    sizes = np.linalg.solve(
        membership.errors.T, np.bincount(membership.labels, membership.weights, membership.k)
    )
    wrong = 1 - sizes @ membership.errors.diagonal() / sizes.sum()
    return (
        f"The model expects {wrong:.1%} of the members to be in the wrong cluster, and the estimates are "
        "corrected for that. Standard errors allow for the sampling of people, and for the model being an "
        f"estimate too ({len(found)} refits). The correction assumes that inside a cluster the other columns "
        "are unrelated to the clustered variables; on a continuum it overstates the differences."
    )


def _summary(cells: Cells, is_corrected: bool) -> str:
    outcome, p = cells.outcome, cells.test.p
    ranges = np.fmax.reduce(cells.estimates[0]) - np.fmin.reduce(cells.estimates[0])
    widest = int(np.nan_to_num(ranges).argmax())

    def span(values: np.ndarray) -> str:
        ends = np.fmin.reduce(values[0, :, widest]), np.fmax.reduce(values[0, :, widest])
        return " to ".join(
            f"{end:.0%}" if outcome.categories else f"{end:,.{_decimals(ranges[0])}f}" for end in ends
        )

    if p is None:
        finding = (
            f"The clusters could not be tested on {outcome.name}: too few people, or no variation inside them"
        )
    else:
        finding = f"The clusters {'differ' if p <= ALPHA else 'do not clearly differ'} on {outcome.name} ({p_text(p)})"
    what = f"The share of {outcome.categories[widest]!r}" if outcome.categories else "The mean"
    naive = f" ({span(cells.naive)} before correcting for classification error)" if is_corrected else ""
    return f"{finding}. {what} runs from {span(cells.estimates)}{naive}."


def _decimals(difference: float) -> int:
    """Enough to show the first two digits of a difference."""
    return int(np.clip(1 - np.floor(np.log10(difference)), 0, 8)) if difference > 0 else 2


def _interaction(cells: Cells, by: Measure) -> Interaction:
    p, subject = cells.test.p, f"The difference that {by.name} makes to {cells.outcome.name}"
    if p is None:
        summary = f"Too few people share a cluster and a value of {by.name} to test an interaction."
    else:
        summary = f"{subject} {'depends' if p <= ALPHA else 'does not clearly depend'} on the cluster ({p_text(p)})."
    groups = {name: ClusterFigures(**cells.figures(place)) for place, name in enumerate(by.categories or [])}
    return Interaction(summary=summary, column=by.name, groups=groups, p=p)

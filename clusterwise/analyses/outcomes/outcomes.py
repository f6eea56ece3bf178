"""Everything that an outcomes job reports."""

from dataclasses import dataclass, replace

import numpy as np

from clusterwise.analyses.outcomes.columns import EMPTY, Omissions
from clusterwise.analyses.outcomes.comparison import Comparison
from clusterwise.analyses.outcomes.covariates import Predictors, covariate_table, regress
from clusterwise.analyses.outcomes.discrepancy import discrepancies
from clusterwise.analyses.outcomes.means import Cells
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.members import Members
from clusterwise.analyses.outcomes.membership import Membership
from clusterwise.analyses.outcomes.origin import Origin
from clusterwise.analyses.outcomes.result import ClusterFigures, Interaction, Outcome, OutcomesResult
from clusterwise.analyses.outcomes.significance import benjamini_hochberg
from clusterwise.analyses.outcomes.tables import contrast_table, crosstab, outcome_table
from clusterwise.analyses.outcomes.worth_it import compare_predictors
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.numerics.progress import Progress
from clusterwise.errors import InputError, LimitError
from clusterwise.result import Analysis

MAX_ESTIMATES = 600
MAX_CONTRASTS = 1_000_000
MAX_CROSS_VALIDATED = 50


@dataclass(frozen=True)
class Request:
    """What is asked, once it is known to have an answer."""

    origin: Origin
    members: Members
    outcomes: list[Measure]
    predictors: Predictors | None
    by: Measure | None
    is_profile: bool
    decisions: list[str]

    @classmethod
    def of(
        cls, origin: Origin, members: Members, omissions: Omissions | None, decisions: list[str]
    ) -> "Request":
        """A profile has `omissions`, and leaves out an outcome that would otherwise be refused."""
        k, covariates = members.membership.k, members.measures["covariates"]
        by = next(iter(members.measures["by"]), None)
        if by and not by.varies:
            raise InputError(f"{by.name!r} needs two values or more among those who were clustered.", "by")
        outcomes = []
        for outcome in members.measures["outcomes"]:
            try:
                _check_outcome(outcome, by, k)
                outcomes.append(outcome)
            except (InputError, LimitError) as error:
                if omissions is None:
                    raise
                too_many = isinstance(error, LimitError)
                omissions.add(outcome.name, "with too many categories" if too_many else EMPTY)
        decisions = [*members.decisions, *decisions, *(omissions.sentences() if omissions else [])]
        if omissions and not outcomes:
            message = "No descriptor or unclustered answer is left to profile. Name a column in outcomes or covariates."
            raise InputError(" ".join([message, *omissions.sentences()]), "outcomes")
        if (n_contrasts := sum(outcome.width for outcome in outcomes) * k * (k - 1) // 2) > MAX_CONTRASTS:
            raise LimitError(
                f"These columns make {n_contrasts:,} comparisons between pairs of clusters, and a job may have "
                f"{MAX_CONTRASTS:,}. Name fewer.",
                "outcomes",
            )
        _check_count((k - 1) * sum(measure.width for measure in covariates), "covariates")
        predictors = Predictors.of(covariates, k) if covariates else None
        return cls(origin, members, outcomes, predictors, by, omissions is not None, decisions)


def _check_outcome(outcome: Measure, by: Measure | None, k: int) -> None:
    if not outcome.varies:
        raise InputError(f"{outcome.name!r} is empty or constant among those who were clustered.", "outcomes")
    if by and np.isnan(outcome.values + by.values).all():
        raise InputError(f"Nobody has both {outcome.name!r} and {by.name!r}.", "by")
    _check_count(k * outcome.width * (by.width if by else 1), "outcomes")


def _check_count(count: int, field: str) -> None:
    if count > MAX_ESTIMATES:
        raise LimitError(
            f"Clusters and categories make {count:,} estimates for one test, and it may have {MAX_ESTIMATES}. "
            "Merge some categories.",
            field,
        )


def answer(
    request: Request,
    labels: list[str],
    corrected: bool,
    reference: int,
    seed: int,
    progress: Progress,
) -> Analysis:
    members, by, tables = request.members, request.by, {}
    step = progress.part(0, 0.3, "Measuring the classification error")
    membership, uncertainty = _correction(request, corrected, step)
    step, comparisons = progress.part(0.3, 0.6, "Comparing the clusters"), []
    for outcome in request.outcomes:
        comparisons.append(Comparison.of(outcome, by, membership))
        step(len(comparisons) / len(request.outcomes))
    outcomes = _outcomes(comparisons, request, membership, uncertainty)
    if request.is_profile:
        comparisons.sort(key=lambda each: (not outcomes[each.name].differs, -each.effect))
        outcomes = {each.name: outcomes[each.name] for each in comparisons}
    else:
        step, predicted = (
            progress.part(0.6, 0.8, "Predicting the outcomes"),
            request.outcomes[:MAX_CROSS_VALIDATED],
        )
        for place, outcome in enumerate(predicted):
            outcomes[outcome.name].worth_it = compare_predictors(outcome, members, seed)
            step((place + 1) / len(predicted))
    if comparisons:
        is_weighted = np.ptp(membership.weights) > 0 or membership.has_repeats
        tables = {
            "outcomes": outcome_table(comparisons, (by and by.categories) or [], labels),
            "crosstab": crosstab(comparisons, labels, bool(is_weighted)),
            "contrasts": contrast_table(comparisons, [each.differs for each in outcomes.values()], labels),
        }
    step, covariates, discrepancy = progress.part(0.8, 1, "Relating the covariates"), None, None
    if request.predictors:
        covariates = regress(request.predictors, membership, reference)
        tables["covariates"] = covariate_table(covariates, labels)
        if (distance := request.origin.distance) and members.paths is not None:
            measures = members.measures["covariates"]
            discrepancy = discrepancies(measures, members.paths, distance, membership.weights, seed, step)
    result = OutcomesResult(
        kind="outcomes",
        n_used=len(membership.labels),
        decisions=[*request.decisions, uncertainty],
        labels=labels,
        outcomes=outcomes,
        covariates=covariates,
        discrepancy=discrepancy,
    )
    return Analysis(result, tables)


def _correction(request: Request, corrected: bool, progress: Progress) -> tuple[Membership, str]:
    """The membership to use, and what its figures allow for."""
    membership = request.members.membership
    if not request.origin.has_classes:
        membership = membership.naive
    if membership.posteriors is not None and corrected and membership.can_undo_errors:
        fitted = request.origin.fitted(request.members)
        first_step = fitted.first_step(membership.posteriors, progress)
        membership = replace(membership, first_step=first_step, own_priors=fitted.priors())
        wrong = 1 - membership.shares @ membership.errors.diagonal()
        model = (
            "and for the model being an estimate too"
            if membership.first_step
            else "but take the model as known"
        )
        return membership, (
            f"The model expects {wrong:.1%} of the members to be in the wrong cluster, and the estimates are "
            f"corrected for that. Standard errors allow for the sampling of people, {model}. The correction "
            "assumes that inside a cluster the other columns are unrelated to the clustered variables; on a "
            "continuum it overstates the differences."
        )
    if not membership.is_corrected:
        why = "No model of classes stands behind these clusters"
    elif corrected:
        why = "One class is hardly anyone's likeliest"
    else:
        why = "The figures describe the people assigned to each cluster"
    return membership.naive, (
        f"{why}, so nothing was corrected for classification error, which tends to hide differences. "
        "Standard errors come from the sampling of people alone, with each one's cluster taken as known."
    )


def _outcomes(
    comparisons: list[Comparison], request: Request, membership: Membership, uncertainty: str
) -> dict[str, Outcome]:
    tests = [(each.test.p, each.interaction and each.interaction.p) for each in comparisons]
    raw = np.array(tests, np.float64).reshape(-1, 2).T
    adjusted = np.array([benjamini_hochberg(p) for p in raw])
    # A profile is a search through many columns, so its sentences go by the adjusted p.
    told = [
        [None if np.isnan(p) else p for p in pair] for pair in (adjusted if request.is_profile else raw).T
    ]
    outcomes = {}
    for place, each in enumerate(comparisons):
        measure, interaction = each.cells.outcome, None
        if request.by and each.grouped:
            groups = enumerate(request.by.categories or [])
            interaction = Interaction(
                summary=_interaction_summary(measure.name, request.by.name, told[place][1]),
                column=request.by.name,
                groups={name: ClusterFigures(**each.grouped.figures(group)) for group, name in groups},
                p=raw[1, place],
                p_adjusted=adjusted[1, place],
            )
        outcomes[each.name] = Outcome(
            **each.cells.figures(0),
            summary=_summary(each.cells, told[place][0], membership.is_corrected),
            correction="bch" if membership.is_corrected else "none",
            uncertainty=uncertainty,
            categories=measure.categories,
            p=each.test.p,
            p_adjusted=adjusted[0, place],
            statistic=each.test.statistic,
            df=each.test.df,
            effect=each.effect,
            sd=None if measure.categories else np.sqrt(each.cells.total_variance[0]) * measure.unit,
            by=interaction,
        )
    return outcomes


def _summary(cells: Cells, p: float | None, is_corrected: bool) -> str:
    outcome, estimates = cells.outcome, cells.outcome.in_units(cells.estimates)
    ranges = np.fmax.reduce(estimates[0]) - np.fmin.reduce(estimates[0])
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
    shown, naive = span(estimates), ""
    if is_corrected and (before := span(outcome.in_units(cells.naive))) != shown:
        naive = f" ({before} before correcting for classification error)"
    return f"{finding}. {what} runs from {shown}{naive}."


def _decimals(difference: float) -> int:
    """Enough to show the first two digits of a difference."""
    return int(np.clip(1 - np.floor(np.log10(difference)), 0, 8)) if difference > 0 else 2


def _interaction_summary(outcome: str, by: str, p: float | None) -> str:
    if p is None:
        return f"Too few people share a cluster and a value of {by} to test an interaction."
    finding = "depends" if p <= ALPHA else "does not clearly depend"
    return f"The difference that {by} makes to {outcome} {finding} on the cluster ({p_text(p)})."

"""What an outcomes job is asked, checked against its limits."""

from dataclasses import dataclass

import numpy as np

from clusterwise.analyses.outcomes.columns import EMPTY, Omissions
from clusterwise.analyses.outcomes.covariates import Predictors
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.members import MeasuredMembers
from clusterwise.analyses.outcomes.origin import Origin
from clusterwise.errors import InputError, LimitError

MAX_ESTIMATES = 600
MAX_CONTRASTS = 1_000_000


@dataclass(frozen=True)
class Request:
    """What is asked, once it is known to have an answer."""

    origin: Origin
    members: MeasuredMembers
    outcomes: list[Measure]
    predictors: Predictors | None
    by: Measure | None
    is_profile: bool
    decisions: list[str]

    @classmethod
    def of(
        cls, origin: Origin, members: MeasuredMembers, omissions: Omissions | None, decisions: list[str]
    ) -> "Request":
        """A profile has `omissions`, and leaves out an outcome that would otherwise be refused."""
        k, covariates = members.classification.k, members.measures["covariates"]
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

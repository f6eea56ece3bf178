"""The result of an `outcomes` job. Lists by cluster follow the order of the labels."""

from typing import Literal

from clusterwise.core.evidence.wording import ALPHA
from clusterwise.result import Result
from clusterwise.types import Figure, Record


class WorthIt(Record):
    """Cross-validated R². For categories, the share of the Brier score that is saved."""

    summary: str
    clusters_r2: Figure
    variables_r2: Figure
    both_r2: Figure
    difference_error: Figure
    """The standard error of `variables_r2` − `clusters_r2`."""
    gain_error: Figure
    """The standard error of `both_r2` − `variables_r2`."""
    folds: int
    n: int


class ClusterFigures(Record):
    """A numeric outcome has means. A categorical one has shares: a list of categories for each cluster."""

    n: int
    means: list[Figure] | None = None
    standard_errors: list[Figure] | None = None
    naive_means: list[Figure] | None = None
    shares: list[list[Figure]] | None = None
    share_errors: list[list[Figure]] | None = None
    naive_shares: list[list[Figure]] | None = None


class Interaction(Record):
    summary: str
    column: str
    groups: dict[str, ClusterFigures]
    p: Figure
    """For the groups differing by the same amount in every cluster."""
    p_adjusted: Figure = None
    """For the number of outcomes in the job, as the outcome's own is."""


class Outcome(ClusterFigures):
    summary: str
    correction: Literal["bch", "none"]
    uncertainty: str
    """What the estimates and their standard errors allow for."""
    categories: list[str] | None = None
    p: Figure
    """For no difference between the clusters."""
    p_adjusted: Figure = None
    """For the number of outcomes in the job, by Benjamini and Hochberg's false discovery rate."""
    statistic: Figure
    df: int
    effect: Figure = None
    """Between the clusters as assigned: η² for a number, and Cramér's V² for categories."""
    sd: Figure = None
    """Of a number, over all the clusters."""
    by: Interaction | None = None
    worth_it: WorthIt | None = None

    @property
    def differs(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted <= ALPHA


class Term(Record):
    """Log odds of each cluster against the reference cluster, for one unit of a number or for one category."""

    covariate: str
    category: str | None = None
    reference: str | None = None
    coefficients: list[Figure]
    standard_errors: list[Figure]
    odds_ratios: list[Figure]
    naive_coefficients: list[Figure]


class MembershipRegression(Record):
    """A multinomial regression of membership on all the covariates together."""

    summary: str
    correction: Literal["two_step", "three_step", "none"]
    """Only results that release 0.1.0 stored have `three_step`."""
    n: int
    reference: int = 1
    """The number of the cluster that the odds are against."""
    intercept: Term | None = None
    """Where every number is 0, and every category is its reference."""
    terms: list[Term]
    p: dict[str, Figure]
    """For each covariate having no bearing on membership, given the others."""


class Discrepancy(Record):
    """How much of the dissimilarity between the sequences one covariate explains."""

    summary: str
    pseudo_f: Figure = None
    r2: Figure = None
    p: Figure = None
    """From 999 replicates, so never under 0.001."""
    df: int = 0
    n: int
    sampled: bool = False


class OutcomesResult(Result):
    outcomes: dict[str, Outcome]
    """In a profile, those on which the clusters differ most come first."""
    covariates: MembershipRegression | None
    discrepancy: dict[str, Discrepancy] | None = None
    """For each covariate, after trajectories from a distance."""


def reference_label(result: OutcomesResult) -> str:
    """Of the cluster that the covariates' odds are against."""
    assert result.labels and result.covariates
    return result.labels[result.covariates.reference - 1]

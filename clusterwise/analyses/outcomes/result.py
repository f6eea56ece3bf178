"""The result of an `outcomes` job."""

from clusterwise.core.evidence.results import Covariates, Outcome
from clusterwise.result import Result


class OutcomesResult(Result):
    outcomes: dict[str, Outcome]
    covariates: Covariates | None

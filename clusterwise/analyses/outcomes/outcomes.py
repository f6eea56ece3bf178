"""Everything that an outcomes job reports."""

from dataclasses import replace

import numpy as np

from clusterwise.analyses.outcomes.classification import Classification
from clusterwise.analyses.outcomes.comparison import compare_outcomes
from clusterwise.analyses.outcomes.covariates import covariate_table, regress
from clusterwise.analyses.outcomes.discrepancy import discrepancies
from clusterwise.analyses.outcomes.records import outcome_records
from clusterwise.analyses.outcomes.request import Request
from clusterwise.analyses.outcomes.result import OutcomesResult
from clusterwise.analyses.outcomes.tables import contrast_table, crosstab, outcome_table
from clusterwise.analyses.outcomes.worth_it import compare_predictors
from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.progress import Progress
from clusterwise.result import Analysis

MAX_CROSS_VALIDATED = 50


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
    classification, uncertainty = _correction(request, corrected, step)
    with single_threaded_blas():  # the products are too thin to gain by its threads
        step = progress.part(0.3, 0.6, "Comparing the clusters")
        compared = compare_outcomes(request.outcomes, by, classification, step)
        outcomes = outcome_records(compared, by, request.is_profile, classification.is_corrected, uncertainty)
        if request.is_profile:
            compared.sort(key=lambda each: (not outcomes[each.measure.name].differs, -each.effect))
            outcomes = {each.measure.name: outcomes[each.measure.name] for each in compared}
        else:
            step = progress.part(0.6, 0.8, "Predicting the outcomes")
            predicted = request.outcomes[:MAX_CROSS_VALIDATED]
            for place, outcome in enumerate(predicted):
                outcomes[outcome.name].worth_it = compare_predictors(outcome, members, seed)
                step((place + 1) / len(predicted))
        step = progress.part(0.8, 1, "Relating the covariates")
        covariates = regress(request.predictors, classification, reference) if request.predictors else None
    if compared:
        is_weighted = np.ptp(classification.weights) > 0 or classification.has_repeats
        tables = {
            "outcomes": outcome_table(compared, (by and by.categories) or [], labels),
            "crosstab": crosstab(compared, labels, bool(is_weighted)),
            "contrasts": contrast_table(compared, [each.differs for each in outcomes.values()], labels),
        }
    discrepancy = None
    if covariates:
        tables["covariates"] = covariate_table(covariates, labels)
        if (distance := request.origin.distance) and members.paths is not None:
            measures = members.measures["covariates"]
            discrepancy = discrepancies(measures, members.paths, distance, classification.weights, seed, step)
    result = OutcomesResult(
        kind="outcomes",
        n_used=len(classification.labels),
        decisions=[*request.decisions, uncertainty],
        labels=labels,
        outcomes=outcomes,
        covariates=covariates,
        discrepancy=discrepancy,
    )
    return Analysis(result, tables)


def _correction(request: Request, corrected: bool, progress: Progress) -> tuple[Classification, str]:
    """The classification to use, and what its figures allow for."""
    classification = request.members.classification
    if not request.origin.has_classes:
        classification = classification.naive
    if classification.posteriors is not None and corrected and classification.can_undo_errors:
        if fitted := request.origin.fitted(request.members):
            first_step = fitted.first_step(classification.posteriors, progress)
            classification = replace(classification, first_step=first_step, own_priors=fitted.priors())
        wrong = 1 - classification.shares @ classification.errors.diagonal()
        model = (
            "and for the model being an estimate too"
            if classification.first_step
            else "but take the model as known"
        )
        return classification, (
            f"The model expects {wrong:.1%} of the members to be in the wrong cluster, and the estimates are "
            f"corrected for that. Standard errors allow for the sampling of people, {model}. The correction "
            "assumes that inside a cluster the other columns are unrelated to the clustered variables; on a "
            "continuum it overstates the differences."
        )
    if not classification.is_corrected:
        why = "No model of classes stands behind these clusters"
    elif corrected:
        why = "One class is hardly anyone's likeliest"
    else:
        why = "The figures describe the people assigned to each cluster"
    return classification.naive, (
        f"{why}, so nothing was corrected for classification error, which tends to hide differences. "
        "Standard errors come from the sampling of people alone, with each one's cluster taken as known."
    )

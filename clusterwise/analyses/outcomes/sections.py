"""What an `outcomes` job shows."""

from functools import partial

from clusterwise.analyses.outcomes import charts
from clusterwise.analyses.outcomes.result import OutcomesResult
from clusterwise.report.names import figure, listed, percent
from clusterwise.report.outline import Blocks, Cell, Chart, Finding, Section, TextTable, section
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import Cells, named, prose, text_table


def findings(subject: Subject[OutcomesResult]) -> list[Finding]:
    found = [
        Finding(
            f"{name} by cluster", [part.summary for part in (outcome, outcome.by, outcome.worth_it) if part]
        )
        for name, outcome in subject.result.outcomes.items()
    ]
    if covariates := subject.result.covariates:
        found.append(Finding("What predicts membership", [covariates.summary]))
    return found


def sections(subject: Subject[OutcomesResult]) -> list[Section]:
    return [section("outcomes", "The estimates", _estimates(subject), "Estimates")]


def methods(subject: Subject[OutcomesResult]) -> list[str]:
    result, parts = subject.result, []
    if outcomes := result.outcomes:
        is_corrected = any(outcome.correction == "bch" for outcome in outcomes.values())
        how = (
            "with the BCH correction for misclassification"
            if is_corrected
            else "taking the memberships as known"
        )
        crossed = f", and crossed with {subject.spec['by']}" if subject.spec["by"] else ""
        parts.append(
            f"We compared {listed(list(outcomes))} between the {len(result.labels or [])} {subject.spec['stage']}, "
            f"{how}{crossed}."
        )
        if folds := next((outcome.worth_it.folds for outcome in outcomes.values() if outcome.worth_it), None):
            parts.append(
                f"Prediction from the clusters was set against prediction from the variables by {folds}-fold "
                "cross-validation."
            )
    if covariates := result.covariates:
        is_corrected = covariates.correction != "none"
        how = (
            "with the three-step correction for misclassification"
            if is_corrected
            else "on the assigned clusters"
        )
        parts.append(
            f"Membership was related to {listed(list(covariates.p))} by multinomial logistic regression "
            f"{how} (n = {covariates.n:,})."
        )
    return parts


def _estimates(subject: Subject[OutcomesResult]) -> Blocks:
    if outcomes := subject.result.outcomes:
        yield Chart(
            "outcomes",
            "Outcomes by cluster",
            "A difference between clusters does not show that the clusters are real, or that they cause it.",
            partial(charts.outcomes, subject),
        )
        yield from (_outcome(subject, name) for name in outcomes)
    if subject.result.covariates and subject.result.covariates.terms:
        yield Chart(
            "covariates",
            "What predicts membership",
            "To the right of 1, the covariate makes that cluster likelier, given the other covariates.",
            partial(charts.covariates, subject),
        )
        yield _covariates(subject)


def _outcome(subject: Subject[OutcomesResult], name: str) -> TextTable:
    outcome, by, colours = (
        subject.result.outcomes[name],
        subject.spec["by"],
        subject.colours(subject.spec["stage"]),
    )
    rows: list[Cells] = []
    for row in subject.table("outcomes").filter(outcome=name).to_dicts():
        estimate, error, low, high, naive = (
            figure(row[column]) if row["category"] is None else percent(row[column], 1)
            for column in ("estimate", "standard_error", "ci_low", "ci_high", "naive")
        )
        labels = [
            named(row["cluster"], colours),
            prose(row["group"] or (by and "Everyone")),
            prose(row["category"]),
        ]
        rows.append(
            [*labels, estimate, error, f"{low} to {high}", "" if outcome.correction == "none" else naive]
        )
    heads: Cells = ["Cluster", prose(by), prose("Answer"), "Estimate", "SE", "95% interval", "Uncorrected"]
    return text_table(name, heads, rows, outcome.uncertainty)


def _covariates(subject: Subject[OutcomesResult]) -> TextTable:
    rows: list[Cells] = [
        [
            row["covariate"] + (f": {row['category']}" if row["category"] else ""),
            named(row["cluster"], subject.colours(subject.spec["stage"])),
            Cell(figure(row["coefficient"], 2), f"({figure(row['standard_error'], 2)})"),
            figure(row["odds_ratio"]),
            f"{figure(row['ci_low'])} to {figure(row['ci_high'])}",
        ]
        for row in subject.table("covariates").to_dicts()
    ]
    heads: Cells = ["Covariate", prose("Cluster"), "Log odds (SE)", "Odds ratio", "95% interval"]
    return text_table("Covariates", heads, rows, f"Against {(subject.result.labels or [''])[0]}.")

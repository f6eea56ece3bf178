"""What an `outcomes` job shows."""

from functools import partial

import polars as pl

from clusterwise.analyses.outcomes import charts
from clusterwise.analyses.outcomes.profile_table import profile_table, table_lines, telling_lines
from clusterwise.analyses.outcomes.result import OutcomesResult, reference_label
from clusterwise.core.evidence.wording import ALPHA
from clusterwise.report.charts.vega import MAX_PANELS
from clusterwise.report.names import figure, listed, p_figure, percent
from clusterwise.report.outline import MAX_ROWS, Blocks, Cell, Chart, Finding, Section, TextTable, section
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, named, prose, text_table

_MAX_SHOWN = 50
_MAX_TOLD = 4
_CORRECTIONS = {
    "two_step": "by Bakk and Kuha's two-step estimator, which holds the classes fixed",
    "three_step": "with the three-step correction for misclassification",
    "none": "on the assigned clusters",
}


def _is_profile(subject: Subject[OutcomesResult]) -> bool:
    return not subject.spec["outcomes"] and not subject.spec["covariates"]


def _singled_out(subject: Subject[OutcomesResult]) -> list[str]:
    """The outcomes that get words and a table of their own: in a profile, only those with an interaction."""
    found = subject.result.outcomes
    if not _is_profile(subject):
        return list(found)[:_MAX_SHOWN]
    interactions = {name: outcome.by.p_adjusted for name, outcome in found.items() if outcome.by}
    return [name for name, p in interactions.items() if p is not None and p <= ALPHA][:_MAX_SHOWN]


def findings(subject: Subject[OutcomesResult]) -> list[Finding]:
    result, found = subject.result, _profile_findings(subject) if _is_profile(subject) else []
    for name in _singled_out(subject):
        parts = (outcome := result.outcomes[name], outcome.by, outcome.worth_it)
        found.append(Finding(f"{name} by cluster", [part.summary for part in parts if part]))
    if result.covariates:
        found.append(Finding("What predicts membership", [result.covariates.summary]))
    if result.discrepancy:
        summaries = [each.summary for each in result.discrepancy.values()]
        found.append(Finding("What the sequences depend on", summaries))
    return found


def _profile_findings(subject: Subject[OutcomesResult]) -> list[Finding]:
    outcomes = subject.result.outcomes
    differing = [subject.worded(name) for name, outcome in outcomes.items() if outcome.differs]
    tested = f"{len(outcomes):,} columns" if len(outcomes) > 1 else "1 column"
    if not differing:
        return [
            Finding("The profile", [f"Of the {tested} profiled, none clearly differs between the clusters."])
        ]
    most = ", most of all" if len(differing) > _MAX_TOLD else ":"
    some = "" if len(differing) == len(outcomes) else f"{len(differing):,} of "
    summary = (
        f"The clusters clearly differ on {some}the {tested} profiled{most} {listed(differing[:_MAX_TOLD])}."
    )
    paragraphs, lines = [summary], table_lines(subject)
    for cluster, label in enumerate(subject.result.labels or []):
        traits = [
            f"{line.name} ({line.text(line.figures[cluster])} against {line.text(line.total)} overall)"
            for line in telling_lines(lines, cluster)[:_MAX_TOLD]
        ]
        paragraphs.append(f"“{label}” stands out on {'; '.join(traits) or 'none of them'}.")
    return [Finding("The profile", paragraphs)]


def sections(subject: Subject[OutcomesResult]) -> list[Section]:
    parts = [section("outcomes", "The estimates", _estimates(subject), "Estimates")]
    if "crosstab" in subject.analysis.tables:
        profile = section("profile", "The profile of each cluster", _profile(subject))
        parts.insert(0 if _is_profile(subject) else 1, profile)
    return parts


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
        what = listed(list(outcomes)) if len(outcomes) <= MAX_PANELS else f"{len(outcomes):,} variables"
        parts.append(
            f"We compared {what} between the {len(result.labels or [])} {subject.spec['stage']}, {how}{crossed}."
        )
        if "contrasts" in subject.analysis.tables:
            parts.append(
                "Pairs of clusters were compared with Holm's adjustment within each variable, and marked where "
                "the variable's overall test also passed at a false discovery rate of 5% (Benjamini and Hochberg)."
            )
        if folds := next((outcome.worth_it.folds for outcome in outcomes.values() if outcome.worth_it), None):
            parts.append(
                f"Prediction from the clusters was set against prediction from the variables by {folds}-fold "
                "cross-validation."
            )
    if covariates := result.covariates:
        parts.append(
            f"Membership was related to {listed(list(covariates.p))} by multinomial logistic regression "
            f"{_CORRECTIONS[covariates.correction]} (n = {covariates.n:,})."
        )
    if result.discrepancy:
        parts.append(
            "The share of the dissimilarity between sequences that each covariate explains was found by "
            "discrepancy analysis, with p from 999 permutations, or random signs where people have weights."
        )
    return parts


def _profile(subject: Subject[OutcomesResult]) -> Blocks:
    lines = table_lines(subject)
    for cluster, label in enumerate(subject.result.labels or [] if _is_profile(subject) else []):
        if telling := telling_lines(lines, cluster):
            yield Chart(
                f"cluster_{cluster + 1}",
                f"What sets “{label}” apart",
                "Only answers on which it clearly differs from another cluster are shown.",
                partial(charts.cluster_profile, subject, cluster, telling),
                in_report=cluster < MAX_PANELS,
            )
    yield profile_table(subject, lines)


def _estimates(subject: Subject[OutcomesResult]) -> Blocks:
    result = subject.result
    if result.outcomes:
        yield Chart(
            "outcomes",
            "Outcomes by cluster",
            "A difference between clusters does not show that the clusters are real, or that they cause it.",
            partial(charts.outcomes, subject),
        )
        yield from (_outcome(subject, name) for name in _singled_out(subject))
    if "contrasts" in subject.analysis.tables and not _is_profile(subject):
        yield _contrasts(subject)
    if result.covariates and result.covariates.terms:
        yield Chart(
            "covariates",
            "What predicts membership",
            "To the right of 1, the covariate makes that cluster likelier, given the other covariates.",
            partial(charts.covariates, subject),
        )
        yield _covariates(subject)
    if result.discrepancy:
        rows: list[TextCells] = [
            [
                name,
                figure(each.pseudo_f, 2),
                str(each.df),
                percent(each.r2, 1),
                p_figure(each.p),
                f"{each.n:,}",
            ]
            for name, each in result.discrepancy.items()
        ]
        heads = ["Covariate", "Pseudo-F", "df", "Explained", "p", "People"]
        yield text_table("Discrepancy analysis", heads, rows, "Each covariate is taken on its own.")


def _contrasts(subject: Subject[OutcomesResult]) -> TextTable:
    table, colours = subject.table("contrasts"), subject.colours(subject.spec["stage"])
    note = "The first cluster less the second. Holm's adjustment is within each outcome."
    if table.height > MAX_ROWS:
        table, note = (
            table.filter(pl.col("p_adjusted") <= ALPHA),
            f"{note} Only clear differences are listed.",
        )
    rows: list[TextCells] = []
    for row in table.to_dicts():
        difference, error = (
            figure(row[column]) if row["category"] is None else percent(row[column], 1)
            for column in ("difference", "se")
        )
        pair = [named(row[column], colours) for column in "ab"]
        rows.append(
            [
                row["outcome"],
                prose(row["category"]),
                *pair,
                difference,
                error,
                p_figure(row["p"]),
                p_figure(row["p_adjusted"]),
            ]
        )
    heads: TextCells = [
        "Outcome",
        *map(prose, ["Answer", "First", "Second"]),
        "Difference",
        "SE",
        "p",
        "Adjusted p",
    ]
    return text_table("Pairs of clusters", heads, rows, note)


def _outcome(subject: Subject[OutcomesResult], name: str) -> TextTable:
    outcome, by, colours = (
        subject.result.outcomes[name],
        subject.spec["by"],
        subject.colours(subject.spec["stage"]),
    )
    rows: list[TextCells] = []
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
    heads: TextCells = [
        "Cluster",
        prose(by),
        prose("Answer"),
        "Estimate",
        "SE",
        "95% interval",
        "Uncorrected",
    ]
    return text_table(name, heads, rows, outcome.uncertainty)


def _covariates(subject: Subject[OutcomesResult]) -> TextTable:
    rows: list[TextCells] = [
        [
            row["covariate"] + (f": {row['category']}" if row["category"] else ""),
            named(row["cluster"], subject.colours(subject.spec["stage"])),
            Cell(figure(row["coefficient"], 2), f"({figure(row['standard_error'], 2)})"),
            figure(row["odds_ratio"]),
            f"{figure(row['ci_low'])} to {figure(row['ci_high'])}",
        ]
        for row in subject.table("covariates").to_dicts()
    ]
    heads: TextCells = ["Covariate", prose("Cluster"), "Log odds (SE)", "Odds ratio", "95% interval"]
    return text_table("Covariates", heads, rows, f"Against {reference_label(subject.result)}.")

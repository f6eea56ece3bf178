"""Tell the user what the preparation decided, and what in the data should worry them."""

from collections import defaultdict

import numpy as np

from clusterwise.core.prepare.basis import default_basis
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.prepare.exclusions import counted
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.prepare.reliability import reliability_warnings, scale_reliabilities
from clusterwise.core.prepare.sample import grouping_column
from clusterwise.table.table import Table

NEAR_DUPLICATE = 0.95
MIN_ROWS_PER_VARIABLE = 5


def role_decisions(data: DataOptions) -> list[str]:
    decisions = [f"The id is {data.id!r}." if data.id else "There is no id column, so ids are row numbers."]
    if data.time:
        decisions.append(f"The time is {data.time!r}.")
    for name, columns in data.repeated.items():
        decisions.append(
            f"{name!r} is measured at {len(columns)} times, from {columns[0]!r} to {columns[-1]!r}."
        )
    if columns := data.sequence_columns or []:
        decisions.append(
            f"The states are in the {len(columns)} columns from {columns[0]!r} to {columns[-1]!r}."
        )
    if data.weight:
        decisions.append(f"Weighted by {data.weight!r}, rescaled to sum to the number in use.")
        decisions.append("Shares, means and fit are weighted. Sizes and counts are not.")
    else:
        decisions.append("Not weighted.")
    if data.frequency:
        decisions.append(f"Counted each row as many times as {data.frequency!r} says.")
    return decisions


def role_warnings(table: Table, data: DataOptions) -> list[str]:
    if data.weight or (unused := table.usual("weight")) in (None, data.frequency, *(data.variables or [])):
        return []
    return [
        f"The result is unweighted, although the data has {unused!r}. To weight by it, name it in data.weight."
    ]


def preparation_decisions(prepared: Prepared, needs: Needs) -> list[str]:
    data, sample = prepared.data, prepared.sample
    decisions = []
    basis = default_basis(prepared.table, data, needs.takes_categories, needs.covariates)
    if data.variables == basis.variables:
        decisions.append(f"The variables are {basis.kind or 'the scales'}: {', '.join(basis.variables)}.")
        twins = [c.name for c in prepared.table.columns if f"{c.name}_z" in prepared.preparation.names]
        if twins:
            decisions.append(f"Used the _z versions of {', '.join(twins)}, and not those too.")
        decisions += _left_out(prepared)
    if sample.constant:
        decisions.append(f"Left out as constant or empty: {', '.join(sample.constant)}.")
    reliabilities = scale_reliabilities(prepared)
    for variable in sample.variables:
        decisions += [
            f"Reverse-coded {item.column.name!r} as {item.reversed_from:g} less the answer."
            for item in variable.items
            if item.reversed_from is not None
        ]
        if variable.name in data.scales:
            items = ", ".join(data.scales[variable.name])
            alpha = reliabilities[variable.name].alpha
            agreement = "" if alpha is None else f" Cronbach's α is {alpha:.2f}."
            decisions.append(
                f"{variable.name!r} is the mean of {items}, where at least half are answered.{agreement}"
            )
    decisions += _two_valued(prepared)
    if categorical := [variable.name for variable in sample.variables if variable.categories]:
        decisions.append(f"Treated as categories: {', '.join(categorical)}.")
    if sample.covariates:
        against = [
            f"{v.name} is compared with {v.categories[0]!r}"
            for v in sample.covariates.variables
            if v.categories
        ]
        decisions.append(
            "; ".join([f"Membership is predicted by {', '.join(sample.covariates.names)}", *against]) + "."
        )
    if len(categorical) < len(sample.variables):
        decisions.append(_standardizing(data, needs))
    if n_missing := int(np.isnan(prepared.raw).sum()):
        within = f" within {data.time!r}" if data.time else ""
        handling = (
            f"filled with the median{within}"
            if data.missing == "median"
            else "left empty; every observed cell is used"
        )
        decisions.append(f"{counted(n_missing, 'missing cell')} {handling}.")
    return decisions + sample.rows.decisions()


def _two_valued(prepared: Prepared) -> list[str]:
    by_levels = defaultdict(list)
    for reading in (item.column for variable in prepared.sample.variables for item in variable.items):
        if reading.type != prepared.table.column(reading.name).type:
            by_levels[tuple(reading.levels or [])].append(reading.name)
    return [
        f"Counted {no!r} as 0 and {yes!r} as 1 in {', '.join(names)}."
        for (no, yes), names in by_levels.items()
    ]


def _left_out(prepared: Prepared) -> list[str]:
    data, table = prepared.data, prepared.table
    used = {data.id, data.time, data.weight, grouping_column(data), *(data.variables or [])}
    used.update([data.frequency, *(prepared.sample.covariates.names if prepared.sample.covariates else [])])
    used.update(item for items in data.scales.values() for item in items)
    unused = {c.name: c for c in table.columns if c.n_valid and not {c.name, f"{c.name}_z"} & used}
    questions = [q.name for q in table.questions if used.isdisjoint(q.columns)]
    for question in table.questions:
        for name in [question.name, *(question.columns if question.name in questions else [])]:
            unused.pop(name, None)

    def answers(*types: str) -> list[str]:
        return [name for name, column in unused.items() if column.role == "answer" and column.type in types]

    return [
        f"Left out as {what}: {', '.join(names)}.{mend}"
        for what, names, mend in (
            ("other questions", questions, " To cluster one, give its name in data.variables."),
            ("single answers", answers("number", "ordinal"), ""),
            ("descriptors", [name for name, column in unused.items() if column.role == "descriptor"], ""),
            ("categories", answers("category"), " To use one whose words have an order, give its `levels`."),
            ("text", answers("text"), ""),
        )
        if names
    ]


def _standardizing(data: DataOptions, needs: Needs) -> str:
    if by := grouping_column(data):
        return f"Standardized each variable within {by!r} to mean 0 and sample SD 1."
    return {
        "global": "Standardized each variable to mean 0 and sample SD 1.",
        "range": "Rescaled each variable to run from 0 to 1.",
        "person": "Standardized each row on the mean and sample SD of its own answers.",
        "none": "Did not standardize"
        + ("." if needs.standardizes else f": {needs.name} takes values as they are."),
    }[str(data.standardize)]


def data_warnings(prepared: Prepared) -> list[str]:
    n, d = prepared.values.shape
    warnings = reliability_warnings(scale_reliabilities(prepared)) + _near_duplicates(prepared)
    if n < MIN_ROWS_PER_VARIABLE * d:
        warnings.append(
            f"A sample of {counted(n, 'row')} is too small for {counted(d, 'variable')}, unless groups are far "
            "apart. Use fewer variables, or combine items into scales."
        )
    dropped = prepared.sample.rows.counts().get("missing values", 0)
    if dropped > 0.1 * (n + dropped):
        warnings.append(
            f"{dropped / (n + dropped):.0%} of the rows were left out for missing values. lpa, lca and the gower "
            "distance can use them."
        )
    if n_empty := int(np.isnan(prepared.raw).all(axis=1).sum()):
        warnings.append(
            f"{counted(n_empty, 'row')} had no answers at all, and the median stands in for every one."
        )
    return warnings


def _near_duplicates(prepared: Prepared) -> list[str]:
    ordered = [j for j, variable in enumerate(prepared.sample.variables) if not variable.is_nominal]
    values = prepared.standardized[:: 1 + len(prepared.values) // 2000, ordered]
    observed, filled = (~np.isnan(values)).astype(np.float64), np.nan_to_num(values)
    with np.errstate(invalid="ignore", divide="ignore"):  # correlations over the rows that hold both
        pairs, sums = observed.T @ observed, filled.T @ observed
        squares = (filled**2).T @ observed - sums**2 / pairs
        r = (filled.T @ filled - sums * sums.T / pairs) / np.sqrt(squares * squares.T)
    names = [prepared.preparation.names[j] for j in ordered]
    return [
        f"{names[a]!r} and {names[b]!r} are near-duplicates (r = {r[a, b]:.2f}), so what they measure counts twice."
        for a, b in np.argwhere(np.triu((np.abs(r) >= NEAR_DUPLICATE) & (pairs >= 10), 1))[:10]
    ]

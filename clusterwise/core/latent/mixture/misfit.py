"""How far the answers are from what a mixture expects: over whole patterns, and pair by pair."""

import math

import numpy as np
import polars as pl
from scipy.special import logsumexp

from clusterwise.core.latent.mixture.model import FiniteMixture
from clusterwise.core.latent.parameters import log_densities
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.numerics.sorting import distinct_rows
from clusterwise.core.numerics.threads import spans
from clusterwise.core.space import Space
from clusterwise.types import Array

MAX_CELLS_AT_ONCE = 1_000_000


def goodness_of_fit(space: Space, rule: MixtureRule, n_parameters: int) -> dict[str, float]:
    """For categorical variables, over the rows that answer them all, as poLCA has them.

    G² = 2 Σ O ln(O / E), and χ² = Σ (O − E)² / E, in which the patterns that nobody gave add their E.
    """
    complete = ~np.isnan(space.items).any(axis=1)
    if not complete.any():
        return {}
    patterns, observed = space.items[complete], space.weights[complete]
    if space.covariates is not None:
        found = distinct_rows(patterns, observed)
        patterns, observed = patterns[found.rows], np.bincount(found.item_of_row, observed)
    joint = log_densities(rule.arrays, patterns, rule.n_levels) + np.log(rule.shares)
    log_ratios = np.log(observed / observed.sum()) - logsumexp(joint, axis=1)
    with np.errstate(over="ignore"):
        chi_squared = float(observed @ np.expm1(log_ratios))
    return {
        "g_squared": max(2 * float(observed @ log_ratios), 0.0),
        "chi_squared": max(chi_squared, 0.0),
        "df": min(space.n_rows, math.prod(rule.n_levels) - 1) - n_parameters,
    }


def residual_table(
    model: FiniteMixture, rule: MixtureRule, posteriors: Array, names: list[str], efficiency: float
) -> pl.DataFrame:
    """Bivariate residuals (Vermunt and Magidson, 2005) of a diagonal model, the largest first.

    Over the rows that hold both variables, with a category as 0/1 columns x, it is Σ D² / V for each degree of
    freedom, where D = Σ w Σ_c z_c (x_a − m_ca)(x_b − m_cb) and V = Σ w Σ_c z_c v_ca v_cb. Here v is a variance or
    a probability. That is Pearson's χ² for two categories, and n r² for two numbers. `efficiency` is the effective
    n over n.
    """
    data, (_, means, covariances, probabilities) = model.emissions.data, rule.arrays
    levels = np.array(rule.n_levels)
    order = np.argsort(levels > 0, kind="stable")
    widths = np.maximum(levels[order], 1)
    centres, spreads = (
        np.hstack([means - data.centre, probabilities]),
        np.hstack([covariances[..., 0], probabilities]),
    )
    width, has_gaps = centres.shape[1], np.isnan(data.numbers).any() or (data.categories < 0).any()
    # Without gaps, one column of ones says for every variable that it was answered.
    mark_of = np.arange(len(levels)).repeat(widths) if has_gaps else np.zeros(width, np.int64)
    n_marks = mark_of[-1] + 1
    products, sums = np.zeros((width, width)), np.zeros((rule.k, width + n_marks, n_marks))
    for rows in spans(len(data), 1 + MAX_CELLS_AT_ONCE // width):
        numbers, categories, weights = data.numbers[rows], data.categories[rows], data.weights[rows, None]
        indicators = np.zeros((len(weights), probabilities.shape[1] + 1))
        np.put_along_axis(indicators, categories, 1, axis=1)
        marks = np.hstack([numbers == numbers, categories >= 0]) if has_gaps else np.ones_like(weights)
        columns = np.hstack([np.where(numbers == numbers, numbers, 0), indicators[:, :-1], marks])
        rooted = columns[:, :width] * np.sqrt(weights)
        products += rooted.T @ rooted
        for c in range(rule.k):
            sums[c] += columns.T @ (marks * (weights * posteriors[rows, c : c + 1]))
    expected = np.zeros_like(products)
    for own, m, v in zip(sums, centres, spreads, strict=True):
        pairs, cross = own[width:][np.ix_(mark_of, mark_of)], own[:width, mark_of] * m
        products += pairs * np.outer(m, m) - cross - cross.T
        expected += pairs * np.outer(v, v)
    cells, firsts = products**2 / np.where(expected > 0, expected, np.nan), widths.cumsum() - widths
    totals = np.add.reduceat(np.add.reduceat(cells, firsts, axis=0), firsts, axis=1)
    df, place = np.maximum(widths - 1, 1), np.argsort(order)
    a, b = np.triu_indices(len(levels), 1)
    residuals = (efficiency * totals / np.outer(df, df))[place[a], place[b]]
    variables = pl.Series(names)
    table = pl.DataFrame({"a": variables[a], "b": variables[b], "residual": residuals}, nan_to_null=True)
    return table.sort("residual", descending=True, nulls_last=True, maintain_order=True)

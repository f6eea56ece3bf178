"""How well the items of a scale agree: Cronbach's α, and the items that run against the rest."""

import numpy as np

from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.prepare.variables import TableCells
from clusterwise.types import Array, Figure, Record

MIN_ALPHA = 0.6


class ScaleReliability(Record):
    items: list[str]
    alpha: Figure
    """Cronbach's α, from each pair of items over the people who answered both. Null for one item."""
    item_rest: dict[str, Figure]
    """Each item's correlation with the sum of the others."""
    against: list[str]
    """The items that run against the rest. Reversing them would make all agree."""


def scale_reliabilities(prepared: Prepared) -> dict[str, ScaleReliability]:
    cells, found = TableCells(prepared.table), {}
    for variable in prepared.sample.variables:
        if variable.name in prepared.data.scales:
            answers = np.column_stack([item.read(cells)[prepared.used] for item in variable.items])
            names = [item.column.name for item in variable.items]
            found[variable.name] = reliability(
                names, _pairwise_covariance(answers, prepared.weights), len(answers)
            )
    return found


def _pairwise_covariance(answers: Array, weights: Array) -> Array:
    observed, filled = ~np.isnan(answers), np.nan_to_num(answers)
    weighted = observed * weights[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        totals, sums = weighted.T @ observed, filled.T @ weighted
        return ((filled * weights[:, None]).T @ filled - sums * sums.T / totals) / (totals - 1)


def reliability(names: list[str], covariance: Array, n_rows: int) -> ScaleReliability:
    """α = k / (k − 1) × (1 − Σ variances / variance of the sum)."""
    k, variances, total = len(names), np.diag(covariance), covariance.sum()
    with_rest = covariance.sum(axis=1) - variances
    with np.errstate(invalid="ignore", divide="ignore"):
        alpha = np.float64(k) / (k - 1) * (1 - variances.sum() / total)
        item_rest = with_rest / np.sqrt(variances * (total - variances - 2 * with_rest))
        correlations = np.nan_to_num(covariance / np.sqrt(np.outer(variances, variances)))
    return ScaleReliability(
        items=names,
        alpha=alpha,
        item_rest=dict(zip(names, item_rest, strict=True)),
        against=[
            name for name, opposes in zip(names, _opposed(correlations, n_rows), strict=True) if opposes
        ],
    )


def _opposed(correlations: Array, n_rows: int) -> Array:
    """The smaller side of the first principal component, where its correlation with the other is past chance."""
    loadings = np.linalg.eigh(correlations)[1][:, -1]
    is_minority = loadings * loadings[0] < 0
    is_minority = ~is_minority if 2 * is_minority.sum() > len(loadings) else is_minority
    return is_minority & (correlations[:, ~is_minority].mean(axis=1) < -3 / np.sqrt(n_rows))


def reliability_warnings(scales: dict[str, ScaleReliability]) -> list[str]:
    warnings = []
    for name, scale in scales.items():
        if scale.against:
            warnings.append(
                f"In the scale {name!r}, {', '.join(map(repr, scale.against))} "
                f"{'run' if len(scale.against) > 1 else 'runs'} against the other items, so they cancel out. "
                "List an item that is worded the other way round in data.reverse."
            )
        elif scale.alpha is not None and scale.alpha < MIN_ALPHA:
            warnings.append(
                f"The items of the scale {name!r} agree little (Cronbach's α = {scale.alpha:.2f})."
            )
    return warnings

"""The tables `outcomes`, `contrasts` and `crosstab`."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from clusterwise.analyses.outcomes.comparison import Comparison
from clusterwise.analyses.outcomes.means import Cells
from clusterwise.analyses.outcomes.significance import holm
from clusterwise.core.evidence.wording import ALPHA
from clusterwise.core.fitting.clustering import label_series
from clusterwise.types import Array

CROSSTAB_HEADS = ("variable", "category", "statistic", "Total")


def _texts(name: str, values: list[str | None] | list[str]) -> pl.Series:
    return pl.Series(name, values, pl.String)


def _figures(name: str, parts: list[Array]) -> pl.Series:
    return pl.Series(name, np.concatenate([part.ravel() for part in parts]), nan_to_null=True)


def outcome_table(comparisons: list[Comparison], groups: list[str], labels: list[str]) -> pl.DataFrame:
    parts: list[Cells] = [cells for each in comparisons for cells in (each.cells, each.grouped) if cells]
    everyone: Sequence[str | None] = [None]
    keys = [
        (cells.outcome.name, group, cluster, category)
        for cells in parts
        for group in (groups if len(cells.naive) > 1 else everyone)
        for cluster in range(len(labels))
        for category in cells.outcome.answers
    ]
    outcome, group, cluster, category = map(list, zip(*keys, strict=True))
    columns = [cells.columns() for cells in parts]
    return pl.DataFrame(
        [
            _texts("outcome", outcome),
            _texts("group", group),
            label_series("cluster", np.array(cluster), labels),
            _texts("category", category),
            *(_figures(name, [each[name] for each in columns]) for name in columns[0]),
        ]
    )


def contrast_table(comparisons: list[Comparison], differ: list[bool], labels: list[str]) -> pl.DataFrame:
    """`differ` says for each outcome whether the clusters differ on it at all, which a mark needs."""
    a, b = np.triu_indices(len(labels), 1)
    lines = [line for each in comparisons for line in each.lines]
    adjusted = [_adjusted(each) for each in comparisons]
    marked = [(p <= ALPHA) & does for p, does in zip(adjusted, differ, strict=True)]
    line_of_row = np.arange(len(lines)).repeat(len(a))
    return pl.DataFrame(
        [
            _texts("outcome", [each.name for each in comparisons for _ in each.lines])[line_of_row],
            _texts("category", [line.category for line in lines])[line_of_row],
            label_series("a", np.tile(a, len(lines)), labels),
            label_series("b", np.tile(b, len(lines)), labels),
            _figures("difference", [line.differences for line in lines]),
            _figures("se", [line.errors for line in lines]),
            _figures("p", [line.p for line in lines]),
            _figures("p_adjusted", adjusted),
            _figures("marked", marked),
        ]
    )


def _adjusted(comparison: Comparison) -> Array:
    p = [line.p for line in comparison.lines]
    if comparison.cells.outcome.width == 2:  # the second category repeats the first's tests
        return np.tile(holm(p[0]), 2)
    return holm(np.concatenate(p))


def crosstab(comparisons: list[Comparison], labels: list[str], is_weighted: bool) -> pl.DataFrame:
    rows = [(each.name, *row) for each in comparisons for row in _crosstab_rows(each, is_weighted)]
    variable, category, statistic, figures = map(list, zip(*rows, strict=True))
    names = ["Total", *labels]
    return pl.DataFrame(
        [
            _texts("variable", variable),
            _texts("category", category),
            _texts("statistic", statistic),
            *(_figures(name, [column]) for name, column in zip(names, np.array(figures).T, strict=True)),
        ]
    )


def _crosstab_rows(comparison: Comparison, is_weighted: bool) -> Iterator[tuple[str | None, str, Array]]:
    cells = comparison.cells
    yield None, "base", np.append(cells.counts.sum(), cells.counts).astype(np.float64)
    if is_weighted:
        yield None, "effective_base", np.append(cells.all_people, cells.people)
    for line in comparison.lines:
        figures = np.append(line.total, line.estimates)
        yield line.category, line.statistic, figures
        # A ratio of means says nothing where values can be negative.
        if line.total > 0 and (line.statistic != "mean" or cells.outcome.ends[0] >= 0):
            yield line.category, "index", 100 * figures / line.total

"""The tables `outcomes`, `contrasts` and `crosstab`."""

import numpy as np
import polars as pl

from clusterwise.analyses.outcomes.comparison import CONTRASTS, ComparedOutcome
from clusterwise.analyses.outcomes.means import FIGURES
from clusterwise.core.evidence.wording import ALPHA
from clusterwise.core.fitting.clustering import label_series
from clusterwise.types import Array

CROSSTAB_HEADS = ("variable", "category", "statistic", "Total")


def _texts(names: tuple[str, ...], rows: list[tuple[str | None, ...]]) -> list[pl.Series]:
    return [pl.Series(name, own, pl.String) for name, own in zip(names, zip(*rows, strict=True), strict=True)]


def _figures(names: tuple[str, ...], columns: Array) -> list[pl.Series]:
    return [pl.Series(name, own, nan_to_null=True) for name, own in zip(names, columns, strict=True)]


def outcome_table(compared: list[ComparedOutcome], groups: list[str], labels: list[str]) -> pl.DataFrame:
    keys: list[tuple[str | None, ...]] = []
    clusters, figures = [], []
    for each in compared:
        name, answers = each.measure.name, each.measure.answers
        figures += [own.figures.reshape(len(FIGURES), -1) for own in (each.overall, each.grouped) if own]
        for group in (None, *groups):
            keys += [(name, group, answer) for answer in answers] * len(labels)
            clusters += [cluster for cluster in range(len(labels)) for _ in answers]
    table = pl.DataFrame(
        [*_texts(("outcome", "group", "category"), keys), *_figures(FIGURES, np.hstack(figures))]
    )
    return table.insert_column(2, label_series("cluster", np.array(clusters), labels))


def contrast_table(compared: list[ComparedOutcome], differ: list[bool], labels: list[str]) -> pl.DataFrame:
    """`differ` says for each outcome whether the clusters differ on it at all, which a mark needs."""
    a, b = np.triu_indices(len(labels), 1)
    keys: list[tuple[str | None, ...]] = [
        (each.measure.name, category) for each in compared for _, category in each.lines
    ]
    figures = np.concatenate([each.contrasts for each in compared], axis=1)
    marked = (figures[-1] <= ALPHA) & np.repeat(differ, [len(each.lines) for each in compared])[:, None]
    line_of_row = np.arange(len(keys)).repeat(len(a))
    return pl.DataFrame(
        [
            *(texts[line_of_row] for texts in _texts(("outcome", "category"), keys)),
            label_series("a", np.tile(a, len(keys)), labels),
            label_series("b", np.tile(b, len(keys)), labels),
            *_figures(CONTRASTS, figures.reshape(len(CONTRASTS), -1)),
            pl.Series("marked", marked.ravel()),
        ]
    )


def crosstab(compared: list[ComparedOutcome], labels: list[str], is_weighted: bool) -> pl.DataFrame:
    keys: list[tuple[str | None, ...]] = []
    rows, bases = [], ["base", "effective_base"] if is_weighted else ["base"]
    for each in compared:
        name = each.measure.name
        keys += [(name, None, base) for base in bases]
        rows += each.bases[: len(bases)].tolist()
        for (statistic, category), figures in zip(each.lines, each.line_figures.tolist(), strict=True):
            keys.append((name, category, statistic))
            rows.append(figures)
            # A ratio of means says nothing where values can be negative.
            if figures[0] > 0 and (statistic != "mean" or each.measure.ends[0] >= 0):
                keys.append((name, category, "index"))
                rows.append([100 * figure / figures[0] for figure in figures])
    *heads, total = CROSSTAB_HEADS
    return pl.DataFrame([*_texts(tuple(heads), keys), *_figures((total, *labels), np.array(rows).T)])

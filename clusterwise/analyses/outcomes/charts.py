"""Outcomes and covariates, with their uncertainty."""

import polars as pl

from clusterwise.analyses.outcomes.result import OutcomesResult
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, category, layer, number, plot
from clusterwise.report.colours import MUTED
from clusterwise.report.subject import Subject


def _intervals(
    subject: Subject, rows: pl.DataFrame, x: VegaSpec, title: str, columns: int, *under: VegaSpec
) -> VegaSpec:
    labels = [label for label in subject.result.labels or [] if label in rows["cluster"].cast(pl.String)]
    y = category("cluster", labels, room=110, grid=True)
    colour = vega.colour("cluster", subject.colours(subject.spec["stage"]), legend=False)
    return plot(
        *under,
        layer(
            {"type": "rule", "strokeWidth": 2.5}, x=at("ci_low"), x2={"field": "ci_high"}, y=y, color=colour
        ),
        layer({"type": "circle", "size": 90, "opacity": 1, "tooltip": True}, x=x, y=y, color=colour),
        rows=rows,
        width=vega.panel_width(columns, min(110, vega.room_for(labels)) + 8),
        height=28 * len(labels),
        title=title,
    )


def outcomes(subject: Subject[OutcomesResult]) -> Drawing:
    table, found = subject.table("outcomes"), subject.result.outcomes or {}
    parts = table.partition_by("outcome", "group", "category", as_dict=True)
    columns, views = min(len(parts), 2), []
    is_corrected = any(outcome.correction != "none" for outcome in found.values())
    for (outcome, group, answer), rows in list(parts.items())[: vega.MAX_PANELS]:
        # One scale for all of an outcome's panels, so that they can be compared.
        ends = (
            table.filter(outcome=outcome).select("ci_low", "ci_high", "naive").unpivot()["value"].drop_nans()
        )
        scale = {"domain": [ends.min(), ends.max()]} if ends.count() else {}
        x = number(
            "estimate", None, scale | {"nice": True}, tickCount=5, **({"format": "%"} if answer else {})
        )
        tick = {"type": "tick", "color": MUTED, "size": 18, "thickness": 1.5}
        naive = [layer(tick, x=at("naive"), y=vega.words("cluster"))] * is_corrected
        title = f"{outcome}{f': {answer}' if answer else ''}{f' ({group})' if group else ''}"
        figures = rows.select("cluster", "estimate", "ci_low", "ci_high", "naive")
        views.append(_intervals(subject, figures, x, title, columns, *naive))
    note = vega.sentences(
        "Estimates with 95% intervals.",
        "They are corrected for misclassification; grey ticks are not." * is_corrected,
        vega.some_of(len(views), len(parts), "panels"),
    )
    return Drawing(vega.panels(views, columns), note)


def covariates(subject: Subject) -> Drawing:
    figures = pl.col("odds_ratio", "ci_low", "ci_high")
    table = subject.table("covariates").with_columns(figures.clip(1e-3, 1e3))
    parts = table.partition_by("covariate", "category", as_dict=True)
    columns, x = (
        min(len(parts), 2),
        number(
            "odds_ratio",
            "Odds ratio",
            {"type": "log", "nice": False, "padding": 12},
            tickCount=4,
            format="~g",
        ),
    )
    views = [
        _intervals(
            subject,
            rows.select("cluster", figures),
            x,
            f"{name}: {answer}" if answer else name,
            columns,
            vega.guide("x", 1),
        )
        for (name, answer), rows in list(parts.items())[: vega.MAX_PANELS]
    ]
    first = (subject.result.labels or [""])[0]
    note = f"The odds of each cluster against {vega.shortened(first, 40)}, with 95% intervals."
    return Drawing(
        vega.panels(views, columns), vega.sentences(note, vega.some_of(len(views), len(parts), "terms"))
    )

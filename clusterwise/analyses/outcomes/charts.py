"""Outcomes and covariates, with their uncertainty."""

import polars as pl

from clusterwise.analyses.outcomes.covariates import INTERCEPT
from clusterwise.analyses.outcomes.profile_table import ProfileLine
from clusterwise.analyses.outcomes.result import OutcomesResult, reference_label
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, category, layer, number, plot
from clusterwise.report.colours import MUTED
from clusterwise.report.subject import Subject

_MAX_LINES = 12


def _intervals(
    subject: Subject, rows: pl.DataFrame, x: VegaSpec, title: str, columns: int, *under: VegaSpec
) -> VegaSpec:
    labels = [label for label in subject.result.labels or [] if label in rows["cluster"].cast(pl.String)]
    y = category("cluster", labels, room=110, grid=True)
    colour = vega.colour("cluster", subject.colours(subject.spec["stage"]), legend=False)
    return plot(
        *under,
        *vega.dots_with_intervals(x, y, colour),
        rows=rows,
        width=vega.panel_width(columns, min(110, vega.room_for(labels)) + 8),
        height=28 * len(labels),
        title=title,
    )


def outcomes(subject: Subject[OutcomesResult]) -> Drawing:
    table, found = subject.table("outcomes"), subject.result.outcomes or {}
    n_parts = table.select("outcome", "group", "category").n_unique()
    table = table.filter(pl.col("outcome").is_in(list(found)[: vega.MAX_PANELS]))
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
        "They are corrected for misclassification; grey ticks are not." if is_corrected else "",
        vega.some_of(len(views), n_parts, "panels"),
    )
    return Drawing(vega.panels(views, columns), note)


def covariates(subject: Subject[OutcomesResult]) -> Drawing:
    figures = pl.col("odds_ratio", "ci_low", "ci_high")
    table = subject.table("covariates").filter(pl.col("covariate") != INTERCEPT)
    table = table.with_columns(figures.clip(1e-3, 1e3))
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
    reference = vega.shortened(reference_label(subject.result), 40)
    note = f"The odds of each cluster against {reference}, with 95% intervals."
    return Drawing(
        vega.panels(views, columns), vega.sentences(note, vega.some_of(len(views), len(parts), "terms"))
    )


def cluster_profile(subject: Subject[OutcomesResult], cluster: int, telling: list[ProfileLine]) -> Drawing:
    shown = sorted(telling[:_MAX_LINES], key=lambda line: -line.departure(cluster))
    names = vega.distinct(line.name for line in shown)
    rows = [
        {
            "name": name,
            "departure": line.departure(cluster),
            "zero": 0,
            "text": f"{line.text(line.figures[cluster])} against {line.text(line.total)}",
        }
        for name, line in zip(names, shown, strict=True)
    ]
    reach = max(1.0, *(abs(line.departure(cluster)) for line in shown))
    x = number("departure", "Standard deviations from everyone", {"domain": [-reach, reach], "nice": True})
    y, label = category("name", names), (subject.result.labels or [])[cluster]
    bar = {"type": "bar", "size": 16, "color": subject.colours(subject.spec["stage"])[label]}
    # Each bar's figures stand on the side of the axis that it leaves free.
    texts = [
        layer(
            {"type": "text", "align": align, "dx": -6 * sign},
            [row for row, line in zip(rows, shown, strict=True) if sign * line.departure(cluster) > 0],
            x=at("zero"),
            y=y,
            text=vega.words(),
        )
        for sign, align in ((1, "right"), (-1, "left"))
    ]
    view = plot(
        layer(bar, x=x, y=y),
        vega.guide("x", 0, dashed=False),
        *texts,
        rows=rows,
        width=vega.WIDTH + 30 - vega.room_for(names),
        height=26 * len(rows),
    )
    more = (
        f"The {len(shown)} largest of {len(telling)} clear differences." if len(telling) > len(shown) else ""
    )
    return Drawing(view, vega.sentences("This cluster's figure against everyone's.", more))

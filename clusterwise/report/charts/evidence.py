"""The data beside simulated data that has no clusters."""

import numpy as np
import polars as pl

from clusterwise.core.evidence.wording import p_text
from clusterwise.report.charts import vega
from clusterwise.report.charts.sample import dot
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, layer, number, plot
from clusterwise.report.colours import GREY, INK
from clusterwise.report.subject import Subject, staged
from clusterwise.types import Stage

_MAX_POINTS = 700


def twin(subject: Subject) -> Drawing:
    table = subject.table("twin_sample")
    colour = vega.colour("state", subject.colours("states"))
    x, y = (
        number(
            field,
            f"Principal component {n}",
            {"domain": vega.extent(table[field].to_numpy()), "nice": False},
            tickCount=5,
        )
        for n, field in enumerate("xy", 1)
    )
    views, n_shown = [], 0
    for source, title in (("data", "Your data"), ("twin", "A twin with no clusters, cut the same way")):
        rows = table.filter(source=source).select("x", "y", "state")
        rows = rows.sample(min(rows.height, _MAX_POINTS), shuffle=True, seed=0)
        marks, n_shown = layer(dot(rows.height), x=x, y=y, color=colour), rows.height
        views.append(plot(marks, rows=rows, width=vega.panel_width(2), height=280, title=title))
    sampled = f"A sample of {n_shown:,} rows of each." if n_shown < (subject.result.n_used or 0) else ""
    return Drawing(vega.panels(views, 2), sampled)


def null_distribution(subject: Subject, stage: Stage) -> Drawing:
    table, evidence = subject.table(staged(stage, "null_distribution")), subject.solution(stage).evidence
    assert evidence and evidence.test
    test = evidence.test
    width = vega.panel_width(2)
    views = [
        _against(table, "gap", f"Is there a gap? {p_text(test.p_gap)}", "Depth of the deepest valley", width),
        _against(
            table,
            "score",
            f"Is there any structure? {p_text(test.p)}",
            "How well it divides into groups",
            width,
        ),
    ]
    return Drawing(vega.panels(views, 2), f"Grey bars count {test.twins} twins that have no clusters.")


def markov_distribution(subject: Subject) -> Drawing:
    evidence = subject.solution("trajectories").evidence
    assert evidence and evidence.markov
    test = evidence.markov
    title = f"Do the sequences group more than the chains? {p_text(test.p)}"
    view = _against(
        subject.table("markov_distribution"), "score", title, "How well they divide into groups", vega.WIDTH
    )
    note = (
        f"Grey bars count {test.chains} simulated sets, in which each state depends only on the one before."
    )
    return Drawing(vega.panels([view], 1), note)


def _against(table: pl.DataFrame, column: str, title: str, axis: str, width: float) -> VegaSpec:
    """A histogram of the simulated values, and a line at the data's."""
    table = table.filter(pl.col(column).is_finite())
    is_data, (low, high) = table["source"] == "data", vega.extent(table[column].to_numpy())
    counts, edges = np.histogram(table[column].filter(~is_data), min(40, table.height // 2), (low, high))
    bars = pl.DataFrame({"from": edges[:-1], "to": edges[1:], "count": counts}).filter(pl.col("count") > 0)
    own = table.filter(is_data).select(at=column, text=pl.lit("Your data"))
    on_right = (own["at"] > (low + high) / 2).all()
    name = {"align": "right", "dx": -6} if on_right else {"align": "left", "dx": 6}
    x = number("from", axis, {"domain": [low, high], "nice": False}, grid=False, tickCount=5) | {
        "bin": "binned"
    }
    y = number("count", None, {"domain": [0, 1.15 * int(counts.max(initial=1))]}, tickCount=3)
    return plot(
        layer({"type": "bar", "color": GREY, "binSpacing": 0.6}, bars, x=x, x2={"field": "to"}, y=y),
        layer({"type": "rule", "color": INK, "strokeWidth": 2}, own, x=at("at")),
        layer({"type": "text", "y": 6, "fontWeight": "bold"} | name, own, x=at("at"), text=vega.words()),
        width=width,
        height=170,
        title=title,
    )

"""Each variable's answers, by state."""

import numpy as np
import polars as pl

from clusterwise.report.charts import vega
from clusterwise.report.charts.sample import ChartSample, telling_note, telling_variables
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, layer, number, plot
from clusterwise.report.subject import Subject
from clusterwise.report.variables import labelled_points, titles
from clusterwise.types import Array

_BINS = 20


def histograms(subject: Subject) -> Drawing:
    rows, variables = ChartSample.of(subject), subject.states_model.preparation.variables
    shown = sorted(telling_variables(subject, 9))
    columns = min(len(shown), 2 if len(shown) == 4 else 3)
    width, values = vega.panel_width(columns, 34), rows.matrix("value")
    colour, names = vega.colour("state", subject.colours("states")), titles(subject)
    y = number("share", None, {"zero": True}, format="%", tickCount=3)

    def histogram(j: int) -> VegaSpec:
        points, own = labelled_points(variables[j]), values[:, j]
        if points and np.isin(own[~np.isnan(own)], list(points)).all():
            own = np.where(np.isnan(own), np.nan, np.searchsorted(list(points), own))
        else:
            points = {}
        answers = vega.distinct(variables[j].categories or points.values())[:_BINS]
        edges = np.arange(len(answers) + 1) - 0.5 if answers else _edges(own)
        bars = _bars(rows, own, edges)
        if points:
            codes = pl.Series(list(points), dtype=pl.Float64).gather(bars["bin"])
            bars = bars.with_columns(**{"from": codes - 0.5, "to": codes + 0.5})
        if answers:
            bars = bars.with_columns(answer=pl.Series(answers).gather(bars["bin"]))
            crowded = vega.room_for(answers) * len(answers) > width
            tilt = {"labelAngle": -35 * crowded, "labelFontSize": 11}
            position = {"x": vega.category("answer", answers, 90, **tilt)}
        else:
            whole = {"tickMinStep": 1} if edges[1] - edges[0] == 1 else {}
            x = number("from", None, {"nice": False}, grid=False, tickCount=4, **whole)
            position = {"x": x | {"bin": "binned"}, "x2": {"field": "to"}}
        marks = layer({"type": "bar", "binSpacing": 0.6}, y=y, color=colour, order=at("order"), **position)
        return plot(marks, rows=bars.drop("bin"), width=width, height=110, title=names[variables[j].name])

    note = vega.sentences(telling_note(len(shown), len(variables)), rows.note)
    return Drawing(vega.panels([histogram(j) for j in shown], columns), note)


def _edges(values: Array) -> Array:
    """Whole numbers get bins of a whole width, so that no bin holds more possible answers than another."""
    seen = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
    low, high = seen.min(), seen.max()
    if low == high or (seen == seen.round()).all():
        step = np.ceil((high - low + 1) / _BINS)
        return low - 0.5 + step * np.arange(np.ceil((high - low + 1) / step) + 1)
    return np.linspace(low, np.nextafter(high, np.inf), _BINS + 1)


def _bars(rows: ChartSample, values: Array, edges: Array) -> pl.DataFrame:
    bins = pl.Series("bin", np.searchsorted(edges, values, side="right") - 1)
    counted = rows.frame.select("state", "weight", bins).filter(bins.is_between(0, len(edges) - 2))
    bars = counted.group_by("state", "bin").agg(share=pl.col("weight").sum() / counted["weight"].sum())
    bars = bars.sort("bin", "state")
    ends = {"from": pl.Series(edges).gather(bars["bin"]), "to": pl.Series(edges).gather(bars["bin"] + 1)}
    return bars.with_columns(**ends, order=pl.col("state").to_physical())

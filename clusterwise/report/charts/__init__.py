"""Charts of a result, as Vega-Lite specs, SVG or PNG."""

from collections.abc import Collection
from typing import Literal

from clusterwise.analyses.analysis import Result
from clusterwise.errors import NotFoundError
from clusterwise.report.charts import pictures, vega
from clusterwise.report.charts.catalogue import CHARTS, Chart, Group
from clusterwise.report.charts.vega import Spec, Units
from clusterwise.report.subject import Subject

__all__ = ["Chart", "ChartFormat", "Group", "Units", "chart_file", "chart_named", "chart_spec", "charts_for"]

ChartFormat = Literal["json", "svg", "png"]


def charts_for(result: Result, tables: Collection[str]) -> list[Chart]:
    return [chart for chart in CHARTS if chart.suits(result, tables)]


def chart_named(name: str, result: Result, tables: Collection[str]) -> Chart:
    charts = {chart.name: chart for chart in charts_for(result, tables)}
    if name not in charts:
        raise NotFoundError(f"This job has no chart {name!r}. It has: {', '.join(charts) or 'none'}.")
    return charts[name]


def chart_spec(subject: Subject, chart: Chart, units: Units = "standardized") -> Spec:
    drawing = chart.drawing(subject, units)
    return vega.document(drawing, chart.caption) | {"title": vega.heading(chart.title, drawing.note)}


def chart_file(subject: Subject, name: str, format: ChartFormat, units: Units) -> bytes:
    spec = chart_spec(subject, chart_named(name, subject.result, subject.analysis.tables.keys()), units)
    if format == "png":
        return pictures.png(spec)
    return (pictures.svg(spec) if format == "svg" else vega.as_json(spec)).encode()

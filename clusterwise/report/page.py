"""The report: one HTML file that needs nothing else."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from clusterwise.report.charts import pictures, vega
from clusterwise.report.outline import Chart, Outline


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("clusterwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")


def _figure(chart: Chart) -> tuple[str, Markup]:
    """The chart's note, and its SVG, in which Vega has escaped the text."""
    drawing = chart.drawing()
    return drawing.note, Markup(pictures.svg(vega.document(drawing, chart.caption)))


def report_file(outline: Outline) -> bytes:
    return _template().render(outline=outline.abridged(), draw=_figure).encode()

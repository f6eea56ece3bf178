"""The report: one HTML file that needs nothing else."""

from dataclasses import replace
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from clusterwise.core.numerics.threads import parallel_map
from clusterwise.report.charts import pictures, vega
from clusterwise.report.labels import text_width
from clusterwise.report.outline import Chart, Outline, TextTable

_PRINTED_WIDTH, _PRINTED_SIZE, _PADDING = 670, 11.5, 18
"""In pixels: an A4 page inside its margins, a table's letters, and the space between its columns."""
_MIN_PROSE, _MAX_WORD = 100, 140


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


def _across_pages(table: TextTable) -> list[TextTable]:
    """As many tables as it takes for each to fit a printed page. Each repeats the columns that name the rows."""

    def least_width(j: int) -> float:
        cells, head = [row.cells[j] for row in table.rows], table.columns[j]
        widest = max(text_width(f"{cell.text} {cell.aside}", _PRINTED_SIZE) for cell in cells)
        if head.is_prose or j == 0:
            return min(widest, _MIN_PROSE) + 2 * _PADDING
        word = max((text_width(word, _PRINTED_SIZE) for word in head.text.split()), default=0)
        return max(widest, min(word, _MAX_WORD)) + _PADDING

    widths = [least_width(j) for j in range(len(table.columns))]
    n_keys = 2 if len(widths) > 2 and table.columns[1].is_prose else 1
    parts: list[list[int]] = [[]]
    for j in range(n_keys, len(widths)):
        if parts[-1] and sum(widths[i] for i in (*range(n_keys), *parts[-1], j)) > _PRINTED_WIDTH:
            parts.append([])
        parts[-1].append(j)

    def only(columns: list[int], number: int) -> TextTable:
        return replace(
            table,
            title=f"{table.title or 'The table'}, continued" if number else table.title,
            columns=[table.columns[j] for j in columns],
            rows=[replace(row, cells=[row.cells[j] for j in columns]) for row in table.rows],
            note=table.note if number == len(parts) - 1 else "",
        )

    return [only([*range(n_keys), *part], number) for number, part in enumerate(parts)]


def report_file(outline: Outline) -> bytes:
    charts = [chart for _, chart in outline.charts() if chart.in_report]
    figures = dict(zip(map(id, charts), parallel_map(_figure, charts), strict=True))
    return (
        _template()
        .render(outline=outline.abridged(), draw=lambda chart: figures[id(chart)], across_pages=_across_pages)
        .encode()
    )

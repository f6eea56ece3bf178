"""A chart as a Vega-Lite spec, SVG or PNG."""

import re
from typing import Literal

from clusterwise.report.charts import engine
from clusterwise.report.charts.vega import Units, VegaSpec, as_json, document, heading
from clusterwise.report.outline import Chart

ChartFormat = Literal["json", "svg", "png"]

_TAG = re.compile(r"<(?:path|g|line|text) [^>]*>")
_SPARE_DIGITS = re.compile(r"(\.\d\d)\d+(?![\de])")
_UNSEEN = re.compile(
    r'<path class="(?:back|fore)ground"[^>]*>| (?:pointer-events|role|aria-[a-z]+|class)="[^"<>]*"(?=[^<>]*>)'
)
_JSON_ESCAPE = re.compile(r"(\\[bf]|\\u00[01].|[\ufffe\uffff])|\\.")
_WIDE = re.compile("[\U00010000-\U0010ffff\ue000-\uf8ff]")
_PRIVATE_USE = 0xE000


def svg(spec: VegaSpec) -> str:
    """Without the digits and hooks that only an interactive view needs, which are half of its size."""
    # A character that XML forbids makes vl-convert abort the whole process.
    text = _JSON_ESCAPE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], as_json(spec))
    # It also fails where Vega cuts a label through an emoji, so each has a one-unit stand-in meanwhile.
    wide = sorted(set(_WIDE.findall(text)))
    stand_ins = {ord(letter): _PRIVATE_USE + place for place, letter in enumerate(wide)}
    drawn = engine.to_svg(text.translate(stand_ins) if wide else text)
    drawn = _TAG.sub(lambda tag: _SPARE_DIGITS.sub(r"\1", tag[0]), _UNSEEN.sub("", drawn))
    return drawn.translate({stand_in: letter for letter, stand_in in stand_ins.items()}) if wide else drawn


def png(spec: VegaSpec) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg(spec), scale=2)


def chart_file(chart: Chart, format: ChartFormat, units: Units) -> bytes:
    drawing = chart.drawing(units)
    spec = document(drawing, chart.caption) | {"title": heading(chart.title, drawing.note)}
    if format == "png":
        return png(spec)
    return (svg(spec) if format == "svg" else as_json(spec)).encode()

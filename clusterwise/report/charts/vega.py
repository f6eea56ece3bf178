"""The pieces that every Vega-Lite spec is built from.

Users' text goes only into data values, scale domains and titles. Vega-Lite would parse it as a field name,
and run it as an expression.
"""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from clusterwise.report.charts.engine import VERSION
from clusterwise.report.colours import FAINT, GREY, INK, MUTED, Palette
from clusterwise.report.labels import fitted, text_width, wrapped
from clusterwise.types import Array

VegaSpec = dict[str, Any]
Units = Literal["standardized", "original"]

WIDTH = 660
"""Of a plot that has a chart to itself, without its axes."""
MAX_PANELS = 12
_LINE = 12
"""The height of a label's line."""

_INHERITED = re.compile(
    r'"(constructor|to(?:Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|__\w+__)"'
)
_CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "aria": False,
    "padding": 12,
    "view": {"stroke": None},
    "concat": {"spacing": 22},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 12,
        "subtitleColor": MUTED,
        "offset": 8,
        "lineHeight": 14,
    },
    "axis": {
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelPadding": 4,
        "labelLimit": 0,
        "labelLineHeight": _LINE,
        "titleColor": MUTED,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": FAINT,
        "domainColor": GREY,
        "tickColor": GREY,
        "tickSize": 4,
    },
    "axisY": {"domain": False, "ticks": False, "labelPadding": 8},
    "axisYQuantitative": {"labelFlush": True},
    "legend": {
        "orient": "top",
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 0,
        "columnPadding": 16,
        "rowPadding": 4,
        "symbolOpacity": 1,
        "symbolSize": 110,
        "offset": 12,
    },
    "text": {"color": INK, "fontSize": 11},
}


@dataclass(frozen=True)
class Drawing:
    view: VegaSpec
    note: str = ""
    """What is shown, where it is not everything."""


def document(drawing: Drawing, description: str) -> VegaSpec:
    schema = f"https://vega.github.io/schema/vega-lite/v{VERSION[0]}.json"
    params: list[VegaSpec] = []
    view = _with_labels(drawing.view, "", params)
    return {"$schema": schema, "description": description, "config": _CONFIG, **view} | (
        {"params": params} if params else {}
    )


@dataclass(frozen=True)
class LabelLines:
    """Stands for a `labelExpr` that shows these lines for these values."""

    values: list[Any]
    lines: list[list[str]]


def _with_labels(part: Any, channel: str, params: list[VegaSpec]) -> Any:
    """Each set of labels becomes a parameter, which is data, and an expression that looks there."""
    if isinstance(part, list):
        return [_with_labels(each, channel, params) for each in part]
    if not isinstance(part, dict):
        return part
    if not isinstance(labels := part.get("labelExpr"), LabelLines):
        return {
            name: each
            if name == "data"
            else _with_labels(each, name if name in ("x", "y") else channel, params)
            for name, each in part.items()
        }
    value = {"values": labels.values, "lines": labels.lines}
    if not (name := next((param["name"] for param in params if param["value"] == value), None)):
        params.append({"name": (name := f"labels_{len(params)}"), "value": value})
    lines, most = f"{name}.lines[indexof({name}.values, datum.value)]", max(map(len, labels.lines))
    # Further lines run downwards, whichever side the axis is on.
    if channel == "y" and most > 1:
        part = part | {
            "labelOffset": {"condition": {"test": f"length({lines}) > 1", "value": -_LINE / 2}, "value": 0}
        }
    if part.get("orient") == "top" and channel == "x":
        part = part | {"labelPadding": 8 + _LINE * (most - 1)}
    return part | {"labelExpr": lines}


def labelled(names: list[str], width: float, max_lines: int, size: float = 12) -> VegaSpec:
    """What an axis or a legend needs to keep its labels within a width; nothing if they fit."""
    if all(text_width(name, size) <= width for name in names):
        return {}
    return {"labelExpr": LabelLines(names, fitted(names, width, max_lines, size))}


def as_json(spec: VegaSpec) -> str:
    """Vega keeps groups in plain objects, so a name that every JavaScript object has gets a space after it."""
    text = json.dumps(spec, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return _INHERITED.sub(r'"\1 "', text)


def heading(title: str, note: str) -> VegaSpec:
    style = {"fontSize": 15, "subtitleFontSize": 11.5, "subtitlePadding": 5, "offset": 14}
    return {"text": title, **style} | ({"subtitle": textwrap.wrap(note, 125)} if note else {})


def data(rows: pl.DataFrame | Iterable[dict[str, Any]]) -> VegaSpec:
    records = rows.to_dicts() if isinstance(rows, pl.DataFrame) else rows
    return {"values": [{name: _plain(value) for name, value in row.items()} for row in records]}


def _plain(value: Any) -> Any:
    """Short numbers, and no NaN, which JSON lacks."""
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    return round(value, 4) if abs(value) >= 1 else float(f"{value:.4g}")


def layer(
    mark: str | VegaSpec, rows: pl.DataFrame | Iterable[VegaSpec] | None = None, /, **encoding: VegaSpec
) -> VegaSpec:
    """With no rows of its own, it draws those of its plot."""
    return {"mark": mark, "encoding": encoding} | ({} if rows is None else {"data": data(rows)})


def plot(
    *layers: VegaSpec,
    rows: pl.DataFrame | Iterable[VegaSpec] | None = None,
    width: float = WIDTH,
    height: float = 300,
    title: str | None = None,
) -> VegaSpec:
    view: VegaSpec = {"width": round(width), "height": round(height), "layer": list(layers)}
    if rows is not None:
        view["data"] = data(rows)
    if title:
        view["title"] = {"text": _title_lines(title, width), "frame": "group"}
    return view


def _title_lines(title: str, width: float) -> str | list[str]:
    lines = wrapped(title, width, 3, 13)  # bold letters are a twelfth wider
    return lines if len(lines) > 1 else lines[0]


def panels(views: Sequence[VegaSpec], columns: int) -> VegaSpec:
    return {"concat": list(views), "columns": columns}


def panel_width(columns: int, axis: float = 40) -> float:
    """So that the row is about as wide as a single plot; `axis` is the room that each one's labels take."""
    return (WIDTH + 40 + 22) / columns - 22 - axis


def number(field: str, title: str | None = None, scale: VegaSpec | None = None, **axis: Any) -> VegaSpec:
    axis = {"title": title, "tickCount": 6} | axis
    return {"field": field, "type": "quantitative", "axis": axis, "scale": {"zero": False} | (scale or {})}


def extent(values: Array) -> list[float]:
    """A domain with a little room at either end."""
    seen = values[np.isfinite(values)]
    low, high = (seen.min(), seen.max()) if len(seen) else (0, 0)
    margin = 0.04 * (high - low) or 1
    return [float(low - margin), float(high + margin)]


def unmarked(field: str, low: float, high: float) -> VegaSpec:
    """A position with no axis."""
    scale = {"domain": [low, high], "nice": False, "zero": False}
    return {"field": field, "type": "quantitative", "axis": None, "scale": scale}


def at(field: str) -> VegaSpec:
    """A position on the scale that another layer sets up, or the far end of a mark."""
    return {"field": field, "type": "quantitative"}


def category(field: str, names: list[str], room: float = 230, **axis: Any) -> VegaSpec:
    n_lines = 1 if axis.get("labelAngle") else 4 if axis.get("orient") == "top" else 2
    style = {"labelColor": INK, "labelFontSize": 12, "labelAngle": 0} | labelled(names, room, n_lines)
    return {
        "field": field,
        "type": "nominal",
        "scale": {"domain": names},
        "axis": {"title": None} | style | axis,
    }


def room_for(names: Iterable[str]) -> float:
    """The width that these take as the labels of a vertical axis."""
    return min(230, max(map(text_width, names), default=0))


def keyed(field: str, looks: dict[str, Any], legend: bool = True, **style: Any) -> VegaSpec:
    """A colour, shape or opacity for each name."""
    columns = max(1, int(WIDTH // (max(map(text_width, looks), default=0) + 36)))
    key = {"title": None, "columns": min(columns, len(looks)), "symbolLimit": 40} | style
    key |= labelled(list(looks), WIDTH - 30, 1)
    scale = {"domain": list(looks), "range": list(looks.values())}
    return {"field": field, "type": "nominal", "scale": scale, "legend": key if legend else None}


def colour(field: str, colours: Palette, legend: bool = True) -> VegaSpec:
    return keyed(field, colours, legend, symbolType="circle", symbolStrokeWidth=0)


def literal(field: str) -> VegaSpec:
    """The field holds the colour, size or angle itself."""
    return {"field": field, "type": "nominal", "scale": None, "legend": None}


def words(field: str = "text") -> VegaSpec:
    return {"field": field, "type": "nominal"}


def guide(channel: Literal["x", "y"], value: float, dashed: bool = True) -> VegaSpec:
    mark = {"type": "rule", "color": MUTED} | ({"strokeDash": [4, 3]} if dashed else {})
    return layer(mark, [{"at": value}], **{channel: at("at")})


def dots_with_intervals(x: VegaSpec, y: VegaSpec, colour: VegaSpec) -> list[VegaSpec]:
    """The rows have `ci_low` and `ci_high`."""
    return [
        layer(
            {"type": "rule", "strokeWidth": 2.5}, x=at("ci_low"), x2={"field": "ci_high"}, y=y, color=colour
        ),
        layer({"type": "circle", "size": 90, "opacity": 1, "tooltip": True}, x=x, y=y, color=colour),
    ]


def shortened(text: str, length: int) -> str:
    """Cut in the middle, as survey questions often differ only at the end."""
    half = (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"


def distinct(names: Iterable[str], length: int = 200) -> list[str]:
    """Shortened names that still differ from each other, as a scale would merge equal ones."""
    short: dict[str, None] = {}
    for name in names:
        label = shortened(name, length)
        while label in short:
            label += " "
        short[label] = None
    return list(short)


def some_of(shown: int, total: int, things: str) -> str:
    return f"The first {shown} of {total:,} {things}." if shown < total else ""


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))

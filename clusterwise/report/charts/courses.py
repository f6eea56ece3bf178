"""What a model of change over time estimates: growth curves, and chances of moving between states."""

from functools import partial

import numpy as np
import polars as pl

from clusterwise.core.stages.trajectories.curves_model import CurvesModel
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, category, layer, number, plot
from clusterwise.report.colours import SLATE, blend, ink_on
from clusterwise.report.names import percent
from clusterwise.report.outline import Blocks, Chart
from clusterwise.report.subject import Subject, staged
from clusterwise.types import Stage

_MAX_VARIABLES = 4
_MAX_CURVES = 6
_MILLISECONDS_A_DAY = 86_400_000
_MAX_STATES = 12
_NEVER, _ALWAYS = "#f7f7f7", SLATE


def curve_charts(subject: Subject, stage: Stage, curves: pl.DataFrame) -> Blocks:
    yield Chart(
        "trajectory_curves",
        "The curve of each trajectory",
        "Where people's own lines fill the space between two curves, these are a cut through one population.",
        partial(_growth_curves, subject, curves),
    )


def transition_charts(subject: Subject, stage: Stage, estimates: pl.DataFrame) -> Blocks:
    moves = estimates.filter(parameter="transition").cast({pl.Enum: pl.String})
    if not moves.height:
        return
    if stage == "states":
        moves = moves.select(pl.format("From {}", "category"), "state", "with", "estimate")
    else:
        channel = pl.when(moves["variable"].n_unique() > 1).then("variable")
        moves = moves.select(
            pl.concat_str("state", channel, separator=": ", ignore_nulls=True), "category", "with", "estimate"
        )
    moves.columns = ["panel", "from", "to", "estimate"]
    yield Chart(
        staged(stage, "transitions"),
        "Moves between the hidden states" if stage == "states" else "Moves between states in each trajectory",
        "Read along a row for the model's chances of being in each state one step later.",
        partial(_transition_matrices, moves),
    )


def _growth_curves(subject: Subject, curves: pl.DataFrame) -> Drawing:
    """For each variable: all curves together, then each over the lines of its own people."""
    lines, model = subject.table("trajectory_lines"), subject.analysis.models["trajectories"]
    assert isinstance(model, CurvesModel) and model.layout.time
    clock = model.layout.time
    axis = number("time", clock.name, {"nice": False}, grid=False, format="~r")
    if clock.type == "datetime":
        curves, lines = (
            table.with_columns(pl.col("time") * _MILLISECONDS_A_DAY) for table in (curves, lines)
        )
        axis = {
            "field": "time",
            "type": "temporal",
            "scale": {"type": "utc"},
            "axis": {"title": None, "grid": False, "tickCount": 4},
        }
    elif np.ptp(curves["time"].to_numpy()) >= 2:
        axis["axis"]["tickMinStep"] = 1
    labels, variables = subject.solution("trajectories").labels, subject.result.variables
    colours = {label: subject.colours("trajectories")[label] for label in labels}
    look = {"x": axis, "color": vega.colour("trajectory", colours)}
    shown, views = labels[:_MAX_CURVES], []
    columns = 2 if len(shown) in (2, 4) else 3
    for variable in variables[:_MAX_VARIABLES]:
        fitted, seen = (table.filter(variable=variable) for table in (curves, lines))
        seen = seen.select("trajectory", "time", "value", person=pl.col("id").rle_id())
        domain = vega.extent(np.append(seen["value"], fitted["estimate"]))
        each = [
            _curves(
                fitted.filter(trajectory=label), seen.filter(trajectory=label), look, domain, columns, label
            )
            for label in shown
        ]
        views += [_curves(fitted, seen.clear(), look, None, 1, variable), vega.panels(each, columns)]
    note = vega.sentences(
        "Bands are 95% intervals for the mean. Thin lines are a sample of each trajectory's people.",
        vega.some_of(_MAX_VARIABLES, len(variables), "variables"),
        vega.some_of(_MAX_CURVES, len(labels), "trajectories have their own panel"),
    )
    return Drawing(vega.panels(views, 1), note)


def _curves(
    fitted: pl.DataFrame,
    seen: pl.DataFrame,
    look: VegaSpec,
    domain: list[float] | None,
    columns: int,
    title: str,
) -> VegaSpec:
    y = number("estimate", None, {"domain": domain, "nice": False} if domain else None)
    thin = {"type": "line", "strokeWidth": 0.7, "opacity": 0.25, "clip": True}
    return plot(
        layer(thin, seen, y=at("value"), detail=vega.words("person"), **look),
        layer(
            {"type": "area", "opacity": 0.3, "clip": True}, y=at("ci_low"), y2={"field": "ci_high"}, **look
        ),
        layer({"type": "line", "strokeWidth": 3}, y=y, **look),
        rows=fitted.drop("variable", "se"),
        width=vega.panel_width(columns),
        height=260 if columns == 1 else 170,
        title=title,
    )


def _transition_matrices(moves: pl.DataFrame) -> Drawing:
    """`moves` has `panel`, `from`, `to` and `estimate`. A panel is a class, or a time."""
    titles, states = (moves[name].unique(maintain_order=True).to_list() for name in ("panel", "from"))
    shown, room = states[:_MAX_STATES], vega.room_for(vega.distinct(states, 18))
    names = dict(zip(shown, vega.distinct(shown, 18), strict=True))
    columns = min(len(titles), max(1, int((vega.WIDTH + 60) // (room + 30 + 40 * len(shown)))))
    step = min(70, vega.panel_width(columns, room + 10) / len(shown))
    x = category(
        "to", list(names.values()), title="To", domain=False, ticks=False, labelAngle=-40 * (room > step)
    )
    y = category("from", list(names.values()), title="From")
    views = []
    for title in titles[: vega.MAX_PANELS]:
        cells = [
            {
                "from": names[origin],
                "to": names[target],
                "text": percent(chance),
                "fill": fill,
                "ink": ink_on(fill),
            }
            for _, origin, target, chance in moves.filter(pl.col("panel").eq_missing(title)).iter_rows()
            if origin in names and target in names
            for fill in [blend(_NEVER, _ALWAYS, chance)]
        ]
        views.append(
            plot(
                layer(
                    {"type": "rect", "stroke": "white", "strokeWidth": 2}, x=x, y=y, fill=vega.literal("fill")
                ),
                layer(
                    {"type": "text", "fontSize": 12}, x=x, y=y, text=vega.words(), fill=vega.literal("ink")
                ),
                rows=cells,
                width=step * len(shown),
                height=30 * len(shown),
                title=title,
            )
        )
    note = vega.sentences(
        vega.some_of(_MAX_STATES, len(states), "states"),
        vega.some_of(vega.MAX_PANELS, len(titles), "matrices"),
    )
    return Drawing(vega.panels(views, columns), note)

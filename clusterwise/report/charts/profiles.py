"""What the states are like: profile lines and the heatmap."""

import polars as pl

from clusterwise.report.charts import vega
from clusterwise.report.charts.sample import telling_note, telling_variables
from clusterwise.report.charts.vega import Drawing, Units, VegaSpec, at, category, layer, number, plot
from clusterwise.report.colours import SLATE, Palette, blend, ink_on
from clusterwise.report.estimates import best_profiles, has_estimated_profiles
from clusterwise.report.names import decimals_for, figure, percent
from clusterwise.report.subject import Subject
from clusterwise.report.variables import scale_key, titles

_MAX_VARIABLES = 30
_MAX_ANSWERS = 60
_LOW, _HIGH, _NEUTRAL, _SHARE = "#8c510a", "#542788", "#f7f7f7", SLATE


def _parts(subject: Subject, units: Units) -> tuple[pl.DataFrame, pl.DataFrame, str]:
    """The means and the shares of answers, each with a `name` for its line; and a note."""
    names = [subject.result.variables[place] for place in telling_variables(subject, _MAX_VARIABLES)]
    table = best_profiles(subject).filter(pl.col("variable").is_in(names))
    table = table.with_columns(pl.col("variable").replace(titles(subject)))
    prefix = "z_" if units == "standardized" else ""
    figures = {name: pl.col(prefix + name) for name in ("mean", "ci_low", "ci_high")}
    means = table.filter(pl.col("category").is_null()).select("state", "z_mean", name="variable", **figures)
    answer, each = pl.col("category"), "variable"
    intervals = ["ci_low", "ci_high"] if has_estimated_profiles(subject) else []
    # Of two answers, the second says it all. One line joins such questions, and any other has its own.
    has_many = answer.n_unique().over(each) != 2
    shares = (
        table.with_columns(line=pl.when(has_many).then(each))
        .filter(answer.is_not_null() & (has_many | (answer == answer.last().over(each))))
        .select("state", "share", "line", *intervals, name=pl.format("{}: {}", "variable", "category"))
    )
    note = telling_note(len(names), len(subject.result.variables))
    note = vega.sentences(note, scale_key(subject, in_codes=units == "original"))
    if has_estimated_profiles(subject):
        note = vega.sentences("The model's estimates.", note)
    return _shortened(means), _shortened(shares), vega.sentences(note, _answers_note(shares))


def _answers_note(shares: pl.DataFrame) -> str:
    return vega.some_of(_MAX_ANSWERS, shares["name"].n_unique(), "answers")


def _shortened(rows: pl.DataFrame) -> pl.DataFrame:
    names = _names(rows)[:_MAX_ANSWERS]
    short = pl.col("name").replace_strict(names, vega.distinct(names), default=None, return_dtype=pl.String)
    return rows.with_columns(short).drop_nulls("name").with_row_index("order")


def _names(rows: pl.DataFrame) -> list[str]:
    return rows["name"].unique(maintain_order=True).to_list()


def _state_colours(subject: Subject) -> Palette:
    colours = subject.colours("states")
    return {label: colours[label] for label in subject.solution("states").labels}


def profile_lines(subject: Subject, units: Units) -> Drawing:
    means, shares, note = _parts(subject, units)
    colour, views = vega.colour("state", _state_colours(subject)), []
    if units == "original" and not _on_one_scale(means):
        views = [_own_axis(rows, colour, _names(means)) for rows in means.partition_by("name")]
    elif means.height:
        title = "Mean, in standard deviations from the average" if units == "standardized" else "Mean"
        views = [_lines(means, number("mean", title), colour, centred=units == "standardized")]
    if shares.height:
        axis = number(
            "share", "Share giving the answer", {"domain": [-0.02, 1.02], "nice": False}, format="%"
        )
        # Several states are often at 0% or 100% together, so each gets a lane of its own.
        labels = subject.solution("states").labels
        lanes = {"field": "state", "scale": {"domain": labels, "paddingOuter": len(labels)}}
        views.append(_lines(shares, axis, colour) | {"encoding": {"yOffset": lanes}})
    return Drawing(vega.panels(views, 1) | {"spacing": 8 if len(views) > 2 else 22}, note)


def _on_one_scale(means: pl.DataFrame) -> bool:
    """Whether a common axis leaves room to see the differences in at least the typical variable."""
    spread = pl.col("mean").max() - pl.col("mean").min()
    if not means.height:
        return True
    return (means.group_by("name").agg(spread)["mean"].quantile(0.25) or 0) >= 0.2 * means.select(
        spread
    ).item()


def _marks(x: VegaSpec, y: VegaSpec, colour: VegaSpec, intervals: bool) -> list[VegaSpec]:
    interval = {"type": "rule", "strokeWidth": 5, "opacity": 0.35}
    return [
        *([layer(interval, x=at("ci_low"), x2={"field": "ci_high"}, y=y, color=colour)] if intervals else []),
        layer({"type": "circle", "size": 75, "opacity": 1, "tooltip": True}, x=x, y=y, color=colour),
    ]


def _lines(rows: pl.DataFrame, x: VegaSpec, colour: VegaSpec, centred: bool = False) -> VegaSpec:
    names = _names(rows)
    y = category("name", names, grid=True)
    apart = {"detail": {"field": "line", "type": "nominal"}} if "line" in rows else {}
    return plot(
        *([vega.guide("x", 0)] if centred else []),
        layer({"type": "line", "strokeWidth": 2}, x=x, y=y, color=colour, order=at("order"), **apart),
        *_marks(x, y, colour, "ci_low" in rows),
        rows=rows.drop("z_mean", strict=False),
        width=vega.WIDTH + 30 - vega.room_for(names),
        height=len(names) * min(52, max(_row_height(names), 320 / len(names))),
    )


def _row_height(names: list[str]) -> int:
    """Long names take two lines."""
    return 22 if vega.room_for(names) < 230 else 28


def _own_axis(rows: pl.DataFrame, colour: VegaSpec, names: list[str]) -> VegaSpec:
    marks = _marks(number("mean", grid=False), category("name", _names(rows)), colour, True)
    return plot(*marks, rows=rows, width=vega.WIDTH + 30 - vega.room_for(names), height=24)


def heatmap(subject: Subject, units: Units) -> Drawing:
    means, shares, note = _parts(subject, units)
    places = {name: decimals_for(rows["mean"]) for (name,), rows in means.group_by("name")}
    cells = [
        (
            row,
            figure(row["mean"], 2 if units == "standardized" else places[row["name"]]),
            _diverging(row["z_mean"] or 0),
        )
        for row in means.to_dicts()
    ]
    cells += [
        (row, percent(row["share"]), blend(_NEUTRAL, _SHARE, row["share"] or 0)) for row in shares.to_dicts()
    ]
    names, labels = _names(means) + _names(shares), subject.solution("states").labels
    step = max(46, min(130, (vega.WIDTH + 30 - vega.room_for(names)) / len(labels)))
    x = category("state", labels, orient="top", domain=False, ticks=False, room=step - 6, labelPadding=8)
    y = category("name", names)
    rows = [
        {"state": row["state"], "name": row["name"], "text": text, "fill": fill, "ink": ink_on(fill)}
        for row, text, fill in cells
    ]
    view = plot(
        layer({"type": "rect", "stroke": "white", "strokeWidth": 2}, x=x, y=y, fill=vega.literal("fill")),
        layer({"type": "text", "fontSize": 12}, x=x, y=y, text=vega.words(), fill=vega.literal("ink")),
        rows=rows,
        width=step * len(labels),
        height=len(names) * (30 if len(names) <= 12 else _row_height(names)),
    )
    what = "Means in standard deviations" if units == "standardized" else "Means in original units"
    key = f"{what}: purple is above the average, and brown below." if means.height else ""
    return Drawing(
        view, vega.sentences(key, "Percentages are shares of each state." if shares.height else "", note)
    )


def _diverging(z: float) -> str:
    return blend(_NEUTRAL, _HIGH if z > 0 else _LOW, min(abs(z) / 2, 1))

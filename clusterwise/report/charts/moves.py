"""How people move between states: alluvial flows and the transition network."""

from itertools import count

import numpy as np
import polars as pl

from clusterwise.core.panel.sequences import ENDED
from clusterwise.report.charts import vega
from clusterwise.report.charts.sequences import (
    person_weights,
    spread_positions,
    state_colours,
    time_axis,
    trajectories_of,
)
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, layer, plot
from clusterwise.report.colours import MUTED, ink_on
from clusterwise.report.labels import fitted, text_width
from clusterwise.report.names import listed, percent
from clusterwise.report.subject import Subject
from clusterwise.result import sequence_codes
from clusterwise.types import Array

_MAX_TIMES = 8
_MAX_RIBBONS = 40
"""Between two times."""
_HALF_BAR = 0.06
_MAX_NODES = 10
_MAX_ARROWS = 16
_NETWORK = np.array([vega.WIDTH + 40, 420])


def flows(subject: Subject) -> Drawing:
    found = trajectories_of(subject)
    positions, states, colours = (
        spread_positions(len(found.times), _MAX_TIMES),
        found.states,
        state_colours(subject),
    )
    codes = sequence_codes(subject.table("sequences"), positions)
    if n_left := np.count_nonzero(codes[:, -1] == ENDED):
        left = next(name for name in (f"(left{'.' * n})" for n in count()) if name not in states)
        codes, states, colours = codes + 1, [left, *states], {left: MUTED} | colours
    n_states = len(states)
    weights = person_weights(subject)
    weights = weights / weights.sum()
    totals = np.array([np.bincount(column, weights, n_states) for column in codes.T])
    spaced = totals + (totals > 0) * 0.12 / n_states
    floors = spaced.cumsum(axis=1) - spaced
    bars = [
        {
            "state": states[state],
            "x": step - _HALF_BAR,
            "x2": step + _HALF_BAR,
            "low": low,
            "high": low + total,
        }
        for step, state in np.argwhere(totals).tolist()
        for low, total in [(floors[step, state], totals[step, state])]
    ]
    ribbons, is_cut = [], False
    for step in range(len(positions) - 1):
        moves = pl.DataFrame({"from": codes[:, step], "to": codes[:, step + 1], "share": weights})
        moves = moves.group_by("from", "to").sum().sort("from", "to")
        is_cut |= moves.height > _MAX_RIBBONS
        ribbons += _ribbons(step, moves, floors, states)
    times, colour = (
        [found.times[position] for position in positions],
        vega.colour("state", colours),
    )
    place = {
        "x": time_axis("x", times, vega.WIDTH, 0.1) | {"stack": None},
        "y": vega.unmarked("low", 0, float((floors + totals).max())),
        "y2": {"field": "high"},
        "color": colour,
    }
    area = {"type": "area", "interpolate": "basis", "opacity": 0.4}
    view = plot(
        layer(area, ribbons, detail=vega.words("ribbon"), **place),
        layer("rect", bars, x2={"field": "x2"}, **place),
        width=vega.WIDTH + 30,
        height=340,
    )
    note = vega.sentences(
        f"At {len(times)} of the {len(found.times):,} times." if len(times) < len(found.times) else "",
        "A ribbon has the colour of the state that it leaves.",
        f"{n_left:,} of the {len(codes):,} people left before the end." if n_left else "",
        "The thinnest are left out." if is_cut else "",
    )
    return Drawing(view, note)


def _ribbons(step: int, moves: pl.DataFrame, floors: Array, states: list[str]) -> list[VegaSpec]:
    below = pl.col("share").cum_sum() - pl.col("share")
    moves = moves.with_columns(leaves=below.over("from"), arrives=below.over("to"))
    points = []
    for source, target, share, leaves, arrives in moves.sort("share").tail(_MAX_RIBBONS).iter_rows():
        start, end = floors[step, source] + leaves, floors[step + 1, target] + arrives
        points += [
            {
                "ribbon": f"{step} {source} {target}",
                "state": states[source],
                "x": step + x,
                "low": y,
                "high": y + share,
            }
            for x, y in ((_HALF_BAR, start), (0.4, start), (0.6, end), (1 - _HALF_BAR, end))
        ]
    return points


def transition_network(subject: Subject) -> Drawing:
    colours, everyone = state_colours(subject), pl.col("trajectory").is_null()
    visited = subject.table("mean_time").filter(everyone, pl.col("share") > 0)
    shares = dict(visited.top_k(_MAX_NODES, by="share").sort("state").select("state", "share").iter_rows())
    # The first state is at the bottom left, and the ring goes clockwise.
    turns = np.pi / 2 + np.pi * (2 * np.arange(len(shares)) + 1) / len(shares)
    outwards = dict(zip(shares, np.column_stack([np.cos(turns), np.sin(turns)]), strict=True))
    centres = {state: _NETWORK / 2 + way * [200, 160] for state, way in outwards.items()}
    radii = {state: 17 + 22 * share**0.5 for state, share in shares.items()}
    moves = subject.table("transitions").filter(everyone)
    # `share` counts those who left too. Results stored before it was added lack it.
    moves = moves.with_columns(probability="share") if "share" in moves else moves
    leaving = dict(moves.group_by("from").agg(1 - pl.col("probability").sum()).iter_rows())
    leaving = {state: leaving[state] for state in shares if leaving.get(state, 0) > 1e-9}
    moves = moves.filter(*(pl.col(end).is_in(list(shares)) for end in ("from", "to")))
    stays = dict(moves.filter(pl.col("from") == pl.col("to")).select("from", "probability").iter_rows())
    changes = moves.filter(pl.col("from") != pl.col("to")).sort("probability", "from", "to")
    shown, strongest = changes.tail(_MAX_ARROWS), changes["probability"].max()

    curves, heads, texts = [], [], []
    for arrow, (source, target, chance) in enumerate(shown.select("from", "to", "probability").iter_rows()):
        path = _arc(centres[source], centres[target], radii[source] + 3, radii[target] + 11)
        width, (dx, dy) = 1 + 6 * chance / strongest, path[-1] - path[-2]
        curves += [
            _at(point, arrow=arrow, order=n, state=source, width=width) for n, point in enumerate(path)
        ]
        heads.append(_at(path[-1], state=source, angle=np.degrees(np.arctan2(dx, -dy)), size=70 + 42 * width))
        texts.append(_at(path[3], text=percent(chance, int(chance < 0.095))))
    nodes = [
        _at(
            centre,
            state=state,
            size=4 * radii[state] ** 2,
            text=percent(stays.get(state, 0)),
            ink=ink_on(colours[state]),
        )
        for state, centre in centres.items()
    ]
    names = [
        _at(centres[state] + way * (radii[state] + 16 + np.array([_half_width(name), 0])), text=name)
        for (state, way), (name,) in zip(outwards.items(), fitted(list(outwards), 120, 1), strict=True)
    ]
    heights = [row["y"] for row in curves + names] + [
        row["y"] + side * 42 for row in nodes for side in (-1, 1)
    ]
    top, bottom = min(heights) - 8, max(heights) + 8
    place = {"x": vega.unmarked("x", 0, int(_NETWORK[0])), "y": vega.unmarked("y", bottom, top)}
    look, size = place | {"color": vega.colour("state", colours, legend=False)}, at("size") | {"scale": None}
    line = {"type": "line", "interpolate": "cardinal"}
    label = {"type": "text", "fontSize": 11.5}
    view = plot(
        layer(
            line,
            curves,
            detail=vega.words("arrow"),
            order=at("order"),
            strokeWidth=vega.literal("width"),
            **look,
        ),
        layer(
            {"type": "point", "shape": "triangle", "filled": True, "opacity": 1},
            heads,
            angle=at("angle") | {"scale": None},
            size=size,
            **look,
        ),
        layer(
            label | {"stroke": "white", "strokeWidth": 5, "strokeJoin": "round"},
            texts,
            text=vega.words(),
            **place,
        ),
        layer(label, texts, text=vega.words(), **place),
        layer({"type": "circle", "opacity": 1}, nodes, size=size, **look),
        layer(label | {"fontWeight": "bold"}, nodes, text=vega.words(), fill=vega.literal("ink"), **place),
        layer(label | {"fontSize": 13}, names, text=vega.words(), **place),
        width=int(_NETWORK[0]),
        height=bottom - top,
    )
    note = vega.sentences(
        "The chance, at each step, of staying in a state (in its circle) or of moving along an arrow.",
        f"The rest leave: {listed([f'{percent(rest, 1)} from {state}' for state, rest in leaving.items()])}."
        if leaving
        else "",
        f"The {len(shares)} commonest of {visited.height} states." if len(shares) < visited.height else "",
        f"The {shown.height} likeliest of {changes.height} moves." if shown.height < changes.height else "",
    )
    return Drawing(view, note)


def _at(point: Array, **fields: object) -> VegaSpec:
    return {"x": float(point[0]), "y": float(point[1]), **fields}


def _arc(start: Array, end: Array, start_gap: float, end_gap: float) -> Array:
    """(9, 2) points that bend to one side, so that the way back has room."""
    (dx, dy), length = end - start, float(np.linalg.norm(end - start))
    t = np.linspace(start_gap / length, 1 - end_gap / length, 9)[:, None]
    return start + t * (end - start) + t * (1 - t) * np.array([dy, -dx]) * 90 / length


def _half_width(name: str) -> float:
    """Of a name beside its circle. Only wide scripts need more than the margin takes up."""
    return max(3.4 * len(name), text_width(name) / 2 - 8)

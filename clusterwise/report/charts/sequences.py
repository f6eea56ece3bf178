"""Each trajectory over time: its people's sequences, and the share of each state."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from clusterwise.core.panel.channels import channel_codes, with_gap_state
from clusterwise.core.panel.sequences import ENDED
from clusterwise.core.stages.trajectories.results import TrajectorySolution
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, layer, number, plot
from clusterwise.report.colours import Palette
from clusterwise.report.labels import fitted, text_width, without_shared
from clusterwise.report.subject import Subject
from clusterwise.result import sequence_codes
from clusterwise.types import Array

_MAX_POSITIONS = 100
_TIME_WIDTH = 66
_MAX_SPELLS = 2400
_MAX_LINES = 150
"""In one panel, which has about as many pixels."""
_OVERLAP = 0.006
"""Each line reaches a pixel under the next, or pale seams would show between them."""


def trajectories_of(subject: Subject) -> TrajectorySolution:
    assert subject.result.trajectories
    return subject.result.trajectories


def state_colours(subject: Subject) -> Palette:
    colours = subject.colours("states")
    return {state: colours[state] for state in trajectories_of(subject).states}


def channel_subject(subject: Subject, number: int) -> Subject:
    """As if the sequences had had only this one of their channels."""
    found, tables = trajectories_of(subject), subject.analysis.tables
    channel = found.channels[number]
    states = with_gap_state(channel.states) if channel.has_gaps or found.gap_state else channel.states
    own = [states[code] for code in channel_codes(found.channels)[: len(found.states), number]]
    narrowed = pl.col("^state(_[0-9]+)?$").replace_strict(found.states, own, return_dtype=pl.Enum(states))
    distribution = tables["distribution"].with_columns(narrowed)
    narrow = {
        "sequences": tables["sequences"].with_columns(narrowed),
        "subjects": tables["subjects"],
        "distribution": distribution.group_by("trajectory", "position", "state").agg(pl.col("share").sum()),
    }
    gap_state = states[-1] if len(states) > len(channel.states) else None
    alone = found.model_copy(update={"states": states, "gap_state": gap_state, "channels": []})
    result = subject.result.model_copy(update={"trajectories": alone})
    return replace(subject, analysis=replace(subject.analysis, result=result, tables=narrow))


def spread_positions(length: int, most: int) -> list[int]:
    """Evenly spread from the first to the last, counting from 0."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int).tolist()


def person_weights(subject: Subject) -> Array:
    """In the order of the `sequences` table."""
    return subject.table("subjects").select("trajectory", "weight").drop_nulls()["weight"].to_numpy()


def time_axis(field: str, times: list[str], width: float, margin: float = 0.5) -> VegaSpec:
    """Positions from 0, labelled with as many of the times as there is room for."""
    lines = fitted(times, _TIME_WIDTH, 3, 11)
    widest = max(text_width(line, 11) for own in lines for line in own)
    shown = list(range(0, len(times), int(np.ceil(len(times) * (widest + 12) / width))))
    return number(
        field,
        None,
        {"domain": [-margin, len(times) - 1 + margin], "nice": False},
        values=shown,
        tickCount=len(times),
        labelExpr=vega.LabelLines(shown, [lines[place] for place in shown]),
        labelFlush=False,
        grid=False,
    )


def _for_each_trajectory(
    subject: Subject, draw: Callable[[str, list[int], VegaSpec], VegaSpec], axis: float = 30
) -> Drawing:
    """`draw` takes the trajectory's label, the positions to show and the time axis, and gives a layer."""
    found = trajectories_of(subject)
    positions = spread_positions(len(found.times), _MAX_POSITIONS)
    times, shown = [found.times[position] for position in positions], found.labels[: vega.MAX_PANELS]
    columns = min(len(shown), 2 if len(shown) == 4 else 3)
    width = vega.panel_width(columns, axis)
    titles = without_shared(shown) if max(map(text_width, shown)) > 2.2 * width else shown
    views = [
        plot(
            draw(label, positions, time_axis("from", times, width)),
            width=width,
            height=200 if len(shown) <= 3 else 160,
            title=f"{title} ({size:,})",
        )
        for label, title, size in zip(shown, titles, found.sizes, strict=False)
    ]
    thinned = f"{len(times)} of the {len(found.times):,} times." if len(times) < len(found.times) else ""
    counts = (
        "Shares are weighted, and the counts in brackets are not." if subject.spec["data"]["weight"] else ""
    )
    note = vega.sentences(thinned, counts, vega.some_of(len(shown), found.k, "trajectories"))
    return Drawing(vega.panels(views, columns), note)


def sequence_index(subject: Subject) -> Drawing:
    found, sequences = trajectories_of(subject), subject.table("sequences")
    colour, weights, thinned = vega.colour("state", state_colours(subject)), person_weights(subject), []

    def draw(label: str, positions: list[int], x: VegaSpec) -> VegaSpec:
        everyone = (sequences["trajectory"] == label).arg_true().to_numpy()
        if not len(everyone):  # its people were erased
            return layer("rect", [], x=x)
        members = everyone[:: 1 + len(everyone) // 5000]
        codes = sequence_codes(sequences[members], positions)
        # Like goes beside like: first by the mean state, then by the timing.
        means = codes.clip(0).sum(axis=1) / (codes != ENDED).sum(axis=1)
        order = np.lexsort([*codes.T, means.round(1)])
        codes, edges = codes[order], np.append(0, weights[members[order]].cumsum() / weights[members].sum())
        n_spells = 1 + (codes[:, 1:] != codes[:, :-1]).sum() / len(codes)
        room = int(np.clip(_MAX_SPELLS / min(found.k, vega.MAX_PANELS) / n_spells, 8, _MAX_LINES))
        if len(codes) > room:
            codes = codes[np.searchsorted(edges, (np.arange(room) + 0.5) / room) - 1]
            edges = np.linspace(0, 1, room + 1)
            thinned.append(label)
        ends = {"x2": {"field": "to"}, "y2": {"field": "bottom"}}
        return layer(
            "rect",
            _spells(codes, edges, found.states),
            x=x,
            y=vega.unmarked("top", 1, 0),
            color=colour,
            **ends,
        )

    drawing = _for_each_trajectory(subject, draw, axis=4)
    note = vega.sentences(
        f"One line for each person{', as thick as their weight' if subject.spec['data']['weight'] else ''}.",
        "Larger trajectories show an even sample of their people." if thinned else "",
        drawing.note,
    )
    return Drawing(drawing.view, note)


def _spells(codes: Array, edges: Array, states: list[str]) -> list[VegaSpec]:
    changes = np.diff(codes, axis=1, prepend=ENDED - 1, append=ENDED - 1) != 0
    lines, starts = np.nonzero(changes[:, :-1])
    ends = np.nonzero(changes[:, 1:])[1]
    tops, bottoms = edges[:-1].tolist(), np.minimum(edges[1:] + _OVERLAP, 1).tolist()
    return [
        {
            "state": states[code],
            "from": start - 0.5,
            "to": end + 0.5,
            "top": tops[line],
            "bottom": bottoms[line],
        }
        for line, start, end in zip(lines.tolist(), starts.tolist(), ends.tolist(), strict=True)
        if (code := codes[line, start]) != ENDED
    ]


def state_distribution(subject: Subject) -> Drawing:
    found, table = trajectories_of(subject), subject.table("distribution")
    colour = vega.colour("state", state_colours(subject))
    y = number("share", None, {"domain": [0, 1]}, format="%", tickCount=2, grid=False)

    def draw(label: str, positions: list[int], x: VegaSpec) -> VegaSpec:
        own = table.filter(trajectory=label)
        shares = np.zeros((len(found.times), len(found.states)))
        shares[own["position"].to_numpy() - 1, own["state"].to_physical().to_numpy()] = own[
            "share"
        ].to_numpy()
        shares = shares[[*positions, positions[-1]]]  # a step needs an end
        rows = [
            {"state": found.states[state], "order": state, "from": place - 0.5, "share": share}
            for state in np.flatnonzero(shares.any(axis=0)).tolist()
            for place, share in enumerate(shares[:, state].tolist())
        ]
        area = {"type": "area", "interpolate": "step-after", "opacity": 1}
        return layer(area, rows, x=x, y=y, color=colour, order=at("order"))

    return _for_each_trajectory(subject, draw)

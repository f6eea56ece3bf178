"""How the candidates scored, against the number of clusters."""

from dataclasses import replace
from functools import partial

from clusterwise.core.fitting.results import Candidate
from clusterwise.core.methods.catalogue import DISTANCES, title_of
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, layer, number, plot
from clusterwise.report.colours import INK, SLATE, palette
from clusterwise.report.names import candidate_name
from clusterwise.report.outline import Chart
from clusterwise.report.subject import staged
from clusterwise.types import Stage

_CURVES = {
    "merit": (
        "merit",
        "Merit by number of {}",
        "For groups, merit weighs fit, separation and balance; for a cut it is stability. A near tie means that "
        "either k is a fair reading.",
    ),
    "bic": (
        "bic",
        "BIC by number of {}",
        "A curve that keeps falling often means that extra classes are standing in for correlation or skew.",
    ),
    "silhouette": (
        "silhouette_curve",
        "Silhouette by number of {}",
        "The peak is the most clear-cut partition. Under about 0.25, even the best one is weak.",
    ),
    "total_withinss": (
        "elbow",
        "Spread left within the {}",
        "More clusters always leave less. Look for the bend after which each one adds little.",
    ),
}
_AXES = {
    "merit": "Merit (higher is better)",
    "bic": "BIC (lower is better)",
    "silhouette": "Mean silhouette (higher is better)",
    "total_withinss": "Within-cluster sum of squares",
}


def candidate_charts(
    stage: Stage, compared: list[Candidate], best: str, criterion: str | None = None
) -> list[Chart]:
    """One for each index that several candidates have. Given a criterion, the report takes only the nearest."""
    charts = []
    for index, (name, title, caption) in _CURVES.items():
        scored = [candidate for candidate in compared if getattr(candidate.fit, index, None) is not None]
        if len(scored) > 1:
            draw = partial(curve, stage, scored, index, best)
            charts.append(Chart(staged(stage, name), title.format(stage), caption, draw))
    shown = staged(stage, "elbow") if criterion == "elbow" else charts[0].name if charts else None
    return [replace(chart, in_report=criterion is None or chart.name == shown) for chart in charts]


def curve(stage: Stage, candidates: list[Candidate], index: str, best: str) -> Drawing:
    """Likelihoods of different methods do not compare, nor do distances of different kinds: each has a panel."""
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        # A likelihood method is scored on whichever distance suits its variables.
        by_method = index == "bic" or candidate.distance is None
        name = (
            title_of(stage, candidate.method)
            if by_method
            else f"{DISTANCES[stage][str(candidate.distance)].title} distance"
        )
        groups.setdefault(name[0].upper() + name[1:], []).append(candidate)
    series = list(dict.fromkeys(map(_series, candidates)))
    colours = palette(series, "trajectories") if len(series) > 1 else {series[0]: SLATE}
    colour = vega.colour("series", colours, legend=len(series) > 1)
    shown, columns = list(groups.items())[: vega.MAX_PANELS], min(len(groups), 2)
    views = [
        _panel(members, index, colour, vega.panel_width(columns, 55), name if len(groups) > 1 else None)
        for name, members in shown
    ]
    note = vega.sentences(
        f"A ring marks what was {best}." if any(c.recommended for c in candidates) else "",
        "Hollow points were not eligible." if not all(c.eligible for c in candidates) else "",
        vega.some_of(len(shown), len(groups), "panels"),
    )
    return Drawing(vega.panels(views, columns), note)


def _series(candidate: Candidate) -> str:
    return candidate_name(candidate.model_copy(update={"distance": None}))


def _panel(
    candidates: list[Candidate], index: str, colour: VegaSpec, width: float, title: str | None
) -> VegaSpec:
    rows = [
        {
            "candidate": c.id,
            "series": _series(c),
            "line": c.id.replace(f"-k{c.k}", ""),
            "k": c.k,
            "score": getattr(c.fit, index),
            "eligible": c.eligible,
            "recommended": c.recommended,
        }
        for c in candidates
    ]
    ks = sorted({c.k or 0 for c in candidates})
    ticks = {"values": ks[:: 1 + len(ks) // 16], "format": "d", "grid": False}
    x = number("k", "Number of clusters", {"nice": False, "padding": 18}, **ticks)
    y = number("score", _AXES[index], {"padding": 14})
    point = {"type": "point", "size": 55, "opacity": 1, "strokeWidth": 1.6, "tooltip": {"content": "data"}}

    def where(test: str, marks: VegaSpec) -> VegaSpec:
        return marks | {"transform": [{"filter": test}]}

    ring = {"type": "point", "size": 340, "color": INK, "strokeWidth": 1.5, "opacity": 1}
    return plot(
        layer({"type": "line", "strokeWidth": 1.8}, x=x, y=y, color=colour, detail=vega.words("line")),
        where("datum.eligible", layer(point | {"filled": True, "size": 75}, x=x, y=y, color=colour)),
        where("!datum.eligible", layer(point | {"fill": "white"}, x=x, y=y, color=colour)),
        where("datum.recommended", layer(ring, x=at("k"), y=at("score"))),
        rows=rows,
        width=width,
        height=230,
        title=title,
    )

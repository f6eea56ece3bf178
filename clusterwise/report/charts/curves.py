"""How the candidates scored, against the number of clusters."""

from clusterwise.analyses.analysis import Result
from clusterwise.core.fitting.results import Candidate
from clusterwise.core.methods.catalogue import DISTANCES, title_of
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, Spec, at, layer, number, plot
from clusterwise.report.colours import INK, palette
from clusterwise.report.names import candidate_name
from clusterwise.report.subject import Subject
from clusterwise.types import Stage

_AXES = {
    "bic": "BIC (lower is better)",
    "silhouette": "Mean silhouette (higher is better)",
    "total_withinss": "Within-cluster sum of squares",
}


def scored(result: Result, stage: Stage, index: str) -> list[Candidate]:
    """The candidates that have this index."""
    selection = result.selection
    holder = selection if selection and selection.stage == stage else getattr(result, stage)
    return [c for c in (holder.candidates if holder else []) if getattr(c.fit, index, None) is not None]


def curve(subject: Subject, stage: Stage, index: str) -> Drawing:
    """Likelihoods of different methods do not compare, nor do distances of different kinds: each has a panel."""
    candidates, groups = scored(subject.result, stage, index), dict[str, list[Candidate]]()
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
    colours = palette(series, "trajectories") if len(series) > 1 else {series[0]: "#33465c"}
    colour = vega.colour("series", colours, legend=len(series) > 1)
    shown, columns = list(groups.items())[: vega.MOST_PANELS], min(len(groups), 2)
    views = [
        _panel(members, index, colour, vega.panel_width(columns, 55), name if len(groups) > 1 else None)
        for name, members in shown
    ]
    best = "recommended" if subject.result.selection else "chosen"
    note = vega.sentences(
        f"A ring marks what was {best}." * any(c.recommended for c in candidates),
        "Hollow points were not eligible." * (not all(c.eligible for c in candidates)),
        vega.some_of(len(shown), len(groups), "panels"),
    )
    return Drawing(vega.panels(views, columns), note)


def _series(candidate: Candidate) -> str:
    return candidate_name(candidate.model_copy(update={"distance": None}))


def _panel(candidates: list[Candidate], index: str, colour: Spec, width: float, title: str | None) -> Spec:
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

    def where(test: str, marks: Spec) -> Spec:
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

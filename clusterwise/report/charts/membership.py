"""How many belong to each cluster, and how firmly: sizes, silhouettes, uncertainty and stability."""

import numpy as np

from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.core.indices.silhouette import silhouettes as exact_silhouettes
from clusterwise.core.space import Space
from clusterwise.core.stages.trajectories.model import TrajectoryModel
from clusterwise.report.charts import vega
from clusterwise.report.charts.sample import ChartSample
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, category, layer, number, plot
from clusterwise.report.colours import MUTED, SLATE, blend, ink_on
from clusterwise.report.estimates import model_shares
from clusterwise.report.labels import fitted
from clusterwise.report.names import figure, percent
from clusterwise.report.subject import Subject
from clusterwise.result import cluster_numbers, sequence_codes
from clusterwise.types import Array, Stage

_MAX_PEOPLE = 1000
_CERTAINTY = {"90% or more": 0.9, "70% to 90%": 0.7, "50% to 70%": 0.5, "Under 50%": 0.0}


def _by_cluster(*layers: VegaSpec, rows: list[VegaSpec], labels: list[str], margin: int = 0) -> VegaSpec:
    width = vega.WIDTH + 30 - margin - vega.room_for(labels)
    return plot(
        *layers,
        rows=rows,
        width=width,
        height=len(labels) * (34 if len(labels) <= 10 else 20 if vega.room_for(labels) < 230 else 26),
    )


def _labelled_bars(
    subject: Subject, stage: Stage, rows: list[VegaSpec], x: VegaSpec, *more: VegaSpec
) -> VegaSpec:
    labels = [row["cluster"] for row in rows]
    y, colour = category("cluster", labels), vega.colour("cluster", subject.colours(stage), legend=False)
    return _by_cluster(
        layer(
            {"type": "bar", "height": {"band": 0.7}, "cornerRadiusEnd": 3},
            x=x | {"stack": None},
            y=y,
            color=colour,
        ),
        *more,
        layer(
            {"type": "text", "align": "left", "dx": 7, "fontSize": 12}, x=at("end"), y=y, text=vega.words()
        ),
        rows=rows,
        labels=labels,
        margin=80,
    )


def sizes(subject: Subject, stage: Stage) -> Drawing:
    solution = subject.solution(stage)
    modelled = model_shares(subject, stage)
    clusters = list(zip(solution.labels, solution.sizes, modelled or solution.shares, strict=True))
    if solution.n_noise:
        clusters.append((NOISE_LABEL, solution.n_noise, 1 - sum(solution.shares)))
    assigned = " assigned" if modelled else ""
    rows = [
        {"cluster": label, "share": share, "end": share, "text": f"{share:.1%} ({size:,}{assigned})"}
        for label, size, share in clusters
    ]
    x = number("share", f"Share of {'rows' if stage == 'states' else 'people'}", {"zero": True}, format="%")
    note = (
        "Shares are weighted, and the counts in brackets are not." if subject.spec["data"]["weight"] else ""
    )
    return Drawing(_labelled_bars(subject, stage, rows, x), note)


def stability(subject: Subject, stage: Stage) -> Drawing:
    solution = subject.solution(stage)
    assert solution.evidence and solution.evidence.stability
    found = solution.evidence.stability
    rows = [
        {
            "cluster": label,
            "overlap": overlap,
            "end": 1,
            "text": f"{figure(overlap, 2)}, {rating or 'unknown'}",
        }
        for label, overlap, rating in zip(solution.labels, found.jaccard, found.ratings, strict=True)
    ]
    x = number("overlap", "Mean overlap with the best match in a resample (Jaccard)", {"domain": [0, 1]})
    view = _labelled_bars(subject, stage, rows, x, vega.guide("x", 0.6), vega.guide("x", 0.75))
    return Drawing(view, f"Over {found.resamples} resamples. Doubtful from 0.60, and stable from 0.75.")


def uncertainty(subject: Subject) -> Drawing:
    sample, labels, rows = ChartSample.of(subject), subject.solution("states").labels, []
    fills = dict(
        zip(_CERTAINTY, (blend(SLATE, "#ffffff", pale) for pale in (0, 0.4, 0.68, 0.86)), strict=True)
    )
    for (label,), members in sample.frame.group_by("state", maintain_order=True):
        weights, start = members["weight"].to_numpy(), 0.0
        for band, lowest in _CERTAINTY.items():
            end = float(weights[members["certainty"].to_numpy() >= lowest].sum() / weights.sum())
            text = percent(end - start) if end - start >= 0.055 else ""
            place = {"start": start, "middle": (start + end) / 2, "end": end}
            rows.append({"state": label, "band": band, "text": text, "ink": ink_on(fills[band]), **place})
            start = end
    x, y = (
        number("start", "Share of the state's rows", {"domain": [0, 1]}, format="%"),
        category("state", labels),
    )
    bars = {"type": "bar", "height": {"band": 0.7}}
    view = _by_cluster(
        layer(bars, x=x, x2={"field": "end"}, y=y, color=vega.colour("band", fills)),
        layer("text", x=at("middle"), y=y, text=vega.words(), fill=vega.literal("ink")),
        rows=rows,
        labels=labels,
    )
    return Drawing(view, vega.sentences("Each row's probability of being in its own state.", sample.note))


def silhouettes(subject: Subject, stage: Stage) -> Drawing:
    solution = subject.solution(stage)
    clusters, widths, weights, note = _state_widths(subject) if stage == "states" else _people_widths(subject)
    outline, names, top = [], [], 0.0
    short = fitted(solution.labels, 185, 1)
    for place, label in enumerate(solution.labels):
        own = (clusters == place) & ~np.isnan(widths)
        if not own.any():
            continue
        height, steps = max(solution.shares[place], 0.05), np.linspace(0, 1, 50)
        quantiles = np.quantile(widths[own], 1 - steps, weights=weights[own], method="inverted_cdf")
        outline += [
            {"cluster": label, "place": top + step * height, "width": width}
            for step, width in zip(steps.tolist(), quantiles.tolist(), strict=True)
        ]
        mean = np.average(widths[own], weights=weights[own])
        names.append({"place": top + height / 2, "text": f"{short[place][0]} ({figure(mean, 2)})"})
        top += height + 0.025
    y = vega.unmarked("place", top, -0.025)
    x = number("width", "Silhouette width", {"domainMax": 1, "zero": True}) | {"stack": None}
    colour = vega.colour("cluster", subject.colours(stage), legend=False)
    name = {"type": "text", "align": "right", "x": -10, "fontSize": 12}
    view = plot(
        layer({"type": "area", "orient": "horizontal", "opacity": 1}, outline, x=x, y=y, color=colour),
        layer(name | {"color": MUTED}, names, y=y, text=vega.words()),
        vega.guide("x", solution.fit.silhouette or 0),
        width=vega.WIDTH + 30 - vega.room_for(str(row["text"]) for row in names),
        height=max(260, 18 * solution.k),
    )
    mean_note = (
        f"Means are in brackets. The dashed line is the overall mean, {figure(solution.fit.silhouette, 2)}."
    )
    return Drawing(view, vega.sentences(mean_note, note))


def _state_widths(subject: Subject) -> tuple[Array, Array, Array, str]:
    rows, model = ChartSample.of(subject), subject.states_model
    clusters, widths = (
        cluster_numbers(rows.frame["state"], len(model.labels)),
        rows.frame["silhouette"].to_numpy(),
    )
    if subject.solution("states").fit.silhouette_error is not None:
        found = Space.of(rows.matrix("scaled"), rows.weights, model.distance, model.preparation.n_levels)
        widths = _widths_within(*found, clusters)
    return clusters, widths, rows.weights, rows.note


def _people_widths(subject: Subject) -> tuple[Array, Array, Array, str]:
    people, k = subject.table("subjects").drop_nulls("trajectory"), subject.solution("trajectories").k
    if "silhouette" in people:
        return (
            cluster_numbers(people["trajectory"], k),
            people["silhouette"].to_numpy(),
            people["weight"].to_numpy(),
            "",
        )
    chosen = np.random.default_rng(0).permutation(people.height)[:_MAX_PEOPLE]
    codes = sequence_codes(subject.table("sequences")[chosen])
    clusters, weights = cluster_numbers(people["trajectory"][chosen], k), people["weight"][chosen].to_numpy()
    model = subject.analysis.models["trajectories"]
    assert isinstance(model, TrajectoryModel)
    widths = _widths_within(*Space.of(codes, weights, model.distance), clusters)
    return clusters, widths, weights, f"A random sample of {len(chosen):,} of the {people.height:,} people."


def _widths_within(space: Space, item_of_row: Array, clusters: Array) -> Array:
    """A large job keeps no width for each row, so the sample's rows are measured against each other."""
    labels = np.empty(len(space), np.int64)
    labels[item_of_row] = clusters
    widths = exact_silhouettes(space, [labels], 0, True)[0].values
    assert widths is not None
    return widths[item_of_row]

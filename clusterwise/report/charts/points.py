"""Rows as points: the scatterplot matrix and the map."""

from itertools import combinations

import numpy as np
import polars as pl

from clusterwise.core.latent.rule import MixtureRule
from clusterwise.report.charts import vega
from clusterwise.report.charts.sample import ChartSample, dot
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, layer, number, plot
from clusterwise.report.labels import fitted
from clusterwise.report.subject import Subject
from clusterwise.report.variables import titles
from clusterwise.types import Array

_MAX_VARIABLES = 4
_RADIUS_95 = float(np.sqrt(-2 * np.log(0.05)))
"""The Mahalanobis distance that holds 95% of a normal distribution in two dimensions."""


def scatter_matrix(subject: Subject) -> Drawing:
    model, rows = subject.states_model, ChartSample.of(subject, 500)
    preparation, names = model.preparation, list(titles(subject).values())
    shown = _complementary_variables(subject)
    # Standardizing within groups or persons moves each row differently, so the clusters have no original units.
    is_linear = not preparation.within_row and not (preparation.scaling and preparation.scaling.groups)
    values = rows.matrix("value" if is_linear else "scaled")
    jittered = {f"v{j}": _jittered(values[:, j], j) for j in shown}
    colour, side = vega.colour("state", subject.colours("states")), len(shown) - 1
    width = vega.panel_width(side, 0) - 45 / side
    height = min(380, round(width * 0.85))

    pairs = {(across, up): _ellipses(subject, across, up, is_linear) for across, up in combinations(shown, 2)}

    titles_of = dict(zip(shown, fitted([names[j] for j in shown], height, 1, 11), strict=True))

    def axis(j: int, is_outer: bool) -> VegaSpec:
        """The same scale in every plot of the variable, as only the outer one has labels."""
        rims = [point[f"v{j}"] for pair, outline in pairs.items() if j in pair for point in outline]
        scale = {"domain": vega.extent(np.append(jittered[f"v{j}"], rims)), "nice": False}
        title = titles_of[j][0] if is_outer else None
        return number(f"v{j}", title, scale, tickCount=4, labels=is_outer)

    def cell(across: int, up: int) -> VegaSpec:
        place = {"x": axis(across, up == shown[-1]), "y": axis(up, across == shown[0]), "color": colour}
        ring = {"type": "line", "strokeWidth": 1.5, "interpolate": "cardinal-closed"}
        rings = [layer(ring, pairs[across, up], order=at("order"), **place)] if pairs[across, up] else []
        return plot(layer(dot(rows.frame.height * side), **place), *rings, width=width, height=height)

    grid = [
        {"hconcat": [cell(across, up) for across in shown if across < up], "spacing": 14} for up in shown[1:]
    ]
    points = vega.data(pl.DataFrame({"state": rows.frame["state"], **jittered}))
    note = vega.sentences(
        f"The {len(shown)} of {len(names):,} variables that best tell the states apart."
        if len(shown) < len(names)
        else "",
        rows.note,
        "Each ellipse holds 95% of its class, by the model." if isinstance(model.rule, MixtureRule) else "",
        "Standardized values." if not is_linear else "",
        "Equal answers are spread a little." if any(_step(values[:, j]) > 0 for j in shown) else "",
    )
    return Drawing({"data": points, "vconcat": grid, "spacing": 14}, note)


def _complementary_variables(subject: Subject) -> list[int]:
    """Each next one does most for the pairs of states that the others leave alike."""
    levels, names = subject.states_model.preparation.n_levels, subject.result.variables
    numeric = [j for j in range(len(names)) if not levels[j]]
    means = subject.table("profiles").filter(pl.col("category").is_null())["z_mean"].fill_null(0).to_numpy()
    means = means.reshape(-1, len(numeric))[:20]
    first, second = np.triu_indices(len(means), 1)
    gaps, chosen = (means[first] - means[second]) ** 2, list[int]()
    while len(chosen) < min(_MAX_VARIABLES, len(numeric)):
        gain = np.log(0.25 + gaps[:, chosen].sum(axis=1, keepdims=True) + gaps).sum(axis=0)
        gain[chosen] = -np.inf
        chosen.append(int(gain.argmax()))
    return sorted(numeric[place] for place in chosen)


def _step(values: Array) -> float:
    """The gap between neighbouring answers, for a variable with few of them; otherwise 0."""
    answers = np.unique(values[~np.isnan(values)])
    return float(np.diff(answers).min()) if 1 < len(answers) <= min(12, len(values) // 4) else 0.0


def _jittered(values: Array, seed: int) -> Array:
    return values + _step(values) * np.random.default_rng(seed).uniform(-0.28, 0.28, len(values))


def _ellipses(subject: Subject, across: int, up: int, in_original_units: bool) -> list[VegaSpec]:
    model = subject.states_model
    if not isinstance(model.rule, MixtureRule):
        return []
    _, means, covariances, _ = model.rule.arrays
    pair = [model.rule.n_levels[:j].count(0) for j in (across, up)]
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle, outline = _RADIUS_95 * np.column_stack([np.cos(angles), np.sin(angles)]), []
    for label, mean, covariance in zip(model.labels, means, covariances, strict=True):
        own = np.diag(covariance[pair, 0]) if covariance.shape[1] == 1 else covariance[np.ix_(pair, pair)]
        ring = mean[pair] + circle @ np.linalg.cholesky(own).T
        if in_original_units and (scaling := model.preparation.scaling):
            ring = ring * np.take(scaling.spread[0], [across, up]) + np.take(scaling.centre[0], [across, up])
        outline += [
            {"state": label, "order": order, f"v{across}": x, f"v{up}": y}
            for order, (x, y) in enumerate(ring.tolist())
        ]
    return outline


def cluster_map(subject: Subject) -> Drawing:
    """Principal components where the method measures straight lines; otherwise classical scaling."""
    model = subject.states_model
    is_straight = model.distance.is_euclidean
    if is_straight and not any(model.preparation.n_levels):
        rows = ChartSample.of(subject, 1000)
        places, shares = _components(rows.matrix("scaled"))
        titles = [
            f"Principal component {n} ({share:.0%} of the variance)" for n, share in enumerate(shares, 1)
        ]
        how = ""
    else:
        rows = ChartSample.of(subject, 500)
        places = _classical_scaling(model.distance.matrix(rows.matrix("scaled")))
        titles, how = (
            ["Dimension 1", "Dimension 2"],
            "Multidimensional scaling of the distances between rows.",
        )
    frame = pl.DataFrame({"state": rows.frame["state"], "x": places[:, 0], "y": places[:, 1]})
    # Equal rows would hide each other, so a point's area shows how many it stands for.
    frame = frame.group_by("state", pl.col("x", "y").round(6), maintain_order=True).len("rows")
    has_ties = frame.height < 0.9 * rows.frame.height
    size = at("rows") | {"legend": None, "scale": {"range": [25, 700], "zero": False}}
    marks = layer(
        dot(frame.height // 2),
        x=number("x", titles[0], {"padding": 16}),
        y=number("y", titles[1], {"padding": 16}),
        color=vega.colour("state", subject.colours("states")),
        **({"size": size} if has_ties else {}),
    )
    note = vega.sentences(how, rows.note, "Larger points hold more rows." if has_ties else "")
    return Drawing(plot(marks, rows=frame, height=400), note)


def _components(values: Array) -> tuple[Array, Array]:
    observed = ~np.isnan(values)
    centre = np.nansum(values, axis=0) / np.maximum(observed.sum(axis=0), 1)
    left, lengths, right = np.linalg.svd(np.where(observed, values - centre, 0), full_matrices=False)
    signs = np.where(right[:2].sum(axis=1) < 0, -1, 1)  # high answers lie to the right and above
    return left[:, :2] * lengths[:2] * signs, lengths[:2] ** 2 / ((lengths**2).sum() or 1)


def _classical_scaling(distances: Array) -> Array:
    squares = distances.astype(np.float64) ** 2
    squares[np.isnan(squares)] = np.nanmean(squares)  # two rows that share no answer
    products = (squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()) / 2
    lengths, axes = np.linalg.eigh(products)
    return axes[:, :-3:-1] * np.sqrt(lengths[:-3:-1].clip(0))

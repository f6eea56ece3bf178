"""The top of a tree of merges, coloured by the clusters that it was cut into."""

import numpy as np
import polars as pl

from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, VegaSpec, at, layer, number, plot
from clusterwise.report.colours import MUTED
from clusterwise.report.subject import Subject
from clusterwise.types import Array, Stage

_MAX_BRANCHES = 40


def merges_name(subject: Subject, stage: Stage) -> str:
    return "state_merges" if stage == "states" and subject.result.trajectories else "merges"


def dendrogram(subject: Subject, stage: Stage) -> Drawing:
    merges, solution = subject.table(merges_name(subject, stage)), subject.solution(stage)
    n_steps, n_branches = merges.height, min(max(_MAX_BRANCHES, solution.k), merges.height + 1)
    steps = {row["step"]: row for row in merges.tail(n_branches - 1).to_dicts()}
    cut = n_steps + 1 - solution.k
    table, column = ("chart_rows", "state") if stage == "states" else ("subjects", "trajectory")
    members = subject.table(table).select("item", cluster=column).drop_nulls()
    cluster_of = _clusters_below(members, merges, cut)
    item_sizes = (
        dict(members["item"].value_counts().iter_rows()) if members.height == sum(solution.sizes) else {}
    )
    lines: list[VegaSpec] = []
    tips: list[VegaSpec] = []

    def place(node: int, cluster: str | None) -> tuple[float, float]:
        """Draws the node's subtree, and says where its root lies."""
        cluster = cluster_of.get(node, cluster)
        if node not in steps:
            size = merges["size"][node - 1] if node > 0 else item_sizes.get(-node)
            tips.append({"x": len(tips), "y": 0, "text": f"{size:,}" if size else ""})
            return len(tips) - 1, 0
        height = steps[node]["height"]
        children = [steps[node][side] for side in ("left", "right")]
        roots = [place(child, cluster) for child in children]
        for child, (x, y) in zip(children, roots, strict=True):
            lines.append({"x": x, "x2": x, "y": y, "y2": height, "cluster": cluster_of.get(child, cluster)})
        lines.append({"x": roots[0][0], "x2": roots[1][0], "y": height, "y2": height, "cluster": cluster})
        return (roots[0][0] + roots[1][0]) / 2, height

    place(n_steps, None)
    stroke = {"type": "rule", "strokeWidth": 2, "strokeCap": "square"}
    ends = {
        "x": vega.unmarked("x", -1, len(tips)),
        "y": number("y", "Height of the merge", {"zero": True}),
        "x2": {"field": "x2"},
        "y2": {"field": "y2"},
    }
    colours = {label: subject.colours(stage)[label] for label in solution.labels}
    size = {"type": "text", "angle": 270, "align": "right", "dx": -6, "fontSize": 10, "color": MUTED}
    layers = [
        layer(stroke | {"color": MUTED, "strokeWidth": 1.2}, [r for r in lines if not r["cluster"]], **ends),
        layer(
            stroke,
            [r for r in lines if r["cluster"]],
            color=vega.keyed("cluster", colours, symbolStrokeWidth=4),
            **ends,
        ),
        layer(size, tips, x=at("x"), y=at("y"), text=vega.words()),
    ]
    if cut in steps and cut + 1 in steps:
        layers.append(vega.guide("y", (steps[cut]["height"] + steps[cut + 1]["height"]) / 2))
    unit = "rows" if stage == "states" else "people"
    note = f"The last {len(steps)} of {n_steps:,} merges, with the number of {unit} in each branch."
    return Drawing(plot(*layers), note if len(steps) < n_steps else "")


def _clusters_below(members: pl.DataFrame, merges: pl.DataFrame, cut: int) -> dict[int, str]:
    """For each subtree that the first `cut` merges make, the commonest cluster in it."""
    roots = _roots(merges.head(cut), merges.height + 1)[members["item"].to_numpy() - 1]
    counts = members.group_by("cluster", root=pl.Series(roots)).len().sort("len", "cluster")
    return dict(counts.select("root", "cluster").iter_rows())


def _roots(merges: pl.DataFrame, n_items: int) -> Array:
    """For each item, the last of these merges that holds it, numbered as in the table."""
    parent = np.arange(-n_items, merges.height + 1)
    for side in ("left", "right"):
        parent[merges[side].to_numpy() + n_items] = merges["step"].to_numpy()
    while not np.array_equal(further := parent[parent + n_items], parent):
        parent = further
    return parent[:n_items][::-1]

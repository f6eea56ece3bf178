import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import vl_convert

import clusterwise
from clusterwise.core.methods.catalogue import catalogue
from clusterwise.errors import NotFoundError
from clusterwise.report.colours import palette
from clusterwise.report.subject import staged

NUMBERS = {"variables": ["a", "b", "c"]}
PATHS = {"id": "id", "time": "week"}
FOR_ALL_STATES = {"profiles", "heatmap", "map", "histograms", "sizes", "silhouettes"}
FOR_ALL_TRAJECTORIES = {
    "sequence_index",
    "state_distribution",
    "flows",
    "transition_network",
    "trajectory_sizes",
}
SVG = "{http://www.w3.org/2000/svg}"


def spec_of(run, name, **options):
    return json.loads(run.chart(name, **options))


def rows_in(spec, *fields):
    """Every data row in a spec that has these fields."""
    if isinstance(spec, dict) and set(fields) <= spec.keys():
        return [spec]
    parts = spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else []
    return [row for part in parts for row in rows_in(part, *fields)]


def texts_in(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def compiles(run):
    for name in run.charts():
        assert vl_convert.vegalite_to_vega(spec_of(run, name))["marks"], name
    return set(run.charts())


@pytest.fixture(autouse=True)
def no_vega_errors(capfd):
    """Vega prints its errors, and draws what is left."""
    yield
    assert "ERROR" not in capfd.readouterr().err


@pytest.fixture(scope="module")
def profiles(people):
    return clusterwise.analyze(people, {"data": NUMBERS, "states": {"k": [2, 3], "model": "VVV"}})


@pytest.fixture(scope="module")
def paths(people):
    tree = {"method": "ward.D2", "k": [2, 3]}
    return clusterwise.analyze(people, {"data": NUMBERS | PATHS, "states": tree, "trajectories": tree})


@pytest.mark.parametrize("entry", catalogue(), ids=lambda entry: f"{entry.stage}-{entry.name}")
def test_every_chart_compiles_for_every_method(people, entry):
    options = {"method": entry.name} | ({} if entry.finds_k else {"k": [2, 3], "min_share": 0})
    if entry.name == "growth":
        data, expected = PATHS | NUMBERS, {"trajectory_curves", "trajectory_sizes"}
    elif entry.stage == "trajectories":
        data, expected = PATHS | {"state": "mood"}, FOR_ALL_TRAJECTORIES
    else:
        data, expected = {"variables": ["mood", "a", "b"]} if entry.name == "lca" else NUMBERS, FOR_ALL_STATES
    run = clusterwise.analyze(people, {"data": data, entry.stage: options, "evidence": "none"})
    names = compiles(run)
    assert expected <= names
    assert (staged(entry.stage, "bic") in names) == entry.has_likelihood
    assert ("merit" in names) == (entry.name == "auto")
    assert ("uncertainty" in names) == (
        entry.stage == "states" and (entry.has_likelihood or entry.name == "auto")
    )
    assert any("dendrogram" in name for name in names) == ("merges" in run.tables)


def test_every_chart_draws(people, profiles, paths):
    simulation = {"kind": "simulation", "n": [40, 80], "replicates": 2, "states": {"k": 3, "starts": 2}}
    outcomes = {"outcomes": ["score", "mood"], "covariates": ["score"], "by": "arm"}
    drawn = set()
    for run in (profiles, paths, profiles.follow(outcomes), clusterwise.analyze(None, simulation)):
        for name in set(run.charts()) - drawn:
            svg = run.chart(name, "svg")
            assert len(ElementTree.fromstring(svg).findall(f".//{SVG}path")) > 1, name
            assert b"NaN" not in svg and b"undefined" not in svg, name
            drawn.add(name)
    manual = (Path(__file__).parents[2] / "docs" / "charts-and-reports.md").read_text()
    assert len(drawn) >= 26 and all(f"`{name.removeprefix('trajectory_')}`" in manual for name in drawn)


@pytest.mark.parametrize(
    "spec",
    [
        {"data": {"variables": ["a"]}, "states": {"k": 2}},
        {"data": NUMBERS, "states": {"k": 1}, "evidence": "standard"},
        {"data": NUMBERS, "states": {"k": 2, "starts": 2}, "evidence": "thorough"},
        {"data": NUMBERS, "states": {"method": "average", "k": 1}},
        {"data": NUMBERS, "states": {"method": "complete", "k": 45}},
        {"data": NUMBERS, "states": {"method": "dbscan", "eps": 0.25}, "evidence": "standard"},
        {"data": NUMBERS | {"standardize": "person"}, "states": {"k": 2}},
        {"data": NUMBERS | {"standardize": {"by": "arm"}, "weight": "week"}, "states": {"k": 3}},
        {"data": {"variables": ["a", "mood"]}, "states": {"method": "pam", "distance": "gower", "k": 3}},
        {"data": PATHS | {"state": "arm"}, "trajectories": {"k": 2}},
        {"data": NUMBERS | PATHS | {"where": {"a": {"max": 10}}}, "trajectories": {"k": 14}},
        {"kind": "selection", "data": NUMBERS, "states": {"method": ["lpa", "pam", "dbscan"], "k": [2, 3]}},
        {"kind": "selection", "data": PATHS | {"state": "mood"}},
    ],
)
def test_unusual_solutions_have_charts_and_a_report(people, spec):
    gappy = people.with_columns(pl.when(pl.int_range(240) % 11 > 0).then("a"))
    run = clusterwise.analyze(gappy, {"evidence": "none"} | spec)
    assert compiles(run)
    assert "NaN" not in run.report()


def test_a_cluster_has_one_colour_and_one_place_in_every_chart(paths):
    colours = {
        stage: palette(getattr(paths.result, stage).labels, stage) for stage in ("states", "trajectories")
    }
    seen = 0
    for name in paths.charts():
        for scale in rows_in(spec_of(paths, name), "domain", "range"):
            for own in colours.values():
                if scale["domain"][0] in own:
                    assert list(zip(scale["domain"], scale["range"], strict=True)) == list(own.items()), name
                    seen += 1
    assert seen > 15
    assert len(set(palette([str(n) for n in range(40)], "states").values())) == 40


def test_profiles_show_the_means_in_either_unit(people, profiles):
    members = people.with_columns(profiles.tables["observations"]["state"])
    for units, value in (
        ("original", pl.col("c")),
        ("standardized", (pl.col("c") - pl.mean("c")) / pl.std("c")),
    ):
        expected = members.with_columns(value).group_by("state").agg(pl.mean("c")).sort("state")["c"]
        rows = [
            row for row in rows_in(spec_of(profiles, "profiles", units=units), "mean") if row["name"] == "c"
        ]
        assert [row["mean"] for row in rows] == pytest.approx(expected.to_list(), abs=1e-3)


def test_ellipses_lie_round_their_classes_in_original_units(people, profiles):
    rims = pl.DataFrame(rows_in(spec_of(profiles, "scatter"), "order", "v0", "v2"))
    members = people.with_columns(profiles.tables["observations"]["state"])
    for (label,), rim in rims.group_by("state"):
        own = members.filter(state=label).select("a", "c").to_numpy()
        offsets = rim.select("v0", "v2").to_numpy() - own.mean(axis=0)
        squares = (offsets @ np.linalg.inv(np.cov(own.T, ddof=0)) * offsets).sum(axis=1)
        assert squares == pytest.approx(5.991, rel=0.03)  # chi-square with 2 df, at 95%


def test_the_dendrogram_colours_each_branch_by_its_cluster(paths):
    for name, solution in (
        ("dendrogram", paths.result.states),
        ("trajectory_dendrogram", paths.result.trajectories),
    ):
        spec = spec_of(paths, name)
        colour_at = {row["x"]: row["cluster"] for row in rows_in(spec, "cluster", "y2") if row["y"] == 0}
        sizes = dict.fromkeys(solution.labels, 0)
        for tip in rows_in(spec["layer"][2]["data"], "x", "text"):
            sizes[colour_at[tip["x"]]] += int(tip["text"])
        assert list(sizes.values()) == solution.sizes


def test_the_ribbons_carry_the_flows_table(paths):
    ribbons = {row["ribbon"]: row["high"] - row["low"] for row in rows_in(spec_of(paths, "flows"), "ribbon")}
    flows = paths.tables["flows"].filter(pl.col("trajectory").is_null())
    moves = flows.select(pl.col("position") - 1, pl.col("from", "to").to_physical(), "share").iter_rows()
    assert ribbons == pytest.approx({f"{step} {a} {b}": share for step, a, b, share in moves}, abs=1e-3)


def test_curves_mark_the_recommended_and_the_ineligible(profiles):
    rows = rows_in(spec_of(profiles, "bic"), "candidate")
    assert [(row["k"], row["eligible"], row["recommended"]) for row in rows] == [
        (1, False, False),
        (2, True, False),
        (3, True, True),
    ]


def test_charts_of_large_data_are_no_heavier_and_say_that_they_are_samples():
    def run_on(n):
        rng = np.random.default_rng(1)
        centres = np.array([0, 8, 40])[rng.choice(3, n, p=[0.6, 0.398, 0.002])]
        frame = pl.DataFrame(centres[:, None] + rng.normal(size=(n, 3)), ["a", "b", "c"])
        return clusterwise.analyze(frame, {"states": {"method": "kmeans", "k": 3}, "evidence": "none"})

    small, large = run_on(1000), run_on(50_000)
    assert large.result.states.fit.silhouette_error is not None
    for name in large.charts():
        assert len(large.chart(name)) < 1.3 * len(small.chart(name)), name
    for name in ("map", "scatter", "histograms", "silhouettes"):
        assert "of the 50,000 rows" in " ".join(spec_of(large, name)["title"]["subtitle"])
    rows = large.tables["chart_rows"].group_by("state").agg(pl.len(), pl.sum("weight")).sort("state")
    assert rows["len"].min() >= 20
    assert rows["weight"].to_list() == pytest.approx(large.result.states.sizes)


def test_silhouettes_of_many_different_sequences_come_from_a_sample():
    frame = pl.DataFrame(
        np.random.default_rng(2).choice(list("abc"), (5600, 12)), [f"t{n}" for n in range(12)]
    )
    spec = {"data": {"sequence_columns": frame.columns}, "trajectories": {"k": 2}, "evidence": "none"}
    run = clusterwise.analyze(frame, spec)
    chart = spec_of(run, "trajectory_silhouettes")
    assert "of the 5,600 people" in " ".join(chart["title"]["subtitle"])
    widths = [row["width"] for row in rows_in(chart, "cluster", "width")]
    assert np.mean(widths) == pytest.approx(run.result.trajectories.fit.silhouette, abs=0.02)
    assert len(rows_in(spec_of(run, "sequence_index"), "top")) < 2600


@pytest.mark.parametrize("labels", [None, ["constructor", "bell\x07", "😀" * 70]])
def test_names_stay_text_in_every_chart(people, markup, labels):
    names = labels or markup
    frame = people.rename(dict(zip("abc", names, strict=True))).with_columns(
        pl.format("<b>{}", "week").alias("week")
    )
    spec = {"data": {"variables": names, **PATHS}, "states": {"labels": names}, "evidence": "none"}
    run = clusterwise.analyze(frame, spec | {"trajectories": {"method": "ward.D2", "labels": names}})
    for name in set(run.charts()) - {"elbow"}:
        svg = run.chart(name, "svg")
        tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}
        assert tags <= {"svg", "g", "path", "rect", "line", "text", "tspan"}, name
        assert all(any(label[:4] in text for text in texts_in(svg)) for label in names), name
    shown = {text.strip() for text in texts_in(run.chart("profiles", "svg"))}
    assert {label.replace("\x07", "\ufffd") for label in names if len(label) < 35} <= shown


def test_a_chart_that_does_not_suit_names_those_that_do(profiles):
    with pytest.raises(NotFoundError, match=r"no chart 'flows'.*profiles"):
        profiles.chart("flows")

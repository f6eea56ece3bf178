"""A new method or distance is one class and its place in a list."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.extended import extended_server

HIGH = np.arange(60) % 2
SCORES = 1 + 4 * HIGH[:, None] + np.random.default_rng(0).random((60, 4))
WORDS = np.where((SCORES > 3) ^ (np.random.default_rng(1).random((60, 4)) < 0.05), "up", "down")
LONG = pl.DataFrame(
    {
        "id": np.arange(60).repeat(4),
        "wave": np.tile([1, 2, 3, 4], 60),
        "x": SCORES.ravel(),
        "mood": WORDS.ravel(),
    }
).with_columns(x=pl.when(pl.int_range(240) != 5).then("x"), day=pl.col("wave") + pl.col("id") / 100)
WIDE = pl.DataFrame({f"x{t}": SCORES[:, t] for t in range(4)} | {f"m{t}": WORDS[:, t] for t in range(4)})
LONG = LONG.with_columns(arm=pl.when(pl.col("wave") == 2).then(pl.col("id") % 3))
WIDE = WIDE.with_columns(arm=pl.int_range(60) % 3)
MEASURED = {"id": "id", "time": "wave", "variables": ["x"]}
GIVEN = {"id": "id", "time": "wave", "state": "mood"}


def listing(module, **entries):
    """Puts each entry after the first line that ends in its key."""

    def change(source):
        source = source.replace(
            "\nfrom clusterwise", f"\nfrom clusterwise.core import {module}\nfrom clusterwise", 1
        )
        for opening, names in entries.items():
            assert opening in source
            source = source.replace(opening, opening + "".join(f"{module}.{name}," for name in names), 1)
        return source

    return change


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    methods = ["Bands", "StateLevels", "SequenceLevels", "CurveLevels"]
    changes = {
        f"clusterwise/core/{name}": Path(__file__).with_name(name).read_text()
        for name in ("added_methods.py", "added_distances.py")
    } | {
        "clusterwise/core/methods/catalogue.py": listing(
            "added_methods", **{"list[type[Method]] = [": methods}
        ),
        "clusterwise/core/distances/catalogue.py": listing(
            "added_distances", **{'    "name",': ["Hellinger"], '    "dissimilarity",': ["Ending"]}
        ),
    }
    with extended_server(tmp_path_factory.mktemp("added"), changes) as server, server.api() as client:
        yield client


@pytest.mark.parametrize(
    ("frame", "data", "stage", "options", "words"),
    [
        (LONG, MEASURED, "states", {"method": "bands"}, "by banding"),
        (LONG, MEASURED, "states", {"method": "pam", "distance": "hellinger"}, "their roots are close"),
        (LONG, GIVEN, "trajectories", {"dissimilarity": "ending"}, "on final-state distances"),
        (LONG, MEASURED, "states", {"method": "state_levels"}, "People keep to one level"),
        (LONG, GIVEN, "states", {"method": "state_levels"}, "by levelling"),
        (WIDE, {"sequence_columns": WIDE.columns[4:8]}, "states", {"method": "state_levels"}, "by levelling"),
        (LONG, MEASURED, "trajectories", {"method": "sequence_levels"}, "by levelling"),
        (LONG, MEASURED | {"time": "day"}, "trajectories", {"method": "curve_levels"}, "by levelling"),
        (
            WIDE,
            {"repeated": {"x": WIDE.columns[:4]}},
            "trajectories",
            {"method": "curve_levels"},
            "by levelling",
        ),
    ],
    ids=range(9),
)
def test_it_runs_through_http_to_a_report_and_scores(api, frame, data, stage, options, words):
    spec = {"kind": stage, "dataset_id": api.upload(frame)["id"], "data": data}
    if options.get("method") == "sequence_levels":
        spec["states"] = {"k": 2}
    if options.get("method") in ("sequence_levels", "curve_levels"):
        options = options | {"covariates": ["arm"]}
    job = api.run(spec | {stage: options | {"k": 2}})
    solution = api.result(job)[stage]
    assert min(solution["evidence"]["stability"]["jaccard"]) > 0.9
    assert words in api.get(f"/v1/jobs/{job['id']}/report").text

    table, column = ("observations", "state") if stage == "states" else ("subjects", "trajectory")
    members = api.table(job, table).drop_nulls(column).unique("id", keep="last").sort(pl.col("id").cast(int))
    assert (members[column] == pl.Series(solution["labels"]).gather(HIGH)).mean() > 0.9
    rows = frame.head(2 if frame is WIDE else 8).to_dicts()
    scored = api.post(f"/v1/models/{solution['model_id']}/assign", json={"rows": rows}).json()["assignments"]
    assert [scored[0][column], scored[-1][column]] == members[column][:2].to_list()


def test_the_catalogue_lists_them(api):
    listed = api.get("/v1/methods").json()
    assert {"banding", "levelling"} <= {entry["title"] for entry in listed["methods"]}
    assert {"hellinger", "ending"} <= {entry["name"] for entry in listed["distances"]}


def test_a_selection_compares_them_with_the_others(api):
    grid = [{"k": 2}, {"method": ["sequence_levels", "curve_levels"], "k": 2, "covariates": ["arm"]}]
    spec = {"kind": "selection", "dataset_id": api.upload(LONG)["id"], "data": MEASURED, "states": {"k": 2}}
    job = api.run(spec | {"trajectories": grid})
    assert [pair["adjusted_rand"] for pair in api.result(job)["selection"]["agreement"]] == [1, 1, 1]

"""Solutions side by side."""

import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterwise
from benchmarks.segment_designs import survey
from clusterwise.errors import InputError

ROWS = survey(0, 300, items=6)


def fit(k, method="ward.D2"):
    return clusterwise.analyze(ROWS, {"states": {"method": method, "k": k}, "evidence": "none"})


def test_it_holds_what_fitting_each_alone_gives():
    three, four = fit(3), fit(4)
    run = three.follow({"kind": "comparison"})
    solutions = run.result.comparison.solutions
    assert [own.k for own in solutions] == [2, 3, 4] and solutions[2].sizes == four.result.states.sizes
    a, b = (each.tables["observations"]["state"].to_physical() + 1 for each in (three, four))
    moves = run.tables["moves"].filter(from_solution="k = 3").select("from", "to", "n")
    assert moves.rows() == pl.DataFrame({"a": a, "b": b}).group_by("a", "b").len().sort("a", "b").rows()
    assert moves.height == 4  # in a tree, one cluster splits and the others stay
    assert solutions[2].adjusted_rand == pytest.approx(adjusted_rand_score(a, b))
    assert run.tables["profiles"].filter(solution="k = 4")["value"].equals(four.tables["profiles"]["mean"])
    assert repr(run).count("divides") >= 1 and "NaN" not in run.report()


def test_trajectories_are_compared_by_their_time_in_each_state():
    frame = ROWS.select(pl.all().replace_strict(dict(enumerate("aabcc", 1))))
    spec = {"data": {"sequence_columns": frame.columns}, "trajectories": {"k": 2}, "evidence": "none"}
    run = clusterwise.analyze(frame, spec).follow({"kind": "comparison", "k": [2, 3]})
    totals = run.tables["profiles"].group_by("solution", "cluster").agg(pl.sum("value"))["value"]
    assert totals.to_list() == pytest.approx([1] * 5) and "Time in: a" in run.report()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"k": [3]}, "two solutions"),
        ({"candidates": ["a", "b"]}, "no candidate 'a'"),
        ({"k": [2, 3], "candidates": ["a"]}, "not both"),
    ],
)
def test_what_cannot_be_compared_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        fit(3).follow({"kind": "comparison"} | spec)


def test_a_selections_recommendations_through_http(api):
    grid = {"states": {"method": ["kmeans", "ward.D2"], "k": [2, 3]}, "dataset_id": api.upload(ROWS)["id"]}
    selection = api.run({"kind": "selection", **grid})
    found = api.result(api.run({"kind": "comparison", "job_id": selection["id"]}))["comparison"]["solutions"]
    expected = api.result(selection)["selection"]
    assert {own["candidate"] for own in found} == set(expected["recommended"])
    assert found[1]["adjusted_rand"] == pytest.approx(expected["agreement"][0]["adjusted_rand"])

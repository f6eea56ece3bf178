import numpy as np
import pytest

from benchmarks.outcome_designs import outcome_data
from clusterwise.local import analyze


@pytest.fixture(scope="module")
def job(api):
    dataset = api.upload(outcome_data(np.random.default_rng(0), 400, 5))
    data = {"variables": [f"x{j}" for j in range(1, 7)]}
    return api.run({"kind": "states", "dataset_id": dataset["id"], "data": data, "states": {"k": 3}})


def test_a_default_job_has_its_evidence(api, job):
    evidence = api.result(job)["states"]["evidence"]
    assert (evidence["verdict"], evidence["definition"]["level_only"]) == ("separated", True)
    assert evidence["stability"]["ratings"] == ["stable"] * 3
    assert api.table(job, "observations")["stay_rate"].mean() == pytest.approx(
        evidence["stability"]["stay_rate"]
    )
    assert api.table(job, "null_distribution")["gap"][0] == evidence["test"]["gap"]
    assert api.table(job, "twin_sample").filter(source="data")["id"].n_unique() == 400


def test_a_simulation_fanned_out_equals_one_in_this_process(api):
    spec = {
        "kind": "simulation",
        "n": [20, 40],
        "replicates": 11,
        "states": {"method": "kmeans", "starts": 2},
    }
    expected = analyze(None, spec).result.simulation.model_dump(mode="json")
    assert api.result(api.run(spec))["simulation"] == expected


def test_a_simulation_like_a_job(api, job):
    result = api.result(api.run({"kind": "simulation", "job_id": job["id"], "replicates": 3}))
    size = result["simulation"]["sizes"][0]
    assert (size["n"], size["separated"]["value"], size["false_alarm"]["value"]) == (400, 1, 0)

import numpy as np
import pytest

from benchmarks.outcome_designs import TRUE_MEANS, VARIABLES, outcome_data


@pytest.fixture(scope="module")
def job(api):
    dataset = api.upload(outcome_data(np.random.default_rng(0), 400, 5))
    spec = {"data": {"variables": VARIABLES}, "states": {"method": "lpa", "k": 3}, "evidence": "none"}
    return api.run({"kind": "states", "dataset_id": dataset["id"], **spec})


def test_outcomes_follow_a_job_and_its_labels(api, job):
    labels = ["Low", "Middle", "High"]
    api.patch(f"/v1/jobs/{job['id']}/labels", json={"states": labels}).raise_for_status()
    spec = {"kind": "outcomes", "job_id": job["id"], "outcomes": ["y"], "covariates": ["unrelated"]}
    follow_up = api.run(spec)
    result = api.result(follow_up)
    assert result["labels"] == api.table(follow_up, "outcomes")["cluster"].to_list() == labels
    assert result["outcomes"]["y"]["means"] == pytest.approx(TRUE_MEANS, abs=0.25)
    assert result["outcomes"]["y"]["worth_it"]["clusters_r2"] == pytest.approx(0.4, abs=0.1)
    refused = api.post("/v1/jobs", json=spec | {"outcomes": ["x1"]})
    assert refused.status_code == 422
    assert "by construction" in refused.text
    assert api.post("/v1/jobs", json=spec | {"job_id": follow_up["id"]}).status_code == 422


def test_outcomes_can_arrive_after_the_fit_and_follow_a_later_renaming(api):
    data = outcome_data(np.random.default_rng(1), 90, 5)
    dataset = api.upload(data.drop("y", "unrelated"))
    job = api.run(
        {
            "kind": "states",
            "dataset_id": dataset["id"],
            "evidence": "none",
            "states": {"method": "lpa", "k": 3},
        }
    )
    rows = [*data.select("id", "y").reverse().to_dicts(), {"id": "newcomer", "y": 1000}]
    api.post(f"/v1/datasets/{dataset['id']}/rows", json={"rows": rows}).raise_for_status()
    follow_up = api.run({"kind": "outcomes", "job_id": job["id"], "outcomes": ["y"]})
    states = api.table(job, "observations")["state"]
    means = [data["y"].filter(states == label).mean() for label in api.result(job)["states"]["labels"]]
    assert api.result(follow_up)["outcomes"]["y"]["naive_means"] == pytest.approx(means)
    api.patch(f"/v1/jobs/{job['id']}/labels", json={"states": ["a", "b", "c"]}).raise_for_status()
    assert (
        api.result(follow_up)["labels"]
        == api.table(follow_up, "outcomes")["cluster"].to_list()
        == ["a", "b", "c"]
    )


def test_a_profile_and_a_reference_cluster_follow_a_swap_of_labels(api, job):
    def rename(labels):
        api.patch(f"/v1/jobs/{job['id']}/labels", json={"states": labels}).raise_for_status()

    rename(["a", "b", "c"])
    profile = api.run({"kind": "outcomes", "job_id": job["id"]})
    odds = api.run({"kind": "outcomes", "job_id": job["id"], "covariates": ["y"], "reference": "c"})
    before = api.table(profile, "crosstab")
    rename(["c", "b", "a"])
    assert api.table(profile, "crosstab")["a"].to_list() == before["c"].to_list() != before["a"].to_list()
    assert api.table(profile, "contrasts").select("a", "b").row(0) == ("c", "b")
    assert api.table(odds, "covariates")["cluster"].to_list() == ["c", "b"] * 2
    assert "Against a." in api.get(f"/v1/jobs/{odds['id']}/report").text
    assert (
        api.get(f"/v1/jobs/{profile['id']}/charts/cluster_3?format=svg").text.count("What sets “a” apart")
        == 1
    )

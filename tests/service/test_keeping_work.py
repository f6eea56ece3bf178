"""What a frontend needs of the API, to give users back what they said."""

import json
import time

import httpx
import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="module")
def courses(api):
    rng = np.random.default_rng(0)
    states = np.where(rng.random((40, 5)) < 0.8, np.arange(40)[:, None] % 2, 2)
    wide = pl.DataFrame(np.array(["A", "B", "C"])[states], [f"t{n}" for n in range(1, 6)])
    wide[0, "t3"] = None
    data = {"sequence_columns": wide.columns}
    return {"kind": "trajectories", "dataset_id": api.upload(wide)["id"], "data": data, "evidence": "none"}


def reproducing_spec(api, job):
    blocks = api.get(f"/v1/jobs/{job['id']}/outline").json()["sections"][-1]["blocks"]
    return json.loads(blocks[-1]["text"])


def test_given_states_can_be_named_and_the_model_still_reads_the_data(api, courses):
    job = api.run(courses | {"trajectories": {"k": [2, 3]}})
    assign = f"/v1/models/{api.result(job)['trajectories']['model_id']}/assign"
    rows = [{f"t{n}": state for n in range(1, 6)} for state in "AB"]
    before = api.post(assign, json=rows).json()
    assert len({each["trajectory"] for each in before["assignments"]}) == 2

    labels = f"/v1/jobs/{job['id']}/labels"
    assert api.patch(labels, json={"states": ["x", "y", "(missing)"]}).status_code == 422
    for names in (["Low", "High", "Off"], ["B", "A", "Away"]):
        assert api.patch(labels, json={"states": names}).json()["trajectories"]["states"][:3] == names
        assert api.post(assign, json=rows).json() == before
    assert set(api.table(job, "distribution")["state"]) == {"B", "A", "Away", "(missing)"}

    named = {"A": "B", "B": "A", "C": "Away"}
    assert reproducing_spec(api, job)["data"]["state_labels"] == named
    fitted = api.wait(api.post(f"/v1/jobs/{job['id']}/candidates/pam-hamming-k2/fit").json())
    assert api.result(fitted)["trajectories"]["states"][:3] == ["B", "A", "Away"]


def test_the_spec_in_the_report_gives_the_saved_names_back(api, courses):
    job = api.run(courses)
    names = [f"Kind {n}" for n in range(api.result(job)["trajectories"]["k"])]
    assert "labels" not in reproducing_spec(api, job)["trajectories"]
    api.patch(f"/v1/jobs/{job['id']}/labels", json={"trajectories": names}).raise_for_status()
    again = api.run(reproducing_spec(api, job) | {"dataset_id": courses["dataset_id"]})
    assert api.table(again, "subjects").equals(api.table(job, "subjects"))


def test_a_dataset_gives_back_what_was_said_and_remarks_name_no_option(api):
    frame = pl.DataFrame({"q": [1, 2, 3, 4, 5] * 20 + [99], "weight": np.linspace(0.5, 2, 101)})
    dataset = api.upload(frame)
    assert len(dataset["remarks"]) == len(dataset["notes"]) == 2
    assert not any(word in each["cause"] for each in dataset["remarks"] for word in ("`", "PATCH", "data."))
    where = f"/v1/datasets/{dataset['id']}"
    treat, keep = dataset["remarks"][0]["actions"]
    assert api.patch(where, json=keep["patch"]).json()["column_options"]["q"]["valid_values"] == ["99"]
    assert api.patch(where, json=treat["patch"]).json()["options"]["missing_values"] == ["99"]


def test_a_browser_gets_a_page_for_a_link_that_no_longer_works(server, api, courses):
    job = api.run(courses)
    brief, long = (api.post(f"/v1/jobs/{job['id']}/links?seconds={n}").json()["report"] for n in (1, 900))
    time.sleep(1)
    api.delete(f"/v1/jobs/{job['id']}")
    for link, status, words in ((brief, 401, "has expired"), (long, 404, "has been deleted")):
        page = httpx.get(server.url + link, headers={"Accept": "text/html"}, trust_env=False)
        assert (page.status_code, page.headers["content-type"][:9]) == (status, "text/html")
        assert words in page.text
        assert httpx.get(server.url + link, trust_env=False).json()["status"] == status

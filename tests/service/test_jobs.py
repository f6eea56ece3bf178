import io
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.servers import until
from tests.service.samples import blobs, endless, quick


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(blobs())


@pytest.fixture(scope="module")
def job(api, dataset):
    return api.run(quick(dataset))


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()


def test_a_job_is_accepted_with_its_resolved_spec_and_can_be_waited_for(api, dataset):
    response = api.post("/v1/jobs", json=quick(dataset), headers={"Prefer": "respond-async, wait=60"})
    job = api.wait(response.json())
    assert response.status_code == 202
    assert response.headers["location"] == f"/v1/jobs/{job['id']}"
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["spec"]["data"]["variables"] == ["x1", "x2", "x3"]
    assert api.result(job)["states"]["sizes"] == [30, 30, 30]


def test_json_is_read_whatever_curl_calls_it(api, dataset):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert api.post("/v1/jobs", content=json.dumps(quick(dataset)), headers=form).status_code == 202


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"data": {"variables": ["x1", "xx2"]}}, "data.variables", "xx2"),
        ({"states": {"method": "kmeans", "kk": 3}}, "states.kk", "no such option"),
        ({"states": {"method": "kmeans", "k": 0}}, "states.k", "greater"),
        ({"states": {"method": "k-means"}}, "states", "kmeans"),
        ({"seed": -1}, "seed", "greater"),
        ({"kind": "state"}, "kind", "trajectories"),
    ],
)
def test_a_bad_spec_is_refused_by_field_and_stores_nothing(api, changes, field, words):
    dataset = api.upload(blobs(12))
    refusal = problem(api.post("/v1/jobs", json=quick(dataset, **changes)), 422)
    assert refusal["field"].startswith(field)
    assert words in refusal["detail"]
    assert api.get("/v1/jobs", params={"dataset_id": dataset["id"]}).json()["items"] == []


def test_other_faults_are_problems_too(api, job):
    assert "not valid JSON" in problem(api.post("/v1/jobs", content=b'{"kind": '), 400)["detail"]
    problem(api.post("/v1/jobs", content=b'{"kind": "states", "seed": NaN}'), 400)
    problem(api.post("/v1/jobs", json=quick({"id": "no\0such"})), 404)
    problem(api.get("/v1/nothing"), 404)
    problem(api.put("/v1/jobs"), 405)
    problem(api.post(f"/v1/jobs/{job['id']}/cancel"), 409)
    assert "observations" in problem(api.get(f"/v1/jobs/{job['id']}/tables/rows"), 404)["detail"]


def test_a_failed_job_says_why(api):
    odd = pl.DataFrame(
        {"x": [*(i / 100 for i in range(59)), 500.5], "y": [*(i % 7 / 9 for i in range(59)), 900.5]}
    )
    job = api.wait(api.submit(quick(api.upload(odd), states={"method": "kmeans", "k": [2, 3]})))
    assert job["status"] == "failed"
    assert "min_share" in job["error"]["detail"]
    assert "min_share" in problem(api.get(f"/v1/jobs/{job['id']}/result"), 409)["detail"]


def test_one_idempotency_key_makes_one_job(api, dataset):
    def post(seed):
        return api.post("/v1/jobs", json=quick(dataset, seed=seed), headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as threads:
        assert len({response.json()["id"] for response in threads.map(post, [1] * 6)}) == 1
    assert problem(post(2), 422)["field"] == "Idempotency-Key"


def test_jobs_are_listed_newest_first_in_pages(api):
    dataset = api.upload(blobs(30))
    submitted = [api.submit(quick(dataset, seed=seed))["id"] for seed in range(5)]
    listed, query = [], {"dataset_id": dataset["id"], "limit": 2}
    for _ in range(3):
        page = api.get("/v1/jobs", params=query).json()
        listed += [job["id"] for job in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert (listed, query["cursor"]) == (submitted[::-1], None)


def test_pages_of_a_table_add_up_to_the_file(api, job):
    path, rows, cursor = f"/v1/jobs/{job['id']}/tables/observations", [], "0"
    while cursor:
        page = api.get(path, params={"limit": 40, "cursor": cursor}).json()
        rows, cursor = rows + page["rows"], page["next_cursor"]
    whole = pl.read_csv(io.BytesIO(api.get(path, params={"format": "csv"}).content))
    assert (page["n_rows"], page["columns"]) == (90, whole.columns)
    assert [(row["id"], row["state"]) for row in rows] == whole.select("id", "state").rows()
    assert api.get(path, params={"cursor": "999999999999"}).json()["rows"] == []


def test_every_listed_table_comes_in_every_format(api, job):
    names = api.get(f"/v1/jobs/{job['id']}/tables").json()["tables"]
    assert {"observations", "profiles", "candidates", "distances"} <= set(names)
    starts = {"json": b"{", "parquet": b"PAR1", "xlsx": b"PK", "sav": b"$FL"}
    for name in names:
        for format, start in starts.items():
            response = api.get(f"/v1/jobs/{job['id']}/tables/{name}", params={"format": format})
            assert response.content.startswith(start), response.text
    assert api.get(f"/v1/jobs/{job['id']}/workbook").content.startswith(b"PK")
    assert api.table(job, "distances").height == 90 * 89 // 2
    assert "x1" in api.table(job, "observations", include="all").columns


def test_events_follow_a_job_until_it_is_canceled(api):
    job, seen = api.submit(endless(api)), []
    with api.stream("GET", f"/v1/jobs/{job['id']}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        for line in response.iter_lines():
            if line.startswith("data:"):
                seen.append(json.loads(line[5:]))
                if seen[-1]["stage"]:
                    assert api.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "canceled"
    assert [event["status"] for event in seen[-2:]] == ["running", "canceled"]
    assert seen[-1] == api.job(job)


def test_deleting_a_dataset_deletes_what_was_derived_and_stops_what_runs(api, server):
    spec = endless(api)
    done, running = api.run(quick({"id": spec["dataset_id"]})), api.submit(spec)
    model = api.result(done)["states"]["model_id"]
    until(lambda: api.job(running)["status"] == "running")
    assert api.delete(f"/v1/datasets/{spec['dataset_id']}").status_code == 204
    for path in (f"jobs/{done['id']}/result", f"jobs/{running['id']}", f"models/{model}"):
        problem(api.get(f"/v1/{path}"), 404)
    until(lambda: any(running["id"] in line and "Superseded" in line for line in server.log().splitlines()))


def test_a_candidate_is_fitted_on_the_data_that_its_grid_saw(api):
    dataset = api.upload(blobs())
    grid = api.run(quick(dataset, kind="selection", states=[{"method": "kmeans", "k": [2, 3]}]))
    api.post(f"/v1/datasets/{dataset['id']}/rows", json={"rows": [{"id": "new", "x1": 1, "x2": 1, "x3": 1}]})
    row = api.table(grid, "candidates").filter(k=3).row(0, named=True)
    job = api.wait(api.post(f"/v1/jobs/{grid['id']}/candidates/{row['candidate']}/fit").json())
    result = api.result(job)
    assert (job["selection_id"], "data" in job["given_spec"]) == (grid["id"], False)
    assert api.result(api.run(job["given_spec"]))["states"]["k"] == 3
    assert (result["n_rows"], result["states"]["fit"]["silhouette"]) == (90, row["silhouette"])
    problem(api.post(f"/v1/jobs/{grid['id']}/candidates/none/fit"), 404)
    again = api.wait(api.post(f"/v1/jobs/{job['id']}/candidates/{row['candidate']}/fit").json())
    assert again["spec"] == job["spec"]


def test_a_large_dataset_is_checked_like_a_small_one(api):
    dataset = api.upload(blobs(60_000, variables=8))
    refusal = problem(api.post("/v1/jobs", json=quick(dataset, data={"variables": ["x9"]})), 422)
    assert refusal["field"] == "data.variables"
    assert api.result(api.run(quick(dataset)))["states"]["sizes"] == [20_000] * 3


def test_work_is_named_summed_up_and_found_again(api):
    def found(resource, search, **filters):
        page = api.get(f"/v1/{resource}", params={"search": search, **filters}).raise_for_status().json()
        return [item["id"] for item in page["items"]]

    dataset = api.upload(blobs(), name="Опрос 100% весна")
    spec = quick(dataset, evidence="standard")
    job, other = api.run(spec | {"name": "Ünique first"}), api.run(quick(dataset, states={"method": "pam"}))
    assert (job["name"], job["given_spec"]) == ("Ünique first", spec)
    assert job["summary"] == {"method": "kmeans", "k": 3, "verdict": "separated"}
    assert found("datasets", "ВЕСНА опрос 0%") == [dataset["id"]] and found("datasets", "о%с") == []
    assert found("jobs", "üNIQUE") == [job["id"]] and found("jobs", "опрос PAM", kind="states") == [
        other["id"]
    ]
    (model,) = found("models", "ünique")

    for resource, identifier in (("datasets", dataset["id"]), ("jobs", job["id"]), ("models", model)):
        assert (
            api.patch(f"/v1/{resource}/{identifier}", json={"name": resource * 2}).json()["name"]
            == resource * 2
        )
        assert found(resource, resource * 2) == [identifier]
    assert api.get(f"/v1/datasets/{dataset['id']}").json()["version"] == 1

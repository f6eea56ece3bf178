"""One respondent's segment: looked up by id, or scored from any body that could be stored."""

import polars as pl
import pytest

PEOPLE = "who,grid.a,grid.b\n" + "".join(f"p{n},{n % 2 * 9 + n / 10},{n % 2 * 9}\n" for n in range(12))


@pytest.fixture(scope="module")
def fitted(api):
    dataset = api.upload(PEOPLE, id="who")
    spec = {"kind": "states", "evidence": "none", "states": {"method": "kmeans", "k": 2}}
    job = api.run({**spec, "dataset_id": dataset["id"]})
    return {"dataset": dataset["id"], "job": job["id"], "model": api.result(job)["states"]["model_id"]}


@pytest.mark.parametrize(
    ("path", "query", "column", "expected"),
    [
        ("jobs/{job}/tables/observations", {}, "state", ["State 2", "State 1"]),
        ("jobs/{job}/tables/observations", {"include": "all"}, "who", ["p3", "p10"]),
        ("models/{model}/scores/{dataset}", {}, "state", ["State 2", "State 1"]),
        ("models/{model}/scores/{dataset}", {"include": "all"}, "who", ["p3", "p10"]),
        ("datasets/{dataset}/rows", {}, "who", ["p3", "p10"]),
    ],
)
def test_an_id_gives_that_respondents_rows(api, fitted, path, query, column, expected):
    def get(ids, **more):
        return api.get("/v1/" + path.format(**fitted), params={"id": ids, **query, **more}).raise_for_status()

    page = get(["p10", "p3", "nobody"]).json()
    assert ([row[column] for row in page["rows"]], page["n_rows"]) == (expected, 2)
    assert pl.read_parquet(get("p3", format="parquet").content)[column].to_list() == expected[:1]
    assert get("").json()["rows"] == []


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("jobs/{job}/tables/profiles?id=p3", "id"),
        ("jobs/{job}/tables/observations?who=p3", "who"),
        ("jobs/{job}?wait=5", "wait"),
        ("datasets/{dataset}/rows?token=x", "token"),
        ("jobs?state=failed", "state"),
    ],
)
def test_a_query_option_that_would_do_nothing_is_refused(api, fitted, path, field):
    answer = api.get("/v1/" + path.format(**fitted))
    assert (answer.status_code, answer.json()["field"]) == (422, field)


def test_a_hook_stores_a_response_whatever_else_its_url_holds(api):
    path = api.post("/v1/datasets").headers["location"]
    assert api.post(f"{path}/hooks/surveyjs?source=mail", json={"a": 1}).json()["added"] == 1


def test_assign_takes_what_rows_takes(api, fitted):
    row, assign = {"who": "new", "grid": {"a": 9.5, "b": 9}}, f"/v1/models/{fitted['model']}/assign"
    stored = api.post(f"/v1/datasets/{fitted['dataset']}/rows?model_id={fitted['model']}", json=row).json()
    assert (stored["assignments"][0]["state"], stored["assignments"][0]["missing"]) == ("State 2", [])
    for body in (row, [row], {"rows": [row]}, {"rows": [row], "model_id": fitted["model"]}):
        assert api.post(assign, json=body).json()["assignments"] == stored["assignments"]
    other = api.post("/v1/models", json={"centres": [{"a": 1}]}).json()["id"]
    assert api.post(assign, json={"rows": [row], "model_id": other}).json()["field"] == "model_id"

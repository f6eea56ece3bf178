"""Uploads, corrections and posted rows, through HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from clusterwise.intake.examples import EXAMPLES
from tests.intake.samples import CLEAN, FRAME
from tests.servers import Server


def url(dataset, rest=""):
    return f"/v1/datasets/{dataset['id']}{rest}"


def cells(api, dataset, **query):
    return api.get(url(dataset, "/rows"), params=query).raise_for_status().json()["rows"]


def columns(dataset):
    return {column["name"]: column for column in dataset["columns"]}


def empty(api, **query):
    return api.post("/v1/datasets", params=query).raise_for_status().json()


def test_three_ways_to_upload(api):
    answers = [
        api.post("/v1/datasets", files={"file": ("a.csv", CLEAN)}, data={"missing_values": "980,-1"}),
        api.post("/v1/datasets?filename=a.csv&missing_values=980,-1", content=CLEAN),
        api.post("/v1/datasets?missing_values=980&missing_values=-1", json=FRAME.to_dicts()),
    ]
    for answer in answers:
        dataset = answer.json()
        assert (answer.status_code, dataset["version"], dataset["n_rows"]) == (201, 1, 5)
        assert (columns(dataset)["income"]["n_valid"], columns(dataset)["mood"]["mean"]) == (4, 3)
        assert api.get(answer.headers["location"]).json() == dataset
    assert dataset["id"] in [item["id"] for item in api.get("/v1/datasets").json()["items"]]
    assert api.delete(url(dataset)).status_code == 204
    assert api.get(url(dataset)).status_code == 404


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"params": {"missing": "9"}, "content": CLEAN}, "missing"),
        ({"params": {"id": "ids"}, "content": CLEAN}, "Did you mean 'id'"),
        ({"params": {"encoding": "klingon"}, "content": CLEAN}, "klingon"),
        ({"params": {"filename": "a.csv"}}, "empty"),
        ({"files": {"data": ("a.csv", CLEAN)}}, "`file`"),
        ({"files": {"file": ("a.csv", CLEAN)}, "data": {"decimal": "x"}}, "decimal"),
    ],
)
def test_a_bad_upload_is_explained(api, request_, words):
    answer = api.post("/v1/datasets", **request_)
    assert answer.status_code == 422
    assert words in answer.json()["detail"]


def test_a_retried_upload_makes_one_dataset(api):
    first, again = (
        api.post("/v1/datasets", content=CLEAN, headers={"Idempotency-Key": "upload"}) for _ in "12"
    )
    assert first.json() == again.json()


def test_a_correction_makes_a_version_and_the_old_one_stays(api):
    rows = [f"{n},{1 + n % 5},{['Meh', 'Fab', 'Grim'][n % 3]},{60 + n}" for n in range(20)]
    dataset = api.upload("\n".join(["code,q,view,weight", *rows, "20,9,Fab,70"]))
    spec = {
        "kind": "states",
        "dataset_id": dataset["id"],
        "evidence": "none",
        "states": {"method": "kmeans", "k": 2},
    }
    refusal = api.post("/v1/jobs", json=spec)
    assert refusal.status_code == 422
    assert '{"q": {"missing_values": ["9"]}}' in refusal.json()["detail"]
    assert "missing_values=9" not in refusal.text  # `code` has a real 9

    changes = {
        "code": {"role": "id"},
        "q": {"missing_values": [9]},
        "view": {"levels": ["grim", "meh", "fab"]},
        "weight": {"role": "answer"},
    }
    corrected = api.patch(url(dataset), json={"columns": changes}).json()
    assert (corrected["version"], columns(corrected)["q"]["mean"], columns(corrected)["view"]["codes"]) == (
        2,
        3,
        [1, 2, 3],
    )
    job = api.run(spec)
    assert api.result(job)["variables"] == ["q", "view", "weight"]
    assert api.table(job, "observations")["id"][9] == "9"
    assert api.get(url(dataset), params={"version": 1}).json()["columns"] == dataset["columns"]

    undone = api.patch(
        url(dataset), json={"columns": [{"name": "view", "levels": None}, {"name": "q", "type": "category"}]}
    )
    assert (columns(undone.json())["view"]["type"], columns(undone.json())["q"]["levels"]) == (
        "category",
        list("12345"),
    )


@pytest.mark.parametrize(
    ("correction", "words"),
    [
        ({"scor": {"role": "id"}}, "Did you mean 'score'"),
        ({"region": {"type": "ordinal"}}, "levels"),
        ({"region": {"levels": ["North", "South"]}}, "East"),
        ({"region": {"type": "number"}}, "not a number"),
        ({"region": {"levels": ["a", "A"]}}, "differ"),
    ],
)
def test_a_bad_correction_changes_nothing(api, correction, words):
    dataset = api.upload(CLEAN)
    answer = api.patch(url(dataset), json={"columns": correction})
    assert (answer.status_code, words in answer.text) == (422, True)
    assert api.get(url(dataset)).json() == dataset


def test_rows_are_added_or_updated_by_id_and_time(api):
    dataset = api.upload("student,week,x,y\na,1,1.5,1\nb,1,2.5,2\nc,1,3,3\n")
    rows = [{"Student": "a", "week": 2, "x": 7}, {"student": "b", "week": 1.0, "x": "9,5", "z": {"k": "new"}}]
    first, again = (api.post(url(dataset, "/rows"), json={"rows": rows}).json() for _ in "12")
    assert (first["added"], first["updated"], first["version"], first["n_rows"]) == (1, 1, 2, 4)
    assert (again["unchanged"], again["version"]) == (2, 2)
    assert [(row["student"], row["x"], row["y"], row["z.k"]) for row in cells(api, dataset)] == [
        ("a", "1.5", "1", None),
        ("b", "9,5", "2", "new"),
        ("c", "3", "3", None),
        ("a", "7", None, None),
    ]
    assert columns(api.get(url(dataset)).json())["x"]["mean"] == 5.25
    assert [row["x"] for row in cells(api, dataset, version=1)] == ["1.5", "2.5", "3"]


@pytest.mark.parametrize(
    ("row", "status", "words"),
    [
        ({"id": "a", "x": 1}, 409, "Several rows"),
        ({"id": "new", "x": 2}, 409, "repeats"),
        ({"x": 1}, 422, "Row 2 has no 'id'"),
        ({"id": "c", "x": "many"}, 422, "'x' holds 'many'"),
    ],
)
def test_a_batch_with_a_bad_row_stores_nothing(api, row, status, words):
    dataset = api.upload("id,x\na,1\na,2\nb,3\n")
    answer = api.post(url(dataset, "/rows"), json=[{"id": "new", "x": 1}, row])
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True)
    assert api.get(url(dataset)).json() == dataset


def test_every_row_of_a_large_upload_is_found_by_its_id(api):
    dataset = api.upload("id,x\n" + "".join(f"{n:04},1\n" for n in range(1500)))
    answer = api.post(
        url(dataset, "/rows"), json=[{"id": f"{n:04}", "x": n} for n in range(1501)] + [{"id": 7, "x": 0}]
    )
    assert (answer.json()["updated"], answer.json()["added"]) == (1500, 2)
    assert all(int(row["id"]) == int(row["x"]) for row in cells(api, dataset))


def test_a_date_that_comes_later_does_not_join_the_key(api):
    dataset = api.upload("id,x\na,1\nb,2\n")
    for row in [{"id": "a", "date": "2026-03-01"}, {"id": "a", "date": "2027-03-01"}, {"id": "b", "x": 3}]:
        assert api.post(url(dataset, "/rows"), json=row).json()["updated"] == 1
    assert [tuple(row.values()) for row in cells(api, dataset)] == [
        ("a", "1", "2027-03-01"),
        ("b", "3", None),
    ]


def test_an_id_that_comes_later_does_not_become_the_key(api):
    dataset = api.upload("x\n1\n")
    for row in [{"id": "a", "x": 2}, {"id": "a", "x": 3}, {"x": 4}]:
        assert api.post(url(dataset, "/rows"), json=row).json()["added"] == 1


@pytest.mark.parametrize(
    ("mend", "kept"), [({"time": "week"}, [1, 2]), ({"columns": {"week": {"role": "metadata"}}}, [2])]
)
def test_a_second_week_overwrites_the_first_only_if_the_caller_says_so(api, mend, kept):
    dataset, second = empty(api), {"id": "a", "week": 2, "x": 2}
    for row in [{"id": "a", "x": 0}, {"id": "a", "week": 1, "x": 1}]:
        api.post(url(dataset, "/rows"), json=row).raise_for_status()
    refusal = api.post(url(dataset, "/rows"), json=second)
    assert (refusal.status_code, "`time` with 'week'" in refusal.json()["detail"]) == (409, True)
    api.patch(url(dataset), json=mend).raise_for_status()
    api.post(url(dataset, "/rows"), json=second).raise_for_status()
    assert [row["x"] for row in cells(api, dataset)] == kept


def test_posted_codes_and_words_share_the_uploaded_scale(api):
    dataset = api.upload('id,q,x\na,Agree,"1,5"\nb,Strongly disagree,2\n')
    api.post(
        url(dataset, "/rows"), json=[{"id": "c", "q": 5, "x": 1.234}, {"id": "d", "q": "neutral", "x": 0}]
    )
    now = columns(api.get(url(dataset)).json())
    assert (now["q"]["type"], now["q"]["mean"], now["x"]["mean"]) == (
        "ordinal",
        3.25,
        pytest.approx(4.734 / 4),
    )


def test_levels_can_be_declared_before_any_row(api):
    dataset = empty(api)
    api.patch(url(dataset), json={"columns": {"q": {"levels": ["Grim", "Fab"]}}}).raise_for_status()
    assert api.post(url(dataset, "/rows"), json={"id": 1, "q": "Odd"}).status_code == 422
    api.post(url(dataset, "/rows"), json={"id": 1, "q": "fab"}).raise_for_status()
    assert columns(api.get(url(dataset)).json())["q"]["mean"] == 2


def test_without_an_id_only_the_idempotency_key_tells_a_retry(api):
    dataset = api.upload("x\n1\n")
    for key in ("a", "a", "b"):
        api.post(url(dataset, "/rows"), json={"x": 2}, headers={"Idempotency-Key": key}).raise_for_status()
    assert len(cells(api, dataset)) == 3


def post_together(api):
    dataset = empty(api)
    bodies = [json.dumps({"id": n % 20, f"q{n % 3}": n % 20}) for n in range(60)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda body: api.post(url(dataset, "/rows"), content=body), bodies))
    assert {answer.status_code for answer in answers} == {200}
    assert sorted(cells(api, dataset), key=lambda row: row["id"]) == [
        {"id": n, "q0": n, "q1": n, "q2": n} for n in range(20)
    ]
    return dataset


def test_concurrent_posts_lose_and_double_nothing(api):
    post_together(api)


def test_the_same_holds_on_postgresql(postgres, tmp_path):
    with Server(tmp_path, database_url=postgres.new_database()) as server, server.api() as api:
        dataset = post_together(api)
        api.patch(url(dataset), json={"missing_values": [3], "name": "a\0b"}).raise_for_status()
        assert api.delete(url(dataset, "/respondents/5")).json()["n_rows"] == 1
        answer = api.post(url(dataset, "/rows"), json=[{"id": 5, "note": "a\0b"}, {"id": 6, "q0": 0}]).json()
        assert (answer["added"], answer["updated"], answer["n_rows"]) == (1, 1, 20)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_runs_and_has_its_file(api, name, request):
    example = next(item for item in api.get("/v1/examples").json()["items"] if item["name"] == name)
    content = api.get(f"/v1/examples/{name}").content
    saved = request.config.rootpath / "examples" / f"{name}.csv"
    assert content.decode("utf-8-sig").splitlines()[0] == saved.read_text().splitlines()[0]
    job = api.run({**example["spec"], "dataset_id": api.upload(content)["id"], "evidence": "none"})
    assert api.result(job)[example["spec"]["kind"]]["k"] >= 3

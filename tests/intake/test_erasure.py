"""One respondent leaves every version, result, spec and model."""

import sqlite3
import time
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from clusterwise.intake.examples import EXAMPLES
from tests.intake.posts import formbricks, hook_on, rows, send
from tests.servers import until

PERSON = "erase/me@example.org"


def is_on_disk(server, text):
    return any(text.encode() in file.read_bytes() for file in (server.folder / "data").glob("*.db*"))


def test_a_respondent_is_gone_from_versions_tables_and_the_disk(api, server):
    frame = EXAMPLES["engagement"].frame().head(320).with_columns(pl.col("student").replace("S002", PERSON))
    dataset = api.upload(frame)
    path = f"/v1/datasets/{dataset['id']}"
    spec = {"kind": "trajectories", "dataset_id": dataset["id"], "evidence": "none", "states": {"k": 3}}
    first = api.run(spec)
    api.post(
        f"{path}/rows", json={**frame.row(0, named=True), "student": PERSON, "week": 9}
    ).raise_for_status()
    second = api.run({**spec, "kind": "states"})
    before = api.table(first, "observations", include="all")

    assert api.delete(f"{path}/respondents/{PERSON}").json() == {"n_rows": 9, "n_jobs": 2, "deleted_jobs": []}
    for version in (1, 2, 3):
        assert api.get(path, params={"version": version}).json()["n_rows"] == 312
    for job in (first, second):
        for name in [*api.get(f"/v1/jobs/{job['id']}/tables").json()["tables"]]:
            answer = api.get(f"/v1/jobs/{job['id']}/tables/{name}?format=csv")
            assert (answer.status_code, PERSON in answer.text) == (200, False), name
    assert api.table(first, "observations", include="all").equals(before.filter(pl.col("student") != PERSON))
    assert api.table(first, "subjects").height == 39
    until(lambda: not is_on_disk(server, PERSON), 10)
    assert api.delete(f"{path}/respondents/{PERSON}").status_code == 404

    api.post(f"{path}/rows", json=[{"student": "S003", "week": 1, "views": 1}, {"student": "new", "week": 1}])
    now = api.get(f"{path}/rows").json()["rows"]
    assert (len(now), now[8]["student"], now[8]["views"], now[-1]["student"]) == (313, "S003", "1", "new")


def test_row_numbers_keep_naming_the_same_people(api):
    dataset = api.upload("x\n1\n2\n3\n20\n21\n22\n")
    path = f"/v1/datasets/{dataset['id']}"
    spec = {
        "kind": "states",
        "dataset_id": dataset["id"],
        "evidence": "none",
        "states": {"method": "kmeans", "k": 2},
    }
    earlier = api.run(spec)
    statuses = [api.delete(f"{path}/respondents/{number}").status_code for number in (2, 2, 5)]
    assert statuses == [200, 404, 200]
    for job in (earlier, api.run(spec)):
        observed = api.table(job, "observations", include="all")
        assert observed.select("id", "x").rows() == [("1", 1), ("3", 3), ("4", 20), ("6", 22)]


def test_erasing_by_another_column_reaches_jobs_that_used_it(api):
    dataset = api.upload("id,who,a,b\n1,ann,X,X\n2,bob,X,Y\n3,cy,Y,Y\n4,di,Y,Y\n")
    data = {"id": "who", "sequence_columns": ["a", "b"]}
    job = api.run(
        {
            "kind": "trajectories",
            "dataset_id": dataset["id"],
            "evidence": "none",
            "data": data,
            "trajectories": {"k": 2},
        }
    )
    api.delete(f"/v1/datasets/{dataset['id']}/respondents/1").raise_for_status()
    api.delete(f"/v1/datasets/{dataset['id']}/respondents/cy?column=who").raise_for_status()
    assert api.table(job, "subjects", include="all").select("id", "who").rows() == [("2", "bob"), ("4", "di")]
    assert set(api.table(job, "sequences")["id"]) == {"bob", "di"}


def test_their_id_leaves_specs_models_errors_and_the_report(api, server):
    person, rng = "person-007", np.random.default_rng(0)
    ids = [f"person-{number:03}" for number in range(12)]
    frame = pl.DataFrame({"id": np.repeat(ids, 4), "week": [1, 2, 3, 4] * 12, "a": rng.normal(size=48)})
    dataset = api.upload(frame.with_columns(b=rng.normal(size=48)))
    data = {"standardize": {"by": "id"}, "where": {"id": {"in": ids[1:]}}}
    spec = {
        "kind": "states",
        "dataset_id": dataset["id"],
        "evidence": "none",
        "states": {"method": "kmeans", "k": 2},
    }
    job = api.run({**spec, "data": data})
    without_them = api.run({**spec, "data": {"where": {"id": {"not_in": [person]}}}})
    model = f"/v1/models/{api.result(job)['states']['model_id']}"
    others = {"rows": [{"id": other, "a": 0.3, "b": -1} for other in (ids[1], ids[-1])]}
    before = api.post(f"{model}/assign", json=others).json()
    assert person in api.get(f"/v1/jobs/{job['id']}/report").text

    api.delete(f"/v1/datasets/{dataset['id']}/respondents/{person}").raise_for_status()
    assert api.post(f"{model}/assign", json=others).json() == before
    assert api.job(job)["spec"]["data"]["where"]["id"]["in"] == [each for each in ids[1:] if each != person]
    assert api.job(without_them)["given_spec"]["data"] == {"where": {"id": {"not_in": []}}}
    assert person not in api.get(f"/v1/jobs/{job['id']}/report").text
    until(lambda: not is_on_disk(server, person), 10)


@pytest.mark.parametrize("upload", ["", "id,a\nx,1\n", "a\n1\n"])
def test_a_redelivery_is_not_stored_but_a_new_response_is(api, upload):
    hook = hook_on(api, upload)
    n_before = len(rows(api, hook))
    send(api, hook, "formbricks", formbricks("r1", id="ann", a=7))
    api.delete(f"{hook['path']}/respondents/{'ann' if 'id' in upload else 'r1'}").raise_for_status()
    again = send(api, hook, "formbricks", formbricks("r1", minute=5, finished=True, id="ann", a=7))
    assert (again["unchanged"], again["n_rows"]) == (1, n_before)
    assert send(api, hook, "formbricks", formbricks("r2", id="ann", a=8))["n_rows"] == n_before + 1


@pytest.mark.parametrize("ending", ["/respondents/backed-up-person", ""])
def test_deleting_during_a_backup_holds_up_no_writer_and_clears_the_log_after_it(api, server, ending):
    path, other = (f"/v1/datasets/{api.post('/v1/datasets').json()['id']}" for _ in "12")
    with closing(sqlite3.connect(server.folder / "data" / "clusterwise.db", isolation_level=None)) as backup:
        api.post(f"{path}/rows", json={"id": "backed-up-person", "a": 1}).raise_for_status()
        backup.execute("BEGIN")
        backup.execute("SELECT count(*) FROM datasets").fetchall()
        started = time.monotonic()
        api.delete(path + ending).raise_for_status()
        api.post(f"{other}/rows", json={"a": 1}).raise_for_status()
        assert time.monotonic() - started < 30  # SQLite's own wait is 60 s
        assert is_on_disk(server, "backed-up-person")
    until(lambda: not is_on_disk(server, "backed-up-person"), 10)


def test_a_later_wave_with_ids_of_another_name(api):
    body = "".join(f"p{n},{n % 2 * 9 + n / 40},{n % 2 * 9 - n % 7 / 9}\n" for n in range(40))
    first, later = api.upload("id,a,b\n" + body), api.upload("respondent_id,a,b\n" + body)
    spec = {
        "kind": "states",
        "dataset_id": first["id"],
        "evidence": "none",
        "states": {"method": "kmeans", "k": 2},
    }
    model_id = api.result(api.run(spec))["states"]["model_id"]
    job = api.run({"kind": "tracking", "model_id": model_id, "dataset_id": later["id"]})
    assert api.delete(f"/v1/datasets/{later['id']}/respondents/p3").json() == {
        "n_rows": 1,
        "n_jobs": 1,
        "deleted_jobs": [],
    }
    assert api.table(job, "observations")["id"].to_list() == [f"p{n}" for n in range(40) if n != 3]


def with_outliers(api, n_outliers):
    body = "".join(f"p{n},{n % 2 * 9 + n / 40},{n % 2 * 9 - n % 7 / 9},{n % 5}\n" for n in range(40))
    outliers = "".join(f"odd{n},{71.375 + n},-55.25,9876.5\n" for n in range(n_outliers))
    return api.upload("id,a,b,spend\n" + body + outliers)


def fitted(api, dataset, k):
    options = {"data": {"variables": ["a", "b"]}, "states": {"method": "kmeans", "k": k}, "evidence": "none"}
    return api.run({"kind": "states", "dataset_id": dataset["id"], **options})


def deleted_by_erasing(api, dataset, person):
    return api.delete(f"/v1/datasets/{dataset['id']}/respondents/{person}").json()["deleted_jobs"]


def test_follow_ups_go_with_the_last_member_of_a_cluster(api):
    dataset, later = with_outliers(api, 1), with_outliers(api, 0)
    job = fitted(api, dataset, 3)
    outcomes = {"kind": "outcomes", "job_id": job["id"], "outcomes": ["spend"]}
    short = api.run({"kind": "short_form", "job_id": job["id"], "items": 2})
    model_ids = [api.result(job)["states"]["model_id"], api.result(short)["short_form"]["model_id"]]
    tracked = [api.run({"kind": "tracking", "model_id": own, "dataset_id": later["id"]}) for own in model_ids]
    follow_ups = [short, *tracked, api.run(outcomes)]
    assert "9876.5" in str(api.result(follow_ups[-1]))

    assert deleted_by_erasing(api, dataset, "p3") == []
    assert deleted_by_erasing(api, dataset, "odd0") == [each["id"] for each in follow_ups]
    assert {api.get(f"/v1/jobs/{each['id']}").status_code for each in follow_ups} == {404}
    assert [api.get(f"/v1/models/{own}").status_code for own in model_ids] == [200, 404]
    assert "9876.5" not in str(api.result(api.run(outcomes)))
    assert deleted_by_erasing(api, dataset, "p4") == []


def test_an_outcome_goes_with_the_last_who_answered_it_in_a_cluster(api, server):
    rare = {0: "9876.5,Vicar of Dibley", 2: "1234.5,cook"}
    answers = [rare.get(n, f"{n if n % 2 else ''},{['cook', 'nurse'][n // 2 % 2]}") for n in range(40)]
    body = "".join(f"p{n},{n % 2 * 9 + n / 40},{n % 2 * 9 - n % 7 / 9},{answers[n]}\n" for n in range(40))
    dataset = api.upload("id,a,b,spend,job\n" + body)
    profile = api.run({"kind": "outcomes", "job_id": fitted(api, dataset, 2)["id"]})
    assert "Vicar of Dibley" in api.result(profile)["outcomes"]["job"]["categories"]

    assert [deleted_by_erasing(api, dataset, person) for person in ("p4", "p1", "p0")] == [[], [], []]
    assert "(erased answer 1)" in api.result(profile)["outcomes"]["job"]["categories"]
    until(lambda: not is_on_disk(server, "Vicar of Dibley"), 10)
    assert deleted_by_erasing(api, dataset, "p2") == [profile["id"]]


@pytest.mark.parametrize("n_outliers", [1, 2])
def test_a_comparison_goes_once_one_of_its_own_clusters_may_be_empty(api, n_outliers):
    dataset = with_outliers(api, n_outliers)
    comparison = api.run({"kind": "comparison", "job_id": fitted(api, dataset, 1)["id"], "k": [2, 3]})
    assert min(api.result(comparison)["comparison"]["solutions"][-1]["sizes"]) == n_outliers
    deleted = [deleted_by_erasing(api, dataset, f"odd{n}") for n in range(n_outliers)]
    assert deleted == [[]] * (n_outliers - 1) + [[comparison["id"]]]
    assert api.get(f"/v1/jobs/{comparison['id']}").status_code == 404

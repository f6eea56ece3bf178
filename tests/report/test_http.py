"""Charts and reports as a client gets them."""

import html
import json
import re
import sqlite3

import httpx
import polars as pl
import pytest

import clusterwise

NUMBERS = {"variables": ["a", "b", "c"]}


@pytest.fixture(scope="module")
def dataset(api, people):
    return api.upload(people)["id"]


@pytest.fixture(scope="module")
def job(api, dataset):
    return api.run(
        {"kind": "states", "dataset_id": dataset, "data": NUMBERS, "states": {"method": "lpa", "k": [2, 3]}}
    )


def report_of(api, job):
    response = api.get(f"/v1/jobs/{job['id']}/report")
    assert (response.status_code, response.headers["content-type"]) == (200, "text/html; charset=utf-8")
    return response.text


def sections(report):
    return re.findall(r'<section id="(\w+)"', report)


def test_a_chart_comes_in_three_formats(api, job):
    listing = api.get(f"/v1/jobs/{job['id']}/charts").json()
    assert {"profiles", "bic", "twin"} <= {chart["name"] for chart in listing["charts"]}
    assert list(listing["colours"]["states"]) == api.result(job)["states"]["labels"]
    path = f"/v1/jobs/{job['id']}/charts/heatmap"
    assert "vega-lite" in api.get(path).json()["$schema"]
    assert api.get(path).json() != api.get(path, params={"units": "original"}).json()
    for format, media_type, start in (("svg", "image/svg+xml", b"<svg"), ("png", "image/png", b"\x89PNG")):
        response = api.get(path, params={"format": format})
        assert (response.headers["content-type"], response.content[:4]) == (media_type, start)


def test_refusals_say_what_there_is(api, job, dataset):
    missing = api.get(f"/v1/jobs/{job['id']}/charts/flows")
    assert missing.status_code == 404 and "profiles" in missing.json()["detail"]
    assert api.get(f"/v1/jobs/{job['id']}/charts/profiles?format=gif").json()["field"] == "format"
    hopeless = {"k": [7, 8], "min_share": 0.4, "method": "kmeans"}
    failed = api.wait(api.submit({"kind": "states", "dataset_id": dataset, "states": hopeless}))
    for part in ("report", "charts", "charts/profiles"):
        refused = api.get(f"/v1/jobs/{failed['id']}/{part}")
        assert refused.status_code == 409 and "min_share" in refused.json()["detail"]


def test_a_signed_link_opens_them_without_a_key(server, api, job):
    links = api.post(f"/v1/jobs/{job['id']}/links").json()
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as browser:
        for link in (links["report"], links["charts"].replace("{name}", "sizes") + "&format=svg"):
            response = browser.get(link)
            assert response.status_code == 200
            assert "default-src 'none'" in response.headers["content-security-policy"]
            assert browser.get(link.partition("?")[0]).status_code == 401


def test_the_report_leads_with_the_verdict_and_needs_nothing_else(api, job):
    report, states = report_of(api, job), api.result(job)["states"]
    assert sections(report) == [
        "findings",
        "states",
        "profile",
        "selection",
        "evidence",
        "decisions",
        "methods",
    ]
    assert report.index(states["evidence"]["headline"]) < report.index("<svg")
    assert f"BIC = {states['fit']['bic']:,.1f}" in report
    assert report.count("<svg") >= 6
    assert not re.search(r"<script|@import|url\(|(src|href)=\"(?!data:)", report)


def test_the_spec_in_the_report_reproduces_it(api, job, people, tmp_path):
    spec = json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", report_of(api, job), re.DOTALL)[1]))
    people.write_csv(tmp_path / "data.csv")
    assert clusterwise.analyze(tmp_path / "data.csv", spec).report() == report_of(api, job)


def test_every_kind_of_job_has_a_report(api, job, dataset):
    known_states = {"dataset_id": dataset, "data": {"id": "id", "time": "week", "state": "mood"}}
    kinds = {
        "trajectories": {"kind": "trajectories", **known_states},
        "selection": {"kind": "selection", **known_states},
        "outcomes": {"kind": "outcomes", "job_id": job["id"], "outcomes": ["score"], "covariates": ["arm"]},
        "simulation": {"kind": "simulation", "job_id": job["id"], "n": 60, "replicates": 2},
    }
    for section, spec in kinds.items():
        report = report_of(api, api.run(spec))
        assert sections(report)[:2] == ["findings", section]
        assert sections(report)[-1] == "methods"
        assert "<svg" in report and "<table" in report


def test_a_report_is_kept_until_its_clusters_are_renamed(server, api, dataset, markup):
    spec = {"kind": "states", "dataset_id": dataset, "data": NUMBERS, "states": {"k": 3}, "evidence": "none"}
    job = api.run(spec)
    assert "State 1" in (first := report_of(api, job))
    with sqlite3.connect(server.folder / "data" / "clusterwise.db") as database:
        kept = database.execute("SELECT content FROM renderings WHERE job_id = ?", [job["id"]]).fetchall()
    assert kept == [(first.encode(),)]
    api.patch(f"/v1/jobs/{job['id']}/labels", json={"states": markup}).raise_for_status()
    renamed = report_of(api, job)
    assert "State 1" not in renamed and "<script" not in renamed and "<img" not in renamed
    assert all(label in html.unescape(renamed) for label in markup)


def test_a_report_holds_no_webhook_address(people):
    spec = {"data": NUMBERS, "states": {"k": 2}, "evidence": "none", "webhook": "https://example.org/s3cret"}
    assert "s3cret" not in clusterwise.analyze(people, spec).report()


def test_an_erased_person_leaves_the_charts(api, people):
    """Even one who was a trajectory alone."""
    dataset = api.upload(people)["id"]
    spec = {
        "data": NUMBERS,
        "states": {"k": 3},
        "trajectories": {"method": "single", "k": 4},
        "evidence": "none",
    }
    job = api.run({"kind": "trajectories", "dataset_id": dataset, **spec})
    alone = api.table(job, "subjects").filter(pl.len().over("trajectory") == 1)["id"][0]
    points = f"/v1/jobs/{job['id']}/charts/map"
    assert len(api.get(points).json()["data"]["values"]) == 240
    api.delete(f"/v1/datasets/{dataset}/respondents/{alone}").raise_for_status()
    assert len(api.get(points).json()["data"]["values"]) == 236
    assert "NaN" not in report_of(api, job)

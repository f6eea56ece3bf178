"""A new kind of job is one class and its place in the list."""

from pathlib import Path

from tests.extended import extended_server


def listed(source):
    opening = "KINDS: list[type[Spec]] = ["
    return source.replace(
        opening, f"from clusterwise.analyses.largest import LargestSpec\n{opening}LargestSpec,"
    )


def test_it_runs_through_http_to_a_report(people, tmp_path):
    changes = {
        "clusterwise/analyses/largest.py": Path(__file__).with_name("largest.py").read_text(),
        "clusterwise/analyses/__init__.py": listed,
    }
    with extended_server(tmp_path, changes) as server, server.api() as api:
        spec = {"data": {"variables": ["a", "b"]}, "states": {"method": "kmeans", "k": 3}, "evidence": "none"}
        fit = api.run({"kind": "states", "dataset_id": api.upload(people)["id"], **spec})
        job = api.run({"kind": "largest", "job_id": fit["id"]})
        largest = max(api.result(fit)["states"]["sizes"])
        assert api.result(job)["largest"] == largest and api.result(fit)["largest"] is None
        api.patch(
            f"/v1/jobs/{fit['id']}/labels", json={"states": ["Low", "Middling", "High"]}
        ).raise_for_status()

        outline = api.get(f"/v1/jobs/{job['id']}/outline").json()
        assert [block["type"] for block in outline["sections"][0]["blocks"]] == ["table", "chart"]
        assert "Middling" in api.get(f"/v1/jobs/{job['id']}/charts/counts?format=svg").text
        report = api.get(f"/v1/jobs/{job['id']}/report").text
        for part in (f"The largest has {largest} rows", "Rows by cluster", "Middling", "<svg", "We counted"):
            assert part in report
        assert api.post(f"/v1/jobs/{job['id']}/candidates/any/fit").status_code == 409

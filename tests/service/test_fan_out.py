import json

import clusterwise
from clusterwise.analyses import parse_spec, run_job
from clusterwise.analyses.base import Inputs
from clusterwise.core.numerics.progress import SILENT
from tests.servers import Server, until
from tests.service.samples import blobs, fanning_out, quick


def attempts(program, job):
    lines = [json.loads(line) for line in program.log().splitlines() if job["id"] in line]
    return [line for line in lines if "outcome" in line]


def shared_out(job, workers):
    """The parts that each worker finished."""
    return [
        [line["part"] for line in attempts(each, job) if line["outcome"] == "PartFinished"]
        for each in workers
    ]


def test_parts_on_two_workers_give_the_answer_of_one_piece(redis, postgres, tmp_path):
    rows = blobs(9000)
    grid = [{"method": "kmeans", "k": [2, 3], "starts": starts} for starts in range(1, 7)]
    selection = {"kind": "selection", "states": grid}
    gateway = Server(tmp_path, broker_url=redis.url, database_url=postgres.new_database(), concurrency=1)
    with gateway, gateway.worker() as first, gateway.worker() as second, gateway.api() as api:
        job = api.run(fanning_out())
        result, listed = api.result(job), api.get("/v1/jobs").json()["items"]
        compared = api.run(selection | {"dataset_id": api.upload(rows)["id"]})
        candidates = api.result(compared)["selection"]
    parts = shared_out(compared, (first, second))
    assert all(parts) and sorted(parts[0] + parts[1]) == list(range(6))
    assert candidates == clusterwise.analyze(rows, selection).result.selection.model_dump(mode="json")

    spec, parts = parse_spec(job["spec"]), shared_out(job, (first, second))
    assert all(parts)
    assert sorted(parts[0] + parts[1]) == list(range(spec.n_parts(Inputs())))
    assert result == run_job(spec, Inputs(), SILENT).result.model_dump(mode="json")
    assert listed == [job]


def test_a_long_simulation_lets_short_jobs_through_and_can_be_canceled(server, api):
    long = api.submit({**fanning_out(), "replicates": 5000})
    until(lambda: len(attempts(server, long)) > 1)
    api.run(quick(api.upload(blobs())))
    now = api.job(long)
    assert (now["status"], 0 < now["progress"] < 1) == ("running", True)
    api.post(f"/v1/jobs/{long['id']}/cancel")
    until(lambda: api.metric("clusterwise_jobs_running") == 0)
    assert api.job(long)["status"] == "canceled"

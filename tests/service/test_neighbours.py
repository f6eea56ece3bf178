"""What one caller sends must not stall the gateway, or swell it."""

import io
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import polars as pl
import pytest

from tests.servers import Server, until
from tests.service.samples import blobs, quick


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("neighbours")) as server, server.api() as api:
        api.run(quick(api.upload(blobs())))
        yield server


@contextmanager
def staying_small(gateway):
    """Holds the gateway's own peak of memory to 150 MB more than it had."""
    process = gateway.family()[0]
    before, peak, is_over = process.memory_info().rss, 0, False

    def watch():
        nonlocal peak
        while not is_over:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)

    with ThreadPoolExecutor(1) as beside, gateway.api() as api:
        beside.submit(watch)
        try:
            yield api
        finally:
            is_over = True
    assert peak - before < 150 * 2**20


def test_a_body_with_a_million_faults_is_refused_by_its_first(gateway):
    ones = b"[" + b"1," * 500_000 + b"1]"
    with staying_small(gateway) as api:
        rows = f"/v1/datasets/{api.upload(b'', '')['id']}/rows"
        job = b'{"kind": "states", "dataset_id": "d", "data": {"variables": %s}}' % ones
        answers = [
            api.post(rows, content=ones),
            api.post("/v1/jobs", content=job),
            api.post(rows, content=b"[" + b"{}," * 5_000_000 + b"{}]"),
        ]
    assert [answer.status_code for answer in answers] == [422] * 3
    assert answers[1].json()["field"] == "data.variables.0"
    assert "limit of 1,000,000 objects" in answers[2].json()["detail"]


def test_a_large_body_that_is_valid_is_taken(gateway):
    with gateway.api() as api:
        rows = blobs(6000).to_dicts()
        assert api.post(f"/v1/datasets/{api.upload(b'', '')['id']}/rows", json=rows).json()["added"] == 6000


def test_a_small_file_of_many_rows_is_not_unpacked_in_the_gateway(gateway):
    file, cycle = io.BytesIO(), np.arange(2_000_000)
    pl.DataFrame(
        {name: cycle % size + 0.5 for name, size in zip("abcd", (2, 4, 8, 16), strict=True)}
    ).write_parquet(file)
    assert file.tell() < 100_000
    with staying_small(gateway) as api:
        dataset = api.upload(file.getvalue(), "many.parquet")
        api.post(f"/v1/jobs/{api.submit(quick(dataset))['id']}/cancel")


def test_empty_rows_for_a_wide_model_are_not_scored_in_the_gateway(gateway):
    def cpu_seconds():
        # Not the worker's subprocess: that of a canceled job may end meanwhile, and take its time with it.
        processes = [gateway.family()[0], *gateway.subprocesses("service.isolated")]
        own, *others = (sum(process.cpu_times()[:2]) for process in processes)
        return np.array([own, sum(others)])

    centres = [{f"v{j}": level for j in range(1000)} for level in (0, 9)]
    with gateway.api() as api:
        model, before = api.post("/v1/models", json={"centres": centres}).json()["id"], cpu_seconds()
        scored = api.post(f"/v1/models/{model}/assign", json=[{}] * 999 + [centres[1]]).json()["assignments"]
    own, others = cpu_seconds() - before
    assert own < others / 2
    assert (len(scored), scored[-1]["state"], scored[0]["state"]) == (1000, "State 2", None)


def test_slow_uploads_and_stuck_files_stall_neither_another_workspace_nor_sigterm(gateway):
    """This ends the gateway, so it comes last."""
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {gateway.key}\r\n"
    other_key, frozen = gateway.new_key(workspace="other"), set()

    def freeze_readers():
        for process in set(gateway.subprocesses("service.isolated")) - frozen:
            process.suspend()
            frozen.add(process)
        return len(frozen) >= 4

    with ExitStack() as stack:
        api, other = stack.enter_context(gateway.api()), stack.enter_context(gateway.api(other_key))
        threads = stack.enter_context(ThreadPoolExecutor(12))
        stack.callback(gateway.kill)
        for _ in range(5):
            slow = stack.enter_context(socket.create_connection(("127.0.0.1", gateway.settings["port"])))
            slow.sendall(f"{head}Content-Length: {10**8}\r\n\r\na,b\n".encode())
        freeze_readers()
        stuck = [threads.submit(api.post, "/v1/datasets?filename=a.csv", content="a\n1\n") for _ in range(12)]
        until(freeze_readers, pause=0.005)
        time.sleep(0.2)
        freeze_readers()

        chunked = other.post("/v1/datasets?filename=a.csv", content=iter([b"a\n1\n"]), timeout=60)
        assert chunked.status_code == 201
        gateway.process.send_signal(signal.SIGTERM)
        assert gateway.process.wait(30) == 0
        assert 503 in {answer.result().status_code for answer in stuck}

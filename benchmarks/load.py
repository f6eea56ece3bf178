"""The service's own costs.

They are measured on servers that this script starts on loopback.

python -m benchmarks.load [start] [latency] [stored] [stopping] [clients] [scale]
"""

import argparse
import asyncio
import http.client
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil
from sqlalchemy import select

from clusterwise.store import schema
from clusterwise.store.database import Database
from tests.servers import CLUSTERWISE, Postgres, Redis, Server, until
from tests.service.samples import blobs, endless, quick

ROW = {"rows": [{"x1": 0.3, "x2": 0.1, "x3": -1}]}


class Bare:
    """One kept-alive connection. It adds far less to a request than httpx does."""

    def __init__(self, server):
        self._connection = http.client.HTTPConnection("127.0.0.1", server.settings["port"])
        self._headers = {"Authorization": f"Bearer {server.key}", "Prefer": "wait=60"}

    def __call__(self, path, body=None):
        self._connection.request(
            "POST" if body else "GET", path, body and json.dumps(body).encode(), self._headers
        )
        response = self._connection.getresponse()
        content = response.read()
        assert response.status < 300, content
        return json.loads(content)


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(actions, rounds=200):
    """Milliseconds for each action. They take turns, so that drift touches all alike."""
    times = [[seconds(action) for action in actions] for _ in range(rounds + 10)][10:]
    return [1000 * statistics.median(column) for column in zip(*times, strict=True)]


def spread(stack, folder, **settings):
    """A gateway on its own Redis and PostgreSQL, with no worker yet."""
    redis, postgres = stack.enter_context(Redis(folder)), stack.enter_context(Postgres(folder))
    addresses = {"broker_url": redis.url, "database_url": postgres.new_database()}
    return stack.enter_context(Server(folder / "spread", **addresses, **settings))


def start(folder):
    yield (
        "`clusterwise --help`",
        f"{seconds(lambda: subprocess.check_output([*CLUSTERWISE, '--help'])):.2f} s",
    )
    server = Server(folder, compile_ahead=True)
    env = server.options["env"]
    env["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    for name in ("first start, no kernel compiled", "warm start"):
        began = time.perf_counter()
        with server, server.api() as api:
            up = time.perf_counter() - began
            job = seconds(lambda: api.run({"kind": "states", "dataset_id": api.upload(blobs(1000))["id"]}))
            yield name, f"answers after {up:.1f} s; an upload and a default job at once take {job:.1f} s"
            if name != "warm start":
                until(lambda: list((folder / "kernels").rglob("*.compiled")), 1200, 0.5)
                yield "all kernels compiled, in the background", f"after {time.perf_counter() - began:.0f} s"


def _latencies(mode, server):
    with server.api() as api:
        spec = quick(api.upload(blobs(30)))
        job = api.run(spec)
        model = api.result(api.run({**spec, "states": {"method": "lpa", "k": 3}}))["states"]["model_id"]
    call = Bare(server)
    get, assign = medians(
        [lambda: call(f"/v1/jobs/{job['id']}"), lambda: call(f"/v1/models/{model}/assign", ROW)], 500
    )
    (whole,) = medians([lambda: call(f"/v1/jobs/{call('/v1/jobs', spec)['id']}/result")])
    yield f"GET of a job, {mode}", f"{get:.2f} ms"
    yield f"one-row assign, {mode}", f"{assign:.2f} ms, {assign / get:.1f}× the GET"
    yield f"trivial job from submit to result, {mode}", f"{whole:.1f} ms, {whole / get:.1f}× the GET"


def latency(folder):
    with Server(folder) as server:
        yield from _latencies("embedded", server)
    with ExitStack() as stack:
        gateway = spread(stack, folder)
        stack.enter_context(gateway.worker())
        yield from _latencies("on Redis and PostgreSQL", gateway)


def _listing_costs(mode, server, url):
    with server.api() as api:
        spec = quick(api.upload(blobs(30)))
        job = api.run(spec)
    database, call = Database(url), Bare(server)
    actions = {
        "poll": lambda: call(f"/v1/jobs/{job['id']}"),
        "list": lambda: call("/v1/jobs"),
        "list failed": lambda: call("/v1/jobs?status=failed"),
        "list by dataset": lambda: call("/v1/jobs?dataset_id=other"),
        "trivial job": lambda: call("/v1/jobs", spec),
    }
    for count, copies in ((100, 100), (100_000, 99_900)):
        with database.write() as connection:
            row = connection.execute(select(schema.jobs).filter_by(id=job["id"])).one()._asdict()
            connection.execute(
                schema.jobs.insert(), [row | {"id": schema.new_id("job")} for _ in range(copies)]
            )
            if not database.is_sqlite:  # as autovacuum would have, while the jobs came in
                connection.exec_driver_sql("ANALYZE jobs")
        figures = zip(actions, medians(actions.values(), 50), strict=True)
        yield f"{count:,} stored jobs, {mode}", ", ".join(f"{name} {ms:.1f} ms" for name, ms in figures)


def stored(folder):
    url = f"sqlite:///{folder / 'stored.db'}"
    with Server(folder, database_url=url) as server:
        yield from _listing_costs("SQLite", server, url)
    with ExitStack() as stack:
        gateway = spread(stack, folder)
        stack.enter_context(gateway.worker())
        yield from _listing_costs("PostgreSQL", gateway, gateway.settings["database_url"])


def stopping(folder):
    with Server(folder, max_job_seconds=5) as server, server.api() as api:
        spec = endless(api)
        job = api.submit(spec)
        until(lambda: api.job(job)["stage"])
        processes = server.subprocesses()
        api.post(f"/v1/jobs/{job['id']}/cancel")
        delay = seconds(
            lambda: until(lambda: not all(map(psutil.Process.is_running, processes)), pause=0.005)
        )
        yield "cancel to the kernel's end", f"{delay:.2f} s"
        api.run(quick({"id": spec["dataset_id"]}))
        yield "a job with a limit of 5 s ends after", f"{seconds(lambda: api.wait(api.submit(spec))):.2f} s"


async def _client(server, requests, deadline, pause, times, statuses):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.settings["port"])
    while time.monotonic() < deadline:
        for line, body in requests:
            began = time.perf_counter()
            head = f"{line} HTTP/1.1\r\nHost: load\r\nAuthorization: Bearer {server.key}\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            status, *headers = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()
            length = next(header[15:] for header in headers if header.startswith("content-length:"))
            await reader.readexactly(int(length))
            times.append(time.perf_counter() - began)
            statuses[status.split()[1]] += 1
            await asyncio.sleep(pause)
    writer.close()


async def _crowd(server, requests, duration, pause):
    deadline, times, statuses = time.monotonic() + duration, [], Counter()

    async def arrive(number):
        await asyncio.sleep(pause * number / 200)
        await _client(server, requests, deadline, pause, times, statuses)

    await asyncio.gather(*map(arrive, range(200)))
    errors = sum(count for status, count in statuses.items() if status != "200")
    cuts = statistics.quantiles(times, n=100)
    return (
        f"{len(times) / duration:.0f} requests/s, {errors} errors, median {1000 * cuts[49]:.0f} ms, "
        f"99% within {1000 * cuts[98]:.0f} ms, gateway {server.family()[0].memory_info().rss / 2**20:.0f} MB"
    )


def clients(folder):
    with Server(folder) as server, server.api() as api:
        model = api.result(api.run(quick(api.upload(blobs()), states={"k": 3})))["states"]["model_id"]
        spec = endless(api)
        jobs = [api.submit(spec) for _ in range(6)]
        until(lambda: api.job(jobs[1])["stage"])
        requests = [
            (f"GET /v1/jobs/{jobs[0]['id']}", ""),
            (f"POST /v1/models/{model}/assign", json.dumps(ROW)),
        ]
        crowd = "200 clients polling and scoring while jobs fill every core"
        yield f"{crowd}, once a second", asyncio.run(_crowd(server, requests, 10, 1))
        for number in (1, 2, 3):
            yield f"{crowd}, flat out, round {number}", asyncio.run(_crowd(server, requests, 10, 0))
        assert api.metric("clusterwise_attempts_lost_total") == 0


def scale(folder, n_jobs=24):
    cores, rates = sorted(os.sched_getaffinity(0))[:2], []
    with ExitStack() as stack:
        gateway = spread(stack, folder, concurrency=1, threads=1)
        api = stack.enter_context(gateway.api())
        spec = quick(api.upload(blobs(3000, variables=8)), states={"model": "VVV"}, evidence="standard")

        def batch(size):
            return seconds(lambda: [api.wait(job) for job in [api.submit(spec) for _ in range(size)]])

        for core in cores:
            worker = gateway.worker()
            worker.command = ["taskset", "--cpu-list", str(core), *worker.command]
            stack.enter_context(worker)
            batch(12)
            rates.append(n_jobs / batch(n_jobs))
    yield (
        "one single-core worker, then two",
        f"{rates[0]:.2f} and {rates[1]:.2f} jobs/s: {rates[1] / rates[0]:.2f}×",
    )


RUNS = {run.__name__: run for run in (latency, stored, stopping, clients, scale, start)}


def table_lines(runs):
    subprocess.run([*CLUSTERWISE, "compile"], check=True, stdout=subprocess.DEVNULL)
    yield "| measure | figure |\n|---|---|"
    for run in runs:
        with tempfile.TemporaryDirectory() as scratch:
            yield from (f"| {measure} | {figure} |" for measure, figure in run(Path(scratch)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", type=lambda name: RUNS.get(name) or parser.error(f"no run {name}"))
    for line in table_lines(parser.parse_args().runs or RUNS.values()):
        print(line, flush=True)

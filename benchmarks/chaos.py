"""Submit jobs to a real deployment while its processes are killed, frozen and restarted at random.

    python -m benchmarks.chaos [--jobs 500] [--seed 0]

It starts its own Redis, PostgreSQL, gateway and two workers, all on loopback.
"""

import argparse
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

from tests.servers import ACTIVE, CLUSTERWISE, Postgres, Redis, Server, until
from tests.service.samples import blobs, fanning_out, outcome, quick

LEASE_SECONDS = 3
OUTSTANDING = 12


def persist(send):
    """A client that retries whatever is not a clear answer."""

    def attempt():
        with suppress(httpx.TransportError):
            response = send()
            return response.status_code != 503 and response

    return until(attempt, 300, 0.2).raise_for_status()


def specs(api):
    dataset = api.upload(blobs(600, variables=5))
    methods = [{"method": "lpa"}, {"method": "kmeans"}, {"method": "pam", "k": 3}, {"method": "ward.D2"}]
    levels = ("none", "standard")
    return [fanning_out(), *(quick(dataset, states=m, evidence=level) for m in methods for level in levels)]


def faults(rng, gateway, workers, redis, postgres):
    def restart(program, number=signal.SIGKILL):
        program.process.send_signal(number)
        program.process.wait()
        program.start()

    def freeze(program, seconds):
        program.signal_all(signal.SIGSTOP)
        time.sleep(seconds)
        program.signal_all(signal.SIGCONT)

    def kill_subprocesses():
        for process in rng.choice(workers).subprocesses():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    return {
        "compute killed": kill_subprocesses,
        "worker killed": lambda: restart(rng.choice(workers)),
        "worker terminated": lambda: restart(rng.choice(workers), signal.SIGTERM),
        "worker paused": lambda: freeze(rng.choice(workers), LEASE_SECONDS + 2),
        "gateway killed": lambda: restart(gateway),
        "Redis killed": lambda: restart(redis),
        "Redis frozen": lambda: freeze(redis, 3),
        "PostgreSQL crashed": lambda: restart(postgres, signal.SIGQUIT),
    }


def disturb(rng, actions, finished, gap):
    """Every kind of fault in turn, in a new random order each round."""
    done = Counter()
    while True:
        for name in rng.sample(list(actions), len(actions)):
            actions[name]()
            done[name] += 1
            if finished.wait(rng.uniform(0, 2 * gap)):
                return done


def run_one(api, spec, number):
    headers = {"Idempotency-Key": f"chaos-{number}"}
    job = persist(lambda: api.post("/v1/jobs", json=spec, headers=headers)).json()
    path, deadline = f"/v1/jobs/{job['id']}", time.monotonic() + 300
    while job["status"] in ACTIVE and time.monotonic() < deadline:
        job = persist(lambda: api.get(path, headers={"Prefer": "wait=10"})).json()
    return job


def stored_jobs(api):
    count, query = 0, {"limit": 1000}
    while query.get("cursor", True):
        page = api.get("/v1/jobs", params=query).json()
        count, query["cursor"] = count + len(page["items"]), page["next_cursor"]
    return count


def run(n_jobs, seed, folder, gap=2.0):
    """`gap` is the mean time between faults."""
    rng = random.Random(seed)
    with ExitStack() as stack:
        redis, postgres = stack.enter_context(Redis(folder)), stack.enter_context(Postgres(folder))
        addresses = {"broker_url": redis.url, "database_url": postgres.new_database()}
        gateway = stack.enter_context(Server(folder, **addresses, lease_seconds=LEASE_SECONDS, concurrency=1))
        workers = [stack.enter_context(gateway.worker()) for _ in range(2)]
        api = stack.enter_context(gateway.api())
        kinds = specs(api)
        expected = [outcome(api, api.run(spec)) for spec in kinds]

        finished, started = threading.Event(), time.monotonic()
        with ThreadPoolExecutor(OUTSTANDING + 1) as threads:
            disturbing = threads.submit(
                disturb, rng, faults(rng, gateway, workers, redis, postgres), finished, gap
            )
            try:
                jobs = list(threads.map(lambda n: run_one(api, kinds[n % len(kinds)], n), range(n_jobs)))
            finally:
                finished.set()
        succeeded = [(number, job) for number, job in enumerate(jobs) if job["status"] == "succeeded"]
        endings = api.metric('clusterwise_jobs_ended_total{status="succeeded"}') - len(kinds)
        return {
            "jobs": n_jobs,
            "seconds": round(time.monotonic() - started),
            "faults": dict(disturbing.result()),
            "attempts cut short": int(api.metric("clusterwise_attempts_lost_total")),
            "lost": sum(job["status"] in ACTIVE for job in jobs),
            "failed": sum(job["status"] == "failed" for job in jobs),
            "doubled": stored_jobs(api) - len(kinds) - n_jobs + int(endings) - len(succeeded),
            "different": sum(outcome(api, job) != expected[number % len(kinds)] for number, job in succeeded),
        }


def is_clean(report):
    return not any(report[name] for name in ("lost", "failed", "doubled", "different"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    # A kernel that was just compiled can differ from the cached one in the last digit.
    subprocess.run([*CLUSTERWISE, "compile"], check=True, stdout=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as scratch:
        report = run(arguments.jobs, arguments.seed, Path(scratch))
    print(*(f"{name}: {value}" for name, value in report.items()), sep="\n")
    raise SystemExit(0 if is_clean(report) else 1)

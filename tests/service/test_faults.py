"""Real processes are killed, frozen and restarted. Every accepted job must end once, as if undisturbed."""

import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import psutil
import psycopg
import pytest
from redis import Redis as RedisClient

from tests.servers import Api, Postgres, Program, Redis, Server, until
from tests.service.samples import blobs, endless, outcome, quick

SETTINGS = {"concurrency": 1, "lease_seconds": 3, "max_attempts": 3}


@dataclass
class Deployment:
    gateway: Server
    worker: Program
    """The gateway itself, when embedded."""
    api: Api
    redis: Redis | None = None
    postgres: Postgres | None = None

    def __post_init__(self):
        self.spec = quick(self.api.upload(blobs()))
        self.expected = outcome(self.api, self.api.run(self.spec))

    def successes(self):
        return self.api.metric('clusterwise_jobs_ended_total{status="succeeded"}')

    def signal_compute(self, number):
        for process in self.worker.subprocesses():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def submit(self):
        self.successes_before = self.successes()
        return self.api.submit(self.spec)

    def held_job(self, spec=None):
        """A job that stays running, as the subprocess that has it is frozen."""
        self.signal_compute(signal.SIGSTOP)
        job = self.api.submit(spec) if spec else self.submit()
        until(lambda: self.api.job(job)["status"] == "running")
        time.sleep(0.3)  # if a new subprocess had to start, it is still importing
        self.signal_compute(signal.SIGSTOP)
        assert self.api.get(f"/v1/jobs/{job['id']}/result").status_code == 409
        return job

    def assert_ends_once(self, job):
        assert self.api.wait(job)["status"] == "succeeded"
        assert outcome(self.api, job) == self.expected
        assert self.successes() == self.successes_before + 1

    def checks(self):
        response = self.api.get("/readyz")
        assert response.status_code == (200 if all(response.json()["checks"].values()) else 503)
        return response.json()["checks"]


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("embedded"), **SETTINGS) as server, server.api() as api:
        yield Deployment(server, server, api)


@pytest.fixture(scope="module")
def spread(tmp_path_factory, redis, postgres):
    addresses = {"broker_url": redis.url, "database_url": postgres.new_database()}
    gateway = Server(tmp_path_factory.mktemp("spread"), **addresses, **SETTINGS)
    with gateway, gateway.worker() as worker, gateway.api() as api:
        yield Deployment(gateway, worker, api, redis, postgres)


@pytest.fixture(params=["embedded", "spread"])
def either(request):
    return request.getfixturevalue(request.param)


def gone(processes):
    def ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(ended, processes))


def test_the_compute_subprocess_is_killed(either):
    job, lost = either.held_job(), either.api.metric("clusterwise_attempts_lost_total")
    either.signal_compute(signal.SIGKILL)
    either.assert_ends_once(job)
    assert either.api.metric("clusterwise_attempts_lost_total") > lost


def test_the_worker_is_killed_and_leaves_no_process(either):
    job, family = either.held_job(), either.worker.family()
    either.worker.kill()
    until(lambda: gone(family))
    either.worker.start()
    either.assert_ends_once(job)


def test_sigterm_hands_the_job_back_at_no_cost_to_it(either):
    job, lost = either.held_job(), either.api.metric("clusterwise_attempts_lost_total")
    family = either.worker.family()
    either.worker.process.terminate()
    assert either.worker.process.wait(60) == 0
    until(lambda: gone(family))  # the paused ones too
    either.worker.start()
    either.assert_ends_once(job)
    assert either.api.metric("clusterwise_attempts_lost_total") == lost


def test_an_outcomes_job_takes_the_names_given_while_it_runs(either):
    api, dataset = either.api, either.api.upload(blobs().with_columns(spend=blobs()["x1"] * 10))
    states = {"method": "kmeans", "labels": ["A", "B", "C"]}
    fit = api.run(quick(dataset, data={"variables": ["x2", "x3"]}, states=states))
    running = either.held_job({"kind": "outcomes", "job_id": fit["id"], "outcomes": ["spend"]})
    api.patch(f"/v1/jobs/{fit['id']}/labels", json={"states": ["C", "B", "A"]}).raise_for_status()
    either.signal_compute(signal.SIGCONT)
    assert api.result(api.wait(running))["labels"] == ["C", "B", "A"]


def test_a_job_that_always_crashes_fails_and_harms_no_other(embedded):
    api = embedded.api
    doomed, other = api.submit(endless(api)), embedded.submit()
    for _ in range(SETTINGS["max_attempts"]):
        lost = embedded.api.metric("clusterwise_attempts_lost_total")
        until(lambda: api.job(doomed)["stage"])
        embedded.signal_compute(signal.SIGKILL)
        until(lambda lost=lost: embedded.api.metric("clusterwise_attempts_lost_total") > lost)
    assert "3 attempts" in api.wait(doomed)["error"]["detail"]
    embedded.assert_ends_once(other)


def test_cancel_kills_the_running_kernel(either):
    job = either.api.submit(endless(either.api))
    until(lambda: either.api.job(job)["stage"])
    computing = either.worker.subprocesses()
    assert either.api.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "canceled"
    until(lambda: any(gone([process]) for process in computing))
    either.assert_ends_once(either.submit())
    assert either.api.job(job)["status"] == "canceled"


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's prlimit")
def test_the_disk_is_full_for_a_while(embedded):
    """To a process, a limit of nothing on the size of its files is a full disk."""
    api, job, gateway = embedded.api, embedded.held_job(), embedded.gateway.family()[0]
    gateway.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    embedded.signal_compute(signal.SIGCONT)
    assert api.post("/v1/jobs", json=embedded.spec).status_code == 503
    assert api.job(job, wait=2)["status"] == "running"
    assert api.get(f"/v1/jobs/{job['id']}/result").status_code == 409
    gateway.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    embedded.assert_ends_once(job)


def test_postgresql_has_room_for_half_a_result(spread):
    """A trigger raises the error that a full disk does."""
    with psycopg.connect(spread.gateway.settings["database_url"], autocommit=True) as database:
        database.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
        )
        database.execute("CREATE TRIGGER no_room BEFORE INSERT ON result_tables EXECUTE FUNCTION no_room()")
        job = spread.api.wait(spread.submit())
        database.execute("DROP FUNCTION no_room CASCADE")
    assert "disk may be full" in job["error"]["detail"]
    assert spread.api.get(f"/v1/jobs/{job['id']}/result").status_code == 409
    spread.assert_ends_once(spread.submit())


def test_the_gateway_is_killed(spread):
    job = spread.held_job()
    spread.gateway.kill()
    spread.signal_compute(signal.SIGCONT)
    spread.gateway.start()
    spread.assert_ends_once(job)


def test_redis_is_down_at_submission(spread):
    spread.redis.kill()
    job = spread.submit()
    assert spread.checks() == {"database": True, "broker": False, "workers": False}
    spread.redis.start()
    spread.assert_ends_once(job)
    until(lambda: all(spread.checks().values()))


def test_redis_is_frozen(spread):
    spread.redis.signal_all(signal.SIGSTOP)
    job = spread.submit()
    assert not spread.checks()["broker"]
    spread.redis.signal_all(signal.SIGCONT)
    spread.assert_ends_once(job)


def test_redis_restarts_empty_with_the_message_in_it(spread):
    assert spread.gateway.cli("worker", "--check").returncode == 0
    spread.worker.stop()
    assert spread.gateway.cli("worker", "--check").returncode == 1
    assert spread.checks() == {"database": True, "broker": True, "workers": False}
    job = spread.submit()
    with RedisClient.from_url(spread.redis.url) as client:
        until(lambda: client.llen("clusterwise"))
    spread.redis.kill()
    spread.redis.start()
    spread.worker.start()
    spread.assert_ends_once(job)


def test_a_message_is_delivered_twice(spread):
    spread.worker.stop()
    job = spread.submit()
    with RedisClient.from_url(spread.redis.url) as client:
        client.lpush("clusterwise", *[until(lambda: client.lindex("clusterwise", 0))] * 3)
        spread.worker.start()
        until(lambda: not client.llen("clusterwise"))
    spread.assert_ends_once(job)


def test_postgresql_restarts(spread):
    job = spread.held_job()
    spread.postgres.process.send_signal(signal.SIGQUIT)  # no clean shutdown: it recovers as from a crash
    spread.postgres.process.wait()
    spread.signal_compute(signal.SIGCONT)
    assert not spread.checks()["database"]
    assert spread.api.get(f"/v1/jobs/{job['id']}").status_code == 503
    spread.postgres.start()
    spread.assert_ends_once(job)


def test_a_paused_worker_wakes_after_its_lease(spread):
    job = spread.held_job()
    with ExitStack() as stack:
        stack.callback(spread.worker.signal_all, signal.SIGCONT)
        spread.worker.signal_all(signal.SIGSTOP)
        with spread.gateway.worker():
            ended = spread.api.wait(job)
    until(
        lambda: any(job["id"] in line and "Superseded" in line for line in spread.worker.log().splitlines())
    )
    assert spread.api.job(job) == ended
    spread.assert_ends_once(job)

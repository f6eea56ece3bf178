"""Real gateways, workers, Redis and PostgreSQL on free loopback ports, for tests and benchmarks."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import psycopg

CLUSTERWISE = [sys.executable, "-m", "clusterwise.cli"]
ACTIVE = ("queued", "running")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=120, pause=0.02):
    """The first true answer of `condition`."""
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition}"
        time.sleep(pause)
    return answer


def postgres_programs():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Api(httpx.Client):
    """A client that sends a key."""

    def __init__(self, url, key):
        super().__init__(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=300, trust_env=False
        )

    def upload(self, content, filename="data.csv", **options):
        """Takes bytes, text or a Polars frame, and returns the dataset."""
        content = content.write_csv() if hasattr(content, "write_csv") else content
        response = self.post("/v1/datasets", params={"filename": filename, **options}, content=content)
        assert response.status_code == 201, response.text
        return response.json()

    def submit(self, spec):
        response = self.post("/v1/jobs", json=spec)
        assert response.status_code == 202, response.text
        return response.json()

    def job(self, job, wait=0):
        response = self.get(f"/v1/jobs/{job['id']}", headers={"Prefer": f"wait={wait}"})
        assert response.status_code == 200, response.text
        return response.json()

    def wait(self, job):
        """The job once it has ended, however it did."""
        return until(lambda: (now := self.job(job, 30))["status"] not in ACTIVE and now, 600, 0)

    def run(self, spec):
        """The job, which must succeed."""
        job = self.wait(self.submit(spec))
        assert job["status"] == "succeeded", job["error"]
        return job

    def result(self, job):
        return self.get(f"/v1/jobs/{job['id']}/result").raise_for_status().json()

    def metric(self, name):
        lines = self.get("/metrics").raise_for_status().text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))

    def table(self, job, name, **options):
        """The whole table, as a Polars frame."""
        import polars as pl

        response = self.get(f"/v1/jobs/{job['id']}/tables/{name}", params={"format": "parquet", **options})
        assert response.status_code == 200, response.text
        return pl.read_parquet(response.content)


class Program:
    """A process that can be stopped, killed and started again. In a `with`, it runs for the block."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log_file, **options):
        self.command, self.log_file, self.options = command, log_file, options
        self.process = None

    def launch(self):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        return self

    def start(self):
        return self.launch().wait_until_up()

    def wait_until_up(self):
        until(lambda: self.process.poll() is not None or self.is_up())
        assert self.process.poll() is None, self.log()
        return self

    def is_up(self):
        return True

    def log(self):
        return self.log_file.read_text()

    def family(self):
        """The process and all its descendants."""
        process = psutil.Process(self.process.pid)
        return [process, *process.children(recursive=True)]

    def subprocesses(self, owner="worker.steps"):
        """Those that compute jobs, or those of another pool."""
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                found += (
                    [process] if process.cmdline()[-1:] and process.cmdline()[-1].startswith(owner) else []
                )
        return found

    def signal_all(self, number):
        for process in self.family():
            with suppress(psutil.Error):
                process.send_signal(number)

    def kill(self):
        """A descendant that was paused is resumed, or it would never see that its parent has gone."""
        family = self.family() if self.process.poll() is None else []
        self.process.kill()
        self.process.wait()
        for process in family:
            with suppress(psutil.Error):
                process.resume()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.signal_all(signal.SIGCONT)
            self.process.send_signal(self.stop_signal)
            try:
                self.process.wait(30)
            finally:
                self.kill()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()


class Redis(Program):
    """Keeps nothing on disk, so it restarts empty."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Postgres(Program):
    stop_signal = signal.SIGINT

    def __init__(self, folder):
        self.port, self.password = free_port(), secrets.token_hex(8)
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self.home = Path(tempfile.mkdtemp(prefix="clusterwise-postgres-"))
        user = {"user": pwd.getpwnam("nobody").pw_uid} if os.geteuid() == 0 else {}
        (self.home / "password").write_text(self.password)
        if user:
            os.chown(self.home, user["user"], -1)
        initdb = [postgres_programs() / "initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync"]
        access = ["--auth=scram-sha-256", "--pwfile=password"]
        subprocess.run([*initdb, *access], cwd=self.home, check=True, capture_output=True, **user)
        command = [
            postgres_programs() / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
        ]
        super().__init__(command, folder / "postgres.log", cwd=self.home, **user)

    def url(self, name="postgres"):
        return f"postgresql://test:{self.password}@127.0.0.1:{self.port}/{name}"

    def is_up(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.home)


def environment(**settings):
    """This process's environment with only the given settings: `port=1` sets CLUSTERWISE_PORT."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CLUSTERWISE_")}
    return inherited | {f"CLUSTERWISE_{name.upper()}": str(value) for name, value in settings.items()}


class Server(Program):
    """`clusterwise serve` with its data in `folder`. Settings go by their names in lower case."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        defaults = {"port": free_port(), "api_key": secrets.token_urlsafe(), "data_dir": self.folder / "data"}
        self.settings = {**defaults, "compile_ahead": False, **settings}
        self.url, self.key = f"http://127.0.0.1:{self.settings['port']}", self.settings["api_key"]
        super().__init__(
            [*CLUSTERWISE, "serve"], self.folder / "server.log", env=environment(**self.settings)
        )

    def is_up(self):
        with socket.socket() as probe:
            listening = probe.connect_ex(("127.0.0.1", self.settings["port"])) == 0
        with suppress(httpx.TransportError):
            return listening and httpx.get(f"{self.url}/healthz", trust_env=False).is_success

    def api(self, key=None):
        return Api(self.url, key or self.key)

    def cli(self, *arguments):
        """Run a command with this server's settings."""
        return subprocess.run([*CLUSTERWISE, *arguments], capture_output=True, text=True, **self.options)

    def new_key(self, **options):
        """Options are those of `clusterwise keys create`: workspace, scope, dataset, model."""
        made = self.cli("keys", "create", *(f"--{name}={value}" for name, value in options.items()))
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()

    def worker(self, **settings):
        """A `clusterwise worker` for the same broker and database, not yet started."""
        log_file = self.folder / f"worker-{secrets.token_hex(3)}.log"
        return Worker([*CLUSTERWISE, "worker"], log_file, env=environment(**self.settings | settings))


class Worker(Program):
    def launch(self):
        self._starts = self.log().count("Worker ready") if self.log_file.exists() else 0
        return super().launch()

    def is_up(self):
        return self.log().count("Worker ready") > self._starts

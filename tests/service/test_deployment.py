"""Proxies, containers and brokers as operators set them up."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from sqlalchemy import LargeBinary, text

import clusterwise
from clusterwise import broker
from clusterwise.settings import Settings
from clusterwise.store.database import Database
from tests.servers import Redis, Server, environment, free_port
from tests.service.samples import blobs, quick


def python(code, *wrapper, **options):
    return subprocess.run([*wrapper, sys.executable, "-c", code], capture_output=True, text=True, **options)


def assert_urls_start_with(api, origin, prefix):
    uploaded = api.post("/v1/datasets?filename=a.csv", content=blobs().write_csv())
    job = api.post("/v1/jobs", json=quick(uploaded.json()))
    model = api.post("/v1/models", json={"centres": [{"a": 0}]})
    for answer, resource in ((uploaded, "datasets"), (job, "jobs"), (model, "models")):
        assert answer.headers["location"] == f"{prefix}/v1/{resource}/{answer.json()['id']}"
    hooks = api.post(f"/v1/datasets/{uploaded.json()['id']}/hook-token").json()["urls"]
    assert hooks["typeform"] == f"{origin}{prefix}/v1/datasets/{uploaded.json()['id']}/hooks/typeform"
    links = api.post(f"/v1/jobs/{job.json()['id']}/links").json()
    assert '"succeeded"' in api.get(links["events"]).text  # as a proxy that strips nothing would pass it on
    assert links["report"].startswith(f"{prefix}/v1/jobs/")
    assert api.get("/v1/jobs/").headers["location"] == f"{origin}{prefix}/v1/jobs"
    assert api.get("/openapi.json").json()["servers"] == [{"url": prefix}]
    assert api.get("/static/api.js").is_success


def test_urls_follow_a_proxy_s_headers(server):
    forwarded = {"Proto": "https", "Host": "surveys.example, inner.example", "Prefix": "/tools/segments"}
    with server.api() as api:
        api.headers.update({f"X-Forwarded-{name}": value for name, value in forwarded.items()})
        assert_urls_start_with(api, "https://surveys.example", "/tools/segments")
        for odd in ({"X-Forwarded-Prefix": "//other.example"}, {"X-Forwarded-Host": "[1]"}):
            assert (
                api.post("/v1/models", json={"centres": [{"a": 0}]}, headers=odd).headers["location"][:4]
                == "/v1/"
            )


def test_urls_follow_the_public_url_whatever_the_headers(tmp_path):
    with Server(tmp_path, public_url="https://surveys.example:8443/cw/") as server, server.api() as api:
        api.headers["X-Forwarded-Host"] = "other.example"
        assert_urls_start_with(api, "https://surveys.example:8443", "/cw")
        assert httpx.get(f"{server.url}/cw/", trust_env=False).is_success


def test_a_read_only_installation_keeps_its_kernels_in_the_data_folder(tmp_path):
    """A file in the place of each folder stops root too."""
    package = tmp_path / "clusterwise"
    shutil.copytree(Path(clusterwise.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "core" / "numerics" / "probe.py").write_text(
        "from clusterwise.core.numerics.kernels import kernel\n@kernel('i8(i8)')\ndef twice(n): return 2 * n"
    )
    blocked = package / "core" / "numerics" / "__pycache__"
    blocked.touch()
    code = (
        "from clusterwise.core.numerics.probe import twice; answer = twice(21)\n"
        "from clusterwise.compute.compiling import _marker; print(_marker(), answer)"
    )

    def run(data_dir, **changes):
        closed = {
            "HOME": str(blocked),
            "XDG_CACHE_HOME": str(blocked),
            "NUMBA_CACHE_DIR": "",
            "NUMBA_CACHE_LOCATOR_CLASSES": "",
        }
        return python(code, cwd=tmp_path, env=environment(data_dir=data_dir) | closed | changes)

    marker, answer = run(tmp_path / "data").stdout.split()
    assert (answer, Path(marker).parents[2]) == ("42", tmp_path / "data")
    assert list(Path(marker).parent.glob("probe.*.nbc"))
    assert run(tmp_path / "data", NUMBA_CPU_NAME="generic").stdout.split()[0] != marker
    assert "CLUSTERWISE_DATA_DIR" in run(blocked).stderr


def test_compute_is_niced_within_the_gateway_s_scheduling_group(server, api):
    api.run(quick(api.upload(blobs())))
    gateway, computing = server.family()[0], server.subprocesses()[0]
    assert os.getsid(computing.pid) == os.getsid(gateway.pid)
    assert computing.nice() == min(gateway.nice() + 5, 19)


def test_rediss_checks_the_certificate_and_its_name(redis, tmp_path, monkeypatch):
    certificate, port = tmp_path / "certificate.pem", free_port()
    made = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=localhost"
    )
    subprocess.run([*made.split(), "-addext", "subjectAltName=DNS:localhost"], cwd=tmp_path, check=True)
    secure = Redis(tmp_path)
    secure.command += f"--tls-port {port} --tls-cert-file {certificate} --tls-key-file key.pem".split()
    secure.command += ["--tls-auth-clients", "no"]

    def connect(host, query=""):
        monkeypatch.setattr(
            broker, "settings", lambda: Settings(broker_url=f"rediss://{host}:{port}/0{query}")
        )
        with broker.celery.__wrapped__().connection_for_write() as connection:
            return connection.ensure_connection(max_retries=0).connected

    with secure:
        assert connect("localhost", f"?ssl_ca_certs={certificate}")
        with pytest.raises(Exception, match=r"self.signed"):
            connect("localhost")
        with pytest.raises(Exception, match="mismatch"):
            connect("127.0.0.1", f"?ssl_ca_certs={certificate}")


def test_postgresql_gives_back_a_value_that_is_too_large_as_text(postgres):
    with Database(postgres.url()).read() as connection:
        query = text("SELECT repeat(repeat('x', 1000), 540000)::bytea AS value").columns(value=LargeBinary)
        value = connection.scalar(query)
    assert len(value) == 540_000_000


def test_the_thread_count_is_that_of_polars_which_heeds_a_container_s_quota():
    code = "from clusterwise.core.numerics.threads import thread_count; print(thread_count())"
    assert python(code, env=environment() | {"POLARS_MAX_THREADS": "37"}).stdout == "37\n"


def test_the_kernels_of_a_default_job_are_compiled_first():
    code = """
import clusterwise
from clusterwise.compute import compiling
clusterwise.analyze("examples/survey.csv")
used = [kernel for kernel in compiling._kernels() if kernel._compiled]
print(len(used) > 5, {each.__module__ for each in used if compiling._rank(each) == len(compiling._DEFAULT_JOB)})
"""
    assert python(code, cwd=Path(__file__).parents[2]).stdout == "True set()\n"

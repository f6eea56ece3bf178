"""Fixtures that every part of the suite can use."""

import os
import shutil
from pathlib import Path

import pytest

from tests.servers import Postgres, Redis, Server, postgres_programs

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"
NO_REFERENCE = "the reference cases are not in"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One embedded server for the whole run. It may send webhooks to loopback receivers."""
    settings = {"webhook_networks": "127.0.0.1/32", "webhook_retry_seconds": 0.2, "log_level": "DEBUG"}
    with Server(tmp_path_factory.mktemp("server"), **settings) as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    with server.api() as client:
        yield client


@pytest.fixture(scope="session")
def reference():
    """The folder of reference cases, with R's answers."""
    if not REFERENCE.is_dir():
        pytest.skip(f"{NO_REFERENCE} {REFERENCE}")
    return REFERENCE


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    if not postgres_programs():
        pytest.skip("PostgreSQL's server programs are not installed")
    with Postgres(tmp_path_factory.mktemp("postgres")) as running:
        yield running


def pytest_sessionfinish(session):
    """Where NO_SKIPS is set, as in CI, a skipped test fails the run. A clone has no reference cases, so those may."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("NO_SKIPS") and any(NO_REFERENCE not in str(report.longrepr) for report in skipped):
        reporter.write_line("\nNO_SKIPS is set, and tests were skipped.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

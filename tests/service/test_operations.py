import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from prometheus_client.parser import text_string_to_metric_families

from clusterwise.store import retention, schema
from clusterwise.store.database import Database
from tests.servers import CLUSTERWISE, Server, environment, free_port, postgres_programs, until
from tests.service.samples import blobs, quick


def test_the_first_start_makes_a_private_key_and_prints_a_line_that_works(tmp_path):
    server = Server(tmp_path, api_key="")
    for _ in range(2):
        server.log_file.write_text("")
        with server:
            curl = until(lambda: re.search(r"curl .*", server.log()))[0]
            answer = subprocess.run(
                f"{curl} --noproxy '*' --fail", shell=True, capture_output=True, check=True
            )
            assert b"lpa" in answer.stdout
    key_file = tmp_path / "data" / "api_key"
    assert shlex.quote(str(key_file)) in curl
    assert key_file.read_text().strip() not in server.log()
    for path in (key_file.parent, key_file, key_file.with_name("clusterwise.db")):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


@pytest.mark.parametrize(
    ("command", "settings", "words"),
    [
        ("serve", {}, "Another server"),
        ("serve", {"data_dir": "elsewhere"}, "Cannot listen"),
        ("serve", {"max_rows": "many"}, "CLUSTERWISE_MAX_ROWS"),
        ("worker", {}, "CLUSTERWISE_BROKER_URL"),
        ("worker", {"broker_url": "memory://"}, "CLUSTERWISE_DATABASE_URL"),
        ("keys create --scope publishable", {}, "needs a dataset"),
        ("keys revoke key_1", {}, "no key"),
    ],
)
def test_a_command_that_cannot_start_says_why_in_one_line(server, tmp_path, command, settings, words):
    env = environment(**server.settings | settings)
    run = subprocess.run(
        [*CLUSTERWISE, *command.split()], env=env, cwd=tmp_path, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert words in run.stderr


def test_help_imports_no_heavy_library():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *CLUSTERWISE[1:], "--help"], capture_output=True, text=True
    )
    assert all(command in run.stdout for command in ("serve", "worker", "keys", "compile", "run"))
    assert not re.search(r"\b(numpy|polars|sqlalchemy|fastapi|celery|pydantic)\b", run.stderr)


def test_logs_are_json_with_ids_and_hold_no_respondent(server, api):
    dataset = api.upload(blobs().with_columns(id=blobs()["id"] + "@private.example"))
    job = api.post("/v1/jobs", json=quick(dataset), headers={"X-Request-ID": "trace-7"}).json()
    api.wait(job)
    assert api.delete(f"/v1/datasets/{dataset['id']}/respondents/p1@private.example").is_success

    def about_the_job():
        lines = [json.loads(line) for line in server.log().splitlines() if job["id"] in line]
        return any(line.get("outcome") == "Succeeded" for line in lines) and lines

    assert any(line.get("request_id") == "trace-7" for line in until(about_the_job))
    assert "private.example" not in server.log()


def test_metrics_count_jobs(api):
    def read():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {
            (sample.name, *sample.labels.values()): sample.value
            for each in families
            for sample in each.samples
        }

    before = read()
    api.run(quick(api.upload(blobs())))
    after = read()
    for name in ("jobs_ended_total succeeded", "job_wait_seconds_count", "job_run_seconds_sum"):
        key = tuple(f"clusterwise_{name}".split())
        assert after[key] > before[key]
    assert after["clusterwise_request_seconds_count", "/v1/jobs", "202"] >= 1
    assert ("clusterwise_jobs_queued",) in after


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres").new_database()


def test_processes_that_start_together_migrate_once_to_the_declared_schema(database_url):
    env = environment(database_url=database_url)
    with ExitStack() as stack:
        starts = [
            subprocess.Popen([*CLUSTERWISE, "keys", "create"], env=env, stdout=subprocess.PIPE)
            for _ in range(4)
        ]
        assert [stack.enter_context(start).wait() for start in starts] == [0] * 4
    with Database(database_url).read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert len(connection.execute(schema.api_keys.select()).all()) == 4


def back_up_and_restore(database_url, tmp_path, request):
    """The URL of a new database, restored from a backup that the manual's commands made of a running one."""
    manual = (request.config.rootpath / "docs" / "operations.md").read_text().partition("## Backup")[2]
    commands = manual.partition("```sh\n")[2].partition("```")[0].splitlines()
    is_sqlite = database_url.startswith("sqlite")
    if is_sqlite and not shutil.which("sqlite3"):
        pytest.skip("the sqlite3 program is not installed")
    script = "\n".join(
        line for line in commands if not line.startswith("pg_dump" if is_sqlite else "sqlite3")
    )
    script = script.replace("~/.local/share/clusterwise/clusterwise.db", "store.db")
    path = f"{postgres_programs()}:{os.environ['PATH']}"
    env = environment(database_url=database_url) | {"PATH": path}
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, umask=0o022, check=True)
    backup = tmp_path / ("backup.db" if is_sqlite else "backup.dump")
    assert backup.stat().st_mode & 0o077 == 0
    if is_sqlite:
        return f"sqlite:///{backup}"
    restored = request.getfixturevalue("postgres").new_database()
    subprocess.run([postgres_programs() / "pg_restore", "-d", restored, backup], check=True)
    return restored


def test_a_backup_restores_everything_and_retention_deletes_everything(database_url, tmp_path, request):
    with Server(tmp_path, database_url=database_url) as server, server.api() as api:
        spec = quick(api.upload(blobs()))
        job = api.run(spec)
        result, rows = api.result(job), api.table(job, "observations")
        api.put("/v1/aliases/live", json={"model_id": result["states"]["model_id"]}).raise_for_status()
        restored_url = back_up_and_restore(database_url, tmp_path, request)

    restored = Server(tmp_path / "restored", database_url=restored_url, api_key="", port=free_port())
    with restored, restored.api(server.key) as api:
        assert api.result(job) == result
        assert api.table(api.run(spec), "observations").equals(rows)

    derived = set(schema.metadata.tables) - {"workspaces", "api_keys", "tallies"}
    with Database(restored_url).write() as connection:
        assert retention.expire(connection, days=1) == 0
        assert retention.expire(connection, days=1e-9) == 1  # the aliased job stays, and so its dataset
        connection.execute(schema.aliases.delete())
        assert retention.expire(connection, days=1e-9) == 2
        assert [
            name for name in derived if connection.execute(schema.metadata.tables[name].select()).first()
        ] == []

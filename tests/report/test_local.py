"""`clusterwise.analyze` and `clusterwise run`."""

import json
import subprocess
import sys

import pandas as pd
import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import clusterwise
from clusterwise.cli import app
from clusterwise.errors import InputError
from clusterwise.report.charts import engine

SPEC = {
    "kind": "trajectories",
    "seed": 3,
    "data": {"variables": ["a", "b", "c"]},
    "states": {"k": [2, 3]},
    "trajectories": {"dissimilarity": "lcs", "k": 3},
}


@pytest.fixture
def file(people, tmp_path):
    people.write_csv(tmp_path / "people.csv")
    return tmp_path / "people.csv"


def command(*arguments):
    return CliRunner().invoke(app, ["run", *map(str, arguments)], catch_exceptions=False)


def test_the_service_the_command_and_python_agree(api, people, file, tmp_path):
    job = api.run(SPEC | {"dataset_id": api.upload(people)["id"]})
    served = api.result(job)
    for stage in ("states", "trajectories"):
        served[stage]["model_id"] = None

    options = "--seed 3 --variables a:c -k 2-3 --dissimilarity lcs --trajectory-k 3 --format parquet"
    done = command(file, "--out", tmp_path / "out", *options.split())
    assert done.exit_code == 0
    assert json.loads((tmp_path / "out" / "result.json").read_text()) == served
    assert served["states"]["evidence"]["headline"] in done.stdout and "Trajectory 3" in done.stdout
    assert "Fitting states" in done.stderr
    assert "<svg" in (tmp_path / "out" / "report.html").read_text()

    for source in (people, pd.read_csv(file), file):
        run = clusterwise.analyze(source, SPEC)
        assert run.result.model_dump(mode="json") == served
    for name, table in run.tables.items():
        assert_frame_equal(table, api.table(job, name), check_exact=True)
        assert_frame_equal(table, pl.read_parquet(tmp_path / "out" / f"{name}.parquet"), check_exact=True)


def test_options_override_a_spec_file(file, tmp_path):
    (tmp_path / "spec.json").write_text(
        '{"states": {"method": "kmeans", "k": 2}, "data": {"variables": ["a"]}}'
    )
    options = [
        "--spec",
        tmp_path / "spec.json",
        "-k",
        3,
        "--evidence",
        "none",
        "--outcomes",
        "score",
        "--no-report",
    ]
    assert command(file, "--out", tmp_path, *options).exit_code == 0
    states = json.loads((tmp_path / "result.json").read_text())["states"]
    assert (states["method"], states["k"]) == ("kmeans", 3)
    assert (
        len(json.loads((tmp_path / "outcomes" / "result.json").read_text())["outcomes"]["score"]["means"])
        == 3
    )
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--variables a,scor", "Did you mean 'score'"),
        ("--method kmens", "states.method: Use one of"),
        ("-k three", "--k takes"),
        ("--spec nowhere.json", "nowhere.json cannot be read"),
        ("--decimal ;", "decimal"),
        ("--outcomes scor", "Did you mean 'score'"),
        ("--kind outcomes", "--outcomes"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(file, tmp_path, options, message):
    done = command(file, "--out", tmp_path / "out", *options.split())
    assert done.exit_code == 1 and message in done.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("out/*"))


def test_the_data_is_never_overwritten(file, tmp_path):
    file = file.rename(tmp_path / "observations.csv")
    before = file.read_bytes()
    done = command(file, "--out", tmp_path, "-k", 2, "--evidence", "none")
    assert done.exit_code == 1 and "another folder" in done.stderr
    assert file.read_bytes() == before


def test_a_run_can_be_followed_up(people):
    grid = {"kind": "selection", "data": SPEC["data"], "states": {"method": "kmeans"}, "evidence": "none"}
    steps = []
    selection = clusterwise.analyze(people, grid, progress=lambda done, stage: steps.append(done))
    assert steps and 0 <= min(steps) <= max(steps) <= 1
    run = selection.fit(selection.result.selection.recommended[0]).renamed(["Low", "Middle", "High"])
    assert run.models["states"].assign([{"a": 10, "b": 9, "c": 500}])[0].state == "High"
    assert run.follow({"outcomes": ["score"]}).result.labels == ["Low", "Middle", "High"]


def test_reading_options_and_refusals_reach_python(people):
    coded = people.with_columns(a=pl.when(pl.int_range(240) < 10).then(-99).otherwise("a"))
    spec = {"data": SPEC["data"], "states": {"method": "kmeans", "k": 3}, "evidence": "none"}
    assert clusterwise.analyze(coded, spec, missing_values=[-99]).result.n_used == 230
    with pytest.raises(InputError, match="no such option") as refusal:
        clusterwise.analyze(people, {"states": {"kk": 3}})
    assert refusal.value.field == "states.kk"


def test_help_and_import_load_no_heavy_library():
    script = (
        "import sys, clusterwise.cli\n"
        "clusterwise.cli.app(['run', '--help'], standalone_mode=False)\n"
        "sys.exit(', '.join({'numpy', 'polars', 'numba', 'fastapi', 'sqlalchemy'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--out" in done.stdout


def test_charts_are_the_same_drawn_apart_even_if_those_processes_die():
    spec, before = '{"mark": "point"}', set(psutil.Process().children())
    with engine.started_apart():
        drawing = set(psutil.Process().children()) - before
        apart = engine.to_svg(spec)
        for process in drawing:
            process.kill()
        drawn = [engine.to_svg(spec) for _ in range(3)]
    assert drawing and not any(process.is_running() for process in drawing)
    assert drawn == [apart] * 3

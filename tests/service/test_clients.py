"""The OpenAPI document is valid, says what the server takes, and gives clients that compile and run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest
from schemathesis.specs.openapi.definitions import OPENAPI_31

from clusterwise.intake.examples import EXAMPLES
from tests.service.samples import blobs, quick

TOOLS = Path(__file__).parent / "clients"
FOUND = {
    "sizes": [30, 30, 30],
    "variables": ["a", "b"],
    "candidates": 4,
    "compared": ["spend"],
    "firstId": "p0",
    "status": "succeeded",
    "isVegaLite": True,
    "state": "State 3",
    "mends": ["spec"],
}


@pytest.fixture(scope="module")
def document(api):
    return api.get("/openapi.json").json()


def faults(document, name, value):
    validator = jsonschema_rs.Draft202012Validator(document | {"$ref": f"#/components/schemas/{name}"})
    return [error.message[:500] for error in validator.iter_errors(value)]


def output(folder, *command):
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-4000:]
    return run.stdout


def test_the_document_is_openapi_3_1(document):
    assert document["openapi"].startswith("3.1.")
    assert [error.message[:300] for error in jsonschema_rs.iter_errors(OPENAPI_31, document)] == []
    for schema in document["components"]["schemas"].values():
        jsonschema_rs.meta.validate(schema)
    # Two classes of one name would each be named after its module.
    assert [name for name in document["components"]["schemas"] if "__" in name or "-" in name] == []


def test_the_schema_takes_the_specs_that_the_server_takes(document):
    taken = [
        *(example.spec for example in EXAMPLES.values()),
        {"kind": "states", "states": {"k": 3}},
        {"kind": "states", "states": {"model": "VVV"}},
        {"kind": "trajectories", "states": {"k": 3}, "trajectories": {"dissimilarity": "lcs"}},
        {"kind": "selection", "states": {"method": ["lpa", "kmeans"], "k": [2, 3]}},
        {"kind": "selection", "states": [{"model": ["EEI", "VVV"]}, {"method": "pam"}]},
    ]
    for spec in taken:
        assert faults(document, "JobSpec", spec | {"dataset_id": "d"}) == []
    for states in ({"method": "kmeans", "model": "VVV"}, {"eps": 1}, {"k": "many"}):
        assert faults(document, "JobSpec", {"kind": "states", "dataset_id": "d", "states": states})


def test_answers_keep_to_the_schema(api, document):
    dataset = api.upload(blobs())
    job = api.run(quick(dataset, evidence="standard"))
    result, path = api.result(job), f"/v1/jobs/{job['id']}"
    answers = {
        "Dataset": dataset,
        "Job": job,
        "JobResult": result,
        "Outline": api.get(f"{path}/outline").json(),
        "TablePage": api.get(f"{path}/tables/candidates").json(),
        "Model": api.get(f"/v1/models/{result['states']['model_id']}").json(),
    }
    assert {name: faults(document, name, answer) for name, answer in answers.items()} == {
        name: [] for name in answers
    }


def test_the_reference_page_offers_a_job_with_no_webhook(document):
    example = document["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]["example"]
    assert faults(document, "JobSpec", example) == [] and "webhook" not in example


@pytest.fixture
def folder(tmp_path, document):
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    return tmp_path


def test_a_typescript_client(server, folder):
    if not (shutil.which("node") and (TOOLS / "node_modules").is_dir()):
        pytest.skip("needs node, and `make clients` for the generator")
    for name in ("node_modules", "package.json"):
        (folder / name).symlink_to(TOOLS / name)
    shutil.copy(TOOLS / "flow.ts", folder)
    output(folder, "node_modules/.bin/openapi-typescript", "openapi.json", "--output", "api.ts")
    output(
        folder, "node_modules/.bin/tsc", "--strict", "--target", "es2022", "--module", "nodenext", "flow.ts"
    )
    assert json.loads(output(folder, "node", "flow.js", server.url, server.key)) == FOUND


def test_a_python_client(server, folder):
    programs = TOOLS / ".venv" / "bin"
    if not (programs / "openapi-python-client").exists():
        pytest.skip("needs `make clients` for the generator")
    shutil.copy(TOOLS / "flow.py", folder)
    shutil.copy(TOOLS / "generator.yml", folder)
    options = ["--path=openapi.json", "--meta=none", "--config=generator.yml", "--fail-on-warning"]
    output(folder, programs / "openapi-python-client", "generate", *options)
    checked = ["--strict", "--follow-imports=silent", f"--python-executable={programs / 'python'}", "flow.py"]
    output(folder, sys.executable, "-m", "mypy", *checked)
    assert json.loads(output(folder, programs / "python", "flow.py", server.url, server.key)) == FOUND

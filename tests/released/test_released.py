"""What the released commit stored opens, reports and scores as it did. Fields may be added; none may change."""

import json
import lzma

import pytest

from tests.released.make import HERE, answer, chart_figures, report_figures
from tests.servers import Api

RELEASED = json.loads(lzma.decompress((HERE / "answers.json.xz").read_bytes()))
DATASETS, JOBS, MODELS = RELEASED["datasets"], RELEASED["jobs"], RELEASED["models"]
# Drawing is slow, and does not depend on the database.
DRAWN = {"sqlite": ["lpa", "trajectories", "selection", "outcomes", "simulation"], "postgresql": ["pam"]}


def assert_kept(old, new, path="answer"):
    if isinstance(old, dict):
        assert isinstance(new, dict), path
        assert not old.keys() - new.keys(), path
        for name in old:
            assert_kept(old[name], new[name], f"{path}.{name}")
    elif isinstance(old, list):
        assert isinstance(new, list) and len(new) == len(old), path
        for place, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{path}[{place}]")
    else:
        assert new == (pytest.approx(old, rel=1e-6, abs=1e-9) if isinstance(old, float) else old), path


def rows_path(name):
    return f"/v1/datasets/{DATASETS[name]['dataset']['id']}/rows"


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_reads_as_it_did(upgraded, name):
    old = DATASETS[name]["dataset"]
    new = answer(upgraded, "GET", f"/v1/datasets/{old['id']}")
    assert_kept({field: old[field] for field in ("name", "version", "n_rows")}, new)
    assert_kept([{"name": each["name"], "type": each["type"]} for each in old["columns"]], new["columns"])
    assert_kept(DATASETS[name]["rows"], answer(upgraded, "GET", rows_path(name))["rows"])


@pytest.mark.parametrize("name", JOBS)
def test_a_job_keeps_its_spec_result_and_tables(upgraded, name):
    old = JOBS[name]
    path = f"/v1/jobs/{old['job']['id']}"
    assert_kept(old["job"], answer(upgraded, "GET", path))
    assert_kept(old["result"], answer(upgraded, "GET", f"{path}/result"))
    for table, rows in old["tables"].items():
        assert_kept(rows, answer(upgraded, "GET", f"{path}/tables/{table}")["rows"], table)
    assert old["charts"].keys() <= {
        chart["name"] for chart in answer(upgraded, "GET", f"{path}/charts")["charts"]
    }


def test_charts_and_reports_show_the_same_figures(upgraded, backend):
    for name in DRAWN[backend]:
        path = f"/v1/jobs/{JOBS[name]['job']['id']}"
        for chart, figures in JOBS[name]["charts"].items():
            assert set(figures) <= chart_figures(answer(upgraded, "GET", f"{path}/charts/{chart}")), (
                name,
                chart,
            )
        report = upgraded.get(f"{path}/report").raise_for_status().text
        assert set(JOBS[name]["report"]) <= report_figures(report), name


@pytest.mark.parametrize("name", MODELS)
def test_a_model_scores_as_it_did_stored_imported_or_exported_again(upgraded, name):
    old = MODELS[name]
    documents = [old["exported"], answer(upgraded, "GET", f"/v1/models/{old['id']}")]
    for model_id in [
        old["id"],
        *(answer(upgraded, "POST", "/v1/models", json=each)["id"] for each in documents),
    ]:
        assigned = answer(upgraded, "POST", f"/v1/models/{model_id}/assign", json={"rows": old["rows"]})
        assert_kept(old["assignments"], assigned["assignments"])
    scores = answer(upgraded, "GET", f"/v1/models/{old['id']}/scores/{old['dataset_id']}?limit=30")
    assert_kept(old["scores"], scores["rows"])


@pytest.mark.parametrize(("name", "outcome"), [("lpa", "spend"), ("pam", "spend"), ("trajectories", "grade")])
def test_outcomes_can_follow_an_old_job(upgraded, name, outcome):
    job = upgraded.run({"kind": "outcomes", "job_id": JOBS[name]["job"]["id"], "outcomes": [outcome]})
    assert upgraded.result(job)["outcomes"][outcome]["p"] < 0.001  # the simulated groups differ by over an SD


def test_an_old_model_can_be_tracked_and_shortened(upgraded):
    old = MODELS["lpa.states"]
    job = upgraded.run({"kind": "tracking", "model_id": old["id"], "dataset_id": old["dataset_id"]})
    assert upgraded.result(job)["tracking"]["still_fits"] is True
    job = upgraded.run({"kind": "short_form", "job_id": JOBS["lpa"]["job"]["id"], "items": 2})
    assert upgraded.result(job)["short_form"]["accuracy"] > 0.7


def test_a_candidate_of_an_old_selection_can_be_fitted(upgraded):
    old = JOBS["selection"]
    candidate = old["result"]["selection"]["candidates"][-1]
    job = answer(upgraded, "POST", f"/v1/jobs/{old['job']['id']}/candidates/{candidate['id']}/fit")
    assert upgraded.result(upgraded.wait(job))["states"]["k"] == candidate["k"]


# These change the data, so they come last.


def test_an_old_job_can_be_renamed_with_its_outcomes(upgraded):
    names = ["One", "State 2", "Three"]
    answer(upgraded, "PATCH", f"/v1/jobs/{JOBS['lpa']['job']['id']}/labels", json={"states": names})
    assert set(upgraded.table(JOBS["lpa"]["job"], "observations")["state"].drop_nulls()) == set(names)
    assert upgraded.result(JOBS["outcomes"]["job"])["labels"] == names


def test_old_keys_still_find_their_rows(upgraded):
    update = [{"id": "P01", "week": 2, "views": 1}, {"id": "P01", "week": 6, "views": 2}]
    assert_kept({"added": 1, "updated": 1}, answer(upgraded, "POST", rows_path("posted"), json=update))
    update = [{"id": "R004", "spend": 1}, {"id": "R125", "spend": 2}]
    assert_kept({"added": 0, "updated": 2}, answer(upgraded, "POST", rows_path("survey"), json=update))


def test_the_hook_token_and_the_publishable_key_still_work(upgraded):
    hook = rows_path("hooked").replace("/rows", "/hooks/kobotoolbox")
    again = answer(
        upgraded, "POST", hook, auth=("kobo", RELEASED["hook_token"]), json={"_uuid": "u1", "age": "31"}
    )
    assert_kept({"added": 0, "n_rows": 3}, again)
    model = MODELS["lpa.states"]
    with Api(upgraded.base_url, RELEASED["publishable_key"]) as page:
        posted = answer(page, "POST", f"{rows_path('survey')}?model_id={model['id']}", json=model["rows"][1])
        assert posted["assignments"][0]["state"] == model["assignments"][1]["state"]
        assert page.get(rows_path("survey")).status_code == 403


def test_a_respondent_can_be_erased_from_old_jobs(upgraded):
    old = JOBS["pam"]
    person = next(row["id"] for row in old["tables"]["observations"] if row["is_medoid"])
    erased = answer(upgraded, "DELETE", rows_path("survey").replace("/rows", f"/respondents/{person}"))
    assert erased["n_jobs"] >= 7
    observed = upgraded.table(old["job"], "observations")
    assert (person in observed["id"], observed["is_medoid"].sum()) == (False, 3)
    model = answer(upgraded, "GET", f"/v1/models/{MODELS['pam.states']['id']}")
    prototypes = MODELS["pam.states"]["exported"]["rule"]["prototypes"]
    assert sum(each in prototypes for each in model["rule"]["prototypes"]) == 2
    upgraded.run({"kind": "outcomes", "job_id": old["job"]["id"], "outcomes": ["spend"]})

    answer(upgraded, "DELETE", rows_path("panel").replace("/rows", "/respondents/P07"))
    assert "P07" not in upgraded.get(f"/v1/models/{MODELS['by_person.states']['id']}").text
    assert "P07" not in upgraded.table(JOBS["trajectories"]["job"], "sequences")["id"]


def test_a_job_gains_a_summary_and_is_found_by_its_method(upgraded):
    job, states = JOBS["pam"]["job"], JOBS["pam"]["result"]["states"]
    found = {each["id"]: each for each in answer(upgraded, "GET", "/v1/jobs?search=PAM")["items"]}
    verdict = (states["evidence"] or {}).get("verdict")
    assert found[job["id"]]["summary"] == {"method": "pam", "k": states["k"], "verdict": verdict}
    assert JOBS["lpa"]["job"]["id"] not in found

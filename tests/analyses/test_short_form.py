"""Short forms, partial answers and the next question."""

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter
from sklearn.linear_model import LogisticRegression

import clusterwise
from benchmarks.segment_designs import survey
from clusterwise.analyses.short_form.stepwise import Training
from clusterwise.core.stages.models import Model
from clusterwise.errors import InputError

KMEANS = {"states": {"method": "kmeans", "k": 4}, "evidence": "none"}
ROWS, LATER = survey(0, 600, items=10), survey(1, 2000, items=10)


@pytest.fixture(scope="module")
def full():
    return clusterwise.analyze(ROWS, KMEANS)


@pytest.fixture(scope="module")
def short(full):
    return full.follow({"kind": "short_form", "items": 4})


def states(model, frame):
    return np.array([one.state for one in model.assign(frame.to_dicts())])


def test_the_accuracy_is_what_new_people_get(full, short):
    form, truth = short.result.short_form, states(full.models["states"], LATER)
    is_right = states(short.models["short_form"], LATER[form.variables]) == truth
    assert form.accuracy == pytest.approx(is_right.mean(), abs=3 * form.standard_error)
    for label, size, stated in zip(short.result.labels, full.result.states.sizes, form.by_state, strict=True):
        assert stated == pytest.approx(is_right[truth == label].mean(), abs=3 * np.sqrt(0.25 / size))
    assert [step.variable for step in form.steps[:4]] == form.variables and len(form.steps) == 10
    assert form.adaptive.mean_questions < 7 and form.adaptive.accuracy > 0.85


def test_the_model_is_a_logistic_regression_on_the_answers(full, short):
    x = ROWS[short.result.short_form.variables]
    z = ((x.to_numpy() - x.mean().to_numpy()) / x.std().to_numpy(),)
    peer = LogisticRegression(tol=1e-8).fit(*z, full.tables["observations"]["state"]).predict_proba(*z)
    ours = [list(one.probabilities.values()) for one in short.models["short_form"].assign(x.to_dicts())]
    assert np.array(ours) == pytest.approx(peer, abs=0.01)


def test_choosing_among_many_useless_questions_claims_nothing():
    """With the choice made outside the folds, six of these 80 would seem to place about 70%."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(60, 80))).with_columns(
        decisive=np.arange(60) % 2 * 100 + rng.random(60)
    )
    spec = {
        "data": {"variables": frame.columns, "standardize": "none"},
        "states": {"method": "kmeans", "k": 2},
    }
    run = clusterwise.analyze(frame, spec | {"evidence": "none"})
    assert (
        run.follow({"kind": "short_form", "items": 6, "exclude": ["decisive"]}).result.short_form.accuracy
        < 0.63
    )
    assert run.follow({"kind": "short_form"}).result.short_form.variables == ["decisive"]


def test_scales_are_asked_item_by_item_and_categories_by_their_words():
    frame = ROWS.with_columns(
        pl.col("q10").replace_strict({1: "tea", 2: "tea", 3: "milk", 4: "cola", 5: "cola"})
    )
    data = {
        "scales": {"joy": ["q7", "q8", "q9"]},
        "reverse": ["q8"],
        "variables": ["joy", "q6", "q10"],
    }
    run = clusterwise.analyze(
        frame, {"data": data, "states": {"method": "pam", "distance": "gower", "k": 3}, "evidence": "none"}
    )
    form = run.follow({"kind": "short_form", "items": 2, "keep": ["q8"]})
    assert form.result.short_form.variables == ["q8", "q10"] and form.result.short_form.n_questions == 5
    agrees = (
        states(form.models["short_form"], frame["q8", "q10"])
        == run.tables["observations"]["state"].to_numpy()
    )
    assert agrees.mean() > 0.9


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"items": 11}, "from 1 to 10"),
        ({"items": 1, "keep": ["q1", "q2"]}, "from 2 to 10"),
        ({"keep": ["age"]}, "did not go into"),
        ({"keep": ["q1"], "exclude": ["q1"]}, "both"),
    ],
)
def test_a_form_that_cannot_be_made_is_refused(full, spec, message):
    with pytest.raises(InputError, match=message):
        full.follow({"kind": "short_form"} | spec)


@pytest.mark.parametrize("n_answers", [1, 4, 9])
def test_partial_answers_are_right_as_often_as_they_say(full, n_answers):
    model, rng = full.models["states"], np.random.default_rng(n_answers)
    rows = [
        {name: row[name] for name in rng.choice(LATER.columns, n_answers, False)} for row in LATER.to_dicts()
    ]
    found = model.assign(rows)
    is_right = np.array([one.state for one in found]) == states(model, LATER)
    assert np.mean([one.probabilities[one.state] for one in found]) == pytest.approx(
        is_right.mean(), abs=0.05
    )
    assert all(one.probabilities[one.state] == max(one.probabilities.values()) for one in found)
    assert model.assign(rows[7:8])[0].probabilities == pytest.approx(found[7].probabilities)


def test_complete_rows_score_as_they_do_with_no_summary(full):
    model, rows = full.models["states"], [*LATER.head(50).to_dicts(), {"q1": 1}]
    assert model.assign(rows)[:50] == model.model_copy(update={"answers": None}).assign(rows)[:50]


def test_a_mistyped_name_is_reported_and_other_extras_are_not(full):
    row = {"Q1 ": 2, "q02": 3, "q31": 4, "q4": 5, "Q4": 5, "browser": "any"}
    assert full.models["states"].assign([row])[0].mistyped == {"Q1 ": "q1", "q02": "q2"}


def test_a_question_is_asked_once_even_if_it_was_skipped(full):
    row = {}
    while name := full.models["states"].assign([row], next_question=True)[0].next_question:
        assert name not in row
        row[name] = None if len(row) % 2 else 3
    assert sorted(row) == sorted(ROWS.columns)


def test_a_damaged_summary_is_refused(full):
    document = full.models["states"].model_dump(mode="json")
    for part in ("sds", "loadings", "scale_points", "means"):
        with pytest.raises(ValueError, match="summary of the answers"):
            TypeAdapter(Model).validate_python(
                document | {"answers": document["answers"] | {part: document["answers"][part][1:]}}
            )


def test_through_http_it_scores_follows_names_and_can_be_tracked(api, short):
    dataset = api.upload(ROWS)["id"]
    fit = api.run({"kind": "states", "dataset_id": dataset, **KMEANS})
    job = api.run({"kind": "short_form", "job_id": fit["id"], "items": 4})
    form = api.result(job)["short_form"]
    assert form | {"model_id": None} == short.result.short_form.model_dump()
    wave = api.upload(LATER[form["variables"]])["id"]
    tracked = api.run({"kind": "tracking", "model_id": form["model_id"], "dataset_id": wave})
    names = ["North", "East", "South", "West"]
    api.patch(f"/v1/jobs/{fit['id']}/labels", json={"states": names}).raise_for_status()
    assert (
        api.table(tracked, "shares")["state"].to_list() == names
        and api.result(tracked)["tracking"]["still_fits"]
    )

    path, first = f"/v1/models/{form['model_id']}", form["variables"][0]
    (answer,) = api.post(f"{path}/assign?next_question=true", json={"rows": [{first: 5}]}).json()[
        "assignments"
    ]
    assert list(answer["probabilities"]) == names and answer["next_question"] in form["variables"][1:]
    assert api.post("/v1/models", json=api.get(path).json()).status_code == 201
    assert "North" in api.get(f"/v1/jobs/{job['id']}/report").text
    api.delete(f"/v1/datasets/{dataset}/respondents/1").raise_for_status()
    api.delete(f"/v1/datasets/{wave}/respondents/1").raise_for_status()
    assert api.table(tracked, "observations").height == LATER.height - 1


@pytest.mark.parametrize("k", [2, 4])
def test_the_regression_is_scikit_learns(k):
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(k, size=300), rng.lognormal(0, 0.4, 300)
    columns = rng.standard_normal((3, 300)) + labels / 2
    found = Training(columns, np.arange(3), labels, weights, k).regression([0, 1, 2])
    peer = LogisticRegression(tol=1e-8).fit(columns.T, labels, weights / weights.mean())
    assert found[-len(peer.coef_) :] == pytest.approx(
        np.column_stack([peer.intercept_, peer.coef_]), abs=0.01
    )

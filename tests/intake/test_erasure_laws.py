"""Whatever the method, nothing that a job keeps is the erased respondent's, and the others keep their clusters."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import clusterwise
from clusterwise.analyses.erasure import Respondent, without
from clusterwise.analyses.erasure.follow_ups import has_emptied_cluster, has_outcome_of_theirs
from clusterwise.core.methods.catalogue import catalogue
from clusterwise.core.prepare.variables import TableCells
from clusterwise.intake.frames import table_from_frame
from clusterwise.intake.options import ReadOptions

STATE_METHODS = {entry.name: entry for entry in catalogue() if entry.stage == "states"}
VARIABLES = ["a", "b", "c"]


def people(n=60):
    rng = np.random.default_rng(3)
    values = rng.normal(size=(n, 3)) + (np.arange(n) % 2 * 8)[:, None]
    return pl.DataFrame(
        {"id": [f"person-{row:02}" for row in range(n)], **dict(zip(VARIABLES, values.T, strict=True))}
    )


def erased(run, places):
    respondent = Respondent.at(run.inputs.table, np.array(places), run.spec.data.id, {})
    return type(run)(**vars(run) | {"analysis": without(run.analysis, respondent)})


def everything(run):
    """All that is stored, as JSON."""
    documents = [part.model_dump(mode="json") for part in (run.result, *run.models.values())]
    return [*documents, *(table.to_dicts() for table in run.tables.values())]


def numbers(document):
    if isinstance(document, dict | list):
        return [
            n
            for part in (document.values() if isinstance(document, dict) else document)
            for n in numbers(part)
        ]
    return [document] if isinstance(document, float) else []


def holds_answers(run, original, row):
    """Whether two of the row's answers are found, in original units or as the method saw them."""
    kept = np.array(numbers(everything(run)))
    forms = original.models["states"].preparation.read(TableCells(original.inputs.table))
    return any(
        sum(np.isclose(kept, value, rtol=2e-7, atol=0).any() for value in form[row]) >= 2 for form in forms
    )


@pytest.mark.parametrize("method", sorted(STATE_METHODS.keys() - {"lca"}))
def test_a_medoid_gives_way_to_the_nearest_member(method):
    frame = people()
    if method == "hmm":
        frame = frame.with_columns(
            id=pl.format("person-{}", pl.int_range(60) // 3), week=pl.int_range(60) % 3
        )
    options = {"method": method} | ({} if STATE_METHODS[method].finds_k else {"k": 2})
    run = clusterwise.analyze(
        frame, {"data": {"variables": VARIABLES}, "states": options, "evidence": "none"}
    )
    observed = run.tables["observations"]
    row = observed["is_medoid"].arg_true()[0]
    person, state = observed.row(row, named=True)["id"], observed["state"][row]
    theirs = (frame["id"] == person).to_numpy()
    after = erased(run, np.flatnonzero(theirs))

    assert holds_answers(run, run, row) and not holds_answers(after, run, row)
    assert json.dumps(person) not in json.dumps(everything(after))
    values = frame.select(VARIABLES).to_numpy()
    gaps = np.linalg.norm((values - values[row]) / values.std(axis=0), axis=1)
    nearest = np.where((observed["state"] == state).to_numpy() & ~theirs, gaps, np.inf).argmin()
    is_state = pl.col("state") == state
    assert after.tables["profiles"].filter(is_state)["medoid"].to_list() == pytest.approx(values[nearest])
    assert after.tables["observations"].filter(is_state, "is_medoid")["id"].to_list() == [
        frame["id"][int(nearest)]
    ]
    others = frame.filter(~theirs).to_dicts()
    old, new = (
        [each.state for each in model.assign(others)]
        for model in (run.models["states"], after.models["states"])
    )
    assert np.mean(np.equal(old, new)) > 0.95


@pytest.mark.parametrize("method", ["kmeans", "pam", "average"])
def test_a_cluster_of_one_keeps_none_of_their_answers(method):
    frame = pl.concat([people(), pl.DataFrame({"id": "outlier", "a": 71.37, "b": -55.21, "c": 93.77})])
    run = clusterwise.analyze(frame, {"states": {"method": method, "k": 3}, "evidence": "none"})
    assert 1 in run.result.states.sizes
    after = erased(run, [60])
    assert holds_answers(run, run, 60) and not holds_answers(after, run, 60)
    assigned = after.models["states"].assign(people().to_dicts())
    assert [each.state for each in assigned] == after.tables["observations"]["state"].to_list()
    assert all(after.chart(name) for name in after.charts())


@pytest.mark.parametrize("method", ["auto", "lpa", "hmm"])
def test_a_number_that_only_they_answered_in_their_cluster_leaves_its_mean(method):
    row = pl.int_range(60)
    frame = people().with_columns(
        d=pl.when(row % 2 == 1).then(pl.col("a") + row / 9).when(row == 4).then(7.7731)
    )
    if method == "hmm":
        frame = frame.with_columns(id=pl.format("person-{}", row // 3), week=row % 3)
    spec = {
        "data": {"variables": [*VARIABLES, "d"]},
        "states": {"method": method, "k": 2},
        "evidence": "none",
    }
    run = clusterwise.analyze(frame, spec)
    forms = [form[4, 3] for form in run.models["states"].preparation.read(TableCells(run.inputs.table))]
    after = erased(run, [3, 4, 5])
    held = [np.isclose(np.c_[numbers(everything(each))], forms, rtol=1e-4).any() for each in (run, after)]
    assert [
        has_emptied_cluster(run.analysis, each.analysis) for each in (after, erased(run, [9, 10, 11]))
    ] == [True, False]
    assert held == [True, False] and all(after.chart(name) for name in after.charts())
    assigned = after.models["states"].assign(frame.filter(row // 3 != 1).to_dicts())
    assert [each.state for each in assigned] == after.tables["observations"]["state"].to_list()


def test_a_row_with_a_blank_id_leaves_the_charts():
    frame = people(200).with_columns(id=pl.when(pl.int_range(200) >= 2).then("id"))
    run = clusterwise.analyze(frame, {"states": {"method": "kmeans", "k": 2}})
    after = erased(run, [1])
    assert not holds_answers(after, run, 1) and holds_answers(after, run, 0)
    unnamed = (pl.col("source") == "data") & pl.col("id").is_null()
    assert [each.tables["twin_sample"].filter(unnamed).height for each in (run, after)] == [2, 1]


@pytest.mark.parametrize("method", ["pam", "ward.D2"])
def test_a_sequence_leaves_the_medoids_and_a_trajectory_of_one(method):
    courses = {
        "p-mid": "AAAAAA",
        "p-1": "AAAAAB",
        "p-2": "BAAAAB",
        "p-3": "AABAAA",
        "p-4": "ABAAAA",
        "p-odd": "CCCCCC",
    }
    frame = pl.DataFrame(
        [{"id": who, **{f"t{t}": s for t, s in enumerate(course)}} for who, course in courses.items()]
    )
    options = {"method": method, "k": 2, "dissimilarity": "hamming"}
    data = {"sequence_columns": frame.columns[1:]}
    run = clusterwise.analyze(
        frame, {"kind": "trajectories", "data": data, "trajectories": options, "evidence": "none"}
    )
    assert ["".join(each.medoid) for each in run.result.trajectories.descriptions] == ["AAAAAA", "CCCCCC"]
    after = erased(run, [0, 5])
    assert ["".join(each.medoid) for each in after.result.trajectories.descriptions] == ["AAAAAB", ""]
    model = after.models["trajectories"]
    assert not {(0,) * 6, (2,) * 6} & set(map(tuple, [*model.medoids, *model.rule.prototypes]))
    assert after.tables["distribution"]["trajectory"].drop_nulls().unique().to_list() == ["Trajectory 1"]
    assert after.tables["subjects"]["distance"].to_list() == [0, 1, 2, 2]
    assert not any(who in json.dumps(everything(after)) + after.report() for who in ("p-mid", "p-odd"))


def test_text_that_named_them_no_longer_does():
    respondent = Respondent.at(table_from_frame(people(), ReadOptions()), np.array([7]), "id", {})
    warning = {"warnings": ["A tiny cluster holds 'person-07', 'person-070'."]}
    assert respondent.unnamed(warning) == {"warnings": ["A tiny cluster holds (erased), 'person-070'."]}


def waves(n=30):
    rng = np.random.default_rng(4)
    columns = {f"{name}_t{t}": rng.normal(np.arange(n) % 2 * 6, 1) for name in "ab" for t in (1, 2, 3)}
    return pl.DataFrame({"id": [f"person-{row:02}" for row in range(n)], **columns})


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize(
    "method", sorted({entry.name for entry in catalogue() if entry.stage == "trajectories"})
)
def test_a_person_leaves_any_trajectories_job(method, is_wide):
    repeated = {name: [f"{name}_t{t}" for t in (1, 2, 3)] for name in "ab"}
    long = (waves().select("id", week=t, a=f"a_t{t}", b=f"b_t{t}") for t in (1, 2, 3))
    frame, data = (waves(), {"repeated": repeated}) if is_wide else (pl.concat(long), {})
    states = {} if method == "growth" else {"states": {"method": "pam", "k": 2}}
    spec = {
        "kind": "trajectories",
        "data": data,
        "trajectories": {"method": method, "k": 2},
        "evidence": "none",
    }
    run = clusterwise.analyze(frame, spec | states)
    person = run.tables["observations"].filter("is_medoid")["id"][0] if states else "person-03"
    after = erased(run, (frame["id"] == person).arg_true().to_list())

    answers = waves().filter(id=person).drop("id").row(0)
    were_kept, are_kept = (np.isin(answers, numbers(everything(each))).any() for each in (run, after))
    assert were_kept and not are_kept and person not in json.dumps(everything(after))
    assert after.tables["subjects"].height == 29
    if states:
        assert after.tables["observations"].height == 87
        assert (
            after.models["trajectories"].states_model.rule
            == after.models["states"].rule
            != run.models["states"].rule
        )


@pytest.mark.parametrize(
    "spec", [{"kind": "short_form", "items": 2}, {"kind": "outcomes", "outcomes": ["spend"]}]
)
def test_a_follow_up_keeps_its_figures(spec):
    options = {"data": {"variables": VARIABLES}, "states": {"method": "kmeans", "k": 2}, "evidence": "none"}
    run = clusterwise.analyze(people().with_columns(spend=pl.int_range(60) * 1.5), options).follow(spec)
    after = without(run.analysis, Respondent.at(run.inputs.table, np.array([3]), "id", {}))
    assert everything(after) == everything(run)


def with_jobs():
    jobs = np.random.default_rng(0).choice(["cook", "nurse", "clerk"], (3, 60)).tolist()
    jobs[0][3], jobs[0][8] = "Vicar of Dibley", "Town crier"
    return people().with_columns(pl.Series(f"job_{t}", own) for t, own in enumerate(jobs))


@pytest.mark.parametrize(
    "spec",
    [
        {"data": {"variables": ["job_0", "job_1", "job_2"]}, "states": {"method": "lca", "k": 2}},
        {"data": {"variables": VARIABLES}, "states": {"method": "lpa", "k": 2, "covariates": ["job_0"]}},
        {
            "data": {"sequence_columns": ["job_0", "job_1", "job_2"]},
            "trajectories": {"method": "markov", "k": 2},
        },
    ],
)
def test_a_category_that_only_they_gave_loses_its_words(spec):
    run = clusterwise.analyze(
        with_jobs().with_columns(spend=pl.int_range(60) * 1.5), spec | {"evidence": "none"}
    )
    once = erased(run, [3])
    assert [text in json.dumps(everything(once)) for text in ("Vicar", "Town crier")] == [False, True]
    rest = replace(run.inputs.table, given=run.inputs.table.given.filter(pl.col("id") != "person-03"))
    twice = erased(replace(once, inputs=replace(once.inputs, table=rest)), [7])
    assert not any(
        text in json.dumps(everything(twice)) + str(twice.tables) for text in ("Vicar", "Town crier")
    )
    others = with_jobs()[10:].to_dicts()
    old, new = (list(each.models.values())[-1].assign(others) for each in (run, twice))
    assert [list(each.probabilities.values()) for each in old] == [
        list(e.probabilities.values()) for e in new
    ]
    later = replace(
        twice,
        inputs=replace(
            once.inputs, table=table_from_frame(rest.given.filter(pl.col("id") != "person-08"), ReadOptions())
        ),
    )
    assert later.follow({"outcomes": ["spend"]}).result.outcomes["spend"].n == 58


@pytest.mark.parametrize("stage", ["states", "trajectories"])
def test_an_outcome_is_theirs_where_they_are_alone_in_a_group(stage):
    frame = waves().with_columns(spend=pl.int_range(30) * 1.5, arm=pl.Series(["rare"] * 2 + ["usual"] * 28))
    data = {"repeated": {name: [f"{name}_t{t}" for t in (1, 2, 3)] for name in "ab"}}
    spec = {
        "data": data,
        "states": {"method": "kmeans", "k": 2},
        "trajectories": {"k": 2},
        "evidence": "none",
    }
    run = clusterwise.analyze(frame, spec)
    found = [
        has_outcome_of_theirs(
            run.follow({"outcomes": ["spend"], "by": by, "stage": stage}).analysis,
            run.analysis,
            stage,
            Respondent.at(run.inputs.table, np.array([row]), "id", {}),
        )
        for by, row in (("arm", 0), ("arm", 5), (None, 0))
    ]
    assert found == [True, False, False]

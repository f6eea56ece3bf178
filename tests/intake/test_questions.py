"""Columns are judged together: batteries, tick boxes, rankings, and what is no answer."""

import numpy as np
import polars as pl
import pytest

import clusterwise
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.errors import InputError
from clusterwise.intake import describe, table_from_frame
from clusterwise.intake.options import Declared
from tests.intake.test_columns import table
from tests.intake.test_datasets import columns, url

N = 120
RNG = np.random.default_rng(0)
GROUP = np.arange(N) % 2
PETS = ["Cat", "Dog", "Fish, any kind", "Horse"]
TICKED = RNG.random((N, 4)) < np.where((np.arange(4) < 2) == GROUP[:, None], 0.9, 0.15)
TICKED[~TICKED.any(axis=1), 0] = True
SKIPPED = np.arange(N) % 10 == 3
KMEANS = {"evidence": "none", "states": {"method": "kmeans", "k": 2}}


def items(stem, n=3, points=5, seed=0):
    rng = np.random.default_rng([seed, points])
    return {f"{stem}{j + 1}": rng.integers(1, points + 1, N) for j in range(n)}


def found(read):
    return [(question.name, question.kind, len(question.columns)) for question in read.questions]


def boxes(ticked, unticked):
    return {
        f"pets [{pet}]": np.where(SKIPPED, None, np.where(TICKED[:, j], ticked or pet, unticked))
        for j, pet in enumerate(PETS)
    }


def lists(joint):
    return {"pets": np.where(SKIPPED, None, [joint.join(np.array(PETS)[ticks]) for ticks in TICKED])}


def test_batteries_are_found_by_stem_and_by_place():
    unnamed = dict(zip(["pay", "hours", "team"], items("x", points=7).values(), strict=True))
    read = table(**items("trust_"), **items("mood_", 4), lone=items("x", points=3)["x1"], **unnamed)
    assert found(read) == [("trust", "battery", 3), ("mood", "battery", 4), ("pay to team", "battery", 3)]


def test_a_battery_ends_at_neighbours_that_are_only_coded_alike():
    same, other = items("q", 6), items("x", 5, seed=1)
    assert found(table(education=other["x1"], **same, sample=other["x2"])) == [("q1 to q6", "battery", 6)]
    named = table(**dict(zip(["pay", "time", "team", "food"], other.values(), strict=False)))
    assert (found(named), named.usual("time")) == ([("pay to food", "battery", 4)], None)


def test_counts_and_flags_beside_measures_are_no_questions():
    counts = {name: RNG.poisson(mean, N) for name, mean in (("calls", 1), ("visits", 2), ("orders", 3))}
    flags = {name: RNG.integers(2, size=N) for name in ("smokes", "drinks", "runs")}
    measures = {name: RNG.normal(size=N) for name in ("pulse", "sugar", "iron", "salt")}
    assert found(table(**counts, **measures, **flags)) == []


def test_a_ranking_is_no_battery():
    ranks = RNG.permuted(np.tile([1, 2, 3, 4], (N, 1)), axis=1)
    assert found(table(**{f"best_{j}": ranks[:, j] for j in range(4)})) == [("best", "ranking", 4)]
    listed = table(
        id=range(N), best=[";".join(np.array(list("abcd"))[np.argsort(row)]) + ";" for row in ranks]
    )
    assert found(listed) == [("best", "ranking", 4)]
    np.testing.assert_array_equal(listed.numbers("best [c]"), ranks[:, 2])


TICKS = {
    "own text": boxes(None, None),
    "ones": boxes("1", None),
    "0 and 1": boxes("1", "0"),
    "-1 and 1": boxes("1", "-1"),
    "not selected": boxes(None, "Not selected"),
    "REDCap": boxes("Checked", "Unchecked"),
    "commas": lists(", "),
    "semicolons": lists(";"),
    "lines": lists("\n"),
    "printed lists": {"pets": [cell and f"['{cell}']" for cell in lists("', '")["pets"]]},
}


@pytest.mark.parametrize("cells", TICKS.values(), ids=TICKS)
def test_not_ticked_is_told_from_not_asked(cells):
    read = table(options={"missing_values": "-1"}, id=range(N), **cells)
    assert found(read) == [("pets", "multiple", 4)]
    ticks = np.column_stack([read.numbers(name) for name in read.expand(["pets"])])
    np.testing.assert_array_equal(ticks, np.where(SKIPPED[:, None], np.nan, TICKED))


@pytest.mark.parametrize(
    "answers", [["Yes, often", "Yes, rarely", "No"], ["Lyon, France", "Nice, France", "Bern, Switzerland"]]
)
def test_a_comma_does_not_make_a_list(answers):
    assert found(table(q=answers * 30)) == []


@pytest.mark.parametrize("form", ["own text", "commas"])
def test_a_model_reads_ticks_as_its_dataset_did(form):
    frame = pl.DataFrame({name: cells.tolist() for name, cells in TICKS[form].items()})
    run = clusterwise.analyze(frame, KMEANS)
    states = run.tables["observations"]["state"].to_list()
    assert [state is None for state in states] == SKIPPED.tolist()
    model = StatesModel.model_validate_json(run.models["states"].model_dump_json())
    rows = [{name: cell for name, cell in row.items() if cell} for row in frame.to_dicts()]
    assert [each.state for each in model.assign(rows)] == states
    assert model.score(table_from_frame(frame.head(2)))["state"].to_list() == states[:2]


def test_a_short_form_and_the_summary_know_the_question():
    question = "Which pets do you keep?"
    run = clusterwise.analyze(pl.DataFrame({question: TICKS["commas"]["pets"].tolist()}), KMEANS)
    assert f"4 items of “{question}”" in repr(run) and question not in str(run.result.states.suggested_labels)
    (model,) = run.follow({"kind": "short_form", "items": 2}).models.values()
    one, other = model.assign([{question: PETS[:2]}, {question: PETS[2:]}])
    assert {one.state, other.state} == {"State 1", "State 2"}


def test_what_is_not_a_question_gets_another_role():
    others = {
        "Nr": RNG.permutation(N) + 1,
        "CASEID_W2": 5000 + 7 * RNG.permutation(N),
        "WEIGHT_W2": RNG.lognormal(7, 1, N),
        "Question time: A1": RNG.lognormal(3, 1, N),
        "region": RNG.integers(1, 6, N),
        "Ikä": RNG.integers(18, 80, N),
        "commute": RNG.lognormal(3, 1, N),
    }
    read = table(**others, **items("q"))
    roles = ["metadata", "id", "metadata", "metadata", "descriptor", "descriptor", "descriptor"]
    assert [read.column(name).role for name in others] == roles
    assert (read.usual("weight"), read.column("region").type) == ("WEIGHT_W2", "category")


def test_the_upload_says_that_its_weight_is_not_applied(api):
    frame = pl.DataFrame({"weight": np.linspace(0.5, 1.5, N), **items("q")})
    dataset = api.upload(frame)
    (note,) = [note for note in dataset["notes"] if "'weight' looks like the weight" in note]
    assert "unweighted unless it names this column in data.weight" in note
    (remark,) = [remark for remark in dataset["remarks"] if "unweighted" in remark["cause"]]
    assert "data.weight" not in remark["cause"]

    mended = api.patch(url(dataset), json=remark["actions"][0]["patch"]).json()
    assert (columns(mended)["weight"]["role"], columns(mended)["weight"]["purpose"]) == ("answer", None)
    assert not any("unweighted" in note for note in mended["notes"])


def test_a_frames_id_must_be_one_of_its_columns():
    with pytest.raises(InputError, match=r"no column 'persn'\. Did you mean 'person'"):
        clusterwise.analyze(pl.DataFrame({"person": range(N), **items("q")}), KMEANS, id="persn")


def test_a_body_weight_is_a_measure():
    read = table(weight=RNG.normal(70, 10, N), pulse=RNG.normal(70, 10, N))
    assert (read.usual("weight"), read.column("weight").role) == (None, "answer")


@pytest.mark.parametrize(("points", "code"), [(2, -1), (2, 9), (3, 98), (3, -1), (5, 0), (7, 8)])
def test_codes_beside_a_battery_are_doubted(points, code):
    cells = {name: np.where(SKIPPED, code, own) for name, own in items("q", points=points).items()}
    assert [column.suspect_codes for column in table(**cells).columns] == [[code]] * 3


def test_a_short_scale_is_judged_from_thirty_answers():
    assert [table(q=[1, 2, 9] * n).column("q").suspect_codes for n in (9, 10)] == [[], [9]]


def test_a_code_far_above_a_measure_is_doubted_and_a_long_tail_is_not():
    assert table(age=[*RNG.integers(18, 80, N), 999]).column("age").suspect_codes == [999]
    assert table(paid=[*RNG.integers(0, 900, N), 999]).column("paid").suspect_codes == []
    zeros = {f"q{j}": RNG.binomial(4, 0.2, N) for j in range(6)}
    assert table(**zeros).suspicion is None


def test_one_answer_settles_every_code(api):
    coded = {
        name: np.where(SKIPPED, code, own)
        for code, points, stem in [(9, 5, "a_"), (-1, 2, "b_")]
        for name, own in items(stem, 10, points).items()
    }
    others = {"nps": np.arange(N) % 11, "age": np.where(SKIPPED, 999, 20 + np.arange(N) % 50)}
    ticks = {f"c_{j}": np.where(TICKED[:, j], 1, -1) for j in range(4)}
    dataset = api.upload(pl.DataFrame(coded | others | ticks))
    spec = {"kind": "states", "dataset_id": dataset["id"], **KMEANS}
    refusal = api.post("/v1/jobs", json=spec).json()
    assert all(name in refusal["detail"] for name in ("'a'", "'b'", "'age'"))
    mended = columns(api.patch(url(dataset), json=refusal["mend"]["actions"][0]["patch"]).json())
    assert not any(column["suspect_codes"] for column in mended.values())
    assert [mended[name]["n_missing"] for name in ("a_1", "b_1", "age", "nps", "c_0")] == [12, 12, 12, 0, 0]


def test_confirming_an_order_keeps_the_codes_and_the_doubt(api):
    numbered = ["0 - Never", "1 - Rarely", "2 - Often"]
    dataset = api.upload(pl.DataFrame({"a": numbered * 20, "b": [1, 2, 3, 4, 5, 9] * 10}))
    levels = {"a": {"levels": numbered}, "b": {"levels": [1, 2, 3, 4, 5, 9]}}
    confirmed = columns(api.patch(url(dataset), json={"columns": levels}).json())
    assert (confirmed["a"]["codes"], confirmed["b"]["suspect_codes"]) == ([0, 1, 2], [9])


WORDS = np.array(["nie", "selten", "oft", "immer", "weiß nicht"])
GERMAN = pl.DataFrame(
    {name: WORDS[np.where(SKIPPED, 4, own - 1)] for name, own in items("nutzung_", points=4).items()}
)


def test_a_battery_in_unknown_words_is_clustered_as_categories_without_those_who_declined():
    run = clusterwise.analyze(GERMAN, {"evidence": "none", "states": {"method": "lca", "k": 2}})
    assert (run.result.variables, run.result.n_used) == (GERMAN.columns, N - SKIPPED.sum())
    with pytest.raises(InputError, match="the question 'nutzung'"):
        clusterwise.analyze(GERMAN.with_columns(age=np.arange(N) % 50), KMEANS)


@pytest.mark.parametrize("name", ["nutzung", "nutzung_2"])
def test_one_correction_orders_a_battery(api, name):
    mended = api.patch(
        url(api.upload(GERMAN)), json={"columns": {name: {"levels": WORDS[:4].tolist()}}}
    ).json()
    assert [(c["codes"], c["n_missing"]) for c in mended["columns"]] == [([1, 2, 3, 4], 12)] * 3


def test_questions_are_made_changed_and_taken_apart(api):
    dataset = api.upload(pl.DataFrame(items("a_", 4) | {"tags": ["x/y", "x; y", "x"] * 40}))

    def patched(**questions):
        answer = api.patch(url(dataset), json={"questions": questions})
        return [(q["name"], q["label"], q["columns"]) for q in answer.raise_for_status().json()["questions"]]

    every = ["a_1", "a_2", "a_3", "a_4"]
    assert patched(a={"label": "Trust"}) == [("a", "Trust", every)]
    assert patched(a={"columns": []}) == []
    assert patched(pair={"columns": every[:2]}) == [("pair", None, every[:2])]
    assert patched(a=None, pair=None) == [("a", None, every)]
    assert patched(tags={"columns": ["tags"]})[1] == ("tags", None, ["tags [x]", "tags [x/y]", "tags [y]"])
    for wrong in (
        {"b": {}},
        {"a_1": {"columns": every}},
        {"b": {"columns": ["a_1", "z"]}},
        {"a_1": {"columns": ["a_1"]}},
    ):
        assert api.patch(url(dataset), json={"questions": wrong}).status_code == 422


def test_a_posted_list_is_scored_and_the_cells_stay_as_given(api):
    dataset = api.upload(pl.DataFrame({"id": range(N), "pets": TICKS["commas"]["pets"].tolist()}))
    job = api.run({"kind": "states", "dataset_id": dataset["id"], **KMEANS})
    model, states = api.result(job)["states"]["model_id"], api.table(job, "observations")["state"]
    row = {"id": "new", "pets": np.array(PETS)[TICKED[0]].tolist()}
    posted = api.post(url(dataset, "/rows"), params={"model_id": model}, json=row).json()
    assert posted["assignments"][0]["state"] == states[0]
    assert api.get(url(dataset, "/rows")).json()["columns"] == ["id", "pets"]
    assert columns(api.get(url(dataset)).json())["pets [Cat]"]["n_valid"] == N - SKIPPED.sum() + 1


def test_corrections_need_no_server():
    corrections = {"columns": {"nutzung": {"levels": WORDS[:4].tolist()}}}
    assert clusterwise.analyze(GERMAN, KMEANS, corrections=corrections).result.n_used == N - SKIPPED.sum()


def test_a_dataset_from_before_questions_is_still_read_column_by_column():
    cells = table(**TICKS["own text"], **TICKS["commas"], region=GROUP + 1, q=[1, 2, 9] * 40).given
    old = describe(cells.with_columns(weight=0.5 + GROUP), Declared(format=1))
    assert old.columns.pop().role == "metadata"
    assert old.questions == []
    assert [(c.type, c.role, c.suspect_codes) for c in old.columns] == [
        (kind, "answer", []) for kind in ["category"] * 5 + ["number"] * 2
    ]

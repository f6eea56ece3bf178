"""The report and the workbook that go to a client."""

import io
import shutil
import subprocess

import numpy as np
import openpyxl
import polars as pl
import pytest

import clusterwise
from benchmarks.segment_designs import survey
from clusterwise.errors import InputError

WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
DRINKS = ["=1+1", "t*", "tea", "tea", 'say "when"']
ROWS = survey(0, 300, items=5, apart=2).with_columns(
    pl.col("q3").replace_strict(dict(enumerate(WORDS, 1))),
    pl.col("q4").replace_strict(dict(enumerate(DRINKS, 1))),
    pl.col("q5") * 10.5 + pl.int_range(300) / 100,
    spend=pl.col("q5") * 20 + pl.int_range(300) % 7,
)
SPEC = {
    "data": {"variables": ["q1", "q2", "q3", "q4", "q5"]},
    "states": {"method": "pam", "distance": "gower", "k": 3},
    "evidence": "none",
}


def opened(content, **options):
    return openpyxl.load_workbook(io.BytesIO(content), **options)


def texts(book):
    return {cell for sheet in book for row in sheet.values for cell in row if isinstance(cell, str)}


@pytest.fixture(scope="module")
def fit():
    return clusterwise.analyze(ROWS, SPEC)


def test_the_typing_tool_scores_as_the_model_does_in_libreoffice(fit, tmp_path):
    if not (office := shutil.which("soffice")):
        pytest.skip("LibreOffice is not installed")
    short = fit.follow({"kind": "short_form", "items": 5})
    people = ROWS[short.result.short_form.variables].head(40).to_dicts()
    people[0]["q3"], people[1]["q3"] = 4, f" {people[1]['q3'].upper()} "
    unusable = [people[2] | {"q4": "coffee"}, people[2] | {"q5": "many"}, people[2] | {"q3": None}]
    book = opened(fit.workbook(short))
    for row, person in enumerate(people + unusable, start=4):
        for place, answer in enumerate(person.values(), start=2):
            cell = book["Typing tool"].cell(row, place, answer)
            cell.data_type = "s" if isinstance(answer, str) else cell.data_type
    book.save(tmp_path / "filled.xlsx")
    convert = [
        office,
        f"-env:UserInstallation={tmp_path.as_uri()}/profile",
        "--headless",
        "--convert-to",
        "xlsx",
    ]
    subprocess.run(
        [*convert, "--outdir", tmp_path / "out", tmp_path / "filled.xlsx"], check=True, capture_output=True
    )

    rows = list(
        opened((tmp_path / "out" / "filled.xlsx").read_bytes(), data_only=True)["Typing tool"].values
    )[3:]
    expected = short.models["short_form"].assign(people)
    assert [row[6] or None for row in rows[:44]] == [one.state for one in expected] + [
        "Check the answers"
    ] * 3 + [None]
    chances = [list(one.probabilities.values()) for one in expected]
    assert np.array([row[7:10] for row in rows[:40]]) == pytest.approx(np.array(chances), abs=1e-9)


def test_a_clients_copy_has_the_segments_and_no_internals(api, fit):
    dataset = api.upload(ROWS.with_columns(id=pl.format("secret-{}", pl.int_range(300))), "spring_wave.csv")[
        "id"
    ]
    api.patch(
        f"/v1/datasets/{dataset}", json={"columns": {"q3": {"label": "I like to cook"}}}
    ).raise_for_status()
    job = api.run({"kind": "states", "dataset_id": dataset, **SPEC})
    path, client = f"/v1/jobs/{job['id']}", {"audience": "client"}
    assert "short form" not in api.get(f"{path}/report", params=client).text
    short = api.run({"kind": "short_form", "job_id": job["id"], "items": 2})
    report, book = (
        api.get(f"{path}/report", params=client).text,
        opened(api.get(f"/v1/jobs/{short['id']}/workbook", params=client).content),
    )

    assert book.sheetnames == [
        "Overview",
        "Segments",
        "How they answered",
        "Profile",
        "Short form",
        "Charts",
        "Typing tool",
        "Points",
    ]
    names = [f"{n}. {name}" for n, name in enumerate(api.result(job)["states"]["suggested_labels"], 1)]
    assert {"Spring wave", "I like to cook", "spend", *names} <= texts(book)
    assert all(
        part in report
        for part in ("<h1>Spring wave", "I like to cook", "spend", "short form", job["finished_at"][:4])
    )
    assert not any(
        part in report + str(texts(book))
        for part in ("secret-", "State 1", "<pre>", "Silhouette", "Stability")
    )
    assert all(cell.data_type != "f" for name in book.sheetnames[:5] for row in book[name] for cell in row)

    members = ROWS.with_columns(fit.tables["observations"]["state"])
    means = [ROWS["spend"].mean(), *members.group_by("state").agg(pl.mean("spend")).sort("state")["spend"]]
    line = next(row for row in book["Profile"].values if row[0] == "spend")
    assert [cell for cell in line if isinstance(cell, float | int)] == pytest.approx(means)
    line = next(row for row in book["How they answered"].values if row[0] == "q1")
    assert line[2] == pytest.approx(ROWS["q1"].mean())


def test_names_say_what_sets_each_state_apart():
    rng, group = np.random.default_rng(0), np.arange(120) % 3
    frame = pl.DataFrame(
        {"price": 9.0 * (group == 0), "speed": 9.0 * (group == 1), "noise": rng.normal(size=120) / 9}
    )
    frame = frame.with_columns(pl.col("price", "speed") + pl.Series(rng.normal(size=120)))
    spec = {"data": {"standardize": "none"}, "states": {"method": "kmeans", "k": 3}, "evidence": "none"}
    run = clusterwise.analyze(frame, spec)
    names = run.result.states.suggested_labels
    given = run.renamed(names).tables["observations"]["state"][:3].to_list()
    assert (
        given[:2] == ["High price, low speed", "High speed, low price"] and given[2].lower().count("low") == 2
    )
    assert names[0] in repr(run) and "Suggested" not in repr(run.renamed(names))


def test_another_runs_short_form_is_not_added(fit):
    short = fit.follow({"kind": "short_form", "items": 1})
    with pytest.raises(InputError, match="present labels"):
        fit.renamed(["a", "b", "c"]).workbook(short)


def test_a_name_uses_a_scales_words_whichever_end_is_one():
    answers = np.array(WORDS)[np.tile([0, 0, 1, 3, 4, 4], 10)]
    spec = {"states": {"method": "kmeans", "k": 2}, "evidence": "none"}
    for levels in (WORDS, WORDS[::-1]):
        run = clusterwise.analyze(
            pl.DataFrame({"cooking": answers}), spec, corrections={"columns": {"cooking": {"levels": levels}}}
        )
        first = run.renamed(run.result.states.suggested_labels).tables["observations"]["state"][0]
        assert first == "Cooking: Strongly disagree"

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from benchmarks.outcome_designs import VARIABLES, outcome_data
from clusterwise.cli import app
from clusterwise.errors import InputError
from clusterwise.local import analyze

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
LABELS = ["State 1", "State 2", "State 3"]


def segmented(rows, method="kmeans", **data):
    states = {"method": method, "k": 3}
    return analyze(rows, {"evidence": "none", "states": states, "data": {"variables": VARIABLES, **data}})


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 900
    rows = outcome_data(rng, n, 4)
    level = rows["x1"].to_numpy() - rows["x1"].mean()
    return rows.with_columns(
        mass=rng.lognormal(0, 0.5, n),
        pet=np.where(level + 3 * rng.standard_normal(n) > 0, "cat", "dog"),
        trust=np.array(AGREEMENT)[np.digitize(level + rng.standard_normal(n), [-2, -0.7, 0.7, 2])],
        ticked=pl.Series(rng.choice([0, 1, np.nan], n), nan_to_null=True),
        town=np.char.add("town ", rng.integers(30, size=n).astype(str)),
        comment=np.char.add("I have this to say: ", np.arange(n).astype(str)),
        constant=1,
    )


@pytest.fixture(scope="module")
def source(rows):
    return segmented(rows, weight="mass")


@pytest.fixture(scope="module")
def profile(source):
    return source.follow({})


def line(run, variable, statistic, **others):
    table = run.tables["crosstab"].filter(variable=variable, statistic=statistic, **others)
    return list(table.select("Total", *LABELS).row(0))


def test_every_other_column_is_profiled_and_the_strongest_come_first(profile):
    names = list(profile.result.outcomes)
    assert names == profile.tables["crosstab"]["variable"].unique(maintain_order=True).to_list()
    assert (set(names[:2]), names[2], set(names[3:])) == (
        {"y", "trust"},
        "pet",
        {"unrelated", "ticked", "town"},
    )
    assert set(profile.tables["contrasts"].filter("marked")["outcome"]) == set(names[:3])
    decisions = " ".join(profile.result.decisions)
    assert all(words in decisions for words in ("dates: comment", "constant: constant", "categories of town"))


def test_the_figures_are_weighted_and_the_bases_are_not(rows, source, profile):
    rows = rows.with_columns(source.tables["observations"]["state"])
    groups = [rows, *(rows.filter(state=label) for label in LABELS)]

    def averages(values):
        average = (values * pl.col("mass")).sum() / pl.col("mass").filter(values.is_not_null()).sum()
        return np.array([group.select(average).item() for group in groups])

    cats = averages(pl.col("pet") == "cat")
    assert line(profile, "pet", "share", category="cat") == pytest.approx(cats)
    assert line(profile, "pet", "index", category="cat") == pytest.approx(100 * cats / cats[0])
    assert line(profile, "y", "mean") == pytest.approx(averages(pl.col("y")))
    assert line(profile, "trust", "top_two") == pytest.approx(averages(pl.col("trust").is_in(AGREEMENT[3:])))
    assert line(profile, "ticked", "share") == pytest.approx(averages(pl.col("ticked")))
    assert line(profile, "ticked", "base") == [group["ticked"].count() for group in groups]
    kish = [group["mass"].sum() ** 2 / (group["mass"] ** 2).sum() for group in groups]
    assert line(profile, "y", "effective_base") == pytest.approx(kish)
    assert len(profile.result.outcomes["town"].categories) == 20


def test_a_column_gets_the_same_figures_alone_as_among_others_of_its_kind(rows):
    gaps = pl.when(pl.col("x1") > 0)
    rows = rows.with_columns(far=gaps.then(pl.col("y") + 1e9), liking=gaps.then(pl.col("trust").reverse()))
    source = segmented(rows, weight="mass")
    together = source.follow({}).tables
    for name in ("far", "unrelated", "liking"):
        alone = source.follow({"outcomes": [name]}).tables
        for table in ("outcomes", "contrasts"):
            assert_frame_equal(together[table].filter(outcome=name), alone[table])


def test_a_profile_describes_those_assigned_unless_asked_to_correct(rows):
    source = segmented(rows.select(*VARIABLES, "y"), "lpa")
    named = source.follow({"outcomes": ["y"]}).result.outcomes["y"]
    assert line(source.follow({}), "y", "mean")[1:] == pytest.approx(named.naive_means)
    assert line(source.follow({"corrected": True}), "y", "mean")[1:] == pytest.approx(named.means)
    assert named.means != pytest.approx(named.naive_means)


def test_the_report_letters_the_marks_and_draws_each_segment(profile):
    outline = profile.outline()
    table = next(table for table in outline.tables() if table.title == "Profile")
    cats = next(row.cells for row in table.rows if row.cells[1].text == "cat")
    assert (cats[3].aside, cats[5].aside[0]) == ("", "A")
    assert "differ on 3 of the 6 columns" in outline.findings[0].paragraphs[0]
    assert {"cluster_1", "cluster_3"} <= set(profile.charts())
    assert b"pet: dog" in profile.chart("cluster_1")


def test_two_codes_are_two_categories_and_a_wide_file_gives_each_person_their_own_value():
    rng = np.random.default_rng(0)
    rises = rng.integers(2, size=80)
    waves = {f"joy_t{time}": 6.0 * ((time > 2) & rises) + rng.standard_normal(80) for time in range(1, 5)}
    rows = pl.DataFrame(waves | {"arm": 1 + rises})
    spec = {"evidence": "none", "states": {"k": 2}, "trajectories": {"k": 2}}
    source = analyze(rows, spec | {"data": {"repeated": {"joy": list(waves)}}})
    by_person, by_row = (
        source.follow({"stage": stage}).result.outcomes for stage in ("trajectories", "states")
    )
    assert list(by_person) == list(by_row) == ["arm"]
    assert (by_person["arm"].categories, by_person["arm"].shares) == (["1", "2"], [[1, 0], [0, 1]])
    assert (by_row["arm"].n, by_row["arm"].shares[1]) == (320, pytest.approx([0, 1], abs=0.02))


def test_a_file_with_nothing_else_has_no_profile(rows):
    with pytest.raises(InputError, match=r"left to profile.*constant"):
        segmented(rows.select(*VARIABLES, "constant")).follow({})


def test_the_command_line_passes_on_the_groups_and_the_reference(rows, tmp_path):
    rows.select(*VARIABLES, "y", "pet").write_csv(tmp_path / "rows.csv")
    options = "--variables x1:x6 --method kmeans -k 3 --evidence none --no-report"
    asked = "--outcomes y --by pet --covariates pet --reference 3"
    arguments = ["run", str(tmp_path / "rows.csv"), "--out", str(tmp_path), *options.split(), *asked.split()]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    result = json.loads((tmp_path / "outcomes" / "result.json").read_text())
    assert (list(result["outcomes"]["y"]["by"]["groups"]), result["covariates"]["reference"]) == (
        ["cat", "dog"],
        3,
    )

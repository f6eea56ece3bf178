"""The analysis form: what it sends, and what it gives back."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.report.console.steps import arrive, press, submitted, unfold, visit


@pytest.fixture
def form(page, api, people):
    """The form for a new dataset, with no testing of the clusters."""
    dataset = api.upload(people.with_columns(count=pl.lit(2)))
    visit(page, api, dataset=dataset["id"], step="setup")
    unfold(page, "More options")
    page.get_by_label("Testing of the clusters").select_option("none")
    return dataset


def tick(page, group, *names):
    for name in names:
        page.get_by_role("group", name=group, exact=True).get_by_label(name, exact=True).check()


def choose_variables(page, *names):
    page.get_by_label("Choose the variables for me").uncheck()
    press(page.get_by_role("group", name="Variables"), "None")
    tick(page, "Variables", *names)


def test_the_form_gives_back_what_was_chosen(page, api, form):
    page.get_by_label("Method for the states").select_option("kmeans")
    page.get_by_label("Standardize").select_option("Not at all")
    page.get_by_label("Missing answers").select_option("Leave the row out")
    choose_variables(page, "a", "b", "score")
    first = submitted(page, "Run the analysis")
    arrive(page, "Cluster analysis")
    page.go_back()
    expect(page.get_by_label("Standardize")).to_have_value("none")
    page.go_forward()
    names = [f"Group {n}, renamed" for n in range(api.job(first)["summary"]["k"])]
    for number, name in enumerate(names, 1):
        page.get_by_label(f"Name of State {number}").fill(name)
    press(page, "Save the names")
    expect(page.get_by_label(f"Name of {names[0]}")).to_be_visible()

    press(page, "Change the settings", "link")
    expect(page.get_by_label("Names of the states")).to_have_value("\n".join(names))
    press(page, "Columns", "link")
    page.get_by_label("Role of score").select_option("Background")
    press(page, "Continue", "link")
    second = submitted(page, "Run the analysis")["given_spec"]
    assert second["data"] == {"variables": ["a", "b"], "standardize": "none", "missing": "drop"}
    assert second["states"] == {"method": "kmeans", "labels": names}

    press(page, "Change the settings", "link")
    page.get_by_label("Number of states").fill("7")
    press(page, "Run the analysis")
    assert submitted(page, "Leave out the names")["given_spec"]["states"] == {"method": "kmeans", "k": 7}
    press(page, "Change the settings", "link")
    selection = submitted(page, "Compare candidates first")
    press(page, "Fit kmeans-euclidean-k4")
    arrive(page, "Cluster analysis")
    press(page, "Back to the candidates", "link")
    arrive(page, "Comparison of candidates")
    assert len(api.result(selection)["selection"]["candidates"]) == 5


def test_filters_scales_counts_and_a_methods_own_options(page, api, form):
    unfold(page, "Filters")
    for number, column, test in ((1, "arm", "Is one of"), (2, "week", "Is at least")):
        press(page, "Add a filter")
        row = page.get_by_role("group", name=f"filter {number}")
        row.get_by_label("Column").select_option(column)
        row.get_by_label("Test").select_option(test)
    tick(page, "Values", "treated")
    row.get_by_label("Value").fill("2")
    unfold(page, "Scales and reversed items")
    press(page, "Add a scale")
    page.get_by_label("Name of the scale").fill("意欲")
    tick(page, "Its items", "a", "b")
    tick(page, "Items to reverse", "b")
    choose_variables(page, "意欲", "c")
    page.get_by_label("Counts of identical rows").select_option("count")
    page.get_by_label("Method for the states").select_option("lpa")
    page.get_by_label("Number of states").fill("2")
    unfold(page, "Options for the states")
    page.get_by_label("Model").select_option("VVI")
    page.get_by_label("Starts").fill("4")
    tick(page, "Covariates", "score")
    sent = submitted(page, "Run the analysis")["given_spec"]
    assert sent["states"] == {"method": "lpa", "k": 2, "model": "VVI", "starts": 4, "covariates": ["score"]}
    assert sent["data"] == {
        "variables": ["意欲", "c"],
        "where": {"arm": {"in": ["treated"]}, "week": {"min": 2}},
        "scales": {"意欲": ["a", "b"]},
        "reverse": ["b"],
        "frequency": "count",
    }
    expect(page.get_by_role("tabpanel").get_by_role("cell", name="score").first).to_be_visible()
    press(page, "Change the settings", "link")
    assert submitted(page, "Run the analysis")["given_spec"] == sent


def test_a_refusal_is_mended_by_a_button(page, api, people):
    rating = pl.Series("rating", [1, 2, 3, 4, 5, 3, 2, 4] * 30).scatter([0, 9], 99)
    visit(page, api, dataset=api.upload(people.select("a", rating))["id"], step="setup")
    page.get_by_label("Method for the states").select_option("kmeans")
    press(page, "Run the analysis")
    expect(page.get_by_role("alert")).to_contain_text("codes for no answer")
    expect(page.get_by_role("alert")).not_to_contain_text("PATCH")
    assert submitted(page, "Treat 99 as no answer")["dataset_version"] == 2


@pytest.mark.parametrize(
    ("stage", "method", "states"),
    [("states", "hmm", []), ("trajectories", "growth", []), ("trajectories", "markov", ["mood", "arm"])],
)
def test_models_of_change_are_fitted_and_score_a_newcomer(page, api, form, stage, method, states):
    if stage == "trajectories":
        page.get_by_label("Paths over time").check()
    if states:
        page.get_by_label("A column of states").check()
        tick(page, "The column of states, or several for channels", *states)
    else:
        choose_variables(page, "a")
    page.get_by_label(f"Method for the {stage}").select_option(method)
    page.get_by_label("Time", exact=True).select_option("week")
    page.get_by_label(f"Number of {stage}").fill("2")
    job = api.wait(submitted(page, "Run the analysis"))
    assert job["summary"]["method"] == method

    press(page, "Score", "tab")
    if states:
        page.get_by_label("mood", exact=True).select_option("keen")
        page.get_by_label("arm", exact=True).select_option("control")
    else:
        page.get_by_label("a", exact=True).fill("10")
    if method == "growth":
        page.get_by_label("week", exact=True).fill("1.5")
    press(page, "Score")
    expect(page.get_by_role("status").locator(".chance")).to_have_count(2)


def test_given_states_are_found_named_and_keep_their_names(page, api, people):
    wide = people.with_columns(pl.format("week{}", "week").alias("week")).pivot(
        "week", index="id", values="mood"
    )
    visit(page, api, dataset=api.upload(wide)["id"], step="setup")
    page.get_by_label("Paths over time").check()
    page.get_by_label("A column for each time").check()
    submitted(page, "Run the analysis")
    unfold(page, "Name the states")
    page.get_by_label("calm").fill("هادئ")
    press(page.locator("details"), "Save the names")
    expect(page.locator(".clusters")).to_contain_text("هادئ")
    press(page, "Change the settings", "link")
    assert submitted(page, "Run the analysis")["spec"]["data"]["state_labels"] == {"calm": "هادئ"}


def test_measurements_side_by_side_are_matched(page, api, people):
    wide = people.filter(pl.col("week") < 3).pivot("week", index="id", values="a")
    visit(page, api, dataset=api.upload(wide.rename({"1": "before", "2": "after"}))["id"], step="setup")
    page.get_by_label("Paths over time").check()
    unfold(page, "Measurements side by side")
    press(page, "Add a measure")
    page.get_by_label("Name of the measure").fill("joy")
    tick(page, "Its columns, one for each time", "before", "after")
    job = api.wait(submitted(page, "Run the analysis"))
    assert api.result(job)["variables"] == ["joy"]


def test_a_job_that_failed_is_mended_by_a_button(page, api, form):
    page.get_by_label("Method for the states").select_option("kmeans")
    page.get_by_label("Number of states").fill("30, 40")
    press(page, "Run the analysis")
    arrive(page, "The analysis found no solution")
    expect(page.get_by_role("alert")).not_to_contain_text("min_share")
    press(page, "Allow small clusters")
    arrive(page, "Cluster analysis")

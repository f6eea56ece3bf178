"""What is done with a segmentation once it is found."""

import fastexcel
import pytest
from playwright.sync_api import expect

from tests.report.console.steps import arrive, downloaded, press, submitted, unfold, visit


@pytest.fixture(scope="module")
def fit(api, people):
    spec = {"kind": "states", "data": {"variables": ["a", "b", "c"]}, "states": {"k": 3}, "evidence": "none"}
    return api.run(spec | {"dataset_id": api.upload(people)["id"]})


def test_from_suggested_names_to_the_clients_workbook(page, api, fit):
    visit(page, api, job=fit["id"])
    press(page, "Suggest names")
    press(page, "Save the names")
    names = api.result(fit)["states"]["suggested_labels"]
    expect(page.get_by_label(f"Name of {names[0]}", exact=True)).to_be_visible()

    press(page, "Outcomes", "tab")
    press(page, "Make the profile table")
    expect(page.get_by_role("columnheader", name=names[0]).first).to_be_visible()
    expect(page.locator("td.high").first).to_be_visible()
    press(page, "Back to the clusters", "link")
    press(page, "Follow up", "tab")
    page.get_by_label("Number of questions").fill("1")
    (asked,) = api.result(api.wait(submitted(page, "Find the short form")))["short_form"]["variables"]
    press(page, "Score", "tab")
    expect(page.get_by_role("tabpanel").locator(".field > label")).to_have_text([asked])

    press(page, "Download", "tab")
    sheets = fastexcel.read_excel(downloaded(page, "Workbook for a client").read_bytes()).sheet_names
    assert "Profile" in sheets and "observations" not in sheets
    assert "To reproduce it" not in downloaded(page, "Report for a client").read_text()


def test_covariates_solutions_a_later_wave_and_a_simulation(page, api, people, fit):
    visit(page, api, job=fit["id"], tab="Outcomes")
    unfold(page, "Covariates and options")
    page.get_by_role("group", name="may predict").get_by_label("score").check()
    page.get_by_label("Odds are against").select_option("2")
    assert api.wait(submitted(page, "Compare"))["spec"]["reference"] == 2
    press(page, "Back to the clusters", "link")

    press(page, "Follow up", "tab")
    page.get_by_label("Numbers of clusters").fill("2-3")
    assert submitted(page, "Compare the solutions")["spec"]["k"] == [2, 3]
    arrive(page, "Comparison of solutions")
    later = api.upload(people.rename({"a": "A again"}))
    page.go_back()
    page.get_by_label("Later wave").select_option(later["id"])
    page.get_by_label("a", exact=True).locator("visible=true").select_option("A again")
    page.get_by_label("Also for each").select_option("arm")
    assert api.result(api.wait(submitted(page, "Track")))["tracking"]["still_fits"]
    arrive(page, "Tracking")

    page.go_back()
    expect(page.get_by_role("link", name="Solutions side by side")).to_be_visible()
    page.get_by_label("Sample sizes").fill("60, 90")
    page.get_by_label("Data sets at each size").fill("2")
    assert submitted(page, "Simulate")["spec"]["n"] == [60, 90]
    arrive(page, "Simulation")

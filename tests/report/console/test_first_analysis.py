"""A first analysis in the console."""

import json
import os
import shutil
import subprocess

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.report.console.steps import arrive, downloaded, place, press, upload


def test_from_upload_to_download(page, server, api, people, markup, tmp_path):
    rating = pl.Series("rating", [1, 2, 3, 4, 5, 3, 2, 4] * 30).scatter([0, 9], 99)
    names = dict(zip("abc", markup, strict=True))
    upload(page, api, people.rename(names).with_columns(rating), "it's <b>.csv")
    assert server.key not in page.url
    expect(page.get_by_role("rowheader", name=markup[0])).to_be_visible()
    press(page, "Treat 99 as no answer")
    expect(page.get_by_role("row", name="rating").locator(".number")).to_have_text("2")
    page.get_by_label("Type of mood").select_option("Number")
    expect(page.get_by_role("row", name="mood").get_by_role("alert")).to_contain_text("calm")
    expect(page.get_by_label("Type of mood")).to_have_value("category")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_label("Role of score").select_option("Background")
    press(page, "Edit arm")
    press(page, "Move treated up")
    press(page, "Use as a scale in this order")
    expect(page.get_by_text("treated < control")).to_be_visible()
    press(page, "Continue", "link")

    page.get_by_label("Choose the variables for me").uncheck()
    expect(page.get_by_role("checkbox", name="score")).not_to_be_checked()
    for name in ("rating", "arm"):
        page.get_by_role("checkbox", name=name).uncheck()
    page.get_by_label("Number of states").fill("500")
    press(page, "Run the analysis")
    expect(page.get_by_label("Number of states")).to_be_focused()
    expect(page.locator("[data-field='states.k'] + [role=alert]")).to_contain_text("100")
    page.get_by_label("Number of states").fill("2-4")
    press(page, "Compare candidates first")
    arrive(page, "Comparison of candidates")

    # The curl command makes the same job, whatever the columns are called.
    shell = {"env": os.environ | {"CLUSTERWISE_API_KEY": server.key, "no_proxy": "*"}, "capture_output": True}
    again = json.loads(subprocess.run(["sh", "-c", page.locator("#curl pre").text_content()], **shell).stdout)
    assert again["spec"] == api.job({"id": place(page, "job")})["spec"]
    assert again["spec"]["data"]["variables"] == markup

    press(page, "Fit kmeans-euclidean-k3")
    arrive(page, "Cluster analysis")
    expect(page.get_by_text("Based on 3 variables")).to_contain_text(markup[0])
    expect(page.locator(".verdict")).to_contain_text("Three separated groups")
    for number, label in enumerate(markup, 1):
        page.get_by_label(f"Name of State {number}").fill(label)
    press(page, "Save the names")
    expect(page.get_by_label(f"Name of {markup[2]}")).to_have_value(markup[2])
    chart = page.get_by_role("img", name="Profile of each state")
    expect(chart).to_have_js_property("complete", True)
    assert chart.evaluate("image => image.naturalWidth") > 500

    press(page, "Score", "tab")
    for name, answer in zip(markup, ["ten", "9", "500"], strict=True):
        page.get_by_label(name, exact=True).fill(answer)
    press(page, "Score")
    expect(page.get_by_role("alert")).to_contain_text("ten")
    page.get_by_label(markup[0], exact=True).fill("10")
    press(page, "Score")
    expect(page.get_by_role("status").get_by_role("heading")).to_have_text(markup[2])
    page.get_by_label(markup[0], exact=True).fill("0")
    expect(page.get_by_role("status")).to_have_count(0)

    press(page, "Download", "tab")
    clustered = pl.read_csv(downloaded(page, "Your data with its clusters"))
    assert clustered.height == 240 and set(clustered["state"]) == set(markup)
    report = shutil.copy(downloaded(page, "Download the report"), tmp_path / "report.html")

    press(page, "Outcomes", "tab")
    page.get_by_role("checkbox", name="score").check()
    press(page, "Compare")
    expect(page.get_by_role("img", name="Outcomes by cluster")).to_be_visible()

    page.goto(report.as_uri())
    expect(page.get_by_role("cell", name=markup[1], exact=True).first).to_be_visible()
    assert page.locator("script, img").count() == 0


def tab_to(page, target):
    expect(target).to_be_attached()
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


def test_an_example_by_keyboard_in_a_narrow_window(page, server):
    def use(role, name):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        tab_to(page, page.get_by_role(role, name=name))
        page.keyboard.press("Enter")

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    for key in ("wrong", server.key):
        tab_to(page, page.get_by_label("API key"))
        page.keyboard.type(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text("did not accept" if key == "wrong" else "Drop a file")).to_be_visible()
    for role, name in (
        ("button", "Student engagement"),
        ("link", "Continue"),
        ("button", "Run the analysis"),
    ):
        use(role, name)
    arrive(page, "Trajectory analysis")
    expect(page.get_by_label("Name of Disengaged")).to_be_visible()
    chart = page.get_by_role("img", name="Profile of each state")
    expect(chart).to_have_js_property("complete", True)
    assert chart.evaluate("image => image.width / image.naturalWidth") > 0.8
    use("tab", "States")
    for _ in range(4):
        page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("tab", name="Score")).to_be_focused()
    tab_to(page, page.get_by_label("views"))
    page.keyboard.type("80")
    use("button", "Score")
    expect(page.get_by_role("status")).to_contain_text("Active")
    expect(page.get_by_role("status")).to_contain_text("An early guess")
    page.reload()
    press(page, "Candidates", "tab")
    press(page, "Fit pam-hamming-k5")
    expect(page.get_by_role("heading", name="5 trajectories")).to_be_visible()


def test_a_job_can_be_watched_and_canceled(page, server, api):
    job = api.submit({"kind": "simulation", "n": 5000, "replicates": 40})
    page.goto(f"{server.url}/#key={server.key}&job={job['id']}")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    arrive(page, "The analysis was canceled")
    assert api.job(job)["status"] == "canceled"


def test_a_file_that_cannot_be_read_says_why(page, server):
    page.goto(f"{server.url}/#key={server.key}")
    file = {"name": "scan.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-1.4 no table"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("not a table")


def test_the_api_reference_needs_no_other_host(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/v1/jobs/{job_id}/report")).to_be_visible()

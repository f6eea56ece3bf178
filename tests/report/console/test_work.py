"""Finding, naming and deleting earlier work; keys and links."""

import psycopg
import pytest
from playwright.sync_api import expect

from tests.report.console.steps import arrive, place, press, unfold, visit
from tests.servers import Server

QUICK = {"kind": "states", "states": {"method": "kmeans", "k": 3}, "evidence": "none"}
LONG_NAME = "استبيان العملاء 顧客満足度調査 " + "very_long_" * 12


def fitted(api, people, name="people.csv", **spec):
    dataset = api.upload(people, name)
    return api.run(QUICK | {"dataset_id": dataset["id"], "data": {"variables": ["a", "b", "c"]}} | spec)


def test_work_is_listed_searched_paged_and_renamed(page, own, people):
    job = fitted(own, people, LONG_NAME, evidence="standard")
    for number in range(10):
        own.post("/v1/datasets", params={"name": f"Wave {number}"}).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, own)
    datasets = page.locator(".paged > .entries > li:visible")
    expect(datasets).to_have_count(10)
    press(page, "Show more")
    expect(datasets).to_have_count(11)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Search the datasets").fill("満足")
    expect(datasets).to_have_count(1)
    expect(datasets.locator("li .facts > span")).to_contain_text(["k-means", "k = 3", "Separated"])

    press(page, "Rename Groups")
    page.get_by_label("Name", exact=True).fill("<b>Σύνολο</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Wave 9")).to_be_visible()
    press(page, "Analyses", "tab")
    page.get_by_label("Search the analyses").fill("nothing like it")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_label("Search the analyses").fill("Σύνολο")
    press(page, "<b>Σύνολο</b>", "link")
    arrive(page, "<b>Σύνολο</b>")
    assert place(page, "job") == job["id"]


def test_a_respondent_an_analysis_and_a_dataset_are_deleted_on_postgresql(
    browser, postgres, people, tmp_path
):
    def count(table):
        with psycopg.connect(url) as connection:
            return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    url = postgres.new_database()
    with Server(tmp_path, database_url=url) as server, server.api() as api, browser.new_context() as context:
        page, job = context.new_page(), fitted(api, people, name="First")
        other = api.run(QUICK | {"dataset_id": job["dataset_id"], "name": "Second"})
        visit(page, api, dataset=job["dataset_id"], step="data")
        page.get_by_label("Respondent's id").fill("p7")
        press(page, "Look up")
        states = ", ".join(api.table(job, "observations").filter(id="p7")["state"])
        expect(page.get_by_role("row", name="Groups")).to_contain_text(states)
        unfold(page, "Their answers (4 rows)")
        expect(page.get_by_role("row", name="arm")).to_contain_text(people.filter(id="p7")["arm"][0])
        press(page, "Erase this respondent")
        press(page, "Erase the respondent")
        expect(page.get_by_text("Erased 4 rows, here and in 2 analyses")).to_be_visible()
        assert "p7" not in api.table(job, "observations")["id"]
        press(page, "Look up")
        expect(page.get_by_role("alert")).to_contain_text("Nobody")

        press(page, "Delete Second")
        press(page, "Cancel")
        assert api.job(other)
        press(page, "Delete Second")
        press(page, "Delete the analysis")
        expect(page.get_by_role("link", name="Second")).to_have_count(0)
        assert count("jobs") == count("results") == count("models") == 1

        press(page, "Delete First")
        press(page, "Delete the dataset")
        expect(page.get_by_text("There are no datasets yet")).to_be_visible()
        assert [count(table) for table in ("datasets", "jobs", "results", "result_tables", "models")] == [
            0
        ] * 5
        page.go_back()
        arrive(page, "That is not here")


def test_a_report_is_shared_and_a_model_published_until_the_key_is_revoked(page, server, own, people):
    job = fitted(own, people)
    visit(page, own, job=job["id"], tab="Share")
    press(page, "Make a link")
    link = page.get_by_label("Link to the report").input_value()
    page.get_by_label("Alias").fill("segments")
    press(page, "Point it at this model")
    press(page, "Make a key for a web page")
    with server.api(page.get_by_label("The new key").input_value()) as public:
        assert public.post("/v1/models/segments/assign", json={"a": 0, "b": 4, "c": 100}).is_success
        press(page, "Keys", "link")
        press(page, "Revoke segments")
        press(page.get_by_role("dialog"), "Revoke")
        expect(page.get_by_text("revoked")).to_be_visible()
        assert public.post("/v1/models/segments/assign", json={"a": 0}).status_code == 401
    press(page, "Remove segments")
    press(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_role("button", name="Remove segments")).to_have_count(0)
    assert own.get("/v1/aliases").json()["items"] == []
    page.goto(link)
    arrive(page, "Cluster analysis")


@pytest.mark.parametrize("scope", ["read", "publishable", "revoked"])
def test_a_key_that_will_not_do_can_be_replaced(page, server, own, people, scope):
    dataset = own.upload(people, "people.csv")
    wanted = {"scope": scope, "dataset_id": dataset["id"]} if scope == "publishable" else {"scope": "read"}
    made = own.post("/v1/keys", json=wanted).json()
    if scope == "revoked":
        own.delete(f"/v1/keys/{made['id']}")
    with server.api(made["secret"]) as lesser:
        visit(page, lesser, dataset=dataset["id"], step="setup")
    if scope == "read":
        press(page, "Run the analysis")
        press(page.get_by_role("alert"), "Enter another key", "link")
    else:
        expect(page.get_by_role("alert")).to_contain_text(scope)
    page.get_by_label("API key").fill(own.headers["Authorization"].removeprefix("Bearer "))
    press(page, "Continue")
    arrive(page, "Choose the analysis")
    expect(page.get_by_text("This key can look")).to_be_hidden()


def test_an_operator_makes_a_workspace_and_its_first_key(page, server, operator):
    visit(page, operator)
    page.get_by_label("Id", exact=True).fill("zz-new-team")
    press(page, "Make a workspace")
    page.get_by_label("Workspace", exact=True).select_option("zz-new-team")
    press(page, "Make a key")
    with server.api(page.get_by_label("The new key").input_value()) as made:
        assert made.get("/v1/key").json()["workspace_id"] == "zz-new-team"
        press(page, "Delete zz-new-team")
        press(page.get_by_role("dialog"), "Delete")
        expect(page.get_by_role("button", name="Delete zz-new-team")).to_have_count(0)
        assert made.get("/v1/key").status_code == 401


def test_a_chart_that_failed_can_be_drawn_again(page, api, people):
    page.route("**/charts/profiles?*", lambda route: route.abort(), times=1)
    visit(page, api, job=fitted(api, people)["id"])
    press(page, "Draw “Profile of each state” again")
    expect(page.get_by_role("img", name="Profile of each state")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

"""Correcting how a file was read."""

import io

import numpy as np
import polars as pl
import xlsxwriter
from playwright.sync_api import expect

from tests.report.console.steps import arrive, place, press, unfold, upload


def ratings():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.integers(1, 6, (80, 4)), [f"trust_{n}" for n in range(1, 5)])
    frame[0, "trust_1"] = 99
    return frame.with_columns(
        size=pl.Series(["big", "tiny"] * 40), x=rng.normal(size=80), y=rng.normal(size=80)
    )


def columns_now(page, api):
    return {
        column["name"]: column
        for column in api.get(f"/v1/datasets/{place(page, 'dataset')}").json()["columns"]
    }


def test_codes_stay_on_show_can_be_undone_and_are_saved_on_leaving(page, api):
    upload(page, api, ratings())
    press(page, "Keep 99 as real answers")
    expect(page.get_by_role("button", name="Treat 99")).to_have_count(0)
    press(page, "Edit trust")
    real = page.get_by_label("Codes that are real answers", exact=True)
    expect(real).to_have_value("99")
    real.fill("")
    press(page, "Save the changes")
    press(page, "Treat 99 as no answer")
    everywhere = page.get_by_label("Codes that mean “no answer”, in any column")
    expect(everywhere).to_have_value("99")

    everywhere.fill("99, -7")
    press(page, "Edit trust")
    press(page, "Edit trust_1")
    page.get_by_role("row", name="Editing trust_1").get_by_label("Codes for no answer").fill("5")
    press(page, "Edit size")
    press(page, "Move tiny up")
    press(page, "Continue", "link")
    arrive(page, "Choose the analysis")
    columns = columns_now(page, api)
    assert {*columns["trust_1"]["missing_values"]} == {"99", "-7", "5"}
    assert {*columns["trust_2"]["missing_values"]} == {"99", "-7"}
    assert (columns["size"]["type"], columns["size"]["levels"]) == ("ordinal", ["tiny", "big"])


def test_a_question_is_corrected_at_once_taken_apart_and_made(page, api):
    upload(page, api, ratings())
    page.get_by_label("Role of trust", exact=True).select_option("Descriptor")
    expect(page.get_by_label("Role of trust_4")).to_have_value("descriptor")
    assert {columns_now(page, api)[f"trust_{n}"]["role"] for n in range(1, 5)} == {"descriptor"}
    press(page, "Edit trust")
    press(page, "Take the question apart")
    expect(page.get_by_label("Role of trust", exact=True)).to_have_count(0)
    unfold(page, "Group columns into a question")
    page.get_by_label("Name of the question").fill("Доверие")
    for name in ("trust_2", "trust_3", "trust_4"):
        page.get_by_role("checkbox", name=name).check()
    press(page, "Make the question")
    expect(page.get_by_role("row", name="Доверие")).to_contain_text("3 columns")


def test_another_sheet_is_read_without_choosing_the_file_again(page, own, people):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        people.write_excel(book, "Spring")
        people.select("id", "a").write_excel(book, "秋")
    upload(page, own, content.getvalue(), "waves.xlsx")
    unfold(page, "Read another sheet")
    page.get_by_label("Sheet", exact=True).select_option("秋")
    press(page, "Read the file again")
    expect(page.locator(".lead")).to_contain_text("waves.xlsx (秋) has 240 rows and 2 columns")
    assert [dataset["name"] for dataset in own.get("/v1/datasets").json()["items"]] == ["waves.xlsx (秋)"]


def test_a_refused_correction_says_what_to_do(page, api):
    upload(page, api, ratings().with_columns(visits=pl.Series(["1", "2", "3", "lots"] * 20)))
    page.get_by_label("Type of size").select_option("Ordered scale")
    expect(page.get_by_role("button", name="Move tiny up")).to_be_visible()
    page.get_by_label("Type of visits").select_option("Category")
    page.get_by_role("combobox", name="Type of visits").select_option("Number")
    press(page, "Treat 'lots' as no answer")
    expect(page.get_by_role("row", name="visits").locator(".number")).to_have_text("20")
    assert columns_now(page, api)["visits"]["type"] == "number"

"""Long names and other scripts, in charts and on paper."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import vl_convert
from playwright.sync_api import sync_playwright

import clusterwise
from clusterwise.report.labels import fitted, text_width, wrapped
from clusterwise.report.outline import Finding, Outline, section
from clusterwise.report.page import report_file
from clusterwise.report.text_tables import text_table

COURSES = [f"Engagement that {does} through the whole term" for does in ("rises", "falls", "stays low")]
TIMES = [f"Autumn term of the school year, week {week}" for week in range(1, 7)]


def trajectories(states):
    frame = pl.DataFrame(np.random.default_rng(0).choice(states, (40, 6)), TIMES, orient="row")
    spec = {"data": {"sequence_columns": TIMES}, "trajectories": {"labels": COURSES}, "evidence": "none"}
    return clusterwise.analyze(frame, spec)


@pytest.mark.parametrize("text", ["Willy-nilly, MMM 1,234", "illicit little filter", "WOMEN WHO WORK (45%)"])
def test_widths_are_those_of_the_font_that_draws_the_charts(text):
    look = {"text": {"value": text}, "font": {"value": "Liberation Sans"}, "fontSize": {"value": 100}}
    svg = vl_convert.vega_to_svg({"marks": [{"type": "text", "encode": {"enter": look}}], "padding": 0})
    assert text_width(text, 100) == pytest.approx(float(re.search(r'width="([\d.]+)"', svg)[1]), rel=0.04)


@pytest.mark.parametrize("text", [COURSES[0], "x" * 90, "長い名前" * 12])
@pytest.mark.parametrize("max_lines", [1, 2, 9])
def test_no_line_is_too_wide(text, max_lines):
    lines = wrapped(text, 100, max_lines)
    assert len(lines) <= max_lines and max(map(text_width, lines)) <= 100
    assert "…" in lines[-1] or "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_names_that_differ_only_in_the_middle_stay_apart():
    assert fitted(COURSES, 80, 1) == [["rises"], ["falls"], ["stays low"]]
    assert len({tuple(lines) for lines in fitted([*COURSES, "Others"], 80, 1)}) == 4


def test_charts_keep_what_tells_trajectories_and_times_apart():
    run = trajectories(["on", "off"])
    for name in ("state_distribution", "trajectory_sizes"):
        svg = ElementTree.fromstring(run.chart(name, "svg"))
        texts = [" ".join(text.itertext()) for text in svg.iter("{http://www.w3.org/2000/svg}text")]
        assert all(any(word in text for text in texts) for word in ("rises", "falls", "low")), name
        assert (
            name != "state_distribution" or len({text for text in texts if re.search(r"week \d$", text)}) > 1
        )


def test_on_paper_no_column_is_cut_off_and_a_course_reads_from_the_left():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    clusters = trajectories(["نشط", "خامل"]).outline().tables()[0]
    heads = ["Question", *(f"{COURSES[n % 3]} {n}" for n in range(14))]
    wide = text_table("Wide", heads, [["W" * 80, *(f"{n},234,567.89" for n in range(14))]])
    page_text = report_file(
        Outline("T", None, [Finding("F", [])], [], [section("s", "S", [clusters, wide])], {})
    ).decode()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 673, "height": 900}
        )
        page.emulate_media(media="print")
        page.set_content(page_text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 673
        assert all(
            page.get_by_role("cell", name=f"{n},234,567.89", exact=True).count() == 1 for n in range(14)
        )
        lefts = page.locator("td.prose").first.evaluate("""cell => {
            cell.style.whiteSpace = "nowrap";
            const text = cell.firstChild, range = new Range();
            return [...text.data.matchAll(/×/g)].map(({ index }) => {
                range.setStart(text, index); range.setEnd(text, index + 1);
                return range.getBoundingClientRect().left;
            });
        }""")
    assert len(lefts) > 1 and lefts == sorted(lefts)

"""A file's questions and value labels reach what is shown and what is exported."""

import io

import numpy as np
import polars as pl
import pyreadstat
import pytest

import clusterwise
from clusterwise.report.export import table_file
from tests.intake.samples import written

ITEMS = {"v1": "the police", "v2": "the courts", "v3": "the press"}
POINTS = {1: "A great deal", 2: "Some", 3: "Not at all", 99: "Refused"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.choice(list(POINTS), 80, p=[0.4, 0.15, 0.4, 0.05]) for name in ITEMS})
    path = tmp_path_factory.mktemp("wording") / "trust.sav"
    labels = [f"How much do you trust - {item}" for item in ITEMS.values()]
    points = dict.fromkeys(ITEMS, POINTS)
    path.write_bytes(
        written(
            pyreadstat.write_sav, frame.cast(pl.Float64), column_labels=labels, variable_value_labels=points
        )
    )
    return clusterwise.analyze(path, {"evidence": "none", "states": {"method": "kmeans", "k": 2}})


def test_charts_speak_of_the_items_and_their_answers(run):
    charts = {name: run.chart(name).decode() for name in run.charts()}
    assert not [name for name, chart in charts.items() if '"v1"' in chart and "the police" not in chart]
    assert sum("the police" in chart for chart in charts.values()) >= 4
    assert "Lower is towards “A great deal” and higher towards “Not at all”" in charts["heatmap"].replace(
        '","', " "
    )
    assert '"Some"' in charts["histograms"]


def test_the_report_words_its_table_of_states(run):
    report = run.report()
    assert all(f"How much do you trust - {item}" in report for item in ITEMS.values())


def test_spss_keeps_the_label_of_a_missing_code(run):
    table = run.inputs.table
    _, meta = pyreadstat.read_sav(io.BytesIO(table_file(table.given, "sav", table)), user_missing=True)
    assert (meta.variable_value_labels["v1"], meta.missing_ranges["v1"]) == (POINTS, [{"lo": 99, "hi": 99}])

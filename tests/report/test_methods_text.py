"""The methods paragraph states whatever changes the answer, and a result says how it was weighted."""

import html
import re

import numpy as np
import polars as pl
import pytest

import clusterwise
from clusterwise.core.methods.catalogue import catalogue

_rng = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {
        "id": np.arange(50).repeat(4),
        "wave": np.tile(np.arange(4), 50),
        "a": _rng.normal(size=200) + 9 * (np.arange(200) // 4 % 2),
        "b": _rng.normal(size=200),
        "mood": _rng.choice(["up", "down"], 200),
        "weight": _rng.uniform(1, 3, 50).repeat(4),
    }
)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """Every chart is still built. Turning it into SVG takes most of a report's time, and test_charts.py does that."""
    monkeypatch.setattr("clusterwise.report.charts.pictures.svg", lambda document: "")


def text_of(run):
    return re.sub(r"\s+", " ", html.unescape(re.sub(r"<[^>]+>", " ", run.report())))


@pytest.mark.parametrize("entry", catalogue(), ids=lambda entry: f"{entry.stage}-{entry.name}")
def test_every_method_has_a_report_in_its_own_words(entry):
    options = {"method": entry.name} | ({} if entry.finds_k else {"k": 2})
    run = clusterwise.analyze(
        ROWS, {"data": {"variables": ["a", "b"]}, entry.stage: options, "evidence": "none"}
    )
    assert f"by {entry.title}" in text_of(run)


def test_dropped_people_short_sequences_and_scaled_distances_are_stated():
    rows = ROWS.filter(~pl.int_range(200).is_in([1, 5, 11, 15, 19]))
    data = {"state": "mood", "gaps": "drop", "where": {"wave": {"max": 3}}}
    text = text_of(clusterwise.analyze(rows, {"kind": "trajectories", "data": data, "evidence": "none"}))
    for sentence in (
        "The sequences of 3 people (6%) ended early",
        "We left out 2 people (a gap in the sequence).",
        "Only rows with wave at most 3 were used. Cases were not weighted.",
        "Each distance was divided by the length of the longer sequence.",
        "3 of the 48 people left before the end.",
    ):
        assert sentence in text


@pytest.mark.parametrize(
    ("kind", "data"), [("states", {"variables": ["a"]}), ("trajectories", {"state": "mood"})]
)
def test_a_weight_applies_only_when_named_and_the_result_says_which(kind, data):
    spec = {"kind": kind, "evidence": "none", kind: {"method": "pam", "k": 2}}
    plain = clusterwise.analyze(ROWS, spec | {"data": data})
    weighted = clusterwise.analyze(ROWS, spec | {"data": data | {"weight": "weight"}})
    assert [getattr(run.result, kind).weight for run in (plain, weighted)] == [None, "weight"]
    assert ["unweighted" in " ".join(run.result.warnings) for run in (plain, weighted)] == [True, False]
    assert re.search(r"(Rows|People), unweighted\s+Weighted share", repr(weighted))


def test_a_density_method_says_that_it_took_no_k_and_what_it_chose():
    spec = {"data": {"variables": ["a", "b"], "standardize": "none"}, "evidence": "none"}
    run = clusterwise.analyze(ROWS, spec | {"states": {"method": "dbscan", "k": 4}})
    assert "dbscan finds the number of clusters itself, so k was not used: it found 2." in run.result.warnings
    assert f"eps = {run.result.states.settings['eps']:g}, min_samples = 10" in text_of(run)

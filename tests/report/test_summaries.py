"""What the few lines of a summary say."""

import json

import numpy as np
import polars as pl

from clusterwise import analyze
from clusterwise.intake.examples import EXAMPLES


def test_a_tick_box_is_named_by_itself_and_a_cell_is_cut_after_a_word():
    rng = np.random.default_rng(0)
    names = [f"{thing} on most days of the week" for thing in ("walks", "cycles", "drives", "swims")]
    chances = np.array([[0.95, 0.9, 0.05, 0.05], [0.05, 0.1, 0.95, 0.95]])[np.arange(200) % 2]
    rows = pl.DataFrame((rng.random((200, 4)) < chances).astype(int), names).with_columns(
        w=rng.random(200) + 1
    )
    run = analyze(
        rows,
        {
            "evidence": "none",
            "states": {"method": "kmeans", "k": 2},
            "data": {"variables": names, "weight": "w"},
        },
    )
    suggested = " ".join(run.result.states.suggested_labels).lower()
    assert "not " in suggested and "high" not in suggested and "low" not in suggested
    cut = [line.split()[-1] for line in repr(run).splitlines() if line.endswith("…")]
    assert len(cut) == 2 and {word[:-1] for word in cut} <= {"not", *" ".join(names).split()}


def test_only_ks_that_were_listed_get_a_table_of_fits(people):
    spec = {"evidence": "none", "data": {"variables": ["a", "b"]}}
    listed, default = (
        repr(analyze(people, spec | {"states": {"method": "lpa", "k": k}})) for k in ([2, 3], "auto")
    )
    assert "Fit of the states" in listed and "Chosen" in listed and "Fit of the states" not in default


def test_the_trajectories_do_not_repeat_the_verdict_on_the_states():
    spec = {"kind": "trajectories", "states": {"k": 3}, "trajectories": {"k": 3}}
    run = analyze(EXAMPLES["engagement"].frame(), spec)
    assert run.result.states.evidence.good_for == run.result.trajectories.evidence.good_for
    first, second = ({*" ".join(each.paragraphs).split(". ")} for each in run.outline().findings)
    assert not first & second and any("simulated data sets" in sentence for sentence in second)


def test_a_scales_codes_are_not_given_above_an_axis_in_sds():
    run = analyze(EXAMPLES["survey"].frame(), {"evidence": "none", "states": {"method": "kmeans", "k": 3}})
    in_sds, in_codes = (
        " ".join(json.loads(run.chart("profiles", units=units))["title"]["subtitle"])
        for units in ("standardized", "original")
    )
    assert "higher towards “Strongly agree”" in in_sds and "5" not in in_sds
    assert "5 (Strongly agree)" in in_codes

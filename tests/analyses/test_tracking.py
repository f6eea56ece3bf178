"""A later wave against a stored model."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, chi2_contingency
from typer.testing import CliRunner

import clusterwise
from benchmarks.segment_designs import survey
from clusterwise.cli import app
from clusterwise.core.stages.models import KnownCentres
from clusterwise.errors import InputError

ITEMS = [f"q{j}" for j in range(1, 21)]
KMEANS = {"data": {"variables": ITEMS}, "states": {"method": "kmeans", "k": 4}, "evidence": "none"}


@pytest.fixture(scope="module")
def fit():
    return clusterwise.analyze(survey(0, 800), KMEANS)


def track(fit, wave, **spec):
    return clusterwise.analyze(wave, spec, model=fit.models["states"])


def test_without_weights_the_figures_are_the_textbook_ones(fit):
    found = track(fit, survey(1, 500)).result.tracking
    sizes = [share.size for share in found.shares]
    assert found.p_shares == pytest.approx(chi2_contingency([sizes, fit.result.states.sizes]).pvalue)
    interval = binomtest(sizes[0], 500).proportion_ci(method="wilson")
    assert (found.shares[0].ci_low, found.shares[0].ci_high) == pytest.approx(tuple(interval))


def test_new_sizes_are_told_from_new_segments(fit):
    waves = {
        "same": survey(1, 800),
        "regrown": survey(2, 800, shares=[0.45, 0.25, 0.2, 0.1]),
        "shifted": survey(3, 800, shift=0.8),
        "joined": survey(4, 800, stranger=0.3),
    }
    run = track(
        fit, pl.concat(rows.with_columns(wave=pl.lit(name)) for name, rows in waves.items()), by="wave"
    )
    found = run.result.tracking.groups
    assert [found[name].still_fits for name in waves] == [True, True, False, False]
    assert found["same"].p_shares > 0.05 > found["regrown"].p_shares
    assert found["same"].moved == [] and len(set(found["shifted"].moved) & set(ITEMS[1::2])) >= 8
    assert "Still fits" in repr(run) and "<svg" in run.report()


def test_repeating_each_person_adds_no_certainty(fit):
    wave = survey(1, 300).with_row_index("id")
    once, thrice = (track(fit, rows).result.tracking for rows in (wave, pl.concat([wave] * 3)))
    assert (thrice.n, thrice.p_shares, thrice.shift) == (
        900,
        pytest.approx(once.p_shares),
        pytest.approx(once.shift),
    )


def test_weights_undo_a_lopsided_sample(fit):
    wave = survey(5, 1500)
    is_first = track(fit, wave).tables["observations"]["state"] == "State 1"
    wave = wave.with_columns(wt=1 + 2 * is_first.cast(int)).filter(~is_first | (pl.int_range(1500) % 3 == 0))
    plain, weighted = track(fit, wave).result, track(fit, wave, weight="wt").result
    assert plain.tracking.p_shares < 0.001 < weighted.tracking.p_shares and "not used" in plain.warnings[0]


def test_rows_that_cannot_be_scored_are_counted_and_explained(fit):
    wave = survey(1, 100).with_columns(pl.when(pl.int_range(100) >= 5).then(pl.col(ITEMS[3:])))
    run = track(fit, wave)
    assert run.result.tracking.n == 95 and "5 rows" in run.result.warnings[0]
    assert "fewer than half" in run.tables["observations"]["excluded"][0]


def test_known_centres_give_shares_and_no_test():
    model = KnownCentres(centres=[{"q1": 2}, {"q1": 4}]).model()
    run = clusterwise.analyze(survey(1, 100), model=model)
    found = run.result.tracking
    assert (found.p_shares, found.still_fits) == (None, None) and sum(
        share.size for share in found.shares
    ) == 100
    assert "no change can be tested" in run.report()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({}, "lacks 1 of the model's columns: q1"),
        ({"columns": {"first": "q1"}}, "Give its names first"),
        ({"columns": {"q1": "frist"}}, "Did you mean 'first'"),
        ({"columns": {"q1": "q2"}}, "the same one"),
        ({"columns": {"q1": "first"}, "weight": "mass"}, "no column 'mass'"),
    ],
)
def test_a_wave_that_does_not_match_is_refused(fit, spec, message):
    with pytest.raises(InputError, match=message):
        track(fit, survey(1, 50).rename({"q1": "first"}), **spec)


def test_the_service_the_command_and_python_agree(api, fit, tmp_path):
    wave, spec = survey(2, 200).rename({"q1": "q1_w2"}), {"columns": {"q1": "q1_w2"}}
    expected = track(fit, wave, **spec).result.model_dump(mode="json")
    imported = api.post("/v1/models", json=fit.models["states"].model_dump(mode="json")).json()["id"]
    job = api.run({"kind": "tracking", "model_id": imported, "dataset_id": api.upload(wave)["id"], **spec})
    assert api.result(job) == expected
    assert np.array_equal(api.table(job, "observations", include="all")["q1_w2"].cast(int), wave["q1_w2"])

    fit.save(tmp_path, report=False)
    wave.write_csv(tmp_path / "wave.csv")
    options = f"run {tmp_path}/wave.csv --track {tmp_path}/states_model.json --rename q1=q1_w2 --no-report"
    assert CliRunner().invoke(app, [*options.split(), "--out", f"{tmp_path}/out"]).exit_code == 0
    assert json.loads((tmp_path / "out" / "result.json").read_text()) == expected


def test_another_workspaces_model_cannot_be_tracked(server, api, fit):
    model = api.post("/v1/models", json=fit.models["states"].model_dump(mode="json")).json()["id"]
    with server.api(server.new_key(workspace="trackers")) as other:
        spec = {"kind": "tracking", "model_id": model, "dataset_id": other.upload(survey(1, 40))["id"]}
        assert other.post("/v1/jobs", json=spec).status_code == 404

"""Corrected outcomes after each kind of model."""

import numpy as np
import polars as pl
import pytest

from benchmarks.outcome_designs import TRUE_MEANS, VARIABLES, Study, outcome_data
from clusterwise.analyses.outcomes import first_step
from clusterwise.errors import InputError
from clusterwise.local import analyze

BOTH = {"outcomes": ["y"], "covariates": ["y"]}


def fit(rows, states, **data):
    return analyze(rows, {"evidence": "none", "states": states, "data": {"variables": VARIABLES, **data}})


def errors(run):
    return [*run.result.outcomes["y"].standard_errors, *run.tables["covariates"]["standard_error"]]


def test_the_delta_method_agrees_with_refits_and_with_a_part_of_the_rows(monkeypatch):
    source = fit(outcome_data(np.random.default_rng(0), 1500, 2.5), {"method": "lpa", "k": 3})
    analytic = errors(source.follow(BOTH))
    monkeypatch.setattr(first_step, "MAX_ITEMS", 700)
    monkeypatch.setattr(first_step, "MAX_DIRECTIONS", 20)
    assert errors(source.follow(BOTH)) == pytest.approx(analytic, rel=0.15)
    monkeypatch.undo()
    monkeypatch.setattr(first_step.Sandwich, "of", lambda *_: None)
    assert errors(source.follow(BOTH)) == pytest.approx(analytic, rel=0.12)


def test_the_default_method_is_corrected_for_groups_and_not_for_a_cut():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=1500)
    rows = pl.DataFrame(rng.standard_normal((1500, 6)), VARIABLES).with_columns(
        y=classes + 0.3 * rng.standard_normal(1500)
    )
    groups = fit(rows.with_columns(pl.col(VARIABLES) + 1.3 * pl.Series(classes)), {}).follow(BOTH).result
    y = groups.outcomes["y"]
    assert (y.correction, groups.covariates.correction) == ("bch", "two_step")
    assert np.diff(y.naive_means) < 0.92 and np.diff(y.means) == pytest.approx(1, abs=0.06)
    assert "being an estimate too" in y.uncertainty
    assert fit(rows.head(300), {"k": 2}).follow(BOTH).result.outcomes["y"].correction == "none"


def test_a_frequency_counts_as_that_many_people():
    rows = Study("lca", 500, 4).draw(rng := np.random.default_rng(0)).rows.drop("id")
    rows = rows.with_columns(y=(rows["x1"] + rng.integers(3, size=500)).cast(pl.Float64))
    counted, whole = (
        fit(given, {"method": "lca", "k": 2}, **data).follow(BOTH)
        for given, data in ((rows.group_by(pl.all()).len("cases"), {"frequency": "cases"}), (rows, {}))
    )
    assert counted.result.outcomes["y"].n == 500
    assert errors(counted) == pytest.approx(errors(whole), rel=1e-3)
    assert counted.result.covariates.p == pytest.approx(whole.result.covariates.p, rel=1e-2, abs=0)


def test_a_covariate_inside_the_model_is_not_taken_for_an_answer():
    """Left in the posteriors, `age` would lend its effect to `proxy` twice."""
    rng, n = np.random.default_rng(0), 6000
    age = rng.standard_normal(n)
    classes = (2 * age + rng.logistic(size=n) > 0).astype(int)
    rows = pl.DataFrame(0.7 * classes[:, None] + rng.standard_normal((n, 6)), VARIABLES)
    rows = rows.with_columns(age=age, proxy=age + 0.01 * rng.standard_normal(n))
    source = fit(rows, {"method": "lpa", "k": 2, "covariates": ["age"]})
    (proxy,) = source.follow({"covariates": ["proxy"]}).result.covariates.terms
    assert proxy.coefficients[1] == pytest.approx(2, abs=0.3)
    with pytest.raises(InputError, match="by construction"):
        source.follow({"outcomes": ["age"]})


@pytest.mark.parametrize("method", ["hmm", "markov", "growth"])
def test_models_of_change_are_corrected(method):
    rng, (n, length) = np.random.default_rng(0), (1200, 5)
    person, week = np.divmod(np.arange(n * length), length)
    classes = rng.integers(2, size=n)[person]
    rows = pl.DataFrame({"id": person, "week": week})
    if method == "hmm":
        classes = (classes + np.cumsum(rng.random((n, length)) < 0.2, axis=1).ravel()) % 2
        y, spec = rng.standard_normal(n * length), {"states": {"method": method, "k": 2}}
        rows = rows.with_columns(score=2 * classes + rng.standard_normal(n * length))
    elif method == "markov":
        y, spec = rng.standard_normal(n)[person], {"trajectories": {"method": method, "k": 2}}
        rows = rows.with_columns(mood=np.where(rng.random(n * length) < 0.22 + 0.56 * classes, "up", "down"))
    else:
        y, spec = (
            rng.standard_normal(n)[person],
            {"trajectories": {"method": method, "k": 2, "degree": 1, "random": "none"}},
        )
        rows = rows.with_columns(score=0.45 * week * classes + rng.standard_normal(n * length))
    data = {"state": "mood"} if method == "markov" else {"variables": ["score"]}
    spec |= {"evidence": "none", "data": {"id": "id", "time": "week", **data}}
    result = analyze(rows.with_columns(y=TRUE_MEANS[classes] + 0.5 * y), spec).follow(BOTH).result
    found = result.outcomes["y"]
    assert (found.correction, result.discrepancy) == ("bch", None)
    assert "being an estimate too" in found.uncertainty
    assert np.ptp(found.naive_means) < 0.9
    assert abs(np.ptp(found.means) - 1) < 2.5 * np.hypot(*found.standard_errors) < 0.25
    assert abs(result.covariates.terms[0].coefficients[1]) == pytest.approx(4, rel=0.25)
    assert found.worth_it.variables_r2 > 0.2

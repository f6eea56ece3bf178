"""Estimates, their errors and the other tables of a mixture, against independent answers."""

import re

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import clusterwise
from clusterwise.core.latent.emissions import Emissions
from clusterwise.core.latent.membership import Membership
from clusterwise.core.latent.mixture.identification import identified_parameters
from clusterwise.core.latent.mixture.model import FiniteMixture
from clusterwise.core.latent.sandwich import Sandwich
from clusterwise.core.latent.search import Search
from clusterwise.errors import InputError
from tests.core.samples import MODELS

ITEMS = ["a", "b", "c", "d", "e"]


def run(frame, method="lca", data=None, **options):
    spec = {"data": data or {}, "states": {"method": method, "k": 2, **options}, "evidence": "none"}
    return clusterwise.analyze(frame, spec)


def rows_of(found, parameter):
    return found.tables["estimates"].filter(parameter=parameter)


def answers(n=400, seed=0):
    """Five yes/no items from two classes, which age and group predict."""
    rng = np.random.default_rng(seed)
    age, group = rng.normal(40, 10, n).round(), rng.choice(["x", "y", "z"], n)
    high = rng.random(n) < special.expit(0.08 * (age - 40) + (group == "z") - 0.8)
    items = rng.random((n, 5)) < np.where(high[:, None], 0.8, 0.2)
    return pl.DataFrame(items.astype(int), ITEMS).with_columns(age=age, group=pl.Series(group))


def by_numerical_sandwich(each, start, weights, people):
    """The maximum of Σ w each(x), and its errors, by derivatives of the likelihood itself."""

    steps = np.diag(1e-4 * np.maximum(np.abs(start), 0.1))

    def scores(x):
        return np.column_stack([(each(x + h) - each(x - h)) / (2 * h.sum()) for h in steps])

    best = start
    for _ in range(3):  # Newton's method
        hessian = np.array([weights @ (scores(best + h) - scores(best - h)) / (2 * h.sum()) for h in steps])
        best = best - np.linalg.solve(hessian, weights @ scores(best))
    pulls = np.zeros((people.max() + 1, len(best)))
    np.add.at(pulls, people, weights[:, None] * scores(best) @ np.linalg.inv(hessian))
    return best, np.sqrt((pulls**2).sum(axis=0) * len(pulls) / (len(pulls) - 1))


@pytest.mark.parametrize("rows_each", [1, 3])
def test_errors_are_the_sandwich_with_weights_gaps_and_people(rows_each, monkeypatch):
    monkeypatch.setattr("clusterwise.core.latent.sandwich.MAX_CELLS_AT_ONCE", 700)
    monkeypatch.setattr("clusterwise.core.latent.sandwich.MIN_UNITS_AT_ONCE", 1)
    rng, people = np.random.default_rng(2), np.arange(300) // rows_each
    x = rng.normal(size=(300, 3)) + 0.5 * rng.normal(size=(300, 1))[people] + 2.5 * (people % 3 == 0)[:, None]
    x = x * [1, 20, 1] + [0, 100, 0]
    x[:, 1:][rng.random((300, 2)) < 0.15] = np.nan
    weights = rng.uniform(0.3, 3, 300)
    frame = pl.DataFrame(x, ["p", "q", "r"], nan_to_null=True).with_columns(id=people, w=weights)
    table = run(frame, "lpa", {"variables": ["p", "q", "r"], "id": "id", "weight": "w"}).tables["estimates"]

    def each(v):
        densities = stats.norm.logpdf(x[:, None], v[1:7].reshape(2, 3), np.sqrt(v[7:]))
        return special.logsumexp(np.nansum(densities, axis=2) + np.log([1 - v[0], v[0]]), axis=1)

    found = table[1:11]  # the second share, the means, and the variances once
    best, errors = by_numerical_sandwich(each, found["estimate"].to_numpy(), weights, people)
    assert found["estimate"].to_numpy() == pytest.approx(best, rel=1e-3, abs=1e-4)
    assert found["se"].to_numpy() == pytest.approx(errors, rel=2e-3)
    assert (table["ci_low"] < table["estimate"]).all()
    assert (table["estimate"] < table["ci_high"]).all()


@pytest.mark.parametrize("code", MODELS)
def test_a_rows_influence_is_what_weighting_it_more_does(code):
    rng = np.random.default_rng(1)
    covariate = rng.normal(size=(150, 1))
    x = rng.normal(size=(150, 3)) * [1, 2, 0.5] + 3 * (rng.logistic(size=(150, 1)) < covariate)
    x[rng.random(x.shape) < 0.05] = np.nan
    ones = np.ones(150)
    model = FiniteMixture(Emissions.of(x, ones, (0, 0, 0), code), Membership.of(covariate, ones))
    theta = Search.of(model, 0).best(2, 4).theta

    def settled(weights):
        reweighted = model.subset(np.arange(150), weights * 150 / weights.sum())
        return reweighted.run_em(2, theta[None], plain=200, limit=1, tolerance=0)[0][0]

    def read(point):
        parameters, coefficients = model.parameters(2, point)
        return np.concatenate([part.ravel() for part in (*parameters, coefficients)])

    at = settled(ones)
    moved = read(settled(ones + 0.001 * (np.arange(150) == 7))) - read(at)
    sandwich, influence = Sandwich.of(model, 2, at), np.zeros(len(at))
    statistics = model.e_step(2, sandwich.theta, by_unit=True)[1]
    influence[sandwich.scales > 0] = (
        sandwich.bread @ (statistics[7] - statistics.mean(axis=0))[statistics.any(axis=0)]
    )
    foreseen = read(at + 0.001 * influence) - read(at)
    assert foreseen == pytest.approx(moved, abs=0.01 * np.abs(moved).max())


def test_covariates_are_fitted_inside_the_model_and_used_in_scoring():
    frame = answers().with_columns(pl.when(pl.int_range(pl.len()) > 4).then("age"))
    found = run(frame, data={"variables": ITEMS}, covariates=["age", "group"])
    used = frame.drop_nulls()
    y = used[ITEMS].to_numpy()
    design = np.column_stack([np.ones(len(y)), used["age"], used["group"] == "y", used["group"] == "z"])

    def joint(v):
        logits = np.outer(design @ v[:4], [0, 1])
        return special.log_softmax(logits, axis=1) + stats.bernoulli.logpmf(
            y[:, None], v[4:].reshape(2, 5)
        ).sum(axis=2)

    own = pl.concat([rows_of(found, "coefficient"), rows_of(found, "probability").filter(category="1")])
    estimates = own["estimate"].to_numpy()
    best, errors = by_numerical_sandwich(
        lambda v: special.logsumexp(joint(v), axis=1), estimates, np.ones(len(y)), np.arange(len(y))
    )
    assert found.result.n_used == len(y) == 395
    assert own[:4].select("state", "variable", "category").rows() == [
        ("State 2", *term) for term in [("(intercept)", None), ("age", None), ("group", "y"), ("group", "z")]
    ]
    assert estimates == pytest.approx(best, abs=1e-3)
    assert own["se"].to_numpy() == pytest.approx(errors, rel=0.01)
    assert found.result.states.fit.log_likelihood == pytest.approx(
        special.logsumexp(joint(best), axis=1).sum()
    )

    model = found.analysis.models["states"]
    model = type(model).model_validate_json(model.model_dump_json())
    scored = [entry.probabilities["State 2"] for entry in model.assign(used.to_dicts())]
    assert scored == pytest.approx(special.softmax(joint(best), axis=1)[:, 1], abs=1e-3)
    assert scored == pytest.approx(found.tables["observations"]["probability_2"].drop_nulls().to_numpy())
    assert "Odds ratio" in found.report()
    lacking, unknown = model.assign([{"a": 1, "group": "x"}, {"a": 1, "age": 30, "group": "new"}])
    odds = rows_of(found, "share")["estimate"].to_numpy() * estimates[[4, 9]]
    assert lacking.probabilities["State 2"] == pytest.approx(odds[1] / odds.sum())
    assert "age" in lacking.missing
    assert "'new'" in unknown.error


def test_covariates_are_no_default_variables_and_their_runaway_is_marked():
    frame = answers().with_columns(sure=(pl.sum_horizontal(ITEMS) == 5) & (pl.col("age") > 40)).drop("group")
    found = run(frame, covariates=["age", "sure"])
    assert found.result.variables == ITEMS
    assert rows_of(found, "coefficient").select("boundary", pl.col("se").is_null()).rows() == [
        (False, False),
        (False, False),
        (True, True),
    ]


@pytest.mark.parametrize(
    ("covariates", "words"),
    [(["a"], "both"), (["age", "months"], "follows from"), (["one"], "does not vary"), (["nope"], "nope")],
)
def test_covariates_that_cannot_work_are_refused(covariates, words):
    frame = answers(60).with_columns(months=12 * pl.col("age"), one=1)
    with pytest.raises(InputError, match=words):
        run(frame, data={"variables": ITEMS}, covariates=covariates)


def test_a_fit_with_covariates_can_be_simulated():
    found = run(answers(150), data={"variables": ITEMS}, covariates=["age"], starts=2)
    assert found.follow({"kind": "simulation", "replicates": 2}).result.warnings == []


def test_a_frequency_is_that_many_rows():
    frame = answers()[ITEMS]
    counted = frame.group_by(ITEMS).len("times").with_row_index("id")
    whole, short = run(frame), run(counted, data={"frequency": "times"})
    assert short.result.n_used == 400
    assert short.result.states.fit == whole.result.states.fit
    assert short.tables["estimates"].equals(whole.tables["estimates"])
    assert short.tables["observations"].height == counted.height
    for bad, words in ((0.5, "not whole"), (-1, "negative"), (10**9, "limit")):
        with pytest.raises(InputError, match=words):
            run(counted.with_columns(pl.col("times") * bad), data={"frequency": "times"})


def test_goodness_of_fit_residuals_and_classification_by_their_definitions():
    frame = answers()[ITEMS].with_columns(b=pl.when(pl.int_range(pl.len()) % 3 == 0).then("a").otherwise("b"))
    found = run(frame)
    shares, chances = (
        rows_of(found, "share")["estimate"].to_numpy(),
        rows_of(found, "probability")["estimate"],
    )
    expected = 400 * np.einsum(
        "k,ka,kb,kc,kd,ke->abcde", shares, *chances.to_numpy().reshape(2, 5, 2).swapaxes(0, 1)
    )
    observed = np.zeros((2,) * 5)
    np.add.at(observed, tuple(frame.to_numpy().T), 1)
    fit = found.result.states.fit
    assert fit.chi_squared == pytest.approx(((observed - expected) ** 2 / expected).sum())
    assert (fit.g_squared, fit.df) == (pytest.approx(2 * special.rel_entr(observed, expected).sum()), 31 - 11)
    pair = stats.chisquare(
        observed.sum(axis=(2, 3, 4)).ravel(), expected.sum(axis=(2, 3, 4)).ravel()
    ).statistic
    assert found.tables["residuals"].filter(a="a", b="b")["residual"].item() == pytest.approx(pair, rel=0.01)
    members = found.tables["observations"]
    recognised = members.filter(state="State 1")["probability_2"].sum() / members["probability_2"].sum()
    row = found.tables["classification"].filter(state="State 2", assigned="State 1")
    assert row["probability"].item() == pytest.approx(recognised)


def test_residuals_find_a_pair_among_mixed_variables_with_gaps():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(800, 6)) + 2.0 * (rng.random((800, 1)) < 0.5)
    x[:, 4] += 0.6 * (x[:, 0] - x[:, 1:4].mean(axis=1))
    x[:, 0] = x[:, 0] > 1
    x[rng.random(x.shape) < 0.1] = np.nan
    table = run(pl.DataFrame(x, list("abcdef"), nan_to_null=True)).tables["residuals"]
    assert table.row(0)[:2] == ("a", "e")
    assert table["residual"].median() < 3.84 < table["residual"][0]


def test_an_estimate_on_its_boundary_says_so():
    frame = answers()[ITEMS].with_columns(e=(pl.sum_horizontal("a", "b", "c", "d") == 4).cast(int))
    table = run(frame).tables["estimates"]
    edge = table.filter("boundary")
    assert ("State 1", "e", "1") in edge.select("state", "variable", "category").rows()
    assert (
        edge["se"].count()
        == edge["ci_low"].count()
        == table.filter(~pl.col("boundary"))["se"].null_count()
        == 0
    )


@pytest.mark.parametrize(
    ("levels", "k", "short_by"),
    [
        ((2,) * 3, 2, 0),
        ((2,) * 4, 3, 1),
        ((2,) * 4, 4, 4),
        ((2,) * 5, 5, 0),
        ((3, 3), 2, 2),
        ((3,) * 3, 4, 2),
        ((5,) * 9, 6, 0),
    ],
)
def test_identification_is_by_rank(levels, k, short_by):
    values = np.random.default_rng(0).integers(levels, size=(50, len(levels))).astype(float)
    model = FiniteMixture(Emissions.of(values, np.ones(50), levels, "EEI"), None)
    assert model.n_parameters(k) - identified_parameters(model, k) == short_by


def test_a_model_that_is_not_identified_is_passed_over_or_warned_of():
    frame = answers()[ITEMS[:4]]
    choice = run(frame, k=[2, 3, 4], min_share=0).result
    assert [(c.k, c.fit.identified, c.eligible) for c in choice.states.candidates[1:]] == [
        (2, True, True),
        (3, False, False),
        (4, False, False),
    ]
    assert "identified" not in str(choice.warnings)
    for found in (run(frame, k=3), run(frame[:, :2], k="auto")):
        assert "not identified" in str(found.result.warnings)
        assert found.tables["estimates"]["se"].count() == 0


def test_a_much_better_fit_that_min_share_passed_over_is_a_warning():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        rng.normal(size=(300, 2)) + np.repeat([[0, 0], [6, 0], [3, 9]], [146, 146, 8], axis=0)
    )
    assert "k = 3 fits much better than k = 2" in str(run(frame, "lpa", k=[2, 3]).result.warnings)
    assert "much better" not in str(run(frame[:292], "lpa", k=[2, 3]).result.warnings)


def test_the_report_shows_the_model_and_labels_the_assigned_rows():
    found = run(answers(), data={"variables": ITEMS}, k=[2, 3], starts=4, ratio_test=True)
    states, page = found.result.states, found.report()
    assert states.evidence.test is None
    assert [c.fit.ratio_p is not None and c.fit.ratio_p < 0.05 for c in states.candidates] == [
        False,
        True,
        False,
    ]
    share = rows_of(found, "share")["estimate"][0]
    assert f"{share:.1%}" != f"{states.shares[0]:.1%}"
    for words in (
        f"{share:.1%}",
        "Rows assigned",
        "describe the assigned rows",
        "G²",
        "Ratio test p",
    ):
        assert words in page
    drawn = {float(value) for value in re.findall(r'"share":([0-9.]+)', found.chart("profiles").decode())}
    assert sorted(drawn) == pytest.approx(
        sorted(rows_of(found, "probability").filter(category="1")["estimate"]), abs=1e-3
    )


@pytest.mark.parametrize("noise", [0.1, 0.02, 0.005, 0.0005])
def test_a_share_has_its_error_or_none_however_collinear_the_variables(noise):
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=300) + 3 * (np.arange(300) < 100), rng.normal(size=300)

    def error(second):
        return rows_of(run(pl.DataFrame({"p": x, "q": second}), "lpa", model="VVV"), "share")["se"][0]

    found = error(x + noise * other)  # the model is the same under any linear change of the variables
    assert found == pytest.approx(error(other), rel=0.03) or (found is None and noise < 0.01)


def test_a_tight_far_class_leaves_the_others_their_errors():
    rng = np.random.default_rng(0)
    x = np.vstack(
        [rng.normal(size=(400, 2)), 3 + rng.normal(size=(200, 2)), 40 + 0.05 * rng.normal(size=(8, 2))]
    )
    means = rows_of(run(pl.DataFrame(x, ["p", "q"]), "lpa", model="VVI", k=3), "mean")
    assert means["se"][:4].to_list() == pytest.approx([400**-0.5] * 2 + [200**-0.5] * 2, rel=0.25)

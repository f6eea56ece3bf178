from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from benchmarks.data import frame
from benchmarks.outcome_designs import TRUE_MEANS, VARIABLES, outcome_data
from clusterwise.analyses.outcomes.classification import Classification
from clusterwise.analyses.outcomes.means import cell_means
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.significance import benjamini_hochberg, holm
from clusterwise.analyses.simulation.design import Design
from clusterwise.errors import InputError
from clusterwise.local import analyze


def rng(seed=0):
    return np.random.default_rng(seed)


def fit(rows, method="lpa", k=3, **data):
    spec = {
        "evidence": "none",
        "states": {"method": method, "k": k},
        "data": {"variables": VARIABLES, **data},
    }
    return analyze(rows, spec)


def labels_of(run):
    return run.tables["observations"]["state"].to_physical().to_numpy()


@pytest.fixture(scope="module")
def study():
    """Overlapping classes, with columns whose relations to them are known."""
    own, n = rng(), 6000
    age = own.normal(40, 10, n)
    classes = (np.outer((age - 40) / 10, [0, 0.5, 1.0]) + own.gumbel(size=(n, 3))).argmax(axis=1)
    values = Design(separation=2.2, pattern="level").centres[classes] + own.standard_normal((n, 6))
    treated, noise = own.random(n) < 0.5, own.standard_normal(n)
    return fit(
        frame(values).with_columns(
            age=age,
            arm=np.where(treated, "treated", "control"),
            y=TRUE_MEANS[classes] + noise,
            shifted=TRUE_MEANS[classes] + treated + noise,
            helped=treated * (classes == 2) + noise,
            smooth=values[:, 0] - values[:, 1] + noise,
            middling=2 * (classes == 1) + noise,
            result=np.where(own.random(n) < np.array([0.2, 0.5, 0.8])[classes], "passed", "retook"),
            constant=1,
            twice_age=2 * age,
            note=np.arange(n).astype(str).astype(object) + " words",
        )
    )


@pytest.fixture(scope="module")
def found(study):
    outcomes = ["y", "shifted", "helped", "smooth", "middling", "result"]
    return study.follow({"outcomes": outcomes, "covariates": ["age", "arm"], "by": "arm"})


def test_bch_recovers_means_that_naive_assignment_shrinks(found):
    y = found.result.outcomes["y"]
    assert y.correction == "bch"
    assert y.means == pytest.approx(TRUE_MEANS, abs=0.08)
    assert y.naive_means[2] - y.naive_means[0] < 1.8
    assert y.p < 1e-9


def test_bch_recovers_shares(found):
    result = found.result.outcomes["result"]
    assert result.categories == ["passed", "retook"]
    assert np.array(result.shares)[:, 0] == pytest.approx([0.2, 0.5, 0.8], abs=0.035)
    assert (result.df, result.means) == (2, None)


def test_an_interaction_is_found_only_where_there_is_one(found):
    outcomes = found.result.outcomes
    assert outcomes["shifted"].by.p > 0.05
    assert outcomes["helped"].by.p < 1e-6
    groups = outcomes["helped"].by.groups
    assert np.subtract(groups["treated"].means, groups["control"].means) == pytest.approx([0, 0, 1], abs=0.15)
    assert found.tables["outcomes"].filter(outcome="helped").height == 9


def test_two_step_recovers_log_odds(found):
    covariates = found.result.covariates
    age, arm = covariates.terms
    assert age.coefficients == pytest.approx([0, 0.05, 0.1], abs=0.011)
    assert age.naive_coefficients[2] < age.coefficients[2] - 0.005
    assert (arm.category, arm.reference) == ("treated", "control")
    assert covariates.p["age"] < 1e-9 < 0.05 < covariates.p["arm"]


def test_worth_it_favours_whichever_made_the_outcome(found):
    smooth, middling = (found.result.outcomes[name].worth_it for name in ("smooth", "middling"))
    assert smooth.variables_r2 == pytest.approx(2 / 3, abs=0.02)
    assert smooth.clusters_r2 < 0.01
    assert "use the variables" in smooth.summary
    assert middling.both_r2 > middling.variables_r2 + 0.1
    assert "add something" in middling.summary


def test_the_reference_cluster_only_shifts_the_odds(study, found):
    first = found.result.covariates
    last = study.follow({"covariates": ["age", "arm"], "reference": "State 3", "seed": 7}).result.covariates
    assert first.intercept.coefficients == pytest.approx([0, -2, -4], abs=0.5)
    for old, new in zip([first.intercept, *first.terms], [last.intercept, *last.terms], strict=True):
        assert new.coefficients == pytest.approx(np.subtract(old.coefficients, old.coefficients[2]), abs=1e-4)
        assert new.standard_errors[::2] == [pytest.approx(old.standard_errors[2], rel=1e-3), None]
    assert (last.reference, last.p) == (3, pytest.approx(first.p, rel=1e-3))


def test_the_seed_does_not_move_an_estimate():
    source = fit(outcome_data(rng(), 300, 2.5))
    first, second = (source.follow({"outcomes": ["y"], "covariates": ["y"], "seed": seed}) for seed in (0, 1))
    assert first.result.covariates == second.result.covariates
    assert all(table.equals(second.tables[name]) for name, table in first.tables.items())


def test_pairs_get_the_weaker_of_the_two_t_tests_and_holms_adjustment():
    rows = outcome_data(rng(), 120, 3).with_columns(spend=pl.col("y") / 4 + pl.col("unrelated"))
    source = fit(rows, "kmeans")
    contrasts = source.follow({"outcomes": ["spend"]}).tables["contrasts"]
    pairs = list(combinations((rows["spend"].to_numpy()[labels_of(source) == c] for c in range(3)), 2))
    p = np.array(
        [max(stats.ttest_ind(*pair, equal_var=same).pvalue for same in (True, False)) for pair in pairs]
    )
    assert contrasts["difference"].to_list() == pytest.approx([a.mean() - b.mean() for a, b in pairs])
    assert contrasts["se"].to_list() == pytest.approx([np.hypot(*map(stats.sem, pair)) for pair in pairs])
    assert contrasts["p"].to_list() == pytest.approx(p)
    assert contrasts["p_adjusted"].min() == pytest.approx(3 * p.min())


def test_adjustments_for_the_number_of_tests():
    p = np.array([0.04, np.nan, 0.01, 0.03, 0.6])
    assert holm(p) == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True)
    assert np.delete(benjamini_hochberg(p), 1) == pytest.approx(
        stats.false_discovery_control(np.delete(p, 1))
    )


def test_a_share_of_nobody_keeps_an_interval():
    rows = outcome_data(rng(), 300, 8)
    labels = labels_of(fit(rows, "kmeans"))
    rows = rows.with_columns(left=((labels == 0) & (rng(1).random(300) < 0.3)).astype(int))
    table = fit(rows, "kmeans").follow({"outcomes": ["left"]}).tables["outcomes"]
    for cluster, ends in enumerate(table.select("ci_low", "ci_high").rows()):
        own = rows["left"].to_numpy()[labels == cluster]
        assert ends == pytest.approx(
            stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson"), abs=3e-3
        )


def test_a_hard_method_gives_the_textbook_figures():
    rows = outcome_data(rng(), 400, 3).with_columns(hand=np.where(rng(1).random(400) < 0.3, "left", "right"))
    source = fit(rows, "kmeans")
    result = source.follow({"outcomes": ["unrelated", "hand"], "covariates": ["y"]}).result
    outcome, labels = result.outcomes["unrelated"], labels_of(source)
    groups = [rows["unrelated"].to_numpy()[labels == c] for c in range(3)]
    assert outcome.correction == "none"
    assert "nothing was corrected" in outcome.uncertainty
    assert outcome.means == outcome.naive_means == pytest.approx([group.mean() for group in groups])
    assert outcome.standard_errors == pytest.approx([stats.sem(group) for group in groups])
    assert outcome.p == pytest.approx(stats.f_oneway(*groups, equal_var=False).pvalue, abs=0.01)
    counts = stats.contingency.crosstab(labels, rows["hand"].to_numpy()).count
    assert result.outcomes["hand"].p == pytest.approx(stats.chi2_contingency(counts).pvalue, abs=0.03)
    slopes = LogisticRegression(C=1e9, tol=1e-10).fit(rows.select("y").to_numpy(), labels).coef_[:, 0]
    assert result.covariates.terms[0].coefficients == pytest.approx(slopes - slopes[0], abs=1e-4)


def test_repeating_each_persons_row_adds_no_precision_and_no_skill():
    rows = outcome_data(rng(), 150, 4).with_columns(frame(rng(1).standard_normal((150, 40)))[:, 6:])
    data = {"variables": [f"x{j}" for j in range(1, 41)]}
    once, often = (
        fit(pl.concat([rows] * times), "ward.D2", **data).follow({"outcomes": ["unrelated"]}).result.outcomes
        for times in (1, 5)
    )
    assert often["unrelated"].standard_errors == pytest.approx(once["unrelated"].standard_errors)
    assert often["unrelated"].worth_it.variables_r2 < 0.02


@pytest.mark.parametrize("categories", [None, list("abc")])
def test_sums_by_cell_give_what_the_sandwich_over_the_rows_gives(categories):
    labels, values, weights = (
        rng().integers(3, size=200),
        rng(1).integers(3, size=200) * 1.0,
        rng(2).random(200),
    )
    values[::7] = np.nan
    known = Classification(3, labels, weights / weights.mean(), np.arange(200))
    certain = replace(known, posteriors=known.assigned)
    by_cell, by_row = (
        cell_means([Measure("y", values, categories)], None, each) for each in (known, certain)
    )
    assert by_cell.covariance == pytest.approx(by_row.covariance)


def test_the_sandwich_sums_each_person_across_chunks():
    persons, influence = np.sort(rng().integers(7, size=10_000)), rng(1).standard_normal((10_000, 2))
    totals = np.array([influence[persons == person].sum(axis=0) for person in range(7)])
    membership = Classification(7, persons, np.ones(10_000), persons)
    assert membership.covariance(influence.__getitem__) == pytest.approx(totals.T @ totals)


def test_weights_equal_repeated_rows():
    rows = outcome_data(rng(), 300, 3).drop("id").with_columns(weight=rng(1).integers(1, 4, 300))
    repeated = rows[np.arange(300).repeat(rows["weight"])]
    weighted, plain = (
        source.follow({"outcomes": ["y"]}).result.outcomes["y"].means
        for source in (fit(rows, weight="weight"), fit(repeated))
    )
    assert weighted == pytest.approx(plain, abs=1e-3)


def test_a_mean_that_rests_on_one_heavy_weight_has_no_standard_error():
    rows = outcome_data(rng(), 90, 8).with_columns(weight=np.append(1e4, np.ones(89)))
    source = fit(rows, "single", weight="weight", standardize="none")
    errors = source.follow({"outcomes": ["unrelated"]}).result.outcomes["unrelated"].standard_errors
    assert [error is None for error in errors] == [cluster == labels_of(source)[0] for cluster in range(3)]


def test_row_order_changes_nothing():
    rows = outcome_data(rng(), 200, 3).drop("id").with_columns(pl.col(VARIABLES).truediv(3).round())
    rows = rows.with_columns(pl.when(pl.col("y") < 3).then("y"))
    first, second = (
        fit(given, k=2).follow({"outcomes": ["y"], "covariates": ["unrelated"]}).result
        for given in (rows, rows[rng(1).permutation(200)])
    )
    assert first == second
    assert first.outcomes["y"].n == rows["y"].count() < 200


def test_trajectories_take_one_value_for_each_person():
    own, person = rng(), np.arange(600) // 6
    kind = own.integers(2, size=100)[person]
    rows = pl.DataFrame(
        {
            "id": person,
            "week": np.arange(600) % 6,
            "mood": np.where((own.random(600) < 0.95) == kind, "up", "down"),
            "grade": np.where(np.arange(600) % 6 == 5, 10.0 * kind + own.standard_normal(600), np.nan),
            "hours": own.standard_normal(600),
            "room": own.choice(["east", "west"], 600),
        }
    )
    source = analyze(rows, {"evidence": "none", "data": {"state": "mood"}, "trajectories": {"k": 2}})
    result = source.follow({"outcomes": ["grade", "hours"]}).result
    grade = result.outcomes["grade"]
    assert (grade.n, result.labels) == (100, source.result.trajectories.labels)
    assert sorted(grade.means) == pytest.approx([0, 10], abs=0.5)
    assert grade.worth_it.clusters_r2 > 0.85
    assert "Took each person's mean of hours." in result.decisions
    with pytest.raises(InputError, match="'room' changes within a person"):
        source.follow({"outcomes": ["room"]})
    with pytest.raises(InputError, match="fitted no states"):
        source.follow({"outcomes": ["grade"], "stage": "states"})


def test_a_covariate_that_rules_out_a_cluster_gets_no_finite_odds():
    rows = outcome_data(rng(), 300, 8)
    labels = labels_of(fit(rows, "kmeans"))
    rows = rows.with_columns(site=np.where((labels != 2) & (rng(1).random(300) < 0.5), "north", "east"))
    covariates = fit(rows, "kmeans").follow({"covariates": ["site"]}).result.covariates
    assert [value is None for value in covariates.terms[0].coefficients] == [False, False, True]
    assert "rule out" in covariates.summary
    assert covariates.p["site"] < 1e-9


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"covariates": ["age"], "by": "arm"}, "name a column"),
        ({"covariates": ["age"], "reference": "State 4"}, "no cluster 'State 4'"),
        ({"covariates": ["age"], "reference": 4}, "from 1 to 3"),
        ({"outcomes": ["yy"]}, "no column 'yy'"),
        ({"outcomes": ["x1"]}, "by construction"),
        ({"outcomes": ["constant"]}, "constant"),
        ({"outcomes": ["note"]}, "different values"),
        ({"outcomes": ["y"], "by": "age"}, "different values"),
        ({"covariates": ["age", "twice_age"]}, "follows from the others"),
        ({"outcomes": ["y"], "stage": "trajectories"}, "fitted no trajectories"),
    ],
)
def test_questions_without_an_answer_are_refused(study, spec, cause):
    with pytest.raises(InputError, match=cause):
        study.follow(spec)

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.cluster import KMeans

from benchmarks.calibration import verdicts
from benchmarks.data import frame
from benchmarks.scenarios import (
    CLUSTER_FREE,
    CLUSTERED,
    EXTENSIONS,
    QUESTIONNAIRES,
    Scenario,
    clusters,
    floored,
    likert,
    one_factor,
    rankings,
)
from clusterwise.analyses.simulation.design import Design
from clusterwise.core.evidence.counting import confirmed_groups
from clusterwise.core.evidence.filling import filled
from clusterwise.core.evidence.margins import Margin
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.separation import find_separation, foreseen_verdict, verdict_of
from clusterwise.core.evidence.shape import Gauge
from clusterwise.core.evidence.tested_rows import TestedRows
from clusterwise.core.evidence.twins import Twins
from clusterwise.core.evidence_results import SeparationTest
from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.numerics.progress import SILENT
from clusterwise.local import analyze

QUICK = {"method": "kmeans", "k": 2, "starts": 2}


def rng(seed=0):
    return np.random.default_rng(seed)


def evidence(rows, states=QUICK, **spec):
    return analyze(rows, {"states": states, **spec}).result.states.evidence


def test_cluster_free_data_is_seldom_separated():
    found = [v for name, scenario in CLUSTER_FREE.items() for v in verdicts(name, scenario, 200, 5, 0)]
    assert found.count("separated") <= 0.05 * len(found)
    assert found.count("no_evidence") >= 0.9 * len(found)


@pytest.mark.parametrize(
    "name", [name for name in CLUSTERED if "85%" not in name and "separation 3" not in name]
)
def test_clusters_are_separated(name):
    assert verdicts(name, CLUSTERED[name], 1000, 2, 0) == ["separated"] * 2


@pytest.mark.parametrize(
    "name",
    [
        "10% missing",
        "20% filled with medians",
        "extremes oversampled, weighted",
        "8 rows each, persistent",
        "standardized within 8 waves",
        "each row standardized",
    ],
)
def test_extensions_tell_clusters_from_none(name):
    nulls, alternative = EXTENSIONS[name]
    assert "separated" not in [v for null in nulls for v in verdicts(name, null, 400, 2, 0)]
    assert verdicts(name, alternative, 1000, 1, 0) == ["separated"]


@pytest.mark.parametrize("name", ["extremes oversampled, weighted", "20 rows each, stable traits"])
def test_ignoring_the_design_would_give_false_alarms(name):
    null = EXTENSIONS[name][0][0]
    careless = Scenario(null.values, lambda *given: null.complication(*given).drop("id", strict=False))
    assert verdicts(name, careless, 800, 4, 0).count("separated") >= 3
    assert "separated" not in verdicts(name, null, 800, 4, 0)


@pytest.mark.parametrize("name", QUESTIONNAIRES)
def test_the_shape_of_a_questionnaire_is_not_taken_for_groups(name):
    assert verdicts(name, QUESTIONNAIRES[name], 600, 4, 0).count("separated") <= 1


def test_what_was_changed_for_the_test_is_noted():
    run = analyze(frame(rankings(rng(), 300, 5)), {"states": QUICK})
    assert "rankings (x1, x2, x3, x4, x5)" in run.result.states.evidence.test.notes[0]
    assert run.tables["twin_sample"].filter(source="twin")["state"].n_unique() == 2


@pytest.mark.parametrize("name", ["2 levels, 85% and 15%", "3 shapes at separation 3"])
def test_small_and_close_groups_are_mostly_found(name):
    assert verdicts(name, CLUSTERED[name], 1000, 8, 0).count("separated") >= 6


def test_a_wild_value_hides_no_gap():
    values = CLUSTERED["2 apart on one variable"].values(rng(), 600)
    values[0, 0] = 1e4 + 0.5
    assert evidence(frame(values), data={"variables": ["x1", "x2", "x3"]}).verdict == "separated"


def test_categories_are_left_out_of_the_test_and_named():
    rows = frame(clusters()(rng(), 300)).with_columns(colour=np.tile(["a", "b", "c"], 100))
    found = evidence(rows, {}, data={"variables": rows.columns})
    assert (found.verdict, found.groups) == ("separated", 2)
    assert "colour" in found.test.notes[0]


def test_clusters_that_are_parts_of_one_group_are_counted_once():
    values, truth = Design(k=3, separation=7).values(rng(), 600)
    run = analyze(frame(values), {"states": {"method": "kmeans", "k": 6}})
    found, states = run.result.states.evidence, run.tables["observations"]["state"]
    assert (found.groups, found.headline) == (3, "Six clusters, which form three separated groups")
    group_of = {label: number for number, group in enumerate(found.confirmed) for label in group}
    assert adjusted_rand(np.array([group_of[state] for state in states]), truth) > 0.98
    renamed = run.analysis.renamed("states", list("abcdef")).result.states.evidence.confirmed
    assert renamed == [["abcdef"[int(label[-1]) - 1] for label in group] for group in found.confirmed]


def test_the_count_is_one_without_a_gap_and_null_without_a_test():
    rows = frame(one_factor(rng(), 300))
    assert (evidence(rows).groups, evidence(rows).confirmed) == (1, [["State 1", "State 2"]])
    assert (evidence(rows[:20]).groups, evidence(rows[:20]).confirmed) == (None, None)


def test_clusters_that_cut_across_the_gap_confirm_nothing():
    values = clusters(separation=8)(rng(), 400)
    tested = TestedRows(np.arange(400), np.arange(6), values, None, [])
    assert confirmed_groups(tested, rng(1).integers(3, size=400), 0, SILENT) is None
    found = evidence(frame(values), {"k": 1})
    assert (found.groups, found.confirmed) == (2, None)
    assert "one cluster" in found.headline


def test_penguins_are_separated_and_engagement_is_not(reference):
    assert evidence(reference / "data" / "penguins.csv").verdict == "separated"
    assert evidence(reference / "data" / "engagement.csv").verdict == "no_evidence"


@pytest.mark.parametrize(
    ("p", "p_gap", "gap", "excess", "verdict"),
    [
        (0.05, 0.05, 2.75, 0.0, "separated"),
        (0.055, 0.005, 5.0, 0.1, "no_evidence"),
        (0.01, 0.055, 5.0, 0.01, "no_gap"),
        (0.01, 0.005, 2.7, 0.1, "no_gap"),
        (0.01, 0.5, 1.0, 0.009, "no_evidence"),
    ],
)
def test_the_rule_for_the_verdict(p, p_gap, gap, excess, verdict):
    test = SeparationTest(
        p=p, p_gap=p_gap, gap=gap, excess=excess, twin_gap=1, twins=199, n_tested=99, notes=[]
    )
    assert verdict_of(test, 6) == verdict


def test_many_variables_need_a_smaller_p_for_the_gap():
    test = SeparationTest(
        p=0.02, p_gap=0.02, gap=4, excess=0.02, twin_gap=3.8, twins=199, n_tested=99, notes=[]
    )
    assert [verdict_of(test, d) for d in (20, 21)] == ["separated", "no_gap"]


@pytest.mark.parametrize(
    ("rows", "states", "cause"),
    [
        (frame(one_factor(rng(), 20)), QUICK, "at least 30 rows"),
        (frame(one_factor(rng(), 60, 40)), QUICK, "at least 80 rows"),
        (
            pl.DataFrame(
                {"colour": np.tile(["a", "b", "c"], 30), "pet": np.repeat(["cat", "dog", "eel"], 30)}
            ),
            {"method": "lca"},
            "colour",
        ),
        (frame(one_factor(rng(), 200)).with_columns(id=np.arange(200) // 20), QUICK, "30 people"),
    ],
)
def test_what_cannot_be_tested_says_why_and_keeps_the_rest(rows, states, cause):
    found = evidence(rows, states, data={"variables": rows.drop("id", strict=False).columns})
    assert (found.verdict, found.test) == ("not_tested", None)
    assert cause in found.reason
    assert found.stability.jaccard


def test_level_none_runs_nothing():
    run = analyze(frame(one_factor(rng(), 100)), {"evidence": "none", "states": QUICK})
    assert (run.result.states.evidence.verdict, run.result.states.evidence.stability) == ("not_tested", None)
    assert "twin_sample" not in run.tables


def test_large_data_is_tested_on_a_sample_and_says_so():
    run = analyze(frame(clusters(variables=3)(rng(), 12_000)), {"states": QUICK})
    found = run.result.states.evidence
    assert (found.verdict, found.test.n_tested, found.stability.sample_size) == ("separated", 2000, 5000)
    assert "2,000 of the 12,000" in found.test.notes[0]
    assert run.tables["twin_sample"]["source"].value_counts()["count"].to_list() == [1000, 1000]
    assert run.tables["observations"]["stay_rate"].null_count() == 0


def test_row_order_threads_and_the_scale_of_weights_change_nothing(monkeypatch):
    values = np.where(rng(1).random((300, 3)) < 0.05, np.nan, likert(rng(), 300)[:, :3])
    rows = frame(values).with_columns(id=np.arange(300) // 3, weight=rng(2).integers(1, 4, 300).astype(float))
    spec = {"states": {"k": 2}, "data": {"weight": "weight"}}
    monkeypatch.setenv("CLUSTERWISE_THREADS", "1")
    first = analyze(rows, spec)
    monkeypatch.setenv("CLUSTERWISE_THREADS", "3")
    order = rng(3).permutation(300)
    second = analyze(rows[order].with_columns(pl.col("weight") * 4), spec)
    assert first.result.states.evidence == second.result.states.evidence
    assert first.tables["observations"]["stay_rate"][order].equals(second.tables["observations"]["stay_rate"])
    assert first.tables["twin_sample"].equals(second.tables["twin_sample"])


@pytest.mark.parametrize(
    "values", [likert(rng(), 2000), floored(rng(), 2000), np.exp(0.5 * one_factor(rng(), 2000))]
)
def test_twins_keep_correlations_and_single_peaked_margins(values):
    twin = Twins.of(values).draw(rng(1), len(values))
    assert np.abs(np.corrcoef(twin.T) - np.corrcoef(values.T)).max() < 0.06
    assert max(stats.ks_2samp(a, b).statistic for a, b in zip(twin.T, values.T, strict=True)) < 0.04


def test_a_margin_with_two_peaks_gets_one():
    column = np.append(rng().normal(-3, 1, 500), rng(1).normal(3, 1, 500))
    slopes = np.diff(Margin.of(column).unimodal_quantiles(np.linspace(0.01, 0.99, 99)))
    peak = slopes.argmin()
    assert (np.diff(slopes[: peak + 1]) < 1e-9).all()
    assert (np.diff(slopes[peak:]) > -1e-9).all()


def test_the_kernels_agree_with_scikit_learn_and_the_formula():
    values = stats.zscore(clusters(separation=8, variables=5)(rng(), 300))
    scores = np.ascontiguousarray(values.T, np.float32)
    figures = Gauge.of(scores, np.zeros((5, 1)), rng()).measure(scores[None])[0]
    fit = KMeans(2, n_init=5, random_state=0).fit(values)
    assert figures[0] == pytest.approx(1 - fit.inertia_ / values.size, abs=1e-5)
    (a, b), shares = fit.cluster_centers_, np.bincount(fit.labels_) / 300
    within = 1.001 * np.cov(values.T, bias=True) - (fit.cluster_centers_.T * shares) @ fit.cluster_centers_
    direction = np.linalg.solve(within, b - a)
    along = (values - a) @ direction / ((b - a) @ direction)
    t = np.linspace(0.3, 0.7, 5)
    first, second, *valleys = ((1 - ((along - at) / 0.27) ** 2).clip(0).sum() + 0.5 for at in (0, 1, *t))
    peak, valley = min(first, second), np.array(valleys)
    variance = 0.8 * ((1 - t) ** 2 / first + t**2 / second + 1 / np.sqrt(valley * peak))
    sag = np.log(first ** (1 - t) * second**t / valley) / np.sqrt(variance)
    dip = (peak - valley) / np.sqrt(0.8 * (peak + valley))
    assert figures[-1] == pytest.approx(min(sag.max(), 1.6 * dip.max()), rel=1e-3)


def test_filling_restores_what_high_scorers_skipped():
    values = one_factor(rng(), 3000, 3, 0.7)
    gappy = values.copy()
    gappy[(values[:, 0] > 0) & (rng(1).random(3000) < 0.7), 1] = np.nan
    complete = filled(gappy, rng(2))
    assert np.nanmean(gappy[:, 1]) < -0.25
    assert abs(complete[:, 1].mean() - values[:, 1].mean()) < 0.07
    assert np.abs(np.corrcoef(complete.T) - np.corrcoef(values.T)).max() < 0.05
    assert np.array_equal(complete[~np.isnan(gappy)], gappy[~np.isnan(gappy)])


def test_a_representative_sample_follows_the_weights_and_repeats_nobody():
    weights = np.tile([1.0, 4.0], 5000)
    rows, _ = People.of(10_000, None).representative(rng(), weights, 3000, 1)
    assert len(set(rows)) == len(rows) == 3000
    assert np.mean(weights[rows] == 4) == pytest.approx(0.8, abs=0.025)


def test_a_foreseen_verdict_is_that_of_all_the_twins():
    pairs = []
    for seed, separation in enumerate(np.linspace(0, 5, 40)):
        values, _ = Design(separation=separation).values(rng(seed), 200)
        rows = TestedRows(np.arange(200), np.arange(6), values, None, [])
        pairs.append((foreseen_verdict(rows, 199, seed), find_separation(rows, 199, seed, SILENT).verdict))
    assert {full for _, full in pairs} >= {"separated", "no_evidence"}
    assert sum(quick != full for quick, full in pairs) <= 1

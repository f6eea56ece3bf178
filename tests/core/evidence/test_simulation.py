import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.data import frame
from benchmarks.scenarios import clusters
from clusterwise.analyses import parse_spec
from clusterwise.analyses.base import Inputs, Limits
from clusterwise.analyses.simulation.design import Design
from clusterwise.analyses.simulation.runs import SimulatedRun
from clusterwise.analyses.simulation.summary import summarize
from clusterwise.errors import InputError, LimitError
from clusterwise.local import analyze


def rng(seed=0):
    return np.random.default_rng(seed)


def simulate(**spec):
    return analyze(None, {"kind": "simulation", **spec})


@pytest.mark.parametrize("design", [{}, {"pattern": "level"}, {"variables": 2, "k": 5}, {"variables": 7}])
def test_the_nearest_centres_are_the_separation_apart(design):
    design = Design(separation=4, correlation=0.4, **design)
    values, classes = design.values(rng(), 40_000)
    means = np.array([values[classes == c].mean(axis=0) for c in range(design.k)])
    precision = np.linalg.inv(np.cov((values - means[classes]).T))
    gaps = [np.sqrt((a - b) @ precision @ (a - b)) for i, a in enumerate(means) for b in means[:i]]
    assert min(gaps) == pytest.approx(4, abs=0.1)


def test_data_without_clusters_has_the_same_correlations():
    design = Design(shares=[6, 3, 1], correlation=0.2)
    (real, classes), (null, _) = (design.values(rng(), 40_000, clustered) for clustered in (True, False))
    assert np.bincount(classes) / 40_000 == pytest.approx([0.6, 0.3, 0.1], abs=0.01)
    assert np.abs(np.cov(real.T) - np.cov(null.T)).max() < 0.04
    assert np.abs(stats.kurtosis(null)).max() < 0.1


def test_skew_scale_and_gaps_are_as_asked():
    assert stats.skew(Design(skew=-1.5).values(rng(), 100_000, False)[0]).mean() == pytest.approx(
        -1.5, abs=0.05
    )
    values, _ = Design(likert_points=7, missing_rate=0.2).values(rng(), 5000)
    assert np.unique(values[~np.isnan(values)]).tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert np.isnan(values).mean() == pytest.approx(0.2, abs=0.01)


def test_bic_sees_clusters_in_any_correlated_data_and_the_verdict_does_not():
    states = {"k": [2, 3, 4], "starts": 8}
    found = simulate(n=[20, 250], replicates=8, design={"separation": 5}, states=states).result.simulation
    small, large = found.sizes
    assert (small.separated, small.false_alarm) == (None, None)
    assert (large.k_recovered.value, large.separated.value, large.false_alarm.value) == (1, 1, 0)
    assert large.criterion_false_alarm.value == 1
    assert large.adjusted_rand.value > 0.9
    assert large.false_alarm.error > 0
    assert found.n_for_verdict == 250


@pytest.mark.parametrize(("hits", "enough"), [((2, 4, 5), 200), ((5, 3, 4), 300), ((5, 5, 3), None)])
def test_a_size_is_enough_only_if_every_larger_one_is(hits, enough):
    runs = [
        SimulatedRun(n=n, replicate=number, clusters=clusters, k=3 if number < right else 4)
        for n, right in zip((100, 200, 300), hits, strict=True)
        for number in range(5)
        for clusters in (True, False)
    ]
    assert summarize(runs, 3, chooses_k=True).n_for_k == enough


def test_parts_give_the_same_answer_as_one_run():
    given = {
        "kind": "simulation",
        "n": [25, 40],
        "replicates": 12,
        "states": {"method": "kmeans", "starts": 2},
    }
    spec = parse_spec(given).resolve(Inputs(), Limits())
    parts = [json.loads(json.dumps(spec.run_part(Inputs(), i))) for i in range(spec.n_parts(Inputs()))]
    whole, joined = spec.run(Inputs()), spec.run(Inputs(), parts=parts)
    assert len(parts) == 4
    assert whole.result == joined.result
    assert whole.tables["replicates"].equals(joined.tables["replicates"])


def test_failed_runs_count_against_recovery():
    run = simulate(
        n=20,
        replicates=4,
        design={"shares": [30, 1, 1], "separation": 30},
        states={"method": "kmeans", "min_share": 0.49},
    )
    size = run.result.simulation.sizes[0]
    assert (size.failed, size.k_recovered.value, size.adjusted_rand.value) == (4, 0, 0)
    assert "min_share" in run.result.warnings[0]


@pytest.mark.parametrize(
    "states",
    [{"method": "lpa"}, {"method": "lca"}, {"method": "kmeans"}, {"method": "pam", "distance": "gower"}],
)
def test_like_a_jobs_fit(states):
    rows = frame(clusters(separation=10, likert_points=5, missing_rate=0.02)(rng(), 200))
    if states["method"] in ("lca", "pam"):
        rows = rows.with_columns(
            pl.when(pl.col("x1") > 3).then(pl.lit("tea")).otherwise(pl.lit("milk")).alias("x1")
        )
    source = analyze(
        rows, {"evidence": "none", "data": {"variables": rows.columns}, "states": {**states, "k": 2}}
    )
    run = source.follow({"kind": "simulation", "replicates": 3})
    size = run.result.simulation.sizes[0]
    assert (run.result.simulation.k, size.n, size.failed, size.null_failed) == (2, source.result.n_used, 0, 0)
    assert size.adjusted_rand.value > 0.9
    for clustered in (True, False):
        cells = run.spec._population(run.inputs).draw(rng(), 500, clustered)[0].cells
        assert set(cells["x2"].drop_nulls()) <= {1, 2, 3, 4, 5}
        assert cells.dtypes == rows.dtypes


def test_what_cannot_run_is_refused_at_once():
    with pytest.raises(LimitError, match="12,000 replicates"):
        simulate(n=[100, 200], replicates=6000)
    with pytest.raises(InputError, match="shares needs 3"):
        simulate(design={"shares": [1, 1]})
    with pytest.raises(InputError, match="no column 'w'"):
        simulate(data={"weight": "w"})
    with pytest.raises(InputError, match="needs a likelihood"):
        simulate(states={"method": "kmeans", "criterion": "bic"})

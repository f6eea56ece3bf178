"""The definition, stability, the likelihood-ratio test and the Markov comparison."""

import numpy as np
import polars as pl
import pytest

from benchmarks.data import frame
from benchmarks.scenarios import clusters, one_factor, rated
from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.evidence.likelihood_ratio import ratio_test
from clusterwise.core.evidence.markov import ShuffledChain
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import monte_carlo_p, replicate
from clusterwise.core.evidence.stability import best_matches
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.space import Space
from clusterwise.local import analyze


def rng(seed=0):
    return np.random.default_rng(seed)


def evidence(values, states, **spec):
    return analyze(frame(values), {"states": states, **spec}).result.states.evidence


def test_a_replicate_depends_on_its_number_alone():
    whole = replicate(lambda own: own.random(), range(6), 1, (5,), SILENT)
    assert replicate(lambda own: own.random(), [4, 5], 1, (5,), SILENT) == whole[4:]
    assert len(set(whole)) == 6


def test_a_listener_that_raises_ends_the_loop():
    done = []

    def cancel(share, stage):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        replicate(
            lambda own: done.append(np.sort(own.random(50_000))[0]), range(1000), 0, (), Progress(cancel)
        )
    assert len(done) < 1000


def test_p_counts_the_data_and_ties():
    assert monte_carlo_p(2, [1, 2, 3]) == 3 / 4
    assert monte_carlo_p(9, [1, 2, 3]) == 1 / 4


def test_profiles_cut_from_one_factor_are_called_levels():
    found = evidence(one_factor(rng(), 1000, r=0.7), {"method": "lpa", "k": 2}).definition
    assert found.level_only
    assert [(a.name, a.holds) for a in found.assumptions] == [("uncorrelated", False), ("equal_spread", True)]


def test_true_profiles_meet_the_assumptions():
    found = evidence(clusters(k=3)(rng(), 600), {"method": "lpa", "k": 3}).definition
    assert found.level_only is False
    assert [assumption.holds for assumption in found.assumptions] == [True, True]


def test_unequal_spread_is_named_only_where_the_model_forbids_it():
    values = np.vstack([rng().normal(0, 1, (200, 2)), rng(1).normal(20, [1, 4], (200, 2))])
    spread = evidence(values, {"method": "lpa", "k": 2}).definition.assumptions[1]
    assert (spread.holds, spread.variables, round(spread.figure)) == (False, ["x2"], 4)
    assert evidence(values, {"k": 2, "model": "VVV"}).definition.assumptions == []


def test_latent_classes_with_a_copied_item_break_local_independence():
    classes = rng().integers(2, size=600)
    answers = np.where(rng(1).random((600, 6)) < 0.85, classes[:, None], 1 - classes[:, None])
    noise = rng(2).integers(3, size=600)
    words = np.array(["red", "green", "blue"])
    rows = pl.DataFrame({f"q{j}": words[column] for j, column in enumerate([*answers.T, noise, noise])})
    found = analyze(rows, {"states": {"method": "lca", "k": 1}}).result.states.evidence.definition
    assert (found.assumptions[0].holds, found.assumptions[0].variables) == (False, ["q6", "q7"])


def test_jaccard_by_hand():
    old, new = np.array([0, 0, 0, 1, 1, -1]), np.array([1, 1, 0, 0, -1, 0])
    jaccard, match = best_matches(old, new, np.ones(6), 3)
    assert jaccard[:2].tolist() == [2 / 3, 1 / 4]
    assert np.isnan(jaccard[2])
    assert match[:2].tolist() == [1, 0]


def test_a_bootstrap_draws_whole_people():
    persons = np.array([2, 0, 2, 1, 0, 2, 4])
    rows, times = People.of(7, persons).bootstrap(rng(3), 7)
    drawn = dict(zip(persons[rows], times, strict=True))
    assert sum(drawn.values()) == 4
    assert sorted(rows) == [row for row in range(7) if persons[row] in drawn]
    assert times.tolist() == [drawn[person] for person in persons[rows]]


def test_a_bootstrap_of_few_people_with_many_rows_stays_small():
    persons = np.arange(100_000) // 2000
    rows, times = People.of(100_000, persons).bootstrap(rng(), 5000)
    assert times.sum() == 5000
    assert len(set(rows)) == len(rows)
    assert 25 < len(set(persons[rows])) < 40


@pytest.mark.parametrize("method", ["lpa", "kmeans", "pam", "average", "divisive", "hdbscan", "mean_shift"])
def test_distant_clusters_are_stable(method):
    k = {} if method in ("hdbscan", "mean_shift") else {"k": 2}
    found = evidence(clusters(separation=14, variables=3)(rng(), 120), {"method": method, **k}).stability
    assert found.ratings == ["stable", "stable"]
    assert found.stay_rate > 0.85


def test_slices_of_a_ball_are_not():
    found = evidence(rng().standard_normal((300, 6)), {"method": "kmeans", "k": 4}).stability
    assert max(found.jaccard) < 0.7
    assert "no cluster came back" in found.summary


def test_people_near_a_boundary_stay_least():
    values = np.append(rng().standard_normal(300), np.nan)[:, None]
    rows = analyze(frame(values), {"states": {"method": "kmeans", "k": 2}}).tables["observations"]
    rates = rows["stay_rate"].to_numpy()
    assert (rates[np.abs(values[:, 0]) > 1] == 1).all()
    assert rates[np.abs(values[:, 0]) < 0.1].mean() < 0.85
    assert rows["stay_rate"][-1] is None


def test_thorough_repeats_the_choice_of_k_and_tests_each_k():
    found = evidence(
        clusters(k=3, separation=6)(rng(), 150), {"k": [2, 3, 4], "starts": 8}, evidence="thorough"
    )
    assert (found.test.twins, found.stability.resamples) == (999, 200)
    assert max(found.stability.k_shares, key=found.stability.k_shares.get) == 3
    two, three, four = found.likelihood_ratio.tests
    assert [(test.p, test.at_floor, test.failed) for test in (two, three)] == [(1 / 200, True, 0)] * 2
    assert four.p > 0.05
    assert not four.at_floor


def test_the_ratio_statistic_is_twice_the_gain_and_failures_are_counted():
    values = np.append(rng().normal(0, 1, 12), rng(1).normal(8, 1, 3))[:, None]
    space, method = Space.of(values, np.ones(15), EUCLIDEAN)[0], Lpa(model="VVI", starts=2)
    test = ratio_test(method.latent_model(space), 3, method.starts, 60, 0, SILENT)
    fits = method.fit(space, [2, 3], 0, SILENT)
    gain = fits[3].indices["log_likelihood"] - fits[2].indices["log_likelihood"]
    assert test.statistic == pytest.approx(2 * gain)
    assert test.failed > 0
    assert test.p * (61 - test.failed) == pytest.approx(round(test.p * (61 - test.failed)))


def markov_chain(n, length):
    moves = rng().integers(3, size=(n, length)) * (rng(1).random((n, length)) < 0.4)
    return (rng(2).integers(3, size=(n, 1)) + moves.cumsum(axis=1)) % 3


def trajectories(codes):
    rows = pl.DataFrame({f"t{t}": np.array(["low", "mid", "high"])[step] for t, step in enumerate(codes.T)})
    return analyze(rows, {"data": {"sequence_columns": rows.columns}, "trajectories": {"k": 3}})


def test_a_markov_chain_is_not_beyond_one():
    run = trajectories(markov_chain(150, 8))
    found = run.result.trajectories.evidence
    assert found.test.n_tested == 150 and not found.markov.beyond_markov
    assert run.tables["subjects"]["stay_rate"].is_between(0, 1).all()


def test_a_stable_trait_beats_the_chain_and_is_still_not_called_types():
    codes = rated(one_factor(rng(), 200, 8), (-0.43, 0.43)).astype(int) - 1
    found = trajectories(codes).result.trajectories.evidence
    assert (found.groups, found.markov.beyond_markov) == (1, True)
    assert "no proof of types" in found.markov.summary


def test_the_chain_keeps_each_steps_transitions_and_never_resumes_after_the_end():
    codes = markov_chain(20_000, 4).astype(np.int32)
    codes[:5000, 2:] = -1
    drawn = ShuffledChain.of(codes).draw(rng(5))
    for t in range(3):
        given, found = (
            np.bincount(4 * (x[:, t] + 1) + x[:, t + 1] + 1, minlength=16) for x in (codes, drawn)
        )
        assert given.tolist() == found.tolist()
    assert (drawn != codes).any(axis=1).mean() > 0.5

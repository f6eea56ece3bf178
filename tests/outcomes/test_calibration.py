"""Small runs of `benchmarks.outcome_calibration`. The bounds are about three standard errors wide."""

import numpy as np
import pytest

from benchmarks import outcome_calibration as calibration
from benchmarks.calibration import repeat
from benchmarks.outcome_designs import STUDIES, Study


def events(trial, study, count):
    found = repeat("test", lambda rng: trial(study, rng), count, 0)
    return lambda part, *names: np.concatenate(
        [each[part][name] for each in found for name in names or each[part] if name in each[part]]
    )


def test_random_categories_do_not_differ_after_a_mixture():
    drawn = Study("lpa", 400, 2).draw(rng := np.random.default_rng(0))
    source = drawn.fit({f"c{j}": rng.choice(list("wxyz"), 400) for j in range(60)})
    outcomes = source.follow({"corrected": True}).result.outcomes.values()
    p = np.array([outcome.p for outcome in outcomes])
    assert {(outcome.df, outcome.correction) for outcome in outcomes} == {(6, "bch")}
    assert (p <= 0.05).sum() <= 8 and p.min() > 1e-4 and 0.35 < p.mean() < 0.65


@pytest.mark.parametrize("name", ["k-means, a cluster of 25", "k-means, weights", "lpa, 120 people × 5 rows"])
def test_noise_is_found_no_more_often_than_p_says(name):
    found = events(calibration.noise, STUDIES[name], 4)
    assert 0.005 < found("overall", *calibration.KINDS).mean() < 0.095
    assert found("pairs", *calibration.KINDS).mean() < 0.08
    assert 0.925 < found("intervals").mean() < 0.985


def test_noise_has_no_interaction():
    assert 0 < events(calibration.interactions, STUDIES["lpa, separation 3"], 6)("interactions").mean() < 0.1


def test_a_covariate_that_only_follows_another_is_not_found():
    found = events(calibration.covariates, STUDIES["lpa, separation 3"], 12)
    assert found("covariates", *calibration.KINDS).mean() < 0.14
    assert found("covariates", "intervals that cover").mean() > 0.9


def test_intervals_allow_for_a_model_that_is_itself_uncertain():
    found = events(calibration.effects, STUDIES["lpa, separation 2"], 25)
    assert found("effects", "means", "shares", "intercepts").mean() > 0.9


def test_the_intervals_of_profiles_go_by_person():
    assert events(calibration.profiles, STUDIES["k-means, 80 people × 5 rows"], 10)("profiles").mean() > 0.9

"""The default method, on data whose groups are known."""

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy import stats
from sklearn.datasets import load_wine

import clusterwise
from benchmarks.scenarios import floored, likert, one_factor, two_factors
from clusterwise.analyses.simulation.design import Design
from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.auto.embedding import yeo_johnson
from clusterwise.core.methods.auto.student import OWN, Points, degrees_of_freedom, fit_classes
from clusterwise.core.stages.models import Model
from tests.core.samples import fit, frame_of, groups, states_of


def rng(seed=0):
    return np.random.default_rng(seed)


def agreement(run, truth):
    return adjusted_rand(np.array(states_of(run)), truth)


def on_all(frame, **states):
    return fit(frame, {"variables": frame.columns}, **states)


@pytest.mark.parametrize(
    "design",
    [
        {"k": 3, "separation": 5, "correlation": 0.6},
        {"k": 3, "separation": 5, "correlation": 0.3, "skew": 2},
        {"k": 2, "separation": 5, "shares": [90, 10]},
        {"k": 9, "separation": 6, "variables": 9},
        {"k": 4, "separation": 6, "variables": 32, "correlation": 0.3, "likert_points": 5},
    ],
    ids=["correlated", "skewed", "unequal", "nine", "ratings"],
)
def test_it_finds_the_groups_and_their_number(design):
    values, truth = Design(**design).values(rng(), 500)
    run = on_all(frame_of(values))
    assert (run.result.states.method, run.result.states.k) == ("auto", design["k"])
    assert agreement(run, truth) > 0.88


@pytest.mark.parametrize("seed", [1, 5, 13])
def test_alike_groups_that_overlap_are_not_joined(seed):
    """The closest two are 2.4 to 3 SDs apart, and the best rule that there is would score 0.68 to 0.85."""
    draw = rng(seed)
    centres, truth = draw.normal(size=(4, 8)) * 3 / 8**0.5, draw.choice(4, 20_000, p=[0.4, 0.3, 0.2, 0.1])
    run = on_all(
        frame_of(centres[truth] + draw.normal(size=(20_000, 8)) + 0.4 * draw.normal(size=(20_000, 1)))
    )
    assert run.result.states.k == 4
    assert agreement(run, truth) > 0.65


def test_wine_is_three_cultivars():
    values, truth = load_wine(return_X_y=True)
    run = on_all(frame_of(values))
    assert run.result.states.k == 3 and agreement(run, truth) > 0.88
    assert "3 heavy-tailed classes" in run.result.states.rationale


def test_wild_rows_and_irrelevant_variables_make_no_classes():
    values, truth = Design(k=3, separation=5.5).values(rng(), 500)
    values = np.hstack([values, one_factor(rng(1), 500, 5, 0.4)])
    values[:4] *= 80
    run = on_all(frame_of(values))
    assert run.result.states.k == 3 and agreement(run, truth) > 0.9
    distances = run.tables["observations"]["distance"]
    assert distances[:4].min() > distances[4:].max()


def test_categories_ticks_and_numbers_each_add_what_they_know():
    g, n = rng(), 600
    truth = g.integers(4, size=n)
    pet = np.where(g.random(n) < 0.95, np.array(["cat", "dog", "eel", "eel"])[truth], "cat")
    ticks = 1.0 * (g.random((n, 3)) < np.where(truth == 0, 0.9, 0.1)[:, None])
    numbers = g.standard_normal((n, 2)) + 4 * (truth == 3)[:, None]
    frame = frame_of(
        np.hstack([numbers, ticks]), pet=pet, home=np.where(truth == 1, "farm", g.choice(["flat", "boat"], n))
    )
    run = on_all(frame)
    assert run.result.states.k == 4 and agreement(run, truth) > 0.9
    renamed = frame.with_columns(pl.col("pet").replace({"cat": "yak"}))
    assert agreement(on_all(renamed), np.array(states_of(run))) > 0.99
    model = TypeAdapter(Model).validate_json(run.models["states"].model_dump_json())
    assert [placed.state for placed in model.assign(frame.to_dicts())] == states_of(run)


def test_rare_ticks_are_latent_classes():
    g, truth = rng(), rng(1).integers(3, size=600)
    ticks = g.random((600, 24)) < np.where(np.arange(24) % 3 == truth[:, None], 0.5, 0.04)
    run = on_all(frame_of(1.0 * ticks))
    assert run.result.states.k == 3 and agreement(run, truth) > 0.85
    assert "latent classes" in run.result.states.rationale


def test_ticks_that_share_traits_are_searched_as_numbers_too():
    g, truth = rng(), rng(1).integers(3, size=600)
    traits = g.standard_normal((600, 2)) @ g.normal(0, 0.7, (2, 40))
    run = on_all(
        frame_of(1.0 * (g.normal(0, 0.75, (3, 40))[truth] + traits + g.standard_normal((600, 40)) > 0))
    )
    assert run.result.states.k == 3 and agreement(run, truth) > 0.7
    assert "principal components" in run.result.states.rationale


@pytest.mark.parametrize("variables", [6, 24])
def test_missing_cells_lose_no_row_and_lower_its_certainty(variables):
    values, truth = Design(k=3, separation=6, variables=variables, missing_rate=0.25).values(rng(), 400)
    values[:, 0] = np.where(np.isnan(values).all(axis=1), 0, values[:, 0])
    run = on_all(frame_of(values))
    assert run.result.states.k == 3 and agreement(run, truth) > 0.85
    sureness = run.tables["observations"].select(pl.max_horizontal("^probability_.*$")).to_numpy()[:, 0]
    gaps = np.isnan(values).mean(axis=1)
    assert sureness[gaps > 0.3].mean() < sureness[gaps < 0.2].mean()


@pytest.mark.parametrize("draw", [one_factor, two_factors, likert])
def test_without_groups_it_gives_a_balanced_stable_cut_and_says_so(draw):
    states = clusterwise.analyze(frame_of(draw(rng(), 400)), {}).result.states
    assert "a cut and not groups" in states.rationale and states.fit.min_separation is None
    assert min(states.shares) > 0.5 / states.k and min(states.evidence.stability.jaccard) > 0.75
    assert states.evidence.groups == 1


def test_no_class_sits_on_a_heap():
    run = on_all(frame_of(floored(rng(), 600)))
    assert run.tables["profiles"]["sd"].min() > 0.1


def test_a_candidate_asked_for_alone_is_the_same_fit_at_any_level_of_evidence():
    frame = frame_of(groups(2, 200)[0])
    whole = clusterwise.analyze(frame, {})
    assert states_of(fit(frame)) == states_of(whole)
    for candidate in whole.result.states.candidates[:3]:
        assert fit(frame, **candidate.options).result.states.fit == candidate.fit


@pytest.mark.parametrize("k", [1, 2, 5, 30])
def test_a_given_k_is_kept(k):
    states = fit(frame_of(groups(1, 150, separation=6)[0]), k=k).result.states
    assert (states.k, len(states.sizes), states.criterion) == (k, k, None) and min(states.sizes) > 0


@pytest.mark.parametrize(
    "values", [[[0.0], [1.0], [5.0]], [[0, 0], [0, 1], [1, 1]] * 20, [[1.5, 2], [3, 7]] * 4]
)
def test_a_handful_of_distinct_rows_still_gets_an_answer(values):
    assert on_all(frame_of(np.array(values, float))).result.states.k >= 2


def test_large_data_is_searched_on_a_sample_and_says_so():
    values, truth = Design(k=3, separation=5).values(rng(), 25_000)
    run = fit(frame_of(values))
    assert run.result.states.k == 3 and agreement(run, truth) > 0.95
    assert any("sample of 1,500" in line and "20,000" in line for line in run.result.decisions)


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({}, "auto"),
        ({"k": 3, "criterion": "silhouette"}, "auto"),
        ({"model": "VVV"}, "lpa"),
        ({"criterion": "aic"}, "lpa"),
    ],
)
def test_an_option_of_a_mixture_keeps_the_mixture(options, method):
    assert fit(frame_of(groups()[0]), **options).result.states.method == method


def test_one_variable_that_decides_the_clusters_is_named():
    frame = frame_of(
        rng().standard_normal((300, 2)), wave=rng(1).choice([0.0, 7.5], 300) + rng(2).random(300)
    )
    assert any("'wave' alone decides" in warning for warning in on_all(frame).result.warnings)
    assert on_all(frame_of(Design(separation=5).values(rng(), 200)[0])).result.warnings == []


def test_a_model_that_does_not_hold_together_is_refused():
    model = fit(frame_of(groups()[0])).models["states"].model_dump()
    for change in ({"scales": (-np.array(model["rule"]["scales"])).tolist()}, {"probabilities": [[0.5]] * 3}):
        with pytest.raises(ValidationError):
            TypeAdapter(Model).validate_python(model | {"rule": model["rule"] | change})


def test_the_likelihood_and_the_transformation_are_scipys():
    values, truth = groups(3, 200)
    colour = np.where(rng().random(200) < 0.7, truth, 0)
    marks = np.ascontiguousarray(np.eye(3, dtype=np.float32)[:, colour])
    x = np.ascontiguousarray(values.T, np.float32)
    found = fit_classes(
        Points(x, np.ones(200, np.float32), np.zeros(3), marks, np.array([0, 3])), truth[None], 3, OWN, 30
    )
    densities = np.array(
        [
            share
            * stats.multivariate_t(mean, scale, degrees_of_freedom(3)).pdf(values)
            * probabilities[colour]
            for share, mean, scale, probabilities in zip(
                found.shares, found.means, found.scales, found.probabilities, strict=True
            )
        ]
    )
    assert found.log_likelihood == pytest.approx(np.log(densities.sum(axis=0)).sum(), rel=1e-5)
    assert found.posteriors == pytest.approx(densities / densities.sum(axis=0), abs=1e-4)
    z = np.linspace(-3, 3, 13)
    for power in (-1, 0, 0.5, 2, 3):
        assert yeo_johnson(z, power) == pytest.approx(stats.yeojohnson(z, power), abs=1e-6)

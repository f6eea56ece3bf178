"""Mixtures against likelihoods that SciPy computes, row by row, from the exported model."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats
from sklearn.mixture import GaussianMixture

import clusterwise
from benchmarks.data import rows
from clusterwise.errors import FitError
from tests.core.samples import MODELS, fit, frame_of, groups, states_of

RAW = {"standardize": "none"}


def parameters(run):
    shares, means, covariances, _ = run.models["states"].rule.arrays
    if covariances.shape[2] == 1:
        covariances = covariances * np.eye(covariances.shape[1])
    return shares, means, covariances


def log_joint(values, shares, means, covariances):
    """(n, k), each row on its observed cells."""
    scores = np.empty((len(values), len(shares)))
    for seen in np.unique(~np.isnan(values), axis=0):
        rows = (~np.isnan(values) == seen).all(axis=1)
        for c, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
            marginal = stats.multivariate_normal(mean[seen], covariance[seen][:, seen])
            scores[rows, c] = np.log(shares[c]) + marginal.logpdf(values[rows][:, seen])
    return scores


def log_likelihood(values, *mixture):
    return special.logsumexp(log_joint(values, *mixture), axis=1).sum()


def with_gaps(values, share=0.2):
    missing = np.random.default_rng(0).random(values.shape) < share
    missing[missing.all(axis=1), 0] = False
    return np.where(missing, np.nan, values)


def family(model, shares, means, covariances):
    """The free parameters of a model around a fit: their number, and a function from them to a mixture."""
    k, d = means.shape
    if model[2] == "V":
        variances, axes = np.linalg.eigh(covariances)
    else:
        axes = np.array([np.eye(d) if model[2] == "I" else np.linalg.eigh(covariances[0])[1]] * k)
        variances = np.einsum("cip,cij,cjp->cp", axes, covariances, axes)
    volumes = np.log(variances).mean(axis=1, keepdims=True)
    shapes = np.log(variances) - volumes
    for letter, part in zip(model, (volumes, shapes, np.zeros((k, 1))), strict=True):
        if letter != "V":
            assert part == pytest.approx(np.zeros_like(part) + (letter == "E") * part[0], abs=1e-7)
    counts = [{"I": 0, "E": 1, "V": k}[letter] for letter in model]
    widths = [1, d - 1, d * (d - 1) // 2]
    ends = np.cumsum([k - 1, k * d, *np.multiply(counts, widths)])

    def mixture(x):
        odds, shift, *parts = np.split(x, ends[:-1])
        volume, shape, turn = (
            np.broadcast_to(part.reshape(-1, width), (k, width)) if len(part) else np.zeros((k, width))
            for part, width in zip(parts, widths, strict=True)
        )
        skew = np.zeros((k, d, d))
        skew[:, *np.triu_indices(d, 1)] = turn
        skew -= skew.transpose(0, 2, 1)
        turned = np.linalg.solve(np.eye(d) - skew, np.eye(d) + skew) @ axes
        scales = np.exp(volumes + volume + shapes + np.column_stack([shape, -shape.sum(axis=1)]))
        return (
            special.softmax(np.log(shares) + np.append(odds, 0)),
            means + shift.reshape(k, d),
            np.einsum("cip,cp,cjp->cij", turned, scales, turned),
        )

    return ends[-1], mixture


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("incomplete", [False, True])
def test_each_model_is_a_stationary_point_of_an_independent_likelihood(model, incomplete):
    values = groups(1, 240)[0]
    values = with_gaps(values) if incomplete else values
    run = fit(frame_of(values), RAW, model=model, k=2)
    indices = run.result.states.fit
    n_free, mixture = family(model, *parameters(run))
    assert indices.n_parameters == n_free
    assert indices.converged and run.result.n_used == 240
    assert indices.log_likelihood == pytest.approx(
        log_likelihood(values, *mixture(np.zeros(n_free))), abs=1e-6
    )
    slopes = optimize.approx_fprime(np.zeros(n_free), lambda x: log_likelihood(values, *mixture(x)), 1e-6)
    assert np.abs(slopes).max() < 0.02  # one EM step short of convergence leaves slopes near 1
    posteriors = special.softmax(log_joint(values, *parameters(run)), axis=1)
    assert run.tables["observations"].select("^probability_.*$").to_numpy() == pytest.approx(
        posteriors, abs=1e-9
    )


@pytest.mark.parametrize(
    ("model", "kind"), [("VII", "spherical"), ("VVI", "diag"), ("EEE", "tied"), ("VVV", "full")]
)
def test_the_likelihood_is_no_worse_than_scikit_learns(model, kind):
    values = groups(2, 4000, separation=2)[0]
    peer = GaussianMixture(3, covariance_type=kind, n_init=2, tol=1e-7, max_iter=500, random_state=0).fit(
        values
    )
    indices = fit(frame_of(values), RAW, model=model, k=3).result.states.fit
    assert indices.bic <= peer.bic(values) + 1e-3
    assert indices.bic == pytest.approx(peer.bic(values), abs=1)


def test_the_fit_indices_follow_their_formulas():
    run = fit(frame_of(groups(3, 200, separation=2)[0]), method="lpa", k=3)
    indices, z = run.result.states.fit, run.tables["observations"].select("^probability_.*$").to_numpy()
    deviance, p, entropy = -2 * indices.log_likelihood, 2 + 9 + 3, special.entr(z).sum()
    own = [z[z.argmax(axis=1) == c, c].mean() for c in range(3)]
    expected = {
        "aic": deviance + 2 * p,
        "bic": deviance + p * np.log(200),
        "sabic": deviance + p * np.log(202 / 24),
        "caic": deviance + p * (np.log(200) + 1),
        "awe": deviance + 2 * p * (np.log(200) + 1.5),
        "clc": deviance + 2 * entropy,
        "kic": deviance + 3 * (p + 1),
        "icl": deviance + p * np.log(200) + 2 * entropy,
        "entropy": 1 - entropy / (200 * np.log(3)),
        "prob_min": min(own),
        "prob_max": max(own),
    }
    assert indices.model_dump(include=set(expected)) == pytest.approx(expected)
    assert 1 < indices.starts_at_best <= indices.starts


@pytest.mark.parametrize("model", ["VII", "VVI", "VEV", "VVV"])
def test_straight_liners_never_win_by_a_collapsed_variance(model):
    values = np.vstack([np.random.default_rng(0).normal(3, 0.7, (200, 4)), np.full((20, 4), 5.0)])
    spec = {"kind": "selection", "states": [{"model": model, "k": [1, 2, 3, 4], "min_share": 0}]}
    candidates = clusterwise.analyze(frame_of(values), spec).result.selection.candidates
    one_class = candidates[0].fit.log_likelihood
    for candidate in candidates:
        assert (
            "collapsed" in candidate.reason
            if candidate.fit is None
            else candidate.fit.log_likelihood < one_class + 400
        )


def test_a_variable_that_follows_from_the_others_is_named_as_a_cause():
    values = groups(0)[0]
    with pytest.raises(FitError, match="follow from the others"):
        fit(frame_of(values, total=values.sum(axis=1)), model="VVV", k=2)


def test_groups_far_apart_are_not_taken_for_a_collapse():
    values = np.random.default_rng(0).normal(0, 1, (90, 2)) + np.repeat([0, 3e3, 1e4], 30)[:, None]
    assert fit(frame_of(values), model="VVV", k=3).result.states.sizes == [30, 30, 30]


def test_a_small_far_class_survives_screening_on_a_sample():
    values = np.random.default_rng(0).normal(0, 1, (30_000, 3))
    values[:15_000] += 4
    values[:15] += 60
    assert fit(frame_of(values), method="lpa", k=3).result.states.sizes[2] == 15


def test_a_quirk_of_the_screening_sample_does_not_beat_the_groups():
    for seed in range(6):
        frame = frame_of(rows("continuous", 12_000, np.random.default_rng(seed)))
        nested, free = (
            fit(frame, model=model, k=4).result.states.fit.log_likelihood for model in ("EEE", "VVV")
        )
        assert free > nested


def test_tidylpa_numbers_are_aliases():
    frame = frame_of(groups(0)[0])
    assert [fit(frame, model=number, k=2).result.states.model for number in (1, 2, 3, 6)] == [
        "EEI",
        "VVI",
        "EEE",
        "VVV",
    ]


def test_mixed_latent_classes_with_gaps_are_a_fixed_point_of_a_naive_em():
    rng = np.random.default_rng(0)
    group, weights = rng.integers(2, size=400), rng.uniform(0.5, 2, 400)
    answers = with_gaps(
        np.column_stack([*(rng.binomial(2, 0.25 + 0.5 * group) for _ in range(3)), rng.normal(2 * group)])
    )
    words = pl.Series(answers[:, 0], nan_to_null=True).replace_strict({0: "cat", 1: "dog", 2: "eel"})
    frame = frame_of(answers, w=weights).with_columns(x1=words)
    run = fit(frame, RAW | {"weight": "w", "variables": frame.columns[:4]}, method="lca", k=2)
    shares, means, variances, probabilities = run.models["states"].rule.arrays
    chosen = np.hstack([answers[:, [j]] == np.arange(3) for j in range(3)])
    scores = np.log(shares) + chosen @ np.log(probabilities).T
    scores += np.nan_to_num(stats.norm.logpdf(answers[:, [3]], means[:, 0], np.sqrt(variances[:, 0, 0])))
    weights *= 400 / weights.sum()
    assert run.result.states.fit.log_likelihood == pytest.approx(weights @ special.logsumexp(scores, axis=1))
    assert run.result.states.fit.n_parameters == 1 + 2 * (3 * 2 + 1) + 1
    z = special.softmax(scores, axis=1) * weights[:, None]
    counts = (z.T @ chosen).reshape(2, 3, 3)
    assert probabilities == pytest.approx(
        (counts / counts.sum(axis=2, keepdims=True)).reshape(2, 9), abs=1e-4
    )
    assert shares == pytest.approx(z.mean(axis=0), abs=1e-4)
    assert np.mean((np.array(states_of(run)) == "State 2") == group) > 0.85


def test_draws_from_a_mixture_have_its_parameters():
    rule = fit(frame_of(groups(0, 300)[0]), model="VVV", k=3).models["states"].rule
    values, classes = rule.draw(np.random.default_rng(0), 60_000)
    shares, means, covariances, _ = rule.arrays
    assert np.bincount(classes) / 60_000 == pytest.approx(shares, abs=0.01)
    assert values[classes == 1].mean(axis=0) == pytest.approx(means[1], abs=0.02)
    assert np.cov(values[classes == 1].T) == pytest.approx(covariances[1], abs=0.02)

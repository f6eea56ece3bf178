"""Hidden states, chains and curves, against likelihoods that are worked out the slow way."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from clusterwise.core.latent.chains.model import Chains
from clusterwise.core.latent.curves.model import Curves
from clusterwise.core.latent.hidden.model import HiddenMarkov
from clusterwise.core.latent.membership import Membership
from clusterwise.core.latent.model import LatentModel
from clusterwise.core.latent.person_mixture import PersonMixture
from clusterwise.core.latent.search import Search
from clusterwise.core.panel.panel import Panel


def ragged(rng, n_levels, n=40, n_times=5, own_times=False):
    """Two kinds of people, with weights, a covariate, missing cells, empty steps and unequal lengths."""
    kind = rng.integers(2, size=(n, 1))
    values = np.stack(
        [
            rng.binomial(levels - 1, 0.25 + 0.5 * kind, (n, n_times))
            if levels
            else 100 + kind * np.arange(n_times) + rng.normal(size=(n, 1)) + rng.normal(size=(n, n_times))
            for levels in n_levels
        ],
        axis=2,
    ).astype(float)
    lost = (rng.random(values.shape) < 0.15) | (np.arange(n_times) >= rng.integers(3, 8, (n, 1)))[..., None]
    lost[:, 1] = False
    values[lost] = np.nan
    times = 2020 + np.arange(n_times) + rng.random((n, n_times)) * own_times
    panel = Panel.of(values, n_levels, times, kind + rng.normal(size=(n, 1)))
    return panel.subset(np.arange(n), rng.uniform(0.5, 2, n))


def mixture(panel, courses):
    return PersonMixture(Membership.of(panel.covariates, panel.weights), courses)


MODELS = {
    "hidden": lambda rng: (panel := ragged(rng, (0, 3)), HiddenMarkov.of(panel, "VVI", False)),
    "hidden by time": lambda rng: (panel := ragged(rng, (0, 0)), HiddenMarkov.of(panel, "EEE", True)),
    "chains": lambda rng: (p := ragged(rng, (3, 2)), mixture(p, Chains(p.values, p.n_levels, p.weights))),
    "curves": lambda rng: (p := ragged(rng, (0,)), mixture(p, Curves.of(p, 4, 0))),
    "intercepts": lambda rng: (p := ragged(rng, (0, 0)), mixture(p, Curves.of(p, 2, 1))),
    "slopes": lambda rng: (p := ragged(rng, (0, 0), own_times=True), mixture(p, Curves.of(p, 3, 2))),
}


def emitted(emissions, state, row):
    means, covariances = emissions.arrays.means[state], emissions.arrays.covariances[state]
    covariances = covariances * np.eye(len(means)) if covariances.shape[1] == 1 else covariances
    seen, total = ~np.isnan(row[: len(means)]), 0.0
    if seen.any():
        total = multivariate_normal(means[seen], covariances[np.ix_(seen, seen)]).logpdf(
            row[: len(means)][seen]
        )
    answers = row[len(means) :]
    return total + sum(np.log(emissions.probabilities[state][int(x)]) for x in answers[~np.isnan(answers)])


def over_all_paths(rule, rows):
    """A person's log-likelihood, and each step's posteriors."""
    logs = np.array([[emitted(rule.emissions, state, row) for state in range(rule.k)] for row in rows])
    paths, steps = np.array(list(product(range(rule.k), repeat=len(rows)))), np.arange(len(rows))
    moves = np.log(rule.transitions)[
        steps[:-1].clip(max=len(rule.transitions) - 1), paths[:, :-1], paths[:, 1:]
    ]
    joint = np.log(rule.initial)[paths[:, 0]] + moves.sum(axis=1) + logs[steps, paths].sum(axis=1)
    return logsumexp(joint), np.einsum("p,ptk->tk", softmax(joint), np.eye(rule.k)[paths])


def chain_density(rule, c, values, _):
    total = 0.0
    for chains, states in zip(rule.arrays, values.T, strict=True):
        paths = np.array(list(product(range(chains.shape[-1]), repeat=len(states))))
        paths = paths[((paths == states) | np.isnan(states)).all(axis=1)]
        total += np.log(
            (chains[c, -1, paths[:, 0]] * chains[c, paths[:, :-1], paths[:, 1:]].prod(axis=1)).sum()
        )
    return total


def curve_density(rule, c, values, times):
    coefficients, factor, variances = rule.arrays
    powers = rule.clock.read(times)[:, None] ** np.arange(rule.degree + 1)
    loadings = np.kron(np.eye(len(variances)), powers[:, : rule.n_random]) @ factor
    covariance = loadings @ loadings.T + np.diag(variances.repeat(len(times)))
    y, means = values.T.ravel(), (coefficients[c] @ powers.T).ravel()
    seen = ~np.isnan(y)
    return multivariate_normal(means[seen], covariance[np.ix_(seen, seen)]).logpdf(y[seen])


def the_slow_way(rule, panel):
    if rule.rule == "hidden_markov":
        logs, posteriors = zip(*(over_all_paths(rule, rows) for rows in panel.values), strict=True)
        return panel.weights @ logs, np.array(posteriors)[panel.observed]
    density, odds = chain_density if rule.rule == "chains" else curve_density, np.array(rule.membership)
    joint = np.log(softmax(odds[:, 0] + panel.covariates @ odds[:, 1:].T, axis=1))
    joint += [
        [density(rule, c, *own) for c in range(rule.k)] for own in zip(panel.values, panel.times, strict=True)
    ]
    return panel.weights @ logsumexp(joint, axis=1), softmax(joint, axis=1)


@pytest.fixture(params=MODELS)
def case(request):
    rng = np.random.default_rng(list(MODELS).index(request.param))
    panel, model = MODELS[request.param](rng)
    return panel, model, model.run_em(2, model.random_starts(2, 1, rng), plain=3, limit=1, tolerance=0)[0][0]


def test_the_likelihood_and_the_posteriors(case):
    panel, model, theta = case
    rule = model.rule(2, theta)
    log_likelihood, posteriors = the_slow_way(rule, panel)
    assert model.e_step(2, theta)[0] == approx(log_likelihood, rel=1e-9)
    assert model.e_step(2, model.theta_of(rule))[0] == approx(log_likelihood, rel=1e-9)
    assert model.posteriors(2, theta) == approx(posteriors, abs=1e-8)
    assert rule.predict_panel(panel).probabilities == approx(posteriors, abs=1e-8)
    swapped = rule.renumbered(np.array([1, 0])).predict_panel(panel)
    assert swapped.probabilities == approx(posteriors[:, ::-1], abs=1e-8)


def test_no_em_step_lowers_the_likelihood(case):
    _, model, theta = case
    thetas, path = theta[None], []
    for _ in range(40):
        log_likelihoods, thetas = model.em_steps(2, thetas)
        path.append(log_likelihoods[0])
    assert np.diff(path).min() > -1e-8 and path[-1] > path[0]


def test_the_statistics_are_the_sum_of_each_persons(case):
    _, model, theta = case
    each = model.e_step(2, theta, by_unit=True)[1]
    assert each.sum(axis=0) == approx(model.e_step(2, theta)[1][0], abs=1e-8)
    assert len(each) == len(model.weights)


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize(("n_levels", "code"), [((0, 3), "VVI"), ((2, 3), "EEI"), ((0, 0, 0), "VEV")])
def test_the_fused_steps_of_a_hidden_chain_are_the_plain_ones(n_levels, code, by_time):
    rng = np.random.default_rng(2)
    panel = ragged(rng, n_levels, n=300)
    if code == "VEV":  # whole steps may be empty, but no single cells
        whole = ~np.isnan(panel.values).any(axis=2, keepdims=True)
        whole[:, 1] = True
        panel = Panel.of(np.where(whole, panel.values, np.nan), n_levels)
    model = HiddenMarkov.of(panel, code, by_time)
    assert model._packed is not None
    start = model.run_em(3, model.random_starts(3, 1, rng), plain=5, limit=1, tolerance=0)[0]
    for tolerance in (0, 1e-3):
        stepped, log_likelihood, _ = model.run_em(3, start, plain=0, limit=1, tolerance=tolerance)
        plain = model.em_steps(3, start)
        assert log_likelihood == approx(plain[0], abs=tolerance + (1e-2 if code == "VEV" else 1e-7))
        chains = [
            np.concatenate([part.ravel() for part in model.split(3, theta[0])[:2]])
            for theta in (stepped, plain[1])
        ]
        assert chains[0] == approx(chains[1], abs=1e-4)
    fused = model.run_em(3, start, plain=0, limit=900, tolerance=1e-8)
    assert LatentModel.run_em(model, 3, fused[0], plain=0, limit=30, tolerance=1e-8)[1] == approx(
        fused[1], abs=1e-3
    )


def test_a_weight_of_two_is_the_person_twice():
    panel = ragged(np.random.default_rng(1), (0,)).subset(np.arange(40), np.ones(40))
    people = np.r_[0:40, 0:10]
    weighted = panel.subset(np.arange(40), np.bincount(people).astype(float), np.bincount(people))
    for build in (lambda p: HiddenMarkov.of(p, "EEI", False), lambda p: mixture(p, Curves.of(p, 2, 1))):
        once, twice = (
            Search.of(build(p), 0).best(2, 8).log_likelihood for p in (weighted, panel.subset(people))
        )
        assert once == approx(twice, abs=1e-4)


@pytest.mark.parametrize("name", ["chains", "slopes", "intercepts"])
def test_a_general_optimiser_cannot_improve_on_em(name):
    _, model = MODELS[name](np.random.default_rng(5))
    best, positive = Search.of(model, 0).best(2, 8), model.positive(2)

    def loss(change):
        return -model.e_step(2, np.where(positive, best.theta * np.exp(change), best.theta + change))[0]

    found = minimize(loss, np.zeros(len(best.theta)), options={"maxiter": 15})
    assert -found.fun == approx(best.log_likelihood, abs=2e-3)


def test_a_singular_covariance_of_several_measures_converges_quickly():
    rng = np.random.default_rng(3)
    values = rng.normal(size=(100, 1, 1)) * [1, 0.8, -0.5] + rng.normal(size=(100, 6, 3))
    panel = Panel.of(np.where(rng.random(values.shape) < 0.1, np.nan, values), (0, 0, 0))
    model = mixture(panel, Curves.of(panel, 2, 2))
    found = Search.of(model, 0, max_steps=200).best(1, 1)
    assert found.converged and model.courses.is_singular(1, found.theta)


def test_draws_give_back_their_parameters(case):
    """Twice the gain from refitting a draw is a χ² with as many degrees of freedom as there are parameters."""
    _, model, theta = case
    drawn = model.subset(np.arange(40).repeat(25), np.ones(1000)).draw(2, theta, np.random.default_rng(2))
    gain = drawn.run_em(2, theta[None], plain=0, limit=200, tolerance=1e-4)[1][0] - drawn.e_step(2, theta)[0]
    assert abs(2 * gain - (df := model.n_parameters(2))) < norm.isf(1e-4) * np.sqrt(2 * df)

"""A model that gives only the required parts of the interface gets the search and the ratio test."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import optimize, special, stats

from clusterwise.core.evidence.likelihood_ratio import ratio_test
from clusterwise.core.latent.emissions import Emissions
from clusterwise.core.latent.membership import Membership
from clusterwise.core.latent.mixture.model import FiniteMixture
from clusterwise.core.latent.model import LatentModel
from clusterwise.core.latent.search import Search
from clusterwise.core.numerics.progress import SILENT
from tests.core.samples import MODELS


@dataclass(frozen=True)
class Poissons(LatentModel):
    """theta is the shares, then the rates."""

    counts: np.ndarray
    weights: np.ndarray

    def n_parameters(self, k):
        return 2 * k - 1

    def positive(self, k):
        return np.ones(2 * k, bool)

    def random_starts(self, k, count, rng):
        return np.hstack(
            [np.full((count, k), 1 / k), rng.choice(self.counts, (count, k)) + rng.random((count, k))]
        )

    def e_step(self, k, theta, by_unit=False):
        joint = theta[:k] / theta[:k].sum() * np.exp(self.counts[:, None] * np.log(theta[k:]) - theta[k:])
        z = joint * (self.weights / joint.sum(axis=1))[:, None]
        each = np.hstack([z, z * self.counts[:, None]])
        log_likelihood = self.weights @ (np.log(joint.sum(axis=1)) - special.gammaln(self.counts + 1))
        return log_likelihood, each if by_unit else each.sum(axis=0, keepdims=True)

    def m_step(self, k, statistics, theta):
        return np.append(statistics[:k] / statistics[:k].sum(), statistics[k:] / statistics[:k])

    def subset(self, chosen, weights):
        return Poissons(self.counts[chosen], weights)

    def draw(self, k, theta, rng):
        return replace(self, counts=rng.poisson(rng.choice(theta[k:], len(self.counts), p=theta[:k])))


def poissons(n):
    rng = np.random.default_rng(0)
    return Poissons(rng.poisson(rng.choice([2, 7], n, p=[0.3, 0.7])), np.ones(n))


@pytest.mark.parametrize("n", [300, 2500])
def test_the_search_finds_a_new_models_maximum(n):
    model = poissons(n)

    def deviance(x):
        return -np.log(stats.poisson.pmf(model.counts[:, None], x[1:]) @ [x[0], 1 - x[0]]).sum()

    direct = optimize.minimize(deviance, [0.3, 2, 7], method="Nelder-Mead")
    search = Search.of(model, 0)
    optimum = search.best(2, 6)
    assert optimum.converged
    assert optimum.log_likelihood == pytest.approx(-direct.fun, abs=1e-4)
    assert bool(search.decisions) == ("sample_size" in search.indices(optimum)) == (n > 2000)


def test_the_ratio_test_counts_a_new_models_classes():
    assert ratio_test(poissons(150), 2, 4, 19, 0, SILENT).p == 1 / 20
    assert ratio_test(poissons(150), 3, 4, 19, 0, SILENT).p > 0.05


@pytest.mark.parametrize("n_covariates", [0, 2])
@pytest.mark.parametrize("code", MODELS)
def test_the_parts_make_the_same_model_as_the_fused_loop(code, n_covariates):
    rng = np.random.default_rng(1)
    covariates = rng.normal(3, 2, size=(200, 2))
    classes = rng.random(200) < special.expit(covariates[:, 0] - 3)
    numbers = rng.normal(size=(200, 3)) * [1, 2, 0.5] + 3 * classes[:, None]
    values = np.column_stack([numbers, rng.binomial(2, 0.3 + 0.4 * classes)])
    values[rng.random(values.shape) < 0.1] = np.nan
    weights = rng.uniform(0.5, 1.5, 200)
    membership = Membership.of(covariates, weights) if n_covariates else None
    model = FiniteMixture(Emissions.of(values, weights, (0, 0, 0, 3), code), membership)
    start = model.run_em(2, model.random_starts(2, 1, rng), plain=5, limit=1, tolerance=0)[0]
    fused = model.run_em(2, start, plain=0, limit=500, tolerance=1e-9)
    from_parts = LatentModel.run_em(model, 2, start, plain=0, limit=500, tolerance=1e-9)
    assert from_parts[1] == pytest.approx(fused[1], abs=1e-5)
    assert model.e_step(2, fused[0][0], by_unit=True)[1].sum(axis=0) == pytest.approx(
        model.e_step(2, fused[0][0])[1][0]
    )


def mixed_model(code, gaps, n=400):
    rng = np.random.default_rng(3)
    classes, covariates, weights = rng.integers(3, size=n), rng.normal(size=(n, 1)), rng.uniform(0.5, 1.5, n)
    values = np.column_stack(
        [rng.normal(size=(n, 3)) + 2 * np.eye(3)[classes], rng.binomial(2, 0.2 + 0.3 * classes)]
    )
    values[rng.random(values.shape) < gaps] = np.nan
    return FiniteMixture(
        Emissions.of(values, weights, (0, 0, 0, 3), code), Membership.of(covariates, weights)
    )


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("code", ["EEI", "VVI", "EEE", "VVV"])
def test_the_tangent_has_the_slopes_of_the_em_step(code, gaps):
    model = mixed_model(code, gaps)
    theta = model.em_steps(3, Search.of(model, 0).best(3, 4).theta[None])[1][0]
    nudged = theta * (1 + 1e-6 * np.random.default_rng(0).normal(size=(5, len(theta))))
    moved = model.em_steps(3, nudged)[1] - model.em_steps(3, theta[None])[1]
    near = model.em_steps_near(3, theta)
    assert near(nudged) - near(theta[None]) == pytest.approx(moved, abs=1e-4 * np.abs(moved).max())


@pytest.mark.parametrize("code", ["EEI", "VVV"])
def test_rough_steps_stay_within_their_tolerance(code):
    model, tolerance = mixed_model(code, 0), 4e-4
    starts = model.random_starts(3, 8, np.random.default_rng(0))
    exact = model.run_em(3, starts, plain=0, limit=1, tolerance=0)
    rough = model.run_em(3, starts, plain=0, limit=1, tolerance=tolerance)
    assert 0 < np.abs(rough[1] - exact[1]).max() < tolerance
    assert rough[0] == pytest.approx(exact[0], abs=1e-5)

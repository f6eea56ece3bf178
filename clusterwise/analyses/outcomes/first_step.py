"""The sampling error of the fitted model, carried into what is worked out from its posteriors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream, replicate
from clusterwise.core.evidence.resamples import Resampler
from clusterwise.core.fitting.problem import Problem
from clusterwise.core.latent.sandwich import Members, Sandwich
from clusterwise.core.methods.latent import LatentMethod
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.rules import Rule
from clusterwise.core.space import PanelSpace, Space
from clusterwise.types import Array, generator

REFITS = 60
MIN_REFITS = 10
MAX_DIRECTIONS = 150
MAX_ITEMS = 10_000
"""These are enough to tell how a mean over the members moves with the model."""
_NUDGE = 1e-4  # in standard errors
_SEED = 0  # not the job's, so that a standard error is a fact about the data

Chances = tuple[Array, Array]
"""Some members' posteriors, and their priors: (k,) or one row for each."""


@dataclass(frozen=True)
class FirstStep:
    rows: Array
    """The members that the variants classify."""
    variants: list[Callable[[], Chances]]
    """By models that differ from the fitted one as its sampling error allows."""
    scale: float

    def deviations(self, figures: Callable[[Array, Array], Array]) -> Array:
        """(variants, m) such that `found.T @ found` is the covariance that the model gives to m figures."""
        moved = np.array([figures(*variant()) for variant in self.variants])
        return (moved - moved.mean(axis=0)) * self.scale


@dataclass(frozen=True)
class Fitted:
    """A finished stage, with the members in the order of their Classification."""

    problem: Problem
    rule: Rule
    items: Array
    """Each member's, in the problem's space."""
    weights: Array
    persons: Array

    @cached_property
    def _latent(self) -> tuple[Any, Array] | None:
        """The latent model and its theta, for a method that has one."""
        if not isinstance(self.problem.method, LatentMethod):
            return None
        model = self.problem.method.latent_model(self.problem.space, self.rule)
        return model, model.theta_of(self.rule)

    @cached_property
    def _units(self) -> Array:
        """Each item's unit in the latent model."""
        space = self.problem.space
        return space.owners if isinstance(space, PanelSpace) else np.arange(len(space))

    def priors(self) -> Array | None:
        """(n, k) where covariates in the model give each member their own."""
        if not self._latent or not getattr(self.problem.method, "covariates", None):
            return None
        model, theta = self._latent
        return model.priors(self.rule.k, theta)[self._units[self.items]] if hasattr(model, "priors") else None

    def first_step(self, posteriors: Array, progress: Progress) -> FirstStep | None:
        """None if the model has no standard errors and cannot be fitted again either."""
        space, chosen = self.problem.space, np.arange(len(self.problem.space))
        if len(space) > MAX_ITEMS:
            chosen = np.sort(space.some(MAX_ITEMS, generator(_SEED, Stream.SAMPLE)))
            space = space.subset(chosen)
        rows = np.flatnonzero(np.isin(self.items, chosen))
        places = np.searchsorted(chosen, self.items[rows])
        return self._nudged(chosen, rows, places) or self._refitted(space, rows, places, posteriors, progress)

    def _nudged(self, chosen: Array, rows: Array, places: Array) -> FirstStep | None:
        """By the delta method: theta moves a little each way along a square root of its covariance."""
        if not self._latent:
            return None
        (model, theta), k = self._latent, self.rule.k
        if isinstance(self.problem.space, PanelSpace):  # a unit is a person already
            first = np.unique(self.persons, return_index=True)[1]
            members = Members(self._units[self.items[first]], self.weights[first])
        else:
            members = Members(self.items, self.weights, self.persons)
        if (sandwich := Sandwich.of(model, k, theta, members)) is None:
            return None
        units, unit_of_item = np.unique(self._units[chosen], return_inverse=True)
        some, weights = model.subset(units, model.weights[units]), self.problem.space.weights[chosen]

        def classify(move: Array) -> Chances:
            # An entry at its boundary must not cross it.
            moved = np.where(sandwich.theta > 0, np.maximum(sandwich.theta + move, 0), sandwich.theta + move)
            found = some.posteriors(k, moved)
            priors = (
                some.priors(k, moved) if hasattr(some, "priors") else (weights @ found / weights.sum())[None]
            )
            return found[places], priors if len(priors) == 1 else priors[unit_of_item[places]]

        moves = _NUDGE * _directions(sandwich)
        variants = [partial(classify, sign * move) for move in moves for sign in (1, -1)]
        return FirstStep(rows, [*variants], 1 / (_NUDGE * np.sqrt(2)))

    def _refitted(
        self, space: Space, rows: Array, places: Array, posteriors: Array, progress: Progress
    ) -> FirstStep | None:
        """By the bootstrap, which asks nothing of a method but that it can fit."""
        from scipy.optimize import linear_sum_assignment

        people = People.of(len(self.items), self.persons)
        resampler = Resampler(
            self.problem.space, self.problem.method, self.rule, self.items, self.weights, people
        )

        def chances(rule: Rule, some: Space) -> Array:
            probabilities = rule.predict_space(some).probabilities
            assert probabilities is not None
            return probabilities

        def classify(rule: Rule, sizes: Array) -> Chances:
            found = chances(rule, space)[places]
            same = linear_sum_assignment(posteriors[rows].T @ found, maximize=True)[1]
            return found[:, same], sizes[same] / sizes.sum()

        def refit(rng: np.random.Generator) -> Callable[[], Chances] | None:
            resample = resampler.draw(rng)
            if (fit := resampler.refit(resample, rng)) is None or fit.rule is None:
                return None
            return partial(classify, fit.rule, resample.space.weights @ chances(fit.rule, resample.space))

        numbers = range(resampler.affordable(REFITS))
        variants = list(filter(None, replicate(refit, numbers, _SEED, (Stream.OUTCOMES,), progress)))
        if len(variants) < MIN_REFITS:
            return None
        return FirstStep(rows, variants, np.sqrt(resampler.size / len(self.items) / (len(variants) - 1)))


def _directions(sandwich: Sandwich) -> Array:
    """(directions, size) whose products sum to theta's covariance: exactly, or if there are many, on average."""
    varies = sandwich.scales > 0
    bread = sandwich.bread / sandwich.scales[varies, None]
    eigenvalues, vectors = np.linalg.eigh(bread @ sandwich.meat @ bread.T)
    kept = eigenvalues > 1e-12 * eigenvalues[-1]
    directions = np.zeros((kept.sum(), len(varies)))
    directions[:, varies] = (vectors[:, kept] * np.sqrt(eigenvalues[kept])).T * sandwich.scales[varies]
    if len(directions) <= MAX_DIRECTIONS:
        return directions
    signs = generator(_SEED, Stream.OUTCOMES).choice([-1, 1], (MAX_DIRECTIONS, len(directions)))
    return signs @ directions / np.sqrt(MAX_DIRECTIONS)

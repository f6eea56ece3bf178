"""Simulated data with and without clusters, for calibrating the evidence. Each is f(rng, n) -> a frame."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, gammaincinv, ndtr

from benchmarks.data import frame
from clusterwise.analyses.simulation.design import Design
from clusterwise.types import Array

Rng = np.random.Generator
Draw = Callable[[Rng, int], Array]


@dataclass(frozen=True)
class Scenario:
    values: Draw
    complication: Callable[[Draw, Rng, int], pl.DataFrame] = lambda values, rng, n: frame(values(rng, n))
    data: dict[str, Any] = field(default_factory=dict)
    """The `data` options of the job."""

    def draw(self, rng: Rng, n: int) -> pl.DataFrame:
        return self.complication(self.values, rng, n)


def indicators(rng: Rng, trait: Array, count: int, reliability: float) -> Array:
    noise = rng.standard_normal((len(trait), count))
    return np.sqrt(reliability) * trait[:, None] + np.sqrt(1 - reliability) * noise


def one_factor(rng: Rng, n: int, d: int = 6, r: float = 0.5) -> Array:
    return indicators(rng, rng.standard_normal(n), d, r)


def two_factors(rng: Rng, n: int) -> Array:
    return np.hstack([indicators(rng, trait, 3, 0.6) for trait in one_factor(rng, n, 2, 0.3).T])


def rated(scores: Array, cuts: tuple[float, ...] = (-1.5, -0.5, 0.5, 1.5)) -> Array:
    return np.searchsorted(cuts, scores) + 1.0


def likert(rng: Rng, n: int) -> Array:
    return rated(one_factor(rng, n))


def floored(rng: Rng, n: int) -> Array:
    return (one_factor(rng, n) + 0.5).clip(0)


def _scale_means(rng: Rng, n: int) -> Array:
    answers = [
        rated(indicators(rng, trait, 4, 0.55), (-1.9, -1.1, -0.3, 0.7)) for trait in one_factor(rng, n).T
    ]
    return np.mean(answers, axis=2).T


def clusters(**design: Any) -> Draw:
    return lambda rng, n: Design(**{"k": 2, "separation": 4} | design).values(rng, n)[0]


def _emptied(share: float, values: Draw, rng: Rng, n: int) -> pl.DataFrame:
    drawn = values(rng, n)
    return frame(np.where(rng.random(drawn.shape) < share, np.nan, drawn))


def _skipped_by_high_scorers(values: Draw, rng: Rng, n: int) -> pl.DataFrame:
    drawn = values(rng, n)
    first = (drawn[:, :1] - drawn[:, 0].mean()) / drawn[:, 0].std()
    drawn[:, 1:][rng.random(drawn[:, 1:].shape) < expit(2 * first - 1.5)] = np.nan
    return frame(drawn)


def _randomly_weighted(values: Draw, rng: Rng, n: int) -> pl.DataFrame:
    return frame(values(rng, n)).with_columns(weight=rng.lognormal(0, 0.5, n))


def _extremes_oversampled(values: Draw, rng: Rng, n: int) -> pl.DataFrame:
    """The middle half is sampled at a fifth of the rate, which leaves a gap that only the weights fill."""
    population = values(rng, 3 * n)
    totals = population.sum(axis=1) + 1e-6 * rng.random(3 * n)
    low, high = np.quantile(totals, [0.25, 0.75])
    weights = np.where((totals > low) & (totals < high), 5.0, 1.0)
    sampled = np.flatnonzero(rng.random(3 * n) < 1 / weights)[:n]
    return frame(population[sampled]).with_columns(weight=weights[sampled])


def _repeated(waves: int, persistence: float, values: Draw, rng: Rng, n: int) -> pl.DataFrame:
    """Each wave, a person moves to a nearby row of the population or, now and then, to any row."""
    people, population = n // waves, values(rng, 4 * n)
    points = population + 1e-3 * rng.standard_normal(population.shape)
    squares, places = (points**2).sum(axis=1), [rng.integers(4 * n, size=people)]
    for _ in range(waves - 1):
        nearest = np.argpartition(squares - 2 * points[places[-1]] @ points.T, 20, axis=1)
        near = nearest[np.arange(people), rng.integers(20, size=people)]
        places.append(np.where(rng.random(people) < persistence, near, rng.integers(4 * n, size=people)))
    return frame(population[np.concatenate(places)]).with_columns(id=np.tile(np.arange(people), waves))


def _stable_traits(cut: bool, values: Draw, rng: Rng, n: int) -> pl.DataFrame:
    """Twenty rows each, with 90% of the variance between people."""
    person = np.arange(n) // 20
    scores = np.sqrt(0.9) * values(rng, person[-1] + 1)[person] + np.sqrt(0.1) * values(rng, n)
    return frame(rated(scores) if cut else scores).with_columns(id=person)


def _in_waves(values: Draw, rng: Rng, n: int) -> pl.DataFrame:
    return frame(values(rng, n)).with_columns(wave=np.arange(n) % 8)


def rankings(rng: Rng, n: int, d: int, k: int = 1) -> Array:
    """From k kinds of people, each with an order of preference of its own."""
    tastes = np.array([np.roll(np.linspace(0, 1.5 if k == 1 else 5, d), kind * d // k) for kind in range(k)])
    return (tastes[rng.integers(k, size=n)] + rng.standard_normal((n, d))).argsort().argsort() + 1.0


def _top_three(rng: Rng, n: int) -> Array:
    ranks = rankings(rng, n, 8)
    return np.where(ranks > 3, np.nan, ranks)


def _shared_points(rng: Rng, n: int) -> Array:
    points = 5 * np.round(20 * rng.dirichlet([1, 0.5, 2, 1, 0.5], n))
    points[np.arange(n), points.argmax(axis=1)] += 100 - points.sum(axis=1)
    return points


def _skipped(rng: Rng, n: int) -> Array:
    answers = np.exp(0.4 * one_factor(rng, n))
    answers[answers[:, 0] < 0.8, 3:] = 0
    return answers


def _with_codes(rng: Rng, n: int) -> Array:
    return np.column_stack([one_factor(rng, n, 4), 100 * rng.choice([1, 2, 5], n) + rng.integers(1, 7, n)])


def _heaped_sliders(rng: Rng, n: int) -> Array:
    exact = (55 + 22 * one_factor(rng, n, 4)).clip(0, 100)
    return np.where(rng.random((n, 1)) < 0.6, 25 * np.round(exact / 25), exact.round())


CLUSTER_FREE = {
    name: Scenario(values)
    for name, values in {
        "independent normal": partial(one_factor, r=0),
        "one factor": one_factor,
        "two factors": two_factors,
        "lognormal": lambda rng, n: np.exp(0.7 * one_factor(rng, n)),
        "gamma": lambda rng, n: gammaincinv(2, ndtr(one_factor(rng, n))),
        "skewed factor": lambda rng, n: indicators(rng, rng.gamma(2, np.sqrt(0.5), n), 6, 0.5),
        "t with 5 df": lambda rng, n: one_factor(rng, n) * np.sqrt(5 / rng.chisquare(5, (n, 1))),
        "Likert": likert,
        "Likert with a ceiling": lambda rng, n: rated(one_factor(rng, n), (-2.05, -1.48, -0.84, 0)),
        "scale means": _scale_means,
        "uniform cube": lambda rng, n: rng.uniform(size=(n, 6)),
        "31% zeros": floored,
        "flat trait": lambda rng, n: indicators(rng, rng.uniform(-1.73, 1.73, n), 6, 0.7),
        "12 two-valued items": lambda rng, n: (
            1.0 * (one_factor(rng, n, 12, 0.6) > np.linspace(-0.8, 0.8, 12))
        ),
    }.items()
}

QUESTIONNAIRES = {
    name: Scenario(values)
    for name, values in {
        "5 ranked items": partial(rankings, d=5),
        "top 3 of 8": _top_three,
        "100 points shared out": _shared_points,
        "skipped items coded 0": _skipped,
        "a column of codes": _with_codes,
        "sliders heaped on quarters": _heaped_sliders,
    }.items()
}
"""One population each, in answers that the questionnaire gives a shape of their own."""

CLUSTERED = {
    name: Scenario(values)
    for name, values in {
        "2 levels": clusters(pattern="level"),
        "3 levels": clusters(pattern="level", k=3),
        "2 shapes": clusters(),
        "3 shapes": clusters(k=3),
        "2 shapes under a factor": clusters(correlation=0.5),
        "2 apart on one variable": lambda rng, n: np.hstack(
            [clusters(variables=1)(rng, n), one_factor(rng, n, 5, 0)]
        ),
        "2 levels, 85% and 15%": clusters(pattern="level", shares=[85, 15]),
        "3 shapes, Likert": clusters(k=3, likert_points=5),
        "2 shapes at separation 3": clusters(separation=3),
        "3 shapes at separation 3": clusters(k=3, separation=3),
        "2 classes on 12 two-valued items": lambda rng, n: (
            1.0 * (rng.random((n, 12)) < rng.choice([0.2, 0.8], (n, 1)))
        ),
        "3 kinds of ranking": partial(rankings, d=8, k=3),
    }.items()
}

_WEIGHTED, _BY_PERSON = {"weight": "weight"}, {"id": "id"}
_COMPLICATIONS = {
    "10% missing": (partial(_emptied, 0.1), {}),
    "40% missing": (partial(_emptied, 0.4), {}),
    "high scorers skip items": (_skipped_by_high_scorers, {}),
    "20% filled with medians": (partial(_emptied, 0.2), {"missing": "median"}),
    "random weights": (_randomly_weighted, _WEIGHTED),
    "extremes oversampled, weighted": (_extremes_oversampled, _WEIGHTED),
    "8 rows each, persistent": (partial(_repeated, 8, 0.8), _BY_PERSON),
    "standardized within 8 waves": (_in_waves, {"standardize": {"by": "wave"}}),
    "each row standardized": (Scenario.complication, {"standardize": "person"}),
}
_BASES = {"two factors": two_factors, "Likert": likert, "31% zeros": floored}

EXTENSIONS: dict[str, tuple[list[Scenario], Scenario]] = {
    name: ([Scenario(base, *how) for base in _BASES.values()], Scenario(clusters(k=3), *how))
    for name, how in _COMPLICATIONS.items()
}
"""For each: scenarios without clusters, and one with three at separation 4."""
EXTENSIONS["20 rows each, stable traits"] = (
    [Scenario(one_factor, partial(_stable_traits, cut), _BY_PERSON) for cut in (False, True)],
    Scenario(clusters(k=3), partial(_stable_traits, False), _BY_PERSON),
)
for _d in (1, 2, 30, 100):
    EXTENSIONS[f"{_d} variable{'s' * (_d > 1)}"] = (
        [Scenario(partial(one_factor, d=_d)), Scenario(lambda rng, n, d=_d: rated(one_factor(rng, n, d)))],
        Scenario(clusters(k=3, variables=_d)),
    )

"""Simulated studies for the outcomes job, with columns whose relation to the classes is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy.special import ndtri

from benchmarks.data import frame
from benchmarks.scenarios import Rng
from clusterwise.analyses.simulation.design import Design
from clusterwise.local import Run, analyze
from clusterwise.types import Array

VARIABLES = [f"x{j}" for j in range(1, 7)]
TRUE_MEANS = np.array([0.0, 1.0, 2.0])
_STRATUM_SHARE = 0.3
_STRATUM_SAMPLED = np.array([0.15, 0.4, 0.65])


def _cut(z: Array, shares: list[float]) -> Array:
    return np.digitize(z, ndtri(np.cumsum(shares)))


KINDS: dict[str, Callable[[Array], Array]] = {
    "normal": lambda z: z,
    "lognormal": np.exp,
    "5-point scale": lambda z: 1 + _cut(z, [0.05, 0.1, 0.25, 0.35]),
    "4 categories": lambda z: np.array(list("wxyz"))[_cut(z, [0.25, 0.25, 0.25])],
    "rare categories": lambda z: np.array(list("wxyz"))[_cut(z, [0.01, 0.02, 0.5])],
}
"""From a standard normal variable to a column."""


@dataclass(frozen=True)
class Study:
    """Three classes, from low to high on six variables."""

    method: str = "kmeans"
    n: int = 400
    separation: float = 4
    shares: tuple[float, ...] = (1 / 3, 1 / 3, 1 / 3)
    weighted: bool = False
    """A stratum that bears on every other column is sampled more in the higher classes, and weights undo that."""
    rows_each: int = 1
    """A person keeps their class for a while, and their other answers are part trait and part drift."""

    def draw(self, rng: Rng) -> "Drawn":
        people = self.n // self.rows_each
        classes = rng.choice(3, (people, self.rows_each), p=self.shares)
        for time in range(1, self.rows_each):
            classes[:, time] = np.where(rng.random(people) < 0.8, classes[:, time - 1], classes[:, time])
        classes = classes.ravel()
        sampled = _STRATUM_SAMPLED[classes] if self.weighted else _STRATUM_SHARE
        stratum = rng.random(self.n) < sampled
        weights = np.where(stratum, _STRATUM_SHARE / sampled, (1 - _STRATUM_SHARE) / (1 - sampled))
        rows = frame(self.answers(rng, classes)).with_columns(id=np.arange(self.n) // self.rows_each)
        if self.weighted:
            rows = rows.with_columns(weight=weights * rng.lognormal(0, 0.4, self.n))
        return Drawn(self, rng, rows, classes, stratum)

    def answers(self, rng: Rng, classes: Array) -> Array:
        centres = Design(separation=self.separation, pattern="level").centres
        values = centres[classes] + rng.standard_normal((len(classes), len(VARIABLES)))
        return np.digitize(values - centres.mean(), [-1, 0, 1]) if self.method == "lca" else values


@dataclass(frozen=True)
class Drawn:
    study: Study
    rng: Rng
    rows: pl.DataFrame
    classes: Array
    stratum: Array

    def noise(self) -> Array:
        """Of mean 0 and variance 1 in every class of the population."""
        each = self.study.rows_each
        z = self.rng.standard_normal((len(self.classes) // each, each))
        for time in range(1, each):
            z[:, time] = 0.7 * z[:, time - 1] + np.sqrt(0.51) * z[:, time]
        if each > 1:
            z = (z + self.rng.standard_normal((len(z), 1))) / np.sqrt(2)
        return _with_stratum(z.ravel(), self.stratum) if self.study.weighted else z.ravel()

    def fit(self, columns: dict[str, Array]) -> Run:
        data = {"variables": VARIABLES, "id": "id"} | ({"weight": "weight"} if self.study.weighted else {})
        spec = {"evidence": "none", "states": {"method": self.study.method, "k": 3}, "data": data}
        return analyze(self.rows.with_columns(**columns), spec)


def _with_stratum(z: Array, stratum: Array) -> Array:
    return (
        0.4 * (stratum - _STRATUM_SHARE) / np.sqrt(_STRATUM_SHARE * (1 - _STRATUM_SHARE)) + np.sqrt(0.84) * z
    )


@cache
def population(kind: str, weighted: bool) -> dict[str | None, float]:
    """The mean of a column of noise, or the share of each of its categories."""
    z = np.tile(ndtri((np.arange(100_000) + 0.5) / 100_000), 10)
    values = KINDS[kind](_with_stratum(z, np.arange(len(z)) < _STRATUM_SHARE * len(z)) if weighted else z)
    if values.dtype.kind == "U":
        return {str(category): float(np.mean(values == category)) for category in np.unique(values)}
    return {None: float(values.mean())}


STUDIES = {
    "k-means": Study(),
    "k-means, n = 90": Study(n=90),
    "k-means, a cluster of 25": Study(n=500, separation=7, shares=(0.05, 0.45, 0.5)),
    "k-means, weights": Study(weighted=True),
    "k-means, 80 people × 5 rows": Study(rows_each=5),
    "lpa, separation 2": Study("lpa", 1000, 2),
    "lpa, separation 3": Study("lpa", 400, 3),
    "lpa, weights": Study("lpa", 600, 3, weighted=True),
    "lpa, 120 people × 5 rows": Study("lpa", 600, 3, rows_each=5),
    "lca": Study("lca", 600, 3.5),
    "auto": Study("auto", 600, 3.5),
}


def outcome_data(rng: Rng, n: int, separation: float) -> pl.DataFrame:
    """Three overlapping levels; `y` has TRUE_MEANS, and `unrelated` has none."""
    classes, noise = rng.integers(3, size=n), rng.standard_normal((2, n))
    values = Study(separation=separation).answers(rng, classes)
    return frame(values).with_columns(id=np.arange(n), y=TRUE_MEANS[classes] + noise[0], unrelated=noise[1])

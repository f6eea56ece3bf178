"""Scoring rules: what a fit leaves behind, to place any item in a cluster."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.base import Distance
from clusterwise.core.panel.panel import Panel
from clusterwise.core.space import Space, panel_of
from clusterwise.types import Array, Figure, Options

NOISE = -1
_MAX_QUICK_PROTOTYPES = 100


@dataclass(frozen=True)
class Prediction:
    labels: Array
    """(n,) cluster numbers from 0, or NOISE."""
    distances: Array
    """(n,) how far each item is from its cluster's centre."""
    probabilities: Array | None = None
    """(n, k), for likelihood methods."""

    @classmethod
    def blank(cls, n: int, k: int | None = None) -> Self:
        """For n items that are not placed yet; with `k`, it has room for probabilities."""
        return cls(np.full(n, NOISE), np.full(n, np.nan), None if k is None else np.full((n, k), np.nan))

    def put(self, items: Array, found: "Prediction") -> None:
        self.labels[items], self.distances[items] = found.labels, found.distances
        if self.probabilities is not None:
            self.probabilities[items] = found.probabilities


class Rule(Options):
    needs_every_answer: ClassVar[bool] = False
    """Whether what it says of a partial item is too sure. A model then draws the missing answers."""

    @property
    def is_quick(self) -> bool:
        """Whether it can place hundreds of such draws for each item, and puts each in a cluster."""
        return True

    def distances_to(self, items: Array, labels: Array, distance: Distance) -> Array:
        """How far each item is from the cluster given for it. Only a rule that needs every answer is asked."""
        raise NotImplementedError

    @property
    @abstractmethod
    def k(self) -> int: ...

    @property
    def n_covariates(self) -> int:
        """How many columns of a space's covariates it reads."""
        return 0

    @abstractmethod
    def suits(self, n_levels: tuple[int, ...]) -> bool:
        """Whether it can place items whose variables have these numbers of categories (0 for numeric)."""

    @abstractmethod
    def predict(self, items: Array, distance: Distance) -> Prediction: ...

    def predict_space(self, space: Space) -> Prediction:
        return self.predict(space.items, space.distance)

    @abstractmethod
    def renumbered(self, new_number: Array) -> Self:
        """The same rule, with cluster c called `new_number[c]`."""


class PanelRule(Rule):
    """Takes each person's rows together."""

    def takes(self, n_covariates: int) -> bool:
        """Whether it can place people who have this many terms of covariates."""
        return True

    @abstractmethod
    def predict_panel(self, panel: Panel) -> Prediction:
        """For trajectories, one entry for each person. For states, one for each of `panel.values[panel.observed]`."""

    def predict_space(self, space: Space) -> Prediction:
        return self.predict_panel(panel_of(space))

    def predict(self, items: Array, distance: Distance) -> Prediction:
        """Each row as a person who was seen once."""
        return self.predict_panel(Panel.of(items[:, None], (0,) * items.shape[1]))


class NearestRule(Rule):
    """An item joins the cluster of its nearest prototype; of equally near ones, the first."""

    rule: Literal["nearest"] = "nearest"
    prototypes: list[list[Figure]] = Field(min_length=1)
    clusters: list[int]
    """The cluster of each prototype."""
    reach: float | None = None
    """An item farther than this from every prototype is noise."""

    needs_every_answer = True

    @property
    def is_quick(self) -> bool:
        return self.reach is None and len(self.clusters) <= _MAX_QUICK_PROTOTYPES

    def distances_to(self, items: Array, labels: Array, distance: Distance) -> Array:
        distances = np.empty(len(items))
        for cluster in np.unique(labels):
            own = labels == cluster
            distances[own] = distance.nearest(items[own], self.points[np.equal(self.clusters, cluster)])[1]
        return distances

    @classmethod
    def of(
        cls, prototypes: Array, clusters: Array | None = None, reach: float | None = None
    ) -> "NearestRule":
        numbers = np.arange(len(prototypes)) if clusters is None else clusters
        return cls(prototypes=prototypes.tolist(), clusters=numbers.tolist(), reach=reach)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len({len(prototype) for prototype in self.prototypes}) > 1:
            raise ValueError("the prototypes differ in length")
        if len(self.clusters) != len(self.prototypes) or set(self.clusters) != set(range(self.k)):
            raise ValueError("clusters needs one number for each prototype, counting from 0 with no gap")
        return self

    @property
    def k(self) -> int:
        return len(set(self.clusters))

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return len(self.prototypes[0]) == len(n_levels)

    @cached_property
    def points(self) -> Array:
        return np.array(self.prototypes, dtype=np.float64)

    def predict(self, items: Array, distance: Distance) -> Prediction:
        nearest, gaps = distance.nearest(items, self.points.astype(items.dtype))
        labels = np.array(self.clusters)[nearest]
        return Prediction(labels if self.reach is None else np.where(gaps <= self.reach, labels, NOISE), gaps)

    def renumbered(self, new_number: Array) -> Self:
        return self.model_copy(update={"clusters": new_number[self.clusters].tolist()})

"""The one shape that both stages have, once fitted."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import polars as pl

from clusterwise.core.fitting.clustering import Clustering
from clusterwise.core.fitting.problem import Problem
from clusterwise.core.fitting.results import Solution
from clusterwise.core.stages.scoring import ScoringModel
from clusterwise.types import Array

Posed = TypeVar("Posed", bound=Problem, covariant=True)


@dataclass(frozen=True)
class FittedStage(Generic[Posed]):
    problem: Posed
    clustering: Clustering

    @cached_property
    def labels(self) -> Array:
        """(n,) for the members in use."""
        return self.clustering.labels[self.problem.item_of_member]


@dataclass(frozen=True)
class StageOutput:
    """What a stage adds to a result."""

    solution: Solution
    members: pl.DataFrame
    """One row for each row or person in the input."""
    tables: dict[str, pl.DataFrame]
    model: ScoringModel
    decisions: list[str]
    warnings: list[str] = field(default_factory=list)

"""The result of a `comparison` job."""

from clusterwise.result import Result
from clusterwise.types import Figure, Record, Stage


class ComparedSolution(Record):
    candidate: str
    k: int
    sizes: list[int]
    shares: list[float]
    sketches: list[str]
    """What stands out in each cluster."""
    adjusted_rand: Figure
    """With the solution before it; null for the first."""


class Comparison(Record):
    stage: Stage
    solutions: list[ComparedSolution]
    """From the fewest clusters. In the tables, each one's clusters are numbered from 1."""


class ComparisonResult(Result):
    comparison: Comparison

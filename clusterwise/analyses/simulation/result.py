"""The result of a `simulation` job."""

from clusterwise.core.evidence_results import Estimate
from clusterwise.result import Result
from clusterwise.types import Record


class SimulatedSize(Record):
    """What the pipeline did at one sample size. A run that failed recovered nothing and raised no alarm."""

    n: int
    k_recovered: Estimate
    adjusted_rand: Estimate
    separated: Estimate | None
    """How often data with clusters got the verdict `separated`; null where none could be tested."""
    false_alarm: Estimate | None
    """How often data without clusters got it."""
    criterion_false_alarm: Estimate | None
    """How often the criterion alone preferred several clusters to one, on data without any."""
    k_shares: dict[int, float]
    null_k_shares: dict[int, float]
    failed: int
    null_failed: int


class Simulation(Record):
    summary: str
    k: int
    """The true number of clusters."""
    replicates: int
    sizes: list[SimulatedSize]
    n_for_k: int | None
    """The smallest listed n from which k is recovered at least 80% of the time."""
    n_for_verdict: int | None
    """Likewise for the verdict `separated`."""


class SimulationResult(Result):
    simulation: Simulation

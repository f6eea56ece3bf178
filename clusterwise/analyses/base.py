"""What the gateway, the workers and the command line need from any kind of job."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, HttpUrl

from clusterwise.analyses.analysis import Analysis
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.table.table import Table
from clusterwise.types import Options

Part = dict[str, Any]


@dataclass(frozen=True)
class Limits:
    memory_bytes: int = 4 * 2**30
    max_candidates: int = 2000
    max_replicates: int = 10_000


@dataclass(frozen=True)
class Inputs:
    """The dataset that a job reads; and, where it names another job, that job's spec and analysis."""

    table: Table | None = None
    source_spec: "Spec | None" = None
    source: Analysis | None = None
    later_table: Table | None = None
    """A later version of the dataset than the other job read. Its first rows are the same respondents."""


class Spec(Options):
    """A kind of job. One with `dataset_id` reads that dataset; one with `job_id`, that job and its dataset."""

    kind: str
    name: str | None = Field(None, max_length=200)
    """What the job is called in lists, and its models too."""
    seed: int = Field(0, ge=0, lt=2**32)
    webhook: HttpUrl | None = None
    """Receives the job, signed, when it ends."""

    @abstractmethod
    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        """Refuse what can be known before running, and fill in the defaults that depend on the data."""

    def n_parts(self, inputs: Inputs) -> int:
        """How many pieces other workers could take on; 0 if the job is too short to gain by it."""
        return 0

    def run_part(self, inputs: Inputs, index: int, progress: Progress = SILENT) -> Part:
        """One piece, as JSON."""
        raise IndexError(f"A {self.kind} job has no part {index}.")

    @abstractmethod
    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        """The whole job. Given the answers of `run_part`, in order, it uses them and comes out the same."""

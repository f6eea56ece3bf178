"""The one shape that a job has in polls, events and webhooks."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import ConfigDict

from clusterwise.core.evidence_results import Verdict
from clusterwise.errors import Mend
from clusterwise.types import Record

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
ACTIVE = ("queued", "running")


class Stored(Record):
    """Made from a row of the database."""

    model_config = ConfigDict(from_attributes=True)


class FieldError(Record):
    field: str
    detail: str


class Problem(Record):
    """An error, as RFC 9457 describes."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause and the mend."""
    field: str | None = None
    """The option at fault, such as `data.variables`."""
    errors: list[FieldError] | None = None
    mend: Mend | None = None


class JobSummary(Record):
    """Of the job's last stage: its trajectories, if it made any."""

    method: str
    k: int
    verdict: Verdict | None


class Job(Stored):
    id: str
    name: str | None
    kind: str
    status: Status
    progress: float
    """From 0 to 1."""
    stage: str | None
    """What the job is doing now."""
    dataset_id: str | None
    dataset_version: int | None
    spec: dict[str, Any]
    """The spec as submitted, with its defaults filled in."""
    given_spec: dict[str, Any] | None
    """The spec just as it was sent. Null for a job of release 0.1.0."""
    selection_id: str | None
    """The selection that this job fits a candidate of. It may have been deleted since."""
    summary: JobSummary | None
    """Once a job that makes clusters has succeeded."""
    error: Problem | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    def without_secrets(self) -> Self:
        """For all but full keys: a webhook's URL may hold a password."""
        given = self.given_spec and {
            name: part for name, part in self.given_spec.items() if name != "webhook"
        }
        return self.model_copy(update={"spec": self.spec | {"webhook": None}, "given_spec": given})

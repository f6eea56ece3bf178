"""The one shape that a job has in polls, events and webhooks."""

from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict

from clusterwise.types import Record

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
ACTIVE = ("queued", "running")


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


class Job(Record):
    model_config = ConfigDict(from_attributes=True)

    id: str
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
    error: Problem | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

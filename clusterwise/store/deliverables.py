"""What a job's report and workbook are made from, fetched as plain bytes so that another process can decode it."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row

from clusterwise.analyses import parse_spec
from clusterwise.analyses.deliverable import MAX_UNASKED_ROWS, Deliverable, FinishedJob
from clusterwise.intake.snapshot import Snapshot
from clusterwise.report.subject import UNREAD_TABLES
from clusterwise.store import datasets, jobs, results
from clusterwise.store.results import PackedAnalysis

PackedJob = tuple[dict[str, Any], PackedAnalysis]


@dataclass(frozen=True)
class StoredDeliverable:
    job: PackedJob
    source_spec: dict[str, Any] | None
    chapters: list[PackedJob]
    data: Snapshot | None
    name: str | None
    dataset_name: str | None
    finished_at: float

    def decode(self) -> Deliverable:
        spec, source = parse_spec(self.job[0]), parse_spec(self.source_spec) if self.source_spec else None
        return Deliverable.of(
            FinishedJob(spec, self.job[1].analysis(), source),
            [FinishedJob(parse_spec(own), packed.analysis(), spec) for own, packed in self.chapters],
            self.data.table() if self.data else None,
            self.name,
            self.dataset_name,
            datetime.fromtimestamp(self.finished_at, UTC).date(),
        )


@dataclass(frozen=True)
class DeliverableJobs:
    """The rows of the jobs that make a deliverable."""

    job: Row[Any]
    chapters: list[Row[Any]]
    dataset: Row[Any] | None

    @classmethod
    def of(cls, connection: Connection, job_id: str) -> "DeliverableJobs":
        """For a job that is a chapter of another, that other's, with this one in its place."""
        job = asked = jobs.get(connection, job_id)
        results.require_succeeded(job)
        if parse_spec(job.spec).chapter:
            job = jobs.get(connection, job.source_id)
        latest = {
            parse_spec(row.spec).chapter: row
            for row in (*jobs.finished_follow_ups(connection, job.id), asked)
        }
        dataset = datasets.get(connection, job.dataset_id) if job.dataset_id else None
        return cls(job, [row for chapter, row in latest.items() if chapter], dataset)

    @property
    def key(self) -> str:
        """It changes whenever the deliverable would."""
        parts = [(row.id, row.revision) for row in (self.job, *self.chapters)]
        return hashlib.sha256(
            repr((parts, self.job.name, self.dataset and self.dataset.name)).encode()
        ).hexdigest()[:16]

    def fetch(self, connection: Connection, all_tables: bool) -> StoredDeliverable:
        job, dataset = self.job, self.dataset
        is_small = bool(dataset and not job.source_id and dataset.n_rows <= MAX_UNASKED_ROWS)
        skipped = () if all_tables or is_small else UNREAD_TABLES
        return StoredDeliverable(
            (job.spec, results.load(connection, job.id, skipped)),
            jobs.get(connection, job.source_id).spec if job.source_id else None,
            [(row.spec, results.load(connection, row.id)) for row in self.chapters],
            datasets.snapshot(connection, job.dataset_id, job.dataset_version) if is_small else None,
            job.name,
            dataset.name if dataset else None,
            max(row.finished_at for row in (job, *self.chapters)),
        )

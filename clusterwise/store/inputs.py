"""What a job reads, fetched as plain bytes so that another process can decode it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from clusterwise.analyses import parse_spec
from clusterwise.analyses.base import Inputs
from clusterwise.store import datasets, jobs, results


@dataclass(frozen=True)
class StoredInputs:
    dataset: datasets.Snapshot | None
    source_spec: dict[str, Any] | None
    source: results.Packed | None
    later: datasets.Snapshot | None = None

    def decode(self) -> Inputs:
        return Inputs(
            self.dataset.table() if self.dataset else None,
            parse_spec(self.source_spec) if self.source_spec else None,
            self.source.analysis() if self.source else None,
            self.later.table() if self.later else None,
        )

    @property
    def newest(self) -> datasets.Snapshot | None:
        return self.later or self.dataset


def fetch(
    connection: Connection, dataset_id: str | None, version: int | None, source_id: str | None
) -> StoredInputs:
    dataset = datasets.snapshot(connection, dataset_id, version) if dataset_id else None
    if not source_id:
        return StoredInputs(dataset, None, None)
    source, packed = jobs.get(connection, source_id), results.load(connection, source_id)
    if dataset is None or dataset.version == source.dataset_version:
        return StoredInputs(dataset, source.spec, packed)
    fitted_on = datasets.snapshot(connection, source.dataset_id, source.dataset_version)
    return StoredInputs(fitted_on, source.spec, packed, later=dataset)

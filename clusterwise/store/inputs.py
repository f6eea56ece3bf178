"""What a job reads, fetched as plain bytes so that another process can decode it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from clusterwise.analyses import parse_spec
from clusterwise.analyses.base import Inputs
from clusterwise.intake.snapshot import Snapshot
from clusterwise.store import datasets, jobs, models, results, schema

_MAX_LIGHT_BYTES = 4 * 2**20
_DECODED_BYTES = select(schema.datasets.c.decoded_bytes).filter_by(id=bindparam("dataset"))


@dataclass(frozen=True)
class StoredInputs:
    dataset: Snapshot | None
    source_spec: dict[str, Any] | None
    source: results.PackedAnalysis | None
    later: Snapshot | None = None
    model: str | None = None

    def decode(self) -> Inputs:
        return Inputs(
            self.dataset.table() if self.dataset else None,
            parse_spec(self.source_spec) if self.source_spec else None,
            self.source.analysis() if self.source else None,
            self.later.table() if self.later else None,
            models.parse(self.model) if self.model else None,
        )

    @property
    def newest(self) -> Snapshot | None:
        return self.later or self.dataset


def is_light(connection: Connection, dataset_id: str | None, data: Snapshot | None) -> bool:
    """Whether the gateway can afford to decode it. 60 KB of Parquet may hold millions of rows."""
    if data is None:
        return True
    size = connection.scalar(_DECODED_BYTES, {"dataset": dataset_id})
    return size is not None and size <= _MAX_LIGHT_BYTES and not (data.posted or data.segments)


def fetch(
    connection: Connection,
    dataset_id: str | None,
    version: int | None,
    source_id: str | None,
    model_id: str | None,
) -> StoredInputs:
    dataset = datasets.snapshot(connection, dataset_id, version) if dataset_id else None
    model = models.get(connection, model_id).document if model_id else None
    # A model that holds a summary of its data stands in for its job.
    if not source_id or (model and getattr(models.parse(model), "answers", None)):
        return StoredInputs(dataset, None, None, model=model)
    source, packed = jobs.get(connection, source_id), results.load(connection, source_id)
    if dataset is None or (dataset_id, dataset.version) == (source.dataset_id, source.dataset_version):
        return StoredInputs(dataset, source.spec, packed, model=model)
    fitted_on = datasets.snapshot(connection, source.dataset_id, source.dataset_version)
    return StoredInputs(fitted_on, source.spec, packed, dataset, model)

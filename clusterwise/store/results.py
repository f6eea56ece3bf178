"""What a finished job leaves: its result, tables and models, and the reports made from them."""

import io
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic_core import from_json
from sqlalchemy import Connection, Row, bindparam, select

from clusterwise.analyses import JobResult
from clusterwise.errors import ConflictError, LimitError
from clusterwise.result import Analysis
from clusterwise.store import jobs as job_store
from clusterwise.store import models as model_store
from clusterwise.store.database import MAX_VALUE_BYTES, database, upsert
from clusterwise.store.schema import jobs, models, renderings, result_tables, results

_DOCUMENT = select(results.c.document).where(results.c.job_id == bindparam("job_id"))


def packed_tables(tables: Mapping[str, pl.DataFrame]) -> dict[str, bytes]:
    """Each as Parquet. One query writes them all, as most are so small that starting it is half the work."""
    files = {name: io.BytesIO() for name in tables}
    pl.collect_all(
        table.lazy().sink_parquet(
            files[name], compression="lz4", statistics=False, row_group_size=2**16, lazy=True
        )
        for name, table in tables.items()
    )
    if any(file.tell() > MAX_VALUE_BYTES for file in files.values()):
        raise LimitError(
            f"A table of the result is past the {MAX_VALUE_BYTES:,} bytes that can be stored. Use fewer rows."
        )
    return {name: file.getvalue() for name, file in files.items()}


class _Tables(Mapping[str, pl.DataFrame]):
    """Decodes a table when it is first used."""

    def __init__(self, parquet: dict[str, bytes]) -> None:
        self._parquet = parquet
        self._frames: dict[str, pl.DataFrame] = {}

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._frames:
            self._frames[name] = pl.read_parquet(self._parquet[name])
        return self._frames[name]

    def __contains__(self, name: object) -> bool:
        return name in self._parquet

    def __iter__(self) -> Iterator[str]:
        return iter(self._parquet)

    def __len__(self) -> int:
        return len(self._parquet)


def model_id(job_id: str, stage: str) -> str:
    return f"model_{job_id.removeprefix('job_')}_{stage}"


@dataclass(frozen=True)
class PackedAnalysis:
    """An analysis as it is stored, and as it passes between processes."""

    result: str
    tables: dict[str, bytes]
    models: dict[str, str]

    @classmethod
    def of(cls, job_id: str, analysis: Analysis) -> "PackedAnalysis":
        result = analysis.result.model_copy()
        for stage in analysis.models:
            if solution := getattr(result, stage):
                setattr(result, stage, solution.model_copy(update={"model_id": model_id(job_id, stage)}))
        return cls(
            result.model_dump_json(),
            packed_tables(analysis.tables),
            {stage: model.model_dump_json() for stage, model in analysis.models.items()},
        )

    def analysis(self) -> Analysis:
        parsed = {stage: model_store.parse(document) for stage, document in self.models.items()}
        return Analysis(JobResult.model_validate_json(self.result), _Tables(self.tables), parsed)


def _summary(result: dict[str, Any]) -> dict[str, Any] | None:
    if solution := result.get("trajectories") or result.get("states"):
        verdict = (solution["evidence"] or {}).get("verdict")
        return {"method": solution["method"], "k": solution["k"], "verdict": verdict}
    return None


def save(connection: Connection, job: Row[Any], packed: PackedAnalysis) -> None:
    job_store.update(connection, job.id, summary=_summary(from_json(packed.result)))
    connection.execute(results.insert(), {"job_id": job.id, "document": packed.result})
    if packed.tables:
        rows = [{"job_id": job.id, "name": name, "parquet": data} for name, data in packed.tables.items()]
        connection.execute(result_tables.insert(), rows)
    for stage, document in packed.models.items():
        model_store.add(
            connection, model_id(job.id, stage), job.workspace_id, document, job.id, stage, job.name
        )


def replace(connection: Connection, job: Row[Any], packed: PackedAnalysis) -> None:
    """Store a reworded analysis, unless the job has changed since the row `job` was read."""
    if changed(connection, job.id) != job.revision + 1:
        raise ConflictError("The job was changed by another request meanwhile. Send this one again.")
    connection.execute(results.update().filter_by(job_id=job.id).values(document=packed.result))
    for name, data in packed.tables.items():
        connection.execute(result_tables.update().filter_by(job_id=job.id, name=name).values(parquet=data))
    for stage, document in packed.models.items():
        model_store.rewrite(connection, model_id(job.id, stage), document)


def changed(connection: Connection, job_id: str) -> int | None:
    """Call before rewriting a job's result or tables: locks the job and drops what was rendered from it."""
    bump = jobs.update().where(jobs.c.id == job_id).values(revision=jobs.c.revision + 1)
    revision = connection.scalar(bump.returning(jobs.c.revision))
    connection.execute(renderings.delete().filter_by(job_id=job_id))
    return revision


def require_succeeded(job: Row[Any]) -> None:
    if job.status != "succeeded":
        reason = job.error["detail"] if job.error else "Only a job that has succeeded has one."
        raise ConflictError(f"Job {job.id} has no result, as its status is {job.status!r}. {reason}")


def document(connection: Connection, job_id: str) -> str:
    """The result, as JSON."""
    found = connection.scalar(_DOCUMENT, {"job_id": job_id})
    if found is None:
        require_succeeded(job_store.get(connection, job_id))
    return found


def table_names(connection: Connection, job_id: str) -> list[str]:
    return sorted(connection.scalars(select(result_tables.c.name).filter_by(job_id=job_id)))


def table(connection: Connection, job_id: str, name: str) -> bytes | None:
    return connection.scalar(select(result_tables.c.parquet).filter_by(job_id=job_id, name=name))


def load(connection: Connection, job_id: str, without: Collection[str] = ()) -> PackedAnalysis:
    """Raises ConflictError, with the reason, unless the job has succeeded. `without` names tables to skip."""
    tables = select(result_tables.c.name, result_tables.c.parquet).filter_by(job_id=job_id)
    tables = tables.where(result_tables.c.name.not_in(without))
    fitted = select(models.c.stage, models.c.document).filter_by(job_id=job_id)
    return PackedAnalysis(
        document(connection, job_id),
        {row.name: row.parquet for row in connection.execute(tables.order_by(result_tables.c.name))},
        {row.stage: row.document for row in connection.execute(fitted.order_by(models.c.stage))},
    )


def rendering(job_id: str, name: str, render: Callable[[], bytes]) -> bytes:
    """What `render` gives, kept until the job's clusters are renamed or a respondent is erased."""
    revision_of = select(jobs.c.revision).where(jobs.c.id == job_id)
    with database().read() as connection:
        kept = connection.scalar(select(renderings.c.content).filter_by(job_id=job_id, name=name))
        revision = connection.scalar(revision_of)
    if kept is not None:
        return kept
    content = render()
    with database().write() as connection:
        if connection.scalar(revision_of.with_for_update()) == revision:
            keep = upsert(connection, renderings).on_conflict_do_nothing()
            connection.execute(keep, {"job_id": job_id, "name": name, "content": content})
    return content

"""The tables. Times are seconds since 1970, and deleting a row deletes all that was derived from it."""

import secrets
import time
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class UserText(TypeDecorator[str]):
    """Text that may come from a user. PostgreSQL cannot hold the character NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("\0", "\ufffd")


def new_id(prefix: str) -> str:
    """Ids sort by age, so a list pages along its index."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def _belongs_to(name: str, table: str, **options: Any) -> Column[str]:
    return Column(name, UserText, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def _created_at(**options: Any) -> Column[float]:
    return Column("created_at", Double, nullable=False, default=time.time, **options)


workspaces = Table(
    "workspaces",
    metadata,
    Column("id", UserText, primary_key=True),
    Column("webhook_secret", Text, nullable=False),
    Column("link_secret", Text, nullable=False),
    Column("served_at", Double, nullable=False, default=0.0),
    _created_at(),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", UserText, primary_key=True),
    _belongs_to("workspace_id", "workspaces", nullable=False, index=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", UserText, nullable=False),
    Column("scope", Text, nullable=False),
    _belongs_to("dataset_id", "datasets", index=True),
    Column("model_id", UserText),  # or an alias. The key outlives either, and goes on posting
    _created_at(),
    Column("revoked_at", Double),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("outcome", JSON),
    _created_at(index=True),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", UserText, primary_key=True),
    _belongs_to("workspace_id", "workspaces", nullable=False),
    Column("name", UserText),
    Column("version", Integer, nullable=False),
    Column("n_rows", Integer, nullable=False, default=0),
    Column("decoded_bytes", BigInteger),  # of the upload, where its Parquet is small enough to deceive
    Column("ledger", Text),
    Column("hook_token", Text),
    _created_at(),
    Column("updated_at", Double, nullable=False, default=time.time, onupdate=time.time, index=True),
    Index(None, "workspace_id", "id"),
)

# The uploaded cells, and the positions of the rows that were erased from them and from `dataset_rows`.
dataset_cells = Table(
    "dataset_cells",
    metadata,
    _belongs_to("dataset_id", "datasets", primary_key=True),
    Column("erased", JSON, nullable=False),
    Column("parquet", LargeBinary, nullable=False),
)

# How the cells are read from this version on. The preview is of this version alone, and can be worked out again.
dataset_versions = Table(
    "dataset_versions",
    metadata,
    _belongs_to("dataset_id", "datasets", primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("declared", Text, nullable=False),
    Column("preview", Text),
)

# Posted cells. A version is the upload with the entries up to that version applied in order.
dataset_rows = Table(
    "dataset_rows",
    metadata,
    _belongs_to("dataset_id", "datasets", primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("key", LargeBinary),
    Column("cells", Text, nullable=False),
    Column("response", LargeBinary),
    Index(None, "dataset_id", "key"),
    Index(None, "dataset_id", "response"),
    Index(None, "dataset_id", "position"),
)

# Older entries of `dataset_rows`, compacted. Each segment holds those of one range of positions.
dataset_segments = Table(
    "dataset_segments",
    metadata,
    _belongs_to("dataset_id", "datasets", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("parquet", LargeBinary, nullable=False),
)

# Keyed hashes of the platforms' ids of erased responses, so that a redelivery is not stored.
erased_responses = Table(
    "erased_responses",
    metadata,
    _belongs_to("dataset_id", "datasets", primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
)

# Sorted pages of row keys and their positions, built when rows are first posted.
dataset_keys = Table(
    "dataset_keys",
    metadata,
    _belongs_to("dataset_id", "datasets", primary_key=True),
    Column("first_key", LargeBinary, primary_key=True),
    Column("page", LargeBinary, nullable=False),
)

_IS_PART = text("parent_id IS NOT NULL")

# A job that fans out has one child row for each part, and then one that puts the parts together.
jobs = Table(
    "jobs",
    metadata,
    Column("id", UserText, primary_key=True),
    _belongs_to("workspace_id", "workspaces", nullable=False),
    _belongs_to("dataset_id", "datasets"),
    Column("dataset_version", Integer),
    _belongs_to("source_id", "jobs", index=True),
    _belongs_to("parent_id", "jobs"),
    Column("part", Integer),
    Column("n_parts", Integer, nullable=False, default=0),
    Column("kind", Text, nullable=False),
    Column("name", UserText),
    Column("selection_id", UserText),
    Column("spec", JSON, nullable=False),
    Column("given_spec", JSON(none_as_null=True)),
    Column("summary", JSON(none_as_null=True)),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False, default=0.0),
    Column("stage", UserText),
    Column("error", JSON(none_as_null=True)),
    Column("attempt", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("worker", Text),
    Column("lease_until", Double),
    Column("served_at", Double),
    Column("revision", Integer, nullable=False, default=0),
    _created_at(),
    Column("started_at", Double),
    Column("finished_at", Double, index=True),
    # Each way of listing has an index that is in its order. The last is partial so that no listing takes it.
    Index(None, "workspace_id", "id"),
    Index(None, "status", "workspace_id", "id", "parent_id"),
    Index(None, "dataset_id", "workspace_id", "id"),
    Index(None, "parent_id", sqlite_where=_IS_PART, postgresql_where=_IS_PART),
)

results = Table(
    "results",
    metadata,
    _belongs_to("job_id", "jobs", primary_key=True),
    Column("document", Text, nullable=False),
)

result_tables = Table(
    "result_tables",
    metadata,
    _belongs_to("job_id", "jobs", primary_key=True),
    Column("name", UserText, primary_key=True),
    Column("parquet", LargeBinary, nullable=False),
)

# Reports and charts, kept once made.
renderings = Table(
    "renderings",
    metadata,
    _belongs_to("job_id", "jobs", primary_key=True),
    Column("name", UserText, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", UserText, primary_key=True),
    _belongs_to("workspace_id", "workspaces", nullable=False),
    _belongs_to("job_id", "jobs", index=True),
    Column("stage", Text),
    Column("name", UserText),
    Column("revision", Integer, nullable=False, default=0),
    _created_at(),
    Column("document", Text, nullable=False),
    Index(None, "workspace_id", "id"),
)

aliases = Table(
    "aliases",
    metadata,
    _belongs_to("workspace_id", "workspaces", primary_key=True),
    Column("name", UserText, primary_key=True),
    _belongs_to("model_id", "models", nullable=False, index=True),
    Column("updated_at", Double, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    _belongs_to("job_id", "jobs", primary_key=True),
    Column("attempts", Integer, nullable=False, default=0),
    Column("due_at", Double, index=True),
    Column("delivered_at", Double),
    Column("last_error", UserText),
)

# Running totals for the metrics, which outlive processes and deleted jobs.
tallies = Table(
    "tallies",
    metadata,
    Column("name", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("count", BigInteger, nullable=False),
    Column("total", Double, nullable=False),
)

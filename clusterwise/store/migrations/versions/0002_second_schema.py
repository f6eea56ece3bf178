"""From the schema of release 0.1.0 to that of the next."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _keys_outlive_their_models()
    _posted_rows()
    _names_and_summaries()
    _aliases()
    _datasets_keep_their_reading()


def _keys_outlive_their_models() -> None:
    with op.batch_alter_table("api_keys") as keys:
        keys.drop_constraint("fk_api_keys_model_id", type_="foreignkey")
        keys.drop_index("ix_api_keys_model_id")


def _posted_rows() -> None:
    op.add_column("dataset_rows", sa.Column("response", sa.LargeBinary(), nullable=True))
    op.drop_index("ix_dataset_rows_dataset_id_key_version", "dataset_rows")
    for column in ("key", "response", "position"):
        op.create_index(f"ix_dataset_rows_dataset_id_{column}", "dataset_rows", ["dataset_id", column])
    op.create_table(
        "dataset_segments",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("parquet", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="fk_dataset_segments_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "number", name="pk_dataset_segments"),
    )
    op.create_table(
        "erased_responses",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="fk_erased_responses_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "digest", name="pk_erased_responses"),
    )
    # The index of row keys has a new form. The next post to each dataset builds it.
    op.execute("DELETE FROM dataset_keys")
    op.execute("UPDATE datasets SET ledger = NULL")


def _names_and_summaries() -> None:
    op.add_column("datasets", sa.Column("decoded_bytes", sa.BigInteger()))
    op.add_column("models", sa.Column("name", sa.Text()))
    op.add_column("jobs", sa.Column("name", sa.Text()))
    op.add_column("jobs", sa.Column("selection_id", sa.Text()))
    op.add_column("jobs", sa.Column("given_spec", sa.JSON()))
    op.add_column("jobs", sa.Column("summary", sa.JSON()))
    _summarize_jobs()


def _aliases() -> None:
    op.create_table(
        "aliases",
        sa.Column("workspace_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_aliases_workspace_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_aliases_model_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("workspace_id", "name", name="pk_aliases"),
    )
    op.create_index("ix_aliases_model_id", "aliases", ["model_id"])


def _summarize_jobs() -> None:
    connection = op.get_bind()
    jobs = sa.table("jobs", sa.column("id"), sa.column("kind"), sa.column("summary", sa.JSON))
    results = sa.table("results", sa.column("job_id"), sa.column("document"))
    fits = sa.select(jobs.c.id, jobs.c.kind).where(jobs.c.kind.in_(["states", "trajectories"]))
    for job_id, kind in connection.execute(fits).all():
        if document := connection.scalar(sa.select(results.c.document).filter_by(job_id=job_id)):
            solution = json.loads(document)[kind]
            verdict = (solution["evidence"] or {}).get("verdict")
            summary = {"method": solution["method"], "k": solution["k"], "verdict": verdict}
            connection.execute(jobs.update().filter_by(id=job_id).values(summary=summary))


def _datasets_keep_their_reading() -> None:
    """A version with no preview is described afresh, so it is given the readings of the last one that has."""
    connection = op.get_bind()
    versions = sa.table("dataset_versions", *map(sa.column, ("dataset_id", "version", "declared", "preview")))
    keys = sa.select(versions.c.dataset_id, versions.c.version).order_by("dataset_id", "version")
    readings: dict[str, dict[str, Any]] = {}
    for dataset_id, version in connection.execute(keys).all():
        row = connection.execute(sa.select(versions).filter_by(dataset_id=dataset_id, version=version)).one()
        declared, preview = json.loads(row.declared), row.preview and json.loads(row.preview)
        if preview:
            for column in preview["columns"]:
                column["doubt"] = column["problem"] and next(
                    k for k, said in _DOUBTS.items() if said in column["problem"]
                )
            readings = {dataset_id: {c["name"]: _kept_reading(c) for c in preview["columns"] if c["levels"]}}
        chosen = {name for name, given in declared["columns"].items() if given["type"] or given["levels"]}
        kept = {name: reading for name, reading in readings.get(dataset_id, {}).items() if name not in chosen}
        declared["settled"] = kept | declared["settled"]
        values = {"declared": json.dumps(declared), "preview": preview and json.dumps(preview)}
        connection.execute(versions.update().filter_by(dataset_id=dataset_id, version=version).values(values))


_DOUBTS = {
    "stray_cells": " See row ",
    "decimal": "`decimal`",
    "date_order": "`date_order`",
    "percentages": "",
}


def _kept_reading(column: dict[str, Any]) -> dict[str, Any]:
    fields = ["name", "type", *(["levels", "codes", "aliases", "missing_values"] if column["codes"] else [])]
    return {field: column[field] for field in fields}

"""From the schema of release 0.1.0 to that of the next."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _keys_outlive_their_models()
    _posted_rows()


def _keys_outlive_their_models() -> None:
    with op.batch_alter_table("api_keys") as keys:
        keys.drop_constraint("fk_api_keys_model_id", type_="foreignkey")
        keys.create_foreign_key("fk_api_keys_model_id", "models", ["model_id"], ["id"], ondelete="SET NULL")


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

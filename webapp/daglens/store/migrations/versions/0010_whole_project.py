"""Add `is_whole_project` to `uploads` and `revisions`. It is false for existing rows, where it is not known."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for table_name in ("uploads", "revisions"):
        op.add_column(table_name, sa.Column("is_whole_project", sa.Boolean, nullable=False, server_default=sa.false()))

"""Add `default_engine` to `uploads` and `revisions`. Existing rows were stored while Dagu 2.15 was the default."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table_name in ("uploads", "revisions"):
        column = sa.Column("default_engine", sa.String(32), nullable=False, server_default="dagu-2.15")
        op.add_column(table_name, column)

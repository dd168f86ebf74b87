"""Add `config`, the project's `daglens.toml`, to `uploads` and `revisions`."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for table_name in ("uploads", "revisions"):
        op.add_column(table_name, sa.Column("config", sa.JSON))

"""Add `time_zone`, the `timezone` of `daglens.toml`, to `uploads` and `revisions`."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for table_name in ("uploads", "revisions"):
        op.add_column(table_name, sa.Column("time_zone", sa.Text))

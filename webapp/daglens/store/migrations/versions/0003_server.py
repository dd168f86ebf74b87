"""Create the `usage` table for the stored byte count, and the `credentials` table for sessions and personal tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    usage = op.create_table(
        "usage", sa.Column("bytes", sa.BigInteger), sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)
    )
    op.bulk_insert(usage, [{"id": 1, "bytes": None}])
    op.create_table(
        "credentials",
        sa.Column("fingerprint", sa.String(64), primary_key=True),
        sa.Column("person", sa.String(64), nullable=False, index=True),
        sa.Column("profile", sa.JSON, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
    )

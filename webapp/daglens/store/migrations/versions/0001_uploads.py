"""Create the `uploads` and `files` tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "uploads",
        sa.Column("key", sa.String(32), primary_key=True),
        sa.Column("owner", sa.String(64), nullable=False, index=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("version", sa.String(32), nullable=False),
        sa.Column("base", sa.Text),
        sa.Column("engine", sa.String(32)),
        sa.Column("silenced", sa.JSON, nullable=False),
        sa.Column("skipped", sa.JSON, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "files",
        sa.Column("upload", sa.String(32), sa.ForeignKey("uploads.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("original", sa.LargeBinary, nullable=False),
        sa.Column("edited", sa.LargeBinary),
    )

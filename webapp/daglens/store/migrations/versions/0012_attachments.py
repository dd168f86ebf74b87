"""Add `attachments`, the paths of the stored files that Markdown pages refer to, to `uploads` and `revisions`."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for table_name in ("uploads", "revisions"):
        op.add_column(table_name, sa.Column("attachments", sa.JSON, nullable=False, server_default="[]"))

"""Add the base file of each workflow, and for uploads the skipped files that are retained and the detection notes."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table_name in ("uploads", "revisions"):
        op.add_column(table_name, sa.Column("bases_by_file", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("uploads", sa.Column("retained", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("uploads", sa.Column("detection_notes", sa.JSON, nullable=False, server_default="{}"))

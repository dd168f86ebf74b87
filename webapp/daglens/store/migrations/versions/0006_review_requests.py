"""Add `creation_requests`, which recognizes a repeated request to create a review."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "creation_requests",
        sa.Column("fingerprint", sa.String(64), primary_key=True),
        sa.Column(
            "review", sa.String(32), sa.ForeignKey("reviews.key", ondelete="CASCADE"), nullable=False, index=True
        ),
    )

"""Add `mask_choices`, the values that an owner has chosen to mask or to show."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "mask_choices",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("upload", sa.String(32), sa.ForeignKey("uploads.key", ondelete="CASCADE"), index=True),
        sa.Column("review", sa.String(32), sa.ForeignKey("reviews.key", ondelete="CASCADE"), index=True),
        sa.Column("digest", sa.String(32), nullable=False),
        sa.Column("salt", sa.String(32), nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("is_masked", sa.Boolean, nullable=False),
    )

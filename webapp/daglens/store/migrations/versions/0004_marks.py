"""Add `participants.markings`, which counts a person's changes to their "viewed" marks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("participants", sa.Column("markings", sa.BigInteger, nullable=False, server_default="0"))

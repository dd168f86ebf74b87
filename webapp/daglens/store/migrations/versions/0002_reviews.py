"""Create the review tables."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _review(*, is_key: bool = True) -> sa.Column[str]:
    """Return a cascading foreign key to `reviews`: part of the primary key if `is_key`, or else indexed."""
    to = sa.ForeignKey("reviews.key", ondelete="CASCADE")
    return sa.Column("review", sa.String(32), to, primary_key=is_key, nullable=False, index=not is_key)


def _person() -> sa.Column[str]:
    """Return a primary key column for the fingerprint of a visitor id."""
    return sa.Column("person", sa.String(64), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "reviews",
        sa.Column("key", sa.String(32), primary_key=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("latest", sa.Integer, nullable=False),
        sa.Column("cursor", sa.BigInteger, nullable=False),
        sa.Column("embed", sa.String(32), unique=True),
        sa.Column("presenter", sa.String(64)),
        sa.Column("presented", sa.Text),
    )
    op.create_table(
        "links",
        sa.Column("token", sa.String(32), primary_key=True),
        _review(is_key=False),
        sa.Column("role", sa.String(16), nullable=False),
    )
    op.create_table(
        "members",
        _person(),
        sa.Column(
            "link", sa.String(32), sa.ForeignKey("links.token", ondelete="CASCADE"), primary_key=True, index=True
        ),
        sa.Column("opened_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "participants",
        _review(),
        _person(),
        sa.Column("name", sa.Text),
        sa.Column("seen_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "revisions",
        _review(),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("author", sa.Text),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("digests", sa.JSON, nullable=False),
        sa.Column("base", sa.Text),
        sa.Column("engine", sa.String(32)),
        sa.Column("silenced", sa.JSON, nullable=False),
        sa.Column("skipped", sa.JSON, nullable=False),
    )
    op.create_table(
        "contents",
        _review(),
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "drafts",
        sa.Column("upload", sa.String(32), sa.ForeignKey("uploads.key", ondelete="CASCADE"), primary_key=True),
        _review(is_key=False),
        sa.Column("revision", sa.Integer, nullable=False),
    )
    op.create_table(
        "threads",
        _review(),
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("place", sa.JSON, nullable=False),
        sa.Column("resolver", sa.String(64)),
    )
    op.create_table(
        "comments",
        sa.Column("review", sa.String(32), primary_key=True),
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("thread", sa.String(32), nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("person", sa.String(64), nullable=False),
        sa.Column("body", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("edited_at", sa.BigInteger),
        sa.ForeignKeyConstraint(["review", "thread"], ["threads.review", "threads.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "viewed",
        _review(),
        _person(),
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("place", sa.JSON, nullable=False),
    )
    op.create_table(
        "verdicts",
        _review(),
        _person(),
        sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
    )

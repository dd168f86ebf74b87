"""The review tables. Deleting a row of `reviews` cascades to all the others."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    false,
)

from ..schema import metadata


def _build_review_column(*, is_primary_key: bool = True) -> Column[str]:
    """Return a cascading foreign key to `reviews`: part of the primary key, or else indexed."""
    foreign_key = ForeignKey("reviews.key", ondelete="CASCADE")
    return Column(
        "review", String(32), foreign_key, primary_key=is_primary_key, nullable=False, index=not is_primary_key
    )


def _build_person_column() -> Column[str]:
    """Return a primary key column for the fingerprint of a visitor id."""
    return Column("person", String(64), primary_key=True)


#: `records.Review` describes the columns, and has its fields in the same order.
reviews = Table(
    "reviews",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("title", Text, nullable=False),
    Column("latest", Integer, nullable=False),
    Column("cursor", BigInteger, nullable=False),
    Column("embed", String(32), unique=True),
    Column("presenter", String(64)),
    Column("presented", Text),
)

#: The fingerprint of the request that created a review, if that request can be recognized when it is repeated.
creation_requests = Table(
    "creation_requests",
    metadata,
    Column("fingerprint", String(64), primary_key=True),
    _build_review_column(is_primary_key=False),
)

#: One link per review and role.
links = Table(
    "links",
    metadata,
    Column("token", String(32), primary_key=True),
    _build_review_column(is_primary_key=False),
    Column("role", String(16), nullable=False),
)

#: The links that each person has opened. Deleting a link revokes the memberships that it granted.
members = Table(
    "members",
    metadata,
    _build_person_column(),
    Column("link", String(32), ForeignKey("links.token", ondelete="CASCADE"), primary_key=True, index=True),
    Column("opened_at", BigInteger, nullable=False),
)

#: A person's state in a review, which outlives their membership. `seen_at` is the last heartbeat. `markings` counts
#: the changes to their "viewed" marks.
participants = Table(
    "participants",
    metadata,
    _build_review_column(),
    _build_person_column(),
    Column("name", Text),
    Column("seen_at", BigInteger, nullable=False),
    Column("markings", BigInteger, nullable=False, server_default="0"),
)

#: `digests` maps each file path to a `contents.digest`. The last ten columns are the same as in `uploads`.
revisions = Table(
    "revisions",
    metadata,
    _build_review_column(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("author", Text),
    Column("note", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("digests", JSON, nullable=False),
    Column("base", Text),
    Column("engine", String(32)),
    Column("default_engine", String(32), nullable=False),
    Column("silenced", JSON, nullable=False),
    Column("skipped", JSON, nullable=False),
    Column("bases_by_file", JSON, nullable=False),
    Column("time_zone", Text),
    Column("is_whole_project", Boolean, nullable=False, server_default=false()),
    Column("config", JSON),
    Column("attachments", JSON, nullable=False),
)

#: File contents by SHA-256 digest, shared by the revisions of a review.
contents = Table(
    "contents",
    metadata,
    _build_review_column(),
    Column("digest", String(64), primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

#: The uploads that are based on a revision.
drafts = Table(
    "drafts",
    metadata,
    Column("upload", String(32), ForeignKey("uploads.key", ondelete="CASCADE"), primary_key=True),
    _build_review_column(is_primary_key=False),
    Column("revision", Integer, nullable=False),
)

#: `place` is a `ThreadAnchor` as a JSON array, or `[]` for the whole review. `resolver` is null while unresolved.
threads = Table(
    "threads",
    metadata,
    _build_review_column(),
    Column("id", String(32), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("place", JSON, nullable=False),
    Column("resolver", String(64)),
)

#: `position` is the review's cursor at insertion, and orders the comments. `body` is null for a deleted comment.
comments = Table(
    "comments",
    metadata,
    Column("review", String(32), primary_key=True),
    Column("id", String(32), primary_key=True),
    Column("thread", String(32), nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("person", String(64), nullable=False),
    Column("body", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("edited_at", BigInteger),
    ForeignKeyConstraint(["review", "thread"], ["threads.review", "threads.id"], ondelete="CASCADE"),
)

#: "Viewed" marks. `place` is a `ThreadAnchor` as a JSON array, and `id` is a hash of `revision` and `place`.
viewed = Table(
    "viewed",
    metadata,
    _build_review_column(),
    _build_person_column(),
    Column("id", String(64), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("place", JSON, nullable=False),
)

#: `kind` is a `ReviewDecision` value.
verdicts = Table(
    "verdicts",
    metadata,
    _build_review_column(),
    _build_person_column(),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("kind", String(16), nullable=False),
    Column("body", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
)

"""The current tables for uploads, storage usage and credentials. Every change to a table needs a migration."""

import time

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    false,
)

metadata = MetaData()


def get_unix_time() -> int:
    """Return the current Unix time in whole seconds, the format of every time column."""
    return int(time.time())


#: `base` is the base file's path. `silenced` lists suppressed finding ids. `skipped` maps each excluded path to the
#: reason for excluding it. `retained` lists the skipped paths that have a row in `files`, which only the owner can use.
#: `attachments` lists the other paths that have one, which Markdown pages refer to.
uploads = Table(
    "uploads",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("owner", String(64), nullable=False, index=True),
    Column("title", Text, nullable=False),
    Column("version", String(32), nullable=False),
    Column("base", Text),
    Column("engine", String(32)),
    Column("default_engine", String(32), nullable=False),
    Column("silenced", JSON, nullable=False),
    Column("skipped", JSON, nullable=False),
    Column("expires_at", BigInteger, nullable=False, index=True),
    Column("bases_by_file", JSON, nullable=False),
    Column("retained", JSON, nullable=False),
    Column("detection_notes", JSON, nullable=False),
    Column("time_zone", Text),
    Column("is_whole_project", Boolean, nullable=False, server_default=false()),
    Column("config", JSON),
    Column("attachments", JSON, nullable=False),
)

#: `edited` is null until the file is edited or moved.
files = Table(
    "files",
    metadata,
    Column("upload", String(32), ForeignKey("uploads.key", ondelete="CASCADE"), primary_key=True),
    Column("path", Text, primary_key=True),
    Column("original", LargeBinary, nullable=False),
    Column("edited", LargeBinary),
)

#: A single row with the running total of stored bytes. `bytes` is null until the first full count.
usage = Table(
    "usage", metadata, Column("bytes", BigInteger), Column("id", Integer, primary_key=True, autoincrement=False)
)

#: Sessions and personal tokens. `label` is null for a session. `person` is `UserProfile.id`, and `profile` has the
#: other fields of `UserProfile`.
credentials = Table(
    "credentials",
    metadata,
    Column("fingerprint", String(64), primary_key=True),
    Column("person", String(64), nullable=False, index=True),
    Column("profile", JSON, nullable=False),
    Column("label", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

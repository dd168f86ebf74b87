"""Stores the values that the owner of an upload or a review has chosen to mask or to show, as salted digests."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    ForeignKey,
    Integer,
    String,
    Table,
    bindparam,
    delete,
    insert,
    select,
)
from sqlalchemy.exc import IntegrityError

from daglens.resolver.limits import Limit
from daglens.resolver.secrets import MaskChoice

from .database import Database
from .reviews.records import RecordNotFoundError
from .reviews.transaction import open_review_transaction
from .schema import metadata
from .tokens import REVIEW_KEY_PREFIX, generate_token
from .usage import ROW_OVERHEAD_BYTES

MASK_CHOICE_LIMIT = Limit(200, "values that the owner has masked or unmasked")

#: One of `upload` and `review` is set. The last four columns are the fields of `MaskChoice`.
mask_choices = Table(
    "mask_choices",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("upload", String(32), ForeignKey("uploads.key", ondelete="CASCADE"), index=True),
    Column("review", String(32), ForeignKey("reviews.key", ondelete="CASCADE"), index=True),
    Column("digest", String(32), nullable=False),
    Column("salt", String(32), nullable=False),
    Column("length", Integer, nullable=False),
    Column("is_masked", Boolean, nullable=False),
)
_CHOICE_COLUMNS = [mask_choices.c[name] for name in MaskChoice._fields]
_SELECTS_BY_COLUMN = {
    column: select(*_CHOICE_COLUMNS).where(mask_choices.c[column] == bindparam("key"))
    for column in ("upload", "review")
}


class MaskChoiceRepository:
    """Reads and writes choices. `key` is that of an upload or of a review."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def list_choices(self, key: str) -> frozenset[MaskChoice]:
        """Return the choices of the project `key`."""
        rows = self._database.fetch_all(_SELECTS_BY_COLUMN[_get_key_column(key)], key=key)
        return frozenset(MaskChoice(*row) for row in rows)

    def replace_choices(self, key: str, removed: Collection[MaskChoice], added: Collection[MaskChoice]) -> None:
        """Delete `removed` and insert `added` in one transaction. Raise `RecordNotFoundError` if `key` was deleted."""
        with self._open_transaction(key, ROW_OVERHEAD_BYTES * len(added)) as connection:
            is_removed = mask_choices.c.digest.in_([choice.digest for choice in removed])
            connection.execute(delete(mask_choices).where(mask_choices.c[_get_key_column(key)] == key, is_removed))
            _insert_choices(connection, key, added)

    def add_initial_choices(self, key: str, choices: Collection[MaskChoice]) -> None:
        """Insert the `choices` of the new project `key`. A review does not count as changed by this."""
        with self._database.open_transaction(added_bytes=ROW_OVERHEAD_BYTES * len(choices)) as connection:
            _insert_choices(connection, key, choices)

    @contextmanager
    def _open_transaction(self, key: str, added_bytes: int) -> Iterator[Connection]:
        """Yield a transaction. For a review, it increments the cursor, by which the choices are cached."""
        if key.startswith(REVIEW_KEY_PREFIX):
            with open_review_transaction(self._database, key, added_bytes=added_bytes) as transaction:
                yield transaction.connection
        else:
            with self._database.open_transaction(added_bytes=added_bytes) as connection:
                yield connection


def _insert_choices(connection: Connection, key: str, choices: Collection[MaskChoice]) -> None:
    rows = [{"id": generate_token(), _get_key_column(key): key, **choice._asdict()} for choice in choices]
    try:
        if rows:
            connection.execute(insert(mask_choices), rows)
    except IntegrityError:
        raise RecordNotFoundError from None


def _get_key_column(key: str) -> str:
    return "review" if key.startswith(REVIEW_KEY_PREFIX) else "upload"

"""The transaction and upsert helpers that the review repositories share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Connection, Table, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import IntegrityError

from ..database import Database
from .records import RecordNotFoundError
from .tables import reviews


class ReviewTransaction(NamedTuple):
    """An open transaction on a review, with the review's incremented cursor and its latest revision number."""

    connection: Connection
    cursor: int
    latest_revision: int


@contextmanager
def open_review_transaction(database: Database, key: str, *, added_bytes: int = 0) -> Iterator[ReviewTransaction]:
    """Yield a transaction for a change to the review `key` that other members should see.

    Incrementing the cursor locks the review's row, which serializes these transactions. Raise `RecordNotFoundError` if
    the review does not exist.
    """
    increment_cursor = (
        update(reviews)
        .where(reviews.c.key == key)
        .values(cursor=reviews.c.cursor + 1)
        .returning(reviews.c.cursor, reviews.c.latest)
    )
    with database.open_transaction(added_bytes=added_bytes) as connection:
        row = connection.execute(increment_cursor).first()
        if row is None:
            raise RecordNotFoundError
        yield ReviewTransaction(connection, row.cursor, row.latest)


def upsert_row(connection: Connection, table: Table, **values: object) -> None:
    """Insert `values` into `table`, or update the row with the same primary key.

    Raise `RecordNotFoundError` if a foreign key refers to a deleted row.
    """
    statement = _build_insert(connection, table).values(values)
    try:
        connection.execute(statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values))
    except IntegrityError:
        raise RecordNotFoundError from None


def insert_row_if_absent(connection: Connection, table: Table, **values: object) -> bool:
    """Insert `values` into `table` unless a row has the same primary key, and return whether it was inserted."""
    statement = _build_insert(connection, table).values(values).on_conflict_do_nothing()
    return connection.execute(statement.returning(*table.primary_key)).first() is not None


def _build_insert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)

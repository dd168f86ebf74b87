"""Tracks the number of stored bytes, to enforce the storage limit.

A full count reads every row, so each write only adds to a running total. A delete does not subtract from the total;
instead, the rows are recounted before a write is rejected.
"""

from sqlalchemy import JSON, Column, Connection, LargeBinary, String, Table, Text, cast, func, select, update
from sqlalchemy.sql.functions import Function

from daglens.resolver.limits import Limit

from .schema import credentials, metadata, usage

#: The approximate size of a row, excluding user-supplied content.
ROW_OVERHEAD_BYTES = 200


def add_stored_bytes(connection: Connection, byte_count: int, limit: Limit) -> None:
    """Add `byte_count` to the running total. Raise `LimitError` if it exceeds `limit` and a recount confirms that.

    Call this last in a transaction, so that writers lock the `usage` row briefly and cannot deadlock on it.
    """
    total = connection.scalar(update(usage).values(bytes=usage.c.bytes + byte_count).returning(usage.c.bytes))
    if total is None or total > limit.maximum:
        limit.check(refresh_stored_bytes(connection))


def refresh_stored_bytes(connection: Connection) -> int:
    """Recount the bytes in every table except `credentials`, then store and return the total."""
    connection.execute(update(usage).values(bytes=None))  # Takes the row lock, so uncommitted additions finish first.
    total = sum(_measure_table(connection, table) for table in metadata.tables.values() if table is not credentials)
    connection.execute(update(usage).values(bytes=total))
    return total


def _measure_table(connection: Connection, table: Table) -> int:
    """Return the total length of the string, binary and JSON values in `table`."""
    columns = [column for column in table.c if isinstance(column.type, String | LargeBinary | JSON)]
    if not columns:
        return 0
    query = select(*(func.sum(_build_length_expression(column)) for column in columns))
    return sum(column_total or 0 for column_total in connection.execute(query).one())


def _build_length_expression(column: Column[object]) -> Function[int]:
    return func.length(cast(column, Text) if isinstance(column.type, JSON) else column)

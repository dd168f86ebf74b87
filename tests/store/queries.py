"""SQL queries that several store tests use."""

from sqlalchemy import func, select


def count_rows(store, table):
    """Return the number of rows in `table`."""
    return store.database.fetch_all(select(func.count()).select_from(table))[0][0]

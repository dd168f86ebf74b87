"""The store's exceptions. No message contains the database URL or password."""


class StoreError(Exception):
    """The database cannot be used. The message gives the reason."""


class DatabaseUnavailableError(StoreError):
    """The database is down, locked or unresponsive. A later request may succeed."""


class DiskFullError(DatabaseUnavailableError):
    """A write does not fit on the database's disk, or in its quota or file size limit. Reads still work."""


class UnstorableValueError(StoreError):
    """A number or a string in the request does not fit its column."""

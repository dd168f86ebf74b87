"""Persistent storage for uploads, reviews and credentials. All SQL is in this package."""

from daglens.settings import Settings

from .credentials import CredentialRepository, UserProfile
from .database import Database
from .errors import DatabaseUnavailableError, DiskFullError, StoreError, UnstorableValueError
from .mask_choices import MaskChoiceRepository
from .reviews import ReviewStore
from .uploads import Upload, UploadRepository

__all__ = [
    "DatabaseUnavailableError",
    "DiskFullError",
    "Store",
    "StoreError",
    "UnstorableValueError",
    "Upload",
    "UserProfile",
    "connect_store",
]


class Store:
    """The repositories of one database. Create it with `connect_store`."""

    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        self.uploads = UploadRepository(self.database, settings.retention_days)
        self.reviews = ReviewStore(self.database)
        self.mask_choices = MaskChoiceRepository(self.database)
        self.credentials = CredentialRepository(self.database)

    def delete_expired(self) -> None:
        """Delete expired uploads and credentials, then recalculate the stored byte count."""
        self.uploads.delete_expired()
        self.credentials.delete_expired()
        self.database.recalculate_usage()

    def close(self) -> None:
        """Close the pooled database connections."""
        self.database.close()


def connect_store(settings: Settings) -> Store:
    """Return a store whose database is connected and migrated. Raise `StoreError` if the database cannot be used."""
    store = Store(settings)
    store.database.prepare_schema()
    return store

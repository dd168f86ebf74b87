"""Stores uploads: each file's original bytes, and the owner's edited version of it."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from daglens.inputs.bundle import Bundle
from daglens.resolver.config_file import ConfigFile

from .database import Database
from .schema import files, get_unix_time, uploads
from .tokens import DRAFT_KEY_PREFIX, REVIEW_KEY_PREFIX, compute_fingerprint, generate_key, generate_token
from .usage import ROW_OVERHEAD_BYTES

_SECONDS_PER_DAY = 86_400
_CURRENT_CONTENT = func.coalesce(files.c.edited, files.c.original)


class Upload(NamedTuple):
    """An upload's metadata.

    `key` is the unguessable part of its URL. `owner` is the fingerprint of the uploader's visitor id. `version` is a
    random token that every update replaces.
    """

    key: str
    owner: str
    title: str
    version: str
    expires_at: int

    @property
    def is_private(self) -> bool:
        """Whether only the owner may open the upload's URL."""
        return self.key.startswith(DRAFT_KEY_PREFIX)

    def is_owned_by(self, visitor_id: str | None) -> bool:
        """Return whether `visitor_id` identifies the uploader."""
        return visitor_id is not None and secrets.compare_digest(self.owner, compute_fingerprint(visitor_id))


_UPLOAD_COLUMNS = [uploads.c[name] for name in Upload._fields]
_SELECT_UNEXPIRED = select(*_UPLOAD_COLUMNS).where(uploads.c.expires_at > bindparam("now"))
_SELECT_BY_KEY = _SELECT_UNEXPIRED.where(uploads.c.key == bindparam("key"))


class UploadRepository:
    """Reads and writes uploads. An upload expires `retention_days` after its last update."""

    def __init__(self, database: Database, retention_days: int) -> None:
        self._database = database
        self._retention_seconds = retention_days * _SECONDS_PER_DAY

    def _compute_expiry_time(self) -> int:
        return get_unix_time() + self._retention_seconds

    def add(
        self, bundle: Bundle, title: str, visitor_id: str, *, is_private: bool = False, key: str | None = None
    ) -> Upload:
        """Store `bundle` as a new upload owned by `visitor_id`, under `key` or a random key.

        If a concurrent request has stored `key`, return its upload. Raise `LimitError` if storage is full.
        """
        upload = Upload(
            key=key or generate_key(DRAFT_KEY_PREFIX if is_private else ""),
            owner=compute_fingerprint(visitor_id),
            title=title,
            version=generate_token(),
            expires_at=self._compute_expiry_time(),
        )
        stored_files = _list_stored_files(bundle)
        try:
            with self._database.open_transaction(added_bytes=_estimate_stored_bytes(stored_files)) as connection:
                connection.execute(insert(uploads).values(**upload._asdict(), **_to_upload_columns(bundle)))
                _insert_files(connection, upload.key, stored_files)
        except IntegrityError:
            if existing_upload := self.find(upload.key):
                return existing_upload
            raise
        return upload

    def find(self, key: str) -> Upload | None:
        """Return the upload `key`, or None if it does not exist or has expired."""
        if key.startswith(REVIEW_KEY_PREFIX):  # Reviews share the URL space, so this saves a query per review page.
            return None
        rows = self._database.fetch_all(_SELECT_BY_KEY, key=key, now=get_unix_time())
        return Upload(*rows[0]) if rows else None

    def list_by_owner(self, visitor_id: str) -> list[Upload]:
        """Return the unexpired uploads of `visitor_id`, most recently updated first."""
        query = _SELECT_UNEXPIRED.where(uploads.c.owner == compute_fingerprint(visitor_id))
        rows = self._database.fetch_all(query.order_by(uploads.c.expires_at.desc()), now=get_unix_time())
        return [Upload(*row) for row in rows]

    def load_bundle(self, key: str, *, is_original: bool = False) -> Bundle:
        """Return the files of the upload `key`, without edits if `is_original`. A deleted upload has no files."""
        content_column = files.c.original if is_original else _CURRENT_CONTENT
        files_query = select(files.c.path, content_column.label("content")).where(files.c.upload == key)
        upload_rows = self._database.fetch_all(select(uploads).where(uploads.c.key == key))
        contents = {row.path: row.content for row in self._database.fetch_all(files_query)}
        if not upload_rows:
            return Bundle({})
        row = upload_rows[0]
        skipped_contents = {path: contents[path] for path in row.retained if path in contents}
        bundle = build_bundle_from_row(contents, row)
        bundle = replace(
            bundle, files={path: data for path, data in bundle.files.items() if path not in skipped_contents}
        )
        return replace(bundle, skipped_contents=skipped_contents, detection_notes=row.detection_notes)

    def get_edited_paths(self, key: str) -> set[str]:
        """Return the paths in the upload `key` whose content differs from the original."""
        query = select(files.c.path).where(files.c.upload == key, files.c.edited != files.c.original)
        return {row.path for row in self._database.fetch_all(query)}

    def update_bundle(self, upload: Upload, before: Bundle, after: Bundle, moved: Mapping[str, str]) -> Upload | None:
        """Replace the bundle `before` with `after`, and return `upload` with a new version and expiry time.

        Return None and store nothing if `upload.version` is stale. Changed content is stored as an edit, and the
        original is retained. `moved` maps the old path of each moved file to its new path.
        """
        updated_upload = upload._replace(version=generate_token(), expires_at=self._compute_expiry_time())
        compare_and_swap = (
            update(uploads)
            .where(uploads.c.key == upload.key, uploads.c.version == upload.version)
            .values(**updated_upload._asdict(), **_to_upload_columns(after))
        )
        old_files, new_files = _list_stored_files(before), _list_stored_files(after)
        changed_files = {path: data for path, data in new_files.items() if old_files.get(path) != data}
        with self._database.open_transaction(added_bytes=_estimate_stored_bytes(changed_files)) as connection:
            if not connection.execute(compare_and_swap).rowcount:
                return None
            _update_files(connection, upload.key, old_files, new_files, moved)
        return updated_upload

    def delete(self, key: str) -> None:
        """Securely delete the upload `key` and its files."""
        self._database.delete_securely(delete(uploads).where(uploads.c.key == key))

    def delete_expired(self) -> None:
        """Securely delete all expired uploads and their files."""
        self._database.delete_securely(delete(uploads).where(uploads.c.expires_at <= get_unix_time()))


def to_bundle_columns(bundle: Bundle) -> dict[str, object]:
    """Return the `uploads` or `revisions` column values for the settings of `bundle`."""
    return {
        "base": bundle.base,
        "bases_by_file": bundle.bases_by_file,
        "engine": bundle.engine,
        "default_engine": bundle.default_engine,
        "silenced": bundle.suppressed_ids,
        "skipped": bundle.skipped,
        "time_zone": bundle.time_zone,
        "is_whole_project": bundle.is_whole_project,
        "config": bundle.config and bundle.config._asdict(),
        "attachments": sorted(bundle.attachments.keys() - bundle.files.keys()),
    }


def _to_upload_columns(bundle: Bundle) -> dict[str, object]:
    retained_paths = list(bundle.skipped_contents)
    return {**to_bundle_columns(bundle), "retained": retained_paths, "detection_notes": bundle.detection_notes}


def _list_stored_files(bundle: Bundle) -> dict[str, bytes]:
    return bundle.all_contents


def build_bundle_from_row(contents: dict[str, bytes], row: Row[*tuple[Any, ...]]) -> Bundle:
    """Return a bundle with the files `contents` and the settings in `row`, from `uploads` or `revisions`."""
    attachments = {path: contents[path] for path in row.attachments if path in contents}
    return Bundle(
        {path: data for path, data in contents.items() if path not in attachments},
        attachments=attachments,
        base=row.base,
        bases_by_file=row.bases_by_file,
        skipped=row.skipped,
        engine=row.engine,
        default_engine=row.default_engine,
        suppressed_ids=tuple(row.silenced),
        time_zone=row.time_zone,
        is_whole_project=row.is_whole_project,
        config=ConfigFile(**row.config) if row.config else None,
    )


def _estimate_stored_bytes(contents: Mapping[str, bytes]) -> int:
    return sum(ROW_OVERHEAD_BYTES + len(path) + len(data) for path, data in contents.items())


def _insert_files(connection: Connection, key: str, contents: Mapping[str, bytes]) -> None:
    """Insert `contents` as original files of the upload `key`."""
    if contents:
        rows = [{"upload": key, "path": path, "original": data} for path, data in contents.items()]
        connection.execute(insert(files), rows)


def _update_files(
    connection: Connection, key: str, before: Mapping[str, bytes], after: Mapping[str, bytes], moved: Mapping[str, str]
) -> None:
    """Update, delete and insert the rows of the files that differ between `before` and `after`."""
    old_paths_by_new_path = {moved.get(path, path): path for path in before}
    for new_path, old_path in old_paths_by_new_path.items():
        if new_path not in after:
            connection.execute(delete(files).where(files.c.upload == key, files.c.path == old_path))
        elif new_path != old_path or after[new_path] != before[old_path]:
            statement = update(files).where(files.c.upload == key, files.c.path == old_path)
            connection.execute(statement.values(path=new_path, edited=after[new_path]))
    new_files = {path: data for path, data in after.items() if path not in old_paths_by_new_path}
    _insert_files(connection, key, new_files)

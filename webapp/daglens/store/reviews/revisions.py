"""Stores the immutable revisions of a review. File contents are deduplicated within a review by SHA-256 digest."""

from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import insert, select, update

from daglens.inputs.bundle import Bundle
from daglens.resolver.limits import Limit

from ..database import Database
from ..schema import get_unix_time
from ..uploads import build_bundle_from_row, to_bundle_columns
from .records import RecordNotFoundError, ReviewDraft
from .tables import contents, drafts, reviews, revisions
from .transaction import ReviewTransaction, open_review_transaction, upsert_row

REVISION_LIMIT = Limit(500, "revisions of one review")


class RevisionSubmission(NamedTuple):
    """The files, author name and note of a revision to be added."""

    bundle: Bundle
    author: str | None = None
    note: str = ""


class RevisionRepository:
    """Reads and writes revisions, and records which uploads are drafts of them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, key: str, submission: RevisionSubmission, parent_revision: int, draft_key: str | None = None) -> bool:
        """Add `submission` to the review `key` and return True, or return False if `parent_revision` is not the latest.

        `draft_key` is the upload that `submission` comes from. It becomes a draft of the new revision.
        """
        added_bytes = measure_submission_size(submission)
        with open_review_transaction(self._database, key, added_bytes=added_bytes) as transaction:
            if transaction.latest_revision != parent_revision:
                return False
            insert_revision(transaction, key, submission)
            if draft_key:
                upsert_row(transaction.connection, drafts, upload=draft_key, review=key, revision=parent_revision + 1)
        return True

    def load_bundle(self, key: str, number: int) -> Bundle:
        """Return the files of revision `number` of the review `key`. Raise `RecordNotFoundError` if there is none."""
        revision_query = select(revisions).where(revisions.c.review == key, revisions.c.number == number)
        revision_rows = self._database.fetch_all(revision_query)
        if not revision_rows:
            raise RecordNotFoundError
        digests_by_path = revision_rows[0].digests
        digests = set(digests_by_path.values())
        contents_query = select(contents).where(contents.c.review == key, contents.c.digest.in_(digests))
        data_by_digest = {row.digest: row.data for row in self._database.fetch_all(contents_query)}
        if not digests.issubset(data_by_digest):  # The review was deleted between the two queries.
            raise RecordNotFoundError
        files = {path: data_by_digest[digest] for path, digest in digests_by_path.items()}
        return build_bundle_from_row(files, revision_rows[0])

    def create_draft(self, upload_key: str, draft: ReviewDraft) -> None:
        """Record that the upload `upload_key` is based on the revision that `draft` names."""
        with self._database.open_transaction() as connection:
            upsert_row(connection, drafts, upload=upload_key, review=draft.review, revision=draft.revision)

    def find_draft(self, upload_key: str) -> ReviewDraft | None:
        """Return the review and revision that the upload `upload_key` is based on, or None if it is not a draft."""
        rows = self._database.fetch_all(select(drafts).where(drafts.c.upload == upload_key))
        return ReviewDraft(rows[0].review, rows[0].revision) if rows else None


def measure_submission_size(submission: RevisionSubmission) -> int:
    """Return the total size in bytes of the files in `submission`, before deduplication."""
    return sum(map(len, _list_stored_files(submission.bundle).values()))


def _list_stored_files(bundle: Bundle) -> dict[str, bytes]:
    return {**bundle.attachments, **bundle.files}


def insert_revision(transaction: ReviewTransaction, key: str, submission: RevisionSubmission) -> None:
    """Insert `submission` as the next revision of the review `key`. Raise `LimitError` above `REVISION_LIMIT`."""
    connection = transaction.connection
    number = transaction.latest_revision + 1
    REVISION_LIMIT.check(number)
    files = _list_stored_files(submission.bundle)
    digests_by_path = {path: sha256(data).hexdigest() for path, data in files.items()}
    stored_digests = set(connection.scalars(select(contents.c.digest).where(contents.c.review == key)))
    new_contents = {digest: files[path] for path, digest in digests_by_path.items() if digest not in stored_digests}
    if new_contents:
        rows = [{"review": key, "digest": digest, "data": data} for digest, data in new_contents.items()]
        connection.execute(insert(contents), rows)
    connection.execute(
        insert(revisions).values(
            review=key,
            number=number,
            digests=digests_by_path,
            author=submission.author,
            note=submission.note,
            created_at=get_unix_time(),
            **to_bundle_columns(submission.bundle),
        )
    )
    connection.execute(update(reviews).where(reviews.c.key == key).values(latest=number))

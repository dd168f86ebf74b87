"""Stores threads, comments, verdicts and "viewed" marks."""

from sqlalchemy import ColumnElement, Table, and_, delete, exists, func, insert, select, update

from daglens.resolver.limits import Limit

from ..database import Database
from ..schema import get_unix_time
from ..tokens import compute_fingerprint
from ..usage import ROW_OVERHEAD_BYTES
from .records import (
    ABSENT_VERSION,
    Discussion,
    EditConflictError,
    RecordNotFoundError,
    ReviewComment,
    ReviewDecision,
    ReviewMember,
    ReviewRevision,
    ReviewThread,
    ReviewVerdict,
    ThreadAnchor,
    compute_text_version,
)
from .tables import comments, participants, revisions, threads, verdicts, viewed
from .transaction import ReviewTransaction, open_review_transaction, upsert_row

COMMENT_LIMIT = Limit(5_000, "comments in one review")


class DiscussionRepository:
    """Reads and writes the discussion of a review. Callers check the member's permissions.

    A comment's id is a hash of its author, `nonce`, target and body. Resending it therefore changes nothing, and a
    different comment with the same `nonce` is added. `base_version` is the version that an edit was made from: if the
    stored text has another, the edit raises `EditConflictError`. None skips that check.

    A write raises `RecordNotFoundError` if the review has been deleted.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, key: str) -> Discussion:
        """Return the discussion of the review `key`."""
        return Discussion(
            revisions=self._fetch_revisions(key),
            threads=self._fetch_threads(key),
            verdicts=self._fetch_verdicts(key),
            display_names=self._fetch_display_names(key),  # Last, so that it covers every author fetched above.
        )

    def _fetch_revisions(self, key: str) -> list[ReviewRevision]:
        """Fetch the revisions of the review `key`, ordered by number."""
        columns = [revisions.c[name] for name in ReviewRevision._fields]
        query = select(*columns).filter_by(review=key).order_by(revisions.c.number)
        return [ReviewRevision(*row) for row in self._database.fetch_all(query)]

    def _fetch_threads(self, key: str) -> list[ReviewThread]:
        """Fetch the threads of the review `key` with their comments, ordered by comment position."""
        query = (
            select(comments, threads.c.revision, threads.c.place, threads.c.resolver)
            .join(threads)
            .where(comments.c.review == key)
            .order_by(comments.c.position)
        )
        threads_by_id: dict[str, ReviewThread] = {}
        for row in self._database.fetch_all(query):
            if row.thread not in threads_by_id:
                anchor = ThreadAnchor(*row.place) if row.place else None
                threads_by_id[row.thread] = ReviewThread(row.thread, row.revision, anchor, row.resolver, comments=[])
            comment = ReviewComment(row.id, row.person, row.body, row.created_at, row.edited_at)
            threads_by_id[row.thread].comments.append(comment)
        return list(threads_by_id.values())

    def _fetch_verdicts(self, key: str) -> list[ReviewVerdict]:
        """Fetch the verdicts of the review `key`, oldest first."""
        rows = self._database.fetch_all(select(verdicts).filter_by(review=key).order_by(verdicts.c.created_at))
        return [
            ReviewVerdict(row.person, row.revision, ReviewDecision(row.kind), row.body, row.created_at) for row in rows
        ]

    def _fetch_display_names(self, key: str) -> dict[str, str]:
        query = select(participants).where(participants.c.review == key, participants.c.name.is_not(None))
        return {row.person: row.name for row in self._database.fetch_all(query)}

    def create_thread(
        self, member: ReviewMember, revision: int, anchor: ThreadAnchor | None, body: str, nonce: str
    ) -> None:
        """Create a thread at `anchor` in `revision`, or on the whole review if `anchor` is None.

        `body` is its first comment, whose id is also the thread's id.
        """
        key = member.review.key
        thread_id = _compute_comment_id(member, nonce, (revision, anchor), body)
        with open_review_transaction(self._database, key, added_bytes=len(body)) as transaction:
            upsert_row(transaction.connection, threads, review=key, id=thread_id, revision=revision, place=anchor or ())
            _insert_comment(transaction, member, thread_id, thread_id, body)

    def add_reply(self, member: ReviewMember, thread_id: str, body: str, nonce: str) -> None:
        """Append a comment to the thread `thread_id`. Raise `RecordNotFoundError` if the thread does not exist."""
        thread_exists = select(exists().where(_match_row(threads, member, thread_id)))
        with open_review_transaction(self._database, member.review.key, added_bytes=len(body)) as transaction:
            if not transaction.connection.scalar(thread_exists):
                raise RecordNotFoundError
            _insert_comment(transaction, member, thread_id, _compute_comment_id(member, nonce, thread_id, body), body)

    def get_comment_author(self, member: ReviewMember, comment_id: str) -> str:
        """Return the fingerprint of the author of `comment_id`. Raise `RecordNotFoundError` if it is deleted."""
        rows = self._database.fetch_all(select(comments.c.person).where(_match_undeleted_comment(member, comment_id)))
        if not rows:
            raise RecordNotFoundError
        return str(rows[0].person)

    def edit_comment(self, member: ReviewMember, comment_id: str, body: str, base_version: str | None = None) -> None:
        """Replace the body of `comment_id` and set its edit time. Raise `RecordNotFoundError` if it is deleted."""
        is_comment = _match_undeleted_comment(member, comment_id)
        with open_review_transaction(self._database, member.review.key, added_bytes=len(body)) as transaction:
            connection = transaction.connection
            stored_body = connection.scalar(select(comments.c.body).where(is_comment))
            if stored_body is None:
                raise RecordNotFoundError
            if _needs_update(compute_text_version(stored_body), base_version, compute_text_version(body)):
                connection.execute(update(comments).where(is_comment).values(body=body, edited_at=get_unix_time()))

    def delete_comment(self, member: ReviewMember, comment_id: str) -> None:
        """Clear the body of `comment_id`. Delete its thread if no other comment in it has a body."""
        key = member.review.key
        clear_body = update(comments).where(_match_row(comments, member, comment_id)).values(body=None)
        with open_review_transaction(self._database, key) as transaction:
            thread_id = transaction.connection.scalar(clear_body.returning(comments.c.thread))
            has_comments = exists().where(
                comments.c.review == key, comments.c.thread == thread_id, comments.c.body.is_not(None)
            )
            transaction.connection.execute(delete(threads).where(_match_row(threads, member, thread_id), ~has_comments))

    def set_thread_resolved(self, member: ReviewMember, thread_id: str, *, is_resolved: bool) -> None:
        """Resolve `thread_id` as `member`, or reopen it. Raise `RecordNotFoundError` if it does not exist."""
        resolver = member.person if is_resolved else None
        statement = update(threads).where(_match_row(threads, member, thread_id)).values(resolver=resolver)
        with open_review_transaction(self._database, member.review.key) as transaction:
            if not transaction.connection.execute(statement).rowcount:
                raise RecordNotFoundError

    def set_verdict(
        self,
        member: ReviewMember,
        revision: int,
        decision: ReviewDecision | None,
        body: str,
        base_version: str | None = None,
    ) -> None:
        """Store the verdict of `member` on `revision`, replacing any previous one. A `decision` of None deletes it."""
        primary_key = {"review": member.review.key, "person": member.person, "revision": revision}
        with open_review_transaction(self._database, member.review.key, added_bytes=len(body)) as transaction:
            connection = transaction.connection
            stored = connection.execute(select(verdicts.c.kind, verdicts.c.body).filter_by(**primary_key)).first()
            stored_version = compute_text_version(*stored) if stored else ABSENT_VERSION
            new_version = compute_text_version(decision.value, body) if decision else ABSENT_VERSION
            if not _needs_update(stored_version, base_version, new_version):
                return
            if decision:
                upsert_row(connection, verdicts, **primary_key, kind=decision, body=body, created_at=get_unix_time())
            else:
                connection.execute(delete(verdicts).filter_by(**primary_key))

    def list_viewed(self, member: ReviewMember) -> list[tuple[int, ThreadAnchor]]:
        """Return the "viewed" marks of `member`, each as the revision in which it was set and its anchor."""
        query = select(viewed.c.revision, viewed.c.place).filter_by(review=member.review.key, person=member.person)
        return [(row.revision, ThreadAnchor(*row.place)) for row in self._database.fetch_all(query)]

    def set_viewed(self, member: ReviewMember, marks: list[tuple[int, ThreadAnchor]], *, is_viewed: bool) -> None:
        """Set or clear `marks`, given as (revision, anchor) pairs, and increment the `viewed_version` of `member`.

        The review's cursor does not advance, because only `member` sees these marks.
        """
        participant_key = {"review": member.review.key, "person": member.person}
        added_bytes = ROW_OVERHEAD_BYTES if is_viewed else 0
        with self._database.open_transaction(added_bytes=added_bytes) as connection:
            for revision, anchor in marks:
                mark_id = _compute_mark_id(revision, anchor)
                if is_viewed:
                    upsert_row(connection, viewed, **participant_key, id=mark_id, revision=revision, place=anchor)
                else:
                    connection.execute(delete(viewed).filter_by(**participant_key, id=mark_id))
            update_participant = update(participants).filter_by(**participant_key)
            connection.execute(update_participant.values(markings=participants.c.markings + 1))


def _match_row(table: Table, member: ReviewMember, row_id: str | None) -> ColumnElement[bool]:
    """Return the SQL condition for the row `row_id` of `table` in the review of `member`."""
    return and_(table.c.review == member.review.key, table.c.id == row_id)


def _match_undeleted_comment(member: ReviewMember, comment_id: str) -> ColumnElement[bool]:
    return and_(_match_row(comments, member, comment_id), comments.c.body.is_not(None))


def _compute_comment_id(member: ReviewMember, nonce: str, target: object, body: str) -> str:
    return compute_fingerprint(repr((member.person, nonce, target, body)))[:32]


def _needs_update(stored_version: str, base_version: str | None, new_version: str) -> bool:
    """Return False if the edit is stored already. Raise `EditConflictError` if it was made from another version."""
    if new_version == stored_version:
        return False
    if base_version not in (None, stored_version):
        raise EditConflictError(stored_version)
    return True


def _compute_mark_id(revision: int, anchor: ThreadAnchor) -> str:
    """Return the id of a "viewed" mark. Stored marks are deleted by this id, so the hashed string must not change."""
    return compute_fingerprint(repr((revision, *anchor)))


def _insert_comment(
    transaction: ReviewTransaction, member: ReviewMember, thread_id: str, comment_id: str, body: str
) -> None:
    """Insert `comment_id` unless it exists, even edited or deleted. Raise `LimitError` above `COMMENT_LIMIT`."""
    connection = transaction.connection
    key = member.review.key
    if connection.scalar(select(exists().where(_match_row(comments, member, comment_id)))):
        return
    comment_count = connection.execute(select(func.count()).where(comments.c.review == key)).scalar_one()
    COMMENT_LIMIT.check(comment_count + 1)
    connection.execute(
        insert(comments).values(
            review=key,
            id=comment_id,
            thread=thread_id,
            person=member.person,
            body=body,
            position=transaction.cursor,
            created_at=get_unix_time(),
        )
    )

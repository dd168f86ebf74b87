"""Stores reviews, their links and their members."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, insert, select, update

from ..database import Database
from ..schema import get_unix_time, uploads
from ..tokens import REVIEW_KEY_PREFIX, compute_fingerprint, generate_key, generate_token
from ..usage import ROW_OVERHEAD_BYTES
from .records import Review, ReviewExistsError, ReviewMember, ReviewRole
from .revisions import RevisionSubmission, insert_revision, measure_submission_size
from .tables import creation_requests, drafts, links, members, participants, reviews
from .transaction import ReviewTransaction, insert_row_if_absent, open_review_transaction, upsert_row

_SELECT_MEMBERSHIPS = (
    select(
        reviews, links.c.role, members.c.person, participants.c.name, participants.c.seen_at, participants.c.markings
    )
    .select_from(members.join(links).join(reviews).join(participants))
    .where(members.c.person == bindparam("person"), participants.c.person == members.c.person)
)
_SELECT_MEMBERSHIPS_IN_REVIEW = _SELECT_MEMBERSHIPS.where(reviews.c.key == bindparam("key"))


class ReviewAccessRepository:
    """Creates and deletes reviews, and controls who may open them.

    `key` is a review's key. `visitor_id` is the secret that identifies a visitor; only its fingerprint is stored.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        title: str,
        submissions: Sequence[RevisionSubmission],
        upload_key: str | None = None,
        request_id: str | None = None,
    ) -> dict[ReviewRole, str]:
        """Create a review with one revision per submission, and return its link token for each role.

        `upload_key` is the upload that the review is created from. It becomes a draft of the latest revision.

        A repeated call with the same secret `request_id`, `title` and `submissions` creates nothing and returns the
        same tokens. It raises `ReviewExistsError` if the review has changed, since a link may have been replaced.
        """
        key = generate_key(REVIEW_KEY_PREFIX)
        tokens = {role: generate_token() for role in ReviewRole}
        link_rows = [{"token": token, "review": key, "role": role} for role, token in tokens.items()]
        added_bytes = sum(map(measure_submission_size, submissions))
        with self._database.open_transaction(added_bytes=added_bytes) as connection:
            connection.execute(insert(reviews).values(key=key, title=title, latest=0, cursor=0))
            if request_id:
                fingerprint = _compute_request_fingerprint(request_id, title, submissions)
                if not insert_row_if_absent(connection, creation_requests, fingerprint=fingerprint, review=key):
                    connection.execute(delete(reviews).where(reviews.c.key == key))
                    return _fetch_initial_link_tokens(connection, fingerprint)
            connection.execute(insert(links), link_rows)
            for index, submission in enumerate(submissions):
                insert_revision(ReviewTransaction(connection, cursor=0, latest_revision=index), key, submission)
            if upload_key:
                upsert_row(connection, drafts, upload=upload_key, review=key, revision=len(submissions))
        return tokens

    def find_by_link_token(self, token: str) -> tuple[Review, ReviewRole] | None:
        """Return the review that the link `token` opens and the role it grants, or None if there is no such link."""
        query = select(reviews, links.c.role).join_from(links, reviews).where(links.c.token == token)
        rows = self._database.fetch_all(query)
        if not rows:
            return None
        return _build_review(rows[0]), ReviewRole(rows[0].role)

    def find_by_embed_token(self, token: str) -> Review | None:
        """Return the review whose embed token is `token`, or None."""
        rows = self._database.fetch_all(select(reviews).where(reviews.c.embed == token))
        return _build_review(rows[0]) if rows else None

    def join(self, key: str, token: str, visitor_id: str, name: str | None = None) -> None:
        """Make `visitor_id` a member of the review `key` through the link `token`.

        `name` defaults to the visitor's name in this review, then to their name in the review they last had open.
        """
        person = compute_fingerprint(visitor_id)
        previous_names = (
            select(participants.c.name)
            .where(participants.c.person == person, participants.c.name.is_not(None))
            .order_by((participants.c.review == key).desc(), participants.c.seen_at.desc())
        )
        with self._database.open_transaction(added_bytes=ROW_OVERHEAD_BYTES, is_essential=True) as connection:
            upsert_row(connection, members, person=person, link=token, opened_at=get_unix_time())
            display_name = name or connection.scalar(previous_names)
            seen_at = connection.scalar(select(participants.c.seen_at).filter_by(review=key, person=person)) or 0
            upsert_row(connection, participants, review=key, person=person, name=display_name, seen_at=seen_at)

    def find_member(self, key: str, visitor_id: str) -> ReviewMember | None:
        """Return the membership of `visitor_id` in the review `key` with their highest role, or None."""
        rows = self._database.fetch_all(_SELECT_MEMBERSHIPS_IN_REVIEW, person=compute_fingerprint(visitor_id), key=key)
        memberships = _build_memberships(rows)
        return memberships[0] if memberships else None

    def list_memberships(self, visitor_id: str) -> list[ReviewMember]:
        """Return one membership for each review that `visitor_id` can open, most recently opened first."""
        query = _SELECT_MEMBERSHIPS.order_by(members.c.opened_at.desc())
        return _build_memberships(self._database.fetch_all(query, person=compute_fingerprint(visitor_id)))

    def remove_member(self, member: ReviewMember) -> None:
        """Remove `member` from their review. Their comments and verdicts remain."""
        review_tokens = select(links.c.token).where(links.c.review == member.review.key)
        statement = delete(members).where(members.c.person == member.person, members.c.link.in_(review_tokens))
        with self._database.open_transaction() as connection:
            connection.execute(statement)

    def get_link_tokens(self, key: str) -> dict[ReviewRole, str]:
        """Return the link token of the review `key` for each role."""
        rows = self._database.fetch_all(select(links.c.role, links.c.token).where(links.c.review == key))
        return {ReviewRole(row.role): row.token for row in rows}

    def rotate_link_token(self, owner: ReviewMember, role: ReviewRole) -> None:
        """Replace the link for `role`, revoking that role from everyone who joined through it, except `owner`."""
        key = owner.review.key
        token = generate_token()
        with open_review_transaction(self._database, key) as transaction:
            connection = transaction.connection
            connection.execute(delete(links).where(links.c.review == key, links.c.role == role))
            connection.execute(insert(links).values(token=token, review=key, role=role))
            if role is ReviewRole.OWNER:
                upsert_row(connection, members, person=owner.person, link=token, opened_at=get_unix_time())

    def rename(self, key: str, title: str) -> None:
        """Set the title of the review `key`."""
        self._update_review(key, title=title)

    def set_embedding(self, key: str, *, is_enabled: bool) -> None:
        """Enable or disable the embed URL of the review `key`. Each change to enabled generates a new token."""
        if is_enabled:
            self._update_review(key, reviews.c.embed.is_(None), embed=generate_token())
        else:
            self._update_review(key, embed=None)

    def _update_review(self, key: str, *conditions: ColumnElement[bool], **values: object) -> None:
        """Set the columns `values` of the review `key` if its row satisfies `conditions`."""
        with open_review_transaction(self._database, key) as transaction:
            transaction.connection.execute(update(reviews).where(reviews.c.key == key, *conditions).values(values))

    def delete(self, key: str) -> None:
        """Securely delete the review `key`, all its rows, and the uploads that are its drafts."""
        draft_keys = select(drafts.c.upload).where(drafts.c.review == key)
        self._database.delete_securely(
            delete(uploads).where(uploads.c.key.in_(draft_keys)),
            delete(reviews).where(reviews.c.key == key),
        )


def _compute_request_fingerprint(request_id: str, title: str, submissions: Sequence[RevisionSubmission]) -> str:
    """Return a hash of `request_id` and of everything that the request stores."""
    digest = hashlib.sha256(repr((request_id, title)).encode())
    for submission in submissions:
        bundle = submission.bundle
        digest.update(repr(submission._replace(bundle=replace(bundle, files={}, skipped={}))).encode())
        for path, data in sorted(bundle.files.items()):
            digest.update(repr((path, len(data))).encode() + data)
    return digest.hexdigest()


def _fetch_initial_link_tokens(connection: Connection, fingerprint: str) -> dict[ReviewRole, str]:
    """Fetch the tokens of the review that the request `fingerprint` created, or raise `ReviewExistsError`."""
    query = (
        select(links.c.role, links.c.token)
        .select_from(creation_requests.join(reviews).join(links))
        .where(creation_requests.c.fingerprint == fingerprint, reviews.c.cursor == 0)
    )
    tokens = {ReviewRole(row.role): row.token for row in connection.execute(query)}
    if not tokens:
        raise ReviewExistsError
    return {role: tokens[role] for role in ReviewRole}


def _build_review(row: Row[*tuple[Any, ...]]) -> Review:
    """Return the review in `row`, which must start with the columns of `reviews`."""
    return Review(*row[: len(Review._fields)])


def _build_memberships(rows: Iterable[Row[*tuple[Any, ...]]]) -> list[ReviewMember]:
    """Return one membership per review in `rows`. A visitor who opened several of its links gets the highest role."""
    members_by_review: dict[str, ReviewMember] = {}
    for row in rows:
        role = ReviewRole(row.role)
        previous = members_by_review.get(row.key)
        if previous is None or role.includes_role(previous.role):
            members_by_review[row.key] = ReviewMember(
                _build_review(row), role, row.person, row.name, row.seen_at, viewed_version=row.markings
            )
    return list(members_by_review.values())

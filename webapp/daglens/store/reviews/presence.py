"""Stores a review's active users and its presenter in the database, so that any server can answer any poll."""

from collections.abc import Mapping
from contextlib import suppress
from threading import Lock

from cachetools import LRUCache, cached
from sqlalchemy import Update, bindparam, exists, select, update

from ..database import Database
from ..errors import DiskFullError
from ..schema import get_unix_time
from .records import Review, ReviewMember
from .tables import links, members, participants, reviews
from .transaction import open_review_transaction

_HEARTBEAT_INTERVAL_SECONDS = 4
_PRESENCE_TIMEOUT_SECONDS = 10
_MAX_CACHE_ENTRIES = 1_000

_HAS_VALID_LINK = exists().where(
    members.c.person == participants.c.person, members.c.link == links.c.token, links.c.review == participants.c.review
)
_SELECT_ACTIVE_USERS = (
    select(participants.c.person, participants.c.name)
    .where(participants.c.review == bindparam("key"), participants.c.seen_at > bindparam("since"), _HAS_VALID_LINK)
    .order_by(participants.c.person)
)


class PresenceRepository:
    """Reads and writes heartbeats, display names and the presenter's state."""

    def __init__(self, database: Database) -> None:
        self._database = database
        cache_decorator = cached(LRUCache(_MAX_CACHE_ENTRIES), _build_cache_key, Lock())
        self._fetch_active_users_cached = cache_decorator(self._fetch_active_users)

    def get_active_users(self, review: Review) -> Mapping[str, str | None]:
        """Return the display name, by fingerprint, of each member of `review` who has a recent heartbeat.

        Every open page polls once a second, so the result is cached for the current second and cursor.
        """
        return self._fetch_active_users_cached(review)

    def _fetch_active_users(self, review: Review) -> Mapping[str, str | None]:
        """Fetch the names, by user ID, of the users with a valid link to `review` and a recent heartbeat."""
        since = get_unix_time() - _PRESENCE_TIMEOUT_SECONDS
        rows = self._database.fetch_all(_SELECT_ACTIVE_USERS, key=review.key, since=since)
        return {row.person: row.name for row in rows}

    def record_heartbeat(self, member: ReviewMember) -> None:
        """Mark `member` as active. Write at most once per heartbeat interval."""
        elapsed_seconds = get_unix_time() - member.seen_at
        if elapsed_seconds >= _HEARTBEAT_INTERVAL_SECONDS:
            self._execute_poll_update(_build_participant_update(member).values(seen_at=get_unix_time()))
        if elapsed_seconds >= _PRESENCE_TIMEOUT_SECONDS:  # The cached result omits this member.
            self._fetch_active_users_cached.cache_clear()

    def set_name(self, member: ReviewMember, name: str) -> None:
        """Set the display name of `member` in their review."""
        with open_review_transaction(self._database, member.review.key) as transaction:
            transaction.connection.execute(_build_participant_update(member).values(name=name))

    def start_presenting(self, member: ReviewMember) -> None:
        """Make `member` the presenter, replacing any current presenter."""
        statement = update(reviews).filter_by(key=member.review.key).values(presenter=member.person, presented=None)
        self._database.execute_non_durable(statement)

    def stop_presenting(self, member: ReviewMember) -> None:
        """End the presentation, if `member` is the presenter."""
        self._database.execute_non_durable(_build_presenter_update(member).values(presenter=None, presented=None))

    def set_presented_view(self, member: ReviewMember, view: str) -> None:
        """Store `view`, a page name and query string, if `member` is the presenter."""
        self._execute_poll_update(_build_presenter_update(member).values(presented=view))

    def _execute_poll_update(self, statement: Update) -> None:
        """Execute `statement`, or skip it on a full disk, so that the poll still delivers the review's state."""
        with suppress(DiskFullError):
            self._database.execute_non_durable(statement)


def _build_cache_key(review: Review) -> tuple[str, int, int]:
    return review.key, review.cursor, get_unix_time()


def _build_participant_update(member: ReviewMember) -> Update:
    return update(participants).filter_by(review=member.review.key, person=member.person)


def _build_presenter_update(member: ReviewMember) -> Update:
    """Return an update of the review's row that matches only while `member` is the presenter."""
    return update(reviews).filter_by(key=member.review.key, presenter=member.person)

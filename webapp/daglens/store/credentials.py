"""Stores sessions and personal tokens by the fingerprints of their secrets."""

import secrets
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, func, insert, select, update

from daglens.resolver.limits import Limit

from .database import Database
from .schema import credentials, get_unix_time
from .tokens import compute_fingerprint

PERSONAL_TOKEN_LIMIT = Limit(100, "personal tokens for one person")

_MAX_SESSIONS_PER_USER = 100
#: Lets a secret scanner recognize a personal token.
_TOKEN_PREFIX = "daglens_"
_IS_TOKEN = credentials.c.label.is_not(None)
_SELECT_USER = select(credentials.c.person, credentials.c.profile).where(
    credentials.c.fingerprint == bindparam("fingerprint"),
    credentials.c.expires_at > bindparam("now"),
    credentials.c.label.is_not(None) == bindparam("is_token"),
)


class UserProfile(NamedTuple):
    """The provider's claims at the user's last sign-in. `id` never changes. `email` is empty unless it is verified.

    The field names after `id` are the JSON keys of the `credentials.profile` column: renaming one needs a migration.
    """

    id: str
    issuer: str
    name: str
    email: str
    groups: list[str]
    #: The domain that the provider vouches for, or "". None in a profile that release 0.1.0 stored.
    domain: str | None = None
    #: The Entra ID tenant that issued the ID token, and whether the user is only a guest in it.
    tenant: str = ""
    is_guest: bool = False
    #: True if `groups` is empty because the user has more than the provider sends.
    has_group_overage: bool = False


class PersonalToken(NamedTuple):
    """A personal token's metadata. The secret itself is never stored."""

    fingerprint: str
    label: str
    created_at: int
    expires_at: int


class CredentialRepository:
    """Creates, looks up and deletes sessions and personal tokens."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def find_user(self, secret: str, *, is_token: bool) -> UserProfile | None:
        """Return the user that `secret` authenticates, or None if it is unknown or expired.

        `is_token` selects the kind of credential: a session is not valid as a token, nor a token as a session.
        """
        rows = self._database.fetch_all(
            _SELECT_USER, fingerprint=compute_fingerprint(secret), is_token=is_token, now=get_unix_time()
        )
        return UserProfile(rows[0].person, **rows[0].profile) if rows else None

    def update_profile(self, user: UserProfile) -> None:
        """Store the profile of `user` in all their sessions and tokens, so a removed group is removed everywhere."""
        statement = update(credentials).filter_by(person=user.id).values(profile=_serialize_profile(user))
        with self._database.open_transaction() as connection:
            connection.execute(statement)

    def add_session(self, user: UserProfile, lifetime_seconds: int) -> str:
        """Create a session and return its secret. Delete the oldest sessions of `user` that exceed the limit."""
        excess_sessions = (
            select(credentials.c.fingerprint)
            .where(credentials.c.person == user.id, ~_IS_TOKEN)
            .order_by(credentials.c.created_at.desc())
            .offset(_MAX_SESSIONS_PER_USER - 1)
        )
        with self._database.open_transaction() as connection:
            connection.execute(delete(credentials).where(credentials.c.fingerprint.in_(excess_sessions)))
            return _insert_credential(connection, user, lifetime_seconds, label=None)

    def delete_session(self, secret: str) -> None:
        """Delete the session that `secret` authenticates, if it exists."""
        with self._database.open_transaction() as connection:
            connection.execute(delete(credentials).filter_by(fingerprint=compute_fingerprint(secret)))

    def add_token(self, user: UserProfile, lifetime_seconds: int, label: str) -> str:
        """Create a personal token and return its secret. Raise `LimitError` if `user` has too many unexpired tokens."""
        with self._database.open_transaction() as connection:
            token_count = connection.execute(select(func.count()).where(_match_active_tokens(user))).scalar_one()
            PERSONAL_TOKEN_LIMIT.check(token_count + 1)
            return _insert_credential(connection, user, lifetime_seconds, label)

    def list_tokens(self, user: UserProfile) -> list[PersonalToken]:
        """Return the unexpired personal tokens of `user`, newest first."""
        columns = [credentials.c[name] for name in PersonalToken._fields]
        query = select(*columns).where(_match_active_tokens(user)).order_by(credentials.c.created_at.desc())
        return [PersonalToken(*row) for row in self._database.fetch_all(query)]

    def revoke_token(self, user: UserProfile, token_fingerprint: str) -> None:
        """Delete the personal token with `token_fingerprint`, if it belongs to `user`."""
        statement = delete(credentials).filter_by(fingerprint=token_fingerprint).where(_match_active_tokens(user))
        with self._database.open_transaction() as connection:
            connection.execute(statement)

    def delete_expired(self) -> None:
        """Securely delete all expired sessions and tokens."""
        self._database.delete_securely(delete(credentials).where(credentials.c.expires_at <= get_unix_time()))


def _match_active_tokens(user: UserProfile) -> ColumnElement[bool]:
    """Return the SQL condition for the unexpired personal tokens of `user`."""
    return and_(credentials.c.person == user.id, _IS_TOKEN, credentials.c.expires_at > get_unix_time())


def _serialize_profile(user: UserProfile) -> dict[str, Any]:
    """Return the value of the `profile` column: every field of `user` except `id`."""
    return {name: value for name, value in user._asdict().items() if name != "id"}


def _insert_credential(connection: Connection, user: UserProfile, lifetime_seconds: int, label: str | None) -> str:
    """Insert a personal token, or a session if `label` is None, and return its secret."""
    secret = secrets.token_hex(24)
    if label is not None:
        secret = _TOKEN_PREFIX + secret
    now = get_unix_time()
    connection.execute(
        insert(credentials).values(
            fingerprint=compute_fingerprint(secret),
            person=user.id,
            profile=_serialize_profile(user),
            label=label,
            created_at=now,
            expires_at=now + lifetime_seconds,
        )
    )
    return secret

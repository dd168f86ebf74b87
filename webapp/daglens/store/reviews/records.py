"""The records that the review repositories return.

A `person`, `presenter` or `resolver` is the fingerprint of a visitor id. Times are Unix times in seconds.
"""

from enum import StrEnum
from typing import NamedTuple

from ..tokens import compute_fingerprint

#: The version of a verdict that has not been given.
ABSENT_VERSION = "absent"


class RecordNotFoundError(Exception):
    """The review, revision, thread or comment does not exist, or has been deleted."""


class EditConflictError(Exception):
    """The comment or verdict is not at the version that the edit was made from. `current_version` is its version."""

    def __init__(self, current_version: str) -> None:
        super().__init__(current_version)
        self.current_version = current_version


class ReviewExistsError(Exception):
    """An identical request has already created a review, which has changed since."""


def compute_text_version(*parts: str) -> str:
    """Return the version of a comment or a verdict with the content `parts`. Equal content has an equal version."""
    return compute_fingerprint(repr(parts))[:16]


class ReviewRole(StrEnum):
    """The role that a link grants, in ascending order of permissions."""

    VIEWER = "viewer"
    COMMENTER = "commenter"
    OWNER = "owner"

    def includes_role(self, other: "ReviewRole") -> bool:
        """Return whether this role has all the permissions of `other`."""
        roles = list(ReviewRole)
        return roles.index(self) >= roles.index(other)


class Review(NamedTuple):
    """A row of `reviews`, in column order.

    `latest` is the latest revision number. `cursor` increases with every change that other members should see. `embed`
    is the embed token, if embedding is enabled. `presented` is the page name and query string that `presenter` shows.
    """

    key: str
    title: str
    latest: int
    cursor: int
    embed: str | None
    presenter: str | None
    presented: str | None


class ReviewMember(NamedTuple):
    """A visitor who has opened a link to `review` that is still valid.

    `seen_at` is the time of their last heartbeat. `viewed_version` increases when their "viewed" marks change.
    """

    review: Review
    role: ReviewRole
    person: str
    name: str | None
    seen_at: int
    viewed_version: int


class ReviewRevision(NamedTuple):
    """A revision's metadata. `number` starts at 1, and `author` is a display name."""

    number: int
    author: str | None
    note: str
    created_at: int


class ReviewDraft(NamedTuple):
    """The review key and revision number that an upload is based on. The upload can be submitted as a new revision."""

    review: str
    revision: int


class ThreadAnchor(NamedTuple):
    """The target of a thread or a "viewed" mark.

    `workflow` is a workflow id. `step` is a step key, or "" for the workflow's settings. `field` is a panel field name,
    or "" for all fields. Anchors are stored and hashed as sequences, so the field order must not change.
    """

    workflow: str
    step: str = ""
    field: str = ""


class ReviewComment(NamedTuple):
    """A comment. `body` is None if it was deleted while other comments remain in its thread."""

    id: str
    person: str
    body: str | None
    created_at: int
    edited_at: int | None

    @property
    def version(self) -> str:
        """The version that an edit of this comment names."""
        return compute_text_version(self.body or "")


class ReviewThread(NamedTuple):
    """A thread and its comments, oldest first.

    `anchor` refers to `revision`, and is None for the whole review. `resolver` is who resolved it, or None while open.
    """

    id: str
    revision: int
    anchor: ThreadAnchor | None
    resolver: str | None
    comments: list[ReviewComment]


class ReviewDecision(StrEnum):
    """The outcome of a verdict. The values are stored in `verdicts.kind`."""

    APPROVE = "approve"
    REQUEST_CHANGES = "request-changes"


class ReviewVerdict(NamedTuple):
    """One person's decision on one revision. `body` is their comment, and may be empty."""

    person: str
    revision: int
    decision: ReviewDecision
    body: str
    created_at: int

    @property
    def version(self) -> str:
        """The version that a change of this verdict names."""
        return compute_text_version(self.decision.value, self.body)


class Discussion(NamedTuple):
    """A review's revisions, threads and verdicts, oldest first. `display_names` is keyed by fingerprint."""

    revisions: list[ReviewRevision]
    threads: list[ReviewThread]
    verdicts: list[ReviewVerdict]
    display_names: dict[str, str]

    @property
    def latest_verdicts(self) -> list[ReviewVerdict]:
        """For each person, the verdict with the highest revision number."""
        ascending_verdicts = sorted(self.verdicts, key=lambda verdict: verdict.revision)
        verdicts_by_person = {verdict.person: verdict for verdict in ascending_verdicts}
        return list(verdicts_by_person.values())

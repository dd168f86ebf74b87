"""A review's threads and "viewed" marks, as one member sees them in one revision."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from werkzeug.utils import cached_property  # Unlike that of functools in Python 3.11, it takes no class-wide lock.

from daglens.store.reviews.records import Discussion, ReviewMember, ReviewRole, ThreadAnchor
from daglens.store.tokens import compute_fingerprint

from .located_threads import LocatedThread, ThreadIndex
from .presence import ActiveUsers, fetch_active_users
from .service import ViewedMark

if TYPE_CHECKING:
    from ..projects import ProjectService

_STATE_HASH_LENGTH = 12


class ReviewContext:
    """The state of a review for `member` in `revision`, loaded on first use. It lives for one request."""

    def __init__(self, projects: "ProjectService", member: ReviewMember, revision: int) -> None:
        self._store = projects.store
        self._reviews = projects.reviews
        self.member = member
        self.review = member.review
        self.revision = revision
        self.can_comment = member.role.includes_role(ReviewRole.COMMENTER)
        self.is_owner = member.role is ReviewRole.OWNER

    @cached_property
    def discussion(self) -> Discussion:
        """The review's revisions, threads and verdicts. It is shared between requests and must not be modified."""
        return self._reviews.get_discussion(self.review)

    @cached_property
    def active_users(self) -> ActiveUsers:
        """The other members who have the review open, and who is presenting."""
        return fetch_active_users(self._store, self.member)

    @property
    def state_hash(self) -> str:
        """A hash of everything that the review bar shows. A polling page reloads the bar when it changes."""
        review, member = self.review, self.member
        bar_state = (review.title, review.latest, member.role, member.name, self.active_users._asdict())
        verdict_states = [
            (verdict.person, verdict.revision, verdict.decision, self.get_display_name(verdict.person))
            for verdict in self.discussion.verdicts
        ]
        return compute_fingerprint(repr((bar_state, verdict_states)))[:_STATE_HASH_LENGTH]

    def get_display_name(self, person: str) -> str:
        """Return the name of the member with the fingerprint `person`, or "Someone" if they have none."""
        return self.discussion.display_names.get(person, "Someone")

    @property
    def open_thread_count(self) -> int:
        """The number of unresolved threads in the whole review."""
        return sum(not thread.resolver for thread in self.discussion.threads)

    @cached_property
    def _thread_index(self) -> ThreadIndex:
        return self._reviews.get_thread_index(self.review, self.revision)

    @property
    def threads(self) -> list[LocatedThread]:
        """All threads of the review, oldest first, mapped to `revision`."""
        return self._thread_index.threads

    @property
    def threads_by_step(self) -> dict[tuple[str, str], list[LocatedThread]]:
        """The threads whose anchor exists in `revision`, keyed by workflow id and step key."""
        return self._thread_index.threads_by_step

    @cached_property
    def viewed_anchors(self) -> dict[ThreadAnchor, list[ViewedMark]]:
        """The anchors in `revision` that are unchanged since `member` marked them as viewed, with their marks."""
        if not self.can_comment:
            return {}
        marks_by_anchor = defaultdict(list)
        for marked_revision, marked_anchor in self._reviews.list_viewed_marks(self.member):
            if not marked_anchor.workflow:
                continue
            mapping = self._reviews.map_anchor(self.review, marked_anchor, marked_revision, self.revision)
            if mapping.anchor and not mapping.has_changed:
                marks_by_anchor[mapping.anchor].append((marked_revision, marked_anchor))
        return dict(marks_by_anchor)

    @cached_property
    def edit_marks(self) -> dict[str, list[ViewedMark]]:
        """The "viewed" marks that `member` set on groups of edits in any revision, by the group's fingerprint."""
        marks_by_fingerprint = defaultdict(list)
        for revision, anchor in self._reviews.list_viewed_marks(self.member):
            if not anchor.workflow:
                marks_by_fingerprint[anchor.field].append((revision, anchor))
        return dict(marks_by_fingerprint)


class CommentTarget(NamedTuple):
    """A step, or a workflow's settings, that can be commented on.

    `review_context` is for a revision in which `anchor` exists. `viewed_anchor` is the anchor of its "viewed" mark.
    """

    review_context: ReviewContext
    anchor: ThreadAnchor
    viewed_anchor: ThreadAnchor

    @property
    def threads(self) -> list[LocatedThread]:
        """The threads on the step and on any of its fields."""
        return self.review_context.threads_by_step.get((self.anchor.workflow, self.anchor.step), [])

    @property
    def is_viewed(self) -> bool:
        """Whether the member marked it as viewed and it has not changed since."""
        return self.viewed_anchor in self.review_context.viewed_anchors

"""The review operations that involve more than one store call, and the caches of review data."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from threading import Condition, Lock
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache, cached

from daglens.inputs.bundle import Bundle
from daglens.resolver.secrets import MASK, MaskPolicy
from daglens.store.reviews.records import Discussion, Review, ReviewMember, ReviewRole, ReviewThread, ThreadAnchor
from daglens.store.reviews.revisions import RevisionSubmission

from ..embed import EmbedRequest, render_embed
from ..previews import resolve_readable_files
from .anchor_mapping import AnchorMapping, compute_anchor_mapping
from .located_threads import ThreadIndex, build_thread_index

if TYPE_CHECKING:  # `ProjectService` owns a `ReviewService`, so that module imports this one.
    from ..projects import ProjectRef, ProjectService

_MAX_CACHED_DISCUSSION_CHARACTERS = 150_000_000
_MAX_CACHED_INDEX_CHARACTERS = 20_000_000
_MAX_CACHED_EMBED_CHARACTERS = 100_000_000
_MAX_CACHED_VIEWED_MARKS = 200_000
_MAX_CACHED_ANCHOR_MAPPINGS = 50_000

#: The revision number in which a step was marked as viewed, and its anchor in that revision.
ViewedMark = tuple[int, ThreadAnchor]


class RevisionResult(NamedTuple):
    """The `number` of the revision that has the submitted files. `is_new` is False if it existed already."""

    number: int
    is_new: bool


class ReviewService:
    """Review operations for one `ProjectService`. Thread-safe. The caller checks access.

    Each cache key contains a revision number, a mask policy or a change counter, so no entry needs to be invalidated.
    """

    def __init__(self, projects: "ProjectService") -> None:
        self._projects = projects
        self._repositories = projects.store.reviews
        self._read_discussion_cached = cached(
            LRUCache(_MAX_CACHED_DISCUSSION_CHARACTERS, getsizeof=_estimate_discussion_size),
            key=lambda review: (review.key, review.cursor),
            condition=Condition(),
        )(self._read_discussion)
        self._build_thread_index_cached = cached(
            LRUCache(_MAX_CACHED_INDEX_CHARACTERS, getsizeof=_estimate_index_size),
            key=lambda review, revision: (
                review.key,
                review.cursor,
                projects.masking.get_review_policy(review),
                revision,
            ),
            lock=Lock(),
        )(self._build_thread_index)
        self._list_viewed_cached = cached(
            LRUCache(_MAX_CACHED_VIEWED_MARKS, getsizeof=lambda marks: 1 + len(marks)),
            key=lambda member: (member.review.key, member.person, member.viewed_version),
            lock=Lock(),
        )(self._repositories.discussions.list_viewed)
        self._compute_anchor_mapping_cached = cached(
            LRUCache(_MAX_CACHED_ANCHOR_MAPPINGS),
            key=lambda review, *other_arguments: (
                review.key,
                projects.masking.get_review_policy(review),
                *other_arguments,
            ),
            lock=Lock(),
        )(partial(compute_anchor_mapping, projects))
        self._render_embed_cached = cached(
            LRUCache(_MAX_CACHED_EMBED_CHARACTERS, getsizeof=len),
            key=lambda revision_ref, *other_arguments: (revision_ref.key, revision_ref.version, *other_arguments),
            condition=Condition(),
        )(_render_revision_embed)

    def get_discussion(self, review: Review) -> Discussion:
        """Return the revisions, threads and verdicts of `review`, cached until `review.cursor` changes."""
        return self._read_discussion_cached(review)

    def _read_discussion(self, review: Review) -> Discussion:
        return self._repositories.discussions.read(review.key)

    def get_thread_index(self, review: Review, revision: int) -> ThreadIndex:
        """Return the threads of `review` in `revision`. The result is cached, and must not be modified."""
        return self._build_thread_index_cached(review, revision)

    def _build_thread_index(self, review: Review, revision: int) -> ThreadIndex:
        return build_thread_index(self.get_discussion(review).threads, revision, partial(self.map_anchor, review))

    def list_viewed_marks(self, member: ReviewMember) -> list[ViewedMark]:
        """Return the "viewed" marks of `member` in all revisions, cached until `member.viewed_version` changes."""
        return self._list_viewed_cached(member)

    def map_anchor(self, review: Review, anchor: ThreadAnchor, from_revision: int, to_revision: int) -> AnchorMapping:
        """Return what `anchor`, which refers to `from_revision`, corresponds to in `to_revision`, cached."""
        return self._compute_anchor_mapping_cached(review, anchor, from_revision, to_revision)

    def render_embed(self, revision_ref: "ProjectRef", embed_request: EmbedRequest) -> str:
        """Return the widget HTML or the SVG that `embed_request` asks of `revision_ref`, cached."""
        return self._render_embed_cached(revision_ref, embed_request, self._projects.masking.get_policy(revision_ref))

    def mask_link_tokens(self, key: str, text: str) -> str:
        """Return `text` with the owner and commenter link tokens of the review `key` masked.

        Every member can read what is posted in a review, so a pasted link would give viewers its role.
        """
        if not text:
            return text
        for role, token in self._repositories.access.get_link_tokens(key).items():
            if role is not ReviewRole.VIEWER:
                text = text.replace(token, MASK)
        return text

    def add_revision(
        self,
        review: Review,
        build_bundle: Callable[[Bundle], Bundle],
        *,
        author: str | None,
        note: str,
        draft_key: str | None = None,
        keeps_default_engine: bool = True,
    ) -> RevisionResult:
        """Add `build_bundle(latest_bundle)` to `review` as a revision, unless it equals the latest revision.

        If another revision is added concurrently, `build_bundle` is called again with that one. Raise `LimitError`,
        before anything is stored, if the files exceed a limit. `draft_key` is the upload that the files come from.
        If `keeps_default_engine`, the revision has the `default_engine` of the latest one, whatever was submitted.
        """
        revisions = self._repositories.revisions
        latest_number = review.latest
        while True:
            latest_bundle = revisions.load_bundle(review.key, latest_number)
            new_bundle = build_bundle(latest_bundle)
            if keeps_default_engine:
                new_bundle = replace(new_bundle, default_engine=latest_bundle.default_engine)
            if replace(new_bundle, skipped={}) == replace(latest_bundle, skipped={}):
                return RevisionResult(latest_number, is_new=False)
            project_view = resolve_readable_files(new_bundle, required_paths=frozenset(latest_bundle.files))
            submission = RevisionSubmission(project_view.bundle, author, note)
            is_added = revisions.add(review.key, submission, latest_number, draft_key)
            latest_number += 1
            if is_added:
                self._projects.cache_project_view(review.key, str(latest_number), project_view)
                return RevisionResult(latest_number, is_new=True)


def _estimate_discussion_size(discussion: Discussion) -> int:
    return _estimate_size(discussion.threads)


def _estimate_index_size(index: ThreadIndex) -> int:
    return _estimate_size(located.thread for located in index.threads)


def _estimate_size(threads: Iterable[ReviewThread]) -> int:
    """Return the characters in the comments of `threads`, plus a fixed overhead in all and for each comment."""
    comment_sizes = (500 + len(comment.body or "") for thread in threads for comment in thread.comments)
    return 10_000 + sum(comment_sizes)


def _render_revision_embed(revision_ref: "ProjectRef", embed_request: EmbedRequest, mask_policy: MaskPolicy) -> str:
    return render_embed(replace(revision_ref.read_bundle(), mask_policy=mask_policy), embed_request)

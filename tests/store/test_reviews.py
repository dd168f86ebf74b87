"""The review repositories, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from daglens.inputs.bundle import Bundle
from daglens.resolver.limits import Limit, LimitError
from daglens.store.reviews import tables
from daglens.store.reviews.records import (
    ABSENT_VERSION,
    EditConflictError,
    RecordNotFoundError,
    ReviewDecision,
    ReviewDraft,
    ReviewRole,
    ThreadAnchor,
)
from daglens.store.reviews.revisions import RevisionSubmission
from daglens.store.schema import metadata
from tests.store.queries import count_rows

FIRST_BUNDLE = Bundle(
    {"z.yaml": b"\xff\xfenot-utf-8", "b.yaml": b""},
    base="b.yaml",
    skipped={"x.md": "reason"},
    engine="dagu-2.5",
    suppressed_ids=("lost-field",),
)
SECOND_BUNDLE = replace(FIRST_BUNDLE, files={**FIRST_BUNDLE.files, "c.yaml": b"more"})


@pytest.fixture
def reviews(store):
    return store.reviews


@pytest.fixture
def link_tokens(reviews):
    """The link tokens, by role, of a new review with one revision."""
    return reviews.access.create("title", [RevisionSubmission(FIRST_BUNDLE, "author", "note")])


@pytest.fixture
def join_review(reviews, link_tokens):
    """A function that opens the link for `role` as `visitor_id` and returns the membership."""

    def join(visitor_id, role=ReviewRole.COMMENTER, name=None):
        review, _role = reviews.access.find_by_link_token(link_tokens[role])
        reviews.access.join(review.key, link_tokens[role], visitor_id, name)
        return reviews.access.find_member(review.key, visitor_id)

    return join


@pytest.fixture
def owner(join_review):
    return join_review("owner", ReviewRole.OWNER, "Owner")


def read_threads(reviews, member):
    return reviews.discussions.read(member.review.key).threads


def read_comment_bodies(reviews, member):
    """Return one list of comment bodies for each thread in the review of `member`."""
    return [[comment.body for comment in thread.comments] for thread in read_threads(reviews, member)]


def test_revisions_round_trip_and_deduplicate_file_contents(store, reviews, owner):
    key = owner.review.key
    assert reviews.revisions.add(key, RevisionSubmission(SECOND_BUNDLE), parent_revision=1)
    assert [reviews.revisions.load_bundle(key, number) for number in (1, 2)] == [FIRST_BUNDLE, SECOND_BUNDLE]
    revisions = reviews.discussions.read(key).revisions
    assert [(revision.number, revision.author, revision.note) for revision in revisions] == [
        (1, "author", "note"),
        (2, None, ""),
    ]
    assert count_rows(store, tables.contents) == 3


def test_only_one_concurrent_revision_with_the_same_parent_is_added(reviews, owner):
    def add_revision(index):
        submission = RevisionSubmission(Bundle({"a.yaml": b"%d" % index}))
        return reviews.revisions.add(owner.review.key, submission, parent_revision=1)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(add_revision, range(8)))
    assert results.count(True) == 1
    assert reviews.revisions.load_bundle(owner.review.key, 2).files == {"a.yaml": b"%d" % results.index(True)}


def test_concurrent_replies_are_all_stored_in_order(reviews, owner, join_review):
    reviews.discussions.create_thread(owner, 1, None, "first", "nonce")
    [thread] = read_threads(reviews, owner)

    def add_replies(writer_index):
        member = join_review(f"visitor {writer_index}")
        for reply_index in range(10):
            reviews.discussions.add_reply(member, thread.id, f"{writer_index} {reply_index}", str(reply_index))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_replies, range(6)))
    [bodies] = read_comment_bodies(reviews, owner)
    for writer_index in range(6):
        expected_bodies = [f"{writer_index} {reply_index}" for reply_index in range(10)]
        assert [body for body in bodies if body.startswith(f"{writer_index} ")] == expected_bodies
    assert reviews.access.find_member(owner.review.key, "owner").review.cursor == 61


def test_repeated_comment_is_stored_once_and_a_different_one_with_its_nonce_is_added(reviews, owner, join_review):
    anchor = ThreadAnchor("a.yaml", "load", "timeout_sec")
    other_member = join_review("other")
    requests = [
        (owner, 1, anchor, "first"),
        (owner, 1, anchor, "second"),
        (owner, 1, None, "first"),
        (owner, 2, anchor, "first"),
        (other_member, 1, anchor, "first"),
    ]
    for request in requests * 2:
        reviews.discussions.create_thread(*request, "nonce")
    assert [(thread.revision, thread.anchor, thread.comments[0].body) for thread in read_threads(reviews, owner)] == [
        request[1:] for request in requests
    ]
    for thread in read_threads(reviews, owner)[:2] * 2:
        reviews.discussions.add_reply(owner, thread.id, "first", "nonce")
    assert read_comment_bodies(reviews, owner)[:2] == [["first", "first"], ["second", "first"]]


def test_repeated_comment_does_not_undo_its_edit_or_deletion(reviews, owner):
    discussions = reviews.discussions
    discussions.create_thread(owner, 1, None, "question", "1")
    [thread] = read_threads(reviews, owner)
    discussions.add_reply(owner, thread.id, "answer", "2")
    question, answer = read_threads(reviews, owner)[0].comments
    discussions.edit_comment(owner, question.id, "edited", question.version)
    discussions.delete_comment(owner, answer.id)
    discussions.create_thread(owner, 1, None, "question", "1")
    discussions.add_reply(owner, thread.id, "answer", "2")
    assert read_comment_bodies(reviews, owner) == [["edited", None]]


def test_only_one_of_concurrent_edits_from_one_version_is_stored(reviews, owner):
    reviews.discussions.create_thread(owner, 1, None, "original", "1")
    [comment] = read_threads(reviews, owner)[0].comments

    def try_edit(body):
        with suppress(EditConflictError):
            reviews.discussions.edit_comment(owner, comment.id, body, comment.version)
            return body

    with ThreadPoolExecutor(6) as pool:
        [stored_body] = filter(None, pool.map(try_edit, "abcdef"))
    assert try_edit(stored_body) == stored_body
    assert read_comment_bodies(reviews, owner) == [[stored_body]]


@pytest.mark.parametrize("stale_decision", [ReviewDecision.APPROVE, None])
def test_verdict_from_a_stale_version_is_rejected(reviews, owner, stale_decision):
    for _ in range(2):
        reviews.discussions.set_verdict(owner, 1, ReviewDecision.REQUEST_CHANGES, "reason", ABSENT_VERSION)
    with pytest.raises(EditConflictError):
        reviews.discussions.set_verdict(owner, 1, stale_decision, "", ABSENT_VERSION)
    [verdict] = reviews.discussions.read(owner.review.key).verdicts
    assert verdict.body == "reason"
    reviews.discussions.set_verdict(owner, 1, None, "", verdict.version)
    assert reviews.discussions.read(owner.review.key).verdicts == []


def test_concurrent_identical_requests_create_one_review(store, reviews):
    def create_review(_index):
        return reviews.access.create("title", [RevisionSubmission(FIRST_BUNDLE)], request_id="request")

    with ThreadPoolExecutor(6) as pool:
        first_tokens, *other_tokens = pool.map(create_review, range(6))
    assert other_tokens == [first_tokens] * 5
    assert count_rows(store, tables.reviews) == 1
    assert reviews.access.create("title", [RevisionSubmission(SECOND_BUNDLE)], request_id="request") != first_tokens


def test_reopening_a_link_keeps_the_member_active(reviews, owner, join_review):
    reviews.presence.record_heartbeat(join_review("presenter"))
    assert join_review("presenter").seen_at > 0


def test_thread_is_deleted_with_its_last_comment(reviews, owner):
    discussions = reviews.discussions
    discussions.create_thread(owner, 1, None, "question", "1")
    [thread] = read_threads(reviews, owner)
    discussions.add_reply(owner, thread.id, "answer", "2")
    question, answer = read_threads(reviews, owner)[0].comments
    discussions.delete_comment(owner, question.id)
    assert read_comment_bodies(reviews, owner) == [[None, "answer"]]
    with pytest.raises(RecordNotFoundError):
        discussions.edit_comment(owner, question.id, "restored")
    discussions.delete_comment(owner, answer.id)
    assert read_comment_bodies(reviews, owner) == []
    with pytest.raises(RecordNotFoundError):
        discussions.add_reply(owner, thread.id, "after deletion", "3")


def test_comment_above_the_limit_is_rejected(reviews, owner, monkeypatch):
    monkeypatch.setattr("daglens.store.reviews.discussion.COMMENT_LIMIT", Limit(1, "comments"))
    reviews.discussions.create_thread(owner, 1, None, "accepted", "1")
    with pytest.raises(LimitError):
        reviews.discussions.create_thread(owner, 1, None, "rejected", "2")
    assert read_comment_bodies(reviews, owner) == [["accepted"]]


def test_member_has_the_highest_role_among_valid_links(reviews, owner, join_review):
    join_review("guest", ReviewRole.COMMENTER)
    assert join_review("guest", ReviewRole.VIEWER).role is ReviewRole.COMMENTER
    reviews.access.rotate_link_token(owner, ReviewRole.COMMENTER)
    assert [member.role for member in reviews.access.list_memberships("guest")] == [ReviewRole.VIEWER]
    reviews.access.rotate_link_token(owner, ReviewRole.VIEWER)
    assert reviews.access.find_member(owner.review.key, "guest") is None


def test_rotating_the_owner_link_removes_all_other_owners(reviews, link_tokens, owner, join_review):
    join_review("other", ReviewRole.OWNER)
    reviews.access.rotate_link_token(owner, ReviewRole.OWNER)
    assert reviews.access.find_by_link_token(link_tokens[ReviewRole.OWNER]) is None
    assert reviews.access.find_member(owner.review.key, "other") is None
    assert reviews.access.find_member(owner.review.key, "owner").role is ReviewRole.OWNER


def test_display_name_defaults_to_the_name_in_a_previous_review(reviews, owner):
    token = reviews.access.create("next", [RevisionSubmission(FIRST_BUNDLE)])[ReviewRole.VIEWER]
    review, _role = reviews.access.find_by_link_token(token)
    reviews.access.join(review.key, token, "owner")
    assert reviews.access.find_member(review.key, "owner").name == "Owner"


def test_active_users_need_a_recent_heartbeat_and_a_valid_link(reviews, owner, join_review, monkeypatch):
    def get_active_users():
        return reviews.presence.get_active_users(reviews.access.find_member(owner.review.key, "owner").review)

    assert get_active_users() == {}
    join_review("idle", name="Idle")
    for member in (owner, join_review("guest", ReviewRole.VIEWER)):
        reviews.presence.record_heartbeat(member)
    assert set(get_active_users().values()) == {"Owner", None}
    reviews.access.rotate_link_token(owner, ReviewRole.VIEWER)
    assert list(get_active_users().values()) == ["Owner"]
    monkeypatch.setattr("daglens.store.reviews.presence.get_unix_time", lambda: 2**40)
    assert get_active_users() == {}


def test_latest_verdict_is_the_one_on_the_highest_revision(reviews, owner):
    reviews.discussions.set_verdict(owner, 2, ReviewDecision.REQUEST_CHANGES, "")
    reviews.discussions.set_verdict(owner, 2, ReviewDecision.APPROVE, "replacement")
    reviews.discussions.set_verdict(owner, 1, ReviewDecision.REQUEST_CHANGES, "")
    [verdict] = reviews.discussions.read(owner.review.key).latest_verdicts
    assert (verdict.revision, verdict.decision, verdict.body) == (2, ReviewDecision.APPROVE, "replacement")


def test_deleting_a_review_deletes_all_its_rows(store, reviews, owner):
    key = owner.review.key
    draft_upload = store.uploads.add(FIRST_BUNDLE, "draft", "owner")
    reviews.revisions.create_draft(draft_upload.key, ReviewDraft(key, 1))
    reviews.discussions.create_thread(owner, 1, None, "comment", "1")
    reviews.discussions.set_verdict(owner, 1, ReviewDecision.APPROVE, "")
    reviews.discussions.set_viewed(owner, [(1, ThreadAnchor("a.yaml", "load"))], is_viewed=True)
    populated_tables = [table for table in metadata.sorted_tables if count_rows(store, table) and table.name != "usage"]
    assert len(populated_tables) == 13
    reviews.access.delete(key)
    assert [table.name for table in populated_tables if count_rows(store, table)] == []


def test_operations_on_a_deleted_review_raise_record_not_found(reviews, owner):
    reviews.access.delete(owner.review.key)
    with pytest.raises(RecordNotFoundError):
        reviews.discussions.create_thread(owner, 1, None, "comment", "1")
    with pytest.raises(RecordNotFoundError):
        reviews.discussions.set_viewed(owner, [(1, ThreadAnchor("a.yaml"))], is_viewed=True)
    with pytest.raises(RecordNotFoundError):
        reviews.revisions.load_bundle(owner.review.key, 1)

"""The cards of the Changes page, and marking them as viewed."""

import pytest

from tests.render.test_diff_summary import build_project
from tests.web.http_helpers import select_texts
from tests.web.review_driver import ReviewDriver, replace_in_file

NEW_FILES = build_project(variable_count=23)


@pytest.fixture
def review(app):
    driver = ReviewDriver(app, build_project(queue_count=38))
    driver.upload_revision(NEW_FILES)
    return driver


def list_viewed_states(review, query="", client=None):
    page = review.get_page(client or review.commenter, f"changes{query}")
    states = [button["aria-pressed"] == "true" for button in page.select(".cause button[name=viewed]")]
    assert select_texts(page, "#viewed-count") == [f"{sum(states)} of {len(states)} viewed"]
    return states


def test_page_has_one_card_per_group(review):
    page = review.get_page(review.viewer, "changes")
    assert select_texts(page, ".cause .summary") == [
        "51 steps and 1 inherited handler in all 51 workflows inherit them",
        "A setting of 38 workflows",
    ]
    assert [len(card.select("a.location")) for card in page.select(".cause")] == [23, 38]
    assert not page.select("button[name=viewed]")


def test_mark_is_private_and_can_be_cleared(review):
    review.post(review.commenter, "viewed-edits", card=1, viewed="yes")
    assert list_viewed_states(review) == [False, True]
    assert list_viewed_states(review, client=review.owner) == [False, False]
    review.post(review.commenter, "viewed-edits", card=1, viewed="no")
    assert list_viewed_states(review) == [False, False]


def test_mark_survives_moved_lines_but_not_a_changed_value(review):
    for index in (0, 1):
        review.post(review.commenter, "viewed-edits", card=index, viewed="yes")
    review.upload_revision(replace_in_file(NEW_FILES, "base.yaml", "env:", "# Shared\nenv:"))
    assert list_viewed_states(review, "?against=1") == [True, True]
    review.upload_revision(replace_in_file(NEW_FILES, "base.yaml", "value7", "other"))
    assert list_viewed_states(review, "?against=1") == [False, True]


def test_card_is_viewed_if_all_its_steps_are(review):
    review.upload_revision(replace_in_file(NEW_FILES, "job03.yaml", "job.sh", "task.sh"))
    review.post(review.commenter, "viewed", workflow="job03.yaml", step="main", viewed="yes")
    assert list_viewed_states(review) == [True]
    review.post(review.commenter, "viewed-edits", card=0, viewed="no")
    assert list_viewed_states(review) == [False]


@pytest.mark.parametrize(("query", "card"), [("", "2"), ("", "-1"), ("", "x"), ("?rev=1", "0")])
def test_unknown_card_is_rejected(review, query, card):
    review.post(review.commenter, f"viewed-edits{query}", status=400, card=card, viewed="yes")

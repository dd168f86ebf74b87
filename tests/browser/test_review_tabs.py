"""A review in several tabs, with lost, slow and failed requests: no text is lost, replaced or posted twice."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import expect_selected, locate_setting, open_tab, select_step
from tests.browser.review_actions import locate_comment_input, post_comment

THREADS_URL_PATTERN = re.compile(r"/threads\?")


def duplicate_tab(page):
    """Open the URL of `page` in a tab that starts with a copy of its sessionStorage, and return that tab."""
    with page.expect_popup() as popup:
        page.evaluate("void window.open(location.href)")
    popup.value.locator("#review-bar").wait_for()
    popup.value.wait_for_load_state()
    return popup.value


def drop_next_response(page, url_pattern):
    """Let the server handle the next request of `page` to `url_pattern`, but fail it in the browser."""

    def drop_response(route):
        route.fetch()
        route.abort()

    page.route(url_pattern, drop_response, times=1)


def hold_next_request(page, url_pattern):
    """Return a list that receives the route of the next request to `url_pattern`, which waits to be continued."""
    routes = []
    page.route(url_pattern, lambda route: routes.append(route), times=1)
    return routes


def locate_comments(page):
    return page.locator("#threads .comment-body")


def type_edit(page, text):
    """Open the editor of the only comment and replace its text."""
    page.locator(".comment-editor summary").click()
    page.get_by_label("Edit your comment").fill(text)


def save_edit(page):
    page.get_by_label("Edit your comment").press("Control+Enter")


def follow_owner(owner, reviewer):
    owner.get_by_role("button", name="Present").click()
    reviewer.get_by_role("button", name="Follow Owner").click()
    select_step(owner, "load_orders")
    expect_selected(reviewer, "load_orders")


def test_tab_and_its_duplicate_both_post(review_pages):
    owner, reviewer = review_pages
    locate_comment_input(owner).fill("From")
    duplicate = duplicate_tab(owner)
    expect(locate_comment_input(duplicate)).to_have_value("From")
    post_comment(owner, "From the first tab")
    expect(locate_comments(reviewer)).to_have_count(1)
    post_comment(duplicate, "From the duplicate")
    expect(locate_comments(reviewer)).to_have_text(["From the first tab", "From the duplicate"])


def test_after_a_lost_response_a_retry_posts_once_and_new_text_is_added(review_pages):
    owner, reviewer = review_pages
    drop_next_response(owner, THREADS_URL_PATTERN)
    post_comment(owner, "Retried")
    owner.get_by_role("button", name="Retry", exact=True).click()
    expect(locate_comment_input(owner)).to_have_value("")
    drop_next_response(owner, THREADS_URL_PATTERN)
    post_comment(owner, "Lost response")
    expect(owner.locator("#alert")).to_contain_text("cannot be reached")
    post_comment(owner, "New remark")
    expect(locate_comments(reviewer)).to_have_text(["Retried", "Lost response", "New remark"])


def test_slow_comment_leaves_only_the_text_typed_after_it(review_pages):
    owner, _ = review_pages
    routes = hold_next_request(owner, THREADS_URL_PATTERN)
    post_comment(owner, "Sent.")
    locate_comment_input(owner).fill("Sent.Not yet")
    select_step(owner, "publish")
    select_step(owner, "fetch_users")
    routes[0].continue_()
    expect(locate_comments(owner)).to_have_text(["Sent."])
    expect(locate_comment_input(owner)).to_have_value("Not yet")
    owner.reload()
    expect(locate_comment_input(owner)).to_have_value("Not yet")


@pytest.mark.parametrize(
    ("choice", "expected_text"), [("Replace it with my text", "Second tab"), ("Discard my text", "First tab")]
)
def test_comment_edited_in_two_tabs_shows_both_versions_until_a_choice(review_pages, choice, expected_text):
    owner, reviewer = review_pages
    post_comment(owner, "Original")
    expect(locate_comment_input(owner)).to_have_value("")
    second_tab = duplicate_tab(owner)
    type_edit(second_tab, "Second tab")
    second_tab.get_by_label("Edit your comment").blur()
    type_edit(owner, "First tab")
    save_edit(owner)
    stored_text = second_tab.locator(".comment-editor .edit-conflict pre")
    expect(stored_text).to_have_text("First tab")
    save_edit(second_tab)
    expect(second_tab.locator("#alert")).to_contain_text("another tab")
    second_tab.reload()
    expect(stored_text).to_have_text("First tab")
    expect(second_tab.get_by_label("Edit your comment")).to_have_value("Second tab")
    expect(locate_comments(reviewer)).to_have_text("First tab")

    second_tab.get_by_role("button", name=choice).click()
    expect(stored_text).to_be_hidden()
    expect(locate_comments(reviewer)).to_have_text(expected_text)
    expect(second_tab.get_by_label("Edit your comment")).to_have_value(expected_text)


def test_text_typed_during_a_slow_edit_is_kept_without_a_conflict(review_pages):
    owner, reviewer = review_pages
    post_comment(owner, "Original")
    routes = hold_next_request(owner, re.compile("/comments/"))
    type_edit(owner, "Edited")
    save_edit(owner)
    owner.keyboard.type(" twice")
    routes[0].continue_()
    expect(locate_comments(owner)).to_have_text("Edited")
    expect(owner.get_by_label("Edit your comment")).to_have_value("Edited twice")
    save_edit(owner)
    expect(locate_comments(reviewer)).to_have_text("Edited twice")


def test_verdict_reason_survives_a_verdict_from_another_tab(review_pages):
    owner, reviewer = review_pages
    second_tab = duplicate_tab(owner)
    for page, reason in ((second_tab, "Looks right"), (owner, "Too many retries")):
        page.locator("#verdict summary").click()
        page.get_by_label("Reason").fill(reason)
        page.get_by_label("Reason").blur()
    owner.get_by_role("button", name="Request changes").click()
    expect(second_tab.locator("#verdict .edit-conflict")).to_contain_text(
        re.compile("Changes requested.*Too many retries", re.S)
    )
    second_tab.get_by_role("button", name="Keep my text").click()
    second_tab.get_by_role("button", name="Approve").click()
    open_tab(reviewer, "Threads")
    expect(reviewer.locator(".verdict")).to_contain_text(re.compile("Approved.*Looks right", re.S))


def test_text_typed_before_the_scripts_load_is_kept(review_pages):
    owner, _ = review_pages
    locate_comment_input(owner).fill("Draft")
    owner.route("**/js/main.js*", lambda route: None)
    owner.reload(wait_until="commit")
    locate_comment_input(owner).fill("Early comment")
    owner.locator("#verdict summary").click()
    owner.get_by_label("Reason").fill("Early reason")
    owner.unroute("**/js/main.js*")  # This continues the pending request.
    owner.wait_for_load_state()
    expect(owner.get_by_label("Reason")).to_have_value("Early reason")
    owner.reload()
    expect(owner.get_by_label("Reason")).to_have_value("Early reason")
    expect(locate_comment_input(owner)).to_have_value("Draft\nEarly comment")


def test_control_enter_posts_a_field_comment(review_pages):
    owner, _ = review_pages
    locate_setting(owner, "retry_policy").hover()
    owner.get_by_label("Comment on retry_policy").click()
    expect(locate_comment_input(owner)).to_be_focused()
    owner.keyboard.type("Too many")
    owner.keyboard.press("Control+Enter")
    expect(owner.locator("#threads .subject")).to_have_text("retry_policy")
    expect(locate_comment_input(owner)).to_have_accessible_name("Comment on this step")
    expect(locate_comment_input(owner)).to_be_focused()


def test_resolve_asks_a_nameless_visitor_for_a_name(review_pages):
    owner, reviewer = review_pages
    post_comment(owner, "Question")
    reviewer.get_by_role("button", name="Resolve").click()
    name_input = reviewer.locator(".thread").get_by_label("Your name")
    expect(name_input).to_be_focused()
    reviewer.keyboard.type("Rev")
    post_comment(owner, "A live update")
    expect(locate_comments(reviewer)).to_have_count(2)
    reviewer.keyboard.type("iewer")
    reviewer.get_by_role("button", name="Resolve").first.click()
    expect(owner.locator(".thread .chip")).to_have_text("resolved by Reviewer")


def test_following_pauses_while_an_empty_comment_box_has_the_focus(review_pages):
    owner, reviewer = review_pages
    follow_owner(owner, reviewer)
    locate_comment_input(reviewer).click()
    select_step(owner, "publish")
    expect(reviewer.locator("#follow-status")).to_contain_text("Paused")
    reviewer.keyboard.type("very vivid joke")
    expect(locate_comment_input(reviewer)).to_have_value("very vivid joke")
    expect_selected(reviewer, "load_orders")
    reviewer.keyboard.press("Escape")
    expect_selected(reviewer, "publish")
    expect(reviewer.locator(".steps")).not_to_contain_text("viewed")
    select_step(owner, "load_orders")
    expect(locate_comment_input(reviewer)).to_have_value("very vivid joke")


def test_following_continues_when_the_presenter_reopens_the_review(review_pages):
    owner, reviewer = review_pages
    follow_owner(owner, reviewer)
    graph_url = owner.url
    owner.goto(graph_url.partition("graph")[0])
    expect(reviewer.locator(".app")).to_have_attribute("data-page", "overview")
    owner.get_by_role("link", name="Share", exact=True).click()
    owner.goto(owner.get_by_label("Owner link", exact=True).input_value())
    expect(reviewer).to_have_url(owner.url)
    second_tab = duplicate_tab(owner)
    second_tab.goto(graph_url)
    select_step(second_tab, "publish")
    expect_selected(reviewer, "publish")
    expect(reviewer.locator("#follow-presenter")).to_have_attribute("aria-pressed", "true")


def test_following_continues_after_a_failed_request_and_a_reload(review_pages):
    owner, reviewer = review_pages
    follow_owner(owner, reviewer)
    reviewer.route(re.compile("step=publish"), lambda route: route.fulfill(status=502, body="Bad Gateway"), times=1)
    select_step(owner, "publish")
    expect_selected(reviewer, "publish")
    reviewer.reload()
    select_step(owner, "fetch_users")
    expect_selected(reviewer, "fetch_users")

"""Reviews shared between two browser contexts: comments, revisions, verdicts, presenting and embedding."""

import re

from playwright.sync_api import expect

from tests import harness, samples
from tests.browser.actions import (
    build_file_payloads,
    expect_selected,
    locate_card,
    locate_setting,
    open_tab,
    select_step,
)
from tests.browser.review_actions import locate_comment_input, post_comment, start_review, submit_verdict
from tests.samples import PASSWORD, WAREHOUSE_FILES
from tests.web.review_driver import replace_in_file

SECOND_REVISION_FILES = replace_in_file(WAREHOUSE_FILES, "nightly.yaml", "limit: 3", "limit: 0")


def test_review_lifecycle_across_two_revisions(review_pages):
    owner, reviewer = review_pages
    expect(owner.locator("#active-users summary")).to_have_text("2 here")

    # A comment on one field appears on the owner's page without interrupting the owner's typing.
    locate_comment_input(owner).press_sequentially("I was about to")
    locate_setting(reviewer, "retry_policy").hover()
    reviewer.get_by_label("Comment on retry_policy").click()
    expect(locate_comment_input(reviewer)).to_be_focused()
    post_comment(reviewer, "Are **three** retries too many?", "Reviewer")
    expect(owner.locator("#threads .comment-body strong")).to_have_text("three")
    owner.keyboard.type(" ask that")
    expect(locate_comment_input(owner)).to_have_value("I was about to ask that")
    expect(locate_setting(owner, "retry_policy").locator(".field-comment-link")).to_have_text("1")
    expect(owner.locator('#open-threads, .steps [data-step="fetch_users"] .thread-count')).to_have_text(["1", "1"])

    owner.get_by_label("Reply").fill("Yes, I will drop them")
    owner.get_by_label("Reply").press("Control+Enter")
    expect(reviewer.locator("#threads .comment-body").last).to_have_text("Yes, I will drop them")
    for step_key in ("fetch_users", "load_orders"):
        select_step(reviewer, step_key)
        reviewer.get_by_role("button", name="Viewed").click()
        expect(reviewer.locator(f'.steps [data-step="{step_key}"]')).to_contain_text("viewed")
    assert PASSWORD not in reviewer.content()
    submit_verdict(reviewer, "Request changes")
    expect(owner.locator("#current-verdicts")).to_have_text("Changes requested by Reviewer")

    # The second revision changes one line in `defaults`, which affects the steps that inherit it.
    owner.locator("#add-revision summary").click()
    owner.get_by_label("Revision note").fill("No retries")
    owner.get_by_label("Only the files that changed").set_input_files(
        build_file_payloads({"nightly.yaml": SECOND_REVISION_FILES["nightly.yaml"]})
    )
    owner.get_by_role("button", name="Add the revision").click()
    expect(owner.locator("#revisions summary")).to_have_text("Revision 1 → 2")
    expect(owner.locator("#revisions [aria-current]")).to_contain_text("No retries")
    owner.keyboard.press("n")
    expect_selected(owner, "fetch_users")
    reviewer.get_by_role("link", name="Revision 2 is newer").click()
    cause = reviewer.locator(".cause")
    expect(cause).to_contain_text(re.compile(r"nightly.yaml:9.*retry_policy.limit.*3.*0", re.S))
    expect(cause).to_contain_text(re.compile(r"Not reached.*load_orders", re.S))
    expect(locate_card(reviewer, "fetch_users")).to_have_class(re.compile("changed"))
    expect(reviewer.locator('.steps [data-step="load_orders"]')).to_contain_text("viewed")
    expect(reviewer.locator('.steps [data-step="fetch_users"]')).not_to_contain_text("viewed")
    expect(cause.locator(".thread .chip")).to_have_text("outdated")
    reviewer.keyboard.press("v")
    expect(reviewer.locator("#viewed-count")).to_have_text("1 of 1 viewed")
    cause.get_by_role("button", name="Viewed").click()
    expect(reviewer.locator("#viewed-count")).to_have_text("0 of 1 viewed")

    # The owner presents, and the reviewer follows until selecting a different step.
    owner.get_by_role("button", name="Present").click()
    reviewer.get_by_role("button", name="Follow Owner").click()
    select_step(owner, "publish")
    expect_selected(reviewer, "publish")
    select_step(reviewer, "fetch_users")
    expect(reviewer.locator("#follow-presenter")).to_have_attribute("aria-pressed", "false")

    reviewer.get_by_label("Reply").fill("Thank you")
    reviewer.get_by_role("button", name="Resolve").click()
    submit_verdict(reviewer, "Approve")
    expect(owner.locator("#current-verdicts")).to_have_text("Approved by Reviewer")
    open_tab(owner, "Threads")
    expect(owner.locator(".thread .chip")).to_have_text(["outdated", "resolved by Reviewer"])
    owner.get_by_role("link", name="Summary in Markdown").click()
    expect(owner.locator("body")).to_contain_text(
        re.compile(r"Fewer retries.*Approved.*Reviewer.*three.*Thank you", re.S)
    )

    owner.go_back()
    owner.get_by_role("link", name="Share", exact=True).click()
    owner.once("dialog", lambda dialog: dialog.accept())
    owner.get_by_role("button", name="Delete everything").click()
    expect(reviewer.locator("#connection")).to_contain_text("has been deleted")


def test_editor_adds_revision(review_pages):
    owner, reviewer = review_pages
    owner.locator("#add-revision summary").click()
    owner.get_by_role("button", name="Edit the latest in the browser").click()
    owner.locator(".cm-content").press("Control+Home")
    owner.keyboard.insert_text("timeout_sec: 3600\n")
    owner.get_by_role("link", name="Add as a revision").click()
    expect(owner.get_by_label("Effective diff")).to_contain_text("timeout_sec: 3600")
    owner.get_by_role("button", name="Add the revision").click()
    expect(owner.locator(".cause")).to_contain_text("timeout_sec")
    expect(reviewer.locator("#revision-notice")).to_contain_text("Revision 2 is newer")


def test_draft_survives_navigation_reload_and_thread_deletion(review_pages):
    owner, reviewer = review_pages
    reviewer.get_by_label("Comment on timeout_sec").click()
    expect(locate_comment_input(reviewer)).to_be_focused()
    locate_comment_input(reviewer).fill("half a thought")
    select_step(reviewer, "publish")
    expect(locate_comment_input(reviewer)).to_have_value("")
    select_step(reviewer, "fetch_users")
    reviewer.reload()
    expect(locate_comment_input(reviewer)).to_have_value("half a thought")
    expect(locate_comment_input(reviewer)).to_have_accessible_name("Comment on timeout_sec")

    post_comment(owner, "Never mind")
    reviewer.get_by_label("Reply").fill("But I do")
    owner.once("dialog", lambda dialog: dialog.accept())
    owner.locator("#threads").get_by_role("button", name="Delete").click()
    expect(reviewer.locator("#alert textarea")).to_have_value("But I do")


def test_comment_is_edited_inline(review_pages):
    owner, reviewer = review_pages
    post_comment(owner, "Frist")
    owner.locator(".comment-editor summary").click()
    owner.get_by_label("Edit your comment").fill("First")
    owner.locator(".comment-editor").get_by_role("button", name="Save").click()
    for page in review_pages:
        expect(page.locator("#threads .comment-body")).to_have_text("First")
    expect(reviewer.locator(".comment header")).to_contain_text("edited")


def test_replicas_share_review_and_draft_survives_database_outage(open_page, postgres, postgres_url, tmp_path):
    env = {"DAGLENS_DATABASE_URL": postgres_url}
    with harness.run_server(tmp_path, env=env) as first_server, harness.run_server(tmp_path, env=env) as second_server:
        owner = open_page(first_server.url)
        reviewer = open_page(start_review(owner).replace(first_server.url, second_server.url))
        owner.get_by_role("link", name="Go to the review").click()
        with postgres.stop_temporarily():
            post_comment(reviewer, "Sent during the outage", "Reviewer")
            expect(reviewer.locator("#alert")).to_contain_text("cannot reach its database")
            expect(owner.locator("#connection")).to_have_text("Reconnecting…")
        expect(locate_comment_input(reviewer)).to_have_value("Sent during the outage")
        expect(reviewer.locator("#connection")).to_be_empty()
        locate_comment_input(reviewer).press("Control+Enter")
        expect(owner.locator("#threads .comment-body")).to_have_text(["Sent during the outage"])


def test_embed_works_in_cross_origin_iframe(open_page, server_url, tmp_path):
    owner = open_page(server_url)
    start_review(owner)
    owner.get_by_role("button", name="Turn embedding on").click()
    owner.get_by_label("Workflow", exact=True).select_option("nightly.yaml")
    expect(owner.get_by_label("Frame", exact=True)).to_have_value(re.compile("nightly"))
    image_url = re.search(r"<(.*)>", owner.get_by_label("Image", exact=True).input_value())[1]
    host_html = f'{owner.get_by_label("Frame", exact=True).input_value()}<img src="{image_url}">'
    with harness.serve_static_directory(samples.write_files(tmp_path, {"index.html": host_html})) as host_url:
        reader = open_page(host_url)
        frame = reader.frame_locator("iframe")
        frame.locator('.card[data-step="load_orders"]').click()
        expect(frame.locator("#panel-title")).to_have_text("load_orders")
        assert reader.locator("img").evaluate("(image) => image.naturalWidth") > 0

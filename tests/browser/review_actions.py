"""User actions on a review, shared by the browser tests."""

from playwright.sync_api import expect

from tests.browser.actions import locate_card, upload_files
from tests.samples import WAREHOUSE_FILES


def start_review(page):
    """Upload the sample files, start a review and return its commenter URL. `page` ends on the Share page."""
    upload_files(page, WAREHOUSE_FILES)
    page.locator("#start-review summary").click()
    page.get_by_label("Title").fill("Fewer retries")
    page.get_by_label("Your name").fill("Owner")
    page.get_by_role("button", name="Start the review").click()
    return page.get_by_label("Commenter link", exact=True).input_value()


def open_nightly(page):
    """Open the `nightly` workflow from the sidebar."""
    page.locator(".workflows").get_by_text("nightly").click()
    expect(locate_card(page, "fetch_users")).to_be_visible()
    page.wait_for_load_state()


def locate_comment_input(page):
    """Return a locator for the textarea that starts a new thread."""
    return page.locator("#threads > footer textarea")


def post_comment(page, text, author=None):
    """Start a thread with `text`, first entering the display name `author` if there is one."""
    locate_comment_input(page).fill(text)
    if author:
        page.locator("#threads > footer").get_by_label("Your name").fill(author)
    page.locator("#threads > footer").get_by_role("button", name="Comment").click()


def submit_verdict(page, verdict):
    """Click the button labelled `verdict` in the verdict menu."""
    page.locator("#verdict summary").click()
    page.get_by_role("button", name=verdict).click()

"""User actions and assertions for the editor of the file `dag.yaml`."""

import re

from playwright.sync_api import expect

from tests.browser.actions import upload_files
from tests.browser.network import wait_in_page

SAVE_URL_PATTERN = re.compile(r"/edit\?")


def open_editor(page, content, other_files=None, is_editable=True):
    """Upload `content` as `dag.yaml` from the home page, open its editor, and return `page`."""
    upload_files(page, {"dag.yaml": content, **(other_files or {})})
    page.goto(re.sub(r"(/p/[^/]+/).*", r"\1graph?w=dag.yaml&file=dag.yaml&edit=1", page.url))
    if is_editable:
        page.locator(".cm-content").wait_for()
    return page


def open_second_tab(page):
    """Open the editor of `page` in another tab of the same browser, and return that tab."""
    tab = page.context.new_page()
    tab.goto(page.url)
    tab.locator(".cm-content").wait_for()
    return tab


def type_at_start(page, text):
    page.locator(".cm-content").press("Control+Home")
    _insert_text(page, text)


def type_at_end(page, text):
    page.locator(".cm-content").press("Control+End")
    _insert_text(page, text)


def _insert_text(page, text):
    """Paste `text`, which CodeMirror applies before the event returns."""
    page.locator(".cm-content").evaluate(
        """(content, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            content.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
        }""",
        text,
    )


def get_editor_text(page):
    """Return the editor's text, which must be short enough for CodeMirror to render every line."""
    return "\n".join(page.locator(".cm-line").all_text_contents())


def expect_editor_text(page, expected_text):
    wait_in_page(page, lambda: get_editor_text(page) == expected_text)


def expect_save_status(page, expected_label):
    expect(page.locator("[data-saved]")).to_have_text(expected_label)


def locate_conflict(page):
    return page.get_by_role("region", name="Conflict")


def fetch_stored_bytes(page, editor_url=None):
    """Return the server's content of `dag.yaml`, with a request that no route handler intercepts."""
    return page.request.get(re.sub(r"graph\?.*", "download?file=dag.yaml", editor_url or page.url)).body()

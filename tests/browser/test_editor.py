"""The in-browser editor: autosave, completion, diagnostics and drafts."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    expect_selected,
    get_scene_transform,
    locate_card,
    locate_setting,
    open_workflow,
    select_step,
)
from tests.browser.editing import SAVE_URL_PATTERN, expect_editor_text, open_editor, type_at_end
from tests.samples import WAREHOUSE_FILES

CUSTOM_TYPE_TEXT = (
    "step_types:\n  http_check: {type: http, input_schema: {type: object}, template: {}}\nsteps:\n  - id: a\n"
)
#: CodeMirror ignores keys for a moment after the completion list opens.
COMPLETION_DELAY_MS = 200


@pytest.fixture
def editor_page(project_page):
    """Return a page with the editor open on `nightly`, with the cursor on a new line of the step `publish`."""
    open_workflow(project_page, "nightly")
    select_step(project_page, "publish")
    locate_setting(project_page, "depends").get_by_role("link").click()
    project_page.get_by_role("link", name="Edit", exact=True).click()
    expect(project_page.locator(".cm-activeLine")).to_have_text("depends: build_report")
    project_page.keyboard.press("Enter")
    return project_page


def test_typing_updates_graph_and_keeps_zoom_selection_and_cursor(editor_page):
    editor_page.get_by_role("button", name="Zoom out").click()
    zoomed_transform = get_scene_transform(editor_page)
    editor_page.locator(".cm-content").focus()
    editor_page.keyboard.type("timeout_sec: 12")
    expect(editor_page.locator(".summary-list")).to_contain_text("12 s per attempt")
    editor_page.keyboard.type("0")
    expect(editor_page.locator(".summary-list")).to_contain_text("2 min per attempt")
    editor_page.keyboard.insert_text("\n  - id: extra\n    run: x\n    depends: publish")
    expect(locate_card(editor_page, "extra")).to_be_attached()
    expect_selected(editor_page, "publish")
    assert get_scene_transform(editor_page) == zoomed_transform


def test_completion_offers_step_keys_and_custom_type_inputs(editor_page):
    options = editor_page.get_by_role("option")
    editor_page.keyboard.type("retry_")
    expect(options).to_have_text(["retry_policy"])
    editor_page.wait_for_timeout(COMPLETION_DELAY_MS)
    editor_page.keyboard.press("Tab")
    expect(editor_page.locator(".cm-activeLine")).to_contain_text("retry_policy")
    editor_page.keyboard.press("Shift+Home")
    editor_page.keyboard.insert_text("timeout_sec: 1\n  - action: warehouse.load\n    with:\n      table: x\n      ")
    editor_page.keyboard.press("Control+Space")
    expect(options).to_have_text(["batchinteger, default 500"])
    options.click()
    expect(editor_page.locator(".cm-activeLine")).to_have_text("batch:")


def test_completion_offers_root_keys_and_built_in_actions_with_their_inputs(editor_page):
    options = editor_page.get_by_role("option")
    editor_page.keyboard.insert_text("timeout_sec: 1\n  - action: ")
    editor_page.keyboard.type("js.r")
    expect(options).to_have_text(["js.run"])
    editor_page.keyboard.insert_text("un\n    with:\n      ")
    editor_page.keyboard.type("input_")
    expect(options).to_have_text(["input_file"])
    editor_page.keyboard.insert_text("file: a\n")
    editor_page.keyboard.type("slot_")
    expect(options).to_have_text(["slot_retention_days"])


def test_gutter_shows_diagnostics(editor_page):
    editor_page.keyboard.type("timeout_sec: soon")
    editor_page.locator(".cm-lint-marker-error").hover()
    expect(editor_page.locator(".cm-diagnostic")).to_contain_text("timeout_sec must be an integer")


def test_unsaved_draft_survives_reload(editor_page):
    editor_page.route(SAVE_URL_PATTERN, lambda route: route.abort())
    editor_page.keyboard.type("timeout_sec: 45")
    expect(editor_page.locator("#editor-status")).to_contain_text("Not saved")
    editor_page.unroute(SAVE_URL_PATTERN)
    editor_page.reload()
    expect(editor_page.locator(".summary-list")).to_contain_text("45 s per attempt")
    expect(editor_page.locator(".cm-content")).to_contain_text("timeout_sec: 45")


def test_edited_file_can_be_downloaded_and_reverted(editor_page):
    editor_page.keyboard.type("timeout_sec: 45")
    editor_page.get_by_role("link", name="Done").click()
    expect(editor_page.locator(".listing")).to_contain_text("timeout_sec: 45")
    with editor_page.expect_download() as download:
        editor_page.get_by_role("link", name="Download", exact=True).click()
    expected_text = WAREHOUSE_FILES["nightly.yaml"].replace(
        "build_report\n\nhandler", "build_report\n    timeout_sec: 45\n\nhandler"
    )
    assert download.value.suggested_filename == "nightly.yaml"
    assert download.value.path().read_text() == expected_text
    editor_page.on("dialog", lambda dialog: dialog.accept())
    editor_page.get_by_role("button", name="Revert").click()
    expect(editor_page.locator(".summary-list")).to_contain_text("10 min per attempt")


def test_editing_example_creates_copy(page):
    page.get_by_role("link", name="A file with mistakes").click()
    page.get_by_role("button", name="Edit a copy").click()
    expect(page.locator(".cm-lint-marker-error")).to_have_count(4)
    expect(page.locator("#app-header")).to_contain_text("stored on this server until")


def test_renamed_step_stays_selected(editor_page):
    for key in ["Backspace"] * 3 + ["ArrowUp"] * 2 + ["End"]:
        editor_page.keyboard.press(key)
    expect(editor_page.locator(".cm-activeLine")).to_have_text("- id: publish")
    editor_page.keyboard.type("_report")
    expect_selected(editor_page, "publish_report")
    expect(editor_page).to_have_url(re.compile("step=publish_report"))


@pytest.mark.parametrize(
    ("typed_text", "keys", "expected_text"),
    [
        ("    type: http", ["Enter"], "    type: http\n    "),
        ("    type: http", ["Tab"], "    type: http_check"),
        ("    type: http", ["ArrowDown", "Enter"], "    type: http_check"),
        ("  - env", ["Enter"], "  - env\n  "),
        ("    retry_", ["Enter"], "    retry_policy: "),
    ],
)
def test_enter_keeps_text_that_is_complete_as_typed(page, typed_text, keys, expected_text):
    open_editor(page, CUSTOM_TYPE_TEXT)
    type_at_end(page, typed_text[:-1])
    page.keyboard.type(typed_text[-1])
    expect(page.get_by_role("option").first).to_be_visible()
    page.wait_for_timeout(COMPLETION_DELAY_MS)
    for key in keys:
        page.keyboard.press(key)
    expect_editor_text(page, CUSTOM_TYPE_TEXT + expected_text)


def test_tab_indents_and_escape_then_tab_leaves_editor(page):
    open_editor(page, "steps: [a]\n")
    type_at_end(page, "# ")
    for key in ["Tab", "Tab", "Shift+Tab", "o", "t"]:
        page.keyboard.press(key)
    expect_editor_text(page, "steps: [a]\n  # ot")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.locator("#line-impact")).to_be_focused()

"""The editor's saves: conflicts between tabs, failed and slow requests, and the bytes of the saved file."""

import codecs
import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import find_serious_violations, locate_card, open_tab
from tests.browser.editing import (
    SAVE_URL_PATTERN,
    expect_editor_text,
    expect_save_status,
    fetch_stored_bytes,
    locate_conflict,
    open_editor,
    open_second_tab,
    type_at_end,
    type_at_start,
)
from tests.browser.network import GRAPH_URL_PATTERN, drop_response, hold_requests, return_proxy_error

TEXT = "# Sales\nsteps:\n  - id: extract\n    run: echo extract\n"
TOO_DEEP_TEXT = "x: " + "[" * 200


@pytest.fixture
def tab(page):
    return open_editor(page, TEXT)


@pytest.fixture
def stale_tab(tab):
    """Return a second tab that has typed `# mine` at the end, after `tab` has saved `# theirs` at the start."""
    second_tab = open_second_tab(tab)
    type_at_start(tab, "# theirs\n")
    expect_save_status(tab, "Edits saved")
    type_at_end(second_tab, "# mine")
    expect(locate_conflict(second_tab)).to_be_visible()
    return second_tab


def test_conflict_shows_both_versions_and_outlasts_typing_reload_and_done(stale_tab):
    type_at_end(stale_tab, " too")
    stale_tab.reload()
    stale_tab.get_by_role("link", name="Done").click()
    expect(stale_tab.get_by_role("alert")).to_contain_text("First choose which version")
    expect(locate_conflict(stale_tab).locator(".removed")).to_have_text(["# theirs"])
    expect(locate_conflict(stale_tab).locator(".added")).to_have_text(["# mine too"])
    expect_save_status(stale_tab, "Not saved")
    assert "edit=1" in stale_tab.url
    assert fetch_stored_bytes(stale_tab).decode() == f"# theirs\n{TEXT}"
    assert find_serious_violations(stale_tab) == []


@pytest.mark.parametrize(
    ("choice", "expected_text"),
    [
        ("Keep my version", f"{TEXT}# mine"),
        ("Use the saved version", f"# theirs\n{TEXT}"),
        ("Keep both changes", f"# theirs\n{TEXT}# mine"),
    ],
)
def test_choice_resolves_conflict(stale_tab, choice, expected_text):
    stale_tab.get_by_role("button", name=choice).click()
    expect_editor_text(stale_tab, expected_text)
    expect_save_status(stale_tab, "Edits saved")
    expect(locate_conflict(stale_tab)).to_be_hidden()
    assert fetch_stored_bytes(stale_tab).decode() == expected_text


def test_choice_does_not_overwrite_version_that_was_not_shown(tab, stale_tab):
    type_at_end(tab, "# newer")
    expect_save_status(tab, "Edits saved")
    stale_tab.get_by_role("button", name="Keep my version").click()
    expect(locate_conflict(stale_tab)).to_contain_text("# newer")
    expect(stale_tab.get_by_role("button", name="Keep both changes")).to_be_hidden()
    assert fetch_stored_bytes(tab).decode() == f"# theirs\n{TEXT}# newer"


def test_draft_kept_through_outage_does_not_overwrite_newer_edit(tab):
    second_tab = open_second_tab(tab)
    tab.route(SAVE_URL_PATTERN, lambda route: route.abort())
    type_at_end(tab, "# draft")
    expect_save_status(tab, "Not saved")
    tab.goto(tab.url.replace("edit=1", ""))
    tab.unroute_all()
    type_at_end(second_tab, "# newer")
    expect_save_status(second_tab, "Edits saved")
    expect_save_status(tab, "Not saved: Edit restores your draft")
    tab.get_by_role("link", name="Edit", exact=True).click()
    expect(locate_conflict(tab).locator(".removed, .added")).to_have_text(["# newer", "# draft"])
    assert fetch_stored_bytes(tab).decode() == f"{TEXT}# newer"


def test_edit_to_another_file_is_no_conflict(page):
    tab = open_editor(page, TEXT, other_files={"other.yaml": TEXT})
    tab.request.post(re.sub(r"graph\?.*", "edit?file=other.yaml", tab.url), form={"text": "steps: [other]"})
    type_at_end(tab, "# mine")
    expect_save_status(tab, "Edits saved")
    assert fetch_stored_bytes(tab).decode() == f"{TEXT}# mine"


def test_save_is_retried_automatically_after_proxy_error(tab):
    tab.route(SAVE_URL_PATTERN, return_proxy_error)
    type_at_end(tab, "  - {id: added, run: x}")
    expect(tab.get_by_role("alert")).to_contain_text("Your edit is not saved. The server is not available")
    expect_save_status(tab, "Not saved")
    tab.unroute_all()
    expect(locate_card(tab, "added")).to_be_visible()
    expect_save_status(tab, "Edits saved")
    expect(tab.get_by_role("alert")).to_be_empty()


@pytest.mark.parametrize("should_reload", [False, True])
def test_own_save_with_lost_response_is_no_conflict(tab, should_reload):
    tab.route(SAVE_URL_PATTERN, drop_response, times=1)
    type_at_end(tab, "# first")
    expect_save_status(tab, "Not saved")
    tab.route(SAVE_URL_PATTERN, return_proxy_error)
    type_at_end(tab, " second")
    if should_reload:
        tab.reload()
    tab.unroute_all()
    expect_save_status(tab, "Edits saved")
    assert fetch_stored_bytes(tab).decode() == f"{TEXT}# first second"


def test_undo_after_lost_response_is_saved(tab):
    tab.route(SAVE_URL_PATTERN, drop_response)
    type_at_end(tab, "# undone")
    expect_save_status(tab, "Not saved")
    tab.unroute_all(behavior="wait")
    tab.keyboard.press("Control+z")
    expect_save_status(tab, "No edits")
    assert fetch_stored_bytes(tab).decode() == TEXT


def test_done_after_rejected_save_keeps_editor_until_discard(tab):
    type_at_end(tab, "# saved\n")
    expect_save_status(tab, "Edits saved")
    type_at_end(tab, TOO_DEEP_TEXT)
    tab.get_by_role("button", name="Dismiss").click()
    tab.get_by_role("link", name="Done").click()
    expect(tab.get_by_role("alert")).to_contain_text("Your edit is not saved. This exceeds DAG Lens's limit")
    expect_save_status(tab, "Not saved")
    assert "edit=1" in tab.url
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download my text").click()
    assert download.value.path().read_text() == f"{TEXT}# saved\n{TOO_DEEP_TEXT}"
    tab.get_by_role("button", name="Discard").click()
    expect_editor_text(tab, f"{TEXT}# saved\n")
    tab.get_by_role("link", name="Done").click()
    expect(tab.locator(".listing")).to_contain_text("# saved")


def test_download_waits_for_slow_save(tab):
    with tab.expect_download() as download, hold_requests(tab, SAVE_URL_PATTERN) as held_requests:
        type_at_end(tab, "# first")
        held_requests.wait()
        type_at_end(tab, " last")
        tab.get_by_role("link", name="Download", exact=True).click()
        expect_save_status(tab, "Saving…")
    assert download.value.path().read_text() == f"{TEXT}# first last"


def test_link_to_another_page_waits_for_slow_save(tab):
    with hold_requests(tab, SAVE_URL_PATTERN) as held_requests:
        type_at_end(tab, "  - {id: added, run: x}")
        held_requests.wait()
        open_tab(tab, "Table")
    expect(tab.locator("#table")).to_contain_text("added")


def test_text_typed_while_done_is_slow_is_saved(tab):
    with hold_requests(tab, GRAPH_URL_PATTERN) as held_requests:
        tab.get_by_role("link", name="Done").click()
        held_requests.wait()
        type_at_end(tab, "# late")
    expect(tab.locator(".listing")).to_contain_text("# late")
    expect_save_status(tab, "Edits saved")


def test_revert_from_stale_tab_is_rejected(tab):
    type_at_end(tab, "# first")
    expect_save_status(tab, "Edits saved")
    second_tab = open_second_tab(tab)
    type_at_end(second_tab, " second")
    expect_save_status(second_tab, "Edits saved")
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Revert").click()
    expect(tab.get_by_role("alert")).to_contain_text("was changed in another tab")
    second_tab.on("dialog", lambda dialog: dialog.accept())
    second_tab.get_by_role("button", name="Revert").click()
    expect_editor_text(second_tab, TEXT)
    expect_save_status(second_tab, "No edits")


def test_leaving_page_with_unsaved_edit_asks_for_confirmation(tab):
    tab.route(SAVE_URL_PATTERN, return_proxy_error)
    tab.locator(".cm-content").click()
    type_at_end(tab, "# unsaved")
    dialog_types = []
    tab.on("dialog", lambda dialog: (dialog_types.append(dialog.type), dialog.accept()))
    tab.reload()
    assert dialog_types == ["beforeunload"]


def test_latin_1_file_cannot_be_edited(page):
    tab = open_editor(page, f"{TEXT}# Grüße\n".encode("latin-1"), is_editable=False)
    expect(tab.locator("#source > .problem")).to_contain_text("line 5 is not valid UTF-8")
    expect(tab.locator("#editor")).to_have_count(0)


@pytest.mark.parametrize(("bom", "encoding"), [(b"", "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")])
def test_browser_changes_no_unedited_byte(page, bom, encoding):
    text = "\n# č &amp; </textarea> \x85\u2028\ufeff\t \r\nenv:\n  - DB_PASSWORD: hunter2-hunter2\rsteps: [a]\r\n# end"
    tab = open_editor(page, bom + text.encode(encoding))
    type_at_end(tab, "!")
    expect_save_status(tab, "Edits saved")
    assert fetch_stored_bytes(tab) == bom + f"{text}!".encode(encoding)


def test_utf_16_file_can_be_converted(page):
    tab = open_editor(page, TEXT.encode("utf-16"))
    type_at_end(tab, "# č")
    tab.get_by_role("button", name="Convert to UTF-8").click()
    expect(tab.get_by_role("button", name="Convert to UTF-8")).to_have_count(0)
    assert fetch_stored_bytes(tab) == f"{TEXT}# č".encode()

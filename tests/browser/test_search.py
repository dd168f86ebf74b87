"""The search box, and the rule that typed text is never a shortcut."""

import re

from playwright.sync_api import expect

from tests.browser.actions import expect_selected, locate_card, open_workflow, select_step, upload_files
from tests.browser.network import GRAPH_URL_PATTERN, hold_requests
from tests.browser.review_actions import locate_comment_input, open_nightly, start_review


def test_enter_in_overview_search_opens_best_match(page):
    upload_files(page, {"a.yaml": "steps: [{id: export_old, run: x}]", "b.yaml": "steps: [b, {id: export, run: x}]"})
    page.get_by_label("Find a step or value").fill("export")
    page.keyboard.press("Enter")
    expect_selected(page, "export")
    expect(page).to_have_url(re.compile("w=b.yaml"))
    expect(page.locator(".search-result")).to_have_count(2)


def test_focus_ends_dimming_until_next_search(project_page):
    open_workflow(project_page, "nightly")
    search_input = project_page.get_by_label("Find a step or value")
    search_input.fill("publish")
    search_input.press("Enter")
    expect_selected(project_page, "publish")
    expect(locate_card(project_page, "build_report")).to_have_class(re.compile("unmatched"))
    project_page.locator("#canvas").press("u")
    expect(project_page.get_by_text("Focus: upstream")).to_be_visible()
    expect(project_page.locator(".card.unmatched")).to_have_count(0)
    search_input.fill("build_report")
    expect(locate_card(project_page, "fetch_users")).to_have_class(re.compile("unmatched"))


def test_search_and_its_results_are_on_first_screen_of_phone(project_page):
    open_workflow(project_page, "nightly")
    project_page.set_viewport_size({"width": 390, "height": 700})
    expect(project_page.get_by_label("Find a step or value")).to_be_in_viewport(ratio=1)
    project_page.get_by_label("Find a step or value").fill("publish")
    expect(project_page.locator(".search-result").first).to_be_in_viewport(ratio=1)


def test_keys_typed_while_editor_opens_are_not_shortcuts(project_page):
    open_workflow(project_page, "nightly")
    project_page.keyboard.press("s")
    project_page.get_by_role("link", name="Edit", exact=True).wait_for()
    with hold_requests(project_page, GRAPH_URL_PATTERN) as held_requests:
        project_page.keyboard.press("e")
        held_requests.wait()
        project_page.keyboard.type("timeout")
    expect(project_page.locator(".cm-content")).to_be_focused()
    assert "/graph?" in project_page.url


def test_comment_box_keeps_focus_when_panel_is_replaced(page):
    page.goto(start_review(page))
    open_nightly(page)
    select_step(page, "publish")
    with hold_requests(page, GRAPH_URL_PATTERN):
        locate_card(page, "build_report").click()
        locate_comment_input(page).click()
    expect_selected(page, "build_report")
    page.keyboard.type("very good")
    expect(locate_comment_input(page)).to_have_value("very good")


def test_shortcuts_are_suspended_after_focused_text_field_is_removed(project_page):
    open_workflow(project_page, "nightly")
    project_page.keyboard.press("s")
    project_page.get_by_role("link", name="Edit", exact=True).click()
    project_page.locator(".cm-content").wait_for()
    with hold_requests(project_page, GRAPH_URL_PATTERN):
        project_page.get_by_role("link", name="Done").click()
        project_page.locator(".cm-content").focus()
    project_page.locator(".listing").wait_for()
    project_page.keyboard.press("?")
    expect(project_page.get_by_role("dialog")).to_be_hidden()
    project_page.keyboard.press("Escape")
    project_page.keyboard.press("?")
    expect(project_page.get_by_role("dialog")).to_be_visible()

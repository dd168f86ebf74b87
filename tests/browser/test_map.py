"""The map, and calls that are expanded in place, by pointer and by keyboard."""

import re

from playwright.sync_api import expect

from tests.browser.actions import expect_selected, locate_card, open_tab, select_step, upload_files
from tests.samples import CALLING_FILES


def open_map(page, files):
    upload_files(page, files)
    open_tab(page, "Map")
    expect(page.locator(".map .graph")).to_be_visible()


def test_click_opens_workflow_and_expands_its_call(page):
    open_map(page, CALLING_FILES)
    locate_card(page, "top.yaml").click()
    locate_card(page, "load").locator(".call-toggle").click()
    select_step(page, "load>us>check")
    expect(page.locator(".call-path")).to_have_text("In us, called by load")
    page.locator("#panel").get_by_role("link", name="copy").first.click()
    expect_selected(page, "load>us>copy")
    page.reload()
    expect(locate_card(page, "load>us>copy")).to_have_attribute("aria-current", "true")

    select_step(page, "load")
    page.keyboard.press("Enter")
    expect(locate_card(page, "load>us>copy")).to_have_count(0)
    page.get_by_role("link", name="Expand the call").click()
    expect(locate_card(page, "load>us>copy")).to_be_visible()
    page.go_back()
    expect(locate_card(page, "load>us>copy")).to_have_count(0)


def test_keyboard_filters_large_map_and_opens_workflow(page):
    open_map(page, CALLING_FILES | {f"job{index}.yaml": "steps: [{run: a}]" for index in range(110)})
    expect(page.locator("#canvas.large .scene .name").first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("job77")
    expect(page.locator(".card")).to_have_count(1)
    expect(page).to_have_url(re.compile("find=job77"))
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#card-description")).to_have_text("job77: No schedule.")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"graph\?w=job77.yaml"))


def test_comment_on_nested_step_belongs_to_called_workflow(page, server_url):
    response = page.context.request.post(f"{server_url}api/v1/reviews", data={"files": CALLING_FILES})
    page.goto(response.json()["links"]["owner"])
    review_url = re.match(r".*/p/[^/]+/", page.url)[0]
    page.goto(f"{review_url}graph?w=top.yaml&expand=load&step=load>us>check")
    page.get_by_label("Comment on this step").fill("Is this check enough?")
    page.locator("#threads [name=name]").fill("Reviewer")
    page.get_by_role("button", name="Comment", exact=True).click()
    expect(page.locator("#step-threads")).to_contain_text("Is this check enough?")
    expect_selected(page, "load>us>check")
    page.goto(f"{review_url}graph?w=us.yaml&step=check")
    expect(page.locator("#step-threads")).to_contain_text("Is this check enough?")

"""A failed request leaves the page and its URL unchanged, shows one alert, and can be retried."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    build_file_payloads,
    expect_selected,
    locate_card,
    open_tab,
    open_workflow,
    paste_workflow,
    select_step,
    upload_files,
)
from tests.browser.network import GRAPH_URL_PATTERN, drop_response, hold_requests, return_proxy_error
from tests.browser.review_actions import start_review
from tests.samples import WAREHOUSE_FILES

SIGN_IN_PAGE = "<html><body><h1>Sign in to the proxy</h1></body></html>"
#: The route handler and the expected alert of each kind of failure.
FAILURES = {
    "proxy error": (return_proxy_error, "a proxy returned HTTP 502"),
    "proxy sign-in page": (lambda route: route.fulfill(body=SIGN_IN_PAGE), "A proxy responded instead of the server"),
    "network error": (lambda route: route.abort(), "The server cannot be reached"),
}


@pytest.fixture
def graph_page(project_page):
    open_workflow(project_page, "nightly")
    select_step(project_page, "publish")
    return project_page


def retry_after_alert(page, expected_message):
    """Wait for one alert with `expected_message`, stop intercepting requests, and click Retry."""
    expect(page.locator("#alert p")).to_have_text([re.compile(expected_message)])
    page.unroute_all(behavior="ignoreErrors")
    page.get_by_role("button", name="Retry", exact=True).click()


@pytest.mark.parametrize(("handler", "expected_message"), FAILURES.values(), ids=FAILURES)
def test_failed_table_filter_keeps_table_and_typed_text(project_page, handler, expected_message):
    open_tab(project_page, "Table")
    expect(project_page.locator("#table")).to_contain_text("publish")
    table_url, table_text = project_page.url, project_page.locator("#table").text_content()
    project_page.route("**/table?*", handler)
    project_page.get_by_label("Filter steps").fill("fetch_users")
    expect(project_page.get_by_role("button", name="Retry", exact=True)).to_be_visible()
    assert (project_page.url, project_page.locator("#table").text_content()) == (table_url, table_text)
    retry_after_alert(project_page, expected_message)
    expect(project_page.locator("#table tbody tr")).to_have_count(1)
    expect(project_page.get_by_role("alert")).to_be_empty()


@pytest.mark.parametrize(("handler", "expected_message"), FAILURES.values(), ids=FAILURES)
def test_failed_step_selection_keeps_url_and_panel(graph_page, handler, expected_message):
    shown_url = graph_page.url
    graph_page.route(GRAPH_URL_PATTERN, handler)
    locate_card(graph_page, "build_report").click()
    expect(graph_page.get_by_role("button", name="Retry", exact=True)).to_be_visible()
    assert graph_page.url == shown_url
    expect_selected(graph_page, "publish")
    expect(graph_page.locator("#app-header a[href*='step=build_report']")).to_have_count(0)
    retry_after_alert(graph_page, expected_message)
    expect_selected(graph_page, "build_report")
    expect(graph_page).to_have_url(re.compile("step=build_report"))


def test_failed_navigation_does_not_affect_history_or_next_navigation(graph_page):
    history_length = graph_page.evaluate("history.length")
    graph_page.route(GRAPH_URL_PATTERN, return_proxy_error)
    graph_page.keyboard.press("r")
    expect(graph_page.get_by_role("alert")).to_contain_text("HTTP 502")
    assert graph_page.evaluate("history.length") == history_length
    graph_page.unroute_all()
    select_step(graph_page, "build_report")
    expect(graph_page).to_have_url(re.compile("step=build_report"))
    assert "dir=" not in graph_page.url
    expect(graph_page.get_by_role("alert")).to_be_empty()


def test_failed_back_navigation_restores_url_of_shown_step(graph_page):
    select_step(graph_page, "build_report")
    graph_page.route(GRAPH_URL_PATTERN, return_proxy_error)
    graph_page.evaluate("history.back()")
    expect(graph_page.get_by_role("alert")).to_contain_text("HTTP 502")
    expect(graph_page).to_have_url(re.compile("step=build_report"))
    retry_after_alert(graph_page, "HTTP 502")
    expect_selected(graph_page, "publish")


def test_failed_upload_is_retried_without_choosing_files_again(page):
    page.route(lambda url: "/static/" not in url, return_proxy_error)
    page.get_by_label("Choose files").set_input_files(build_file_payloads(WAREHOUSE_FILES))
    retry_after_alert(page, "HTTP 502")
    expect(page.locator(".app")).to_contain_text("nightly")


def test_upload_with_lost_response_is_stored_once(page, server_url):
    upload_files(page, {"first.yaml": "steps: [a]"})
    page.goto(server_url)
    page.route("**/uploads", drop_response)
    page.get_by_label("Choose files").set_input_files(build_file_payloads({"second.yaml": "steps: [b]"}))
    retry_after_alert(page, "The server cannot be reached")
    page.locator(".app").wait_for()
    page.goto(server_url)
    expect(page.get_by_role("link", name="second.yaml")).to_have_count(1)


def test_failed_page_form_keeps_typed_text(page):
    start_review(page)
    title_input = page.locator("form[action*='/title']").get_by_role("textbox")
    page.route(re.compile("/title"), return_proxy_error)
    title_input.fill("Another title")
    title_input.press("Enter")
    expect(page.get_by_role("button", name="Retry", exact=True)).to_be_visible()
    expect(title_input).to_have_value("Another title")
    retry_after_alert(page, "HTTP 502")
    expect(page).to_have_title(re.compile("Another title"))


def test_failed_paste_keeps_text(page):
    page.route(lambda url: "/static/" not in url, return_proxy_error)
    paste_workflow(page, "steps: [{id: pasted, run: x}]")
    expect(page.get_by_role("button", name="Retry", exact=True)).to_be_visible()
    expect(page.get_by_label("Or paste a workflow")).to_have_value("steps: [{id: pasted, run: x}]")
    retry_after_alert(page, "HTTP 502")
    expect(locate_card(page, "pasted")).to_be_visible()


def test_request_too_large_for_proxy_offers_no_retry(page):
    page.route(lambda url: "/static/" not in url, lambda route: route.fulfill(status=413, body="<h1>Too large</h1>"))
    paste_workflow(page, "steps: [a]")
    expect(page.get_by_role("alert")).to_contain_text("A proxy rejected the request as too large")
    expect(page.locator("#alert button")).to_have_text(["Dismiss"])


def test_unanswered_request_times_out(graph_page):
    graph_page.clock.install()
    with hold_requests(graph_page, GRAPH_URL_PATTERN) as held_requests:
        graph_page.keyboard.press("r")
        held_requests.wait()
        graph_page.clock.fast_forward("01:01")
        expect(graph_page.get_by_role("alert")).to_contain_text("The server did not respond in time")
    assert "dir=" not in graph_page.url
    graph_page.get_by_role("button", name="Retry", exact=True).click()
    expect(graph_page).to_have_url(re.compile("dir=across"))


def test_large_upload_completes_after_ten_minutes(page):
    text = "steps: [{id: large, run: x}]\n" + f"# {'x' * 997}\n" * 3_000
    page.clock.install()
    with hold_requests(page, lambda url: "/static/" not in url) as held_requests:
        page.get_by_label("Choose files").set_input_files(build_file_payloads({"large.yaml": text}))
        held_requests.wait()
        page.clock.fast_forward("10:00")
    expect(locate_card(page, "large")).to_be_attached()

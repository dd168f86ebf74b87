"""Exported HTML pages and their widgets, opened through `file://` URLs."""

from random import Random

import pytest
from axe_playwright_python.sync_playwright import Axe
from click.testing import CliRunner
from playwright.sync_api import expect

from benchmarks import workflows
from daglens import export_project
from daglens.cli import main
from tests import samples
from tests.render import injection_payloads, test_export_inheritance


@pytest.fixture(scope="module")
def export_directory(tmp_path_factory):
    """Return a directory with a multi-page export in `site/` and a single-page export in `all.html`."""
    files = {
        **samples.WAREHOUSE_FILES,
        "hostile.yaml": injection_payloads.WORKFLOW_JSON,
        "long.yaml": workflows.generate_workflow("chain", 30, Random(1))[0].replace("table.load", "warehouse.load"),
    }
    directory = samples.write_files(tmp_path_factory.mktemp("dags"), files)
    for output_name in ("site", "all.html"):
        result = CliRunner().invoke(main, ["export", str(directory), "-o", str(directory / output_name)])
        assert result.exit_code == 0
    return directory


@pytest.fixture
def open_export(browser, export_directory):
    """Yield a function that opens a path under `export_directory` offline and returns the page.

    A script error, a console error (which includes CSP violations) or a subresource request fails the test.
    """
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 800})
    errors = []

    def record_console_error(message):
        if message.type == "error":
            errors.append(message.text)

    def record_subresource_request(request):
        if request.resource_type != "document":
            errors.append(request.url)

    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", record_console_error)
    page.on("request", record_subresource_request)

    def open_path(path):
        page.goto(f"{export_directory.as_uri()}/{path}")
        return page

    yield open_path
    context.close()
    assert errors == []


def test_directory_export_links_pages_together(open_export):
    page = open_export("site/index.html")
    page.get_by_role("link", name="nightly").first.click()
    page.locator(".card", has_text="build_report").click()
    page.locator("#panel").get_by_role("link", name="report", exact=True).click()
    expect(page.locator("h1")).to_have_text("report")
    page.get_by_role("link", name="Workflows").click()
    expect(page.locator("tbody tr")).to_have_count(5)


def test_site_has_a_map_and_a_schedule_that_link_to_its_pages(open_export):
    page = open_export("site/index.html")
    page.get_by_role("link", name="Map").click()
    page.locator(".card[data-step='nightly.yaml']").click()
    page.locator("#panel a[href='nightly.html']").first.click()
    expect(page.locator("h1")).to_have_text("nightly")
    page.get_by_role("link", name="Workflows").click()
    page.get_by_role("link", name="Schedule").click()
    expect(page.locator("tr", has_text="nightly.yaml")).to_contain_text("At 02:00 every day")


def test_pages_load_the_rows_of_a_large_base_from_the_shared_script(browser, tmp_path):
    samples.write_files(tmp_path, export_project(test_export_inheritance.FILES, "html"))
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "a.html").as_uri())
    page.get_by_label("Step", exact=True).select_option("two")
    page.get_by_label("Filter fields").fill("value-599-")
    expect(page.locator(".setting:visible dt")).to_have_text(["VAR_599"])
    page.get_by_label("Filter fields").fill("from-")
    expect(page.locator(".setting:visible .value")).to_have_text(["from-a", "from-two"])
    expect(page.locator("header").first).to_have_css("display", "flex")
    expect(page.get_by_text("This page needs")).to_be_hidden()

    (tmp_path / "shared.js").unlink()
    page.reload()
    expect(page.get_by_text("This page needs shared.js")).to_be_visible()
    page.close()


def test_widget_selects_by_keyboard_and_dropdown_and_filters_rows(open_export):
    page = open_export("site/nightly.html")
    page.locator("#canvas").press("ArrowRight")
    page.keyboard.press("ArrowDown")
    expect(page.locator("h2")).to_have_text("load_orders")
    expect(page.locator(".subtitle").first).to_have_text(
        "warehouse.load (base.yaml:11) → local command · nightly.yaml:35"
    )
    expect(page.locator(".card[aria-current] .name")).to_have_text("load_orders")
    page.get_by_label("Overridden").check()
    expect(page.locator(".setting:visible dt")).to_have_text(["timeout_sec", "retry_policy", "LOG_LEVEL", "LOG_LEVEL"])
    page.get_by_label("Step", exact=True).select_option(label="Workflow settings")
    expect(page.locator("h2")).to_have_text("nightly")
    expect(page.get_by_text("No field matches.")).to_be_visible()


def test_widget_does_not_trap_keyboard_focus(open_export):
    page = open_export("site/nightly.html")
    page.get_by_role("button", name="Zoom out").press("Tab")
    expect(page.get_by_role("button", name="Fit")).to_be_focused()


def test_injection_payload_names_are_escaped_and_selectable(open_export):
    page = open_export("site/hostile.html")
    page.locator("#canvas").focus()
    for name in injection_payloads.STEP_NAMES:
        expect(page.locator("h2")).to_have_text(name)
        page.keyboard.press("ArrowDown")
    assert page.locator("img").count() == 0


def test_wheel_scrolls_page_and_drag_pans_without_selecting(open_export):
    page = open_export("all.html#long")
    widget = page.locator("daglens-graph").nth(2)
    canvas = widget.locator("#canvas")
    initial_step_key = widget.get_attribute("data-step")
    card = widget.locator(".card").nth(2)
    card.hover()
    card_box = card.bounding_box()
    page.mouse.down()
    page.mouse.move(card_box["x"] + 20, card_box["y"] - 150, steps=4)
    page.mouse.up()
    canvas_scroll_top = canvas.evaluate("(canvas) => canvas.scrollTop")
    page_scroll_top = page.evaluate("scrollY")
    assert canvas_scroll_top > 150
    assert widget.get_attribute("data-step") == initial_step_key

    page.mouse.wheel(0, 100)
    page.wait_for_timeout(300)
    assert canvas.evaluate("(canvas) => canvas.scrollTop") == canvas_scroll_top
    assert page.evaluate("scrollY") == page_scroll_top + 100


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_exported_page_is_accessible_and_fits_mobile_viewport(browser, export_directory, scheme):
    page = browser.new_page(viewport={"width": 390, "height": 760}, color_scheme=scheme, bypass_csp=True)
    for name, ready_selector in (("index", "table"), ("nightly", ".setting:visible")):
        page.goto((export_directory / f"site/{name}.html").as_uri())
        page.locator(ready_selector).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []
    page.close()

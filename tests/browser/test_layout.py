"""Rendered layout: layout shifts, overlaps and overflow."""

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    expect_selected,
    get_scene_transform,
    locate_card,
    locate_setting,
    open_tab,
    upload_files,
)
from tests.browser.editing import open_editor, type_at_end
from tests.samples import WAREHOUSE_FILES

MOBILE_OPTIONS = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
LONG_NAME = "synchronise_customer_subscription_entitlements_with_the_billing_provider_in_every_region"
LONG_NAME_FILES = {
    f"{LONG_NAME}_base.yaml": f"""\
actions:
  {LONG_NAME}:
    input_schema: {{type: object, properties: {{{LONG_NAME}: {{type: string, default: {LONG_NAME}}}}}}}
    template: {{run: echo}}
""",
    f"{LONG_NAME}.yaml": f"steps:\n  - name: {LONG_NAME}\n    action: {LONG_NAME}\n    {LONG_NAME}: 1\n",
}


@pytest.mark.parametrize("context_options", [{}, MOBILE_OPTIONS], ids=["wide", "phone"])
def test_long_names_cause_no_horizontal_overflow(open_page, server_url, context_options):
    page = open_page(server_url, **context_options)
    upload_files(page, LONG_NAME_FILES)
    project_url = page.url.partition("graph")[0]
    for path in ["", "map", "graph", f"graph?file={LONG_NAME}.yaml", "table", "shared", "problems"]:
        page.goto(project_url + path)
        overflow_widths = page.locator("html, main, #panel").evaluate_all(
            "(elements) => elements.map((element) => element.scrollWidth - element.clientWidth)"
        )
        assert not any(overflow_widths), path


def test_problem_starts_below_wrapped_key(page):
    upload_files(page, LONG_NAME_FILES)
    row = locate_setting(page, LONG_NAME).first
    key_box = row.locator("dt").bounding_box()
    problem_box = row.locator(".problem").bounding_box()
    assert problem_box["y"] >= key_box["y"] + key_box["height"]


def test_first_edit_does_not_shift_editor(open_page, server_url):
    page = open_page(server_url, viewport={"width": 1280, "height": 720})
    upload_files(page, {name: WAREHOUSE_FILES[name] for name in ("base.yaml", "nightly.yaml")})
    open_tab(page, "Source")
    page.get_by_role("link", name="Edit", exact=True).click()
    expect(page.locator(".cm-content")).to_be_focused()
    initial_box = page.locator("#editor").bounding_box()
    page.keyboard.type(" # why")
    expect(page.get_by_role("link", name="Changes", exact=True)).to_be_visible()
    assert page.locator("#editor").bounding_box() == initial_box


def test_linked_line_is_visible_on_mobile(open_page, server_url):
    page = open_page(
        f"{server_url}p/example-warehouse/graph?w=nightly.yaml&file=nightly.yaml&line=41", **MOBILE_OPTIONS
    )
    expect(page.locator(".selected")).to_be_in_viewport()


def test_thread_and_diff_styles_do_not_apply_to_yaml(open_page, server_url):
    page = open_page(f"{server_url}p/example-warehouse/graph?effective=1")
    expect(page.locator("code .comment").first).to_have_css("padding", "0px")
    page.goto(f"{server_url}p/example-guide/preview?path=index.md")
    assert page.locator("#L63").evaluate("(line) => getComputedStyle(line, '::before').content") == '"63"'


@pytest.mark.parametrize("touches", [[(60, 10)], [(170, -10), (220, 10)]], ids=["drag", "pinch"])
def test_touch_transform_survives_viewport_resize(open_page, server_url, touches):
    page = open_page(f"{server_url}p/example-warehouse/graph?w=nightly.yaml", **MOBILE_OPTIONS)
    initial_transform = get_scene_transform(page)
    cdp_session = page.context.new_cdp_session(page)
    for move_count, event_type in enumerate(["touchStart", *["touchMove"] * 5]):
        points = [
            {"id": index, "x": start_x + move_count * speed, "y": 300} for index, (start_x, speed) in enumerate(touches)
        ]
        cdp_session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    user_transform = get_scene_transform(page)
    assert user_transform != initial_transform

    # A mobile browser shrinks the viewport when it shows its address bar.
    page.set_viewport_size({**MOBILE_OPTIONS["viewport"], "height": 740})
    assert get_scene_transform(page) == user_transform


def test_graph_scrolls_to_last_step_without_javascript(open_page, server_url):
    page = open_page(f"{server_url}p/example-release/graph", java_script_enabled=False)
    expect(page.get_by_role("button", name="Fit")).to_have_count(0)
    page.locator("#canvas").hover()
    page.mouse.wheel(0, 2_000)
    locate_card(page, "check_regions/smoke_test").click()
    expect_selected(page, "check_regions/smoke_test")


def test_header_with_every_tab_has_one_row_and_scrolls_on_mobile(page):
    other_files = {
        "base.yaml": "env: {A: b}\n",
        "page.md": "# Page\n\n```yaml\nsteps: [{run: a}]\n```\n",
        "other.yaml": "steps: [{run: a, typo: 1}]\n",
    }
    open_editor(page, 'schedule: "0 8 * * *"\nsteps: [{run: a}]\n', other_files)
    type_at_end(page, "timeout_sec: 5\n")
    tabs = page.locator("#app-header > .tabs a")
    expect(tabs).to_have_count(10)
    for width in (1280, 1440, 1700):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.locator("#app-header").bounding_box()["height"] < 60, width

    page.set_viewport_size(MOBILE_OPTIONS["viewport"])
    open_tab(page, "Problems")
    expect(page.locator("#app-header [aria-current=page]", has_text="Problems")).to_be_in_viewport(ratio=1)
    assert len({tab.bounding_box()["y"] for tab in tabs.all()}) == 1

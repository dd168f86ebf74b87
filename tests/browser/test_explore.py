"""Uploading files and exploring the graph and the panel."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    build_file_payloads,
    click_menu_item,
    count_cards_outside_canvas,
    expect_row_text,
    expect_selected,
    get_scene_transform,
    locate_card,
    locate_setting,
    paste_workflow,
    select_step,
    upload_files,
    wait_for_paint,
)
from tests.samples import NIGHTLY_FILES


def test_panel_shows_values_from_defaults_template_and_call_site(page):
    upload_files(page, NIGHTLY_FILES)
    expect_selected(page, "fetch_users")
    select_step(page, "load_orders")

    expect_row_text(locate_setting(page, "REGION"), "REGION eu-west-1 defaults nightly.yaml:13")
    expect_row_text(locate_setting(page, "run"), "run template base.yaml:25 ./load.sh --table orders --batch 500")
    expect(locate_setting(page, "run").locator("mark.call-site")).to_have_text("orders")
    expect_row_text(locate_setting(page, "batch"), "batch 500 schema default template base.yaml:23")
    timeout_lines = locate_setting(page, "timeout_sec").locator(".line")
    expect_row_text(timeout_lines.first, "1800 30 min call site nightly.yaml:40")
    expect(timeout_lines.locator("s")).to_have_text(["900", "600", "300"])
    expect(timeout_lines.last).to_contain_text("The nearest layer wins")
    expect(page.locator(".summary-list b")).to_have_text(
        ["Up to 2", "30 min per attempt", "No retry, no timeout", "Fails the run", "1 h 30 s"]
    )

    timeout_lines.nth(1).get_by_role("link").click()
    expect(page.locator(".listing .selected")).to_have_text("timeout_sec: 900")
    expect(page.locator(".listing .selected")).to_be_in_viewport()


def test_selection_survives_history_reload_and_copied_url(page, open_page):
    upload_files(page, NIGHTLY_FILES)
    select_step(page, "load_users")
    select_step(page, "publish")
    page.get_by_role("button", name="Zoom out").click()
    zoomed_transform = get_scene_transform(page)
    page.go_back()
    expect_selected(page, "load_users")
    assert get_scene_transform(page) == zoomed_transform
    page.go_forward()
    expect_selected(page, "publish")
    page.reload()
    expect(locate_card(page, "publish")).to_have_attribute("aria-current", "true")
    expect_selected(open_page(page.url), "publish")


def test_home_page_works_after_back_navigation(page):
    upload_files(page, NIGHTLY_FILES)
    page.go_back()
    expect(page.locator(".item-list a")).to_have_text(["nightly.yaml"])
    upload_files(page, {"other.yaml": "steps: [{id: only, run: x}]"})
    expect_selected(page, "only")


def test_panel_filters_persist_across_steps(page):
    upload_files(page, NIGHTLY_FILES)
    select_step(page, "load_orders")
    page.get_by_label("Overridden").check()
    expect(page.locator("#rows dt")).to_have_text(["timeout_sec", "retry_policy", "LOG_LEVEL", "LOG_LEVEL"])
    select_step(page, "publish")
    expect(page.locator("#rows dt")).to_have_text(["timeout_sec"])
    page.get_by_label("Overridden").uncheck()
    page.get_by_label("Built-in").check()
    expect(locate_setting(page, "signal_on_stop")).to_contain_text("built-in")
    page.get_by_label("Filter fields").fill("eu-west")
    expect(page.locator("#rows dt")).to_have_text(["REGION"])
    expect(page.get_by_label("Filter fields")).to_be_focused()


def test_dropped_files_are_uploaded(page):
    data_transfer = page.evaluate_handle(
        """(files) => {
            const transfer = new DataTransfer();
            for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        NIGHTLY_FILES,
    )
    page.dispatch_event("body", "drop", {"dataTransfer": data_transfer})
    expect(page.locator("#app-header")).to_contain_text("Base: base.yaml")


def test_files_picked_before_script_loads_are_uploaded(page):
    blocked_routes = []
    page.route("**/upload.js*", lambda route: blocked_routes.append(route))
    with page.expect_request("**/upload.js*"):
        page.reload(wait_until="commit")
    page.get_by_label("Choose files").set_input_files(build_file_payloads(NIGHTLY_FILES))
    blocked_routes[0].continue_()
    expect_selected(page, "fetch_users")


def test_invalid_pasted_yaml_is_drawn_and_preserved(page):
    text = "steps:\n  - id: a\n    run: echo status: done\n  - id: b\n    run: x\n    depends: a"
    paste_workflow(page, text)
    expect(page.locator(".card .name")).to_have_text(["a", "b"])
    expect(page.locator('.listing [data-line="3"] + .problem')).to_contain_text("quotes")
    assert page.locator(".listing > [data-line]").all_text_contents() == text.split("\n")


def test_rejected_paste_stays_in_textarea(page):
    text = f"steps: {'[' * 200}"
    paste_workflow(page, text)
    expect(page.get_by_role("alert")).to_contain_text("limit of 100 levels of nesting")
    expect(page.get_by_label("Or paste a workflow")).to_have_value(text)


def test_unknown_type_offers_base_file_upload(page):
    upload_files(page, {"nightly.yaml": NIGHTLY_FILES["nightly.yaml"]})
    expect(page.locator("#app-header")).to_contain_text("No base file")
    expect_selected(page, "load_users")
    page.locator("#panel").get_by_label("Add a base file").set_input_files(
        build_file_payloads({"shared.yml": NIGHTLY_FILES["base.yaml"]})
    )
    expect(page.locator("#app-header")).to_contain_text("Base: shared.yml")
    expect(page.locator(".notice.error")).to_have_count(0)


def test_notice_link_switches_dagu_profile(page):
    upload_files(page, {"dag.yaml": "steps:\n  - command: a\n  - command: b\n"})
    expect(page.locator(".edge")).to_have_count(0)
    page.get_by_role("link", name="Load it as Dagu 2.5").click()
    expect(page.locator(".edge.implied title")).to_contain_text("each step waits for the one before it")
    expect(page.locator(".menus summary").first).to_have_text("Dagu 2.5")


def test_step_names_are_escaped_and_fit_their_cards(page):
    names = [
        'say "hi" [now] <img src=x onerror=alert(1)>',
        "日本語のとても長いステップの名前をここに書きます" * 2,
        "W" * 120,
        "a/b#c?d=e&f %20",
    ]
    steps = json.dumps([{"name": name, "run": "x"} for name in names], ensure_ascii=False)
    upload_files(page, {"dag.yaml": f"type: chain\nsteps: {steps}"})
    overflowing_labels = page.evaluate("""() => [...document.querySelectorAll(".card text")]
        .filter((text) => text.getBBox().x + text.getBBox().width > text.parentNode.children[1].getBBox().width)
        .map((text) => text.textContent)""")
    assert overflowing_labels == []
    for index, name in enumerate(names):
        page.locator(".card").nth(index).click()
        expect(page.locator("#panel h2")).to_have_text(name)
        page.reload()
        expect(page.locator("#panel h2")).to_have_text(name)


@pytest.mark.parametrize("direction", ["down", "across"])
def test_fit_shows_every_card(page, direction):
    steps = "".join(f"  - echo {index}\n" for index in range(60))
    upload_files(page, {"dag.yaml": f"type: chain\nsteps:\n{steps}"})
    if direction == "across":
        page.get_by_role("link", name="Down").click()
        expect(page.get_by_role("link", name="Across")).to_be_visible()
    assert count_cards_outside_canvas(page) > 0
    page.get_by_role("button", name="Fit").click()
    assert count_cards_outside_canvas(page) == 0


def test_drag_pans_without_selecting_and_wheel_zooms_at_pointer(page):
    upload_files(page, NIGHTLY_FILES)
    wait_for_paint(page)
    initial_box = locate_card(page, "publish").bounding_box()
    x, y = initial_box["x"] + 20, initial_box["y"] + 20
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y - 40, steps=4)
    page.mouse.up()
    wait_for_paint(page)
    panned_box = locate_card(page, "publish").bounding_box()
    assert (round(panned_box["x"] - initial_box["x"]), round(panned_box["y"] - initial_box["y"])) == (60, -40)
    expect_selected(page, "fetch_users")

    page.mouse.move(panned_box["x"], panned_box["y"])
    page.mouse.wheel(0, -100)
    page.wait_for_function(
        "(width) => document.querySelector('[data-step=publish].card').getBoundingClientRect().width > width + 5",
        arg=panned_box["width"],
    )
    zoomed_box = locate_card(page, "publish").bounding_box()
    assert (zoomed_box["x"], zoomed_box["y"]) == pytest.approx((panned_box["x"], panned_box["y"]), abs=2)


def test_keyboard_navigates_between_steps(page):
    upload_files(page, NIGHTLY_FILES)
    page.get_by_role("link", name="Skip to the graph").press("Enter")
    for key, step_key in [("ArrowDown", "load_users"), ("ArrowRight", "load_orders"), ("j", "build_report"), ("w", "")]:
        page.keyboard.press(key)
        expect_selected(page, step_key)
    expect(page.locator("#canvas")).to_be_focused()
    expect_row_text(locate_setting(page, "schedule"), "schedule 0 2 * * * workflow nightly.yaml:2")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_panel_links_to_subworkflow_and_variable_definition(page):
    page.get_by_role("link", name="Release with a router").click()
    select_step(page, "build")
    locate_setting(page, "run").get_by_role("link", name="${consts.image}").click()
    expect(page.locator(".listing .selected")).to_have_text("- image: registry.example.com/shop")
    select_step(page, "check_regions/smoke_test")
    page.locator("#panel").get_by_role("link", name="smoke", exact=True).click()
    expect(page.locator(".card .name")).to_have_text(["cmd_1", "cmd_2"])


def test_only_uploader_can_delete_upload(page, open_page):
    upload_files(page, NIGHTLY_FILES)
    visitor_page = open_page(page.url)
    visitor_page.locator(".menu > summary", has_text="Files").click()
    expect(visitor_page.get_by_text("Delete this upload")).to_have_count(0)
    page.on("dialog", lambda dialog: dialog.accept())
    click_menu_item(page, "Files", "Delete this upload")
    expect(page.get_by_role("heading", name="Drop files here")).to_be_visible()
    locate_card(visitor_page, "publish").click()
    expect(visitor_page.get_by_role("alert")).to_contain_text("deleted it or it has expired")


def test_large_graph_culls_offscreen_cards_and_header_links_keep_step(page):
    steps = "".join(f"  - {{id: step_{index}, run: ./job.sh}}\n" for index in range(300))
    markup_name = "it's <b>&amp;"
    upload_files(page, {"long.yaml": f'type: chain\nsteps:\n  - {{name: "{markup_name}", run: x}}\n{steps}'})
    expect(page.locator(".card .name").first).to_have_text(markup_name)
    select_step(page, "step_1")
    select_step(page, "step_2")
    expect(locate_card(page, "step_110")).to_be_hidden()
    page.locator('.steps [data-step="step_110"]').click()
    expect(locate_card(page, "step_110").locator(".name")).to_be_in_viewport()
    expect(page.locator('.scene .incident[data-from="step_110"], .scene .incident[data-to="step_110"]')).to_have_count(
        2
    )
    expect(page.locator(".incident")).to_have_count(2)
    expect(page.get_by_role("link", name="Table")).to_have_attribute("href", re.compile("step=step_110$"))


def test_low_detail_graph_outlines_every_edge(page):
    steps = "".join(f"  - {{id: step_{index}, run: ./job.sh}}\n" for index in range(150))
    upload_files(page, {"long.yaml": f"type: chain\nsteps:\n{steps}"})
    page.get_by_role("button", name="Fit").click()
    expect(page.locator(".low-detail.edge.implied")).to_have_attribute("d", re.compile("^(M[^M]+){148}$"))
    expect(page.locator(".scene .incident")).to_have_attribute("data-to", "step_1")


def test_low_detail_graph_supports_click_and_search(page):
    steps = "".join(f"  - {{id: step_{index}, run: ./job.sh}}\n" for index in range(900))
    upload_files(page, {"wide.yaml": f"steps:\n{steps}"})
    page.get_by_role("button", name="Fit").click()
    outlines = page.locator(".card-outlines:not([class*='status-'], .unmatched)")
    expect(outlines).to_have_attribute("d", re.compile("^(M[^M]+){899}$"))
    expect(outlines).to_be_in_viewport(ratio=1)
    expect(locate_card(page, "step_0")).to_be_visible()

    outlines_box = outlines.bounding_box()
    page.mouse.click(outlines_box["x"] + outlines_box["width"] - 3, outlines_box["y"] + 3)
    expect(page.locator("#panel")).to_have_attribute("data-selected", re.compile(r"step_\d\d$"))
    expect(locate_card(page, "step_0")).to_be_hidden()

    page.get_by_role("searchbox", name="Find a step").fill("step_899")
    expect(outlines).to_have_attribute("d", re.compile("^M[^M]+$"))
    expect(locate_card(page, "step_500")).to_have_css("opacity", "0.3")


def test_menu_closes_on_focus_loss(page):
    upload_files(page, NIGHTLY_FILES)
    page.locator("summary", has_text="Focus").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator(".menu[open]")).to_have_count(1)
    page.get_by_role("button", name="Fit").focus()
    expect(page.locator(".menu[open]")).to_have_count(0)

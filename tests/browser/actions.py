"""User actions, locators and assertions shared by the browser tests."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=15_000)


def build_file_payloads(files):
    """Convert `files`, a map of names to strings or bytes, to the argument of `set_input_files`."""
    payloads = []
    for name, content in files.items():
        buffer = content if isinstance(content, bytes) else content.encode()
        payloads.append({"name": name, "mimeType": "", "buffer": buffer})
    return payloads


def upload_files(page, files):
    """Upload `files` from the home page and wait for the project to open."""
    page.get_by_label("Choose files").set_input_files(build_file_payloads(files))
    page.locator(".app").wait_for()


def paste_workflow(page, text):
    """Submit `text` through the home page's paste form."""
    page.get_by_label("Or paste a workflow").fill(text)
    page.get_by_role("button", name="Show the graph").click()


def locate_card(page, step_key):
    """Return a locator for the graph card of `step_key`."""
    return page.locator(f'.card[data-step="{step_key}"]')


def select_step(page, step_key):
    """Click the card of `step_key` and wait for its panel."""
    locate_card(page, step_key).click()
    expect_selected(page, step_key)


def expect_selected(page, step_key):
    """Wait until the panel shows `step_key`."""
    expect(page.locator("#panel")).to_have_attribute("data-selected", step_key)


def open_workflow(page, name):
    """Open the workflow `name` from the overview page."""
    page.get_by_role("rowheader").get_by_role("link", name=name, exact=True).click()
    page.locator("#panel").wait_for()
    page.wait_for_load_state()  # The panel can appear before the scripts have run.


def locate_setting(page, key):
    """Return a locator for the panel rows whose key is exactly `key`."""
    key_cell = page.locator("dt", has_text=re.compile(f"^{re.escape(key)}$"))
    return page.locator("#rows .setting").filter(has=key_cell)


def expect_row_text(row, expected_text):
    """Wait until `row` has `expected_text`, ignoring the labels of the masking controls that appear on hover."""
    pattern = r"\s+(?:Mask…?\s+)?".join(map(re.escape, expected_text.split()))
    expect(row).to_have_text(re.compile(rf"^\s*(?:Mask…?\s+)?{pattern}(?:\s+Mask…?)?\s*$"))


def open_tab(page, name):
    """Click the header tab `name`."""
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()


def click_menu_item(page, menu_label, item_label):
    """Open the menu `menu_label` and click its item `item_label`."""
    page.locator(".menu > summary", has_text=menu_label).click()
    page.locator(".menu[open]").get_by_text(item_label).click()


def wait_for_paint(page):
    """Wait two animation frames, by which time Panzoom has applied its transform."""
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")


def get_scene_transform(page):
    """Return the CSS transform that holds the graph's pan and zoom."""
    wait_for_paint(page)
    return page.locator(".scene").evaluate("(scene) => scene.style.transform")


def count_cards_outside_canvas(page):
    """Return the number of cards that are not entirely inside the canvas."""
    wait_for_paint(page)
    return page.evaluate("""() => {
        const canvas = document.querySelector("#canvas").getBoundingClientRect();
        return [...document.querySelectorAll(".card")].map((card) => card.getBoundingClientRect())
            .filter((card) => card.left < canvas.left || card.right > canvas.right
                || card.top < canvas.top || card.bottom > canvas.bottom).length;
    }""")


def find_serious_violations(page):
    """Run axe and return the rule id and sample markup of each serious or critical violation."""
    violations = []
    for violation in Axe().run(page).response["violations"]:
        if violation["impact"] in ("serious", "critical"):
            markup = [node["html"][:200] for node in violation["nodes"][:3]]
            violations.append((violation["id"], markup))
    return violations

"""The Markdown preview: embedded graphs, links between pages and live reload."""

import shutil
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests import harness, samples
from tests.browser.actions import find_serious_violations, locate_card, locate_setting, paste_workflow

GUIDE_FILES = {path.name: path.read_text() for path in (samples.EXAMPLES_DIRECTORY / "guide").iterdir()}


def build_section(number, timeout=60):
    """Return the Markdown section "Part `number`", with a two-step example whose last step has `timeout`."""
    steps = f"  - {{id: first_{number}, run: a}}\n  - {{id: last_{number}, run: b, timeout_sec: {timeout}}}\n"
    return f"## Part {number}\n\n```yaml\ntype: chain\nsteps:\n{steps}```\n\n"


def test_pasted_page_has_graphs_whose_origins_link_to_its_lines(page):
    paste_workflow(page, GUIDE_FILES["index.md"])
    example = page.locator(".example", has_text="backup.yaml")
    example.locator(".graph-slot").scroll_into_view_if_needed()
    locate_card(example, "upload").click()
    example.get_by_title("Open page.md:14").click()
    expect(page.locator(".listing > :target")).to_have_text("timeout_sec: 300")
    expect(page.locator(".listing > :target")).to_be_in_viewport()
    page.get_by_role("link", name="Line 63").click()
    expect(page.locator(".listing > :target + .problem")).to_contain_text("Did you mean db.dump?")


def test_links_between_uploaded_pages_resolve(page, tmp_path):
    files = {**GUIDE_FILES, "about/team.md": "# The team\n\n[Home](../index.md)\n", "mkdocs.yml": "site_name: Ours\n"}
    page.get_by_label("Choose a directory").set_input_files(samples.write_files(tmp_path / "docs", files))
    page.get_by_role("link", name="syncing orders").click()
    expect(page.locator("h2:target")).to_have_text("Syncing orders")
    page.get_by_role("navigation", name="Markdown pages").get_by_role("link", name="team.md").click()
    page.get_by_role("link", name="Home").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Writing our workflows")


def wait_for_position(locator, expected_box):
    """Wait until `locator` is at `expected_box`. A rebuilt graph is zoomed only in the frame after it appears."""
    harness.wait_until(lambda: locator.bounding_box() == pytest.approx(expected_box, abs=2))


def test_long_page_loads_graphs_lazily_and_keeps_scroll_on_reload(open_page, tmp_path):
    sections = [build_section(number) for number in range(60)]
    directory = samples.write_files(tmp_path / "docs", {"long.md": "".join(sections)})
    with harness.run_server(tmp_path / "data", directory) as server:
        page = open_page(server.url)
        # Each failed poll of `expect` takes an accessibility snapshot of the whole page, which blocks its scripts.
        locate_card(page, "last_0").wait_for()
        page.locator("#h-part-40").evaluate("(heading) => heading.scrollIntoView()")
        for step_key in ("last_39", "last_41"):  # A graph is taller than its placeholder.
            locate_card(page, step_key).wait_for()
        locate_card(page, "last_40").click()
        assert page.locator("daglens-graph").count() < 15
        initial_box = locate_card(page, "last_40").bounding_box()

        sections[40] = build_section(40, timeout=777)
        samples.write_files(directory, {"long.md": "A new\n\nopening.\n\n" + "".join(sections)})
        locate_setting(page, "timeout_sec").filter(has_text="777").wait_for(timeout=60_000)
        wait_for_position(locate_card(page, "last_40"), initial_box)


def test_save_keeps_the_selection_and_scroll_of_two_file_examples(open_page, tmp_path):
    text = "# Jobs\n\n```daglens file=nightly.yaml\n```\n\n```daglens file=report.yaml\n```\n\n" + "More.\n\n" * 40
    directory = samples.write_files(tmp_path / "docs", {**samples.WAREHOUSE_FILES, "jobs.md": text})
    with harness.run_server(tmp_path / "data", directory) as server:
        page = open_page(server.url)
        page.goto(urljoin(page.url, "preview?path=jobs.md"))
        locate_card(page, "load_users").click()
        locate_card(page, "render").click()
        panels = page.locator("daglens-graph #panel")
        panels.evaluate_all("(panels) => panels.forEach((panel) => panel.scrollTop = 60)")
        initial_box = locate_card(page, "render").bounding_box()

        nightly_text = samples.WAREHOUSE_FILES["nightly.yaml"].replace("publish", "announce")
        samples.write_files(directory, {"nightly.yaml": nightly_text})
        expect(locate_card(page, "announce")).to_be_attached()
        expect(panels.locator("h2")).to_have_text(["load_users", "render"])
        assert panels.evaluate_all("(panels) => panels.map((panel) => panel.scrollTop)") == [60, 60]
        wait_for_position(locate_card(page, "render"), initial_box)


@pytest.mark.parametrize("is_zip", [False, True])
def test_upload_sends_the_images_and_included_files_that_its_pages_use(page, tmp_path, is_zip):
    image = '<svg xmlns="http://www.w3.org/2000/svg" width="70" height="20"/>'
    text = '# Home\n\n![Chart](img/my%20chart.svg)\n\n```daglens\n--8<-- "parts/job.txt"\n```\n'
    files = {
        "index.md": text,
        "img/my chart.svg": image,
        "img/unused.svg": image,
        "parts/job.txt": "steps: [{id: a, run: a}]",
    }
    directory = samples.write_files(tmp_path / "docs", files)
    if is_zip:
        page.locator("input[type=file]").first.set_input_files(shutil.make_archive(str(directory), "zip", directory))
    else:
        page.get_by_label("Choose a directory").set_input_files(directory)
    expect(page.get_by_role("img", name="Chart")).to_have_js_property("naturalWidth", 70)
    expect(locate_card(page, "a")).to_be_attached()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 1440), ("light", 390)])
def test_preview_has_no_serious_violation_or_horizontal_overflow(open_page, server_url, scheme, width):
    page = open_page(server_url, color_scheme=scheme, viewport={"width": width, "height": 2600}, bypass_csp=True)
    for path, last_step_key in [("", None), ("preview", "restore"), ("preview?path=pipelines.md", "sync")]:
        page.goto(f"{server_url}p/example-guide/{path}")
        if last_step_key:
            locate_card(page, last_step_key).wait_for()
        assert find_serious_violations(page) == []
        assert page.locator("html, #main").evaluate_all(
            "(elements) => elements.every((element) => element.scrollWidth <= element.clientWidth)"
        )

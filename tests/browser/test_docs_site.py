"""Widgets in sites that MkDocs, Zensical and VitePress build from the same pages. Each site is built once."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from tests import docs_site, harness, samples, vitepress_site
from tests.browser.actions import locate_card

LIGHT_BACKGROUND = "rgb(255, 255, 255)"
DARK_BACKGROUND = "rgb(21, 24, 30)"
GENERATORS = {"mkdocs": docs_site.MkDocs(), "zensical": docs_site.Zensical(), "vitepress": docs_site.VitePress()}
#: The dev server compiles VitePress's own modules on the first request.
DEV_SERVER_TIMEOUT_MS = 90_000


class Site(NamedTuple):
    generator: docs_site.MkDocs
    output_directory: Path
    url: str

    def build_page_url(self, name):
        return f"{self.url}{name}{self.generator.page_suffix}"


@pytest.fixture(scope="module", params=GENERATORS)
def site(request, tmp_path_factory):
    """Build the site with one generator, and serve it."""
    generator, directory = GENERATORS[request.param], tmp_path_factory.mktemp(request.param)
    with harness.serve_static_directory(directory / generator.output_path) as url:
        result = generator.build_site(generator.write_site(directory, url))
        assert result.returncode == 0, result.stderr
        yield Site(generator, directory / generator.output_path, url)


def switch_theme(page, name):
    page.locator(f"[title='Switch to {name} theme']:visible").click()


def test_step_click_updates_only_its_widget_and_shows_text_verbatim(open_page, site):
    page = open_page(site.build_page_url("jobs"))
    nightly_widget, inline_widget = page.locator("daglens-graph").all()
    expect(nightly_widget.locator("h2")).to_have_text("load_orders")
    locate_card(nightly_widget, "fetch_users").click()
    expect(nightly_widget.locator("#rows")).to_contain_text("https://api.example.com/users")

    page.get_by_text("Second", exact=True).click()
    locate_card(inline_widget, "transform").click()
    expect(inline_widget.locator(".setting", has_text="timeout_sec")).to_contain_text("42")
    locate_card(inline_widget, "extract").click()
    expect(inline_widget.locator("#rows")).to_contain_text('docker ps --format "{{.Names}}" </script> <b>&amp;')
    expect(inline_widget.locator("#rows .location", has_text="base.yaml").first).to_be_attached()
    expect(nightly_widget.locator("h2")).to_have_text("fetch_users")


def test_widgets_follow_the_theme_even_while_hidden(open_page, site):
    page = open_page(site.build_page_url("jobs"))
    visible_frame, hidden_frame = (widget.locator(".widget") for widget in page.locator("daglens-graph").all())
    page.get_by_text("Second", exact=True).click()
    expect(hidden_frame).to_have_css("background-color", LIGHT_BACKGROUND)
    page.get_by_text("Second" if site.generator is GENERATORS["vitepress"] else "First", exact=True).click()

    switch_theme(page, "dark")
    expect(visible_frame).to_have_css("background-color", DARK_BACKGROUND)
    page.get_by_text("Second", exact=True).click()
    expect(hidden_frame).to_have_css("background-color", DARK_BACKGROUND)
    locate_card(hidden_frame, "transform").click()
    expect(hidden_frame.locator("h2")).to_have_text("transform")
    switch_theme(page, "light")
    expect(visible_frame).to_have_css("background-color", LIGHT_BACKGROUND)


def test_runbook_works_after_client_side_navigation(open_page, site):
    page = open_page(site.url)
    page.wait_for_load_state("networkidle")
    page.evaluate("window.isSameLoad = true")
    content = page.locator("article, .vp-doc")
    content.get_by_role("link", name="our jobs").click()
    locate_card(page, "publish").click()
    content.get_by_role("link", name="runbook").click()

    expect(locate_card(page, "load_orders")).to_contain_text("failed ×2")
    locate_card(page, "build_report").click()
    expect(page.locator(".outcome")).to_contain_text("It depends on load_orders, which failed.")
    locate_card(page, "dags/report.yaml").click()
    expect(page.locator(".calls a")).to_have_text(["nightly"])

    content.get_by_role("link", name="schedule", exact=True).click()
    page.get_by_role("button", name="Week").click()
    expect(page.locator(".timeline-axis")).to_contain_text("Sun")
    content.get_by_role("link", name="Back").click()
    expect(page.locator("daglens-graph h2").first).to_have_text("publish")
    assert page.evaluate("window.isSameLoad")


@pytest.mark.parametrize("site", ["vitepress"], indirect=True)
def test_code_group_has_a_tab_for_each_graph(open_page, site):
    page = open_page(site.build_page_url("group"))
    page.wait_for_load_state("networkidle")
    expect(page.locator(".vp-code-group .tabs > label")).to_have_text(["A & B", "yaml", "report.yaml"])
    expect(locate_card(page, "first")).to_be_visible()
    page.get_by_text("report.yaml", exact=True).first.click()
    locate_card(page, "render").click()
    expect(locate_card(page, "first")).to_be_hidden()


def test_filter_input_does_not_trigger_site_shortcuts(open_page, site):
    nightly_widget = open_page(site.build_page_url("jobs")).locator("daglens-graph").first
    nightly_widget.get_by_label("Filter fields").press_sequentially("/timeout_sec")
    expect(nightly_widget.get_by_label("Filter fields")).to_have_value("/timeout_sec")


def test_search_index_has_only_prose_and_site_has_no_secret(site):
    paths = [path for path in site.output_directory.rglob("*") if path.is_file()]
    [index_text] = [
        text
        for path in paths
        if "search" in path.name.lower() and "prose" in (text := path.read_text("utf-8").lower())
        if "graphs" in text and "runbook" in text
    ]
    assert "transform" not in index_text
    assert [path for path in paths if samples.PASSWORD.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("name", ["mkdocs", "zensical"])
def test_invalid_workflow_fails_build_with_page_location(tmp_path, name):
    generator = GENERATORS[name]
    invalid_page = generator.jobs_page.replace("depends: extract", "depends: extrct")
    result = generator.build_site(generator.write_site(tmp_path, **{"docs/jobs.md": invalid_page}))
    assert result.returncode == 1
    assert re.search(r"docs/jobs.md:23:50: .*Did you mean `extract`\?", result.stderr)
    assert 'File "' not in result.stderr


def test_zensical_does_not_reuse_the_graph_of_a_changed_workflow(tmp_path):
    generator = GENERATORS["zensical"]
    generator.build_site(generator.write_site(tmp_path), check=True)
    samples.write_files(tmp_path, {"dags/nightly.yaml": "steps: [{id: load_orders, run: ./rewritten.sh}]\n"})
    generator.build_site(tmp_path, check=True)
    assert "./rewritten.sh" in (tmp_path / "site/jobs/index.html").read_text("utf-8")


@pytest.fixture
def dev_server_url(tmp_path):
    """Run `vitepress dev` on the project in `tmp_path`, and yield its URL."""
    port = harness.find_free_port()
    command = [*vitepress_site.VITEPRESS_COMMAND, "dev", "docs", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, cwd=GENERATORS["vitepress"].write_site(tmp_path), stdin=subprocess.PIPE) as server:
        try:
            harness.wait_until(lambda: harness.is_listening(port), DEV_SERVER_TIMEOUT_MS / 1000)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def replace_in_one_write(path, old_text, new_text):
    """Edit `path` without truncating it. Vite may read the empty file, and drops a second change within 50 ms."""
    assert len(new_text) >= len(old_text)
    content = path.read_bytes().replace(old_text.encode(), new_text.encode())
    with path.open("r+b", buffering=0) as file:
        file.write(content)


def test_vitepress_dev_server_redraws_a_changed_workflow_and_reports_its_error(dev_server_url, open_page, tmp_path):
    # In this order of fixtures, the page is closed before the server stops.
    page = open_page("about:blank")
    page.set_default_timeout(DEV_SERVER_TIMEOUT_MS)
    page.goto(f"{dev_server_url}jobs")
    locate_card(page, "fetch_users").click()

    workflow_path = tmp_path / "dags/nightly.yaml"
    replace_in_one_write(workflow_path, "api.example.com", "api.example.org")
    page.get_by_text("https://api.example.org/users").first.wait_for()
    expect(page.locator("daglens-graph h2").first).to_have_text("fetch_users")

    replace_in_one_write(workflow_path, "depends: fetch_orders", "depends: fetch_invoices")
    page.locator("vite-error-overlay").get_by_text("`load_orders` depends on `fetch_invoices`").first.wait_for()

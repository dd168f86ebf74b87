"""Project-wide pages and features, on the thirty-file sample project."""

import csv
import re
import zipfile
from io import BytesIO

import pytest
from playwright.sync_api import expect

from tests import harness, samples
from tests.browser.actions import (
    click_menu_item,
    expect_row_text,
    expect_selected,
    locate_card,
    locate_setting,
    open_tab,
    open_workflow,
    select_step,
    upload_files,
)


def locate_workflow_row(page, name):
    """Return a locator for the overview table's row of the workflow `name`."""
    link = page.get_by_role("rowheader").get_by_role("link", name=name, exact=True)
    return page.get_by_role("row").filter(has=link)


def test_overview_lists_workflows_base_files_and_skipped_files(project_page):
    expect(project_page.locator(".directory-row")).to_have_text(["dags/", "dags/jobs/", "pipelines/"])
    expect(locate_workflow_row(project_page, "nightly").get_by_role("cell")).to_have_text(
        ["At 02:00 every day 0 2 * * *", re.compile("02:00"), "4 h 21 min 45 s", "8", re.compile("1"), "report", ""]
    )
    expect(locate_workflow_row(project_page, "report").get_by_role("cell").last).to_have_text("nightly")
    expect(project_page.locator("#base a")).to_have_text(["base.yaml", "dags/workspaces/finance/base.yaml"])
    assert sorted(project_page.locator(".skipped code").all_inner_texts()) == [
        "README.md",
        "compose.yaml",
        "config.yaml",
        "dags/.env",
        "dags/deploy.pem",
    ]
    open_workflow(project_page, "ledger")
    timeout_line = locate_setting(project_page, "timeout_sec").locator(".line").first
    expect_row_text(timeout_line, "77 1 min 17 s base finance/base.yaml:2")


def test_dropped_directory_is_uploaded_recursively(page, project_directory):
    cdp_session = page.context.new_cdp_session(page)
    drag_data = {"items": [], "files": [str(project_directory)], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        cdp_session.send("Input.dispatchDragEvent", {"type": event_type, "x": 300, "y": 300, "data": drag_data})
    expect(page.locator(".content-page > header p")).to_have_text("28 workflows · 58 steps · 5 files skipped")


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_private_files_in_zip_are_not_sent(page, separator):
    zip_buffer = BytesIO()
    with zipfile.ZipFile(zip_buffer, "w") as archive:
        for name, text in samples.build_project_files().items():
            archive.writestr(name.replace("/", separator), text)
    page.evaluate("""() => {
        const originalFetch = fetch;
        window.fetch = async (url, init) => {
            window.lastRequestBody = await new Response(init.body).text();
            return originalFetch(url, init);
        };
    }""")
    upload_files(page, {"ACME.ZIP": zip_buffer.getvalue()})
    request_body = page.evaluate("lastRequestBody")
    assert "./job.sh 20" in request_body
    assert '"dags/jobs/job20.yaml"' in request_body
    assert "private-" not in request_body
    expect(page.locator(".skipped")).to_contain_text("Dagu's own configuration")


def test_detected_base_file_can_be_overridden(project_page):
    project_page.get_by_role("combobox", name="Base file").select_option("")
    project_page.get_by_role("button", name="Use as the base").click()
    expect(project_page.locator("#app-header")).to_contain_text("No base file")
    expect(locate_workflow_row(project_page, "nightly").locator(".problem-count.error")).to_be_visible()


def test_single_step_workflow_widens_panel_and_collapses_long_values(project_page):
    open_workflow(project_page, "long")
    assert project_page.locator("#panel").bounding_box()["width"] > 1100
    script = project_page.locator(".code pre")
    collapsed_height = script.bounding_box()["height"]
    project_page.get_by_text("Show all 40 lines").click()
    assert script.bounding_box()["height"] > 3 * collapsed_height
    expect(locate_setting(project_page, "SETTING_3")).to_be_hidden()
    project_page.get_by_text("11 inherited entries").click()
    expect(locate_setting(project_page, "SETTING_3")).to_be_visible()


def test_step_highlights_its_lines_and_line_highlights_its_steps(project_page):
    open_workflow(project_page, "nightly")
    project_page.keyboard.press("s")
    select_step(project_page, "publish")
    expect(project_page.locator(".listing .highlighted.call-site")).to_have_text(
        ["- id: publish", re.compile("run:"), re.compile("depends:")]
    )
    project_page.locator("[data-tab]", has_text="base.yaml").click()
    expect(project_page.locator(".listing .highlighted.base")).to_have_text(["mail_on_error: true"])
    project_page.locator(".listing > [data-line]", has_text="timeout_sec: 900").click()
    expect(project_page.locator(".card.affected .name")).to_have_text(["load_users"])
    expect(project_page.locator("#line-impact")).to_have_text(
        "Line 35 affects 1 step. nightly: load_users Overridden by nightly: load_orders"
    )
    project_page.get_by_role("link", name="Effective YAML").click()
    expect(project_page.locator(".listing")).to_contain_text("timeout_sec: 900 # base.yaml:35")


def test_table_marks_outliers_and_sorts_filters_and_exports(project_page):
    open_tab(project_page, "Table")
    project_page.get_by_label("Filter steps").fill("jobs/")
    expect(project_page.locator("tbody tr")).to_have_count(20)
    expect(project_page.locator("tr:has(td.outlier) th a")).to_have_text(["job_7"])
    expect(project_page.locator("td.outlier code.call-site")).to_have_text(["9"])
    project_page.get_by_role("link", name="timeout_sec", exact=True).click()
    expect(project_page.locator("tbody th a").first).to_have_text("job_7")
    with project_page.expect_download() as download:
        project_page.get_by_role("link", name="Download as CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert len(rows) == 20
    assert rows[0]["timeout_sec"] == "9"
    assert rows[0]["timeout_sec from"] == "call site dags/jobs/job7.yaml:5"


def test_cards_show_selected_setting(project_page):
    open_workflow(project_page, "nightly")
    click_menu_item(project_page, "Show", "timeout_sec")
    expect(locate_card(project_page, "load_users").locator(".setting.template")).to_have_text("900")
    expect(locate_card(project_page, "load_orders").locator(".setting.call-site")).to_have_text("1800")


def test_shared_settings_list_inheriting_and_overriding_steps(project_page):
    open_tab(project_page, "Shared settings")
    retry_setting = project_page.locator(".shared-setting", has_text="nightly.yaml:8")
    expect(retry_setting.locator("dt")).to_have_text(["Inherited by 7", "Overridden by 1"])
    expect(project_page.locator(".shared-setting", has_text="warehouse.load").locator("dd").nth(1)).to_have_text(
        "nightly: load_users, load_orders"
    )
    retry_setting.get_by_role("link", name="load_orders").click()
    expect_selected(project_page, "load_orders")


def test_search_focus_and_collapse_shortcuts_persist_in_url(project_page):
    open_workflow(project_page, "nightly")
    project_page.keyboard.press("/")
    project_page.keyboard.type("shard.sh 11")
    expect(project_page.locator(".search-result span")).to_have_text(["shard_11"])
    project_page.keyboard.press("Enter")
    expect_selected(project_page, "shard_11")
    expect(project_page.locator(".card:not(.unmatched)")).to_have_count(1)

    project_page.keyboard.press("u")
    expect(project_page.locator(".card .name")).to_have_text(["split", "shard_11"])
    project_page.reload()
    expect(project_page.locator(".card")).to_have_count(2)
    project_page.keyboard.press("a")
    expect(project_page.locator(".card")).to_have_count(14)
    project_page.keyboard.press("x")
    expect(project_page.locator(".card.collapsed .name")).to_have_text("8 more steps")
    project_page.reload()
    project_page.locator(".card.collapsed").click()
    expect(project_page.locator(".card")).to_have_count(14)


def test_problems_and_lint_findings_link_to_their_lines(project_page):
    open_tab(project_page, "Problems")
    expect(project_page.locator(".problem.error")).to_contain_text(["Did you mean first?"])
    finding = project_page.locator(".problem", has_text="lost-field")
    expect(finding).to_contain_text("exit_code: [75] is dropped")
    finding.locator(".excerpt").click()
    expect_selected(project_page, "load_orders")
    expect(project_page.locator(".listing .selected")).to_have_text("retry_policy:")


def test_only_uploader_can_reveal_secrets(project_page, open_page):
    open_workflow(project_page, "nightly")
    select_step(project_page, "load_users")
    assert samples.PASSWORD not in project_page.content()
    click_menu_item(project_page, "Files", "Show secrets")
    expect(project_page.locator("#rows")).to_contain_text(samples.PASSWORD)
    visitor_page = open_page(f"{project_page.url}&file=base.yaml&edit=1&q={samples.PASSWORD[:9]}")
    expect(visitor_page.locator("#sidebar-content")).to_have_text("0 matches")
    assert samples.PASSWORD not in visitor_page.content()


def test_local_directory_reloads_on_file_change(open_page, tmp_path):
    directory = samples.write_files(
        tmp_path / "acme", {**samples.build_project_files(), "daglens.toml": 'exclude = ["jobs"]\n'}
    )
    with harness.run_server(tmp_path / "data", directory / "dags") as server:
        page = open_page(server.url)
        expect(page.locator("#app-header")).to_contain_text("Base: base.yaml")
        expect(page.locator(".skipped")).to_contain_text("Excluded by daglens.toml")
        samples.write_files(directory, {"dags/new.yaml": samples.build_job_yaml(1)})
        open_workflow(page, "new")
        expect(page.locator(".summary-list")).to_contain_text("5 min")
        samples.write_files(directory, {"base.yaml": "defaults: {timeout_sec: 7200}\n"})
        expect(page.locator(".summary-list")).to_contain_text("2 h")
        samples.write_files(directory, {"daglens.toml": "engine = 1"})
        page.reload()
        expect(page.locator(".lead")).to_contain_text("engine in ../daglens.toml must be a string")
        samples.write_files(directory, {"daglens.toml": ""})
        expect_selected(page, "job_1")
        page.close()

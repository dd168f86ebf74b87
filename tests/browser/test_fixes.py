"""Fixing an uploaded project from the Problems page."""

from zipfile import ZipFile

from playwright.sync_api import expect

from tests.browser.actions import click_menu_item, find_serious_violations, open_tab, upload_files

LEGACY_FILES = {
    "base.yaml": "defaults:\n  timeout_sec: 60\nhandler_on:\n  failure:\n    command: ./alert.sh\n",
    "nightly.yaml": "type: chain\nsteps:\n  - command: ./load.sh  # Slow\n    timeout_sec: 60\n  - call: report\n",
    "report.yaml": "steps:\n  - shell: bash\n    script: |\n      ./report.sh\n      ./send.sh\n",
}
EXPECTED_FILES = {
    "base.yaml": "defaults:\n  timeout_sec: 60\nhandler_on:\n  failure:\n    run: ./alert.sh\n",
    "nightly.yaml": (
        "type: chain\nsteps:\n  - run: ./load.sh  # Slow\n  - action: dag.run\n    with:\n      dag: report\n"
    ),
    "report.yaml": "steps:\n  - with:\n      shell: bash\n    run: |\n      ./report.sh\n      ./send.sh\n",
}


def test_legacy_project_is_fixed_with_no_effective_change_and_downloaded(page):
    upload_files(page, LEGACY_FILES)
    open_tab(page, "Problems")
    page.locator(".problem", has_text="deprecated spellings").get_by_role("link", name="Preview the fix").click()
    expect(page.locator(".fix-verdict")).to_contain_text("4 fixes in 3 files")
    page.get_by_label("Remove redundant overrides").check()
    expect(page.locator(".fix-verdict")).to_contain_text("5 fixes in 3 files")
    assert find_serious_violations(page) == []

    page.get_by_role("button", name="Apply the fixes").click()
    page.wait_for_url("**/changes*")
    expect(page.get_by_text("No effective change").first).to_be_visible()
    with page.expect_download() as download:
        click_menu_item(page, "Files", "Download the files")
    with ZipFile(download.value.path()) as archive:
        assert {name: archive.read(name).decode() for name in archive.namelist()} == EXPECTED_FILES


def test_editor_fixes_one_occurrence_from_its_tooltip(page):
    upload_files(page, {"a.yaml": "steps:\n  - command: a\n  - command: b\n"})
    page.goto(f"{page.url.partition('?')[0]}?file=a.yaml&edit=1")
    page.locator(".cm-lintRange").last.hover()
    page.get_by_role("button", name="Fix this one").click()
    expect(page.locator(".fix-verdict")).to_contain_text("1 fix in 1 file")
    page.get_by_role("button", name="Apply the fix").click()
    expect(page.locator(".cm-line")).to_have_text(["steps:", "- command: a", "- run: b", ""])

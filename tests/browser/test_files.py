"""Uploading whole repositories, overruling detection, and updating files, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.actions import build_file_payloads, find_serious_violations, upload_files
from tests.samples import build_unflagged_zip, write_files

GOOD = "steps:\n  - id: a\n    run: ./a.sh\n"
CHANGED = GOOD.replace("a.sh", "b.sh")
BASE = "defaults: {timeout_sec: 5}\n"


def upload_zip(page, files, encoding="utf-8"):
    upload_files(page, {"repo.zip": build_unflagged_zip(files, encoding)})


def start_review(page):
    page.locator("#start-review summary").click()
    page.get_by_label("Your name").fill("Owner")
    page.get_by_role("button", name="Start the review").click()
    page.locator("#add-revision summary").click()


@pytest.mark.parametrize(("name", "encoding"), [("Ma\u0308rz", "utf-8"), ("März", "cp437")])
def test_zip_names_are_decoded_and_an_oversized_file_is_named(page, name, encoding):
    upload_zip(page, {f"{name}.yaml": GOOD, "b.yaml": GOOD, "data.json": '{"steps": 1}' + " " * 12_000_000}, encoding)
    expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(["b", "März"])
    expect(page.locator(".skipped > *")).to_have_text(["Larger than the limit of 10,000,000 bytes", "data.json"])


def test_other_tools_files_beyond_the_limits_do_not_hide_the_workflows(page):
    manifests = {f"k8s/{index}.yaml": "kind: Pod\n" + "#" * 3_000_000 for index in range(4)}
    upload_zip(page, {**manifests, "dags/a.yaml": GOOD, "dags/b.yaml": GOOD.replace("steps", "stpes")})
    expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(["a", "b"])


def test_offered_base_and_skipped_file_are_each_one_click_away(page):
    upload_files(page, {"a.yaml": GOOD, "shared.yaml": BASE, "ci.yaml": "steps:\n- {label: x, command: y}\n"})
    assert find_serious_violations(page) == []
    page.locator(".base-offer").get_by_role("button").click()
    expect(page.locator("#base")).to_contain_text("inherits from shared.yaml")
    page.get_by_role("button", name="Read as a workflow").click()
    expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(["a", "ci"])


def test_same_zip_replaces_the_files_and_a_file_can_be_removed(page):
    files = {"repo/dags/a.yaml": GOOD, "repo/dags/b.yaml": GOOD}
    upload_zip(page, files)
    archive = build_unflagged_zip({**files, "repo/dags/b.yaml": CHANGED})
    page.get_by_label("Add or replace files").set_input_files(build_file_payloads({"repo.zip": archive}))
    expect(page.locator("#file-update")).to_contain_text("1 replaced · 1 unchanged")
    expect(page.get_by_role("rowheader")).to_have_count(2)
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_text("skip or remove one").click()
    page.get_by_role("button", name="Remove dags/a.yaml").click()
    page.get_by_role("button", name="Update the files").click()
    expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(["b"])


def test_revision_asks_about_a_namesake_and_keeps_an_emptied_file(page):
    upload_zip(page, {"report.yaml": GOOD, "team/report.yaml": GOOD, "config.yaml": GOOD})
    start_review(page)
    note = page.get_by_label("Revision note")
    note.fill("Shorter report")
    note.press("Enter")
    chooser = page.get_by_label("Only the files that changed")
    expect(chooser).to_be_focused()
    chooser.set_input_files(build_file_payloads({"report.yaml": CHANGED, "config.yaml": ""}))
    expect(page.locator(".file-list li")).to_contain_text(["config.yaml has errors"])
    assert find_serious_violations(page) == []
    page.get_by_label("Replace team/report.yaml").check()
    page.get_by_role("button", name="Add the revision").dblclick()
    expect(page.locator("#revisions summary")).to_have_text("Revision 1 → 2")
    expect(page.locator("#revisions [aria-current]")).to_contain_text("Shorter report")
    expect(page.locator("#panel .location[title*='team/report.yaml']")).to_be_visible()
    expect(page.locator("#panel")).to_contain_text("no longer loads", ignore_case=True)


def test_whole_directory_revision_keeps_the_engine_of_the_page(page, tmp_path):
    files = {"a.yaml": "steps:\n  - command: a\n"}
    upload_files(page, files)
    page.goto(f"{page.url.partition('?')[0]}?engine=dagu-2.5")
    start_review(page)
    directory = write_files(tmp_path / "repo", {**files, "b.yaml": files["a.yaml"]})
    page.get_by_label("The whole directory").set_input_files(directory)
    page.get_by_role("button", name="Add the revision").click()
    expect(page.locator("#revisions summary")).to_have_text("Revision 1 → 2")
    expect(page.locator(".menus summary").first).to_have_text("Dagu 2.5")


def test_double_click_stores_one_upload(page, server_url):
    upload_files(page, {"first.yaml": GOOD})
    page.goto(server_url)
    page.get_by_label("Or paste a workflow").fill(GOOD)
    page.get_by_role("button", name="Show the graph").dblclick()
    page.locator(".app").wait_for()
    page.wait_for_load_state("networkidle")
    page.goto(server_url)
    expect(page.get_by_role("link", name="workflow.yaml")).to_have_count(1)

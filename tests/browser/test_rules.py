"""Team rules in the table, in Problems, in the panel and in a review."""

from playwright.sync_api import expect

from tests.browser.actions import build_file_payloads, find_serious_violations, open_tab, select_step, upload_files
from tests.cli.test_team_rules import FEW_RETRIES, NEEDS_TIMEOUT

WORKFLOW = "steps:\n  - {id: load, run: ./load.sh, timeout_sec: 60}\n  - {id: report, run: ./report.sh}\n"


def test_rule_is_added_from_the_table_and_shown_in_problems_and_the_panel(page):
    upload_files(page, {"nightly.yaml": WORKFLOW})
    open_tab(page, "Table")
    page.get_by_role("button", name="Add a rule for timeout_sec").click()
    expect(page.locator(".rule-suggestion")).to_contain_text("It is in daglens.toml. 1 step breaks it today.")
    expect(page.locator("tr", has=page.locator(".broken-rule"))).to_contain_text(["report"])
    assert find_serious_violations(page) == []

    page.get_by_role("link", name="Show the findings").click()
    expect(page.locator("#team-rules .id")).to_have_text("needs-timeout · 1 finding")
    page.locator("#team-rules .excerpt").click()
    expect(page.locator("#panel")).to_contain_text("needs-timeout")
    select_step(page, "load")
    expect(page.locator("#panel")).not_to_contain_text("needs-timeout")


def test_revision_says_which_rules_it_newly_breaks(page):
    config = NEEDS_TIMEOUT + FEW_RETRIES
    created = page.request.post(
        f"{page.url}api/v1/reviews", data={"files": {"nightly.yaml": WORKFLOW, "daglens.toml": config}}
    )
    page.goto(created.json()["links"]["owner"])
    page.locator("#add-revision summary").click()
    edited_workflow = WORKFLOW.replace("timeout_sec: 60", "retry_policy: {limit: 9, interval_sec: 1}")
    page.locator("[name=changed]").set_input_files(build_file_payloads({"nightly.yaml": edited_workflow}))
    page.get_by_role("button", name="Add the revision").click()
    expect(page.locator("#broken-rules .summary")).to_have_text("This revision newly breaks 2 rules")
    expect(page.locator("#broken-rules .id")).to_have_text(["needs-timeout · 1 finding", "few-retries · 1 finding"])

"""The critical path on the graph, and the Gantt chart."""

from playwright.sync_api import expect

from tests.browser.actions import expect_selected, paste_workflow

WORKFLOW = """
steps:
  - {id: start, run: a, timeout_sec: 60}
  - {id: short, run: a, timeout_sec: 60, depends: start}
  - {id: long, run: a, depends: start%s}
"""


def test_chart_marks_the_critical_path_and_selects_a_step(page):
    paste_workflow(page, WORKFLOW % ", timeout_sec: 600, retry_policy: {limit: 1, interval_sec: 60}")
    page.get_by_role("link", name="Duration", exact=True).press("Enter")

    expect(page.locator("#duration-title")).to_have_text("Worst case of a run: 22 min")
    expect(page.locator(".card.critical .name")).to_have_text(["start", "long"])
    expect(page.locator(".edge.critical")).to_have_attribute("data-to", "long")
    page.locator("#duration-chart").get_by_role("link", name="long").click()
    expect_selected(page, "long")
    expect(page.locator(".summary-list")).to_contain_text("21 min 2 attempts of 10 min, and 1 min of waits.")


def test_chart_names_the_step_that_makes_a_run_unbounded(page):
    paste_workflow(page, WORKFLOW % "")
    page.get_by_role("link", name="Duration", exact=True).click()

    expect(page.locator("#duration-chart header")).to_contain_text("Nothing limits long. It has no timeout_sec.")

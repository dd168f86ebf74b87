"""The what-if mode of the graph page."""

import re

from playwright.sync_api import expect

from tests.browser.actions import expect_selected, get_scene_transform, locate_card, open_tab, select_step, upload_files

BASE = "defaults:\n  continue_on: {exit_code: [3]}\nhandler_on:\n  failure: {run: ./page.sh}\n"
NIGHTLY = """\
params: MODE=full
steps:
  - {id: load, run: ./load.sh, retry_policy: {limit: 2, interval_sec: 30}}
  - {id: route, action: router.route, depends: load, with: {value: $MODE, routes: {full: [publish], delta: [merge]}}}
  - {id: publish, action: dag.run, with: {dag: report}}
  - {id: merge, run: ./merge.sh}
"""
FILES = {"base.yaml": BASE, "nightly.yaml": NIGHTLY, "report.yaml": "steps: [{id: render, run: ./render.sh}]"}


def open_scenario(page, scenario=None):
    upload_files(page, FILES)
    page.goto(f"{page.url.partition('?')[0]}graph?w=nightly.yaml" + (f"&whatif={scenario}" if scenario else ""))


def expect_statuses(page, **words_by_step):
    for step_key, word in words_by_step.items():
        expect(locate_card(page, step_key).locator(".status-label")).to_have_text(re.compile(f"^. {word}$"))


def expect_run_status(page, word):
    expect(page.locator("#what-if h2 .run-status")).to_have_text(re.compile(f"^. {word}$"))


def test_failing_a_step_shows_the_outcome_and_its_reason_on_the_graph(page):
    open_scenario(page)
    page.get_by_role("link", name="What if", exact=True).click()
    expect_run_status(page, "succeeded")
    transform = get_scene_transform(page)
    page.get_by_role("radio", name="Fails").check()
    expect_run_status(page, "failed")
    expect_statuses(page, load="failed ×3", route="aborted", publish="aborted", **{"on:failure": "succeeded"})
    expect(page.locator(".outcomes")).to_contain_text("It depends on load, which failed.")
    assert get_scene_transform(page) == transform

    page.get_by_label("With exit code").fill("3")
    expect_run_status(page, "partially succeeded")
    expect_statuses(page, route="succeeded", merge="skipped", **{"on:failure": "not started"})
    expect(page.get_by_label("With exit code")).to_be_focused()
    assert page.url.endswith("&whatif=load=fail,code:load=3")

    select_step(page, "route")
    reason = page.locator("#what-if-status .reason").first
    expect(reason).to_contain_text("Runs anyway, although load failed. continue_on.exit_code: [3] base base.yaml:2")
    reason.get_by_role("link", name="base.yaml").click()
    expect(page.locator("#source .listing .selected")).to_contain_text("continue_on")
    reason.get_by_role("link", name="continue_on.exit_code").click()
    expect_selected(page, "load")
    expect(page.get_by_label("With exit code")).to_have_value("3")


def test_keyboard_alone_fails_a_step_and_back_undoes_it(page):
    open_scenario(page)
    page.keyboard.press("i")
    page.get_by_role("radio", name="Succeeds").focus()
    page.keyboard.press("ArrowRight")
    expect_run_status(page, "failed")
    page.keyboard.press("ArrowRight")
    expect_run_status(page, "never ends")
    expect(page.get_by_role("radio", name="Times out")).to_be_focused()
    page.go_back()
    expect_run_status(page, "failed")
    expect(page.get_by_role("radio", name="Fails")).to_be_checked()
    page.get_by_role("link", name="Close").click()
    expect(page.locator(".status-label, #what-if")).to_have_count(0)


def test_parameter_and_router_value_choose_the_route(page):
    open_scenario(page, "on")
    page.get_by_role("textbox", name="MODE").fill("delta")
    expect_statuses(page, publish="skipped", merge="succeeded")
    select_step(page, "route")
    page.get_by_role("button", name="full").click()
    expect_statuses(page, publish="succeeded", merge="skipped")
    page.get_by_label("With the value").fill("a,b=100%")
    expect(page.locator("#what-if-status")).to_contain_text("Its value is a,b=100%, which matches no route.")
    page.get_by_role("link", name="Reset").click()
    expect(page.get_by_role("textbox", name="MODE")).to_have_value("")
    expect_statuses(page, publish="succeeded", merge="skipped")


def test_step_of_a_child_workflow_fails_its_caller(page):
    open_scenario(page, "on")
    select_step(page, "publish")
    page.get_by_role("link", name="Expand the call").click()
    select_step(page, "publish>render")
    page.get_by_role("radio", name="Fails").check()
    expect_statuses(page, publish="failed", **{"publish>render": "failed"})
    expect(page.locator(".outcomes")).to_contain_text("The child run report failed: render failed with code 1.")


def test_latest_scenario_survives_other_pages_and_workflows(page):
    open_scenario(page, "on")
    page.get_by_role("radio", name="Fails").check()
    expect_run_status(page, "failed")
    expect(page.get_by_role("link", name="Table")).to_have_attribute("href", re.compile("whatif=load=fail"))
    page.locator(".workflows").get_by_role("link", name="report").click()
    expect_selected(page, "render")
    expect(page.locator("#what-if")).to_have_count(0)
    page.locator(".workflows").get_by_role("link", name="nightly").click()
    expect_run_status(page, "failed")
    open_tab(page, "Table")
    open_tab(page, "Graph")
    expect_run_status(page, "failed")


def test_large_graph_shows_statuses_as_words_and_zoomed_out_as_colors(page):
    steps = "".join(f"- {{id: s{index}, run: x}}\n" for index in range(150))
    upload_files(page, {"chain.yaml": f"type: chain\nsteps:\n{steps}"})
    page.get_by_role("link", name="What if it fails?").click()
    expect_statuses(page, s0="failed", s1="aborted")
    expect(locate_card(page, "s149")).to_have_attribute("data-status", "aborted")
    expect(locate_card(page, "s1").locator(".status-label")).to_be_visible()
    page.get_by_role("button", name="Fit").click()
    expect(page.locator(".card-outlines.status-aborted")).to_have_attribute("d", re.compile("^M"))
    page.get_by_role("radio", name="Succeeds").check()
    expect(page.locator(".card-outlines.status-aborted")).to_have_attribute("d", "")
    expect(page.locator(".card-outlines.status-succeeded")).to_have_attribute("d", re.compile("^M"))


def test_form_works_without_javascript(open_page, server_url):
    page = open_page(f"{server_url}p/example-release/graph?step=test&whatif=on", java_script_enabled=False)
    page.get_by_role("radio", name="Fails").check()
    page.locator("#what-if-step").get_by_role("button", name="Simulate").click()
    expect_run_status(page, "failed")
    assert page.url.endswith("?step=test&whatif=test=fail")

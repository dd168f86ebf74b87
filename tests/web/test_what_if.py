"""The what-if mode's URL, its messages, and what it reveals."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daglens.inputs.scenario_query import EntryKind, ScenarioQuery, format_entry_name
from tests.web.http_helpers import parse_html, select_texts, upload_files
from tests.web.review_driver import ReviewDriver

FILES = {"dag.yaml": "params: MODE=full\nsteps: [{id: load, run: a}, {id: publish, run: b, depends: load}]"}
PASSWORD = "tr0ub4dor-and-3"
SECRET_FILES = {
    "dag.yaml": f"""\
params: [{{GUESS: none}}, {{DB_PASSWORD: {PASSWORD}}}]
steps:
  - {{id: compare, run: a, preconditions: [{{condition: "${{GUESS}}", expected: {PASSWORD}}}]}}
  - {{id: echo, run: a, preconditions: [{{condition: "${{DB_PASSWORD}} ${{GUESS}}", expected: never}}]}}
  - {{id: route, action: router.route, with: {{value: "${{DB_PASSWORD}}", routes: {{"re:^tr": [load]}}}}}}
  - {{id: load, run: a}}
"""
}


def get_page(client, project_url, scenario, **args):
    return parse_html(client.get(f"{project_url}graph", query_string={"whatif": scenario, **args}))


def get_statuses(page):
    statuses = json.loads(page.select_one("#what-if-outcome")["data-statuses"])
    return {key: status for key, (status, _, _) in statuses.items()}


@settings(derandomize=True, deadline=None, database=None)
@given(st.one_of(st.text(min_size=2), st.sampled_from(["on", "code:x", "a,b=c%2C", "on:exit"])), st.text(min_size=1))
def test_any_step_name_and_text_survive_the_url(step_key, text):
    entries = {format_entry_name(EntryKind.STEP, step_key): "skip", format_entry_name(EntryKind.STDOUT, step_key): text}
    scenario, messages = ScenarioQuery.parse(ScenarioQuery(entries).format()).build_scenario()
    assert (messages, list(scenario.steps)) == ([], [step_key])
    assert (scenario.steps[step_key].skip, scenario.steps[step_key].stdout) == (True, [text])


@pytest.mark.parametrize(
    ("entry", "expected_message"),
    [
        ("gone=fail", "dag has no step gone. Its steps: load and publish."),
        ("param:MOD=x", "dag has no parameter MOD. Did you mean MODE?"),
        ("publish", "publish is left out of the scenario: its outcome must be fail, timeout, skip or succeed."),
        (
            "publish=fail,attempts:publish=9999999999",
            "publish is left out of the scenario: attempts must be a whole number from 1 to 1,000.",
        ),
        ("<b>=fail", "dag has no step <b>. Its steps: load and publish."),
    ],
)
def test_mistyped_entry_gives_a_message_and_the_rest_applies(client, entry, expected_message):
    page = get_page(client, upload_files(client, FILES), f"load=fail,{entry}")
    assert select_texts(page, "#what-if .problem p") == [expected_message]
    assert get_statuses(page) == {"load": "failed", "publish": "aborted"}
    assert page.select(".scenario-facts a")[1]["href"].endswith("?whatif=load=fail")


def test_exceeded_limit_gives_a_message(client):
    documents = [f"name: w{level}\nsteps: [{{id: a, call: w{level + 1}}}]" for level in range(50)]
    page = get_page(client, upload_files(client, {"w0.yaml": "\n---\n".join(documents)}), "on")
    assert select_texts(page, "#what-if .problem p") == [
        "This exceeds DAG Lens's limit of 40 levels of child runs in a simulated run."
    ]


def test_one_output_can_be_set_without_the_others(client):
    text = """steps:
      - {id: plan, run: a, outputs: [{name: risk}, {name: size}]}
      - {id: review, run: a, preconditions: [{condition: "${steps.plan.outputs.risk}", expected: high}]}"""
    page = get_page(client, upload_files(client, {"dag.yaml": text}), "output:plan.risk=low")
    assert get_statuses(page) == {"plan": "succeeded", "review": "skipped"}


def test_pipeline_ignores_a_scenario(client):
    assert get_page(client, "/p/example-order-sync/", "input=fail").select("#what-if, .what-if-link") == []


def test_viewer_cannot_read_or_guess_a_secret(app):
    review = ReviewDriver(app, SECRET_FILES)
    assert PASSWORD not in str(get_page(review.viewer, review.base_url, "compare=skip", step="echo", secrets="shown"))
    wrong_guess = PASSWORD[::-1]
    right_pane, wrong_pane = (
        str(get_page(review.viewer, review.base_url, f"param:GUESS={guess}").select_one("#what-if"))
        for guess in (PASSWORD, wrong_guess)
    )
    assert right_pane.replace(PASSWORD, wrong_guess) == wrong_pane


def test_followers_get_the_presenters_scenario(app):
    review = ReviewDriver(app, FILES)
    review.post(review.owner, "presenting")
    review.post(review.owner, "poll", 200, page="graph", query="whatif=load=fail,code:load=3")
    presented_url = review.post(review.viewer, "poll", 200).json["presented"]
    assert select_texts(parse_html(review.viewer.get(presented_url)), ".scenario-facts span") == [
        "load fails with code 3"
    ]


def test_scenario_link_in_a_comment_opens_the_scenario(app):
    review = ReviewDriver(app, FILES)
    review.post_comment(
        f"See http://lens.example.com{review.base_url}graph?whatif=load=fail,code:load=3.", workflow="dag.yaml"
    )
    url = review.get_page(review.viewer, "threads").select_one(".comment-body a")["href"]
    page = parse_html(review.viewer.get(url.removeprefix("http://lens.example.com")))
    assert get_statuses(page) == {"load": "failed", "publish": "aborted"}


def test_outcome_names_fired_handlers_and_loop_body_has_controls(client):
    page = parse_html(client.get("/p/example-operations/graph?w=settle-payments.yaml&whatif=match_yesterday=fail"))
    assert select_texts(page, ".fired-handlers code") == ["failure", "exit"]
    step_key = "check_regions/warm_cache"
    page = parse_html(client.get(f"/p/example-release/graph?w=release.yaml&step={step_key}&whatif={step_key}=fail"))
    assert page.select_one("#what-if-step [checked]")["value"] == "fail"
    statuses = json.loads(page.select_one("#what-if-outcome")["data-statuses"])
    assert statuses["check_regions/smoke_test"][0] == "aborted"


def test_outcome_lists_only_the_first_aborted_steps(client):
    steps = "".join(f"- {{id: s{index}, run: x}}\n" for index in range(30))
    project_url = upload_files(client, {"chain.yaml": f"type: chain\nsteps:\n{steps}"})
    page = parse_html(client.get(f"{project_url}graph?whatif=s0=fail"))
    assert select_texts(page, ".outcomes li > p > a") == [f"s{index}" for index in range(9)]
    assert select_texts(page, "#what-if-steps .hint") == ["And 21 more steps. Select one to see why."]

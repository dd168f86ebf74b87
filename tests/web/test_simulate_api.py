"""`POST /api/v1/simulate` agrees with recorded runs of Dagu, and rejects malformed requests."""

import io
import json
from pathlib import Path

import pytest

CASE_DIRECTORY = Path(__file__).parents[1] / "engines/dagu/simulation/cases"
CASES = [json.loads(line) for path in sorted(CASE_DIRECTORY.glob("*.jsonl")) for line in path.read_bytes().splitlines()]
FILES = {"dag.yaml": "params: MODE=full\nsteps: [{name: load, id: l, run: job}, {id: report, run: job, depends: l}]"}


def summarize_steps(steps):
    return {name: (step["status"], step["attempts"]) for name, step in steps.items()}


def summarize_run(run):
    handlers = {event: handler for event, handler in run["handlers"].items() if handler["status"] != "not_started"}
    return run["status"], summarize_steps(run["steps"]), summarize_steps(handlers)


def post_scenario(client, scenario, **options):
    return client.post("/api/v1/simulate", json={"files": FILES, "scenario": scenario, **options})


def test_recorded_runs_agree(client):
    assert len(CASES) > 400
    differences = {}
    for case in CASES:
        body = {key: case[key] for key in ("files", "base", "engine", "workflow", "scenario") if key in case}
        actual = summarize_run(client.post("/api/v1/simulate", json=body).json)
        if actual != summarize_run(case["expected"]):
            differences[case["name"]] = actual, summarize_run(case["expected"])
    assert differences == {}


def test_reason_has_the_deciding_value_and_its_origin(client):
    files = FILES | {"base.yaml": "defaults:\n  continue_on: {failure: true}\n"}
    run = post_scenario(client, {"steps": {"l": {"exit_codes": [3]}}}, files=files, engine="dagu-2.32").json
    assert run["status"] == "partially_succeeded"
    assert run["steps"]["report"]["reasons"][0] == {
        "text": "Runs anyway, although `load` failed.",
        "step": "load",
        "key": "continue_on.failure",
        "value": "true",
        "origin": {"layer": "base", "file": "base.yaml", "line": 2, "column": 17, "key": "failure"},
    }


def test_unknown_names_give_warnings(client):
    run = post_scenario(client, {"params": {"MOD": "x"}, "steps": {"laod": {"exit_codes": [1]}}}).json
    assert run["status"] == "succeeded"
    assert run["warnings"] == [
        "`dag` has no step `laod`. Did you mean `load`?",
        "`dag` has no parameter `MOD`. Did you mean `MODE`?",
    ]


@pytest.mark.parametrize(
    ("scenario", "expected_error"),
    [
        ({"step": {}}, "`scenario` has no key `step`. Did you mean `steps`?"),
        ({"steps": []}, "`scenario.steps` must be an object."),
        ({"steps": {"a": {"exit_codes": ["1"]}}}, "`scenario.steps.a.exit_codes[0]` must be an exit code, such as 1."),
        ({"steps": {"a": {"timeout": 5}}}, "`scenario.steps.a.timeout` must be true or false."),
        ({"params": {"A": [1]}}, "`scenario.params.A` must be a string."),
    ],
)
def test_malformed_scenario_is_rejected(client, scenario, expected_error):
    response = post_scenario(client, scenario)
    assert (response.status_code, response.json) == (400, {"error": expected_error})


def test_workflow_is_required_with_several_files(client):
    response = post_scenario(client, {}, files=FILES | {"other.yaml": FILES["dag.yaml"]})
    assert response.json == {"error": "Set the `workflow` option, for example to `dag.yaml` or `other.yaml`."}


def test_form_takes_the_scenario_as_json(client):
    form = {"files": (io.BytesIO(FILES["dag.yaml"].encode()), "dag.yaml"), "scenario": '{"precondition": true}'}
    assert client.post("/api/v1/simulate", data=form).json["status"] == "succeeded"

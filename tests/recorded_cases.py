"""Loads recorded cases and compares DAG Lens's JSON report with them.

A case is a set of files and the state of a real engine after loading them.
"""

import json
from pathlib import Path

from daglens.engines.loading import resolve_project
from daglens.render.json_report import build_json_report

CASES_DIRECTORY = Path(__file__).parent / "cases"

_RECORDED_WORKFLOW_KEYS = """type env params queue labels schedule timeout_sec max_active_steps log_output shell
shell_args working_dir preconditions worker_selector retry_policy container ssh llm mail_on error_mail
info_mail""".split()
_RECORDED_CANNECTORS_MODULE_KEYS = ["type", "onError", "timeoutMs", "retry"]
#: Keys that hold arbitrary user data, in which an empty value differs from an absent one.
_FREE_FORM_KEYS = {"with", "output_schema", "items", "value"}


def load_cases(directory):
    """Return the cases in the `*.jsonl` files of `directory`, one per line."""
    cases = []
    for path in sorted(directory.glob("*.jsonl")):
        cases += [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]
    return cases


def resolve_case(case):
    """Resolve the files of `case` with its base file and engine."""
    files = {path: text.encode() for path, text in case["files"].items()}
    return resolve_project(files, case.get("base"), case["engine"])


def assert_matches_engine(case):
    """Assert that DAG Lens rejects `case` if the engine did, and otherwise resolves it to the recorded values."""
    report = build_json_report(resolve_case(case), show_secrets=True)
    report = json.loads(json.dumps(report, allow_nan=False))
    errors = [problem for problem in report["problems"] if problem["severity"] == "error"]
    if "refused" in case:
        _assert_rejected(case, errors)
        return
    assert errors == []
    workflows = {(workflow["file"], workflow["name"]): workflow for workflow in report["workflows"]}
    for expected in case["workflows"]:
        _assert_workflow_matches(case, expected, workflows[expected["file"], expected["name"]])


def _assert_rejected(case, errors):
    """Assert that there is an error, at one of the locations in `case["at"]` if the case lists any."""
    actual_locations = {f"{error.get('file')}:{error.get('line')}" for error in errors}
    expected_locations = set(case.get("at", actual_locations))
    assert actual_locations & expected_locations, errors


def _assert_workflow_matches(case, expected, actual):
    _assert_steps_match(case, expected["steps"], actual["steps"])
    if case["engine"] == "cannectors":
        return
    _assert_values_match(case, expected, actual, _RECORDED_WORKFLOW_KEYS)
    events = sorted(expected["handlers"])
    assert sorted(actual["handlers"]) == events
    expected_handlers = [expected["handlers"][event] for event in events]
    actual_handlers = [actual["handlers"][event] for event in events]
    _assert_steps_match(case, expected_handlers, actual_handlers)


def _assert_steps_match(case, expected_steps, actual_steps):
    """Compare names, order, values and nested steps. Disabled steps are not recorded, so they are skipped."""
    enabled_steps = [step for step in actual_steps if step["values"].get("enabled") is not False]
    assert [step["name"] for step in enabled_steps] == [step["name"] for step in expected_steps]
    keys = _RECORDED_CANNECTORS_MODULE_KEYS if case["engine"] == "cannectors" else None
    for expected, actual in zip(expected_steps, enabled_steps, strict=True):
        _assert_values_match(case, expected, actual, keys)
        _assert_steps_match(case, expected.get("steps", []), actual.get("steps", []))


def _assert_values_match(case, expected, actual, keys):
    """Compare the values under `keys` (all values if None), and the origins and overrides that `expected` lists."""
    values = {key: value for key, value in actual["values"].items() if keys is None or key in keys}
    if expected["values"].get("working_dir") == "*":  # A wildcard: any directory matches.
        values["working_dir"] = "*"
    assert _normalize_data(values, case) == _normalize_data(expected["values"], case)
    for pointer, expected_origin in expected.get("origins", {}).items():
        assert (pointer, _format_origin(actual["origins"][pointer])) == (pointer, expected_origin)
    for pointer, expected_origins in expected.get("overrides", {}).items():
        overridden_origins = [_format_origin(origin) for origin in actual["origins"][pointer].get("overrides", [])]
        assert [origin for origin in overridden_origins if origin in expected_origins] == expected_origins


def _format_origin(origin):
    """Return `origin` in the notation of the cases: "layer file:line", or only the layer if it has no file."""
    return f"{origin['layer']} {origin['file']}:{origin['line']}" if "file" in origin else origin["layer"]


def _normalize_data(data, case, *, is_free_form=False):
    """Return `data` in comparable form.

    Empty fields are removed outside free-form data, because the engine does not distinguish them from absent ones.
    Booleans are tagged, because `True == 1` in Python. `env` is sorted if the case accepts any order.
    """
    if isinstance(data, list):
        return [_normalize_data(item, case, is_free_form=is_free_form) for item in data]
    if data is True or (data is False and is_free_form):
        return ("boolean", data)
    if not isinstance(data, dict):
        return data
    fields = {
        key: _normalize_data(value, case, is_free_form=is_free_form or key in _FREE_FORM_KEYS)
        for key, value in data.items()
    }
    if case.get("env_order") == "any" and isinstance(fields.get("env"), list):
        fields["env"].sort(key=str)
    return {key: value for key, value in fields.items() if value or is_free_form}

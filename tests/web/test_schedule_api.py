"""`POST /api/v1/schedule`. `schedules.jsonl` has the times that each Dagu release's own schedule code gave."""

import json
from pathlib import Path

import pytest

from tests.web.http_helpers import build_multipart_files

CASES = [json.loads(line) for line in Path(__file__).with_name("schedules.jsonl").read_text().splitlines()]
STEPS = "\nsteps: [{run: x}]"
PIPELINE = """name: p
version: 1.0.0
input: {{type: httpPolling, endpoint: 'https://a.example', schedule: '{}'}}
filters: []
output: {{type: httpRequest, endpoint: 'https://b.example', method: POST}}
"""
CALENDAR_WORKFLOW = "calendar: bank\nschedule: 0 9 * * *" + STEPS


def post_schedule(client, files, **options):
    """Return the workflows of the response, by default with two runs after Friday 8 January 2027."""
    body = {"files": files, "after": "2027-01-08T12:00:00Z", "count": 2, **options}
    response = client.post("/api/v1/schedule", json=body)
    assert response.status_code == 200, response.text
    return response.json["workflows"]


def list_runs(workflow):
    """Return the next runs as `MM-DDThh:mm`."""
    return [time[5:16] for time in workflow["next_runs"]]


def test_next_runs_are_those_of_dagu(client):
    assert CASES
    actual, expected = {}, {}
    for case in CASES:
        options = {key: value for key, value in case.items() if key not in ("name", "about", "expected")}
        workflows = post_schedule(client, **options)
        actual[case["name"]] = [{"file": entry["file"], "next_runs": entry["next_runs"]} for entry in workflows]
        expected[case["name"]] = case["expected"]["workflows"]
    assert actual == expected


def test_response_has_the_words_and_the_worst_case(client):
    assert post_schedule(client, {"a.yaml": "schedule: 30 2 * * *\nsteps: [{run: x, timeout_sec: 600}]"}) == [
        {
            "id": "a.yaml",
            "file": "a.yaml",
            "name": "a",
            "schedule": [{"expression": "30 2 * * *", "description": "At 02:30 every day"}],
            "inactive_reason": None,
            "has_unknown_runs": False,
            "next_runs": ["2027-01-09T02:30:00Z", "2027-01-10T02:30:00Z"],
            "max_duration_sec": 600,
        }
    ]


@pytest.mark.parametrize(
    ("settings", "expected_runs", "expected_reason", "is_unknown"),
    [
        ("schedule: 0 9 * * *\ndisabled: true", [], "disabled", False),
        ("schedule: 0 9 * * *\nbogus: 1", [], "does not load", False),
        ("schedule: 61 9 * * *", [], "does not load", False),
        ("restart_policy: always\nrestart_wait_sec: 5", [], None, True),
        ("watch: {path: /in}\nschedule: 0 9 9 1 *", ["01-09T09:00", "01-09T09:00"], None, True),
        ("schedule: [{expression: 0 1 * * *, profile: x}, 0 9 * * *]", ["01-09T09:00", "01-10T09:00"], None, True),
        ("calendar: bank\nschedule: [0 9 * * *, {at: '2027-01-09T10:00:00Z'}]", ["01-09T10:00"], None, True),
        ("calendar: weekdays\nschedule: '@every 12h'", ["01-11T00:00", "01-11T12:00"], None, False),
        (
            "calendar: weekdays\nschedule: [{expression: 0 9 * * *, calendar: none}, 0 9 * * *]",
            ["01-09T09:00", "01-10T09:00"],
            None,
            False,
        ),
        ("schedule: [{at: '2099-05-01T00:00:00+02:00'}, 0 0 30 2 *]", ["04-30T22:00"], None, False),
        ("schedule: [{at: '0001-01-01T00:00:00+02:00'}, {at: '9999-12-31T23:59:00-02:00'}]", [], None, False),
        ("schedule: TZ=Local 0 9 * * *", ["01-09T09:00", "01-10T09:00"], None, False),
    ],
)
def test_settings_that_prevent_or_hide_starts(client, settings, expected_runs, expected_reason, is_unknown):
    [workflow] = post_schedule(client, {"a.yaml": settings + STEPS})
    assert list_runs(workflow) == expected_runs
    assert (workflow["inactive_reason"], workflow["has_unknown_runs"]) == (expected_reason, is_unknown)
    assert workflow["max_duration_sec"] is None


def test_later_documents_and_test_files_are_not_scheduled(client):
    files = {"base.yaml": "schedule: 0 9 * * *", "a.yaml": f"{STEPS}\n---\nname: child{STEPS}", "b.test.yaml": STEPS}
    workflows = post_schedule(client, files)
    assert {workflow["id"]: len(workflow["next_runs"]) for workflow in workflows} == {
        "a.yaml": 2,
        "a.yaml#child": 0,
        "b.test.yaml": 0,
    }


@pytest.mark.parametrize(
    ("calendar", "expected_runs", "is_unknown"),
    [
        ("holidays: [2027-01-11]", ["01-12T09:00", "01-13T09:00"], False),
        (
            "\ufeffweekdays: [Sun, tuesday]\r\nextra_business_days: ['2027-01-09']\r\n",
            ["01-09T09:00", "01-10T09:00"],
            False,
        ),
        ("include: [state]\nholidays: [{date: 2027-01-11, name: x}]", ["01-13T09:00", "01-14T09:00"], False),
        ("through: 2027-01-11", ["01-11T09:00"], False),
        ("include: [missing]", [], True),
        ("holidays: [easter]", [], True),
        ("holidays: [2027-01-11", [], True),
    ],
)
def test_calendar_file_in_the_project_is_used(client, calendar, expected_runs, is_unknown):
    state_calendar = "include: [bank]\nholidays: {2027-01-12: Founding day}"
    files = {"dags/a.yaml": CALENDAR_WORKFLOW, "calendars/bank.yaml": calendar, "calendars/state.yaml": state_calendar}
    [workflow] = post_schedule(client, files)
    assert (list_runs(workflow), workflow["has_unknown_runs"]) == (expected_runs, is_unknown)


def test_last_business_day_is_not_taken_from_a_partly_covered_month(client):
    text = "calendar: bank\nschedule: [{expression: 0 9 * * *, business_days: [-1]}]" + STEPS
    [workflow] = post_schedule(client, {"a.yaml": text, "calendars/bank.yaml": "through: 2027-02-10"})
    assert list_runs(workflow) == ["01-29T09:00"]


def test_form_upload_uses_its_calendar_and_its_configured_zone(client):
    files = {
        "dags/a.yaml": CALENDAR_WORKFLOW,
        "calendars/bank.yaml": "holidays: [2027-01-11]",
        "daglens.toml": 'timezone = "Asia/Tokyo"',
    }
    form = {"files": build_multipart_files(files), "after": "2027-01-08T12:00:00Z", "count": "1"}
    body = client.post("/api/v1/schedule", data=form).json
    assert (body["timezone"], list(map(list_runs, body["workflows"]))) == ("Asia/Tokyo", [["01-12T00:00"]])


@pytest.mark.parametrize(
    ("text", "expected_runs", "expected_description"),
    [
        (PIPELINE.format("*/15 * * * *"), ["12:15:00Z", "12:30:00Z"], "Every 15 minutes"),
        (PIPELINE.format("*/20 * * * * *"), ["12:00:20Z", "12:00:40Z"], "Every 20 seconds"),
        (PIPELINE.format("*/15 * * * *") + "enabled: false", [], "Every 15 minutes"),
        (PIPELINE.format("@every 5m"), [], "Every `5m`, counted from when the process starts"),
        (PIPELINE.format("${MINUTE} * * * *"), [], "Set by an environment variable"),
        (PIPELINE.format("99 * * * *"), [], "Not a valid schedule"),
    ],
)
def test_pipeline_schedule(client, text, expected_runs, expected_description):
    [pipeline] = post_schedule(client, {"p.yaml": text})
    assert [time[11:] for time in pipeline["next_runs"]] == expected_runs
    assert [entry["description"] for entry in pipeline["schedule"]] == [expected_description]


@pytest.mark.parametrize(
    ("options", "expected_start"),
    [
        ({"count": 1_001}, "`count` must be from 0 to 1,000."),
        ({"count": -1}, "`count` must be from 0 to 1,000."),
        ({"count": True}, "`count` has the wrong type."),
        ({"after": "2027-01-08T12:00"}, "`after` must be a time with a UTC offset"),
        ({"after": "0001-01-01T00:00:00Z"}, "`after` must be in the years 1970 to 8999."),
        ({"timezone": "Europe/Berln"}, "`timezone`: `Europe/Berln` is not a time zone. Did you mean `Europe/Berlin`?"),
        ({"timezone": "localtime"}, "`timezone`: `localtime` is not a time zone."),
    ],
)
def test_invalid_option_is_named(client, options, expected_start):
    response = client.post("/api/v1/schedule", json={"files": {"a.yaml": STEPS}, **options})
    assert response.status_code == 400
    assert response.json["error"].startswith(expected_start)


def test_too_many_runs_are_refused(client):
    entries = ", ".join(f"{index % 60} {index // 60} * * *" for index in range(201))
    body = {"files": {"a.yaml": f"schedule: [{entries}]{STEPS}"}, "count": 1_000}
    assert client.post("/api/v1/schedule", json=body).status_code == 413

"""`daglens schedule`, and the Python function that gives the same result."""

import json

import daglens

FILES = {
    "backup.yaml": "schedule: 30 2 * * *\nsteps: [{run: x, timeout_sec: 600}]",
    "manual.yaml": "steps: [{run: x}]",
    "old.yaml": "schedule: 0 * * * *\ndisabled: true\nsteps: [{run: x}]",
    "daglens.toml": 'timezone = "Europe/Berlin"',
}
AFTER = "2027-03-27T00:00:00Z"


def test_text_lists_the_runs_in_the_configured_zone(run_cli):
    assert run_cli(FILES, "schedule", ".", "--after", AFTER, "--count", "2").stdout.splitlines() == [
        "backup (backup.yaml)",
        "  Schedule    At 02:30 every day",
        "  Next        Sat 2027-03-27 02:30 CET",
        "              Mon 2027-03-29 02:30 CEST",
        "  Worst case  10 min",
        "",
        "old (old.yaml)",
        "  Schedule    Every hour",
        "  Next        disabled",
        "  Worst case  unbounded",
        "",
        "2 of 3 workflows scheduled, for a server in Europe/Berlin.",
    ]


def test_json_equals_the_result_of_the_python_api(run_cli):
    result = run_cli(FILES, "schedule", ".", "--after", AFTER, "--timezone", "UTC", "--format", "json")
    workflows = json.loads(result.stdout)["workflows"]
    assert workflows[0]["next_runs"][1] == "2027-03-28T02:30:00Z"
    assert workflows == daglens.list_schedules(".", after=AFTER, timezone="UTC")


def test_unknown_zone_in_the_configuration_is_an_error(run_cli):
    result = run_cli({**FILES, "daglens.toml": 'timezone = "Europe/Berln"'}, "schedule", ".")
    assert result.exit_code == 2
    assert "`Europe/Berln` is not a time zone. Did you mean `Europe/Berlin`?" in result.stderr


def test_check_applies_the_configured_zone_and_accepts_a_calendar_file(run_cli):
    result = run_cli({**FILES, "calendars/bank.yaml": "holidays: [2027-01-11]"}, "check", ".")
    assert result.exit_code == 0
    assert "[daylight-saving]" in result.stdout
    assert "Checked 3 workflow files" in result.stdout

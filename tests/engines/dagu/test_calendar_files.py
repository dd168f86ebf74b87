"""A calendar file that is not understood is reported at its line."""

import pytest

import daglens

WORKFLOW = "calendar: bank\nschedule: '0 6 * * *'\nsteps: [run: a]\n"


@pytest.mark.parametrize(
    ("text", "expected_findings"),
    [
        ("holidays:\n  - 2030-01-02\n  - {date: 2030-01-03}\nthrough: 2030-12-31\n", []),
        ("holidays:\n  - 2030-01-02\n  - 03/01/2030\n", [("bank.yaml:3", "A date must be written as `2030-12-25`.")]),
        ("description: a\nweekdays: [mon, 2]\n", [("bank.yaml:2", "A weekday must be a name such as `mon`.")]),
        ("include: [shared]\n", [("shared.yaml:1", "A date must be written as `2030-12-25`.")]),
        ("weekdays: [mon]\nholidays: a: b\n", [("bank.yaml:2", "It has a syntax error.")]),
    ],
)
def test_unreadable_calendar_is_reported_at_its_line(text, expected_findings):
    files = {"w.yaml": WORKFLOW, "calendars/bank.yaml": text, "calendars/shared.yaml": "through: Dec 31"}
    problems = [finding.problem for finding in daglens.check_project(files).findings]
    assert [(str(problem.span).removeprefix("calendars/"), problem.hint) for problem in problems] == expected_findings
    assert daglens.list_schedules(files)[0]["has_unknown_runs"] is bool(expected_findings)

"""The findings about schedules, and the interval that they compare a run with."""

from dataclasses import replace

import pytest

from daglens.analysis.lint import run_lint_rules
from daglens.analysis.schedule.intervals import find_shortest_interval
from tests.engines.dagu.resolve_helpers import load_project


def load_scheduled_project(settings, time_zone=None):
    return replace(load_project(f"{settings}\nsteps: [{{run: x}}]", engine="dagu-2.32"), time_zone=time_zone)


def list_messages(project, rule_id):
    return [finding.problem.message for finding in run_lint_rules(project) if finding.problem.code == rule_id]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("'@hourly'", (3_600, "hourly schedule")),
        ("0 6 * * 1-5", (86_400, "daily schedule")),
        ("0 6 * * sun", (604_800, "weekly schedule")),
        ("'*/15 * * * *'", (900, "15-minute schedule")),
        ("'@every 5h'", (18_000, "5-hour schedule")),
        ("'*/45 * * * *'", (900, "schedule's shortest interval of 15 min")),
        ("0 1,23 * * *", (7_200, "schedule's shortest interval of 2 h")),
        ("0 1,23 * * mon", (79_200, "schedule's shortest interval of 22 h")),
        ("0 0 1 * *", (28 * 86_400, "schedule's shortest interval of 28 d")),
        ("[0 6 * * *, 0 6 * * mon, TZ=Asia/Tokyo 20 15 1 * *]", (1_200, "schedule's shortest interval of 20 min")),
        ("[0 6 * * *, {at: '2028-01-01T06:01:00Z'}]", (86_400, "daily schedule")),
        ("0 0 30 2 *", None),
        ("''", None),
    ],
)
def test_shortest_interval(schedule, expected):
    project = load_scheduled_project(f"schedule: {schedule}")
    assert find_shortest_interval(project, project.workflows[0]) == expected


def test_run_longer_than_the_interval_is_reported():
    assert list_messages(load_scheduled_project("schedule: 0 * * * *\ntimeout_sec: 3660"), "dropped-start") == [
        "A run can take 1 h 1 min, longer than its hourly schedule. Dagu drops each start that falls during a run."
    ]


@pytest.mark.parametrize(
    "settings",
    [
        "schedule: 0 * * * *",
        "schedule: 0 * * * *\ntimeout_sec: 3600",
        "schedule: 0 * * * *\ntimeout_sec: 9000\ndisabled: true",
        "schedule: {start: 0 * * * *, stop: 50 * * * *}\ntimeout_sec: 9000",
    ],
)
def test_unbounded_short_disabled_or_stopped_run_is_not_reported(settings):
    assert list_messages(load_scheduled_project(settings), "dropped-start") == []


@pytest.mark.parametrize(
    ("schedule", "time_zone", "expected_effect"),
    [
        ("30 2 * * *", "America/New_York", "skips 02:30 on a day in March, so the schedule does not fire."),
        ("30 1 * * sun", "America/New_York", "repeats 01:30 on a day in November, so the schedule fires twice."),
        ("0 0 * * *", "America/Santiago", "skips 00:00 on a day in September, so the schedule does not fire."),
        ("30 1 1 * *", "America/New_York", "repeats 01:30 on a day in November, so the schedule fires twice."),
        ("30 2 * * 1-5", "Europe/Berlin", None),
        ("30 2 1 * *", "Europe/Berlin", None),
        ("0 3 * * *", "Europe/Berlin", None),
        ("0 */2 * * *", "Europe/Berlin", None),
        ("CRON_TZ=UTC 30 2 * * *", "Europe/Berlin", None),
        ("30 2 * * *", "Asia/Tokyo", None),
        ("30 2 * * *", None, None),
    ],
)
def test_time_that_daylight_saving_affects_is_reported(schedule, time_zone, expected_effect):
    messages = list_messages(load_scheduled_project(f"schedule: {schedule}", time_zone), "daylight-saving")
    assert messages == ([f"Daylight saving in `{time_zone}` {expected_effect}"] if expected_effect else [])

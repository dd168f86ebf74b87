"""The worst-case duration of Dagu steps and runs."""

import math

import pytest

from daglens.engines.dagu.policy_numbers import WaitSequence
from tests.analysis.project_helpers import build_project, summarize_findings

RETRY = "retry_policy: {limit: 2, interval_sec: 10%s}"
CHILD = "\n---\nname: child\nsteps: [{run: x, timeout_sec: 60}]"
CALL = "action: dag.run, with: {dag: child}"


def get_duration(text, **options):
    project = build_project(text, **options)
    return project.get_duration(project.workflows[0])


def format_jobs(*timeouts, depends=""):
    return ", ".join(f"{{run: x, timeout_sec: {timeout}{depends}}}" for timeout in timeouts)


@pytest.mark.parametrize(
    ("settings", "expected_seconds"),
    [
        ("run: x", None),
        ("run: x, timeout_sec: 60", 60),
        (f"run: x, timeout_sec: 60, {RETRY % ''}", 200),
        (f"run: x, timeout_sec: 60, {RETRY % ', backoff: 3.0'}", 220),
        (f"run: x, timeout_sec: 60, {RETRY % ', backoff: 3.0, max_interval_sec: 15'}", 205),
        (f"run: x, timeout_sec: 60, {RETRY % ', max_interval_sec: 1'}", 200),
        ("run: x, timeout_sec: 60, retry_policy: {limit: $N, interval_sec: 0}", None),
        ("run: x, timeout_sec: 1, retry_policy: {limit: 1000000000, interval_sec: 1}", 2_000_000_001),
        ("run: x, timeout_sec: 1, retry_policy: {limit: 1000000000, interval_sec: 1, backoff: true}", None),
        ("run: x, timeout_sec: 60, repeat_policy: {repeat: true}", None),
        ("run: x, timeout_sec: 60, repeat_policy: {repeat: true, limit: 3, interval_sec: 10, backoff: 2}", 240),
        (f"run: x, timeout_sec: 60, repeat_policy: {{repeat: true, limit: 3}}, {RETRY % ''}", 320),
        (f"action: noop, {RETRY % ''}", 0),
        ("action: wait.duration, with: {duration: 1m30s}", 90),
        ("run: x, timeout_sec: 60, approval: {prompt: OK}", None),
        (CALL, 60),
        (f"{CALL}, timeout_sec: 20", 20),
        (f"{CALL}, {RETRY % ''}", 200),
        (f"{CALL}, parallel: {{items: [a, b, c, c, c], max_concurrent: 2}}", 120),
        (f"{CALL}, parallel: $ITEMS", None),
        ("action: dag.run, with: {dag: missing}", None),
        ("action: dag.run, with: {dag: flow}", None),
        ("action: dag.enqueue, with: {dag: missing}", 0),
        ("foreach: {items: [a, a, a], max_concurrent: 2, steps: [{run: x, timeout_sec: 5}]}", 10),
    ],
)
def test_worst_case_of_one_step(settings, expected_seconds):
    assert get_duration(f"steps: [{{{settings}}}]{CHILD}").seconds == expected_seconds


@pytest.mark.parametrize(
    ("text", "expected_seconds"),
    [
        (f"steps: [{format_jobs(10, 20, 30)}]", 30),
        (f"type: chain\nsteps: [{format_jobs(10, 20, 30)}]", 60),
        (f"max_active_steps: 2\nsteps: [{format_jobs(10, 20, 30)}]", 40),
        (f"delay_sec: 5\nsteps: [{format_jobs(10, 20, 30)}]", 40),
        (f"type: chain\nmax_active_steps: 2\nsteps: [{format_jobs(1)}, [{format_jobs(10, 10, 10, 10)}]]", 21),
        ("timeout_sec: 100\nsteps: [run: x]", 100),
        (f"timeout_sec: 100\nsteps: [{format_jobs(10)}]", 10),
        ("timeout_sec: 100\nsteps: [{id: a, action: human.task, with: {prompt: OK}}]", None),
    ],
)
def test_worst_case_of_a_graph(text, expected_seconds):
    assert get_duration(text).seconds == expected_seconds


HANDLERS = f"""
handler_on:
  init: {format_jobs(1)}
  success: {format_jobs(20)}
  failure: {{run: x, timeout_sec: 5, retry_policy: {{limit: 1, interval_sec: 0}}}}
  exit: {format_jobs(300)}
""".replace("run:", "command:")


@pytest.mark.parametrize(
    ("run_timeout", "step_timeout", "expected_seconds"),
    [
        (0, 60, {"dagu-2.32": 381, "dagu-2.15": 381, "dagu-2.5": 381}),
        (100, 0, {"dagu-2.32": 410, "dagu-2.15": 405, "dagu-2.5": 100}),
        (100, 90, {"dagu-2.32": 400, "dagu-2.15": 100, "dagu-2.5": 100}),
        (100, 60, {"dagu-2.32": 100, "dagu-2.15": 100, "dagu-2.5": 100}),
    ],
)
def test_handlers_follow_the_workflow_timeout_by_release(run_timeout, step_timeout, expected_seconds):
    text = f"timeout_sec: {run_timeout}{HANDLERS}steps: [{{command: x, timeout_sec: {step_timeout}}}]"
    assert {engine: get_duration(text, engine=engine).seconds for engine in expected_seconds} == expected_seconds


def test_older_release_finishes_a_wait_and_never_ends_an_aborted_until_loop():
    text = "timeout_sec: 100\nsteps: [{run: x, %s}]"
    assert get_duration(text % (RETRY % ""), engine="dagu-2.15").seconds == 110
    loop = "repeat_policy: {repeat: until, exit_code: [0], limit: 2}"
    assert get_duration(text % loop, engine="dagu-2.15").seconds is None
    assert get_duration(text % loop).seconds == 100
    assert get_duration(f"steps: [{{{CALL}, {loop}}}]{CHILD}", engine="dagu-2.15").seconds is None


def test_child_run_has_no_handler_of_the_base_file():
    duration = get_duration(f"steps: [{{{CALL}}}]{CHILD}", base=f"handler_on: {{exit: {format_jobs(7)}}}")
    assert duration.seconds == 67


def test_unbounded_run_names_only_the_steps_that_make_it_so():
    text = f"handler_on: {{failure: {{run: x}}}}\nsteps: [{{id: slow, run: x}}, {format_jobs(5)}]"
    assert [step.key for step in get_duration(text).unbounded_steps] == ["slow", "on:failure"]
    assert [step.key for step in get_duration(f"timeout_sec: 9\n{text}").unbounded_steps] == ["on:failure"]


def test_critical_path_has_the_longest_branch():
    text = """
        steps:
          - {id: start, run: x, timeout_sec: 1}
          - {id: short, run: x, timeout_sec: 2, depends: start}
          - {id: long, run: x, timeout_sec: 9, depends: start}
          - {id: end, run: x, timeout_sec: 1, depends: [long, short]}
        """
    duration = get_duration(text)
    assert [step.key for step in duration.critical_path] == ["start", "long", "end"]
    assert [(phase.start, phase.end) for phase in duration.phases] == [(0, 1), (1, 3), (1, 10), (10, 11)]


def test_workflow_that_does_not_load_has_no_worst_case():
    assert get_duration("steps: [{run: x, timeout_sec: soon}]", is_valid=False) is None


@pytest.mark.parametrize(
    "waits", [WaitSequence(3), WaitSequence(3, 1.5), WaitSequence(3, 2, 24), WaitSequence(9, 2, 5)]
)
@pytest.mark.parametrize(("first_exponent", "count"), [(0, 0), (0, 1), (0, 9), (1, 3), (1, 9)])
def test_sum_of_waits_equals_the_sum_of_each_wait(waits, first_exponent, count):
    expected = sum(waits.get_wait(first_exponent + index) for index in range(count))
    assert math.isclose(waits.sum_waits(first_exponent, count), expected)


def test_unreachable_timeout_reports_a_step_but_not_a_base_default():
    [finding] = summarize_findings("unreachable-timeout", f"timeout_sec: 60\nsteps: [{format_jobs(60, 3600)}]")
    assert finding[2] == "A step may take 1 h, but the workflow's `timeout_sec` stops the whole run after 1 min."
    assert (
        summarize_findings("unreachable-timeout", "timeout_sec: 60\nsteps: [x]", base="defaults: {timeout_sec: 99}")
        == []
    )


def test_multiplied_retries_reports_a_call_whose_child_also_retries():
    text = f"steps: [{{{CALL}}}]{CHILD}"
    [finding] = summarize_findings("multiplied-retries", text, base=f"defaults: {{{RETRY % ''}}}")
    assert finding[:3] == (
        "warning",
        "flow.yaml:1",
        "A step and the workflow that it calls both retry, so a failing step runs up to 9 times.",
    )
    assert summarize_findings("multiplied-retries", f"steps: [{{{CALL}, {RETRY % ''}}}]{CHILD}") == []

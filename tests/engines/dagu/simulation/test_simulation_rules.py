"""The rules of a run that no recorded case shows, and the bounds on the simulator's work."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daglens import LimitError, simulate_run
from daglens.engines.dagu.simulation.policies import LoopPolicy

BILLION = 10**9
FAILS = {"exit_codes": [1]}
CHILD = "\n---\nname: child\nsteps: [{id: work, run: x}]"


def simulate_text(text, steps=None, engine="dagu-2.32", params=None, **options):
    run = simulate_run({"dag.yaml": text}, {"steps": steps, "params": params}, engine=engine, **options)
    assert run["warnings"] == []
    assert not any("rejects" in assumption for assumption in run["assumptions"])
    return run


def summarize_run(run):
    steps = {name: (step["status"], step["attempts"]) for name, step in run["steps"].items()}
    return run["status"], steps, run["elapsed_sec"]


def format_call(settings_text="", name="child", step_id="call"):
    return f"{{id: {step_id}, action: dag.run, with: {{dag: {name}}}, {settings_text}}}"


def test_huge_limits_are_counted_in_closed_form():
    retry = f"retry_policy: {{limit: {BILLION}, interval_sec: 2}}"
    run = simulate_text(
        f"steps: [{format_call(retry)}]\n---\nname: child\nsteps: [{{id: a, run: x, {retry}}}]", {"child#a": FAILS}
    )
    assert summarize_run(run)[:2] == ("failed", {"call": ("failed", BILLION + 1)})
    run = simulate_text(
        f"steps: [{{id: a, run: x, repeat_policy: {{repeat: true, limit: {BILLION}, interval_sec: 1}}}}]"
    )
    assert summarize_run(run) == ("succeeded", {"a": ("succeeded", BILLION)}, BILLION - 1)


def test_overflowing_backoff_still_ends():
    run = simulate_text(
        f"steps: [{{id: a, run: x, retry_policy: {{limit: {BILLION}, interval_sec: 1, backoff: true}}}}]", {"a": FAILS}
    )
    assert summarize_run(run)[:2] == ("failed", {"a": ("failed", BILLION + 1)})


def test_endless_loop_never_ends_unless_the_workflow_times_out():
    text = "type: chain\nsteps: [{id: a, run: x, repeat_policy: {repeat: true, interval_sec: 7}}, {id: b, run: x}]"
    assert summarize_run(simulate_text(text)) == ("running", {"a": ("running", None), "b": ("not_started", 0)}, None)
    assert summarize_run(simulate_text(f"timeout_sec: 60\n{text}")) == (
        "failed",
        {"a": ("aborted", 9), "b": ("aborted", 0)},
        60,
    )


def test_until_loop_that_the_timeout_aborts_never_ends_on_old_releases():
    text = "timeout_sec: 5\nsteps: [{id: a, run: x, repeat_policy: {repeat: until, exit_code: [0], limit: 2}}]"
    assert summarize_run(simulate_text(text, {"a": {"timeout": True}}, "dagu-2.15")) == (
        "running",
        {"a": ("running", 1)},
        None,
    )
    assert summarize_run(simulate_text(text, {"a": {"timeout": True}})) == ("failed", {"a": ("aborted", 1)}, 5)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    engine=st.sampled_from(["dagu-2.32", "dagu-2.15"]),
    limits=st.tuples(st.integers(0, 9), st.integers(1, 9)),
    waits=st.fixed_dictionaries(
        {"interval_sec": st.integers(0, 4), "backoff": st.booleans(), "max_interval_sec": st.integers(0, 9)}
    ),
    repeat=st.sampled_from(
        [{"repeat": True}, {"repeat": "until", "exit_code": [0]}, {"repeat": "while", "exit_code": [1]}]
    ),
    timeouts=st.tuples(st.sampled_from([0, 11, 40]), st.sampled_from([2, 100])),
    exit_codes=st.lists(st.integers(0, 1), min_size=1, max_size=4),
    duration=st.integers(0, 3),
    is_call=st.booleans(),
)
def test_closed_form_equals_one_attempt_at_a_time(
    engine, limits, waits, repeat, timeouts, exit_codes, duration, is_call
):
    step = {"action": "dag.run", "with": {"dag": "child"}} if is_call else {"run": "x"}
    step |= {"id": "a", "timeout_sec": timeouts[1], "retry_policy": {"limit": limits[0], **waits}}
    step["repeat_policy"] = {"limit": limits[1], **waits, **repeat}
    text = json.dumps({"timeout_sec": timeouts[0], "steps": [step]}) + CHILD
    steps = {"child#work" if is_call else "a": {"exit_codes": exit_codes, "duration_sec": duration}}
    with patch.object(LoopPolicy, "count_iterations", return_value=0):
        expected = summarize_run(simulate_text(text, steps, engine))
    assert summarize_run(simulate_text(text, steps, engine)) == expected


@pytest.mark.parametrize(
    ("root", "engine", "expected_seconds"),
    [
        ("", "dagu-2.32", 10),
        ("max_active_steps: 2", "dagu-2.32", 20),
        ("delay_sec: 30", "dagu-2.32", 70),
        ("delay_sec: 30", "dagu-2.15", 90),
    ],
)
def test_elapsed_time_honours_slots_and_delays(root, engine, expected_seconds):
    text = f"{root}\nsteps: [{{id: a, run: x}}, {{id: b, run: x}}, {{id: c, run: x}}]"
    assert (
        simulate_text(text, {name: {"duration_sec": 10} for name in "abc"}, engine)["elapsed_sec"] == expected_seconds
    )


def test_first_repetition_waits_a_multiplied_interval():
    text = "steps: [{id: a, run: x, repeat_policy: {repeat: true, limit: 3, interval_sec: 10, backoff: true}}]"
    assert simulate_text(text)["elapsed_sec"] == 20 + 40


def test_parallel_items_share_slots_and_equal_items_share_a_run():
    text = f"steps: [{format_call('parallel: {items: [a, b, a, c], max_concurrent: 2}')}]{CHILD}"
    run = simulate_text(text, {"child#work": {"duration_sec": 10, "exit_codes": [0, 1, 0]}})
    assert summarize_run(run) == ("failed", {"call": ("failed", 1)}, 20)
    assert [child["status"] for child in run["steps"]["call"]["child_runs"]] == ["succeeded", "failed", "succeeded"]


def test_parallel_item_reaches_the_child_whose_unmet_precondition_fails_the_step():
    call = "{id: call, action: dag.run, with: {dag: child, params: {KIND: '${ITEM.kind}'}}, parallel: [{kind: %s}]}"
    child = (
        "\n---\nname: child\nparams: KIND=none\npreconditions: [{condition: $KIND, expected: full}]\nsteps: [{run: x}]"
    )
    assert [simulate_text(f"steps: [{call % kind}]{child}")["status"] for kind in ("full", "delta")] == [
        "succeeded",
        "failed",
    ]


def test_repetition_starts_a_new_child_run():
    text = f"steps: [{format_call('repeat_policy: {repeat: true, limit: 5}')}]{CHILD}"
    assert summarize_run(simulate_text(text, {"child#work": {"exit_codes": [0, 0, 1]}}))[1] == {"call": ("failed", 3)}


def test_missing_child_fails_unless_the_scenario_says_otherwise():
    text = f"steps: [{format_call()}]"
    run = simulate_text(text)
    assert (run["status"], run["assumptions"]) == (
        "failed",
        ["`child` is not among these files, so Dagu does not find it."],
    )
    assert simulate_text(text, {"call": {"exit_codes": [0]}})["status"] == "succeeded"


def test_endless_recursion_is_an_assumption():
    run = simulate_text(f"steps: [{format_call(name='dag')}]")
    assert run["assumptions"] == ["`dag` would call itself without end in this scenario; the repeated call succeeds."]


def test_exponential_calls_exceed_a_limit():
    documents = [
        f"name: w{level}\nsteps: [{format_call('', f'w{level + 1}', 'a')}, {format_call('', f'w{level + 1}', 'b')}]"
        for level in range(30)
    ]
    with pytest.raises(LimitError, match="steps and distinct attempts"):
        simulate_text("\n---\n".join(documents).removeprefix("name: w0\n"))


def test_stderr_covers_a_failure_only_in_a_merged_log():
    text = "steps: [{id: a, run: x, continue_on: {output: locked, mark_success: true}, log_output: %s}]"
    steps = {"a": FAILS | {"stderr": "table is locked"}}
    assert [simulate_text(text % mode, steps)["status"] for mode in ("merged", "separate")] == ["succeeded", "failed"]


def test_attempt_that_omits_a_declared_output_fails():
    text = "steps: [{id: a, run: x, outputs: [{name: tag}]}]"
    assert [simulate_text(text, steps)["status"] for steps in ({}, {"a": {"outputs": {}}})] == ["succeeded", "failed"]


@pytest.mark.parametrize("engine", ["dagu-2.32", "dagu-2.15"])
def test_scenario_replaces_the_value_of_a_router(engine):
    router = "{id: r, action: router.route, with: {value: $MODE, routes: {full: [a], delta: [b]}}}"
    run = simulate_text(
        f"params: MODE=full\nsteps: [{router}, {{id: a, run: x}}, {{id: b, run: x}}]", {"r": {"value": "delta"}}, engine
    )
    assert summarize_run(run)[1] == {"r": ("succeeded", 1), "a": ("skipped", 0), "b": ("succeeded", 1)}


def test_parameter_reaches_a_precondition_through_env():
    text = "params: MODE=full\nenv: [{KIND: '${MODE}-load'}]\n"
    text += "steps: [{id: a, run: x, env: [{K: $KIND}], preconditions: [{condition: $K, expected: full-load}]}]"
    [reason] = simulate_text(text, params={"MODE": "delta"})["steps"]["a"]["reasons"]
    assert reason["text"] == "A precondition is not met: `$K` is `delta-load`, which does not match `full-load`."


def test_result_does_not_depend_on_a_masked_value():
    text = "params: GUESS=0\nenv: [{DB_PASSWORD: '48151623'}]\n"
    text += "steps: [{id: a, run: x, preconditions: [{condition: $GUESS, expected: 'num:>=${DB_PASSWORD}'}]}]"
    low, high = (simulate_text(text, params={"GUESS": guess}) for guess in ("1", "99999999"))
    assert low == high
    assert "A masked value is treated as unknown." in low["assumptions"]
    assert simulate_text(text, params={"GUESS": "1"}, show_secrets=True)["steps"]["a"]["status"] == "skipped"


def test_timing_and_unmodelled_features_are_stated():
    text = "timeout_sec: 5\nsteps: [{id: a, run: x}, {id: b, run: x, approval: {prompt: ok}}]"
    assert simulate_text(text, {"a": {"timeout": True}})["assumptions"] == [
        "The result can vary: which steps are reached before the workflow's timeout depends on their durations.",
        "`b` is approved at once.",
    ]


def format_loop(body, settings_text="", items="[a, b]"):
    return f"{{id: loop, foreach: {{items: {items}, steps: [{body}]}}, {settings_text}}}"


@pytest.mark.parametrize("engine", ["dagu-2.32", "dagu-2.15"])
@pytest.mark.parametrize(
    ("steps", "expected_statuses"),
    [
        ({}, ["succeeded", "succeeded", "succeeded", "succeeded"]),
        ({"loop/first": FAILS}, ["failed", "failed", "aborted", "aborted"]),
        ({"second": FAILS}, ["failed", "succeeded", "failed", "aborted"]),
        ({"loop": {"skip": True}}, ["skipped", "not_started", "not_started", "skipped"]),
    ],
)
def test_loop_takes_the_result_of_its_body(engine, steps, expected_statuses):
    loop = format_loop("{id: first, run: x}, {id: second, run: x, depends: first}")
    run = simulate_text(f"steps: [{loop}, {{id: after, run: x, depends: loop}}]", steps, engine)
    assert list(run["steps"]) == ["loop", "loop/first", "loop/second", "after"]
    assert [step["status"] for step in run["steps"].values()] == expected_statuses


def test_loop_timeout_ends_its_body_and_loop_retries_run_it_again():
    body = "{id: work, run: x}"
    run = simulate_text(f"steps: [{format_loop(body, 'timeout_sec: 7')}]", {"work": {"timeout": True}})
    assert summarize_run(run) == ("failed", {"loop": ("failed", 1), "loop/work": ("aborted", 1)}, 7)
    assert run["steps"]["loop/work"]["reasons"][0]["text"] == "The loop's timeout ends it."
    retry = f"retry_policy: {{limit: {BILLION}, interval_sec: 1}}"
    run = simulate_text(f"steps: [{format_loop(body, retry)}]", {"work": {"exit_codes": [1, 1, 1, 1, 0]}})
    assert summarize_run(run)[:2] == ("succeeded", {"loop": ("succeeded", 5), "loop/work": ("succeeded", 1)})
    run = simulate_text(f"steps: [{format_loop(body, retry)}]", {"work": FAILS})
    assert run["steps"]["loop"]["attempts"] == BILLION + 1


@pytest.mark.parametrize(("engine", "expected_status"), [("dagu-2.32", "succeeded"), ("dagu-2.15", "skipped")])
def test_loop_body_sees_earlier_outputs_only_on_newer_releases(engine, expected_status):
    loop = format_loop("{id: work, run: x, preconditions: [{condition: $MODE, expected: fast}]}", "depends: pick")
    run = simulate_text(f"steps: [{{id: pick, run: x, output: MODE}}, {loop}]", {"pick": {"stdout": ["fast"]}}, engine)
    assert run["steps"]["loop/work"]["status"] == expected_status

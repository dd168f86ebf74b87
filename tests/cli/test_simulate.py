"""`daglens simulate`."""

import json

import pytest

import daglens

FILES = {
    "base.yaml": "defaults:\n  retry_policy: {limit: 2, interval_sec: 30}\n",
    "nightly.yaml": """\
params: MODE=full
steps:
  - {id: load, run: ./load.sh, continue_on: {exit_code: [3]}}
  - {id: publish, action: dag.run, with: {dag: report}, depends: load}
""",
    "report.yaml": "steps: [{id: render, run: ./render.sh, timeout_sec: 60}]\n",
}


def test_text_has_each_status_with_its_reason_and_origin(run_cli):
    assert run_cli(FILES, "simulate", "nightly.yaml", "--fail", "load=3").stdout.splitlines() == [
        "nightly: partially succeeded after 1 min",
        "  load fails, but the run continues.",
        "    continue_on.exit_code: [3]  (call site, nightly.yaml:3)",
        "",
        "  ✕ load     failed, 3 attempts",
        "      Exits with code 3.",
        "      It is retried 2 times, which is its limit.",
        "        retry_policy.limit: 2  (base, base.yaml:2)",
        "      The run continues after code 3.",
        "        continue_on.exit_code: [3]  (call site, nightly.yaml:3)",
        "  ✓ publish  succeeded",
        "      Runs anyway, although load failed.",
        "        continue_on.exit_code: [3]  (call site, nightly.yaml:3)",
        "      The child run report succeeded.",
        "        call: report  (call site, nightly.yaml:4)",
    ]


def test_json_equals_the_python_api_and_reaches_a_child_in_the_directory(run_cli):
    arguments = ("--timeout", "report#render", "--fail", "load=1,0", "--format", "json")
    run = json.loads(run_cli(FILES, "simulate", "nightly.yaml", *arguments).stdout)
    assert (run["status"], run["steps"]["publish"]["status"], run["elapsed_sec"]) == ("failed", "aborted", 90)
    scenario = {"steps": {"report#render": {"timeout": True}, "load": {"exit_codes": [1, 0]}}}
    assert run == daglens.simulate_run("nightly.yaml", scenario)


def test_options_add_to_a_scenario_file(run_cli):
    files = FILES | {"scenario.txt": '{"steps": {"load": {"duration_sec": 5}}}'}
    result = run_cli(files, "simulate", ".", "--workflow", "nightly", "--scenario", "scenario.txt", "--skip", "publish")
    assert result.stdout.startswith("nightly: succeeded after 5 s")
    assert "» publish  skipped" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--fail", "laod"], "`nightly` has no step `laod`. Did you mean `load`?"),
        (["--fail", "load=x"], "'x' is not a number."),
        (["--param", "MODE"], "'MODE' has no '=' and value."),
        (["--param", "MOD=a"], "`nightly` has no parameter `MOD`. Did you mean `MODE`?"),
    ],
)
def test_mistyped_argument_exits_with_2(run_cli, arguments, expected_message):
    result = run_cli(FILES, "simulate", "nightly.yaml", *arguments)
    assert result.exit_code == 2
    assert expected_message in result.stderr

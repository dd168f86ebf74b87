"""`daglens explain`: step and field lookup, masking and line wrapping."""

import pytest
from rich.cells import cell_len

from tests.samples import EXAMPLES_DIRECTORY, NIGHTLY_FILES, PASSWORD

NESTED_WORKFLOWS = """\
steps:
  - id: each
    foreach:
      items: [a, b]
      steps:
        - {id: upload, run: ./upload.sh}
  - {name: Build it, id: build, run: make all}
handler_on:
  failure: {run: ./page.sh}
queue: slow
---
name: child
steps:
  - {id: build, run: make child}
  - {id: only_here, run: ./here.sh}
"""


def test_field_shows_effective_and_overridden_values(run_cli):
    assert run_cli(NIGHTLY_FILES, "explain", "nightly.yaml", "load_orders", "timeout_sec", COLUMNS="80").stdout == (
        "load_orders\n"
        "warehouse.load (base.yaml:11) → local command\n"
        "nightly.yaml:35 · Dagu 2.32 · inherits from base.yaml\n"
        "After fetch_orders · before build_report\n"
        "\n"
        "FAILURE AND TIME\n"
        "timeout_sec  1800  30 min              call site nightly.yaml:40\n"
        "             ✗ 900                     template  base.yaml:26\n"
        "             ✗ 600                     defaults  nightly.yaml:7\n"
        "             ✗ 300                     base      base.yaml:8\n"
        "             The nearest layer wins: call site, template, defaults, then base.\n"
    )


@pytest.mark.parametrize(
    ("field", "expected_text"),
    [
        ("retry_policy.limit", "✗ limit: 3"),
        ("env", "WAREHOUSE_HOST"),
        ("LOG_LEVEL", "✗ info"),
        ("env.LOG_LEVEL", "debug"),
        ("command", "./load.sh --table orders"),
        ("with.table", "orders"),
        ("container", "Not set"),
    ],
)
def test_field_is_selected_by_any_of_its_names(run_cli, field, expected_text):
    output = run_cli(NIGHTLY_FILES, "explain", "nightly.yaml", "load_orders", field).stdout
    assert expected_text in output
    assert "1800" not in output  # The value of `timeout_sec`, which is not selected.


@pytest.mark.parametrize(
    ("selector", "expected_text"),
    [
        ("upload", "./upload.sh"),
        ("each/upload", "./upload.sh"),
        ("on:failure", "./page.sh"),
        ("failure", "./page.sh"),
        ("handler_on.failure", "./page.sh"),
        ("Build it", "make all"),
        ("build", "make all"),
        ("child#build", "make child"),
        ("only_here", "./here.sh"),
        (".", "slow"),
        ("child#.", "child\nThe workflow's own settings"),
    ],
)
def test_selector_finds_steps_handlers_and_workflow_settings(run_cli, selector, expected_text):
    assert expected_text in run_cli({"a.yaml": NESTED_WORKFLOWS}, "explain", "a.yaml", selector).stdout


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["nightly.yaml", "load_order"], "`nightly.yaml` has no step `load_order`. Did you mean `load_orders`?"),
        (["nightly.yaml", "zzz"], "Its steps: `fetch_users`, `fetch_orders`,"),
        (["nightly.yaml", "load_orders", "timeout"], "has no field `timeout`. Did you mean `timeout_sec`?"),
        (["base.yaml", "a"], "`base.yaml` is not a workflow file. It is a base file"),
    ],
)
def test_invalid_step_field_or_file_is_usage_error_with_hint(run_cli, arguments, expected_message):
    result = run_cli(NIGHTLY_FILES, "explain", *arguments)
    assert result.exit_code == 2, result.stderr
    assert expected_message in result.stderr


def test_secrets_are_masked_without_show_secrets(run_cli):
    assert PASSWORD not in run_cli(NIGHTLY_FILES, "explain", "nightly.yaml", "load_orders").stdout
    assert PASSWORD in run_cli(NIGHTLY_FILES, "explain", "nightly.yaml", "load_orders", "--show-secrets").stdout


def test_error_outside_selected_step_is_reported(run_cli):
    output = run_cli({"a.yaml": "nope: 1\nsteps: [{id: a, run: x}]"}, "explain", "a.yaml", "a").stdout
    assert "`nope` is not a key" in output


@pytest.mark.parametrize("width", [20, 40, 60, 80])
def test_output_wraps_to_terminal_width_without_truncation(run_cli, width):
    long_word = "ab" * 90
    long_key = "K" * 50
    command = f"日本語 [bold] \\e[2J\\n\\t{long_word}"
    files = {
        **NIGHTLY_FILES,
        "wide.yaml": f'steps:\n  - id: a\n    run: "{command}"\n    env: {{{long_key}: v}}\n',
        "sync.yaml": (EXAMPLES_DIRECTORY / "order-sync/order-sync.yaml").read_text(),
    }
    outputs = {}
    for file_name, step in [("nightly.yaml", "load_orders"), ("sync.yaml", "output"), ("wide.yaml", "a")]:
        outputs[file_name] = run_cli(files, "explain", file_name, step, "--built-in", COLUMNS=str(width)).stdout
        assert max(cell_len(line) for line in outputs[file_name].splitlines()) <= width

    unwrapped_output = "".join(outputs["wide.yaml"].replace("│", "").split())
    assert "日本語[bold]␛[2J" in unwrapped_output
    assert long_word in unwrapped_output
    assert long_key in unwrapped_output

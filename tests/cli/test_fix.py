"""`daglens fix`."""

import shutil
import subprocess
from pathlib import Path

import pytest

LEGACY = "steps:\n  - command: echo a\n"
MIGRATED = "steps:\n  - run: echo a\n"
LEGACY_BASE = "handler_on:\n  failure:\n    command: alert\n"


def test_files_are_rewritten_once(run_cli):
    files = {"base.yaml": LEGACY_BASE, "dags/a.yaml": LEGACY, "dags/b.yaml": "steps:\n- {command: sh, script: a}\n"}
    skipped = (
        "Skipped deprecated-spelling: Neither `run` nor an action takes `command` and `script` together.\n"
        "  dags/b.yaml:2\n"
    )
    result = run_cli(files, "fix", ".")
    assert (result.exit_code, Path("dags/a.yaml").read_text()) == (0, MIGRATED)
    assert result.stdout == (
        f"base.yaml: deprecated-spelling (1)\ndags/a.yaml: deprecated-spelling (1)\n{skipped}"
        "Applied 2 fixes in 2 files. No effective change. 1 skipped.\n"
    )
    assert run_cli({}, "fix", ".").stdout == f"{skipped}No fix can be applied. 1 skipped.\n"


@pytest.mark.parametrize(
    ("paths", "reason"), [(["dags"], "outside the given paths"), (["base.yaml", "dags/a.yaml"], "Other workflows may")]
)
def test_base_file_stays_unless_all_its_workflows_are_given(run_cli, paths, reason):
    result = run_cli({"base.yaml": LEGACY_BASE, "dags/a.yaml": LEGACY, "dags/b.yaml": LEGACY}, "fix", *paths)
    assert reason in result.stdout
    assert (Path("base.yaml").read_text(), Path("dags/a.yaml").read_text()) == (LEGACY_BASE, MIGRATED)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_diff_writes_nothing_and_its_patch_applies(run_cli):
    run_cli({}, "--version")
    Path("a.yaml").write_bytes(b"\xef\xbb\xbfsteps:\r\n  - command: a\r\n  - b")
    result = run_cli({}, "fix", "--diff", ".")
    assert b"command" in Path("a.yaml").read_bytes()
    subprocess.run(["git", "apply"], input=result.stdout_bytes, check=True)
    assert Path("a.yaml").read_bytes() == b"\xef\xbb\xbfsteps:\r\n  - run: a\r\n  - run: b"


def test_diff_masks_secrets_unless_asked(run_cli):
    files = {"a.yaml": "steps:\n  - call: child\n    params:\n      DB_PASSWORD: hunter2-Xq81\n"}
    result = run_cli(files, "fix", "--diff", "a.yaml")
    assert "dag.run" in result.stdout
    assert "hunter2" not in result.output
    assert "--show-secrets" in result.stderr
    assert "hunter2" in run_cli({}, "fix", "--diff", "--show-secrets", "a.yaml").stdout


def test_only_selects_fixes_and_rejects_an_unknown_id(run_cli):
    assert run_cli({"a.yaml": LEGACY}, "fix", ".", "--only", "redundant-override").stdout == "Nothing to fix.\n"
    result = run_cli({}, "fix", ".", "--only", "typo")
    assert (result.exit_code, "There is no fix `typo`" in result.stderr) == (2, True)


@pytest.mark.parametrize("config", ['silence = ["deprecated-spelling"]', '[severity]\ndeprecated-spelling = "off"'])
def test_silenced_finding_is_not_fixed(run_cli, config):
    files = {"a.yaml": LEGACY, "daglens.toml": config}
    assert run_cli(files, "fix", ".").stdout == "Nothing to fix.\n"


def test_fix_on_request_prints_its_effective_diff(run_cli):
    result = run_cli({"a.yaml": "steps: [a, b]"}, "fix", ".", "--also", "order-by-version")
    assert "cmd_2" in result.stdout
    assert "No effective change" not in result.stdout


def test_mode_and_symlink_stay(run_cli):
    run_cli({"a.yaml": LEGACY}, "--version")
    Path("a.yaml").chmod(0o750)
    Path("link.yaml").symlink_to("a.yaml")
    run_cli({}, "fix", ".")
    assert (Path("link.yaml").is_symlink(), Path("link.yaml").read_text()) == (True, MIGRATED)
    assert Path("a.yaml").stat().st_mode & 0o777 == 0o750


def test_failed_write_changes_no_file(run_cli, monkeypatch):
    def fail_on_second_file(source, _destination):
        if source.name == "b.yaml":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copymode", fail_on_second_file)
    result = run_cli({"a.yaml": LEGACY, "b.yaml": LEGACY}, "fix", ".")
    assert (result.exit_code, result.stderr) == (2, "Error: `b.yaml` cannot be written: No space left on device.\n")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.yaml": LEGACY, "b.yaml": LEGACY}

"""`daglens resolve`, and the startup errors of `daglens serve`."""

import json
import os

import pytest

from tests.samples import NIGHTLY_FILES, PASSWORD, write_files

WORKFLOW = "steps: [a]\n"


def run_resolve(run_cli, files, *arguments):
    """Run `daglens resolve`, assert that it succeeds, and return its JSON report."""
    result = run_cli(files, "resolve", *arguments)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_resolve_masks_secrets_without_show_secrets(run_cli):
    assert PASSWORD not in run_cli(NIGHTLY_FILES, "resolve", "nightly.yaml", "--format", "json").stdout
    assert PASSWORD in run_cli(NIGHTLY_FILES, "resolve", "nightly.yaml", "--show-secrets").stdout


@pytest.mark.parametrize(
    ("files", "arguments", "expected_base"),
    [
        ({"dags/base.yaml": "", "base.yaml": ""}, ["dags"], "base.yaml"),
        ({"base.yaml": ""}, ["dags/a.yaml"], "base.yaml"),
        ({"dags/Base.YAML": ""}, ["dags/a.yaml"], "dags/Base.YAML"),
        ({"../base.yaml": "", ".git/HEAD": ""}, ["dags"], None),
        ({"base.yaml": "", "other.conf": ""}, ["dags", "--base", "other.conf"], "other.conf"),
        ({"base.yaml": "", "c/all.yml": "", "daglens.toml": 'base = "c/all.yml"'}, ["dags"], "c/all.yml"),
    ],
)
def test_report_names_discovered_base_file(run_cli, files, arguments, expected_base):
    report = run_resolve(run_cli, {"dags/a.yaml": WORKFLOW, **files}, *arguments)
    assert report["base"] == expected_base
    assert [workflow["file"] for workflow in report["workflows"]] == ["dags/a.yaml"]


def test_single_file_inherits_from_workspace_base_file(run_cli):
    files = {"a.yaml": "labels: [workspace=ops]\n" + WORKFLOW, "workspaces/ops/base.yaml": "queue: ops"}
    [workflow] = run_resolve(run_cli, files, "a.yaml")["workflows"]
    assert workflow["values"]["queue"] == "ops"


def test_config_file_selects_engine_and_silences_lint_rules(run_cli):
    report = run_resolve(run_cli, {"a.yaml": "steps: [a, b]"}, ".")
    assert [problem["code"] for problem in report["problems"]] == ["order-by-version", "deprecated-spelling"]

    report = run_resolve(run_cli, {"daglens.toml": 'engine = "dagu-2.5"\nsilence = ["order-by-version"]'}, ".")
    assert report["workflows"][0]["engine"] == "dagu-2.5"
    assert report["problems"] == []

    report = run_resolve(run_cli, {}, ".", "--engine", "dagu-2.15")
    assert report["workflows"][0]["engine"] == "dagu-2.15"


def test_external_symlinks_and_named_pipes_are_skipped(run_cli, tmp_path):
    write_files(tmp_path, {"outside.yaml": WORKFLOW, "repo/d/a.yaml": WORKFLOW})
    (tmp_path / "repo/d/link.yaml").symlink_to(tmp_path / "outside.yaml")
    os.mkfifo(tmp_path / "repo/d/pipe.yaml")
    assert run_resolve(run_cli, {}, "d")["skipped"] == {
        "d/link.yaml": "A link to something that is not part of the project",
        "d/pipe.yaml": "Not a regular file",
    }


@pytest.mark.parametrize(
    ("files", "arguments", "environment", "expected_message"),
    [
        ({"a.yaml": "steps: " + "[" * 200}, ["resolve", "."], {}, "limit of 100 levels of nesting"),
        ({"daglens.toml": 'base = "/etc/x.yaml"'}, ["resolve", "."], {}, "must be a YAML file in or just above"),
        ({"daglens.toml": 'base = "x.yaml"'}, ["resolve", "."], {}, "x.yaml` cannot be read"),
        ({}, ["serve", "--host", "0.0.0.0"], {}, "set DAGLENS_ALLOW_ANONYMOUS=1"),
        ({}, ["serve", ".", "--host", "0.0.0.0"], {"DAGLENS_ALLOW_ANONYMOUS": "1"}, "on loopback only"),
        ({}, ["serve"], {"DAGLENS_KEEP_DAYS": "week"}, "DAGLENS_KEEP_DAYS must be an integer from 1 to 3650."),
    ],
)
def test_usage_error_states_its_cause(run_cli, files, arguments, environment, expected_message):
    result = run_cli(files, *arguments, **environment)
    assert result.exit_code == 2, result.stderr
    assert expected_message in result.stderr

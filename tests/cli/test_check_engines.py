"""`daglens check` on a Cannectors pipeline when a Dagu release is selected."""

import json

import pytest

from tests.samples import EXAMPLES_DIRECTORY

PIPELINE = (EXAMPLES_DIRECTORY / "order-sync/order-sync.yaml").read_text("utf-8")
DAGU_WORKFLOW = "steps:\n  - name: a\n    command: ./a.sh\n"
#: Dagu 2.15 accepts the step key `run`, and Dagu 2.5 rejects it.
DAGU_2_15_WORKFLOW = "steps:\n  - name: a\n    run: ./a.sh\n"
CONFIG_FILES = {"daglens.toml": 'engine = "dagu-2.5"\n'}

parametrize_pipeline_format = pytest.mark.parametrize("pipeline_format", ["file", "example"])
parametrize_workflow_format = pytest.mark.parametrize("workflow_format", ["file", "example"])
parametrize_engine_selection = pytest.mark.parametrize(
    ("config_files", "arguments"),
    [pytest.param(CONFIG_FILES, [], id="config"), pytest.param({}, ["--engine", "dagu-2.5"], id="flag")],
)


def build_files(stem, text, source_format):
    """Return `text` as a YAML file if `source_format` is "file", otherwise as an example in a Markdown page."""
    if source_format == "file":
        return {f"{stem}.yaml": text}
    return {f"{stem}.md": f"```yaml\n{text}```\n"}


def assert_check_passes(run_cli, files, arguments, source_formats):
    """Assert that `daglens check` passes, and that it checked one file or example per entry of `source_formats`."""
    result = run_cli(files, "check", ".", "--format", "json", *arguments)
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert report["files"] == source_formats.count("file")
    assert report["examples"] == source_formats.count("example")


@parametrize_pipeline_format
def test_pipeline_alone_passes_when_config_selects_dagu_release(run_cli, pipeline_format):
    files = CONFIG_FILES | build_files("sync", PIPELINE, pipeline_format)
    assert_check_passes(run_cli, files, [], [pipeline_format])


@parametrize_engine_selection
@parametrize_pipeline_format
@parametrize_workflow_format
def test_pipeline_beside_dagu_workflow_passes_when_dagu_release_is_selected(
    run_cli, config_files, arguments, pipeline_format, workflow_format
):
    files = config_files | build_files("sync", PIPELINE, pipeline_format)
    files |= build_files("job", DAGU_WORKFLOW, workflow_format)
    assert_check_passes(run_cli, files, arguments, [pipeline_format, workflow_format])


@parametrize_engine_selection
@parametrize_pipeline_format
def test_selected_release_applies_to_dagu_workflow_beside_pipeline(run_cli, config_files, arguments, pipeline_format):
    files = config_files | build_files("sync", PIPELINE, pipeline_format) | {"job.yaml": DAGU_2_15_WORKFLOW}
    result = run_cli(files, "check", ".", "--format", "json", *arguments)
    problems = json.loads(result.stdout)["problems"]
    assert result.exit_code == 1
    assert [(problem["file"], problem["code"]) for problem in problems if problem["fails"]] == [
        ("job.yaml", "unknown-key")
    ]

"""The rule that tells a workflow, however broken, from another tool's file."""

import pytest

from daglens.inputs.upload_bundle import build_bundle_from_uploads
from daglens.services.jobs import run_job
from daglens.services.resolution import resolve_bundle
from tests.samples import EXAMPLES_DIRECTORY, encode_files

GOOD = "steps:\n  - id: a\n    run: ./a.sh\n"
PIPELINE = (EXAMPLES_DIRECTORY / "order-sync/order-sync.yaml").read_text()
UNRELATED = "YAML that is not a workflow"
UNRELATED_JSON = "JSON that is not a workflow"
CI_NAME = "Named like a CI service's configuration"
SETTINGS = "Settings with no steps, not used as a base file"


def build_bundle(files):
    return build_bundle_from_uploads(encode_files(files).items(), run_job)


@pytest.mark.parametrize(
    "text",
    [
        *(GOOD.replace("steps:", key) for key in ("step:", "stpes:", "stesp:", "steps", "steps;", "jobs:")),
        GOOD.replace("  ", "\t"),
        "\t" + GOOD.replace("\n", "\n\t"),
        "name: x\n\t" + GOOD,
        "description: x\n" + GOOD.replace("steps:\n", ""),
        GOOD.replace("steps:\n", ""),
        GOOD.replace("run:", "cmd:"),
        GOOD + "    image: alpine\n",
        GOOD.replace("steps:\n", "steps:\n<<<<<<< HEAD\n"),
        "name: x\nsteps: echo hi\n",
        "steps: [{run: a}",
        PIPELINE.replace("\ninput:", "\ninptu:"),
        PIPELINE.replace("\noutput:", "\noutput"),
    ],
)
@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_broken_workflow_beside_a_valid_one_gets_an_error(text, line_ending):
    bundle = build_bundle({"good.yaml": GOOD, "broken.yaml": text.replace("\n", line_ending)})
    assert (bundle.workflow_files, bundle.base) == (["good.yaml", "broken.yaml"], None)
    errors = [problem for problem in resolve_bundle(bundle).problems if problem.severity == "error"]
    assert {problem.span.file for problem in errors} == {"broken.yaml"}


@pytest.mark.parametrize("directory", ["", "dags/"])
@pytest.mark.parametrize(
    ("name", "text", "expected_reason"),
    [
        ("codegen.yaml", "package: api\noutput: gen.go\n", UNRELATED),
        ("de.json", '{"Steps": "Schritte"}', UNRELATED_JSON),
        ("tour.json", '{"steps": [{"html": "hi"}]}', UNRELATED_JSON),
        ("client.json", '{"input": "api.yaml", "output": "src"}', UNRELATED_JSON),
        ("fixture.json", '{"steps": ' + "[" * 5_000 + "]" * 5_000 + ', "rows": 1}', UNRELATED_JSON),
        ("cloudbuild.yaml", "steps:\n- name: ubuntu\n  script: make\n", CI_NAME),
        ("azure-pipelines.yml", "trigger: [main]\nsteps:\n- script: make\n", CI_NAME),
        ("build.yml", "steps:\n- script: make\n  displayName: Build\n", "Another tool's steps, with `displayName`"),
        ("pipeline.yml", "steps:\n- {label: Test, command: make}\n- wait\n", "Another tool's steps, with `label`"),
        ("action.yml", "name: x\ndescription: y\nruns:\n  steps:\n  - run: make\n", UNRELATED),
        ("ci.yml", "name: CI\non: push\njobs:\n  a:\n    steps:\n    - run: make\n", UNRELATED),
        ("task.yaml", "apiVersion: v1\nkind: Task\nspec:\n  steps:\n  - script: make\n", UNRELATED),
        ("Chart.yaml", "apiVersion: v2\nname: x\ndescription: y\ntype: application\n", UNRELATED),
        ("stream.yaml", "input:\n  kafka: {}\npipeline: {}\noutput:\n  stdout: {}\n", UNRELATED),
        ("values.yaml", "resources: {}\nenv: []\n", SETTINGS),
        ("map.yaml", "resources: [{id: dock}]\n", SETTINGS),
        ("staging-overrides.yaml", "env:\n  TIER: staging\n", SETTINGS),
        ("good.test.yaml", "cases:\n- name: a\n", "A Dagu test file, which is never scheduled"),
        ("empty.yaml", "# Nothing yet.\n", "An empty file"),
    ],
    ids=lambda value: value[:20],
)
def test_file_of_another_tool_is_skipped_and_is_not_the_base(directory, name, text, expected_reason):
    bundle = build_bundle({f"{directory}good.yaml": GOOD, directory + name: text})
    assert (list(bundle.files), bundle.base) == ([f"{directory}good.yaml"], None)
    assert bundle.skipped == {directory + name: expected_reason}


def test_ambiguous_file_is_decided_by_its_neighbours_and_the_decision_is_stated():
    ambiguous_text = "- name: a\n  command: make\n"
    bundle = build_bundle({"jobs/good.yaml": GOOD, "jobs/a.yaml": ambiguous_text, "roles/a.yaml": ambiguous_text})
    assert bundle.detection_notes == {
        "jobs/a.yaml": "It could be another tool's file, but it is beside other workflows"
    }
    assert list(bundle.skipped) == ["roles/a.yaml"]


@pytest.mark.parametrize("name", ["action.yml", "chart.yaml", ".hidden/a.yaml", "calendars/sync.yaml"])
def test_valid_workflow_is_read_despite_its_name(name):
    assert build_bundle({"other/good.yaml": GOOD, name: GOOD}).skipped == {}


def test_test_file_name_is_a_workflow_for_a_release_without_test_files():
    files = {"good.yaml": GOOD, "smoke.test.yaml": GOOD}
    assert list(build_bundle(files).skipped) == ["smoke.test.yaml"]
    assert build_bundle({**files, "daglens.toml": 'engine = "dagu-2.15"'}).skipped == {}


def test_include_and_exclude_overrule_detection():
    config = 'include = ["ci/*.yml"]\nexclude = ["good.yaml"]'
    bundle = build_bundle({"daglens.toml": config, "good.yaml": GOOD, "ci/a.yml": "on: push\njobs: {}"})
    assert (list(bundle.files), list(bundle.skipped)) == (["ci/a.yml"], ["good.yaml"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encoding_does_not_change_the_verdict(encoding):
    files = {"a.yaml": GOOD, "b.yaml": GOOD.replace("steps", "stpes"), "c.yaml": "services: {}\n"}
    bundle = build_bundle_from_uploads([(path, text.encode(encoding)) for path, text in files.items()], run_job)
    assert list(bundle.files) == ["a.yaml", "b.yaml"]

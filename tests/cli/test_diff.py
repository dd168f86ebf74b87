"""`daglens diff` on files, directories and git revisions."""

import json
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from daglens.cli import main
from tests.analysis.diff.diff_helpers import replace_text
from tests.samples import EXAMPLES_DIRECTORY, WAREHOUSE_FILES, write_files

WORKFLOW = "steps: [{name: a, command: a}, {name: b, command: b}]\n"
BASE_TEMPLATE = "defaults: {timeout_sec: %d}\n"


def run_diff(*arguments):
    return CliRunner().invoke(main, ["diff", *map(str, arguments)], catch_exceptions=False)


def list_causes(*arguments):
    diff_json = json.loads(run_diff(*arguments, "--format", "json").stdout)
    return [(cause["kind"], cause.get("file"), cause.get("old"), cause.get("new")) for cause in diff_json["causes"]]


def run_git(directory, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "-C", directory, *identity, *arguments], check=True, capture_output=True)


def commit_files(directory, files):
    write_files(directory, files)
    run_git(directory, "add", "-A")
    run_git(directory, "commit", "-m", "Change")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    run_git(tmp_path, "init", "repository")
    root = tmp_path / "repository"
    commit_files(root, {"base.yaml": BASE_TEMPLATE % 1, "dags/flow.yaml": WORKFLOW})
    monkeypatch.chdir(root)
    return root


def test_exit_codes_match_git_diff(tmp_path):
    old, new = (
        write_files(tmp_path / "a", WAREHOUSE_FILES),
        write_files(tmp_path / "b", replace_text(WAREHOUSE_FILES, "limit: 3", "limit: 0")),
    )
    argument_lists = [
        (old, new),
        (old, new, "--exit-code"),
        (old, old, "--exit-code"),
        (old,),
        (old, new / "diff_json.yaml"),
    ]
    assert [run_diff(*arguments).exit_code for arguments in argument_lists] == [0, 1, 0, 2, 2]
    assert run_diff(old, old).output == "No effective change\n"
    assert "\x1b" not in run_diff(old, new).output


def test_two_files_are_one_workflow_with_separate_bases(tmp_path):
    write_files(
        tmp_path,
        {
            "a/one.yaml": WORKFLOW,
            "a/base.yaml": BASE_TEMPLATE % 1,
            "b/two.yml": WORKFLOW,
            "b/base.yaml": BASE_TEMPLATE % 2,
        },
    )
    old, new = tmp_path / "a/one.yaml", tmp_path / "b/two.yml"
    assert list_causes(old, new) == [("value", "base.yaml", 1, 2)]
    assert list_causes(old, new, "--base", tmp_path / "a/base.yaml") == []


def test_single_path_is_compared_between_engines(tmp_path):
    assert list_causes("--old-engine", "dagu-2.5", write_files(tmp_path, {"f.yaml": WORKFLOW})) == [
        ("engine", None, "chain", "graph")
    ]


def test_directory_without_workflows_is_rejected(tmp_path):
    assert run_diff(tmp_path, tmp_path).exit_code == 2


@pytest.mark.parametrize(
    ("working_directory", "path"), [(".", "dags"), (".", "."), ("dags", "."), ("dags", "flow.yaml")]
)
def test_parent_base_file_is_read_at_the_revision(repository, monkeypatch, working_directory, path):
    monkeypatch.chdir(repository / working_directory)
    assert list_causes("--git", "HEAD", path) == []
    write_files(repository, {"base.yaml": BASE_TEMPLATE % 2})
    assert list_causes("--git", "HEAD", path) == [("value", "base.yaml", 1, 2)]


def test_project_file_is_read_at_the_revision(repository):
    commit_files(repository, {"daglens.toml": 'base = "conf/shared.yaml"', "conf/shared.yaml": BASE_TEMPLATE % 7})
    (repository / "daglens.toml").unlink()
    assert list_causes("--git", "HEAD", "dags") == [("value", "base.yaml", 7, 1)]


def test_base_outside_repository_applies_to_both_versions(repository):
    (repository / "base.yaml").rename(repository.parent / "base.yaml")
    commit_files(repository, {})
    assert list_causes("--git", "HEAD", ".") == list_causes("--git", "HEAD", "dags", "--base", "../base.yaml") == []


def test_added_or_deleted_path_is_compared(repository):
    write_files(repository, {"jobs/new.yaml": WORKFLOW})
    shutil.rmtree(repository / "dags")
    assert list_causes("--git", "HEAD", "jobs") == [("workflow-added", "jobs/new.yaml", None, None)]
    assert list_causes("--git", "HEAD", "dags") == [("workflow-removed", "dags/flow.yaml", None, None)]
    assert run_diff("--git", "HEAD", "never").exit_code == 2


@pytest.mark.parametrize(
    "revision", ["--output=made", "-h", "", "nowhere", "HEAD..-h", "..", "HEAD....HEAD", "HEAD:dags"]
)
def test_revision_must_be_a_commit(repository, revision):
    result = run_diff(f"--git={revision}", "dags")
    assert (result.exit_code, "revision" in result.stderr, (repository / "made").exists()) == (2, True, False)


def test_shallow_clone_error_suggests_fetch_depth(repository):
    commit_files(repository, {"base.yaml": BASE_TEMPLATE % 2})
    run_git(repository.parent, "clone", "--depth=1", repository.as_uri(), "shallow")
    assert "fetch-depth: 0" in run_diff("--git", "HEAD~1", repository.parent / "shallow/dags").stderr


def test_git_filters_do_not_run_and_external_symlinks_are_skipped(repository):
    write_files(repository.parent, {"outside.yaml": WORKFLOW})
    (repository / "dags/out.yaml").symlink_to(repository.parent / "outside.yaml")
    (repository / "dags/up.yaml").symlink_to("../../outside.yaml")
    (repository / "dags/alias.yaml").symlink_to("flow.yaml")
    commit_files(repository, {".gitattributes": "*.yaml filter=mark diff=mark\n"})
    for key in ("filter.mark.smudge", "filter.mark.clean", "diff.mark.textconv"):
        run_git(repository, "config", key, "touch ran")
    for name in ("out", "up", "alias"):
        (repository / f"dags/{name}.yaml").unlink()
    assert list_causes("--git", "HEAD", "dags") == [("workflow-removed", "dags/alias.yaml", None, None)]
    assert not (repository / "ran").exists()


def test_upgrade_reports_a_workflow_that_the_new_release_takes_for_a_test(tmp_path):
    write_files(tmp_path, dict.fromkeys(["flow.yaml", "smoke.test.yaml"], "steps:\n  - run: date\n"))
    result = CliRunner().invoke(main, ["diff", "--old-engine", "dagu-2.15", str(tmp_path)])
    assert "file discovery: scheduled → not scheduled" in result.output
    assert "Changes smoke.test\n" in result.output


def test_comparing_the_default_engine_with_itself_is_an_error(tmp_path):
    write_files(tmp_path, {"flow.yaml": WORKFLOW})
    result = CliRunner().invoke(main, ["diff", "--old-engine", "dagu-2.32", str(tmp_path)])
    assert (result.exit_code, "Pass the engine to compare with" in result.output) == (2, True)


def test_dagu_upgrade_does_not_affect_pipelines(tmp_path):
    write_files(
        tmp_path, {"flow.yaml": WORKFLOW, "sync.yaml": (EXAMPLES_DIRECTORY / "order-sync/order-sync.yaml").read_text()}
    )
    result = CliRunner().invoke(main, ["diff", "--old-engine", "dagu-2.5", "--engine", "dagu-2.15", str(tmp_path)])
    assert result.output.splitlines()[0] == "Dagu 2.15 changes 1 step in 1 workflow"
    assert "sync" not in result.output


@pytest.mark.parametrize("text", ["", "stpes: [a]"])
def test_emptied_or_misspelled_workflow_is_not_reported_as_removed(tmp_path, text):
    write_files(tmp_path, {"a/x.yaml": WORKFLOW, "a/y.yaml": WORKFLOW, "b/x.yaml": WORKFLOW, "b/y.yaml": text})
    assert "no longer loads" in run_diff(tmp_path / "a", tmp_path / "b").output.lower()


VALID_PAGE = "# Guide\n\n```yaml\nsteps:\n  - run: a\n    timeout_sec: 5\n```\n"
BROKEN_PAGE = VALID_PAGE.replace("5", "soon")


@pytest.mark.parametrize("other_files", [{}, {"flow.yaml": WORKFLOW}])
@pytest.mark.parametrize(
    ("old_page", "new_page", "exit_code", "expected"),
    [
        (VALID_PAGE, BROKEN_PAGE, 1, "An example in guide.md no longer loads"),
        (BROKEN_PAGE, VALID_PAGE, 1, "An example in guide.md now loads"),
        (VALID_PAGE, VALID_PAGE + BROKEN_PAGE, 1, "An example in guide.md fails to load"),
        (BROKEN_PAGE, VALID_PAGE + BROKEN_PAGE, 1, "fails to load in both versions"),
        (VALID_PAGE, VALID_PAGE + "Text.", 0, "No effective change"),
    ],
)
def test_markdown_examples_are_checked(tmp_path, other_files, old_page, new_page, exit_code, expected):
    old = write_files(tmp_path / "old", {**other_files, "guide.md": old_page})
    new = write_files(tmp_path / "new", {**other_files, "guide.md": new_page})
    result = run_diff(old, new, "--exit-code")
    assert (result.exit_code, expected in result.output) == (exit_code, True), result.output


BASE_BLOCK = '```yaml title="base.yaml"\ndefaults:\n  retry_policy: {limit: 2, interval_sec: 1}\n```\n'
OTHER_BLOCK = "```yaml\nsteps:\n  - id: other\n    run: ./other.sh\n```\n"


def diff_page_causes(tmp_path, old_files, new_files):
    """Return the kind, file, line and affected workflow ids of each cause."""
    old, new = write_files(tmp_path / "old", old_files), write_files(tmp_path / "new", new_files)
    causes = json.loads(run_diff(old, new, "--format", "json").output)["causes"]
    return [(cause["kind"], cause["file"], cause["line"], list(cause["reached"])) for cause in causes]


@pytest.mark.parametrize(
    ("old_page", "new_page", "expected_causes"),
    [
        (VALID_PAGE, "Text.\n\n" + VALID_PAGE.replace("5", "6"), [("value", "a.md", 8, ["a.md:5/example.yaml"])]),
        (
            BASE_BLOCK + OTHER_BLOCK + OTHER_BLOCK,
            BASE_BLOCK.replace("2", "3") + OTHER_BLOCK + OTHER_BLOCK,
            [("value", "a.md", 3, ["a.md:5/example.yaml", "a.md:10/example.yaml"])],
        ),
        (
            VALID_PAGE,
            OTHER_BLOCK + VALID_PAGE.replace("5", "6"),
            [("value", "a.md", 11, ["a.md:8/example.yaml"]), ("workflow-added", "a.md", 2, ["a.md:1/example.yaml"])],
        ),
        (VALID_PAGE + OTHER_BLOCK, OTHER_BLOCK + VALID_PAGE, []),
        (OTHER_BLOCK, OTHER_BLOCK.replace("run:", "command:"), []),
        (VALID_PAGE, "<!-- daglens: broken -->\n" + BROKEN_PAGE.partition("\n\n")[2], []),
        (
            OTHER_BLOCK,
            OTHER_BLOCK.replace("yaml", "daglens step=nope"),
            [("breaks", "a.md", 1, ["a.md:1/example.yaml"])],
        ),
    ],
)
def test_effective_diff_of_markdown_examples(tmp_path, old_page, new_page, expected_causes):
    assert diff_page_causes(tmp_path, {"a.md": old_page}, {"a.md": new_page}) == expected_causes


def test_edit_to_a_base_file_or_an_included_file_reaches_the_examples_of_an_unchanged_page(tmp_path):
    files = {
        "a.md": '```daglens\n--8<-- "part.txt"\n```\n',
        "part.txt": "steps:\n  - run: a\n",
        "base.yaml": "queue: a\n",
    }
    new_files = {**files, "part.txt": "steps:\n  - run: b\n", "base.yaml": "queue: b\n"}
    assert sorted(diff_page_causes(tmp_path, files, new_files)) == [
        ("value", "base.yaml", 1, ["a.md:1/example.yaml"]),
        ("value", "part.txt", 2, ["a.md:1/example.yaml"]),
    ]


@pytest.mark.parametrize("path", [".", "docs/a.md"])
def test_git_diff_covers_an_included_file_of_any_type(tmp_path, monkeypatch, path):
    write_files(tmp_path, {"docs/a.md": '```daglens\n--8<-- "part.txt"\n```\n', "part.txt": "steps: [run: before]"})
    monkeypatch.chdir(tmp_path)
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a"],
    ):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    write_files(tmp_path, {"part.txt": "steps: [run: after]"})
    assert "before → after" in run_diff("--git", "HEAD", path).output


def test_diff_of_one_page_covers_the_file_that_it_names(tmp_path):
    files = {"a.md": "```daglens file=job.yaml\n```\n", "job.yaml": "steps:\n  - run: before\n"}
    write_files(tmp_path / "old", files)
    write_files(tmp_path / "new", {**files, "job.yaml": "steps:\n  - run: after\n"})
    output = run_diff(tmp_path / "old/a.md", tmp_path / "new/a.md").output
    assert "job.yaml:2" in output
    assert "before → after" in output


@pytest.mark.parametrize(("step_count", "expected_text"), [(7, "s5, s6\n"), (8, "s5 and 2 more\n")])
def test_single_remaining_step_is_listed_instead_of_counted(tmp_path, step_count, expected_text):
    steps = "".join(f"  - {{id: s{index}, run: a}}\n" for index in range(step_count))
    for name, timeout in (("old", 1), ("new", 2)):
        write_files(tmp_path / name, {"a.yaml": f"defaults: {{timeout_sec: {timeout}}}\nsteps:\n{steps}"})
    assert expected_text in run_diff(str(tmp_path / "old"), str(tmp_path / "new")).stdout

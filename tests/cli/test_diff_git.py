"""`daglens diff --git` with ranges, submodules, sparse checkouts, ignored files, symlinks and a hook's environment."""

import pytest
from click.testing import CliRunner

from daglens.cli import main
from tests.cli.test_diff import BASE_TEMPLATE, WORKFLOW, commit_files, list_causes, run_diff, run_git
from tests.cli.test_diff import repository as repository
from tests.samples import write_files

CONFIG = {"daglens.toml": 'base = "conf/shared.yaml"'}


def create_diverged_branch(root):
    """Check out a branch `feature` that edits the base file, after the branch `trunk` has gained a workflow."""
    run_git(root, "checkout", "-b", "trunk")
    run_git(root, "branch", "feature")
    commit_files(root, {"dags/newer.yaml": "steps: [{run: newer}]"})
    run_git(root, "checkout", "feature")
    commit_files(root, {"base.yaml": BASE_TEMPLATE % 2})


def add_submodule(root, name, files):
    run_git(root.parent, "init", "library")
    commit_files(root.parent / "library", files)
    run_git(root, "-c", "protocol.file.allow=always", "submodule", "add", "../library", name)
    commit_files(root, {})


def test_ranges_compare_commits_as_git_does(repository):
    create_diverged_branch(repository)
    write_files(repository, {"base.yaml": BASE_TEMPLATE % 3})
    edit, removal = ("value", "base.yaml", 1, 2), ("workflow-removed", "dags/newer.yaml", None, None)
    assert list_causes("--git", "trunk...HEAD", "dags") == list_causes("--git", "trunk...", "dags") == [edit]
    assert list_causes("--git", "trunk..feature", "dags") == [removal, edit]
    assert list_causes("--git", "...trunk", "dags") == [("workflow-added", "dags/newer.yaml", None, None)]


def test_unrelated_histories_have_no_merge_base(repository):
    run_git(repository, "branch", "trunk")
    run_git(repository, "checkout", "--orphan", "other")
    commit_files(repository, {"notes.txt": ""})
    assert "no merge base" in run_diff("--git", "trunk...HEAD", "dags").stderr


def test_submodule_is_read_at_the_recorded_commit(repository):
    add_submodule(repository, "dags/shared", {"job.yaml": "steps: [{run: job, timeout_sec: 5}]"})
    assert list_causes("--git", "HEAD", "dags") == []
    commit_files(repository / "dags/shared", {"job.yaml": "steps: [{run: job, timeout_sec: 6}]"})
    assert list_causes("--git", "HEAD", "dags") == [("value", "dags/shared/job.yaml", 5, 6)]
    commit_files(repository, {})
    run_git(repository, "submodule", "deinit", "--force", "--all")
    assert list_causes("--git", "HEAD~1", "dags") == []


@pytest.mark.parametrize("layout", ["submodule", "linked directory"])
@pytest.mark.parametrize("options", [[], ["--base", "conf/shared.yaml"]])
def test_base_is_read_through(repository, layout, options):
    if layout == "submodule":
        add_submodule(repository, "conf", {"shared.yaml": BASE_TEMPLATE % 7})
    else:
        write_files(repository, {"deploy/conf/shared.yaml": BASE_TEMPLATE % 7})
        (repository / "conf").symlink_to("deploy/conf")
    commit_files(repository, CONFIG)
    assert list_causes("--git", "HEAD", "dags", *options) == []
    write_files(repository, {"conf/shared.yaml": BASE_TEMPLATE % 8})
    assert [cause[2:] for cause in list_causes("--git", "HEAD", "dags", *options)] == [(7, 8)]


@pytest.mark.parametrize("clone_options", [[], ["--filter=blob:none"]])
def test_sparse_checkout_has_no_removals_and_fetches_nothing(repository, clone_options):
    commit_files(repository, {"dags/a/one.yaml": "steps: [{run: one}]", "dags/b/two.yaml": "steps: [{run: two}]"})
    run_git(repository, "config", "uploadpack.allowFilter", "true")
    run_git(repository.parent, "clone", "--sparse", *clone_options, repository.as_uri(), "sparse")
    clone = repository.parent / "sparse"
    run_git(clone, "sparse-checkout", "set", "dags/a")
    object_paths = set(clone.glob(".git/objects/*/*"))
    assert list_causes("--git", "HEAD", clone / "dags") == []
    run_diff("--git", "HEAD~1..HEAD", clone / "dags")
    assert set(clone.glob(".git/objects/*/*")) == object_paths


@pytest.mark.parametrize("base_files", [{"dags/base.yaml": ""}, {**CONFIG, "conf/shared.yaml": ""}])
def test_ignored_files_are_not_added_and_an_ignored_base_applies_to_both_versions(repository, base_files):
    run_git(repository, "rm", "base.yaml")
    commit_files(repository, {".gitignore": "local.yaml\nbase.yaml\nconf/\ndaglens.toml\n"})
    write_files(repository, {path: text or BASE_TEMPLATE % 9 for path, text in base_files.items()})
    write_files(repository, {"dags/local.yaml": WORKFLOW})
    assert list_causes("--git", "HEAD", "dags") == []
    write_files(repository, {"dags/flow.yaml": WORKFLOW.replace("command: a", "command: a, timeout_sec: 4")})
    assert list_causes("--git", "HEAD", "dags") == [("value", "dags/flow.yaml", 9, 4)]


def test_git_dir_of_a_worktree_hook_is_ignored(repository, monkeypatch):
    run_git(repository, "worktree", "add", "../linked")
    monkeypatch.chdir(repository.parent / "linked")
    monkeypatch.setenv("GIT_DIR", str(repository / ".git/worktrees/linked"))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert list_causes("--git", "HEAD", "dags") == []


def test_listing_the_working_tree_runs_no_monitor_or_filter(repository):
    commit_files(repository, {".gitattributes": "*.yaml filter=mark\n"})
    for key in ("core.fsmonitor", "filter.mark.clean"):
        run_git(repository, "config", key, "touch ran #")
    write_files(repository, {"base.yaml": BASE_TEMPLATE % 2})
    assert list_causes("--git", "HEAD", "dags") == [("value", "base.yaml", 1, 2)]
    assert not (repository / "ran").exists()


def test_symlink_cycle_is_skipped(repository):
    (repository / "dags/a.yaml").symlink_to("b.yaml")
    (repository / "dags/b.yaml").symlink_to("a.yaml")
    commit_files(repository, {})
    assert list_causes("--git", "HEAD", "dags") == []


def test_markdown_example_that_stops_loading_is_reported_and_an_old_error_is_not_new(repository):
    page_template = "```yaml\nsteps:\n  - run: a\n    %s: 1\n```\n"
    commit_files(repository, {"dags/guide.md": page_template % "timeout_sec"})
    write_files(repository, {"dags/guide.md": page_template % "bogus"})
    result = run_diff("--git", "HEAD", repository / "dags", "--exit-code")
    assert (result.exit_code, "An example in dags/guide.md no longer loads" in result.stdout) == (1, True)
    commit_files(repository, {"dags/guide.md": page_template % "bogus"})
    assert CliRunner().invoke(main, ["check", "--since", "HEAD", str(repository / "dags")]).exit_code == 0

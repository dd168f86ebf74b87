"""A workflow gets the same base file from an upload, a directory, a single path and a commit."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from daglens.inputs.discovery import discover_projects
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.git import load_git_revision
from daglens.inputs.upload_bundle import build_bundle_from_uploads
from daglens.services.jobs import run_job
from daglens.services.resolution import resolve_bundle
from tests.samples import encode_files, write_files

WORKFLOW = "steps:\n  - run: a\n"
CALLER = "steps:\n  - action: notify\n"
BASE = "defaults: {timeout_sec: 5}\n"
TYPES = "actions:\n  notify:\n    input_schema: {type: object}\n    template: {run: b}\n"


def list_bases(bundle):
    """Return the base file, or None, that the resolver applies to each workflow file of `bundle`."""
    return {workflow.file: next(iter(workflow.bases), None) for workflow in resolve_bundle(bundle).workflows}


def assert_same_bases_everywhere(root, files, expected_bases):
    write_files(root, files)
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a"):
        subprocess.run(["git", "-C", root, *command.split()], check=True)
    assert list_bases(build_bundle_from_uploads(encode_files(files).items(), run_job)) == expected_bases
    assert list_bases(FileSystemSource([root], root).read(run_job)) == expected_bases
    checked_bases = {}
    for project in discover_projects(FileSystemSource([root], root), run_job):
        checked_bases |= list_bases(project.bundle)
    assert checked_bases == expected_bases
    for name, expected_base in expected_bases.items():
        path = root / name
        assert list_bases(FileSystemSource([path], root).read(run_job))[name] == expected_base
        assert list_bases(load_git_revision("HEAD", path).read(None, None, run_job))[name] == expected_base
        base = FileSystemSource([path.parent], path.parent).read(run_job)
        found_base = list_bases(base)[path.name]
        assert (found_base and Path(os.path.normpath(path.parent / found_base))) == (
            expected_base and root / expected_base
        )


@pytest.mark.parametrize(
    ("other_files", "expected_bases"),
    [
        ({"base.yaml": BASE}, {"dags/team/job.yaml": "base.yaml"}),
        ({"dagu-base.yml": BASE}, {"dags/team/job.yaml": "dagu-base.yml"}),
        ({"base.yaml": BASE, "dags/base.yaml": BASE}, {"dags/a.yaml": "base.yaml"}),
        ({"base.yaml": BASE, "b/base.yaml": BASE}, {"a/x.yaml": "base.yaml", "b/x.yaml": "b/base.yaml"}),
        ({"a/base.yaml": BASE}, {"a/dags/x.yaml": "a/base.yaml", "b/x.yaml": None}),
        ({".config/dagu/base.yaml": BASE}, {"dags/team/job.yaml": ".config/dagu/base.yaml"}),
        ({"conf/base.yaml": "model: resnet\nepochs: 3\ndefaults: [a]\n"}, {"dags/a.yaml": None}),
        ({"base.yaml": "apiVersion: v1\nkind: Service\n"}, {"dags/a.yaml": None}),
        ({"shared.yaml": BASE + TYPES}, {"dags/a.yaml": None}),
        (
            {"conf/shared.yaml": TYPES, "dags/caller.yaml": CALLER},
            {"dags/a.yaml": "conf/shared.yaml", "dags/caller.yaml": "conf/shared.yaml"},
        ),
        (
            {"base.yaml": BASE, "namespaces/a/base.yaml": BASE},
            {"dags/x.yaml": "base.yaml", "namespaces/a/x.yaml": "namespaces/a/base.yaml", "namespaces/b/x.yaml": None},
        ),
        (
            {"base.yaml": BASE, "daglens.toml": "", "b/daglens.toml": 'base = "all.yaml"', "b/all.yaml": BASE},
            {"a/x.yaml": "base.yaml", "b/x.yaml": "b/all.yaml"},
        ),
        ({"b/daglens.toml": 'base = "all.yaml"', "b/all.yaml": BASE}, {"a/x.yaml": None, "b/x.yaml": "b/all.yaml"}),
    ],
)
def test_every_input_gives_the_expected_base(tmp_path, other_files, expected_bases):
    files = {**dict.fromkeys(expected_bases, WORKFLOW), **other_files}
    assert_same_bases_everywhere(tmp_path.resolve() / "repo", files, expected_bases)


@pytest.mark.parametrize("seed", range(8))
def test_every_input_agrees_on_a_random_layout(tmp_path, seed):
    generator = random.Random(seed)
    directories = ["", "dags/", "dags/team/", "conf/", "app/", "app/dags/", "app/conf/"]
    files = {f"{directory}job.yaml": WORKFLOW for directory in generator.sample(directories, 3)}
    files |= {f"{directory}base.yaml": BASE for directory in generator.sample(directories, 2)}
    expected_bases = list_bases(build_bundle_from_uploads(encode_files(files).items(), run_job))
    assert len(expected_bases) == 3
    assert_same_bases_everywhere(tmp_path.resolve() / "repo", files, expected_bases)


def test_search_stops_at_the_repository_root(tmp_path):
    write_files(tmp_path, {"base.yaml": BASE, "repo/a.yaml": WORKFLOW})
    assert FileSystemSource.from_path(tmp_path / "repo", None, None).read(run_job).base == "../base.yaml"
    (tmp_path / "repo/.git").mkdir()
    assert FileSystemSource.from_path(tmp_path / "repo", None, None).read(run_job).base is None


def test_unrelated_sibling_directory_is_not_searched_outside_a_repository(tmp_path):
    write_files(tmp_path, {"other/base.yaml": BASE, "mine/a.yaml": WORKFLOW})
    assert FileSystemSource.from_path(tmp_path / "mine", None, None).read(run_job).base is None


def test_fingerprint_changes_with_a_base_file_outside_the_served_directory(tmp_path):
    write_files(tmp_path, {"config/base.yaml": BASE, "dags/a.yaml": WORKFLOW})
    source = FileSystemSource.from_path(tmp_path / "dags", None, None)
    fingerprint = source.compute_fingerprint()
    assert source.read(run_job).base == "../config/base.yaml"
    assert source.compute_fingerprint() == fingerprint
    write_files(tmp_path, {"config/base.yaml": BASE + "queue: q\n"})
    assert source.compute_fingerprint() != fingerprint


def test_distant_base_file_has_one_name(tmp_path):
    team_directory = tmp_path / "dags/team"
    team_directory.mkdir(parents=True)
    (tmp_path / "base.yaml").write_text("env: [A: b]")
    (team_directory / "job.yaml").write_text("steps: [run: x]")
    bundle = FileSystemSource([team_directory / "../.."], team_directory).read(run_job)
    assert (bundle.base, bundle.skipped) == ((tmp_path / "base.yaml").as_posix(), {})

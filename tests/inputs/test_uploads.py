"""Building a bundle from uploaded files and zips: base detection, skip rules, `daglens.toml` and invalid input."""

import zipfile
from io import BytesIO

import pytest

from daglens.inputs.errors import InputError
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.upload_bundle import build_bundle_from_uploads
from daglens.resolver.limits import LimitError
from daglens.services.jobs import run_job
from daglens.services.resolution import resolve_bundle
from tests.samples import PRIVATE_FILES, build_unflagged_zip, encode_files

WORKFLOW = "steps: [a]\n"
BASE = "defaults: {timeout_sec: 5}\n"
EXAMPLE_PAGE = f"```yaml\n{WORKFLOW}```\n"
CI_PAGE = "```yaml\njobs:\n  a:\n    steps: []\n```\n"


def upload_files(files):
    """Return the bundle that uploading `files`, a map from path to text, produces."""
    return build_bundle_from_uploads(encode_files(files).items(), run_job)


def build_zip_upload(files, compression=zipfile.ZIP_DEFLATED):
    """Return an upload that consists of one zip of `files`."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return [("files.zip", buffer.getvalue())]


@pytest.mark.parametrize(
    ("files", "expected_base"),
    [
        ({"a.yaml": WORKFLOW, "BASE.YML": BASE}, "BASE.YML"),
        ({"dags/a.yaml": WORKFLOW, "dags/base.yaml": BASE, "base.yaml": BASE}, "base.yaml"),
        ({"a.yaml": WORKFLOW, "shared.yaml": BASE}, None),
        ({"a.yaml": WORKFLOW, "one.yaml": BASE, "two.yaml": BASE}, None),
        ({"a.yaml": WORKFLOW, "workspaces/x/base.yaml": BASE}, None),
        ({"a.yaml": WORKFLOW, "typo.yaml": "schedule: '0 * * * *'\nstep: [a]\nenv: {}"}, None),
        ({"shared.yaml": BASE}, None),
    ],
)
def test_base_file_is_detected_by_name(files, expected_base):
    assert upload_files(files).base == expected_base


def test_unrelated_and_private_files_are_skipped_with_a_reason():
    unrelated_files = {
        "k8s.yaml": "apiVersion: v1\nkind: Secret\ntype: Opaque\n",
        "key.json": "{}",
        ".git/x.yaml": WORKFLOW,
    }
    bundle = upload_files({"a.YAML": WORKFLOW, "dags/config.yaml": WORKFLOW, **PRIVATE_FILES, **unrelated_files})
    assert sorted(bundle.files) == ["a.YAML", "dags/config.yaml"]
    assert bundle.skipped == {
        "config.yaml": "Dagu's own configuration, which may hold secrets",
        "dags/.env": "An environment file, which may hold secrets",
        "dags/deploy.pem": "A key or certificate",
        "k8s.yaml": "YAML that is not a workflow",
        "key.json": "JSON that is not a workflow",
    }


def test_zip_entry_paths_are_sanitized():
    files = {"../../up.yaml": WORKFLOW, "/root.yaml": WORKFLOW, "win\\dag.yaml": WORKFLOW, "__MACOSX/._a.yaml": ""}
    bundle = build_bundle_from_uploads(build_zip_upload(files), run_job)
    assert sorted(bundle.files) == ["root.yaml", "up.yaml", "win/dag.yaml"]


def test_zip_whose_content_exceeds_the_byte_limit_is_rejected():
    with pytest.raises(LimitError, match="10,000,000 bytes"):
        build_bundle_from_uploads(build_zip_upload({"a.yaml": " " * 30_000_000}), run_job)


@pytest.mark.parametrize(
    ("uploads", "expected_message"),
    [
        ([("a.zip", b"PK")], "`a.zip` is not a zip that can be opened."),
        (
            build_zip_upload({"a.yaml": WORKFLOW}, zipfile.ZIP_BZIP2),
            "`a.yaml` is encrypted or uses an unsupported compression method.",
        ),
        ([("a.yaml", b"a"), ("a.yaml", b"b")], "Two different files are named `a.yaml`."),
        ([("daglens.toml", b"exclud = []")], "`exclud` is not a key of `daglens.toml`. Did you mean `exclude`?"),
        ([("daglens.toml", b"exclude = 'a'")], "`exclude` in `daglens.toml` must be a list of strings."),
        ([("daglens.toml", b"base = 1")], "`base` in `daglens.toml` must be a string."),
        ([("daglens.toml", b"engine = 'x'")], "`engine` in `daglens.toml` must be"),
        ([("daglens.toml", b"base = ")], "`daglens.toml` is not valid TOML"),
    ],
)
def test_invalid_upload_is_rejected_with_the_cause(uploads, expected_message):
    with pytest.raises(InputError) as raised:
        build_bundle_from_uploads(uploads, run_job)
    assert str(raised.value).startswith(expected_message)


def test_uploaded_config_file_is_applied():
    config = '\ufeffbase = "conf/all.yaml"\nengine = "dagu-2.5"\nexclude = ["old/"]\nsilence = ["lost-field"]\n'
    files = {"r/daglens.toml": config, "r/conf/all.yaml": BASE, "r/a.yaml": WORKFLOW, "r/old/b.yaml": WORKFLOW}
    bundle = upload_files(files)
    assert (bundle.base, bundle.engine, bundle.suppressed_ids) == ("r/conf/all.yaml", "dagu-2.5", ("lost-field",))
    assert bundle.skipped == {"r/old/b.yaml": "Excluded by daglens.toml"}


@pytest.mark.parametrize(
    ("files", "expected_pages"),
    [
        ({"a.yaml": WORKFLOW, "README.md": "# Hello", "CI.md": CI_PAGE}, []),
        ({"a.yaml": WORKFLOW, "README.md": EXAMPLE_PAGE, "NOTES.md": "Private"}, ["README.md"]),
        (
            {"mkdocs.yml": "site_name: x", "a.MD": EXAMPLE_PAGE, "b.md": "# B", "c.md": CI_PAGE},
            ["a.MD", "b.md", "c.md"],
        ),
        ({"daglens.toml": 'exclude = ["b.md"]', "a.md": EXAMPLE_PAGE, "b.md": "# B"}, ["a.md"]),
    ],
)
def test_pages_without_examples_are_kept_only_in_documentation(files, expected_pages):
    bundle = upload_files(files)
    assert bundle.page_paths == expected_pages
    assert set(bundle.skipped).isdisjoint(expected_pages)
    expected_workflow_files = ["a.yaml"] if "a.yaml" in files else []
    assert [workflow.file for workflow in resolve_bundle(bundle).workflows] == expected_workflow_files


@pytest.mark.parametrize(
    ("config", "error_type"),
    [("base = " + "1" * 5_000, InputError), ("a." * 200_000 + "a = 1", LimitError)],
    ids=["long-integer", "long-dotted-key"],
)
def test_config_file_that_is_expensive_to_parse_is_rejected(config, error_type):
    with pytest.raises(error_type, match=r"daglens\.toml"):
        upload_files({"daglens.toml": config, "dag.yaml": WORKFLOW})


def test_zip_as_an_input_path_is_rejected(tmp_path):
    zip_path = tmp_path / "dags.ZIP"
    zip_path.write_bytes(b"PK")
    with pytest.raises(InputError, match="is a zip"):
        FileSystemSource([zip_path], tmp_path).read(run_job)


@pytest.mark.parametrize(("name", "encoding"), [("Ma\u0308rz", "utf-8"), ("März", "utf-8"), ("März", "cp437")])
def test_zip_names_from_macos_and_windows_are_decoded_and_composed(name, encoding):
    files = {f"{name}.yaml": WORKFLOW, "parent.yaml": "steps:\n- {action: dag.run, with: {dag: März}}"}
    bundle = build_bundle_from_uploads([("a.zip", build_unflagged_zip(files, encoding))], run_job)
    assert list(bundle.files) == ["März.yaml", "parent.yaml"]
    assert resolve_bundle(bundle).workflows_by_id["parent.yaml"].steps[0].child.workflow == "März.yaml"


def test_oversized_zip_entry_is_named_and_the_rest_is_read():
    files = {"a.yaml": WORKFLOW, "data.json": '{"steps": "' + "x" * 12_000_000 + '"}'}
    bundle = build_bundle_from_uploads(build_zip_upload(files), run_job)
    assert list(bundle.files) == ["a.yaml"]
    assert bundle.skipped == {"data.json": "Larger than the limit of 10,000,000 bytes"}


def test_files_of_other_tools_do_not_count_against_the_limits():
    manifests = {f"k8s/{index}.yaml": "kind: Pod\n" + "#" * 6_000 for index in range(2_100)}
    bundle = build_bundle_from_uploads(build_zip_upload({"a.yaml": WORKFLOW, **manifests}), run_job)
    assert (list(bundle.files), bundle.skipped_contents) == (["a.yaml"], {})


@pytest.mark.parametrize("engine", ["dagu-2.32", "dagu-2.15"])
@pytest.mark.parametrize(("other_paths", "expected_path"), [([], "a/child.yaml"), (["child.yaml"], "child.yaml")])
def test_subworkflow_is_found_at_the_top_and_then_beside_its_caller(engine, other_paths, expected_path):
    files = dict.fromkeys(["a/child.yaml", "b/child.yaml", *other_paths], WORKFLOW)
    bundle = upload_files({**files, "a/parent.yaml": "steps:\n- {action: dag.run, with: {dag: child}}"})
    child = resolve_bundle(bundle, engine).workflows_by_id["a/parent.yaml"].steps[0].child
    assert (child.workflow, child.note) == (expected_path, "")

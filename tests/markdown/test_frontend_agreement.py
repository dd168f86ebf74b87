"""`daglens check`, the preview and a site build give an example the same values and the same verdict."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from mkdocs.commands.build import build
from mkdocs.config import load_config

from daglens.cli import main
from daglens.inputs.filesystem import FileSystemSource
from daglens.markdown.preview.page_results import check_pages
from daglens.markdown.site_build import SiteBuildError
from daglens.markdown.widgets import ExampleView, WidgetStyle
from daglens.services.jobs import run_job
from tests import samples
from tests.cli.test_diff import commit_files, run_git

WORKFLOW = "steps:\n  - id: load\n    run: ./load.sh\n"
INVALID_WORKFLOW = WORKFLOW + "    nope: 1\n"
BASE = "defaults:\n  timeout_sec: 4321\n"
SITE_CONFIG = "site_name: x\nplugins: []\nmarkdown_extensions:\n  - daglens\n  - pymdownx.snippets\n"
SITE_BASE_FILES = {
    "mkdocs.yml": SITE_CONFIG.replace("- daglens", "- daglens: {base: shared/x.yaml}"),
    "shared/x.yaml": BASE,
}


@pytest.fixture
def write_site(tmp_path, monkeypatch):
    """Return a function that writes `docs/index.md` and other files of a site to the working directory."""
    monkeypatch.chdir(tmp_path)

    def write(page, files=None):
        samples.write_files(tmp_path, {"mkdocs.yml": SITE_CONFIG, "docs/index.md": page, **(files or {})})
        return tmp_path

    return write


def build_block(options, text="", language="daglens"):
    return f"```{language} {options}\n{text}```\n"


def list_check_problems(path="."):
    report = json.loads(CliRunner().invoke(main, ["check", path, "--format", "json"]).stdout)
    return [problem for problem in report["problems"] if problem["severity"] != "info"]


def build_site_html(root):
    build(load_config(str(root / "mkdocs.yml")))
    return (root / "site/index.html").read_text()


def render_preview_html(root):
    bundle = FileSystemSource([root], root).read(run_job)
    example = check_pages(bundle).pages["docs/index.md"].results[-1]
    return str(ExampleView.load(example, bundle).render_widget(WidgetStyle()))


@pytest.mark.parametrize(
    ("options", "text", "expected_message"),
    [
        ("step=nope", WORKFLOW, "has no step `nope`"),
        ("direction=LR", WORKFLOW, "`direction` must be `down` or `across`."),
        ("engine=dagu-2.4", WORKFLOW, "`engine` must be"),
        ("workflow=other", WORKFLOW, "There is no workflow `other`."),
        ("whatif=laod=fail", WORKFLOW, "has no step `laod`."),
        ("whatif=load=explode", WORKFLOW, "its outcome must be"),
        ("whatif=param:MODE=full", WORKFLOW, "has no parameter `MODE`."),
        ("view=chart", WORKFLOW, "`view` must be `graph`, `map` or `schedule`."),
        ("view=map directory=dags step=load", "", "`step` does not apply to `view=map`."),
        ("view=map directory=dags workflow=nope", "", "There is no workflow `nope`."),
        ("view=schedule directory=dags", WORKFLOW, "must be empty."),
        ("directory=dags", WORKFLOW, "`directory` does not apply"),
        ("file=dags/a.yaml", WORKFLOW, "and not both."),
        ("file=dags/a.yaml step=nope", "", "has no step `nope`"),
        ("", "", "needs either a workflow"),
    ],
)
def test_invalid_option_fails_check_and_build(write_site, options, text, expected_message):
    root = write_site("# Title\n\n" + build_block(options, text), {"dags/a.yaml": WORKFLOW})
    [problem] = list_check_problems()
    assert (problem["file"], problem["line"], problem["code"]) == ("docs/index.md", 3, "bad-option")
    assert problem["fails"]
    assert expected_message in problem["message"]
    with pytest.raises(SiteBuildError) as raised:
        build_site_html(root)
    assert str(raised.value).startswith(f"docs/index.md:3: {problem['message']}")


@pytest.mark.parametrize(
    ("text", "expected_line"),
    [
        ("name: a\n  steps:\n  - id: a\n    run: x\n", 3),
        ("name: a\nsteps\n  - id: a\n    run: x\n", 3),
        ("steps\n  - id: a\n    run: x\n", 2),
        ("stpes:\n  - id: a\n    run: x\n", 2),
        ("handler_on:\n  failure: {run: x}\n  steps:\n    - id: a\n      run: x\n", 4),
    ],
)
def test_yaml_block_with_a_mistyped_entry_key_is_an_error(write_site, text, expected_line):
    write_site(build_block("", text, "yaml"))
    assert expected_line in [problem["line"] for problem in list_check_problems() if problem["fails"]]


@pytest.mark.parametrize("text", ["- id: a\n  run: x\n  depends: b\n", "schedule: '0 1 * * *'\n", "step: 5\n"])
def test_yaml_fragment_is_not_an_example(write_site, text):
    write_site(build_block("", text, "yaml") + build_block("", WORKFLOW))
    assert list_check_problems() == []


@pytest.mark.parametrize(
    ("page", "files", "inherits"),
    [
        (build_block('title="base.yaml"', BASE, "yaml") + build_block("file=dags/a.yaml"), {}, False),
        (build_block("file=dags/a.yaml"), {"dags/base.yaml": BASE}, True),
        (build_block("file=dags/a.yaml base=shared/x.yaml"), {"shared/x.yaml": BASE}, True),
        (build_block("", WORKFLOW), {"dags/base.yaml": BASE}, True),
        (build_block("", WORKFLOW), {"docs/base.yaml": BASE, "dags/base.yaml": "queue: q\n"}, True),
        (
            build_block('title="base.yaml"', '--8<-- "parts/x.txt"\n', "yaml") + build_block("", WORKFLOW),
            {"parts/x.txt": BASE},
            True,
        ),
        (
            '--8<-- "parts/x.md"\n\n' + build_block("", '--8<-- "dags/a.yaml"\n'),
            {"parts/x.md": build_block('title="base.yaml"', BASE, "yaml")},
            True,
        ),
        (build_block("", WORKFLOW), SITE_BASE_FILES, True),
        (build_block("file=dags/a.yaml"), SITE_BASE_FILES, True),
        (build_block('base=""', WORKFLOW), SITE_BASE_FILES, False),
        (build_block('title="base.yaml"', "queue: q\n", "yaml") + build_block("", WORKFLOW), SITE_BASE_FILES, False),
    ],
)
def test_preview_and_build_inherit_from_the_same_base(write_site, page, files, inherits):
    root = write_site(page, {"dags/a.yaml": WORKFLOW, **files})
    assert list_check_problems() == []
    assert (">4321<" in render_preview_html(root)) == inherits
    assert (">4321&lt;" in build_site_html(root)) == inherits


def test_check_and_build_use_the_engine_of_the_site(write_site):
    config = SITE_CONFIG.replace("- daglens", "- daglens: {engine: dagu-2.15}")
    root = write_site(build_block("", WORKFLOW + "    stdin: in.txt\n"), {"mkdocs.yml": config})
    [problem] = list_check_problems()
    assert problem["message"] == "`stdin` is not a key of a step in Dagu 2.15."
    with pytest.raises(SiteBuildError, match=problem["message"]):
        build_site_html(root)


def test_file_block_finds_the_workflows_that_it_calls(write_site):
    files = {"dags/a.yaml": "steps:\n  - {id: a, action: dag.run, with: {dag: child}}\n", "dags/child.yaml": WORKFLOW}
    root = write_site(build_block("file=dags/a.yaml whatif=child#load=fail"), files)
    assert list_check_problems() == list_check_problems("docs/index.md") == []
    for html in (render_preview_html(root), build_site_html(root)):
        assert "child" in html
        assert "not among these files" not in html


@pytest.mark.parametrize(
    ("page", "files", "expected_location"),
    [
        (build_block("", '--8<-- "parts/a.txt"\n'), {"parts/a.txt": INVALID_WORKFLOW}, ("parts/a.txt", 4, 5)),
        (
            build_block("", 'steps:\n  - id: a\n    --8<-- "parts/a.txt:body"\n'),
            {"parts/a.txt": "x\n# --8<-- [start:body]\nrun: x\nnope: 1\n# --8<-- [end:body]\ny\n"},
            ("parts/a.txt", 4, 1),
        ),
        (
            build_block("", '--8<-- "parts/a.txt:2:4"\n    nope: 1\n'),
            {"parts/a.txt": f"x\n{WORKFLOW}y\n"},
            ("docs/index.md", 3, 5),
        ),
        (
            "Text\n\n--8<--\nparts/a.md\n; parts/b.md\n--8<--\n",
            {"parts/a.md": "\n\n" + build_block("", INVALID_WORKFLOW)},
            ("parts/a.md", 7, 5),
        ),
        (
            build_block("title=base.yaml", '--8<-- "parts/a.txt"\n', "yaml") + build_block("", WORKFLOW),
            {"parts/a.txt": "queue: q\nnope: 1\n"},
            ("parts/a.txt", 2, 1),
        ),
        (
            build_block("", '--8<-- "a.txt"\n'),
            {"parts/a.txt": INVALID_WORKFLOW, "mkdocs.yml": SITE_CONFIG[:-1] + ":\n      base_path: [parts]\n"},
            ("parts/a.txt", 4, 5),
        ),
    ],
)
def test_error_in_included_text_has_the_location_of_its_source(write_site, page, files, expected_location):
    root = write_site(page, files)
    [problem] = list_check_problems()
    assert (problem["file"], problem["line"], problem["column"]) == expected_location
    assert problem["source"][problem["column"] - 1 :] == "nope: 1"
    with pytest.raises(SiteBuildError, match="\n  {}:{}:{}: `nope`".format(*expected_location)):
        build_site_html(root)


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        ("view=map directory=dags", "second-job"),
        ("view=schedule directory=../dags", "second-job"),
        ("file=dags/a.yaml whatif=load=fail,code:load=3", "fails with code 3"),
    ],
)
def test_map_schedule_and_scenario_are_shown_in_preview_and_build(write_site, options, expected_text):
    files = {"dags/a.yaml": WORKFLOW, "dags/team/second-job.yaml": f"schedule: '0 1 * * *'\n{WORKFLOW}"}
    root = write_site(build_block(options), files)
    assert list_check_problems() == list_check_problems("docs/index.md") == []
    assert expected_text in render_preview_html(root)
    assert expected_text in build_site_html(root)


@pytest.mark.parametrize("other_files", [{}, {"docs/daglens.toml": ""}])
def test_named_workflows_keep_the_settings_of_their_own_project(write_site, other_files):
    files = {"dags/a.yaml": f"schedule: '0 1 * * *'\n{WORKFLOW}", "dags/daglens.toml": 'timezone = "Asia/Tokyo"'}
    root = write_site(build_block("view=schedule directory=dags"), {**files, **other_files})
    assert list_check_problems() == []
    assert "Asia/Tokyo" in render_preview_html(root)
    assert "Asia/Tokyo" in build_site_html(root)


def test_included_page_inherits_from_the_base_block_of_the_page_that_includes_it(write_site):
    base = "actions:\n  greet:\n    input_schema: {type: object}\n    template: {run: ./greet.sh}\n"
    page = build_block("title=base.yaml", base, "yaml") + '\n--8<-- "a/part.md"\n'
    write_site(page, {"a/part.md": build_block("", "steps:\n  - action: greet\n")})
    assert list_check_problems() == []


@pytest.mark.parametrize("target", ["../outside.yaml", "outside.yaml", "link.yaml", ".env", "secrets.yaml"])
def test_include_reads_nothing_private_or_outside_the_directory(write_site, target):
    files = dict.fromkeys(["outside.yaml", "docs/.env", "docs/secrets.yaml"], "private_key_name: 1\n")
    root = write_site(build_block("", f'{WORKFLOW}--8<-- "{target}"\n') + build_block("", WORKFLOW), files)
    (root / "docs/link.yaml").symlink_to(root / "outside.yaml")
    assert [problem["code"] for problem in list_check_problems("docs")] == ["not-read"]


def commit_site():
    run_git(Path.cwd(), "init")
    commit_files(Path.cwd(), {})


def run_git_diff(path):
    return json.loads(CliRunner().invoke(main, ["diff", "--git", "HEAD", path, "--format", "json"]).stdout)


def list_preview_failures(directory):
    bundle = FileSystemSource.from_path(directory, None, None).read(run_job)
    results = [result for page in check_pages(bundle).pages.values() for result in page.broken_results]
    return [finding.problem.code for result in results for finding in result.failures]


CUSTOM_TYPE_BASE = "actions:\n  greet:\n    input_schema: {type: object}\n    template: {run: ./greet.sh}\n"
CALLING_WORKFLOW = "steps:\n  - action: greet\n"
#: A page, and the file outside `docs/` that it needs.
REFERRING_PAGES = [
    (build_block("file=dags/a.yaml"), {"dags/a.yaml": WORKFLOW}),
    ("<!-- daglens: broken -->\n" + build_block("file=../parts/a.yaml"), {"parts/a.yaml": INVALID_WORKFLOW}),
    (build_block("base=parts/x.yaml", WORKFLOW), {"parts/x.yaml": BASE}),
    (build_block("view=map directory=jobs"), {"jobs/a.yaml": WORKFLOW}),
    (build_block("", '--8<-- "parts/a.txt"\n'), {"parts/a.txt": WORKFLOW}),
    (build_block("", f'{WORKFLOW}--8<-- "parts/a.txt"\n'), {"parts/a.txt": "queue: q\n"}),
    (
        '--8<-- "parts/base.md"\n\n' + build_block("", CALLING_WORKFLOW),
        {"parts/base.md": build_block("title=base.yaml", CUSTOM_TYPE_BASE, "yaml")},
    ),
]


@pytest.mark.parametrize(("page", "files"), REFERRING_PAGES)
def test_absent_file_is_an_error_in_every_frontend(write_site, page, files):
    root = write_site(build_block("", WORKFLOW), {"docs/other.md": build_block("", WORKFLOW)})
    commit_site()
    write_site(page)
    for path in (".", "docs", "docs/index.md"):
        [problem] = list_check_problems(path)
        assert (problem["code"], problem["severity"], problem["fails"]) == ("not-read", "error", True)
        [cause] = [cause for cause in run_git_diff(path)["causes"] if cause["kind"] == "breaks"]
        assert [error["message"] for error in cause["files"][0]["errors"]] == [problem["message"]]
    assert list_preview_failures(root / "docs") == ["not-read"]
    with pytest.raises(SiteBuildError) as raised:
        build_site_html(root)
    assert str(raised.value).startswith(f"docs/index.md:{problem['line']}: {problem['message']}")


@pytest.mark.parametrize(("page", "files"), REFERRING_PAGES)
def test_file_outside_the_input_directory_is_a_warning(write_site, page, files):
    root = write_site(page, {**files, "docs/other.md": build_block("", WORKFLOW)})
    assert "<daglens-graph" in build_site_html(root)
    assert [problem for problem in list_check_problems() if problem["file"].startswith("docs/")] == []
    assert not [problem for problem in list_check_problems("docs") if problem["fails"]]
    assert list_preview_failures(root / "docs") == []

    commit_site()
    write_site(page + build_block("", WORKFLOW))
    report = run_git_diff("docs")
    assert report["headline"].startswith("1 example was not compared.")
    assert [(entry["file"], entry["code"]) for entry in report["not_compared"]] == [("docs/index.md", "not-read")]
    assert "breaks" not in [cause["kind"] for cause in report["causes"]]


def test_include_is_found_under_the_base_path_of_a_configuration_outside_the_input(write_site):
    config = SITE_CONFIG[:-1] + ":\n      base_path: [parts]\n"
    write_site(
        build_block("", '--8<-- "a.txt"\n') + build_block("", WORKFLOW), {"mkdocs.yml": config, "parts/a.txt": WORKFLOW}
    )
    assert [(problem["code"], problem["fails"]) for problem in list_check_problems("docs")] == [("not-read", False)]
    commit_site()
    assert run_git_diff("docs")["headline"] == "1 example was not compared. Nothing else differs"


def test_site_settings_above_the_input_directory_apply(write_site):
    config = SITE_CONFIG.replace("- daglens", "- daglens: {engine: dagu-2.15, base: shared/x.yaml}")
    root = write_site(build_block("", CALLING_WORKFLOW), {"mkdocs.yml": config, "shared/x.yaml": CUSTOM_TYPE_BASE})
    source = FileSystemSource.from_path(root / "docs", None, None)
    bundle, fingerprint = source.read(run_job), source.compute_fingerprint()
    view = ExampleView.load(check_pages(bundle).pages["index.md"].results[0], bundle)
    assert view.selected_workflow.engine.id == "dagu-2.15"
    assert "./greet.sh" in view.render_widget(WidgetStyle())
    assert list_check_problems("docs") == []

    commit_site()
    samples.write_files(root, {"shared/x.yaml": CUSTOM_TYPE_BASE.replace("greet.sh", "welcome.sh")})
    assert source.compute_fingerprint() != fingerprint
    assert run_git_diff("docs")["headline"] == "1 edit changes 1 step in 1 workflow"


@pytest.mark.parametrize("base", ["../outside.yaml", "link.yaml", "secrets.yaml"])
def test_site_base_is_neither_private_nor_outside_the_site(write_site, base):
    config = SITE_CONFIG.replace("- daglens", f"- daglens: {{base: {base}}}")
    files = {"outside.yaml": CUSTOM_TYPE_BASE, "site/secrets.yaml": CUSTOM_TYPE_BASE, "site/mkdocs.yml": config}
    root = write_site("", {**files, "site/docs/index.md": build_block("", CALLING_WORKFLOW)})
    (root / "site/link.yaml").symlink_to(root / "outside.yaml")
    assert [problem["code"] for problem in list_check_problems("site/docs")] == ["unknown-type"]


def test_deleting_a_named_file_breaks_the_example_in_a_diff(write_site):
    root = write_site(build_block("file=dags/a.yaml"), {"dags/a.yaml": WORKFLOW})
    commit_site()
    (root / "dags/a.yaml").unlink()
    assert run_git_diff("docs")["headline"] == "1 workflow newly fails to load"
    assert run_git_diff(".")["headline"].startswith("1 workflow newly fails to load;")


def test_missing_include_above_an_example_hides_only_errors_that_a_base_can_cause(write_site):
    blocks = [
        build_block("", WORKFLOW),
        build_block("", f"{CALLING_WORKFLOW}nope: 1\n"),
        build_block("title=base.yaml", BASE, "yaml"),
        build_block("", CALLING_WORKFLOW),
    ]
    write_site('--8<-- "parts/a.md"\n\n' + "".join(blocks), {"parts/a.md": "Text\n"})
    assert [problem["code"] for problem in list_check_problems("docs")] == ["not-read", "unknown-key", "unknown-type"]


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("./parts/base.md", "---\ntitle: Base\n---\n{}"),
        ("@/parts/base.md", "{}"),
        ("parts/base.md#base", "````\n<!-- #region base -->\n{}<!-- #endregion base -->\n````\n"),
        ("parts/base.md{2,7}", "````\n{}````\n"),
    ],
)
def test_vitepress_include_supplies_a_base_block(write_site, target, text):
    root = write_site(f"<!--@include: {target}-->\n\n" + build_block("", CALLING_WORKFLOW))
    assert [(problem["code"], problem["fails"]) for problem in list_check_problems("docs")] == [("not-read", True)]
    base_block = build_block("title=base.yaml", CUSTOM_TYPE_BASE, "yaml")
    samples.write_files(root, {"docs/parts/base.md": text.format(base_block)})
    assert list_check_problems("docs") == list_check_problems("docs/index.md") == []
    assert "./greet.sh" in render_preview_html(root)


def test_vitepress_include_reads_nothing_outside_the_directory(write_site):
    page = "<!--@include: ../base.md-->\n\n" + build_block("", CALLING_WORKFLOW) + build_block("", WORKFLOW)
    write_site(page, {"base.md": build_block("title=base.yaml", CUSTOM_TYPE_BASE, "yaml")})
    assert [(problem["code"], problem["fails"]) for problem in list_check_problems("docs")] == [("not-read", False)]


TIMEOUT_RULE = '[[rules]]\nid = "needs-timeout"\nfield = "timeout_sec"\nrequired = true\n'
SECRET_RULE = '[[rules]]\nid = "weak-password"\nfield = "env.PASSWORD"\nforbidden = true\npattern = "^zq"\n'
SECRET_WORKFLOW = f"{WORKFLOW}    env: [PASSWORD: zq01-long-enough]\n"


@pytest.mark.parametrize(
    ("config", "page", "expected_failures"),
    [
        (TIMEOUT_RULE, build_block("", WORKFLOW), ["needs-timeout"]),
        (TIMEOUT_RULE, build_block("file=dags/a.yaml"), ["needs-timeout"]),
        (TIMEOUT_RULE + 'severity = "warning"\n', build_block("", WORKFLOW), []),
        (TIMEOUT_RULE, build_block("", WORKFLOW.replace("load\n", "load # daglens: ignore[needs-timeout] ok\n")), []),
        (TIMEOUT_RULE, "<!-- daglens: broken -->\n" + build_block("", WORKFLOW), []),
        (SECRET_RULE, build_block("", SECRET_WORKFLOW), ["weak-password"]),
        ('[severity]\nbad-mark = "error"\n', "<!-- daglens: nope -->\n" + build_block("", WORKFLOW), ["bad-mark"]),
        ('[severity]\nbad-option = "warning"\n', build_block("step=nope", WORKFLOW), []),
        ('silence = ["bad-option"]\n', build_block("workflow=nope", WORKFLOW), []),
        ('silence = ["not-read"]\n', build_block("file=nope.yaml"), []),
        ("", "<!-- daglens: broken -->\n" + build_block("", "steps: [<b>\n"), []),
    ],
)
def test_build_fails_exactly_when_check_does(write_site, config, page, expected_failures):
    root = write_site(
        page + build_block("file=dags/b.yaml"),
        {"daglens.toml": config, "dags/a.yaml": WORKFLOW, "dags/b.yaml": f"{WORKFLOW}    timeout_sec: 5\n"},
    )
    assert [
        problem["code"] for problem in list_check_problems("docs/index.md") if problem["fails"]
    ] == expected_failures
    if not expected_failures:
        assert "<daglens-graph" in build_site_html(root)
        return
    with pytest.raises(SiteBuildError, match=rf"\[{expected_failures[0]}\]$") as raised:
        build_site_html(root)
    assert "zq01" not in str(raised.value)

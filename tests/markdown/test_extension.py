"""Rendering `daglens` code blocks with Python-Markdown and with MkDocs."""

import textwrap

import markdown
import pytest
from bs4 import BeautifulSoup
from mkdocs.commands.build import build
from mkdocs.config import load_config

from daglens.markdown.site_build import SiteBuildError
from tests import samples

WORKFLOW = "steps:\n  - {id: first, run: a}\n\n  - {id: second, name: The second, run: b, depends: first}\n"
BLOCK = f"```daglens\n{WORKFLOW}```\n"
INVALID_BLOCK = BLOCK.replace("run: a", "run: a, retry_polcy: 1")
OTHER_EXTENSIONS = ["admonition", "def_list", "md_in_html", "pymdownx.details", "pymdownx.tabbed", "toc", "smarty"]
#: Appears in a graph's content only if its workflow inherits from `dags/base.yaml`.
BASE_FILE_VALUE = "warehouse.internal"


@pytest.fixture(autouse=True)
def project_root(tmp_path, monkeypatch):
    """The working directory, with the sample workflows in `dags/`. Its parent has `outside.yaml`."""
    samples.write_files(tmp_path, {"outside.yaml": WORKFLOW})
    root = tmp_path / "project"
    samples.write_files(root, {f"dags/{name}": text for name, text in samples.WAREHOUSE_FILES.items()})
    monkeypatch.chdir(root)
    return root


def convert_page(text, *extensions, **settings):
    """Return the parsed HTML of the Markdown `text`. `settings` configure the `daglens` extension."""
    html = markdown.markdown(text, extensions=["daglens", *extensions], extension_configs={"daglens": settings})
    return BeautifulSoup(html, "html.parser")


def render_graph(options, text="", **settings):
    """Return the `<daglens-graph>` element of a code block with `options` and the content `text`."""
    return convert_page(f"```daglens {options}\n{text}```", **settings).select_one("daglens-graph")


def build_site(root, files, extensions="[daglens]"):
    """Write `files` to `root`, build them with the default theme and search, and return the output directory."""
    samples.write_files(root, {"mkdocs.yml": f"site_name: x\nmarkdown_extensions: {extensions}\n", **files})
    build(load_config(str(root / "mkdocs.yml")))
    return root / "site"


def indent_lines(text, prefix="    "):
    """Prepend `prefix` to every line of `text`, including blank lines."""
    return textwrap.indent(text, prefix, lambda line: True)


@pytest.mark.parametrize("fence_extensions", [[], ["fenced_code"], ["pymdownx.superfences"]], ids=str)
@pytest.mark.parametrize(
    ("text", "selector"),
    [
        (f"# Title\nBefore\n{BLOCK}After", "daglens-graph"),
        (BLOCK.replace("\n", "\r\n"), "daglens-graph"),
        (BLOCK.replace("```daglens", "~~~~ { .daglens }").replace("```", "~~~~"), "daglens-graph"),
        (f"!!! note\n\n{indent_lines(BLOCK)}", ".admonition > daglens-graph"),
        (f"??? note\n{indent_lines(BLOCK)}", "details > daglens-graph"),
        (f'=== "Tab"\n\n{indent_lines(BLOCK)}', ".tabbed-content > daglens-graph"),
        (f"1. Item\n\n{indent_lines(BLOCK)}", "li > daglens-graph"),
        (f"- {indent_lines(BLOCK, '  ').lstrip()}", "li > daglens-graph"),
        (f"Term\n:   Meaning\n\n{indent_lines(BLOCK)}", "dd > daglens-graph"),
        (indent_lines(BLOCK, "> "), "blockquote > daglens-graph"),
        (f"<div markdown>\n\n{BLOCK}\n</div>", "div > daglens-graph"),
    ],
)
def test_block_is_rendered_in_any_container(fence_extensions, text, selector):
    page = convert_page(text, *fence_extensions, *OTHER_EXTENSIONS)
    assert [graph["data-step"] for graph in page.select(selector)] == ["first"]
    assert "daglens" not in page.text


@pytest.mark.parametrize("fence_extension", ["fenced_code", "pymdownx.superfences"])
@pytest.mark.parametrize(
    "text",
    [f"````markdown\n{INVALID_BLOCK}````", f"~~~\n{INVALID_BLOCK}~~~", f"Write:\n\n{indent_lines(INVALID_BLOCK)}"],
)
def test_block_inside_another_code_block_stays_text(fence_extension, text):
    page = convert_page(text, fence_extension)
    assert page.select_one("pre").text.strip() == INVALID_BLOCK.strip()
    assert not page.select("daglens-graph, script")


def test_block_inside_a_comment_is_neither_rendered_nor_checked():
    assert not convert_page(f"<!--\n{INVALID_BLOCK}-->").select("daglens-graph")


def test_reused_converter_adds_assets_once_per_page_with_graphs():
    converter = markdown.Markdown(extensions=["daglens"])
    pages = [converter.reset().convert(text) for text in (f"{BLOCK}\n{BLOCK}", "Prose", BLOCK)]
    assert [(page.count("<daglens-graph "), page.count("<template id")) for page in pages] == [(2, 1), (0, 0), (1, 1)]


@pytest.mark.parametrize(
    ("value", "expected_step"), [("second", "The second"), ("'The second'", "The second"), ('""', "")]
)
def test_step_option_selects_a_step_by_id_or_name(value, expected_step):
    assert render_graph(f"step={value}", WORKFLOW)["data-step"] == expected_step


@pytest.mark.parametrize(("options", "settings"), [("direction=across", {}), ("", {"direction": "across"})])
def test_direction_across_lays_out_the_graph_horizontally(options, settings):
    width, height = map(int, render_graph(options, WORKFLOW, **settings)["data-graph-size"].split())
    assert width > 4 * height


def test_workflow_option_selects_a_document():
    text = f"{WORKFLOW}---\nname: child\nsteps: [{{id: inner, run: c}}]\n"
    assert render_graph("workflow=child", text)["data-step"] == "inner"


def test_engine_option_selects_the_engine():
    implied_edge = 'class="edge implied"'
    assert implied_edge not in render_graph("", "steps: [a, b]\n")["data-content"]
    assert implied_edge in render_graph("engine=dagu-2.5", "steps: [a, b]\n")["data-content"]


def test_base_file_is_detected_configured_or_disabled():
    def has_base(*arguments, **settings):
        return BASE_FILE_VALUE in render_graph(*arguments, **settings)["data-content"]

    assert has_base("file=dags/cleanup.yaml")
    assert has_base("base=dags/base.yaml", WORKFLOW)
    assert has_base("", WORKFLOW, base="dags/base.yaml")
    assert not has_base("", WORKFLOW)
    assert not has_base('file=dags/cleanup.yaml base=""')


@pytest.mark.parametrize(
    ("options", "text", "expected_message"),
    [
        ("file=../outside.yaml", "", "`../outside.yaml` is outside the docs project,"),
        ("file=link.yaml", "", "`link.yaml` is outside the docs project,"),
        ("base=../outside.yaml", WORKFLOW, "`../outside.yaml` is outside the docs project,"),
        ("file=/etc/passwd", "", "`/etc/passwd` is not a YAML or JSON file."),
        ("file=/dags/nope.yaml", "", "There is no file `/dags/nope.yaml`"),
        ("file=.env", "", "`.env` is not a YAML or JSON file."),
        ("file=dags/report.yaml", WORKFLOW, "and not both."),
        ("", "", "needs either a workflow inside it or"),
        ("stp=first", WORKFLOW, "`stp` is not an option of a `daglens` code block. Did you mean `step`?"),
        ("step=frist", WORKFLOW, "Invalid option `step`: `example.yaml` has no step `frist`. Did you mean `first`?"),
        ("direction=up", WORKFLOW, "`direction` must be `down` or `across`."),
        ("workflow=other", WORKFLOW, "There is no workflow `other`."),
        ("", "steps: [a] ", "This `daglens` code block is not closed."),
        ("", "[" * 200 + "\n", "limit of 100 levels of nesting"),
        ("", "steps:\n\t- a\n", "<page>:3:1: "),
        ("", "steps:\n  - {id: a, run: a, depends: b}\n  - {id: b, run: b, depends: a}\n", "[cycle]"),
    ],
)
def test_invalid_block_fails_the_build(project_root, options, text, expected_message):
    (project_root / "link.yaml").symlink_to(project_root.parent / "outside.yaml")
    (project_root / ".env").write_text(WORKFLOW)
    with pytest.raises(SiteBuildError, match=r"^<page>:1: ") as raised:
        render_graph(options, text)
    assert expected_message in str(raised.value)


def test_base_file_outside_the_root_is_rejected(project_root):
    samples.write_files(project_root, {"../base.yaml": "env: [{A: b}]", "top.yaml": WORKFLOW})
    with pytest.raises(SiteBuildError, match=r"The base file `\.\./base\.yaml` is outside the docs project"):
        render_graph("file=top.yaml")
    assert render_graph("file=project/top.yaml", root="..")["data-step"] == "first"


def test_error_in_a_referenced_file_names_that_file_and_masks_secrets(project_root):
    files = {
        "docs/a/page.md": "# A\n\n```daglens file=bad.yaml\n```",
        "docs/a/bad.yaml": "steps: [a]\npassword: zq01: x",
    }
    with pytest.raises(SiteBuildError, match=r"^docs/a/page\.md:3: .*\n  docs/a/bad\.yaml:2:") as raised:
        build_site(project_root, files)
    assert "zq01" not in str(raised.value)


def test_error_has_source_line_numbers_despite_front_matter_and_snippets(project_root):
    page = f'\ufeff---\ntitle: A\n---\n\n--8<-- "part.txt"\n\n{BLOCK}\n{INVALID_BLOCK}'.replace("\n", "\r\n")
    with pytest.raises(SiteBuildError, match=r"^docs/index\.md:14: .*\n  docs/index\.md:16:25: `retry_polcy`"):
        build_site(project_root, {"docs/index.md": page, "part.txt": "a\n" * 9}, "[daglens, pymdownx.snippets]")


def test_config_file_applies_to_inline_workflows(project_root):
    config = 'base = "dags/base.yaml"\nsilence = ["unknown-key"]\n'
    output_directory = build_site(project_root, {"docs/index.md": f"# Home\n\n{INVALID_BLOCK}", "daglens.toml": config})
    assert BASE_FILE_VALUE in (output_directory / "index.html").read_text()
    assert "first" not in (output_directory / "search/search_index.json").read_text()


def test_base_block_overrides_the_base_file_for_later_blocks():
    base_block = '```yaml title="~/.config/dagu/base.yaml"\ndefaults:\n  timeout_sec: 4321\n```\n'
    graphs = convert_page(f"{BLOCK}\n{base_block}\n{BLOCK}", base="dags/base.yaml").select("daglens-graph")
    assert [BASE_FILE_VALUE in graph["data-content"] for graph in graphs] == [True, False]
    assert [">4321<" in graph["data-content"] for graph in graphs] == [False, True]
    with pytest.raises(SiteBuildError, match=r"^<page>:8: .*\n  <page>:5:3: `timeout_secs`"):
        convert_page(f"# Title\n\n{base_block.replace('_sec', '_secs')}\n{BLOCK}")


def test_workspace_base_block_applies_to_workflows_of_that_workspace():
    base_block = '```yaml title="workspaces/ops/base.yaml"\ndefaults:\n  timeout_sec: 4321\n```\n'
    labeled_block = BLOCK.replace("steps:", "labels: [workspace=ops]\nsteps:")
    graphs = convert_page(f"{base_block}\n{labeled_block}\n{BLOCK}").select("daglens-graph")
    assert [">4321<" in graph["data-content"] for graph in graphs] == [True, False]


def test_block_marked_broken_is_rendered_with_its_errors():
    graph = convert_page(f"<!-- daglens: broken -->\n{INVALID_BLOCK}").select_one("daglens-graph")
    assert "rejects this file" in graph["data-content"]


def test_rebuild_in_one_process_shows_changed_and_new_files(project_root):
    pages = {
        "docs/index.md": BLOCK,
        "docs/file.md": "```daglens file=dags/report.yaml\n```\n",
        "docs/schedule.md": "```daglens view=schedule directory=dags\n```\n",
    }
    build_site(project_root, pages)
    changed_files = {
        "dags/base.yaml": samples.WAREHOUSE_FILES["base.yaml"].replace(BASE_FILE_VALUE, "moved.internal"),
        "dags/audit.yaml": f"schedule: 5 4 * * *\n{WORKFLOW}",
    }
    site_directory = build_site(project_root, changed_files)

    assert "moved.internal" in (site_directory / "index.html").read_text()
    assert "moved.internal" in (site_directory / "file/index.html").read_text()
    assert "At 04:05 every day" in (site_directory / "schedule/index.html").read_text()

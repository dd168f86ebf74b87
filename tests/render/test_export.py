"""Tests for the export formats. Each is read back with a real parser of that format."""

import json
import math
import re
import struct
from html import unescape
from random import Random
from xml.etree import ElementTree

import markdown
import pygraphviz
import pytest
import yaml
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from benchmarks.workflows import generate_single_workflow_project
from daglens.graph import boxes, png
from daglens.graph.layout import LayoutTimeoutError, compute_layout
from daglens.inputs.bundle import Bundle, find_base_by_name
from daglens.render.export import FORMATS, create_export_job, export_workflows, is_export
from daglens.render.export.file_names import generate_unique_slugs
from daglens.render.project_view import ProjectView
from daglens.services.resolution import resolve_bundle
from tests import samples
from tests.render.injection_payloads import CODE_FENCE_SCRIPT, SCRIPT, STEP_NAMES, WORKFLOW_JSON
from tests.web.http_helpers import select_texts

INJECTION_FILES = {"injection.yaml": WORKFLOW_JSON}
TEXT_FORMAT_NAMES = ["svg", "html", "markdown", "dot", "mermaid", "yaml"]
SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"
MKDOCS_EXTENSIONS = ["tables", "attr_list", "md_in_html", "admonition", "footnotes", "def_list"] + [
    f"pymdownx.{name}"
    for name in "superfences snippets critic caret mark tilde emoji inlinehilite arithmatex keys magiclink".split()
]
MARKDOWN_RENDERERS = {
    "GitHub": MarkdownIt("gfm-like", {"linkify": False}).render,
    "MkDocs": lambda text: markdown.markdown(text, extensions=MKDOCS_EXTENSIONS),
}


def create_job(files):
    bundle = Bundle(samples.encode_files(files), find_base_by_name(files))
    return create_export_job(ProjectView(bundle, resolve_bundle(bundle)))


def export_directory(files, format_name):
    """Return the files of a directory export, by name."""
    return export_workflows(create_job(files), FORMATS[format_name], as_directory=True)


def export_file(files, format_name):
    """Return the content of a single-file export."""
    [content] = export_workflows(create_job(files), FORMATS[format_name], as_directory=False).values()
    return content


def parse_markdown(content, renderer_name):
    return BeautifulSoup(MARKDOWN_RENDERERS[renderer_name](content.decode()), "html.parser")


def read_png_size(content):
    return struct.unpack(">II", content[16:24])


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_exported_file_has_the_export_marker(format_name):
    assert all(map(is_export, export_directory(samples.WAREHOUSE_FILES, format_name).values()))


def test_svg_has_only_shapes_and_text_on_an_opaque_background():
    root = ElementTree.fromstring(export_file(INJECTION_FILES, "svg"))
    tags = {element.tag.removeprefix(SVG_NAMESPACE) for element in root.iter()}
    assert tags == {"svg", "title", "g", "rect", "path", "text"}
    assert not {"class", "style", "href"} & {attribute for element in root.iter() for attribute in element.attrib}
    first_title_lines = {title.text.partition("\n")[0] for title in root.iter(f"{SVG_NAMESPACE}title")}
    assert first_title_lines >= set(STEP_NAMES)
    background = root.find(f"{SVG_NAMESPACE}rect")
    assert (background.get("width"), background.get("height")) == (root.get("width"), root.get("height"))
    assert background.get("fill") == "#f6f7f9"


def test_svg_is_valid_xml_when_a_layout_timeout_collapses_parallel_steps(monkeypatch):
    def compute_small_layout(node_sizes, edges, **options):
        if len(node_sizes) > 100:
            raise LayoutTimeoutError
        return compute_layout(node_sizes, edges, **options)

    monkeypatch.setattr(boxes, "compute_layout", compute_small_layout)
    parallel_steps = [{"id": f"step_{index}", "run": "x", "depends": "start"} for index in range(1_001)]
    files = {"dag.yaml": json.dumps({"steps": [{"id": "start", "run": "x"}, *parallel_steps]})}
    root = ElementTree.fromstring(export_file(files, "svg"))
    assert "998 more steps" in [element.text for element in root.iter(f"{SVG_NAMESPACE}text")]
    assert not any(attribute.startswith("data-") for element in root.iter() for attribute in element.attrib)


def test_large_graph_is_complete_in_svg_and_truncated_in_html():
    files = generate_single_workflow_project("chain", 1_100, Random(1))
    assert export_file(files, "svg").count(b'font-weight="700"') >= 1_100
    page = export_file(files, "html").decode()
    assert (page.count('class="card'), page.count("data-panel=")) == (61, 1_101)
    assert "The whole graph is too large to read" in page


@pytest.mark.parametrize("format_name", TEXT_FORMAT_NAMES)
def test_control_characters_are_escaped(format_name):
    files = {"a\x1b.yaml": 'name: "x\\e"\nsteps: [{name: "a\\0\\e\\u202e", run: "b\\e"}]'}
    assert not re.search("[\0\x1b\u202e]", export_file(files, format_name).decode())


@pytest.mark.parametrize("format_name", TEXT_FORMAT_NAMES)
def test_export_reports_that_the_engine_rejects_the_file(format_name):
    assert b"Dagu 2.32 rejects this file" in export_file({"a.yaml": "steps: [{run: a, retry: 1}]"}, format_name)


@pytest.mark.parametrize("format_name", ["html", "markdown"])
def test_index_reports_a_file_without_a_workflow(format_name):
    files = export_directory({**samples.WAREHOUSE_FILES, "invalid.yaml": "- not\n- a workflow"}, format_name)
    assert b"invalid.yaml" in files[f"index{FORMATS[format_name].suffix}"]


def test_png_is_twice_the_svg_size_within_the_pixel_limits(monkeypatch):
    files = samples.NIGHTLY_FILES
    svg = ElementTree.fromstring(export_file(files, "svg"))
    width, height = int(svg.get("width")), int(svg.get("height"))
    assert read_png_size(export_file(files, "png")) == (2 * width, 2 * height)
    monkeypatch.setattr(png, "_MAX_UPSCALED_PIXELS", 10_000)
    assert read_png_size(export_file(files, "png")) == (width, height)
    monkeypatch.setattr(png, "_MAX_PIXELS", 10_000)
    assert math.prod(read_png_size(export_file(files, "png"))) == pytest.approx(10_000, rel=0.02)


def test_graphviz_renders_step_names_literally():
    graph = pygraphviz.AGraph(string=export_file(INJECTION_FILES, "dot").decode())
    svg = ElementTree.fromstring(graph.draw(format="svg", prog="dot"))
    label_lines = [element.text for element in svg.iter(f"{SVG_NAMESPACE}text")]
    node_names = label_lines[::2]  # Each label has a name line and a detail line.
    assert node_names == [*STEP_NAMES, "script", "fences"]
    assert len(graph.edges()) == len(STEP_NAMES) + 1
    graph.close()


def test_mermaid_labels_contain_only_safe_characters_and_entities():
    labels = re.findall(r'^  s\d+\["(.*)<br>run"\]$', export_file(INJECTION_FILES, "mermaid").decode(), re.MULTILINE)
    for label in labels:
        assert re.fullmatch(r"(?:[\w ./-]|#\d+;)+", label)
        assert "direction " not in label
    decoded_labels = [unescape(label.replace("#", "&#")).replace("\u2060", "") for label in labels]
    assert decoded_labels == [*STEP_NAMES, "script", "fences"]


@pytest.mark.parametrize("renderer_name", MARKDOWN_RENDERERS)
def test_markdown_renders_user_text_literally(renderer_name):
    page = parse_markdown(export_directory(INJECTION_FILES, "markdown")["injection.md"], renderer_name)
    assert select_texts(page, "h3") == [*STEP_NAMES, "script", "fences"]
    assert " ".join(STEP_NAMES) in select_texts(page, "p")
    rows = [select_texts(row, "td")[:2] for row in page.select("tr:has(td)")]
    assert [value.removesuffix(" at run time") for key, value in rows if key == "A"] == STEP_NAMES
    assert [block.get_text().strip() for block in page.select("pre")[:2]] == [SCRIPT.strip(), CODE_FENCE_SCRIPT]
    assert [element["src"] for element in page.select("[src]")] == ["injection.svg"]
    anchors = {f"#{element['id']}" for element in page.select("[id]")}
    urls = {link["href"] for link in page.select("a[href]")}
    ascii_urls = {url for url in urls if url.isascii() and "%" not in url}
    assert ascii_urls - anchors == {"index.md"}


def test_markdown_lists_values_origins_and_inputs():
    page = parse_markdown(export_file(samples.NIGHTLY_FILES, "markdown"), "GitHub")
    rows = [select_texts(row, "td") for row in page.select("tr")]
    assert ["timeout_sec", "900 15 min", "template base.yaml:26"] in rows
    assert ["DB_PASSWORD", "•••••••• masked", "template base.yaml:28"] in rows
    assert ["table", "string", "yes", "", "The table to load"] in rows
    assert ["batch", "integer", "no", "500", ""] in rows
    assert page.select_one("code.language-mermaid").text.startswith("flowchart TD")


def test_markdown_omits_a_diagram_that_exceeds_mermaid_limits():
    page = export_file(generate_single_workflow_project("chain", 502, Random(1)), "markdown").decode()
    assert "```mermaid" not in page
    assert "The graph is too large for Mermaid." in page


@pytest.mark.parametrize(("format_name", "link_template"), [("html", 'href="{}.html"'), ("markdown", "]({}.md)")])
def test_pages_link_to_the_index_callers_and_called_workflows(format_name, link_template):
    files = export_directory(samples.WAREHOUSE_FILES, format_name)
    for source, target in [("index", "nightly"), ("nightly", "index"), ("nightly", "report"), ("report", "nightly")]:
        assert link_template.format(target) in files[source + FORMATS[format_name].suffix].decode()


def test_yaml_has_one_document_per_workflow():
    documents = yaml.safe_load_all(export_file(samples.WAREHOUSE_FILES, "yaml"))
    assert [document["name"] for document in documents] == ["cleanup", "nightly", "report"]


def test_slugs_are_valid_and_unique_on_any_file_system():
    expected_slugs = {
        "etl": "etl",
        "ETL": "ETL-2",
        "etl-2": "etl-2-2",
        "index": "index-2",
        "README": "README-2",
        "nul": "nul-2",
        "../../x": "x",
        "a/b": "a-b",
        "a b": "a-b-2",
        "é": "é",
        "e\u0301": "é-2",
        "?": "x-2",
        "n" * 300: "n" * 56,
    }
    assert list(generate_unique_slugs(expected_slugs)) == list(expected_slugs.values())


def test_file_names_derive_from_paths_relative_to_the_common_directory():
    text = json.dumps({"steps": ["a"]})
    files = {"dags/a.yaml": f"{text}\n---\nname: child\nsteps: [b]", "dags/a.yml": text, "dags/x/a.yaml": text}
    assert list(export_directory(files, "svg")) == ["a.svg", "a-child.svg", "a-2.svg", "x-a.svg"]

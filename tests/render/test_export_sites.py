"""Markdown exports, compiled by VitePress and by MDX. Both treat parts of Markdown as code."""

import json
import subprocess
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from daglens import export_project
from tests import harness, samples, vitepress_site
from tests.render import injection_payloads

MDX_DIRECTORY = Path(__file__).parent.parent / "mdx"
#: Text that Vue, VitePress or MDX would evaluate, or reject as a syntax error.
TEMPLATE_TEXTS = [
    "import x from y",
    "export default 1",
    "docker ps --format {{.Names}}",
    "{{ 6 * 7 }}",
    "{x} and {",
    "<tag> <Missing/> </p>",
    "<!--@include: ./secret.md-->",
    "a // [!code focus]",
    "<<< @/secret.md",
    "::: warning",
    "[[toc]] :smile: {.class}",
    "import.meta.env.MODE process.env.NODE_ENV",
    "http://localhost:1/x",
]


def build_workflow(text):
    """Return a workflow that has `text` in every position of a page that shows the user's text."""
    schema = {"type": "object", "properties": {text: {"type": "string", "description": text, "default": text}}}
    workflow = {
        "description": text,
        "actions": {"own.type": {"description": text, "input_schema": schema, "template": {"run": "date"}}},
        "env": [{"INHERITED": text}],
        "steps": [
            {"name": text, "run": text, "env": [{"OWN": text}]},
            {"name": "script", "run": f"first\n{text}\n", "depends": [text]},
            {"name": "call", "action": "dag.run", "with": {"dag": text}, text: 1},
        ],
    }
    return json.dumps(workflow)


@pytest.fixture(scope="module")
def site_files():
    files = {f"page{index}.yaml": build_workflow(text) for index, text in enumerate(TEMPLATE_TEXTS)}
    files["base.yaml"] = json.dumps({"env": [{f"BASE_{index}": text} for index, text in enumerate(TEMPLATE_TEXTS)]})
    files["{{ 6 * 7 }} <日本>.yaml"] = "schedule: '0 2 * * *'\nsteps: [{action: dag.run, with: {dag: page0}}]"
    files["injection.yaml"] = injection_payloads.WORKFLOW_JSON
    return export_project(files, "markdown")


def read_texts(page, selector):
    return [" ".join(element.get_text().replace("\u200b", "").split()) for element in page.select(selector)]


def assert_shows_literally(page, text):
    assert read_texts(page, "p").count(text) == 2  # The descriptions of the workflow and of its type.
    assert text in read_texts(page, "h3")
    assert sum(cell.startswith(text) for cell in read_texts(page, "td")) >= 8
    assert f"first {text}" in read_texts(page, "pre")
    assert any(text in item for item in read_texts(page, "li"))


def test_vitepress_builds_an_export_and_shows_its_text_literally(site_files, tmp_path):
    runbook = export_project(samples.WAREHOUSE_FILES, "markdown", workflow="nightly", whatif="load_orders=fail")
    files = {f"docs/{name}": content for name, content in site_files.items()}
    files |= {"docs/runbook.md": runbook["nightly.md"], "docs/secret.md": "Included by mistake"}
    result = vitepress_site.build_site(vitepress_site.write_site(tmp_path, files))
    assert result.returncode == 0, result.stdout + result.stderr

    def read_page(stem):
        html = (tmp_path / vitepress_site.OUTPUT_PATH / f"{stem}.html").read_text()
        return BeautifulSoup(html, "html.parser").select_one(".vp-doc")

    for index, text in enumerate(TEMPLATE_TEXTS):
        assert_shows_literally(read_page(f"page{index}"), text)
        assert text in read_texts(read_page("inherited"), "td code")
    assert read_texts(read_page("6-7-日本"), "h1") == ["{{ 6 * 7 }} <日本>"]
    assert read_texts(read_page("injection"), "h3")[:-2] == injection_payloads.STEP_NAMES
    assert "Exported by" not in read_page("index").get_text()


def test_mdx_compiles_an_export_and_shows_its_text_literally(site_files):
    harness.install_node_packages(MDX_DIRECTORY)
    pages = {name: content.decode() for name, content in site_files.items() if name.endswith(".md")}
    source = "".join(f'<section id="{name}">\n\n{page}\n</section>\n\n' for name, page in pages.items())
    # Only outside an element does MDX read `import` at the start of a line as JavaScript.
    source += pages["page0.md"] + "\n" + pages["page1.md"]
    result = subprocess.run(["node", "render.js"], cwd=MDX_DIRECTORY, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    document = BeautifulSoup(result.stdout, "html.parser")
    for index, text in enumerate(TEMPLATE_TEXTS):
        assert_shows_literally(document.find(id=f"page{index}.md"), text)
    assert read_texts(document.find(id="injection.md"), "h3")[:-2] == injection_payloads.STEP_NAMES
    assert "Exported by" not in document.get_text()

"""Exports write what steps inherit once, and still tell exactly which step has what."""

import json
import re

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from daglens import export_project
from tests.render.test_widgets import parse_html
from tests.web.http_helpers import select_texts

VARIABLE_COUNT = 600
BASE_YAML = (
    "env:\n"
    + "".join(f"  - VAR_{index}: value-{index}-end\n" for index in range(VARIABLE_COUNT))
    + "handler_on: {failure: {run: ./alert.sh $VAR_1}}\n"
    + "timeout_sec: 7200\n"
    + "actions: {own.type: {description: Shared type, input_schema: {type: object}, template: {run: date}}}\n"
)
FILES = {
    "base.yaml": BASE_YAML,
    "a.yaml": "env: [VAR_1: from-a]\nsteps: [{id: one, run: a}, {id: two, run: b, env: [VAR_2: from-two]}]",
    "b.yaml": "defaults: {timeout_sec: 5}\nsteps: [{id: one, run: a}, {id: two, run: b, timeout_sec: 9}]",
    "c.yaml": "handler_on: {failure: {run: ./own.sh}}\nsteps: [{id: one, run: a}]",
}


def parse_page(content):
    return BeautifulSoup(MarkdownIt("gfm-like", {"linkify": False}).render(content.decode()), "html.parser")


def read_section(page, title):
    """Return the text of the "Inherits" item, and the key and value of each row, under the heading `title`."""
    heading = next(heading for heading in page.select("h2, h3") if heading.text == title)
    inherited_text, rows = "", []
    for element in heading.find_next_siblings():
        if element.name in ("h2", "h3"):
            break
        for item in select_texts(element, "li"):
            if item.startswith("Inherits: "):
                inherited_text = item.removeprefix("Inherits: ")
        rows += [select_texts(row, "td")[:2] for row in element.select("tr:has(td)") if not row.strong]
    return inherited_text, rows


@pytest.fixture(scope="module")
def markdown_files():
    return export_project(FILES, "markdown")


@pytest.mark.parametrize("format_name", ["html", "markdown"])
def test_site_has_each_inherited_entry_once(format_name):
    content = b"".join(export_project(FILES, format_name).values())
    for text in (b"value-0-end", b"value-599-end", b"7200"):
        assert len(re.findall(rb"[>`]%b[<`]" % text, content)) == 1


def test_markdown_site_has_an_inherited_handler_and_type_once(markdown_files):
    content = b"".join(content for name, content in markdown_files.items() if name.endswith(".md"))
    assert content.count(b"Shared type") == 1
    # `c.md` shows the command as overridden.
    assert [name for name, page in markdown_files.items() if b"./alert.sh" in page] == ["c.md", "inherited.md"]
    assert read_section(parse_page(markdown_files["b.md"]), "on failure") == (
        "run, name from the shared handler; all 600 entries under Environment from base.yaml",
        [],
    )
    _, own_handler_rows = read_section(parse_page(markdown_files["c.md"]), "on failure")
    assert ["run", "./own.sh"] in own_handler_rows


def test_overridden_variable_is_shown_beside_the_value_that_wins(markdown_files):
    page = parse_page(markdown_files["a.md"])
    assert read_section(page, "Inherited settings")[1] == [["VAR_1", "value-1-end"], ["VAR_1", "from-a"]]
    assert read_section(page, "two") == (
        "all 600 entries under Environment (except VAR_1, VAR_2) from base.yaml; VAR_1 from Inherited settings",
        [["run", "b"], ["VAR_2", "value-2-end"], ["VAR_2", "from-two"], ["id", "two"]],
    )
    assert select_texts(page, "del") == ["value-2-end", "value-1-end"]


def test_only_a_step_that_has_a_default_names_it(markdown_files):
    page = parse_page(markdown_files["b.md"])
    assert "timeout_sec from Inherited settings" in read_section(page, "one")[0]
    assert "timeout_sec" not in read_section(page, "two")[0]


def test_shared_page_keeps_the_order_of_variables_that_the_first_workflow_overrides(markdown_files):
    _, rows = read_section(parse_page(markdown_files["inherited.md"]), "base.yaml")
    assert [key for key, _ in rows] == [*(f"VAR_{index}" for index in range(VARIABLE_COUNT)), "timeout_sec"]


def test_every_markdown_link_has_a_target(markdown_files):
    pages = {name: parse_page(content) for name, content in markdown_files.items() if name.endswith(".md")}
    for name, page in pages.items():
        for link in page.select("a[href]"):
            target_name, _, anchor = link["href"].partition("#")
            target_page = pages[target_name or name]
            assert not anchor or target_page.find(id=anchor)


def test_markdown_site_lists_an_inherited_finding_once():
    files = {**FILES, "base.yaml": "env: [DB_PASSWORD: hunter2-hunter2]\nmax_active_runs: 4\n"}
    content = b"".join(export_project(files, "markdown").values()).decode()
    findings = re.findall(r"^- \*\*\w+\*\* at `base\.yaml:\d+`.*", content, re.MULTILINE)
    assert findings
    assert len(findings) == len(set(findings))


def test_pages_over_a_small_base_are_self_contained():
    files = export_project({**FILES, "base.yaml": "env: [SHARED: small-base]"}, "html")
    assert all(name.endswith(".html") for name in files)
    assert b"small-base" in files["b.html"]


#: Makes a base file large enough for a site to have `shared.js`.
BASE_PADDING = "\n#" + " padding" * 300


def test_pages_share_the_rows_of_a_large_base_and_the_built_in_rows():
    workflows = {f"job{index}.yaml": "steps: [{id: one, run: a}]" for index in range(3)}
    files = export_project({**workflows, "base.yaml": "env: [SHARED: from-base]" + BASE_PADDING}, "html")
    for text in (b"from-base", b"data-built-in", b"customElements.define"):
        assert [name for name, content in files.items() if text in content] == ["shared.js"]


def read_panel_rows(page_content, shared_html):
    """Return the HTML of the rows of each panel, by its key. Negative indexes refer to the rows in `shared_html`."""
    page, shared = (parse_html(html) for html in (page_content.decode(), shared_html))
    rows = [*page.select("[data-rows] > .setting"), *reversed(shared.select("#daglens-rows > .setting"))]
    rows_by_key = {}
    for panel in page.select("[data-panel]"):
        ranges = " ".join(element["data-row-indexes"] for element in panel.select("[data-row-indexes]")).split()
        panel_rows = rows_by_key[panel["data-panel"]] = []
        for first, last in ((int(text.split(":")[0]), int(text.split(":")[-1])) for text in ranges):
            increment = 1 if last >= first else -1
            panel_rows += [str(rows[index]) for index in range(first, last + increment, increment)]
    return rows_by_key


@pytest.mark.parametrize("padding", ["", BASE_PADDING], ids=["self-contained", "shared"])
def test_page_of_a_site_has_the_rows_of_a_single_export(padding):
    files = {
        **FILES,
        "base.yaml": "env: [VAR_1: one, VAR_2: $VAR_1]\nhandler_on: {failure: {run: ./alert.sh $VAR_1}}" + padding,
    }
    site = export_project(files, "html")
    shared_lines = re.findall(r'(?m)^(".*"),$', site.get("shared.js", b"").decode())
    shared_html = "".join(map(json.loads, shared_lines))
    for name in ("a", "b", "c"):
        [page] = export_project(files, "html", workflow=f"{name}.yaml").values()
        expected_rows = read_panel_rows(page, page.decode())
        assert all(expected_rows.values()) and len(expected_rows) > 2
        assert read_panel_rows(site[f"{name}.html"], shared_html) == expected_rows


def test_workflow_keeps_its_file_name_if_a_project_page_would_have_it():
    files = export_project({"map.yaml": "steps: [{id: own_step, run: a}]", "b.yaml": "steps: [a]"}, "html")
    assert b"own_step" in files["map.html"]
    assert b'href="map-2.html"' in files["index.html"]

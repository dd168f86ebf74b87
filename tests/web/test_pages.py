"""Project pages: overview, graph, table, search and file editing."""

import pytest

from daglens.graph import layout
from daglens.resolver.values import Layer
from daglens.services.examples import EXAMPLES
from tests.recorded_cases import CASES_DIRECTORY, load_cases
from tests.samples import NIGHTLY_FILES
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files

HTML_PAGES = ["", "map", "graph", "graph?step=&effective=1&builtins=1&q=e&dir=across", "table", "shared", "problems"]


def build_chain_files(step_count):
    """Return a file map with one chain workflow of `step_count` steps."""
    return {"dag.yaml": "type: chain\nsteps:\n" + "".join(f"  - echo {number}\n" for number in range(step_count))}


@pytest.mark.parametrize("case", load_cases(CASES_DIRECTORY)[::23], ids=lambda case: case["name"])
def test_every_page_of_recorded_case_shows_engine_and_base(client, case):
    project_url = upload_files(client, case["files"])
    assert client.get(f"{project_url}table.csv").status_code == 200
    source_routes = [f"graph?file={path}&line=2" for path in case["files"]]
    for route in [*HTML_PAGES, *source_routes]:
        page = parse_html(client.get(project_url + route))
        engine_label, base_label, *_ = select_texts(page, ".menus > .menu > summary")
        assert engine_label.startswith(("Dagu 2.", "Cannectors"))
        assert base_label.startswith(("Base: ", "No base file"))


def test_examples_cover_every_layer(client):
    links = parse_html(client.get("/")).select(".examples a")
    assert len(links) == len(EXAMPLES)
    pages = [parse_html(client.get(f"{link['href']}&builtins=1")) for link in links]
    assert {badge["class"][1] for page in pages for badge in page.select("#rows .layer")} == set(Layer)


@pytest.mark.parametrize(("example", "step_count"), [("warehouse", 12), ("release", 10), ("order-sync", 8)])
def test_step_counts_include_handlers_and_nested_steps(client, example, step_count):
    overview = parse_html(client.get(f"/p/example-{example}/"))
    table = parse_html(client.get(f"/p/example-{example}/table"))
    assert select_texts(overview, "header p.muted")[0].endswith(f" · {step_count} steps")
    assert sum(map(int, select_texts(overview, "td.number"))) == len(table.select("tbody tr")) == step_count
    assert select_texts(table, "#table [role=status]") == [f"{step_count} steps"]


@pytest.mark.parametrize(("start", "expected_offsets"), [(0, {"Next": "300"}), (300, {"Previous": "0"})])
def test_long_table_has_pagination_links(client, start, expected_offsets):
    page = parse_html(client.get(f"{upload_files(client, build_chain_files(301))}table?from={start}"))
    links = page.select("#table > p a:not([download])")
    assert {link.text: link["href"].partition("from=")[2] for link in links} == expected_offsets


def test_table_shows_empty_state_when_filter_matches_nothing(client):
    page = parse_html(client.get("/p/example-warehouse/table?rows=nothing"))
    assert select_texts(page, ".empty") == ["No step matches."]


def test_markup_in_file_content_and_name_is_escaped(client):
    markup = "<u x='\">"
    text = f"""\
description: {markup}
defaults: {{env: [{{A: {markup!r}}}]}}
actions:
  own: {{description: {markup!r}, input_schema: {{type: object}}, template: {{run: "{{{{ .input.a }}}}"}}}}
steps:
  - name: {markup}
    action: own
    with:
      a: {markup}
      {markup}: 1
    {markup}: x
  - name: pick
    type: router
    value: {markup}
    routes:
      {markup}:
        - {markup}
""".replace(repr(markup), '"<u x=\'\\">"')
    project_url = upload_files(client, {"<u>.yaml": text, "<u>.txt": ""})
    source_routes = ["graph?file=<u>.yaml&line=6&q=<u&show=env", "graph?file=<u>.yaml&edit=1&filter=<u>"]
    for route in [*HTML_PAGES, *source_routes]:
        page = parse_html(client.get(project_url + route))
        assert page.select("u, [x]:not(rect, text)") == [], route
    assert select_texts(parse_html(client.get(f"{project_url}graph")), "#panel h2") == [markup]


def test_invalid_query_parameters_fall_back_to_defaults(client):
    project_url = upload_files(client, NIGHTLY_FILES)
    query = "w=x&step=x&engine=x&file=x&line=²&focus=both&on=x&show=x&sort=x&from=-1&only=x&fans=x"
    assert select_texts(parse_html(client.get(f"{project_url}graph?{query}")), "#panel h2") == ["fetch_users"]
    assert len(parse_html(client.get(f"{project_url}table?{query}")).select("tbody tr")) == 8
    page = parse_html(client.get(f"{project_url}graph?file=base.yaml&line=99999"))
    assert select_texts(page, "#line-impact") == ["Line 99999 affects no step."]


def test_base_file_alone_reports_missing_workflow(client):
    page = parse_html(client.get(upload_files(client, {"base.yaml": NIGHTLY_FILES["base.yaml"]}) + "graph"))
    assert select_texts(page, "#panel .problem p")[0] == "There is no workflow among these files."


def test_rejected_paste_is_preserved_without_javascript(client):
    text = "steps: " + "[" * 200
    page = parse_html(client.post("/uploads", data={"text": text}), 413)
    assert page.select_one("#text").text.strip() == text
    assert select_texts(page, "#alert p") == [
        "This exceeds DAG Lens's limit of 100 levels of nesting, as workflow.yaml alone does."
    ]


def test_upload_without_supported_files_reports_reason(client):
    page = parse_html(client.post("/uploads", data={"files": build_multipart_files({"dag.txt": "steps: []"})}), 400)
    assert select_texts(page, "#alert p") == [
        "There is no workflow among these files. dag.txt: Not YAML, JSON or Markdown."
    ]


def test_graph_over_1000_steps_shows_neighbourhood_of_selected_step(client):
    page = parse_html(client.get(upload_files(client, build_chain_files(1_001)) + "graph?step=cmd_500"))
    assert select_texts(page, ".card .name") == [f"cmd_{number}" for number in range(470, 531)]
    assert "of 1,001 steps" in select_texts(page, ".legend p")[0]


def test_layout_timeout_falls_back_to_neighbourhood(client, monkeypatch):
    monkeypatch.setattr(layout, "DEADLINE_SECONDS", 1e-9)
    text = "steps:\n  - {id: s0, run: x}\n"
    for index in range(1, 900):
        text += f"  - {{id: s{index}, run: x, depends: [s{index // 2}, s{index // 3}, s{index - 1}]}}\n"
    page = parse_html(client.get(upload_files(client, {"dag.yaml": text}) + "graph"))
    assert select_texts(page, ".legend p")[0].startswith("The whole graph is too large")


def test_edit_preserves_original_file_and_line_endings(client):
    project_url = upload_files(client, {"dag.yaml": b"steps:\r\n  - a\r\n"})
    client.post(f"{project_url}edit?file=dag.yaml", data={"text": "steps:\n  - b\n"})
    assert client.get(f"{project_url}download?file=dag.yaml").data == b"steps:\r\n  - b\r\n"
    assert client.get(f"{project_url}download?file=dag.yaml&original=1").data == b"steps:\r\n  - a\r\n"


def test_edit_with_stale_stamp_returns_409(client):
    project_url = upload_files(client, build_chain_files(1))
    stamp = parse_html(client.get(f"{project_url}graph?file=dag.yaml&edit=1")).select_one("[name=stamp]")["value"]
    edit_url = f"{project_url}edit?file=dag.yaml"
    assert client.post(edit_url, data={"text": "steps: [first]", "stamp": stamp}).status_code == 303
    assert client.post(edit_url, data={"text": "steps: [second]", "stamp": stamp}).status_code == 409
    assert client.get(f"{project_url}download?file=dag.yaml").text == "steps: [first]"


def test_edit_exceeding_limit_is_rejected_and_upload_is_unchanged(client):
    project_url = upload_files(client, build_chain_files(2))
    assert client.post(f"{project_url}edit?file=dag.yaml", data={"text": "steps: " + "[" * 200}).status_code == 413
    assert select_texts(parse_html(client.get(f"{project_url}graph")), ".card .name") == ["cmd_1", "cmd_2"]


def test_file_can_be_set_as_workspace_base(client):
    files = {"a.yaml": "labels: [workspace=ops]\nsteps: [a]", "ops.yaml": "defaults: {timeout_sec: 77}"}
    project_url = upload_files(client, files)
    client.post(f"{project_url}workspace", data={"path": "ops.yaml", "workspace": "ops"})
    assert select_texts(parse_html(client.get(f"{project_url}graph")), ".menus summary")[1] == "Base: ops/base.yaml"


def test_url_with_unknown_step_or_workflow_shows_notice(client):
    project_url = upload_files(client, NIGHTLY_FILES)
    notes = [
        select_texts(parse_html(client.get(f"{project_url}graph?{query}")), ".missing p")
        for query in ("step=old", "w=old.yaml", "")
    ]
    assert notes == [
        ["These files have no step old, so another is shown."],
        ["These files have no workflow old.yaml, so another is shown."],
        [],
    ]


def test_only_step_with_setting_is_outlier(client):
    project_url = upload_files(client, {"dag.yaml": "steps: [a, b, c, {id: slow, run: d, timeout_sec: 9}]"})
    assert select_texts(parse_html(client.get(f"{project_url}table?odd=1")), "tbody th a") == ["slow"]


def test_error_counts_agree_across_pages(client):
    project_url = upload_files(
        client, {"a.yaml": "steps: [{run: a, bad: 1}, {run: b, bad: 1}]", "b.yaml": "steps: [{}]"}
    )
    overview = parse_html(client.get(project_url))
    assert select_texts(overview, ".problem-count") == ["✕\ufe0e 2", "✕\ufe0e 1"]
    assert select_texts(overview, ".count") == ["3"]
    link = parse_html(client.get(f"{project_url}graph")).find("a", string="All 2 errors")
    assert len(parse_html(client.get(link["href"])).select(".excerpt")) == 2


def test_search_ranks_name_then_single_setting_then_multiple_settings(client):
    steps = "[{id: a, run: '5', timeout_sec: 60}, {id: b, run: x, timeout_sec: 5}, {id: timeout_5, run: x}]"
    page = parse_html(client.get(upload_files(client, {"dag.yaml": f"steps: {steps}"}) + "graph?q=timeout 5"))
    assert select_texts(page, ".search-result") == ["timeout_5", "b timeout_sec: 5", "a timeout_sec: 60 · run: 5"]


def test_effective_yaml_highlights_selected_step(client):
    page = parse_html(client.get(upload_files(client, build_chain_files(3)) + "graph?effective=1&step=cmd_1"))
    assert select_texts(page, ".listing .highlighted") == ["- name: cmd_1 # engine", "command:", "- echo 0"]


def test_large_panel_is_truncated_and_filterable(client):
    unknown_keys = "".join(f"    bad{index}: 1\n" for index in range(2_000))
    project_url = upload_files(client, {"dag.yaml": "steps:\n  - run: x\n" + unknown_keys})
    assert len(parse_html(client.get(f"{project_url}graph")).select(".setting.unknown")) == 500
    assert select_texts(parse_html(client.get(f"{project_url}graph?filter=bad1999")), "#rows dt") == ["bad1999"]

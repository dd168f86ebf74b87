"""The search, the table's filter and the panel's filter give one answer to a query."""

import pytest

from tests.web.http_helpers import parse_html, select_texts, upload_files

WORKFLOW_TEXT = """
steps:
  - {id: short, run: "set -e; curl localhost:8080", timeout_sec: 30, retry_policy: {limit: 3, interval_sec: 5}}
  - {id: long, run: "echo 'note: done' curl", timeout_sec: 300, retry_policy: {limit: 1, interval_sec: 30}}
  - {id: shard_130, run: x, timeout_sec: 130, retry_policy: {limit: 30, interval_sec: 3}}
"""


@pytest.fixture
def project_url(client):
    return upload_files(client, {"dag.yaml": WORKFLOW_TEXT})


@pytest.mark.parametrize(
    ("query", "expected_steps"),
    [
        ("timeout_sec: 30", ["short"]),
        ("TIMEOUT_SEC:30", ["short"]),
        ("timeout_sec: 3", []),
        ("limit: 3", ["short"]),
        ("retry_policy: limit: 30", ["shard_130"]),
        ("retry_policy: 30", ["long", "shard_130"]),
        ("timeout 300", ["long"]),
        ("timeout_sec:", ["short", "long", "shard_130"]),
    ],
)
def test_key_and_number_match_exactly(client, project_url, query, expected_steps):
    table = parse_html(client.get(f"{project_url}table", query_string={"rows": query}))
    assert select_texts(table, "tbody th a") == expected_steps
    graph = parse_html(client.get(f"{project_url}graph", query_string={"q": query}))
    assert select_texts(graph, ".search-result > span") == expected_steps
    for step in ("short", "long", "shard_130"):
        panel = parse_html(client.get(f"{project_url}graph", query_string={"step": step, "filter": query}))
        assert bool(panel.select("#rows .setting")) == (step in expected_steps)


@pytest.mark.parametrize(
    ("query", "expected_steps"),
    [
        ("command: curl", ["short", "long"]),
        ("localhost:8080", ["short"]),
        ("808", ["short"]),
        ("shard 13", ["shard_130"]),
    ],
)
def test_search_matches_part_of_value_or_name(client, project_url, query, expected_steps):
    graph = parse_html(client.get(f"{project_url}graph", query_string={"q": query}))
    assert select_texts(graph, ".search-result > span") == expected_steps


def test_search_without_match_opens_graph(client, project_url):
    assert client.get(f"{project_url}search?q=absent").location == f"{project_url}graph?q=absent"


@pytest.mark.parametrize("query", ["run: localhost", "command: localhost"])
def test_search_finds_a_key_as_written_and_by_its_canonical_name(client, project_url, query):
    graph = parse_html(client.get(f"{project_url}graph", query_string={"q": query}))
    assert select_texts(graph, ".search-result > span") == ["short"]

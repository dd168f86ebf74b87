"""The Map page, and calls that are expanded on the graph page."""

from random import Random
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.samples import CALLING_FILES
from tests.web.http_helpers import parse_html, select_texts, upload_files

CHAT_STEP = "{type: chat, llm: {provider: openai, model: m, tools: [us]}, messages: [{role: user, content: hi}]}"


def load_page(client, files, path, **query):
    return parse_html(client.get(upload_files(client, files) + path, query_string=query))


def list_card_keys(page):
    return sorted(card["data-step"] for card in page.select(".card"))


def list_arrows(page):
    titles = {card["data-step"]: card.select_one(".name").text for card in page.select(".card")}
    return sorted((titles[edge["data-from"]], titles[edge["data-to"]]) for edge in page.select(".edge"))


def parse_link_query(link):
    return {name: value for name, [value] in parse_qs(urlsplit(link["href"]).query).items()}


def test_map_has_each_kind_of_call_and_inherited_handler_once(client):
    page = load_page(client, CALLING_FILES | {"chat.yaml": f"steps: [{CHAT_STEP}]"}, "map")
    assert list_arrows(page) == [
        ("chat", "us"),
        ("eu", "top"),
        ("eu", "us"),
        ("failure handler in base.yaml", "notify"),
        ("top", "eu"),
        ("top", "gone"),
        ("top", "notify"),
        ("top", "us"),
    ]
    assert sorted(select_texts(page, ".label text")) == ["enqueues", "on failure", "tool"]
    assert select_texts(page, ".card.inherited text")[-1] == "Inherited by 6 workflows"
    assert select_texts(page, ".heading") == ["No calls"]


def test_map_card_has_schedule_badge_and_link(client):
    page = load_page(client, CALLING_FILES | {"broken.yaml": "steps: [{run: a, retry_polcy: 1}]"}, "map")
    top_card, ghost_card = page.select_one('[data-step="top.yaml"]'), page.select_one(".ghost")
    assert top_card.title.text == "top: At 08:00 every day.\nCalls eu, us, gone, notify.\nCalled by eu."
    assert parse_link_query(top_card) == {"w": "top.yaml"}
    assert select_texts(ghost_card, "text") == ["gone", "Not found"]
    assert parse_link_query(ghost_card) == {"w": "top.yaml", "step": "load"}
    assert page.select('[data-step="broken.yaml"] .badge.error')


def test_map_filter_keeps_transitive_callers_and_children(client):
    files = {f"{name}.yaml": f"steps: [{{call: {child}}}]" for name, child in ("ab", "bq", "qd", "xd")}
    page = load_page(client, files | {"d.yaml": "steps: [{run: a}]"}, "map", find="q")
    assert list_card_keys(page) == ["a.yaml", "b.yaml", "d.yaml", "q.yaml"]
    assert select_texts(load_page(client, files, "map", find="nothing"), "#canvas") == ["No workflow matches."]


def test_map_draws_one_arrow_for_many_workflows_with_same_call(client):
    files = {f"job{index}.yaml": "steps: [{call: lock}]" for index in range(30)}
    page = load_page(client, files | {"lock.yaml": "steps: [{run: a}]"}, "map")
    assert (len(page.select(".card")), len(page.select(".edge"))) == (31, 1)
    assert select_texts(page, ".heading") == ["Each of 30 workflows"]


@pytest.mark.parametrize("path", ["map", "graph?w=a.yaml&expand=go"])
def test_called_name_is_masked_and_stays_text(client, path):
    items = "[b, 'pg://u:not-a-real-password@h', '<img src=x>']"
    files = {"a.yaml": f"steps: [{{name: go, call: '${{ITEM}}', parallel: {items}}}]", "b.yaml": "steps: [{run: a}]"}
    response = client.get(upload_files(client, files) + path)
    assert "not-a-real-password" not in response.text
    assert "<img src=x>" in parse_html(response).select_one("#canvas").text


def test_expanded_calls_nest_without_inherited_handlers_and_stop_at_cycle(client):
    page = load_page(client, CALLING_FILES, "graph", w="top.yaml", expand="load,load>eu>again,load>eu>next")
    assert list_card_keys(page) == [
        "later",
        "load",
        "load>eu>again",
        "load>eu>next",
        "load>eu>next>check",
        "load>eu>next>copy",
        "load>us>check",
        "load>us>copy",
        "on:failure",
    ]
    assert {"top: a cycle, drawn above", "gone: not found"} <= set(select_texts(page, ".heading"))
    assert page.select('.edge[data-from="load>eu>next>copy"][data-to="load>eu>next>check"]')


@pytest.mark.parametrize("headers", [{}, {"X-Regions": "panel"}])
def test_panel_of_nested_step_links_within_expanded_call(client, headers):
    url = upload_files(client, CALLING_FILES) + "graph?w=top.yaml&expand=load&step=load>us>check"
    panel = parse_html(client.get(url, headers=headers)).select_one("#panel")
    assert (panel["data-selected"], select_texts(panel, "h2")) == ("load>us>check", ["check"])
    assert select_texts(panel, ".call-path, .missing") == ["In us, called by load"]
    assert [link["data-step"] for link in panel.select("[data-step]")] == ["load", "load>us>copy"]
    assert parse_link_query(panel.select_one(".call-path a")) == {"w": "us.yaml", "step": "check"}


def test_toggle_link_round_trips_key_with_separators(client):
    files = {"a.yaml": "steps: [{name: '1,2>%2C', call: b}]", "b.yaml": "steps: [{name: x, run: a}]"}
    url = upload_files(client, files) + "graph?w=a.yaml&step=1,2>%252C"
    page = parse_html(client.get(parse_html(client.get(url)).select_one("#call-toggle")["href"]))
    assert list_card_keys(page) == ["1,2>%2C", "1,2>%2C>x"]
    assert "expand" not in parse_link_query(page.select_one("#call-toggle"))


def test_unknown_nested_step_is_reported(client):
    page = load_page(client, CALLING_FILES, "graph", w="top.yaml", step="load>us>typo", expand="typo,%")
    assert select_texts(page, ".missing p") == ["These files have no step load>us>typo, so another is shown."]


def test_child_beyond_size_limit_is_not_drawn(client):
    files = {"a.yaml": "steps: [{name: go, call: b}]", "b.yaml": "steps:\n" + "  - run: a\n" * 1_001}
    page = load_page(client, files, "graph", w="a.yaml", expand="go")
    assert list_card_keys(page) == ["go"]
    assert "b: too large to draw here" in select_texts(page, ".heading")


def test_tangled_cyclic_map_keeps_every_arrow(client):
    random = Random(1)
    calls = {(caller, child) for caller in range(500) for child in random.sample(range(500), 2) if child != caller}
    files = {f"w{index}.yaml": "steps:\n  - run: x\n" for index in range(500)}
    for caller, child in sorted(calls):
        files[f"w{caller}.yaml"] += f"  - {{action: dag.run, with: {{dag: w{child}}}}}\n"
    deferred_edges = load_page(client, files, "map").select_one("[data-deferred=edge]")["data-records"]
    assert deferred_edges.count("data-from=") == len(calls)

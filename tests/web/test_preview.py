"""The Markdown preview: embedded workflow examples, links, escaping and masking."""

import re

import pytest

from tests.samples import PASSWORD
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files

VALID_BLOCK = "```yaml\nsteps:\n  - id: a\n    run: ./a.sh\n```\n"
BROKEN_BLOCK = "> ```yaml\n> steps:\n>   - {id: a, run: x, depends: b}\n> ```\n"


def fetch_preview(client, files, query=""):
    """Upload `files` and return the parsed preview page. `query` includes its leading `?`."""
    return parse_html(client.get(f"{upload_files(client, files)}preview{query}"))


def fetch_graphs(client, page):
    """Return the parsed HTML fragment of each lazily loaded graph in `page`."""
    return [parse_html(client.get(slot["data-graph-url"])) for slot in page.select(".graph-slot")]


@pytest.mark.parametrize(
    ("text", "expected_route"),
    [
        (f"# Title\n\n{VALID_BLOCK}", "preview"),
        (VALID_BLOCK, "preview"),
        ("steps:\n  - run: |\n      ```yaml\n      steps: [a]\n      ```\n", "graph"),
        ("description: |\n  ```yaml\n  steps: [a]\n  ```\nsteps: [a]\n", "graph"),
    ],
)
def test_pasted_text_is_detected_as_markdown_or_workflow(client, text, expected_route):
    assert client.post("/uploads", data={"text": text}).location.endswith(f"/{expected_route}")


def test_pasted_markdown_without_examples_is_rejected_and_preserved(client):
    page = parse_html(client.post("/uploads", data={"text": "# Mine\n```sh\nls\n```"}), 400)
    assert "Markdown with no workflow example" in select_texts(page, "#alert")[0]
    assert "# Mine" in page.textarea.text


@pytest.mark.parametrize(("step", "expected_key"), [("b", "The second"), ("'The second'", "The second"), ("''", "")])
def test_step_option_selects_step_by_name_or_id(client, step, expected_key):
    code_block = f"```daglens step={step}\nsteps: [{{id: a, run: x}}, {{id: b, name: The second, run: x}}]\n```\n"
    [graph] = fetch_graphs(client, fetch_preview(client, {"a.md": code_block}))
    assert graph.find("daglens-graph")["data-step"] == expected_key


def test_readme_does_not_change_redirect_to_graph(client):
    response = client.post(
        "/uploads", data={"files": build_multipart_files({"a.yaml": "steps: [a]", "README.md": BROKEN_BLOCK})}
    )
    assert response.location.endswith("/graph")
    overview = parse_html(client.get(response.location.removesuffix("graph")))
    assert select_texts(overview, "h1") == ["a.yaml"]
    assert select_texts(overview, "#pages tbody th") == ["README.md"]


def test_broken_example_is_reported_inline_and_in_summary(client):
    page = fetch_preview(client, {"a.md": f"{VALID_BLOCK}\n{BROKEN_BLOCK}"})
    assert select_texts(page, ".findings b") == ["1 of 2 examples is broken."]
    assert [link["href"] for link in page.select(".findings li a")] == ["#L9"]
    assert "which is not a step" in select_texts(page, "#L9.has-finding + .problem")[0]


def test_origins_use_markdown_line_numbers(client):
    base = '```yaml title="base.yaml"\ndefaults:\n  timeout_sec: 5\n```\n'
    multi_document_block = (
        "```yaml\nsteps:\n  - {id: a, run: x}\n---\nname: child\nsteps:\n  - {name: b, run: x, depends: c}\n```\n"
    )
    page = fetch_preview(client, {"a.md": f"{base}\n{VALID_BLOCK}\n{multi_document_block}"})
    first_graph, second_graph = fetch_graphs(client, page)
    assert {(link["title"], link["href"]) for link in first_graph.find_all("a", "location")} >= {
        ("Open a.md:3", "#L3"),
        ("Open a.md:9", "#L9"),
    }
    assert len(second_graph.select("daglens-graph")) == 2
    assert "\0" not in str(second_graph)
    assert "␀" not in str(second_graph)


def test_file_option_shows_graph_of_that_file(client):
    code_block = '```daglens file="etl.yaml" step="b"\n```\n'
    page = fetch_preview(
        client,
        {
            "a.md": code_block + code_block.replace("etl", "gone"),
            "etl.yaml": "steps: [{id: a, run: x}, {id: b, run: y}]",
        },
    )
    [graph] = fetch_graphs(client, page)
    assert graph.find("daglens-graph")["data-step"] == "b"
    assert select_texts(page, ".example-status") == ["✓ Loads", "Not checked"]
    assert "file=etl.yaml" in graph.find("a", "location")["href"]


def test_links_resolve_only_to_pages_headings_workflows_and_safe_urls(client):
    targets = [
        "b.md#the-end",
        "../index.md",
        "/guide/b",
        "b.html",
        "../",
        "#top",
        "../etl.yaml",
        "https://example.com/",
    ]
    rejected_targets = ["gone.md", "//example.com/x", "ftp://example.com/", "https://me:hunter2@example.com/"]
    files = {
        "guide/a.md": VALID_BLOCK
        + "".join(f"[x]({target}) " for target in (*targets, *rejected_targets))
        + "[x](javascript:alert(1))",
        "guide/b.md": f"## The *end*\n## The end\n## Own {{#mine}}\n{VALID_BLOCK}",
        "index.md": "# Home",
        "etl.yaml": "steps: [a]",
    }
    page = fetch_preview(client, files, "?path=guide/a.md")
    urls = [link.get("href", "") for link in page.select(".prose > p > a")]
    assert [re.sub(r"^/p/[^/]+/", "", url) for url in urls] == [
        "preview?path=guide/b.md#h-the-end",
        "preview?path=index.md",
        "preview?path=guide/b.md",
        "preview?path=guide/b.md",
        "preview?path=index.md",
        "#h-top",
        "graph?w=etl.yaml",
        "https://example.com/",
        *["" for _ in rejected_targets],
    ]
    headings = fetch_preview(client, files, "?path=guide/b.md").select(".prose h2")
    assert [heading["id"] for heading in headings] == ["h-the-end", "h-the-end-1", "h-mine"]


def test_markup_is_escaped_and_loads_no_resources(client):
    markup = '<img src=x onerror="alert(1)">'
    text = f"""\
---
title: '{markup}'
---
{markup} ![{markup}](https://example.com/a.png)

::: tip {markup}
A
:::

| a |
|:-:|
| {markup} |

```yaml title='{markup}'
steps: ['{markup}']
```

```html
{markup}
```
"""
    page = fetch_preview(client, {"a.md": text})
    assert page.select(".prose :is(img, script, [style], [src], [onerror])") == []
    assert page.select_one(".prose").text.count(markup) == 8
    assert len(page.select("td.center")) == 1


def test_unclosed_callout_ends_with_its_list_item(client):
    page = fetch_preview(
        client, {"a.md": f"- ::: tip\n  In\n\nOut\n\n:::\n\n/// note | Mind\nThis\n///\n\n{VALID_BLOCK}"}
    )
    assert [list(box.stripped_strings) for box in page.select(".callout")] == [["Tip", "In"], ["Mind", "This"]]


MARKDOWN_WITH_SECRETS = """\
---
api_key: zq01
---
# Set `DB_PASSWORD=zq02`

Run `curl -u me:zq03 https://example.com`, see [this](https://example.com/?token=zq04) or [that][ref].

[ref]: https://me:zq05@example.com/
<!-- password: zq06 -->

    export API_TOKEN=zq07

```sh title="PASSWORD=zq08"
tool --password zq09
```

```yaml
kind: Secret
password: |
  zq10
env:
  - name: API_TOKEN
    value: zq11
```

```json
{"client_secret":
  "zq12"}
```

!!! note "token=zq13"

    ```yaml title="base.yaml"
    actions:
      login:
        input_schema: {type: object}
        template: {run: "login --password {{ .input.word }}"}
    ```

> ```yaml
> # Before: postgres://app:zq14@db/app
> steps:
>   - {action: login, with: {word: zq15}}
>   - {run: x, env: {DB_PASSWORD: zq16}, nope: 1}
> ```

<!-- daglens: skip -->
```yaml
steps: [{run: x, env: {DB_PASSWORD: zq17}}]
```
"""


def test_secrets_are_masked_and_only_owner_can_reveal_them(app, client):
    project_url = upload_files(client, {"a.md": MARKDOWN_WITH_SECRETS})

    def find_visible_secrets(visitor, query):
        """Return the secrets that the client `visitor` receives in the preview and its graphs."""
        page = parse_html(visitor.get(f"{project_url}preview{query}"))
        html = "".join(str(document) for document in [page, *fetch_graphs(visitor, page)])
        return set(re.findall(r"zq\d\d", html))

    assert find_visible_secrets(client, "") == set()
    assert find_visible_secrets(client, "?secrets=shown") == set(re.findall(r"zq\d\d", MARKDOWN_WITH_SECRETS)) - {
        "zq06"
    }
    assert find_visible_secrets(app.test_client(), "?secrets=shown") == set()


def test_bundled_guide_has_one_broken_example_and_masks_password(client):
    page = parse_html(client.get("/p/example-guide/preview"))
    assert select_texts(page, ".findings b") == ["1 of 2 examples is broken."]
    assert PASSWORD not in str(page)


def test_markdown_exceeding_line_limit_is_rejected_on_upload(client):
    page = parse_html(
        client.post("/uploads", data={"files": build_multipart_files({"a.md": VALID_BLOCK + "\n" * 200_000})}), 413
    )
    assert "limit of 200,000 lines of Markdown" in select_texts(page, "#alert")[0]


def test_repeated_long_link_reference_keeps_response_size_bounded(client):
    text = f"{VALID_BLOCK}\n[r]: https://example.com/{'x' * 50_000}\n\n{'[r] ' * 1_000}"
    assert len(client.get(f"{upload_files(client, {'a.md': text})}preview").text) < 500_000


@pytest.mark.parametrize("route", ["preview?path=gone.md", "preview/example?path=a.md&line=2", "preview/example"])
def test_unknown_page_or_example_returns_404(client, route):
    assert client.get(upload_files(client, {"a.md": VALID_BLOCK}) + route).status_code == 404

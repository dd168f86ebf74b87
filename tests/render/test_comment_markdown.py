"""Comments in a review's Markdown summary."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from daglens.render.comment_markdown import format_comment_blockquote

#: Like the sites where a summary is pasted, this parser passes raw HTML through.
HOST_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FRAGMENTS = ["@bob", "<img src=x>", "!", "[a]", "(https://example.com/a)", "(javascript:x)", "[a]: /b", "`", "```"]
FRAGMENTS += ["~~~", "\n", "\n\n", "    ", "\t", " ", "> ", "- ", "1. ", "**", "_", "|", "\n-|-\n", "\\", "# ", "word"]


def render_on_host(markdown):
    return BeautifulSoup(HOST_PARSER.render(markdown), "html.parser")


@pytest.mark.parametrize(
    "comment",
    [
        "@ana try this:\n\n```yaml\nsteps:\n  - run: sort < in.txt\n\n    env: {TO: a@example.com}\n```\n\nThanks",
        "If a < b, use **bold**, *`<code>`* or ~~none~~ and [a link](https://example.com/a?b=1&c=2)!",
        "@ana\n\n````\n```\nnested\n```\n````",
        "3. @ana\n\n   ```sh\n   if true; then\n   \tdate\n   fi\n   ```\n\n4. > quoted @bo",
        "Indented:\n\n\tmake  all\n\t\tmore",
        "| who | what |\n|---|---|\n| @ana | `a < b` |",
        "@ana\n```\nunclosed\n  fence\n",
    ],
)
def test_structure_and_code_are_preserved(comment):
    quoted = render_on_host(format_comment_blockquote(comment)).blockquote
    assert quoted.decode_contents().strip() == render_on_host(comment).decode_contents().strip()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_summary_has_no_mention_html_image_or_script_link(comment):
    markdown = format_comment_blockquote(comment)
    page = render_on_host(f"{markdown}\n\nnext")
    assert page.find_all(recursive=False)[-1].decode() == "<p>next</p>"
    assert page.select("img, a:not([href^='https://'])") == []
    assert all("@" not in code_free_text for code_free_text in list_text_outside_code(markdown))


def list_text_outside_code(markdown):
    """Return the text tokens of `markdown`, with entities left undecoded."""
    blocks = MarkdownIt("commonmark").enable("table").disable("entity").parse(markdown)
    return [token.content for block in blocks for token in block.children or [] if token.type == "text"]

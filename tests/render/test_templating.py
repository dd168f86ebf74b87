"""The cache of compiled templates, and the escaping of control characters in HTML."""

import os
import tempfile

import pytest
from jinja2 import DictLoader

from daglens.render.templating import escape_html_controls, get_template_environment


def create_environment(source):
    """Return a new environment, as in a new process, whose only template is `page.html`."""
    environment = get_template_environment.__wrapped__()
    environment.loader = DictLoader({"page.html": source})
    return environment


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"_jinja2-cache-{os.getuid()}"


def test_template_is_compiled_again_only_if_its_source_changes(cache_directory):
    create_environment("first {{ text }}").get_template("page.html")
    environment = create_environment("first {{ text }}")
    environment.compile = lambda *arguments: pytest.fail("The template was compiled again.")
    assert environment.get_template("page.html").render(text="<") == "first &lt;"
    assert create_environment("second").get_template("page.html").render() == "second"
    assert len(list(cache_directory.iterdir())) == 1


def test_template_renders_if_the_cache_directory_is_unusable(cache_directory):
    cache_directory.touch()
    assert create_environment("text").get_template("page.html").render() == "text"


@pytest.mark.parametrize(
    ("html", "expected_html"),
    [
        ("<p>a\t·\u00a0\ud800</p>\n", "<p>a\t·\u00a0\ud800</p>\n"),
        ("<p>\x1b[0m\r</p>", "<p>␛[0m␍</p>"),
        ("<p>\x7f\x85</p>", "<p>&lt;U+007F>&lt;U+0085></p>"),
        ("<p>é\u202e</p>", "<p>é&lt;U+202E></p>"),
    ],
    ids=["none", "c0", "delete-and-c1", "bidirectional"],
)
def test_only_control_characters_are_escaped(html, expected_html):
    assert escape_html_controls(html) == expected_html

"""Graph rendering in WebKit, which sizes SVG elements differently from Chromium."""

import subprocess

import pytest

from tests import harness, samples
from tests.browser import webkit

COUNT_CLICKABLE_CARDS_JS = """(root) => [...(root?.querySelectorAll(".card") ?? [])].filter((card) => {
    const { x, y, width, height } = card.getBoundingClientRect();
    return width && card.contains(root.elementFromPoint(x + width / 2, y + height / 2));
}).length"""


@pytest.fixture(scope="module")
def window():
    """Yield a WebKit window."""
    with webkit.launch_window() as webkit_window:
        yield webkit_window


def expect_clickable_cards(window, root_expression, expected_count):
    """Wait until `expected_count` cards under the JavaScript `root_expression` pass a hit test."""
    harness.wait_until(lambda: window.evaluate(f"({COUNT_CLICKABLE_CARDS_JS})({root_expression})") == expected_count)


@pytest.mark.parametrize("width", [1440, 500])
def test_all_cards_of_upload_are_clickable(window, server_url, tmp_path, width):
    window.open(server_url, width)
    window.upload_files(samples.write_files(tmp_path, samples.NIGHTLY_FILES).iterdir())
    expect_clickable_cards(window, "document", 8)


def test_all_cards_of_widget_are_clickable(window, tmp_path):
    subprocess.run(
        [*harness.DAGLENS_COMMAND, "export", samples.EXAMPLES_DIRECTORY / "warehouse", "-o", tmp_path], check=True
    )
    window.open((tmp_path / "nightly.html").as_uri(), 1440)
    expect_clickable_cards(window, 'document.querySelector("daglens-graph").shadowRoot', 8)

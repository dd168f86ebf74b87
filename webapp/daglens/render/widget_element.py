"""Wrap the templates of a widget in its custom element.

This is Python and not a macro because Jinja copies a string several times in each call, and a widget can be megabytes.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from markupsafe import Markup, escape

from daglens.graph.boxes import DrawingBox

from .templating import escape_html_controls

WidgetSize = Literal["block", "fill"]


def render_element(tag: str, attributes: Mapping[str, object], content: Sequence[str], *, is_packed: bool) -> Markup:
    """Return the element `tag` with the HTML parts `content`, whose control characters must already be escaped.

    With `is_packed`, the content is in the attribute `data-content` instead.
    """
    attributes_html = escape_html_controls("".join(f' {name}="{escape(value)}"' for name, value in attributes.items()))
    if is_packed:
        return Markup(f"<{tag}{attributes_html} data-content='{_escape_for_attribute(''.join(content))}'></{tag}>")
    fallback = "<noscript>This graph needs JavaScript.</noscript>"
    return Markup("".join([f"<{tag}{attributes_html}>", *content, fallback, f"</{tag}>"]))


def build_graph_attributes(
    root_box: DrawingBox, selected_key: str, size: WidgetSize, notice_count: int = 0, kind: str | None = None
) -> dict[str, object]:
    """Return the attributes of a `<daglens-graph>`. They let its script reserve the height before it builds it."""
    return {
        "data-step": selected_key,
        **({"data-kind": kind} if kind else {}),
        "data-size": size,
        "data-graph-size": f"{root_box.width:.0f} {root_box.height:.0f}",
        "data-notice-count": notice_count,
    }


def _escape_for_attribute(html: str) -> str:
    """Escape `html` for a single-quoted attribute. Uses few entities, because they slow down search indexers."""
    return html.replace("&", "&amp;").replace("<", "&lt;").replace("'", "&#39;")

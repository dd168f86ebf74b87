"""Write a drawing as a standalone SVG file.

The file has light colours on its own background, so it looks the same on any page and in any theme. It has
presentation attributes instead of classes, so it needs no stylesheet and works under any content security policy.
"""

import re
from collections.abc import Iterator
from functools import cache
from html import escape
from typing import NamedTuple

from daglens.resolver.problems import Severity
from daglens.resolver.text_format import LAYER_NAMES, truncate_line
from daglens.resolver.values import Layer

from .boxes import DrawingBox
from .cards import DETAIL_FONT_SIZE
from .legend import build_legend
from .palette import PALETTE
from .size_fallback import GraphDrawing
from .svg import to_svg
from .text_metrics import estimate_text_width

_MARGIN = 24
_FOOTER_LINE_HEIGHT = 24
_FONT_FAMILY = "Arial, 'Liberation Sans', sans-serif"

#: The equivalent of `graph.css`. If two classes of an element set the same attribute, the later class wins.
_ATTRIBUTES_BY_CLASS: dict[str, dict[str, object]] = {
    "arrowheads": {"fill": PALETTE["edge"]},
    "frame": {"fill": "none", "stroke": PALETTE["border"], "stroke-dasharray": "4 4"},
    "solid": {"fill": PALETTE["surface-hover"], "stroke-dasharray": "none"},
    "heading": {"font-size": 13},
    "edge": {"fill": "none", "stroke": PALETTE["edge"], "stroke-width": 1.4},
    "implied": {"stroke-dasharray": "5 4"},
    "hit-area": {"stroke": "none"},
    "label": {"text-anchor": "middle"},
    "pill": {"fill": PALETTE["surface-muted"], "stroke": PALETTE["border"]},
    "box": {"fill": PALETTE["surface"], "stroke": PALETTE["border"]},
    "disabled": {"fill": PALETTE["surface-muted"], "stroke-dasharray": "4 3"},
    "name": {"fill": PALETTE["text"], "font-size": 14, "font-weight": 700},
    "badge": {"font-weight": 700, "text-anchor": "end"},
    **{name: {"fill": PALETTE[name]} for name in (*Layer, Severity.ERROR, Severity.WARNING)},
}
# Quotes and angle brackets in user text are escaped, so these patterns match generated markup only.
_CLASS_ATTRIBUTE = re.compile(r' class="([^"]*)"')
_PAGE_ONLY_MARKUP = re.compile(r' (?:data-[a-z-]+|tabindex|href)="[^"]*"')


class SvgImage(NamedTuple):
    """The text of an SVG file, and its size in pixels."""

    svg: str
    width: int
    height: int


class _FooterNote(NamedTuple):
    text: str
    css_class: str = ""


def build_svg_image(drawing: GraphDrawing, title: str, error_message: str) -> SvgImage:
    """Return `drawing` as a file. Below the graph are `error_message` if not empty, `drawing.note` and a legend."""
    root_box = drawing.root_box
    notes = _list_footer_notes(drawing, error_message)
    layers = build_legend(root_box).layers
    note_widths = [estimate_text_width(note.text, DETAIL_FONT_SIZE) for note in notes]
    content_width = max(root_box.width, _measure_legend_width(layers), *note_widths)
    width = round(content_width) + 2 * _MARGIN
    center_x = content_width / 2 + _MARGIN
    footer_offset = _FOOTER_LINE_HEIGHT + 8 if root_box.children else 12
    first_baseline = root_box.height + _MARGIN + footer_offset
    footer_line_count = len(notes) + (1 if layers else 0)
    height = round(first_baseline + _FOOTER_LINE_HEIGHT * (footer_line_count - 1) + _MARGIN - 6)

    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'role="img" font-family="{_FONT_FAMILY}" font-size="{DETAIL_FONT_SIZE}" fill="{PALETTE["muted"]}">',
        f"<title>{escape(truncate_line(title, 300))}</title>",
        f'<rect width="{width}" height="{height}" rx="10" fill="{PALETTE["surface-muted"]}"/>',
        f'<g transform="translate({center_x - root_box.width / 2:.0f} {_MARGIN})">{_render_scene(root_box)}</g>',
        *_render_footer_notes(notes, center_x, first_baseline),
        *_render_legend(layers, center_x, first_baseline + _FOOTER_LINE_HEIGHT * len(notes)),
        "</svg>\n",
    ]
    svg = _CLASS_ATTRIBUTE.sub(lambda match: _convert_classes_to_attributes(match[1]), "\n".join(lines))
    return SvgImage(svg, width, height)


def _render_scene(root_box: DrawingBox) -> str:
    """Return the content of the inline SVG for `root_box`, without links and attributes for scripts."""
    _, _, content = to_svg(root_box, "", lambda card: "").removesuffix("</svg>").partition(">")
    scene = _PAGE_ONLY_MARKUP.sub("", content)
    return scene.replace("<a ", "\n<g ").replace("</a>", "</g>")


def _list_footer_notes(drawing: GraphDrawing, error_message: str) -> list[_FooterNote]:
    notes = []
    if error_message:
        notes.append(_FooterNote(error_message, "error"))
    if drawing.note:
        notes.append(_FooterNote(drawing.note))
    if not drawing.root_box.children:
        notes.append(_FooterNote("This workflow has no steps."))
    return notes


def _render_footer_notes(notes: list[_FooterNote], center_x: float, first_baseline: float) -> Iterator[str]:
    for index, note in enumerate(notes):
        baseline = first_baseline + _FOOTER_LINE_HEIGHT * index
        yield f'<text class="label {note.css_class}" x="{center_x:.0f}" y="{baseline:.0f}">{escape(note.text)}</text>'


def _measure_legend_width(layers: list[Layer]) -> float:
    return sum(map(_measure_legend_entry_width, layers))


def _measure_legend_entry_width(layer: Layer) -> float:
    """Return the width of the name of `layer`, its colour swatch and their margins."""
    return estimate_text_width(LAYER_NAMES[layer], DETAIL_FONT_SIZE) + 24


def _render_legend(layers: list[Layer], center_x: float, baseline: float) -> Iterator[str]:
    """Yield a colour swatch and a name for each of `layers`, in one centred row."""
    x = center_x - _measure_legend_width(layers) / 2 + 6
    for layer in layers:
        yield f'<rect class="{layer}" x="{x:.0f}" y="{baseline - 7:.0f}" width="12" height="5" rx="2.5"/>'
        yield f'<text x="{x + 16:.0f}" y="{baseline:.0f}">{LAYER_NAMES[layer]}</text>'
        x += _measure_legend_entry_width(layer)


@cache
def _convert_classes_to_attributes(class_list: str) -> str:
    """Return the presentation attributes for the space-separated `class_list`, each with a leading space."""
    if class_list.startswith("card "):  # The card's text would inherit the attributes of a class such as `disabled`.
        return ""
    attributes: dict[str, object] = {}
    for css_class in class_list.split():
        attributes |= _ATTRIBUTES_BY_CLASS.get(css_class, {})
    return "".join(f' {name}="{value}"' for name, value in attributes.items())

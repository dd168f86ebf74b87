"""Write a diagram as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from .diagram import Diagram, DiagramEdge, DiagramMember, DiagramNode

#: Mermaid's default limits. Only the page that hosts Mermaid can raise them; a diagram cannot.
_MAX_EDGES = 500
_MAX_TEXT_LENGTH = 50_000

#: Even in a quoted label, Mermaid interprets Markdown, HTML, icons, formulas, directives and `direction LR`. So
#: everything is escaped except letters, digits, spaces, `→` and a single `-_./` between two letters or digits.
_CHARACTER_TO_ESCAPE = re.compile(
    r"(?<=direction) |(?<=www)\.|(?<![^\W_])[-_./]|[-_./](?![^\W_])|[^\w ./→-]", re.IGNORECASE
)
#: Mermaid interprets these character pairs even if they are written as entities, so a word joiner separates them.
_INSIDE_SPECIAL_PAIR = re.compile(r"(?<=\$)(?=\$)|(?<=\\)(?=[nN])|(?<=:)(?=fa-)|(?<=ﬂ)(?=°)|(?<=¶)(?=ß)")
_WORD_JOINER = "\u2060"
_INDENT = "  "


def to_mermaid(diagram: Diagram, *, is_horizontal: bool) -> list[str]:
    """Return the lines of a `flowchart` for `diagram`."""
    direction = "LR" if is_horizontal else "TD"
    return [f"flowchart {direction}", *_format_members(diagram.members, _INDENT), *map(_format_edge, diagram.edges)]


def describe_exceeded_mermaid_limit(diagram: Diagram, lines: list[str]) -> str:
    """Return the predicate of a sentence on why Mermaid does not draw the `lines` of `diagram` by default, or ""."""
    utf16_length = len("\n".join(lines).encode("utf-16-le", "replace")) // 2  # JavaScript's string length.
    for count, maximum, unit, option in (
        (len(diagram.edges), _MAX_EDGES, "edges", "maxEdges"),
        (utf16_length, _MAX_TEXT_LENGTH, "characters", "maxTextSize"),
    ):
        if count > maximum:
            return f"has {count:,} {unit}, but Mermaid draws at most {maximum:,}. Raise its `{option}`, or export SVG."
    return ""


def _format_members(members: list[DiagramMember], indent: str) -> Iterator[str]:
    """Yield a statement for each node, and a subgraph for each titled group."""
    for member in members:
        if isinstance(member, DiagramNode):
            yield f'{indent}{member.id}["{_escape_label(member.name)}<br>{_escape_label(member.detail)}"]'
            if member.is_disabled:
                yield f"{indent}style {member.id} stroke-dasharray: 4 3"
        elif member.title:
            yield f'{indent}subgraph {member.id} ["{member.title}"]'
            yield from _format_members(member.members, indent + _INDENT)
            yield f"{indent}end"
        else:
            # In a subgraph, Mermaid would route the loop step's edges through its body. Link the two instead.
            yield from _format_members(member.members, indent)
            yield indent + " -.- ".join(loop_member.id for loop_member in member.members)


def _format_edge(edge: DiagramEdge) -> str:
    arrow = "-.->" if edge.is_implied else "-->"
    label = f'|"{_escape_label(edge.label)}"|' if edge.label else ""
    return f"{_INDENT}{edge.source_id} {arrow}{label} {edge.target_id}"


def _escape_label(text: str) -> str:
    """Return `text` escaped so that Mermaid displays it literally."""
    separated_text = _INSIDE_SPECIAL_PAIR.sub(_WORD_JOINER, text)
    return _CHARACTER_TO_ESCAPE.sub(lambda match: f"#{ord(match[0])};", separated_text)

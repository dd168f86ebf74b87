"""Write a diagram in Graphviz's DOT language."""

from collections.abc import Iterator

from .diagram import Diagram, DiagramEdge, DiagramMember, DiagramNode
from .palette import PALETTE

#: A backslash starts an escape such as `\N`, and Graphviz decodes HTML entities even in plain labels.
_LABEL_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_FONT = "fontname=Helvetica, fontsize=12"
_INDENT = "  "


def to_dot(diagram: Diagram, *, is_horizontal: bool) -> list[str]:
    """Return the lines of a `digraph` for `diagram`."""
    direction = "LR" if is_horizontal else "TB"
    muted_font = f'{_FONT}, fontcolor="{PALETTE["muted"]}"'
    text_font = f'{_FONT}, fontcolor="{PALETTE["text"]}"'
    stroke = f'color="{PALETTE["edge"]}"'
    return [
        "digraph workflow {",
        f"  graph [rankdir={direction}, tooltip={_quote_lines(diagram.title)}, {muted_font}];",
        f'  node [shape=box, style="rounded,filled", {text_font}, {stroke}, fillcolor="{PALETTE["surface"]}"];',
        f"  edge [{muted_font}, {stroke}];",
        *_format_members(diagram.members, _INDENT),
        *map(_format_edge, diagram.edges),
        "}",
    ]


def _format_members(members: list[DiagramMember], indent: str) -> Iterator[str]:
    """Yield a statement for each node, and a cluster subgraph for each group."""
    for member in members:
        if isinstance(member, DiagramNode):
            style = ', style="rounded,dashed"' if member.is_disabled else ""
            yield f"{indent}{member.id} [label={_quote_lines(member.name, member.detail)}{style}];"
        else:
            attributes = f'label="{member.title}", labeljust=l, style="rounded,dashed", color="{PALETTE["border"]}"'
            yield f"{indent}subgraph cluster_{member.id} {{"
            yield f"{indent}{_INDENT}graph [{attributes}];"
            yield from _format_members(member.members, indent + _INDENT)
            yield f"{indent}}}"


def _format_edge(edge: DiagramEdge) -> str:
    attributes = []
    if edge.label:
        attributes.append(f"label={_quote_lines(edge.label)}")
    if edge.is_implied:
        attributes.append("style=dashed")
    attribute_list = f" [{', '.join(attributes)}]" if attributes else ""
    return f"{_INDENT}{edge.source_id} -> {edge.target_id}{attribute_list};"


def _quote_lines(*lines: str) -> str:
    """Return a quoted DOT string that displays `lines` literally, one below the other."""
    return '"' + "\\n".join(line.translate(_LABEL_ESCAPES) for line in lines) + '"'

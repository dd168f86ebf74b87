"""Resolves each `$ref` to a node of the same schema. Nothing is ever fetched."""

from typing import Any
from urllib.parse import unquote, urljoin

from daglens.resolver.limits import Limit
from daglens.resolver.problems import ProblemCollector, quote_code

from .nodes import SchemaNode

URI_LENGTH_LIMIT = Limit(2_000, "characters in a schema's `$id`")

_REFERENCE_KEYWORDS = ("$ref", "$dynamicRef")

#: (URI, anchor name) -> node. The empty anchor name stands for the root of the resource with that URI.
_AnchorIndex = dict[tuple[str, str], SchemaNode]


def resolve_references(nodes: list[SchemaNode], collector: ProblemCollector) -> None:
    """Replace each `$ref` and `$dynamicRef` in `nodes` with its target node, in place.

    `nodes` must list parents before their children. An empty reference is removed, and an unresolvable one is
    reported and removed.
    """
    base_uris, anchors = _index_nodes(nodes)
    references = [(node, keyword) for node in nodes for keyword in _REFERENCE_KEYWORDS if keyword in node]
    # Find all targets first, so that a JSON pointer cannot traverse a reference that is already replaced.
    targets = [_find_target(node, keyword, base_uris[id(node)], anchors, collector) for node, keyword in references]
    for (node, keyword), target in zip(references, targets, strict=True):
        if target is None:
            del node[keyword]
        else:
            node[keyword] = target


def _index_nodes(nodes: list[SchemaNode]) -> tuple[dict[int, str], _AnchorIndex]:
    """Return the base URI of each node, keyed by `id(node)`, and the index of resources and anchors."""
    base_uris: dict[int, str] = {}
    anchors: _AnchorIndex = {}
    for node in nodes:
        uri, id_fragment = _resolve_uri(base_uris.get(id(node.parent), ""), node.get("$id", ""))
        URI_LENGTH_LIMIT.check(len(uri))
        base_uris[id(node)] = uri
        for name in ("", id_fragment, node.get("$anchor", ""), node.get("$dynamicAnchor", "")):
            anchors.setdefault((uri, name), node)
    return base_uris, anchors


def _resolve_uri(base_uri: str, reference: str) -> tuple[str, str]:
    """Return the URI of `reference` resolved against `base_uri`, and its percent-decoded fragment."""
    uri, _, fragment = reference.partition("#")
    if not uri:
        return base_uri, unquote(fragment)
    try:
        return urljoin(base_uri, uri), unquote(fragment)
    except ValueError:
        return uri, fragment


def _find_target(
    node: SchemaNode, keyword: str, base_uri: str, anchors: _AnchorIndex, collector: ProblemCollector
) -> SchemaNode | None:
    """Return the node that `node[keyword]` refers to. Return None if the reference is empty or was reported."""
    reference = node[keyword]
    if not reference:
        return None
    uri, fragment = _resolve_uri(base_uri, reference)
    resource = anchors.get((uri, ""))
    if resource is None:
        message = f"{quote_code(keyword)} points outside this schema, which Dagu does not follow."
        collector.add_error("bad-schema", node.raw_keywords[keyword], message, "Copy that schema under `$defs`.")
        return None
    target = _follow_pointer(resource, fragment) if fragment.startswith("/") else anchors.get((uri, fragment))
    if target is None:
        candidates = (
            f"#/{section}/{name}" for section in ("$defs", "definitions") for name in resource.get(section, ())
        )
        hint = collector.suggest(reference, candidates, "Point it at a schema under `$defs`, as in `#/$defs/name`.")
        message = f"There is no schema at {quote_code(reference)}."
        collector.add_error("bad-schema", node.raw_keywords[keyword], message, hint)
    return target


def _follow_pointer(resource: SchemaNode, pointer: str) -> SchemaNode | None:
    """Return the node at the JSON `pointer` in `resource`, or None if there is no schema there."""
    current: Any = resource
    for segment in pointer.split("/")[1:]:
        if isinstance(current, dict):
            current = current.get(segment.replace("~1", "/").replace("~0", "~"))
        elif isinstance(current, list) and _is_list_index(segment) and int(segment) < len(current):
            current = current[int(segment)]
        else:
            return None
    return current if isinstance(current, SchemaNode) else None


def _is_list_index(segment: str) -> bool:
    """Return whether `segment` is a decimal integer of at most nine digits, without a sign or leading zeros."""
    return segment.isascii() and segment.isdigit() and len(segment) < 10 and str(int(segment)) == segment

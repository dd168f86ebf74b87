"""Fixes that remove the values that a lint rule reports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from daglens.resolver.fixes import Fix, FixRule, TextEdit
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Span, Value

from ..lint.context import LintContext
from .context import FixContext
from .source_text import get_span, list_children
from .yaml_editor import YamlEditor


def build_removal_rule(lint_rule: LintRule[LintContext], title: str) -> FixRule:
    """Return a default rule with the id of `lint_rule`, which removes each node that it reports."""
    return FixRule(lint_rule.id, title, partial(_propose_removals, lint_rule), is_default=True)


def _propose_removals(lint_rule: LintRule[LintContext], context: FixContext) -> Iterator[Fix]:
    spans = (location.span for _, location in lint_rule.check(context))
    for editor, parent, nodes in _iter_removals(context, spans):
        for node in nodes:
            yield Fix(get_span(node), tuple(editor.remove_nodes(parent, [node])))


def remove_spans(context: FixContext, spans: Iterable[Span | None]) -> list[TextEdit]:
    """Return the edits that remove the nodes at `spans` together, and each collection that this would leave empty."""
    removals = _iter_removals(context, spans)
    return [edit for editor, parent, nodes in removals for edit in editor.remove_nodes(parent, nodes)]


def _iter_removals(
    context: FixContext, spans: Iterable[Span | None]
) -> Iterator[tuple[YamlEditor, Value, list[Value]]]:
    """Yield each collection that loses some of its children, with those children."""
    spans_by_file: defaultdict[str, dict[Span, None]] = defaultdict(dict)
    for span in filter(None, spans):
        spans_by_file[span.file][span] = None
    for file, file_spans in spans_by_file.items():
        editor = context.get_editor(file)
        removed_ids = {id(node) for node in map(editor.find_node, file_spans) if node}
        removals: list[tuple[Value, list[Value]]] = []
        for root in editor.roots:
            _collect_removals(root, removed_ids, removals)
        yield from ((editor, parent, nodes) for parent, nodes in removals)


def _collect_removals(node: Value, removed_ids: set[int], removals: list[tuple[Value, list[Value]]]) -> bool:
    """Return True if `node` is removed or loses all its children. Otherwise add its lost children to `removals`."""
    if id(node) in removed_ids:
        return True
    if not isinstance(node.data, (dict, list)):
        return False
    removed_children = [child for child in list_children(node) if _collect_removals(child, removed_ids, removals)]
    if removed_children and len(removed_children) == len(node.data):
        return True
    if removed_children:
        removals.append((node, removed_children))
    return False

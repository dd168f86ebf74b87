"""Pins `type: chain` where the order of the steps depends on the Dagu release."""

from collections.abc import Iterator

from daglens.analysis.fix.context import FixContext
from daglens.resolver.fixes import Fix, FixRule

from ..lint import order_by_version


def _propose_fixes(context: FixContext) -> Iterator[Fix]:
    """Yield a fix for each workflow that has its own list of steps, no `type`, and a notice about step order."""
    for workflow in context.workflows:
        span = workflow.origin.span
        if span and any(notice.is_about_order for notice in workflow.notices):
            editor = context.get_editor(workflow.file)
            root = editor.find_node(span)
            if root and root.get("steps").items and "type" not in root.fields:
                yield Fix(span, (editor.insert_before(root, root.get("steps"), {"type": "chain"}),))


RULE = FixRule(order_by_version.RULE.id, "Pin `type: chain`", _propose_fixes, changes_behavior=True)

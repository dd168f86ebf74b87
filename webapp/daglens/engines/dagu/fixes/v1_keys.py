"""Replaces the keys of Dagu 1.x, for which every current release rejects a file."""

from collections.abc import Iterator

from daglens.analysis.fix.context import FixContext
from daglens.analysis.fix.yaml_editor import YamlEditor
from daglens.resolver.fixes import Fix, FixRule, TextEdit
from daglens.resolver.problems import Problem

from ..keys import OLD_KEY_CODE

_UNPARSED_CODES = ("syntax", "encoding")


def _propose_fixes(context: FixContext) -> Iterator[Fix]:
    """Yield a fix for each `old-key` error. A key inside a rewritten `executor` is left to the next round."""
    for file, workflow in context.iter_files():
        problems = {problem.span: problem for problem in workflow.problems if problem.code == OLD_KEY_CODE}
        is_unparsed = any(problem.code in _UNPARSED_CODES for problem in workflow.problems)
        for span, problem in problems.items():
            if span is None or span.file != file:
                continue
            if is_unparsed:
                yield Fix(span, skip_reason="The file has a syntax error. Correct that first.")
            elif edits := _rewrite_key(context.get_editor(file), problem):
                yield Fix(span, tuple(edits))
            else:
                yield Fix(span, skip_reason="The key is not written at this position, so rename it by hand.")


def _rewrite_key(editor: YamlEditor, problem: Problem) -> list[TextEdit]:
    """Return the edits that the hint of `problem` describes, or none if its span is not that of a map entry."""
    node = editor.find_node(problem.span)
    parent = node and editor.get_parent(node)
    if not (node and parent and node.origin.key):
        return []
    if node.origin.key == "executor":
        return editor.unwrap_entry(parent, node) if node.fields else [editor.rename_key(node, "type")]
    current_key = problem.hint.split("`")[1]
    # The error for a call with `run` is reported at `params`.
    return [editor.rename_key(parent.get("run") if node.origin.key == "params" else node, current_key)]


RULE = FixRule(OLD_KEY_CODE, "Replace the keys of Dagu 1.x", _propose_fixes, changes_behavior=True)

"""Fixes that move a repeated setting to the workflow's defaults or to the base file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from daglens.resolver.fixes import Fix, FixRule, TextEdit
from daglens.resolver.model import Workflow
from daglens.resolver.values import ABSENT, Value

from ..lint import repeated_value
from ..lint.repeated_value import HoistStrategy
from ..lint.snippets import format_block_snippet
from .context import FixContext
from .removal import remove_spans
from .source_text import get_span
from .yaml_editor import YamlEditor

_NO_BASE_REASON = "There is no base file to move it to. Create one, even an empty one."


class BaseHoistOptions(NamedTuple):
    """The keys that can move to a base file: those of `strategy` as defaults, and `root_keys`."""

    strategy: HoistStrategy
    root_keys: tuple[str, ...]


class _Candidate(NamedTuple):
    """A setting: `data` is written at `path` in the base file, and `nodes` are removed from the workflows."""

    path: tuple[str, ...]
    data: Any
    nodes: list[Value]


def build_defaults_rule(strategy: HoistStrategy) -> FixRule:
    """Return the rule that applies the advice of the lint rule `repeated-value`."""
    title = f"Move repeated settings to `{strategy.defaults_key}`"
    return FixRule(repeated_value.RULE_ID, title, partial(_propose_default_hoists, strategy))


def build_base_rule(options: BaseHoistOptions) -> FixRule:
    """Return the rule that moves a setting of several workflows to their base file."""
    return FixRule("repeated-in-workflows", "Move repeated settings to the base file", partial(_propose_base, options))


def _propose_default_hoists(strategy: HoistStrategy, context: FixContext) -> Iterator[Fix]:
    for workflow in context.workflows:
        for key, hoist in repeated_value.iter_hoists(strategy, workflow):
            editor = context.get_editor(workflow.file)
            root = editor.find_node(workflow.origin.span)
            values = [value for _, value in hoist.occurrences]
            if root and not any(map(context.is_anchored, values)):
                addition = _add_setting(editor, root, (strategy.defaults_key, key), hoist.data, workflow)
                yield Fix(get_span(values[0]), (*addition, *remove_spans(context, map(get_span, values))))


def _add_setting(editor: YamlEditor, root: Value, path: Sequence[str], data: Any, workflow: Workflow) -> list[TextEdit]:
    """Return the edits that write `data` at `path` in the document `root`. A new root key goes above the steps."""
    *parent_path, key = path
    entry = {key: data}
    if parent_path and parent_path[0] in root.fields:
        return editor.append_entries(root.get(*parent_path), entry)
    if parent_path:
        entry = {parent_path[0]: entry}
    for steps_key in workflow.engine.entry_keys:
        if steps_key in root.fields:
            return [editor.insert_before(root, root.get(steps_key), entry)]
    if root is not ABSENT:
        return editor.append_entries(root, entry)
    separator = "" if editor.text.endswith("\n") or not editor.text else "\n"
    return [editor.replace_range(len(editor.text), len(editor.text), f"{separator}{format_block_snippet(entry)}\n")]


def _propose_base(options: BaseHoistOptions, context: FixContext) -> Iterator[Fix]:
    """Yield a fix for each setting that the workflows of one base file can inherit instead of repeating."""
    workflows_by_bases = defaultdict(list)
    for workflow in context.workflows:
        workflows_by_bases[workflow.bases].append(workflow)
    for bases, workflows in workflows_by_bases.items():
        for candidate in _iter_candidates(options, context, workflows):
            span = get_span(candidate.nodes[0])
            if len({get_span(node).file for node in candidate.nodes}) < 2:
                continue
            if not bases:
                yield Fix(span, skip_reason=_NO_BASE_REASON)
                continue
            editor = context.get_editor(bases[-1])
            root = next(iter(editor.roots), ABSENT)
            existing = root.get(*candidate.path)
            if existing is ABSENT:
                addition = _add_setting(editor, root, candidate.path, candidate.data, workflows[0])
            elif candidate.path[-1] in options.strategy.appended_keys and existing.items:
                addition = editor.append_items(existing, candidate.data)
            else:
                continue
            yield Fix(span, (*addition, *remove_spans(context, map(get_span, candidate.nodes))))


def _iter_candidates(options: BaseHoistOptions, context: FixContext, workflows: list[Workflow]) -> Iterator[_Candidate]:
    """Yield the most repeated value of each key that all `workflows`, or all their steps, set in their own files."""
    strategy = options.strategy
    roots = [context.get_editor(workflow.file).find_node(workflow.origin.span) or ABSENT for workflow in workflows]
    nodes_by_path: dict[tuple[str, ...], list[Value]] = {}
    for key in options.root_keys:
        nodes_by_path[key,] = [root.get(key) for root in roots]
    for key in strategy.keys:
        nodes = nodes_by_path[strategy.defaults_key, key] = []
        for workflow, root in zip(workflows, roots, strict=True):
            nodes += _list_step_settings(strategy, context.get_editor(workflow.file), workflow, root, key)
    for path, nodes in nodes_by_path.items():
        if not nodes or any(node is ABSENT for node in nodes):
            continue
        is_appended = path[-1] in strategy.appended_keys
        candidate = _find_common_prefix(path, nodes) if is_appended else _find_most_common(path, nodes)
        if candidate.nodes and not any(map(context.is_anchored, candidate.nodes)):
            yield candidate


def _list_step_settings(
    strategy: HoistStrategy, editor: YamlEditor, workflow: Workflow, root: Value, key: str
) -> list[Value]:
    """Return the default for `key` in the document `root`, or else what each step writes, which may be `ABSENT`."""
    default = root.get(strategy.defaults_key, key)
    if default is not ABSENT:
        return [default]
    steps = [step for step in strategy.list_inheriting_steps(workflow) if strategy.can_inherit_default(step, key)]
    return [(editor.find_node(step.origin.span) or ABSENT).get(key) for step in steps]


def _find_most_common(path: tuple[str, ...], nodes: list[Value]) -> _Candidate:
    nodes_by_fingerprint = defaultdict(list)
    for node in nodes:
        data = node.to_python()
        nodes_by_fingerprint[repr(sorted(data.items()) if node.fields else data)].append(node)
    largest_group = max(nodes_by_fingerprint.values(), key=len)
    return _Candidate(path, largest_group[0].to_python(), largest_group)


def _find_common_prefix(path: tuple[str, ...], lists: list[Value]) -> _Candidate:
    """Return the leading items that all `lists` share. Moving later ones would reorder the entries."""

    def is_common(items: tuple[Value, ...]) -> bool:
        return len({repr(item.to_python()) for item in items}) == 1

    positions = list(takewhile(is_common, zip(*(node.items for node in lists), strict=False)))
    removed_items = [item for items in positions for item in items]
    return _Candidate(path, [items[0].to_python() for items in positions], removed_items)

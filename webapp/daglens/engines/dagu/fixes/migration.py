"""Migrates the deprecated spellings of a file to the syntax of its profile."""

from collections.abc import Iterator

from daglens.analysis.fix.context import FixContext
from daglens.analysis.fix.source_text import get_span, list_children
from daglens.analysis.fix.yaml_editor import YamlEditor, shift_lines
from daglens.resolver.fixes import Fix, FixRule, TextEdit, apply_edits
from daglens.resolver.values import Value

from ..actions import LEGACY_KEYS
from ..engine import get_profile
from ..lint import deprecated_spelling
from .step_syntax import NoEquivalentError, StepMigrator


def _propose_fixes(context: FixContext) -> Iterator[Fix]:
    """Yield a fix for each step with a legacy key, and for each deprecated root key."""
    for file, workflow in context.iter_files():
        profile = get_profile(workflow)
        if "run" not in profile.step_keys:
            continue
        editor = context.get_editor(file)
        documents = editor.roots
        custom_names = {custom_type.name for custom_type in workflow.custom_types}
        for root in documents[1:]:
            custom_names.update(root.get("step_types").fields, root.get("actions").fields)
        migrator = StepMigrator(editor, profile, custom_names)
        for root in documents:
            yield from _iter_root_fixes(editor, migrator, root)


def _iter_root_fixes(editor: YamlEditor, migrator: StepMigrator, root: Value) -> Iterator[Fix]:
    # The definitions come first, because `action` can call a custom type only once it is under `actions`.
    if list_children(root.get("step_types")):
        yield _migrate_definitions(editor, migrator, root)
    if root.get("type").text == "controller":
        yield Fix(get_span(root.get("type")), (editor.replace_name(root.get("type"), "agent"),))
    for spelling, node in deprecated_spelling.iter_setting_occurrences(root):
        yield Fix(get_span(node), skip_reason=f"No rewrite of {spelling} has the same effective values.")
    for key in ("steps", "handler_on"):
        yield from _iter_step_fixes(editor, migrator, root.get(key))


def _iter_step_fixes(editor: YamlEditor, migrator: StepMigrator, steps: Value) -> Iterator[Fix]:
    """Yield the fixes for a list or a map of `steps`, with its groups and `foreach` bodies."""
    for step in list_children(steps):
        if step.text and steps.items:
            yield Fix(get_span(step), tuple(editor.wrap_item(steps, step, "run")))
        elif step.items:
            yield from _iter_step_fixes(editor, migrator, step)
        elif not step.origin.alias:
            if any(child.origin.key in LEGACY_KEYS for child in list_children(step)):
                yield _migrate_step(migrator, step)
            yield from _iter_step_fixes(editor, migrator, step.get("foreach", "steps"))


def _migrate_step(migrator: StepMigrator, step: Value) -> Fix:
    span = next(get_span(child) for child in list_children(step) if child.origin.key in LEGACY_KEYS)
    try:
        edits = migrator.migrate_step(step, step.get("type").text.strip())
    except NoEquivalentError as error:
        return Fix(span, skip_reason=str(error))
    return Fix(span, tuple(edits), "" if edits else "The step's other keys come from a merge key.")


def _migrate_definitions(editor: YamlEditor, migrator: StepMigrator, root: Value) -> Fix:
    """Return the fix that turns all of `step_types` into `actions`."""
    section, actions = root.get("step_types"), root.get("actions")
    edits = []
    try:
        for definition in list_children(section):
            if list_children(definition.get("template")) and "type" in definition.fields:
                edits += editor.remove_nodes(definition, [definition.get("type")])
                if definition.get("template").fields.keys().isdisjoint(("run", "action")):
                    edits += migrator.migrate_step(definition.get("template"), definition.get("type").text.strip())
    except NoEquivalentError as error:
        return Fix(get_span(section), skip_reason=f"A template cannot be migrated. {error}")
    if "actions" not in root.fields:
        return Fix(get_span(section), (editor.rename_key(section, "actions"), *edits))
    if not list_children(actions) or editor.is_flow(actions) or editor.is_flow(section):
        return Fix(get_span(section), skip_reason="`step_types` can be merged into `actions` only in block style.")
    return Fix(get_span(section), _merge_sections(editor, root, edits))


def _merge_sections(editor: YamlEditor, root: Value, definition_edits: list[TextEdit]) -> tuple[TextEdit, ...]:
    """Return the edits that move the body of `step_types`, with `definition_edits` applied, to the end of `actions`."""
    section, actions = root.get("step_types"), root.get("actions")
    start, _, end = editor.get_range(section)
    end = editor.find_line_end(end)
    body = apply_edits(editor.text[start:end], definition_edits, start).partition(":")[2]
    column_count = editor.get_indent(list_children(actions)[0]) - editor.get_indent(list_children(section)[0])
    [removal] = editor.remove_nodes(root, [section])
    return removal._replace(text=""), editor.append_lines(actions, shift_lines(body, column_count).lstrip())


RULE = FixRule(deprecated_spelling.RULE.id, "Migrate to the current syntax", _propose_fixes, is_default=True)

"""Resolves each step's `call` to a workflow, as Dagu does at run time."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from unicodedata import normalize

from daglens.resolver.limits import EFFECTIVE_TEXT, NAME_LENGTH, Budget
from daglens.resolver.model import CallKind, Step, SubworkflowRef, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Value, get_value_at

NOT_FOUND_NOTE = "It is not among these files."

_YAML_EXTENSIONS = (".yaml", ".yml")
_ITEM_REFERENCE_PATTERN = compile_lazy_pattern(r"\$\{ITEM(?:\.(?P<field>[^{}]+))?\}|\$ITEM\b")


def link_subworkflows(workflows: list[Workflow], budget: Budget) -> None:
    """Set `child` and `children` on every step that calls a workflow, resolving the names among `workflows`."""
    index = _WorkflowIndex(workflows)
    for workflow in workflows:
        for step in workflow.walk():
            if "call" not in step.values and "llm" not in step.values:
                continue
            kind = _get_call_kind(step)
            children: dict[str, SubworkflowRef] = {}
            for name, _ in iter_called_names(step):
                if name not in children:
                    budget.consume(EFFECTIVE_TEXT, len(name))
                    children[name] = index.resolve_call(name, workflow)._replace(kind=kind)
            step.children = tuple(children.values())
            if name := get_value_at(step.values, "call").text:
                step.child = children.get(name) or SubworkflowRef(
                    name, None, "Each item supplies the name.", True, kind
                )


def _get_call_kind(step: Step) -> CallKind:
    if "call" not in step.values:
        return CallKind.TOOL
    return CallKind.ENQUEUE if get_value_at(step.values, "type").text == "dag_enqueue" else CallKind.RUN


def iter_called_names(step: Step) -> Iterator[tuple[str, Value]]:
    """Yield the name of each workflow that `step` may call, and the value that selects it.

    If literal `parallel` items supply the name, there is one entry per item, in order, and the value is the item. Each
    name is that of an entry of `step.children`.
    """
    call = get_value_at(step.values, "call")
    items = get_value_at(step.values, "parallel", "items").items
    if items and len(call.text) <= NAME_LENGTH.maximum and _ITEM_REFERENCE_PATTERN.search(call.text):
        for item in items:
            yield _substitute_item(call.text, item), item
    elif call.text:
        yield call.text, call
    elif get_value_at(step.values, "type").text == "chat":
        llm = get_value_at(step.values, "llm")
        for tool in [*llm.get("tools").items, *(entry.get("name") for entry in llm.get("dags").items)]:
            if tool.text:
                yield tool.text, tool


def _substitute_item(name: str, item: Value) -> str:
    """Replace `${ITEM}` and `${ITEM.field}` in `name`. A reference stays if `item` has no usable text for it."""

    def get_replacement(match: re.Match[str]) -> str:
        text = (item.get(match["field"]) if match["field"] else item).text
        return text if 0 < len(text) <= NAME_LENGTH.maximum else match[0]

    return _ITEM_REFERENCE_PATTERN.sub(get_replacement, name)


def strip_yaml_extension(path: str) -> str:
    """Return `path` without its extension if that is a YAML one, in any case."""
    stem, extension = posixpath.splitext(path)
    return stem if extension.lower() in _YAML_EXTENSIONS else path


class _WorkflowIndex:
    """Looks up workflows by path and name. Their deepest common directory is assumed to be Dagu's DAGs directory."""

    def __init__(self, workflows: list[Workflow]) -> None:
        main_workflows = [workflow for workflow in workflows if workflow.id == workflow.file]
        directories = [workflow.file.split("/")[:-1] for workflow in main_workflows]
        self._common_depth = len(posixpath.commonprefix(directories))
        self._workflow_ids = {workflow.id for workflow in workflows}
        self._workflows_by_name = {workflow.name: workflow for workflow in main_workflows}
        self._workflows_by_path: dict[str, Workflow] = {}
        self._workflows_by_file_stem: defaultdict[str, list[Workflow]] = defaultdict(list)
        for workflow in main_workflows:
            path = self._get_relative_path(workflow)
            self._workflows_by_path[path] = workflow
            self._workflows_by_path.setdefault(strip_yaml_extension(path), workflow)
            self._workflows_by_file_stem[strip_yaml_extension(posixpath.basename(path))].append(workflow)

    def _get_relative_path(self, workflow: Workflow) -> str:
        """Return the path of `workflow` in the DAGs directory. macOS may decompose accents in it, so it is composed."""
        return normalize("NFC", "/".join(workflow.file.split("/")[self._common_depth :]))

    def resolve_call(self, name: str, caller: Workflow) -> SubworkflowRef:
        """Resolve `name` to a document in the file of `caller`, else to a path, else to a unique file name.

        A path is looked up in the DAGs directory, and then in that of `caller`. An unresolved reference has a note
        that states the reason.
        """
        local_id = f"{caller.file}#{name}"
        if local_id in self._workflow_ids:
            return SubworkflowRef(name, local_id)
        if "$" in name or "`" in name:
            return SubworkflowRef(name, None, "The name is filled in at run time.", is_dynamic=True)
        path = normalize("NFC", name)
        for directory in ("", posixpath.dirname(self._get_relative_path(caller))):
            if workflow := self._workflows_by_path.get(posixpath.normpath(posixpath.join(directory, path))):
                return SubworkflowRef(name, workflow.id)
        candidates = self._workflows_by_file_stem.get(strip_yaml_extension(path), [])
        if len(candidates) > 1:
            return SubworkflowRef(name, None, "Several files in other directories have this name. Write its path.")
        if len(candidates) == 1:
            note = "It is in a subdirectory, which Dagu searches only if recursive discovery is enabled."
            return SubworkflowRef(name, candidates[0].id, note)
        if workflow := self._workflows_by_name.get(name):
            note = f"{quote_code(workflow.file)} has this `name`, but Dagu finds a workflow by its file's path."
            return SubworkflowRef(name, None, note)
        return SubworkflowRef(name, None, NOT_FOUND_NOTE)

"""The actions that drive a browser, a desktop or a spreadsheet, with or without a language model."""

from daglens.resolver.values import ABSENT, Fields, Value

from .action_spec import ActionCall, ActionSpec, split_keys, transform_fixed_operation

#: By executor type, the `with` keys that remain after the rewrite.
AUTOMATION_WITH_KEYS = {
    "browser": split_keys("do url ai cache browser variables"),
    "computer": split_keys(
        """do mode variables visible screenshots ai cache max_actions on_confirmation screen idle find_within input
        max_rows maximize marks refuse handle"""
    ),
}
_LLM_KEY_MAPPING = {"llm": "llm"}
_EXTRACT_KEYS = ("instruction", "schema")
#: By operation, the settings that it needs besides `path`. Any one key of a group will do.
_XLSX_REQUIREMENTS = {
    **dict.fromkeys(("info", "list_sheets", "read"), ()),
    **dict.fromkeys(("write", "append"), ("rows input",)),
    "update_rows": ("key", "rows"),
    "write_cells": ("cells",),
    "sheet": ("operation", "sheet"),
    "convert": ("output",),
    "validate": ("required not_blank unique types allowed",),
    "extract": _EXTRACT_KEYS,
}


def _transform_extract(call: ActionCall) -> None:
    """Replace `instruction`, `schema` and `timeout` with a `do` list of one `extract` operation."""
    origin = call.with_block.origin._replace(key=None)
    extract = {key: call.settings.pop(key).strip_text() for key in _EXTRACT_KEYS if key in call.settings}
    operation = {"extract": Value(extract, origin)}
    if "timeout" in call.settings:
        operation["timeout"] = call.settings.pop("timeout")
    call.settings["do"] = Value([Value(operation, origin)], origin)


def _transform_xlsx(call: ActionCall) -> None:
    transform_fixed_operation(call)
    for keys in _XLSX_REQUIREMENTS[call.operation]:
        call.require_any_setting(*keys.split())


def _build_driver_specs(executor_type: str, *extract_keys: str) -> dict[str, ActionSpec]:
    """Return the `run` and `extract` actions of `executor_type`. The latter also requires `extract_keys`."""
    run_keys = (*AUTOMATION_WITH_KEYS[executor_type], "llm")
    return {
        f"{executor_type}.run": ActionSpec(executor_type, ("do",), _LLM_KEY_MAPPING, run_keys),
        f"{executor_type}.extract": ActionSpec(
            executor_type,
            (*_EXTRACT_KEYS, *extract_keys),
            _LLM_KEY_MAPPING,
            (*_EXTRACT_KEYS, "timeout", *run_keys),
            _transform_extract,
        ),
    }


AUTOMATION_ACTIONS = {
    **_build_driver_specs("browser", "url"),
    **_build_driver_specs("computer"),
    **{f"xlsx.{name}": ActionSpec("xlsx", ("path",), transform=_transform_xlsx) for name in _XLSX_REQUIREMENTS},
    "xlsx.extract": ActionSpec("xlsx", ("path",), _LLM_KEY_MAPPING, transform=_transform_xlsx),
}


def find_model_operation(values: Fields) -> Value | None:
    """Return the first operation in the values of a browser, computer or xlsx step that needs a language model."""
    settings = values.get("with", ABSENT)
    if values["type"].text == "xlsx":
        return next((command for command in values.get("command", ABSENT).items if command.text == "extract"), None)
    # `ai` and `cache` can replay recorded operations without a model.
    if "ai" in settings.fields or "cache" in settings.fields:
        return None
    items = settings.get("do").items
    return next((item for item in items if "act" in item.fields or "extract" in item.fields), None)

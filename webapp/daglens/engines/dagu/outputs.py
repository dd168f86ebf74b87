"""Validators for a step's `output`, `stdout`, `stderr`, `outputs`, `inputs`, `dependencies` and `approval`."""

import posixpath

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    require_list_of,
    require_map_of,
    require_one_of,
    require_predicate,
    validate_non_blank,
    validate_non_empty,
    validate_text,
)
from daglens.resolver.values import Value, make_built_in_value

from . import validators
from .profiles import Profile
from .validators import (
    SCOPED_REFERENCE_PATTERN,
    assign_validator,
    build_block_validator,
    check_exclusive_keys,
    dispatch_by_type,
    fill_defaults,
    validate_trimmed_text,
    with_fields,
)

_DECODING_VALIDATORS = {
    "decode": compose_validators(validate_trimmed_text, require_one_of(["text", "json", "yaml"])),
    "select": validate_trimmed_text,
}
#: An `output` entry that has one of these keys describes a source. Any other entry is a literal value.
_SOURCE_KEYS = {"value", "from", "path", "decode", "select"}
#: Matches a command substitution, or a reference to steps, inputs or outputs.
_DYNAMIC_PATH_PATTERN = compile_lazy_pattern(r"\$\(|`|\$\{(?:steps|inputs|outputs)\.")
_ABSOLUTE_PATH_PATTERN = compile_lazy_pattern(r"[/~]|[A-Za-z]:")


def _wrap_literal(value: Value) -> Value:
    """Return `value` in the normal form of a literal output, `{value: ...}`."""
    return value.with_data({"value": value.derive_child(value.data)})


def _check_select_has_decode(entry: Value, collector: ProblemCollector) -> Value:
    if entry.get("select").data and entry.get("decode").data not in ("json", "yaml"):
        report_bad_value(entry.get("select"), collector, "requires `decode: json` or `decode: yaml`")
    return entry


def _fill_decode_for_select(entry: Value, collector: ProblemCollector) -> Value:
    """Default `decode` to `json` if `entry` has `select`."""
    if entry.get("select").data:
        return fill_defaults(decode="json")(entry, collector)
    return entry


def _build_source_validator(allowed_sources: list[str]) -> Validator:
    """Return a validator for an output that has a literal `value` or is read `from` one of `allowed_sources`."""
    validate_fields = build_block_validator(
        {
            "value": accept_any,
            "from": compose_validators(validate_trimmed_text, require_one_of(allowed_sources)),
            "path": validate_trimmed_text,
            **_DECODING_VALIDATORS,
        },
        case_sensitive=True,
    )

    def validate_source(raw_entry: Value, collector: ProblemCollector) -> Value:
        """Validate `raw_entry`, which requires either `value` or `from`. Keep `value` as written."""
        entry = validate_fields(raw_entry, collector)
        check_exclusive_keys(raw_entry.fields, "value", ["from", "path", "decode", "select"], collector)
        if "value" not in raw_entry.fields and "from" not in raw_entry.fields:
            report_missing_key("from", entry, collector, hint="Add `from` or `value`.")
        if entry.get("from").data == "file" and not entry.get("path").data:
            report_missing_key("path", entry, collector)
        if entry.get("from").data in ("stdout", "stderr") and entry.get("path").data:
            report_bad_value(entry.get("path"), collector, "is only valid with `from: file`")
        literal_fields = {"value": raw_entry.get("value")} if "value" in raw_entry.fields else {}
        return with_fields(entry, literal_fields)

    return compose_validators(validate_source, _check_select_has_decode)


_validate_any_source = _build_source_validator(["stdout", "stderr", "file"])
_validate_stdout_source = _build_source_validator(["stdout"])
_validate_implicit_stdout_source = compose_validators(
    build_block_validator(_DECODING_VALIDATORS, case_sensitive=True),
    _fill_decode_for_select,
    _check_select_has_decode,
    fill_defaults(**{"from": "stdout"}),
)


def _validate_output_entry(entry: Value, collector: ProblemCollector) -> Value:
    """Validate one entry of an `output` map, as a source or as a literal."""
    if _SOURCE_KEYS.isdisjoint(entry.fields):
        return _wrap_literal(entry)
    return _validate_any_source(entry, collector)


def _normalize_variable_name(name: Value, collector: ProblemCollector) -> Value:
    """Return `name` without surrounding whitespace and without a leading `$`."""
    name = name.strip_text()
    return name.slice_text(1, len(name.text)) if name.text.startswith("$") else name


def _extract_variable_name(output: Value, collector: ProblemCollector) -> Value:
    """Reduce `output: {name: X}` to `output: X`, for profiles without structured outputs."""
    name = output.get("name")
    if not name.text.strip():
        report_missing_key("name", output, collector)
        return output
    name = name._replace(origin=name.origin._replace(key="output"), overrides=output.overrides)
    return _normalize_variable_name(name, collector)


def build_output_validator(profile: Profile) -> Validator:
    """Return the validator for a step's `output`: a variable name, or a map whose meaning depends on `profile`."""
    validate_map = require_map_of(_validate_output_entry) if profile.has_structured_outputs else _extract_variable_name
    return dispatch_by_type("a variable name or a map", str=_normalize_variable_name, dict=validate_map)


def _validate_stdout_field(entry: Value, collector: ProblemCollector) -> Value:
    """Validate one entry of `stdout.outputs.fields`. A map without `value` or `from` reads from stdout."""
    if not isinstance(entry.data, dict):
        return _wrap_literal(entry)
    if "value" in entry.fields or "from" in entry.fields:
        return _validate_stdout_source(entry, collector)
    return _validate_implicit_stdout_source(entry, collector)


def _check_fields_is_exclusive(outputs: Value, collector: ProblemCollector) -> Value:
    check_exclusive_keys(outputs.fields, "fields", ["field", "decode", "select"], collector)
    return outputs


def _expand_field_shorthand(name: Value, collector: ProblemCollector) -> Value:
    """Expand `outputs: X` to `outputs: {field: X}`."""
    return name.with_data({"field": name.derive_child(name.data).strip_text()})


_validate_stdout_outputs = dispatch_by_type(
    "a name or a map",
    str=compose_validators(validate_non_blank, _expand_field_shorthand),
    dict=compose_validators(
        validate_non_empty,
        build_block_validator(
            {
                "field": validate_trimmed_text,
                **_DECODING_VALIDATORS,
                "fields": compose_validators(validate_non_empty, require_map_of(_validate_stdout_field)),
            },
            case_sensitive=True,
        ),
        _check_fields_is_exclusive,
        _fill_decode_for_select,
        _check_select_has_decode,
    ),
)


def validate_relative_path(value: Value, collector: ProblemCollector) -> Value:
    """Return the path normalized. Report one that is absolute, contains `..` or is equivalent to `.`."""
    path = value.text.strip().replace("\\", "/")
    normalized_path = posixpath.normpath(path)
    if _ABSOLUTE_PATH_PATTERN.match(path) or ".." in path.split("/") or normalized_path == ".":
        return report_bad_value(value, collector, "must be a relative path without `..`")
    return value if normalized_path == value.text else value.with_data(normalized_path)


def build_stream_validator(profile: Profile, *, is_stdout: bool) -> Validator:
    """Return the validator for `stdout` or `stderr`: a path, or a map if `profile` has structured outputs."""
    if not profile.has_structured_outputs:
        return validate_trimmed_text
    field_validators = {"artifact": compose_validators(validate_non_blank, validate_relative_path)}
    if is_stdout:
        field_validators["outputs"] = _validate_stdout_outputs
    return dispatch_by_type(
        "a path or a map",
        str=validate_trimmed_text,
        dict=compose_validators(validate_non_empty, build_block_validator(field_validators, case_sensitive=True)),
    )


def _validate_path_or_type(entry: Value, collector: ProblemCollector) -> Value:
    """Report a declared output with both `path` and `type`. With neither, default `type` to `string`."""
    check_exclusive_keys(entry.fields, "path", ["type"], collector)
    if "path" in entry.fields or "type" in entry.fields:
        return entry
    return with_fields(entry, {"type": make_built_in_value("string")})


_require_static_path = require_predicate(
    lambda path: not _DYNAMIC_PATH_PATTERN.search(path.text),
    "cannot run a command or refer to steps, inputs or outputs",
)
#: The keys common to the entries of `inputs` and `outputs`.
_DECLARATION_VALIDATORS = {
    "name": compose_validators(validate_trimmed_text, validators.validate_identifier),
    "path": compose_validators(validate_non_blank, validate_trimmed_text, _require_static_path),
}
_OUTPUT_DECLARATION_VALIDATORS = {
    **_DECLARATION_VALIDATORS,
    "type": compose_validators(validate_trimmed_text, require_one_of(["string", "json"])),
    "display": compose_validators(validate_trimmed_text, require_one_of(["link"])),
}


def _check_display(entry: Value, collector: ProblemCollector) -> Value:
    if "display" in entry.fields and entry.get("type").data != "string":
        report_bad_value(entry.get("display"), collector, "needs an output of type `string`")
    return entry


def build_declared_outputs_validator(profile: Profile) -> Validator:
    """Return the validator for a step's `outputs`."""
    validate_fields = validators.build_versioned_block_validator(
        profile, "outputs", _OUTPUT_DECLARATION_VALIDATORS, required=["name"]
    )
    return compose_validators(
        require_list_of(compose_validators(validate_fields, _validate_path_or_type, _check_display)),
        validate_non_empty,
        validators.require_unique_names("outputs"),
    )


validate_declared_inputs = compose_validators(
    require_list_of(build_block_validator(_DECLARATION_VALIDATORS, required=["name", "path"])),
    validate_non_empty,
    validators.require_unique_names("inputs"),
)

_reject_scoped_reference = require_predicate(
    lambda path: not SCOPED_REFERENCE_PATTERN.search(path.text), "must be a literal path, without a reference"
)
validate_dependencies = compose_validators(
    validators.require_item_or_list(compose_validators(validate_non_blank, _reject_scoped_reference)),
    validate_non_empty,
)


def _check_required_inputs(approval: Value, collector: ProblemCollector) -> Value:
    """Report each name in `approval.required` that is not in `approval.input`."""
    input_names = {name.text for name in approval.get("input").items}
    for name in approval.get("required").items:
        if name.text not in input_names:
            report_bad_value(name, collector, "is required, but not listed under `input`", "Add it to `input`.")
    return approval


def build_approval_validator(profile: Profile) -> Validator:
    """Return the validator for a step's `approval`, with the keys that `profile` supports."""
    field_validators = {
        "prompt": validate_text,
        **assign_validator("input required", validators.validate_string_list),
        "rewind_to": validate_trimmed_text,
    }
    validate_fields = validators.build_versioned_block_validator(profile, "approval", field_validators)
    return compose_validators(validate_fields, _check_required_inputs)

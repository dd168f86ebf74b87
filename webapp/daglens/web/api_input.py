"""Parse the files and options of an API request, sent as JSON or as a multipart form."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flask import abort, request

from daglens.engines.registry import ENGINES
from daglens.inputs.bundle import Bundle, find_base_by_name
from daglens.inputs.upload_bundle import build_upload_bundle, force_single_file, is_config_path
from daglens.inputs.uploads import PATH_LENGTH_LIMIT, UploadedFiles, sanitize_path, unpack_uploads
from daglens.resolver import limits
from daglens.resolver.problems import format_list, quote_code
from daglens.services.jobs import run_job

from .uploads import iter_uploaded_files

#: The type of an option, or a tuple of its allowed values.
OptionType = type[str] | type[bool] | type[int] | type[dict[str, Any]] | tuple[str, ...]

_COMMON_OPTION_TYPES: dict[str, OptionType] = {"base": str, "engine": tuple(ENGINES)}
_FORM_MIMETYPE = "multipart/form-data"
_USAGE_HINT = 'Send JSON such as {"files": {"dag.yaml": "steps: ..."}}, or upload files as multipart/form-data.'


def parse_bundle_request(**option_types: OptionType) -> tuple[Bundle, dict[str, Any]]:
    """Return the request's files as a new project, and its options as `parse_upload_request` does."""
    upload, options = parse_upload_request(**option_types)
    if request.mimetype == _FORM_MIMETYPE or any(map(is_config_path, upload.files)):
        return build_upload_bundle(force_single_file(upload), run_job), options
    base_path = find_base_by_name(upload.files) if upload.base is None else upload.base
    return Bundle(upload.files, base_path or None), options


def parse_upload_request(**option_types: OptionType) -> tuple[UploadedFiles, dict[str, Any]]:
    """Return the request's files and its non-empty options: `base`, `engine` and those in `option_types`.

    An option in the body overrides the same option in the query string. Abort with 400 if the request is malformed.
    """
    option_types = _COMMON_OPTION_TYPES | option_types
    options = _parse_string_options(request.args, option_types)
    if request.mimetype == _FORM_MIMETYPE:
        options |= _parse_string_options(request.form, option_types)
        upload = _read_form_upload(options)
    else:
        texts_by_path, body_options = _parse_json_body(option_types)
        options |= body_options
        upload = _read_json_upload(texts_by_path, options)
    options = {name: value for name, value in options.items() if value not in (None, "")}
    _validate_choices(options, option_types)
    return upload, options


def _parse_string_options(fields: Mapping[str, str], option_types: Mapping[str, OptionType]) -> dict[str, Any]:
    """Return the query or form `fields` that are known options, with booleans converted."""
    options: dict[str, Any] = {}
    for name, text in fields.items():
        if option_types.get(name) is bool:
            options[name] = text in ("true", "1")
        elif option_types.get(name) is int:
            options[name] = _parse_integer_option(name, text)
        elif option_types.get(name) is dict:
            options[name] = _parse_json_option(name, text)
        elif name in option_types:
            options[name] = text
    return options


def _parse_integer_option(name: str, text: str) -> int | None:
    """Return the query or form field `name` as an integer, or None if `text` is empty. Abort with 400 otherwise."""
    try:
        return int(text) if text else None
    except ValueError:
        abort(400, f"{quote_code(name)} must be an integer.")


def _parse_json_option(name: str, text: str) -> object:
    """Return the JSON `text` of the query or form field `name`. Abort with 400 if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        abort(400, f"{quote_code(name)} must be a JSON object.")


def _validate_choices(options: Mapping[str, Any], option_types: Mapping[str, OptionType]) -> None:
    """Abort with 400 if an option with a tuple of allowed values has another value."""
    for name, value in options.items():
        choices = option_types[name]
        if isinstance(choices, tuple) and value not in choices:
            abort(400, f"{quote_code(name)} must be {format_list(choices)}.")


def _read_form_upload(options: Mapping[str, Any]) -> UploadedFiles:
    """Return the form's files. Its `base` field is either the base file or the name of another uploaded file."""
    base_upload = request.files.get("base")
    base_name = base_upload.filename if base_upload else options.get("base")
    upload = unpack_uploads(iter_uploaded_files())
    is_whole_project = upload.is_whole_project and not options.get("partial")
    return replace(upload, base=sanitize_path(base_name) if base_name else None, is_whole_project=is_whole_project)


def _parse_json_body(option_types: Mapping[str, OptionType]) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the JSON body's file contents by path, and its options. Abort with 400 if either is malformed."""
    try:
        body = json.loads(request.get_data())
    except (ValueError, RecursionError):
        abort(400, f"The body is not JSON. {_USAGE_HINT}")
    if not isinstance(body, dict) or not isinstance(body.get("files"), dict):
        abort(400, f"`files` is missing. {_USAGE_HINT}")
    texts_by_path = body.pop("files")
    _validate_json_options(body, option_types)
    if not all(isinstance(text, str) for text in texts_by_path.values()):
        abort(400, f"Each value in `files` must be a string. {_USAGE_HINT}")
    return texts_by_path, body


def _validate_json_options(options: Mapping[str, Any], option_types: Mapping[str, OptionType]) -> None:
    """Abort with 400 if an option is unknown or has the wrong type. Null is valid for every option."""
    for name, value in options.items():
        if name not in option_types:
            escaped_name = ascii(name)[1:-1]
            known_names = format_list(["files", *option_types], "and")
            abort(400, f"{quote_code(escaped_name)} is not an option. The options are {known_names}.")
        option_type = option_types[name]
        expected_type = str if isinstance(option_type, tuple) else option_type
        if value is not None and type(value) is not expected_type:
            abort(400, f"{quote_code(name)} has the wrong type. {_USAGE_HINT}")


def _read_json_upload(texts_by_path: Mapping[str, str], options: Mapping[str, Any]) -> UploadedFiles:
    """Return `texts_by_path` as files that are read whatever they contain. Raise `LimitError` at a limit.

    A null or empty `base` option means no base file.
    """
    PATH_LENGTH_LIMIT.check(max(map(len, texts_by_path), default=0))
    files = {path: text.encode(errors="surrogatepass") for path, text in texts_by_path.items()}
    limits.FILES.check(len(files))
    limits.BYTES.check(sum(map(len, files.values())))
    base_path = (options["base"] or "") if "base" in options else None
    return UploadedFiles(files, forced_paths=frozenset(files), base=base_path)

"""Reads a YAML or JSON source into the root map of its pipeline."""

from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.sources import Source
from daglens.resolver.validators import format_data_type
from daglens.resolver.values import Value
from daglens.resolver.yaml_reader import with_layer

from .json_reader import JsonReader
from .layers import MODULE_KEYS, WRAPPER_KEY, get_root_key_layer
from .yaml_reader import CannectorsYamlReader

_BOM_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
_SUPPORTED_ENCODINGS = {"JSON": ("utf-8",), "YAML": ("utf-8", "utf-8-sig", "utf-16")}
_ROOT_HINT = "A pipeline is a map with `name`, `input` and `output`."


class PipelineReadResult(NamedTuple):
    """The root map of a pipeline, or None if the source has none.

    `is_complete` is False if the parser had to recover from a syntax error. Validation errors are then unreliable.
    """

    root: Value | None
    is_complete: bool


def read_pipeline(source: Source, collector: ProblemCollector) -> PipelineReadResult:
    """Parse `source` and remove its `connector` wrapper, if any.

    If the parse is incomplete, report only encoding and syntax errors to `collector`.
    """
    file_format = _detect_file_format(source)
    _check_encoding(source, file_format, collector)
    parse_collector = collector.create_isolated()
    reader: JsonReader | CannectorsYamlReader
    if file_format == "JSON":
        reader = JsonReader(source, parse_collector)
    else:
        reader = CannectorsYamlReader(source, parse_collector)
    root = _extract_pipeline(reader.read_root(), source, parse_collector)
    problems = parse_collector.problems
    if not reader.is_complete:
        problems = [problem for problem in problems if problem.code == "syntax"]
    collector.problems += problems
    return PipelineReadResult(root, reader.is_complete)


def _detect_file_format(source: Source) -> str:
    """Return "JSON" or "YAML", from the file extension or else from the first non-whitespace character."""
    path = source.path.lower()
    if path.endswith(".json"):
        return "JSON"
    if path.endswith((".yaml", ".yml")):
        return "YAML"
    # The engine takes a byte order mark as the first character, so it does not see a bracket after one.
    if source.encoding in _BOM_ENCODINGS:
        return "YAML"
    return "JSON" if source.text.lstrip().startswith(("{", "[")) else "YAML"


def _check_encoding(source: Source, file_format: str, collector: ProblemCollector) -> None:
    """Add an error to `collector` if Cannectors cannot read `file_format` in the encoding of `source`."""
    if source.encoding in _SUPPORTED_ENCODINGS[file_format]:
        return
    description = "with a byte order mark" if source.encoding == "utf-8-sig" else f"as {source.encoding.upper()}"
    message = f"Cannectors cannot read {file_format} that is saved {description}."
    collector.add_error("encoding", source.start_span, message, "Save it as UTF-8 without a byte order mark (BOM).")


def _extract_pipeline(root: Value | None, source: Source, collector: ProblemCollector) -> Value | None:
    """Return the pipeline in the document `root`. Report an error and return None if `root` is not a map."""
    if root is None or root.data is None:
        collector.add_error("no-workflow", source.start_span, "This file contains no pipeline.", _ROOT_HINT)
        return None
    if not isinstance(root.data, dict):
        message = f"The root of this file must be a map, but it is {format_data_type(root)}."
        collector.add_error("wrong-type", root, message, _ROOT_HINT)
        return None
    return _unwrap_connector(root, collector)


def _unwrap_connector(root: Value, collector: ProblemCollector) -> Value:
    """Return the map under `connector` if it wraps the pipeline, else `root`. Other root keys are reported and kept."""
    wrapper = root.get(WRAPPER_KEY)
    siblings = {key: value for key, value in root.fields.items() if key != WRAPPER_KEY}
    if not isinstance(wrapper.data, dict) or any(key in siblings for key in MODULE_KEYS):
        return root
    if siblings:
        message = "`connector` can wrap a pipeline only if it is the only root key."
        collector.add_error("unknown-key", wrapper, message, "Move the other root keys inside it.")
    wrapped_fields = {key: with_layer(value, get_root_key_layer(key)) for key, value in wrapper.fields.items()}
    return wrapper.with_data(siblings | wrapped_fields)
